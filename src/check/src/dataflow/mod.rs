//! The checker of the dataflow stage: a [`Flow`] ends with the same outputs as its source, an [`AffineProgram`].
//!
//! The plan is its own witness. It says which store of the source each word of a buffer holds, and in which iteration, and
//! which word each read takes. The [`Witness`] adds which reads stand for each load. A buffer may hold any iterations of any
//! stores, so one proof covers lanes, loops in another order, and one kernel that serves several stores.
//!
//! The plan also says how the source is read. So it is first shown that the reading is the source: its narrowed allocations
//! lose nothing, and its scans do what the accesses at subscripts from data do.
//!
//! The rest is an induction over the order in which the source's stores run, with the hypothesis that each word that holds a
//! store is what that wrote, zero-extended.
//!
//! 1. Copies: the kernel of a buffer that only copies, such as an image with a margin, passes on the word of whichever of
//!    its reads happens. A read of it is then a read of that word. This needs no hypothesis.
//! 2. Loads: the dependence checker shows that each read names the last store to its load's element, and the reads of a
//!    load cover every iteration. That store ran earlier, so by the hypothesis the port carries what the load returns.
//! 3. Kernels: given that, each kernel computes what its store writes, wherever that is not poison.
//! 4. Exports: each output element that the source writes leaves from its last store, and no other element leaves.
//!
//! Indices stay symbolic, so the cost does not depend on the extents. It is incomplete for a flow that computes the same
//! outputs through other intermediate values, and for a kernel that relies on what its inputs can hold.

mod coverage;
mod exports;
mod indices;
mod kernels;
mod loads;
mod plan;
mod ports;
mod scans;
#[cfg(test)]
mod tests;
pub mod vacuity;
mod views;
mod wide;
mod widths;

use cgra_tv_ir::program::affine::{Access, AffineProgram};
use cgra_tv_ir::program::flow::Flow;
use cgra_tv_ir::program::plan::{BufferId, Read, StatementId};
use cgra_tv_ir::program::{AccessId, MemoryId};
use cgra_tv_ir::term::Term;
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::Proof;
use crate::application::{OpenStep, Step};
use crate::dependence::{Memory, WriteId};

pub use plan::{prove_same_plan, prove_well_formed};
pub use views::{Held, View};

/// Which reads of a plan stand for which loads of its source.
#[derive(Clone, Debug, Default)]
pub struct Witness {
    /// By the position of a view and a load: the `load` number of its reads. A load without one may return anything.
    pub groups: FxHashMap<(usize, AccessId), usize>,
}

/// A source and a well-formed flow with the same arrays.
pub struct Pair<'a> {
    pub program: &'a AffineProgram,
    pub flow: &'a Flow,
    /// In the order of the text, which is how the plan's hints number them.
    stores: Vec<Store<'a>>,
    memories: IndexVec<MemoryId, Memory>,
    /// By statement and `load` number, in order.
    groups: FxHashMap<(StatementId, usize), Vec<&'a Read>>,
    pub held: IndexVec<BufferId, Vec<Held<'a>>>,
    /// The first buffer with a hint that names no store, or not its loops.
    misnamed: Option<BufferId>,
}

#[derive(Clone, Copy)]
pub struct Store<'a> {
    pub access: &'a Access,
    /// Among the writes of its memory.
    write: WriteId,
}

/// Of the two variables of a load, whether this is the one that says that it returns poison.
fn is_poison_bit(program: &AffineProgram, variable: Term) -> bool {
    program.accesses[program.loads[&variable]].poison == variable
}

impl<'a> Pair<'a> {
    pub fn new(program: &'a AffineProgram, flow: &'a Flow) -> Self {
        let mut counts: IndexVec<MemoryId, usize> = index_vec![0; program.memories.len()];
        let mut stores = Vec::new();
        for access in program.accesses.iter().filter(|access| access.is_store) {
            stores.push(Store { access, write: WriteId::from_usize(counts[access.memory]) });
            counts[access.memory] += 1;
        }
        let memories = program.memories.indices().map(|memory| Memory::of_program(program, memory)).collect();
        let groups = flow.plan.reads.iter().into_group_map_by(|read| (read.statement, read.load)).into_iter().collect();
        let mut pair = Self { program, flow, stores, memories, groups, held: IndexVec::new(), misnamed: None };
        for buffer in flow.plan.buffers.indices() {
            let held = pair.held_by(buffer);
            pair.misnamed = pair.misnamed.or(held.is_none().then_some(buffer));
            pair.held.push(held.unwrap_or_default());
        }
        pair
    }

    /// `None` for a wrong hint.
    pub fn store(&self, hint: usize) -> Option<Store<'a>> {
        self.stores.get(hint).copied()
    }

    /// The reads of `statement` with the number `group`, in order.
    pub fn cases(&self, statement: StatementId, group: usize) -> &[&'a Read] {
        self.groups.get(&(statement, group)).map_or(&[], Vec::as_slice)
    }

    /// Puts to `proof` that the flow computes the outputs of the source.
    pub fn prove(&self, witness: &Witness, proof: &Proof) -> Step {
        if let Some(buffer) = self.misnamed.map(|buffer| &self.flow.plan.buffers[buffer]) {
            let reason = format!("{} is no store of the source, with these loops", buffer.name);
            return Err(OpenStep::new(&buffer.place, reason).into());
        }
        widths::prove(self.program, proof)?;
        scans::prove(self.program, proof)?;
        for buffer in &self.flow.plan.buffers {
            ports::prove_copy(self, buffer, proof)?;
        }
        for (position, view) in self.views().iter().enumerate() {
            kernels::prove(self, view, |load| witness.groups.get(&(position, load)).copied(), proof)?;
        }
        exports::prove(self, proof)
    }
}
