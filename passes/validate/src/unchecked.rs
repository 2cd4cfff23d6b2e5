//! What a run leaves unchecked. It is *unknown*, unless `--skip` names it.

use std::fmt;

use cgra_tv_check::Verdict;
use cgra_tv_dialects::Stage;
use cgra_tv_explain::report::Check;
use cgra_tv_ir::assume::Skips;
use serde::Serialize;

/// The `stage` of a check that stands for something that was not checked, and that is no function.
pub const STAGE: &str = "unchecked";

/// A stage, a pass or a file that goes unchecked.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Unchecked {
    /// As `--skip` names it.
    pub stage: String,
    pub reason: String,
}

impl Unchecked {
    pub fn new(stage: &str, reason: impl Into<String>) -> Self {
        Self { stage: stage.into(), reason: reason.into() }
    }

    /// A step that could have been checked.
    pub fn on_request(name: &str) -> Self {
        Self::new(name, "not checked, because --skip names it")
    }

    /// If `skips` names the link that leads to `stage`, by that stage or by its pass.
    pub fn link(skips: &Skips, stage: Stage) -> Option<Self> {
        [&stage.to_string(), stage.pass()].into_iter().find(|name| skips.names(name)).map(Self::on_request)
    }

    /// If `skips` names `pass`. One of our lowerings may also be named by its stage.
    pub fn pass(skips: &Skips, pass: &str) -> Option<Self> {
        match Stage::LOWERED.into_iter().find(|stage| stage.pass() == pass) {
            Some(stage) => Self::link(skips, stage),
            None => skips.names(pass).then(|| Self::on_request(pass)),
        }
    }
}

impl fmt::Display for Unchecked {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "skipped {}: {}", self.stage, self.reason)
    }
}

/// The *unknown* that stands for the pass or file `name`.
pub fn unknown(name: &str, reason: String) -> Check {
    Check { culprit: name.into(), ..Check::new(name, STAGE, Verdict::unknown(reason)) }
}

/// The verdict of a run that has no other.
pub fn nothing_checked(name: &str) -> Check {
    unknown(name, "every step is skipped, so nothing is proved".into())
}
