//! Finds configuration values with which a tile gives the wanted streams, by counterexample-guided synthesis.
//!
//! The solver proposes values that give the first few words on a few runs. They are then tried on all words, all data and
//! all first contents, and a failure adds more words or its run. If no values give those, none exist. What is found is
//! only a witness, which [`cgra_tv_check::configuration`] verifies.

mod hints;

use cgra_tv_check::configuration::Witness;
use cgra_tv_check::definedness::require_definite;
use cgra_tv_ir::assume::{Assumption, Assumptions};
use cgra_tv_ir::error::Error;
use cgra_tv_ir::system::configuration::{Problem, Setting};
use cgra_tv_ir::term::{Assignment, Bits, Evaluator, Term, Terms, Value, mask};
use cgra_tv_solve::{Claim, Outcome, Prover};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use hints::Hint;

/// A narrower setting is always searched in full.
const WIDE_SETTING: u32 = 12;

/// Why nothing was found.
enum Stop {
    Impossible,
    Unknown(String),
}

/// The first contents of the states and the free inputs of each step, by step and variable. Any other is 0.
type Run = FxHashMap<(usize, Term), Value>;

/// What a proposal has to get right.
struct Examples {
    runs: Vec<Run>,
    /// How many of the transfers, from the earliest.
    words: usize,
}

/// A part of the space of values. The smaller it is, the sooner it is searched.
#[derive(Clone, Copy)]
struct Rung<'a> {
    /// The settings of later tiers are 0.
    tier: usize,
    /// Of a wide setting, as a signed number.
    bits: u32,
    /// The settings that this one depends on stay.
    kept: Option<&'a Proposal>,
}

struct Proposal {
    values: Vec<Bits>,
    /// For each setting, whether the examples fail with the next value.
    matters: Vec<bool>,
    tier: usize,
}

struct Search<'a> {
    problem: &'a Problem,
    /// One for each setting.
    hints: Vec<Hint>,
}

/// That no values exist breaks a rule, unless it may rest on the value of an `x` without `--assume synthesis`.
pub fn search(problem: &Problem, assumptions: &Assumptions, prover: &Prover) -> Result<Witness, Error> {
    let (search, prover) = (Search { problem, hints: hints::of(problem) }, &prover.started().unrecorded());
    match search.run(prover) {
        Ok(values) => Ok(Witness { values }),
        Err(Stop::Unknown(reason)) => Err(Error::unmodelled(&problem.place, reason)),
        Err(Stop::Impossible) => {
            if !assumptions.grants(Assumption::Synthesis) {
                require_definite(&problem.system, assumptions, prover)?;
            }
            Err(Error::broken_rule(&problem.place, "no configuration gives these streams"))
        }
    }
}

