//! The ops that compute each element from those at the same place, with axes of size 1 broadcast.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Scalar, Signal, Tensor, Value, defined};
use cgra_tv_ir::term::Term;
use itertools::Itertools;

use super::element::{BIT, Test, computed_from, resized, saturated, selected, unless};
use super::{has_case, is_unsigned, result_element, unmodelled};
use crate::arith::{is_set, unsupported};
use crate::ir::Op;
use crate::semantics::Executor;

/// The ops of floats that `math` has under the same name.
const FUNCTIONS: [&str; 9] = ["ceil", "floor", "exp", "log", "sin", "cos", "tanh", "erf", "rsqrt"];
const OTHERS: &str = "abs add apply_scale arithmetic_right_shift bitwise_and bitwise_not bitwise_or bitwise_xor cast clamp clz \
    equal greater greater_equal intdiv logical_and logical_left_shift logical_not logical_or logical_right_shift logical_xor \
    maximum minimum pow reciprocal select sigmoid sub";

impl Executor<'_> {
    pub(super) fn tosa_elementwise(&mut self, op: &Op, name: &str, tensors: &[&Tensor]) -> Result<Value> {
        // A shift and zero points have one element for all.
        let (inputs, parameters) = match (name, tensors) {
            ("mul", [_, _, shift]) => (&tensors[..2], vec![self.only_element(op, shift)?]),
            ("negate", [_, before, after]) => {
                (&tensors[..1], vec![self.zero_point(op, before)?, self.zero_point(op, after)?])
            }
            (_, [_, ..]) if FUNCTIONS.contains(&name) || OTHERS.split_whitespace().contains(&name) => {
                (tensors, Vec::new())
            }
            _ => return Err(unsupported(op)),
        };
        let (t, elements) = (self.t, [inputs[0].element(), result_element(op)?]);
        let compute = |executor: &mut Self, signals: &[Signal]| {
            executor.element_of(op, name, &[signals, &parameters].concat(), elements)
        };
        let broadcast = self.broadcast_of(op, inputs)?;
        if let [input] = inputs
            && let Some(folded) = self.folded_elementwise(op, input, &compute)?
        {
            return Ok(folded);
        }
        let zero = self.added_zero(op, name, inputs);
        self.generated(op, elements[1], &broadcast.sizes, &mut |executor, point| {
            let read = |input: &&Tensor| executor.element_at(op, input, &broadcast.source(t, input, point));
            let signals: Vec<Signal> = inputs.iter().map(read).try_collect()?;
            match zero {
                Some(zero) => executor.beside_zero(zero, &signals, &compute),
                None => compute(executor, &signals),
            }
        })
    }

    /// `elements` are those of the first operand and of the result.
    fn element_of(&mut self, op: &Op, name: &str, operands: &[Signal], elements: [Scalar; 2]) -> Result<Signal> {
        let [element, result] = elements;
        match (name, operands) {
            ("select", &[condition, then, otherwise]) => Ok(selected(self.t, condition, then, otherwise)),
            ("cast", &[input]) => self.tosa_cast(op, input, elements),
            ("equal", &[a, b]) => self.tested(op, Test::Equal, [a, b], element),
            ("greater", &[a, b]) => self.tested(op, Test::Greater, [a, b], element),
            ("greater_equal", &[a, b]) => self.tested(op, Test::AtLeast, [a, b], element),
            ("mul", &[a, b, shift]) if element.format().is_none() && result.format().is_none() => {
                self.shifted_product(op, [a, b], shift, result)
            }
            ("apply_scale", &[value, multiplier, shift]) => self.apply_scale(op, [value, multiplier, shift], result),
            _ if element != result => Err(unmodelled(op, format!("from {element} to {result}"))),
            ("clamp", &[input]) => self.tosa_clamp(op, input, element),
            ("add", &[a, b]) => self.sum_of(op, [a, b], element),
            ("maximum" | "minimum", &[a, b]) => {
                let extremum = self.extremum_of(op, name == "maximum", [a, b], element)?;
                if element.format().is_none() || !has_case(op, "nan_mode", "IGNORE") {
                    return Ok(extremum);
                }
                let unless_first = self.if_nan(op, a, [b, extremum], element)?;
                self.if_nan(op, b, [a, unless_first], element)
            }
            _ if element.format().is_some() => self.float_element(op, name, operands, element),
            _ => self.integer_element(op, name, operands, element),
        }
    }

    fn float_element(&mut self, op: &Op, name: &str, operands: &[Signal], element: Scalar) -> Result<Signal> {
        let t = self.t;
        let result = match (name, operands) {
            ("sub", _) => self.like(op, "subf", operands, element)?,
            ("abs", _) => self.like(op, "absf", operands, element)?,
            ("mul", &[a, b, shift]) => {
                let is_shifted = t.or(shift.poison, t.not(t.equals(shift.value, 0)));
                unless(t, is_shifted, self.like(op, "mulf", &[a, b], element)?)
            }
            ("negate", &[input, ..]) => computed_from(t, operands, self.like(op, "negf", &[input], element)?.value),
            ("reciprocal", &[input]) => self.like(op, "divf", &[self.literal(op, element, 1.0)?, input], element)?,
            ("sigmoid", _) => {
                let (one, negated) = (self.literal(op, element, 1.0)?, self.like(op, "negf", operands, element)?);
                let power = self.like(op, "exp", &[negated], element)?;
                let divisor = self.like(op, "addf", &[power, one], element)?;
                self.like(op, "divf", &[one, divisor], element)?
            }
            ("pow", &[base, exponent]) => {
                let has_power = self.has_power(op, [base, exponent], element)?;
                unless(t, t.not(has_power), self.like(op, "powf", operands, element)?)
            }
            _ if FUNCTIONS.contains(&name) => self.like(op, name, operands, element)?,
            _ => return Err(unmodelled(op, format!("on {element}"))),
        };
        self.with_error_of_function(op, name, operands, result, element)
    }

    /// Both must be finite, and the base positive, or zero with a positive exponent.
    fn has_power(&mut self, op: &Op, [base, exponent]: [Signal; 2], element: Scalar) -> Result<Term> {
        let (t, zero, infinity) = (self.t, self.literal(op, element, 0.0)?, self.literal(op, element, f64::INFINITY)?);
        let magnitude = self.like(op, "absf", &[exponent], element)?;
        let mut holds = |test, operands| self.tested(op, test, operands, element).map(|holds| holds.value);
        Ok(t.all([
            holds(Test::Greater, [infinity, base])?,
            holds(Test::Greater, [infinity, magnitude])?,
            holds(Test::AtLeast, [base, zero])?,
            t.or(holds(Test::Greater, [base, zero])?, holds(Test::Greater, [exponent, zero])?),
        ]))
    }

    fn integer_element(&mut self, op: &Op, name: &str, operands: &[Signal], element: Scalar) -> Result<Signal> {
        let (t, width) = (self.t, element.width());
        let synonym = match (name, operands) {
            ("bitwise_and" | "logical_and", _) => "andi",
            ("bitwise_or" | "logical_or", _) => "ori",
            ("bitwise_xor" | "logical_xor", _) => "xori",
            ("logical_left_shift", _) => "shli",
            ("logical_right_shift", _) => "shrui",
            ("intdiv", _) => "divsi",
            ("clz", _) => "ctlz",
            ("sub", &[a, b]) => return self.checked(op, "subi", [a, b]),
            ("bitwise_not" | "logical_not", &[input]) => return Ok(Signal { value: t.not(input.value), ..input }),
            ("abs", &[input]) => {
                let is_least = t.eq(input.value, t.signed_min(width));
                return Ok(unless(t, is_least, Signal { value: t.abs(input.value), ..input }));
            }
            ("negate", &[input, before, after]) => {
                let wide = |signal: Signal| t.sext(signal.value, width + 2);
                let negated = saturated(t, true, t.sub(t.add(wide(before), wide(after)), wide(input)), width);
                // Only a type that is narrower than the accumulator saturates.
                let overflows = t.and(t.truth(width >= 32), t.eq(input.value, t.signed_min(width)));
                return Ok(unless(t, overflows, computed_from(t, operands, negated)));
            }
            ("arithmetic_right_shift", &[input, distance]) if is_set(op, "round") => {
                let shifted = self.like(op, "shrsi", operands, element)?;
                let last_out = t.bit(t.ashr(input.value, t.sub(distance.value, t.number(width, 1))), 0);
                let carry = t.and(t.not(t.equals(distance.value, 0)), last_out);
                return Ok(Signal { value: t.add(shifted.value, t.zext(carry, width)), ..shifted });
            }
            ("arithmetic_right_shift", _) => "shrsi",
            _ => return Err(unmodelled(op, format!("on {element}"))),
        };
        self.like(op, synonym, operands, element)
    }

    fn tosa_clamp(&mut self, op: &Op, input: Signal, element: Scalar) -> Result<Signal> {
        let t = self.t;
        // The verifier has seen that the bounds have the type of the elements, and are in order.
        let bound = |name| {
            let bits = op.attribute(name).and_then(|bound| bound.bits());
            bits.map(|bits| defined(t, t.slice(t.number(64, bits), 0, element.width()))).ok_or_else(|| unsupported(op))
        };
        let (least, greatest) = (bound("min_val")?, bound("max_val")?);
        if is_unsigned(&op.results[0]) {
            let raised = self.like(op, "maxui", &[input, least], element)?;
            return self.like(op, "minui", &[raised, greatest], element);
        }
        let lowered = self.extremum_of(op, false, [input, greatest], element)?;
        let clamped = self.extremum_of(op, true, [lowered, least], element)?;
        match element.format().is_some() && has_case(op, "nan_mode", "IGNORE") {
            true => self.if_nan(op, input, [least, clamped], element),
            false => Ok(clamped),
        }
    }

    fn tosa_cast(&mut self, op: &Op, input: Signal, elements @ [from, to]: [Scalar; 2]) -> Result<Signal> {
        let (t, is_signed) = (self.t, from != BIT && !is_unsigned(&op.operands[0]));
        match (from.format(), to.format()) {
            _ if from == to => Ok(input),
            _ if to == BIT => {
                let is_zero = self.tested(op, Test::Equal, [input, defined(t, t.number(from.width(), 0))], from)?;
                Ok(Signal { value: t.not(is_zero.value), ..is_zero })
            }
            (None, None) => Ok(Signal { value: resized(t, is_signed, input.value, to.width()), ..input }),
            (None, Some(_)) => self.across(op, if is_signed { "sitofp" } else { "uitofp" }, &[input], elements),
            (Some(_), None) => self.nearest_integer(op, input, elements),
            (Some(_), Some(_)) => {
                let result = self.converted(op, input, elements)?;
                if to.width() > from.width() { Ok(result) } else { self.with_error_of_rounding(op, result, to) }
            }
        }
    }

    /// Ties go to the even one, what is too large saturates, and a NaN gives poison.
    fn nearest_integer(&mut self, op: &Op, input: Signal, elements @ [from, to]: [Scalar; 2]) -> Result<Signal> {
        let (t, width) = (self.t, to.width());
        let (name, limits, ends) = if is_unsigned(&op.results[0]) {
            ("fptoui", [0.0, f64::from(width).exp2()], [t.number(width, 0), t.ones(width)])
        } else {
            let limit = f64::from(width - 1).exp2();
            ("fptosi", [-limit, limit], [t.signed_min(width), t.not(t.signed_min(width))])
        };
        let rounded = self.like(op, "roundeven", &[input], from)?;
        let is_low = self.tested(op, Test::AtLeast, [self.literal(op, from, limits[0])?, rounded], from)?;
        let is_high = self.tested(op, Test::AtLeast, [rounded, self.literal(op, from, limits[1])?], from)?;
        let inside = self.across(op, name, &[rounded], elements)?;
        Ok(selected(t, is_high, defined(t, ends[1]), selected(t, is_low, defined(t, ends[0]), inside)))
    }
}
