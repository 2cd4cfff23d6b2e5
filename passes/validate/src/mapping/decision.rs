//! The verdict on one mapping: a few runs, then a proof, then a longer search for a failure.

use std::time::Duration;

use cgra_tv_check::mapping::{Breach, Failure, Input, Mapping, Pair, Regions, Replay, Source, Specification, Trial};
use cgra_tv_check::waiver::Waivers;
use cgra_tv_check::{Cause, Verdict};
use cgra_tv_explain::mapping::{self as explain, precondition};
use cgra_tv_infer::mapping::{Effort, Inputs, Trials};
use cgra_tv_infer::simulation::{Facts, traced_witness, witness};
use cgra_tv_ir::assume::Assumption;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::Terms;
use cgra_tv_solve::Prover;
use itertools::Itertools;

use crate::Validator;

/// How many steps of the source a solver is given, in turn.
pub(crate) const BOUNDS: [usize; 5] = [2, 5, 12, 48, 160];
/// For each precondition that is tried.
const TIME_FOR_NOTE: Duration = Duration::from_secs(2);
const MAX_PRECONDITIONS: usize = 3;

struct Decision<'a> {
    validator: &'a Validator<'a>,
    name: &'a str,
    replay: Replay<'a>,
    inputs: Inputs<'a>,
    trials: Trials,
}

pub fn decide(validator: &Validator, t: &Terms, name: &str, source: &Source, mapping: &dyn Mapping) -> Result<Verdict> {
    let waivers = [&validator.explaining.waivers];
    let specification = Specification::new(t, (source, mapping.convention()), name, &waivers, validator.prover)?;
    let pair = &Pair { specification, mapping };
    let runnable = &pair.runnable()?;
    let replay = Replay::new(pair, runnable)?;
    let inputs =
        Inputs::new(&replay, (t, replay.timed.automaton.points.iter().flat_map(|point| point.terms()).collect()));
    let mut decision = Decision { validator, name, inputs, replay, trials: Trials::default() };
    let mut verdict = decision.verdict()?;
    verdict.remarks_mut().waivers = pair.formulas().into();
    Ok(verdict)
}

