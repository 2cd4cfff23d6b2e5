//! An application as loads and stores of words, and a graph of what the stores write.

use std::rc::Rc;

use cgra_tv_dialects::ir::{Attribute, Op, Origin, Type, Value};
use cgra_tv_ir::affine::{self, Expr, Int, Span};
use cgra_tv_ir::array::Array;
use cgra_tv_ir::program::affine::{Memory, Piece};
use cgra_tv_ir::program::plan::Holding;
use cgra_tv_ir::term::recurse;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Options;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Item {
    /// A definition, and which of its results.
    Data(usize, usize),
    Index(Expr),
    /// The bit that is 1 where this is at least 0.
    Test(Expr),
    Memory(usize),
    Table(Rc<[u64]>),
}

/// A value is computed anew by each statement that needs it.
#[derive(Clone)]
pub struct Definition {
    pub operation: Operation,
    pub operands: Vec<Item>,
    pub is_constant: bool,
}

#[derive(Clone)]
pub enum Operation {
    /// An op over `arith`, or a load from a table, whose operands are then the table and its subscripts.
    Op(Rc<Op>),
    Load(usize),
    /// An element from its words.
    Join(Format),
    /// The word of an element at this position.
    Word(Format, usize),
}

/// How a memory keeps an element of `bits`: as its low `kept` bits, of which it is the extension.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Format {
    pub bits: u32,
    pub kept: u32,
    pub is_signed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Loop {
    /// Tells it from every other, and from the same loop of the source in another copy of an unrolled one.
    pub id: usize,
    pub kind: LoopKind,
    pub extent: Int,
}

/// It is the same in every walk of a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum LoopKind {
    /// By its position among the loops of the source.
    Source(usize),
    /// The inner half of such a loop that was split.
    SplitOff(usize),
    /// Over the elements that a subscript from data may name. These and the rest are numbered as they are made.
    Scan(usize),
    Added(usize),
}

#[derive(Clone)]
pub struct Access {
    pub memory: usize,
    pub index: Vec<Expr>,
    /// Where it has an element, and which. A store has one, with its `index`.
    pub pieces: Vec<Piece>,
    pub loops: Vec<Loop>,
    /// The accesses of one segment have no loop between them.
    pub segment: usize,
    /// Its place in the text. Of two with the same, the one that was added first comes first.
    pub position: usize,
    pub role: Role,
    pub origin: Origin,
}

#[derive(Clone)]
pub enum Role {
    Load(Load),
    Store(Store),
}

#[derive(Clone, Default)]
pub struct Load {
    /// If it is under a condition: bounds that hold wherever it matters.
    pub guard: Option<Vec<Expr>>,
    /// Whether it may run before its element is written, as the one does that keeps an old value.
    pub may_be_unwritten: bool,
    /// Where it has no piece and gives a constant instead.
    pub margins: Vec<(Vec<Expr>, u64)>,
}

#[derive(Clone)]
pub struct Store {
    pub value: Item,
    /// The stores of the source that it stands for. It has none if it copies one load.
    pub holdings: Vec<Holding>,
    /// Whether it is overwritten before any load, or another store has taken its place.
    pub is_dead: bool,
}

#[derive(Default)]
pub struct Nests {
    /// As they are declared.
    pub arrays: Vec<Array>,
    /// In words.
    pub memories: Vec<Memory>,
    pub definitions: Vec<Definition>,
    pub accesses: Vec<Access>,
    /// The name and the first value of each loop that is kept whole, and counts by 1.
    pub indices: FxHashMap<LoopKind, (String, Int)>,
    /// For each memory of an allocation, that op's position among the source's, and the width of an element.
    pub allocations: FxHashMap<usize, (usize, u32)>,
    pub word_bits: u32,
    /// Whether float divide, exp and sqrt may become tables.
    pub approximate: bool,
    /// As in [`Options`].
    pub as_written: bool,
    /// For the ids of loops and segments.
    numbers: usize,
    made_loops: usize,
}

impl Operation {
    /// Whether both give the same of the same operands.
    pub fn is_like(&self, other: &Self) -> bool {
        let types = |op: &Op| op.operands.iter().chain(&op.results).map(|value| value.value_type.clone()).collect_vec();
        match (self, other) {
            (Self::Op(a), Self::Op(b)) => a.name == b.name && a.attributes == b.attributes && types(a) == types(b),
            (Self::Join(a), Self::Join(b)) => a == b,
            (Self::Word(a, i), Self::Word(b, j)) => (a, i) == (b, j),
            (Self::Load(a), Self::Load(b)) => a == b,
            _ => false,
        }
    }
}

