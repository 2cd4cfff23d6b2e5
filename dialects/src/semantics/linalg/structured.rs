//! `linalg.generic` and the named ops: a body that runs at each point of a box, on the elements that the maps give there.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Value, defined, plus, times};
use cgra_tv_ir::term::{Term, Terms, recurse};
use itertools::{Itertools, izip};

use super::{Destination, sizes_of};
use crate::arith::unsupported;
use crate::ir::{Attribute, Block, Formula, Op, Operator, Written};
use crate::semantics::Executor;

/// A structured op with its operands, of which the inputs come first.
pub struct Nest<'a> {
    pub op: &'a Op,
    pub operands: &'a [Value],
    pub inputs: usize,
    /// For each operand, its subscripts.
    pub maps: Vec<&'a [Formula]>,
    /// For each loop, its length.
    pub extents: Vec<Term>,
}

struct Body<'a> {
    block: &'a Block,
    /// The result of each `linalg.index`, and its loop.
    indices: Vec<(usize, usize)>,
}

impl<'a> Body<'a> {
    fn of(block: &'a Block, loops: usize) -> Result<Self> {
        let (mut pending, mut indices) = (block.ops.iter().collect_vec(), Vec::new());
        while let Some(op) = pending.pop() {
            if op.name == "linalg.index" {
                indices.push((op.results[0].number, op.integer("dim", 0..=loops as i64 - 1)? as usize));
            } else if op.definition.is_none() {
                pending.extend(op.children());
            }
        }
        Ok(Self { block, indices })
    }

    fn reads(&self, position: usize) -> bool {
        let mut used = self.block.ops.iter().flat_map(Op::walk).flat_map(|op| &op.operands);
        self.block.arguments.get(position).is_some_and(|(argument, _)| used.any(|own| own.number == argument.number))
    }
}

fn indexing_maps<'a>(op: &Op, definition: &'a Op) -> Result<Vec<&'a Written>> {
    let Some(defined @ Attribute::List(maps)) = definition.attribute("maps") else { return Err(unsupported(op)) };
    if op.attribute("linalg.memoized_indexing_maps").is_some_and(|memoized| memoized != defined) {
        let reason = format!("the memoized indexing maps of this {} are not those of its attributes", op.name);
        return Err(Error::unmodelled(op.place(), reason));
    }
    let written = |map: &'a Attribute| match map {
        Attribute::Map(map) => Ok(&map.written),
        Attribute::SemiAffine(written) => Ok(written),
        _ => Err(unsupported(op)),
    };
    maps.iter().map(written).collect()
}

fn other_body(op: &Op) -> Error {
    Error::unmodelled(op.place(), format!("the region of this {} does not compute what its name says", op.name))
}

/// `None` if it divides. It may wrap: a linear subscript that overflows has left its operand at an earlier point.
fn linear(t: &Terms, formula: &Formula, point: &[Term]) -> Option<Term> {
    let side = |side| recurse(|| linear(t, side, point));
    match formula {
        Formula::Input(position) => Some(point[*position]),
        Formula::Constant(value) => Some(t.number(64, *value as u64)),
        Formula::Binary(Operator::Add, sides) => Some(plus(t, side(&sides[0])?, side(&sides[1])?)),
        Formula::Binary(Operator::Mul, sides) => Some(times(t, side(&sides[0])?, side(&sides[1])?)),
        Formula::Binary(..) => None,
    }
}

impl Nest<'_> {
    /// Whether every element of an output is written.
    fn covers(&self, t: &Terms, position: usize) -> bool {
        let (map, mut unused) = (self.maps[position], vec![true; self.extents.len()]);
        let is_swept = |(formula, &size): (&Formula, &Term)| match formula {
            Formula::Input(level) => std::mem::take(&mut unused[*level]),
            _ => *formula == Formula::Constant(0) && t.as_number(size) == Some(1),
        };
        map.iter().zip(sizes_of(&self.operands[position])).all(is_swept)
            && izip!(&self.extents, unused).all(|(&extent, is_unused)| !is_unused || t.as_number(extent) > Some(0))
    }
}

