//! Reads an element of a tensor, through the slices, reshapes and choices that it is made of.

use std::rc::Rc;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Signal, Tensor, TensorForm, View, dense_strides, either};
use cgra_tv_ir::term::{Term, recurse};

use super::reshape::{linear, regrouped};
use super::slices::in_whole;
use crate::ir::Op;
use crate::semantics::Executor;
use crate::semantics::memref::outside;
use crate::semantics::vector::selected;

/// A tensor that rests on more others than this is put in a buffer, since each read passes through all of them.
const MAX_LAYERS: usize = 8;

impl Executor<'_> {
    /// Outside the tensor, behaviour is undefined.
    pub(in crate::semantics) fn element_at(&mut self, op: &Op, tensor: &Tensor, indices: &[Term]) -> Result<Signal> {
        let signal = self.element_inside(op, tensor, indices)?;
        for condition in outside(self.t, indices, tensor.sizes()) {
            self.undefined(condition, signal.value, op);
        }
        Ok(signal)
    }

    /// Outside the tensor, it gives anything.
    pub(in crate::semantics) fn element_inside(
        &mut self,
        op: &Op,
        tensor: &Tensor,
        indices: &[Term],
    ) -> Result<Signal> {
        let t = self.t;
        match tensor.form() {
            TensorForm::Stored(view) => {
                let signal = self.access_unchecked(op, view, &self.subscripts(indices), None)?;
                Ok(Signal { poison: t.or(signal.poison, view.poison), ..signal })
            }
            TensorForm::Splat(signal) => Ok(*signal),
            TensorForm::Listed(signals) => {
                let (position, last) = (linear(t, indices, tensor.sizes()), signals[signals.len() - 1]);
                let at_position =
                    |other, (at, &signal): (u64, &Signal)| either(t, t.equals(position, at), signal, other);
                Ok((0..).zip(&signals[..signals.len() - 1]).fold(last, at_position))
            }
            TensorForm::Sliced(source, axes) => {
                recurse(|| self.element_inside(op, source, &in_whole(t, axes, indices)))
            }
            // An unrolled run compares addresses, and no solver sees that a quotient and a remainder make one up again.
            TensorForm::Reshaped(source, _)
                if self.machine.unrolls()
                    && let Some(view) = source.whole_view().filter(|view| view.buffer.is_dense) =>
            {
                let (sizes, strides) = (tensor.sizes().to_vec(), dense_strides(t, tensor.sizes()).0);
                let view = View { sizes, strides, is_whole: false, ..(**view).clone() };
                self.element_inside(op, &Tensor::stored(view.into()), indices)
            }
            TensorForm::Reshaped(source, cuts) => {
                let indices = regrouped(t, cuts, indices, [tensor.sizes(), source.sizes()]);
                recurse(|| self.element_inside(op, source, &indices))
            }
            TensorForm::Chosen(condition, [then, otherwise]) => {
                self.machine.step(op)?;
                let mut read = |arm: &Tensor, is_chosen: Term| {
                    let guard = self.guard.and(t, is_chosen);
                    recurse(|| self.under(guard, |executor| executor.element_inside(op, arm, indices)))
                };
                Ok(selected(t, *condition, read(then, condition.value)?, read(otherwise, t.not(condition.value))?))
            }
        }
    }

    /// The same tensor, fit for another to rest on.
    pub(super) fn shallow(&mut self, op: &Op, tensor: &Rc<Tensor>) -> Result<Rc<Tensor>> {
        if tensor.depth() < MAX_LAYERS { Ok(tensor.clone()) } else { self.detached(op, tensor).map(Rc::new) }
    }

    /// The same tensor, in a buffer of its own.
    pub(super) fn detached(&mut self, op: &Op, tensor: &Tensor) -> Result<Tensor> {
        Ok(Tensor::stored(self.copied(op, tensor)?.into()))
    }
}
