//! Checks as text: verdicts on standard output, failures in full on standard error.

use std::path::Path;

use cgra_tv_check::{BackendResult, Status};
use cgra_tv_explain::report::Check;
use cgra_tv_ir::error::Place;
use cgra_tv_ir::text::Text;
use itertools::Itertools;

use super::Common;
use crate::outcome;
use crate::terminal::{self, say};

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
        if check.verdict.remarks().backends.len() > 1 {
            say(&format!(
                "  {}: {}",
                check.stage,
                check.verdict.remarks().backends.iter().map(backend_result).join(", ")
            ));
        }
        check.verdict.remarks().waivers.iter().for_each(|formula| say(&format!("  outside the waiver: {formula}")));
        outcome::latencies(check).iter().for_each(|listed| say(&format!("  inferred latency: {listed}")));
        check
            .notes()
            .iter()
            .for_each(|note| say(&format!("  {}{note}", if note.starts_with("warning: ") { "" } else { "note: " })));
    }
}

fn backend_result(BackendResult { name, verdict, seconds, questions, .. }: &BackendResult) -> String {
    format!("{name} {verdict} ({}, {seconds:.3} s)", outcome::questions(*questions))
}

pub fn print_failure(check: &Check, pass: &str) {
    if check.verdict.is_proved() || check.accepted {
        return;
    }

    terminal::complain(&format!("error: {}", outcome::failure(check, pass, check.verdict.place().map(pointer))));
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

/// Adds the command that shows the wrong result, where the inputs alone decide it.
pub fn add_replay(check: &mut Check, file: &Path, kernel: Option<&str>, latencies: Option<&Path>, common: &Common) {
    let Some(example) = check.verdict.counterexample_mut().filter(|example| example.is_replayable) else { return };
    let mut words = vec!["cgra-tv".into(), "run".into(), file.display().to_string()];
    words.extend(kernel.iter().flat_map(|name| ["--kernel".into(), name.to_string()]));
    for (flag, path) in [("--arch", common.arch.as_deref()), ("--latencies", latencies)] {
        words.extend(path.iter().flat_map(|path| [flag.into(), path.display().to_string()]));
    }
    words.extend(common.approximate.then(|| "--approximate".into()));
    let samples = |values: &[String]| values.iter().filter_map(|value| value.split(' ').next()).join(",");
    words.extend(example.later_inputs.iter().map(|&input| format!("--in={}", samples(&example.inputs[input].values))));
    // The crate would quote commas and equals signs, which no shell needs.
    let quoted = |word: &String| match word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b",-=".contains(&byte)) {
        true => Some(word.clone()),
        false => shlex::try_quote(word).ok().map(String::from),
    };
    example.replay = words.iter().map(quoted).collect::<Option<Vec<_>>>().map(|words| words.join(" "));
}
