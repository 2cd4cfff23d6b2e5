//! A function as loads and stores in order, and a graph of what the stores write. The function is known to be an
//! application.

use std::rc::Rc;

use cgra_tv_dialects::ir::{Attribute, Block, Op, Origin, Type, Value};
use cgra_tv_dialects::{arith, semantics, source};
use cgra_tv_ir::affine::{self, Expr, Int};
use cgra_tv_ir::array::Array;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::affine::Memory;
use cgra_tv_ir::term::recurse;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::factors::{bounds, loops};

#[derive(Clone)]
pub enum Item {
    /// A definition, and which of its results.
    Data(usize, usize),
    Index(Expr),
    Memory(usize),
    Table(Rc<[u64]>),
}

/// A value is computed anew by each statement that needs it.
pub enum Definition<'a> {
    /// An op over `arith`, or a load from a table, whose operands are then the table and its subscripts.
    Op {
        op: &'a Op,
        operands: Vec<Item>,
        is_constant: bool,
    },
    Load(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Loop {
    id: usize,
    /// Its position among the loops of the source.
    pub source: usize,
    pub extent: Int,
}

pub struct Access {
    pub memory: usize,
    pub index: Vec<Expr>,
    pub loops: Vec<Loop>,
    /// The accesses of one segment have no loop between them.
    pub segment: usize,
    pub stored: Option<Item>,
    /// Whether a later store of its segment overwrites it, with no load between.
    pub is_dead: bool,
    pub origin: Origin,
}

#[derive(Default)]
pub struct Nests<'a> {
    pub arrays: Vec<Array>,
    pub memories: Vec<Memory>,
    pub definitions: Vec<Definition<'a>>,
    pub accesses: Vec<Access>,
    /// By position: the name and the first value of each loop that is kept whole, and counts by 1.
    pub indices: FxHashMap<usize, (String, Int)>,
    items: FxHashMap<usize, Item>,
    /// By induction variable: the loop's position and its factor.
    factors: FxHashMap<usize, (usize, Int)>,
    loops: Vec<Loop>,
    segment: usize,
    word_bits: u32,
}

impl Access {
    pub fn extents(&self) -> Vec<Int> {
        self.loops.iter().map(|own| own.extent).collect()
    }

    pub fn shared_depth(&self, other: &Self) -> usize {
        self.loops.iter().zip(&other.loops).take_while(|(a, b)| a == b).count()
    }
}

impl<'a> Nests<'a> {
    pub fn walk(function: &'a Op, factors: &[Int], word_bits: u32) -> Result<Self> {
        let variables = loops(function).into_iter().map(|op| op.blocks[0].arguments[0].0.number);
        let mut nests = Self {
            factors: variables.zip(factors.iter().copied().enumerate()).collect(),
            word_bits,
            ..Self::default()
        };
        let body = source::body(function)?;
        for (argument, origin) in &body.arguments {
            let origin = Origin {
                place: if origin.place.is_known() { &origin.place } else { function.place() }.clone(),
                ..origin.clone()
            };
            let memory = nests.memory(argument, &origin)?;
            nests.memories[memory].first = Some(nests.array(argument, &origin)?);
            let item = if let Type::MemRef(..) = argument.value_type {
                Item::Memory(memory)
            } else {
                nests.load(memory, Vec::new(), &origin)
            };
            nests.items.insert(argument.number, item);
        }
        let (ending, results) = nests.block(body)?;
        for (position, (result, value)) in results.into_iter().zip(&ending.operands).enumerate() {
            let origin = Origin {
                name: Some(arith::result_name(position, ending.operands.len())),
                place: ending.place().clone(),
            };
            let memory = if let Item::Memory(memory) = result {
                memory
            } else {
                nests.memory(value, &origin).inspect(|&memory| nests.store(memory, Vec::new(), result, &origin))?
            };
            nests.memories[memory].last = Some(nests.array(value, &origin)?);
        }
        nests.memories.iter().filter_map(|memory| memory.last).for_each(|array| nests.arrays[array].is_output = true);
        Ok(nests)
    }

