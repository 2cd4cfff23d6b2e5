//! Running unknown code: it sees its operands and all the memory that it can reach, and may then change that memory.
//!
//! It reaches the globals, and each buffer that it or other unknown code was given and that is not yet freed.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{
    Contents, Kind, Scalar, Side, Signal, Value, View, WORLD, defined, dense_strides, either, plus, times,
};
use cgra_tv_ir::term::{Term, Terms};
use itertools::Itertools;

use super::calls::{Callee, Passing};
use super::reachable::{Escaped, Slot, changes_lifetimes};
use super::trace::{Answer, BIT, CONTINUATION, kind_of};
use crate::ir::{self, Op, Type};
use crate::semantics::{Executor, OpenPoint};

/// No size is larger.
const SIZE: Scalar = Scalar::Integer(56);
/// Where the positions of the operands that are passed by value begin, among the buffers that a callee can write.
const FIRST_BY_VALUE: usize = 1 << 24;
/// An unrolled run indexes an answer with 32 bits. These hold an element's position, and the rest its buffer's rank.
const ORDINAL_BITS: u32 = 22;

/// Such as `[1, 2]`, where the indices are known.
fn subscripts(t: &Terms, indices: &[Term]) -> String {
    let known = indices.iter().map(|&index| t.as_number(index)).collect::<Option<Vec<_>>>();
    known.filter(|known| !known.is_empty()).map(|known| format!("{known:?}")).unwrap_or_default()
}

/// The position of an element in row-major order.
fn ordinal(t: &Terms, sizes: &[Term], indices: &[Term]) -> Term {
    indices
        .iter()
        .zip(dense_strides(t, sizes).0)
        .fold(t.number(64, 0), |sum, (&index, stride)| plus(t, sum, times(t, index, stride)))
}

fn described(element: Scalar) -> String {
    if element == Scalar::Index { "i64".into() } else { element.to_string() }
}

