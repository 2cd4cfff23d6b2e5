//! `cgra-tv compile`: its options, its output folder and its report.

mod host;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use cgra_tv_check::Status;
use cgra_tv_dialects::Stage;
use cgra_tv_explain::report;
use cgra_tv_fabric::Bitstream;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::text::Text;
use cgra_tv_lower::Lowering;
use cgra_tv_solve::Prover;
use cgra_tv_validate::file::File;
use cgra_tv_validate::request::Report;
use cgra_tv_validate::unchecked::STAGE as UNCHECKED;
use cgra_tv_validate::{Rtl, Validator, verilog};
use indicatif::ProgressBar;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::publish::{self, Staging};
use super::usage::Usage;
use super::{Common, Proving, output, summary};
use crate::explaining::Explaining;
use crate::html::misfit::{self, Misfit};
use crate::html::{self, Placed, Subject};
use crate::{outcome, progress, terminal, unchecked, waveform};

#[derive(clap::Args)]
pub struct Options {
    /// MLIR functions over arith, affine and memref, CoreIR JSON kernels, or a Halide .stmt
    source: PathBuf,
    /// The folder for the stages, the bitstream and the report
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    common: Common,
    /// Give the busiest loop nest this many lanes or multipliers, as far as the array holds them
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..=4096))]
    parallel: Option<u32>,
    /// Also write the report's page to this file; for a design that does not fit, a page of what needs what
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Prove nothing
    #[arg(long, conflicts_with_all = ["rtl", "emit"])]
    no_validate: bool,
    #[command(flatten)]
    proving: Proving,
    /// Spend up to 20 s on explaining each failure
    #[arg(long)]
    explain: bool,
}

/// What became of one kernel.
#[derive(Default, Serialize)]
struct Compiled {
    name: String,
    #[serde(flatten)]
    usage: Usage,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    approximations: Vec<String>,
    #[serde(skip)]
    report: Report,
    #[serde(skip)]
    stages: Vec<Stage>,
    /// Inside the output folder.
    #[serde(skip)]
    folder: PathBuf,
    #[serde(skip)]
    bitstream: Option<Bitstream>,
    /// The last stage that has tiles.
    #[serde(skip)]
    placed: Option<Placed>,
}

struct Compiler<'a> {
    options: &'a Options,
    lowering: Lowering<'a>,
    validator: Validator<'a>,
    staging: &'a Staging,
    progress: ProgressBar,
    misfits: Mutex<Vec<Misfit>>,
}

impl Options {
    fn context(&self) -> String {
        format!("compile {}", self.source.display())
    }

    fn write_page(&self, page: &str) -> Result<()> {
        self.html.iter().try_for_each(|file| output::write_whole(file, page.as_bytes()))
    }
}

pub fn compile(options: &Options) -> Result<u8> {
    let (prover, granting) = (&options.proving.prover()?, &options.proving.solving.granting);
    let architecture = &super::architecture_within(options.common.arch.as_deref(), prover.timeout())?;
    let text = Text::read(&options.source)?;
    let source = File::parse(&text, architecture)?;
    let names = source.select(options.common.kernel.as_deref())?;
    let assumptions = &granting.assumptions()?;
    let validator = Validator {
        architecture,
        prover,
        assumptions,
        skips: &granting.skips(),
        approximate: options.common.approximate,
        latencies: None,
        is_one_step: true,
        functions: &Default::default(),
        explaining: &Explaining { explain: options.explain, ..Explaining::default() }.options(assumptions)?,
    };
    // A folder that holds no Verilog is refused before the work begins.
    options.proving.rtl.iter().try_for_each(|folder| Rtl::open(folder, validator).map(drop))?;
    let inputs = [&options.source].into_iter().chain(&options.common.arch).map(PathBuf::as_path).collect_vec();
    if let Some(page) = &options.html {
        super::refuse_overwriting(page, inputs.iter().copied())?;
        publish::our_names().try_for_each(|name| super::refuse_sharing(&[page, &options.output.join(name)]))?;
    }
    let staging = Staging::new(&options.output, "compile", &inputs)?;

    let mut kernels = compile_kernels(options, validator, &staging, &source, &names)?;
    for kernel in &mut kernels {
        options.proving.rtl.iter().try_for_each(|folder| kernel.prove_verilog(folder, validator))?;
        if !options.no_validate {
            kernel.report.complete(&kernel.name, assumptions);
        }
    }
    conclude(options, validator, staging, kernels)
}

/// With several kernels, each gets a folder of its own.
fn compile_kernels(
    options: &Options,
    validator: Validator,
    staging: &Staging,
    source: &File,
    names: &[&str],
) -> Result<Vec<Compiled>> {
    let lowering = Lowering::new(validator.architecture, validator.approximate).in_parallel(options.parallel);
    let progress = progress::bar(names.len() * Stage::LOWERED.len());
    let compiler = Compiler { options, lowering, validator, staging, progress, misfits: Mutex::default() };
    let compile = |name: &&str| {
        let folder = if names.len() > 1 { PathBuf::from(super::file_name(name)) } else { PathBuf::new() };
        host::compile(&compiler, source, source.kernel(name)?, folder)
    };
    // All are compiled before the first error is taken, so that it does not depend on the threads.
    let kernels: Vec<Result<Compiled>> = names.par_iter().with_max_len(1).map(compile).collect();
    let (kernels, misfits) =
        (kernels.into_iter().collect::<Result<Vec<_>>>(), compiler.misfits.lock().expect("no holder panics"));
    if let Some(own) = misfits.iter().find(|own| kernels.as_ref().err() == Some(&own.error)) {
        options
            .write_page(&misfit::page(&options.context(), own, source.text))
            .unwrap_or_else(|error| outcome::complain_of(&error));
    }
    kernels
}

