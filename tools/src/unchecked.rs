//! What a run leaves unchecked, and how it says so.

use std::fmt;

use cgra_tv_check::Verdict;
use cgra_tv_dialects::Stage;
use cgra_tv_explain::report::Check;
use cgra_tv_ir::assume::{Assumptions, Skips};
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use crate::html::Remarks;
use crate::terminal;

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
    /// A step that could have been checked.
    pub fn on_request(name: &str) -> Self {
        Self { stage: name.into(), reason: "not checked, because --skip names it".into() }
    }

    /// If `skips` names the link that leads to `stage`, by that stage or by its pass.
    pub fn link(skips: &Skips, stage: Stage) -> Option<Self> {
        [&stage.to_string(), stage.pass()].into_iter().find(|name| skips.names(name)).map(Self::on_request)
    }
}

impl fmt::Display for Unchecked {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "skipped {}: {}", self.stage, self.reason)
    }
}

/// The verdict of a run that has no other.
pub fn nothing_checked(name: &str) -> Check {
    Check::new(name, STAGE, Verdict::unknown("every step is skipped, so nothing is proved".into()))
}

/// `given` are the items of `--skip`.
pub fn names_in(given: &[String]) -> impl Iterator<Item = &str> {
    given.iter().flat_map(|item| item.split(',')).map(str::trim).unique()
}

pub fn warn_of_unused<'a>(given: &[String], used: impl IntoIterator<Item = &'a str>) {
    let used = used.into_iter().collect_vec();
    for name in names_in(given) {
        if !used.contains(&name) {
            terminal::complain(&format!("warning: --skip {name} names nothing that this run would check"));
        }
    }
}

/// Adds to a report what its verdict does not cover.
pub fn add_scope(report: &mut Value, assumptions: &[String], unchecked: &[Unchecked]) {
    if !assumptions.is_empty() {
        report["assumptions"] = json!(assumptions);
    }
    if !unchecked.is_empty() {
        report["unchecked"] = json!(unchecked);
    }
}

/// The same for a page. The assumptions stand beside each proof there.
pub fn remarks(unchecked: &[Unchecked]) -> Remarks {
    Remarks { heading: "Not checked", lines: unchecked.iter().map(Unchecked::to_string).collect() }
}

/// Not every kind of check lists them by itself.
pub fn list_grants(check: &mut Check, assumptions: &Assumptions) {
    if check.assumptions.is_empty() {
        check.assumptions = assumptions.list();
    }
}
