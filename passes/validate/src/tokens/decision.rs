//! The verdict on one graph: a few runs, then a proof, then a longer search for a failure under stalls.

use std::cmp::Reverse;

use cgra_tv_check::mapping::{Bounded, Input, Regions, Source, Specification, Trial};
use cgra_tv_check::tokens::{self, Live, Replay, Schedule, Serial};
use cgra_tv_check::{Cause, Verdict};
use cgra_tv_explain::mapping::plainest;
use cgra_tv_infer::mapping::{Effort, Inputs, Trials};
use cgra_tv_infer::simulation::{Facts, traced_witness, witness};
use cgra_tv_infer::tokens::{self as infer, Ranks};
use cgra_tv_ir::assume::Assumption;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::Terms;
use cgra_tv_ir::tokens::{Depths, TokenNetwork};
use cgra_tv_solve::Prover;
use itertools::Itertools;

use super::CAPACITY;
use crate::Validator;
use crate::mapping::decision::BOUNDS;

/// Under all kinds of stalls.
const STALLED: Effort = Effort { draws: 1000, runs: 200, steps: 400, budget: 2_000_000 };

/// On a slow machine.
const FIRINGS_PER_MILLISECOND: usize = 500;
/// How many right runs have their memory left to a solver, and how many steps of the source each may have.
const VARIED: [usize; 2] = [3, 48];

struct Decision<'a> {
    validator: &'a Validator<'a>,
    specification: &'a Specification<'a>,
    network: &'a TokenNetwork,
    replay: Replay<'a>,
    inputs: Inputs<'a>,
    trials: Trials,
}

pub fn schedule(network: &TokenNetwork, depths: &Depths, ranks: &Ranks, prover: &Prover) -> Result<Schedule> {
    let none = |reason| Error::unmodelled(&network.place, format!("no firing order is found: {reason}"));
    infer::schedule(network, depths, ranks, prover.share(3).deadline()).map_err(none)
}

pub fn decide(
    validator: &Validator,
    t: &Terms,
    name: &str,
    source: &Source,
    network: &TokenNetwork,
) -> Result<Verdict> {
    let waivers = [&validator.explaining.waivers];
    let specification = &Specification::new(t, (source, tokens::convention()), name, &waivers, validator.prover)?;
    let depths = if validator.skips.names(CAPACITY) { network.unbounded() } else { network.depths() };
    let earlier = &specification.runnable()?;
    let replay = Replay::new(&specification.host, earlier, network, depths)?;
    let terms = network.operators.iter().flat_map(|own| &own.rules).flat_map(|rule| rule.terms());
    let inputs = Inputs::new(&replay, (&network.terms, terms.collect()));
    let mut verdict =
        Decision { validator, specification, network, replay, inputs, trials: Trials::default() }.verdict()?;
    verdict.remarks_mut().waivers = specification.formulas().into();
    let is_unbounded = verdict.is_proved() && !network.has_depths();
    Ok(verdict
        .with_notes(is_unbounded.then(|| "the graph states no depths, so its channels are taken as unbounded".into())))
}

