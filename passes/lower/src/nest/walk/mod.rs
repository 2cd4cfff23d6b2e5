//! From the ops of a function to [`Nests`]. The function is known to be an application.
//!
//! The stores come out in the number and the order in which a validator counts them, which is how a plan names them.

mod accesses;
mod branches;
mod loops;
mod scans;
mod subscripts;

use std::rc::Rc;

use cgra_tv_dialects::ir::{Attribute, Block, Op, Origin, Type, Value};
use cgra_tv_dialects::{arith, semantics, source};
use cgra_tv_ir::affine::{self, Expr, Int, Span};
use cgra_tv_ir::array::Array;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::plan::Reading;
use cgra_tv_ir::term::recurse;
use cgra_tv_solve::Prover;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::factors::{in_order, loops};
use super::model::{Format, Item, Loop, Nests, Operation};

struct Walker<'a> {
    nests: Nests,
    reading: &'a Reading,
    prover: &'a Prover,
    /// By the number of a value.
    items: FxHashMap<usize, Item>,
    /// By address: a copy of each op of arithmetic, and the position of each op's first loop and of each allocation.
    ops: FxHashMap<*const Op, Rc<Op>>,
    loop_positions: FxHashMap<*const Op, usize>,
    allocation_positions: FxHashMap<*const Op, usize>,
    /// By memory.
    formats: Vec<Format>,
    loops: Vec<Loop>,
    segment: usize,
    /// The conditions of the branches around the present op, each with the value that leads here.
    guard: Vec<(Item, bool)>,
    /// The indices of the innermost op of `linalg`.
    point: Vec<Item>,
    /// The memory, the subscripts and the value of each store of the present segment.
    written: Vec<(usize, Vec<Expr>, Item)>,
    gathered: Vec<scans::Gathered>,
    stores: usize,
}

pub fn walk(function: &Op, reading: &Reading, nests: Nests, prover: &Prover) -> Result<Nests> {
    let allocations = in_order(function).into_iter().filter(|op| op.name.starts_with("memref.alloc"));
    let first_loops = loops(function).into_iter().enumerate().filter(|(_, (_, level))| *level == 0);
    let mut walker = Walker {
        nests,
        reading,
        prover,
        items: FxHashMap::default(),
        ops: FxHashMap::default(),
        loop_positions: first_loops.map(|(position, (op, _))| (std::ptr::from_ref(op), position)).collect(),
        allocation_positions: allocations.map(std::ptr::from_ref).zip(0..).collect(),
        formats: Vec::new(),
        loops: Vec::new(),
        segment: 0,
        guard: Vec::new(),
        point: Vec::new(),
        written: Vec::new(),
        gathered: Vec::new(),
        stores: 0,
    };
    walker.function(function)?;
    Ok(walker.nests)
}

fn origin_of(op: &Op) -> Origin {
    Origin { name: Some(op.result_name.clone()), place: op.place().clone() }
}

