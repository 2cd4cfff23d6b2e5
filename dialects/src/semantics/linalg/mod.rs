//! The ops of `linalg`, on tensors and on memrefs.

mod order;
mod packing;
mod softmax;
mod structured;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Signal, Value, View, defined};
use cgra_tv_ir::term::Term;
use itertools::Itertools;

use super::Executor;
use crate::arith::unsupported;
use crate::ir::Op;

/// A scalar has none.
pub(super) fn sizes_of(value: &Value) -> &[Term] {
    match value {
        Value::View(view) => &view.sizes,
        Value::Tensor(tensor) => tensor.sizes(),
        _ => &[],
    }
}

/// Where an op writes.
pub(super) enum Destination {
    /// The buffer of a tensor that it gives.
    Draft(View),
    MemRef(View),
}

impl Destination {
    pub fn view(&self) -> &View {
        let (Self::Draft(view) | Self::MemRef(view)) = self;
        view
    }
}

impl Executor<'_> {
    pub(super) fn linalg(&mut self, name: &str, op: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        for operand in operands {
            if let Value::View(view) = operand {
                self.undefined(view.poison, view.offset, op);
            }
        }
        match (name, &op.definition) {
            (_, Some(definition)) => self.structured_op(op, definition, operands),
            // The op around it has given it its value.
            ("index", _) => Ok(vec![self.values.get(&op.results[0].number).cloned().ok_or_else(|| unsupported(op))?]),
            ("softmax", _) => self.softmax(op, operands),
            ("pack", _) => self.pack(op, operands),
            ("unpack", _) => self.unpack(op, operands),
            _ => Err(unsupported(op)),
        }
    }

    /// Sizes that should agree and do not are undefined behaviour.
    fn require_size(&mut self, op: &Op, size: Term, expected: Term) {
        if size != expected {
            self.undefined(self.t.ne(size, expected), size, op);
        }
    }

    /// An element of a tensor or a memref.
    pub(super) fn operand_at(&mut self, op: &Op, operand: &Value, indices: &[Term]) -> Result<Signal> {
        match operand {
            Value::Tensor(tensor) => self.element_at(op, tensor, indices),
            Value::View(view) => self.memref_at(op, view, indices, None),
            _ => Err(unsupported(op)),
        }
    }

    fn memref_at(&mut self, op: &Op, view: &View, indices: &[Term], stored: Option<Signal>) -> Result<Signal> {
        self.access(op, view, &indices.iter().map(|&index| defined(self.t, index)).collect_vec(), stored)
    }

    /// For the operand at `position`. `is_replaced` says that none of its elements is read or kept.
    pub(super) fn destination(
        &mut self,
        op: &Op,
        position: usize,
        operand: &Value,
        is_replaced: bool,
    ) -> Result<Destination> {
        match operand {
            Value::View(view) => Ok(Destination::MemRef((**view).clone())),
            Value::Tensor(init) if is_replaced => self.draft(op, init.element(), init.sizes()).map(Destination::Draft),
            Value::Tensor(init) => self.draft_from(op, position, init).map(Destination::Draft),
            _ => Err(unsupported(op)),
        }
    }

    fn read_destination(&mut self, op: &Op, destination: &Destination, indices: &[Term]) -> Result<Signal> {
        match destination {
            Destination::Draft(draft) => self.read_draft(op, draft, indices),
            Destination::MemRef(view) => self.memref_at(op, view, indices, None),
        }
    }

    pub(super) fn write_destination(
        &mut self,
        op: &Op,
        destination: &Destination,
        indices: &[Term],
        new: Signal,
    ) -> Result<()> {
        match destination {
            Destination::Draft(draft) => self.write_draft(op, draft, indices, new),
            Destination::MemRef(view) => self.memref_at(op, view, indices, Some(new)).map(drop),
        }
    }

    /// The op's results.
    pub(super) fn written_tensors(&mut self, destinations: Vec<Destination>) -> Vec<Value> {
        let finished = |destination| match destination {
            Destination::Draft(draft) => Some(self.finished(draft)),
            Destination::MemRef(_) => None,
        };
        destinations.into_iter().filter_map(finished).collect()
    }
}
