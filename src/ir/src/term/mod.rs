//! Hash-consed terms over bit vectors, arrays and black boxes.
//!
//! Construction folds constants and nothing else of substance. Every rewrite lives in the prover,
//! so that `--prover smt` can cross-check it.

mod bits;
mod build;
mod copy;
mod digest;
mod evaluate;
mod op;
mod operators;
mod rejoin;
pub mod smtlib;
mod stored;
mod tape;
mod uninterpreted;
pub mod wiring;

use std::cell::RefCell;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};
use serde::{Deserialize, Serialize};

pub use bits::{Bits, Value, mask, to_signed};
pub use copy::Copier;
pub use evaluate::{Assignment, Evaluator};
pub use op::{BlackBox, Op};
pub(crate) use operators::apply_general;
pub use operators::apply_narrow;
pub use rejoin::Rejoiner;
pub use tape::Tape;
pub use uninterpreted::Uninterpreted;

/// A handle into one [`Terms`]. Operands always have smaller handles than their users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Term(u32);

impl Term {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    /// For an array, the width of an element.
    pub width: u32,
    /// 0 for a bit vector.
    pub index_width: u8,
    operands: [Term; 3],
}

impl Node {
    pub fn operands(&self) -> &[Term] {
        &self.operands[..self.op.arity()]
    }

    /// Whether a value fits one host word.
    pub fn is_narrow(&self) -> bool {
        self.width <= 64 && self.index_width == 0
    }
}

/// The store. Its methods take `&self` so that calls can nest as the formulas do.
#[derive(Clone, Default)]
pub struct Terms(RefCell<Store>);

#[derive(Clone, Default)]
struct Store {
    nodes: IndexSet<Node, FxBuildHasher>,
    wide_constants: IndexSet<Bits, FxBuildHasher>,
    tables: IndexSet<Arc<[u64]>, FxBuildHasher>,
    variable_count: u32,
}

/// Everything that a store holds, in order. Equal shapes hold the same terms under the same handles.
#[derive(PartialEq, Eq, Hash)]
pub struct Shape(Vec<Node>, Vec<Bits>, Vec<Arc<[u64]>>);

impl Terms {
    pub fn node(&self, term: Term) -> Node {
        self.0.borrow().nodes[term.index()]
    }

    /// All of them, each at the index of its term.
    pub fn nodes(&self) -> Vec<Node> {
        self.0.borrow().nodes.iter().copied().collect()
    }

    /// Whether the handle means anything here. One from another store need not.
    pub fn contains(&self, term: Term) -> bool {
        term.index() < self.0.borrow().nodes.len()
    }

    pub fn op(&self, term: Term) -> Op {
        self.node(term).op
    }

    pub fn width(&self, term: Term) -> u32 {
        self.node(term).width
    }

    pub fn shape(&self) -> Shape {
        let store = self.0.borrow();
        Shape(
            store.nodes.iter().copied().collect(),
            store.wide_constants.iter().cloned().collect(),
            store.tables.iter().cloned().collect(),
        )
    }

    fn intern(&self, op: Op, width: u32, index_width: u8, given: &[Term]) -> Term {
        let mut operands = [Term(0); 3];
        operands[..given.len()].copy_from_slice(given);
        Term(self.0.borrow_mut().nodes.insert_full(Node { op, width, index_width, operands }).0 as u32)
    }

    /// A new variable, distinct from all others.
    pub fn variable(&self, width: u32) -> Term {
        self.array_variable(0, width)
    }

    pub fn array_variable(&self, index_width: u8, width: u32) -> Term {
        assert!(width > 0 && index_width <= 64);
        let number = self.0.borrow().variable_count;
        self.0.borrow_mut().variable_count += 1;
        self.intern(Op::Var(number), width, index_width, &[])
    }

    /// A new variable of the sort of `model`.
    pub fn variable_like(&self, model: Node) -> Term {
        self.array_variable(model.index_width, model.width)
    }

    pub fn is_variable(&self, term: Term) -> bool {
        matches!(self.op(term), Op::Var(_))
    }

