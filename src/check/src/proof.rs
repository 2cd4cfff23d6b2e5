//! The only way to [`Proved`].
//!
//! A [`Proof`] keeps the names of the obligations that were put to it. One that is not discharged stays open for good, so a
//! checker that overlooks an answer gets no proof. A checker that wants to try another way starts another `Proof`.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard};

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_solve::Prover;

use crate::{Formula, Obligation, Remarks};

/// Evidence that every obligation of a check is discharged.
#[derive(Clone, Debug)]
pub struct Proved {
    /// At least one.
    obligations: BTreeSet<&'static str>,
    pub remarks: Remarks,
}

impl Proved {
    pub fn obligations(&self) -> impl Iterator<Item = &'static str> {
        self.obligations.iter().copied()
    }

    /// Both proofs as one, with the notes of both.
    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        self.obligations.extend(other.obligations);
        self.remarks.notes.extend(other.remarks.notes);
        self
    }
}

/// A proof under way. Only trusted crates may start one, which `scripts/trusted.py` checks.
pub struct Proof {
    prover: Prover,
    account: Mutex<Account>,
}

#[derive(Default)]
struct Account {
    discharged: BTreeSet<&'static str>,
    open: BTreeSet<&'static str>,
}

impl Proof {
    pub fn new(prover: &Prover) -> Self {
        Self { prover: prover.clone(), account: Mutex::default() }
    }

    pub fn discharge<F: Formula>(&self, Obligation { name, formula }: Obligation<F>) -> F::Answer {
        let answer = formula.decide(&self.prover.serving(name));
        let mut account = self.account();
        if F::holds(&answer) { &mut account.discharged } else { &mut account.open }.insert(name);
        answer
    }

    /// For questions that may go either way, such as which cases exist. They are recorded too.
    pub fn prover(&self) -> &Prover {
        &self.prover
    }

    /// Takes a finished proof as a lemma.
    pub fn include(&self, lemma: &Proved) {
        self.account().discharged.extend(lemma.obligations());
    }

    /// Fails as *unknown* if an obligation is open, or if there was none.
    pub fn conclude(self) -> Result<Proved> {
        let Account { discharged, open } = std::mem::take(&mut *self.account());
        let reason = match open.first() {
            Some(name) => format!("it is not shown that {name}"),
            None if discharged.is_empty() => "nothing was checked".into(),
            None => return Ok(Proved { obligations: discharged, remarks: Remarks::default() }),
        };
        Err(Error::unmodelled(&Place::default(), reason))
    }

    fn account(&self) -> MutexGuard<'_, Account> {
        self.account.lock().expect("no holder panics")
    }
}

#[cfg(test)]
mod tests {
    use cgra_tv_ir::term::Terms;
    use cgra_tv_solve::{Claim, Prover};

    use super::{Obligation, Proof};

    #[test]
    fn discharged_obligations_give_a_proof() {
        let (t, proof) = (Terms::default(), Proof::new(&Prover::default()));
        let x = t.variable(8);
        let doubled = [Claim::always(&t, t.add(x, x), t.mul(x, t.number(8, 2)))];
        assert!(proof.discharge(Obligation::equal("a sum is a product", &t, &doubled)).is_proved());
        assert_eq!(proof.conclude().unwrap().obligations().collect::<Vec<_>>(), ["a sum is a product"]);
    }

    #[test]
    fn an_overlooked_failure_gives_none() {
        let (t, proof) = (Terms::default(), Proof::new(&Prover::default()));
        let wrong = [Claim::always(&t, t.variable(8), t.variable(8))];
        proof.discharge(Obligation::equal("the outputs agree", &t, &wrong));
        proof.discharge(Obligation::structural("the outputs agree", true));
        assert_eq!(proof.conclude().unwrap_err().message, "it is not shown that the outputs agree");
    }

    #[test]
    fn no_obligation_gives_none() {
        assert_eq!(Proof::new(&Prover::default()).conclude().unwrap_err().message, "nothing was checked");
    }
}
