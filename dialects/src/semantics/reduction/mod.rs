//! `vector.reduction`, `multi_reduction` and `scan`: from the accumulator, and then in the order of the lanes.

mod contraction;
mod parallel;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::float::FastMath;
use cgra_tv_ir::program::{Scalar, Signal, Sort, Value, defined, lane_at, positions};
use cgra_tv_ir::term::{Term, Terms};
use itertools::Itertools;

use super::vector::{numbers, selected};
use super::{Executor, OpenPoint, fast_math};
use crate::arith::{Operation, flags, is_set, unsupported};
use crate::ir::Op;

pub use parallel::Order;

/// The op of `arith` that a combining kind stands for, if it applies to `element`.
fn combiner(kind: &str, element: Scalar) -> Option<&str> {
    Some(match (kind, element.format().is_some()) {
        ("add", true) => "addf",
        ("mul", true) => "mulf",
        ("maximumf" | "minimumf" | "maxnumf" | "minnumf", true) => kind,
        ("add", false) => "addi",
        ("mul", false) => "muli",
        ("and", false) => "andi",
        ("or", false) => "ori",
        ("xor", false) => "xori",
        ("maxsi" | "minsi" | "maxui" | "minui", false) => kind,
        _ => return None,
    })
}

/// The combiner of the attribute `kind`, which is `add` by default.
fn combiner_of(op: &Op, element: Scalar) -> Result<&str> {
    let kind = flags(op, "kind").next().unwrap_or("add");
    let refusal = || Error::unmodelled(op.place(), format!("{} of kind {kind} on {element} is not supported", op.name));
    combiner(kind, element).ok_or_else(refusal)
}

fn neutral(t: &Terms, combiner: &str, element: Scalar) -> Option<Term> {
    let width = element.width();
    let float = |value: f64| Some(t.number(width, element.format()?.encode(value)?));
    match combiner {
        "addf" => float(-0.0),
        "mulf" => float(1.0),
        "maximumf" => float(f64::NEG_INFINITY),
        "minimumf" => float(f64::INFINITY),
        "maxnumf" | "minnumf" => float(f64::NAN),
        "andi" | "minui" => Some(t.ones(width)),
        "maxsi" => Some(t.signed_min(width)),
        "minsi" => Some(t.not(t.signed_min(width))),
        _ => Some(t.number(width, (combiner == "muli").into())),
    }
}

impl Executor<'_> {
    /// An op of `arith` without flags, whose operands and result are of one type.
    pub(super) fn plainly(&mut self, op: &Op, name: &str, operands: &[Signal], element: Scalar) -> Result<Signal> {
        Ok(self.scalar(op, &Operation { name, ..Operation::default() }, operands, [element; 2])?[0])
    }

    /// Gives each partial result, and the last of each row. Only an exclusive scan starts from its initial value.
    pub(super) fn scanned(&mut self, op: &Op, operands: &[Value], source: &Sort) -> Result<Vec<Value>> {
        let (name, shape) = (combiner_of(op, source.element)?, &source.shape);
        let axis = op.integer("reduction_dim", 0..=shape.len() as i64 - 1)? as usize;
        let (stride, is_inclusive) = (shape[axis + 1..].iter().product::<usize>(), is_set(op, "inclusive"));
        let (lanes, mut totals) = (operands[0].lanes(), operands[1].lanes().to_vec());
        let mut partial = Vec::with_capacity(lanes.len());
        for (lane, &own) in lanes.iter().enumerate() {
            let total = &mut totals[lane / (stride * shape[axis]) * stride + lane % stride];
            if lane / stride % shape[axis] > 0 {
                let next = if is_inclusive { own } else { lanes[lane - stride] };
                *total = self.plainly(op, name, &[*total, next], source.element)?;
            } else if is_inclusive {
                *total = own;
            }
            partial.push(*total);
        }
        Ok(vec![Value::Data(partial.into()), Value::Data(totals.into())])
    }

    pub(super) fn reduced(
        &mut self,
        op: &Op,
        operands: &[Value],
        source: &Sort,
        mask: Option<&[Signal]>,
    ) -> Result<Vec<Signal>> {
        let (t, element) = (self.t, source.element);
        let name = combiner_of(op, element)?;
        let reduced_axes = if op.name == "vector.reduction" { vec![0] } else { numbers(op, "reduction_dims")? };
        let kept_axes = (0..source.shape.len()).filter(|axis| !reduced_axes.contains(axis)).collect_vec();
        let kept_shape = kept_axes.iter().map(|&axis| source.shape[axis]).collect_vec();
        let mut totals = match operands.get(1) {
            Some(accumulator) => accumulator.lanes().iter().copied().map(Some).collect(),
            None => vec![self.implicit_start(op, name, element, mask.is_some())?],
        };
        self.charge(op, source.coordinates())?;
        // An extremum starts from a NaN or an infinity, which is no operand and so breaks no promise.
        let is_start_exempt =
            operands.len() == 1 && !["addf", "mulf"].contains(&name) && fast_math(op).has_any(FastMath::PROMISES);
        let mut has_begun = defined(t, t.truth(false));
        for (lane, (at, &signal)) in positions(&source.shape).zip(operands[0].lanes()).enumerate() {
            let total = &mut totals[lane_at(&kept_shape, kept_axes.iter().map(|&axis| at[axis]))];
            let Some(before) = total.replace(signal) else {
                // The flags hold for a lane that meets no other, too.
                if let Some(format) = element.format().filter(|_| source.lanes() == 1 && !fast_math(op).is_empty()) {
                    *total =
                        Some(self.passed_under_flags(op, "select", format, signal).ok_or_else(|| unsupported(op))?);
                }
                continue;
            };
            let mut so_far = before;
            if let Some(mask) = mask.filter(|_| is_start_exempt) {
                so_far = selected(t, has_begun, before, signal);
                has_begun.value = t.or(has_begun.value, mask[lane].value);
            }
            let after = self.plainly(op, name, &[so_far, signal], element)?;
            *total = Some(mask.map_or(after, |mask| selected(t, mask[lane], after, before)));
        }
        Ok(totals.into_iter().flatten().collect())
    }

    /// What a reduction without an accumulator starts from, unless that is its first lane.
    fn implicit_start(&self, op: &Op, combiner: &str, element: Scalar, is_masked: bool) -> Result<Option<Signal>> {
        let t = self.t;
        if combiner == "addf" && !self.takes_alternative(OpenPoint::StartOfSum, t.truth(true), op) {
            return Ok(Some(defined(t, t.number(element.width(), 0))));
        }
        let start = || neutral(t, combiner, element).map(|start| defined(t, start)).ok_or_else(|| unsupported(op));
        is_masked.then(start).transpose()
    }
}
