//! The ops that take a part of a tensor, or put one tensor into another.

use std::rc::Rc;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Signal, SlicedAxis, Tensor, TensorForm, Value, View, defined, plus, times};
use cgra_tv_ir::term::{Term, Terms};
use itertools::{Itertools, izip};

use super::{unsupported_form, value_of};
use crate::ir::{self, Op};
use crate::semantics::Executor;
use crate::semantics::memref::{is_impossible_size, mixed, words};
use crate::semantics::views::{Slice, kept_by_sizes};

/// The subscripts in the whole tensor of the element of a slice at `indices`.
pub fn in_whole(t: &Terms, axes: &[SlicedAxis], indices: &[Term]) -> Vec<Term> {
    let mut indices = indices.iter();
    let subscript = |axis: &SlicedAxis| match axis.is_kept.then(|| indices.next()).flatten() {
        Some(&index) => plus(t, axis.offset, times(t, index, axis.step)),
        None => axis.offset,
    };
    axes.iter().map(subscript).collect()
}

/// Where a slice lies in the whole tensor.
struct Window {
    axes: Vec<SlicedAxis>,
    /// Of the axes that are kept.
    sizes: Vec<Term>,
}

impl Executor<'_> {
    /// `part` is the slice, and `operands` are the dynamic offsets, sizes and strides.
    fn window(&mut self, op: &Op, part: &ir::Value, whole: &[Term], mut operands: &[Value]) -> Result<Window> {
        let t = self.t;
        let mut list = |name: &str| mixed(t, op, name, &mut operands);
        let lists = [list("static_offsets")?, list("static_sizes")?, list("static_strides")?];
        let [offsets, sizes, steps] = lists.each_ref().map(|list| words(list));
        let known = |size: i128| i64::try_from(size).ok().filter(|&size| size != i64::MIN);
        let (sort, stated) = (self.sort(part, op)?, op.integers("static_sizes")?.into_iter().map(known).collect_vec());
        // Which of several unit axes is dropped changes no element.
        let kept = sort.layout.as_ref().and_then(|layout| kept_by_sizes(&stated, &layout.sizes));
        let kept = kept.ok_or_else(|| unsupported_form(op, "whose type has other sizes than its slice"))?;
        let leaves = izip!(&offsets, &sizes, &steps, whole)
            .map(|(&offset, &size, &step, &extent)| Slice { offset, size, step }.is_outside(t, extent));
        self.invalid(t.any(lists.iter().flatten().map(|signal| signal.poison).chain(leaves)), op);
        let axes = izip!(0.., offsets, steps).map(|(axis, offset, step)| SlicedAxis {
            offset,
            step,
            is_kept: kept.contains(&axis),
        });
        Ok(Window { axes: axes.collect(), sizes: kept.iter().map(|&axis| sizes[axis]).collect() })
    }

    pub(super) fn extract_slice(&mut self, op: &Op, source: &Rc<Tensor>, operands: &[Value]) -> Result<Value> {
        let Window { axes, sizes } = self.window(op, &op.results[0], source.sizes(), operands)?;
        if let Some(leased) = self.lease(op, source, &axes, &sizes) {
            return Ok(leased);
        }
        let form = match source.form() {
            splat @ TensorForm::Splat(_) => splat.clone(),
            _ => TensorForm::Sliced(self.shallow(op, source)?, axes),
        };
        let slice = Tensor::new(source.element(), sizes, form);
        // A slice that read a loop's buffer would keep the loop from updating it in place.
        let is_carried = self.tensors.carried.iter().any(|&buffer| self.reads(&slice, buffer));
        Ok(value_of(if is_carried { self.detached(op, &slice)? } else { slice }))
    }

    pub(super) fn insert_slice(&mut self, op: &Op, part: &Tensor, whole: &Tensor, operands: &[Value]) -> Result<Value> {
        if self.end_lease(op, part) {
            return Ok(value_of(whole.clone()));
        }
        let overlaps = whole.buffers().iter().any(|&buffer| self.reads(part, buffer));
        let spare = self.spare_buffer(op, whole, std::iter::empty());
        let part = if overlaps && spare.is_some() { &self.detached(op, part)? } else { part };
        let draft = spare.map_or_else(|| self.copied(op, whole), Ok)?;
        self.write_slice(op, part, &draft, operands)?;
        Ok(self.finished(draft))
    }

    /// `part` is the first operand of `op`, and must not read the draft.
    pub(super) fn write_slice(&mut self, op: &Op, part: &Tensor, draft: &View, operands: &[Value]) -> Result<()> {
        let (t, Window { axes, sizes }) = (self.t, self.window(op, &op.operands[0], &draft.sizes, operands)?);
        self.require_sizes(op, part.sizes(), &sizes);
        self.copy_into(op, &part.with_sizes(sizes), draft, &|indices| in_whole(t, &axes, indices))
    }

    pub(super) fn pad(&mut self, op: &Op, source: &Tensor, mut operands: &[Value]) -> Result<Value> {
        let t = self.t;
        let (low, high) = (mixed(t, op, "static_low", &mut operands)?, mixed(t, op, "static_high", &mut operands)?);
        self.invalid(t.any(low.iter().chain(&high).map(|&width| is_impossible_size(t, width))), op);
        let (low, high) = (words(&low), words(&high));
        let padded = |(&low, &size, &high): (&Term, &Term, &Term)| defined(t, plus(t, size, plus(t, low, high)));
        let sizes = self.result_sizes(op, &izip!(&low, source.sizes(), &high).map(padded).collect_vec())?;
        let draft = self.draft(op, source.element(), &sizes)?;
        // A region that computes something may be undefined where the source lies.
        let is_harmless = op.children().all(|inner| ["tensor.yield", "arith.constant"].contains(&&*inner.name));
        self.require_order_free(op)?;
        self.for_each_point(op, &sizes, &mut |executor, indices| {
            let inside =
                izip!(indices, &low, source.sizes()).map(|(&index, &low, &size)| t.ult(t.sub(index, low), size));
            let is_padding = if is_harmless { t.truth(true) } else { t.not(t.all(inside)) };
            executor.under(executor.guard.and(t, is_padding), |executor| executor.yield_into(op, &draft, indices))
        })?;
        let shifted = |indices: &[Term]| indices.iter().zip(&low).map(|(&index, &low)| plus(t, index, low)).collect();
        self.copy_into(op, source, &draft, &shifted)?;
        Ok(self.finished(draft))
    }

    pub(super) fn concat(&mut self, op: &Op, parts: &[&Tensor]) -> Result<Value> {
        let (t, first) = (self.t, parts[0]);
        let axis = op.integer("dim", 0..=first.sizes().len() as i64 - 1)? as usize;
        let mut starts = vec![t.number(64, 0)];
        for part in parts {
            let mut alike = first.sizes().to_vec();
            alike[axis] = part.sizes()[axis];
            self.require_sizes(op, part.sizes(), &alike);
            let end = plus(t, starts[starts.len() - 1], alike[axis]);
            self.invalid(is_impossible_size(t, defined(t, end)), op);
            starts.push(end);
        }
        let mut sizes: Vec<Signal> = self.subscripts(first.sizes());
        sizes[axis].value = starts[parts.len()];
        let sizes = self.result_sizes(op, &sizes)?;
        let draft = self.draft(op, first.element(), &sizes)?;
        for (part, start) in parts.iter().zip(starts) {
            let shifted = |indices: &[Term]| {
                let mut indices = indices.to_vec();
                indices[axis] = plus(t, indices[axis], start);
                indices
            };
            self.copy_into(op, part, &draft, &shifted)?;
        }
        Ok(self.finished(draft))
    }
}
