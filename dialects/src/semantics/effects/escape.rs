//! Running unknown code: it sees its operands and all the memory that it can reach, and may then change that memory.
//!
//! It reaches the globals, and each buffer that it or other unknown code was given and that is not yet freed.

use std::rc::Rc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{
    Buffer, Contents, Kind, Owner, Scalar, Signal, Value, View, WORLD, defined, dense_strides, either, plus, times,
};
use cgra_tv_ir::term::{Term, Terms};
use itertools::Itertools;

use super::calls::{Callee, Passing};
use super::trace::{Answer, BIT, CONTINUATION, kind_of};
use crate::ir::{self, Op, Type};
use crate::semantics::Executor;

/// No size is larger.
const SIZE: Scalar = Scalar::Integer(56);
/// Where the positions of the operands that are passed by value begin, among the buffers that a callee can write.
const FIRST_BY_VALUE: usize = 1 << 24;

#[derive(Clone)]
pub struct Escaped {
    /// All of a buffer.
    view: Rc<View>,
    /// The bit that is 1 where unknown code has it.
    when: Term,
    may_write: bool,
    is_kept: bool,
}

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
    pub(super) fn expose_globals(&mut self) {
        let interface = self.interface;
        if !interface.globals.contains_key(WORLD) {
            return;
        }
        for global in interface.globals.values().filter(|global| !global.is_outside()) {
            if let Some(view) = global.view()
                && interface.owners[view.buffer.number] == Owner::Global
            {
                self.effects.escaped.push(Escaped {
                    view: view.clone(),
                    when: self.t.truth(true),
                    may_write: true,
                    is_kept: true,
                });
            }
        }
    }

    /// For buffers whose life ends.
    pub(in crate::semantics) fn forget_escaped(&mut self, op: &Op, ends: impl Fn(&Buffer) -> bool) -> Result<()> {
        let ended = self.effects.escaped.extract_if(.., |escaped| ends(&escaped.view.buffer)).collect_vec();
        ended.iter().try_for_each(|escaped| self.liveness(op, &escaped.view.buffer).map(drop))
    }

    fn liveness(&self, op: &Op, buffer: &Buffer) -> Result<Term> {
        let reason = "unknown code may keep a buffer of an earlier iteration";
        let known =
            if buffer.contents == Contents::Local { self.machine.is_live(buffer) } else { Some(self.t.truth(true)) };
        known.ok_or_else(|| Error::unmodelled(op.place(), reason))
    }

    pub(super) fn run_unknown_code(&mut self, op: &Op, callee: &Callee, operands: &[Value]) -> Result<Vec<Value>> {
        let (t, name, zero) = (self.t, &callee.name, self.t.number(64, 0));
        let call = if name.starts_with('@') { format!("a call of {name}") } else { name.clone() };
        self.announce(op, callee.kind, call.clone())?;
        for (position, (given, value)) in op.operands.iter().zip(operands).enumerate() {
            self.hand_over(op, given, value, callee.passing[position], &format!("argument {position} of {name}"))?;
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
        self.for_each_reachable(op, &mut |executor, _, escaped| {
            let View { buffer, sizes, .. } = &*escaped.view;
            executor.observe_sizes(op, buffer.element, sizes, t.truth(false), &format!("{} at {call}", buffer.name))?;
            executor.observe_elements(op, &escaped.view, &|at| format!("{}{at} at {call}", buffer.name))
        })?;

        let written =
            self.ask(op, Answer::Written(0), zero, Scalar::Integer(64), format!("what {name} leaves in memory"))?;
        self.store_word(op, &world, defined(t, written))?;
        self.for_each_reachable(op, &mut |executor, position, escaped| match escaped.may_write {
            true => executor.overwrite(op, &escaped.view, 1 + position, name),
            false => Ok(()),
        })?;
        self.effects.escaped.retain(|escaped| escaped.is_kept);
        for (position, (value, passing)) in operands.iter().zip(&callee.passing).enumerate() {
            if let (Value::View(view), true) = (value, passing.is_by_value && passing.may_write) {
                self.overwrite(op, view, FIRST_BY_VALUE + position, name)?;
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

    /// Gives unknown code a buffer, and a number by which both sides know it.
    fn escape(&mut self, op: &Op, buffer: &Rc<Buffer>, passing: Passing) -> Result<Term> {
        let t = self.t;
        let own = self.interface.memrefs().filter(|(_, view)| view.buffer.number == buffer.number);
        let mut wholes = own.map(|(_, view)| view.clone()).collect_vec();
        if wholes.is_empty() {
            wholes.push(View::dense(t, (**buffer).clone()).into());
        }
        // One iteration stands for all, so it cannot tell in which of them the buffer escaped.
        let when = if self.machine.unrolls() { self.guard.holds } else { t.truth(true) };
        let may_write = passing.may_write && !self.is_constant(buffer);
        let is_kept = passing.may_keep && buffer.contents != Contents::Table;
        let escaped = &mut self.effects.escaped;
        let is_same = |known: &Escaped| known.view.buffer.number == buffer.number;
        let was_kept = escaped.iter().any(|known| is_same(known) && known.is_kept && (known.may_write || !may_write));
        if is_kept
            && !was_kept
            && self.effects.last_loop.is_some()
            && self.effects.last_loop == self.machine.outermost_loop()
        {
            return Err(Error::unmodelled(
                op.place(),
                "a buffer escapes in a loop, after other unknown code has run in it",
            ));
        }
        let position = escaped.iter().position(is_same).unwrap_or(escaped.len());
        for view in wholes {
            let is_alike =
                |known: &&mut Escaped| known.view == view && (known.may_write, known.is_kept) == (may_write, is_kept);
            match escaped.iter_mut().find(is_alike) {
                Some(known) => known.when = t.or(known.when, when),
                None => escaped.push(Escaped { view, when, may_write, is_kept }),
            }
        }
        Ok(match buffer.contents {
            Contents::Shared => t.number(64, usize::from(buffer.number) as u64),
            _ => t.not(self.rank_among_live(op, position)?),
        })
    }

    /// How many of the escaped buffers before this position unknown code can reach. The others may differ between the sides.
    fn rank_among_live(&self, op: &Op, position: usize) -> Result<Term> {
        let t = self.t;
        self.effects.escaped[..position].iter().try_fold(t.number(64, 0), |count, escaped| {
            Ok(t.add(count, t.zext(t.and(escaped.when, self.liveness(op, &escaped.view.buffer)?), 64)))
        })
    }

    /// Runs `work` on each escaped buffer, with its position, where unknown code can reach it.
    fn for_each_reachable(
        &mut self,
        op: &Op,
        work: &mut dyn FnMut(&mut Self, usize, &Escaped) -> Result<()>,
    ) -> Result<()> {
        let (t, mut position) = (self.t, 0);
        for escaped in std::mem::take(&mut self.effects.escaped) {
            let is_reachable = t.and(escaped.when, self.liveness(op, &escaped.view.buffer)?);
            if is_reachable == t.truth(false) {
                continue;
            }
            let guard =
                if is_reachable == self.guard.holds { self.guard.clone() } else { self.guard.and(t, is_reachable) };
            self.under(guard, |executor| work(executor, position, &escaped))?;
            self.effects.escaped.push(escaped);
            position += 1;
        }
        Ok(())
    }

    /// Each element stays as it is, or gets any value.
    fn overwrite(&mut self, op: &Op, view: &View, position: usize, callee: &str) -> Result<()> {
        let t = self.t;
        if self.is_constant(&view.buffer) {
            return Ok(());
        }
        self.for_each_point(op, &view.sizes, &mut |executor, indices| {
            let (index, cell) =
                (ordinal(t, &view.sizes, indices), format!("{}{}", view.buffer.name, subscripts(t, indices)));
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
