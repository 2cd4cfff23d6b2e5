//! `cgra-tv check`: its options, and which kind of check its arguments ask for.

mod page;
mod paths;
mod results;

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use cgra_tv_explain::condition;
use cgra_tv_explain::report::Check;
use cgra_tv_fabric::Architecture;
use cgra_tv_import::Artefact;
use cgra_tv_ir::assume::{Assumptions, Skips};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_lower::Lowering;
use cgra_tv_solve::Prover;
use cgra_tv_validate::build_folder::BuildFolder;
use cgra_tv_validate::dumps::{self, Dumps};
use cgra_tv_validate::request::{Report, Request};
use cgra_tv_validate::{FunctionOptions, Validator, files, fingerprint, whole_design};

use super::{Common, MAX_UNROLL, Proving, bridge, is_same_file};
use crate::baseline::Baseline;
use crate::explaining::{self, Explaining};
use crate::{outcome, progress};

pub use self::results::Additions;

#[derive(clap::Args)]
pub struct Options {
    /// MLIR, CoreIR JSON, a Halide .stmt, a bitstream or a design.packed; or alone, a whole design or a build folder of
    /// AHA's, a bridge.toml, or a folder of --mlir-print-ir-tree-dir
    before: PathBuf,
    /// The same kernels, at the same stage or a later one; a design.route; such a folder; or a mapping of Neura or OpenEdgeCGRA
    after: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
    /// MetaMapper's latency file for AFTER [default: latencies are inferred]
    #[arg(long, value_name = "FILE")]
    latencies: Option<PathBuf>,
    /// For OpenEdgeCGRA: how the host passes the arguments and finds the results
    #[arg(long, value_name = "FILE")]
    binding: Option<PathBuf>,
    #[command(flatten)]
    proving: Proving,
    #[command(flatten)]
    explaining: Explaining,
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
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_UNROLL)))]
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

/// The options, with all that they name for reading, apart from the two sides.
pub struct Session<'a> {
    options: &'a Options,
    /// A further file that the command reads.
    other_input: Option<&'a Path>,
    build: Option<BuildFolder>,
    assumptions: Assumptions,
    skips: Skips,
    prover: Prover,
    architecture: Architecture,
    functions: FunctionOptions,
    baseline: Baseline,
    pub explaining: condition::Options,
}

pub fn check(options: &Options) -> Result<u8> {
    let session = Session::open(options, None)?;
    let report = session.check()?;
    session.conclude(report, Additions::default())
}

impl Options {
    fn last_side(&self) -> &Path {
        self.after.as_ref().unwrap_or(&self.before)
    }

    /// What comes before a folder.
    fn source(&self) -> Option<&Path> {
        self.after.as_ref().map(|_| &*self.before)
    }
}

impl<'a> Session<'a> {
    pub fn open(options: &'a Options, other_input: Option<&'a Path>) -> Result<Self> {
        let build = BuildFolder::find(options.last_side())?;
        options.refuse_overwriting(build.as_ref(), other_input)?;
        let granting = &options.proving.solving.granting;
        let (assumptions, skips) = (granting.assumptions()?, granting.skips());
        outcome::refuse_contradiction(&assumptions, options.may_alias)?;
        let prover = options.proving.prover()?;
        let (ours, neura) = super::either_architecture(options.common.arch.as_deref())?;
        let architecture = super::architecture_within(ours, prover.timeout())?;
        let functions = super::function_options(options.semantics.as_deref(), options.may_alias, options.unroll)?;
        let functions = FunctionOptions { neura, ..functions };
        let baseline = Baseline::read(options.baseline.as_deref())?;
        let mut explaining = options.explaining.options(&assumptions)?;
        explaining.waivers.may_name_values = options.after.as_ref().is_some_and(|after| !after.is_dir());
        Ok(Self {
            options,
            other_input,
            build,
            assumptions,
            skips,
            prover,
            architecture,
            functions,
            baseline,
            explaining,
        })
    }