impl Search<'_> {
    fn run(&self, whole: &Prover) -> Result<Vec<Bits>, Stop> {
        let prover = |share: u32| whole.within(whole.timeout() / share);
        let (mut examples, mut last) = (Examples { runs: vec![self.numbered_run()], words: 2 }, None);
        loop {
            examples.words = examples.words.min(self.problem.transfers.len());
            let proposal = self.climb(&examples, last.as_ref(), &prover)?;
            match self.failure(&proposal.values, &prover(1)).map_err(Stop::Unknown)? {
                Some((word, run)) if word < examples.words => examples.runs.push(run),
                Some((word, _)) => examples.words = (word + 2).max(examples.words * 3 / 2),
                None => return Ok(self.minimised(proposal.values, &prover(1))),
            }
            last = Some(proposal);
        }
    }

    fn width(&self, setting: &Setting) -> u32 {
        self.problem.system.terms.width(setting.variable)
    }

    /// The first or the second guess of each setting, if any has one.
    fn guessed(&self, turn: usize) -> Option<Proposal> {
        let guesses = self.hints.iter().map(|hint| hint.guesses[turn]);
        let value = |(setting, guess): (&Setting, Option<u64>)| Bits::new(self.width(setting), guess.unwrap_or(0));
        let values = self.problem.settings.iter().zip(guesses.clone()).map(value).collect();
        let matters = guesses.map(|guess| guess.is_some()).collect_vec();
        matters.contains(&true).then_some(Proposal { values, matters, tier: 0 })
    }

    /// First extends the last proposal, then the guesses, then tries small values in few registers. Only the whole space can be empty.
    fn climb(
        &self,
        examples: &Examples,
        last: Option<&Proposal>,
        prover: &dyn Fn(u32) -> Prover,
    ) -> Result<Proposal, Stop> {
        let last_step = self.problem.transfers.iter().map(|own| own.input.step.max(own.output.step)).max().unwrap_or(0);
        let (bits, top) = ((last_step + 1).ilog2() + 2, self.hints.iter().map(|hint| hint.tier).max().unwrap_or(0));
        let (reached, guessed) = (last.map_or(0, |last| last.tier), [0, 1].map(|turn| self.guessed(turn)));
        let starts = [
            last.into_iter().chain(&guessed[0]).map(Some).collect(),
            guessed[1].iter().map(Some).collect(),
            vec![None],
        ];
        let tiers = reached..=top.min(reached + 2);
        let rungs = starts.into_iter().flat_map(|starts: Vec<_>| tiers.clone().cartesian_product(starts));
        let rungs = rungs.map(|(tier, kept)| Rung { tier, bits, kept });
        let mut proposals = rungs.filter_map(|rung| self.propose(examples, rung, &prover(8)).ok());
        let whole = Rung { tier: top, bits: u32::MAX, kept: None };
        proposals.next().map_or_else(|| self.propose(examples, whole, &prover(1)), Ok)
    }

    /// With 0 for each setting that the streams can do without.
    fn minimised(&self, mut values: Vec<Bits>, prover: &Prover) -> Vec<Bits> {
        for position in (0..values.len()).rev() {
            let mut fewer = values.clone();
            fewer[position] = Bits::new(values[position].width(), 0);
            if fewer != values && matches!(self.failure(&fewer, prover), Ok(None)) {
                values = fewer;
            }
        }
        values
    }

    /// Each word of the streams is another number, as far as its width allows.
    fn numbered_run(&self) -> Run {
        let (t, inputs) = (&self.problem.system.terms, self.problem.transfers.iter().map(|own| own.input).unique());
        let numbered = inputs.zip(1..).map(|(input, number)| (input, Bits::new(t.width(input.port), number)));
        numbered.map(|(input, word)| ((input.step, input.port), Value::Bits(word))).collect()
    }

    fn propose(&self, examples: &Examples, rung: Rung, prover: &Prover) -> Result<Proposal, Stop> {
        let (t, from) = (&Terms::default(), &self.problem.system.terms);
        let unknown = |(position, setting): (usize, &Setting)| match (self.width(setting), rung.kept) {
            (_, Some(kept)) if kept.matters[position] => t.constant(&kept.values[position]),
            (width, _) if self.hints[position].tier > rung.tier => t.number(width, 0),
            (width, _) => t.variable(if width < WIDE_SETTING { width } else { width.min(rung.bits) }),
        };
        let unknowns = self.problem.settings.iter().enumerate().map(unknown).collect_vec();
        let widened = |(&unknown, setting): (&Term, &Setting)| t.sext(unknown, self.width(setting));
        let settings = unknowns.iter().zip(&self.problem.settings).map(widened).collect_vec();
        let works_on = |run: &Run| {
            let words = self.problem.words(t, &settings, examples.words, |unrolling, step, variable| {
                match run.get(&(step, variable)) {
                    Some(Value::Array(cells)) => unrolling.set_cells(variable, cells),
                    Some(Value::Bits(value)) => unrolling.set(variable, t.constant(value)),
                    None => unrolling.set(variable, t.number(from.width(variable), 0)),
                }
            });
            t.all(words.into_iter().map(|[input, output]| t.eq(output, input)))
        };
        let works = t.all(examples.runs.iter().map(works_on));
        let assignment = match prover.prove_whole(t, &[Claim::always(t, works, t.truth(false))]) {
            Outcome::Proved => return Err(Stop::Impossible),
            Outcome::Unknown(reason) => return Err(Stop::Unknown(reason)),
            Outcome::Refuted { assignment, .. } => assignment,
        };
        let mut values = Evaluator::once(t, settings.iter().copied().chain([works]), &assignment);
        let matters = |(position, &unknown): (usize, &Term)| {
            if !t.is_variable(unknown) {
                return rung.kept.is_some_and(|kept| kept.matters[position]);
            }
            let chosen = values.words(unknown)[0];
            let mut works_with = |value: u64| {
                values.words_mut(unknown)[0] = value & mask(t.width(unknown));
                values.run();
                values.words(works) == [1]
            };
            let tolerates = works_with(chosen.wrapping_add(1)) || works_with(chosen.wrapping_sub(1));
            works_with(chosen) && !tolerates
        };
        Ok(Proposal {
            matters: unknowns.iter().enumerate().map(matters).collect(),
            values: settings.iter().map(|&setting| values.get(setting, 0).bits().clone()).collect(),
            tier: rung.tier,
        })
    }

    /// A transfer that fails, and on which run. `None` if none does.
    fn failure(&self, values: &[Bits], prover: &Prover) -> Result<Option<(usize, Run)>, String> {
        let (t, mut variables) = (&Terms::default(), Vec::new());
        let (problem, settings) = (self.problem, values.iter().map(|value| t.constant(value)).collect_vec());
        let words = problem.words(t, &settings, problem.transfers.len(), |unrolling, step, variable| {
            let value = t.variable_like(problem.system.terms.node(variable));
            unrolling.set(variable, value);
            variables.push(((step, variable), value));
        });
        let run = |assignment: Assignment| {
            variables.iter().filter_map(|(key, value)| Some((*key, assignment.get(value)?.clone()))).collect()
        };
        match prover.prove(t, &words.into_iter().map(|[input, output]| Claim::always(t, input, output)).collect_vec()) {
            Outcome::Proved => Ok(None),
            Outcome::Refuted { claim, assignment } => Ok(Some((claim, run(assignment)))),
            Outcome::Unknown(reason) => Err(reason),
        }
    }
}
