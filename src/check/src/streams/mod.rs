//! Proves that one circuit refines another: in every cycle from the first promised one, and from any
//! initial state, each output carries what the earlier circuit's does, wherever that is defined.
//!
//! Without feedback, a cycle later than the deepest register path stands for all that follow, and the
//! cycles before it are checked one by one. With feedback, the proof is by k-induction.
//!
//! Where the earlier circuit itself depends on something unknown, it is given the value of the later
//! circuit's unknown of that name. Any such choice is sound for a proof, but none refutes.

mod btor2;
pub mod latency;
mod latitude;
mod outline;
mod problem;
#[cfg(test)]
mod tests;
mod trace;

use cgra_tv_ir::circuit::unroll::{Choosing, Instance, Start, Unknown, Unknowns, Unroller};
use cgra_tv_ir::circuit::{Circuit, Timing};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::{Term, smtlib};
use cgra_tv_solve::{Claim, Outcome, Prover, any_violation};
use itertools::Itertools;

use crate::Verdict;
use crate::problem::Problem;
use crate::waiver::Waivers;

/// With feedback, this many samples are checked from the start, and induction assumes at most as many.
const FEEDBACK_BOUND: u32 = 16;

pub struct Comparison<'a> {
    waivers: Option<&'a Waivers>,
    pub(super) before: Circuit,
    pub(super) after: Circuit,
    /// For each input of `after`, the position of its counterpart.
    pub(super) streams: Vec<usize>,
    /// For each output of `before`, the position of its counterpart.
    pub(super) outputs: Vec<usize>,
    has_inferred_latencies: bool,
}

/// A comparison as text that other tools can check.
pub struct Obligation {
    /// Unsatisfiable exactly if the comparison holds; with feedback, up to the bound that it states.
    pub smtlib: String,
    /// Present if there are registers and no waivers. Its bad state is unreachable exactly if the comparison holds.
    pub btor2: Option<String>,
}

/// Both circuits over common unknowns.
pub(super) struct Miter<'a> {
    pub comparison: &'a Comparison<'a>,
    /// By port: a variable for an input that only a waiver uses.
    pub unused_inputs: std::cell::RefCell<rustc_hash::FxHashMap<Term, Term>>,
    pub waivers: Vec<String>,
    pub unknowns: Unknowns<'a>,
    pub sides: [Unroller<'a>; 2],
}

/// One output of one sample, on both sides.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub output: usize,
    pub sample: u32,
    pub sides: [Instance; 2],
    /// The bit that is 1 where a waiver asks nothing of it.
    pub waived: Term,
}

/// Each with whether it is an output.
fn port_names(circuit: &Circuit) -> impl Iterator<Item = (bool, &str)> {
    let inputs = circuit.inputs.iter().map(|port| (false, port.name.as_str()));
    inputs.chain(circuit.outputs.iter().map(|port| (true, port.name.as_str())))
}

