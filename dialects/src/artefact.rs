//! One kernel at one stage, whatever file it came from.

use std::cell::LazyCell;
use std::fmt;
use std::ops::Deref;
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
    Scheduled,
    Memory,
    Routed,
    Retimed,
    Bitstream,
}

impl Stage {
    pub const LOWERED: [Self; 8] = [
        Self::Dataflow,
        Self::Mapped,
        Self::Pipelined,
        Self::Scheduled,
        Self::Memory,
        Self::Routed,
        Self::Retimed,
        Self::Bitstream,
    ];

    /// Whether a bare kernel has no such stage.
    pub fn needs_loops(self) -> bool {
        matches!(self, Self::Scheduled | Self::Memory)
    }

    pub fn is_placed(self) -> bool {
        self >= Self::Routed
    }

    /// The pass that produces this stage.
    pub fn pass(self) -> &'static str {
        [
            "the pass",
            "cgra-dataflow",
            "cgra-map",
            "cgra-pipeline",
            "cgra-schedule",
            "cgra-memory",
            "cgra-route",
            "cgra-retime",
            "cgra-bitstream",
        ][self as usize]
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

    /// Whether it works on whole arrays, and is no bare kernel.
    pub fn is_application(&self) -> bool {
        match &self.body {
            Body::Function(function) => crate::nest::is_application(function),
            Body::CoreIr(_) => false,
            Body::Design(design) => !design.arrays.is_empty(),
            Body::Bitstream(bitstream) => !bitstream.interface.arrays.is_empty(),
        }
    }

    /// The stages after this one that it goes through.
    pub fn later_stages(&self) -> Vec<Stage> {
        // A CoreIR kernel of only wires and constants reads as mapped, and is a source all the same.
        let present = if let Body::CoreIr(_) = self.body { Stage::Source } else { self.stage() };
        let is_ahead = |stage: &Stage| *stage > present && (self.is_application() || !stage.needs_loops());
        Stage::LOWERED.into_iter().filter(is_ahead).collect()
    }

    /// A private function may be removed by a pass.
    pub fn is_private(&self) -> bool {
        matches!(&self.body, Body::Function(function) if crate::semantics::is_private(function))
    }

    /// Whether both are one function, with the same text.
    pub fn is_same_as(&self, other: &Self) -> bool {
        matches!((&self.body, &other.body), (Body::Function(old), Body::Function(new)) if old.is_same_as(new))
    }

    /// A private function may be fitted to its callers, so it is checked as a part of them.
    /// `is_checked` tells the public functions that are.
    pub fn is_part_of_callers(&self, is_checked: impl Fn(&str) -> bool) -> bool {
        let Body::Function(Op { scope: Some(module), .. }) = &self.body else { return false };
        let mut callers = module
            .children()
            .filter(|op| !crate::semantics::is_private(op) && op.string("sym_name").is_ok_and(&is_checked));
        self.is_private() && callers.any(|caller| crate::semantics::reached(caller, module).contains_key(&*self.name))
    }

    /// The functions that have a body, and the designs, in `module` and the modules inside it.
    pub fn all_in(module: &Op, architecture: &Architecture) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        collect(module, &LazyCell::new(|| Arc::new(module.clone())), architecture, &mut found)?;
        match found.iter().duplicates_by(|(artefact, _)| &artefact.name).next() {
            Some((artefact, op)) => {
                Err(Error::bad_input(op.place(), format!("there are two kernels called {}", artefact.name)))
            }
            None => Ok(found.into_iter().map(|(artefact, _)| artefact).collect()),
        }
    }
}

fn collect<'a>(
    op: &'a Op,
    parent: &dyn Deref<Target = Arc<Op>>,
    architecture: &Architecture,
    found: &mut Vec<(Artefact, &'a Op)>,
) -> Result<()> {
    if op.name == "builtin.module" && op.attribute("cgra.stage").is_some() {
        found.push((design::read(op, architecture)?, op));
    } else if op.name == "builtin.module" {
        let scope = LazyCell::new(|| Arc::new(op.clone()));
        op.children()
            .try_for_each(|child| cgra_tv_core::term::recurse(|| collect(child, &scope, architecture, found)))?;
    } else if ["cgra.", "dataflow.", "stream.", "fabric.", "bitstream."]
        .iter()
        .any(|dialect| op.name.starts_with(dialect))
    {
        return Err(Error::bad_input(op.place(), format!("{} belongs in a module that has a cgra.stage", op.name)));
    } else if !op.blocks.is_empty() {
        // Anything else with a body is kept too, so that it is reported as unmodelled and not passed over.
        let name = op.string("sym_name").unwrap_or(&op.name).into();
        let mut function = op.clone();
        attach_globals(&mut function, parent);
        function.scope = Some(Arc::clone(parent));
        found.push((Artefact { name, body: Body::Function(function) }, op));
    }
    Ok(())
}

/// Gives each `memref.get_global` the attributes of its global, so that a function stands alone.
fn attach_globals(op: &mut Op, module: &Op) {
    if op.name == "memref.get_global" {
        let global = module.children().find(|global| global.string("sym_name").ok() == op.string("name").ok());
        op.attributes.extend(global.into_iter().flat_map(|global| global.attributes.clone()));
    }
    for child in op.blocks.iter_mut().flat_map(|block| &mut block.ops) {
        cgra_tv_core::term::recurse(|| attach_globals(child, module));
    }
}
