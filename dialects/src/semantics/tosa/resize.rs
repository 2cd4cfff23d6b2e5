//! `tosa.resize`: an image sampled at other positions, from the nearest pixel or between four.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Scalar, Signal, Tensor, Value, defined};
use cgra_tv_ir::term::{Op as Word, Term, Terms};

use super::element::{Test, WORD, signed};
use super::{has_case, index, result_element, sizes_of, unmodelled};
use crate::ir::Op;
use crate::semantics::Executor;

/// The limits of the specification, within which positions fit 32 bits.
const MAX_SIZE: i64 = 16383;
const MAX_NUMERATOR: i64 = 1 << 11;
const MAX_SHRINKING: i64 = 16;

/// Along one axis, the output's pixel `o` lies at the input's position `(o * denominator + offset) / numerator`.
#[derive(Clone, Copy)]
struct Sampling {
    input: i64,
    output: i64,
    numerator: i64,
    denominator: i64,
    offset: i64,
}

/// A position, as the pixel at or before it and how far past that it is.
#[derive(Clone, Copy)]
struct Position {
    pixel: Term,
    /// For integers, in units of 1 / numerator.
    fraction: Signal,
}

impl Sampling {
    /// `None` if it breaks an `ERROR_IF`.
    fn new(input: i64, [numerator, denominator, offset, border]: [i64; 4]) -> Option<Self> {
        let reach = MAX_SHRINKING * Some(numerator).filter(|numerator| (1..=MAX_NUMERATOR).contains(numerator))?;
        let is_allowed = (1..=MAX_SIZE).contains(&input)
            && (1..reach).contains(&denominator)
            && (-numerator..reach).contains(&offset)
            && (-reach..numerator).contains(&border);
        let travel = is_allowed.then(|| (input - 1) * numerator - offset + border)?;
        let output = travel / denominator + 1;
        (travel % denominator == 0 && (1..=MAX_SIZE).contains(&output)).then_some(Self {
            input,
            output,
            numerator,
            denominator,
            offset,
        })
    }

    /// The subscript of the nearest pixel that there is.
    fn inside(&self, t: &Terms, pixel: Term) -> Term {
        let raised = t.binary(Word::Smax, pixel, t.number(32, 0));
        t.sext(t.binary(Word::Smin, raised, signed(t, 32, self.input - 1)), 64)
    }
}

impl Executor<'_> {
    pub(super) fn tosa_resize(&mut self, op: &Op, input: &Tensor, shapes: [&Vec<i64>; 3]) -> Result<Value> {
        let (t, element, result) = (self.t, input.element(), result_element(op)?);
        let [batches, height, width, channels] = sizes_of(op, input)?;
        let sampling = |axis: usize, size: Term| {
            let [scale, offset, border] = shapes;
            let numbers = [*scale.get(2 * axis)?, *scale.get(2 * axis + 1)?, *offset.get(axis)?, *border.get(axis)?];
            Sampling::new(t.as_number(size)? as i64, numbers)
        };
        let Some((rows, columns)) = sampling(0, height).zip(sampling(1, width)) else {
            return Err(unmodelled(op, "of an image of a dynamic size, or beyond the limits of the specification,"));
        };
        let is_bilinear = has_case(op, "mode", "BILINEAR");
        let fits = match (element, result) {
            (Scalar::Integer(from), Scalar::Integer(to)) if is_bilinear => to >= (from + 24).max(32),
            _ => element == result,
        };
        if !fits {
            return Err(unmodelled(op, format!("from {element} to {result}")));
        }
        let sizes = self.declared(op, &[batches, index(t, rows.output), index(t, columns.output), channels])?;
        self.generated(op, result, &sizes, &mut |executor, at| {
            let (y, x) =
                (executor.position(op, &rows, at[1], element)?, executor.position(op, &columns, at[2], element)?);
            if !is_bilinear {
                let nearest = [executor.nearest(op, &rows, y, element)?, executor.nearest(op, &columns, x, element)?];
                return executor.element_at(op, input, &[at[0], nearest[0], nearest[1], at[3]]);
            }
            let mut corners = Vec::new();
            for [down, right] in [[0, 0], [0, 1], [1, 0], [1, 1]].map(|steps| steps.map(|step| t.number(32, step))) {
                let (row, column) = (rows.inside(t, t.add(y.pixel, down)), columns.inside(t, t.add(x.pixel, right)));
                let corner = executor.element_at(op, input, &[at[0], row, column, at[3]])?;
                corners.push(executor.converted(op, corner, [element, result])?);
            }
            let top = executor.interpolated(op, &columns, x, [corners[0], corners[1]], result)?;
            let bottom = executor.interpolated(op, &columns, x, [corners[2], corners[3]], result)?;
            let value = executor.interpolated(op, &rows, y, [top, bottom], result)?;
            executor.with_error_of_interpolation(op, &corners, value, result)
        })
    }

    fn position(&mut self, op: &Op, sampling: &Sampling, at: Term, element: Scalar) -> Result<Position> {
        let t = self.t;
        let [numerator, denominator, offset] =
            [sampling.numerator, sampling.denominator, sampling.offset].map(|number| signed(t, 32, number));
        let scaled = t.add(t.mul(t.slice(at, 0, 32), denominator), offset);
        let pixel = self.like(op, "floordivsi", &[defined(t, scaled), defined(t, numerator)], WORD)?.value;
        if element.format().is_none() {
            return Ok(Position { pixel, fraction: defined(t, t.sub(scaled, t.mul(pixel, numerator))) });
        }
        // It is negative only before the first pixel, which is then both neighbours, so that any weights will do.
        let remainder = self.converted(op, defined(t, t.binary(Word::Srem, scaled, numerator)), [WORD, element])?;
        let unit = self.literal(op, element, sampling.numerator as f64)?;
        Ok(Position { pixel, fraction: self.like(op, "divf", &[remainder, unit], element)? })
    }

    fn nearest(
        &mut self,
        op: &Op,
        sampling: &Sampling,
        Position { pixel, fraction }: Position,
        element: Scalar,
    ) -> Result<Term> {
        let t = self.t;
        let is_past_half = match element {
            _ if sampling.input == 1 => return Ok(index(t, 0)),
            Scalar::Float(_) => {
                self.tested(op, Test::AtLeast, [fraction, self.literal(op, element, 0.5)?], element)?.value
            }
            _ => t.not(t.slt(t.shl(fraction.value, t.number(32, 1)), signed(t, 32, sampling.numerator))),
        };
        Ok(sampling.inside(t, t.add(pixel, t.ite(is_past_half, t.number(32, 1), t.number(32, 0)))))
    }

    /// An integer result is scaled by the numerator.
    fn interpolated(
        &mut self,
        op: &Op,
        sampling: &Sampling,
        at: Position,
        ends: [Signal; 2],
        element: Scalar,
    ) -> Result<Signal> {
        let (unit, [add, subtract], fraction) = match element {
            Scalar::Float(_) => (1.0, ["addf", "subf"], at.fraction),
            _ => (sampling.numerator as f64, ["addi", "subi"], self.converted(op, at.fraction, [WORD, element])?),
        };
        let unit = self.literal(op, element, unit)?;
        if sampling.input == 1 {
            return self.product_of(op, [ends[0], unit], element);
        }
        let rest = self.like(op, subtract, &[unit, fraction], element)?;
        let parts =
            [self.product_of(op, [ends[0], rest], element)?, self.product_of(op, [ends[1], fraction], element)?];
        self.like(op, add, &parts, element)
    }
}
