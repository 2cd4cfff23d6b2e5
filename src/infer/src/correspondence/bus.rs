//! The settings of a tile that is not configured yet: where the bus writes each, and what the other side makes of that write.

use cgra_tv_check::correspondence::{Pair, Systems};
use cgra_tv_ir::system::{State, TransitionSystem};
use cgra_tv_ir::term::{Copier, Op, Term, Terms};
use itertools::Itertools;

/// The bits of an address that hold a tile's position, which is taken to be 0.
const POSITION_BITS: u32 = 16;

/// What one address sets: registers, each with the lowest bit of the data that it takes.
pub struct Setting<'a> {
    pub address: u64,
    pub fields: Vec<(&'a State, u32)>,
}

/// The logic of a cycle in which `data` is written to `address`.
fn writing<'a>(system: &'a TransitionSystem, t: &'a Terms, address: u64, data: Term) -> Copier<'a> {
    let mut copier = Copier::new(&system.terms, t);
    for (name, &input) in &system.inputs {
        let width = system.terms.width(input);
        let value = match name.as_str() {
            "config_data" if width == t.width(data) => data,
            "config_address" => t.number(width, address),
            "config_write" => t.number(width, 1),
            "reset" | "run" | "x" | "y" => t.number(width, 0),
            _ => continue,
        };
        copier.bind(input, value);
    }
    copier
}

/// The addresses are put together from the constants that the decoders compare their parts with.
pub fn settings(model: &TransitionSystem) -> Vec<Setting<'_>> {
    let (from, Some(&port)) = (&model.terms, model.inputs.get("config_address")) else { return Vec::new() };
    let compared = from.cone(model.states.iter().filter_map(|state| state.next)).into_iter().filter_map(|term| {
        let (Op::Eq, &[part, constant]) = (from.op(term), from.node(term).operands()) else { return None };
        let (Op::Extract { low }, &[whole]) = (from.op(part), from.node(part).operands()) else { return None };
        (whole == port && low >= POSITION_BITS).then_some(())?;
        Some((low, from.as_number(constant)? << low))
    });
    let parts = compared.into_group_map().into_iter().sorted().map(|(_, values)| values);
    let setting = |address: u64| {
        let t = &Terms::default();
        let data = t.variable(32);
        let mut logic = writing(model, t, address, data);
        let fields = model.states.iter().filter_map(|state| {
            let next = logic.copy(state.next?);
            match t.op(next) {
                Op::Extract { low } if t.node(next).operands() == [data] => Some((state, low)),
                _ => (next == data).then_some((state, 0)),
            }
        });
        Some(Setting { address, fields: fields.collect() }).filter(|own| !own.fields.is_empty())
    };
    parts.multi_cartesian_product().filter_map(|parts| setting(parts.into_iter().sum())).collect()
}

/// For those of `registers` that a write loads: the value that each gets, over the settings that the same write gives the
/// specification. This finds any encoding of a setting, since the implementation spells it out.
pub fn encodings(Systems { specification, implementation }: Systems, registers: &[&State]) -> Vec<Pair> {
    let (t, mut found) = (&specification.terms, Vec::new());
    for Setting { address, fields } in settings(specification) {
        let placed = fields.iter().map(|&(state, low)| match low {
            0 => t.zext(state.variable, 32),
            _ => t.zext(t.concat(state.variable, t.number(low, 0)), 32),
        });
        let data = placed.reduce(|all, field| t.or(all, field)).expect("a setting has a field");
        let mut logic = writing(implementation, t, address, data);
        for &&State { variable, next, .. } in registers {
            let Some(value) = next.map(|next| logic.copy(next)) else { continue };
            let read = t.variables([value]);
            if !read.is_empty() && read.iter().all(|&own| fields.iter().any(|(state, _)| state.variable == own)) {
                found.push(Pair { specification: value, implementation: variable });
            }
        }
    }
    found.into_iter().unique_by(|pair| pair.implementation).collect()
}
