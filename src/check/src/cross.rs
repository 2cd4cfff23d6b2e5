//! Cross-checks: a check is made once with each back end, from the start, and the verdicts are compared.

use std::cmp::Reverse;
use std::time::Instant;

use cgra_tv_ir::error::Result;
use cgra_tv_solve::{Backend, DISAGREE, Entries, Lie, Prover};
use itertools::Itertools;
use serde::Serialize;

use crate::{Cause, Status, Verdict};

/// What one back end made of a check by itself.
#[derive(Clone, Debug, Serialize)]
pub struct BackendResult {
    pub name: String,
    pub verdict: Status,
    pub seconds: f64,
    /// With none, the sides were the same as they were built, and the back end had no part in the verdict.
    pub questions: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

struct Opinion {
    verdict: Verdict,
    result: BackendResult,
    /// The verdict, if its solver were taken at its word.
    claim: Status,
}

/// Runs `check` with each back end alone, and records in the verdict what each one said.
/// It is proved only if all prove it. Fails only on bad input.
pub fn cross_check(prover: &Prover, mut check: impl FnMut(&Prover) -> Result<Verdict>) -> Result<Verdict> {
    let backends = prover.backends();
    let mut opinions: Vec<_> = backends.iter().map(|backend| opinion(prover, backend, &mut check)).try_collect()?;
    let dispute = dispute(&opinions);
    let results = opinions.iter().map(|own| own.result.clone()).collect_vec();
    let notes = opinions.iter().flat_map(|own| own.verdict.remarks().notes.clone()).unique().collect_vec();
    let worst = results.iter().position_min_by_key(|own| Reverse(own.verdict)).expect("a back end");
    let mut verdict = opinions.swap_remove(worst).verdict;
    if let Some(reason) = dispute {
        let replayed = verdict.refutation().cloned().map(Box::new);
        verdict = verdict.into_unknown(Cause::Disputed(replayed), reason);
    } else if verdict.is_proved() && results.len() > 1 {
        verdict.remarks_mut().notes = notes;
    } else if let Some(undecided) = verdict.undecided_mut()
        && (results.len() > 1 || !backends[0].is_built_in())
    {
        undecided.reason = format!("with {}, {}", results[worst].name, undecided.reason);
    }
    verdict.remarks_mut().backends = results;
    Ok(verdict)
}

fn opinion(prover: &Prover, backend: &Backend, check: impl FnOnce(&Prover) -> Result<Verdict>) -> Result<Opinion> {
    let (alone, started) = (prover.alone(backend), Instant::now());
    let mut verdict = check(&alone).or_else(Verdict::from_error)?;
    let seconds = started.elapsed().as_secs_f64();
    let Entries { questions, mut fault, lie } = alone.take_entries();
    // A counterexample was replayed, and stands whatever became of the solver.
    let is_replayed = verdict.counterexample().is_some() || verdict.element().is_some();
    let claim = match lie {
        _ if is_replayed || fault.is_none() => verdict.status(),
        Some(Lie::Proof) => Status::Proved,
        Some(Lie::Counterexample) => Status::Refuted,
        None => Status::Unknown,
    };
    if fault.is_none() && verdict.status() <= Status::Bounded {
        fault = prover.fault_in_test(backend);
    }
    if let Some(fault) = fault.filter(|_| !is_replayed) {
        verdict = verdict.into_unknown(Cause::Other, fault);
    }
    let reason = verdict.undecided().map(|undecided| undecided.reason.clone());
    let result = BackendResult { name: backend.name().into(), verdict: verdict.status(), seconds, questions, reason };
    Ok(Opinion { verdict, result, claim })
}

fn dispute(opinions: &[Opinion]) -> Option<String> {
    let claiming = |verdict| opinions.iter().find(|own| own.claim == verdict).map(|own| &own.result);
    let (proving, refuting) = (claiming(Status::Proved)?, claiming(Status::Refuted)?);
    let objection = match refuting.verdict {
        Status::Refuted => "refutes it",
        _ => "claims a counterexample, which does not replay",
    };
    Some(format!("{DISAGREE}: {} claims a proof, and {} {objection}", proving.name, refuting.name))
}
