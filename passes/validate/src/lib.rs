//! The validators. They see two artefacts and the architecture, and nothing of the lowerings.
//!
//! This crate serves the tools of the workspace. It is not a stable interface.

mod application;
pub mod bridge;
mod functions;
mod resources;
mod rtl;

use std::time::Instant;

use cgra_tv_check::Verdict;
use cgra_tv_check::streams::Comparison;
use cgra_tv_dialects::ir::{Attribute, Op};
use cgra_tv_dialects::semantics::Caveats;
use cgra_tv_dialects::{Stage, arith};
use cgra_tv_explain::report::Check;
use cgra_tv_fabric::Architecture;
use cgra_tv_import::coreir::{Latencies, Reading};
use cgra_tv_import::{Artefact, Body};
use cgra_tv_ir::assume::{Assumption, Assumptions, Skips};
use cgra_tv_ir::circuit::Circuit;
use cgra_tv_ir::error::{Error, ErrorKind, Result};
use cgra_tv_solve::{Prover, Regrouping};

pub use functions::Options as FunctionOptions;
pub use rtl::Rtl;

#[derive(Clone, Copy)]
pub struct Validator<'a> {
    pub architecture: &'a Architecture,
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
    pub explaining: &'a cgra_tv_explain::condition::Options,
}

impl<'a> Validator<'a> {
    /// Fails only on bad input. `inspect` sees the question before it is asked.
    pub fn check(&self, before: &Artefact, after: &Artefact, inspect: impl FnOnce(&Comparison)) -> Result<Check> {
        let (started, mut inspect) = (Instant::now(), Some(inspect));
        let verdict = cgra_tv_check::cross_check(self.prover, |prover| {
            let inspect = |comparison: &Comparison| inspect.take().into_iter().for_each(|inspect| inspect(comparison));
            let regroups = self.assumptions.grants(Assumption::Reassociation);
            let prover = &prover.regrouping(if regroups { Regrouping::ALL } else { Regrouping::default() });
            Validator { prover, ..*self }.decide(before, after, inspect)
        })?;
        let (seconds, assumptions) = (started.elapsed().as_secs_f64(), self.assumptions.list());
        let verdict = cgra_tv_explain::condition::explained(verdict, self.explaining);
        Ok(Check { seconds, assumptions, ..Check::new(&before.name, after.stage(), verdict) })
    }

    fn decide(&self, before: &Artefact, after: &Artefact, inspect: impl FnOnce(&Comparison)) -> Result<Verdict> {
        let rests_on_pe =
            |artefact: &Artefact| artefact.stage() >= Stage::Mapped && !matches!(artefact.body, Body::CoreIr(_));
        if rests_on_pe(before) || rests_on_pe(after) {
            self.architecture.require_agreed(self.assumptions)?;
        }
        match (&before.body, &after.body) {
            (Body::Function(old), Body::Function(new)) if !old.is_same_as(new) => {
                let caveats = Caveats::of([old, new], &self.functions.library)?;
                Ok(caveats.applied_to(self.compare(before, after, inspect)?))
            }
            _ => self.compare(before, after, inspect),
        }
    }

    fn compare(&self, before: &Artefact, after: &Artefact, inspect: impl FnOnce(&Comparison)) -> Result<Verdict> {
        match (before.is_application(), after.is_application()) {
            _ if let (Body::Function(old), Body::Function(new)) = (&before.body, &after.body)
                && (!self.approximate || old.is_same_as(new) || ![old, new].into_iter().any(has_table_op)) =>
            {
                self.check_functions([before, after], [old, new], inspect)
            }
            _ if let (Body::Function(old), Body::Function(new)) = (&before.body, &after.body)
                && let Some(op) = old.walk().chain(new.walk()).find(|op| may_choose(op)) =>
            {
                let reason = format!("with --approximate, the results that {} may choose are not modelled", op.name);
                Err(Error::unmodelled(op.place(), reason))
            }
            (true, true) => self.check_applications(before, after),
            (false, false) => self.comparison(before, after).map(|comparison| {
                inspect(&comparison);
                comparison.prove(self.prover)
            }),
            _ => {
                Err(Error::unmodelled(&Default::default(), "one side works on arrays, and the other is a bare kernel"))
            }
        }
    }

    /// Two bare kernels are also circuits, whose counterexample shows where they part.
    fn check_functions(
        &self,
        [before, after]: [&Artefact; 2],
        functions: [&Op; 2],
        inspect: impl FnOnce(&Comparison),
    ) -> Result<Verdict> {
        let are_kernels = !before.is_application() && !after.is_application();
        let comparison = are_kernels.then(|| self.comparison(before, after).ok()).flatten().inspect(inspect);
        let general = functions::check(&before.name, functions, self)?;
        // A circuit does not know where an op may choose its result, so its counterexample might not be one.
        let is_inexact = |op: &Op| may_choose(op) || op.name.starts_with("math.");
        let is_exact = !functions.iter().any(|function| function.walk().any(is_inexact));
        let of_circuits =
            comparison.filter(|_| general.is_refuted() && is_exact).map(|comparison| comparison.prove(self.prover));
        match (of_circuits, general) {
            (Some(Verdict::Refuted(mut shown)), Verdict::Refuted(general)) => {
                shown.reproducer = general.reproducer;
                Ok(Verdict::Refuted(shown).with_notes(general.remarks.notes))
            }
            (_, general) => Ok(general),
        }
    }

