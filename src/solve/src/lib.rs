//! The decision procedures: for equalities of bit vectors, and for Presburger arithmetic over loop indices.
//!
//! Only three things prove an equality: rewriting both sides to one term, reducing their difference to 0 by algebra, and an
//! exhaustive or SMT answer to a question at least as general as the claim. Simulation only proposes.
//! Every counterexample is replayed on the claim as it was given.
//! The fabric's float arithmetic is a set of uninterpreted functions, so a proof holds for any float unit. That of programs
//! starts out so too, and becomes IEEE 754's where that leaves a claim undecided.
//!
//! No other crate names a solver. This crate is trusted.

mod algebra;
mod backend;
pub mod cache;
mod cofactor;
mod cut;
mod diagram;
mod directed;
mod division;
pub mod float;
mod ieee;
mod ledger;
mod local;
mod normal;
mod pinned;
pub mod presburger;
mod question;
mod regroup;
mod replay;
mod rewrite;
mod rounding;
mod sat;
pub mod scratch;
mod simulate;
mod solver;
mod sweep;
mod tactic;
#[cfg(test)]
mod tests;
mod transcript;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::{Assignment, Term, Terms};
use rustc_hash::FxHashMap;

use backend::Kind;
use solver::{Answer, Limit};

pub use backend::Backend;
pub(crate) use backend::{aig, blast};
pub use ledger::{DISAGREE, Entries, Lie};
pub use normal::Normaliser;
pub use regroup::Regrouping;
pub use replay::UNCONFIRMED;
pub use rewrite::rewrite_apart;
pub use rounding::{beyond_rounding, is_library_result};
pub use simulate::Simulation;
pub use solver::OUT_OF_TIME;
pub use transcript::{Question, Status, Transcript};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Auto,
    /// One whole query to Z3: no simulation, rewriting or cuts.
    Smt,
}

/// How the back end `auto` goes about a question.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tactic {
    /// All the steps of [`Prover::search`].
    Cascade,
    /// The solvers alone, with this effort. 0 is no limit.
    Whole { effort: u32 },
    /// The same without a limit, but algebra has a turn if CaDiCaL's first try is not enough.
    Step,
}

/// `before` equals `after` wherever the bit `when` is 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Claim {
    pub before: Term,
    pub after: Term,
    pub when: Term,
}

impl Claim {
    pub fn always(terms: &Terms, before: Term, after: Term) -> Self {
        Self { before, after, when: terms.truth(true) }
    }

    pub fn violation(self, terms: &Terms) -> Term {
        terms.and(self.when, terms.ne(self.before, self.after))
    }

    fn is_evident(self, terms: &Terms) -> bool {
        self.before == self.after || terms.as_number(self.when) == Some(0)
    }

    fn parts(self) -> [Term; 3] {
        [self.before, self.after, self.when]
    }

    fn map(self, change: impl FnMut(Term) -> Term) -> Self {
        let [before, after, when] = self.parts().map(change);
        Self { before, after, when }
    }
}

/// The bit that is 1 where some claim is false.
pub fn any_violation(terms: &Terms, claims: &[Claim]) -> Term {
    terms.any(claims.iter().map(|claim| claim.violation(terms)))
}

#[derive(Debug)]
pub enum Outcome {
    Proved,
    /// `assignment` makes the claim at this position false.
    Refuted {
        claim: usize,
        assignment: Assignment,
    },
    Unknown(String),
}

impl Outcome {
    pub fn is_proved(&self) -> bool {
        matches!(self, Self::Proved)
    }
}

/// A clone shares what was learnt and recorded.
#[derive(Clone)]
pub struct Prover {
    engine: Engine,
    timeout: Duration,
    /// When all the work on one function or design must end, once its clock runs.
    deadline: Option<Instant>,
    regrouping: Regrouping,
    /// Whether float arithmetic may be taken to give one NaN only.
    has_one_nan: bool,
    /// Whether the functions of floats are spelt out, as they are in the second try at a claim.
    defines_floats: bool,
    /// Whether it gives up where simulation and a short run of a solver find nothing.
    is_brief: bool,
    /// Whether the sides of a claim are likely to differ only in small regions.
    is_local: bool,
    /// At least one.
    backends: Arc<[Backend]>,
    ledger: ledger::Ledger,
    /// The small questions that were asked, by their shape.
    answers: Arc<Mutex<FxHashMap<question::Key, question::Decision>>>,
    /// Where the questions go that are asked, if they are wanted.
    transcript: Option<Transcript>,
    /// The name of the obligation that the next questions serve.
    obligation: &'static str,
}

