//! The address and schedule generator of a memory port: nested counters, and two sums of differences.
//!
//! It fires when the array's cycle counter equals its own `cycle`. The innermost loop that is not at its end
//! then advances, the loops inside it start again, and both sums take that loop's step.

use cgra_tv_check::{Obligation, Proof, Proved};
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::netlist::{Linear, MAX_ITERATIONS, Sequence, is_nest};
use cgra_tv_ir::term::{Copier, Term, Terms};
use cgra_tv_solve::{Claim, Engine, Prover};
use itertools::Itertools;

use super::{Architecture, Core};

/// The width of the sum that gives addresses and values, which is signed.
pub const VALUE_BITS: u32 = 32;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sum {
    pub first: Int,
    /// What is added when each loop advances.
    pub steps: Vec<Int>,
}

/// Loops are listed from the outermost.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Controller {
    pub extents: Vec<Int>,
    pub cycle: Sum,
    pub value: Sum,
}

/// Where a memory lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Bank {
    RegisterFile,
    MemoryTile,
    GlobalBuffer,
}

impl Bank {
    pub const ALL: [Self; 3] = [Self::RegisterFile, Self::MemoryTile, Self::GlobalBuffer];

    pub fn name(self) -> &'static str {
        ["register file", "memory tile", "global buffer"][self as usize]
    }

    pub fn core(self) -> Core {
        [Core::Pe, Core::Memory, Core::Io][self as usize]
    }
}

/// A memory with one port for writing and one for reading. An address wraps at the bank's size.
///
/// A write lands at the end of its cycle. What is read appears in the next cycle, and stays until the next read's does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Storage {
    pub bank: Bank,
    pub write: Controller,
    pub read: Controller,
}

/// The configuration of one loop.
pub(super) struct Level {
    pub last: Term,
    pub cycle_step: Term,
    pub value_step: Term,
}

/// In cycle 0, the counters and `is_done` are 0 and the sums hold their first values.
#[derive(Clone)]
pub(super) struct State {
    pub counters: Vec<Term>,
    pub cycle: Term,
    pub value: Term,
    pub is_done: Term,
}

impl State {
    pub fn any(t: &Terms, levels: usize, architecture: &Architecture) -> Self {
        Self {
            counters: (0..levels).map(|_| t.variable(architecture.counter_bits())).collect(),
            cycle: t.variable(architecture.cycle_bits()),
            value: t.variable(VALUE_BITS),
            is_done: t.variable(1),
        }
    }

    pub fn registers(&self) -> Vec<Term> {
        [self.cycle, self.value, self.is_done].into_iter().chain(self.counters.iter().copied()).collect()
    }

    /// The hardware: whether it fires in the cycle `now`, and the next state.
    pub fn step(&self, t: &Terms, levels: &[Level], now: Term) -> (Term, Self) {
        let fires = t.and(t.not(self.is_done), t.eq(now, self.cycle));
        let at_end = levels.iter().zip(&self.counters).map(|(level, &counter)| t.eq(counter, level.last)).collect_vec();
        let is_last = t.all(at_end.iter().copied());
        let (mut next, mut carry) = (self.clone(), t.and(fires, t.not(is_last)));
        for (position, level) in levels.iter().enumerate().rev() {
            let (counter, advances) = (self.counters[position], t.and(carry, t.not(at_end[position])));
            carry = t.and(carry, at_end[position]);
            let kept = t.ite(carry, t.number_like(counter, 0), counter);
            next.counters[position] = t.ite(advances, t.add(counter, t.number_like(counter, 1)), kept);
            next.cycle = t.ite(advances, t.add(self.cycle, level.cycle_step), next.cycle);
            next.value = t.ite(advances, t.add(self.value, level.value_step), next.value);
        }
        next.is_done = t.or(self.is_done, t.and(fires, is_last));
        (fires, next)
    }
}

