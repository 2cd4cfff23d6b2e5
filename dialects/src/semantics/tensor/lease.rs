//! A slice that is taken out of a tensor, updated, and put back where it was, as tiling does.
//!
//! If nothing reads the tensor in between, its elements under the slice are dead. The slice may then use them as its
//! buffer, and neither op copies anything. That buffer only stands for the window, and passes each access on.

use std::rc::Rc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Buffer, BufferId, Cell, Contents, Signal, SlicedAxis, Tensor, Value, View};
use cgra_tv_ir::term::Term;
use rustc_hash::FxHashMap;

use super::slices::in_whole;
use crate::ir::Op;
use crate::semantics::Executor;

/// The draft that it lies in, and where.
type Window = (Rc<View>, Vec<SlicedAxis>);

#[derive(Default)]
pub struct Leases {
    /// By the buffer that stands for each.
    windows: FxHashMap<BufferId, Rc<Window>>,
    /// Those that are not yet put back, by the op that will do it and the depth of its call.
    open: FxHashMap<(*const Op, usize), BufferId>,
}

impl Leases {
    /// `buffer`, and those that it is a window of.
    pub fn with_owners(&self, buffer: BufferId) -> impl Iterator<Item = BufferId> {
        std::iter::successors(Some(buffer), |inner| Some(self.windows.get(inner)?.0.buffer.number))
    }

    pub fn is_window(&self, buffer: &Buffer) -> bool {
        self.windows.contains_key(&buffer.number)
    }
}

impl Executor<'_> {
    /// The slice that `op` takes of `source`, if it may lie in the source's buffer and be updated there.
    pub(super) fn lease(&mut self, op: &Op, source: &Tensor, axes: &[SlicedAxis], sizes: &[Term]) -> Option<Value> {
        let (t, insertion) = (self.t, self.tensors.liveness.puts_back(op)?);
        let has_own_elements = axes.iter().all(|axis| t.as_number(axis.step).is_some_and(|step| step != 0));
        let others = self.tensors.liveness.during(op)?.iter().copied().filter(|&other| other != op.operands[0].number);
        let whole = self.unread_buffer(source, others).filter(|_| has_own_elements)?.clone();
        let (number, name, element) = (self.buffers, op.result_name.clone(), source.element());
        let (sizes, contents) = (sizes.into(), Contents::Local);
        self.buffers += 1;
        self.tensors.drafts.insert(number);
        self.tensors.leases.windows.insert(number, Rc::new((whole, axes.into())));
        self.tensors.leases.open.insert((insertion, self.callers.len()), number);
        Some(
            self.finished(View::dense(
                t,
                Buffer { number, name, element, sizes, contents, length: None, is_dense: false },
            )),
        )
    }

    /// Ends the lease that the insertion `op` closes, if there is one. Gives whether `part` is in its place already.
    pub(super) fn end_lease(&mut self, op: &Op, part: &Tensor) -> bool {
        let Some(window) = self.tensors.leases.open.remove(&(std::ptr::from_ref(op), self.callers.len())) else {
            return false;
        };
        self.tensors.drafts.remove(&window);
        part.whole_view().is_some_and(|view| view.buffer.number == window)
    }

    pub(in crate::semantics) fn is_window(&self, buffer: &Buffer) -> bool {
        self.tensors.leases.is_window(buffer)
    }

    /// Loads, or else stores `stored`.
    pub(in crate::semantics) fn access_window(
        &mut self,
        op: &Op,
        cell: &Cell,
        stored: Option<Signal>,
    ) -> Result<Signal> {
        let window = self.tensors.leases.windows.get(&cell.buffer.number).cloned().zip(cell.subscripts);
        let (window, indices) =
            window.ok_or_else(|| Error::unmodelled(op.place(), "a slice of a tensor has no addresses"))?;
        let (whole, axes) = &*window;
        self.access_unchecked(op, whole, &self.subscripts(&in_whole(self.t, axes, indices)), stored)
    }
}