impl Walker<'_> {
    fn function(&mut self, function: &Op) -> Result<()> {
        let (body, mut arguments) = (source::body(function)?, Vec::new());
        for (argument, origin) in &body.arguments {
            let place = if origin.place.is_known() { &origin.place } else { function.place() }.clone();
            let origin = Origin { place, ..origin.clone() };
            let memory = self.memory(&argument.value_type, 0, &origin)?;
            self.nests.memories[memory].first = Some(self.array(argument, &origin)?);
            arguments.push(if argument.value_type.is_memref() {
                Item::Memory(memory)
            } else {
                self.load_cell(memory, &origin)
            });
        }
        let (results, ending) = (self.block(body, arguments)?, body.ops.last().expect("a terminator"));
        for (position, (result, value)) in results.into_iter().zip(&ending.operands).enumerate() {
            let origin = Origin {
                name: Some(arith::result_name(position, ending.operands.len())),
                place: ending.place().clone(),
            };
            let memory = if let Item::Memory(memory) = result {
                memory
            } else {
                self.memory(&value.value_type, 0, &origin)
                    .inspect(|&memory| self.store_cell(memory, result, &origin))?
            };
            self.nests.memories[memory].last = Some(self.array(value, &origin)?);
        }
        let Nests { memories, arrays, .. } = &mut self.nests;
        memories.iter().filter_map(|memory| memory.last).for_each(|array| arrays[array].is_output = true);
        Ok(())
    }

    fn array(&mut self, value: &Value, origin: &Origin) -> Result<usize> {
        let (shape, element) = value.value_type.array(self.nests.word_bits, &origin.place)?;
        self.nests.arrays.push(Array::new(origin.name.as_deref().unwrap_or_default(), shape, element, false));
        Ok(self.nests.arrays.len() - 1)
    }

    fn spans(&self) -> Vec<Span> {
        affine::spans(&self.loops.iter().map(|own| own.extent).collect_vec())
    }

    fn operands(&self, op: &Op) -> Vec<Item> {
        op.operands.iter().map(|operand| self.items[&operand.number].clone()).collect()
    }

    fn define(&mut self, op: &Op, operands: Vec<Item>) -> Vec<Item> {
        let copy = self.ops.entry(op).or_insert_with(|| op.clone().into()).clone();
        self.nests.define(Operation::Op(copy), operands);
        (0..op.results.len()).map(|result| Item::Data(self.nests.definitions.len() - 1, result)).collect()
    }

    /// Gives the operands of its terminator.
    fn block(&mut self, block: &Block, arguments: Vec<Item>) -> Result<Vec<Item>> {
        self.items.extend(block.arguments.iter().map(|(value, _)| value.number).zip(arguments));
        let Some((ending, ops)) = block.ops.split_last() else { return Ok(Vec::new()) };
        for op in ops {
            let results = recurse(|| self.op(op, self.operands(op)))?;
            self.items.extend(op.results.iter().map(|result| result.number).zip(results));
        }
        Ok(self.operands(ending))
    }

    fn op(&mut self, op: &Op, operands: Vec<Item>) -> Result<Vec<Item>> {
        let origin = origin_of(op);
        Ok(match (op.name.as_str(), &operands[..]) {
            ("affine.for" | "scf.for", _) => self.sequential(op, &operands)?,
            ("affine.parallel" | "scf.parallel", _) => self.parallel(op, &operands)?,
            ("affine.if" | "scf.if", _) => self.branch(op, &operands)?,
            _ if op.definition.is_some() => self.structured(op, &operands).map(|()| Vec::new())?,
            ("linalg.index", _) => {
                vec![self.point[op.integer("dim", 0..=self.point.len() as i64 - 1)? as usize].clone()]
            }
            ("affine.apply", _) => self.mapped(op, "map", &mut &operands[..])?,
            ("affine.min" | "affine.max", _) => {
                let results = self.mapped(op, "map", &mut &operands[..])?;
                vec![self.extremum(op.name == "affine.max", results, &origin)]
            }
            ("memref.alloc" | "memref.alloca", _) => vec![Item::Memory(self.allocate(op)?)],
            ("memref.get_global", _) => vec![Item::Table(table(op)?)],
            ("memref.dealloc", _) => Vec::new(),
            (_, [table @ Item::Table(_), rest @ ..]) => {
                let subscripts = self.subscripts(op, rest)?;
                self.define(op, [vec![table.clone()], subscripts].concat())
            }
            (_, [Item::Memory(memory), rest @ ..]) => vec![self.load(*memory, &self.subscripts(op, rest)?, &origin)],
            (_, [value, Item::Memory(memory), rest @ ..]) => {
                self.store(*memory, &self.subscripts(op, rest)?, value.clone(), &origin);
                Vec::new()
            }
            _ => match self.affine_result(op, &operands).map(Item::Index).or_else(|| self.comparison(op, &operands)) {
                Some(item) => vec![item],
                None => self.define(op, operands),
            },
        })
    }

    fn subscripts(&self, op: &Op, mut operands: &[Item]) -> Result<Vec<Item>> {
        if op.name.starts_with("affine.") { self.mapped(op, "map", &mut operands) } else { Ok(operands.to_vec()) }
    }

    /// The results of the map or the set `name`, whose inputs are taken off `operands`.
    fn mapped(&self, op: &Op, name: &str, operands: &mut &[Item]) -> Result<Vec<Item>> {
        let spans = self.spans();
        let mut results = || {
            let (Attribute::Map(map) | Attribute::Set(map)) = op.attribute(name)? else { return None };
            let inputs = operands.split_off(..map.inputs)?.iter().map(|operand| self.as_affine(operand));
            Some(affine::all_of(&map.results, &inputs.collect::<Option<Vec<_>>>()?))
        };
        let results = results()
            .filter(|results| results.iter().all(|result| result.fits(&spans)))
            .ok_or_else(|| Error::unmodelled(op.place(), "an index must be affine in the loops, and below 2^40"))?;
        Ok(results.iter().map(|result| Item::Index(result.within(&spans))).collect())
    }

    fn extremum(&mut self, is_greatest: bool, indices: Vec<Item>, origin: &Origin) -> Item {
        let name = if is_greatest { "maxsi" } else { "minsi" };
        indices
            .into_iter()
            .reduce(|a, b| self.nests.made(name, &Type::Index, vec![a, b], origin))
            .expect("a map has a result")
    }

    fn affine_result(&self, op: &Op, operands: &[Item]) -> Option<Expr> {
        let (is_index, spans) = (op.results.first()?.value_type == Type::Index, self.spans());
        let result = match (op.name.as_str(), operands) {
            ("arith.constant", []) if is_index => Int::from(op.attribute("value")?.bits()? as i64).into(),
            ("arith.addi", [Item::Index(a), Item::Index(b)]) => a + b,
            ("arith.subi", [Item::Index(a), Item::Index(b)]) => a - b,
            ("arith.muli", [Item::Index(a), Item::Index(b)]) => {
                b.as_constant().map(|factor| a * factor).or_else(|| Some(b * a.as_constant()?))?
            }
            (name, [Item::Index(a), Item::Index(b)]) => match (name, b.as_constant()?, a.span(&spans).low) {
                ("arith.floordivsi", divisor @ 1.., _) | ("arith.divsi" | "arith.divui", divisor @ 1.., 0..) => {
                    a.floor_div(divisor)
                }
                ("arith.remsi" | "arith.remui", divisor @ 1.., 0..) => a.modulo(divisor),
                ("arith.andi", bits @ 0.., _) if (bits + 1).count_ones() == 1 => a.modulo(bits + 1),
                _ => return None,
            },
            _ if is_index && operands.iter().all(|operand| self.nests.is_constant(operand)) => {
                return self.constant_result(op, operands);
            }
            _ => return None,
        };
        result.fits(&spans).then(|| result.within(&spans))
    }

    /// An `arith.cmpi` of two indices, as tests.
    fn comparison(&mut self, op: &Op, operands: &[Item]) -> Option<Item> {
        let (spans, predicate) = (self.spans(), op.integer("predicate", 0..=9).ok()?);
        let [Item::Index(a), Item::Index(b)] = operands else { return None };
        (predicate < 6 || [a, b].iter().all(|side| side.span(&spans).low >= 0)).then_some(())?;
        let (bounds, is_negated) = match predicate {
            0 | 1 => (vec![a - b, b - a], predicate == 1),
            2 | 5 | 6 | 9 => (vec![a - b], matches!(predicate, 2 | 6)),
            _ => (vec![b - a], matches!(predicate, 4 | 8)),
        };
        let (origin, holds) = (origin_of(op), self.all_hold(&bounds, &origin_of(op)));
        Some(if is_negated {
            self.nests.made("xori", &Type::Integer(1), vec![holds, Item::truth(true)], &origin)
        } else {
            holds
        })
    }
}

/// The entries of the constant that a `memref.get_global` gives, in row-major order.
fn table(op: &Op) -> Result<Rc<[u64]>> {
    let global = op.scope.as_ref().and_then(|module| module.symbol(op.string("name").ok()?));
    let elements = global.and_then(semantics::table_of).ok_or_else(|| arith::unsupported(op))?;
    Ok((0..elements.count()).map(|position| elements.word(position, 0)).collect())
}
