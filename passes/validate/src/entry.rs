//! Makes the entries of a report. Every kind of check goes through here, and so is timed and recorded in one way.

use std::time::Instant;

use cgra_tv_check::Verdict;
use cgra_tv_explain::report::{Check, Obligations};
use cgra_tv_ir::assume::Assumptions;
use cgra_tv_ir::error::Result;
use cgra_tv_solve::{Prover, Transcript};

/// What a check is about.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub name: &'a str,
    pub stage: &'a str,
    pub assumptions: &'a Assumptions,
}

impl Entry<'_> {
    /// Runs `decide`. If `prover` is recording, the check keeps the questions that `decide` asks, apart from those of
    /// other checks. An error becomes the verdict that it amounts to, unless it is bad input.
    pub fn decide(self, prover: &Prover, decide: impl FnOnce(&Prover) -> Result<Verdict>) -> Result<Check> {
        let (started, transcript) = (Instant::now(), Transcript::default());
        let recording = prover.is_recording().then(|| prover.recording(&transcript));
        let verdict = decide(recording.as_ref().unwrap_or(prover)).or_else(Verdict::from_error)?;
        let seconds = started.elapsed().as_secs_f64();
        let obligations = Obligations { questions: transcript.take(), ..Obligations::default() };
        Ok(Check { seconds, obligations, ..self.with(verdict) })
    }

    /// For a verdict that took no work.
    pub fn with(self, verdict: Verdict) -> Check {
        Check { assumptions: self.assumptions.list(), ..Check::new(self.name, self.stage, verdict) }
    }
}
