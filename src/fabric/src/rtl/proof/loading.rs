//! What the registers of a tile hold in cycle 0, from any state at power-on: after the reset, every write of the
//! bitstream on its bus, and the idle cycle. A register is either a constant or unknown.

use std::collections::BTreeMap;
use std::ops::Range;

use cgra_tv_ir::system::{State, TransitionSystem};
use cgra_tv_ir::term::{Bits, Copier, Evaluator, Op, Term, Terms};
use cgra_tv_ir::tile::Tile;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::controls::{Controls, RESETTING, Wave, Waves};
use crate::rtl::BUS;

/// So many cycles are evaluated at a time, which keeps a long bitstream's values in the cache.
const MAX_LANES: usize = 128;

/// What is known of some registers and memories, by the variable of each.
#[derive(Clone, Default)]
pub struct Contents {
    pub words: FxHashMap<Term, Bits>,
    pub cells: FxHashMap<Term, BTreeMap<u64, u64>>,
    /// The registers and memories that keep these contents for as long as the array runs.
    pub constant: FxHashSet<Term>,
    /// The registers that a write is still on its way to: their values from cycle 0 on, of which the last stays.
    pub late: FxHashMap<Term, Vec<Bits>>,
}

/// From the cycle after the reset on, with `reset` low for ever. What the reset sets has that first value, and no other.
pub fn after_reset(system: &TransitionSystem) -> TransitionSystem {
    let (t, contents) = (&system.terms, Contents::after_reset(system));
    let mut copier = Copier::new(t, t);
    system.inputs.get("reset").into_iter().for_each(|&reset| copier.bind(reset, t.number_like(reset, 0)));
    let mut later = system.rewritten(|term| copier.copy(term));
    later.inputs.shift_remove("reset");
    for state in &mut later.states {
        state.initial = contents.words.get(&state.variable).map(|value| later.terms.constant(value));
    }
    later
}

impl Contents {
    /// Whatever any input but the bus holds.
    pub fn after_reset(system: &TransitionSystem) -> Self {
        let ports = BUS.iter().zip(RESETTING);
        let bus = ports.filter_map(|((name, _), value)| Some((*system.inputs.get(*name)?, Wave::constant(value))));
        let mut contents = Self::default();
        contents.clock(system, &bus.collect(), 0);
        contents
    }

    /// `after_reset` stands for the first cycle, if it is given.
    pub fn load(
        system: &TransitionSystem,
        tile: Tile,
        waves: &Waves,
        controls: &Controls,
        after_reset: Option<Self>,
    ) -> Self {
        let (mut cycle, mut contents) = (usize::from(after_reset.is_some()), after_reset.unwrap_or_default());
        while cycle < controls.start() {
            if cycle > controls.lag {
                cycle = contents.first_that_matters(system, waves, cycle..controls.next_write(tile, cycle));
            }
            contents.clock(system, waves, cycle);
            cycle += 1;
        }
        contents.find_constants(system, waves, controls);
        contents
    }

