//! That an automaton never returns on one input: after some steps it is in a set of states to which it always comes back.

use cgra_tv_ir::program::automaton::{Automaton, EXIT};
use cgra_tv_ir::program::{BufferId, Contents, Signal};
use cgra_tv_ir::term::{Copier, Term, Terms};
use cgra_tv_solve::{Claim, Prover};
use itertools::Itertools;

use super::Reduction;
use super::memory::{Memory, unknown};
use super::run::Run;

/// The set has the states that agree with the one after `stem` steps in some bits, and perhaps in memory.
pub struct Lasso {
    pub stem: usize,
    /// After so many steps from any of them, the run is in the set again.
    pub period: usize,
    /// For each word, how many of its low bits stay. With 0 it may also become poison.
    pub kept: Vec<u32>,
    /// Whether the buffers that the automaton writes may hold anything.
    pub forgets_memory: bool,
}

impl Lasso {
    /// `run` is of `automaton`, on an input that is all constants, with its buffers apart. A run that becomes undefined does not
    /// return either.
    pub fn is_endless(&self, t: &Terms, automaton: &Automaton, run: &mut Run, prover: &Prover) -> bool {
        run.advance(self.stem);
        let run = &*run;
        let Ok((&point, arrival)) = run.arrivals(self.stem).iter().exactly_one() else { return false };
        if point == EXIT || arrival.guard != t.truth(true) || self.period == 0 || self.kept.len() != arrival.state.len()
        {
            return false;
        }
        let widened = |(word, &kept): (&Signal, &u32)| match t.width(word.value) {
            width if kept == 0 => Signal::any(t, width),
            width if kept >= width => *word,
            width => Signal { value: t.concat(t.variable(width - kept), t.slice(word.value, 0, kept)), ..*word },
        };
        let state = arrival.state.iter().zip(&self.kept).map(widened).collect_vec();
        let cleared = automaton.buffers.values().filter(|own| own.contents == Contents::Local);
        let changed = automaton.written().chain(cleared.map(|own| own.number)).unique().collect_vec();
        let first = |buffer: BufferId, address: Term| match self.forgets_memory && changed.contains(&buffer) {
            true => unknown(t, None, buffer, automaton.buffers[&buffer].element.width(), address),
            false => run.read(self.stem, buffer, address),
        };
        let mut round = Run::new(t, automaton, Memory::apart(t, first), point, state.clone());
        round.advance(self.period);
        let Some(back) = round.arrivals(self.period).get(&point) else { return false };
        let are_same = |old: Signal, new: Signal, bits: u32| {
            let low = |word: Signal| t.slice(word.value, 0, bits.min(t.width(word.value)));
            t.and(t.eq(low(old), low(new)), t.eq(old.poison, new.poison))
        };
        let words = itertools::izip!(&state, &back.state, &self.kept).filter(|&(.., &kept)| kept > 0);
        let words = words.map(|(&old, &new, &kept)| are_same(old, new, kept));
        let probe = t.variable(64);
        let cells = changed.iter().filter(|_| !self.forgets_memory);
        let cells =
            cells.map(|&own| are_same(round.read(0, own, probe), round.read(self.period, own, probe), u32::MAX));
        let mut copier = Copier::new(t, t);
        automaton.points[point].state.iter().zip(&state).for_each(|(&word, &signal)| copier.bind_signal(word, signal));
        let holds = automaton.points[point].holds.iter().map(|&literal| copier.copy(literal));
        let is_modelled = t.not(t.or(run.is_unmodelled(self.stem), round.is_unmodelled(self.period)));
        let is_defined = t.not(t.any(round.hazards(self.period).iter().copied()));
        let leaves =
            t.all(holds.chain([is_defined, t.not(t.all(words.chain(cells).chain([back.guard, is_modelled])))]));
        prover.prove(t, &[Claim::always(t, Reduction::exact(t).reduce(leaves), t.truth(false))]).is_proved()
    }
}
