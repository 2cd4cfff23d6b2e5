//! A bare kernel as a circuit, and what two kernels must have in common to be compared as circuits.

use cgra_tv_dialects::ir::{Attribute, Op};
use cgra_tv_dialects::semantics::{is_inexact, may_choose};
use cgra_tv_dialects::{Stage, arith, source};
use cgra_tv_fabric::Architecture;
use cgra_tv_ir::circuit::Circuit;
use cgra_tv_ir::error::{Error, Result};

use super::{Artefact, Body};
use crate::coreir::{self, Latencies, Reading};

#[derive(Clone, Copy)]
pub struct CircuitReader<'a> {
    pub architecture: &'a Architecture,
    /// Whether a source's float divide, exp and sqrt mean their table approximations.
    pub approximate: bool,
    /// For a later artefact in CoreIR.
    pub latencies: Option<&'a Latencies<'a>>,
}

impl CircuitReader<'_> {
    /// Fails on a difference between the sides that their circuits would not show.
    pub fn require_comparable(before: &Artefact, after: &Artefact) -> Result<()> {
        coreir::require_same_floats(&[before, after].map(Artefact::coreir))?;
        if let Some(op) = after.function().and_then(arith::fast_math_op) {
            return Err(Error::unmodelled(op.place(), "fast-math flags in the later program are not modelled"));
        }
        Artefact::functions(before, after).map_or(Ok(()), require_same_type)
    }

    pub fn earlier(&self, before: &Artefact, after: &Artefact) -> Result<Circuit> {
        let is_hardware = before.coreir().is_some_and(|module| module.is_mapped());
        let is_ours = matches!(after.body, Body::Design(_) | Body::Bitstream(_));
        let word_bits = is_ours.then(|| self.architecture.word_bits());
        self.read(before, is_hardware, Artefact::functions(before, after).is_some(), word_bits)
    }

    pub fn later(&self, before: &Artefact, after: &Artefact) -> Result<Circuit> {
        self.read_later(after, &before.name, Artefact::functions(before, after).is_some())
    }

    /// For a kernel that is compared with nothing.
    pub fn alone(&self, artefact: &Artefact) -> Result<Circuit> {
        self.read_later(artefact, artefact.name.trim_end_matches("_mapped"), false)
    }

    fn read_later(&self, artefact: &Artefact, source_name: &str, shows_behaviour: bool) -> Result<Circuit> {
        let is_hardware = artefact.stage() != Stage::Source || self.latencies.is_some();
        let mut circuit = self.read(artefact, is_hardware, shows_behaviour, None)?;
        if let (Some(latencies), Body::CoreIr(_)) = (self.latencies, &artefact.body) {
            latencies.apply(&mut circuit, source_name)?;
        }
        Ok(circuit)
    }

    /// With `word_bits`, a function's wider ports are cut into words.
    fn read(
        &self,
        artefact: &Artefact,
        is_hardware: bool,
        shows_behaviour: bool,
        word_bits: Option<u32>,
    ) -> Result<Circuit> {
        let circuit = match &artefact.body {
            Body::Function(function) => source::kernel(&artefact.name, function, shows_behaviour, word_bits)?,
            Body::CoreIr(module) => {
                module.circuit(&artefact.name, if is_hardware { Reading::Hardware } else { Reading::Source })?
            }
            Body::Bitstream(bitstream) => bitstream.circuit(self.architecture)?,
            Body::Design(design) => design.circuit(&artefact.name, self.architecture.pe())?,
        };
        Ok(if self.approximate && artefact.stage() == Stage::Source { circuit.approximated() } else { circuit })
    }

    /// Whether `--approximate` changes what one of two different functions means. Only their circuits have the tables.
    pub fn approximates(&self, [old, new]: [&Op; 2]) -> bool {
        let has_table = |op: &Op| ["arith.divf", "math.exp", "math.sqrt"].contains(&&*op.name);
        self.approximate && !old.is_same_as(new) && old.walk().chain(new.walk()).any(has_table)
    }

    /// For functions that are read with tables. A circuit makes one choice, so a proof would miss the others.
    pub fn require_no_choice([old, new]: [&Op; 2]) -> Result<()> {
        let Some(op) = old.walk().chain(new.walk()).find(|op| may_choose(op)) else { return Ok(()) };
        let reason = format!("with --approximate, the results that {} may choose are not modelled", op.name);
        Err(Error::unmodelled(op.place(), reason))
    }

    /// Whether the circuit of `function` gives the only results that the function may give.
    pub fn is_exact(function: &Op) -> bool {
        !function.walk().any(is_inexact)
    }
}

fn require_same_type([before, after]: [&Op; 2]) -> Result<()> {
    match [before, after].map(|function| function.attribute("function_type")) {
        [Some(Attribute::Type(old)), Some(Attribute::Type(new))] if old != new => {
            Err(Error::unmodelled(after.place(), format!("the type changed from {old} to {new}")))
        }
        _ => Ok(()),
    }
}