    /// Takes every cycle, and also gives the outputs that may follow from the protocol.
    pub fn load_watching<'a>(
        system: &'a TransitionSystem,
        waves: &Waves,
        controls: &Controls,
    ) -> (Self, Vec<(&'a str, Wave)>) {
        let is_data = |variable: &Term| !waves.contains_key(variable) && system.inputs.values().contains(variable);
        let may_follow = |&(_, &output): &(&String, &Term)| {
            let read = system.terms.variables([output]);
            system.terms.node(output).is_narrow() && (read.is_empty() || !read.iter().all(is_data))
        };
        let mut watched = system.outputs.iter().filter(may_follow).map(|output| (output, Vec::new())).collect_vec();
        let (mut contents, mut at_start) = (Self::default(), Self::default());
        for cycle in 0..=controls.settled() {
            let t = &Terms::default();
            let mut logic = contents.logic(system, t, |_| true, waves, |wave| wave.at(cycle));
            watched.iter_mut().for_each(|((_, output), values)| values.push(t.as_number(logic.copy(**output))));
            if cycle == controls.start() {
                at_start = contents.clone();
            }
            contents.clock(system, waves, cycle);
        }
        let (settled, t) = (at_start.find_constants(system, waves, controls), &Terms::default());
        let mut logic = settled.running_logic(system, t, waves, controls);
        let wave = |((name, &output), values): ((&'a String, &Term), Vec<_>)| {
            (name.as_str(), Wave { values: values.into(), is_steady: t.is_constant(logic.copy(output)) })
        };
        (at_start, watched.into_iter().map(wave).collect())
    }

    /// The logic of one cycle, with the words for which `is_known` holds, and the `value` of each wave, filled in.
    fn logic<'a>(
        &self,
        system: &'a TransitionSystem,
        t: &'a Terms,
        is_known: impl Fn(&Term) -> bool,
        waves: &Waves,
        value: impl Fn(&Wave) -> Option<u64>,
    ) -> Copier<'a> {
        let mut copier = Copier::new(&system.terms, t);
        for (&state, word) in self.words.iter().filter(|(state, _)| is_known(state)) {
            copier.bind(state, t.constant(word));
        }
        for (&variable, wave) in waves {
            value(wave).into_iter().for_each(|own| copier.bind(variable, t.number(system.terms.width(variable), own)));
        }
        copier
    }

    /// That of any cycle once the last write has landed.
    fn running_logic<'a>(
        &self,
        system: &'a TransitionSystem,
        t: &'a Terms,
        waves: &Waves,
        controls: &Controls,
    ) -> Copier<'a> {
        self.logic(system, t, |state| self.constant.contains(state), waves, |wave| wave.steady_from(controls.settled()))
    }

    /// The word of a register that has a wave is out of date after cycles that were passed over, so the wave counts.
    fn clock(&mut self, system: &TransitionSystem, waves: &Waves, cycle: usize) {
        let t = &Terms::default();
        let mut logic = self.logic(system, t, |state| !waves.contains_key(state), waves, |wave| wave.at(cycle));
        for &State { variable, next, .. } in &system.states {
            let (present, next) = (logic.copy(variable), next.map(|next| logic.copy(next)));
            if t.node(present).index_width == 0 {
                _ = match next.and_then(|next| t.as_constant(next)) {
                    Some(value) => self.words.insert(variable, value),
                    None => self.words.remove(&variable),
                };
            } else if next.is_none_or(|next| store(t, present, next, self.cells.entry(variable).or_default()).is_none())
            {
                self.cells.remove(&variable);
            }
        }
        self.cells.retain(|_, cells| !cells.is_empty());
    }

    /// The bit that says that a known state changes.
    fn changes(&self, t: &Terms, logic: &mut Copier, state: &State) -> Term {
        fn is_written(t: &Terms, memory: Term, next: Term) -> Term {
            match (t.op(next), t.node(next).operands()) {
                (Op::Ite, &[condition, then, otherwise]) => {
                    t.ite(condition, is_written(t, memory, then), is_written(t, memory, otherwise))
                }
                _ => t.truth(next != memory),
            }
        }
        let (present, next) =
            (logic.copy(state.variable), logic.copy(state.next.expect("a known state has a next value")));
        if self.cells.contains_key(&state.variable) { is_written(t, present, next) } else { t.ne(present, next) }
    }

    fn known<'a>(&self, system: &'a TransitionSystem) -> impl Iterator<Item = &'a State> {
        let is_known =
            |state: &&State| self.words.contains_key(&state.variable) || self.cells.contains_key(&state.variable);
        system.states.iter().filter(is_known)
    }

    /// The first of `cycles` that may change what is known, or else the one after them.
    fn first_that_matters(&self, system: &TransitionSystem, waves: &Waves, cycles: Range<usize>) -> usize {
        if cycles.is_empty() {
            return cycles.start;
        }
        let (t, is_stored) = (&Terms::default(), |state: &Term| !waves.contains_key(state));
        let steady = |wave: &Wave| match &*wave.values {
            [_] => wave.steady_from(0),
            _ => cycles.clone().map(|cycle| wave.at(cycle)).all_equal_value().ok()?,
        };
        let mut logic = self.logic(system, t, is_stored, waves, steady);
        let stored = self.known(system).filter(|state| is_stored(&state.variable));
        let changes = t.any(stored.map(|state| self.changes(t, &mut logic, state)).collect_vec());
        let copies = waves.iter().filter_map(|(&variable, wave)| Some((logic.copied(variable)?, wave.clone())));
        let first = wave_of(t, changes, &copies.collect(), cycles.clone()).position(|changes| changes != Some(0));
        first.map_or(cycles.end, |skipped| cycles.start + skipped)
    }

    /// For the contents of cycle 0. Gives those of the cycle in which the last write has landed.
    fn find_constants(&mut self, system: &TransitionSystem, waves: &Waves, controls: &Controls) -> Self {
        let (mut settled, mut history) = (self.clone(), Vec::new());
        for cycle in controls.start()..controls.settled() {
            history.push(settled.clone());
            settled.clock(system, waves, cycle);
        }
        settled.constant = settled.words.keys().chain(settled.cells.keys()).copied().collect();
        while settled.drop_what_moves(system, waves, controls) {}
        for &state in &settled.constant {
            let all = || history.iter().chain([&settled]);
            if all().map(|own| (own.words.get(&state), own.cells.get(&state))).all_equal() {
                self.constant.insert(state);
            } else if let Some(values) = all().map(|own| own.words.get(&state).cloned()).collect() {
                self.late.insert(state, values);
            }
        }
        settled
    }

    fn drop_what_moves(&mut self, system: &TransitionSystem, waves: &Waves, controls: &Controls) -> bool {
        let (t, count) = (&Terms::default(), self.constant.len());
        let mut logic = self.running_logic(system, t, waves, controls);
        let held = self.known(system).filter(|state| {
            self.constant.contains(&state.variable) && t.as_number(self.changes(t, &mut logic, state)) == Some(0)
        });
        self.constant = held.map(|state| state.variable).collect();
        self.constant.len() < count
    }
}

