//! Which tensors may still be read once an op has begun. It decides where a tensor is updated in place.

use std::collections::BTreeSet;

use cgra_tv_ir::term::recurse;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::ir::{Block, Op, Value};

/// Each runs at most one of its regions, once, and then reads nothing more.
const BRANCHES: [&str; 6] =
    ["scf.if", "scf.index_switch", "scf.execute_region", "affine.if", "memref.alloca_scope", "vector.mask"];
/// Each hands its operands to its region, and keeps nothing of what it hands on.
pub const LOOPS: [&str; 3] = ["scf.for", "scf.while", "affine.for"];

/// The numbers of values.
type Values = BTreeSet<usize>;

#[derive(Default)]
pub struct Liveness {
    /// By the address of an op that takes a tensor.
    during: FxHashMap<*const Op, Vec<usize>>,
}

fn tensors<'a>(values: impl IntoIterator<Item = &'a Value>) -> impl Iterator<Item = usize> {
    values.into_iter().filter(|value| value.value_type.is_tensor()).map(|value| value.number)
}

fn arguments(block: &Block) -> impl Iterator<Item = usize> {
    tensors(block.arguments.iter().map(|(value, _)| value))
}

/// What a block and the regions in it define.
fn defined(block: &Block) -> Values {
    let ops = block.ops.iter().flat_map(Op::walk);
    let inner = ops.flat_map(|op| tensors(&op.results).chain(op.blocks.iter().flat_map(arguments)));
    inner.chain(arguments(block)).collect()
}

fn used(block: &Block) -> Values {
    block.ops.iter().flat_map(Op::walk).flat_map(|op| tensors(&op.operands)).collect()
}

/// What the regions of `op` take from outside it.
fn captured(op: &Op) -> Values {
    let own: Values = op.blocks.iter().flat_map(defined).collect();
    op.blocks.iter().flat_map(used).filter(|value| !own.contains(value)).collect()
}

fn successors(block: &Block) -> &[usize] {
    block.ops.last().map_or(&[], |end| &end.successors)
}

/// For each block of a region, what it or a later one reads of what was defined before it.
fn live_at_entries(blocks: &[Block]) -> Vec<Values> {
    let own = blocks.iter().map(defined).collect_vec();
    let mut live = blocks.iter().zip(&own).map(|(block, own)| &used(block) - own).collect_vec();
    loop {
        let mut has_grown = false;
        for (at, block) in blocks.iter().enumerate().rev() {
            let onward = successors(block).iter().flat_map(|&next| &live[next] - &own[at]).collect_vec();
            onward.into_iter().for_each(|value| has_grown |= live[at].insert(value));
        }
        if !has_grown {
            return live;
        }
    }
}

impl Liveness {
    /// Of a function and of all that it calls.
    pub fn of(function: &Op) -> Self {
        let mut liveness = Self::default();
        for symbol in function.with_symbols() {
            if symbol.walk().any(|op| tensors(&op.operands).next().is_some()) {
                liveness.add_regions(symbol, Values::new());
            }
        }
        liveness
    }

    /// The tensors that the regions of `op`, or anything after it, may read. `None` for an op that is not known.
    pub fn during(&self, op: &Op) -> Option<&[usize]> {
        self.during.get(&std::ptr::from_ref(op)).map(Vec::as_slice)
    }

    /// `after` is what is live after `op`.
    fn add_regions(&mut self, op: &Op, mut after: Values) {
        if !BRANCHES.contains(&&*op.name) {
            after.extend(captured(op));
            if !LOOPS.contains(&&*op.name) {
                // The op may read these again. So may the caller of a function its arguments.
                let entries = op.blocks.chunk_by(|a, b| a.region == b.region).map(|blocks| &blocks[0]);
                after.extend(tensors(&op.operands).chain(entries.flat_map(arguments)));
            }
        }
        for blocks in op.blocks.chunk_by(|a, b| a.region == b.region) {
            let entries = if blocks.len() > 1 { live_at_entries(blocks) } else { Vec::new() };
            for block in blocks {
                let onward = successors(block).iter().filter_map(|&next| entries.get(next)).flatten();
                self.add_block(block, after.iter().chain(onward).copied().collect());
            }
        }
    }

    fn add_block(&mut self, block: &Block, mut live: Values) {
        for op in block.ops.iter().rev() {
            for result in &op.results {
                live.remove(&result.number);
            }
            if !op.blocks.is_empty() {
                recurse(|| self.add_regions(op, live.clone()));
                live.extend(captured(op));
            }
            if tensors(&op.operands).next().is_some() {
                self.during.insert(op, live.iter().copied().collect());
            }
            live.extend(tensors(&op.operands));
        }
    }
}