impl Executor<'_> {
    pub(super) fn structured_op(&mut self, op: &Op, definition: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        let [block] = &op.blocks[..] else { return Err(unsupported(op)) };
        let nest = self.nest_of(op, block, &indexing_maps(op, definition)?, operands)?;
        let body = Body::of(block, nest.extents.len())?;
        let defined_body = definition.blocks.first().map(|block| Body::of(block, nest.extents.len())).transpose()?;
        let is_read = |position| body.reads(position) || defined_body.as_ref().is_some_and(|body| body.reads(position));
        let mut outputs = Vec::new();
        for (position, operand) in operands.iter().enumerate().skip(nest.inputs) {
            let is_replaced = !is_read(position) && nest.covers(self.t, position);
            outputs.push(self.destination(op, position, operand, is_replaced)?);
        }
        let are_read = (nest.inputs..operands.len()).map(is_read).collect_vec();
        self.in_any_order(&nest, &outputs, &mut |executor, point| {
            let subscripts = nest.maps.iter().map(|map| executor.subscripts_at(op, map, point)).collect_vec();
            let arguments = executor.body_arguments(&nest, &subscripts, &outputs, &are_read)?;
            let expected = defined_body.as_ref().map(|body| executor.run_body(body, point, arguments.clone()));
            let yielded = executor.run_body(&body, point, arguments)?;
            if expected.transpose()?.is_some_and(|expected| expected != yielded) {
                return Err(other_body(op));
            }
            for (output, at, value) in izip!(&outputs, &subscripts[nest.inputs..], yielded.unwrap_or_default()) {
                let &[signal] = value.lanes() else { return Err(unsupported(op)) };
                executor.write_destination(op, output, at, signal)?;
            }
            Ok(())
        })?;
        Ok(self.written_tensors(outputs))
    }

    /// A loop is as long as each axis that it alone indexes.
    fn nest_of<'a>(
        &mut self,
        op: &'a Op,
        body: &Block,
        maps: &[&'a Written],
        operands: &'a [Value],
    ) -> Result<Nest<'a>> {
        let t = self.t;
        let yielded = body.ops.last().filter(|end| end.name == "linalg.yield").map(|end| end.operands.len());
        let inputs = yielded.and_then(|outputs| operands.len().checked_sub(outputs)).ok_or_else(|| unsupported(op))?;
        let loops = maps.first().map_or(0, |map| map.inputs);
        let fits =
            |(map, operand): (&&Written, _)| (map.inputs, map.formulas.len()) == (loops, sizes_of(operand).len());
        if maps.len() != operands.len() || !maps.iter().zip(operands).all(fits) {
            return Err(unsupported(op));
        }
        let mut sizes = vec![Vec::new(); loops];
        for (formula, &size) in izip!(maps, operands).flat_map(|(map, operand)| izip!(&map.formulas, sizes_of(operand)))
        {
            if let Formula::Input(level) = formula {
                sizes[*level].push(size);
            }
        }
        let mut extents = Vec::new();
        for sizes in sizes {
            let known = sizes.iter().find(|&&size| t.is_constant(size));
            let &extent = known.or(sizes.first()).ok_or_else(|| unsupported(op))?;
            sizes.into_iter().unique().for_each(|size| self.require_size(op, size, extent));
            extents.push(extent);
        }
        Ok(Nest { op, operands, inputs, maps: maps.iter().map(|map| &map.formulas[..]).collect(), extents })
    }

    pub(super) fn subscripts_at(&mut self, op: &Op, map: &[Formula], point: &[Term]) -> Vec<Term> {
        let t = self.t;
        let subscript = |formula| {
            linear(t, formula, point).unwrap_or_else(|| {
                let inputs = point.iter().map(|&index| defined(t, index).into()).collect_vec();
                let subscript = self.evaluate(op, formula, &inputs);
                self.steering(subscript, op)
            })
        };
        map.iter().map(subscript).collect()
    }

    fn body_arguments(
        &mut self,
        nest: &Nest,
        subscripts: &[Vec<Term>],
        outputs: &[Destination],
        are_read: &[bool],
    ) -> Result<Vec<Value>> {
        let mut arguments = Vec::with_capacity(nest.operands.len());
        for (input, at) in nest.operands[..nest.inputs].iter().zip(subscripts) {
            let is_shaped = matches!(input, Value::View(_) | Value::Tensor(_));
            arguments.push(if is_shaped { self.operand_at(nest.op, input, at)?.into() } else { input.clone() });
        }
        for (output, at, &is_read) in izip!(outputs, &subscripts[nest.inputs..], are_read) {
            arguments.push(if is_read { self.read_destination(nest.op, output, at)?.into() } else { Value::Absent });
        }
        Ok(arguments)
    }

    fn run_body(&mut self, body: &Body, point: &[Term], arguments: Vec<Value>) -> Result<Option<Vec<Value>>> {
        let t = self.t;
        self.values.extend(body.indices.iter().map(|&(result, level)| (result, defined(t, point[level]).into())));
        self.block(body.block, arguments)
    }
}