impl Access {
    pub fn extents(&self) -> Vec<Int> {
        self.loops.iter().map(|own| own.extent).collect()
    }

    pub fn spans(&self) -> Vec<Span> {
        affine::spans(&self.extents())
    }

    pub fn shared_depth(&self, other: &Self) -> usize {
        self.loops.iter().zip(&other.loops).take_while(|(a, b)| a == b).count()
    }

    /// Whether it has the element `index` in every iteration.
    pub fn is_plain(&self) -> bool {
        matches!(&self.pieces[..], [only] if only.when.is_empty())
    }

    /// With this element in every iteration.
    pub fn at(&self, index: Vec<Expr>) -> Self {
        Self { pieces: vec![Piece { when: Vec::new(), index: index.clone() }], index, ..self.clone() }
    }

    pub fn as_store(&self) -> Option<&Store> {
        if let Role::Store(store) = &self.role { Some(store) } else { None }
    }

    pub fn as_load(&self) -> Option<&Load> {
        if let Role::Load(load) = &self.role { Some(load) } else { None }
    }

    pub fn is_live_store(&self) -> bool {
        self.as_store().is_some_and(|store| !store.is_dead)
    }
}

impl Nests {
    pub fn new(word_bits: u32, Options { approximate, as_written, .. }: Options) -> Self {
        Self { word_bits, approximate, as_written, ..Self::default() }
    }

    pub fn new_segment(&mut self) -> usize {
        self.numbers += 1;
        self.numbers
    }

    pub fn new_loop(&mut self, kind: LoopKind, extent: Int) -> Loop {
        Loop { id: self.new_segment(), kind, extent }
    }

    /// A loop that the source does not have.
    pub fn made_loop(&mut self, kind: fn(usize) -> LoopKind, extent: Int) -> Loop {
        self.made_loops += 1;
        self.new_loop(kind(self.made_loops), extent)
    }

    pub fn store(&self, store: usize) -> &Store {
        self.accesses[store].as_store().expect("a store")
    }

    pub fn store_mut(&mut self, store: usize) -> &mut Store {
        let Role::Store(store) = &mut self.accesses[store].role else { unreachable!("a store") };
        store
    }

    /// For sorting accesses into the order of the text.
    pub fn rank(&self, access: usize) -> (usize, usize) {
        (self.accesses[access].position, access)
    }

    /// In the order of the text.
    pub fn live_stores(&self, memory: usize) -> Vec<usize> {
        let stores = self.accesses.iter().positions(|access| access.memory == memory && access.is_live_store());
        stores.sorted_by_key(|&store| self.rank(store)).collect()
    }

    /// The stores of each segment, in order.
    pub fn by_segment(&self, stores: impl IntoIterator<Item = usize>) -> Vec<Vec<usize>> {
        let groups = stores
            .into_iter()
            .sorted_by_key(|&store| self.rank(store))
            .into_group_map_by(|&store| self.accesses[store].segment);
        groups.into_values().sorted_by_key(|stores| self.rank(stores[stores.len() - 1])).collect()
    }

    /// Whether every store to `memory` is over before the loops of `access` begin.
    pub fn is_settled_before(&self, memory: usize, access: usize) -> bool {
        let is_over = |&store: &usize| {
            self.rank(store) < self.rank(access) && self.accesses[store].shared_depth(&self.accesses[access]) == 0
        };
        self.live_stores(memory).iter().all(is_over)
    }

    /// Is at least 0 where the first access, in its iteration, runs after the second.
    pub fn is_later(&self, (first, at): (usize, &[Expr]), (second, other): (usize, &[Expr])) -> Expr {
        let shared = &self.accesses[first].extents()[..self.accesses[first].shared_depth(&self.accesses[second])];
        Expr::rank(shared, at) - Expr::rank(shared, other) - Int::from(self.rank(first) <= self.rank(second))
    }

    pub fn is_constant(&self, item: &Item) -> bool {
        match item {
            Item::Data(definition, _) => self.definitions[*definition].is_constant,
            Item::Index(expr) | Item::Test(expr) => expr.as_constant().is_some(),
            Item::Memory(_) | Item::Table(_) => true,
        }
    }

