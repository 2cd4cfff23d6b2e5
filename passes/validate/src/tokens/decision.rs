//! The verdict on one graph: a few runs, then a proof, then a longer search for a failure under stalls.

use std::cmp::Reverse;

use cgra_tv_check::mapping::{Bounded, Input, MEMORY, Regions, Search, Source, Specification, Trial, WORD_BITS};
use cgra_tv_check::tokens::{self, Live, Replay, Schedule, Serial};
use cgra_tv_check::{Cause, Verdict};
use cgra_tv_explain::mapping::plainest;
use cgra_tv_infer::mapping::{Effort, Inputs, Trials};
use cgra_tv_infer::simulation::{Facts, traced_witness, witness};
use cgra_tv_infer::tokens::{self as infer, Ranks};
use cgra_tv_ir::assume::Assumption;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::{Terms, mask};
use cgra_tv_ir::tokens::run::Stalls;
use cgra_tv_ir::tokens::{Depths, TokenNetwork};
use cgra_tv_solve::Prover;
use itertools::Itertools;

use super::CAPACITY;
use crate::Validator;
use crate::mapping::decision::BOUNDS;

/// Under all kinds of stalls.
const STALLED: Effort = Effort { draws: 1000, runs: 200, steps: 400, budget: 2_000_000 };
const BRIEFLY_STALLED: Effort = Effort { runs: 40, budget: 300_000, ..STALLED };

