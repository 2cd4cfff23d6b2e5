//! Finds a register correspondence between Verilog and its model, or else an input on which they differ.

pub mod falsify;
mod invariants;

use cgra_tv_check::correspondence::{Broken, Effort, Failure, Invariant, Pair, Search, Systems, Witness};
use cgra_tv_ir::system::{State, TransitionSystem};
use itertools::Itertools;

/// Pairs the registers, and the wires, that have one name on both sides.
pub struct ByName;

impl Search for ByName {
    /// In revising, a pair or an invariant that fails is dropped, for as long as the outputs can do without it.
    fn run(
        &self,
        systems: Systems,
        effort: Effort,
        check: &mut dyn FnMut(&Witness) -> Result<(), Failure>,
    ) -> Result<(), String> {
        let mut witness = Witness { registers: registers(systems), wires: wires(systems), invariants: Vec::new() };
        let is_resized = |pair: &Pair| {
            systems.specification.terms.width(pair.specification)
                != systems.implementation.terms.width(pair.implementation)
        };
        if effort == Effort::Revising && witness.registers.iter().any(is_resized) {
            witness.invariants =
                invariants::of_controllers(systems.specification).map(Invariant::Specification).collect();
        }
        let mut first_blamed = None;
        while let Err(failure) = check(&witness) {
            match failure.broken {
                Broken::Invariant(broken) => witness.invariants.retain(|&invariant| invariant != broken),
                Broken::Register(broken) if effort == Effort::Revising => {
                    first_blamed.get_or_insert_with(|| blamed(systems, &failure));
                    witness.registers.retain(|&pair| pair != broken);
                }
                _ => return Err(first_blamed.unwrap_or_else(|| blamed(systems, &failure))),
            }
        }
        Ok(())
    }
}

/// Namesakes of one sort that start alike. Two words of different widths are paired in their low bits.
fn registers(Systems { specification, implementation }: Systems) -> Vec<Pair> {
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

fn named_wires(systems: Systems<'_>) -> impl Iterator<Item = (&String, Pair)> {
    systems.specification.signals.iter().filter_map(move |(name, &specification)| {
        Some((name, Pair { specification, implementation: *systems.implementation.signals.get(name)? }))
    })
}

/// A term comes after its operands, so these are sorted from the inputs up. Each question is then as small as a line of Verilog.
fn wires(systems: Systems) -> Vec<Pair> {
    named_wires(systems).map(|(_, pair)| pair).sorted().dedup().collect()
}

/// The earliest signal that differs under what is broken, or else that itself.
fn blamed(systems: Systems, failure: &Failure) -> String {
    let differing = named_wires(systems).filter(|(_, pair)| failure.differing.contains(pair));
    let earliest = differing.min_by_key(|(_, pair)| pair.specification).map(|(name, _)| name);
    let own = match &failure.broken {
        Broken::Register(pair) => systems
            .specification
            .states
            .iter()
            .find(|state| state.variable == pair.specification)
            .map(|state| &state.name),
        Broken::Output(name) => Some(name),
        _ => None,
    };
    earliest.or(own).cloned().unwrap_or_else(|| "some signal".into())
}