impl Executor<'_> {
    pub(super) fn run_unknown_code(&mut self, op: &Op, callee: &Callee, operands: &[Value]) -> Result<Vec<Value>> {
        let (t, name, zero) = (self.t, &callee.name, self.t.number(64, 0));
        let call = if name.starts_with('@') { format!("a call of {name}") } else { name.clone() };
        self.announce(op, callee.kind, call.clone())?;
        let mut written_later = Vec::new();
        for (position, (given, value)) in op.operands.iter().zip(operands).enumerate() {
            let mut passing = callee.passing[position];
            // `readonly` binds only this call, and the next may write through what it has kept. In a loop, it is the next.
            if let Value::View(view) = value
                && !passing.is_by_value
                && !passing.may_write
                && passing.may_keep
                && self.is_writable(&view.buffer)
            {
                if self.machine.outermost_loop().is_some() {
                    passing.may_write = true;
                } else {
                    written_later.push((&view.buffer, Passing { may_write: true, ..passing }));
                    passing.may_keep = false;
                }
            }
            self.hand_over(op, given, value, passing, &format!("argument {position} of {name}"))?;
        }
        self.effects.last_loop = self.machine.outermost_loop();
        let world = self.outside(WORLD, op)?;
        let seen = self.load_word(op, &world)?;
        self.observe(
            op,
            kind_of("the end of the arguments"),
            format!("what {name} finds in memory"),
            Scalar::Integer(64),
            seen,
        )?;
        self.for_each_reachable(op, &mut |executor, _, escaped| executor.observe_buffer(op, escaped, &call))?;

        let written =
            self.ask(op, Answer::Written(0), zero, Scalar::Integer(64), format!("what {name} leaves in memory"))?;
        self.store_word(op, &world, defined(t, written))?;
        self.for_each_reachable(op, &mut |executor, Slot { position, rank }, escaped| match escaped.may_write {
            true if executor.machine.unrolls() && position < 1 << (32 - ORDINAL_BITS) => {
                executor.overwrite(op, &escaped.view, 1, times(t, rank, t.number(64, 1 << ORDINAL_BITS)), name)
            }
            true => executor.overwrite(op, &escaped.view, 1 + position, zero, name),
            false => Ok(()),
        })?;
        self.effects.escaped.retain(|escaped| escaped.is_kept);
        for &(buffer, passing) in &written_later {
            self.escape(op, buffer, passing)?;
        }
        if self.machine.unrolls() {
            self.label_by_rank(op)?;
        } else if !written_later.is_empty() {
            // Their labels must agree from the start, and not just once some are freed.
            let labels = defined(t, t.number(64, self.effects.labels));
            self.observe(op, CONTINUATION, "how many buffers were kept".into(), Scalar::Index, labels)?;
        }
        for (position, (value, passing)) in operands.iter().zip(&callee.passing).enumerate() {
            if let (Value::View(view), true) = (value, passing.is_by_value && passing.may_write) {
                let key = FIRST_BY_VALUE + position;
                if self.is_writable(&view.buffer) {
                    self.overwrite(op, view, key, zero, name)?;
                } else if self.side() == Side::Later {
                    let what = format!("{name} writes to the constant {}", view.buffer.name);
                    let writes = self.ask(op, Answer::Writes(key), zero, BIT, what)?;
                    self.undefined(writes, writes, op);
                }
            }
        }
        let results = (0..op.results.len()).map(|position| self.unknown_result(op, callee, position)).try_collect()?;
        if callee.never_returns {
            self.stop(op, t.truth(true))?;
        } else if callee.may_exit {
            let exits = self.ask(op, Answer::Exit, zero, BIT, format!("{name} never returns"))?;
            self.stop(op, exits)?;
        }
        Ok(results)
    }

    /// Unknown code can go on reading a buffer of the function's own that is never freed. Passes that free such a buffer,
    /// or move it to the stack, take it that no callee keeps one so long, so for them that is an open point.
    pub(super) fn observe_leaked(&mut self, end: &Op) -> Result<()> {
        let is_own = |escaped: &Escaped| escaped.view.buffer.contents == Contents::Local;
        if !self.effects.escaped.iter().any(is_own) {
            return Ok(());
        }
        let is_open = changes_lifetimes(self.pair);
        self.for_each_reachable(end, &mut |executor, _, escaped| {
            let is_leaked = executor.guard.holds;
            if is_own(escaped) && (!is_open || executor.takes_alternative(OpenPoint::KeptBuffer, is_leaked, end)) {
                executor.observe_buffer(end, escaped, "the return")?;
            }
            Ok(())
        })
    }

    fn observe_buffer(&mut self, op: &Op, escaped: &Escaped, moment: &str) -> Result<()> {
        let whole @ View { buffer, sizes, .. } = &*escaped.view;
        self.observe_sizes(op, buffer.element, sizes, self.t.truth(false), &format!("{} at {moment}", buffer.name))?;
        if buffer.contents != Contents::Shared {
            let name = format!("the place of {} among the buffers kept before {moment}", buffer.name);
            self.observe(op, CONTINUATION, name, Scalar::Index, escaped.label)?;
        }
        self.observe_elements(op, whole, &|at| format!("{}{at} at {moment}", buffer.name))
    }

    /// Adds an operand to the trace.
    fn hand_over(&mut self, op: &Op, given: &ir::Value, value: &Value, passing: Passing, name: &str) -> Result<()> {
        let t = self.t;
        match value {
            Value::Data(lanes) => {
                let sort = self.sort(given, op)?;
                let kind = kind_of(format!("{:?} {}", sort.shape, described(sort.element)));
                for (position, &lane) in cgra_tv_ir::program::positions(&sort.shape).zip(lanes.iter()) {
                    let at = if position.is_empty() { String::new() } else { format!(", lane {position:?}") };
                    self.observe(op, kind, format!("{name}{at}"), sort.element, lane)?;
                }
                Ok(())
            }
            Value::Tensor(tensor) => {
                self.observe_sizes(op, tensor.element(), tensor.sizes(), t.truth(false), name)?;
                self.for_each_point(op, tensor.sizes(), &mut |executor, indices| {
                    let signal = executor.element_at(op, tensor, indices)?;
                    executor.observe(
                        op,
                        CONTINUATION,
                        format!("{name}{}", subscripts(t, indices)),
                        tensor.element(),
                        signal,
                    )
                })
            }
            Value::View(view) => {
                self.observe_sizes(op, view.buffer.element, &view.sizes, view.poison, name)?;
                if passing.is_by_value {
                    return self.observe_elements(op, view, &|at| format!("{name}{at}"));
                }
                let identity = self.escape(op, &view.buffer, passing)?;
                let layout = [("buffer", identity), ("offset", view.offset)].into_iter();
                // No address depends on the stride of an axis with one element.
                let stride = |(&size, &stride)| ("stride", t.ite(t.equals(size, 1), t.number(64, 0), stride));
                for (what, value) in layout.chain(view.sizes.iter().zip(&view.strides).map(stride)) {
                    let signal = Signal { value, poison: view.poison };
                    self.observe(op, CONTINUATION, format!("the {what} of {name}"), Scalar::Index, signal)?;
                }
                // A constant cannot stand in for a buffer that may be written. The other way round, anything will do.
                if passing.may_write && view.buffer.contents != Contents::Shared {
                    let signal = Signal { value: t.truth(true), poison: t.truth(!self.is_writable(&view.buffer)) };
                    self.observe(op, CONTINUATION, format!("{name} can be written"), BIT, signal)?;
                }
                // Nothing says which buffer a tensor has.
                if self.is_read_only(&view.buffer) {
                    self.leave_open();
                }
                Ok(())
            }
            _ => Err(Error::unmodelled(
                op.place(),
                format!("giving a {} to unknown code is not supported", given.value_type),
            )),
        }
    }

    fn observe_sizes(&mut self, op: &Op, element: Scalar, sizes: &[Term], poison: Term, name: &str) -> Result<()> {
        let shape = format!("rank {} and elements of {}", sizes.len(), described(element));
        self.announce(op, kind_of(&shape), format!("{name}, with {shape}"))?;
        for (axis, &value) in sizes.iter().enumerate() {
            self.observe(op, CONTINUATION, format!("size {axis} of {name}"), Scalar::Index, Signal { value, poison })?;
        }
        Ok(())
    }

    fn observe_elements(&mut self, op: &Op, view: &View, name: &dyn Fn(&str) -> String) -> Result<()> {
        let t = self.t;
        self.for_each_point(op, &view.sizes, &mut |executor, indices| {
            let signal = executor.read_draft(op, view, indices)?;
            executor.observe(op, CONTINUATION, name(&subscripts(t, indices)), view.buffer.element, signal)
        })
    }

    /// Each element stays as it is, or gets any value. The answers for them are counted from `first`.
    fn overwrite(&mut self, op: &Op, view: &View, position: usize, first: Term, callee: &str) -> Result<()> {
        let t = self.t;
        if !self.is_writable(&view.buffer) {
            return Ok(());
        }
        self.for_each_point(op, &view.sizes, &mut |executor, indices| {
            let index = plus(t, first, ordinal(t, &view.sizes, indices));
            let cell = format!("{}{}", view.buffer.name, subscripts(t, indices));
            let writes = executor.ask(op, Answer::Writes(position), index, BIT, format!("{callee} writes {cell}"))?;
            let name = format!("what {callee} writes to {cell}");
            let word = executor.ask(op, Answer::Written(position), index, view.buffer.element, name)?;
            let old = executor.read_draft(op, view, indices)?;
            executor.write_draft(op, view, indices, either(t, writes, defined(t, word), old))
        })
    }

    fn unknown_result(&mut self, op: &Op, callee: &Callee, position: usize) -> Result<Value> {
        let (t, result) = (self.t, &op.results[position]);
        let name = format!("{} of {}", crate::arith::result_name(position, op.results.len()), callee.name);
        let (sort, answer) = (self.sort(result, op)?, Answer::Result(position));
        if sort.kind == Kind::Data {
            let lane = |lane: usize| self.ask(op, answer, t.number(64, lane as u64), sort.element, name.clone());
            return Ok(Value::Data((0..sort.lanes()).map(lane).map_ok(|word| defined(t, word)).try_collect()?));
        }
        // A memref or a pointer might be of any buffer.
        let Some(layout) = sort.layout.as_ref().filter(|layout| callee.by_value[position] && layout.strided.is_none())
        else {
            let reason = format!("{} gives a {}, and nothing says of which memory", callee.name, result.value_type);
            return Err(Error::unmodelled(op.place(), reason));
        };
        let size = |(axis, size): (u64, &Option<i64>)| match size {
            Some(size) => Ok(t.number(64, *size as u64)),
            None => self
                .ask(op, Answer::Size(position), t.number(64, axis), SIZE, format!("size {axis} of {name}"))
                .map(|size| t.zext(size, 64)),
        };
        let sizes: Vec<Term> = (0..).zip(&layout.sizes).map(size).try_collect()?;
        let draft = self.draft(op, sort.element, &sizes)?;
        self.for_each_point(op, &sizes, &mut |executor, indices| {
            let element = format!("{name}{}", subscripts(t, indices));
            let word = executor.ask(op, answer, ordinal(t, &sizes, indices), sort.element, element)?;
            executor.write_draft(op, &draft, indices, defined(t, word))
        })?;
        Ok(if matches!(result.value_type, Type::Tensor(_)) { self.finished(draft) } else { Value::View(draft.into()) })
    }
}
