//! The meaning of a function of `affine.for` nests over memrefs.
//!
//! Loops may be unrolled or split on the way, as a hint asks. Whatever the hint is, the meaning is the same.

mod indices;
mod memory;

use std::sync::Arc;

use cgra_tv_fabric::frame::{Loop, Program};
use cgra_tv_fabric::is_nest;
use cgra_tv_ir::affine::{Expr, Int};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::recurse;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::arith::{self, Signal};
use crate::ir::{Attribute, Block, Elements, Op, Origin, Type, Value};
use crate::semantics;

/// How many operations a function may have once its loops are unrolled.
pub const MAX_OPERATIONS: usize = 200_000;

/// Whether `function` works on whole arrays, and is no kernel of one sample in each cycle.
pub fn is_application(function: &Op) -> bool {
    let mut arguments = function.blocks.iter().flat_map(|block| &block.arguments);
    arguments.any(|(value, _)| value.value_type.to_string().starts_with("memref<"))
        || function.children().any(|op| op.name.starts_with("affine.") || op.name.starts_with("memref."))
}

/// The first index, the step and the number of iterations of an `affine.for`.
pub fn bounds(op: &Op) -> Result<[Int; 3]> {
    let constant = |name: &str| match op.attribute(name) {
        Some(Attribute::Map(map)) => map.results.iter().exactly_one().ok().and_then(Expr::as_constant),
        _ => None,
    };
    let (low, high) = constant("lowerBoundMap")
        .zip(constant("upperBoundMap"))
        .ok_or_else(|| Error::unmodelled(op.place(), "the bounds of a loop must be constants"))?;
    let step = Int::from(op.integer("step", 1..=1 << 32)?);
    Ok([low, step, ((high - low).max(0) + step - 1) / step])
}

/// The loops of `op`, in the order of the text.
pub fn loops(op: &Op) -> Vec<&Op> {
    let own = (op.name == "affine.for").then_some(op);
    own.into_iter().chain(op.children().flat_map(|child| recurse(|| loops(child)))).collect()
}

/// The bits of the constant table that a `memref.get_global` gives, in row-major order.
pub fn table(op: &Op, word_bits: u32) -> Result<Vec<u64>> {
    let (shape, element) = op.results[0].value_type.array(word_bits, op.place())?;
    let global = op.scope.as_ref().and_then(|module| module.symbol(op.string("name").ok()?));
    let fits = |elements: &&Arc<Elements>| {
        elements.count() <= 1 << 16
            && (Int::from(elements.count()), elements.width()) == (shape.iter().product(), element.width())
    };
    let elements = global.and_then(semantics::table_of).filter(fits);
    let elements = elements
        .ok_or_else(|| Error::unmodelled(op.place(), "a global must be constant, with up to 65536 known elements"))?;
    Ok((0..elements.count()).map(|position| elements.word(position, 0)).collect())
}

#[derive(Clone)]
enum Bound {
    Data(Signal),
    /// A value of type `index` that is affine in the loops around it.
    Index(Expr),
    Memory(usize),
    Table(std::rc::Rc<[u64]>),
}

struct Walker {
    program: Program,
    values: FxHashMap<usize, Bound>,
    /// By the number of the induction variable.
    factors: FxHashMap<usize, Int>,
    loops: Vec<Loop>,
    loop_count: usize,
    /// The first access since a loop was last entered or left.
    segment: usize,
    operations: usize,
}

/// `factors` is the hint of [`cgra_tv_fabric::frame::Plan::loop_factors`].
pub fn program(function: &Op, factors: &[Int], word_bits: u32) -> Result<Program> {
    let body = arith::body(function)?;
    let induction_variables = loops(function).into_iter().map(|op| op.blocks[0].arguments[0].0.number);
    let mut walker = Walker {
        program: Program { word_bits, place: function.place().clone(), ..Program::default() },
        values: FxHashMap::default(),
        factors: induction_variables.zip(factors.iter().copied()).collect(),
        loops: Vec::new(),
        loop_count: 0,
        segment: 0,
        operations: 0,
    };
    for (argument, origin) in &body.arguments {
        let place = if origin.place.is_known() { &origin.place } else { function.place() };
        walker.argument(argument, &Origin { place: place.clone(), ..origin.clone() })?;
    }
    let (ending, results) = walker.block(body)?;
    walker.results(ending, results)?;
    semantics::require_plain(function)?;
    Ok(walker.program)
}

