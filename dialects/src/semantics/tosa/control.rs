//! `tosa.cond_if` and `tosa.while_loop`, which are steered by tensors of one element.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Tensor, Value};
use cgra_tv_ir::term::Term;

use super::element::BIT;
use super::unmodelled;
use crate::arith::unsupported;
use crate::ir::Op;
use crate::semantics::Executor;
use crate::semantics::control::{Path, Paths, Turn};

impl Executor<'_> {
    fn truth_of(&mut self, op: &Op, condition: &Tensor) -> Result<Term> {
        if condition.element() != BIT {
            return Err(unmodelled(op, format!("on a condition of {}", condition.element())));
        }
        let bit = self.only_element(op, condition)?;
        Ok(self.steering(bit, op))
    }

    pub(super) fn conditional(&mut self, op: &Op, condition: &Tensor, inputs: &[Value]) -> Result<Vec<Value>> {
        let (t, holds, mut ends) = (self.t, self.truth_of(op, condition)?, Paths::new());
        for (region, is_taken) in [holds, t.not(holds)].into_iter().enumerate() {
            let guard = self.guard.and(t, is_taken);
            if let Some(values) = self.under(guard.clone(), |executor| executor.region(op, region, inputs.into()))? {
                self.join(&mut ends, 0, Path { guard, values }, op)?;
            }
        }
        Ok(ends.pop().map(|(_, end)| end.values).unwrap_or_default())
    }

    pub(super) fn while_loop(&mut self, op: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        let mut exits = self.repeat(op, operands.into(), &mut |executor, values| executor.loop_turn(op, values))?;
        Ok(exits.pop().map(|(_, exit)| exit.values).unwrap_or_default())
    }

    fn loop_turn(&mut self, op: &Op, values: Vec<Value>) -> Result<Turn> {
        let (t, mut turn) = (self.t, Turn::default());
        let Some(yielded) = self.region(op, 0, values.clone())? else { return Ok(turn) };
        let [Value::Tensor(condition)] = &yielded[..] else { return Err(unsupported(op)) };
        let continues = self.truth_of(op, condition)?;
        self.join(&mut turn.exits, 0, Path { guard: self.guard.and(t, t.not(continues)), values: values.clone() }, op)?;
        let guard = self.guard.and(t, continues);
        let next = self.under(guard.clone(), |executor| executor.region(op, 1, values))?;
        turn.next = next.map(|values| Path { guard, values });
        Ok(turn)
    }
}
