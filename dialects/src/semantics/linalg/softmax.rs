//! `linalg.softmax`, in the four steps of its definition: the maximum, the powers, their sum and the quotients.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Scalar, Signal, Value, View, defined};
use cgra_tv_ir::term::Term;

use super::sizes_of;
use crate::arith::unsupported;
use crate::ir::Op;
use crate::semantics::Executor;

struct Softmax<'a> {
    op: &'a Op,
    element: Scalar,
    sizes: &'a [Term],
    axis: usize,
}

impl Softmax<'_> {
    fn without_axis(&self, all: &[Term]) -> Vec<Term> {
        [&all[..self.axis], &all[self.axis + 1..]].concat()
    }

    /// The total of each row of `source`.
    fn totals(&self, executor: &mut Executor, source: &Value, combiner: &str, start: u64) -> Result<View> {
        let (t, op, rows) = (executor.t, self.op, self.without_axis(self.sizes));
        let (totals, start) = (executor.draft(op, self.element, &rows)?, t.number(self.element.width(), start));
        executor.for_each_point(op, &rows, &mut |executor, row| {
            executor.write_draft(op, &totals, row, defined(t, start))
        })?;
        executor.for_each_point(op, self.sizes, &mut |executor, point| {
            let row = self.without_axis(point);
            let operands = [executor.operand_at(op, source, point)?, executor.read_draft(op, &totals, &row)?];
            let total = executor.plainly(op, combiner, &operands, self.element)?;
            executor.write_draft(op, &totals, &row, total)
        })?;
        Ok(totals)
    }

    /// An element of `source` and the total of its row, combined.
    fn with_total(
        &self,
        executor: &mut Executor,
        name: &str,
        source: &Value,
        totals: &View,
        at: &[Term],
    ) -> Result<Signal> {
        let element = executor.operand_at(self.op, source, at)?;
        let total = executor.read_draft(self.op, totals, &self.without_axis(at))?;
        executor.plainly(self.op, name, &[element, total], self.element)
    }
}

impl Executor<'_> {
    pub(super) fn softmax(&mut self, op: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        let [input, init] = operands else { return Err(unsupported(op)) };
        let (element, sizes) = (self.sort(&op.operands[0], op)?.element, sizes_of(input));
        let Some(nan) = element.format().and_then(|format| format.nan()) else {
            return Err(Error::unmodelled(op.place(), format!("linalg.softmax of {element} is not supported")));
        };
        let views = if let (Value::View(from), Value::View(to)) = (input, init) { Some((from, to)) } else { None };
        if views.is_some_and(|(from, to)| from.buffer.number == to.buffer.number && from != to) {
            return Err(Error::unmodelled(
                op.place(),
                "linalg.softmax between two views of one buffer is not supported",
            ));
        }
        let axis = op.integer("dimension", 0..=sizes.len() as i64 - 1)? as usize;
        sizes_of(init).iter().zip(sizes).for_each(|(&size, &expected)| self.require_size(op, size, expected));
        let softmax = Softmax { op, element, sizes, axis };
        // Nothing says that it reads all of its input before it writes.
        let may_overlap = views.is_some_and(|(from, to)| self.caller_may_overlap(to, from));
        if may_overlap {
            self.machine.copy_may_overlap(&self.guard);
        }
        // A row with a NaN has a NaN for its sum, so it does not matter that the maximum passes over it.
        let maxima = softmax.totals(self, input, "maxnumf", 1 << (element.width() - 1) | nan)?;
        let powers = self.generated(op, element, sizes, &mut |executor, point| {
            let difference = softmax.with_total(executor, "subf", input, &maxima, point)?;
            executor.plainly(op, "exp", &[difference], element)
        })?;
        let sums = softmax.totals(self, &powers, "addf", 0)?;
        let output = self.destination(op, 1, init, true)?;
        self.for_each_point(op, sizes, &mut |executor, point| {
            let quotient = softmax.with_total(executor, "divf", &powers, &sums, point)?;
            executor.write_destination(op, &output, point, quotient)
        })?;
        if may_overlap {
            self.machine.copy_may_overlap(&self.guard);
        }
        Ok(self.written_tensors(vec![output]))
    }
}
