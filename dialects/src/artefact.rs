//! One kernel at one stage, whatever file it came from.

use std::fmt;
use std::sync::Arc;

use cgra_tv_core::coreir;
use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::fabric::{Architecture, Bitstream};
use itertools::Itertools;

use crate::design::{self, Design};
use crate::ir::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Source,
    Dataflow,
    Mapped,
    Pipelined,
    Routed,
    Bitstream,
}

impl Stage {
    pub const LOWERED: [Self; 5] = [Self::Dataflow, Self::Mapped, Self::Pipelined, Self::Routed, Self::Bitstream];

    /// The pass that produces this stage.
    pub fn pass(self) -> &'static str {
        ["the pass", "cgra-dataflow", "cgra-map", "cgra-pipeline", "cgra-route", "cgra-bitstream"][self as usize]
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone)]
pub enum Body {
    /// A `func.func`.
    Function(Op),
    CoreIr(Arc<coreir::Module>),
    Design(Design),
    Bitstream(Bitstream),
}

#[derive(Clone)]
pub struct Artefact {
    pub name: String,
    pub body: Body,
}

impl Artefact {
    pub fn stage(&self) -> Stage {
        match &self.body {
            Body::CoreIr(module) if !module.is_source() => Stage::Mapped,
            Body::Function(_) | Body::CoreIr(_) => Stage::Source,
            Body::Design(design) => design.stage,
            Body::Bitstream(_) => Stage::Bitstream,
        }
    }

    /// A private function may be removed by a pass.
    pub fn is_private(&self) -> bool {
        matches!(&self.body, Body::Function(function) if function.string("sym_visibility") == Ok("private"))
    }

    /// The functions that have a body, and the designs, in `module` and the modules inside it.
    pub fn all_in(module: &Op, architecture: &Architecture) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        collect(module, architecture, &mut found)?;
        match found.iter().duplicates_by(|(artefact, _)| &artefact.name).next() {
            Some((artefact, op)) => {
                Err(Error::bad_input(op.place(), format!("there are two kernels called {}", artefact.name)))
            }
            None => Ok(found.into_iter().map(|(artefact, _)| artefact).collect()),
        }
    }
}

fn collect<'a>(op: &'a Op, architecture: &Architecture, found: &mut Vec<(Artefact, &'a Op)>) -> Result<()> {
    if op.name == "builtin.module" && op.attribute("cgra.stage").is_some() {
        found.push((design::read(op, architecture)?, op));
    } else if op.name == "builtin.module" {
        op.children().try_for_each(|child| cgra_tv_core::term::recurse(|| collect(child, architecture, found)))?;
    } else if ["cgra.", "dataflow.", "fabric.", "bitstream."].iter().any(|dialect| op.name.starts_with(dialect)) {
        return Err(Error::bad_input(op.place(), format!("{} belongs in a module that has a cgra.stage", op.name)));
    } else if !op.blocks.is_empty() {
        // Anything else with a body is kept too, so that it is reported as unmodelled and not passed over.
        let name = op.string("sym_name").unwrap_or(&op.name).into();
        found.push((Artefact { name, body: Body::Function(op.clone()) }, op));
    }
    Ok(())
}
