//! How both commands end: exit statuses, and the words for a failure.

use std::process::ExitCode;
use std::time::Duration;

use cgra_tv_check::Status;
use cgra_tv_explain::report::Check;
use cgra_tv_ir::assume::{Assumption, Assumptions};
use cgra_tv_ir::error::{Error, ErrorKind, Result};
use cgra_tv_validate::{bridge, unchecked};
use itertools::Itertools;

use crate::terminal;

pub const BAD_INPUT: u8 = 2;

/// MLIR's parser recurses on the nesting of its input.
const STACK_BYTES: usize = 256 << 20;

/// The `z3` crate logs each formula as a tree, which can take longer than any time limit.
pub fn start_log() {
    let _ = env_logger::Builder::from_env("CGRA_TV_LOG").filter_module("z3", log::LevelFilter::Off).try_init();
}

/// Runs a command on the thread pool, and reports its error.
pub fn conclude(command: impl FnOnce() -> Result<u8> + Send) -> ExitCode {
    start_log();
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
    let handler = cgra_tv_solve::scratch::clear_on_signals().map_err(Error::usage);
    let status = handler.and(pool.map_err(Error::usage)).and_then(|pool| pool.install(command));
    match status.and_then(|status| despite(status, terminal::require_delivered())) {
        Ok(status) => status.into(),
        Err(error) => {
            complain_of(&error);
            if error.kind == ErrorKind::Undecided { Status::Unknown.exit_status() } else { BAD_INPUT }.into()
        }
    }
}

pub fn complain_of(Error { message, place, .. }: &Error) {
    let place = if place.is_known() { format!("{place}: ") } else { String::new() };
    terminal::complain(&format!("{place}error: {message}"));
}

/// The end of a command whose verdicts have `status`. A refutation outranks a file that could not be `saved`.
pub fn despite(status: u8, saved: Result<()>) -> Result<u8> {
    match saved {
        Err(error) if status == Status::Refuted.exit_status() => complain_of(&error),
        saved => saved?,
    }
    Ok(status)
}

/// `--may-alias` asks for the overlap that `--assume noalias` rules out.
pub fn refuse_contradiction(assumptions: &Assumptions, may_alias: bool) -> Result<()> {
    match may_alias && assumptions.grants(Assumption::NoAlias) {
        true => Err(Error::usage("--may-alias contradicts --assume noalias")),
        false => Ok(()),
    }
}

pub fn timeout(seconds: f64) -> Result<Duration> {
    const YEAR: f64 = 365.0 * 86400.0;
    match seconds >= 0.0 {
        true => Ok(Duration::from_secs_f64(seconds.min(YEAR))),
        false => Err(Error::usage("--timeout must be 0 seconds or more")),
    }
}

/// A failure in full. `pointer` is a line that shows the place.
pub fn failure(check: &Check, pointer: Option<String>) -> String {
    let lines = [headline(check)].into_iter().chain(pointer).chain(check.details());
    lines.map(|line| terminal::one_line(&line)).join("\n  ")
}

pub fn headline(check: &Check) -> String {
    let Check { name, culprit, .. } = check;
    match check.verdict.status() {
        _ if check.verdict.is_disputed() => {
            format!("the back ends disagree on @{name}, so one of them is faulty")
        }
        _ if check.stage == unchecked::STAGE => format!("not checked: {name}"),
        Status::Refuted if check.stage == bridge::STAGE => format!("{culprit} fails on {name}"),
        Status::Refuted if check.stage == "rtl" => format!("{culprit} does not behave as @{name} does"),
        Status::Refuted => format!("{culprit} miscompiled @{name}"),
        status => format!("{culprit} is not proved on @{name} ({status})"),
    }
}

pub fn questions(count: usize) -> String {
    match count {
        0 => "no question".into(),
        1 => "1 question".into(),
        _ => format!("{count} questions"),
    }
}

/// Those that were inferred.
pub fn latencies(check: &Check) -> Option<String> {
    let latencies = check.verdict.remarks().inferred_latencies.as_ref().filter(|latencies| !latencies.is_empty())?;
    Some(match latencies.values().all_equal_value() {
        Ok(latency) => format!("{latency} for every input"),
        Err(_) => latencies.iter().map(|(port, latency)| format!("{port} = {latency}")).join(", "),
    })
}
