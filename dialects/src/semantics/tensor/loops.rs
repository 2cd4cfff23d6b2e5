//! Loops that carry tensors, and `scf.forall`.
//!
//! Where one iteration stands for all, a carried tensor must lie in the same buffer, its home, before and after it. An
//! iteration that updates it in place leaves it there. Any other result is copied back.

use std::rc::Rc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Tensor, Value, View};
use itertools::{Itertools, izip};

use super::liveness::LOOPS;
use super::{tensors_among, unsupported_form, value_of};
use crate::ir::Op;
use crate::semantics::Executor;
use crate::semantics::control::{Paths, Turn};
use crate::semantics::memref::mixed;

type OneTurn<'a, E> = &'a mut dyn FnMut(&mut E, Vec<Value>) -> Result<Turn>;

/// The position of a tensor among what a loop carries, and its buffer.
type Home = (usize, Rc<View>);

impl Executor<'_> {
    /// Runs a loop by `repeat`, with each tensor that it carries kept in one buffer.
    pub(in crate::semantics) fn carrying_tensors(
        &mut self,
        op: &Op,
        mut first: Vec<Value>,
        turn: OneTurn<Self>,
    ) -> Result<Paths> {
        if tensors_among(&first).next().is_none() {
            return self.repeat_in_place(op, first, turn);
        } else if self.machine.unrolls() {
            return self.repeat_in_place(op, first, &mut |executor, mut values| {
                for value in &mut values {
                    if let Value::Tensor(tensor) = value {
                        *tensor = executor.shallow(op, tensor)?;
                    }
                }
                turn(executor, values)
            });
        }
        let homes = self.housed(op, &mut first)?;
        self.carrying(&homes, |executor| {
            executor.repeat_in_place(op, first, &mut |executor, values| {
                let mut once = turn(executor, values)?;
                if let Some(next) = &mut once.next {
                    executor.under(next.guard.clone(), |executor| executor.bring_home(op, &homes, &mut next.values))?;
                }
                Ok(once)
            })
        })
    }

    /// Puts each tensor among `values`, which `op` takes, in a buffer that no other value reads.
    fn housed(&mut self, op: &Op, values: &mut [Value]) -> Result<Vec<Home>> {
        let (given, mut homes) = (values.to_vec(), Vec::new());
        let takes_operands = LOOPS.contains(&&*op.name) || op.name == "scf.forall";
        for (position, value) in values.iter_mut().enumerate() {
            let Value::Tensor(tensor) = value else { continue };
            let is_alone =
                |own: &View| tensors_among(&given).filter(|other| self.reads(other, own.buffer.number)).count() == 1;
            let spare = self.spare_buffer(op, tensor, std::iter::empty()).filter(|own| takes_operands && is_alone(own));
            let home = Rc::new(spare.map_or_else(|| self.copied(op, tensor), Ok)?);
            *value = self.finished(home.clone());
            homes.push((position, home));
        }
        Ok(homes)
    }

    fn carrying<T>(&mut self, homes: &[Home], work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.tensors.carried.len();
        self.tensors.carried.extend(homes.iter().map(|(_, home)| home.buffer.number));
        let result = work(self);
        self.tensors.carried.truncate(outer);
        result
    }

    /// `tensor`, in a form that writing to `homes` does not change.
    fn away_from(&mut self, op: &Op, homes: &[Home], tensor: &Tensor) -> Result<Tensor> {
        let reads_one = homes.iter().any(|(_, home)| self.reads(tensor, home.buffer.number));
        if reads_one { self.detached(op, tensor) } else { Ok(tensor.clone()) }
    }

    /// Moves the tensors that the next iteration takes to their homes, all at once.
    fn bring_home(&mut self, op: &Op, homes: &[Home], next: &mut [Value]) -> Result<()> {
        let (t, mut moves) = (self.t, Vec::new());
        for (position, home) in homes {
            let tensor = match &next[*position] {
                Value::Tensor(tensor) if tensor.sizes().len() == home.sizes.len() => tensor,
                _ => return Err(Error::unmodelled(op.place(), "the rank of a tensor that this loop carries changes")),
            };
            if tensor.whole_view() != Some(home) {
                moves.push((self.away_from(op, homes, tensor)?, home));
            }
            next[*position] = value_of(Tensor::stored(home.clone()));
        }
        for (tensor, home) in moves {
            // A proof must show that it fits.
            let differs = t.any(tensor.sizes().iter().zip(&home.sizes).map(|(&size, &own)| t.ne(size, own)));
            if t.as_number(differs) != Some(0) {
                self.machine.stored_outside(&self.guard, &home.buffer, differs);
            }
            self.copy_into(op, &tensor.with_sizes(home.sizes.clone()), home, &|indices| indices.into())?;
        }
        Ok(())
    }

    /// All iterations read and write one buffer for each shared tensor, so a conflict between them is a race like any other.
    pub(super) fn forall(&mut self, op: &Op, mut operands: &[Value]) -> Result<Vec<Value>> {
        let mut bounds = |name: &str| -> Result<Vec<_>> {
            let signals = mixed(self.t, op, name, &mut operands)?;
            Ok(signals.into_iter().map(|signal| self.steering(signal, op)).collect())
        };
        let (lows, highs, steps) = (bounds("staticLowerBound")?, bounds("staticUpperBound")?, bounds("staticStep")?);
        let ranges = izip!(lows, highs, steps).map(|(low, high, step)| [low, high, step]).collect_vec();
        let mut shared = operands.to_vec();
        let homes = self.housed(op, &mut shared)?;
        self.carrying(&homes, |executor| {
            executor.nest(op, &ranges, &[], &mut |executor, indices| {
                if executor.region(op, 0, [indices, shared.clone()].concat())?.is_some() {
                    executor.combine_in_parallel(op, &homes)?;
                }
                Ok(Some(Vec::new()))
            })
        })?;
        Ok(shared)
    }

    /// The terminator of `forall`.
    fn combine_in_parallel(&mut self, forall: &Op, homes: &[Home]) -> Result<()> {
        let mut writes = Vec::new();
        for op in forall.children().last().into_iter().flat_map(Op::children) {
            let operands = self.operands(op)?;
            let ("tensor.parallel_insert_slice", [Value::Tensor(part), Value::Tensor(whole), ..]) =
                (&*op.name, &operands[..])
            else {
                return Err(unsupported_form(op, "in scf.forall.in_parallel"));
            };
            let home = homes.iter().map(|(_, home)| home).find(|&home| whole.whole_view() == Some(home));
            let home = home.ok_or_else(|| unsupported_form(op, "into a tensor that is not shared"))?;
            if !self.end_lease(op, part) {
                writes.push((op, self.away_from(op, homes, part)?, home, operands));
            }
        }
        writes.iter().try_for_each(|(op, part, home, operands)| self.write_slice(op, part, home, &operands[2..]))
    }
}