impl Default for Prover {
    fn default() -> Self {
        Self::new(Engine::Auto, Self::DEFAULT_TIMEOUT)
    }
}

impl Prover {
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

    /// `timeout` is for each call of [`Self::prove`], and after [`Self::started`] for all of them together.
    pub fn new(engine: Engine, timeout: Duration) -> Self {
        let (regrouping, ledger, answers, transcript) = Default::default();
        let backends = Arc::new([Backend::built_in(engine)]);
        Self {
            engine,
            timeout,
            deadline: None,
            regrouping,
            has_one_nan: false,
            defines_floats: false,
            is_brief: false,
            is_local: false,
            backends,
            ledger,
            answers,
            transcript,
            obligation: "side condition",
        }
    }

    /// This prover with its clock running: whatever is done with it from now on shares one time limit. A clock that
    /// already runs is kept, so the outermost caller decides what one piece of work is. Each back end has that limit.
    pub fn started(&self) -> Self {
        let own = Instant::now() + self.timeout * self.backends.len() as u32;
        Self { deadline: Some(self.deadline.map_or(own, |outer| outer.min(own))), ..self.clone() }
    }

    /// When work that begins now must end.
    pub fn deadline(&self) -> Instant {
        Instant::now() + self.timeout()
    }

    /// With none, the engine's own stays. Each has the whole time limit.
    pub fn with_backends(self, backends: Vec<Backend>) -> Result<Self> {
        if let Some(name) = itertools::Itertools::duplicates(backends.iter().map(Backend::name)).next() {
            return Err(Error::usage(format!("the back end {name:?} is given twice, which would be no cross-check")));
        } else if self.engine == Engine::Smt && backends.iter().any(|backend| matches!(backend.kind, Kind::Auto)) {
            return Err(Error::usage("--prover smt switches off what the back end auto does"));
        }
        Ok(if backends.is_empty() { self } else { Self { backends: backends.into(), ..self } })
    }

    /// This prover, with another time limit. Whatever a verdict rests on must use this, and not a new one.
    pub fn within(&self, timeout: Duration) -> Self {
        Self { timeout, ..self.clone() }
    }

    /// This prover, with its clock running on one of so many equal parts of the time that is left.
    pub fn share(&self, parts: u32) -> Self {
        self.within(self.timeout() / parts).started()
    }

    /// This prover, for which the grouping of these float operations does not matter.
    pub fn regrouping(&self, regrouping: Regrouping) -> Self {
        Self { regrouping, ..self.clone() }
    }

    pub fn regrouped(&self) -> Regrouping {
        self.regrouping
    }

    /// This prover, for claims whose later side cannot tell one NaN from another if `has_one_nan`.
    pub fn with_one_nan(&self, has_one_nan: bool) -> Self {
        Self { has_one_nan, ..self.clone() }
    }

    /// This prover, for claims that [`beyond_rounding`] has narrowed. Only an example is of use there, and no solver finds
    /// one through so much arithmetic.
    pub fn briefly(&self) -> Self {
        Self { is_brief: true, ..self.clone() }
    }

    /// This prover, for claims whose later side is likely to be the earlier with small regions respelt. It tries that first.
    pub fn locally(&self) -> Self {
        Self { is_local: true, ..self.clone() }
    }

    pub fn regroups(&self) -> bool {
        self.regrouping != Regrouping::default()
    }

    pub fn backends(&self) -> &[Backend] {
        &self.backends
    }

    pub fn engine(&self) -> Engine {
        self.engine
    }

    /// The time that is left.
    pub fn timeout(&self) -> Duration {
        let left = |deadline: Instant| deadline.saturating_duration_since(Instant::now()).min(self.timeout);
        self.deadline.map_or(self.timeout, left)
    }

    pub fn prove(&self, terms: &Terms, claims: &[Claim]) -> Outcome {
        self.prove_by(
            if self.engine == Engine::Auto { Tactic::Cascade } else { Tactic::Whole { effort: 0 } },
            terms,
            claims,
        )
    }

    /// For claims that are all case splits, which a SAT solver is good at.
    pub fn prove_whole(&self, terms: &Terms, claims: &[Claim]) -> Outcome {
        self.prove_by(Tactic::Whole { effort: 0 }, terms, claims)
    }

    /// For one of many small claims about wide sums and comparisons, as the steps of a divider are.
    pub fn prove_step(&self, terms: &Terms, claims: &[Claim]) -> Outcome {
        self.prove_by(Tactic::Step, terms, claims)
    }

    /// For claims that hold only under their conditions, where signals that are always equal are of little help.
    pub fn prove_cases(&self, terms: &Terms, claims: &[Claim]) -> Outcome {
        self.prove_whole_first(0, &self.within(self.timeout / 2), terms, claims)
    }

