//! Proves that one kernel refines another: for every sample, and from any initial state, each output of the later kernel
//! carries what that of the earlier does, wherever that is not poison.
//!
//! **The witness** pairs the ports, and times those whose file does not. [`Comparison::new`] verifies it.
//!
//! **The argument.** Both systems are unrolled into a [`Miter`], in which paired inputs carry the same samples.
//!
//! - Without feedback, an output depends on a window of samples that is no longer than its deepest path of registers. The
//!   first sample whose window lies wholly after the start stands for all later ones, and those before it are checked too.
//! - With feedback, the proof is by k-induction. The base case is the first [`FEEDBACK_BOUND`] samples. The step starts
//!   from any two states, and assumes only that the last k samples agreed.
//! - The later kernel's registers start with any contents. Only if that fails do they start from their reset values.
//! - Where the earlier kernel itself depends on something unknown, it is given the value of the later kernel's unknown of
//!   that name. Any such choice is sound for a proof, but none refutes. For unspecified values, see [`choices`].
//!
//! **It is incomplete** where the step needs an invariant that the outputs do not show. The verdict is then *bounded*.

pub mod choices;
mod miter;
mod side;
mod signals;
#[cfg(test)]
mod tests;
mod witness;

use cgra_tv_ir::circuit::{Circuit, Port};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::Assignment;
use cgra_tv_solve::{Claim, Prover, any_violation};
use itertools::Itertools;

use crate::waiver::Waivers;
use crate::{Obligation, Proof, Proved};
use choices::Resolver;

pub use miter::{Miter, Point, Sample};
pub use side::{Choices, Mode, Side, Start, Unknown};
pub use witness::{Witness, are_paired_by_name};

/// With feedback, this many samples are checked from the start, and induction assumes at most as many.
pub const FEEDBACK_BOUND: u32 = 16;

/// Two kernels with a verified witness.
pub struct Comparison<'a> {
    before: Circuit,
    after: Circuit,
    witness: Witness,
    waivers: Option<&'a Waivers>,
    /// The sample that stands for all later ones, or `None` if there is feedback.
    steady_sample: Option<u32>,
}

/// What became of a comparison, with the terms from which a failure is explained.
pub struct Attempt<'a> {
    pub result: std::result::Result<Proved, Failure>,
    pub miter: Miter<'a>,
    pub points: Vec<Point>,
}

pub enum Failure {
    /// Under `assignment`, the sides differ at the point that has this position.
    Mismatch {
        point: usize,
        assignment: Assignment,
    },
    Undecided(String),
    /// The base case holds, and the step does not.
    NotInductive,
    /// Every output of the earlier kernel is always poison.
    Vacuous,
}

impl<'a> Comparison<'a> {
    /// Fails as *unknown* if the witness is wrong.
    pub fn new(mut before: Circuit, mut after: Circuit, witness: Witness) -> Result<Self> {
        witness.verify(&before, &after)?;
        for (circuit, latencies) in [&mut before, &mut after].into_iter().zip(&witness.latencies) {
            if let Some(latencies) = latencies {
                circuit.set_latencies(latencies);
            }
        }
        let steady_sample = steady_sample(&before).and_then(|own| Some(own.max(steady_sample(&after)?)));
        Ok(Self { before, after, witness, waivers: None, steady_sample })
    }

    pub fn before(&self) -> &Circuit {
        &self.before
    }

    pub fn after(&self) -> &Circuit {
        &self.after
    }

    pub fn witness(&self) -> &Witness {
        &self.witness
    }

    pub fn steady_sample(&self) -> Option<u32> {
        self.steady_sample
    }

    /// The last sample that is checked from the start.
    pub fn last_sample(&self) -> u32 {
        self.steady_sample.unwrap_or(FEEDBACK_BOUND - 1)
    }

    /// An output of the earlier kernel, and its counterpart.
    pub fn outputs(&self, position: usize) -> [&Port; 2] {
        [&self.before.outputs[position], &self.after.outputs[self.witness.outputs[position]]]
    }

    fn paired_ports(&self) -> impl Iterator<Item = [&Port; 2]> {
        let inputs = self.witness.inputs.iter().zip(&self.after.inputs);
        let inputs = inputs.map(|(&stream, later)| [&self.before.inputs[stream], later]);
        inputs.chain((0..self.before.outputs.len()).map(|position| self.outputs(position)))
    }

    /// Ports that are paired by position, and have the same names in another order, could mean either pairing.
    pub fn require_consistent_names(&self) -> Result<()> {
        let has_same_names = witness::have_same_names(&self.before, &self.after);
        let Some([old, new]) = self.paired_ports().find(|[old, new]| has_same_names && old.name != new.name) else {
            return Ok(());
        };
        Err(Error::broken_rule(&new.place, format!("the port {} has the position that {} had", new.name, old.name)))
    }

    /// For steps that must not move a port in time.
    pub fn require_same_timing(&self) -> Result<()> {
        let Some([old, new]) = self.paired_ports().find(|[old, new]| old.cycle != new.cycle) else { return Ok(()) };
        let problem = format!("the port {} moved from cycle {} to cycle {}", old.name, old.cycle, new.cycle);
        Err(Error::broken_rule(&new.place, problem))
    }

