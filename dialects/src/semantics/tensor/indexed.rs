//! `tensor.gather` and `tensor.scatter`: slices at coordinates that a tensor holds.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Scalar, Signal, Tensor, Value, defined};
use cgra_tv_ir::term::{Term, Terms};
use itertools::Itertools;

use super::unsupported_form;
use crate::arith::is_set;
use crate::ir::{self, Op};
use crate::semantics::Executor;
use crate::semantics::memref::words;
use crate::semantics::vector::numbers;

/// How a tensor of slices corresponds to the whole tensor.
struct Slices<'a> {
    /// Its last axis runs over `axes`, and the others over the slices.
    coordinates: &'a Tensor,
    /// The axes of the whole tensor that a slice has one element of.
    axes: Vec<usize>,
    /// Whether the tensor of slices has those too, as unit axes.
    keeps_axes: bool,
    whole: &'a [Term],
}

impl Slices<'_> {
    fn leading_sizes(&self) -> &[Term] {
        self.coordinates.sizes().split_last().map_or(&[], |(_, leading)| leading)
    }

    fn sizes(&self, t: &Terms) -> Vec<Term> {
        let size = |(axis, &size): (usize, &Term)| match self.axes.contains(&axis) {
            true => self.keeps_axes.then(|| t.number(64, 1)),
            false => Some(size),
        };
        self.leading_sizes().iter().copied().chain(self.whole.iter().enumerate().filter_map(size)).collect()
    }
}

impl Executor<'_> {
    /// `value` is the tensor of slices.
    fn slices_of<'b>(
        &mut self,
        op: &Op,
        value: &ir::Value,
        axes: Vec<usize>,
        [whole, coordinates]: [&'b Tensor; 2],
    ) -> Result<Slices<'b>> {
        let rank = self.sort(value, op)?.layout.as_ref().map_or(0, |layout| layout.sizes.len());
        if coordinates.sizes().last().and_then(|&size| self.t.as_number(size)) != Some(axes.len() as u64) {
            return Err(unsupported_form(op, "without a coordinate for each of its axes"));
        }
        let keeps_axes = rank + 1 == coordinates.sizes().len() + whole.sizes().len();
        let slices = Slices { coordinates, axes, keeps_axes, whole: whole.sizes() };
        if is_set(op, "unique") {
            self.require_unique(op, &slices)?;
        }
        Ok(slices)
    }

    /// Those of the slice at `leading`.
    fn slice_coordinates(&mut self, op: &Op, slices: &Slices, leading: &[Term]) -> Result<Vec<Signal>> {
        let coordinate = |position: usize| {
            let indices = [leading, &[self.t.number(64, position as u64)]].concat();
            let signal = self.element_inside(op, slices.coordinates, &indices)?;
            Ok(Signal { value: self.as_index(op, signal.value)?, ..signal })
        };
        (0..slices.axes.len()).map(coordinate).collect()
    }

    /// The subscripts in the whole tensor of the element of the slices at `indices`.
    fn sliced_subscripts(&mut self, op: &Op, slices: &Slices, indices: &[Term]) -> Result<Vec<Signal>> {
        let (leading, inner) = indices.split_at(slices.leading_sizes().len());
        let (coordinates, mut inner) =
            (self.slice_coordinates(op, slices, leading)?, self.subscripts(inner).into_iter());
        let subscript = |axis: usize| match slices.axes.iter().position(|&own| own == axis) {
            Some(position) if slices.keeps_axes => inner.next().map(|_| coordinates[position]),
            Some(position) => Some(coordinates[position]),
            None => inner.next(),
        };
        Ok((0..slices.whole.len()).filter_map(subscript).collect())
    }

    /// Two slices at the same coordinates are undefined behaviour.
    fn require_unique(&mut self, op: &Op, slices: &Slices) -> Result<()> {
        let (t, sizes) = (self.t, slices.axes.iter().map(|&axis| slices.whole[axis]).collect_vec());
        let taken = self.draft(op, Scalar::Integer(1), &sizes)?;
        // Clearing only the cells that are asked about costs no more than there are slices.
        for is_marking in [false, true] {
            self.for_each_point(op, slices.leading_sizes(), &mut |executor, leading| {
                let coordinates = executor.slice_coordinates(op, slices, leading)?;
                if is_marking {
                    let is_taken = executor.read_draft(op, &taken, &words(&coordinates))?.value;
                    executor.invalid(is_taken, op);
                }
                executor.insert_into(op, &taken, &coordinates, defined(t, t.truth(is_marking)))
            })?;
        }
        Ok(())
    }

    pub(super) fn gather_slices(&mut self, op: &Op, source: &Tensor, coordinates: &Tensor) -> Result<Value> {
        let slices = self.slices_of(op, &op.results[0], numbers(op, "gather_dims")?, [source, coordinates])?;
        let sizes = self.as_typed(op, &slices.sizes(self.t))?;
        self.generated(op, source.element(), &sizes, &mut |executor, indices| {
            let subscripts = executor.sliced_subscripts(op, &slices, indices)?;
            executor.extracted(op, source, &subscripts)
        })
    }

    pub(super) fn scatter_slices(
        &mut self,
        op: &Op,
        source: &Tensor,
        whole: &Tensor,
        coordinates: &Tensor,
    ) -> Result<Value> {
        let slices = self.slices_of(op, &op.operands[0], numbers(op, "scatter_dims")?, [whole, coordinates])?;
        let (sizes, draft) = (slices.sizes(self.t), self.draft_from(op, 1, whole)?);
        self.require_sizes(op, source.sizes(), &sizes);
        self.for_each_point(op, &sizes, &mut |executor, indices| {
            let subscripts = executor.sliced_subscripts(op, &slices, indices)?;
            let signal = executor.element_inside(op, source, indices)?;
            executor.insert_into(op, &draft, &subscripts, signal)
        })?;
        Ok(self.finished(draft))
    }
}
