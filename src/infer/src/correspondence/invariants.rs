//! Guesses at what holds of the controllers in a configured tile. They help to prove a register wide enough.

use cgra_tv_check::correspondence::{Invariant, Pair, Systems};
use cgra_tv_ir::system::{State, TransitionSystem};
use cgra_tv_ir::term::{Copier, Term};

/// None unless a register is paired in its low bits only.
pub fn for_pairs(Systems { specification, implementation }: Systems, pairs: &[Pair]) -> Vec<Invariant> {
    let is_resized =
        |pair: &Pair| specification.terms.width(pair.specification) != implementation.terms.width(pair.implementation);
    if !pairs.iter().any(is_resized) {
        return Vec::new();
    }
    of_controllers(specification).map(Invariant::Specification).collect()
}

/// Those of the guesses that hold at the start.
fn of_controllers(tile: &TransitionSystem) -> impl Iterator<Item = Term> {
    let (t, mut at_start) = (&tile.terms, Copier::new(&tile.terms, &tile.terms));
    tile.states.iter().for_each(|state| at_start.bind(state.variable, state.initial.unwrap_or(state.variable)));
    let bounded = tile.signals.iter().filter_map(|(name, &counter)| is_within_loop(tile, name, counter));
    let punctual = tile.states.iter().filter_map(|state| fires_within_a_step(tile, state));
    bounded.chain(punctual).filter(move |&guess| t.as_number(at_start.copy(guess)) == Some(1))
}

/// If `name` is that of a counter: it does not pass its loop's end.
fn is_within_loop(tile: &TransitionSystem, name: &str, counter: Term) -> Option<Term> {
    let (controller, level) = name.split_once(".counter_")?;
    Some(tile.terms.at_most(false, counter, *tile.signals.get(&format!("{controller}.last_{level}"))?))
}

/// If `state` is the cycle in which a controller next fires: that is no further off than the longest step.
fn fires_within_a_step(tile: &TransitionSystem, state: &State) -> Option<Term> {
    let (t, controller) = (&tile.terms, state.name.strip_suffix(".cycle")?);
    let signal = |name: &str| tile.signals.get(&format!("{controller}.{name}")).copied();
    let steps = tile.signals.iter().filter(|(name, _)| name.starts_with(&format!("{controller}.cycle_step_")));
    let longest = steps.map(|(_, &step)| step).chain(state.initial).filter_map(|step| t.as_number(step)).max()?;
    let wait = t.sub(state.variable, signal("now")?);
    Some(t.or(signal("done")?, t.at_most(false, wait, t.number_like(wait, longest))))
}