    /// For claims that are likely to be control logic, which a solver decides sooner than sweeping ends.
    pub fn prove_control(&self, terms: &Terms, claims: &[Claim]) -> Outcome {
        self.prove_whole_first(question::EFFORT / 3, self, terms, claims)
    }

    /// The whole question has `effort`, and half of the time. If that stays open, `second` goes through all the steps.
    fn prove_whole_first(&self, effort: u32, second: &Self, terms: &Terms, claims: &[Claim]) -> Outcome {
        if self.regroups() || !self.backends.iter().all(|backend| matches!(backend.kind, Kind::Auto)) {
            return self.prove(terms, claims);
        } else if let Some(assignment) =
            simulate::find_violation(terms, any_violation(terms, claims), 256, self.deadline())
                .or_else(|| directed::at_constants(terms, any_violation(terms, claims), self.deadline()))
        {
            return replay::replay(terms, claims, assignment);
        }
        match self.within(self.timeout() / 2).prove_by(Tactic::Whole { effort }, terms, claims) {
            Outcome::Unknown(_) => second.prove(terms, claims),
            decided => decided,
        }
    }

    /// A refutation in which no regrouped sum has two terms other than 0. Long sums leave no time to bound their rounding.
    fn refuted_by_lone_term(&self, terms: &Terms, claims: &[Claim]) -> Option<Outcome> {
        const LONG: usize = 2000;
        let is_long = self.regroups() && terms.cone([any_violation(terms, claims)]).len() > LONG;
        let lone = is_long.then(|| directed::lone_variables(terms, claims)).filter(|lone| !lone.is_empty())?;
        let exact = rounding::without_rounding(terms, claims, |term| self.regrouping.covers(terms.op(term)));
        let assignment = directed::one_at_a_time(terms, any_violation(terms, &exact), &lone, self.deadline())?;
        Some(replay::replay(terms, &exact, assignment))
    }

    fn prove_by(&self, tactic: Tactic, terms: &Terms, claims: &[Claim]) -> Outcome {
        let is_default = tactic == Tactic::Cascade && self.backends.iter().all(|own| matches!(own.kind, Kind::Auto));
        if let Some(refuted @ Outcome::Refuted { .. }) =
            is_default.then(|| self.refuted_by_lone_term(terms, claims)).flatten()
        {
            return refuted;
        }
        let Some(flattened) = self.regrouping.flatten(terms, claims) else {
            return self.ask_backends(tactic, terms, claims);
        };
        if !regroup::has_two_groupings(terms, &flattened)
            && self.within(self.timeout() / 2).ask_backends(tactic, terms, &flattened).is_proved()
        {
            return Outcome::Proved;
        }
        let failure = match self.ask_backends(tactic, terms, claims) {
            refuted @ Outcome::Refuted { .. } => refuted,
            outcome => return outcome,
        };
        let is_regrouped = |op| self.regrouping.covers(op);
        let Some(narrowed) = beyond_rounding(terms, claims, |term| is_regrouped(terms.op(term))) else {
            return failure;
        };
        let narrowed = rounding::in_range(terms, &narrowed, |term| is_regrouped(terms.op(term)));
        match self.briefly().ask_backends(tactic, terms, &narrowed) {
            refuted @ Outcome::Refuted { .. } => refuted,
            _ => Outcome::Unknown("the sides differ, but by no more than regrouping their floats may explain".into()),
        }
    }

    fn ask_backends(&self, tactic: Tactic, terms: &Terms, claims: &[Claim]) -> Outcome {
        let outcomes = self.backends.iter().map(|backend| self.prove_with(backend, tactic, terms, claims));
        let outcomes: Vec<Outcome> = outcomes.collect();
        let is_refuted = |outcome: &Outcome| matches!(outcome, Outcome::Refuted { .. });
        if outcomes.iter().any(is_refuted) && outcomes.iter().any(Outcome::is_proved) {
            return Outcome::Unknown(ledger::DISAGREE.into());
        }
        let worst = outcomes.into_iter().min_by_key(|outcome| (outcome.is_proved(), !is_refuted(outcome)));
        worst.expect("a back end")
    }