    pub fn stored(&self, store: usize) -> &Item {
        self.accesses[store].stored.as_ref().expect("a store")
    }

    /// How many stores come before this one.
    pub fn ordinal(&self, store: usize) -> usize {
        self.accesses[..store].iter().filter(|access| access.stored.is_some()).count()
    }

    pub fn live_stores(&self, memory: usize) -> Vec<usize> {
        self.accesses
            .iter()
            .positions(|access| access.memory == memory && access.stored.is_some() && !access.is_dead)
            .collect()
    }

    /// Is at least 0 where the first access, in its iteration, runs after the second.
    pub fn is_later(&self, (first, at): (usize, &[Expr]), (second, other): (usize, &[Expr])) -> Expr {
        let shared = &self.accesses[first].extents()[..self.accesses[first].shared_depth(&self.accesses[second])];
        Expr::rank(shared, at) - Expr::rank(shared, other) - Int::from(first <= second)
    }

    pub fn is_constant(&self, item: &Item) -> bool {
        match item {
            Item::Data(definition, _) => {
                matches!(self.definitions[*definition], Definition::Op { is_constant: true, .. })
            }
            Item::Index(expr) => expr.as_constant().is_some(),
            Item::Memory(_) | Item::Table(_) => true,
        }
    }

    /// The loads that `item` depends on through definitions that were not `seen` yet.
    pub fn loads_under(&self, item: &Item, seen: &mut FxHashSet<usize>) -> Vec<usize> {
        let (mut pending, mut loads) = (vec![item], Vec::new());
        while let Some(item) = pending.pop() {
            if let &Item::Data(definition, _) = item
                && seen.insert(definition)
            {
                match &self.definitions[definition] {
                    Definition::Op { operands, .. } => pending.extend(operands),
                    Definition::Load(load) => loads.push(*load),
                }
            }
        }
        loads
    }

    fn memory(&mut self, value: &Value, origin: &Origin) -> Result<usize> {
        let (shape, element) = value.value_type.array(self.word_bits, &origin.place)?;
        let name = origin.name.as_deref().unwrap_or_default().trim_start_matches('%').into();
        self.memories.push(Memory { name, shape, width: element.width(), first: None, last: None });
        Ok(self.memories.len() - 1)
    }

    fn array(&mut self, value: &Value, origin: &Origin) -> Result<usize> {
        let (shape, element) = value.value_type.array(self.word_bits, &origin.place)?;
        self.arrays.push(Array { name: origin.name.clone().unwrap_or_default(), shape, element, is_output: false });
        Ok(self.arrays.len() - 1)
    }

    fn spans(&self) -> Vec<affine::Span> {
        affine::spans(&self.loops.iter().map(|own| own.extent).collect_vec())
    }

    fn define(&mut self, op: &'a Op, operands: Vec<Item>) -> Vec<Item> {
        let is_constant = operands.iter().all(|operand| self.is_constant(operand));
        self.definitions.push(Definition::Op { op, operands, is_constant });
        (0..op.results.len()).map(|result| Item::Data(self.definitions.len() - 1, result)).collect()
    }