impl<'a> Comparison<'a> {
    /// Pairs the ports. A port without a counterpart breaks a rule.
    pub fn new(mut before: Circuit, after: Circuit) -> Result<Self> {
        if let Some(port) = [&after.inputs, &after.outputs]
            .into_iter()
            .flat_map(|ports| ports.iter().duplicates_by(|port| &port.name))
            .next()
        {
            return Err(Error::broken_rule(&port.place, format!("two ports are called {}", port.name)));
        }
        let by_name = match (before.has_named_ports, after.has_named_ports) {
            (true, true) => true,
            (false, false) => false,
            _ => port_names(&before).sorted().eq(port_names(&after).sorted()),
        };
        let pair = |kind: &str,
                    ports: &[cgra_tv_ir::circuit::Port],
                    others: &[cgra_tv_ir::circuit::Port],
                    side: &str|
         -> Result<Vec<usize>> {
            let counterpart = |(position, port): (usize, &cgra_tv_ir::circuit::Port)| {
                let found =
                    if by_name { others.iter().position(|other| other.name == port.name) } else { Some(position) };
                let problem = match found.and_then(|found| others.get(found)) {
                    Some(other) if other.port_type.width() == port.port_type.width() => return Ok(found.unwrap_or(0)),
                    Some(other) => format!("is {}, but {} {side}", port.port_type, other.port_type),
                    None => format!("has no counterpart {side}"),
                };
                Err(Error::broken_rule(&port.place, format!("the {kind} {} {problem}", port.name)))
            };
            ports.iter().enumerate().map(counterpart).collect()
        };
        let streams = pair("input", &after.inputs, &before.inputs, "before")?;
        let outputs = pair("output", &before.outputs, &after.outputs, "afterwards")?;
        pair("output", &after.outputs, &before.outputs, "before")?;
        if !by_name {
            pair("input", &before.inputs, &after.inputs, "afterwards")?;
        }
        latency::infer_timing(&mut before);
        let has_inferred_latencies = after.timing != Timing::Stated;
        let mut comparison = Self { waivers: None, before, after, streams, outputs, has_inferred_latencies };
        if has_inferred_latencies {
            comparison.infer_latencies();
        }
        Ok(comparison)
    }

    /// Nothing is then asked of a sample that a waiver covers. Fails if that is every sample.
    pub fn outside(mut self, waivers: &'a Waivers, prover: &Prover) -> Result<Self> {
        if !waivers.is_empty() {
            let (steady, mut miter) = (self.steady_sample(), self.miter([Start::Reset; 2], [Choosing::Usual; 2]));
            let (points, t) = (miter.points([steady.unwrap_or(FEEDBACK_BOUND - 1)]), &miter.unknowns.terms);
            let values = points.iter().filter(|point| !t.is_constant(point.sides[0].value) || points.len() == 1);
            let is_defined = values.map(|point| t.not(point.sides[0].undefined)).reduce(|a, b| t.or(a, b));
            miter.waived(&points, waivers).require_rest(
                &self.before.name,
                t,
                is_defined.unwrap_or(t.truth(true)),
                prover,
            )?;
            self.waivers = Some(waivers);
        }
        Ok(self)
    }

    fn infer_latencies(&mut self) {
        let before = &self.before;
        let ages = if before.depth() == Some(0) { Vec::new() } else { latency::ages(before) };
        let output_cycle = before.outputs.first().map_or(0, |port| port.cycle);
        let history = |&stream: &usize| {
            let oldest = ages.get(stream).and_then(|ages| ages.last());
            oldest.map_or(0, |age| (age + before.inputs[stream].cycle).saturating_sub(output_cycle))
        };
        let history = self.streams.iter().map(history).collect_vec();
        latency::infer_timing_beyond(&mut self.after, &history);
    }

    /// Ports that are paired by position, and have the same names in another order, could mean either pairing.
    pub fn require_consistent_names(&self) -> Result<()> {
        let has_same_names = port_names(&self.before).sorted().eq(port_names(&self.after).sorted());
        match self.paired_ports().find(|(old, new)| has_same_names && old.name != new.name) {
            Some((old, new)) => Err(Error::broken_rule(
                &new.place,
                format!("the port {} has the position that {} had", new.name, old.name),
            )),
            None => Ok(()),
        }
    }

    fn paired_ports(&self) -> impl Iterator<Item = (&cgra_tv_ir::circuit::Port, &cgra_tv_ir::circuit::Port)> {
        let inputs = self.streams.iter().map(|&stream| &self.before.inputs[stream]).zip(&self.after.inputs);
        inputs.chain(self.before.outputs.iter().zip(self.outputs.iter().map(|&output| &self.after.outputs[output])))
    }