    /// Nothing is then asked of a sample that a waiver covers. Fails if that is every sample.
    pub fn with_waivers(mut self, waivers: &'a Waivers, prover: &Prover) -> Result<Self> {
        if !waivers.is_empty() {
            self.require_unwaived_sample(waivers, prover)?;
            self.waivers = Some(waivers);
        }
        Ok(self)
    }

    fn require_unwaived_sample(&self, waivers: &Waivers, prover: &Prover) -> Result<()> {
        let mut miter = Miter::new(self, [Mode::new(Start::Reset, Choices::Usual); 2]);
        let (points, t) = (miter.points([self.last_sample()]), miter.terms());
        let varying = points.iter().filter(|point| !t.is_constant(point.sides[0].value) || points.len() == 1);
        let is_defined = varying.map(|point| t.not(point.sides[0].is_poison)).reduce(|a, b| t.or(a, b));
        let prover = &prover.serving("some input is not waived");
        miter.waived(&points, waivers).require_rest(&self.before.name, t, is_defined.unwrap_or(t.truth(true)), prover)
    }

    pub fn prove(&self, resolver: &dyn Resolver, prover: &Prover) -> Attempt<'_> {
        let from_anywhere = self.prove_from(Start::Anything, resolver, prover);
        if from_anywhere.result.is_ok() || !from_anywhere.miter.sides[1].has_met_reset_value() {
            return from_anywhere;
        }
        let mut from_reset = self.prove_from(Start::Reset, resolver, prover);
        if let Ok(proved) = &mut from_reset.result {
            proved.remarks.notes.push("relies on the reset value of a register".into());
        }
        from_reset
    }

    fn prove_from(&self, start: Start, resolver: &dyn Resolver, prover: &Prover) -> Attempt<'_> {
        let mut miter = Miter::new(self, [Start::Reset, start].map(|start| Mode::new(start, Choices::Free)));
        // A failure in the steady state explains itself better than one at the start.
        let mut points = match self.steady_sample {
            Some(steady) => miter.points((0..=steady).rev()),
            None => miter.points(0..FEEDBACK_BOUND),
        };
        let result = choices::prove_points(&miter, &mut points, resolver, prover)
            .and_then(|base| self.for_all_samples(base, prover))
            .and_then(|proved| self.unless_vacuous(proved, &miter, &points, prover));
        Attempt { result, miter, points }
    }

    fn for_all_samples(&self, base: Proved, prover: &Prover) -> std::result::Result<Proved, Failure> {
        if self.steady_sample.is_some() {
            return Ok(base);
        }
        let step = [1, 4, FEEDBACK_BOUND].into_iter().find_map(|k| self.induction_step(k, prover));
        Ok(base.and(step.ok_or(Failure::NotInductive)?))
    }

    fn induction_step(&self, k: u32, prover: &Prover) -> Option<Proved> {
        let later = Mode { shares_unknowns: false, ..Mode::new(Start::Anything, Choices::Free) };
        let mut miter = Miter::new(self, [Mode::new(Start::Anything, Choices::Usual), later]);
        let (past, next, t) = (miter.points(0..k), miter.points([k]), miter.terms());
        let hypothesis = t.not(any_violation(t, &miter.claims(&past)));
        let under_hypothesis = |claim: Claim| Claim { when: t.and(claim.when, hypothesis), ..claim };
        let claims = miter.claims(&next).into_iter().map(under_hypothesis).collect_vec();
        let proof = Proof::new(prover);
        proof.discharge(Obligation::equal("from any state, samples that agree are followed by another", t, &claims));
        proof.conclude().ok()
    }

    /// `proved`, unless it holds only because no output of the earlier kernel is ever defined.
    fn unless_vacuous(
        &self,
        mut proved: Proved,
        miter: &Miter,
        points: &[Point],
        prover: &Prover,
    ) -> std::result::Result<Proved, Failure> {
        let (t, outputs, notes) = (miter.terms(), &self.before.outputs, &mut proved.remarks.notes);
        let prover = prover.serving("some output is defined");
        let is_never_defined = |point: &&Point| {
            let is_poison = point.sides[0].is_poison;
            t.as_number(is_poison) != Some(0)
                && prover.prove(t, &[Claim::always(t, is_poison, t.truth(true))]).is_proved()
        };
        let never_defined = points[..outputs.len()].iter().filter(is_never_defined).collect_vec();
        if outputs.is_empty() {
            notes.push("has no outputs, so there is nothing to compare".into());
        } else if never_defined.len() == outputs.len() {
            return Err(Failure::Vacuous);
        }
        for point in never_defined {
            notes.push(format!("the output {} is always undefined, so any value passes", outputs[point.output].name));
        }
        Ok(proved)
    }
}

/// The first sample for which no output depends on what a register started with.
fn steady_sample(circuit: &Circuit) -> Option<u32> {
    let depths = circuit.output_depths()?.into_iter().zip(&circuit.outputs);
    Some(depths.map(|(depth, port)| depth.saturating_sub(port.cycle)).max().unwrap_or(0))
}
