//! Pairs the registers, and the wires, that have one name on both sides.

use cgra_tv_check::correspondence::{Broken, Failure, Pair, Systems};
use cgra_tv_ir::system::{State, TransitionSystem};
use cgra_tv_ir::term::{Copier, Op, Term, Terms};
use cgra_tv_solve::Simulation;
use itertools::Itertools;

/// Whether each register of the specification has a namesake.
pub fn are_complete(Systems { specification, implementation }: Systems) -> bool {
    specification.states.iter().all(|state| implementation.state(&state.name).is_some())
}

/// Namesakes of one sort that start alike. Two words of different widths are paired in their low bits.
pub fn registers(Systems { specification, implementation }: Systems) -> Vec<Pair> {
    let may_pair = |&(ours, theirs): &(&State, &State)| {
        let (sort, other) = (specification.terms.node(ours.variable), implementation.terms.node(theirs.variable));
        let first = |system: &TransitionSystem, state: &State| {
            system.terms.as_constant(system.terms.slice(state.initial?, 0, sort.width.min(other.width)))
        };
        sort.index_width == other.index_width
            && (sort.index_width == 0 || sort.width == other.width)
            && theirs.next.is_some()
            && (ours.initial.is_none() || first(specification, ours) == first(implementation, theirs))
    };
    let namesakes = specification.states.iter().filter_map(|state| Some((state, implementation.state(&state.name)?)));
    let pairs = namesakes.filter(may_pair).unique_by(|(_, theirs)| theirs.variable);
    pairs.map(|(ours, theirs)| Pair { specification: ours.variable, implementation: theirs.variable }).collect()
}

pub fn named_wires(systems: Systems<'_>) -> impl Iterator<Item = (&String, Pair)> {
    systems.specification.signals.iter().filter_map(move |(name, &specification)| {
        Some((name, Pair { specification, implementation: *systems.implementation.signals.get(name)? }))
    })
}

/// A term comes after its operands, so these are sorted from the inputs up. Each question is then as small as a line of Verilog.
pub fn wires(systems: Systems) -> Vec<Pair> {
    named_wires(systems).map(|(_, pair)| pair).sorted().dedup().collect()
}

/// Whether all registers have namesakes that seem to load the same, given that wires of one name are equal. No register
/// is then encoded otherwise, and no other pairing would do better.
pub fn explain_registers(systems @ Systems { specification, implementation }: Systems) -> bool {
    let (t, pairs) = (&Terms::default(), registers(systems));
    let has_one_width =
        |pair: &Pair| specification.terms.width(pair.specification) == implementation.terms.width(pair.implementation);
    if pairs.len() < specification.states.len() || !pairs.iter().all(has_one_width) {
        return false;
    }
    let [mut ours, mut theirs] = [specification, implementation].map(|system| Copier::new(&system.terms, t));
    for pair in pairs.iter().copied().chain(wires(systems)).filter(has_one_width) {
        let node = specification.terms.node(pair.specification);
        let is_bundle = matches!(node.op, Op::Const(_) | Op::Concat | Op::Extract { .. } | Op::Zext | Op::Sext);
        if !is_bundle && !implementation.terms.is_constant(pair.implementation) {
            let shared = ours.copied(pair.specification).unwrap_or_else(|| t.variable_like(node));
            ours.bind(pair.specification, shared);
            theirs.bind(pair.implementation, shared);
        }
    }
    let differs = |pair: &Pair| {
        let next = |system: &TransitionSystem, variable: Term| {
            system
                .states
                .iter()
                .find(|state| state.variable == variable)
                .and_then(|state| state.next)
                .unwrap_or(variable)
        };
        let ours = ours.copy(next(specification, pair.specification));
        let theirs = theirs.copy(next(implementation, pair.implementation));
        match t.node(ours).index_width {
            0 => t.ne(ours, theirs),
            _ => t.truth(ours != theirs),
        }
    };
    let any = t.any(pairs.iter().map(differs).collect_vec());
    t.as_number(any).map_or_else(|| !Simulation::new(t, &[any], 1024).words(any).contains(&1), |differs| differs == 0)
}

/// The earliest signal of the specification that differs under what is broken, or else that itself.
pub fn blamed(Systems { specification, .. }: Systems, failure: &Failure) -> String {
    let broken = match &failure.broken {
        Broken::Register(pair) => Some(pair.specification),
        Broken::View(view) => Some(view.memory),
        Broken::Output(name) => specification.outputs.get(name).copied(),
        _ => None,
    };
    let term = failure.differing.iter().map(|pair| pair.specification).min().or(broken);
    let named = specification.signals.iter().find(|(_, signal)| Some(**signal) == term);
    named.map_or("some signal".into(), |(name, _)| name.clone())
}
