//! Finds configuration values with which a tile gives the wanted streams, by counterexample-guided synthesis.
//!
//! The solver proposes values that work on a few runs. They are then proved for all data and all first contents,
//! or the run on which they fail joins the others. If no values work on those runs, none exist.

mod problem;

use std::time::{Duration, Instant};

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::prover::{Claim, Engine, Outcome, Prover};
use crate::system::Unrolling;
use crate::term::{Assignment, Bits, Term, Terms, Value};

pub use problem::Problem;

/// A narrower setting is always searched in full.
const WIDE_SETTING: u32 = 12;

pub enum Answer {
    /// The settings that are not 0. They are proved.
    Found(IndexMap<String, Bits>),
    Impossible,
    Unknown(String),
}

/// The first contents of the states and the free inputs of each step, by step and variable. Any other is 0.
type Run = FxHashMap<(usize, Term), Value>;

impl Problem {
    pub fn solve(&self, timeout: Duration) -> Answer {
        let (deadline, mut runs) = (Instant::now() + timeout, vec![self.numbered_run()]);
        let prover = |share: u32| Prover::new(Engine::Auto, deadline.saturating_duration_since(Instant::now()) / share);
        // Small values in few registers are found far sooner. Only the last rung can show that there are none.
        let (small, tiers) =
            (self.steps().ilog2() + 2, self.settings.iter().map(|setting| setting.tier).max().unwrap_or(0));
        let mut rungs = (0..=tiers).map(|tier| (tier, small)).chain([(tiers, u32::MAX)]).peekable();
        while let Some(&(tier, bits)) = rungs.peek() {
            let values = match self.propose(&runs, tier, bits, &prover(if bits == u32::MAX { 1 } else { 2 })) {
                Ok(values) => values,
                Err(answer) if bits == u32::MAX => return answer,
                Err(_) => {
                    rungs.next();
                    continue;
                }
            };
            match self.failing_run(&values, &prover(1)) {
                Ok(Some(run)) => runs.push(run),
                Ok(None) => {
                    let named = self.settings.iter().zip(values).map(|(setting, value)| (setting.name.clone(), value));
                    return Answer::Found(named.filter(|(_, value)| !value.is_zero()).collect());
                }
                Err(reason) => return Answer::Unknown(reason),
            }
        }
        unreachable!("the last rung answers")
    }

    /// Each word of the streams is another number, as far as its width allows.
    fn numbered_run(&self) -> Run {
        let words = self.wants.iter().map(|want| want.input).unique().enumerate();
        words
            .map(|(number, (step, input))| {
                ((step, input), Value::Bits(Bits::new(self.system.terms.width(input), number as u64 + 1)))
            })
            .collect()
    }

    /// For each want, the output and the input. `free` is given a step and a variable.
    fn pairs(&self, t: &Terms, settings: &[Term], mut free: impl FnMut(&mut Unrolling, usize, Term)) -> Vec<[Term; 2]> {
        let (system, mut unrolling, mut seen) = (&self.system, Unrolling::new(&self.system, t), FxHashMap::default());
        let watched = self.wants.iter().flat_map(|want| [want.input, want.output]).into_group_map();
        for step in 0..self.steps() {
            let held = self.held(step);
            let open = system
                .states
                .iter()
                .filter(|state| if step == 0 { state.initial.is_none() } else { state.next.is_none() });
            open.map(|state| state.variable)
                .chain(system.inputs.values().copied())
                .for_each(|variable| free(&mut unrolling, step, variable));
            held.iter().for_each(|(variable, value)| unrolling.set(*variable, t.constant(value)));
            self.settings.iter().zip(settings).for_each(|(setting, &value)| unrolling.set(setting.variable, value));
            if step == 0 {
                unrolling.initialise();
            }
            seen.extend(
                watched.get(&step).into_iter().flatten().map(|&signal| ((step, signal), unrolling.value(signal))),
            );
            unrolling.advance();
        }
        self.wants.iter().map(|want| [seen[&want.output], seen[&want.input]]).collect()
    }

    /// Values that work on all `runs`: of at most `bits` signed bits, and 0 past `tier`.
    fn propose(&self, runs: &[Run], tier: usize, bits: u32, prover: &Prover) -> Result<Vec<Bits>, Answer> {
        let (t, from) = (&Terms::default(), &self.system.terms);
        let setting = |setting: &problem::Setting| match from.width(setting.variable) {
            width if setting.tier > tier => t.number(width, 0),
            width => t.sext(t.variable(if width < WIDE_SETTING { width } else { width.min(bits) }), width),
        };
        let settings = self.settings.iter().map(setting).collect_vec();
        let works_on = |run: &Run| {
            let pairs = self.pairs(t, &settings, |unrolling, step, variable| match run.get(&(step, variable)) {
                Some(Value::Array(cells)) => unrolling.set_cells(variable, cells),
                Some(Value::Bits(value)) => unrolling.set(variable, t.constant(value)),
                None => unrolling.set(variable, t.number(from.width(variable), 0)),
            });
            t.all(pairs.into_iter().map(|[output, input]| t.eq(output, input)))
        };
        match prover.prove_whole(t, &[Claim::always(t, t.all(runs.iter().map(works_on)), t.truth(false))]) {
            Outcome::Proved => Err(Answer::Impossible),
            Outcome::Unknown(reason) => Err(Answer::Unknown(reason)),
            Outcome::Refuted { assignment, .. } => {
                let values = crate::term::Evaluator::once(t, settings.iter().copied(), &assignment);
                Ok(settings.iter().map(|&setting| values.get(setting, 0).bits().clone()).collect())
            }
        }
    }

    /// `None` if the values are proved.
    fn failing_run(&self, values: &[Bits], prover: &Prover) -> Result<Option<Run>, String> {
        let (t, mut variables) = (&Terms::default(), Vec::new());
        let pairs =
            self.pairs(t, &values.iter().map(|value| t.constant(value)).collect_vec(), |unrolling, step, variable| {
                let value = t.variable_like(self.system.terms.node(variable));
                unrolling.set(variable, value);
                variables.push(((step, variable), value));
            });
        let run = |assignment: Assignment| {
            variables.iter().filter_map(|(key, value)| Some((*key, assignment.get(value)?.clone()))).collect()
        };
        match prover.prove(t, &pairs.into_iter().map(|[output, input]| Claim::always(t, input, output)).collect_vec()) {
            Outcome::Proved => Ok(None),
            Outcome::Refuted { assignment, .. } => Ok(Some(run(assignment))),
            Outcome::Unknown(reason) => Err(reason),
        }
    }
}
