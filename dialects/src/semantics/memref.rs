//! The ops of `memref`. An access outside a view, or at a poison subscript, is undefined behaviour.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Buffer, Cell, Contents, Signal, Sort, Value, View, defined, scalars};
use cgra_tv_ir::term::{Op as Word, Term, Terms, mask};
use itertools::Itertools;

use super::{Executor, OpenPoint};
use crate::arith::unsupported;
use crate::ir::Op;

/// No allocation of so many elements succeeds.
const IMPOSSIBLE_SIZE: u64 = 1 << 60;

/// The numbers of an attribute, each dynamic one taken off `operands`.
pub fn mixed(t: &Terms, op: &Op, name: &str, operands: &mut &[Value]) -> Result<Vec<Signal>> {
    let number = |number: i128| match number == i64::MIN.into() {
        true => operands.split_off_first().map(|operand| operand.lanes()[0]).ok_or_else(|| unsupported(op)),
        false => Ok(defined(t, t.number(64, number as u64))),
    };
    op.integers(name)?.into_iter().map(number).collect()
}

pub fn words(signals: &[Signal]) -> Vec<Term> {
    signals.iter().map(|signal| signal.value).collect()
}

/// What an unsigned subscript cannot exceed, by its last operator.
fn greatest(t: &Terms, index: Term) -> u64 {
    let node = t.node(index);
    match (node.op, node.operands().last().and_then(|&last| t.as_number(last))) {
        (Word::Zext, _) => mask(t.width(node.operands()[0])),
        (Word::Urem, Some(divisor @ 1..)) => divisor - 1,
        (Word::And | Word::Umin, Some(limit)) => limit,
        _ => u64::MAX,
    }
}

/// For each axis that it may leave, the bit that is 1 where a subscript does.
pub fn outside(t: &Terms, indices: &[Term], sizes: &[Term]) -> Vec<Term> {
    let may_exceed =
        |&(&index, &size): &(&Term, &Term)| t.as_number(size).is_none_or(|size| greatest(t, index) >= size);
    indices.iter().zip(sizes).filter(may_exceed).map(|(&index, &size)| t.not(t.ult(index, size))).collect()
}

/// Poison, negative, or more than any memory holds.
pub fn is_impossible_size(t: &Terms, size: Signal) -> Term {
    t.or(size.poison, t.not(t.ult(size.value, t.number(64, IMPOSSIBLE_SIZE))))
}

