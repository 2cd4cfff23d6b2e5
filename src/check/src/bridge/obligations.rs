//! The kinds of obligation that only a bridge has.

use std::time::Duration;

use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::{Claim, Outcome, Prover};

use crate::{Formula, Obligation, Proof, Proved};

const FIRST_TRY: Duration = Duration::from_millis(600);

/// For claims that are likely to be control logic, which Z3 decides sooner than SAT sweeping ends.
pub fn prove_control(prover: &Prover, t: &Terms, claims: &[Claim]) -> Outcome {
    let is_default = prover.backends().iter().all(|backend| backend.name() == "auto");
    match is_default.then(|| prover.within(FIRST_TRY.min(prover.timeout())).prove_cases(t, claims)) {
        None | Some(Outcome::Unknown(_)) => prover.prove(t, claims),
        Some(decided) => decided,
    }
}

/// A proof of one obligation that is worth trying, and that the main proof can do without.
pub fn lemma<F: Formula>(prover: &Prover, obligation: Obligation<F>) -> Result<Proved, F::Answer> {
    let proof = Proof::new(prover);
    let answer = proof.discharge(obligation);
    proof.conclude().map_err(|_| answer)
}

/// Equalities for [`prove_control`].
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
        prove_control(prover, self.terms, self.claims)
    }

    fn holds(answer: &Outcome) -> bool {
        answer.is_proved()
    }
}

impl Formula for Satisfiable<'_> {
    /// Of the claim that the bit is always 0.
    type Answer = Outcome;

    fn decide(self, prover: &Prover) -> Outcome {
        prove_control(prover, self.terms, &[Claim::always(self.terms, self.terms.truth(false), self.bit)])
    }

    fn holds(answer: &Outcome) -> bool {
        matches!(answer, Outcome::Refuted { .. })
    }
}
