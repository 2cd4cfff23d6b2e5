//! The stores that the outputs depend on, each as a function of its loads, and for each load the store that it reads.

use std::collections::BTreeMap;
use std::rc::Rc;

use cgra_tv_dialects::arith::Signal;
use cgra_tv_dialects::mlir::isl::{self, Map, Set, Site};
use cgra_tv_dialects::semantics::{Buffer, Contents};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::term::{Term, recurse};
use itertools::Itertools;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::indices::Kind;
use super::nests::Nests;
use super::trace::Access;
use super::unmatched;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// What a memory held at first. An instance is a cell.
    First(usize),
    Store(usize),
}

pub struct Load {
    pub memory: usize,
    pub signal: Signal,
    /// Of the loops around it. An instance also has an element for each open axis.
    pub depth: usize,
    pub domain: Set,
    /// The axes along which it may read any element, with their sizes.
    pub open: Vec<(usize, Term)>,
    pub cells: Map,
    pub sources: Vec<(Source, Map)>,
}

#[derive(Clone, Copy)]
pub struct Effect {
    pub signal: Signal,
    /// Whether computing it is undefined behaviour.
    pub hazard: Term,
}

pub struct Store {
    pub depth: usize,
    pub domain: Set,
    pub effect: Effect,
    /// The loads of its terms, each with its subscripts along the open axes.
    pub loads: Vec<(usize, Vec<Term>)>,
    /// The affine parts of its terms. One that is no variable is invariant.
    pub indices: Vec<(Term, Map)>,
    /// Those that its effect includes.
    pub hazards: Vec<usize>,
}

pub struct Memory {
    pub buffer: Option<Rc<Buffer>>,
    pub rank: usize,
}

/// Loads and stores are numbered in the order of the program.
pub struct Model {
    pub memories: Vec<Memory>,
    pub loads: BTreeMap<usize, Load>,
    pub stores: BTreeMap<usize, Store>,
    pub outputs: Vec<usize>,
    /// The stores that may depend on earlier instances of themselves.
    pub recurrent: FxHashSet<usize>,
    /// The undefined behaviour that depends on data: by hazard, the depth and the iterations.
    pub hazards: BTreeMap<usize, (usize, Set)>,
    /// Whether no index makes its behaviour undefined.
    pub is_defined: bool,
    /// The loads whose sources are what the program writes or returns.
    pub results: Vec<usize>,
    /// The undefined behaviour that depends on data, and that every run gets to.
    pub unavoidable: Vec<Term>,
    /// The poison of the loads from new buffers that nothing writes.
    pub uninitialised: Vec<Term>,
}

impl Memory {
    pub fn shared(&self) -> Option<&Rc<Buffer>> {
        self.buffer.as_ref().filter(|buffer| buffer.contents == Contents::Shared)
    }
}

struct Builder<'a> {
    nests: Nests<'a>,
    model: Model,
    /// By either variable of a load.
    loaded: FxHashMap<Term, usize>,
    cells: FxHashMap<usize, Map>,
}

impl Model {
    /// `outputs` are the variables of the last loads.
    pub fn new(mut nests: Nests, outputs: Vec<Term>) -> Result<Self> {
        if nests.overflows {
            return unmatched("the index of a loop may overflow");
        }
        nests.require_independence()?;
        nests.require_stores_inside()?;
        let program = nests.program;
        let loads = program.accesses.iter().enumerate().filter(|(_, access)| !access.is_store);
        let loaded: FxHashMap<_, _> =
            loads.flat_map(|(number, load)| [(load.signal.value, number), (load.signal.poison, number)]).collect();
        let memory = |memory: &super::trace::Memory| Memory {
            buffer: memory.buffer.clone(),
            rank: program.loops[memory.within].path.len()
                + memory.buffer.as_ref().map_or(0, |buffer| buffer.sizes.len()),
        };
        let (loads, stores, recurrent, mut hazards): (_, _, _, BTreeMap<_, _>) = Default::default();
        let (t, mut unavoidable) = (nests.indices.t, Vec::new());
        for (number, hazard) in program.hazards.iter().enumerate() {
            let exposed = if nests.depends_on_data(hazard) { nests.exposed(hazard)? } else { continue };
            if exposed.is_empty()? {
                continue;
            } else if nests.context.is_inside(&exposed.parameters())? {
                let parts = hazard.guard.iter().chain([&hazard.condition]).copied();
                unavoidable.push(t.all(parts.filter(|&part| !nests.indices.is_affine(part))));
            }
            hazards.insert(number, (program.loops[hazard.within].path.len(), exposed));
        }
        let written: FxHashSet<usize> =
            program.accesses.iter().filter(|access| access.is_store).map(|access| access.memory).collect();
        let is_new =
            |memory: usize| program.memories[memory].buffer.as_ref().is_some_and(|own| own.contents == Contents::Local);
        let unwritten = program.accesses.iter().filter(|load| is_new(load.memory) && !written.contains(&load.memory));
        let uninitialised = unwritten.map(|load| load.signal.poison).collect();
        let (memories, outputs) =
            (program.memories.iter().map(memory).collect(), outputs.iter().map(|output| loaded[output]).collect_vec());
        let model = Self {
            memories,
            loads,
            stores,
            outputs: outputs.clone(),
            recurrent,
            hazards,
            is_defined: true,
            results: Vec::new(),
            unavoidable,
            uninitialised,
        };
        let mut builder = Builder { nests, model, loaded, cells: FxHashMap::default() };
        outputs.into_iter().try_for_each(|load| builder.add_load(load))?;
        let last_loads: FxHashMap<usize, usize> =
            builder.model.loads.iter().map(|(&number, load)| (load.memory, number)).collect();
        builder.model.results = program.visible.iter().filter_map(|memory| last_loads.get(memory).copied()).collect();
        Ok(builder.model.with_recurrences())
    }