/// The step of the induction, for any configuration: a controller that fires moves to the next iteration in
/// row-major order and adds that loop's steps, and one that does not stays as it is.
pub fn prove_stepping(architecture: &Architecture, prover: &Prover) -> Result<Proved> {
    let t = &Terms::default();
    let state = State::any(t, architecture.loop_levels(), architecture);
    let like = |model: Term| t.variable(t.width(model));
    let level = |&counter| Level { last: like(counter), cycle_step: like(state.cycle), value_step: like(state.value) };
    let (levels, now) = (state.counters.iter().map(level).collect_vec(), like(state.cycle));
    let (fires, next) = state.step(t, &levels, now);
    let is_now = t.eq(state.cycle, now);
    let at_end = |position: usize| t.eq(state.counters[position], levels[position].last);
    let all_end = |from: usize| {
        let ends = (from..levels.len()).map(|position| (at_end(position), true));
        [(is_now, true), (state.is_done, false)].into_iter().chain(ends).collect_vec()
    };
    let mut cases = vec![
        (vec![(is_now, false)], state.clone()),
        (vec![(state.is_done, true)], state.clone()),
        (all_end(0), State { is_done: t.truth(true), ..state.clone() }),
    ];
    for (position, level) in levels.iter().enumerate() {
        let (mut wanted, counter) = (state.clone(), state.counters[position]);
        wanted.counters[position..].fill(t.number_like(counter, 0));
        wanted.counters[position] = t.add(counter, t.number_like(counter, 1));
        (wanted.cycle, wanted.value) = (t.add(state.cycle, level.cycle_step), t.add(state.value, level.value_step));
        cases.push(([all_end(position + 1), vec![(at_end(position), false)]].concat(), wanted));
    }
    let mut claims = vec![Claim::always(t, t.and(is_now, t.not(state.is_done)), fires)];
    for (tests, wanted) in cases {
        let when = t.all(tests.iter().map(|&(test, holds)| t.eq(test, t.truth(holds))));
        // With the outcomes of its tests filled in, a case folds to one term and needs no solver.
        let mut known = Copier::new(t, t);
        if prover.engine() == Engine::Auto {
            tests.iter().for_each(|&(test, holds)| known.bind(test, t.truth(holds)));
        }
        for (before, after) in wanted.registers().into_iter().zip(next.registers()) {
            claims.push(Claim { before: known.copy(before), after: known.copy(after), when });
        }
    }
    let proof = Proof::new(prover);
    proof.discharge(Obligation::equal("a controller steps through its iterations in order", t, &claims));
    let unfinished = "the induction over a controller's counters did not finish";
    proof.conclude().map_err(|_| Error::unmodelled(&Place::default(), unfinished))
}

impl Controller {
    /// What the sums hold in each iteration, if nothing overflows. A loop's stride is its step, and all that the
    /// loops inside it added before, so [`prove_stepping`] carries this form from each iteration to the next.
    pub fn closed_form(&self) -> Sequence {
        let linear = |sum: &Sum| {
            let mut added = 0;
            let stride = |(step, extent): (&Int, &Int)| {
                let stride = if *extent == 1 { 0 } else { step + added };
                added += stride * (extent - 1);
                stride
            };
            let mut strides = sum.steps.iter().zip(&self.extents).rev().map(stride).collect_vec();
            strides.reverse();
            Linear { first: sum.first, strides }
        };
        Sequence { extents: self.extents.clone(), cycle: linear(&self.cycle), value: linear(&self.value) }
    }

    /// Why the hardware would not follow the closed form.
    pub fn fault(&self, architecture: &Architecture) -> Option<String> {
        let (counter_bits, cycle_bits) = (architecture.counter_bits(), architecture.cycle_bits());
        if self.extents.len() > architecture.loop_levels() {
            return Some(format!(
                "has {} loops, but counters for only {}",
                self.extents.len(),
                architecture.loop_levels()
            ));
        } else if let Some(extent) = self.extents.iter().find(|&&extent| extent > 1 << counter_bits) {
            return Some(format!("overflows a counter of {counter_bits} bits in its loop of {extent} iterations"));
        } else if !is_nest(&self.extents) {
            return Some(format!("has more than {} iterations", MAX_ITERATIONS));
        }
        let sequence = self.closed_form();
        let (cycles, half) = (sequence.cycles(), 1 << (VALUE_BITS - 1));
        if let Some([before, after]) = sequence.collision() {
            let [earlier, later] = [&before, &after].map(|iteration| sequence.cycle.at(iteration));
            let problem = if earlier == later { "is used twice in a cycle" } else { "goes back in time" };
            Some(format!("{problem}: iteration {before:?} is in cycle {earlier}, and {after:?} in cycle {later}"))
        } else if !cycles.is_inside(0, (1 << cycle_bits) - 1) {
            Some(format!("overflows its {cycle_bits} bits: it runs from cycle {} to {}", cycles.low, cycles.high))
        } else {
            let overflows = !sequence.values().is_inside(-half, half - 1);
            overflows.then(|| format!("overflows the {VALUE_BITS} bits of its values"))
        }
    }
}

