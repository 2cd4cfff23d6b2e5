//! `linalg.pack` and `linalg.unpack`, which move a tensor into tiles and out of them.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Value, either, plus, times};
use cgra_tv_ir::term::{Op as Word, Term};
use itertools::Itertools;

use crate::arith::unsupported;
use crate::ir::Op;
use crate::semantics::memref::mixed;
use crate::semantics::vector::numbers;
use crate::semantics::{Executor, ceiling_quotient};

struct Tiling {
    /// For each outer axis of the packed tensor, that of the plain one.
    outer: Vec<usize>,
    /// For each inner axis, the axis that it tiles and the size of a tile.
    inner: Vec<(usize, Term)>,
}

impl Tiling {
    fn tile(&self, axis: usize) -> Option<Term> {
        self.inner.iter().find(|(tiled, _)| *tiled == axis).map(|&(_, tile)| tile)
    }
}

impl Executor<'_> {
    /// Also requires the sizes that both ops do: those of the tiles, and of the axes that are not tiled.
    fn tiling(&mut self, op: &Op, mut dynamic: &[Value], plain: &[Term], packed: &[Term]) -> Result<Tiling> {
        let t = self.t;
        let order = op.attribute("outer_dims_perm").map(|_| numbers(op, "outer_dims_perm")).transpose()?;
        let outer = order.filter(|order| !order.is_empty()).unwrap_or_else(|| (0..plain.len()).collect());
        let tiles = mixed(t, op, "static_inner_tiles", &mut dynamic)?.into_iter().map(|tile| self.steering(tile, op));
        let tiling = Tiling { outer, inner: numbers(op, "inner_dims_pos")?.into_iter().zip(tiles).collect() };
        if tiling.outer.len() != plain.len() || packed.len() != plain.len() + tiling.inner.len() {
            return Err(unsupported(op));
        }
        for (&(_, tile), &size) in tiling.inner.iter().zip(&packed[plain.len()..]) {
            self.undefined(t.at_most(true, tile, t.number(64, 0)), tile, op);
            self.require_size(op, size, tile);
        }
        for (&axis, &size) in tiling.outer.iter().zip(packed).filter(|(axis, _)| tiling.tile(**axis).is_none()) {
            self.require_size(op, size, plain[axis]);
        }
        Ok(tiling)
    }

    pub(super) fn pack(&mut self, op: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        let [Value::Tensor(source), Value::Tensor(init), rest @ ..] = operands else { return Err(unsupported(op)) };
        let (t, plain, packed) = (self.t, source.sizes(), init.sizes());
        let paddings = op.integers("operandSegmentSizes")?.get(2).map_or(0, |&count| count as usize);
        let (padding, dynamic) = rest.split_at_checked(paddings).ok_or_else(|| unsupported(op))?;
        let padding = padding.first().and_then(|padding| padding.lanes().first().copied());
        let (tiling, mut padded) = (self.tiling(op, dynamic, plain, packed)?, Vec::new());
        for (&axis, &size) in tiling.outer.iter().zip(packed) {
            let Some(tile) = tiling.tile(axis) else { continue };
            self.require_size(op, size, ceiling_quotient(t, plain[axis], tile));
            let has_rest = t.not(t.equals(t.binary(Word::Urem, plain[axis], tile), 0));
            if padding.is_none() {
                self.undefined(has_rest, plain[axis], op);
            } else if t.as_number(has_rest) != Some(0) {
                padded.push(axis);
            }
        }
        let result = self.generated(op, init.element(), packed, &mut |executor, point| {
            let mut at = tiling.outer.iter().zip(point).sorted().map(|(_, &index)| index).collect_vec();
            for (&(axis, tile), &index) in tiling.inner.iter().zip(&point[plain.len()..]) {
                at[axis] = plus(t, times(t, at[axis], tile), index);
            }
            let Some(padding) = padding else { return executor.element_at(op, source, &at) };
            let is_inside = t.all(padded.iter().map(|&axis| t.slt(at[axis], plain[axis])));
            let guard = executor.guard.and(t, is_inside);
            if guard.is_never(t) {
                return Ok(padding);
            }
            Ok(either(t, is_inside, executor.under(guard, |executor| executor.element_at(op, source, &at))?, padding))
        })?;
        Ok(vec![result])
    }

    pub(super) fn unpack(&mut self, op: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        let [Value::Tensor(source), Value::Tensor(init), dynamic @ ..] = operands else { return Err(unsupported(op)) };
        let (t, plain, packed) = (self.t, init.sizes(), source.sizes());
        let tiling = self.tiling(op, dynamic, plain, packed)?;
        for (&axis, &size) in tiling.outer.iter().zip(packed) {
            if let Some(tile) = tiling.tile(axis) {
                self.undefined(t.slt(size, ceiling_quotient(t, plain[axis], tile)), size, op);
            }
        }
        let result = self.generated(op, init.element(), plain, &mut |executor, point| {
            let outer =
                |&axis: &usize| tiling.tile(axis).map_or(point[axis], |tile| t.binary(Word::Udiv, point[axis], tile));
            let inner = tiling.inner.iter().map(|&(axis, tile)| t.binary(Word::Urem, point[axis], tile));
            executor.element_at(op, source, &tiling.outer.iter().map(outer).chain(inner).collect_vec())
        })?;
        Ok(vec![result])
    }
}
