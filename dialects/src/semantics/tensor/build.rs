//! How a tensor is made: a buffer, its draft, is filled in a loop nest and then finished.

use std::rc::Rc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{
    BufferId, Contents, Kind, Scalar, Signal, Sort, Tensor, TensorForm, Value, View, defined, scalars,
};
use cgra_tv_ir::term::Term;
use itertools::Itertools;

use super::value_of;
use crate::ir::Op;
use crate::semantics::Executor;
use crate::semantics::memref::words;

/// Takes the indices of one point.
pub type AtPoint<'a, E, T> = &'a mut dyn FnMut(&mut E, &[Term]) -> Result<T>;

impl Executor<'_> {
    pub(super) fn subscripts(&self, indices: &[Term]) -> Vec<Signal> {
        indices.iter().map(|&index| defined(self.t, index)).collect()
    }

    pub(in crate::semantics) fn read_draft(&mut self, op: &Op, draft: &View, indices: &[Term]) -> Result<Signal> {
        self.access(op, draft, &self.subscripts(indices), None)
    }

    pub(in crate::semantics) fn write_draft(
        &mut self,
        op: &Op,
        draft: &View,
        indices: &[Term],
        signal: Signal,
    ) -> Result<()> {
        self.access(op, draft, &self.subscripts(indices), Some(signal)).map(drop)
    }

    /// A buffer of poison, in which a tensor is made.
    pub(in crate::semantics) fn draft(&mut self, op: &Op, element: Scalar, sizes: &[Term]) -> Result<View> {
        let mut known = sizes.iter().filter_map(|&size| self.t.as_number(size));
        if known.try_fold(1 << 16, |length: i64, size| length.checked_mul(size as i64)).is_none() {
            return Err(Error::unmodelled(op.place(), "this tensor is larger than any memory"));
        }
        let sort = Sort { kind: Kind::Tensor, element, shape: Vec::new(), layout: None };
        let view = self.fresh(op.result_name.clone(), &sort, sizes.into(), Contents::Local);
        self.machine.allocate(&view.buffer);
        self.tensors.drafts.insert(view.buffer.number);
        Ok(view)
    }

    /// A buffer that holds `tensor`, the operand of `op` at this position, and may be written. It may be the tensor's own,
    /// so from here on `op` must read that operand only through the draft.
    pub(in crate::semantics) fn draft_from(&mut self, op: &Op, position: usize, tensor: &Tensor) -> Result<View> {
        let others = op.operands.iter().enumerate().filter(|&(at, _)| at != position).map(|(_, other)| other.number);
        match self.spare_buffer(op, tensor, others) {
            Some(own) => Ok(own),
            None => self.copied(op, tensor),
        }
    }

    /// The buffer of `tensor`, if nothing reads it once `op` has begun. The values of the numbers `others` count as read.
    pub(super) fn spare_buffer(&self, op: &Op, tensor: &Tensor, others: impl Iterator<Item = usize>) -> Option<View> {
        let needed = self.tensors.liveness.during(op)?.iter().copied().chain(others);
        self.unread_buffer(tensor, needed).map(|view| (**view).clone())
    }

    /// The buffer of `tensor`, if it is a draft that no value of the numbers `needed` reads.
    pub(super) fn unread_buffer<'b>(
        &self,
        tensor: &'b Tensor,
        mut needed: impl Iterator<Item = usize>,
    ) -> Option<&'b Rc<View>> {
        let (state, view) = (&self.tensors, tensor.whole_view()?);
        let is_draft = state.leases.with_owners(view.buffer.number).all(|buffer| state.drafts.contains(&buffer));
        (is_draft && !needed.any(|number| self.reads_from(number, view.buffer.number))).then_some(view)
    }

    /// Whether `tensor` reads `buffer`, or a window of it.
    pub(super) fn reads(&self, tensor: &Tensor, buffer: BufferId) -> bool {
        tensor.buffers().iter().any(|&own| self.tensors.leases.with_owners(own).contains(&buffer))
    }

    fn reads_from(&self, number: usize, buffer: BufferId) -> bool {
        matches!(self.values.get(&number), Some(Value::Tensor(tensor)) if self.reads(tensor, buffer))
    }

    /// Whether `tensor`, the only operand of `op`, is the function's own, and nothing reads it afterwards.
    pub(in crate::semantics) fn is_last_use(&self, op: &Op, tensor: &Tensor) -> bool {
        self.tensors.liveness.during(op).is_some_and(|live| {
            let is_spare = |&buffer: &BufferId| {
                self.tensors.drafts.contains(&buffer) && !live.iter().any(|&number| self.reads_from(number, buffer))
            };
            !live.contains(&op.operands[0].number) && tensor.buffers().iter().all(is_spare)
        })
    }

    /// A new dense buffer with the same elements.
    pub(in crate::semantics) fn copied(&mut self, op: &Op, tensor: &Tensor) -> Result<View> {
        let draft = self.draft(op, tensor.element(), tensor.sizes())?;
        let is_poison = matches!(tensor.form(), TensorForm::Splat(only) if self.t.as_number(only.poison) == Some(1));
        if !is_poison {
            self.copy_into(op, tensor, &draft, &|indices| indices.into())?;
        }
        Ok(draft)
    }

    /// Writes each element of `tensor` to the subscripts that `place` gives for it, which must lie in the draft.
    pub(in crate::semantics) fn copy_into(
        &mut self,
        op: &Op,
        tensor: &Tensor,
        draft: &View,
        place: &dyn Fn(&[Term]) -> Vec<Term>,
    ) -> Result<()> {
        self.for_each_point(op, tensor.sizes(), &mut |executor, indices| {
            let signal = executor.element_inside(op, tensor, indices)?;
            executor.write_inside(op, draft, &place(indices), signal)
        })
    }

    /// For subscripts that are known to lie in the draft.
    pub(super) fn write_inside(&mut self, op: &Op, draft: &View, indices: &[Term], signal: Signal) -> Result<()> {
        self.access_unchecked(op, draft, &self.subscripts(indices), Some(signal)).map(drop)
    }

    /// The tensor that `view` holds. Nothing may write to it from here on.
    pub(in crate::semantics) fn finished(&mut self, view: impl Into<Rc<View>>) -> Value {
        value_of(Tensor::stored(view.into()))
    }

    /// Runs `body` at each point below `sizes`, in row-major order.
    pub(in crate::semantics) fn for_each_point(
        &mut self,
        op: &Op,
        sizes: &[Term],
        body: AtPoint<Self, ()>,
    ) -> Result<()> {
        let t = self.t;
        let ranges = sizes.iter().map(|&size| [t.number(64, 0), size, t.number(64, 1)]).collect_vec();
        self.nest(op, &ranges, &[], &mut |executor, indices| {
            executor.machine.step(op)?;
            body(executor, &words(&scalars(&indices))).map(|()| Some(Vec::new()))
        })
        .map(drop)
    }

    /// The tensor whose element at each point is what `body` gives.
    pub(in crate::semantics) fn generated(
        &mut self,
        op: &Op,
        element: Scalar,
        sizes: &[Term],
        body: AtPoint<Self, Signal>,
    ) -> Result<Value> {
        let draft = self.draft(op, element, sizes)?;
        self.for_each_point(op, sizes, &mut |executor, indices| {
            let signal = body(executor, indices)?;
            executor.write_inside(op, &draft, indices, signal)
        })?;
        Ok(self.finished(draft))
    }
}
