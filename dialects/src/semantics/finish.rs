//! The results of a function, as words and buffers.

use std::rc::Rc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Contents, Returned, Role, Scalar, Signal, Value, View, positions};

use super::Executor;
use crate::arith::result_name;
use crate::ir::Op;

impl Executor<'_> {
    pub(super) fn add_results(&mut self, end: &Op, results: &[Value]) -> Result<()> {
        for (position, (result, operand)) in results.iter().zip(&end.operands).enumerate() {
            let (name, sort) = (result_name(position, results.len()), operand.value_type.sort(end.place())?);
            for (lane, &signal) in positions(&sort.shape).zip(result.lanes()) {
                let name = if lane.is_empty() { name.clone() } else { format!("{name}{lane:?}") };
                self.finish.words.push(Returned { name, element: sort.element, signal, role: Role::Value });
            }
            match result {
                Value::Data(_) | Value::Absent => {}
                Value::View(view) => self.add_view(name, view)?,
                // A tensor is a value, so it does not matter which buffer held it.
                Value::Tensor(tensor) => {
                    let copy = self.copied(end, tensor)?;
                    self.add_view(name, &copy.into())?;
                }
                Value::Pointer(_) | Value::Aggregate(_) => {
                    return Err(Error::unmodelled(end.place(), "returning this type is not supported"));
                }
            }
        }
        Ok(())
    }

    fn add_view(&mut self, name: String, view: &Rc<View>) -> Result<()> {
        let t = self.t;
        let identity = match view.buffer.contents {
            Contents::Shared => usize::from(view.buffer.number) as u64,
            Contents::Local if view.is_whole => {
                self.finish.buffers.push(view.clone());
                let earlier = self.finish.buffers.iter().take_while(|other| other.buffer.number != view.buffer.number);
                !(earlier.count() as u64)
            }
            _ => {
                let message = "returning a constant or a part of a local buffer is not supported";
                return Err(Error::unmodelled(&self.finish.place, message));
            }
        };
        let mut describe = |name: String, role, value| {
            self.finish.words.push(Returned {
                name,
                element: Scalar::Index,
                signal: Signal { value, poison: view.poison },
                role,
            });
        };
        describe(format!("buffer({name})"), Role::Buffer, t.number(64, identity));
        describe(format!("offset({name})"), Role::Layout, view.offset);
        for (axis, (&size, &stride)) in view.sizes.iter().zip(&view.strides).enumerate() {
            describe(format!("dim({name}, {axis})"), Role::Size, size);
            describe(format!("stride({name}, {axis})"), Role::Layout, stride);
        }
        self.finish.views.push((name, view.clone()));
        Ok(())
    }
}
