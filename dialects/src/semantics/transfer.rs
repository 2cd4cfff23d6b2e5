//! The ops that move a vector to or from a memref, as one access for each lane.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Signal, Sort, Value, View, either, lane_at, plus, positions, scalars};
use cgra_tv_ir::term::{Term, Terms};
use itertools::Itertools;

use super::vector::numbers;
use super::{Executor, OpenPoint};
use crate::arith::unsupported;
use crate::ir::{Formula, Op};

/// How the lanes of a vector lie in a memref.
struct Transfer<'a> {
    view: &'a View,
    start: Vec<Signal>,
    shape: &'a [usize],
    /// For each axis of the vector, that of the memref, unless it is broadcast.
    axes: Vec<Option<usize>>,
    /// The axes of the memref past whose end a lane is skipped.
    clipped: Vec<usize>,
    mask: Option<&'a [Signal]>,
    /// The lanes that are stored, or else what stands where nothing is loaded.
    given: Option<&'a [Signal]>,
    is_store: bool,
}

/// For each axis of the vector, that of the memref, unless it is broadcast.
fn permuted_axes(op: &Op) -> Result<Vec<Option<usize>>> {
    let axis = |formula: &Formula| if let Formula::Input(axis) = formula { Some(*axis) } else { None };
    Ok(op.written("permutation_map")?.formulas.iter().map(axis).collect())
}

/// Whether a transfer neither permutes nor broadcasts.
pub(super) fn keeps_order(op: &Op) -> Result<bool> {
    let axes = permuted_axes(op)?;
    Ok(axes.iter().all(Option::is_some) && axes.is_sorted())
}

impl Transfer<'_> {
    fn subscripts(&self, t: &Terms, position: &[usize]) -> Vec<Signal> {
        let mut subscripts = self.start.clone();
        for (axis, &index) in self.axes.iter().zip(position) {
            if let Some(subscript) = axis.map(|axis| &mut subscripts[axis].value) {
                *subscript = plus(t, *subscript, t.number(64, index as u64));
            }
        }
        subscripts
    }

    fn is_outside(&self, t: &Terms, subscripts: &[Signal]) -> Term {
        t.any(subscripts.iter().zip(&self.view.sizes).map(|(subscript, &size)| t.not(t.ult(subscript.value, size))))
    }

    /// The axes of the vector that its mask has, in the order of the memref's.
    fn mask_axes(&self) -> Vec<usize> {
        self.axes.iter().positions(Option::is_some).sorted_by_key(|&axis| self.axes[axis]).collect()
    }
}

/// Refuses an access whose definition says one thing and whose lowering to LLVM does another.
fn require_one_layout(op: &Op, vector: &Sort, memref: &Sort) -> Result<()> {
    let (element, has_rows) = (vector.element, vector.shape.last().is_some_and(|&lanes| lanes > 1));
    let is_padded = element.width() < 8 || !element.width().is_power_of_two();
    let innermost_stride = memref.layout.as_ref().and_then(|layout| layout.strides().pop());
    let is_transfer = op.attribute("permutation_map").is_some();
    let reason = if element != memref.element {
        format!("{} between {element} and {} is not supported", op.name, memref.element)
    } else if is_padded && vector.lanes() > 1 {
        format!("a vector of {element} is packed and a memref of {element} is not, so {} has no one meaning", op.name)
    } else if has_rows && !is_transfer && innermost_stride != Some(Some(1)) {
        format!("{} has no one meaning where the innermost stride is not 1", op.name)
    } else {
        return Ok(());
    };
    Err(Error::unmodelled(op.place(), reason))
}

