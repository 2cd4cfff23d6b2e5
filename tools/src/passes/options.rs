//! The options of our passes.

use std::path::{Path, PathBuf};

use cgra_tv_dialects::mlir::opt::{OptionKind, PassOption, Target};
use cgra_tv_fabric::Architecture;
use cgra_tv_ir::assume::{Assumptions, Skips};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_solve::{Engine, Prover};
use cgra_tv_validate::{FunctionOptions, Validator};

use crate::cli::{self, MAX_UNROLL};
use crate::explaining::Explaining;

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
    list("assume", "What is granted: noalias, reassociation, small-indices, synthesis or formulas"),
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

impl Settings {
    pub fn of(target: &Target, defaults: &Defaults) -> Result<Self> {
        let path = |name: &str| target.option(name).map(Path::new);
        let seconds = target
            .option("timeout")
            .map(|text| text.parse().map_err(|_| Error::usage("timeout must be a number of seconds")));
        let bound = |text: &str| text.parse().ok().filter(|bound| (1..=MAX_UNROLL).contains(bound));
        let unroll = target
            .option("unroll")
            .map(|text| bound(text).ok_or_else(|| Error::usage(format!("unroll must be from 1 to {MAX_UNROLL}"))));
        let timeout =
            seconds.transpose()?.or(defaults.timeout).map_or(Ok(Prover::DEFAULT_TIMEOUT), crate::outcome::timeout)?;
        let assumptions = Assumptions::parse(defaults.assume.as_deref().into_iter().chain(target.option("assume")))?;
        crate::outcome::refuse_contradiction(&assumptions, path("may-alias").is_some())?;
        let skip_items: Vec<String> =
            defaults.skip.iter().cloned().chain(target.option("skip").map(String::from)).collect();
        Ok(Self {
            architecture: path("arch")
                .map_or(Ok(defaults.architecture.clone()), |path| cli::architecture_within(Some(path), timeout))?,
            approximate: defaults.approximate || path("approximate").is_some(),
            prover: Prover::new(Engine::Auto, timeout),
            skips: Skips::parse(skip_items.iter().map(String::as_str)),
            skip_items,
            functions: cli::function_options(path("semantics"), path("may-alias").is_some(), unroll.transpose()?)?,
            explaining: Explaining {
                explain: path("explain").is_some(),
                waivers: path("waivers").map(PathBuf::from),
                ..Explaining::default()
            }
            .options(&assumptions)?,
            assumptions,
            baseline: path("baseline").map(PathBuf::from).or(defaults.baseline.clone()),
            write_baseline: path("write-baseline").map(PathBuf::from).or(defaults.write_baseline.clone()),
            inputs: ["arch", "semantics", "waivers"].into_iter().filter_map(path).map(PathBuf::from).collect(),
            allows_unknown: path("allow-unknown").is_some(),
            report: path("report").map(PathBuf::from),
            html: path("html").map(PathBuf::from),
            reproducer: path("reproducer").map(PathBuf::from),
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
