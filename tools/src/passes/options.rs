//! The options of our passes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use cgra_tv_dialects::mlir::opt::{OptionKind, PassOption, Target};
use cgra_tv_fabric::Architecture;
use cgra_tv_ir::assume::{Assumptions, Skips};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_solve::{Engine, Prover};
use cgra_tv_validate::{FunctionOptions, Validator};

use crate::cli::{self, MAX_UNROLL};
use crate::explaining::Explaining;
use crate::outcome;

const fn text(name: &'static str, help: &'static str) -> PassOption {
    PassOption { name, help, kind: OptionKind::Text }
}

const fn flag(name: &'static str, help: &'static str) -> PassOption {
    PassOption { name, help, kind: OptionKind::Flag }
}

const fn list(name: &'static str, help: &'static str) -> PassOption {
    PassOption { name, help, kind: OptionKind::List }
}

pub static PIPELINE: PassOption = text("pipeline", "The passes to run and validate");
pub static OF_LOWERINGS: [PassOption; 2] =
    [text("arch", "Architecture file"), flag("approximate", "Use tables for float divide, exp and sqrt")];
pub static OF_VALIDATORS: [PassOption; 14] = [
    list("assume", "What is granted: noalias, reassociation, small-indices, finite-extrema, synthesis or formulas"),
    list("skip", "The passes or stages that go unchecked"),
    flag("explain", "Spend longer on explaining each failure"),
    text("waivers", "File of formulas for the inputs of which nothing is asked"),
    text("timeout", "Seconds for each function at each step"),
    text("report", "Write the JSON report here"),
    text("html", "Write the report as a page here"),
    flag("allow-unknown", "Only warn of what is unknown or bounded"),
    text("baseline", "File of the unknowns that are accepted"),
    text("write-baseline", "Write such a file for this run"),
    text("semantics", "MLIR file with a function for each op of your own"),
    flag("may-alias", "Look for an overlap of memref arguments that refutes a step"),
    text("unroll", "Iterations to follow of a loop that is not matched"),
    text("reproducer", "Folder for the reproducers of failures"),
];

/// What an option that is not given takes from the command line of `cgra-opt`.
#[derive(Default)]
pub struct Defaults {
    pub architecture: Architecture,
    pub timeout: Option<f64>,
    pub approximate: bool,
    /// These two add to a pass's own.
    pub assume: Option<String>,
    pub skip: Option<String>,
    pub baseline: Option<PathBuf>,
    pub write_baseline: Option<PathBuf>,
}

pub struct Settings {
    pub architecture: Architecture,
    pub approximate: bool,
    prover: Prover,
    assumptions: Assumptions,
    skips: Skips,
    pub skip_items: Vec<String>,
    functions: FunctionOptions,
    explaining: cgra_tv_explain::condition::Options,
    pub baseline: Option<PathBuf>,
    pub write_baseline: Option<PathBuf>,
    /// The other files that the options name for reading.
    inputs: Vec<PathBuf>,
    pub allows_unknown: bool,
    pub report: Option<PathBuf>,
    pub html: Option<PathBuf>,
    pub reproducer: Option<PathBuf>,
}

fn timeout(target: &Target, defaults: &Defaults) -> Result<Duration> {
    let parse = |text: &str| text.parse().map_err(|_| Error::usage("timeout must be a number of seconds"));
    let seconds = target.option("timeout").map(parse).transpose()?.or(defaults.timeout);
    seconds.map_or(Ok(Prover::DEFAULT_TIMEOUT), outcome::timeout)
}

fn unroll(target: &Target) -> Result<Option<u32>> {
    let Some(text) = target.option("unroll") else { return Ok(None) };
    match text.parse() {
        Ok(bound @ 1..=MAX_UNROLL) => Ok(Some(bound)),
        _ => Err(Error::usage(format!("unroll must be from 1 to {MAX_UNROLL}"))),
    }
}

impl Settings {
    pub fn of(target: &Target, defaults: &Defaults) -> Result<Self> {
        let path = |name: &str| target.option(name).map(PathBuf::from);
        let is_set = |name: &str| target.option(name).is_some();
        let timeout = timeout(target, defaults)?;
        let assumptions = Assumptions::parse(defaults.assume.as_deref().into_iter().chain(target.option("assume")))?;
        outcome::refuse_contradiction(&assumptions, is_set("may-alias"))?;
        let skip_items = [defaults.skip.as_deref(), target.option("skip")].into_iter().flatten();
        let architecture = match path("arch") {
            Some(file) => cli::architecture_within(Some(&file), timeout)?,
            None => defaults.architecture.clone(),
        };
        let explaining = Explaining { explain: is_set("explain"), waivers: path("waivers"), ..Explaining::default() };
        Ok(Self {
            architecture,
            approximate: defaults.approximate || is_set("approximate"),
            prover: Prover::new(Engine::Auto, timeout),
            skips: Skips::parse(skip_items.clone()),
            skip_items: skip_items.map(String::from).collect(),
            functions: cli::function_options(path("semantics").as_deref(), is_set("may-alias"), unroll(target)?)?,
            explaining: explaining.options(&assumptions)?,
            assumptions,
            baseline: path("baseline").or(defaults.baseline.clone()),
            write_baseline: path("write-baseline").or(defaults.write_baseline.clone()),
            inputs: ["arch", "semantics", "waivers"].into_iter().filter_map(path).collect(),
            allows_unknown: is_set("allow-unknown"),
            report: path("report"),
            html: path("html"),
            reproducer: path("reproducer"),
        })
    }

    /// `source` is the file that the IR came from.
    pub fn refuse_overwriting(&self, source: &Path) -> Result<()> {
        let outputs: Vec<&Path> =
            [&self.report, &self.html, &self.write_baseline].into_iter().flatten().map(PathBuf::as_path).collect();
        for &output in &outputs {
            // A baseline may be written anew in its place.
            let baseline = self.baseline.as_deref().filter(|_| Some(output) != self.write_baseline.as_deref());
            cli::refuse_overwriting(output, self.inputs.iter().map(PathBuf::as_path).chain([source]).chain(baseline))?;
        }
        cli::refuse_sharing(&outputs)
    }

    pub fn validator(&self) -> Validator<'_> {
        let Self { architecture, prover, assumptions, skips, functions, explaining, .. } = self;
        Validator {
            architecture,
            prover,
            assumptions,
            skips,
            approximate: self.approximate,
            latencies: None,
            is_one_step: true,
            functions,
            explaining,
        }
    }
}