    pub fn validator(&self) -> Validator<'_> {
        let Self { architecture, prover, assumptions, skips, functions, explaining, .. } = self;
        Validator {
            architecture,
            prover,
            assumptions,
            skips,
            approximate: self.options.common.approximate,
            latencies: None,
            is_one_step: false,
            functions,
            explaining,
        }
    }

    pub fn check(&self) -> Result<Report> {
        let mut report = self.check_by_kind()?;
        report.complete(&self.options.last_side().to_string_lossy(), &self.assumptions);
        explaining::require_used(&self.explaining, report.checks.iter())?;
        self.fill_fingerprints(&mut report.checks);
        Ok(report)
    }

    fn check_by_kind(&self) -> Result<Report> {
        let (options, validator) = (self.options, self.validator());
        let toward = |last: &Artefact| Lowering::new(validator.architecture, validator.approximate).toward(last);
        let as_today = |present: &Artefact, stage, last: &Artefact| toward(last).lower(present, stage);
        let as_written =
            |present: &Artefact, stage, last: &Artefact| toward(last).planning_as_written().lower(present, stage);
        let request = &Request {
            kernel: options.common.kernel.as_deref(),
            latencies: options.latencies.as_deref(),
            rtl: options.proving.rtl.as_deref(),
            binding: options.binding.as_deref(),
            architecture_file: options.common.arch.as_deref(),
            guesses: &[&as_today, &as_written],
            progress: progress::for_validator,
        };
        match (&self.build, &options.after) {
            (_, after) if request.binding.is_some() && after.as_ref().is_none_or(|own| own.is_dir()) => {
                Err(Error::usage("--binding is for two files"))
            }
            _ if bridge::is_bridge(&options.before) => self.check_bridge(),
            (Some(folder), _) => folder.check(validator, request, options.source()),
            _ if options.last_side().is_dir() => self.check_dumps(request),
            (None, Some(after)) => files::check(validator, request, [&options.before, after]),
            (None, None) => whole_design::check(validator, request, &options.before),
        }
    }

    fn check_bridge(&self) -> Result<Report> {
        let Self { options, prover, assumptions, skips, explaining, .. } = self;
        let Options { latencies, semantics, proving, common, .. } = options;
        if [latencies, semantics, &proving.rtl, &common.arch].iter().any(|path| path.is_some()) {
            return Err(Error::usage("--latencies, --semantics, --rtl and --arch are not for a bridge"));
        } else if options.may_alias || options.unroll.is_some() || common.approximate {
            return Err(Error::usage("--may-alias, --unroll and --approximate are not for a bridge"));
        }
        let only = common.kernel.as_slice();
        let checker =
            cgra_tv_validate::bridge::Checker { prover, assumptions, skips, explaining, is_whole: false, only };
        let checks = checker.check(&[options.last_side()], options.source())?;
        let unchecked = bridge::skipped(&checks, &proving.solving.granting);
        Ok(Report { checks, unchecked, ..Report::default() })
    }

    fn check_dumps(&self, request: &Request) -> Result<Report> {
        if request.latencies.is_some() || request.rtl.is_some() {
            return Err(Error::usage("--latencies and --rtl are for two files"));
        }
        let (options, source) = (self.options, self.options.source());
        let is_named = |file: &Path| {
            let others = [options.baseline.as_deref(), source, self.other_input].into_iter().flatten();
            options.settings().chain(options.outputs()).chain(others).any(|named| is_same_file(named, file))
        };
        dumps::check(self.validator(), request, &Dumps { folder: options.last_side(), source, is_named: &is_named })
    }

    /// An undecided check whose sides have no fingerprint gets that of all the files that are compared.
    fn fill_fingerprints(&self, checks: &mut [Check]) {
        // A bridge's own file does not hold its implementation.
        if bridge::is_bridge(&self.options.before) {
            return;
        }
        let files = || self.options.compared_files(self.build.as_ref());
        let of_files = LazyCell::new(|| fingerprint::of_files(files().iter().map(PathBuf::as_path)));
        for check in checks.iter_mut().filter(|check| check.is_undecided()) {
            check.fingerprint.get_or_insert_with(|| String::clone(&of_files));
        }
    }
}