    pub fn constant(&self, value: &Bits) -> Term {
        let op = match value.width() {
            ..=64 => Op::Const(value.low_u64()),
            _ => Op::WideConst(self.0.borrow_mut().wide_constants.insert_full(value.clone()).0 as u32),
        };
        self.intern(op, value.width(), 0, &[])
    }

    /// `value` modulo 2^`width`.
    pub fn number(&self, width: u32, value: u64) -> Term {
        self.constant(&Bits::new(width, value))
    }

    pub fn truth(&self, value: bool) -> Term {
        self.number(1, value.into())
    }

    pub fn is_constant(&self, term: Term) -> bool {
        matches!(self.op(term), Op::Const(_) | Op::WideConst(_))
    }

    /// The value of a constant of at most 64 bits.
    pub fn as_number(&self, term: Term) -> Option<u64> {
        match self.op(term) {
            Op::Const(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_constant(&self, term: Term) -> Option<Bits> {
        let node = self.node(term);
        match node.op {
            Op::Const(value) => Some(Bits::new(node.width, value)),
            Op::WideConst(number) => Some(self.0.borrow().wide_constants[number as usize].clone()),
            _ => None,
        }
    }

    /// `entries[index]`. There is one entry, of `width` bits, for each value of `index`.
    pub fn lookup(&self, entries: Arc<[u64]>, width: u32, index: Term) -> Term {
        assert_eq!(entries.len(), 1 << self.width(index));
        assert!(entries.iter().all(|&entry| entry <= mask(width)));
        let number = self.0.borrow_mut().tables.insert_full(entries).0;
        self.make(Op::Lookup(number as u32), width, &[index])
    }

    pub fn table(&self, number: u32) -> Arc<[u64]> {
        self.0.borrow().tables[number as usize].clone()
    }

    /// The terms that `roots` depend on, themselves included, operands first.
    pub fn cone(&self, roots: impl IntoIterator<Item = Term>) -> Vec<Term> {
        self.cone_until(roots, |_| false)
    }

    /// The same, without the terms for which `excluded` holds and whatever only they depend on.
    pub fn cone_until(&self, roots: impl IntoIterator<Item = Term>, excluded: impl Fn(Term) -> bool) -> Vec<Term> {
        let mut pending: Vec<Term> = roots.into_iter().collect();
        let mut seen = FxHashSet::default();
        let mut cone = Vec::new();
        while let Some(term) = pending.pop() {
            if !excluded(term) && seen.insert(term) {
                cone.push(term);
                pending.extend(self.node(term).operands());
            }
        }
        cone.sort_unstable();
        cone
    }

    /// The bits whose values follow from `bit` being 1, by its outermost conjunctions and negations. It is the first.
    pub fn implied(&self, bit: Term) -> Vec<(Term, bool)> {
        let (mut pending, mut found) = (vec![(bit, true)], IndexSet::<_, FxBuildHasher>::default());
        while let Some((bit, value)) = pending.pop() {
            if found.insert((bit, value)) && self.settles_operands(bit, value) {
                let node = self.node(bit);
                pending.extend(node.operands().iter().map(|&part| (part, value != (node.op == Op::Not))));
            }
        }
        found.into_iter().collect()
    }

    /// The innermost of those, which all have their values exactly where `bit` is 1.
    pub fn literals(&self, bit: Term) -> Vec<(Term, bool)> {
        let mut literals = self.implied(bit);
        literals
            .retain(|&(bit, value)| !self.settles_operands(bit, value) && self.as_number(bit) != Some(value.into()));
        literals
    }

    fn settles_operands(&self, bit: Term, value: bool) -> bool {
        matches!((self.op(bit), value), (Op::Not, _) | (Op::And, true) | (Op::Or, false))
    }

    pub fn variables(&self, roots: impl IntoIterator<Item = Term>) -> Vec<Term> {
        let mut cone = self.cone(roots);
        cone.retain(|&term| self.is_variable(term));
        cone
    }
}

/// Runs one level of a recursion whose depth follows the user's design.
pub fn recurse<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 8 << 20, step)
}
