//! What a back end did during one check, so that a solver that fails or lies cannot give a proof.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use crate::backend::Failure;
use crate::{Backend, Prover};

pub const DISAGREE: &str = "the back ends disagree";

/// What a back end did during one check. A validator may try another way after a failed question, so this outlasts it.
#[derive(Clone, Default)]
pub struct Ledger(Arc<Mutex<Entries>>);

#[derive(Default)]
pub struct Entries {
    /// Without those that were constant as they were built.
    pub questions: usize,
    pub fault: Option<String>,
    /// What it claimed, where that was seen to be untrue.
    pub lie: Option<Lie>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lie {
    Proof,
    Counterexample,
}

impl Ledger {
    pub fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().expect("no holder panics")
    }

    /// Gives the reason for *unknown*.
    pub fn failed(&self, failure: Failure) -> String {
        match failure {
            Failure::GaveUp(reason) => reason,
            Failure::Fault(reason) => self.entries().fault.get_or_insert(reason).clone(),
        }
    }

    pub fn false_example(&self) -> String {
        self.lied(Lie::Counterexample, "the solver claims a counterexample, which does not replay")
    }

    pub fn false_proof(&self) -> String {
        self.lied(Lie::Proof, "the solver claims that there is no counterexample, but there is one")
    }

    fn lied(&self, claim: Lie, reason: &str) -> String {
        self.entries().lie.get_or_insert(claim);
        self.failed(Failure::Fault(reason.into()))
    }
}

impl Prover {
    /// This prover with one back end, a ledger of its own and its clock running.
    pub fn alone(&self, backend: &Backend) -> Self {
        Self { ledger: Ledger::default(), backends: Arc::new([backend.clone()]), ..self.clone() }.started()
    }

    pub fn take_entries(&self) -> Entries {
        std::mem::take(&mut *self.ledger.entries())
    }

    /// Why `backend` cannot be believed, if it fails to solve one test equation and to reject another.
    pub fn fault_in_test(&self, backend: &Backend) -> Option<String> {
        let (Failure::GaveUp(reason) | Failure::Fault(reason)) = backend.test(Instant::now() + self.timeout).err()?;
        Some(reason)
    }
}