    /// The op that gives `item` as its first result, with its name in `arith` and its operands.
    pub fn op_of(&self, item: &Item) -> Option<(&Rc<Op>, &str, &[Item])> {
        let &Item::Data(definition, 0) = item else { return None };
        let Definition { operation: Operation::Op(op), operands, .. } = &self.definitions[definition] else {
            return None;
        };
        Some((op, op.name.strip_prefix("arith.").unwrap_or(&op.name), operands))
    }

    /// Gives its first result.
    pub fn define(&mut self, operation: Operation, operands: Vec<Item>) -> Item {
        let is_constant =
            !matches!(operation, Operation::Load(_)) && operands.iter().all(|operand| self.is_constant(operand));
        self.definitions.push(Definition { operation, operands, is_constant });
        Item::Data(self.definitions.len() - 1, 0)
    }

    /// An op of `arith` that the source does not have. Its operands are taken to have the type of its result.
    pub fn made(&mut self, name: &str, of: &Type, operands: Vec<Item>, origin: &Origin) -> Item {
        self.define(Operation::Op(made_op(name, of, operands.len(), origin).into()), operands)
    }

    /// [`Self::made`], for an op with one attribute.
    pub fn made_with(
        &mut self,
        name: &str,
        (key, value): (&str, i64),
        of: &Type,
        operands: Vec<Item>,
        origin: &Origin,
    ) -> Item {
        let mut op = made_op(name, of, operands.len(), origin);
        op.attributes.push((key.into(), Attribute::Integer(value)));
        self.define(Operation::Op(op.into()), operands)
    }

    pub fn constant(&mut self, of: &Type, value: i64, origin: &Origin) -> Item {
        self.made_with("constant", ("value", value), of, Vec::new(), origin)
    }

    pub fn add_load(&mut self, access: Access) -> Item {
        self.accesses.push(access);
        self.define(Operation::Load(self.accesses.len() - 1), Vec::new())
    }

    /// `item` with `replace` of each load, index and test in it. `copies` has what was rebuilt so far, by definition.
    pub fn rebuilt(
        &mut self,
        item: &Item,
        copies: &mut FxHashMap<usize, Item>,
        replace: &mut dyn FnMut(&mut Self, &Item) -> Item,
    ) -> Item {
        let &Item::Data(definition, result) = item else { return replace(self, item) };
        if !copies.contains_key(&definition) {
            let Definition { operation, operands, .. } = self.definitions[definition].clone();
            let new = operands.iter().map(|operand| recurse(|| self.rebuilt(operand, copies, replace))).collect_vec();
            let copy = match operation {
                Operation::Load(_) => replace(self, item),
                _ if new == operands => Item::Data(definition, 0),
                _ => self.define(operation, new),
            };
            copies.insert(definition, copy);
        }
        match copies[&definition] {
            Item::Data(copy, 0) => Item::Data(copy, result),
            ref other => other.clone(),
        }
    }

    /// The load that `item` is.
    pub fn as_load(&self, item: &Item) -> Option<usize> {
        let &Item::Data(definition, _) = item else { return None };
        if let Operation::Load(load) = self.definitions[definition].operation { Some(load) } else { None }
    }
}

fn made_op(name: &str, of: &Type, operands: usize, origin: &Origin) -> Op {
    let value = Value { number: 0, value_type: of.clone() };
    let mut op = Op::new(&format!("arith.{name}"), vec![value.clone(); operands], vec![value], origin);
    op.result_name = origin.name.clone().unwrap_or_default();
    op
}

impl Item {
    pub fn as_index(&self) -> Option<Expr> {
        if let Self::Index(expr) = self { Some(expr.clone()) } else { None }
    }

    /// With `values` for the loop indices, which then range over `spans`.
    pub fn of(&self, values: &[Expr], spans: &[Span]) -> Self {
        match self {
            Self::Index(expr) => Self::Index(expr.of(values).within(spans)),
            Self::Test(expr) => Self::test(&expr.of(values), spans),
            other => other.clone(),
        }
    }

    /// It is constant if `spans` decide it.
    pub fn test(bound: &Expr, spans: &[Span]) -> Self {
        let bound = bound.within(spans);
        match bound.span(spans) {
            Span { low, high } if low >= 0 || high < 0 => Self::truth(low >= 0),
            _ => Self::Test(bound),
        }
    }

    pub fn truth(holds: bool) -> Self {
        Self::Test((Int::from(holds) - 1).into())
    }
}
