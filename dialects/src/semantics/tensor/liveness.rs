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
    /// From an `extract_slice` to the insertion at the same place that is the only later reader of its source.
    puts_back: FxHashMap<*const Op, *const Op>,
}

/// The ops of a function that give a value, by its number.
type Definitions<'a> = FxHashMap<usize, &'a Op>;

/// Tiling computes an offset anew for each op. `depth` is how many ops are looked through.
fn are_alike(definitions: &Definitions, ours: &[Value], theirs: &[Value], depth: usize) -> bool {
    let is_alike = |(a, b): (&Value, &Value)| {
        a.number == b.number
            || depth > 0
                && definitions.get(&a.number).zip(definitions.get(&b.number)).is_some_and(|(a, b)| {
                    ["arith.constant", "affine.apply", "affine.min", "affine.max"].contains(&&*a.name)
                        && (&a.name, &a.attributes) == (&b.name, &b.attributes)
                        && are_alike(definitions, &a.operands, &b.operands, depth - 1)
                })
    };
    ours.len() == theirs.len() && ours.iter().zip(theirs).all(is_alike)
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
                let definitions = symbol.walk().filter_map(|op| Some((op.results.first()?.number, op))).collect();
                liveness.add_regions(&definitions, symbol, Values::new());
            }
        }
        liveness
    }

    /// The tensors that the regions of `op`, or anything after it, may read. `None` for an op that is not known.
    pub fn during(&self, op: &Op) -> Option<&[usize]> {
        self.during.get(&std::ptr::from_ref(op)).map(Vec::as_slice)
    }

    pub fn puts_back(&self, extraction: &Op) -> Option<*const Op> {
        self.puts_back.get(&std::ptr::from_ref(extraction)).copied()
    }

    /// The op that overwrites the slice that `extraction` takes. `user` is the next in its block to read its source.
    fn insertion<'a>(&self, definitions: &Definitions, extraction: &Op, user: &'a Op) -> Option<&'a Op> {
        let whole = extraction.operands[0].number;
        let insertion = match &*user.name {
            "tensor.insert_slice" if !self.during(user)?.contains(&whole) => user,
            "scf.forall.in_parallel" => {
                let users = user.children().filter(|op| tensors(&op.operands).contains(&whole));
                users.exactly_one().ok().filter(|op| op.name == "tensor.parallel_insert_slice")?
            }
            _ => return None,
        };
        let is_same = |name: &&str| extraction.attribute(name) == insertion.attribute(name);
        let is_back = insertion.operands[0].number != whole
            && ["static_offsets", "static_sizes", "static_strides"].iter().all(is_same)
            && are_alike(definitions, &extraction.operands[1..], &insertion.operands[2..], 3);
        is_back.then_some(insertion)
    }

    /// `after` is what is live after `op`.
    fn add_regions(&mut self, definitions: &Definitions, op: &Op, mut after: Values) {
        if !BRANCHES.contains(&&*op.name) {
            after.extend(captured(op));
            if !LOOPS.contains(&&*op.name) {
                // The op may read these again. So may the caller of a function its arguments.
                let entries = op.blocks.chunk_by(|a, b| a.region == b.region).map(|blocks| &blocks[0]);
                after.extend(entries.flat_map(arguments));
                after.extend(tensors(&op.operands).filter(|_| op.name != "scf.forall"));
            }
        }
        for blocks in op.blocks.chunk_by(|a, b| a.region == b.region) {
            let entries = if blocks.len() > 1 { live_at_entries(blocks) } else { Vec::new() };
            for block in blocks {
                let onward = successors(block).iter().filter_map(|&next| entries.get(next)).flatten();
                self.add_block(definitions, block, after.iter().chain(onward).copied().collect());
            }
        }
    }

    fn add_block(&mut self, definitions: &Definitions, block: &Block, mut live: Values) {
        let mut next_readers = FxHashMap::<usize, &Op>::default();
        for op in block.ops.iter().rev() {
            for result in &op.results {
                live.remove(&result.number);
            }
            if !op.blocks.is_empty() {
                recurse(|| self.add_regions(definitions, op, live.clone()));
                let captured = captured(op);
                next_readers.extend(captured.iter().map(|&value| (value, op)));
                live.extend(captured);
            }
            if op.name == "tensor.extract_slice"
                && let Some(user) = next_readers.get(&op.operands[0].number)
                && let Some(insertion) = self.insertion(definitions, op, user)
            {
                self.puts_back.insert(op, insertion);
            }
            next_readers.extend(tensors(&op.operands).filter(|_| op.name != "tensor.dim").map(|value| (value, op)));
            if tensors(&op.operands).next().is_some() {
                self.during.insert(op, live.iter().copied().collect());
            }
            live.extend(tensors(&op.operands));
        }
    }
}