/// Publishes the files and prints the verdicts. Gives the exit status.
fn conclude(options: &Options, validator: Validator, staging: Staging, mut kernels: Vec<Compiled>) -> Result<u8> {
    let mut saved = kernels.iter_mut().map(|kernel| kernel.keep_waveform(&staging, &options.output)).collect_vec();
    let skipped = kernels.iter().flat_map(|kernel| kernel.report.unchecked.clone()).unique().collect_vec();
    let (context, subjects) = (options.context(), kernels.iter().map(Compiled::subject));
    let speeds = kernels.iter().filter_map(|kernel| Some(format!("{}: {}", kernel.name, kernel.usage.speed()?)));
    let remarks = [unchecked::remarks(&skipped), html::Remarks { heading: "Speed", lines: speeds.collect() }];
    let page = html::report(&context, &remarks, &subjects.collect_vec(), validator.architecture);
    saved.push(staging.put(Path::new(publish::PAGE), &page));

    let checks = kernels.iter().flat_map(|kernel| kernel.report.checks.clone()).collect_vec();
    let status = if options.no_validate { 0 } else { report::exit_status(&checks) };
    let mut json = report::to_json(&checks);
    json["validated"] = (!options.no_validate).into();
    unchecked::add_scope(&mut json, &validator.assumptions.list(), &skipped);
    json["architecture"] = validator.architecture.hash().into();
    json["kernels"] = serde_json::json!(kernels);
    let published = saved.into_iter().collect::<Result<()>>().and_then(|()| staging.publish(json, status == 0));
    // A failure is shown whatever became of the files.
    if published.is_ok() || status != 0 {
        kernels.iter().for_each(Compiled::print);
    }
    let solving = &options.proving.solving;
    solving.granting.warn_of_unused(&skipped);
    outcome::despite(
        status,
        published.and_then(|()| options.write_page(&page)).and_then(|()| solving.emitting.write(&checks)),
    )
}

impl Compiled {
    fn seconds(&self) -> f64 {
        self.report.checks.iter().map(|check| check.seconds).sum()
    }

    /// All the proofs of a design share one time limit. The time that the lowerings take does not count.
    fn with_time_left(&self, prover: &Prover) -> Prover {
        let spent = Duration::from_secs_f64(self.seconds() / prover.backends().len() as f64);
        prover.within(prover.timeout().saturating_sub(spent))
    }

    fn prove_verilog(&mut self, folder: &Path, validator: Validator) -> Result<()> {
        let _progress = progress::bar(1).with_message(format!("{}: proving rtl", self.name));
        let validator = Validator { prover: &self.with_time_left(validator.prover).started(), ..validator };
        verilog::check_compiled(validator, folder, self.bitstream.as_ref(), &mut self.report)
    }

    fn keep_waveform(&mut self, staging: &Staging, output: &Path) -> Result<()> {
        let Some(check) = self.report.checks.last_mut() else { return Ok(()) };
        let file = self.folder.join(if check.stage == "rtl" { publish::RTL_WAVEFORM } else { publish::WAVEFORM });
        waveform::keep(check, |text| staging.put(&file, text).map(|()| output.join(&file)))
    }

    fn unchecked_stages(&self) -> Vec<String> {
        let is_checked = |stage: &String| self.report.checks.iter().any(|check| check.stage == *stage);
        self.stages.iter().map(Stage::to_string).filter(|stage| !is_checked(stage)).collect()
    }

    fn subject(&self) -> Subject<'_> {
        Subject {
            schedule: None,
            name: &self.name,
            family: html::Family::of(self.stages.contains(&Stage::Memory)),
            start: Stage::Source.to_string(),
            checks: self.report.checks.iter().collect(),
            unchecked: self.unchecked_stages(),
            figures: if self.placed.is_some() { self.usage.figures() } else { Vec::new() },
            placed: self.placed.as_ref(),
        }
    }

    fn headline(&self) -> String {
        let Self { name, usage, report: Report { checks, unchecked: skipped, .. }, .. } = self;
        let exception = match &skipped[..] {
            [] => String::new(),
            skipped => format!(", but for the skipped {}", skipped.iter().map(|own| &own.stage).format(", ")),
        };
        match (checks.last(), report::overall(checks)) {
            (None, _) => format!("not validated: {name} ({usage})"),
            (_, Status::Proved) => {
                format!("proved  {name}{exception} ({} stages, {:.3} s; {usage})", checks.len(), self.seconds())
            }
            (Some(last), status) if last.stage == UNCHECKED => format!("{:8}{name}", status.to_string()),
            (Some(last), status) => format!("{:8}{name} (at the {} stage)", status.to_string(), last.stage),
        }
    }

    fn print(&self) {
        let Report { checks, unchecked: skipped, .. } = &self.report;
        terminal::say(&self.headline());
        self.usage.speed().iter().for_each(|speed| terminal::say(&format!("  speed: {speed}")));
        summary::print_grants(checks);
        summary::print_notes(checks);
        skipped.iter().for_each(|skipped| terminal::say(&skipped.to_string()));
        // Otherwise they are among the notes of a check.
        if checks.is_empty() {
            self.approximations.iter().for_each(|note| terminal::say(&format!("  note: {note}")));
        }
        checks.iter().for_each(summary::print_failure);
    }
}
