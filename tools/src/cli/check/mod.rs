//! `cgra-tv check`: its options, and which kind of check its arguments ask for.

mod files;
mod paths;
mod results;

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use cgra_tv_check::streams::Obligation;
use cgra_tv_dialects::Stage;
use cgra_tv_explain::report::Check;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use cgra_tv_validate::Validator;
use itertools::Itertools;

use self::files::of_files;
use self::results::{Additions, conclude};
use super::aha::{self, Checker};
use super::build_folder::BuildFolder;
use super::file::File;
use super::{Common, Proving, dumps};
use crate::baseline::Baseline;
use crate::html::{Family, Placed};
use crate::unchecked::{self, Unchecked};
use crate::{fingerprint, outcome, step};

#[derive(clap::Args)]
pub struct Options {
    /// MLIR, CoreIR JSON, a Halide .stmt, a bitstream or a design.packed; or alone, a whole design or a build folder of
    /// AHA's, a bridge.toml, or a folder of --mlir-print-ir-tree-dir
    before: PathBuf,
    /// The same kernels, at the same stage or a later one; a design.route; or such a folder
    after: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
    /// MetaMapper's latency file for AFTER [default: latencies are inferred]
    #[arg(long, value_name = "FILE")]
    latencies: Option<PathBuf>,
    #[command(flatten)]
    proving: Proving,
    #[command(flatten)]
    explaining: crate::explaining::Explaining,
    /// Write each obligation as SMT-LIB, and as BTOR2 where it has state
    #[arg(long, value_name = "DIR")]
    emit: Option<PathBuf>,
    /// Write the report here
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the report as a page here
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the waveform of a failure over time here [default: beside the page, or for --rtl a temporary file]
    #[arg(long, value_name = "FILE")]
    vcd: Option<PathBuf>,
    /// MLIR file with a function for each op of your own
    #[arg(long, value_name = "FILE")]
    semantics: Option<PathBuf>,
    /// Look for an overlap of memref arguments that refutes a step
    #[arg(long)]
    may_alias: bool,
    /// Iterations to follow of a loop that is not matched [default: 32]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..=i64::from(step::MAX_UNROLL)))]
    unroll: Option<u32>,
    /// Write the reproducers of failures here [default: a temporary folder]
    #[arg(long, value_name = "DIR")]
    reproducer: Option<PathBuf>,
    /// Accept the unknown and bounded checks that this file lists, each for one reason at one step
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write such a file for this run
    #[arg(long, value_name = "FILE")]
    write_baseline: Option<PathBuf>,
}

/// What the page says of a kernel, apart from its checks.
#[derive(Default)]
pub struct Setting {
    start: Option<Stage>,
    family: Family,
    unchecked: Vec<String>,
    placed: Option<Placed>,
}

impl Setting {
    pub fn of_aha() -> Self {
        Self { family: Family::Aha, ..Self::default() }
    }
}

pub struct Finding {
    /// Only a kernel's first finding has it.
    pub setting: Setting,
    pub check: Check,
    /// Who made the later side.
    pub pass: String,
    pub obligation: Option<Obligation>,
    /// What its files under `--emit` have after the name.
    pub suffix: String,
    /// Of its two sides, for a baseline. Without one, that of the files is taken.
    pub fingerprint: Option<String>,
}

impl Finding {
    pub fn new(check: Check, pass: String) -> Self {
        Self { setting: Setting::default(), check, pass, obligation: None, suffix: String::new(), fingerprint: None }
    }
}

/// All that one kind of check has to report.
#[derive(Default)]
pub struct Findings {
    pub findings: Vec<Finding>,
    pub unchecked: Vec<Unchecked>,
    /// For `--emit`: the Verilog's kinds of tile in BTOR2, by name.
    systems: Option<Result<Vec<(String, String)>>>,
}

impl From<Vec<Finding>> for Findings {
    fn from(findings: Vec<Finding>) -> Self {
        Self { findings, ..Self::default() }
    }
}

