//! The validators, for a compiler that is written with melior.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use cgra_tv_check::Status;
use cgra_tv_dialects::mlir;
use cgra_tv_explain::report::{self, Check};
use cgra_tv_fabric::Architecture;
use cgra_tv_import::Artefact;
use cgra_tv_ir::assume::{Assumptions, Skips};
use cgra_tv_solve::{Engine, Prover};
use cgra_tv_validate::{FunctionOptions, Validator};
use melior::ir::Module;

use crate::explaining::Explaining;
use crate::{cli, outcome, reproducer};

/// Bad input, with its place.
#[derive(Debug)]
pub struct Error(cgra_tv_ir::error::Error);

/// A copy of a module's functions, which later passes do not change.
pub struct Snapshot(Vec<Artefact>);

/// A verdict for each function. It displays as the failures, in full.
pub struct Report {
    checks: Vec<Check>,
    /// The pass, if it was not checked.
    skipped: Option<String>,
}

/// Proves that a module refines a snapshot of it.
#[derive(Default)]
pub struct Checker {
    architecture: Architecture,
    prover: Prover,
    functions: FunctionOptions,
    assumptions: Assumptions,
    skipped: Vec<String>,
}

impl Checker {
    /// For all the work on one function. The default is a minute.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { prover: Prover::new(Engine::Auto, timeout.min(Duration::from_secs(u32::MAX.into()))), ..self }
    }

    /// Grants `noalias`, `reassociation`, `small-indices`, `finite-extrema`, or a formula over the arguments such as `n >= 1`.
    pub fn with_assumption(self, what: &str) -> Result<Self, Error> {
        let granted = self.assumptions.list();
        let assumptions = Assumptions::parse(granted.iter().map(String::as_str).chain([what])).map_err(Error)?;
        Explaining::default().options(&assumptions).map_err(Error)?;
        Ok(Self { assumptions, ..self })
    }

    /// Lets this pass go unchecked. Its report is then neither proved nor refuted, and [`Report::is_skipped`] says so.
    #[must_use]
    pub fn with_skip(mut self, pass: &str) -> Self {
        self.skipped.push(pass.into());
        self
    }

    /// Looks for an overlap of memref arguments that refutes a step which is right without one.
    #[must_use]
    pub fn with_aliasing(self) -> Self {
        Self { functions: FunctionOptions { may_alias: true, ..self.functions }, ..self }
    }

    /// Takes the meanings of your own ops from an MLIR file.
    pub fn with_semantics(self, path: impl AsRef<Path>) -> Result<Self, Error> {
        let functions = cli::function_options(Some(path.as_ref()), self.functions.may_alias, None).map_err(Error)?;
        Ok(Self { functions, ..self })
    }

    /// The module must verify.
    pub fn snapshot(&self, module: &Module) -> Result<Snapshot, Error> {
        use melior::ir::operation::OperationLike;
        mlir::require_moderate(module.as_operation()).map_err(Error)?;
        if !module.as_operation().verify() {
            return Err(Error(cgra_tv_ir::error::Error::usage("the module does not verify")));
        }
        Artefact::all_in(&mlir::copy(module.as_operation()), &self.architecture).map(Snapshot).map_err(Error)
    }

    /// `pass` is who gets the blame. A failure leaves a reproducer in the temporary folder.
    pub fn check(&self, before: &Snapshot, after: &Module, pass: &str) -> Result<Report, Error> {
        let Self { architecture, prover, functions, assumptions, skipped } = self;
        let skips = &Skips::parse(skipped.iter().map(String::as_str));
        if skips.names(pass) {
            return Ok(Report { checks: Vec::new(), skipped: Some(pass.into()) });
        }
        let validator = Validator {
            architecture,
            prover,
            assumptions,
            skips,
            approximate: false,
            latencies: None,
            is_one_step: true,
            functions,
            explaining: &Explaining::default().options(assumptions).map_err(Error)?,
        };
        let mut checks = validator.check_step(&before.0, &self.snapshot(after)?.0, Some(pass)).map_err(Error)?;
        checks.iter_mut().for_each(|check| reproducer::keep(check, None));
        Ok(Report { checks, skipped: None })
    }
}

impl Report {
    /// Whether there are functions, and all are proved.
    pub fn is_proved(&self) -> bool {
        report::overall(&self.checks) == Status::Proved
    }

    /// Whether some function has a counterexample. A report may be neither proved nor refuted.
    pub fn is_refuted(&self) -> bool {
        report::overall(&self.checks) == Status::Refuted
    }

    /// Whether [`Checker::with_skip`] names its pass.
    pub fn is_skipped(&self) -> bool {
        self.skipped.is_some()
    }

    /// As `cgra-tv check --json` writes it.
    pub fn to_json(&self) -> String {
        let mut json = report::to_json(&self.checks);
        if let Some(pass) = &self.skipped {
            json["unchecked"] = serde_json::json!([{ "stage": pass, "reason": "it is skipped" }]);
        }
        format!("{json:#}")
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.checks
            .iter()
            .filter(|check| !check.verdict.is_proved())
            .try_for_each(|check| writeln!(out, "{}", outcome::failure(check, None)))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl std::error::Error for Error {}
