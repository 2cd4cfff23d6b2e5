//! The results of a function, as words and buffers.

use std::rc::Rc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Contents, Returned, Role, Scalar, Signal, Tensor, Value, View, dense_strides, positions};
use cgra_tv_ir::term::Term;

use super::{Choosing, Executor};
use crate::ir::{Op, Type};

/// In place of the number of a buffer.
const CONSTANT: u64 = 1 << 62;

impl Executor<'_> {
    pub(super) fn add_result(&mut self, end: &Op, name: String, result: &Value, given: &Type) -> Result<()> {
        match result {
            Value::Absent => {}
            Value::Data(lanes) => {
                let sort = given.sort(end.place())?;
                for (lane, &signal) in positions(&sort.shape).zip(lanes.iter()) {
                    let name = if lane.is_empty() { name.clone() } else { format!("{name}{lane:?}") };
                    self.finish.words.push(Returned { name, element: sort.element, signal, role: Role::Value });
                }
            }
            Value::View(view) => self.add_view(end, name, view)?,
            Value::Tensor(_) => self.add_elements(end, name, result)?,
            Value::Pointer(pointer) => self.add_pointer(end, &name, pointer)?,
            Value::Aggregate(members) => {
                for (position, (member, given)) in members.iter().zip(given.members().unwrap_or_default()).enumerate() {
                    self.add_result(end, format!("{name}[{position}]"), member, given)?;
                }
            }
        }
        Ok(())
    }

    /// For a result of which only the sizes and the elements count, and not the buffer that holds them.
    pub(super) fn add_elements(&mut self, end: &Op, name: String, result: &Value) -> Result<()> {
        let view = match result {
            Value::View(view) if self.is_whole_and_local(view) => view.clone(),
            Value::View(view) => self.dense_copy(end, view)?,
            Value::Tensor(tensor) => self.stored(end, tensor)?,
            _ => return Ok(()),
        };
        let identity = !(self.finish.buffers.len() as u64);
        self.describe(format!("buffer({name})"), Role::Buffer, self.t.number(64, identity), &view);
        for (axis, &size) in view.sizes.iter().enumerate() {
            self.describe(format!("dim({name}, {axis})"), Role::Size, size, &view);
        }
        self.finish.buffers.push(view.clone());
        self.finish.views.push((name, view));
        Ok(())
    }

    fn is_whole_and_local(&self, view: &View) -> bool {
        view.buffer.contents == Contents::Local
            && view.buffer.is_dense
            && view.is_whole
            && view.poison == self.t.truth(false)
    }

    /// A whole buffer of the function's own that holds `tensor`.
    fn stored(&mut self, end: &Op, tensor: &Tensor) -> Result<Rc<View>> {
        match tensor.whole_view().filter(|view| self.is_whole_and_local(view) && view.sizes == tensor.sizes()) {
            Some(view) => Ok(view.clone()),
            None => Ok(self.copied(end, tensor)?.into()),
        }
    }

    /// A new buffer with the same elements.
    pub(super) fn dense_copy(&mut self, op: &Op, view: &View) -> Result<Rc<View>> {
        self.undefined(view.poison, view.offset, op);
        let copy = self.draft(op, view.buffer.element, &view.sizes)?;
        self.for_each_point(op, &view.sizes, &mut |executor, indices| {
            let signal = executor.read_draft(op, view, indices)?;
            executor.write_draft(op, &copy, indices, signal)
        })?;
        Ok(copy.into())
    }

    fn describe(&mut self, name: String, role: Role, value: Term, view: &View) {
        let signal = Signal { value, poison: view.poison };
        self.finish.words.push(Returned { name, element: Scalar::Index, signal, role });
    }

    fn add_view(&mut self, end: &Op, name: String, view: &Rc<View>) -> Result<()> {
        let (t, buffer, mut held) = (self.t, &view.buffer, view.clone());
        let (mut spare, position) = (t.number(64, 0), self.finish.buffers.len() as u64);
        self.note_returned(end, view)?;
        let identity = match buffer.contents {
            Contents::Shared => usize::from(buffer.number) as u64,
            _ if self.choosing == Choosing::Fabric && !(buffer.contents == Contents::Local && view.is_whole) => {
                let message = "returning a constant or a part of a local buffer is not supported";
                return Err(Error::unmodelled(end.place(), message));
            }
            // The caller can reach all of a buffer from any view of it, so all of it is compared.
            Contents::Local => {
                let whole = View::dense(t, (**buffer).clone());
                if !view.is_whole {
                    spare = t.sub(dense_strides(t, &whole.sizes).1, dense_strides(t, &view.sizes).1);
                }
                self.finish.buffers.push(if view.is_whole { view.clone() } else { whole.into() });
                !(self.finish.buffers.iter().take_while(|other| other.buffer.number != buffer.number).count() as u64)
            }
            // Nothing may write to a constant or free it, so one is as good as another with its elements.
            Contents::Table | Contents::Chosen => {
                held = self.dense_copy(end, view)?;
                self.finish.buffers.push(held.clone());
                CONSTANT
            }
        };
        let chosen = self.candidates(buffer).into_iter().filter(|_| buffer.contents == Contents::Chosen);
        let identities = chosen.map(|(is_chosen, own)| match own.contents {
            Contents::Shared => (is_chosen, t.number(64, usize::from(own.number) as u64)),
            Contents::Local => (is_chosen, t.number(64, !position)),
            Contents::Table | Contents::Chosen => (is_chosen, t.number(64, CONSTANT)),
        });
        let chosen = identities.reduce(|(_, other), (is_chosen, own)| (is_chosen, t.ite(is_chosen, own, other)));
        let identity = chosen.map_or(t.number(64, identity), |(_, identity)| identity);
        self.describe(format!("buffer({name})"), Role::Buffer, identity, view);
        self.describe(format!("offset({name})"), Role::Layout, view.offset, view);
        for (axis, (&size, &stride)) in view.sizes.iter().zip(&view.strides).enumerate() {
            self.describe(format!("dim({name}, {axis})"), Role::Size, size, view);
            self.describe(format!("stride({name}, {axis})"), Role::Layout, stride, view);
        }
        self.describe(format!("spare({name})"), Role::Layout, spare, view);
        self.finish.views.push((name, held));
        Ok(())
    }
}
