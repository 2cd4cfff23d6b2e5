//! The checker of the dataflow stage: a [`Flow`] ends with the same outputs as its source, an [`AffineProgram`].
//!
//! The plan is its own witness. It says which store of the source each buffer holds, which write each read sees, and how
//! the source's loops were unrolled or split. The [`Witness`] adds which reads stand for each load.
//!
//! The proof is an induction over the order in which the source's stores run, with the hypothesis that each word of a
//! buffer is what its store wrote in that iteration, zero-extended.
//!
//! 1. Loads: the dependence checker shows that each read names the last store to its load's element, and the reads of a
//!    load cover every iteration. That store ran earlier, so by the hypothesis the port carries what the load returns.
//! 2. Kernels: given that, each kernel computes what its store writes, wherever that is not poison.
//! 3. Exports: each output element that the source writes leaves from its last store, and no other element leaves.
//!
//! Indices stay symbolic, so the cost does not depend on the extents. It is incomplete for a flow that computes the same
//! outputs through other intermediate values, and for a kernel that relies on what its inputs can hold.

mod coverage;
mod exports;
mod indices;
mod kernels;
mod loads;
mod plan;
#[cfg(test)]
mod tests;
pub mod vacuity;

use cgra_tv_ir::program::affine::{Access, AffineProgram};
use cgra_tv_ir::program::flow::Flow;
use cgra_tv_ir::program::plan::{Buffer, Producer, StatementId};
use cgra_tv_ir::program::{AccessId, MemoryId};
use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use crate::Proof;
use crate::application::Step;
use crate::dependence::{Memory, WriteId};

pub use plan::{prove_same_plan, prove_well_formed};

/// Which reads of a plan stand for which loads of its source.
#[derive(Clone, Debug, Default)]
pub struct Witness {
    /// By a statement and a load: the `load` number of its reads. A load without one may return anything.
    pub groups: FxHashMap<(StatementId, AccessId), usize>,
}

/// A source and a well-formed flow with the same arrays.
pub struct Pair<'a> {
    pub program: &'a AffineProgram,
    pub flow: &'a Flow,
    /// In the order of the text, which is how the plan's hints number them.
    stores: Vec<Store<'a>>,
    memories: IndexVec<MemoryId, Memory>,
}

#[derive(Clone, Copy)]
pub struct Store<'a> {
    pub access: &'a Access,
    /// Among the writes of its memory.
    write: WriteId,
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
        Self { program, flow, stores, memories }
    }

    /// `None` for a wrong hint.
    pub fn store(&self, hint: usize) -> Option<Store<'a>> {
        self.stores.get(hint).copied()
    }

    /// The store that `buffer` is said to hold. `None` if the host fills it, and for a wrong hint.
    pub fn store_of(&self, buffer: &Buffer) -> Option<Store<'a>> {
        let Producer::Port { store } = buffer.producer else { return None };
        self.store(store).filter(|store| store.access.extents() == self.flow.plan.statements[buffer.statement].extents)
    }

    /// Puts to `proof` that the flow computes the outputs of the source.
    pub fn prove(&self, witness: &Witness, proof: &Proof) -> Step {
        for statement in self.flow.plan.statements.indices() {
            kernels::prove(self, statement, witness, proof)?;
        }
        exports::prove(self, proof)
    }
}
