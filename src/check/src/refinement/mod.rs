//! Whether one function refines another: wherever the earlier one is defined, so is the later, and it returns and leaves in
//! memory the same, or anything in place of poison.
//!
//! The checker knows no source language. It asks [`Functions`] for runs of either side on one interface, and has four ways to
//! compare them:
//!
//! - [`loops`] takes runs with one symbolic iteration for each loop, and proves by induction that pairs of stores write the
//!   same. Its cost does not depend on trip counts, but it needs affine subscripts and buffers that do not overlap.
//! - `matching` applies the same induction to runs in which memory is one uninterpreted state. That covers any overlap and
//!   any subscripts, but only if both sides make the same stores in the same order.
//! - `simulated` takes both sides as automata, and shows that they keep in step. That covers any control flow and any overlap, but
//!   no change in the order of iterations.
//! - `bounded` unrolls both sides. It proves if the bound covers every run, and it finds the counterexamples, but for `hangs`.
//!
//! `guessed` tries small inputs before the slower of these. `overlap` combines them into one verdict for every way in which the
//! caller's buffers may overlap, and `vacuity` takes back a proof that holds only because the earlier function computes nothing.
//!
//! The checker is incomplete for steps that reorder the iterations of loops whose length depends on data, or the stores to
//! buffers that may overlap, unless the runs are short.

mod bounded;
mod guessed;
mod hangs;
pub mod loops;
mod matching;
mod names;
mod overlap;
mod question;
mod runs;
mod simulated;
#[cfg(test)]
mod tests;
mod traces;
pub(crate) mod vacuity;

use std::time::{Duration, Instant};

use cgra_tv_ir::assume::Assumption;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::automaton::Automaton;
use cgra_tv_ir::program::{
    Caller, Distinct, Finish, FirstContents, Interface, Program, Side, Stop, StoreOrder, UnrollLimits, Unrolled,
};
use cgra_tv_ir::term::{Assignment, Term, Terms};
use cgra_tv_solve::{Engine, Prover};
use rustc_hash::FxHashMap;

use crate::problem::Problem;
use crate::simulation::{self, Lasso, Product, Run};
use crate::waiver::{Waived, Waivers};
use crate::{Refutation, Verdict};
use hangs::Effort;
use loops::Models;
use matching::{InOrder, Matching};
use simulated::Buffers;

pub use matching::store_order;
pub use names::{Names, ValueName, element_name};
pub use question::{Compared, POISON, Question, Subject, UNDEFINED};
pub use vacuity::is_vacuous;

const NO_EFFECT: &str = "writes nothing and returns nothing, so there is nothing to compare";
const NO_NEW_WRITE: &str = "the later function writes only to arguments that the earlier one writes";

/// How many ops are unrolled, and how many before the outputs are sampled.
const MAX_STEPS: usize = 2_000_000;
const FEW_STEPS: usize = 100_000;
/// What a better counterexample is worth, once there is one.
const PLAINER_TIME: Duration = Duration::from_secs(2);

/// Two functions with one signature, each with one meaning. It is trusted.
pub trait Functions {
    /// `given` may fix a choice of the caller, by its position.
    fn interface(&self, t: &Terms, caller: Caller, given: &dyn Fn(usize) -> Option<u64>) -> Result<Interface>;

    fn record(
        &self,
        side: Side,
        t: &Terms,
        interface: &Interface,
        order: Option<&StoreOrder>,
        deadline: Instant,
    ) -> Result<Program>;

    /// Only the earlier side's promises to end may count.
    fn automaton(&self, side: Side, t: &Terms, interface: &Interface, deadline: Instant) -> Result<Automaton>;

    fn unroll(
        &self,
        side: Side,
        t: &Terms,
        interface: &Interface,
        order: &StoreOrder,
        first: &mut FirstContents,
        limits: UnrollLimits,
    ) -> std::result::Result<Unrolled, Stop>;

    /// The earlier function on both sides.
    fn earlier_alone(&self) -> Box<dyn Functions + '_>;

    fn place(&self, side: Side) -> &Place;

    fn has_parallel_loop(&self, side: Side) -> bool;

    fn stated_distinct(&self, side: Side) -> Distinct;

    /// By the numbers in [`Unrolled::words`].
    fn value_names(&self, side: Side) -> FxHashMap<usize, ValueName>;

    /// Whether the runs so far have real values, which they do not where a choice of result was left open.
    fn is_concrete(&self) -> bool;

    /// Whether the earlier function has fast-math flags that leave room, so that its loops may run for another time.
    fn is_earlier_loose(&self) -> bool;
}

/// The guesses that the checker needs. It verifies each, so a wrong one costs a proof and never gives one.
pub trait Witness: loops::Guide {
    /// Looks for a difference in a few elements, where loops are too long to unroll. A proof from here is ignored.
    fn sample(&self, models: &Models, pair: &Pair, interface: &Interface) -> Option<Verdict>;

