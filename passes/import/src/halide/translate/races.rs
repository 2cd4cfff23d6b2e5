//! Whether the iterations of a parallel loop are independent, so that running them in order gives their only result.
//!
//! They are if the loop carries no dependence: whether it runs forwards or backwards, no access sees a store of an earlier
//! iteration. The dependence checker decides that for each pair of accesses.

use cgra_tv_check::Proof;
use cgra_tv_check::dependence::{Encoding, Memory, Read, Time, Witness, Write};
use cgra_tv_ir::affine::{self, Expr, Int, Span, System};
use cgra_tv_ir::term::recurse;
use cgra_tv_solve::Prover;
use index_vec::index_vec;
use itertools::Itertools;

use crate::halide::graph::{Graph, Operation};
use crate::halide::program::{Item, MemoryId};

/// With more pairs of accesses than this, a race is not ruled out.
const MAX_PAIRS: usize = 1 << 14;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Access {
    memory: MemoryId,
    is_store: bool,
    /// `None` if it depends on data.
    position: Option<Expr>,
    /// Of the parallel loop.
    iteration: Expr,
    /// Of all the loops around it.
    extents: Vec<Int>,
}

/// Those of one parallel loop, to the memories that its iterations share.
pub struct Accesses {
    /// This memory and those after it are allocated inside the loop.
    first_private: MemoryId,
    outer_extents: Vec<Int>,
    all: Vec<Access>,
}

impl Access {
    /// Whether this store and `other` may touch one element in different iterations, within one turn of the `outer` loops.
    fn may_conflict(&self, other: &Self, outer: usize, prover: &Prover) -> bool {
        let (Some(own_position), Some(other_position)) = (&self.position, &other.position) else { return true };
        let own_span = own_position.span(&affine::spans(&self.extents));
        let other_span = other_position.span(&affine::spans(&other.extents));
        if own_span.high < other_span.low || other_span.high < own_span.low {
            return false;
        }
        // Each turn of the outer loops gets addresses of its own.
        let address = |position: &Expr| [Expr::indices(outer), vec![position.clone()]].concat();
        [1, -1].into_iter().any(|direction| {
            let time = |access: &Self| Time::in_cycle(&access.iteration * direction, 0);
            let store = Write { extents: self.extents.clone(), address: address(own_position), time: time(self) };
            let memory = Memory { writes: index_vec![store], wraps_at: None };
            let read =
                Read { domain: &System::over(&other.extents), address: &address(other_position), time: time(other) };
            memory.check(&Proof::new(prover), &read, &Witness::FirstContents, Encoding::Absolute) != Ok(None)
        })
    }
}

impl Accesses {
    pub fn new(first_private: MemoryId, outer: &[Span]) -> Self {
        Self { first_private, outer_extents: outer.iter().map(|span| span.count()).collect(), all: Vec::new() }
    }

    /// `items` are a piece of the loop.
    pub fn add(&mut self, graph: &Graph, items: &[Item], iteration: &Expr) {
        self.add_within(graph, items, iteration, &self.outer_extents.clone());
    }

    fn add_within(&mut self, graph: &Graph, items: &[Item], iteration: &Expr, extents: &[Int]) {
        for item in items {
            let (memory, position, is_store) = match item {
                Item::Store { memory, position, .. } => (*memory, Some(position), true),
                Item::Scatter { memory, .. } => (*memory, None, true),
                Item::Load(id) if let Operation::Gather { memory, .. } = graph[*id].operation => (memory, None, false),
                Item::Load(id) if let Operation::Load { memory, position } = &graph[*id].operation => {
                    (*memory, Some(position), false)
                }
                Item::Loop { extent, body, .. } => {
                    recurse(|| self.add_within(graph, body, iteration, &[extents, &[*extent]].concat()));
                    continue;
                }
                _ => continue,
            };
            if memory < self.first_private {
                let (position, iteration, extents) = (position.cloned(), iteration.clone(), extents.to_vec());
                self.all.push(Access { memory, is_store, position, iteration, extents });
            }
        }
    }

    /// A memory on which two iterations may race. With `stores_agree`, two stores to one element are no race.
    pub fn race(&self, stores_agree: bool) -> Option<MemoryId> {
        let stores = self.all.iter().filter(|access| access.is_store).unique();
        let others =
            self.all.iter().filter(|access| !(access.is_store && stores_agree && access.position.is_some())).unique();
        let others = others.into_group_map_by(|access| access.memory);
        let pairs =
            stores.flat_map(|store| others.get(&store.memory).into_iter().flatten().map(move |other| (store, *other)));
        let (prover, outer) = (Prover::default(), self.outer_extents.len());
        let may_race = |(count, (store, other)): &(usize, (&Access, &Access))| {
            *count >= MAX_PAIRS || store.may_conflict(other, outer, &prover)
        };
        pairs.enumerate().find(may_race).map(|(_, (store, _))| store.memory)
    }
}