/// On a slow machine.
const FIRINGS_PER_MILLISECOND: usize = 500;
/// How many right runs are tried with another memory, and how many steps one may have for a solver to choose that.
const VARIED: usize = 8;
const MAX_UNROLLED: usize = 24;
/// Of the source, in all runs with a rare value. Each right graph pays for the first, and only one without a brief proof for the second.
const RARE_STEPS: [usize; 2] = [2000, 50_000];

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
        serial.iter().for_each(|serial| self.try_rare_values(serial, RARE_STEPS[0]));
        if let Some(refuted) = self.refutation() {
            return Ok(refuted);
        }
        let (outcome, may_compute_wrongly) = match &serial {
            Ok(serial) => self.attempt(serial, ranks),
            Err(error) => (Err(error.clone()), false),
        };
        let open = match outcome {
            Ok(verdict) if verdict.needs(Assumption::NoAlias) => return Ok(self.with_overlap().unwrap_or(verdict)),
            Ok(verdict) => return Ok(verdict),
            Err(error) => Verdict::from_error(error)?,
        };
        if let Some(refuted) = self.under_stalls(at_most(STALLED)).or_else(|| self.under_stalls(at_most(Effort::LONG)))
        {
            return Ok(refuted);
        }
        serial.iter().filter(|_| may_compute_wrongly).for_each(|serial| self.ask_solver(serial, true, &BOUNDS, 2));
        let (reason, place) = (open.reason().unwrap_or_default(), open.place().unwrap_or(&network.place).clone());
        Ok(self
            .refutation()
            .unwrap_or_else(|| Verdict::unknown(format!("no run is found in which it fails, but {reason}")).at(place)))
    }

    /// A brief search for a proof, one for a wrong word, and then a thorough one for a proof. Also says whether the schedule may
    /// compute a wrong word on the inputs that are tried, whose arrays lie apart.
    fn attempt(&mut self, serial: &Serial, ranks: &Ranks) -> (Result<Verdict>, bool) {
        let (host, network, depths) = (&self.specification.host, self.network, &self.replay.setting.depths);
        let is_bounded = depths.iter().any(Option::is_some);
        let live = is_bounded.then(|| Live::check(network, &schedule(network, depths, ranks, self.validator.prover)?));
        let live = live.transpose();
        let granted = Regions::granted(host, self.validator.assumptions.grants(Assumption::NoAlias));
        let apart = Regions::granted(host, true);
        let briefly = |live, regions| {
            let by = |facts| self.proof((serial, live), regions, facts);
            by(Facts::None).or_else(|_| by(Facts::OfTests))
        };
        if let Ok(live) = &live
            && let Ok(verdict) = briefly(live.as_ref(), &granted)
        {
            return (Ok(verdict), false);
        }
        let is_right_apart = (is_bounded || granted != apart) && briefly(None, &apart).is_ok_and(|own| own.is_proved());
        if !is_right_apart {
            if let Some(refuted) = self.under_stalls(BRIEFLY_STALLED) {
                return (Ok(refuted), true);
            }
            self.try_rare_values(serial, RARE_STEPS[1]);
            self.vary_memory(serial);
            if self.trials.failures.is_empty() {
                self.ask_solver(serial, true, &BOUNDS[..2], 6);
            }
            if let Some(refuted) = self.refutation() {
                return (Ok(refuted), true);
            }
        }
        (live.and_then(|live| self.thorough_proof((serial, live.as_ref()), &granted)), !is_right_apart)
    }

    /// Or the *unknown* of one that would be vacuous.
    fn proof(&self, order: (&Serial, Option<&Live>), regions: &Regions, facts: Facts) -> Result<Verdict> {
        let (starts, is_brief) = (self.trials.starts(), facts != Facts::All);
        let prover = &self.validator.prover.share(if is_brief { 6 } else { 2 });
        let by = |search: &Search| tokens::prove(self.specification, order, regions, prover, search);
        let traced = by(&|product| traced_witness(product, &starts, facts, prover));
        if is_brief { traced } else { traced.or_else(|_| by(&|product| witness(product, prover))) }
    }

    /// Or the *unknown* of one that lacks only `noalias`.
    fn thorough_proof(&self, order: (&Serial, Option<&Live>), granted: &Regions) -> Result<Verdict> {
        let (host, prove) = (&self.specification.host, |regions: &Regions| self.proof(order, regions, Facts::All));
        let [one, apart] = [Regions::one(host), Regions::granted(host, true)];
        let failure = match prove(granted) {
            Err(failure) => failure,
            verdict => return verdict,
        };
        if *granted != one
            && let Ok(verdict) = prove(&one)
        {
            return Ok(verdict);
        } else if *granted == apart || !prove(&apart).is_ok_and(|verdict| verdict.is_proved()) {
            return Err(failure);
        }
        let names = host.arrays().filter(|own| !own.2.is_alone).map(|(_, own, _)| &own.name).join(", ");
        let cause = format!("it is right if the arrays do not overlap, but {names} may, which --may-alias looks into");
        let Error { message, place, .. } = Assumption::NoAlias.needed(&self.network.place, cause);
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
        let refuted = self.refutation();
        self.replay.candidates = vec![Stalls::None];
        refuted
    }

    /// Tries inputs on which the source returns soon. With `is_wrong`, the schedule's order must also fail on them.
    fn ask_solver(&mut self, serial: &Serial, is_wrong: bool, bounds: &[usize], parts: u32) {
        let (host, prover) = (&self.specification.host, self.validator.prover.share(parts).unrecorded());
        let Ok(later) = serial.one_order(host) else { return };
        let bounded = Bounded::new(host, [self.replay.earlier(), &later], self.inputs.layout());
        let in_time = bounds.iter().copied().take_while(|_| !prover.timeout().is_zero());
        in_time.filter_map(|steps| bounded.input(steps, is_wrong, &prover)).take(1).for_each(|own| self.try_input(own));
    }

    /// The shortest right runs that go through the most. Each has its steps, and the first word that each load reads.
    fn fullest_runs(&mut self) -> Vec<(Input, usize, Vec<u64>)> {
        let measured = self.trials.successes.iter().filter_map(|input| {
            let log = self.replay.source(input, Effort::BRIEF.steps)?;
            let firsts = log.touches().unique_by(|(visit, own)| (log.visits[*visit].point, own.action)).collect_vec();
            let loads = firsts.iter().filter(|(_, own)| !own.is_store && own.buffer == MEMORY);
            let addresses = loads.map(|(_, own)| own.address).unique().collect_vec();
            (!addresses.is_empty()).then(|| (Reverse(firsts.len()), (input.clone(), log.steps, addresses)))
        });
        measured.sorted_by_key(|(accesses, run)| (*accesses, run.1)).map(|own| own.1).take(VARIED).collect()
    }

    /// Puts each value that flips a comparison into one word of a right run.
    fn try_rare_values(&mut self, serial: &Serial, budget: usize) {
        let (host, prover) = (&self.specification.host, self.validator.prover.share(8).unrecorded());
        let runs = self.fullest_runs();
        let Some(Ok(later)) = runs.first().map(|_| serial.one_order(host)) else { return };
        let (values, mut spent) = (infer::rare_values(host.t, &later, &prover), 0);
        for (input, _, addresses) in runs {
            for (&address, &value) in addresses.iter().cartesian_product(&values) {
                if spent > budget || prover.timeout().is_zero() {
                    return;
                }
                let mut varied = input.clone();
                varied.words.insert(address, value & mask(WORD_BITS));
                let runs = self.replay.run(&varied, Effort::BRIEF.steps);
                spent += runs.source.steps;
                if runs.failure.is_some() {
                    return self.trials.add(varied, runs);
                }
            }
        }
    }

    /// Asks a solver for a memory with which a right run fails.
    fn vary_memory(&mut self, serial: &Serial) {
        let (host, prover) = (&self.specification.host, self.validator.prover.share(4).unrecorded());
        let Ok(later) = serial.one_order(host) else { return };
        for (input, steps, _) in self.fullest_runs() {
            if steps <= MAX_UNROLLED && self.trials.failures.is_empty() && !prover.timeout().is_zero() {
                let bounded = Bounded::of_memory(host, [self.replay.earlier(), &later], input);
                bounded.input(steps, true, &prover.share(2)).into_iter().for_each(|own| self.try_input(own));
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
