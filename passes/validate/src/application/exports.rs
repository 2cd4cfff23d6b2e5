//! Every output element that the source writes is exported from its last store, and no other is exported.

use cgra_tv_fabric::frame::Export;
use cgra_tv_ir::affine::{self, Expr, System};
use itertools::Itertools;

use super::dataflow::Pairing;
use super::{Doubt, Proof, equal, violation};

pub fn prove(pairing: &Pairing) -> Proof {
    let Pairing { program, flow, prover, .. } = pairing;
    for (array, output) in program.arrays.iter().enumerate().filter(|(_, array)| array.is_output) {
        let memory = program.memory_of(array).expect("an output is a memory");
        let exports = flow.plan.exports.iter().filter(|export| export.array == array).collect_vec();
        // An element of `system` that none of `exports` writes.
        let missed = |system: &System, element: &[Expr], exports: &[&Export]| {
            let reached =
                exports.iter().filter_map(|export| export.writer(element, &system.spans)).map(|(_, bounds)| bounds);
            let point = prover.point_outside(system, &reached.collect_vec());
            point.map(|point| point.map(|point| affine::all_at(element, &point)))
        };
        for (_, store) in program.stores_to(memory) {
            if let Some(element) = missed(&System::over(&store.extents()), &store.index, &exports)? {
                let reason = format!("{}{element:?} is never exported", output.name);
                return Err(Doubt::new(&store.place, reason).near([element]).into());
            }
        }
        for (number, export) in exports.iter().enumerate() {
            let doubt = |problem: &str| Doubt::new(&export.place, format!("{} {problem}", export.name));
            let store = pairing.store_of(&flow.plan.buffers[export.buffer]).filter(|(_, store)| store.memory == memory);
            let (position, store) = store.ok_or_else(|| doubt(&format!("is no store to {}", output.name)))?;
            let domain = System { spans: export.iterations.clone(), constraints: Vec::new() };
            if let Some(point) = violation(prover, &domain, equal(&store.index, &export.element))? {
                return Err(doubt("writes another element than its store")
                    .near([affine::all_at(&export.element, &point)])
                    .into());
            }
            for (other, later) in program.stores_to(memory) {
                let (system, own) = domain.with_nest(&later.extents());
                let comes_later = program.precedes((position, &Expr::indices(store.loops.len())), (other, &own));
                let overwritten =
                    system.and_equal(&affine::all_of(&later.index, &own), &export.element).and([comes_later]);
                if let Some(element) = missed(&overwritten, &export.element, &exports[number + 1..])? {
                    return Err(doubt("writes a value that the source overwrites").near([element]).into());
                }
            }
        }
    }
    Ok(())
}
