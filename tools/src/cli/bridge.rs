//! `cgra-tv bridge`.

use std::path::{Path, PathBuf};

use cgra_tv_check::Status;
use cgra_tv_explain::report::{self, Check};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_validate::bridge::Checker;
use cgra_tv_validate::unchecked::Unchecked;
use itertools::Itertools;

use super::{Granting, Solving, publish, summary};
use crate::explaining::{self, Explaining};
use crate::{html, outcome, progress, terminal, unchecked};

#[derive(clap::Args)]
pub struct Options {
    /// Each names an implementation, an oracle, and how they correspond
    #[arg(required = true, value_name = "BRIDGE.toml")]
    bridges: Vec<PathBuf>,
    /// Write report.json and the dashboard, report.html, in this folder
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Compare with the implementation of this bridge, and not with the oracle
    #[arg(long, value_name = "BRIDGE.toml")]
    against: Option<PathBuf>,
    /// Take only this instruction; may be repeated
    #[arg(long = "instruction", value_name = "NAME")]
    instructions: Vec<String>,
    /// Ask about all the lanes of a vector in one query
    #[arg(long)]
    whole: bool,
    #[command(flatten)]
    solving: Solving,
    #[command(flatten)]
    explaining: Explaining,
}

pub fn is_bridge(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

pub fn bridge(options: &Options) -> Result<u8> {
    let (folder, paths) = (&options.output, options.bridges.iter().map(PathBuf::as_path).collect_vec());
    if folder.exists() && !folder.is_dir() {
        return Err(Error::in_file(folder, "is no folder"));
    }
    let assumptions = &options.solving.granting.assumptions()?;
    let (prover, explaining) = (&options.solving.prover()?, &options.explaining.options(assumptions)?);
    let skips = &options.solving.granting.skips();
    let checker =
        Checker { prover, assumptions, skips, explaining, is_whole: options.whole, only: &options.instructions };
    let progress = progress::bar(1).with_message("proving");
    let checks = checker.check(&paths, options.against.as_deref())?;
    drop(progress);
    explaining::require_used(explaining, checks.iter())?;

    checks.chunk_by(|a, b| a.bridge == b.bridge).for_each(print);
    if prover.backends().len() > 1 {
        print_backends(&checks);
    }
    terminal::say(&tally(checks.iter().map(|check| check.verdict.status())));
    super::pe::print_grants(assumptions);
    let skipped = skipped(&checks, &options.solving.granting);
    options.solving.granting.warn_of_unused(&skipped);
    let mut json = report::to_json(&checks);
    unchecked::add_scope(&mut json, &assumptions.list(), &skipped);
    let published = publish::reports(folder, "bridge", json, &html::dashboard(&checks));
    outcome::despite(report::exit_status(&checks), published.and(options.solving.emitting.write(&checks)))
}

/// The instructions and results that `--skip` has let go unchecked. The checks have a note for each.
pub fn skipped(checks: &[Check], granting: &Granting) -> Vec<Unchecked> {
    let notes = checks.iter().flat_map(|check| check.notes()).unique().collect_vec();
    let of_name = |name: &str| {
        let starts = [format!("skipped {name},"), format!("skipped: {name} ")];
        let note = notes.iter().find(|note| starts.iter().any(|start| note.starts_with(start)))?;
        Some(Unchecked::new(name, note.trim_start_matches("skipped").trim_start_matches([':', ' '])))
    };
    unchecked::names_in(&granting.skip).filter_map(of_name).collect()
}

/// The checks of one bridge. A note is given once, with the instructions that it is for.
fn print(checks: &[Check]) {
    for check in checks {
        summary::print_verdict(check);
        summary::print_waivers(check);
        summary::print_failure(check);
    }
    for note in checks.iter().flat_map(|check| check.notes()).unique() {
        let names = checks.iter().filter(|check| check.notes().contains(note)).map(|check| &check.name).collect_vec();
        let subject =
            if names.len() == checks.len() { String::new() } else { format!(" on {}", names.iter().format(", ")) };
        terminal::say(&format!("  note{subject}: {note}"));
    }
}

fn print_backends(checks: &[Check]) {
    let results = || checks.iter().flat_map(|check| &check.verdict.remarks().backends);
    for name in results().map(|result| &result.name).unique() {
        let own = results().filter(|result| result.name == *name).collect_vec();
        let seconds: f64 = own.iter().map(|result| result.seconds).sum();
        let verdicts = tally(own.iter().map(|result| result.verdict));
        let idle = own.iter().filter(|result| result.questions == 0).count();
        terminal::say(&format!("{name}: {verdicts} ({idle} with no question, {seconds:.3} s)"));
    }
}

fn tally(verdicts: impl Iterator<Item = Status>) -> String {
    verdicts.sorted().dedup_with_count().map(|(count, verdict)| format!("{count} {verdict}")).join(", ")
}