    /// How the two automata keep in step, or why that is not known.
    fn simulation<'a>(
        &self,
        product: &'a Product<'a>,
        prover: &Prover,
    ) -> std::result::Result<simulation::Witness, String>;

    /// Why a run whose input is all constants may go on for ever.
    fn lassos(&self, t: &Terms, run: &mut Run, prover: &Prover) -> Vec<Lasso>;

    /// A value for each variable of `bit` that makes it 1. Those in `floats` are floats.
    fn input(&self, t: &Terms, bit: Term, floats: &[Term]) -> Option<Vec<(Term, u64)>>;
}

/// Shows a failure that the checker has found. It is not trusted.
pub trait Explainer {
    /// `assignment` makes `failed` false.
    fn refutation(&self, question: &Question, failed: &Compared, assignment: &Assignment) -> Refutation;

    /// `counts` is the bit that is 1 where a difference would be a counterexample.
    fn problem(&self, question: &Question, counts: Term, seed: Assignment) -> Problem;
}

/// What is asked of two functions, and with which means.
#[derive(Clone)]
pub struct Query<'a> {
    pub name: &'a str,
    pub waivers: &'a Waivers,
    pub caller: Caller,
    pub prover: Prover,
    /// How many iterations are followed of a loop whose length depends on the input.
    pub unroll: usize,
    /// Without it, only a proof is of interest.
    pub looks_for_counterexample: bool,
    /// Whether to look for an overlap of these buffers that refutes.
    pub looks_for_overlap: &'a dyn Fn(&Interface) -> bool,
    pub witness: &'a dyn Witness,
    pub explainer: &'a dyn Explainer,
}

impl Query<'_> {
    pub fn check(&self, functions: &dyn Functions) -> Result<Verdict> {
        Pair::new(self, functions).for_any_overlap()
    }

    /// The *unknown* for an earlier function that computes only poison, or is always undefined, with its buffers apart.
    pub fn vacuity(&self, functions: &dyn Functions) -> Option<Verdict> {
        Pair::new(self, functions).vacuity()
    }

    /// Fails if the waivers and assumed formulas leave no arguments. It also notes them as used.
    pub fn require_satisfiable_formulas(&self, functions: &dyn Functions) -> Result<()> {
        let (pair, t) = (Pair::new(self, functions), &Terms::default());
        match (!self.waivers.is_empty()).then(|| pair.interface(t)) {
            Some(Ok(interface)) => {
                pair.waived_arguments(t, &interface).require_rest(self.name, t, t.truth(true), &self.prover)
            }
            _ => Ok(()),
        }
    }

    /// This query, for an attempt that can only prove.
    #[must_use]
    pub fn only_to_prove(&self) -> Self {
        Self { looks_for_counterexample: false, ..self.clone() }
    }
}

/// A query about two functions.
#[derive(Clone)]
pub struct Pair<'a> {
    pub query: Query<'a>,
    functions: &'a dyn Functions,
    /// Whether unrolled runs are compared store by store, and not by what they leave in memory.
    compares_order: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Matching,
    Simulation(Buffers),
    Unrolling,
}

/// The reason for *unknown* where the later function stores what an argument holds anyway.
fn new_write(argument: &str) -> String {
    format!(
        "the later function may write to {argument} where the earlier one does not, and the caller may pass a constant"
    )
}

impl<'a> Pair<'a> {
    fn new(query: &Query<'a>, functions: &'a dyn Functions) -> Self {
        Self { query: query.clone(), functions, compares_order: false }
    }

    fn only_to_prove(&self) -> Self {
        Self { query: self.query.only_to_prove(), ..self.clone() }
    }

    /// This pair, with the time that is left divided by `parts`.
    fn with_share_of_time(mut self, parts: u32) -> Self {
        self.query.prover = self.query.prover.share(parts);
        self
    }

    fn can_refute(&self) -> bool {
        self.query.looks_for_counterexample && self.functions.is_concrete()
    }

    fn interface(&self, t: &Terms) -> Result<Interface> {
        self.functions.interface(t, self.query.caller, &|_| None)
    }

    fn record(&self, side: Side, t: &Terms, interface: &Interface, order: Option<&StoreOrder>) -> Result<Program> {
        let program = self.functions.record(side, t, interface, order, self.query.prover.deadline())?;
        self.require_kept_promises(side, &program.finish).map(|()| program)
    }

    /// Breaking a promise is undefined behaviour that runs do not show, so the later function must not make a doubtful one.
    fn require_kept_promises(&self, side: Side, finish: &Finish) -> Result<()> {
        let cause = "the later function promises that these memrefs are distinct, which they may not be";
        match finish.unproved_promise.as_ref().filter(|_| side == Side::Later) {
            Some(place) if self.query.caller.never_overlaps => Err(Error::unmodelled(place, cause)),
            Some(place) => Err(Assumption::NoAlias.needed(place, cause)),
            None => Ok(()),
        }
    }

