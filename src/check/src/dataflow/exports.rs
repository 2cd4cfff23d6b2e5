//! Every output element that the source writes is exported from its last store, and no other is exported.

use cgra_tv_ir::affine::{self, Expr, Region, Span, System};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::plan::Export;
use itertools::Itertools;

use super::loads::attempt;
use super::{Pair, Store};
use crate::application::{OpenStep, Step};
use crate::dependence::{Encoding, Point, Read, Time, Witness, equal, require};
use crate::{Obligation, Proof};

const EXPORTED: &str = "each output element that the source writes is exported";
const SAME_ELEMENT: &str = "an export writes the element of its store";

pub fn prove(pair: &Pair, proof: &Proof) -> Step {
    let (program, plan) = (pair.program, &pair.flow.plan);
    for (memory, array) in program.memories.iter_enumerated().filter_map(|(memory, own)| Some((memory, own.last?))) {
        let name = &program.arrays[array].name;
        let exports = plan.exports.iter().filter(|export| export.array == array).collect_vec();
        for (_, store) in program.stores_to(memory) {
            let domain = System::over(&store.extents());
            let exported = written_by(&exports, &store.index, &domain.spans);
            if let Some(point) = proof.discharge(Obligation::covered(EXPORTED, &domain, exported))? {
                let element = affine::all_at(&store.index, &point);
                let reason = format!("{name}{element:?} is never exported");
                return Err(OpenStep::new(&store.place, reason).near([element]).into());
            }
        }
        for (number, export) in exports.iter().enumerate() {
            let open = |problem: &str, point: Option<Point>| {
                let element = point.map(|point| affine::all_at(&export.element, &point));
                Err(OpenStep::new(&export.place, format!("{} {problem}", export.name)).near(element).into())
            };
            let store = pair.store_of(&plan.buffers[export.buffer]).filter(|store| store.access.memory == memory);
            let Some(store) = store else { return open(&format!("is no store to {name}"), None) };
            let domain = System { spans: export.iterations.clone(), constraints: Vec::new() };
            if let Some(point) = require(proof, SAME_ELEMENT, &domain, equal(&store.access.index, &export.element))? {
                return open("writes another element than its store", Some(point));
            } else if let Some(point) = check_last(pair, store, &domain, &exports[number + 1..], proof)? {
                return open("writes a value that the source overwrites", Some(point));
            }
        }
    }
    Ok(())
}

/// The parts of a nest in which one of `exports` writes `element`.
fn written_by(exports: &[&Export], element: &[Expr], nest: &[Span]) -> Vec<Vec<Expr>> {
    exports.iter().filter_map(|export| export.writer(element, nest)).map(|(_, conditions)| conditions).collect()
}

/// An iteration of `domain` in which `store` is not the last to its element, and no `later` export replaces the word.
fn check_last(pair: &Pair, store: Store, domain: &System, later: &[&Export], proof: &Proof) -> Result<Option<Point>> {
    let (memory, element) = (&pair.memories[store.access.memory], &store.access.index);
    let itself = Witness::Write { write: store.write, iteration: Expr::indices(domain.spans.len()) };
    let is_last = |proof: &Proof, domain: &System| {
        memory.check(proof, &Read { domain, address: element, time: Time::end() }, &itself, Encoding::Absolute)
    };
    // Exports seldom overlap, and then nothing needs to be subtracted.
    if attempt(proof, |lemma| is_last(lemma, domain))?.is_none() {
        return Ok(None);
    }
    let mut kept = Region(vec![Vec::new()]);
    for replaced in written_by(later, element, &domain.spans) {
        kept = proof.prover().subtract(domain, kept, &replaced)?;
    }
    kept.parts(domain).iter().find_map(|part| is_last(proof, part).transpose()).transpose()
}
