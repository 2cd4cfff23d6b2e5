//! Checks as text: verdicts on standard output, failures in full on standard error.

use std::path::Path;

use cgra_tv_check::{BackendResult, Remarks, Status};
use cgra_tv_explain::report::Check;
use cgra_tv_ir::error::Place;
use cgra_tv_ir::text::Text;
use itertools::Itertools;

use crate::outcome;
use crate::terminal::{self, say};

/// The line of one check.
pub fn print_verdict(check: &Check) {
    let (status, name, step) = (check.verdict.status().to_string(), &check.name, check.step());
    let accepted = if check.accepted { "; in the baseline" } else { "" };
    say(&format!("{status:8}{name} ({step}, {:.3} s{accepted})", check.seconds));
}

pub fn print_waivers(check: &Check) {
    check.verdict.remarks().waivers.iter().for_each(|formula| say(&format!("  outside the waiver: {formula}")));
}

/// What the proofs among `checks` rest on, once.
pub fn print_grants<'a>(checks: impl IntoIterator<Item = &'a Check>) {
    let proofs = checks.into_iter().filter(|check| check.verdict.status() <= Status::Bounded);
    let granted = proofs.flat_map(|check| &check.assumptions).unique().join(", ");
    if !granted.is_empty() {
        say(&format!("  assuming: {granted}"));
    }
}

pub fn print_notes<'a>(checks: impl IntoIterator<Item = &'a Check>) {
    for check in checks {
        let Remarks { backends, notes, .. } = check.verdict.remarks();
        if backends.len() > 1 {
            say(&format!("  {}: {}", check.stage, backends.iter().map(backend_result).join(", ")));
        }
        print_waivers(check);
        outcome::latencies(check).iter().for_each(|listed| say(&format!("  inferred latency: {listed}")));
        for note in notes {
            let heading = if note.starts_with("warning: ") { "" } else { "note: " };
            say(&format!("  {heading}{note}"));
        }
    }
}

fn backend_result(BackendResult { name, verdict, seconds, questions, .. }: &BackendResult) -> String {
    format!("{name} {verdict} ({}, {seconds:.3} s)", outcome::questions(*questions))
}

pub fn print_failure(check: &Check) {
    if check.verdict.is_proved() || check.accepted {
        return;
    }
    terminal::complain(&format!("error: {}", outcome::failure(check, check.verdict.place().map(pointer))));
}

pub fn pointer(place: &Place) -> String {
    format!("--> {place}{}", excerpt(place).unwrap_or_default())
}

fn excerpt(place: &Place) -> Option<String> {
    const LONGEST: usize = 100;
    let path = Path::new(&*place.file);
    let text = Text::read(Some(path).filter(|path| path.is_file())?).ok()?;
    let line = text.line_of(place)?;
    // A file that is all one line is shown from the column on.
    let shown =
        line.get(place.column.saturating_sub(1) as usize..).filter(|_| place.column as usize > LONGEST).unwrap_or(line);
    Some(format!("   {}", shown.trim().chars().filter(|letter| !letter.is_control()).take(LONGEST).collect::<String>()))
}
