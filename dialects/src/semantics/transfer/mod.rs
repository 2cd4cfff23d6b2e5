//! The ops that move a vector to or from a memref or a tensor, as one access for each lane.

mod indexed;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Kind, Signal, Sort, Value, View, either, lane_at, plus, positions, scalars};
use cgra_tv_ir::term::{Term, Terms};
use itertools::Itertools;

use super::linalg::{Destination, sizes_of};
use super::memref::words;
use super::vector::numbers;
use super::{Executor, OpenPoint};
use crate::arith::unsupported;
use crate::ir::{Formula, Op};

/// The memref or the tensor of a transfer.
enum Base<'a> {
    Read(&'a Value),
    Written(Destination),
}

/// How the lanes of a vector lie in a memref or a tensor.
struct Transfer<'a> {
    sizes: &'a [Term],
    start: Vec<Signal>,
    shape: &'a [usize],
    /// For each axis of the vector, that of the memref, unless it is broadcast.
    axes: Vec<Option<usize>>,
    /// The axes of the memref past whose end a lane is skipped.
    clipped: Vec<usize>,
    mask: Option<&'a [Signal]>,
    /// The lanes that are stored, or else what stands where nothing is loaded.
    given: Option<&'a [Signal]>,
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
        t.any(subscripts.iter().zip(self.sizes).map(|(subscript, &size)| t.not(t.ult(subscript.value, size))))
    }

    /// Whether it writes every element.
    fn covers(&self, t: &Terms) -> bool {
        let lanes = |axis| self.axes.iter().position(|&own| own == Some(axis)).map_or(1, |at| self.shape[at]) as u64;
        self.mask.is_none()
            && self.start.iter().all(|start| t.as_number(start.value) == Some(0))
            && self
                .sizes
                .iter()
                .enumerate()
                .all(|(axis, &size)| t.as_number(size).is_some_and(|size| size <= lanes(axis)))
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
    } else if memref.kind == Kind::Tensor {
        return Ok(());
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
        if ["gather", "scatter", "expandload", "compressstore"].contains(&name) {
            return self.indexed(name, op, operands, outer_mask);
        }
        let memref_at = usize::from(["store", "transfer_write"].contains(&name));
        let memory = operands.get(memref_at).ok_or_else(|| unsupported(op))?;
        let rank = sizes_of(memory).len();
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
            sizes: sizes_of(memory),
            start: scalars(start),
            shape: &sort.shape,
            axes,
            clipped,
            mask: mask.map(Value::lanes).or(outer_mask),
            given: given.map(Value::lanes),
        };
        let base = match name.contains("load") || name == "transfer_read" {
            true => Base::Read(memory),
            false => Base::Written(self.destination(op, memref_at, memory, transfer.covers(self.t))?),
        };
        let lanes = match (name, memory) {
            ("load", Value::View(view)) => self.unguarded_lanes(op, view, &transfer, OpenPoint::LoadOutOfBounds)?,
            ("store", Value::View(view)) => self.unguarded_lanes(op, view, &transfer, OpenPoint::StoreOutOfBounds)?,
            _ => self.guarded_lanes(op, &base, &transfer)?,
        };
        Ok(self.transferred(base, lanes))
    }

    /// The op's results.
    fn transferred(&mut self, base: Base, lanes: Vec<Signal>) -> Vec<Value> {
        match base {
            Base::Read(_) => vec![Value::Data(lanes.into())],
            Base::Written(destination) => self.written_tensors(vec![destination]),
        }
    }

    /// Where `tests` hold, it loads, or else stores `given`. Elsewhere it gives `given`.
    fn lane_where(
        &mut self,
        op: &Op,
        base: &Base,
        subscripts: &[Signal],
        tests: &[Term],
        given: Signal,
    ) -> Result<Signal> {
        let t = self.t;
        let guard = tests.iter().fold(self.guard.clone(), |guard, &test| guard.and(t, test));
        if guard.is_never(t) {
            return Ok(given);
        }
        let signal = self.under(guard, |executor| {
            let signal = match base {
                Base::Read(source) => executor.operand_at(op, source, &words(subscripts))?,
                Base::Written(output) => {
                    executor.write_destination(op, output, &words(subscripts), given).map(|()| given)?
                }
            };
            subscripts.iter().for_each(|subscript| executor.undefined(subscript.poison, signal.value, op));
            Ok(signal)
        })?;
        Ok(either(t, t.all(tests.iter().copied()), signal, given))
    }

    /// `vector.load` and `vector.store`, which may leave the memref on a target that allows it.
    fn unguarded_lanes(&mut self, op: &Op, view: &View, transfer: &Transfer, point: OpenPoint) -> Result<Vec<Signal>> {
        let (t, mut lanes) = (self.t, Vec::new());
        for (lane, position) in positions(transfer.shape).enumerate() {
            self.machine.step(op)?;
            let subscripts = transfer.subscripts(t, &position);
            let (stored, is_outside) = (transfer.given.map(|given| given[lane]), transfer.is_outside(t, &subscripts));
            if !self.takes_alternative(point, is_outside, op) {
                lanes.push(self.access(op, view, &subscripts, stored)?);
                continue;
            }
            let signal = self.access_unchecked(op, view, &subscripts, stored)?;
            if stored.is_some() {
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
    fn guarded_lanes(&mut self, op: &Op, base: &Base, transfer: &Transfer) -> Result<Vec<Signal>> {
        let (t, mut lanes) = (self.t, Vec::new());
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
                transfer.clipped.iter().map(|&axis| t.slt(subscripts[axis].value, transfer.sizes[axis])).collect_vec();
            if let Some(mask) = transfer.mask {
                tests.push(self.steering(mask[lane_at(&mask_shape, mask_axes.iter().map(|&axis| position[axis]))], op));
            }
            // Upstream hoists a read of a tensor as pure.
            let is_wild = matches!(base, Base::Read(Value::Tensor(_)))
                .then(|| t.and(t.all(tests.iter().copied()), transfer.is_outside(t, &subscripts)))
                .filter(|&is_wild| self.takes_alternative(OpenPoint::Speculation, is_wild, op));
            tests.extend(is_wild.map(|is_wild| t.not(is_wild)));
            let lane = self.lane_where(op, base, &subscripts, &tests, given)?;
            lanes.push(is_wild.map_or(lane, |is_wild| Signal { poison: t.or(lane.poison, is_wild), ..lane }));
        }
        Ok(lanes)
    }
}