    fn comparison(&self, before: &Artefact, after: &Artefact) -> Result<Comparison<'a>> {
        let modules =
            [before, after].map(|side| if let Body::CoreIr(module) = &side.body { Some(&**module) } else { None });
        cgra_tv_import::coreir::require_same_floats(&modules)?;
        let are_functions = matches!((&before.body, &after.body), (Body::Function(_), Body::Function(_)));
        if let Body::Function(function) = &after.body
            && let Some(op) = arith::fast_math_op(function)
        {
            return Err(Error::unmodelled(op.place(), "fast-math flags in the later program are not modelled"));
        }
        if let (Body::Function(old), Body::Function(new)) = (&before.body, &after.body) {
            require_same_signature(old, new)?;
        }
        let is_hardware = matches!(&before.body, Body::CoreIr(module) if module.is_mapped());
        let earlier = self.circuit(before, is_hardware, are_functions).map_err(without_meaning)?;
        let later = self.later_circuit(after, &before.name, are_functions)?;
        let comparison = Comparison::new(earlier, later)?;
        if !are_functions {
            comparison.require_consistent_names()?;
        }
        if !self.may_move_ports(before, after) {
            comparison.require_same_timing()?;
        }
        comparison.outside(&self.explaining.waivers, self.prover)
    }

    fn may_move_ports(&self, before: &Artefact, after: &Artefact) -> bool {
        let is_crossed = |stage: Stage| before.stage() < stage && stage <= after.stage();
        !self.is_one_step
            || is_crossed(Stage::Pipelined)
            || before.stage() < Stage::Retimed && after.stage() == Stage::Retimed
    }

    /// What a kernel does by itself, for running it.
    pub fn meaning(&self, artefact: &Artefact) -> Result<Circuit> {
        let mut circuit = self.later_circuit(artefact, artefact.name.trim_end_matches("_mapped"), false)?;
        cgra_tv_check::streams::latency::infer_timing(&mut circuit);
        Ok(circuit)
    }

    /// What the report says of each table approximation in a source.
    pub fn approximations(&self, source: &Artefact) -> Result<Vec<String>> {
        if !source.is_application() {
            return Ok(self.meaning(source)?.approximations);
        }
        Ok(if let cgra_tv_fabric::frame::Meaning::Program(program) = self.application(source)? {
            program.approximations
        } else {
            Vec::new()
        })
    }

    fn later_circuit(&self, artefact: &Artefact, source_name: &str, shows_behaviour: bool) -> Result<Circuit> {
        let is_hardware = artefact.stage() != Stage::Source || self.latencies.is_some();
        let mut circuit = self.circuit(artefact, is_hardware, shows_behaviour)?;
        if let (Some(latencies), Body::CoreIr(_)) = (self.latencies, &artefact.body) {
            latencies.apply(&mut circuit, source_name)?;
        }
        Ok(circuit)
    }

    fn circuit(&self, artefact: &Artefact, is_hardware: bool, shows_behaviour: bool) -> Result<Circuit> {
        let circuit = match &artefact.body {
            Body::Function(function) => arith::circuit(&artefact.name, function, shows_behaviour)?,
            Body::CoreIr(module) => {
                module.circuit(&artefact.name, if is_hardware { Reading::Hardware } else { Reading::Source })?
            }
            Body::Bitstream(bitstream) => bitstream.circuit(self.architecture)?,
            Body::Design(design) => {
                resources::check(design, self.architecture)?;
                design.circuit(&artefact.name, self.architecture.pe())?
            }
        };
        Ok(if self.approximate && artefact.stage() == Stage::Source { circuit.approximated() } else { circuit })
    }
}

/// Whether `--approximate` changes its meaning.
fn has_table_op(function: &Op) -> bool {
    function.walk().any(|op| ["arith.divf", "math.exp", "math.sqrt"].contains(&&*op.name))
}

/// Whether `op` may choose the sign of a zero or the payload of a NaN, or shows one. A circuit knows only one choice.
fn may_choose(op: &Op) -> bool {
    ["numf", "mumf", "bitcast"].iter().any(|ending| op.name.ends_with(ending))
}

/// Without a meaning for the earlier artefact, nothing is known about the later.
fn without_meaning(error: Error) -> Error {
    match error.kind {
        ErrorKind::BrokenRule => Error::unmodelled(&error.place, format!("in the earlier design, {}", error.message)),
        _ => error,
    }
}

fn require_same_signature(before: &Op, after: &Op) -> Result<()> {
    match [before, after].map(|function| function.attribute("function_type")) {
        [Some(Attribute::Type(old)), Some(Attribute::Type(new))] if old != new => {
            Err(Error::unmodelled(after.place(), format!("the type changed from {old} to {new}")))
        }
        _ => Ok(()),
    }
}
