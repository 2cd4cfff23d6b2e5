//! Division of numbers that may take several words.

use cgra_tv_dialects::design::Primitive::*;
use cgra_tv_ir::affine::{Int, Span};

use super::numbers::Number;
use super::ranges::{MAX_SPAN_BITS, bits_for, point};
use crate::graph::Dataflow;

impl Dataflow {
    /// The quotient, rounded towards zero, and the remainder. `None` unless both fit a word, or the divisor is a constant.
    pub fn divided(&mut self, dividend: &Number, divisor: &Number) -> Option<[Number; 2]> {
        let (a, b) = (self.magnitude(dividend), self.magnitude(divisor));
        let [quotient, remainder] = self.naturals_divided(&a, &b)?;
        let (a_is_negative, b_is_negative) = (self.is_negative(dividend), self.is_negative(divisor));
        let signs_differ = self.binary(Xor, a_is_negative, b_is_negative);
        Some([self.with_sign(signs_differ, &quotient), self.with_sign(a_is_negative, &remainder)])
    }

    /// A quotient that is rounded up, or else down.
    pub fn rounded(&mut self, is_up: bool, dividend: &Number, divisor: &Number) -> Option<Number> {
        let ([quotient, remainder], zero) = (self.divided(dividend, divisor)?, self.constant_number(0));
        let (a_is_negative, b_is_negative) = (self.is_negative(dividend), self.is_negative(divisor));
        let (signs_differ, is_exact) =
            (self.binary(Xor, a_is_negative, b_is_negative), self.are_equal(&remainder, &zero));
        let is_rounded_so = if is_up { signs_differ } else { self.not(signs_differ) };
        let (stays, step) =
            (self.binary(Or, is_exact, is_rounded_so), self.constant_number(if is_up { 1 } else { -1 }));
        let step = self.either(stays, &zero, &step);
        Some(self.sum(Add, &quotient, &step, quotient.words.len() + 1))
    }

    fn naturals_divided(&mut self, dividend: &Number, divisor: &Number) -> Option<[Number; 2]> {
        let constant = divisor.as_constant().filter(|&constant| constant > 0);
        if let Some(power) = constant.filter(|constant| constant.count_ones() == 1) {
            return Some(self.cut(dividend, power.ilog2()));
        }
        let (greatest, count) = (dividend.span?.high, dividend.words.len());
        let quotients = Span { low: 0, high: greatest / constant.unwrap_or(1) };
        if let ([a], [b]) = (&dividend.words[..], &divisor.words[..]) {
            let (quotient, remainder) = (self.binary(Udiv, *a, *b), self.binary(Urem, *a, *b));
            return Some([self.sized(vec![quotient], Some(quotients)), self.number(vec![remainder], false)]);
        }
        let constant = constant?;
        // Long division takes so many more bits of the dividend in a step, and still divides a word.
        let digit_bits = self.word_bits.saturating_sub(bits_for(point(constant - 1)));
        let [quotient, remainder] = if 4 * digit_bits >= self.word_bits {
            let bits = bits_for(point(greatest)).saturating_sub(self.word_bits).clamp(1, digit_bits);
            let [upper, digit] = self.cut(dividend, bits);
            let [upper_quotient, carried] = self.naturals_divided(&upper, divisor)?;
            let rest = self.appended(&carried, &digit, bits, 1);
            let [lower_quotient, remainder] = self.naturals_divided(&rest, divisor)?;
            [self.appended(&upper_quotient, &lower_quotient, bits, count), remainder]
        } else {
            let quotient = self.by_reciprocal(dividend, constant, greatest)?;
            let taken = self.product(&quotient, divisor, divisor.words.len());
            let remainder = self.sum(Sub, dividend, &taken, divisor.words.len());
            [quotient, remainder]
        };
        let remainders = Span { low: 0, high: constant - 1 };
        Some([self.within(&quotient, Some(quotients), count), self.within(&remainder, Some(remainders), count)])
    }

    /// What lies above the low `bits` of a natural number, and those.
    fn cut(&mut self, number: &Number, bits: u32) -> [Number; 2] {
        let mask = self.constant_number((1 << bits) - 1);
        [self.shifted_right(number, bits), self.bitwise(And, number, &mask)]
    }

    fn appended(&mut self, upper: &Number, lower: &Number, bits: u32, limit: usize) -> Number {
        let raised = self.shifted_left(upper, bits, limit);
        self.sum(Add, &raised, lower, limit)
    }

    /// `None` if the product would be too large to keep its range.
    fn by_reciprocal(&mut self, dividend: &Number, divisor: Int, greatest: Int) -> Option<Number> {
        // Rounding the reciprocal up does no harm while the error that it adds stays below one part.
        let is_exact = |shift: &u32| {
            (-Int::pow(2, *shift)).rem_euclid(divisor).checked_mul(greatest).is_some_and(|error| error >> shift == 0)
        };
        let shift = (0..MAX_SPAN_BITS).find(is_exact)?;
        let reciprocal = self.constant_number(((1 << shift) + divisor - 1) / divisor);
        let product = self.product(dividend, &reciprocal, dividend.words.len() + reciprocal.words.len());
        Some(self.shifted_right(&product, shift))
    }
}
