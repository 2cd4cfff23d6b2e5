//! The Verilog with one fault mended, so that triage can look for the next.
//!
//! The faulty signal gets the model's logic, over the Verilog's own signals, and only where the model makes the same
//! choices. So a bug before it, or in another arm of its multiplexer, stays to be found.

use std::rc::Rc;

use cgra_tv_check::Verdict;
use cgra_tv_fabric::rtl::BUS;
use cgra_tv_fabric::rtl::proof::{CLOCK_ENABLE, Comparison, Implementation, Kind, Source};
use cgra_tv_ir::system::{State, TransitionSystem};
use cgra_tv_ir::term::{Copier, Op, Term};
use cgra_tv_ir::tile::Tile;
use itertools::Itertools;

use super::locate::{Fault, Inside, Site};

pub fn mended(comparison: &Comparison, &Fault { tile, ref site }: &Fault) -> Implementation {
    let mut verilog = comparison.verilog.clone();
    match site {
        Site::Pad(pad) => _ = verilog.array.outputs.insert(pad.clone(), comparison.model.array.outputs[pad].clone()),
        Site::Input(port, _) => rewire(comparison, &mut verilog, tile, port),
        Site::Inside(inside) => {
            let old = &comparison.verilog.array.tiles[&tile].kind;
            let new = Rc::new(with_signal_mended(old, inside));
            let instances = verilog.array.tiles.values_mut().filter(|instance| Rc::ptr_eq(&instance.kind, old));
            instances.for_each(|instance| instance.kind = new.clone());
        }
    }
    verilog
}

/// If `verdict` is that the body of a float unit is wrong: the Verilog in which that unit is taken to be right.
pub fn without_wrong_unit(verilog: &Implementation, verdict: &Verdict) -> Option<Implementation> {
    let mut mended = verilog.clone();
    mended.units.retain(|unit| Some(&unit.place) != verdict.place());
    (mended.units.len() < verilog.units.len()).then_some(mended)
}

/// The bus is mended as a whole and in every tile, since its ports may be delayed together.
fn rewire(comparison: &Comparison, verilog: &mut Implementation, tile: Tile, port: &str) {
    let bus = BUS.iter().map(|(name, _)| *name).chain([CLOCK_ENABLE]).collect_vec();
    let (is_bus, own) = (bus.contains(&port), [port]);
    for (place, instance) in verilog.array.tiles.iter_mut().filter(|(place, _)| is_bus || **place == tile) {
        for &port in if is_bus { &bus[..] } else { &own } {
            let always = (port == CLOCK_ENABLE).then(|| vec![Source::Fixed(true)]);
            let wanted = comparison.model.array.tiles[place].inputs.get(port).cloned().or(always);
            if let Some((sources, wanted)) = instance.inputs.get_mut(port).zip(wanted) {
                *sources = wanted;
            }
        }
    }
}

fn with_signal_mended(kind: &Kind, inside: &Inside) -> Kind {
    let (root, mut system) = (inside.counterparts[inside.origin.pair].pair, inside.systems[1].clone());
    let (right, is_chosen) = borrow_logic(inside, &mut system);
    let (t, wrong) = (&system.terms, root.implementation);
    let fitted = |width: u32| t.slice(t.zext(right, t.width(right).max(width)), 0, width);
    let is_register = inside.systems[0].terms.is_variable(root.specification);
    let mended = if is_register { fitted(t.width(wrong)) } else { t.ite(is_chosen, fitted(t.width(wrong)), wrong) };

    let mut copier = Copier::new(t, t);
    // An output that is merely the wrong wire is mended alone, since that wire is right for its other readers.
    let is_shared = inside
        .counterparts
        .iter()
        .zip(&inside.agreeing)
        .any(|(own, &agrees)| agrees && !is_register && own.pair.implementation == wrong);
    if !is_shared && !t.is_constant(wrong) {
        copier.bind(wrong, mended);
        // What a register that is too narrow was extended to gets all its bits.
        for term in t.cone(system.live_values()).into_iter().filter(|_| is_register) {
            if t.op(term) == Op::Zext && t.node(term).operands() == [wrong] {
                copier.bind(term, fitted(t.width(term)));
            }
        }
    }
    let mut new = system.rewritten(|term| copier.copy(term));
    new.states.retain(|state| state.variable != wrong || !is_register);
    if copier.copied(wrong) != Some(mended) {
        let names = inside.systems[0].signals.iter().filter(|(_, term)| **term == root.specification);
        for (name, _) in names {
            new.outputs.get_mut(name).into_iter().chain(new.signals.get_mut(name)).for_each(|own| *own = mended);
        }
    }
    let mut provenance = kind.provenance.rewritten(|term| copier.copied(term));
    provenance.terms.extend(kind.provenance.terms.get(&wrong).map(|written| (wrong, written.clone())));
    Kind { name: kind.name.clone(), system: new, unit_instances: kind.unit_instances.clone(), provenance }
}

/// Copies the model's logic for the faulty signal into `system`, down to the signals that have counterparts there. A
/// register that has none is added. Gives the value, and the bit that is 1 where the model chooses as it did.
fn borrow_logic(inside: &Inside, system: &mut TransitionSystem) -> (Term, Term) {
    let (model, t) = (&inside.systems[0], &system.terms);
    let (root, mut copier) = (inside.counterparts[inside.origin.pair].pair, Copier::new(&model.terms, t));
    for (position, own) in inside.counterparts.iter().enumerate().rev() {
        let (ours, theirs) = (own.pair.specification, own.pair.implementation);
        let is_state = model.states.iter().any(|state| state.variable == ours);
        let is_sound = (is_state || inside.agreeing[position]) && !model.terms.is_constant(ours);
        if is_sound && ours != root.specification && model.terms.width(ours) == t.width(theirs) {
            copier.bind(ours, theirs);
        }
    }
    for (name, &input) in &model.inputs {
        let own = system.inputs.get(name).filter(|&&own| t.width(own) == model.terms.width(input));
        own.into_iter().for_each(|&own| copier.bind(input, own));
    }
    let mut unpaired = model.states.iter().filter(|state| copier.copied(state.variable).is_none()).collect_vec();
    let choices = inside.choices.iter().map(|&(condition, holds)| t.eq(copier.copy(condition), t.truth(holds)));
    let (is_chosen, right) = (t.all(choices.collect_vec()), copier.copy(root.specification));
    while let Some(position) = unpaired.iter().position(|state| copier.copied(state.variable).is_some()) {
        let State { name, variable, next, .. } = unpaired.swap_remove(position);
        let (variable, next) = (copier.copy(*variable), next.map(|next| copier.copy(next)));
        let is_taken = system.signals.contains_key(name) && model.signals[name] != root.specification;
        let name = if is_taken { format!("{name}_mended") } else { name.clone() };
        system.signals.insert(name.clone(), variable);
        system.states.push(State { name, variable, initial: None, next });
    }
    (right, is_chosen)
}
