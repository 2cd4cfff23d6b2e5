//! The validators: for each kind of pair, they read both sides, infer a witness, have it checked, and explain a failure.
//! They see nothing of the lowerings.
//!
//! | To compare | Use |
//! |---|---|
//! | Two artefacts | [`Validator::check_pair`] |
//! | The functions before and after one pass | [`Validator::check_step`] |
//! | Two files | [`files`], which proves an application by a [`chain`] |
//! | The steps in a folder of IR dumps | [`dumps`] |
//! | AHA's files | [`whole_design`], [`build_folder`] |
//! | A time-multiplexed array with its source | [`mapping`] |
//! | Hardware with a bitstream or an oracle | [`verilog`], [`bridge`] |
//!
//! This crate serves the tools of the workspace. It is not a stable interface.

mod aha;
mod application;
pub mod bridge;
pub mod build_folder;
pub mod chain;
pub mod configuration;
mod design_bugs;
mod design_mends;
pub mod digest;
pub mod dumps;
pub mod emit;
pub mod entry;
pub mod file;
pub mod files;
pub mod fingerprint;
mod functions;
mod garnet;
pub mod kernel;
pub mod mapping;
mod pairing;
mod ready_valid;
pub mod request;
mod route;
mod rtl;
mod stage_bugs;
mod step;
pub mod tensors;
pub mod tokens;
pub mod triage;
pub mod unchecked;
pub mod verilog;
pub mod whole_design;

use cgra_tv_check::{Verdict, cross_check};
use cgra_tv_explain::condition;
use cgra_tv_explain::report::Check;
use cgra_tv_fabric::{Architecture, Bitstream};
use cgra_tv_import::Artefact;
use cgra_tv_import::coreir::Latencies;
use cgra_tv_ir::assume::{Assumption, Assumptions, Skips};
use cgra_tv_ir::error::{Error, ErrorKind, Place, Result};
use cgra_tv_solve::{Prover, Regrouping};

use entry::Entry;
pub use functions::Options as FunctionOptions;
pub use rtl::Rtl;

#[derive(Clone, Copy)]
pub struct Validator<'a> {
    pub architecture: &'a Architecture,
    /// If it is recording, each check keeps its questions for [`emit`].
    pub prover: &'a Prover,
    pub assumptions: &'a Assumptions,
    pub skips: &'a Skips,
    /// Whether a source's float divide, exp and sqrt mean their table approximations.
    pub approximate: bool,
    /// For a later artefact in CoreIR.
    pub latencies: Option<&'a Latencies<'a>>,
    /// Whether one pass lies between the artefacts. Only the pipeliner and the retimer may then move a port in time.
    pub is_one_step: bool,
    /// For two functions.
    pub functions: &'a FunctionOptions,
    pub explaining: &'a condition::Options,
}

impl Validator<'_> {
    /// Whether `after` refines `before`, by each back end. Fails only on bad input.
    pub fn check_pair(&self, before: &Artefact, after: &Artefact) -> Result<Check> {
        let miter = self.prover.is_recording().then(|| self.miter(before, after)).flatten();
        let regroups = self.assumptions.grants(Assumption::Reassociation);
        let prover = self.prover.regrouping(if regroups { Regrouping::ALL } else { Regrouping::default() });
        let entry = Entry { name: &before.name, stage: &after.stage().to_string(), assumptions: self.assumptions };
        let mut check = entry.decide(&prover, |prover| {
            cross_check(prover, |prover| Validator { prover, ..*self }.decide(before, after))
        })?;
        check.obligations.miter = miter;
        if check.is_undecided() {
            check.fingerprint = fingerprint::of_sides([before, after], self.architecture);
        }
        Ok(Check { verdict: condition::explained(check.verdict, self.explaining), ..check })
    }

    /// Whether the Verilog, loaded with `bitstream`, behaves as the model does.
    fn check_verilog(&self, rtl: &mut Rtl, bitstream: &Bitstream) -> Result<Check> {
        let mut check = Check { culprit: "the Verilog".into(), ..rtl.check(bitstream)? };
        if self.prover.is_recording() {
            check.obligations.systems = rtl.systems();
        }
        Ok(check)
    }

    fn decide(&self, before: &Artefact, after: &Artefact) -> Result<Verdict> {
        self.require_agreed_pe(before, after)?;
        match Artefact::functions(before, after) {
            Some(functions) if mapping::is_neura_step(functions) => self.check_neura_step(&before.name, functions),
            Some(functions) => self.check_functions([before, after], functions),
            None => self.check_models(before, after),
        }
    }

    /// Reads both sides as applications, or both as circuits.
    fn check_models(&self, before: &Artefact, after: &Artefact) -> Result<Verdict> {
        match (before.is_application(), after.is_application()) {
            (true, true) => self.check_applications(before, after),
            (false, false) => self.check_kernels(before, after),
            _ => Err(Error::unmodelled(&Place::default(), "one side works on arrays, and the other is a bare kernel")),
        }
    }

    fn require_agreed_pe(&self, before: &Artefact, after: &Artefact) -> Result<()> {
        let uses_pe = before.uses_our_pe() || after.uses_our_pe();
        if uses_pe { self.architecture.require_agreed(self.assumptions) } else { Ok(()) }
    }

    fn may_move_ports(&self, before: &Artefact, after: &Artefact) -> bool {
        !self.is_one_step || before.stage().may_move_ports_on_way_to(after.stage())
    }

    /// What the report says of each table approximation in a source.
    pub fn approximations(&self, source: &Artefact) -> Result<Vec<String>> {
        if !source.is_application() {
            return Ok(self.meaning(source)?.approximations);
        }
        Ok(if let cgra_tv_check::application::Meaning::Program(program) = self.application(source)? {
            program.approximations
        } else {
            Vec::new()
        })
    }
}

/// Without a meaning for the earlier artefact, nothing is known about the later.
fn without_meaning(error: Error) -> Error {
    match error.kind {
        ErrorKind::BrokenRule => Error::unmodelled(&error.place, format!("in the earlier design, {}", error.message)),
        _ => error,
    }
}
