//! Inputs for a mapping and its source: to find a failure, and to learn the witness from where there is none.

mod inputs;

use std::collections::HashMap;

use cgra_tv_check::mapping::{Failure, Input, Runs, Trial};
use cgra_tv_ir::program::automaton::PointId;
use cgra_tv_ir::program::automaton::interpreter::{End, Start};
use itertools::Itertools;

pub use inputs::{Inputs, extents};

/// How much is tried.
#[derive(Clone, Copy)]
pub struct Effort {
    /// How many inputs are drawn, and how many of those may be run to their end.
    pub draws: usize,
    pub runs: usize,
    /// Of the source, on one input.
    pub steps: usize,
    /// Of both sides, on all.
    pub budget: usize,
}

impl Effort {
    /// Before a proof is tried.
    pub const BRIEF: Self = Self { draws: 300, runs: 16, steps: 400, budget: 30_000 };
    pub const THOROUGH: Self = Self { draws: 3000, runs: 3000, steps: 400, budget: 3_000_000 };
    /// To see that a source which no brief run ends stays defined.
    pub const LONGER: Self = Self { draws: 40, runs: 1, steps: 4000, budget: 20_000 };
    /// For loops that are long on every input.
    pub const LONG: Self = Self { draws: 40, runs: 10, steps: 100_000, budget: 3_000_000 };
}

#[derive(Default)]
pub struct Trials {
    /// Those on which the array fails.
    pub failures: Vec<(Input, Failure)>,
    /// Those on which it is right.
    pub successes: Vec<Input>,
    /// Whether the source goes round a loop on one of those.
    pub succeeds_in_loop: bool,
    /// Those on which the source is defined as far as it was run, each with how often it gets to each point.
    defined: Vec<(HashMap<PointId, usize>, Start)>,
    /// Whether the source has returned or stored something other than poison on one of those.
    pub computes: bool,
    longest_failure: usize,
}

impl Trials {
    /// How many failures are collected, so that the plainest can be shown.
    const FAILURES: usize = 8;
    /// How many runs to learn from go through each loop, and how many should go round it.
    const STARTS: usize = 10;
    const ROUNDS: usize = 5;

    pub fn add(&mut self, input: Input, Runs { source, array, failure }: Runs) {
        if !matches!(source.end, End::Undefined(_)) && source.unmodelled.is_none() {
            let results = source.last_state().iter().filter(|_| source.end == End::Returned);
            let mut outputs = results.chain(source.stored.values()).peekable();
            self.computes |= outputs.peek().is_none() || outputs.any(|word| !word.is_poison);
            self.defined.push((source.visits.iter().map(|visit| visit.point).counts(), input.start()));
        }
        self.longest_failure = self.longest_failure.max(failure.map_or(0, |_| source.steps));
        self.succeeds_in_loop |= array.is_some() && failure.is_none() && source.steps > 2;
        match failure {
            Some(failure) => self.failures.push((input, failure)),
            None => self.successes.extend(array.map(|_| input)),
        }
    }

    pub fn run<'a>(
        &mut self,
        replay: &mut impl Trial<'a>,
        inputs: &mut Inputs,
        effort: Effort,
        deadline: std::time::Instant,
    ) {
        let (mut spent, first, loops) = (0, self.defined.len(), replay.earlier().points.indices().skip(2));
        for _ in 0..effort.draws {
            let is_done = spent > effort.budget
                || self.defined.len() - first >= effort.runs
                    && self.computes
                    && self.failures.is_empty()
                    && (effort.runs == 1 || loops.clone().all(|own| self.is_covered(own)));
            let telling = self.failures.iter().filter(|(_, own)| *own != Failure::Overrun).count();
            if is_done || telling >= Self::FAILURES || std::time::Instant::now() > deadline {
                break;
            }
            let input = inputs.draw();
            let runs = replay.run(&input, effort.steps);
            spent += runs.source.steps + runs.array.as_ref().map_or(0, |log| log.steps);
            self.add(input, runs);
        }
    }

    /// How many steps the source may take on an input that is near one of the failures.
    pub fn steps(&self) -> usize {
        self.longest_failure.max(Effort::BRIEF.steps)
    }

    fn is_covered(&self, point: PointId) -> bool {
        self.defined.iter().filter(|(visits, _)| visits.get(&point).is_some_and(|&count| count > 1)).count()
            >= Self::ROUNDS
    }

    /// Some to learn from, which go round each loop few times and many.
    pub fn starts(&self) -> Vec<Start> {
        let points = self.defined.iter().flat_map(|(visits, _)| visits.keys()).unique().sorted();
        let through = |point: &PointId| {
            let counts =
                self.defined.iter().enumerate().filter_map(|(number, (visits, _))| Some((visits.get(point)?, number)));
            let all = counts.sorted().rev().map(|(_, number)| number).collect_vec();
            let wanted = if *point > cgra_tv_ir::program::automaton::EXIT { Self::STARTS } else { 2 };
            let stride = all.len().div_ceil(wanted);
            all.into_iter().step_by(stride)
        };
        points.flat_map(through).unique().map(|number| self.defined[number].1.clone()).collect()
    }
}
