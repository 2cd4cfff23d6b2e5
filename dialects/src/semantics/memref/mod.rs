//! The ops of `memref`. An access outside a view, or at a poison subscript, is undefined behaviour.

mod bufferization;
mod choice;
mod copy;
mod lifetime;
mod uses;

use std::rc::Rc;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{
    Buffer, BufferId, Cell, Contents, Signal, Value, View, defined, dense_strides, either, scalars,
};
use cgra_tv_ir::term::{Op as Word, Term, Terms, Uninterpreted, mask};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Executor, OpenPoint};
use crate::arith::unsupported;
use crate::ir::Op;

/// No allocation of so many elements succeeds.
const IMPOSSIBLE_SIZE: u64 = 1 << 60;

pub struct State {
    uses: uses::Uses,
    /// By the buffer that stands for them.
    choices: FxHashMap<BufferId, Vec<choice::Candidate>>,
    /// For a buffer of bytes, the one that `memref.view` has made of it.
    viewed: FxHashMap<BufferId, Rc<Buffer>>,
    sharing: FxHashMap<BufferId, bufferization::Sharing>,
    /// Those that are freed on some run.
    freed: FxHashSet<BufferId>,
    /// The later function's own buffers in which it alone lets bufferization leave anything.
    clobbered: FxHashSet<BufferId>,
    /// The function's own buffers that it returns, and whether as one of a choice.
    returned: FxHashMap<BufferId, bool>,
}

impl State {
    pub fn new(function: &Op) -> Self {
        let (choices, viewed, sharing, freed, clobbered, returned) = Default::default();
        Self { uses: uses::Uses::of(function), choices, viewed, sharing, freed, clobbered, returned }
    }
}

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
        self.access_cell(op, &cell, stored)
    }

    fn access_cell(&mut self, op: &Op, cell: &Cell, stored: Option<Signal>) -> Result<Signal> {
        let t = self.t;
        Ok(match (stored, cell.buffer.contents) {
            (_, Contents::Local) if self.is_window(cell.buffer) => self.access_window(op, cell, stored)?,
            (_, Contents::Chosen) => {
                let mut found = None;
                for (is_chosen, buffer) in self.candidates(cell.buffer) {
                    let (guard, cell) = (self.guard.and(t, is_chosen), Cell { buffer: &buffer, ..*cell });
                    let signal = self.under(guard, |executor| executor.access_cell(op, &cell, stored))?;
                    found = Some(found.map_or(signal, |other| either(t, is_chosen, signal, other)));
                }
                found.ok_or_else(|| unsupported(op))?
            }
            (Some(signal), _) if !self.may_write(op, cell.buffer)? => {
                self.undefined(t.truth(true), signal.value, op);
                signal
            }
            (Some(signal), contents) => {
                if contents == Contents::Shared && self.takes_alternative(OpenPoint::SharedWord, t.truth(true), op) {
                    let key = [t.truth(true), t.number(32, usize::from(cell.buffer.number) as u64), cell.address];
                    self.undefined(t.uninterpreted(Uninterpreted::Choice, 1, &key), signal.value, op);
                }
                let unstopped = self.unless_stopped_if_freed(op, cell.buffer);
                self.machine.store(unstopped.as_ref().unwrap_or(&self.guard), cell, signal, op).map(|()| signal)?
            }
            (None, Contents::Table) => {
                let table = &self.tables[&cell.buffer.number];
                let entry = self.machine.look_up(&table.elements, cell);
                defined(t, entry.unwrap_or_else(|| table.looked_up(t, cell.address)))
            }
            (None, _) if self.memrefs.clobbered.contains(&cell.buffer.number) => {
                return Err(bufferization::newly_writable(op));
            }
            (None, _) => {
                let unstopped = self.unless_stopped_if_freed(op, cell.buffer);
                self.machine.load(unstopped.as_ref().unwrap_or(&self.guard), cell, op)?
            }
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
        let signal = self.through_slice(op, view, subscripts, stored)?;
        let outside = outside(t, &indices, &view.sizes);
        let beyond = view.buffer.length.filter(|_| !view.is_inside);
        let mut beyond = beyond.map(|length| t.not(t.ult(view.address(t, &indices), length)));
        let is_argument = view.buffer.contents == Contents::Shared && !view.buffer.name.starts_with('@');
        let allowed =
            beyond.take_if(|beyond| is_argument && self.takes_alternative(OpenPoint::BeyondArgument, *beyond, op));
        if let Some(allowed) = allowed.filter(|_| stored.is_some()) {
            self.machine.stored_outside(&self.guard, &view.buffer, allowed);
        }
        // The offset of a reinterpreted view is poison where it overflows.
        let of_address = (!view.is_inside).then_some(view.poison);
        let of_view = view.is_inside.then_some(view.poison);
        for condition in subscripts.iter().map(|index| index.poison).chain(of_view).chain(outside) {
            self.undefined(condition, signal.value, op);
        }
        for condition in of_address.into_iter().chain(beyond) {
            self.undefined_at(&view.buffer, view.address(t, &indices), condition, signal.value, op);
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
            ("realloc", [Value::View(old), size @ ..]) => vec![Value::View(self.reallocate(op, old, size)?.into())],
            ("view", [Value::View(bytes), rest @ ..]) => vec![Value::View(self.view_of_bytes(op, bytes, rest)?.into())],
            ("reshape", [Value::View(view), Value::View(shape)]) => {
                vec![Value::View(self.reshaped_by(op, view, shape)?.into())]
            }
            ("dealloc", [Value::View(view)]) => self.deallocate(op, view).map(|()| Vec::new())?,
            ("extract_aligned_pointer_as_index", [Value::View(view)]) => vec![self.address(op, view)?.into()],
            ("prefetch", _) => Vec::new(),
            ("copy", [Value::View(from), Value::View(to)]) => self.copy(op, from, to).map(|()| Vec::new())?,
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

    /// `memref.reshape`, whose source and result are dense.
    fn reshaped_by(&mut self, op: &Op, source: &View, shape: &View) -> Result<View> {
        let (t, sort) = (self.t, self.result_sort(op)?);
        let mut sizes = Vec::new();
        for (axis, stated) in (0..).zip(sort.layout.iter().flat_map(|layout| &layout.sizes)) {
            let loaded = self.access(op, shape, &[defined(t, t.number(64, axis))], None)?;
            let size = self.as_index(op, loaded.value)?;
            let stated = stated.map_or(size, |stated| t.number(64, stated as u64));
            self.invalid(t.or(is_impossible_size(t, Signal { value: size, ..loaded }), t.ne(size, stated)), op);
            sizes.push(stated);
        }
        self.require_count(op, &sizes, dense_strides(t, &source.sizes).1);
        let is_inside = source.is_inside && sizes.iter().all(|&size| t.is_constant(size));
        Ok(View { strides: dense_strides(t, &sizes).0, sizes, is_whole: false, is_inside, ..source.clone() })
    }
}
