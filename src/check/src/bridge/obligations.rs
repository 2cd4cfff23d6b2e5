//! The kinds of obligation that only a bridge has.

use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::{Claim, Outcome, Prover};

use crate::{Formula, Obligation, Proof, Proved};

/// A proof of one obligation that is worth trying, and that the main proof can do without.
pub fn lemma<F: Formula>(prover: &Prover, obligation: Obligation<F>) -> Result<Proved, F::Answer> {
    let proof = Proof::new(prover);
    let answer = proof.discharge(obligation);
    proof.conclude().map_err(|_| answer)
}

/// Equalities for [`Prover::prove_control`].
pub struct Control<'a> {
    terms: &'a Terms,
    claims: &'a [Claim],
}

/// A bit can be 1. The prover replays the example that it finds.
pub struct Satisfiable<'a> {
    terms: &'a Terms,
    bit: Term,
}

impl<'a> Obligation<Control<'a>> {
    pub(super) fn control(name: &'static str, terms: &'a Terms, claims: &'a [Claim]) -> Self {
        Self { name, formula: Control { terms, claims } }
    }
}

impl<'a> Obligation<Satisfiable<'a>> {
    pub(super) fn satisfiable(name: &'static str, terms: &'a Terms, bit: Term) -> Self {
        Self { name, formula: Satisfiable { terms, bit } }
    }
}

impl Formula for Control<'_> {
    type Answer = Outcome;

    fn decide(self, prover: &Prover) -> Outcome {
        prover.prove_control(self.terms, self.claims)
    }

    fn holds(answer: &Outcome) -> bool {
        answer.is_proved()
    }
}

impl Formula for Satisfiable<'_> {
    /// Of the claim that the bit is always 0.
    type Answer = Outcome;

    fn decide(self, prover: &Prover) -> Outcome {
        prover.prove_control(self.terms, &[Claim::always(self.terms, self.terms.truth(false), self.bit)])
    }

    fn holds(answer: &Outcome) -> bool {
        matches!(answer, Outcome::Refuted { .. })
    }
}