impl Walker {
    fn bind<'v>(&mut self, values: impl IntoIterator<Item = &'v Value>, bounds: impl IntoIterator<Item = Bound>) {
        self.values.extend(values.into_iter().map(|value| value.number).zip(bounds));
    }

    /// Gives the terminator and its operands.
    fn block<'b>(&mut self, block: &'b Block) -> Result<(&'b Op, Vec<Bound>)> {
        for op in &block.ops {
            let operands = op.operands.iter().map(|operand| self.values[&operand.number].clone()).collect_vec();
            self.operations += 1;
            let results = match op.name.as_str() {
                _ if self.operations > MAX_OPERATIONS => {
                    return Err(Error::unmodelled(op.place(), format!("more than {MAX_OPERATIONS} operations")));
                }
                "func.return" | "affine.yield" => return Ok((op, operands)),
                "affine.for" => recurse(|| self.repeat(op, &operands))?,
                "affine.apply" => self.mapped(op, &operands)?,
                "affine.load" | "memref.load" => vec![self.load_op(op, &operands)?],
                "affine.store" | "memref.store" => self.store_op(op, &operands).map(|()| Vec::new())?,
                "memref.alloc" | "memref.alloca" => {
                    vec![Bound::Memory(self.memory(&op.result_name, &op.results[0].value_type, op.place())?)]
                }
                "memref.dealloc" => Vec::new(),
                "memref.get_global" => vec![Bound::Table(table(op, self.program.word_bits)?.into())],
                _ => self
                    .index_arithmetic(op, &operands)
                    .map_or_else(|| self.compute(op, &operands), |one| Ok(vec![one]))?,
            };
            self.bind(&op.results, results);
        }
        Err(block.ops.last().map_or(Error::usage("an empty block"), arith::unsupported))
    }

    /// Undefined behaviour only poisons the result, which asks more of the later side and never less.
    fn compute(&mut self, op: &Op, operands: &[Bound]) -> Result<Vec<Bound>> {
        let result = op.results.first().filter(|_| op.blocks.is_empty()).ok_or_else(|| arith::unsupported(op))?;
        let signals: Vec<Signal> = operands.iter().map(|operand| self.signal(operand, op)).try_collect()?;
        let terms = &self.program.terms;
        let effect = arith::evaluate(terms, op, &signals, arith::scalar(result, op.place())?.width())?;
        let poison = terms.or(effect.poison, effect.undefined_behaviour);
        let label = cgra_tv_ir::circuit::Label { text: op.result_name.clone(), place: op.place().clone(), tile: None };
        self.program.undefined.push(effect.undefined_behaviour);
        self.program.signals.push((effect.values[0], label));
        Ok(effect.values.iter().map(|&value| Bound::Data(Signal { value, poison })).collect())
    }

    fn repeat(&mut self, op: &Op, operands: &[Bound]) -> Result<Vec<Bound>> {
        let (body, [low, step, count]) = (&op.blocks[0], bounds(op)?);
        let mut carried = operands[operands.len() - op.results.len()..].to_vec();
        let arguments = || body.arguments.iter().map(|(value, _)| value);
        let extents = match self.factors.get(&body.arguments[0].0.number) {
            Some(&factor @ 2..) if count > 0 && count % factor == 0 => vec![count / factor, factor],
            None | Some(1..) if count > 0 => vec![count],
            _ => {
                for iteration in 0..count {
                    self.bind(arguments(), [Bound::Index((low + step * iteration).into())].into_iter().chain(carried));
                    carried = self.block(body)?.1;
                }
                return Ok(carried);
            }
        };
        // What a loop carries lives in a memory of one element.
        let memory = |(value, origin): &(Value, Origin)| match value.value_type {
            Type::MemRef(..) => Err(Error::unmodelled(op.place(), "a loop cannot carry a memref")),
            _ => self.memory(origin.name.as_deref().unwrap_or_default(), &value.value_type, op.place()),
        };
        let memories: Vec<usize> = body.arguments[1..].iter().map(memory).try_collect()?;
        self.store_all(&memories, &carried, op)?;
        let depth = self.loops.len();
        for &extent in &extents {
            self.loops.push(Loop { id: self.loop_count, extent });
            self.loop_count += 1;
        }
        if !is_nest(&self.extents()) {
            return Err(Error::unmodelled(op.place(), "the nest has more than 16 loops or 2^32 iterations"));
        }
        let index = Expr::rank(&extents, &Expr::indices(self.loops.len())[depth..]) * step + low;
        let carried = self.load_all(&memories, op);
        self.bind(arguments(), [Bound::Index(index)].into_iter().chain(carried));
        let (ending, carried) = self.block(body)?;
        self.store_all(&memories, &carried, ending)?;
        self.loops.truncate(depth);
        Ok(self.load_all(&memories, op))
    }

    fn extents(&self) -> Vec<Int> {
        self.loops.iter().map(|own| own.extent).collect()
    }

    fn store_all(&mut self, memories: &[usize], values: &[Bound], op: &Op) -> Result<()> {
        memories.iter().zip(values).try_for_each(|(&memory, value)| self.store(memory, Vec::new(), value, op))
    }

    /// Begins a segment.
    fn load_all(&mut self, memories: &[usize], op: &Op) -> Vec<Bound> {
        self.segment = self.program.accesses.len();
        memories.iter().map(|&memory| self.load(memory, Vec::new(), op.place())).collect()
    }
}
