//! The validators, for a compiler that is written with melior.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use cgra_tv_core::fabric::Architecture;
use cgra_tv_core::prover::{Engine, Prover};
use cgra_tv_core::report::{self, Check, Verdict};
use cgra_tv_dialects::{Artefact, mlir};
use cgra_tv_validate::{FunctionOptions, Validator};
use melior::ir::Module;

use crate::{outcome, step};

/// Bad input, with its place.
#[derive(Debug)]
pub struct Error(cgra_tv_core::error::Error);

/// A copy of a module's functions, which later passes do not change.
pub struct Snapshot(Vec<Artefact>);

/// A verdict for each function. It displays as the failures, in full.
pub struct Report(Vec<Check>);

/// Proves that a module refines a snapshot of it.
#[derive(Default)]
pub struct Checker {
    architecture: Architecture,
    prover: Prover,
    functions: FunctionOptions,
}

impl Checker {
    /// For each proof. The default is a minute.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { prover: Prover::new(Engine::Auto, timeout.min(Duration::from_secs(u32::MAX.into()))), ..self }
    }

    /// Lifts the assumption that memref arguments do not overlap.
    #[must_use]
    pub fn with_aliasing(self) -> Self {
        Self { functions: FunctionOptions { may_alias: true, ..self.functions }, ..self }
    }

    /// Takes the meanings of your own ops from an MLIR file.
    pub fn with_semantics(self, path: impl AsRef<Path>) -> Result<Self, Error> {
        let functions = step::function_options(Some(path.as_ref()), self.functions.may_alias, None).map_err(Error)?;
        Ok(Self { functions, ..self })
    }

    /// The module must verify.
    pub fn snapshot(&self, module: &Module) -> Result<Snapshot, Error> {
        use melior::ir::operation::OperationLike;
        mlir::require_moderate(module.as_operation()).map_err(Error)?;
        if !module.as_operation().verify() {
            return Err(Error(cgra_tv_core::error::Error::usage("the module does not verify")));
        }
        Artefact::all_in(&mlir::copy(module.as_operation()), &self.architecture).map(Snapshot).map_err(Error)
    }

    /// `pass` is who gets the blame. A failure leaves a reproducer in the temporary folder.
    pub fn check(&self, before: &Snapshot, after: &Module, pass: &str) -> Result<Report, Error> {
        let Self { architecture, prover, functions } = self;
        let validator = Validator {
            architecture,
            prover,
            assumptions: &Default::default(),
            skips: &Default::default(),
            approximate: false,
            latencies: None,
            is_one_step: true,
            functions,
            explaining: &Default::default(),
        };
        let named = |(mut check, _): (Check, _)| {
            check.pass = Some(pass.into());
            step::keep_reproducer(&mut check, None).map(|()| check)
        };
        let checks = step::compare(validator, &before.0, &self.snapshot(after)?.0);
        checks.and_then(|checks| checks.into_iter().map(named).collect()).map(Report).map_err(Error)
    }
}

impl Report {
    /// Whether there are functions, and all are proved.
    pub fn is_proved(&self) -> bool {
        report::overall(&self.0) == Verdict::Proved
    }

    /// Whether some function has a counterexample. A report may be neither proved nor refuted.
    pub fn is_refuted(&self) -> bool {
        report::overall(&self.0) == Verdict::Refuted
    }

    /// As `cgra-tv check --json` writes it.
    pub fn to_json(&self) -> String {
        format!("{:#}", report::to_json(&self.0))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().filter(|check| check.verdict != Verdict::Proved).try_for_each(|check| {
            writeln!(out, "{}", outcome::failure(check, check.pass.as_deref().unwrap_or_default(), None))
        })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl std::error::Error for Error {}
