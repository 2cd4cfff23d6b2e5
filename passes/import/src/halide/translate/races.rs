//! Whether the iterations of a parallel loop are independent, so that running them in order gives their only result.

use cgra_tv_ir::affine::{self, Expr, Int, Span, System};
use cgra_tv_ir::term::recurse;
use cgra_tv_solve::Prover;
use itertools::Itertools;

use crate::halide::graph::{Graph, Kind};
use crate::halide::program::Item;

/// With more pairs of accesses than this, a race is not ruled out.
const MAX_PAIRS: usize = 1 << 14;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Access {
    memory: usize,
    is_store: bool,
    position: Expr,
    /// Of the parallel loop.
    iteration: Expr,
    /// Of all the loops around it.
    extents: Vec<Int>,
}

/// Those of one parallel loop, to the memories that its iterations share.
pub struct Accesses {
    shared_memories: usize,
    outer_extents: Vec<Int>,
    all: Vec<Access>,
}

impl Access {
    /// Whether the two may touch one element in different iterations, within one turn of the `outer` loops.
    fn may_meet(&self, other: &Self, outer: usize, prover: &Prover) -> bool {
        let [own_span, other_span] = [self, other].map(|access| access.position.span(&affine::spans(&access.extents)));
        if own_span.high < other_span.low || other_span.high < own_span.low {
            return false;
        }
        let (system, inner) = System::over(&self.extents).with_nest(&other.extents[outer..]);
        let at = [Expr::indices(outer), inner].concat();
        let together = system.and_equal(std::slice::from_ref(&self.position), &[other.position.of(&at)]);
        let distance = &self.iteration - other.iteration.of(&at);
        [&distance - 1, distance.opposite()].into_iter().any(|apart| prover.point(&together.and([apart])) != Ok(None))
    }
}

impl Accesses {
    pub fn new(shared_memories: usize, outer: &[Span]) -> Self {
        Self { shared_memories, outer_extents: outer.iter().map(|span| span.count()).collect(), all: Vec::new() }
    }

    /// `items` are a piece of the loop.
    pub fn add(&mut self, graph: &Graph, items: &[Item], iteration: &Expr) {
        self.add_within(graph, items, iteration, &self.outer_extents.clone());
    }

    fn add_within(&mut self, graph: &Graph, items: &[Item], iteration: &Expr, extents: &[Int]) {
        for item in items {
            let (memory, position, is_store) = match item {
                Item::Store { memory, position, .. } => (*memory, position, true),
                Item::Load(id) if let Kind::Load { memory, position } = &graph[*id].kind => (*memory, position, false),
                Item::Loop { extent, body, .. } => {
                    recurse(|| self.add_within(graph, body, iteration, &[extents, &[*extent]].concat()));
                    continue;
                }
                _ => continue,
            };
            if memory < self.shared_memories {
                let (position, iteration, extents) = (position.clone(), iteration.clone(), extents.to_vec());
                self.all.push(Access { memory, is_store, position, iteration, extents });
            }
        }
    }

    /// A memory on which two iterations may race. With `stores_agree`, two stores to one element are no race.
    pub fn race(&self, stores_agree: bool) -> Option<usize> {
        let stores = self.all.iter().filter(|access| access.is_store).unique();
        let others = self.all.iter().filter(|access| !(access.is_store && stores_agree)).unique();
        let others = others.into_group_map_by(|access| access.memory);
        let pairs =
            stores.flat_map(|store| others.get(&store.memory).into_iter().flatten().map(move |other| (store, *other)));
        let (prover, outer) = (Prover::default(), self.outer_extents.len());
        let may_race = |(count, (store, other)): &(usize, (&Access, &Access))| {
            *count >= MAX_PAIRS || store.may_meet(other, outer, &prover)
        };
        pairs.enumerate().find(may_race).map(|(_, (store, _))| store.memory)
    }
}
