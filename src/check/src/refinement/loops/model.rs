//! The stores that the outputs depend on, each as a function of its loads, and for each load the store that it reads.

use std::collections::BTreeMap;
use std::rc::Rc;

use cgra_tv_ir::program::{AccessId, Combinations, Combiner, HazardId, Memory, MemoryId, Signal};
use cgra_tv_ir::term::{Copier, Term, Terms};
use cgra_tv_solve::presburger::isl::{Map, Set};
use index_vec::IndexVec;
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::folds::Fold;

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

#[derive(Clone)]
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

#[derive(Clone)]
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
    pub cells: Map,
    /// The associative ops among its terms.
    pub(super) combinations: Rc<Combinations>,
}

impl Store {
    pub fn index(&self, stand_in: Term) -> Option<&Map> {
        self.indices.iter().find(|(own, _)| *own == stand_in).map(|(_, value)| value)
    }
}

/// Where a hazard that depends on data may strike.
#[derive(Clone)]
pub struct Exposure {
    pub depth: usize,
    pub iterations: Set,
}

#[derive(Clone, Default)]
pub struct Model {
    pub memories: IndexVec<MemoryId, Memory>,
    /// How many coordinates a cell of each memory has.
    pub ranks: IndexVec<MemoryId, usize>,
    pub loads: BTreeMap<AccessId, Load>,
    pub stores: BTreeMap<AccessId, Store>,
    /// The last loads, which correspond to the other side's by position.
    pub outputs: Vec<AccessId>,
    /// The stores that may depend on earlier instances of themselves.
    pub(super) recurrent: FxHashSet<AccessId>,
    pub hazards: BTreeMap<HazardId, Exposure>,
    /// The loads whose sources are what the program writes or returns.
    pub results: Vec<AccessId>,
    /// The undefined behaviour that depends on data, and that every run gets to.
    pub unavoidable: Vec<Term>,
    /// The poison of the loads from new buffers that nothing writes.
    pub uninitialised: Vec<Term>,
    /// Stores that the program does not have. Each writes nothing, and has the hazards of one op as its effect.
    pub probes: Vec<AccessId>,
    /// These two are empty unless reductions stand out.
    pub folds: BTreeMap<AccessId, Fold>,
    /// The stores that seem to write the result of a reduction, or a part of it.
    pub totals: FxHashMap<AccessId, Combiner>,
    /// How many numbers of accesses are taken.
    pub(super) accesses: usize,
}

impl Model {
    pub(super) fn next_access(&mut self) -> AccessId {
        self.accesses += 1;
        AccessId::new(self.accesses - 1)
    }

    pub(super) fn find_recurrences(&mut self) {
        let mut graph = DiGraphMap::<AccessId, ()>::new();
        for (&number, store) in &self.stores {
            let sources = store.loads.iter().flat_map(|(load, _)| &self.loads[load].sources);
            graph.extend(sources.filter_map(|(source, _)| Some((number, source.store()?))));
        }
        let is_cycle = |group: &Vec<AccessId>| group.len() > 1 || graph.contains_edge(group[0], group[0]);
        self.recurrent = kosaraju_scc(&graph).into_iter().filter(is_cycle).flatten().collect();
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