    fn block(&mut self, block: &'a Block) -> Result<(&'a Op, Vec<Item>)> {
        let (ending, ops) = block.ops.split_last().expect("a terminator");
        let operands = |nests: &Self, op: &Op| {
            op.operands.iter().map(|operand| nests.items[&operand.number].clone()).collect_vec()
        };
        for op in ops {
            let (operands, origin) =
                (operands(self, op), Origin { name: Some(op.result_name.clone()), place: op.place().clone() });
            let results = match (op.name.as_str(), &operands[..]) {
                ("affine.for", _) => recurse(|| self.repeat(op, &operands))?,
                ("affine.apply", _) => self.subscripts(op, &operands)?,
                ("memref.alloc" | "memref.alloca", _) => vec![Item::Memory(self.memory(&op.results[0], &origin)?)],
                ("memref.get_global", _) => vec![Item::Table(table(op)?)],
                ("memref.dealloc", _) => Vec::new(),
                (_, [table @ Item::Table(_), rest @ ..]) => {
                    self.define(op, [vec![table.clone()], self.subscripts(op, rest)?].concat())
                }
                (_, [Item::Memory(memory), rest @ ..]) => {
                    vec![self.load(*memory, self.element(op, rest)?, &origin)]
                }
                (_, [value, Item::Memory(memory), rest @ ..]) => {
                    self.store(*memory, self.element(op, rest)?, value.clone(), &origin);
                    Vec::new()
                }
                _ => match self.affine_result(op, &operands) {
                    Some(expr) => vec![Item::Index(expr.within(&self.spans()))],
                    None => self.define(op, operands),
                },
            };
            self.items.extend(op.results.iter().map(|result| result.number).zip(results));
        }
        Ok((ending, operands(self, ending)))
    }

    fn subscripts(&self, op: &Op, operands: &[Item]) -> Result<Vec<Item>> {
        if !op.name.starts_with("affine.") {
            return Ok(operands.to_vec());
        }
        let (spans, inputs) = (self.spans(), operands.iter().map(Item::as_index).collect::<Option<Vec<_>>>());
        let results = match (op.attribute("map"), inputs) {
            (Some(Attribute::Map(map)), Some(inputs)) => Some(affine::all_of(&map.results, &inputs)),
            _ => None,
        };
        let results = results
            .filter(|results| results.iter().all(|result| result.fits(&spans)))
            .ok_or_else(|| Error::unmodelled(op.place(), "an index must be affine in the loops, and below 2^40"))?;
        Ok(results.iter().map(|result| Item::Index(result.within(&spans))).collect())
    }

    fn element(&self, op: &Op, operands: &[Item]) -> Result<Vec<Expr>> {
        let rule = "only a constant table can have an index that is not affine in the loops";
        let index = self.subscripts(op, operands)?.iter().map(Item::as_index).collect::<Option<_>>();
        index.ok_or_else(|| Error::unmodelled(op.place(), rule))
    }

    fn affine_result(&self, op: &Op, operands: &[Item]) -> Option<Expr> {
        let is_index = op.results.first()?.value_type == Type::Index;
        let result = match (op.name.as_str(), operands) {
            ("arith.constant", []) if is_index => Int::from(op.attribute("value")?.bits()? as i64).into(),
            ("arith.addi", [Item::Index(a), Item::Index(b)]) => a + b,
            ("arith.subi", [Item::Index(a), Item::Index(b)]) => a - b,
            ("arith.muli", [Item::Index(a), Item::Index(b)]) => {
                b.as_constant().map(|factor| a * factor).or_else(|| Some(b * a.as_constant()?))?
            }
            (name, [Item::Index(a), Item::Index(b)]) => match (name, b.as_constant()?, a.span(&self.spans()).low) {
                ("arith.floordivsi", divisor @ 1.., _) | ("arith.divsi" | "arith.divui", divisor @ 1.., 0..) => {
                    a.floor_div(divisor)
                }
                ("arith.remsi" | "arith.remui", divisor @ 1.., 0..) => a.modulo(divisor),
                ("arith.andi", bits @ 0.., _) if (bits + 1).count_ones() == 1 => a.modulo(bits + 1),
                _ => return None,
            },
            _ => return None,
        };
        result.fits(&self.spans()).then_some(result)
    }

