//! What a function may do through a memref, as far as its text shows.

use rustc_hash::{FxHashMap, FxHashSet};

use super::conduct::Conducts;
use super::table::lists;
use crate::ir::Op;

const VIEWS: &str = "memref.subview memref.cast memref.reinterpret_cast memref.transpose memref.expand_shape \
    memref.collapse_shape memref.assume_alignment memref.memory_space_cast";
const LOADS: &str = "memref.load affine.load affine.vector_load vector.load vector.maskedload vector.transfer_read";
const STORES: &str =
    "memref.store affine.store affine.vector_store vector.store vector.maskedstore vector.transfer_write";

#[derive(Clone, Copy, Default)]
pub struct Accesses {
    pub reads: bool,
    pub writes: bool,
    /// It goes to an op that may do anything with it.
    pub escapes: bool,
}

/// For each value of a function, the ops that use it, and as which operand.
pub struct Users<'a>(FxHashMap<usize, Vec<(&'a Op, usize)>>);

impl<'a> Users<'a> {
    pub fn of(function: &'a Op) -> Self {
        let mut users = FxHashMap::<_, Vec<_>>::default();
        for op in function.walk() {
            for (position, operand) in op.operands.iter().enumerate() {
                users.entry(operand.number).or_default().push((op, position));
            }
        }
        Self(users)
    }

    /// Through the memref of this number, or any view of it.
    pub fn accesses(&self, memref: usize) -> Accesses {
        let (mut found, mut pending, mut seen) = (Accesses::default(), vec![memref], FxHashSet::default());
        while let Some(number) = pending.pop() {
            for &(op, position) in self.0.get(&number).into_iter().flatten() {
                match (op.name.as_str(), position) {
                    ("memref.dim" | "memref.rank", _) => {}
                    ("memref.copy", 0) => found.reads = true,
                    ("memref.copy", _) => found.writes = true,
                    (name, 0) if lists(LOADS, name) => found.reads = true,
                    (name, _) if lists(STORES, name) => found.writes = true,
                    (name, _) if lists(VIEWS, name) => {
                        pending.extend(op.results.iter().map(|view| view.number).filter(|&view| seen.insert(view)));
                    }
                    _ => return Accesses { reads: true, writes: true, escapes: true },
                }
            }
        }
        found
    }
}

pub(crate) fn written_globals(function: &Op) -> Vec<String> {
    let mut written = Vec::new();
    if function.walk().any(|op| op.name == "llvm.mlir.addressof") {
        written.extend(Conducts::new(None).of(function).written_globals().map(String::from));
    }
    let users = std::cell::LazyCell::new(|| Users::of(function));
    let fetches =
        function.walk().filter(|op| op.name == "memref.get_global" && users.accesses(op.results[0].number).writes);
    written.extend(fetches.filter_map(|op| op.string("name").ok()).map(String::from));
    written
}
