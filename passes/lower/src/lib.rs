//! The lowerings. Nothing here is trusted: a validator checks what each one emits.
//!
//! This crate serves the tools of the workspace. It is not a stable interface.

mod bitstream;
mod dataflow;
mod graph;
mod map;
mod pipeline;
mod route;

use cgra_tv_core::error::{Error, ErrorKind, Result};
use cgra_tv_core::fabric::Architecture;
use cgra_tv_dialects::{Artefact, Body, Stage};

pub struct Lowering<'a> {
    architecture: &'a Architecture,
    approximate: bool,
    rules: map::Rules,
}

impl<'a> Lowering<'a> {
    /// `approximate` allows tables for float divide, exp and sqrt.
    pub fn new(architecture: &'a Architecture, approximate: bool) -> Self {
        Self { architecture, approximate, rules: map::Rules::new(architecture.pe()) }
    }

    /// Takes `artefact` one step, to `stage`. Whatever cannot be compiled is bad input.
    pub fn lower(&self, artefact: &Artefact, stage: Stage) -> Result<Artefact> {
        let body = self.body(artefact, stage).map_err(|error| Error { kind: ErrorKind::BadInput, ..error })?;
        Ok(Artefact { name: artefact.name.clone(), body })
    }

    fn body(&self, artefact: &Artefact, stage: Stage) -> Result<Body> {
        let name = &artefact.name;
        Ok(Body::Design(match (&artefact.body, artefact.stage(), stage) {
            (Body::Function(function), _, Stage::Dataflow) => dataflow::from_function(function, self.approximate)?,
            (Body::CoreIr(module), _, Stage::Dataflow) => dataflow::from_coreir(module, self.approximate)?,
            (Body::Design(design), Stage::Dataflow, Stage::Mapped) => map::map(design, &self.rules)?,
            (Body::Design(design), Stage::Mapped, Stage::Pipelined) => {
                pipeline::pipeline(design, self.architecture.pe())?
            }
            (Body::Design(design), Stage::Pipelined, Stage::Routed) => {
                route::place_and_route(name, design, self.architecture)?
            }
            (Body::Design(design), Stage::Routed, Stage::Bitstream) => {
                return Ok(Body::Bitstream(bitstream::encode(name, design, self.architecture)?));
            }
            (_, present, _) => {
                return Err(Error::usage(format!(
                    "{} cannot take @{name}, which is at the {present} stage",
                    stage.pass()
                )));
            }
        }))
    }
}