    /// For steps that must not move a port in time.
    pub fn require_same_timing(&self) -> Result<()> {
        let Some((old, new)) = self.paired_ports().find(|(old, new)| old.cycle != new.cycle) else { return Ok(()) };
        Err(Error::broken_rule(
            &new.place,
            format!("the port {} moved from cycle {} to cycle {}", old.name, old.cycle, new.cycle),
        ))
    }

    /// The sample that stands for all later ones, or `None` if there is feedback.
    fn steady_sample(&self) -> Option<u32> {
        let settles = |circuit: &Circuit| {
            let mut depths = Default::default();
            let mut samples = circuit
                .outputs
                .iter()
                .map(|port| Some(circuit.depth_of(port.value, &mut depths)?.saturating_sub(port.cycle)));
            samples.try_fold(0, |latest, sample| Some(sample?.max(latest)))
        };
        Some(settles(&self.before)?.max(settles(&self.after)?))
    }

    fn miter(&self, starts: [Start; 2], choosing: [Choosing; 2]) -> Miter<'_> {
        let before = self.before.inputs.iter().map(|port| port.cycle).enumerate().collect();
        let after = self.streams.iter().zip(&self.after.inputs).map(|(&stream, port)| (stream, port.cycle)).collect();
        let mut sides = [Unroller::new(&self.before, before, starts[0]), Unroller::new(&self.after, after, starts[1])];
        [sides[0].choosing, sides[1].choosing] = choosing;
        Miter {
            comparison: self,
            unused_inputs: Default::default(),
            waivers: Vec::new(),
            unknowns: Unknowns::default(),
            sides,
        }
    }

    pub fn prove(&self, prover: &Prover) -> Verdict {
        let (mut check, met_reset_value) = self.prove_from(Start::Anything, prover);
        if !check.is_proved() && met_reset_value {
            check = self.prove_from(Start::Reset, prover).0;
            if check.is_proved() {
                check.remarks_mut().notes.push("relies on the reset value of a register".into());
            }
        }
        if !check.is_refuted() {
            check.remarks_mut().notes.extend(self.before.notes.iter().chain(&self.after.notes).unique().cloned());
        } else {
            check.remarks_mut().notes.extend(self.after.timing_hint.clone());
        }
        if self.has_inferred_latencies {
            let output_cycle = self.after.outputs.first().map_or(0, |port| port.cycle);
            let latencies =
                self.after.inputs.iter().map(|port| (port.name.clone(), output_cycle.saturating_sub(port.cycle)));
            check.remarks_mut().inferred_latencies = Some(Box::new(latencies.collect()));
        }
        check
    }

    /// Also tells whether the later circuit's reset values could matter.
    fn prove_from(&self, start: Start, prover: &Prover) -> (Verdict, bool) {
        let steady = self.steady_sample();
        let mut miter = self.miter([Start::Reset, start], [Choosing::Freely; 2]);
        // A failure in the steady state explains itself better than one at the start.
        let mut points = match steady {
            Some(steady) => miter.points((0..=steady).rev()),
            None => miter.points(0..FEEDBACK_BOUND),
        };
        let mut check = match miter.prove(&mut points, prover) {
            Outcome::Proved if steady.is_some() || self.is_inductive(prover) => {
                Verdict::from(crate::Proved::unchecked())
            }
            Outcome::Proved => {
                Verdict::bounded(format!("holds for the first {FEEDBACK_BOUND} samples, but induction fails"))
            }
            Outcome::Unknown(reason) => Verdict::unknown(reason).with_problem(self.problem(
                &miter,
                &points,
                steady.unwrap_or(0),
                Default::default(),
            )),
            Outcome::Refuted { claim, assignment } => match miter.own_unknown(points[claim], prover) {
                Some(name) => {
                    Verdict::unknown(format!("the earlier design's own output depends on the unknown value of {name}"))
                }
                None => {
                    let check = trace::refutation(&miter, points[claim], &assignment);
                    Verdict::with_problem(check, self.problem(&miter, &points, points[claim].sample, assignment))
                }
            },
        };
        if check.is_proved() {
            check = miter.unless_vacuous(check, &points, prover);
        }
        check.remarks_mut().waivers = miter.waivers;
        (check, miter.sides[1].met_reset_value)
    }

    fn problem(&self, miter: &Miter, points: &[Point], sample: u32, failure: cgra_tv_ir::term::Assignment) -> Problem {
        let quick = Prover::new(cgra_tv_solve::Engine::Auto, std::time::Duration::from_millis(100));
        let (own, open): (Vec<Point>, Vec<Point>) = points
            .iter()
            .filter(|point| point.sample == sample)
            .partition(|&&point| miter.own_unknown(point, &quick).is_none());
        let part = match self.steady_sample() {
            _ if !open.is_empty() => Some("the outputs that the earlier design determines".into()),
            _ if self.before.leaves_choices => Some("the outputs that no unspecified value reaches".into()),
            Some(0) => None,
            Some(steady) if steady == sample => Some(format!("each sample from {steady} on")),
            _ => Some(format!("sample {sample}")),
        };
        if self.before.leaves_choices {
            let mut strict = self.miter([Start::Reset; 2], [Choosing::Never, Choosing::Freely]);
            let mut points = strict.points([sample]);
            points.retain(|point| own.iter().any(|own| own.output == point.output));
            return strict.problem(&points, Default::default(), part);
        }
        miter.problem(&own, failure, part)
    }

    /// Whether, from any state at all, some number of equal samples is followed by another.
    fn is_inductive(&self, prover: &Prover) -> bool {
        [1, 4, FEEDBACK_BOUND].into_iter().any(|assumed| {
            let mut miter = self.miter([Start::Anything; 2], [Choosing::Usual, Choosing::Freely]);
            let [before, after] = miter.sides;
            miter.sides = [before, after.apart()];
            let (past, next) = (miter.points(0..assumed), miter.points([assumed]));
            let terms = &miter.unknowns.terms;
            let held = terms.not(any_violation(terms, &miter.claims(&past)));
            let claims =
                miter.claims(&next).into_iter().map(|claim| Claim { when: terms.and(claim.when, held), ..claim });
            prover.prove(terms, &claims.collect_vec()).is_proved()
        })
    }

    pub fn obligation(&self) -> Obligation {
        let steady = self.steady_sample();
        let last = steady.unwrap_or(FEEDBACK_BOUND - 1);
        let mut miter = self.miter([Start::Reset; 2], [Choosing::Never; 2]);
        let points = miter.points(0..=last);
        let violation = any_violation(&miter.unknowns.terms, &miter.claims(&points));
        let scope = if steady.is_some() { "the last stands for all later ones" } else { "this is a bounded check" };
        let mut comments = vec![format!("{}: unsat means that samples 0 to {last} agree; {scope}", self.before.name)];
        if self.before.leaves_choices {
            comments.push("nothing is asked of an output that an unspecified value reaches".into());
        }
        comments.extend(miter.waivers.iter().map(|formula| format!("nothing is asked where {formula}")));
        let meanings = miter.unknowns.under(violation);
        comments.extend(
            meanings.map(|(unknown, variable)| format!("{} is {}", smtlib::symbol(variable), miter.describe(unknown))),
        );
        let has_state = [&self.before, &self.after].iter().any(|circuit| circuit.depth() != Some(0));
        Obligation {
            smtlib: smtlib::script(&miter.unknowns.terms, violation, &comments),
            btor2: (has_state && miter.waivers.is_empty()).then(|| btor2::miter(self)),
        }
    }
}

