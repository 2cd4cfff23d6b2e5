//! Cross-checks: a check is made once with each back end, from the start, and the verdicts are compared.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use itertools::Itertools;

use super::backend::Failure;
use super::{Backend, Prover};
use crate::error::Result;
use crate::report::{BackendResult, Check, Verdict};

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
    pub lie: Option<Verdict>,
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
        self.lied(Verdict::Refuted, "the solver claims a counterexample, which does not replay")
    }

    pub fn false_proof(&self) -> String {
        self.lied(Verdict::Proved, "the solver claims that there is no counterexample, but there is one")
    }

    fn lied(&self, claim: Verdict, reason: &str) -> String {
        self.entries().lie.get_or_insert(claim);
        self.failed(Failure::Fault(reason.into()))
    }
}

/// What one back end made of a check.
struct Opinion {
    check: Check,
    result: BackendResult,
    /// The verdict, if its solver were taken at its word.
    claim: Verdict,
}

impl Prover {
    /// Runs `check` with each back end alone, and records in the result what each one said.
    /// It is proved only if all prove it. Fails only on bad input.
    pub fn cross_check(&self, mut check: impl FnMut(&Prover) -> Result<Check>) -> Result<Check> {
        let mut opinions: Vec<_> =
            self.backends.iter().map(|backend| self.opinion(backend, &mut check)).try_collect()?;
        let dispute = dispute(&opinions);
        let results = opinions.iter().map(|own| own.result.clone()).collect_vec();
        let notes = opinions.iter().flat_map(|own| own.check.notes.clone()).unique().collect_vec();
        let worst = results.iter().position_min_by_key(|own| std::cmp::Reverse(own.verdict)).expect("a back end");
        let mut check = opinions.swap_remove(worst).check;
        if dispute.is_some() {
            (check.verdict, check.reason, check.is_disputed) = (Verdict::Unknown, dispute, true);
        } else if check.verdict == Verdict::Proved && results.len() > 1 {
            check.notes = notes;
        } else if check.verdict != Verdict::Refuted && (results.len() > 1 || !self.backends[0].is_built_in()) {
            check.reason = check.reason.map(|reason| format!("with {}, {reason}", results[worst].name));
        }
        check.backends = results;
        Ok(check)
    }

    fn opinion(&self, backend: &Backend, check: impl FnOnce(&Prover) -> Result<Check>) -> Result<Opinion> {
        let alone = Self { ledger: Ledger::default(), backends: Arc::new([backend.clone()]), ..self.clone() };
        let (alone, started) = (alone.started(), Instant::now());
        let mut check = check(&alone).or_else(Check::from_error)?;
        let seconds = started.elapsed().as_secs_f64();
        let Entries { questions, mut fault, lie } = std::mem::take(&mut *alone.ledger.entries());
        // A counterexample was replayed, and stands whatever became of the solver.
        let is_shown = check.counterexample.is_some() || check.incident.is_some();
        let claim = if is_shown || fault.is_none() { check.verdict } else { lie.unwrap_or(Verdict::Unknown) };
        if fault.is_none()
            && check.verdict <= Verdict::Bounded
            && let Err(Failure::GaveUp(reason) | Failure::Fault(reason)) = backend.test(Instant::now() + self.timeout)
        {
            fault = Some(reason);
        }
        if let Some(fault) = fault.filter(|_| !is_shown) {
            (check.verdict, check.reason) = (Verdict::Unknown, Some(fault));
        }
        let reason = check.reason.clone().filter(|_| check.verdict != Verdict::Refuted);
        let result = BackendResult { name: backend.name().into(), verdict: check.verdict, seconds, questions, reason };
        Ok(Opinion { check, result, claim })
    }
}

fn dispute(opinions: &[Opinion]) -> Option<String> {
    let claiming = |verdict| opinions.iter().find(|own| own.claim == verdict).map(|own| &own.result);
    let (proving, refuting) = (claiming(Verdict::Proved)?, claiming(Verdict::Refuted)?);
    let objection = match refuting.verdict {
        Verdict::Refuted => "refutes it",
        _ => "claims a counterexample, which does not replay",
    };
    Some(format!("{DISAGREE}: {} claims a proof, and {} {objection}", proving.name, refuting.name))
}
