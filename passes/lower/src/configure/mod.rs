//! Finds configuration values with which a tile gives the wanted streams, by counterexample-guided synthesis.
//!
//! The solver proposes values that give the first few words on a few runs. They are then proved for all words, all data
//! and all first contents, or else more words or the failing run are added. If no values give those, none exist.

mod problem;
mod tile;

use cgra_tv_check::definedness::Use;
use cgra_tv_ir::assume::{Assumption, Assumptions};
use cgra_tv_ir::error::Error;
use cgra_tv_ir::system::{Undefined, Unrolling};
use cgra_tv_ir::term::{Assignment, Bits, Evaluator, Term, Terms, Value, mask};
use cgra_tv_solve::{Claim, Outcome, Prover};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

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

/// What a proposal has to get right.
struct Examples {
    runs: Vec<Run>,
    /// How many of the wants, from the earliest.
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

impl Problem {
    /// Fails as *unknown* where the answer rests on the value of an `x`, unless `--assume synthesis` is granted.
    pub fn solve(&self, assumptions: &Assumptions, prover: &Prover) -> Result<Answer, Error> {
        let prover = &prover.started();
        let answer = self.search(prover);
        match &answer {
            _ if assumptions.grants(Assumption::Synthesis) => {}
            Answer::Found(values) => self.require_no_x(values, prover)?,
            Answer::Impossible => cgra_tv_check::definedness::require_definite(&self.system, assumptions, prover)?,
            Answer::Unknown(_) => {}
        }
        Ok(answer)
    }

    /// In the wanted words, with these settings.
    fn require_no_x(&self, values: &IndexMap<String, Bits>, prover: &Prover) -> Result<(), Error> {
        let (t, from, mut undefined) = (&Terms::default(), &self.system, Undefined::default());
        if from.undefined.variables().next().is_none() {
            return Ok(());
        }
        let value = |setting: &problem::Setting| match values.get(&setting.name) {
            Some(value) => t.constant(value),
            None => t.number(from.terms.width(setting.variable), 0),
        };
        let settings = self.settings.iter().map(value).collect_vec();
        let pairs = self.pairs(t, &settings, self.wants.len(), |unrolling, _, variable| {
            let copy = t.variable_like(from.terms.node(variable));
            unrolling.set(variable, copy);
            undefined.add_copy(copy, &from.undefined, variable);
        });
        let uses = pairs.into_iter().map(|[output, _]| Use { value: output, when: t.truth(true) });
        cgra_tv_check::definedness::require_no_x(&undefined, t, &uses.collect_vec(), prover)
    }

    fn search(&self, whole: &Prover) -> Answer {
        let prover = |share: u32| whole.within(whole.timeout() / share);
        let (mut examples, mut last) = (Examples { runs: vec![self.numbered_run()], words: 2 }, None);
        loop {
            examples.words = examples.words.min(self.wants.len());
            let proposal = match self.climb(&examples, last.as_ref(), &prover) {
                Ok(proposal) => proposal,
                Err(answer) => return answer,
            };
            match self.failure(&proposal.values, &prover(1)) {
                Ok(Some((word, run))) if word < examples.words => examples.runs.push(run),
                Ok(Some((word, _))) => examples.words = (word + 2).max(examples.words * 3 / 2),
                Ok(None) => return self.found(proposal, &prover(1)),
                Err(reason) => return Answer::Unknown(reason),
            }
            last = Some(proposal);
        }
    }

