//! The lowerings. Nothing here is trusted: a validator checks what each one emits.
//!
//! This crate serves the tools of the workspace. It is not a stable interface.

mod bitstream;
mod channel;
pub mod configure;
mod dataflow;
mod goal;
mod graph;
mod map;
mod masks;
mod memory;
mod nest;
mod order;
mod pipeline;
mod retime;
mod route;
mod schedule;
mod unfold;

use cgra_tv_dialects::Stage;
use cgra_tv_dialects::design::Design;
use cgra_tv_fabric::Architecture;
use cgra_tv_import::{Artefact, Body};
use cgra_tv_ir::error::{Error, ErrorKind, Result};
use cgra_tv_solve::Prover;
use goal::Carried;

pub use map::{Ability, Survey, survey};
pub use retime::{clock_period, critical_path};
pub use route::{Need, needs};
pub use schedule::{Speed, speed};

pub struct Lowering<'a> {
    architecture: &'a Architecture,
    approximate: bool,
    parallel: Option<u32>,
    as_written: bool,
    /// Whether an application clears the bits above narrow elements itself, or leaves that to the host.
    masks_inputs: bool,
    /// What the ports of a later stage carry, if this is to arrive there.
    goal: Option<Vec<Carried>>,
    mapper: map::Mapper,
    /// For questions about loop indices.
    prover: Prover,
}

impl<'a> Lowering<'a> {
    /// `approximate` allows tables for float divide, exp and sqrt.
    pub fn new(architecture: &'a Architecture, approximate: bool) -> Self {
        let mapper = map::Mapper::new(architecture.pe());
        Self {
            architecture,
            approximate,
            parallel: None,
            as_written: false,
            masks_inputs: true,
            goal: None,
            mapper,
            prover: Prover::default(),
        }
    }

    /// With so many lanes or multipliers for the busiest statement of an application, as far as the array holds them.
    pub fn in_parallel(self, parallel: Option<u32>) -> Self {
        Self { parallel, ..self }
    }

    /// With the plans, paces and banks of release 0.1, which its stored bitstreams follow.
    pub fn planning_as_written(self) -> Self {
        Self { as_written: true, ..self }
    }

    /// For the stages on the way to `later`, which must ask of the host what it does.
    pub fn toward(self, later: &Artefact) -> Self {
        let masks_inputs = match &later.body {
            Body::Design(design) if design.stage >= Stage::Memory => design.ignores_upper_bits,
            Body::Bitstream(bitstream) => bitstream.interface.ignores_upper_bits,
            _ => true,
        };
        Self { masks_inputs, goal: goal::carried(&later.body), ..self }
    }

    /// Takes `artefact` one step, to `stage`. Whatever cannot be compiled is bad input.
    /// A bare kernel passes through the stages that it does not have.
    pub fn lower(&self, artefact: &Artefact, stage: Stage) -> Result<Artefact> {
        let body = self.body(artefact, stage).map_err(|error| Error { kind: ErrorKind::BadInput, ..error })?;
        Ok(Artefact { name: artefact.name.clone(), body })
    }

    fn body(&self, artefact: &Artefact, stage: Stage) -> Result<Body> {
        let Self { architecture, approximate, masks_inputs, mapper, prover, .. } = self;
        let (name, is_application) = (&artefact.name, artefact.is_application());
        let word_bits = architecture.word_bits();
        let refusal = || {
            Error::usage(format!("{} cannot take @{name}, which is at the {} stage", stage.pass(), artefact.stage()))
        };
        let design = match (&artefact.body, stage) {
            (Body::Design(design), _) => design,
            (Body::Function(function), Stage::Dataflow) if is_application => {
                return self.planned(name, function).map(Body::Design);
            }
            (Body::Function(function), Stage::Dataflow) => {
                return dataflow::from_function(function, word_bits, *approximate).map(Body::Design);
            }
            (Body::CoreIr(module), Stage::Dataflow) => {
                return dataflow::from_coreir(module, word_bits, *approximate).map(Body::Design);
            }
            _ => return Err(refusal()),
        };
        let lowered = match (design.stage, stage, &design.plan) {
            (Stage::Dataflow, Stage::Mapped, plan) => {
                let masked = masks::with_masked_inputs(design, word_bits);
                Design {
                    plan: plan.clone(),
                    ignores_upper_bits: masked.ignores_upper_bits,
                    ..map::map(&masked, mapper)?
                }
            }
            (Stage::Mapped, Stage::Pipelined, plan) => {
                Design { plan: plan.clone(), ..pipeline::pipeline(design, architecture.pe())? }
            }
            (Stage::Pipelined, Stage::Scheduled | Stage::Memory, None) => design.clone(),
            (Stage::Pipelined, Stage::Scheduled, Some(plan)) => schedule::schedule(design, plan, self)?,
            (Stage::Scheduled, Stage::Memory, Some(plan)) => {
                let mut mapped =
                    memory::map_memories(design, plan, architecture, masks_inputs.then_some(mapper), prover)?;
                if !self.as_written {
                    memory::relieve_pe_tiles(&mut mapped, architecture);
                }
                mapped
            }
            (Stage::Pipelined | Stage::Memory, Stage::Routed, None) => {
                route::place_and_route(name, design, architecture)?
            }
            (Stage::Routed, Stage::Retimed, _) => retime::retime(design, architecture, prover)?,
            (Stage::Routed | Stage::Retimed, Stage::Bitstream, _) => {
                return bitstream::encode(name, design, architecture).map(Body::Bitstream);
            }
            _ => return Err(refusal()),
        };
        let ignores_upper_bits = design.ignores_upper_bits || lowered.ignores_upper_bits;
        Ok(Body::Design(Design { arrays: design.arrays.clone(), ignores_upper_bits, ..lowered }))
    }
}
