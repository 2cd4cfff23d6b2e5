//! The ops of `memref`. An access outside a view, or at a poison subscript, is undefined behaviour.

use std::rc::Rc;

use cgra_tv_core::error::Result;
use cgra_tv_core::term::{Op as Word, Term, Terms, mask};
use itertools::Itertools;

use super::value::{defined, dense_strides, scalars, times};
use super::{Buffer, Cell, Contents, Executor, Sort, Value, View};
use crate::arith::{Signal, unsupported};
use crate::ir::{Attribute, Op};

pub fn is_table(global: &Op) -> bool {
    global.attribute("constant").is_some() && matches!(global.attribute("initial_value"), Some(Attribute::List(_)))
}

/// The numbers of an attribute, each dynamic one taken off `operands`.
pub fn mixed(t: &Terms, op: &Op, name: &str, operands: &mut &[Value]) -> Result<Vec<Signal>> {
    let number = |number: i128| match number == i64::MIN.into() {
        true => operands.split_off_first().map(|operand| operand.lanes()[0]).ok_or_else(|| unsupported(op)),
        false => Ok(defined(t, t.number(64, number as u64))),
    };
    op.integers(name)?.into_iter().map(number).collect()
}

fn words(signals: &[Signal]) -> Vec<Term> {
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

fn groups(op: &Op) -> Option<Vec<Vec<usize>>> {
    let items = |list: &Attribute| if let Attribute::List(items) = list { Some(items.clone()) } else { None };
    let group = |list: &Attribute| items(list)?.iter().map(|axis| Some(axis.bits()? as usize)).collect();
    items(op.attribute("reassociation")?)?.iter().map(group).collect()
}

impl Executor<'_> {
    /// Loads, or else stores `stored`.
    pub(super) fn access(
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
        let signal = match (stored, &view.buffer.contents) {
            (Some(signal), Contents::Table(_)) => {
                self.undefined(t.truth(true), signal.value, op);
                signal
            }
            (Some(signal), _) => self.machine.store(&self.guard, &cell, signal, op).map(|()| signal)?,
            (None, Contents::Table(entries)) => defined(t, looked_up(t, entries, cell.address)),
            (None, _) => self.machine.load(&self.guard, &cell, op)?,
        };
        let may_exceed =
            |&(&index, &size): &(&Term, &Term)| t.as_number(size).is_none_or(|size| greatest(t, index) >= size);
        let outside =
            indices.iter().zip(&view.sizes).filter(may_exceed).map(|(&index, &size)| t.not(t.ult(index, size)));
        let beyond = view.buffer.length.filter(|_| !view.is_whole).map(|length| t.not(t.ult(cell.address, length)));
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
                let ranges = from.sizes.iter().map(|&size| [t.number(64, 0), size, t.number(64, 1)]).collect_vec();
                self.nest(op, &ranges, &[], &mut |executor, indices| {
                    executor.machine.step(op)?;
                    let loaded = executor.access(op, from, &scalars(&indices), None)?;
                    executor.access(op, to, &scalars(&indices), Some(loaded)).map(|_| Some(Vec::new()))
                })?
            }
            ("rank", [Value::View(view)]) => vec![word(t.number(64, view.sizes.len() as u64), view)],
            ("dim", [Value::View(view), Value::Data(axis)]) => {
                let axis = self.steering(axis[0], op);
                let size = (0..)
                    .zip(&view.sizes)
                    .fold(axis, |other, (number, &size)| t.ite(t.equals(axis, number), size, other));
                self.undefined(t.not(t.ult(axis, t.number(64, view.sizes.len() as u64))), size, op);
                vec![word(size, view)]
            }
            ("extract_strided_metadata", [Value::View(view)]) if view.buffer.length.is_some() || view.is_whole => {
                let base = View {
                    offset: t.number(64, 0),
                    sizes: Vec::new(),
                    strides: Vec::new(),
                    is_whole: false,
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

    fn fresh(&mut self, name: String, sort: &Sort, sizes: Vec<Term>, contents: Contents) -> View {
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
            self.undefined(t.slt(size, t.number(64, 0)), size, op);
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

    fn global(&mut self, op: &Op) -> Result<Rc<View>> {
        let (t, name, sort) = (self.t, op.string("name")?, self.result_sort(op)?);
        let fits = |global: &&Op| global.attribute("type") == Some(&Attribute::Type(op.results[0].value_type.clone()));
        let global = self.scope.and_then(|module| module.symbol(name)).filter(fits).ok_or_else(|| unsupported(op))?;
        if let Some(known) = self.tables.get(&std::ptr::from_ref(global)) {
            return Ok(known.clone());
        } else if let Some(Value::View(view)) =
            self.interface.globals.get(name).map(|shared| &shared.value).filter(|_| !is_table(global))
        {
            return Ok(view.clone());
        }
        let entries = global
            .attribute("initial_value")
            .and_then(|value| super::scalar::constants(t, value, sort.element.width()));
        let layout = sort.layout.as_ref().filter(|layout| layout.strided.is_none());
        let (entries, layout) = entries.zip(layout).ok_or_else(|| unsupported(op))?;
        let sizes = layout.sizes.iter().flatten().map(|&size| t.number(64, size as u64)).collect();
        let view = Rc::new(self.fresh(format!("@{name}"), &sort, sizes, Contents::Table(entries.into())));
        self.tables.insert(global, view.clone());
        Ok(view)
    }

    /// A view whose type promises another size or layout than it has is poison.
    fn as_declared(&self, mut view: View, sort: &Sort, op: &Op) -> Result<View> {
        let (t, layout) = (
            self.t,
            sort.layout
                .as_ref()
                .filter(|layout| layout.sizes.len() == view.sizes.len())
                .ok_or_else(|| unsupported(op))?,
        );
        let known = |extents: &[Option<i64>]| {
            extents.iter().map(|extent| extent.map(|extent| t.number(64, extent as u64))).collect_vec()
        };
        let (strides, offset) = match &layout.strided {
            Some((strides, offset)) => (known(strides), known(&[*offset])[0]),
            None => (dense_strides(t, &view.sizes).0.into_iter().map(Some).collect(), Some(t.number(64, 0))),
        };
        let differs =
            |actual: Term, promised: Option<Term>| promised.map_or(t.truth(false), |promised| t.ne(actual, promised));
        let sizes = view.sizes.iter().zip(known(&layout.sizes)).map(|(&size, promised)| differs(size, promised));
        let steps = itertools::izip!(&view.sizes, &view.strides, strides)
            .map(|(&size, &stride, promised)| t.and(differs(stride, promised), t.not(t.equals(size, 1))));
        // Where arguments may alias, an offset counts from the start of all of them.
        let start = differs(view.offset, offset.filter(|_| view.buffer.length.is_some()));
        view.poison = t.any(sizes.chain(steps).chain([start, view.poison]));
        Ok(view)
    }

    fn reshaped(&mut self, name: &str, op: &Op, source: &View, mut rest: &[Value], sort: &Sort) -> Result<View> {
        let (t, mut view) = (self.t, View { is_whole: false, ..source.clone() });
        view.poison = t.or(view.poison, t.any(scalars(rest).iter().map(|operand| operand.poison)));
        let mut list = |name: &str| mixed(t, op, name, &mut rest).map(|signals| words(&signals));
        match name {
            "cast" | "memory_space_cast" | "assume_alignment" => return Ok(source.clone()),
            "reinterpret_cast" if source.buffer.length.is_some() || source.is_whole => {
                (view.offset, view.sizes, view.strides) =
                    (list("static_offsets")?[0], list("static_sizes")?, list("static_strides")?);
            }
            "subview" => {
                let (offsets, sizes, steps) = (list("static_offsets")?, list("static_sizes")?, list("static_strides")?);
                let strides =
                    steps.iter().zip(&source.strides).map(|(&step, &stride)| times(t, step, stride)).collect_vec();
                let kept =
                    kept_axes(t, &op.integers("static_sizes")?, &strides, sort).ok_or_else(|| unsupported(op))?;
                view.offset = source.address(t, &offsets);
                (view.sizes, view.strides) = kept.into_iter().map(|axis| (sizes[axis], strides[axis])).unzip();
            }
            "transpose" => {
                let axis = |formula: &crate::ir::Formula| {
                    if let crate::ir::Formula::Input(axis) = formula { Some(*axis) } else { None }
                };
                let axes = op.written("permutation")?.formulas.iter().filter_map(axis);
                (view.sizes, view.strides) = axes.map(|axis| (source.sizes[axis], source.strides[axis])).unzip();
            }
            "expand_shape" => {
                view.sizes = list("static_output_shape")?;
                view.strides = vec![t.number(64, 1); view.sizes.len()];
                for (group, (&stride, &size)) in
                    groups(op).ok_or_else(|| unsupported(op))?.iter().zip(source.strides.iter().zip(&source.sizes))
                {
                    let (inner, whole) = dense_strides(t, &group.iter().map(|&axis| view.sizes[axis]).collect_vec());
                    group.iter().zip(inner).for_each(|(&axis, step)| view.strides[axis] = times(t, step, stride));
                    view.poison = t.or(view.poison, t.ne(whole, size));
                }
            }
            "collapse_shape" => {
                (view.sizes, view.strides) = Default::default();
                for group in groups(op).ok_or_else(|| unsupported(op))? {
                    let (inner, size) = dense_strides(t, &group.iter().map(|&axis| source.sizes[axis]).collect_vec());
                    let is_unit = |axis: usize| t.equals(source.sizes[axis], 1);
                    let stride = group.iter().fold(source.strides[group[0]], |outer, &axis| {
                        if t.as_number(is_unit(axis)) == Some(1) { outer } else { source.strides[axis] }
                    });
                    let gaps = group.iter().zip(inner).map(|(&axis, step)| {
                        t.and(t.not(is_unit(axis)), t.ne(source.strides[axis], times(t, step, stride)))
                    });
                    view.poison = t.or(view.poison, t.any(gaps));
                    view.sizes.push(size);
                    view.strides.push(stride);
                }
            }
            _ => return Err(unsupported(op)),
        }
        view.is_whole = source.is_whole
            && (source.offset, &source.sizes, &source.strides) == (view.offset, &view.sizes, &view.strides);
        Ok(view)
    }
}

/// The axes of a subview that its type still has. Among those of size 1, the strides tell which were dropped.
fn kept_axes(t: &Terms, sizes: &[i128], strides: &[Term], sort: &Sort) -> Option<Vec<usize>> {
    let layout = sort.layout.as_ref()?;
    let fits = |kept: &Vec<usize>, is_strict: bool| {
        let is_alike = |(position, &axis): (usize, &usize)| {
            let stride = layout.strided.as_ref().and_then(|(strides, _)| strides[position]).filter(|_| is_strict);
            sizes[axis] == layout.sizes[position].unwrap_or(i64::MIN).into()
                && stride.is_none_or(|stride| t.as_number(strides[axis]) == Some(stride as u64))
        };
        kept.iter().enumerate().all(is_alike) && (0..sizes.len()).all(|axis| kept.contains(&axis) || sizes[axis] == 1)
    };
    [true, false]
        .into_iter()
        .find_map(|is_strict| (0..sizes.len()).combinations(layout.sizes.len()).find(|kept| fits(kept, is_strict)))
}

/// Any entry for an address that is outside.
fn looked_up(t: &Terms, entries: &[Term], address: Term) -> Term {
    let bits = entries.len().next_power_of_two().ilog2().max(1);
    let (index, entry) = (t.slice(address, 0, bits), |at: usize| entries[at.min(entries.len() - 1)]);
    if let Some(at) = t.as_number(index) {
        return entry(at as usize);
    }
    match (0..1 << bits).map(|at| t.as_number(entry(at))).collect() {
        Some(table) => t.lookup(table, t.width(entries[0]), index),
        None => (0..).zip(entries).fold(entries[0], |other, (at, &entry)| t.ite(t.equals(index, at), entry, other)),
    }
}
