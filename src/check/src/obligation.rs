//! What a checker needs to be true, as a question that can be written out whole.

use cgra_tv_ir::affine::{Int, System};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::term::Terms;
use cgra_tv_solve::presburger::isl::Set;
use cgra_tv_solve::{Claim, Outcome, Prover, Status};

/// One named premise of a proof. [`crate::Proof::discharge`] decides it.
pub struct Obligation<F> {
    /// Says what holds, as in "each read sees its write". `--emit` shows it.
    pub(crate) name: &'static str,
    pub(crate) formula: F,
}

/// A kind of question, with what its answer tells of a failure. Only this crate can make an obligation of one.
pub trait Formula {
    type Answer;

    fn decide(self, prover: &Prover) -> Self::Answer;

    fn holds(answer: &Self::Answer) -> bool;
}

/// Equalities of bit vectors, for all values of their variables.
pub struct Equalities<'a> {
    terms: &'a Terms,
    claims: &'a [Claim],
    tactic: fn(&Prover, &Terms, &[Claim]) -> Outcome,
}

/// A Presburger set has no point.
pub struct Emptiness<'a>(&'a System);

/// A Presburger set with parameters has no point outside another, or none at all.
pub struct Inclusion<'a> {
    set: &'a Set,
    outer: Option<&'a Set>,
}

/// A finite comparison of the models' structure, which the checker has made itself.
pub struct Structure(bool);

impl<'a> Obligation<Equalities<'a>> {
    pub fn equal(name: &'static str, terms: &'a Terms, claims: &'a [Claim]) -> Self {
        Self { name, formula: Equalities { terms, claims, tactic: Prover::prove } }
    }

    /// For claims that are all case splits: see [`Prover::prove_whole`].
    pub fn whole(self) -> Self {
        Self { formula: Equalities { tactic: Prover::prove_whole, ..self.formula }, ..self }
    }

    /// For one step of a serial unit: see [`Prover::prove_step`].
    pub fn stepwise(self) -> Self {
        Self { formula: Equalities { tactic: Prover::prove_step, ..self.formula }, ..self }
    }

    /// For claims that hold only under their conditions: see [`Prover::prove_cases`].
    pub fn by_cases(self) -> Self {
        Self { formula: Equalities { tactic: Prover::prove_cases, ..self.formula }, ..self }
    }
}

impl<'a> Obligation<Emptiness<'a>> {
    pub fn empty(name: &'static str, set: &'a System) -> Self {
        Self { name, formula: Emptiness(set) }
    }
}

impl<'a> Obligation<Inclusion<'a>> {
    pub fn subset(name: &'static str, set: &'a Set, outer: &'a Set) -> Self {
        Self { name, formula: Inclusion { set, outer: Some(outer) } }
    }

    pub fn empty_set(name: &'static str, set: &'a Set) -> Self {
        Self { name, formula: Inclusion { set, outer: None } }
    }
}

impl Obligation<Structure> {
    pub fn structural(name: &'static str, holds: bool) -> Self {
        Self { name, formula: Structure(holds) }
    }
}

impl Formula for Equalities<'_> {
    type Answer = Outcome;

    fn decide(self, prover: &Prover) -> Outcome {
        (self.tactic)(prover, self.terms, self.claims)
    }

    fn holds(answer: &Outcome) -> bool {
        answer.is_proved()
    }
}

impl Formula for Emptiness<'_> {
    /// A point of the set, if it has one.
    type Answer = Result<Option<Vec<Int>>>;

    fn decide(self, prover: &Prover) -> Self::Answer {
        prover.point(self.0)
    }

    fn holds(answer: &Self::Answer) -> bool {
        matches!(answer, Ok(None))
    }
}

impl Formula for Inclusion<'_> {
    type Answer = Result<bool>;

    fn decide(self, prover: &Prover) -> Self::Answer {
        prover.is_subset(self.set, self.outer)
    }

    fn holds(answer: &Self::Answer) -> bool {
        *answer == Ok(true)
    }
}

impl Formula for Structure {
    type Answer = bool;

    fn decide(self, prover: &Prover) -> bool {
        let status = if self.0 { Status::Unsat } else { Status::Sat };
        prover.record(status, || "; settled by comparing structure, with no formula\n".into());
        self.0
    }

    fn holds(answer: &bool) -> bool {
        *answer
    }
}
