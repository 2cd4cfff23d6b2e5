//! One step of an automaton, on terms.

use cgra_tv_ir::program::automaton::{Action, Automaton, Effect, PointId};
use cgra_tv_ir::program::{STATE, Signal, defined};
use cgra_tv_ir::term::{Copier, Term, Terms, Uninterpreted};

use super::memory::{Access, Memory, poison};

/// An automaton, and the memory that it starts from.
#[derive(Clone)]
pub struct Machine<'a> {
    pub t: &'a Terms,
    pub automaton: &'a Automaton,
    pub memory: Memory<'a>,
    /// Whether the ends of each copy are stores to [`STATE`].
    pub marks_copies: bool,
}

/// Control is at a point where `guard` is 1.
#[derive(Clone)]
pub struct Arrival {
    pub guard: Term,
    pub state: Vec<Signal>,
}

pub(super) struct Step<'a> {
    pub stores: Vec<Access>,
    pub loads: Vec<Access>,
    /// Each bit that is 1 where behaviour is undefined.
    pub hazards: Vec<Term>,
    /// The bit that is 1 where the step leaves what the automaton models. No hazard after that counts.
    pub is_unmodelled: Term,
    /// From the terms of the point to their values.
    pub copier: Copier<'a>,
}

impl<'a> Machine<'a> {
    /// After the stores in `earlier`. Its terms are right only where `known`, a bit of the point's step, is 1.
    pub(super) fn step(&self, point: PointId, arrival: &Arrival, earlier: &[Access], known: Term) -> Step<'a> {
        let (t, point) = (self.t, &self.automaton.points[point]);
        let (mut copier, mut is_unmodelled) = (Copier::new(t, t), t.truth(false));
        let (mut stores, mut loads, mut hazards) = (Vec::new(), Vec::new(), Vec::new());
        point.state.iter().zip(&arrival.state).for_each(|(&word, &signal)| copier.bind_signal(word, signal));
        let implied = t.implied(known).into_iter().filter(|&(bit, _)| !t.node(bit).operands().is_empty());
        implied.for_each(|(bit, value)| copier.bind(bit, t.truth(value)));
        for &Action { guard, effect } in &point.actions {
            let guard = t.and(arrival.guard, copier.copy(guard));
            let read = |buffer, address| self.memory.read(t, earlier.iter().chain(&stores), buffer, address);
            match effect {
                Effect::Load { signal, .. } if guard == t.truth(false) => {
                    copier.bind_signal(signal, defined(t, t.number_like(signal.value, 0)));
                }
                _ if guard == t.truth(false) => {}
                Effect::Load { buffer, address, signal: word } => {
                    let address = copier.copy(address);
                    let signal = read(buffer, address);
                    copier.bind_signal(word, signal);
                    loads.push(Access { guard, buffer, address: Some(address), signal });
                }
                Effect::Store { buffer, address, signal } => {
                    let (address, signal) = (Some(copier.copy(address)), copier.signal(signal));
                    stores.push(Access { guard, buffer, address, signal });
                }
                Effect::Clear(buffer) => {
                    let signal = poison(t, self.automaton.buffers[&buffer].element.width());
                    stores.push(Access { guard, buffer, address: None, signal });
                }
                Effect::Copy if self.marks_copies => {
                    let address = t.number(64, 0);
                    let operands = [read(STATE, address).value, t.number(63, 0)];
                    let signal = defined(t, t.uninterpreted(Uninterpreted::Pair, 64, &operands));
                    stores.push(Access { guard, buffer: STATE, address: Some(address), signal });
                }
                Effect::Copy => {}
                Effect::Undefined => hazards.push(t.and(guard, t.not(is_unmodelled))),
                Effect::Unmodelled => is_unmodelled = t.or(is_unmodelled, guard),
            }
        }
        Step { stores, loads, hazards, is_unmodelled, copier }
    }
}