#[cfg(test)]
mod tests {
    use cgra_tv_ir::affine;
    use cgra_tv_ir::term::{Tape, mask};
    use rand::{RngExt, SeedableRng};

    use super::*;

    impl Controller {
        /// The hardware in cycle 0.
        fn start(&self, architecture: &Architecture) -> Running {
            let t = &Terms::default();
            let state = State::any(t, self.extents.len(), architecture);
            let number = |model: Term, value: Int| t.number_like(model, value as u64);
            let level = |position: usize| Level {
                last: number(state.counters[position], self.extents[position] - 1),
                cycle_step: number(state.cycle, self.cycle.steps[position]),
                value_step: number(state.value, self.value.steps[position]),
            };
            let now = t.variable(architecture.cycle_bits());
            let (_, next) = state.step(t, &(0..self.extents.len()).map(level).collect_vec(), now);
            let mut registers = vec![0; state.registers().len()];
            let cycle_mask = mask(architecture.cycle_bits());
            (registers[0], registers[1]) =
                (self.cycle.first as u64 & cycle_mask, self.value.first as u64 & mask(VALUE_BITS));
            Running {
                tape: Tape::new(t, &[state.registers(), vec![now]].concat(), &next.registers()),
                registers,
                cycle_mask,
            }
        }
    }

    struct Running {
        tape: Tape,
        /// In the order of [`State::registers`].
        registers: Vec<u64>,
        cycle_mask: u64,
    }

    impl Running {
        fn value(&self) -> u64 {
            self.registers[1]
        }

        /// Clocks the controller. Gives the value that it fired with, if it did.
        fn tick(&mut self, cycle: u64) -> Option<u64> {
            let (now, value) = (cycle & self.cycle_mask, self.value());
            // The state changes only when it fires.
            (self.registers[0] == now && self.registers[2] == 0).then(|| {
                self.registers.iter().chain([&now]).enumerate().for_each(|(at, &word)| self.tape.set(at, word));
                self.tape.run();
                self.registers.iter_mut().enumerate().for_each(|(at, word)| *word = self.tape.get(at));
                value
            })
        }
    }

    #[test]
    fn the_counters_follow_the_closed_form() {
        let architecture = Architecture::default();
        prove_stepping(&architecture, &Prover::new(Engine::Smt, Prover::DEFAULT_TIMEOUT)).unwrap();
        let random = &mut rand_pcg::Pcg64::seed_from_u64(0);
        for _ in 0..100 {
            let mut numbers =
                |range: std::ops::Range<Int>| (0..4).map(|_| random.random_range(range.clone())).collect();
            let (extents, cycles, values) = (numbers(1..5), numbers(1..4), numbers(-9..9));
            let controller =
                Controller { extents, cycle: Sum { first: 3, steps: cycles }, value: Sum { first: -7, steps: values } };
            assert_eq!(controller.fault(&architecture), None);
            let (sequence, mut running) = (controller.closed_form().normalised(), controller.start(&architecture));
            for cycle in 0..sequence.cycles().high + 9 {
                let value = |iteration: Vec<Int>| u64::from(sequence.value.at(&iteration) as u32);
                assert_eq!(running.value(), value(sequence.pending(cycle)));
                assert_eq!(running.tick(cycle as u64), sequence.in_cycle(cycle).map(value));
                let (iteration, conditions) = sequence.solve(&cycle.into(), &[]);
                assert_eq!(conditions.is_empty().then(|| affine::all_at(&iteration, &[])), sequence.in_cycle(cycle));
            }
        }
    }

    #[test]
    fn what_the_counters_cannot_do_is_a_fault() {
        let fault = |extents: &[Int], first, cycle_step, value_step| {
            let sum = |first, step| Sum { first, steps: vec![step; extents.len()] };
            let controller =
                Controller { extents: extents.into(), cycle: sum(first, cycle_step), value: sum(0, value_step) };
            controller.fault(&Architecture::default()).unwrap_or_default()
        };
        assert_eq!(fault(&[1 << 24], (1 << 32) - (1 << 24), 1, 128), "");
        assert!(fault(&[(1 << 24) + 1], 0, 1, 1).starts_with("overflows a counter"));
        assert!(fault(&[2], (1 << 32) - 1, 1, 1).starts_with("overflows its 32 bits"));
        assert!(fault(&[1 << 24], 0, 1, 129).ends_with("of its values"));
        assert!(fault(&[2], 0, 0, 1).starts_with("is used twice"));
        assert!(fault(&[2; 9], 0, 1, 1).starts_with("has 9 loops"));
    }
}