    fn with_recurrences(mut self) -> Self {
        let read = |store: &Store| {
            store.loads.iter().flat_map(|(load, _)| &self.loads[load].sources).map(|&(source, _)| source).collect_vec()
        };
        let edges = self.stores.iter().flat_map(|(&number, store)| {
            read(store).into_iter().filter_map(move |source| {
                if let Source::Store(earlier) = source { Some((number, earlier)) } else { None }
            })
        });
        let graph: DiGraphMap<usize, ()> = edges.collect();
        let cycles = petgraph::algo::kosaraju_scc(&graph)
            .into_iter()
            .filter(|group| group.len() > 1 || graph.contains_edge(group[0], group[0]));
        self.recurrent = cycles.flatten().collect();
        self
    }

    pub fn is_recurrent(&self, source: Source) -> bool {
        matches!(source, Source::Store(store) if self.recurrent.contains(&store))
    }

    pub fn depth_of(&self, source: Source) -> usize {
        match source {
            Source::First(memory) => self.memories[memory].rank,
            Source::Store(store) => self.stores[&store].depth,
        }
    }
}

impl<'a> Builder<'a> {
    fn site(&mut self, position: usize) -> Result<Site<'a>> {
        let (program, context) = (self.nests.program, self.nests.context.clone());
        let access = &program.accesses[position];
        if !self.cells.contains_key(&position) {
            self.cells.insert(position, self.nests.cells(access)?.assuming(&context).simplified());
        }
        Ok(Site { loops: &program.loops[access.within].path, position, cells: self.cells[&position].clone() })
    }

    fn add_load(&mut self, position: usize) -> Result<()> {
        let (program, access) = (self.nests.program, &self.nests.program.accesses[position]);
        if self.model.loads.contains_key(&position) {
            return Ok(());
        }
        let is_writer = |other: &Access| other.is_store && other.memory == access.memory;
        // A store that always comes before the load in one iteration, at its cell, hides all the others but those between.
        let hides = |other: &Access| {
            is_writer(other)
                && (other.within, &other.coordinates) == (access.within, &access.coordinates)
                && access.guard.starts_with(&other.guard)
        };
        let visible = program.accesses[..position].iter().rposition(hides);
        let visible = visible.map_or(0..program.accesses.len(), |first| first..position);
        let writers = visible.filter(|&other| is_writer(&program.accesses[other]));
        let (site, writers): (_, Vec<Site>) =
            (self.site(position)?, writers.map(|store| self.site(store)).try_collect()?);
        let (written, unwritten) = isl::last_stores(&site, &writers)?;
        let mut sources = Vec::new();
        for (source, map) in written
            .into_iter()
            .map(|(store, map)| (Source::Store(store), map))
            .chain([(Source::First(access.memory), unwritten)])
        {
            sources.extend(
                (!map.domain().with_parameters(&self.nests.context).is_empty()?).then(|| (source, map.simplified())),
            );
        }
        let within = access.open.iter().fold(access.within, |inner, _| program.loops[inner].parent);
        let scope = self.nests.scope(within, &access.guard[..access.guard.len() - access.open.len()])?;
        let sizes = program.memories[access.memory].buffer.as_ref().map_or(&[][..], |buffer| &buffer.sizes);
        let open = access.open.iter().map(|&(axis, _)| (axis, sizes[axis])).collect();
        let stores = sources
            .iter()
            .filter_map(|(source, _)| if let &Source::Store(store) = source { Some(store) } else { None })
            .collect_vec();
        let load = Load {
            memory: access.memory,
            signal: access.signal,
            depth: scope.depth,
            domain: scope.domain.clone(),
            open,
            cells: site.cells,
            sources,
        };
        self.model.loads.insert(position, load);
        stores.into_iter().try_for_each(|store| recurse(|| self.add_store(store)))
    }

    fn add_store(&mut self, position: usize) -> Result<()> {
        let (program, t) = (self.nests.program, self.nests.indices.t);
        if self.model.stores.contains_key(&position) {
            return Ok(());
        }
        let access = &program.accesses[position];
        let (mut roots, mut cone) = (vec![access.signal.value, access.signal.poison], Vec::new());
        while !roots.is_empty() {
            let more = t.cone_until(std::mem::take(&mut roots), |term| cone.binary_search(&term).is_ok());
            let loads = more.iter().filter_map(|term| self.loaded.get(term));
            roots.extend(loads.flat_map(|&load| &program.accesses[load].open).map(|&(_, subscript)| subscript));
            cone = cone.into_iter().merge(more).collect();
        }
        let path = &program.loops[access.within].path;
        let is_own = |number: &usize| {
            let hazard = &program.hazards[*number];
            // A later load may read this very store, and the induction would go in a circle.
            let follows_its_loads = || {
                let variables = t.variables(hazard.guard.iter().copied().chain([hazard.condition]));
                variables.iter().filter_map(|variable| self.loaded.get(variable)).all(|&load| load < position)
            };
            path.starts_with(&program.loops[hazard.within].path)
                && cone.binary_search(&hazard.subject).is_ok()
                && follows_its_loads()
        };
        let hazards = self.model.hazards.keys().copied().filter(is_own).collect_vec();
        let strikes = hazards
            .iter()
            .map(|&number| &program.hazards[number])
            .map(|hazard| t.and(t.all(hazard.guard.iter().copied()), hazard.condition));
        let effect = Effect { signal: access.signal, hazard: t.any(strikes.unique()) };
        let scope = self.nests.scope(access.within, &access.guard)?;
        let mut store = Store {
            depth: scope.depth,
            domain: scope.domain.clone(),
            effect,
            loads: Vec::new(),
            indices: Vec::new(),
            hazards,
        };
        let mut copies = FxHashMap::default();
        let [value, poison, hazard] = [effect.signal.value, effect.signal.poison, effect.hazard]
            .map(|term| self.lift(term, access, &mut store, &mut copies));
        store.effect = Effect { signal: Signal { value: value?, poison: poison? }, hazard: hazard? };
        let loads = store.loads.iter().map(|&(load, _)| load).collect_vec();
        self.model.stores.insert(position, store);
        loads.into_iter().try_for_each(|load| self.add_load(load))
    }

    /// `term` with a variable for each greatest affine part. Those and its loads are noted in `store`.
    fn lift(
        &mut self,
        term: Term,
        access: &Access,
        store: &mut Store,
        copies: &mut FxHashMap<Term, Term>,
    ) -> Result<Term> {
        let (indices, t) = (self.nests.indices, self.nests.indices.t);
        if let Some(&known) = copies.get(&term) {
            return Ok(known);
        }
        let is_index = match indices.kind(term) {
            Kind::Affine => [1, 64].contains(&t.width(term)) || indices.is_counter(term),
            kind => kind == Kind::Invariant && t.width(term) == 1 && !t.is_constant(term),
        };
        let copy = if is_index && indices.is_known(term) {
            let scope = self.nests.scope(access.within, &access.guard)?;
            if t.width(term) == 1 && scope.bit(term)?.is_empty()? {
                t.truth(false)
            } else {
                let stand_in = if indices.kind(term) == Kind::Invariant { term } else { t.variable(t.width(term)) };
                store.indices.push((stand_in, scope.word(term)?.graph()));
                stand_in
            }
        } else if let Some(&load) =
            self.loaded.get(&term).filter(|load| store.loads.iter().all(|(known, _)| known != *load))
        {
            let open = self.nests.program.accesses[load].open.iter();
            let subscripts = open.map(|&(_, subscript)| self.lift(subscript, access, store, copies)).try_collect()?;
            store.loads.push((load, subscripts));
            term
        } else if t.is_variable(term) {
            term
        } else {
            t.rebuild(t, term, |operand| self.lift(operand, access, store, copies))?
        };
        copies.insert(term, copy);
        Ok(copy)
    }
}