impl Executor<'_> {
    /// `outer_mask` is that of a `vector.mask` around it.
    pub(super) fn transfer(
        &mut self,
        name: &str,
        op: &Op,
        operands: &[Value],
        outer_mask: Option<&[Signal]>,
    ) -> Result<Vec<Value>> {
        let memref_at = usize::from(["store", "transfer_write"].contains(&name));
        let Value::View(view) = &operands[memref_at] else { return Err(unsupported(op)) };
        let rank = view.sizes.len();
        let (start, rest) = operands[memref_at + 1..].split_at_checked(rank).ok_or_else(|| unsupported(op))?;
        let (vector, given, mask) = match (name, rest) {
            ("load", []) => (op.results.first(), None, None),
            ("maskedload", [mask, passed]) => (op.results.first(), Some(passed), Some(mask)),
            ("transfer_read", [padding, mask @ ..]) => (op.results.first(), Some(padding), mask.first()),
            ("store" | "transfer_write", mask) => (op.operands.first(), Some(&operands[0]), mask.first()),
            ("maskedstore", [mask, stored]) => (op.operands.last(), Some(stored), Some(mask)),
            _ => return Err(unsupported(op)),
        };
        if mask.is_some() && outer_mask.is_some() {
            // The definition applies both, and the lowering drops the inner one.
            return Err(Error::unmodelled(op.place(), format!("{} has no one meaning under two masks", op.name)));
        }
        let sort = self.sort(vector.ok_or_else(|| unsupported(op))?, op)?;
        require_one_layout(op, &sort, &*self.sort(&op.operands[memref_at], op)?)?;
        let (axes, clipped) = if name.starts_with("transfer") {
            let (axes, in_bounds) = (permuted_axes(op)?, numbers(op, "in_bounds")?);
            let clipped = axes.iter().zip(in_bounds).filter_map(|(axis, is_inside)| axis.filter(|_| is_inside == 0));
            (axes.clone(), clipped.collect())
        } else {
            let first = rank.checked_sub(sort.shape.len()).ok_or_else(|| unsupported(op))?;
            ((first..rank).map(Some).collect(), Vec::new())
        };
        let transfer = Transfer {
            view,
            start: scalars(start),
            shape: &sort.shape,
            axes,
            clipped,
            mask: mask.map(Value::lanes).or(outer_mask),
            given: given.map(Value::lanes),
            is_store: op.results.is_empty(),
        };
        let lanes = match name {
            "load" => self.unguarded_lanes(op, &transfer, OpenPoint::LoadOutOfBounds)?,
            "store" => self.unguarded_lanes(op, &transfer, OpenPoint::StoreOutOfBounds)?,
            _ => self.guarded_lanes(op, &transfer)?,
        };
        Ok(if transfer.is_store { Vec::new() } else { vec![Value::Data(lanes.into())] })
    }

    /// `vector.load` and `vector.store`, which may leave the memref on a target that allows it.
    fn unguarded_lanes(&mut self, op: &Op, transfer: &Transfer, point: OpenPoint) -> Result<Vec<Signal>> {
        let (t, view, mut lanes) = (self.t, transfer.view, Vec::new());
        for (lane, position) in positions(transfer.shape).enumerate() {
            self.machine.step(op)?;
            let subscripts = transfer.subscripts(t, &position);
            let (stored, is_outside) = (transfer.given.map(|given| given[lane]), transfer.is_outside(t, &subscripts));
            if !self.takes_alternative(point, is_outside, op) {
                lanes.push(self.access(op, view, &subscripts, stored)?);
                continue;
            }
            let signal = self.access_unchecked(op, view, &subscripts, stored)?;
            if transfer.is_store {
                self.machine.stored_outside(&self.guard, &view.buffer, is_outside);
            }
            let is_poison = t.any(subscripts.iter().map(|subscript| subscript.poison).chain([view.poison]));
            self.undefined(is_poison, signal.value, op);
            // An unspecified value is no poison: a program may mask it off with `andi`.
            lanes.push(Signal { poison: t.and(signal.poison, t.not(is_outside)), ..signal });
        }
        Ok(lanes)
    }

    /// The accesses that skip a lane which is masked off, or past the end of a clipped axis.
    fn guarded_lanes(&mut self, op: &Op, transfer: &Transfer) -> Result<Vec<Signal>> {
        let (t, view, mut lanes) = (self.t, transfer.view, Vec::new());
        let given = transfer.given.ok_or_else(|| unsupported(op))?;
        let mask_axes = transfer.mask_axes();
        let mask_shape = mask_axes.iter().map(|&axis| transfer.shape[axis]).collect_vec();
        for &axis in &transfer.clipped {
            self.steering(transfer.start[axis], op);
        }
        for (lane, position) in positions(transfer.shape).enumerate() {
            self.machine.step(op)?;
            let (subscripts, given) = (transfer.subscripts(t, &position), given[lane % given.len()]);
            let mut tests =
                transfer.clipped.iter().map(|&axis| t.slt(subscripts[axis].value, view.sizes[axis])).collect_vec();
            if let Some(mask) = transfer.mask {
                tests.push(self.steering(mask[lane_at(&mask_shape, mask_axes.iter().map(|&axis| position[axis]))], op));
            }
            let guard = tests.iter().fold(self.guard.clone(), |guard, &test| guard.and(t, test));
            if guard.is_never(t) {
                lanes.push(given);
                continue;
            }
            let stored = transfer.is_store.then_some(given);
            let signal = self.under(guard, |executor| executor.access(op, view, &subscripts, stored))?;
            lanes.push(either(t, t.all(tests), signal, given));
        }
        Ok(lanes)
    }
}
