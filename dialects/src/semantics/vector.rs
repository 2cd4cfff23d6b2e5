//! The ops of `vector`, lane by lane.

use cgra_tv_core::error::Result;
use cgra_tv_core::term::Term;
use itertools::Itertools;

use super::memref::mixed;
use super::sort::lane_at;
use super::value::{defined, either, scalars};
use super::{Executor, Scalar, Sort, Value, View, positions};
use crate::arith::{Operation, Signal, flags, unsupported};
use crate::ir::{Attribute, Formula, Op};

/// How the lanes of a vector lie in a memref.
struct Transfer<'a> {
    view: &'a View,
    start: Vec<Signal>,
    shape: &'a [usize],
    /// For each axis of the vector, that of the memref, unless it is broadcast.
    axes: Vec<Option<usize>>,
    /// The axes of the vector whose lanes outside the memref are skipped.
    clipped: Vec<usize>,
    mask: Option<&'a [Signal]>,
}

fn numbers(op: &Op, name: &str) -> Result<Vec<usize>> {
    match op.attribute(name) {
        Some(Attribute::List(items)) => {
            items.iter().map(|item| item.bits().map(|number| number as usize).ok_or_else(|| unsupported(op))).collect()
        }
        _ => Ok(op.integers(name)?.into_iter().map(|number| number as usize).collect()),
    }
}

