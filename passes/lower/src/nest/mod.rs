//! Loop nests to dataflow: a statement for each straight run of stores, and a buffer for each lane of a store that matters.
//!
//! [`walk`] reads the source into a [`model`]. [`edges`] and [`reroll`] rewrite that, [`needed`] finds which store each load
//! sees, and [`lanes`] chooses the copies of each kernel and the order of its loops. The rest writes the plan.

mod edges;
mod estimate;
mod exports;
mod factors;
mod feeds;
mod kernel;
mod lanes;
mod layout;
mod model;
mod needed;
mod reroll;
mod residues;
mod shaping;
mod sums;
mod tasks;
mod values;
mod walk;
mod widths;
mod writers;

use cgra_tv_dialects::design::Design;
use cgra_tv_dialects::ir::Op;
use cgra_tv_fabric::{Architecture, Network};
use cgra_tv_ir::affine::{self, Expr, Span, System};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::plan::{Buffer, BufferId, Contents, Export, Holding, Plan, Producer, Statement, StatementId};
use cgra_tv_solve::Prover;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::Dataflow;
use feeds::{Demand, Feed};
use layout::{Lane, Layout};
use model::Nests;
use needed::{Needed, Segment};
use shaping::Shaped;
use tasks::Task;
use writers::Writer;

/// What the user asks of an application.
#[derive(Clone, Copy)]
pub struct Options {
    /// Whether float divide, exp and sqrt may become tables.
    pub approximate: bool,
    /// The lanes or multipliers of the busiest statement.
    pub parallel: Option<u32>,
    /// Whether to plan as release 0.1 did: each loop, sum and edge as it is written, one port for each array, and a read
    /// even for a load that has no effect.
    pub as_written: bool,
}

struct Builder<'a> {
    nests: &'a Nests,
    /// Without them, a PE must test an index itself.
    has_bit_pins: bool,
    /// By array.
    feeds: FxHashMap<usize, Feed>,
    /// By store and lane.
    buffers: FxHashMap<(usize, usize), BufferId>,
    plan: Plan,
    /// For each stem of a name, how many have been tried.
    stems: FxHashMap<String, usize>,
    names: FxHashSet<String>,
}

pub fn from_nests(function: &Op, options: Options, architecture: &Architecture, prover: &Prover) -> Result<Design> {
    let Shaped { nests, needed, reading, layouts, capacity } = shaping::shape(function, options, architecture, prover)?;
    let tasks = tasks::tasks(&nests, &needed, &layouts, prover)?;
    let has_bit_pins = architecture.pe().pins().any(|pin| pin.network() == Network::Bit);
    let (plan, (feeds, buffers, stems, names)) = (Plan { reading, ..Plan::default() }, Default::default());
    let mut builder = Builder { nests: &nests, has_bit_pins, feeds, buffers, plan, stems, names };
    for array in 0..nests.arrays.len() {
        builder.add_feed(array, &demands(&nests, &needed, &tasks, array), capacity.feed_ports);
    }
    let statement = |(number, (segment, task))| builder.add_statement(segment, task, &layouts[&number]);
    let statements = needed.segments.iter().zip(&tasks).enumerate().map(statement).collect_vec();
    let mut graph = Dataflow::new(nests.word_bits, function.place());
    for (statement, segment, task) in itertools::izip!(statements, &needed.segments, &tasks) {
        builder.add_kernel(&mut graph, statement, segment, task)?;
    }
    for (store, export) in &needed.exports {
        builder.add_exports(*store, export, &tasks[needed.segment_of(*store)])?;
    }
    Ok(Design { arrays: nests.arrays.clone(), plan: Some(builder.plan), ..graph.finish()? })
}