impl Miter<'_> {
    fn points(&mut self, samples: impl IntoIterator<Item = u32>) -> Vec<Point> {
        let Comparison { before, after, outputs, waivers, .. } = self.comparison;
        let waived = self.unknowns.terms.truth(false);
        let point = |(sample, (output, &counterpart)): (u32, (usize, &usize))| {
            let ports = [&before.outputs[output], &after.outputs[counterpart]];
            let sides = [0, 1]
                .map(|side| self.sides[side].at(&mut self.unknowns, ports[side].value, sample + ports[side].cycle));
            Point { output, sample, sides, waived }
        };
        let mut points = samples.into_iter().cartesian_product(outputs.iter().enumerate()).map(point).collect_vec();
        if let Some(waivers) = waivers {
            for sample in points.chunk_by_mut(|a, b| a.sample == b.sample) {
                let waived = self.waived(sample, waivers);
                sample.iter_mut().for_each(|point| point.waived = waived.when);
                self.waivers = self.waivers.drain(..).chain(waived.formulas).unique().collect();
            }
        }
        points
    }

    /// Two for each point: the values agree, and the later one is defined.
    pub fn claims(&self, points: &[Point]) -> Vec<Claim> {
        let terms = &self.unknowns.terms;
        let claims = |&Point { sides: [before, after], waived, .. }: &Point| {
            let when = terms.not(terms.or(before.undefined, waived));
            let either = if before.undefined == after.undefined {
                after.undefined
            } else {
                terms.or(before.undefined, after.undefined)
            };
            let is_defined = Claim { before: before.undefined, after: either, when: terms.not(waived) };
            [Claim { before: before.value, after: after.value, when }, is_defined]
        };
        points.iter().flat_map(claims).collect()
    }

    /// An unknown of the earlier circuit on which its output really depends, other than an input.
    fn own_unknown(&self, point: Point, prover: &Prover) -> Option<String> {
        let (terms, value) = (&self.unknowns.terms, point.sides[0].value);
        let own = self
            .unknowns
            .under(value)
            .filter(|(unknown, _)| !matches!(unknown, Unknown::Sample { .. } | Unknown::Choice { .. }));
        let matters = |&(_, variable): &(Unknown, Term)| {
            let mut copier = cgra_tv_ir::term::Copier::new(terms, terms);
            copier.bind(variable, terms.variable_like(terms.node(variable)));
            !prover.prove(terms, &[Claim::always(terms, value, copier.copy(value))]).is_proved()
        };
        own.collect_vec().into_iter().find(matters).map(|(unknown, _)| self.describe(unknown))
    }

    /// `proof`, unless it holds only because no output of the earlier circuit is ever defined.
    fn unless_vacuous(&self, proof: Verdict, points: &[Point], prover: &Prover) -> Verdict {
        let (terms, outputs) = (&self.unknowns.terms, &self.comparison.before.outputs);
        if outputs.is_empty() {
            return proof.with_notes(["has no outputs, so there is nothing to compare".into()]);
        }
        let is_never_defined = |point: &&Point| {
            let undefined = point.sides[0].undefined;
            terms.as_number(undefined) != Some(0)
                && prover.prove(terms, &[Claim::always(terms, undefined, terms.truth(true))]).is_proved()
        };
        let empty = points[..outputs.len()].iter().filter(is_never_defined).collect_vec();
        if empty.len() == outputs.len() {
            let reason = "every output of the earlier design is always undefined, so a proof would say nothing";
            return Verdict::unknown(reason.into()).at(outputs[0].place.clone());
        }
        let note = |point: &&Point| {
            format!("the output {} is always undefined, so any value passes", outputs[point.output].name)
        };
        proof.with_notes(empty.iter().map(note))
    }

    pub fn describe(&self, unknown: Unknown) -> String {
        match unknown {
            Unknown::Sample { stream, sample } => {
                format!("sample {sample} of {}", self.comparison.before.inputs[stream].name)
            }
            Unknown::Initial { name } => format!("{name} at the start"),
            Unknown::Open { name, cycle } => format!("{name} in cycle {cycle}"),
            Unknown::Choice { name, number } => format!("choice {number} for {name}"),
        }
    }
}
