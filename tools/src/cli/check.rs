//! `cgra-tv check`.

use std::path::{Path, PathBuf};

use cgra_tv_core::circuit::Obligation;
use cgra_tv_core::coreir::Latencies;
use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::fabric::Architecture;
use cgra_tv_core::report::{self, Check};
use cgra_tv_core::text::Text;
use cgra_tv_dialects::{Artefact, Body, Stage};
use cgra_tv_validate::{Rtl, Validator};
use itertools::Itertools;
use rayon::prelude::*;

use super::aha::{self, Checker, RouteFiles};
use super::build_folder::{BuildFolder, Unchecked};
use super::file::File;
use super::usage::Usage;
use super::{Common, Proving, chain, summary};
use crate::baseline::Baseline;
use crate::html::{self, Family, Placed, Remarks, Step, Subject};
use crate::{step, terminal, waveform};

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
    let (architecture, prover) = (&super::architecture(common.arch.as_deref())?, &options.proving.prover()?);
    let functions = &step::function_options(semantics.as_deref(), options.may_alias, options.unroll)?;
    let baseline = Baseline::read(options.baseline.as_deref())?;
    let mut explaining = options.explaining.options()?;
    explaining.keeps_problem = sequel.is_some();
    explaining.waivers.may_name_values = after.as_ref().is_some_and(|after| !after.is_dir());
    let explaining = &explaining;
    let validator = Validator {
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

fn of_bridge(options: &Options, Validator { prover, explaining, .. }: Validator) -> Result<Vec<Finding>> {
    let Options { emit, latencies, semantics, proving, common, .. } = options;
    if [emit, latencies, semantics, &proving.rtl, &common.arch].iter().any(|path| path.is_some()) {
        return Err(Error::usage("--emit, --latencies, --semantics, --rtl and --arch are not for a bridge"));
    }
    let checker = cgra_tv_bridges::Checker { prover, explaining, is_whole: false, only: common.kernel.as_slice() };
    let checks = match &options.after {
        Some(after) => checker.check(&[after], Some(&options.before))?,
        None => checker.check(&[&options.before], None)?,
    };
    let found = |check| Finding {
        pass: super::bridge::name(&check).into(),
        check,
        obligation: None,
        suffix: String::new(),
        setting: Setting::default(),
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
    let found = |check: Check| Finding {
        setting: Setting::default(),
        pass: check.pass.clone().unwrap_or_default(),
        check,
        obligation: None,
        suffix: String::new(),
    };
    Ok(checks.into_iter().map(found).collect())
}

fn of_files(options: &Options, [before_file, after_file]: [&Path; 2], validator: Validator) -> Result<Vec<Finding>> {
    let architecture = validator.architecture;
    let texts = [Text::read(before_file)?, Text::read(after_file)?];
    if texts.iter().any(|text| aha::is_netlist(text) || aha::is_route(text)) {
        let [packed, route] = texts;
        let files = RouteFiles::find(packed, route)?;
        return of_aha(options, validator, |checker| Ok(vec![checker.route(&files, |_| Ok(()))?]));
    }
    let (before, after) = rayon::join(|| File::parse(&texts[0], architecture), || File::parse(&texts[1], architecture));
    let (before, after) = (before?, after?);
    // A whole design also holds its kernels, for a file of kernels or for `--kernel`.
    let wants_kernels = before.is_coreir() && (!before.is_whole_design() || options.common.kernel.is_some());
    if after.is_whole_design() && !wants_kernels {
        return of_aha(options, validator, |checker| Ok(vec![checker.design(Some(&before), after.text, None)?]));
    }
    let latency_text = options.latencies.as_deref().map(Text::read).transpose()?;
    let latencies = latency_text.as_ref().map(Latencies::parse).transpose()?;
    if latencies.is_some() && !after.is_coreir() {
        return Err(Error::usage("--latencies is for CoreIR; our own stages state their timing"));
    }
    let validator = Validator { latencies: latencies.as_ref(), ..validator };
    let pairs = pairs(&before, &after, options.common.kernel.as_deref())?;
    let mut rtl = options.proving.rtl.as_deref().map(|folder| Rtl::open(folder, validator)).transpose()?;
    let bitstream = |name: &str| match after.kernel(name)?.body {
        Body::Bitstream(bitstream) => Ok(bitstream),
        _ => Err(Error::in_file(after_file, "--rtl needs a bitstream here")),
    };
    let loaded: Vec<_> =
        pairs.iter().filter_map(|pair| pair.1).filter(|_| rtl.is_some()).map(bitstream).try_collect()?;
    let progress = crate::progress::bar(pairs.len());
    let examine = |&(name, counterpart): &(&str, Option<&str>)| {
        progress.set_message(name.to_string());
        let finding = examine(options, validator, (&before, name), (&after, counterpart));
        progress.inc(1);
        finding
    };
    let findings: Vec<Result<Vec<Finding>>> = pairs.par_iter().with_max_len(1).map(examine).collect();
    let mut findings: Vec<Finding> = findings.into_iter().flatten_ok().try_collect()?;
    let mut systems = Vec::new();
    if let Some(rtl) =
        rtl.as_mut().filter(|_| findings.iter().all(|finding| finding.check.verdict != report::Verdict::Refuted))
    {
        progress.set_message("rtl");
        for bitstream in &loaded {
            let (check, pass) = (rtl.check(bitstream)?, super::rtl::CULPRIT.into());
            findings.push(Finding {
                check,
                pass,
                setting: Setting::default(),
                obligation: None,
                suffix: String::new(),
            });
        }
        systems = options.emit.as_ref().map_or(Ok(Vec::new()), |_| rtl.systems())?;
    }
    options.emit.iter().try_for_each(|folder| emit(folder, &findings, &systems))?;
    Ok(findings)
}

fn conclude(
    options: &Options,
    architecture: &Architecture,
    mut findings: Vec<Finding>,
    baseline: &Baseline,
    added: serde_json::Map<String, serde_json::Value>,
    remarks: &[Remarks],
) -> Result<u8> {
    for Finding { check, .. } in &mut findings {
        check.accepted = baseline.accepts(check);
        step::keep_reproducer(check, options.reproducer.as_deref())?;
    }
    keep_waveforms(options, &mut findings)?;
    options
        .html
        .iter()
        .try_for_each(|path| super::write_whole(path, page(options, architecture, &findings, remarks).as_bytes()))?;
    let checks = findings.iter().map(|finding| finding.check.clone()).collect_vec();
    let mut json = report::to_json(&checks);
    added.into_iter().for_each(|(key, value)| json[key] = value);
    options.json.iter().try_for_each(|path| super::write_whole(path, format!("{json:#}\n").as_bytes()))?;
    options
        .write_baseline
        .iter()
        .try_for_each(|path| super::write_whole(path, Baseline::text_for(&checks).as_bytes()))?;
    for Finding { check, pass, .. } in &findings {
        let (step, accepted) = (
            check.pass.as_ref().or(check.bridge.as_ref()).unwrap_or(&check.stage),
            if check.accepted { "; in the baseline" } else { "" },
        );
        terminal::say(&format!(
            "{:8}{} ({step}, {:.3} s{accepted})",
            check.verdict.to_string(),
            check.name,
            check.seconds
        ));
        summary::print_notes([check]);
        summary::print_failure(check, pass);
    }
    Ok(report::exit_status(&checks))
}

fn keep_waveforms(options: &Options, findings: &mut [Finding]) -> Result<()> {
    let first = options.vcd.clone().or(options.html.as_deref().map(waveform::beside));
    let mut earlier = 0;
    for Finding { check, .. } in findings.iter_mut().filter(|own| first.is_some() || own.check.stage == "rtl") {
        waveform::keep(check, |text| waveform::write(first.as_deref(), earlier, text))?;
        earlier += usize::from(check.vcd.is_some());
    }
    Ok(())
}

fn page(options: &Options, architecture: &Architecture, findings: &[Finding], remarks: &[Remarks]) -> String {
    if super::bridge::is_bridge(&options.before) {
        return html::dashboard(&findings.iter().map(|finding| finding.check.clone()).collect_vec());
    }
    let groups = findings.iter().into_group_map_by(|finding| &finding.check.name);
    let subjects = findings.iter().unique_by(|first| &first.check.name).map(|Finding { check, setting, .. }| Subject {
        name: &check.name,
        family: setting.family,
        start: setting.start.filter(|_| check.stage != "source").map_or("before".into(), |stage| stage.to_string()),
        steps: groups[&check.name].iter().map(|Finding { check, pass, .. }| Step { check, pass }).collect(),
        unchecked: setting.unchecked.clone(),
        figures: setting
            .placed
            .iter()
            .flat_map(|own| Usage::default().after(&own.design, architecture).figures())
            .collect(),
        placed: setting.placed.as_ref(),
    });
    let files = [&options.before].into_iter().chain(&options.after).map(|path| path.display()).join(" ");
    html::report(&format!("check {files}"), remarks, &subjects.collect_vec(), architecture)
}

/// Each kernel of `before`, with its counterpart if it has one.
fn pairs<'a>(before: &'a File, after: &'a File, chosen: Option<&str>) -> Result<Vec<(&'a str, Option<&'a str>)>> {
    let later = after.select(None)?;
    // Where a file holds both, the plain name is still unmapped.
    let counterpart = |name: &str| {
        let mapped = later.iter().find(|other| after.is_coreir() && other.strip_suffix("_mapped") == Some(name));
        mapped.or_else(|| later.iter().find(|&&other| other == name)).copied()
    };
    let mut pairs = before.select(chosen)?.into_iter().map(|name| (name, counterpart(name))).collect_vec();
    if pairs.iter().all(|(_, counterpart)| counterpart.is_none()) {
        let [ours, theirs] = [pairs.iter().map(|pair| pair.0).collect(), later]
            .map(|names: Vec<&str>| names.iter().map(|name| name.escape_debug()).join(", "));
        let message = format!(
            "no function or kernel in common: {} has {ours}, and {} has {theirs}",
            before.text.name(),
            after.text.name()
        );
        return Err(Error::usage(message));
    }
    pairs.retain(|(_, counterpart)| counterpart.is_some() || !after.is_one_design());
    Ok(pairs)
}

/// One for each link of an application, and none for a private function that is gone.
fn examine(
    options: &Options,
    validator: Validator,
    (before, name): (&File, &str),
    (after, counterpart): (&File, Option<&str>),
) -> Result<Vec<Finding>> {
    let after_file = Path::new(after.text.name());
    let stage = if after.is_coreir() { Stage::Mapped } else { Stage::Source };
    let mut finding = Finding {
        setting: Setting::default(),
        check: Check::absent(name, stage),
        pass: format!("the compiler of {}", after.text.name()),
        obligation: None,
        suffix: String::new(),
    };
    let (earlier, later) = (before.kernel(name), counterpart.map(|name| after.kernel(name)).transpose());
    if let (Ok(earlier), Ok(Some(later)), Some(_)) = (&earlier, &later, &options.html) {
        finding.setting = Setting {
            start: Some(earlier.stage()),
            family: Family::of(earlier.is_application()),
            unchecked: Vec::new(),
            placed: chain::placed([(earlier, &options.before), (later, after_file)], validator),
        };
    }
    match (earlier, later) {
        (Ok(earlier), Ok(None)) if earlier.is_private() => return Ok(Vec::new()),
        (Ok(earlier), Ok(Some(later)))
            if later.stage() == Stage::Source && earlier.is_part_of_callers(|_| options.common.kernel.is_none()) =>
        {
            return Ok(Vec::new());
        }
        (Ok(_), Ok(None)) => {}
        (Ok(earlier), Ok(Some(later))) if earlier.is_application() && later.is_application() => {
            let found = |chain::Link { check, stages, transcript }| Finding {
                setting: Setting::default(),
                suffix: format!(".{}", check.stage),
                check,
                pass: culprit(&earlier, stages).unwrap_or(finding.pass.clone()),
                obligation: transcript
                    .filter(|script| !script.is_empty())
                    .map(|smtlib| Obligation { smtlib, btor2: None }),
            };
            let links = chain::prove(validator, &earlier, &later, after_file, options.emit.is_some())?;
            let is_left = |stage: &Stage| *stage <= later.stage() && links.iter().all(|link| link.stages[1] < *stage);
            let unchecked = earlier.later_stages().into_iter().filter(is_left).map(|stage| stage.to_string()).collect();
            let mut findings = links.into_iter().map(found).collect_vec();
            findings[0].setting = Setting { unchecked, ..finding.setting };
            return Ok(findings);
        }
        (Ok(earlier), Ok(Some(later))) => {
            finding.check = validator.check(&earlier, &later, |comparison| {
                finding.obligation = options.emit.as_ref().map(|_| comparison.obligation())
            })?;
            summary::add_replay(
                &mut finding.check,
                after_file,
                counterpart.filter(|_| after.names().len() > 1),
                options.latencies.as_deref(),
                &options.common,
            );
            finding.pass = culprit(&earlier, [earlier.stage(), later.stage()])
                .filter(|_| !after.is_coreir())
                .unwrap_or(finding.pass);
        }
        (earlier, later) => {
            let verdicts: Vec<Check> =
                [earlier.err(), later.err()].into_iter().flatten().map(Check::from_error).try_collect()?;
            finding.check = verdicts[0].clone();
            (finding.check.name, finding.check.stage) = (name.into(), stage.to_string());
        }
    }
    Ok(vec![finding])
}

/// The passes of ours that take `design` from one stage to another.
fn culprit(design: &Artefact, [from, to]: [Stage; 2]) -> Option<String> {
    match design.later_stages().into_iter().filter(|&stage| from < stage && stage <= to).map(Stage::pass).collect_vec()
        [..]
    {
        [] => None,
        [only] => Some(only.into()),
        [first, .., last] => Some(format!("a pass from {first} to {last}")),
    }
}

/// `systems` are the tiles of the Verilog, by name.
fn emit(folder: &Path, findings: &[Finding], systems: &[(String, String)]) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(|error| Error::in_file(folder, error))?;
    for finding in findings {
        let Some(Obligation { smtlib, btor2 }) = &finding.obligation else { continue };
        let path = |extension: &str| {
            folder.join(format!("{}{}.{extension}", super::file_name(&finding.check.name), finding.suffix))
        };
        super::write_whole(&path("smt2"), smtlib.as_bytes())?;
        btor2.iter().try_for_each(|text| super::write_whole(&path("btor2"), text.as_bytes()))?;
    }
    systems.iter().try_for_each(|(name, text)| {
        super::write_whole(&folder.join(format!("rtl.{}.btor2", super::file_name(name))), text.as_bytes())
    })
}