/// The reads of the first contents of `array`.
fn demands<'a>(nests: &'a Nests, needed: &Needed, tasks: &'a [Task], array: usize) -> Vec<Demand<'a>> {
    let mut demands = Vec::new();
    for (Segment { stores, sketch }, task) in needed.segments.iter().zip(tasks) {
        let is_unrolled = !stores.iter().map(|&store| nests.accesses[store].memory).all_unique();
        let has_recurrence = sketch.loads().flat_map(|load| needed.writers(load)).any(|store| stores.contains(&store));
        let is_eager = task.lanes.len() > 1 || is_unrolled || has_recurrence;
        for (&load, cases) in task.lanes.iter().flat_map(|(_, loads)| loads.iter().sorted_by_key(|(load, _)| **load)) {
            let (place, fed) =
                (&nests.accesses[load].origin.place, cases.iter().filter(|case| case.writer == Writer::Host(array)));
            demands.extend(fed.map(|case| Demand {
                element: &case.iteration,
                extents: &task.extents,
                is_eager,
                place,
            }));
        }
    }
    demands
}

impl Builder<'_> {
    fn unique(&mut self, stem: &str) -> String {
        let tried = self.stems.entry(stem.into()).or_default();
        loop {
            let name = if *tried == 0 { stem.into() } else { format!("{stem}.{tried}") };
            *tried += 1;
            if self.names.insert(name.clone()) {
                return name;
            }
        }
    }

    fn add_statement(&mut self, Segment { stores, .. }: &Segment, task: &Task, layout: &Layout) -> StatementId {
        let (nests, statement, domain) = (self.nests, self.plan.statements.next_idx(), System::over(&task.extents));
        for ((number, (lane, _)), &store) in task.lanes.iter().enumerate().cartesian_product(stores) {
            let (access, in_lane) = (&nests.accesses[store], |exprs: &[Expr]| affine::all_of(exprs, &lane.iteration));
            let holding = |own: &Holding| Holding {
                store: own.store,
                iteration: in_lane(&own.iteration),
                when: in_lane(&own.when),
            };
            let holdings = nests
                .store(store)
                .holdings
                .iter()
                .map(holding)
                .filter(|own| domain.and(&own.when).tightened().is_some());
            let (memref, place) = (nests.memories[access.memory].name.clone(), access.origin.place.clone());
            let (name, producer) = (self.unique(&memref), Producer::Port(Contents::Stores(holdings.collect())));
            let buffer = Buffer { name, statement, producer, memref, element: in_lane(&access.index), place };
            self.buffers.insert((store, number), self.plan.buffers.push(buffer));
        }
        let Buffer { name, place, .. } = self.plan.buffers[self.buffers[&(stores[0], 0)]].clone();
        let loops = nests.accesses[stores[0]].loops.iter().filter(|_| layout.is_plain());
        let indices = loops.map(|own| nests.indices.get(&own.kind).cloned().unwrap_or_default()).collect();
        self.plan.statements.push(Statement { name, extents: task.extents.clone(), indices, schedule: None, place })
    }

    /// `export` is over the loops of `store`. Each lane has its part of that.
    fn add_exports(&mut self, store: usize, export: &Export, task: &Task) -> Result<()> {
        for (number, (Lane { iteration, .. }, _)) in task.lanes.iter().enumerate() {
            let is_last = iteration
                .iter()
                .zip(&export.iterations)
                .flat_map(|(index, &Span { low, high })| [index - low, -index + high]);
            let has_element = affine::all_of(&self.nests.accesses[store].pieces[0].when, iteration);
            let too_irregular = || {
                Error::bad_input(
                    &export.place,
                    "the iterations in which this store is inside its memref are too far from a box",
                )
            };
            for iterations in
                exports::boxes(&System::over(&task.extents).and(is_last).and(has_element)).ok_or_else(too_irregular)?
            {
                let name = self.unique(&format!("{}.out", self.nests.arrays[export.array].name));
                let (buffer, element) = (self.buffers[&(store, number)], affine::all_of(&export.element, iteration));
                self.plan.exports.push(Export { name, buffer, iterations, element, ..export.clone() });
            }
        }
        Ok(())
    }
}
