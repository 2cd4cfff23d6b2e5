//! `cgra-tv compile`: its options, its output folder and its report.

mod host;

use std::path::{Path, PathBuf};
use std::time::Duration;

use cgra_tv_check::Status;
use cgra_tv_dialects::Stage;
use cgra_tv_explain::report::{self, Check};
use cgra_tv_fabric::Bitstream;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::text::Text;
use cgra_tv_lower::Lowering;
use cgra_tv_solve::Prover;
use cgra_tv_validate::file::File;
use cgra_tv_validate::unchecked::{STAGE as UNCHECKED, Unchecked, list_grants, nothing_checked};
use cgra_tv_validate::{Rtl, Validator};
use indicatif::ProgressBar;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::publish::{self, Staging};
use super::usage::Usage;
use super::{Common, Proving, summary};
use crate::html::{self, Placed, Subject};
use crate::{outcome, terminal, unchecked};

#[derive(clap::Args)]
pub struct Options {
    /// MLIR functions over arith, affine and memref, CoreIR JSON kernels, or a Halide .stmt
    source: PathBuf,
    /// The folder for the stages, the bitstream and the report
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    common: Common,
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
    checks: Vec<Check>,
    #[serde(skip)]
    stages: Vec<Stage>,
    #[serde(skip)]
    skipped: Vec<Unchecked>,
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
}

pub fn compile(options: &Options) -> Result<u8> {
    let prover = &options.proving.prover()?;
    let architecture = &super::architecture_within(options.common.arch.as_deref(), prover.timeout())?;
    let (text, approximate) = (Text::read(&options.source)?, options.common.approximate);
    let source = File::parse(&text, architecture)?;
    let names = source.select(options.common.kernel.as_deref())?;
    let assumptions = &options.proving.solving.granting.assumptions()?;
    let (functions, explaining) = (
        &Default::default(),
        &crate::explaining::Explaining { explain: options.explain, ..Default::default() }.options(assumptions)?,
    );
    let validator = Validator {
        architecture,
        prover,
        assumptions,
        skips: &options.proving.solving.granting.skips(),
        approximate,
        latencies: None,
        is_one_step: true,
        functions,
        explaining,
    };
    // A folder that holds no Verilog is refused before the work begins.
    options.proving.rtl.iter().try_for_each(|folder| Rtl::open(folder, validator).map(drop))?;
    let inputs = [&options.source].into_iter().chain(&options.common.arch).map(PathBuf::as_path).collect_vec();
    let staging = Staging::new(&options.output, "compile", &inputs)?;
    let compiler = Compiler {
        options,
        lowering: Lowering::new(architecture, approximate),
        validator,
        staging: &staging,
        progress: crate::progress::bar(names.len() * Stage::LOWERED.len()),
    };
    let folder = |name: &str| if names.len() > 1 { PathBuf::from(super::file_name(name)) } else { PathBuf::new() };
    let kernels: Vec<Result<Compiled>> = names
        .par_iter()
        .with_max_len(1)
        .map(|name| host::compile(&compiler, source.kernel(name)?, &folder(name)))
        .collect();
    drop(compiler);
    let mut kernels: Vec<Compiled> = kernels.into_iter().try_collect()?;
    for kernel in &mut kernels {
        options.proving.rtl.iter().try_for_each(|folder| kernel.prove_verilog(folder, validator))?;
        if kernel.checks.is_empty() && !options.no_validate {
            kernel.checks.push(nothing_checked(&kernel.name));
        }
        kernel.checks.iter_mut().for_each(|check| list_grants(check, assumptions));
    }
    let mut saved: Vec<Result<()>> = Vec::new();
    for Compiled { name, checks, .. } in &mut kernels {
        let Some(check) = checks.last_mut() else { continue };
        let file = folder(name).join(if check.stage == "rtl" { publish::RTL_WAVEFORM } else { publish::WAVEFORM });
        saved.push(crate::waveform::keep(check, |text| staging.put(&file, text).map(|()| options.output.join(&file))));
    }
    let skipped = kernels.iter().flat_map(|kernel| kernel.skipped.clone()).unique().collect_vec();
    let (context, subjects) = (format!("compile {}", text.name()), kernels.iter().map(Compiled::subject).collect_vec());
    let page = html::report(&context, &[unchecked::remarks(&skipped)], &subjects, architecture);
    saved.push(staging.put(Path::new(publish::PAGE), &page));

    let checks = kernels.iter().flat_map(|kernel| kernel.checks.clone()).collect_vec();
    let status = if options.no_validate { 0 } else { report::exit_status(&checks) };
    let mut json = report::to_json(&checks);
    json["validated"] = (!options.no_validate).into();
    unchecked::add_scope(&mut json, &assumptions.list(), &skipped);
    json["architecture"] = architecture.hash().into();
    json["kernels"] = serde_json::json!(kernels);
    let published = saved.into_iter().collect::<Result<()>>().and_then(|()| staging.publish(json, status == 0));
    // A failure is shown whatever became of the files.
    if published.is_ok() || status != 0 {
        kernels.iter().for_each(Compiled::print);
    }
    options.proving.solving.granting.warn_of_unused(&skipped);
    outcome::despite(status, published.and_then(|()| options.proving.solving.emitting.write(&checks)))
}

