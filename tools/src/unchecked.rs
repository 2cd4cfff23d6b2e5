//! How a run says what it leaves unchecked.

use cgra_tv_validate::unchecked::Unchecked;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::html::Remarks;
use crate::terminal;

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
