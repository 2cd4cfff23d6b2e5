//! Division from what a PE has: a multiply for a constant divisor, and long division for any other.

use cgra_tv_dialects::design::Primitive::{self, *};
use cgra_tv_dialects::design::Value;
use cgra_tv_ir::term::{mask, to_signed};

use crate::graph::Dataflow;

/// `n / divisor` is `n * multiplier >> (word_bits + shift)`. The multiplier may have one bit more than a word.
struct Reciprocal {
    multiplier: u128,
    shift: u64,
}

impl Reciprocal {
    /// For dividends up to `greatest`. The divisor is no power of two.
    fn of(divisor: u64, greatest: u64, word_bits: u32) -> Self {
        let divisor = u128::from(divisor);
        let exact = |shift: u32| {
            // One less than the scale, which may be 2^128.
            let below_scale = u128::MAX >> (128 - word_bits - shift);
            // Rounding up does no harm while the error that it adds stays below one part.
            let excess = divisor - 1 - below_scale % divisor;
            let is_exact = excess * u128::from(greatest) <= below_scale;
            is_exact.then(|| Self { multiplier: below_scale / divisor + 1, shift: shift.into() })
        };
        (0..=word_bits).find_map(exact).expect("one more bit than a word is enough")
    }
}

impl Dataflow {
    pub(super) fn division(&mut self, primitive: Primitive, dividend: Value, divisor: Value) -> Value {
        let signed = matches!(primitive, Sdiv | Srem);
        let [a, b] = [dividend, divisor].map(|operand| if signed { self.apply(Abs, &[operand]) } else { operand });
        let greatest = if signed { 1 << (self.word_bits - 1) } else { mask(self.word_bits) };
        let [quotient, remainder] = match self.as_constant(b) {
            Some(number @ 1..) => self.by_constant(a, number, greatest),
            _ => self.long_division(a, b),
        };
        if !signed {
            return if primitive == Udiv { quotient } else { remainder };
        }
        let mut is_negative = self.with(Slt, dividend, 0);
        if primitive == Sdiv {
            let flips = match self.as_constant(divisor) {
                Some(bits) => self.constant(is_negative.network, (to_signed(bits, self.word_bits) < 0).into()),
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
        let Reciprocal { multiplier, shift } = Reciprocal::of(divisor, greatest, self.word_bits);
        let high = self.with(UmulHigh, dividend, multiplier as u64);
        let quotient = if multiplier >> self.word_bits == 0 {
            self.with(Lshr, high, shift)
        } else {
            // The bit above the word adds the dividend once more. Halving first keeps the sum in a word.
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
        for position in (0..self.word_bits.into()).rev() {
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
