//! Quantised arithmetic: products that are shifted and rounded, and tables.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Scalar, Signal, Tensor, Value, defined};
use cgra_tv_ir::term::{Op as Word, Term, Terms};
use itertools::{Itertools, izip};

use super::element::{WORD, computed_from, exceeds, resized, saturated, unless};
use super::{has_case, index, result_element, sizes_of, unmodelled};
use crate::arith::{is_set, unsupported};
use crate::ir::Op;
use crate::semantics::Executor;

/// `value * multiplier / 2^shift` in 64 bits, with halves rounded up.
fn scaled(t: &Terms, [value, multiplier, shift]: [Term; 3], rounds_twice: bool) -> Term {
    let (one, distance) = (index(t, 1), t.zext(shift, 64));
    let mut sum = t.add(t.mul(t.sext(value, 64), t.sext(multiplier, 64)), t.lshr(t.shl(one, distance), one));
    if rounds_twice {
        let first_rounding = t.ite(t.sign(value), index(t, -1 << 30), index(t, 1 << 30));
        sum = t.ite(t.ult(index(t, 31), distance), t.add(sum, first_rounding), sum);
    }
    t.ashr(sum, distance)
}

fn is_outside(t: &Terms, shift: Term, least: u64, greatest: u64) -> Term {
    t.or(t.ult(shift, t.number_like(shift, least)), t.ult(t.number_like(shift, greatest), shift))
}

fn rounds_twice(op: &Op) -> Result<bool> {
    let twice = has_case(op, "rounding_mode", "DOUBLE_ROUND");
    if twice || has_case(op, "rounding_mode", "SINGLE_ROUND") {
        Ok(twice)
    } else {
        Err(unmodelled(op, "with INEXACT_ROUND"))
    }
}

fn integer_width(op: &Op, element: Scalar, widest: u32) -> Result<u32> {
    match element {
        Scalar::Integer(width) if width <= widest => Ok(width),
        _ => Err(unmodelled(op, format!("on {element}"))),
    }
}