impl Executor<'_> {
    /// `mask` is that of a `vector.mask` around it.
    pub(super) fn vector(
        &mut self,
        name: &str,
        op: &Op,
        operands: &[Value],
        mask: Option<&[Signal]>,
    ) -> Result<Vec<Value>> {
        if name == "mask" {
            return self.masked(op, operands);
        } else if operands.iter().any(|operand| matches!(operand, Value::View(_))) {
            return self.transfer(name, op, operands, mask);
        }
        let (t, sort, all) = (self.t, self.result_sort(op)?, scalars(operands));
        let source = op.operands.first().map_or(Ok(sort.clone()), |operand| self.sort(operand, op))?;
        let gather = |lane: &dyn Fn(Vec<usize>) -> Signal| positions(&sort.shape).map(lane).collect_vec();
        let poison = Signal { value: t.number(sort.element.width(), 0), poison: t.truth(true) };
        let lanes = match name {
            "reduction" | "multi_reduction" => self.reduced(op, operands, &source, mask)?,
            _ if mask.is_some() => return Err(unsupported(op)),
            "shape_cast" | "from_elements" => all,
            "to_elements" => return Ok(all.into_iter().map(Value::from).collect()),
            "broadcast" => gather(&|at| {
                let own =
                    at[at.len() - source.shape.len()..].iter().zip(&source.shape).map(|(index, extent)| index % extent);
                all[lane_at(&source.shape, own)]
            }),
            "step" => gather(&|at| defined(t, t.number(64, at[0] as u64))),
            "create_mask" | "constant_mask" => {
                let ends = if name == "create_mask" { all } else { mixed(t, op, "mask_dim_sizes", &mut &[][..])? };
                gather(&|at| {
                    let inside = ends
                        .iter()
                        .zip(at.into_iter().chain([0]))
                        .map(|(end, index)| t.slt(t.number(64, index as u64), end.value));
                    Signal { value: t.all(inside), poison: t.any(ends.iter().map(|end| end.poison)) }
                })
            }
            "transpose" => {
                let order = numbers(op, "permutation")?;
                gather(&|at| all[lane_at(&source.shape, order.iter().zip(at).sorted().map(|(_, index)| index))])
            }
            "shuffle" => {
                let (chosen, row) = (numbers(op, "mask")?, sort.lanes() / sort.shape[0]);
                chosen
                    .into_iter()
                    .flat_map(|at| all.chunks(row).nth(at).map_or(vec![poison; row], <[_]>::to_vec))
                    .collect()
            }
            "extract_strided_slice" => {
                let offsets = numbers(op, "offsets")?;
                gather(&|at| {
                    all[lane_at(
                        &source.shape,
                        at.iter().enumerate().map(|(axis, index)| index + offsets.get(axis).unwrap_or(&0)),
                    )]
                })
            }
            "insert_strided_slice" => {
                let (offsets, mut lanes) = (numbers(op, "offsets")?, operands[1].lanes().to_vec());
                for (at, &lane) in positions(&source.shape).zip(operands[0].lanes()) {
                    let padded = std::iter::repeat_n(0, offsets.len() - at.len()).chain(at);
                    lanes[lane_at(&sort.shape, padded.zip(&offsets).map(|(index, offset)| index + offset))] = lane;
                }
                lanes
            }
            "extract" => {
                let (hits, is_outside) = self.position(op, &source.shape, &operands[1..])?;
                let lane = |lane: usize| {
                    hits.iter()
                        .zip(all.chunks(sort.lanes()))
                        .fold(all[lane], |other, (&hit, part)| either(t, hit, part[lane], other))
                };
                (0..sort.lanes())
                    .map(lane)
                    .map(|lane| Signal { poison: t.or(lane.poison, is_outside), ..lane })
                    .collect()
            }
            "insert" => {
                let ((hits, is_outside), new) = (self.position(op, &sort.shape, &operands[2..])?, operands[0].lanes());
                let lanes = operands[1]
                    .lanes()
                    .iter()
                    .enumerate()
                    .map(|(at, &old)| either(t, hits[at / new.len()], new[at % new.len()], old));
                lanes.map(|lane| Signal { poison: t.or(lane.poison, is_outside), ..lane }).collect()
            }
            "bitcast" => {
                let (from, to) = (source.element.width(), sort.element.width());
                let lane = |lane: u32| {
                    let parts = &all[(lane * to / from) as usize..=(((lane + 1) * to - 1) / from) as usize];
                    let joined = parts[1..].iter().fold(parts[0].value, |low, part| t.concat(part.value, low));
                    Signal {
                        value: t.slice(joined, lane * to % from, to),
                        poison: t.any(parts.iter().map(|part| part.poison)),
                    }
                };
                (0..u32::try_from(sort.lanes())
                    .ok()
                    .filter(|lanes| lanes.checked_mul(to).is_some())
                    .ok_or_else(|| unsupported(op))?)
                    .map(lane)
                    .collect()
            }
            "fma" => {
                let fma = Operation { name: "fma", ..Operation::default() };
                let lane = |lane: usize| {
                    self.scalar(op, &fma, &[0, 1, 2].map(|operand| operands[operand].lanes()[lane]), [sort.element; 2])
                };
                (0..sort.lanes()).map(lane).flatten_ok().try_collect()?
            }
            _ => return Err(unsupported(op)),
        };
        Ok(vec![Value::Data(lanes.into())])
    }

    /// For each part of a vector, whether the op's position is that part. And whether it is none.
    fn position(&self, op: &Op, shape: &[usize], mut dynamic: &[Value]) -> Result<(Vec<Term>, Term)> {
        let (t, indices) = (self.t, mixed(self.t, op, "static_position", &mut dynamic)?);
        let hit = |at: Vec<usize>| t.all(indices.iter().zip(at).map(|(index, at)| t.equals(index.value, at as u64)));
        let hits = positions(&shape[..indices.len()]).map(hit).collect_vec();
        let is_outside = t.any(indices.iter().map(|index| index.poison).chain([t.not(t.any(hits.iter().copied()))]));
        Ok((hits, is_outside))
    }

    fn masked(&mut self, op: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        let (t, mask) = (self.t, operands[0].lanes());
        let inner = op.children().next().filter(|inner| inner.name != "vector.yield").ok_or_else(|| unsupported(op))?;
        let name = inner.name.strip_prefix("vector.").ok_or_else(|| unsupported(inner))?;
        let results = self.vector(name, inner, &self.operands(inner)?, Some(mask))?;
        Ok(match (&results[..], operands.get(1)) {
            ([Value::Data(lanes)], Some(passed)) if lanes.len() == mask.len() => {
                vec![Value::Data(
                    itertools::izip!(mask, lanes.iter(), passed.lanes())
                        .map(|(on, &lane, &passed)| either(t, on.value, lane, passed))
                        .collect(),
                )]
            }
            (_, Some(_)) => return Err(unsupported(op)),
            _ => results,
        })
    }

    /// From the accumulator, and then in the order of the lanes.
    fn reduced(&mut self, op: &Op, operands: &[Value], source: &Sort, mask: Option<&[Signal]>) -> Result<Vec<Signal>> {
        let (t, element, kind) = (self.t, source.element, flags(op, "kind").next().unwrap_or_default());
        let suffix = if element.format().is_some() { "f" } else { "i" };
        let name =
            if ["add", "mul", "and", "or", "xor"].contains(&kind) { format!("{kind}{suffix}") } else { kind.into() };
        let axes = if op.name == "vector.reduction" { vec![0] } else { numbers(op, "reduction_dims")? };
        let kept = |all: &[usize]| {
            all.iter().enumerate().filter(|(axis, _)| !axes.contains(axis)).map(|(_, &index)| index).collect_vec()
        };
        let mut sums = match (operands.get(1), mask) {
            (Some(first), _) => first.lanes().iter().copied().map(Some).collect(),
            (None, None) => vec![None],
            (None, Some(_)) => vec![Some(defined(t, self.neutral(kind, element).ok_or_else(|| unsupported(op))?))],
        };
        for (lane, (at, &signal)) in positions(&source.shape).zip(operands[0].lanes()).enumerate() {
            let sum = &mut sums[lane_at(&kept(&source.shape), kept(&at))];
            let Some(before) = sum.replace(signal) else { continue };
            let after =
                self.scalar(op, &Operation { name: &name, ..Operation::default() }, &[before, signal], [element; 2])?
                    [0];
            let on = mask.map_or(defined(t, t.truth(true)), |mask| mask[lane]);
            let chosen = either(t, on.value, after, before);
            *sum = Some(Signal { poison: t.or(chosen.poison, on.poison), ..chosen });
        }
        Ok(sums.into_iter().flatten().collect())
    }

    fn neutral(&self, kind: &str, element: Scalar) -> Option<Term> {
        let (t, width) = (self.t, element.width());
        let float = |value: f64| Some(t.number(width, element.format()?.encode(value)?));
        match (kind, element.format()) {
            ("add", Some(_)) => float(-0.0),
            ("mul", Some(_)) => float(1.0),
            ("maximumf", _) => float(f64::NEG_INFINITY),
            ("minimumf", _) => float(f64::INFINITY),
            ("maxnumf" | "minnumf", _) => float(f64::NAN),
            ("and" | "minui", _) => Some(t.ones(width)),
            ("maxsi", _) => Some(t.signed_min(width)),
            ("minsi", _) => Some(t.not(t.signed_min(width))),
            _ => Some(t.number(width, (kind == "mul").into())),
        }
    }

    fn transfer(&mut self, name: &str, op: &Op, operands: &[Value], outer: Option<&[Signal]>) -> Result<Vec<Value>> {
        let place = usize::from(["store", "transfer_write"].contains(&name));
        let Value::View(view) = &operands[place] else { return Err(unsupported(op)) };
        let (start, rest) = operands[place + 1..].split_at_checked(view.sizes.len()).ok_or_else(|| unsupported(op))?;
        // The lanes that are stored, or else those that stand where nothing is loaded.
        let (given, mask) = match (name, rest) {
            ("load", []) => (None, None),
            ("store" | "transfer_write", mask) => (Some(&operands[0]), mask.first()),
            ("maskedload" | "maskedstore", [mask, given]) => (Some(given), Some(mask)),
            ("transfer_read", [padding, mask @ ..]) => (Some(padding), mask.first()),
            _ => return Err(unsupported(op)),
        };
        let is_store = op.results.is_empty();
        let sort = if is_store {
            self.sort(&op.operands[if place == 1 { 0 } else { op.operands.len() - 1 }], op)?
        } else {
            self.result_sort(op)?
        };
        let first = view.sizes.len().checked_sub(sort.shape.len());
        let (mut axes, mut clipped) =
            (first.map(|first| (first..view.sizes.len()).map(Some).collect_vec()), Vec::new());
        if name.starts_with("transfer") {
            let axis = |formula: &Formula| if let Formula::Input(axis) = formula { Some(*axis) } else { None };
            axes = Some(op.written("permutation_map")?.formulas.iter().map(axis).collect());
            clipped = numbers(op, "in_bounds")?.into_iter().positions(|is_inside| is_inside == 0).collect();
        }
        let mask = mask.map(Value::lanes).or(outer);
        // A mask is laid out like the memref.
        let is_plain =
            |axes: &Vec<Option<usize>>| mask.is_none() || axes.iter().all(Option::is_some) && axes.is_sorted();
        let axes = axes
            .filter(is_plain)
            .filter(|_| sort.element.width() == view.buffer.element.width())
            .ok_or_else(|| unsupported(op))?;
        let transfer = Transfer { view, start: scalars(start), shape: &sort.shape, axes, clipped, mask };
        let lanes = self.each_lane(op, &transfer, given.map(Value::lanes), is_store)?;
        Ok(if is_store { Vec::new() } else { vec![Value::Data(lanes.into())] })
    }

    fn each_lane(
        &mut self,
        op: &Op,
        transfer: &Transfer,
        given: Option<&[Signal]>,
        is_store: bool,
    ) -> Result<Vec<Signal>> {
        let (t, Transfer { view, start, shape, axes, clipped, mask }) = (self.t, transfer);
        let lane = |(lane, at): (usize, Vec<usize>)| {
            let (mut subscripts, given) = (start.clone(), given.map(|given| given[lane % given.len()]));
            for (axis, index) in axes.iter().zip(at).filter_map(|(axis, index)| Some((axis.as_ref()?, index))) {
                subscripts[*axis].value = super::value::plus(t, subscripts[*axis].value, t.number(64, index as u64));
            }
            let inside = clipped
                .iter()
                .filter_map(|&axis| axes[axis])
                .map(|axis| t.slt(subscripts[axis].value, view.sizes[axis]));
            let tests = inside.chain(mask.map(|mask| self.steering(mask[lane], op))).collect_vec();
            let guard = tests.iter().fold(self.guard.clone(), |guard, &test| guard.and(t, test));
            match given {
                Some(given) if guard.is_never(t) => Ok(given),
                _ => {
                    let signal = self
                        .under(guard, |executor| executor.access(op, view, &subscripts, given.filter(|_| is_store)))?;
                    Ok(either(t, t.all(tests), signal, given.unwrap_or(signal)))
                }
            }
        };
        positions(shape).enumerate().map(lane).collect()
    }
}
