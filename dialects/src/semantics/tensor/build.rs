//! What every op on tensors is made of: reading an element, and filling a new buffer in a loop nest.

use std::rc::Rc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Contents, Kind, Scalar, Signal, Sort, Tensor, Value, View, defined, scalars};
use cgra_tv_ir::term::Term;
use itertools::Itertools;

use crate::ir::Op;
use crate::semantics::Executor;
use crate::semantics::memref::words;

/// Takes the indices of one point.
pub type AtPoint<'a, E, T> = &'a mut dyn FnMut(&mut E, &[Term]) -> Result<T>;

impl Executor<'_> {
    fn subscripts(&self, indices: &[Term]) -> Vec<Signal> {
        indices.iter().map(|&index| defined(self.t, index)).collect()
    }

    /// Outside the tensor, behaviour is undefined.
    pub(in crate::semantics) fn element_at(&mut self, op: &Op, tensor: &Tensor, indices: &[Term]) -> Result<Signal> {
        self.read_draft(op, &tensor.view, indices)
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
        Ok(view)
    }

    /// A buffer that holds `tensor`, the operand of `op` at this position, and may be written.
    pub(in crate::semantics) fn draft_from(&mut self, op: &Op, _position: usize, tensor: &Tensor) -> Result<View> {
        self.copied(op, tensor)
    }

    /// A new dense buffer with the same elements.
    pub(in crate::semantics) fn copied(&mut self, op: &Op, tensor: &Tensor) -> Result<View> {
        self.filled(op, tensor.element(), tensor.sizes(), &mut |executor, indices| {
            executor.element_at(op, tensor, indices)
        })
    }

    /// The tensor that `view` holds. Nothing may write to it from here on.
    pub(in crate::semantics) fn finished(&mut self, view: impl Into<Rc<View>>) -> Value {
        Value::Tensor(Tensor { view: view.into() }.into())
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

    fn filled(&mut self, op: &Op, element: Scalar, sizes: &[Term], body: AtPoint<Self, Signal>) -> Result<View> {
        let draft = self.draft(op, element, sizes)?;
        self.for_each_point(op, sizes, &mut |executor, indices| {
            let signal = body(executor, indices)?;
            executor.write_draft(op, &draft, indices, signal)
        })?;
        Ok(draft)
    }

    /// The tensor whose element at each point is what `body` gives.
    pub(in crate::semantics) fn generated(
        &mut self,
        op: &Op,
        element: Scalar,
        sizes: &[Term],
        body: AtPoint<Self, Signal>,
    ) -> Result<Value> {
        let draft = self.filled(op, element, sizes, body)?;
        Ok(self.finished(draft))
    }
}
