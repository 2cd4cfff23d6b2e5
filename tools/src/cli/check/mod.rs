//! `cgra-tv check`: its options, and which kind of check its arguments ask for.

mod files;
mod results;

use std::path::{Path, PathBuf};

use cgra_tv_core::circuit::Obligation;
use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::report::Check;
use cgra_tv_core::text::Text;
use cgra_tv_dialects::Stage;
use cgra_tv_validate::Validator;

use self::files::of_files;
use self::results::{conclude, emit};
use super::aha::{self, Checker};
use super::build_folder::{BuildFolder, Unchecked};
use super::file::File;
use super::{Common, Proving};
use crate::baseline::Baseline;
use crate::html::{Family, Placed, Remarks};
use crate::{step, terminal};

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
    /// Memref arguments may overlap
    #[arg(long)]
    may_alias: bool,
    /// Iterations to follow of a loop that is not matched [default: 32]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..=i64::from(step::MAX_UNROLL)))]
    unroll: Option<u32>,
    /// Write the reproducers of failures here [default: a temporary folder]
    #[arg(long, value_name = "DIR")]
    reproducer: Option<PathBuf>,
    /// Accept the unknown and bounded functions that this file lists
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
}

impl Finding {
    fn new(check: Check, pass: String) -> Self {
        Self { setting: Setting::default(), check, pass, obligation: None, suffix: String::new() }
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
    let Options { before, after, latencies, common, semantics, .. } = options;
    let build = BuildFolder::find(after.as_ref().unwrap_or(before))?;
    let read_files = || {
        [after, latencies, &common.arch, semantics, &options.explaining.waivers]
            .into_iter()
            .flatten()
            .chain([before])
            .map(PathBuf::as_path)
            .chain(more)
            .chain(build.iter().flat_map(BuildFolder::files))
    };
    options
        .json
        .iter()
        .chain(&options.vcd)
        .chain(&options.html)
        .try_for_each(|path| super::refuse_overwriting(path, read_files().chain(options.baseline.as_deref())))?;
    options.write_baseline.iter().try_for_each(|path| super::refuse_overwriting(path, read_files()))?;
    let prover = &options.proving.prover()?;
    let architecture = &super::architecture_within(common.arch.as_deref(), prover.timeout())?;
    let functions = &step::function_options(semantics.as_deref(), options.may_alias, options.unroll)?;
    let baseline = Baseline::read(options.baseline.as_deref())?;
    let assumptions = &options.proving.solving.granting.assumptions()?;
    let mut explaining = options.explaining.options(assumptions)?;
    explaining.keeps_problem = sequel.is_some();
    explaining.waivers.may_name_values = after.as_ref().is_some_and(|after| !after.is_dir());
    let explaining = &explaining;
    let validator = Validator {
        assumptions,
        skips: &options.proving.solving.granting.skips(),
        explaining,
        architecture,
        prover,
        approximate: common.approximate,
        latencies: None,
        is_one_step: false,
        functions,
    };
    let (mut findings, unchecked) = match (after, &build) {
        _ if super::bridge::is_bridge(before) => (of_bridge(options, validator)?, Vec::new()),
        (_, Some(folder)) => of_build(options, folder, validator)?,
        (Some(after), _) if !after.is_dir() => (of_files(options, [before, after], validator)?, Vec::new()),
        (None, _) if !before.is_dir() => (of_design(options, validator)?, Vec::new()),
        _ => (of_dumps(options, validator)?, Vec::new()),
    };
    crate::explaining::require_used(explaining, findings.iter().map(|finding| &finding.check))?;
    let added = sequel
        .map(|sequel| sequel(validator, findings.iter_mut().map(|finding| &mut finding.check).collect()))
        .transpose()?;
    let (mut added, classes) = added.unwrap_or_default();
    added.extend(build.is_some().then(|| ("unchecked".into(), serde_json::json!(unchecked))));
    let skipped = unchecked.iter().map(|Unchecked { stage, reason }| format!("skipped {stage}: {reason}")).collect();
    let remarks = [
        Remarks { heading: "Not checked", lines: skipped },
        Remarks { heading: "Classes of failures", lines: classes },
    ];
    let status = conclude(options, architecture, findings, &baseline, added, &remarks)?;
    remarks.iter().flat_map(|own| &own.lines).for_each(|line| terminal::say(line));
    Ok(status)
}

/// Runs a check of AHA's designs or routes.
fn of_aha(
    options: &Options,
    validator: Validator,
    check: impl FnOnce(&Checker) -> Result<Vec<Finding>>,
) -> Result<Vec<Finding>> {
    if options.latencies.is_some() || options.proving.rtl.is_some() {
        return Err(Error::usage("--latencies and --rtl are not for whole designs, routes or build folders"));
    }
    let kernel = options.common.kernel.as_deref();
    let findings = check(&Checker { validator, kernel, keeps_obligations: options.emit.is_some() })?;
    options.emit.iter().try_for_each(|folder| emit(folder, &findings, &[])).map(|()| findings)
}

fn of_design(options: &Options, validator: Validator) -> Result<Vec<Finding>> {
    let text = Text::read(&options.before)?;
    if aha::is_netlist(&text) || aha::is_route(&text) || !File::parse(&text, validator.architecture)?.is_whole_design()
    {
        return Err(Error::usage(
            "check needs BEFORE and AFTER, or a folder of dumps, a build folder or a whole design",
        ));
    }
    of_aha(options, validator, |checker| Ok(vec![checker.design(None, &text, None)?]))
}

fn of_build(options: &Options, folder: &BuildFolder, validator: Validator) -> Result<(Vec<Finding>, Vec<Unchecked>)> {
    let text = options.after.as_ref().map(|_| Text::read(&options.before)).transpose()?;
    let source = text.as_ref().map(|text| File::parse(text, validator.architecture)).transpose()?;
    let mut unchecked = Vec::new();
    let findings = of_aha(options, validator, |checker| {
        let kernels = |before: &Path, after: &Path| of_files(options, [before, after], validator);
        let (findings, skipped) = folder.check(checker, source.as_ref(), &kernels)?;
        unchecked = skipped;
        Ok(findings)
    });
    Ok((findings?, unchecked))
}

fn of_bridge(
    options: &Options,
    Validator { prover, assumptions, skips, explaining, .. }: Validator,
) -> Result<Vec<Finding>> {
    let Options { emit, latencies, semantics, proving, common, .. } = options;
    if [emit, latencies, semantics, &proving.rtl, &common.arch].iter().any(|path| path.is_some()) {
        return Err(Error::usage("--emit, --latencies, --semantics, --rtl and --arch are not for a bridge"));
    }
    let checker = cgra_tv_bridges::Checker {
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

fn of_dumps(options: &Options, validator: Validator) -> Result<Vec<Finding>> {
    if options.emit.is_some() || options.latencies.is_some() || options.proving.rtl.is_some() {
        return Err(Error::usage("--emit, --latencies and --rtl are for two files"));
    }
    let (source, folder) =
        options.after.as_ref().map_or((None, &options.before), |folder| (Some(&*options.before), folder));
    let (mut checks, notes) = super::dumps::check(validator, source, folder, options.common.kernel.as_deref())?;
    checks[0].notes.extend(notes);
    let found = |check: Check| {
        let pass = check.pass.clone().unwrap_or_default();
        Finding::new(check, pass)
    };
    Ok(checks.into_iter().map(found).collect())
}
