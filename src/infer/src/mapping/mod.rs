//! Inputs for a mapping and its source: to find a failure, and to learn the witness from where there is none.

mod inputs;

use cgra_tv_check::mapping::{Failure, Input, Replay, Runs};
use cgra_tv_ir::program::automaton::interpreter::{End, Start};

pub use inputs::{Inputs, extents, value};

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
    pub const BRIEF: Self = Self { draws: 120, runs: 24, steps: 400, budget: 30_000 };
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
    /// Those on which the source is defined, as far as it was run. Its longer runs come first.
    defined: Vec<(usize, Start)>,
    /// Whether the source has returned or stored something other than poison on one of those.
    pub computes: bool,
    longest_failure: usize,
}

impl Trials {
    /// How many failures are collected, so that the plainest can be shown.
    const FAILURES: usize = 8;
    const STARTS: usize = 16;

    pub fn add(&mut self, input: Input, Runs { source, array, failure }: Runs) {
        if !matches!(source.end, End::Undefined(_)) && source.unmodelled.is_none() {
            let results = source.last_state().iter().filter(|_| source.end == End::Returned);
            let mut outputs = results.chain(source.stored.values()).peekable();
            self.computes |= outputs.peek().is_none() || outputs.any(|word| !word.is_poison);
            self.defined.push((source.steps, input.start()));
        }
        self.longest_failure = self.longest_failure.max(failure.map_or(0, |_| source.steps));
        match failure {
            Some(failure) => self.failures.push((input, failure)),
            None => self.successes.extend(array.map(|_| input)),
        }
    }

    pub fn run(&mut self, replay: &mut Replay, inputs: &mut Inputs, effort: Effort, deadline: std::time::Instant) {
        let (mut spent, first) = (0, self.defined.len());
        for _ in 0..effort.draws {
            let is_done =
                spent > effort.budget || self.defined.len() - first >= effort.runs && self.failures.is_empty();
            if is_done || self.failures.len() >= Self::FAILURES || std::time::Instant::now() > deadline {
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

    /// Some to learn from, with runs of many lengths.
    pub fn starts(&self) -> Vec<Start> {
        let mut all: Vec<&(usize, Start)> = self.defined.iter().collect();
        all.sort_by_key(|(steps, _)| std::cmp::Reverse(*steps));
        all.iter().step_by(all.len().div_ceil(Self::STARTS).max(1)).map(|(_, start)| start.clone()).collect()
    }
}