impl Executor<'_> {
    /// An axis past the rank is undefined behaviour.
    pub(super) fn size_along(&mut self, op: &Op, sizes: &[Term], axis: Signal) -> Term {
        let (t, axis) = (self.t, self.steering(axis, op));
        let size = (0..).zip(sizes).fold(axis, |other, (number, &size)| t.ite(t.equals(axis, number), size, other));
        self.undefined(t.not(t.ult(axis, t.number(64, sizes.len() as u64))), size, op);
        size
    }

    /// Loads, or else stores `stored`, wherever the subscripts lead.
    pub(super) fn access_unchecked(
        &mut self,
        op: &Op,
        view: &View,
        subscripts: &[Signal],
        stored: Option<Signal>,
    ) -> Result<Signal> {
        let (t, indices) = (self.t, words(subscripts));
        let cell = Cell {
            buffer: &view.buffer,
            address: view.address(t, &indices),
            subscripts: view.is_whole.then_some(&indices),
        };
        Ok(match (stored, &view.buffer.contents) {
            (Some(signal), _) if self.is_constant(&view.buffer) => {
                self.undefined(t.truth(true), signal.value, op);
                signal
            }
            (Some(signal), _) => self.machine.store(&self.guard, &cell, signal, op).map(|()| signal)?,
            (None, Contents::Table) => {
                let table = &self.tables[&view.buffer.number];
                let entry = self.machine.look_up(&table.elements, &cell);
                defined(t, entry.unwrap_or_else(|| table.looked_up(t, cell.address)))
            }
            (None, _) => self.machine.load(&self.guard, &cell, op)?,
        })
    }

    /// Loads, or else stores `stored`.
    pub(super) fn access(
        &mut self,
        op: &Op,
        view: &View,
        subscripts: &[Signal],
        stored: Option<Signal>,
    ) -> Result<Signal> {
        let (t, indices) = (self.t, words(subscripts));
        let signal = self.access_unchecked(op, view, subscripts, stored)?;
        let outside = outside(t, &indices, &view.sizes);
        let beyond = view.buffer.length.filter(|_| !view.is_inside);
        let mut beyond = beyond.map(|length| t.not(t.ult(view.address(t, &indices), length)));
        let is_argument = view.buffer.contents == Contents::Shared && !view.buffer.name.starts_with('@');
        let allowed =
            beyond.take_if(|beyond| is_argument && self.takes_alternative(OpenPoint::BeyondArgument, *beyond, op));
        if let Some(allowed) = allowed.filter(|_| stored.is_some()) {
            self.machine.stored_outside(&self.guard, &view.buffer, allowed);
        }
        for condition in subscripts.iter().map(|index| index.poison).chain([view.poison]).chain(outside).chain(beyond) {
            self.undefined(condition, signal.value, op);
        }
        Ok(signal)
    }

    pub(super) fn memref(&mut self, name: &str, op: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        let t = self.t;
        let word = |value: Term, view: &View| Value::from(Signal { value, poison: view.poison });
        Ok(match (name, operands) {
            ("load", [Value::View(view), subscripts @ ..]) => {
                vec![self.access(op, view, &scalars(subscripts), None)?.into()]
            }
            ("store", [Value::Data(stored), Value::View(view), subscripts @ ..]) => {
                self.access(op, view, &scalars(subscripts), Some(stored[0])).map(|_| Vec::new())?
            }
            ("alloc" | "alloca", _) => vec![Value::View(self.allocate(op, operands)?.into())],
            ("get_global", []) => vec![Value::View(self.global(op)?)],
            ("dealloc", [Value::View(view)])
                if view.buffer.contents == Contents::Local
                    && view.is_whole
                    && !self.stack.contains(&view.buffer.number) =>
            {
                self.machine.free(&self.guard, &view.buffer, op).map(|()| Vec::new())?
            }
            ("prefetch", _) => Vec::new(),
            ("copy", [Value::View(from), Value::View(to)]) if from == to => Vec::new(),
            ("copy", [Value::View(from), Value::View(to)]) if from.buffer.number != to.buffer.number => {
                from.sizes.iter().zip(&to.sizes).for_each(|(&a, &b)| self.undefined(t.ne(a, b), a, op));
                let may_overlap = self.interface.may_share(&from.buffer, &to.buffer);
                if may_overlap {
                    self.machine.copy_may_overlap(&self.guard);
                }
                let ranges = from.sizes.iter().map(|&size| [t.number(64, 0), size, t.number(64, 1)]).collect_vec();
                self.nest(op, &ranges, &[], &mut |executor, indices| {
                    executor.machine.step(op)?;
                    let loaded = executor.access(op, from, &scalars(&indices), None)?;
                    executor.access(op, to, &scalars(&indices), Some(loaded)).map(|_| Some(Vec::new()))
                })?;
                if may_overlap {
                    self.machine.copy_may_overlap(&self.guard);
                }
                Vec::new()
            }
            ("rank", [Value::View(view)]) => vec![word(t.number(64, view.sizes.len() as u64), view)],
            ("dim", [Value::View(view), Value::Data(axis)]) => {
                vec![word(self.size_along(op, &view.sizes, axis[0]), view)]
            }
            ("extract_strided_metadata", [Value::View(view)]) if view.buffer.length.is_some() || view.is_whole => {
                let base = View {
                    offset: t.number(64, 0),
                    sizes: Vec::new(),
                    strides: Vec::new(),
                    is_whole: false,
                    is_inside: false,
                    ..(**view).clone()
                };
                let described = [view.offset].into_iter().chain(view.sizes.iter().chain(&view.strides).copied());
                [Value::View(base.into())].into_iter().chain(described.map(|value| word(value, view))).collect()
            }
            (_, [Value::View(view), rest @ ..]) if op.results.len() == 1 => {
                let sort = self.result_sort(op)?;
                let reshaped = self.reshaped(name, op, view, rest, &sort)?;
                vec![Value::View(self.as_declared(reshaped, &sort, op)?.into())]
            }
            _ => return Err(unsupported(op)),
        })
    }

    pub(super) fn fresh(&mut self, name: String, sort: &Sort, sizes: Vec<Term>, contents: Contents) -> View {
        self.buffers += 1;
        let (number, element) = (self.buffers - 1, sort.element);
        View::dense(self.t, Buffer { number, name, element, sizes, contents, length: None, is_dense: true })
    }

    fn allocate(&mut self, op: &Op, operands: &[Value]) -> Result<View> {
        let (t, sort, mut dynamic) = (self.t, self.result_sort(op)?, scalars(operands).into_iter());
        let layout = sort.layout.as_ref().filter(|layout| layout.strided.is_none()).ok_or_else(|| unsupported(op))?;
        let size = |size: &Option<i64>| {
            let size =
                size.map(|size| t.number(64, size as u64)).or_else(|| Some(self.steering(dynamic.next()?, op)))?;
            // A negative size is past this too.
            self.undefined(t.not(t.ult(size, t.number(64, IMPOSSIBLE_SIZE))), size, op);
            Some(size)
        };
        let can_exist = |sizes: &Vec<Term>| {
            let mut known = sizes.iter().filter_map(|&size| t.as_number(size));
            known.try_fold(1 << 16, |length: i64, size| length.checked_mul(size as i64)).is_some()
        };
        let sizes =
            layout.sizes.iter().map(size).collect::<Option<_>>().filter(can_exist).ok_or_else(|| unsupported(op))?;
        let view = self.fresh(op.result_name.clone(), &sort, sizes, Contents::Local);
        self.machine.allocate(&view.buffer);
        self.stack.extend((op.name == "memref.alloca").then_some(view.buffer.number));
        Ok(view)
    }
}