    fn prove_with(&self, backend: &Backend, tactic: Tactic, terms: &Terms, claims: &[Claim]) -> Outcome {
        let deadline = self.deadline();
        let is_evident = claims.iter().all(|claim| claim.is_evident(terms));
        self.ledger.entries().questions += usize::from(!is_evident);
        let answer = match &backend.kind {
            _ if is_evident => Answer::Never,
            _ if self.deadline.is_some() && self.timeout().is_zero() => Answer::Unknown(solver::OUT_OF_TIME.into()),
            Kind::Auto => match tactic {
                Tactic::Cascade => self.search(terms, claims, deadline),
                Tactic::Whole { effort } => sat::solve(terms, any_violation(terms, claims), Limit { deadline, effort }),
                Tactic::Step => tactic::step(terms, claims, deadline),
            },
            Kind::Z3 => solver::solve(terms, any_violation(terms, claims), self.limit(deadline)),
            Kind::Outside(solver) => self.ask_outside(solver, terms, any_violation(terms, claims), deadline),
        };
        let exact = self.with_exact_floats(backend, tactic, terms, claims, &answer, deadline);
        let is_exact = exact.is_some();
        let answer = exact.unwrap_or(answer);
        let status = match answer {
            Answer::Never => Status::Unsat,
            Answer::Model(_) => Status::Sat,
            Answer::Unknown(_) => Status::Unknown,
        };
        self.record(status, || {
            let violation = any_violation(terms, claims);
            let asked = if is_exact { ieee::fully_defined(terms, violation, self.has_one_nan) } else { violation };
            cgra_tv_ir::term::smtlib::script(terms, asked, &[])
        });
        match answer {
            Answer::Never => Outcome::Proved,
            Answer::Unknown(reason) => Outcome::Unknown(reason),
            Answer::Model(assignment) => {
                let outcome = replay::replay(terms, claims, assignment);
                if !backend.is_built_in() && matches!(&outcome, Outcome::Unknown(why) if why == replay::NO_REPLAY) {
                    self.ledger.false_example();
                }
                outcome
            }
        }
    }

    /// Z3 can miss a timeout that ends as it starts, and would then never return from a wide division. So a short one is
    /// backed by ten times the effort that fits in it.
    fn limit(&self, deadline: Instant) -> Limit {
        let seconds = self.timeout().as_secs_f64();
        let effort = if seconds < 2.0 { 1 + (10.0 * seconds * f64::from(question::EFFORT)) as u32 } else { 0 };
        Limit { deadline, effort }
    }

    /// A second try, in half of the time that is left, if `first` is an example that real arithmetic does not confirm.
    /// `None` unless it decides the claims.
    fn with_exact_floats(
        &self,
        backend: &Backend,
        tactic: Tactic,
        terms: &Terms,
        claims: &[Claim],
        first: &Answer,
        deadline: Instant,
    ) -> Option<Answer> {
        let Answer::Model(model) = first else { return None };
        let violation = any_violation(terms, claims);
        if !terms.cone([violation]).iter().any(|&term| terms.function_of(term).is_some())
            || ieee::is_real(terms, violation, model)
        {
            return None;
        } else if matches!(backend.kind, Kind::Auto)
            && tactic == Tactic::Cascade
            && let Some(assignment) = simulate::find_near(terms, violation, model, deadline)
        {
            return Some(Answer::Model(assignment));
        } else if !ieee::can_refine(terms, violation) {
            return None;
        }
        let deadline = Instant::now() + deadline.saturating_duration_since(Instant::now()) / 2;
        let answer = match &backend.kind {
            Kind::Auto if tactic == Tactic::Cascade => {
                Self { defines_floats: true, ..self.clone() }.search(terms, claims, deadline)
            }
            Kind::Auto => ieee::solve(terms, claims, ieee::EVERY_STAGE, self.has_one_nan, |bit| {
                sat::solve(terms, bit, Limit::until(deadline))
            }),
            Kind::Z3 => ieee::solve(terms, claims, ieee::EVERY_STAGE, self.has_one_nan, |bit| {
                solver::solve(terms, bit, Limit::until(deadline))
            }),
            Kind::Outside(solver) => ieee::solve(terms, claims, ieee::EVERY_STAGE, self.has_one_nan, |bit| {
                self.ask_outside(solver, terms, bit, deadline)
            }),
        };
        match &answer {
            Answer::Never => Some(answer),
            Answer::Model(model) if ieee::is_real(terms, violation, model) => Some(answer),
            _ => None,
        }
    }

    /// Simulation never answers in the solver's place. It only exposes a false *unsat*.
    fn ask_outside(&self, solver: &backend::Solver, terms: &Terms, violation: Term, deadline: Instant) -> Answer {
        match solver.solve(terms, violation, deadline) {
            Ok(Answer::Never)
                if simulate::find_violation(terms, violation, 256, Instant::now() + self.timeout).is_some() =>
            {
                Answer::Unknown(self.ledger.false_proof())
            }
            Ok(answer) => answer,
            Err(failure) => Answer::Unknown(self.ledger.failed(failure)),
        }
    }
}
