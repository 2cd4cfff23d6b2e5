//! The stores that the outputs depend on, each as a function of its loads, and for each load the store that it reads.

use std::collections::BTreeMap;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Access, AccessId, HazardId, Memory, MemoryId, Signal};
use cgra_tv_ir::term::{Copier, Term, Terms, recurse};
use cgra_tv_solve::presburger::isl::{self, Map, Set, Site};
use index_vec::IndexVec;
use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::indices::Kind;
use super::nests::Nests;
use super::unmatched;
use crate::Proof;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// What a memory held at first. An instance is a cell.
    First(MemoryId),
    Store(AccessId),
}

impl Source {
    pub fn store(self) -> Option<AccessId> {
        if let Self::Store(store) = self { Some(store) } else { None }
    }
}

pub struct Load {
    pub memory: MemoryId,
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
    pub loads: Vec<(AccessId, Vec<Term>)>,
    /// The affine parts of its terms. One that is no variable is invariant.
    pub indices: Vec<(Term, Map)>,
    /// The hazards that its effect includes.
    pub hazards: Vec<HazardId>,
}

/// Where a hazard that depends on data may strike.
pub struct Exposure {
    pub depth: usize,
    pub iterations: Set,
}

#[derive(Default)]
pub struct Model {
    pub memories: IndexVec<MemoryId, Memory>,
    /// How many coordinates a cell of each memory has.
    pub ranks: IndexVec<MemoryId, usize>,
    pub loads: BTreeMap<AccessId, Load>,
    pub stores: BTreeMap<AccessId, Store>,
    /// The last loads, which correspond to the other side's by position.
    pub outputs: Vec<AccessId>,
    /// The stores that may depend on earlier instances of themselves.
    recurrent: FxHashSet<AccessId>,
    pub hazards: BTreeMap<HazardId, Exposure>,
    /// The loads whose sources are what the program writes or returns.
    pub results: Vec<AccessId>,
    /// The undefined behaviour that depends on data, and that every run gets to.
    pub unavoidable: Vec<Term>,
    /// The poison of the loads from new buffers that nothing writes.
    pub uninitialised: Vec<Term>,
}

struct Builder<'a> {
    nests: Nests<'a>,
    model: Model,
    /// The load that each variable belongs to.
    loaded: FxHashMap<Term, AccessId>,
    cells: FxHashMap<AccessId, Map>,
}

impl Model {
    /// `outputs` are the variables of the last loads.
    pub(super) fn new(mut nests: Nests, outputs: Vec<Term>, proof: &Proof) -> Result<Self> {
        if nests.overflows {
            return unmatched("the index of a loop may overflow");
        }
        nests.require_independence(proof)?;
        nests.require_stores_inside(proof)?;
        let program = nests.program;
        let loads = program.accesses.iter_enumerated().filter(|(_, access)| !access.is_store);
        let loaded: FxHashMap<_, _> =
            loads.flat_map(|(number, load)| [(load.signal.value, number), (load.signal.poison, number)]).collect();
        let outputs = outputs.iter().map(|output| loaded[output]).collect_vec();
        let stores = program.accesses.iter().filter(|access| access.is_store);
        let written: FxHashSet<MemoryId> = stores.map(|store| store.memory).collect();
        let is_unwritten = |load: &&Access| program.memories[load.memory].is_local() && !written.contains(&load.memory);
        let rank = |memory: &Memory| program.loops[memory.within].depth() + memory.sizes().len();
        let model = Self {
            memories: program.memories.clone(),
            ranks: program.memories.iter().map(rank).collect(),
            outputs: outputs.clone(),
            uninitialised: program.accesses.iter().filter(is_unwritten).map(|load| load.signal.poison).collect(),
            ..Self::default()
        };
        let mut builder = Builder { nests, model, loaded, cells: FxHashMap::default() };
        builder.add_hazards()?;
        outputs.into_iter().try_for_each(|load| builder.add_load(load))?;
        let model = builder.model;
        let last_loads: FxHashMap<MemoryId, AccessId> =
            model.loads.iter().map(|(&number, load)| (load.memory, number)).collect();
        let results = program.visible.iter().filter_map(|memory| last_loads.get(memory).copied()).collect();
        Ok(Self { results, recurrent: model.recurrences(), ..model })
    }

    fn recurrences(&self) -> FxHashSet<AccessId> {
        let mut graph = DiGraphMap::<AccessId, ()>::new();
        for (&number, store) in &self.stores {
            let sources = store.loads.iter().flat_map(|(load, _)| &self.loads[load].sources);
            graph.extend(sources.filter_map(|(source, _)| Some((number, source.store()?))));
        }
        let is_cycle = |group: &Vec<AccessId>| group.len() > 1 || graph.contains_edge(group[0], group[0]);
        kosaraju_scc(&graph).into_iter().filter(is_cycle).flatten().collect()
    }