/// A second look at the checks, before anything is written. It gives what it adds to the report, and its classes as lines.
pub type Sequel<'a> =
    &'a mut dyn FnMut(Validator, Vec<&mut Check>) -> Result<(serde_json::Map<String, serde_json::Value>, Vec<String>)>;

pub fn check(options: &Options) -> Result<u8> {
    check_and(options, None, None)
}

/// `sequel` reads the file `more`.
pub fn check_and(options: &Options, more: Option<&Path>, sequel: Option<Sequel>) -> Result<u8> {
    let Options { before, after, common, semantics, .. } = options;
    let build = BuildFolder::find(after.as_ref().unwrap_or(before))?;
    options.refuse_overwriting(build.as_ref(), more)?;
    let granting = &options.proving.solving.granting;
    let assumptions = &granting.assumptions()?;
    outcome::refuse_contradiction(assumptions, options.may_alias)?;
    let prover = &options.proving.prover()?;
    let architecture = &super::architecture_within(common.arch.as_deref(), prover.timeout())?;
    let functions = &step::function_options(semantics.as_deref(), options.may_alias, options.unroll)?;
    let baseline = Baseline::read(options.baseline.as_deref())?;
    let mut explaining = options.explaining.options(assumptions)?;
    explaining.keeps_problem = sequel.is_some();
    explaining.waivers.may_name_values = after.as_ref().is_some_and(|after| !after.is_dir());
    let explaining = &explaining;
    let validator = Validator {
        assumptions,
        skips: &granting.skips(),
        explaining,
        architecture,
        prover,
        approximate: common.approximate,
        latencies: None,
        is_one_step: false,
        functions,
    };
    let is_bridge = super::bridge::is_bridge(before);
    let mut found = match (after, &build) {
        _ if is_bridge => {
            let findings = of_bridge(options, validator)?;
            let unchecked = super::bridge::skipped(findings.iter().map(|finding| &finding.check), granting);
            Findings { unchecked, ..findings.into() }
        }
        (_, Some(folder)) => of_build(options, folder, validator)?,
        (Some(after), _) if !after.is_dir() => {
            of_files(options, [before, after], options.latencies.as_deref(), validator)?
        }
        (None, _) if !before.is_dir() => of_design(options, validator)?,
        _ => of_dumps(options, more, validator)?,
    };
    found.unchecked = found.unchecked.into_iter().unique().collect();
    if found.findings.is_empty() {
        let name = after.as_ref().unwrap_or(before).display().to_string();
        found.findings.push(Finding::new(unchecked::nothing_checked(&name), name));
    }
    found.findings.iter_mut().for_each(|finding| unchecked::list_grants(&mut finding.check, assumptions));
    crate::explaining::require_used(explaining, found.findings.iter().map(|finding| &finding.check))?;
    let checks = found.findings.iter_mut().map(|finding| &mut finding.check).collect();
    let (mut report, classes) = sequel.map(|sequel| sequel(validator, checks)).transpose()?.unwrap_or_default();
    report.extend(build.is_some().then(|| ("unchecked".into(), serde_json::json!([]))));

    // A bridge's own file does not hold its implementation.
    let lacks_fingerprint = |finding: &&mut Finding| {
        !is_bridge && finding.fingerprint.is_none() && crate::baseline::is_undecided(&finding.check)
    };
    let of_all_files =
        LazyCell::new(|| fingerprint::of_files(options.compared_files(build.as_ref()).iter().map(PathBuf::as_path)));
    found
        .findings
        .iter_mut()
        .filter(lacks_fingerprint)
        .for_each(|finding| finding.fingerprint = Some(String::clone(&of_all_files)));
    conclude(options, validator, found, baseline, Additions { report, classes })
}