    fn repeat(&mut self, op: &'a Op, operands: &[Item]) -> Result<Vec<Item>> {
        let (body, [low, step, count]) = (&op.blocks[0], bounds(op)?);
        let (source, factor) = self.factors[&body.arguments[0].0.number];
        let run = |nests: &mut Self, index: Expr, carried: Vec<Item>| {
            let items = [Item::Index(index * step + low)].into_iter().chain(carried);
            nests.items.extend(body.arguments.iter().map(|(value, _)| value.number).zip(items));
            nests.block(body)
        };
        let initial = operands[operands.len() - op.results.len()..].to_vec();
        if factor == 0 {
            return (0..count).try_fold(initial, |carried, iteration| Ok(run(self, iteration.into(), carried)?.1));
        }
        let name = body.arguments[0].1.name.clone().filter(|_| factor == 1 && step == 1);
        self.indices.extend(name.map(|name| (source, (name, low))));
        let cell = |(value, origin): &(Value, Origin)| {
            self.memory(value, &Origin { place: op.place().clone(), ..origin.clone() })
        };
        let cells: Vec<usize> = body.arguments[1..].iter().map(cell).try_collect()?;
        let hand_over = |nests: &mut Self, values: Vec<Item>, from: &Op, loops: Vec<Loop>| {
            cells.iter().zip(values).for_each(|(&cell, value)| nests.store(cell, Vec::new(), value, &from.origin));
            (nests.loops, nests.segment) = (loops, nests.segment + 1);
            cells.iter().map(|&cell| nests.load(cell, Vec::new(), &op.origin)).collect_vec()
        };
        let (outer, extents) =
            (self.loops.clone(), if factor == 1 { vec![count] } else { vec![count / factor, factor] });
        let own = extents.iter().map(|&extent| Loop { id: self.segment, source, extent });
        let inner = outer.iter().copied().chain(own).collect_vec();
        let index = Expr::rank(&extents, &Expr::indices(inner.len())[outer.len()..]);
        let carried = hand_over(self, initial, op, inner);
        let (ending, yielded) = run(self, index, carried)?;
        Ok(hand_over(self, yielded, ending, outer))
    }

    /// The accesses to `memory` in the present segment, the latest first.
    fn recent(&mut self, memory: usize) -> impl Iterator<Item = &mut Access> {
        let segment = self.segment;
        self.accesses
            .iter_mut()
            .rev()
            .take_while(move |access| access.segment == segment)
            .filter(move |access| access.memory == memory)
    }

    fn push(&mut self, memory: usize, index: Vec<Expr>, stored: Option<Item>, origin: &Origin) {
        let (loops, segment, origin) = (self.loops.clone(), self.segment, origin.clone());
        self.accesses.push(Access { memory, index, loops, segment, stored, is_dead: false, origin });
    }

    fn load(&mut self, memory: usize, index: Vec<Expr>, origin: &Origin) -> Item {
        let is_apart = |other: &Access| {
            index.iter().zip(&other.index).any(|(a, b)| (a - b).as_constant().is_some_and(|gap| gap != 0))
        };
        let nearest = self.recent(memory).find(|other| other.stored.is_some() && !is_apart(other));
        if let Some(item) = nearest.filter(|store| store.index == index).and_then(|store| store.stored.clone()) {
            return item;
        }
        self.definitions.push(Definition::Load(self.accesses.len()));
        self.push(memory, index, None, origin);
        Item::Data(self.definitions.len() - 1, 0)
    }

    fn store(&mut self, memory: usize, index: Vec<Expr>, value: Item, origin: &Origin) {
        self.recent(memory)
            .take_while(|other| other.stored.is_some())
            .for_each(|other| other.is_dead |= other.index == index);
        self.memories[memory].last = self.memories[memory].first;
        self.push(memory, index, Some(value), origin);
    }
}

/// The entries of the constant that a `memref.get_global` gives, in row-major order.
fn table(op: &Op) -> Result<Rc<[u64]>> {
    let global = op.scope.as_ref().and_then(|module| module.symbol(op.string("name").ok()?));
    let elements = global.and_then(semantics::table_of).ok_or_else(|| arith::unsupported(op))?;
    Ok((0..elements.count()).map(|position| elements.word(position, 0)).collect())
}

impl Item {
    pub fn as_index(&self) -> Option<Expr> {
        if let Self::Index(expr) = self { Some(expr.clone()) } else { None }
    }
}