impl Decision<'_> {
    fn try_inputs(&mut self, effort: Effort) {
        let prover = self.validator.prover.share(4);
        // A run is not interrupted, so a long one starts only if there is time for it.
        let affordable = (prover.timeout().as_millis() as usize).saturating_mul(FIRINGS_PER_MILLISECOND);
        let steps = effort.steps.min((affordable / self.network.operators.len().max(1)).max(Effort::LONGER.steps));
        self.replay.deadline = Some(prover.deadline());
        self.trials.run(&mut self.replay, &mut self.inputs, Effort { steps, ..effort }, prover.deadline());
        self.replay.deadline = None;
    }

    fn try_input(&mut self, input: Input) {
        let runs = self.replay.run(&input, Effort::LONG.steps);
        self.trials.add(input, runs);
    }

    fn verdict(&mut self) -> Result<Verdict> {
        let (network, prover) = (self.network, self.validator.prover);
        // Without arguments, every input is the same.
        let at_most =
            |effort: Effort| if network.parameters.is_empty() { Effort { draws: 1, ..effort } } else { effort };
        self.try_inputs(at_most(Effort::BRIEF));
        if self.trials.successes.is_empty() && self.trials.failures.is_empty() {
            self.trials.computes = false;
            self.try_inputs(at_most(Effort::LONGER));
        }
        if let Some(refuted) = self.refutation() {
            return Ok(refuted);
        }
        let ranks = &Ranks::learnt(&mut self.replay, &self.trials.successes, Effort::LONGER.steps);
        let serial =
            schedule(network, &network.unbounded(), ranks, prover).and_then(|own| Serial::check(network, &own));
        if let (Ok(serial), false) = (&serial, self.trials.computes) {
            self.ask_solver(serial, false, &BOUNDS, 2);
        }
        if !self.trials.computes {
            let reason =
                "no input is found on which the source is defined and computes something, so a proof may say nothing";
            return Ok(Verdict::unknown_because(Cause::Vacuous, reason.into()).at(self
                .specification
                .source
                .place()
                .clone()));
        }
        let mut outcome = serial
            .as_ref()
            .map_err(Error::clone)
            .and_then(|own| self.proof(own, ranks, Facts::None).or_else(|_| self.proof(own, ranks, Facts::OfTests)));
        if let (Ok(serial), Err(_)) = (&serial, &outcome) {
            // On a wrong graph, the thorough search for a proof would use up most of the time.
            self.vary_memory(serial);
            if self.trials.failures.is_empty() {
                self.ask_solver(serial, true, &BOUNDS[..2], 6);
            }
            if let Some(refuted) = self.refutation() {
                return Ok(refuted);
            }
            outcome = self.proof(serial, ranks, Facts::All);
        }
        let open = match outcome {
            Ok(verdict) if verdict.needs(Assumption::NoAlias) => return Ok(self.with_overlap().unwrap_or(verdict)),
            Ok(verdict) => return Ok(verdict),
            Err(error) => Verdict::from_error(error)?,
        };
        if let Some(refuted) = self.under_stalls(at_most(STALLED)).or_else(|| self.under_stalls(at_most(Effort::LONG)))
        {
            return Ok(refuted);
        }
        serial.iter().for_each(|serial| self.ask_solver(serial, true, &BOUNDS, 2));
        let (reason, place) = (open.reason().unwrap_or_default(), open.place().unwrap_or(&network.place).clone());
        Ok(self
            .refutation()
            .unwrap_or_else(|| Verdict::unknown(format!("no run is found in which it fails, but {reason}")).at(place)))
    }

    /// A proof, or the *unknown* of one that lacks only `noalias` or would be vacuous.
    fn proof(&mut self, serial: &Serial, ranks: &Ranks, facts: Facts) -> Result<Verdict> {
        let (specification, network, prover) = (self.specification, self.network, self.validator.prover);
        let (host, depths) = (&specification.host, &self.replay.setting.depths);
        let is_bounded = depths.iter().any(Option::is_some);
        let live = is_bounded.then(|| Live::check(network, &schedule(network, depths, ranks, prover)?)).transpose()?;
        let (starts, is_brief) = (self.trials.starts(), facts != Facts::All);
        let prove = |regions: &Regions| {
            let prover = &prover.share(if is_brief { 6 } else { 2 });
            let by = |search: &cgra_tv_check::mapping::Search| {
                tokens::prove(specification, (serial, live.as_ref()), regions, prover, search)
            };
            let traced = by(&|product| traced_witness(product, &starts, facts, prover));
            if is_brief { traced } else { traced.or_else(|_| by(&|product| witness(product, prover))) }
        };
        let granted = Regions::granted(host, self.validator.assumptions.grants(Assumption::NoAlias));
        let [one, apart] = [Regions::one(host), Regions::granted(host, true)];
        let failure = match prove(&granted) {
            Err(failure) if !is_brief => failure,
            verdict => return verdict,
        };
        if granted != one
            && let Ok(verdict) = prove(&one)
        {
            return Ok(verdict);
        } else if granted == apart || !prove(&apart).is_ok_and(|verdict| verdict.is_proved()) {
            return Err(failure);
        }
        let names = host.arrays().filter(|own| !own.2.is_alone).map(|(_, own, _)| &own.name).join(", ");
        let cause = format!("it is right if the arrays do not overlap, but {names} may, which --may-alias looks into");
        let Error { message, place, .. } = Assumption::NoAlias.needed(&network.place, cause);
        Ok(Verdict::unknown_because(Cause::Needs(Assumption::NoAlias), message).at(place))
    }

    fn with_overlap(&mut self) -> Option<Verdict> {
        let shared =
            self.specification.host.arrays().filter(|(.., array)| !array.is_alone).map(|(position, ..)| position);
        let is_wanted = self.validator.functions.may_alias && matches!(self.specification.source, Source::Function(_));
        self.inputs.overlapping = is_wanted.then(|| shared.collect())?;
        self.under_stalls(STALLED)
    }

    fn under_stalls(&mut self, effort: Effort) -> Option<Verdict> {
        self.replay.candidates = infer::stalls(self.network);
        self.try_inputs(effort);
        self.refutation()
    }

    /// Tries inputs on which the source returns soon. With `is_wrong`, the schedule's order must also fail on them.
    fn ask_solver(&mut self, serial: &Serial, is_wrong: bool, bounds: &[usize], parts: u32) {
        let (host, prover) = (&self.specification.host, self.validator.prover.share(parts).unrecorded());
        let Ok(later) = serial.one_order(host) else { return };
        let bounded = Bounded::new(host, [self.replay.earlier(), &later], self.inputs.layout());
        let in_time = bounds.iter().copied().take_while(|_| !prover.timeout().is_zero());
        in_time.filter_map(|steps| bounded.input(steps, is_wrong, &prover)).take(1).for_each(|own| self.try_input(own));
    }

    /// Takes the shortest right runs that go through the most, and asks for a memory with which they fail.
    fn vary_memory(&mut self, serial: &Serial) {
        let (host, prover) = (&self.specification.host, self.validator.prover.share(4).unrecorded());
        let Ok(later) = serial.one_order(host) else { return };
        let measured = self.trials.successes.iter().filter_map(|input| {
            let log = self.replay.source(input, VARIED[1])?;
            let accesses = log.touches().map(|(visit, own)| (log.visits[visit].point, own.action)).unique().count();
            (accesses > 0).then(|| ((Reverse(accesses), log.steps), input.clone()))
        });
        let likeliest = measured.sorted_by_key(|own| own.0).unique_by(|own| own.0).take(VARIED[0]).collect_vec();
        for ((_, steps), input) in likeliest {
            if self.trials.failures.is_empty() && !prover.timeout().is_zero() {
                let bounded = Bounded::of_memory(host, [self.replay.earlier(), &later], input);
                bounded.input(steps, true, &prover).into_iter().for_each(|own| self.try_input(own));
            }
        }
    }

    fn refutation(&mut self) -> Option<Verdict> {
        let (steps, tried) = (self.trials.steps(), self.replay.candidates.clone());
        let failures = std::mem::take(&mut self.trials.failures);
        // An input is shrunk under the one kind of stalls that has shown a failure.
        self.replay.run(&failures.first()?.0, steps);
        self.replay.candidates = vec![self.replay.setting.stalls];
        let input = plainest(&mut self.replay, &failures[..if tried.len() > 1 { 1 } else { failures.len() }], steps);
        self.replay.candidates = tried;
        cgra_tv_explain::tokens::verdict(&mut self.replay, &input?, steps, &infer::stalls(self.network))
    }
}