impl Compiled {
    fn seconds(&self) -> f64 {
        self.checks.iter().map(|check| check.seconds).sum()
    }

    /// All the proofs of a design share one time limit. The time that the lowerings take does not count.
    fn with_time_left(&self, prover: &Prover) -> Prover {
        let spent = Duration::from_secs_f64(self.seconds() / prover.backends().len() as f64);
        prover.within(prover.timeout().saturating_sub(spent))
    }

    fn prove_verilog(&mut self, folder: &Path, validator: Validator) -> Result<()> {
        match &self.bitstream {
            _ if validator.skips.names("rtl") => self.skipped.push(Unchecked::on_request("rtl")),
            None => self.skipped.push(Unchecked::new("rtl", "there is no proved bitstream")),
            Some(bitstream) => {
                let _progress = crate::progress::bar(1).with_message(format!("{}: proving rtl", self.name));
                let prover = &self.with_time_left(validator.prover).started();
                let validator = Validator { prover, ..validator };
                self.checks.push(validator.check_verilog(&mut Rtl::open(folder, validator)?, bitstream)?);
            }
        }
        Ok(())
    }

    fn unchecked_stages(&self) -> Vec<String> {
        let is_checked = |stage: &String| self.checks.iter().any(|check| check.stage == *stage);
        self.stages.iter().map(Stage::to_string).filter(|stage| !is_checked(stage)).collect()
    }

    fn subject(&self) -> Subject<'_> {
        Subject {
            name: &self.name,
            family: html::Family::of(self.stages.contains(&Stage::Memory)),
            start: Stage::Source.to_string(),
            checks: self.checks.iter().collect(),
            unchecked: self.unchecked_stages(),
            figures: if self.placed.is_some() { self.usage.figures() } else { Vec::new() },
            placed: self.placed.as_ref(),
        }
    }

    fn print(&self) {
        let Self { name, usage: resources, checks, .. } = self;
        let seconds = self.seconds();
        let exception = match &self.skipped[..] {
            [] => String::new(),
            skipped => format!(", but for the skipped {}", skipped.iter().map(|own| &own.stage).format(", ")),
        };
        terminal::say(&match (checks.last(), report::overall(checks)) {
            (None, _) => format!("not validated: {name} ({resources})"),
            (_, Status::Proved) => {
                format!("proved  {name}{exception} ({} stages, {seconds:.3} s; {resources})", checks.len())
            }
            (Some(last), verdict) if last.stage == UNCHECKED => format!("{:8}{name}", verdict.to_string()),
            (Some(last), verdict) => format!("{:8}{name} (at the {} stage)", verdict.to_string(), last.stage),
        });
        summary::print_grants(checks);
        summary::print_notes(checks);
        self.skipped.iter().for_each(|skipped| terminal::say(&skipped.to_string()));
        self.approximations
            .iter()
            .filter(|_| checks.is_empty())
            .for_each(|note| terminal::say(&format!("  note: {note}")));
        checks.iter().for_each(|check| summary::print_failure(check, &check.culprit));
    }
}