impl Decision<'_> {
    fn try_inputs(&mut self, effort: Effort) {
        self.trials.run(&mut self.replay, &mut self.inputs, effort, self.validator.prover.share(4).deadline());
    }

    fn try_input(&mut self, input: Input) {
        let runs = self.replay.run(&input, Effort::LONG.steps);
        self.trials.add(input, runs);
    }

    fn verdict(&mut self) -> Result<Verdict> {
        let (pair, prover) = (self.replay.pair, self.validator.prover);
        for input in self.inputs.uniform() {
            let runs = self.replay.run(&input, Effort::BRIEF.steps);
            self.trials.add(input, runs);
        }
        self.try_inputs(Effort::BRIEF);
        if let Some(breach) = pair.mapping.breach() {
            return Ok(self.with_input(breach.clone()).into());
        } else if self.trials.successes.is_empty() && self.trials.failures.is_empty() {
            self.find_defined_run()?;
        }
        if let Some(refuted) = self.refutation() {
            return Ok(refuted);
        } else if !self.trials.computes {
            let reason =
                "no input is found on which the source is defined and computes something, so a proof may say nothing";
            return Ok(Verdict::unknown_because(Cause::Vacuous, reason.into()).at(pair.source.place().clone()));
        }
        let open = match self.by_traces(pair, &prover.share(2)) {
            Ok(verdict) if verdict.needs(Assumption::NoAlias) => return Ok(self.with_overlap().unwrap_or(verdict)),
            Ok(verdict) => return Ok(verdict),
            Err(error) => Verdict::from_error(error)?,
        };
        if let Some(refuted) = self.searched() {
            return Ok(refuted);
        }
        let general = pair.prove(&self.granted(), prover, &|product| witness(product, prover));
        let (reason, place) =
            (open.reason().unwrap_or_default(), open.place().unwrap_or(&self.replay.timed.automaton.finish.place));
        Ok(general.unwrap_or_else(|_| {
            Verdict::unknown(format!("no input is found on which it fails, but {reason}")).at(place.clone())
        }))
    }

    /// Where no brief run of the source has ended, it must at least stay defined for long, or on an input that a solver finds.
    fn find_defined_run(&mut self) -> Result<()> {
        self.trials.computes = false;
        self.try_inputs(Effort::LONGER);
        if !self.trials.computes {
            let (bounded, prover) =
                (self.replay.pair.bounded(self.inputs.layout())?, self.validator.prover.share(4).unrecorded());
            BOUNDS
                .into_iter()
                .find_map(|steps| bounded.input(steps, false, &prover))
                .into_iter()
                .for_each(|own| self.try_input(own));
        }

        Ok(())
    }

    fn granted(&self) -> Regions {
        Regions::granted(&self.replay.pair.host, self.validator.assumptions.grants(Assumption::NoAlias))
    }

    /// A proof, or the *unknown* of one that lacks only `noalias` or would be vacuous.
    fn by_traces(&self, pair: &Pair, prover: &Prover) -> Result<Verdict> {
        let (starts, granted) = (self.trials.starts(), self.granted());
        let prove = |regions: &Regions| {
            pair.prove(regions, prover, &|product| traced_witness(product, &starts, Facts::All, prover))
        };
        let [one, apart] = [Regions::one(&pair.host), Regions::granted(&pair.host, true)];
        let failure = match prove(&granted) {
            Err(failure) => failure,
            verdict => return verdict,
        };
        if granted != one
            && let Ok(verdict) = prove(&one)
        {
            return Ok(verdict);
        } else if granted == apart || !prove(&apart).is_ok_and(|verdict| verdict.is_proved()) {
            return Err(failure);
        }
        let names = pair.host.arrays().map(|(_, own, _)| &own.name).join(", ");
        let cause = format!("it is right if the arrays do not overlap, but {names} may, which --may-alias looks into");
        let Error { message, place, .. } = Assumption::NoAlias.needed(&self.replay.timed.automaton.finish.place, cause);
        Ok(Verdict::unknown_because(Cause::Needs(Assumption::NoAlias), message).at(place))
    }

    fn with_overlap(&mut self) -> Option<Verdict> {
        let shared =
            self.replay.pair.host.arrays().filter(|(.., array)| !array.is_alone).map(|(position, ..)| position);
        self.inputs.overlapping = self.validator.functions.may_alias.then(|| shared.collect())?;
        self.try_inputs(Effort::THOROUGH);
        self.refutation()
    }

    fn searched(&mut self) -> Option<Verdict> {
        self.try_inputs(if self.trials.successes.is_empty() { Effort::LONG } else { Effort::THOROUGH });
        if let Some(refuted) = self.refutation() {
            return Some(refuted);
        }
        let (bounded, prover) =
            (self.replay.pair.bounded(self.inputs.layout()).ok()?, self.validator.prover.share(2).unrecorded());
        for steps in BOUNDS.into_iter().take_while(|_| !prover.timeout().is_zero()) {
            bounded.input(steps, true, &prover).into_iter().for_each(|own| self.try_input(own));
            if let Some(refuted) = self.refutation() {
                return Some(refuted);
            }
        }
        None
    }

    fn plainest(&mut self) -> Option<(Input, Breach)> {
        let input = explain::plainest(&mut self.replay, &self.trials.failures, self.trials.steps());
        let found =
            input.and_then(|input| Some((explain::breach(&mut self.replay, &input, self.trials.steps())?, input)));
        found.map(|(breach, input)| (input, breach))
    }

    /// A broken rule says best where the mapping is wrong, and a run adds what comes of it.
    fn with_input(&mut self, mut breach: Breach) -> Breach {
        // To confirm that a run is endless takes long, and adds nothing to the rule.
        self.trials.failures.retain(|(_, failure)| *failure != Failure::Overrun);
        if let Some((_, Breach { evidence: run, .. })) = self.plainest() {
            let own = &mut breach.evidence;
            (own.inputs, own.arguments, own.output, own.before, own.after) =
                (run.inputs, run.arguments, run.output, run.before, run.after);
        }
        breach
    }

    fn refutation(&mut self) -> Option<Verdict> {
        let (input, breach) = self.plainest()?;
        let guesses = precondition::guesses(&mut self.replay, &input, &self.trials, self.trials.steps());
        let verdict = Verdict::from(breach);
        Some(
            match guesses.iter().take(MAX_PRECONDITIONS).find_map(|guess| Some((guess, self.is_exact(guess, &input)?)))
            {
                Some((guess, is_exact)) => (verdict.with_explanation(Some(guess.explanation(is_exact))))
                    .with_notes([format!("it is proved under --assume '{}'", guess.precondition())]),
                None => verdict,
            },
        )
    }

    /// `None` unless the mapping is proved under the precondition. Otherwise, whether it is shown to fail wherever that is broken.
    fn is_exact(&self, guess: &precondition::Guess, layout: &Input) -> Option<bool> {
        let prover = self.validator.prover;
        let prover = &prover.within(prover.timeout().min(TIME_FOR_NOTE)).started().unrecorded();
        let under = |formula: String| {
            let mut further = Waivers::default();
            further.assume(&[formula]).ok()?;
            self.replay.pair.with_waivers(self.name, &[&self.validator.explaining.waivers, &further], prover).ok()
        };
        self.by_traces(&under(guess.precondition())?, prover).ok().filter(Verdict::is_proved)?;
        let failing = under(guess.formula());
        let failing = failing.as_ref().and_then(|pair| pair.bounded(layout.clone()).ok());
        Some(failing.is_some_and(|bounded| bounded.always_fails(BOUNDS[0], prover)))
    }
}