    /// No load gives poison if none reads a new buffer's first contents, and no store writes poison unless it loads some.
    pub(super) fn may_load_poison(&self, t: &Terms) -> bool {
        let mut without = Copier::new(t, t);
        self.loads.values().for_each(|load| without.bind(load.signal.poison, t.truth(false)));
        let mut sources = self.loads.values().flat_map(|load| &load.sources);
        sources.any(|(source, _)| matches!(source, &Source::First(memory) if self.memories[memory].shared().is_none()))
            || self.stores.values().any(|store| without.copy(store.effect.signal.poison) != t.truth(false))
    }

    pub fn is_recurrent(&self, source: Source) -> bool {
        matches!(source, Source::Store(store) if self.recurrent.contains(&store))
    }

    pub fn depth_of(&self, source: Source) -> usize {
        match source {
            Source::First(memory) => self.ranks[memory],
            Source::Store(store) => self.stores[&store].depth,
        }
    }
}

impl<'a> Builder<'a> {
    fn add_hazards(&mut self) -> Result<()> {
        let (program, indices) = (self.nests.program, self.nests.indices);
        for (number, hazard) in program.hazards.iter_enumerated() {
            let iterations = if self.nests.depends_on_data(hazard) { self.nests.exposed(hazard)? } else { continue };
            if iterations.is_empty()? {
                continue;
            } else if self.nests.context.is_inside(&iterations.parameters())? {
                let parts = hazard.guard.iter().chain([&hazard.condition]).copied();
                self.model.unavoidable.push(indices.t.all(parts.filter(|&part| !indices.is_affine(part))));
            }
            self.model.hazards.insert(number, Exposure { depth: program.loops[hazard.within].depth(), iterations });
        }
        Ok(())
    }

    fn site(&mut self, position: AccessId) -> Result<Site<'a>> {
        let (program, context) = (self.nests.program, self.nests.context.clone());
        let access = &program.accesses[position];
        if !self.cells.contains_key(&position) {
            self.cells.insert(position, self.nests.cells(access)?.gist_parameters(&context).simplified());
        }
        Ok(Site { loops: &program.loops[access.within].path, position, cells: self.cells[&position].clone() })
    }

    /// The stores that the load at `position` may read.
    fn writers(&mut self, position: AccessId) -> Result<Vec<Site<'a>>> {
        let (accesses, load) = (&self.nests.program.accesses, &self.nests.program.accesses[position]);
        let is_writer = |other: &Access| other.is_store && other.memory == load.memory;
        // A store that always comes before the load in one iteration, at its cell, hides all the others but those between.
        let hides = |other: &Access| {
            is_writer(other)
                && (other.within, &other.coordinates) == (load.within, &load.coordinates)
                && load.guard.starts_with(&other.guard)
        };
        let hiding = accesses.raw[..position.index()].iter().rposition(hides);
        let visible = hiding.map_or(0..accesses.len(), |first| first..position.index()).map(AccessId::new);
        visible.filter(|&other| is_writer(&accesses[other])).map(|store| self.site(store)).collect()
    }

    fn add_load(&mut self, position: AccessId) -> Result<()> {
        let (program, access) = (self.nests.program, &self.nests.program.accesses[position]);
        if self.model.loads.contains_key(&position) {
            return Ok(());
        }
        let site = self.site(position)?;
        let (written, unwritten) = isl::last_stores(&site, &self.writers(position)?)?;
        let (written, mut sources) = (written.into_iter().map(|(store, map)| (Source::Store(store), map)), Vec::new());
        for (source, map) in written.chain([(Source::First(access.memory), unwritten)]) {
            if !map.domain().with_parameters(&self.nests.context).is_empty()? {
                sources.push((source, map.simplified()));
            }
        }
        let within = access.open.iter().fold(access.within, |inner, _| program.loops[inner].parent);
        let scope = self.nests.scope(within, &access.guard[..access.guard.len() - access.open.len()])?;
        let sizes = program.memories[access.memory].sizes();
        let open = access.open.iter().map(|&(axis, _)| (axis, sizes[axis])).collect();
        let stores = sources.iter().filter_map(|(source, _)| source.store()).collect_vec();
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

    fn add_store(&mut self, position: AccessId) -> Result<()> {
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
        let is_own = |number: &HazardId| {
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
