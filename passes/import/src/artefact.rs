//! One kernel at one stage, whatever file it came from.

mod circuit;

use std::cell::LazyCell;
use std::ops::Deref;
use std::sync::Arc;

use cgra_tv_dialects::design::{self, Design, Lowered};
use cgra_tv_dialects::exports::{self, Loss};
use cgra_tv_dialects::ir::Op;
use cgra_tv_dialects::{Stage, symbols};
use cgra_tv_fabric::{Architecture, Bitstream};
use cgra_tv_ir::error::{Error, Result};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::coreir;
pub use circuit::CircuitReader;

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
            Body::Function(function) => cgra_tv_dialects::source::is_application(function),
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

    /// As MLIR text. It is past the source stage.
    pub fn print(&self, architecture: &Architecture) -> String {
        match &self.body {
            Body::Design(design) => design::print_design(&self.name, design, architecture),
            Body::Bitstream(bitstream) => design::print_bitstream(&self.name, bitstream, architecture),
            Body::Function(_) | Body::CoreIr(_) => panic!("a source is not printed"),
        }
    }

    pub fn function(&self) -> Option<&Op> {
        if let Body::Function(function) = &self.body { Some(function) } else { None }
    }

    fn coreir(&self) -> Option<&coreir::Module> {
        if let Body::CoreIr(module) = &self.body { Some(module) } else { None }
    }

    /// The bodies of both, if both are functions.
    pub fn functions<'a>(before: &'a Self, after: &'a Self) -> Option<[&'a Op; 2]> {
        Some([before.function()?, after.function()?])
    }

    /// Whether its meaning depends on the architecture's PE. CoreIR has PEs of its own.
    pub fn uses_our_pe(&self) -> bool {
        self.stage() >= Stage::Mapped && self.coreir().is_none()
    }

    pub fn is_private(&self) -> bool {
        self.function().is_some_and(symbols::is_private)
    }

    /// Whether a pass may delete it, since no other file can depend on it.
    pub fn may_vanish(&self) -> bool {
        self.function().is_some_and(symbols::may_vanish)
    }

    /// Whether both are one function with the same text, and all that it uses is the same too.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.function().zip(other.function()).is_some_and(|(old, new)| old.is_same_as(new))
    }

    /// The private functions among `all` that are only ever called, and that one of the others calls, directly or not.
    pub fn only_called_by_others(all: &[Self]) -> impl Iterator<Item = &Self> {
        let module_of = |function: &Op| function.scope.as_ref().map(Arc::as_ptr);
        let callers = all.iter().filter_map(Self::function).filter(|function| !symbols::is_private(function));
        let mut called = FxHashSet::default();
        for (key, callers) in callers.into_group_map_by(|caller| module_of(caller)) {
            let Some(module) = callers[0].scope.as_deref() else { continue };
            let names = symbols::reached_from(callers, |name| module.symbol(name)).into_keys();
            called.extend(names.filter(|name| !symbols::escapes(name, module)).map(|name| (key, name)));
        }
        all.iter().filter(move |artefact| {
            let key = artefact.function().and_then(|function| Some((module_of(function), symbols::name_of(function)?)));
            artefact.is_private() && key.is_some_and(|key| called.contains(&key))
        })
    }

    /// What the module of `earlier` exports besides functions, and that of `later` does not. A design is no module.
    pub fn missing_exports(earlier: &[Self], later: &[Self]) -> Vec<Loss> {
        let [before, after] = [earlier, later].map(|all| all.iter().find_map(Self::function).and_then(symbols::root));
        before
            .filter(|_| after.is_some() || later.is_empty())
            .map_or(Vec::new(), |before| exports::losses(before, after))
    }

    /// The functions that have a body, and the designs, in `module` and the modules inside it. Functions of one name
    /// are told apart by the names of their modules, as in `outer::f`.
    pub fn all_in(module: &Op, architecture: &Architecture) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        collect(module, &LazyCell::new(|| None), architecture, &mut found)?;
        let mut counts = FxHashMap::<String, usize>::default();
        found.iter().for_each(|(artefact, _)| *counts.entry(artefact.name.clone()).or_default() += 1);
        for (artefact, _) in found.iter_mut().filter(|(artefact, _)| counts[&artefact.name] > 1) {
            artefact.name = format!("{}{}", artefact.function().map_or("", symbols::path), artefact.name);
        }
        match found.iter().duplicates_by(|(artefact, _)| &artefact.name).next() {
            Some((artefact, op)) => {
                Err(Error::bad_input(op.place(), format!("there are two kernels called {}", artefact.name)))
            }
            None => Ok(found.into_iter().map(|(artefact, _)| artefact).collect()),
        }
    }
}

/// `parent` is copied only once a function needs it, and so never for designs.
fn collect<'a>(
    op: &'a Op,
    parent: &dyn Deref<Target = Option<Arc<Op>>>,
    architecture: &Architecture,
    found: &mut Vec<(Artefact, &'a Op)>,
) -> Result<()> {
    if op.name == "builtin.module" && op.attribute("cgra.stage").is_some() {
        let body = match design::read(op, architecture)? {
            Lowered::Design(design) => Body::Design(design),
            Lowered::Bitstream(bitstream) => Body::Bitstream(bitstream),
        };
        found.push((Artefact { name: op.string("sym_name")?.into(), body }, op));
    } else if op.name == "builtin.module" {
        let scope = LazyCell::new(|| Some(symbols::indexed(op.clone(), parent.as_ref())));
        op.children()
            .try_for_each(|child| cgra_tv_ir::term::recurse(|| collect(child, &scope, architecture, found)))?;
    } else if ["cgra.", "dataflow.", "stream.", "fabric.", "bitstream."]
        .iter()
        .any(|dialect| op.name.starts_with(dialect))
    {
        return Err(Error::bad_input(op.place(), format!("{} belongs in a module that has a cgra.stage", op.name)));
    } else if !op.blocks.is_empty() {
        // Anything else with a body is kept too, so that it is reported as unmodelled and not passed over.
        let name = op.string("sym_name").unwrap_or(&op.name).into();
        let mut function = op.clone();
        function.scope = (**parent).clone().or(function.scope);
        attach_scope(&mut function, parent);
        found.push((Artefact { name, body: Body::Function(function) }, op));
    }
    Ok(())
}

/// Lets each `memref.get_global` find its global.
fn attach_scope(op: &mut Op, module: &Option<Arc<Op>>) {
    if op.name == "memref.get_global" {
        op.scope = module.clone();
    }
    for child in op.blocks.iter_mut().flat_map(|block| &mut block.ops) {
        cgra_tv_ir::term::recurse(|| attach_scope(child, module));
    }
}
