//! Division from what a PE has: a multiply for a constant divisor, and long division for any other.

use cgra_tv_dialects::design::Primitive::{self, *};
use cgra_tv_dialects::design::Value;
use cgra_tv_ir::term::to_signed;

use crate::graph::Dataflow;

impl Dataflow {
    pub(super) fn division(&mut self, primitive: Primitive, dividend: Value, divisor: Value) -> Value {
        let signed = matches!(primitive, Sdiv | Srem);
        let [a, b] = [dividend, divisor].map(|operand| if signed { self.apply(Abs, &[operand]) } else { operand });
        let [quotient, remainder] = match self.as_constant(b) {
            Some(number @ 1..) => self.by_constant(a, number, if signed { 1 << 15 } else { 0xffff }),
            _ => self.long_division(a, b),
        };
        if !signed {
            return if primitive == Udiv { quotient } else { remainder };
        }
        let mut is_negative = self.with(Slt, dividend, 0);
        if primitive == Sdiv {
            let flips = match self.as_constant(divisor) {
                Some(bits) => self.constant(is_negative.network, (to_signed(bits, 16) < 0).into()),
                None => self.with(Slt, divisor, 0),
            };
            is_negative = self.binary(Xor, is_negative, flips);
        }
        let magnitude = if primitive == Sdiv { quotient } else { remainder };
        let negated = self.neg(magnitude);
        self.select(is_negative, negated, magnitude)
    }

    /// For dividends up to `greatest`.
    fn by_constant(&mut self, dividend: Value, divisor: u64, greatest: u64) -> [Value; 2] {
        if divisor.is_power_of_two() {
            return [self.with(Lshr, dividend, divisor.ilog2().into()), self.with(And, dividend, divisor - 1)];
        }
        // A reciprocal that is rounded up by `excess` is exact while the error stays below one part.
        let reciprocal = |shift: u64| (1u64 << (16 + shift)).div_ceil(divisor);
        let is_exact =
            |&shift: &u64| (reciprocal(shift) * divisor - (1 << (16 + shift))) * greatest < 1 << (16 + shift);
        let shift = (0..=16).find(is_exact).expect("17 bits of reciprocal are enough");
        let high = self.with(UmulHigh, dividend, reciprocal(shift));
        let quotient = if reciprocal(shift) >> 16 == 0 {
            self.with(Lshr, high, shift)
        } else {
            // The 17th bit adds the dividend once more. Halving first keeps the sum in a word.
            let gap = self.binary(Sub, dividend, high);
            let half_gap = self.with(Lshr, gap, 1);
            let half_sum = self.binary(Add, half_gap, high);
            self.with(Lshr, half_sum, shift - 1)
        };
        let taken = self.with(Mul, quotient, divisor.wrapping_neg());
        [quotient, self.binary(Add, dividend, taken)]
    }

    fn long_division(&mut self, dividend: Value, divisor: Value) -> [Value; 2] {
        let (zero, one) = (self.word(0), self.word(1));
        let (mut quotient, mut remainder) = (zero, dividend);
        for position in (0..16).rev() {
            let upper_part = self.with(Lshr, remainder, position);
            let fits = self.binary(Ule, divisor, upper_part);
            let (doubled, digit) = (self.binary(Add, quotient, quotient), self.select(fits, one, zero));
            quotient = self.binary(Add, doubled, digit);
            let taken = self.with(Mul, divisor, (1u64 << position).wrapping_neg());
            let reduced = self.binary(Add, remainder, taken);
            remainder = self.select(fits, reduced, remainder);
        }
        [quotient, remainder]
    }
}
