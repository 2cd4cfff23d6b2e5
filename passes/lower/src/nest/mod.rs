//! Loop nests to dataflow: a statement for each straight run of stores, and a buffer for each store that matters.

mod exports;
mod factors;
mod feeds;
mod kernel;
mod residues;
mod walk;
mod writers;

use std::collections::BTreeMap;

use cgra_tv_dialects::design::Design;
use cgra_tv_dialects::ir::{Op, Origin};
use cgra_tv_fabric::Network;
use cgra_tv_fabric::pe::Pe;
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::plan::{Buffer, BufferId, Export, Plan, Producer, Statement, StatementId};
use cgra_tv_solve::Prover;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::dataflow::Narrow;
use crate::graph::Dataflow;
use feeds::Feeds;
use kernel::Kernel;
use walk::Nests;
use writers::{Case, Writer};

/// By load.
type Cases = BTreeMap<usize, Vec<Case>>;

struct Builder<'a> {
    nests: &'a Nests<'a>,
    approximate: bool,
    /// Without them, a PE must test an index itself.
    has_bit_pins: bool,
    cases: &'a Cases,
    feeds: Feeds,
    /// By store.
    buffers: FxHashMap<usize, BufferId>,
    plan: Plan,
    graph: Dataflow,
    names: FxHashSet<String>,
}

pub fn from_nests(function: &Op, approximate: bool, pe: Pe, prover: &Prover) -> Result<Design> {
    let (nests, loop_factors) = factors::walk_with_chosen(function, pe.word_bits())?;
    if nests.arrays.is_empty() {
        return Err(Error::bad_input(function.place(), "an application needs an argument or a result"));
    }
    let exports = exports::last_stores(&nests, prover)?;
    let (stores, cases) = needed(&nests, exports.iter().map(|(store, _)| *store).collect(), prover)?;
    let mut builder = Builder {
        nests: &nests,
        approximate,
        has_bit_pins: pe.pins().any(|pin| pin.network() == Network::Bit),
        cases: &cases,
        feeds: Feeds::default(),
        buffers: FxHashMap::default(),
        plan: Plan { loop_factors, ..Plan::default() },
        graph: Dataflow::new(pe.word_bits(), function.place()),
        names: FxHashSet::default(),
    };
    builder.add_feeds();
    let segments = stores.chunk_by(|&a, &b| nests.accesses[a].segment == nests.accesses[b].segment).collect_vec();
    let statements = segments.iter().map(|stores| builder.add_statement(stores)).collect_vec();
    for (statement, stores) in statements.into_iter().zip(segments) {
        builder.add_kernel(statement, stores)?;
    }
    for (store, export) in exports {
        let name = builder.unique(&format!("{}.out", nests.arrays[export.array].name));
        builder.plan.exports.push(Export { name, buffer: builder.buffers[&store], ..export });
    }
    Ok(Design { arrays: nests.arrays.clone(), plan: Some(builder.plan), ..builder.graph.finish()? })
}

/// The stores that the outputs depend on, in order, and the cases of their loads.
fn needed(nests: &Nests, mut pending: Vec<usize>, prover: &Prover) -> Result<(Vec<usize>, Cases)> {
    let (mut stores, mut cases, mut seen) = (std::collections::BTreeSet::new(), BTreeMap::new(), FxHashSet::default());
    while let Some(store) = pending.pop() {
        stores.insert(store);
        for load in nests.loads_under(nests.stored(store), &mut seen) {
            let found = writers::cases(nests, load, prover)?;
            pending.extend(
                found.iter().filter_map(|case| if let Writer::Store(store) = case.writer { Some(store) } else { None }),
            );
            cases.insert(load, found);
        }
    }
    Ok((stores.into_iter().collect(), cases))
}

impl Builder<'_> {
    fn unique(&mut self, stem: &str) -> String {
        let mut names = std::iter::once(stem.to_string()).chain((1..).map(|number| format!("{stem}.{number}")));
        names.find(|name| self.names.insert(name.clone())).expect("names do not run out")
    }

    fn add_statement(&mut self, stores: &[usize]) -> StatementId {
        let statement = self.plan.statements.next_idx();
        for &store in stores {
            let access = &self.nests.accesses[store];
            let (memref, place) = (self.nests.memories[access.memory].name.clone(), access.origin.place.clone());
            let (name, producer) = (self.unique(&memref), Producer::Port { store: self.nests.ordinal(store) });
            self.buffers.insert(store, self.plan.buffers.next_idx());
            self.plan.buffers.push(Buffer { name, statement, producer, memref, element: access.index.clone(), place });
        }
        let Buffer { name, place, .. } = self.plan.buffers[self.buffers[&stores[0]]].clone();
        self.plan.statements.push(Statement {
            name,
            extents: self.nests.accesses[stores[0]].extents(),
            indices: self.nests.accesses[stores[0]]
                .loops
                .iter()
                .map(|own| self.nests.indices.get(&own.source).cloned().unwrap_or_default())
                .collect(),
            schedule: None,
            place,
        });
        statement
    }

    fn add_kernel(&mut self, statement: StatementId, stores: &[usize]) -> Result<()> {
        let mut kernel = Kernel::new(self, statement);
        for &store in stores {
            let word = kernel.word_of(kernel.builder.nests.stored(store))?;
            let Builder { graph, plan, buffers, .. } = &mut *kernel.builder;
            let Buffer { name, place, .. } = &plan.buffers[buffers[&store]];
            graph.origin = Origin { name: None, place: place.clone() };
            graph.output(name, PortType::Integer(graph.word_bits), Narrow::new(word, graph.word_bits))?;
        }
        Ok(())
    }
}