/// `term` in each of `cycles`, where `waves` settle it.
pub fn wave_of(t: &Terms, term: Term, waves: &Waves, cycles: Range<usize>) -> impl Iterator<Item = Option<u64>> {
    let count = cycles.len().clamp(1, MAX_LANES);
    let mut lanes = Evaluator::new(count);
    let variables = lanes.include(t, [term]);
    let value = |variable: &Term, cycle: usize| waves.get(variable)?.at(cycle);
    cycles.zip((0..count).cycle()).map(move |(cycle, lane)| {
        if lane == 0 {
            for variable in variables.iter().filter(|variable| waves.contains_key(variable)) {
                let words = lanes.words_mut(*variable).iter_mut().zip(cycle..);
                words.for_each(|(word, cycle)| *word = value(variable, cycle).unwrap_or(0));
            }
            lanes.run();
        }
        if variables.iter().all(|variable| value(variable, cycle).is_some()) {
            return Some(lanes.words(term)[lane]);
        }
        // What is unknown may be masked.
        let folded = &Terms::default();
        let mut copier = Copier::new(t, folded);
        for (variable, known) in variables.iter().filter_map(|own| Some((*own, value(own, cycle)?))) {
            copier.bind(variable, folded.number(t.width(variable), known));
        }
        folded.as_number(copier.copy(term))
    })
}

/// Applies the writes that lead from `memory` to `next`. `None` if it is not known where they go.
fn store(t: &Terms, memory: Term, next: Term, cells: &mut BTreeMap<u64, u64>) -> Option<()> {
    let (Op::Write, &[before, index, value]) = (t.op(next), t.node(next).operands()) else {
        return (next == memory).then_some(());
    };
    store(t, memory, before, cells)?;
    _ = match (t.as_number(index)?, t.as_number(value)) {
        (index, Some(value)) => cells.insert(index, value),
        (index, None) => cells.remove(&index),
    };
    Some(())
}