impl Executor<'_> {
    /// Upstream's helper, which is not in the specification. It also stands for `tosa.mul`, and so has no `REQUIRE`.
    pub(super) fn apply_scale(&mut self, op: &Op, operands: [Signal; 3], result: Scalar) -> Result<Signal> {
        let (t, words @ [_, _, shift]) = (self.t, operands.map(|operand| operand.value));
        let value = resized(t, true, scaled(t, words, rounds_twice(op)?), integer_width(op, result, 32)?);
        // Nothing says how a shift by 0 rounds.
        self.is_open_where(t.equals(shift, 0));
        Ok(unless(t, is_outside(t, shift, 0, 63), computed_from(t, &operands, value)))
    }

    /// On scalars or vectors.
    pub(super) fn scaled_lanes(&mut self, op: &Op, operands: &[Value]) -> Result<Value> {
        let ([values, multipliers, shifts], result) = (operands, result_element(op)?) else {
            return Err(unsupported(op));
        };
        if !operands.iter().map(|operand| operand.lanes().len()).all_equal() {
            return Err(unmodelled(op, "on a vector and a scalar"));
        }
        let lanes = izip!(values.lanes(), multipliers.lanes(), shifts.lanes());
        lanes.map(|(&a, &b, &c)| self.apply_scale(op, [a, b, c], result)).try_collect().map(Value::Data)
    }

    /// `tosa.mul` of integers. It wraps only without a shift.
    pub(super) fn shifted_product(
        &mut self,
        op: &Op,
        factors: [Signal; 2],
        shift: Signal,
        result: Scalar,
    ) -> Result<Signal> {
        let (t, [a, b], width) = (self.t, factors.map(|factor| factor.value), result.width());
        let (low, is_plain) = (t.mul(resized(t, true, a, width), resized(t, true, b, width)), t.equals(shift.value, 0));
        if t.as_number(is_plain) != Some(1) && t.width(a).max(t.width(b)).max(width) > 32 {
            return Err(unmodelled(op, "with a shift, on more than 32 bits,"));
        }
        let wide = scaled(t, [a, b, shift.value], false);
        let is_broken = t.and(t.not(is_plain), t.or(is_outside(t, shift.value, 0, 63), exceeds(t, wide, width)));
        let value = if t.as_number(is_plain) == Some(1) { low } else { t.slice(wide, 0, width) };
        Ok(unless(t, t.or(is_broken, shift.poison), computed_from(t, &factors, value)))
    }

    pub(super) fn tosa_rescale(
        &mut self,
        op: &Op,
        input: &Tensor,
        scales: [&Tensor; 2],
        zeros: [&Tensor; 2],
    ) -> Result<Value> {
        let (t, result, twice) = (self.t, result_element(op)?, rounds_twice(op)?);
        let (is_precise, is_per_channel) = (is_set(op, "scale32"), is_set(op, "per_channel"));
        let [from_signed, to_signed] = ["input_unsigned", "output_unsigned"].map(|name| !is_set(op, name));
        let widest = |is_signed, signed_width| if is_signed { signed_width } else { 16 };
        let from = integer_width(op, input.element(), widest(from_signed, if is_precise { 32 } else { 48 }))?;
        let to = integer_width(op, result, widest(to_signed, 32))?;
        if twice && !is_precise {
            return Err(unmodelled(op, "with DOUBLE_ROUND and without scale32"));
        }
        let before = self.extended_zero(op, zeros[0], from_signed, from.max(32))?;
        let after = self.extended_zero(op, zeros[1], to_signed, 32)?;
        let sizes = self.declared(op, input.sizes())?;
        let channel_axis = sizes.len().checked_sub(1).filter(|_| is_per_channel);
        for scale in scales {
            let [count] = sizes_of(op, scale)?;
            self.common_size(op, count, channel_axis.map_or(index(t, 1), |axis| sizes[axis]));
        }
        self.generated(op, result, &sizes, &mut |executor, point| {
            let (element, channel) = (executor.element_at(op, input, point)?, channel_axis.map(|axis| point[axis]));
            let mut of_channel = |scale| executor.element_at(op, scale, &[channel.unwrap_or(index(t, 0))]);
            let (multiplier, shift) = (of_channel(scales[0])?, of_channel(scales[1])?);
            let value = t.sub(t.extend(from_signed, element.value, from.max(32)), before.value);
            let wide = scaled(t, [value, multiplier.value, shift.value], twice);
            let is_too_large = if is_precise {
                let half = t.shl(index(t, 1), t.sub(t.zext(shift.value, 64), index(t, 1)));
                t.or(t.slt(t.sext(value, 64), t.neg(half)), t.not(t.slt(t.sext(value, 64), half)))
            } else {
                exceeds(t, wide, 32)
            };
            let is_broken = t.any([t.sign(multiplier.value), is_outside(t, shift.value, 2, 62), is_too_large]);
            let narrow = computed_from(t, &[element, before, multiplier, shift], t.slice(wide, 0, 32));
            let moved = executor.checked(op, "addi", [unless(t, is_broken, narrow), after])?;
            Ok(Signal { value: saturated(t, to_signed, moved.value, to), ..moved })
        })
    }

    /// An unsigned number of 16 bits may also have its zero in the middle.
    fn extended_zero(&mut self, op: &Op, tensor: &Tensor, is_signed: bool, width: u32) -> Result<Signal> {
        let t = self.t;
        let zero = if !is_signed && tensor.element() == Scalar::Integer(16) {
            let zero = self.only_element(op, tensor)?;
            unless(t, t.not(t.equals(t.slice(zero.value, 0, 15), 0)), zero)
        } else {
            self.zero_point(op, tensor)?
        };
        Ok(Signal { value: resized(t, is_signed, zero.value, width), ..zero })
    }

    /// The mean of `count` numbers, both of 32 bits, by a multiplication with the count's reciprocal.
    pub(super) fn integer_mean(&mut self, op: &Op, sum: Signal, count: Term) -> Result<Signal> {
        let t = self.t;
        let leading = self.like(op, "ctlz", &[defined(t, t.sub(count, t.number(32, 1)))], WORD)?;
        let bits = t.sub(t.number(32, 32), leading.value);
        let numerator = t.shl(index(t, (1 << 30) + 1), t.zext(bits, 64));
        let multiplier = t.slice(t.binary(Word::Udiv, numerator, t.zext(count, 64)), 0, 32);
        let shift = t.add(t.slice(bits, 0, 8), t.number(8, 30));
        Ok(Signal { value: t.slice(scaled(t, [sum.value, multiplier, shift], false), 0, 32), ..sum })
    }

    pub(super) fn tosa_table(&mut self, op: &Op, input: &Tensor, table: &Tensor) -> Result<Value> {
        let (t, result, [length]) = (self.t, result_element(op)?, sizes_of(op, table)?);
        let interpolates = match [input.element(), table.element(), result] {
            [Scalar::Integer(8), Scalar::Integer(8), Scalar::Integer(8)] => false,
            [Scalar::Integer(16), Scalar::Integer(16), WORD] => true,
            [from, entry, to] => return Err(unmodelled(op, format!("from {from} to {to} with entries of {entry}"))),
        };
        self.common_size(op, length, index(t, if interpolates { 513 } else { 256 }));
        let sizes = self.declared(op, input.sizes())?;
        self.generated(op, result, &sizes, &mut |executor, point| {
            let element = executor.element_at(op, input, point)?;
            let key = executor.steering(element, op);
            if !interpolates {
                return executor.element_at(op, table, &[t.add(t.sext(key, 64), index(t, 128))]);
            }
            let word = |number| t.number(32, number);
            let raised = t.add(t.sext(key, 32), word(1 << 15));
            let (position, fraction) = (t.lshr(raised, word(7)), t.and(raised, word(127)));
            let mut entry = |position| executor.element_at(op, table, &[t.sext(position, 64)]);
            let ends = [entry(position)?, entry(t.add(position, word(1)))?];
            let [base, next] = ends.map(|end| t.sext(end.value, 32));
            let slope = t.sub(next, base);
            let value = t.add(t.shl(base, word(7)), t.mul(slope, fraction));
            Ok(unless(t, exceeds(t, slope, 16), computed_from(t, &ends, value)))
        })
    }
}