/// Runs a check of AHA's designs or routes.
fn of_aha(
    options: &Options,
    validator: Validator,
    check: impl FnOnce(&Checker) -> Result<Vec<Finding>>,
) -> Result<Findings> {
    let is_folder = options.after.as_ref().unwrap_or(&options.before).is_dir();
    if options.proving.rtl.is_some() || options.latencies.is_some() && !is_folder {
        return Err(Error::usage(
            "--latencies and --rtl are not for whole designs or routes, nor --rtl for build folders",
        ));
    }
    let kernel = options.common.kernel.as_deref();
    check(&Checker { validator, kernel, keeps_obligations: options.emit.is_some() }).map(Findings::from)
}

fn of_design(options: &Options, validator: Validator) -> Result<Findings> {
    let text = Text::read(&options.before)?;
    if aha::is_netlist(&text) || aha::is_route(&text) || !File::parse(&text, validator.architecture)?.is_whole_design()
    {
        return Err(Error::usage(
            "check needs BEFORE and AFTER, or a folder of dumps, a build folder or a whole design",
        ));
    }
    of_aha(options, validator, |checker| Ok(vec![checker.design(None, &text, None)?]))
}

fn of_build(options: &Options, folder: &BuildFolder, validator: Validator) -> Result<Findings> {
    let text = options.after.as_ref().map(|_| Text::read(&options.before)).transpose()?;
    let source = text.as_ref().map(|text| File::parse(text, validator.architecture)).transpose()?;
    let mut unchecked = Vec::new();
    let findings = of_aha(options, validator, |checker| {
        // Whether its kernels are skipped is the folder's to say.
        let validator = Validator { skips: &Default::default(), ..validator };
        let kernels = |before: &Path, after: &Path, latencies: Option<&Path>| {
            of_files(options, [before, after], options.latencies.as_deref().or(latencies), validator)
                .map(|found| found.findings)
        };
        let (findings, skipped) = folder.check(checker, source.as_ref(), &kernels)?;
        unchecked.extend(skipped.into_iter().map(|own| Unchecked { stage: own.stage.to_string(), reason: own.reason }));
        Ok(findings)
    })?;
    Ok(Findings { unchecked, ..findings })
}

fn of_bridge(
    options: &Options,
    Validator { prover, assumptions, skips, explaining, .. }: Validator,
) -> Result<Vec<Finding>> {
    let Options { emit, latencies, semantics, proving, common, .. } = options;
    if [emit, latencies, semantics, &proving.rtl, &common.arch].iter().any(|path| path.is_some()) {
        return Err(Error::usage("--emit, --latencies, --semantics, --rtl and --arch are not for a bridge"));
    } else if options.may_alias || options.unroll.is_some() || common.approximate {
        return Err(Error::usage("--may-alias, --unroll and --approximate are not for a bridge"));
    }
    let checker = cgra_tv_validate::bridge::Checker {
        prover,
        assumptions,
        skips,
        explaining,
        is_whole: false,
        only: common.kernel.as_slice(),
    };
    let checks = match &options.after {
        Some(after) => checker.check(&[after], Some(&options.before))?,
        None => checker.check(&[&options.before], None)?,
    };
    let found = |check| {
        let bridge = super::bridge::name(&check).into();
        Finding::new(check, bridge)
    };
    Ok(checks.into_iter().map(found).collect())
}

fn of_dumps(options: &Options, more: Option<&Path>, validator: Validator) -> Result<Findings> {
    if options.emit.is_some() || options.latencies.is_some() || options.proving.rtl.is_some() {
        return Err(Error::usage("--emit, --latencies and --rtl are for two files"));
    }
    let (source, folder) =
        options.after.as_ref().map_or((None, &options.before), |folder| (Some(&*options.before), folder));
    let named_files = options
        .settings()
        .chain(options.outputs())
        .chain(options.baseline.as_deref())
        .chain(source)
        .chain(more)
        .collect();
    dumps::check(validator, &dumps::Request { folder, source, chosen: options.common.kernel.as_deref(), named_files })
}
