//! The ops of `bufferization`, which pass between tensors and memrefs.
//!
//! Each takes the elements as they are when it runs. Whether its operand and its result are then one buffer is left open,
//! which shows only if one of them is written afterwards.

use std::rc::Rc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Buffer, Contents, Owner, Side, Tensor, Value, View};

use crate::arith::{is_set, unsupported};
use crate::ir::Op;
use crate::semantics::Executor;
use crate::semantics::tensor::unsupported_form;

/// Why a write to a buffer is not just a write. The later ones take precedence.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sharing {
    /// What was made from it may be a copy, as it is here, or this very buffer.
    MayBeCopy,
    /// It is a tensor's, with the promise that nothing writes to it.
    ReadOnly,
    /// It is a tensor's. The definition of `to_buffer` does not say who sees a write.
    OfTensor,
}

pub fn newly_writable(op: &Op) -> Error {
    let reason = "only the later function lets bufferization overwrite this memref, by a to_tensor that is writable";
    Error::unmodelled(op.place(), reason)
}

impl Executor<'_> {
    pub(in crate::semantics) fn is_read_only(&self, buffer: &Buffer) -> bool {
        self.memrefs.sharing.get(&buffer.number) == Some(&Sharing::ReadOnly)
    }

    /// Whether a write to `buffer` at this point is defined.
    pub(super) fn may_write(&mut self, op: &Op, buffer: &Buffer) -> Result<bool> {
        match self.memrefs.sharing.get(&buffer.number) {
            Some(Sharing::ReadOnly) => return Ok(false),
            // The earlier function made no such write, so the caller may count on its tensor.
            Some(Sharing::OfTensor) if buffer.contents != Contents::Local && self.side() == Side::Later => {
                return Ok(false);
            }
            Some(Sharing::OfTensor) => {
                let reason = "a write to the result of bufferization.to_buffer has no one meaning";
                return Err(Error::unmodelled(op.place(), reason));
            }
            Some(Sharing::MayBeCopy) if op.name != "bufferization.materialize_in_destination" => self.leave_open(),
            _ => {}
        }
        Ok(!self.is_constant(buffer))
    }

    /// The function may also do something else on the runs that get here.
    pub(in crate::semantics) fn leave_open(&mut self) {
        self.finish.nondeterministic = self.t.or(self.finish.nondeterministic, self.guard.holds);
    }

    fn share(&mut self, view: &View, sharing: Sharing) {
        for (_, buffer) in self.candidates(&view.buffer) {
            let known = self.memrefs.sharing.entry(buffer.number).or_insert(sharing);
            *known = sharing.max(*known);
        }
    }

    pub(in crate::semantics) fn bufferization(
        &mut self,
        name: &str,
        op: &Op,
        operands: &[Value],
    ) -> Result<Vec<Value>> {
        Ok(match (name, operands) {
            ("to_tensor", [Value::View(view)]) => vec![self.snapshot(op, view)?],
            ("to_buffer", [Value::Tensor(tensor)]) => vec![Value::View(self.buffer_of(op, tensor)?)],
            ("clone", [Value::View(view)]) => {
                self.undefined(view.poison, view.offset, op);
                let sizes = self.as_typed(op, &view.sizes)?;
                let clone = self.new_buffer(op, sizes)?;
                self.copy_elements(op, &clone.sizes, view, &clone)?;
                [view, &clone].into_iter().for_each(|view| self.share(view, Sharing::MayBeCopy));
                vec![Value::View(clone.into())]
            }
            ("alloc_tensor", [Value::Tensor(_)]) => operands.into(),
            ("alloc_tensor", _) if op.integers("operandSegmentSizes")?.last() != Some(&0) => {
                return Err(unsupported_form(op, "with a size_hint"));
            }
            ("alloc_tensor", sizes) => vec![self.splat(op, None, sizes)?],
            ("materialize_in_destination", [Value::Tensor(source), Value::Tensor(destination)])
                if source.sizes().len() == destination.sizes().len() =>
            {
                self.require_sizes(op, source.sizes(), destination.sizes());
                vec![Value::Tensor(source.with_sizes(destination.sizes().into()).into())]
            }
            ("materialize_in_destination", [Value::Tensor(source), Value::View(view)])
                if source.sizes().len() == view.sizes.len() =>
            {
                source.sizes().iter().zip(&view.sizes).for_each(|(&a, &b)| self.undefined(self.t.ne(a, b), a, op));
                self.for_each_point(op, &view.sizes, &mut |executor, indices| {
                    let signal = executor.element_inside(op, source, indices)?;
                    executor.write_draft(op, view, indices, signal)
                })?;
                Vec::new()
            }
            ("dealloc_tensor", [Value::Tensor(tensor)]) if self.is_last_use(op, tensor) => Vec::new(),
            ("dealloc_tensor", _) => {
                return Err(unsupported_form(op, "of an argument, a constant or a tensor that is still in use"));
            }
            ("dealloc", _) => self.deallocate_unless_retained(op, operands)?,
            _ => return Err(unsupported(op)),
        })
    }

    /// Whether the earlier function has a `to_tensor` that is `writable`, and may be of `buffer`.
    fn was_writable(&self, buffer: &Buffer) -> bool {
        let earlier = self.pair[Side::Earlier];
        let owner = self.interface.owners.get(buffer.number).filter(|_| buffer.contents == Contents::Shared);
        earlier.all_ops().filter(|op| op.name == "bufferization.to_tensor" && is_set(op, "writable")).any(|op| {
            let mut arguments = earlier.blocks.iter().take(1).flat_map(|entry| &entry.arguments);
            let position = arguments.position(|(argument, _)| argument.number == op.operands[0].number);
            position.is_none_or(|position| owner == Some(&Owner::Argument(position)))
        })
    }

    fn snapshot(&mut self, op: &Op, view: &Rc<View>) -> Result<Value> {
        self.undefined(view.poison, view.offset, op);
        self.result_sort(op)?;
        let clobbers = self.memrefs.uses.clobbering.contains(&std::ptr::from_ref(op));
        let mut clobbered = self.candidates(&view.buffer);
        clobbered.retain(|(_, buffer)| clobbers && self.side() == Side::Later && !self.was_writable(buffer));
        if clobbered.iter().any(|(_, buffer)| buffer.contents != Contents::Local) {
            return Err(newly_writable(op));
        } else if view.is_whole && self.is_constant(&view.buffer) {
            return Ok(self.finished(view.clone()));
        }
        let draft = self.draft(op, view.buffer.element, &view.sizes)?;
        self.copy_elements(op, &view.sizes, view, &draft)?;
        if is_set(op, "restrict") {
            self.share(view, Sharing::MayBeCopy);
        }
        if clobbers {
            self.memrefs.clobbered.extend(clobbered.iter().map(|(_, buffer)| buffer.number));
            self.leave_open();
        }
        Ok(self.finished(draft))
    }

    fn buffer_of(&mut self, op: &Op, tensor: &Tensor) -> Result<Rc<View>> {
        let (t, sort) = (self.t, self.result_sort(op)?);
        // A buffer that no update can take over serves as it is.
        let constant = tensor.whole_view().filter(|view| view.buffer.contents != Contents::Local);
        let constant = constant.map(|view| self.as_declared((**view).clone(), &sort, op)).transpose()?;
        let view = match constant.filter(|view| view.poison == t.truth(false)) {
            Some(view) => view,
            None => {
                let view = self.new_buffer(op, tensor.sizes().into())?;
                self.copy_into(op, tensor, &view, &|indices| indices.into())?;
                view
            }
        };
        self.share(&view, if is_set(op, "read_only") { Sharing::ReadOnly } else { Sharing::OfTensor });
        Ok(view.into())
    }
}