    /// First extends the last proposal, then the guesses, then tries small values in few registers. Only the whole space can be empty.
    fn climb(
        &self,
        examples: &Examples,
        last: Option<&Proposal>,
        prover: &dyn Fn(u32) -> Prover,
    ) -> Result<Proposal, Answer> {
        let (bits, top) =
            (self.steps().ilog2() + 2, self.settings.iter().map(|setting| setting.tier).max().unwrap_or(0));
        let reached = last.map_or(0, |last| last.tier);
        let guessed = [0, 1].map(|turn| {
            let value = |setting: &problem::Setting| {
                Bits::new(self.system.terms.width(setting.variable), setting.guesses[turn].unwrap_or(0))
            };
            let matters = self.settings.iter().map(|setting| setting.guesses[turn].is_some()).collect_vec();
            matters.contains(&true).then(|| Proposal {
                values: self.settings.iter().map(value).collect(),
                matters,
                tier: 0,
            })
        });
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

    /// Without the settings that the proof can do without.
    fn found(&self, Proposal { mut values, .. }: Proposal, prover: &Prover) -> Answer {
        for position in (0..values.len()).rev() {
            let mut fewer = values.clone();
            fewer[position] = Bits::new(values[position].width(), 0);
            if fewer != values && matches!(self.failure(&fewer, prover), Ok(None)) {
                values = fewer;
            }
        }
        let named = self.settings.iter().zip(values).map(|(setting, value)| (setting.name.clone(), value));
        Answer::Found(named.filter(|(_, value)| !value.is_zero()).collect())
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

    /// For each of the first wants, the output and the input. `free` is given a step and a variable.
    fn pairs(
        &self,
        t: &Terms,
        settings: &[Term],
        words: usize,
        mut free: impl FnMut(&mut Unrolling, usize, Term),
    ) -> Vec<[Term; 2]> {
        let (system, mut unrolling, mut seen) = (&self.system, Unrolling::new(&self.system, t), FxHashMap::default());
        let wants = &self.wants[..words];
        let watched = wants.iter().flat_map(|want| [want.input, want.output]).into_group_map();
        for step in 0..=watched.keys().copied().max().unwrap_or(0) {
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
        wants.iter().map(|want| [seen[&want.output], seen[&want.input]]).collect()
    }

    fn propose(&self, examples: &Examples, rung: Rung, prover: &Prover) -> Result<Proposal, Answer> {
        let (t, from) = (&Terms::default(), &self.system.terms);
        let unknown = |(position, setting): (usize, &problem::Setting)| match (from.width(setting.variable), rung.kept)
        {
            (_, Some(kept)) if kept.matters[position] => t.constant(&kept.values[position]),
            (width, _) if setting.tier > rung.tier => t.number(width, 0),
            (width, _) => t.variable(if width < WIDE_SETTING { width } else { width.min(rung.bits) }),
        };
        let unknowns = self.settings.iter().enumerate().map(unknown).collect_vec();
        let widened = |(&unknown, setting): (&Term, &problem::Setting)| t.sext(unknown, from.width(setting.variable));
        let settings = unknowns.iter().zip(&self.settings).map(widened).collect_vec();
        let works_on = |run: &Run| {
            let pairs = self.pairs(t, &settings, examples.words, |unrolling, step, variable| {
                match run.get(&(step, variable)) {
                    Some(Value::Array(cells)) => unrolling.set_cells(variable, cells),
                    Some(Value::Bits(value)) => unrolling.set(variable, t.constant(value)),
                    None => unrolling.set(variable, t.number(from.width(variable), 0)),
                }
            });
            t.all(pairs.into_iter().map(|[output, input]| t.eq(output, input)))
        };
        let works = t.all(examples.runs.iter().map(works_on));
        let assignment = match prover.prove_whole(t, &[Claim::always(t, works, t.truth(false))]) {
            Outcome::Proved => return Err(Answer::Impossible),
            Outcome::Unknown(reason) => return Err(Answer::Unknown(reason)),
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

    /// A want that fails, and on which run. `None` if the values are proved.
    fn failure(&self, values: &[Bits], prover: &Prover) -> Result<Option<(usize, Run)>, String> {
        let (t, mut variables) = (&Terms::default(), Vec::new());
        let pairs = self.pairs(
            t,
            &values.iter().map(|value| t.constant(value)).collect_vec(),
            self.wants.len(),
            |unrolling, step, variable| {
                let value = t.variable_like(self.system.terms.node(variable));
                unrolling.set(variable, value);
                variables.push(((step, variable), value));
            },
        );
        let run = |assignment: Assignment| {
            variables.iter().filter_map(|(key, value)| Some((*key, assignment.get(value)?.clone()))).collect()
        };
        match prover.prove(t, &pairs.into_iter().map(|[output, input]| Claim::always(t, input, output)).collect_vec()) {
            Outcome::Proved => Ok(None),
            Outcome::Refuted { claim, assignment } => Ok(Some((claim, run(assignment)))),
            Outcome::Unknown(reason) => Err(reason),
        }
    }
}
