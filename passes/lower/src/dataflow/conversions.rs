//! Conversions between integers and bfloat16, for which the PE has no exact instruction.

use cgra_tv_dialects::design::Primitive::*;
use cgra_tv_dialects::design::Value;
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::float;

use super::wide::Lowered;
use crate::graph::Dataflow;

const FRACTION_BITS: u64 = 7;
const BIAS: u64 = 127;
/// The exponent's field of a number whose top bit is that of a word.
const WORD_EXPONENT: u64 = BIAS + 15;
/// An integer with no more values than this is looked up.
const TABLE_ENTRIES: Int = 256;

/// Rounded to nearest, and ties to even.
fn nearest(number: Int) -> u64 {
    let bits = u64::from((number as f32).to_bits());
    (bits + 0x7fff + (bits >> 16 & 1)) >> 16
}

impl Dataflow {
    pub fn float_of(&mut self, integer: &Lowered, is_signed: bool) -> Result<Value> {
        let number = self.read(integer, is_signed);
        let (&[word], Some(span)) = (&number.words[..], number.span) else {
            let message = "an integer can become a bf16 only if its range fits a word; shift or clamp it first";
            return Err(Error::bad_input(&self.origin.place, message));
        };
        if span.count() <= TABLE_ENTRIES {
            let entry = |low_bits: Int| nearest(span.low + (low_bits - span.low).rem_euclid(TABLE_ENTRIES));
            return self.look_up(&(0..TABLE_ENTRIES).map(entry).collect::<Vec<_>>(), word);
        }
        let magnitude = self.magnitude(&number).words[0];
        let float = self.float_of_natural(magnitude)?;
        let sign = self.with(And, word, if number.is_signed { float::SIGN } else { 0 });
        Ok(self.binary(Or, float, sign))
    }

    fn float_of_natural(&mut self, natural: Value) -> Result<Value> {
        // The zeros above the top bit are counted in the upper byte, or else in the lower.
        let (is_small, upper) = (self.with(Ult, natural, 256), self.with(Lshr, natural, 8));
        let lower = self.with(Add, natural, 256);
        let zeros = |position: u64| u64::from((position as u8).leading_zeros()) + position / 256 * 8;
        let position = self.select(is_small, lower, upper);
        let zeros = self.look_up(&(0..512).map(zeros).collect::<Vec<_>>(), position)?;
        let normal = self.binary(Shl, natural, zeros);
        let (digits, lost) = (self.with(Lshr, normal, 8), self.with(And, normal, 0xff));
        let (is_odd, biased) = (self.with(And, digits, 1), self.with(Add, lost, 0x7f));
        let biased = self.binary(Add, biased, is_odd);
        let (rounding, lowered) =
            (self.with(Lshr, biased, 8), self.with(Mul, zeros, (1u64 << FRACTION_BITS).wrapping_neg()));
        // The top digit, which is not stored, adds 1 to the exponent.
        let exponent = self.with(Add, lowered, (WORD_EXPONENT - 1) << FRACTION_BITS);
        let float = self.binary(Add, exponent, digits);
        let (float, is_zero) = (self.binary(Add, float, rounding), self.with(Eq, natural, 0));
        Ok(self.select(is_zero, natural, float))
    }

    /// The whole part of `float`. It is anything if `width` bits do not hold it.
    pub fn integer_of(&mut self, float: Value, is_signed: bool, width: u32) -> Lowered {
        let (shifted, raised) = (self.with(Lshr, float, FRACTION_BITS), self.with(Shl, float, 8));
        let (exponent, digits) = (self.with(And, shifted, 0xff), self.with(Or, raised, float::SIGN));
        let top = self.word(WORD_EXPONENT);
        let distance = self.binary(Sub, top, exponent);
        let whole = self.binary(Lshr, digits, distance);
        let mut magnitude = self.number(vec![whole], false);
        if width > self.word_bits {
            let (is_large, distance) = (self.binary(Ult, top, exponent), self.binary(Sub, exponent, top));
            let (digits, distance) = (self.number(vec![digits], false), self.number(vec![distance], false));
            let large =
                self.shifted_by_bits(true, &digits, &distance, (width - self.word_bits).into(), self.words_for(width));
            magnitude = self.either(is_large, &large, &magnitude);
        }
        if is_signed {
            let is_negative = self.with(Slt, float, 0);
            magnitude = self.with_sign(is_negative, &magnitude);
        }
        self.of_number(magnitude, width)
    }
}
