//! Makes the [`Model`] of a program, from its outputs and its hazards back.

use std::rc::Rc;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Access, AccessId, Combinations, HazardId, LoopId, Memory, MemoryId, Signal, defined};
use cgra_tv_ir::term::{Term, recurse};
use cgra_tv_solve::presburger::isl::{self, Map, Site};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::indices::Kind;
use super::model::{Effect, Exposure, Load, Model, Source, Store};
use super::nests::Nests;
use super::{projection, unmatched};
use crate::Proof;

/// A loop, and the affine literals under which something runs in it.
type Within<'a> = (LoopId, &'a [Term]);

struct Builder<'a> {
    nests: Nests<'a>,
    model: Model,
    /// The load that each variable belongs to.
    loaded: FxHashMap<Term, AccessId>,
    cells: FxHashMap<AccessId, Map>,
    has_state: bool,
    /// For each hazard of the model, the values that it or a copy of it concerns.
    subjects: FxHashMap<HazardId, Vec<Term>>,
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
            accesses: program.accesses.len(),
            ..Self::default()
        };
        let has_state = program.memories.iter().any(Memory::is_state);
        let mut builder =
            Builder { nests, model, loaded, has_state, cells: FxHashMap::default(), subjects: FxHashMap::default() };
        builder.add_hazards()?;
        outputs.into_iter().try_for_each(|load| builder.add_load(load))?;
        builder.add_probes()?;
        let mut model = builder.model;
        model.find_recurrences();
        let last_loads: FxHashMap<MemoryId, AccessId> =
            model.loads.iter().map(|(&number, load)| (load.memory, number)).collect();
        let results = program.visible.iter().filter_map(|memory| last_loads.get(memory).copied()).collect();
        Ok(Self { results, ..model })
    }
}

impl<'a> Builder<'a> {
    fn add_hazards(&mut self) -> Result<()> {
        let (program, indices) = (self.nests.program, self.nests.indices);
        let mut firsts = FxHashMap::default();
        for (number, hazard) in program.hazards.iter_enumerated() {
            if !self.nests.depends_on_data(hazard) {
                continue;
            }
            let first = *firsts.entry((hazard.within, &hazard.guard, hazard.condition)).or_insert(number);
            self.subjects.entry(first).or_default().push(hazard.subject);
            let iterations = if first == number { self.nests.exposed(hazard)? } else { continue };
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

    /// They show a hazard to be covered although no output depends on its op.
    fn add_probes(&mut self) -> Result<()> {
        let (program, indices) = (self.nests.program, self.nests.indices);
        let mut of_ops = IndexMap::<_, Vec<HazardId>>::new();
        for &number in self.model.hazards.keys() {
            let hazard = &program.hazards[number];
            of_ops.entry((hazard.within, &hazard.guard, hazard.subject)).or_default().push(number);
        }
        for ((within, guard, _), hazards) in of_ops {
            let affine = guard.iter().copied().filter(|&literal| indices.is_affine(literal)).collect_vec();
            let (probe, nothing) = (self.model.next_access(), defined(indices.t, indices.t.truth(false)));
            self.model.probes.push(probe);
            self.add_effect(probe, (within, &affine), nothing, hazards)?;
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
                && self.subjects[number].iter().any(|subject| cone.binary_search(subject).is_ok())
                && follows_its_loads()
        };
        let hazards = self.model.hazards.keys().copied().filter(is_own).collect_vec();
        self.add_effect(position, (access.within, &access.guard), access.signal, hazards)
    }

    /// Adds the store of this number, and all that it reads.
    fn add_effect(&mut self, number: AccessId, within: Within, signal: Signal, hazards: Vec<HazardId>) -> Result<()> {
        let (program, t) = (self.nests.program, self.nests.indices.t);
        let strikes = hazards.iter().map(|&number| &program.hazards[number]).map(|hazard| {
            let unknown = hazard.guard.iter().copied().filter(|literal| !within.1.contains(literal));
            t.and(t.all(unknown), hazard.condition)
        });
        let hazard = t.any(strikes.unique());
        let scope = self.nests.scope(within.0, within.1)?;
        let mut store = Store {
            depth: scope.depth,
            domain: scope.domain.clone(),
            effect: Effect { signal, hazard },
            loads: Vec::new(),
            indices: Vec::new(),
            hazards,
            cells: self.cells.get(&number).cloned().unwrap_or_else(|| projection(scope.depth, 0..0).on(&scope.domain)),
            combinations: Rc::default(),
        };
        let mut copies = FxHashMap::default();
        let [value, poison, hazard] =
            [signal.value, signal.poison, hazard].map(|term| self.lift(term, within, &mut store, &mut copies));
        store.effect = Effect { signal: Signal { value: value?, poison: poison? }, hazard: hazard? };
        let mut combinations = Combinations::default();
        for (original, copy) in copies.iter().map(|(&original, &copy)| (original, copy)).sorted() {
            if let Some(combination) =
                program.finish.combinations.get(original).filter(|_| !self.nests.indices.is_affine(original))
            {
                combinations.note(
                    t,
                    copy,
                    combination.try_map(|term| self.lift(term, within, &mut store, &mut copies))?,
                );
            }
        }
        store.combinations = combinations.into();
        let loads = store.loads.iter().map(|&(load, _)| load).collect_vec();
        self.model.stores.insert(number, store);
        loads.into_iter().try_for_each(|load| self.add_load(load))
    }

    /// `term` with a variable for each greatest affine part. Those and its loads are noted in `store`.
    fn lift(
        &mut self,
        term: Term,
        within: Within,
        store: &mut Store,
        copies: &mut FxHashMap<Term, Term>,
    ) -> Result<Term> {
        let (indices, t) = (self.nests.indices, self.nests.indices.t);
        if let Some(&known) = copies.get(&term) {
            return Ok(known);
        }
        let is_index = match indices.kind(term) {
            Kind::Affine => [1, 64].contains(&t.width(term)) || indices.is_counter(term),
            Kind::Invariant if t.is_constant(term) => false,
            // The context may make two sizes equal. The many strides in the addresses of a state are not worth that test.
            Kind::Invariant if t.width(term) == 64 => !self.has_state || term == store.effect.signal.value,
            kind => kind == Kind::Invariant && t.width(term) == 1,
        };
        let copy = if is_index && indices.is_known(term) {
            let scope = self.nests.scope(within.0, within.1)?;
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
            let subscripts = open.map(|&(_, subscript)| self.lift(subscript, within, store, copies)).try_collect()?;
            store.loads.push((load, subscripts));
            term
        } else if t.is_variable(term) {
            term
        } else {
            t.rebuild(t, term, |operand| self.lift(operand, within, store, copies))?
        };
        copies.insert(term, copy);
        Ok(copy)
    }
}