    /// The waivers and assumed formulas that need no more than the caller's choices.
    fn waived_arguments(&self, t: &Terms, interface: &Interface) -> Waived {
        let names =
            Names { t, interface, functions: self.functions, first: &FirstContents::default(), words: [&[], &[]] };
        names.waived(self.query.name, self.query.waivers, false)
    }

    /// The verdict for a caller whose buffers do not overlap.
    fn apart(&self) -> Result<(Verdict, Method)> {
        let t = &Terms::default();
        let interface = &self.interface(t)?;
        let matching = (self.query.prover.engine() == Engine::Auto).then(|| self.by_elements(t, interface)).flatten();
        let (mismatch, models) = match matching {
            Some(Matching::Settled(settled)) => {
                return Ok((self.unless_briefly_vacuous(settled.verdict), Method::Matching));
            }
            Some(Matching::Failed { reason, models }) => (Some(reason), models),
            None => (None, None),
        };
        log::debug!("the loops are not matched: {mismatch:?}");
        // Short runs are quicker to unroll, so for them that comes before the simulation checker.
        let (is_short, mut unsimulated) = (mismatch.is_some() && self.is_short(), None);
        if mismatch.is_some()
            && !is_short
            && let Some(guessed) = self.refuted_at_a_glance()
        {
            return Ok((self.plainer(guessed), Method::Unrolling));
        }
        // Where buffers may overlap, that was tried before.
        if mismatch.is_some() && interface.overlapping.is_empty() && !self.functions.has_parallel_loop(Side::Later) {
            let t = &Terms::default();
            if let Some(settled) = InOrder::new(self, t, &self.interface(t)?).and_then(InOrder::prove) {
                return Ok((settled.verdict, Method::Matching));
            }
        }
        let simulate = || self.by_simulation(&[Buffers::Anywhere, Buffers::Apart]);
        if mismatch.is_some() && !is_short {
            match simulate() {
                Ok((verdict, buffers)) => return Ok((verdict, Method::Simulation(buffers))),
                Err(error) => unsimulated = Some(error.message),
            }
        }
        let hang = |effort| unsimulated.as_ref().and_then(|_| self.hang(effort));
        let guessed =
            hang(Effort::Glance).or_else(|| unsimulated.as_ref().and_then(|_| self.refuted_through_integers()));
        let mut verdict = guessed.map_or_else(|| self.unrolled_or_sampled(models.as_deref(), interface), Ok)?;
        if verdict.undecided().is_some() && !is_vacuous(&verdict) {
            if is_short && let Ok((verdict, buffers)) = simulate() {
                return Ok((verdict, Method::Simulation(buffers)));
            }
            verdict = hang(Effort::Solver).unwrap_or(verdict);
        }
        if verdict.is_refuted() && self.may_race(t, interface) {
            let reason = "the functions differ, but perhaps only where a parallel loop of the earlier one has a race";
            verdict = Verdict::unknown(reason.into()).at(verdict.place().cloned().unwrap_or_default());
        }
        if let Some(mismatch) = mismatch.filter(|_| !is_vacuous(&verdict))
            && let Some(undecided) = verdict.undecided_mut()
        {
            undecided.reason += &format!("; the statements were not matched, since {mismatch}");
            if let Some(reason) = unsimulated.filter(|reason| *reason != mismatch) {
                undecided.reason += &format!("; nor were the loops shown to keep in step, since {reason}");
            }
        }
        Ok((verdict, Method::Unrolling))
    }

    /// Unrolling gives a smaller counterexample than a guess does, if it is quick to find one.
    fn plainer(&self, guessed: Verdict) -> Verdict {
        let prover = self.query.prover.within(PLAINER_TIME.min(self.query.prover.timeout() / 4)).started();
        let pair = Self { query: Query { prover, ..self.query.clone() }, ..self.clone() };
        pair.unrolled(FEW_STEPS).ok().filter(Verdict::is_refuted).unwrap_or(guessed)
    }

    /// With `models`, a few elements are sampled before a long run is unrolled.
    fn unrolled_or_sampled(&self, models: Option<&Models>, interface: &Interface) -> Result<Verdict> {
        let mut sampled = None;
        if let Some(models) = models {
            match self.unrolled(FEW_STEPS) {
                Ok(verdict) => return Ok(verdict),
                Err(Stop::Failed(error)) => return Err(error),
                Err(Stop::Exhausted(_)) => {}
            }
            if self.can_refute() && models.is_one_run() {
                sampled = self.query.witness.sample(models, self, interface).filter(|verdict| !verdict.is_proved());
            }
            if let Some(refuted) = sampled.take_if(|verdict| verdict.is_refuted()) {
                return Ok(refuted);
            }
        }
        self.unrolled(MAX_STEPS).or_else(|stop| match stop {
            Stop::Exhausted(error) => sampled.map_or_else(|| Verdict::from_error(error), Ok),
            Stop::Failed(error) => Err(error),
        })
    }
}
