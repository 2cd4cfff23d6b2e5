//! The PE's unit that takes floats apart and puts them together.

use cgra_tv_ir::term::{Term, Terms};

use super::encoding::Helper;

const BIAS: u64 = 127;

/// The word result, the overflow flag and the operation's own bit.
pub fn compute(t: &Terms, helper: Helper, signed: bool, a: Term, b: Term) -> [Term; 3] {
    let no = t.truth(false);
    let exponent = |value| t.zext(t.slice(value, 7, 8), 16);
    let mantissa = t.zext(t.slice(a, 0, 7), 16);
    let significand = t.or(mantissa, t.number(16, 0x80));
    let power = t.sub(exponent(a), t.number(16, BIAS));
    let with_sign_of_a = |value| t.ite(t.sign(a), t.neg(value), value);
    let word = match helper {
        Helper::Mantissa => mantissa,
        Helper::AddToExponent => {
            let sum = t.add(exponent(a), b);
            return [pack(t, t.sign(a), sum, a), no, t.bit(sum, 8)];
        }
        Helper::SubExponents => {
            pack(t, t.or(t.sign(a), t.sign(b)), t.sub(t.add(exponent(a), t.number(16, BIAS)), exponent(b)), a)
        }
        Helper::ExponentToFloat => to_float(t, true, power),
        Helper::IntegerPart => {
            let shifted = t.slice(t.shl(t.zext(significand, 23), t.zext(power, 23)), 7, 16);
            return [with_sign_of_a(shifted), t.ult(t.number(16, BIAS + 15), exponent(a)), no];
        }
        Helper::FractionalPart => {
            let shifted = t.ite(t.sign(power), t.lshr(significand, t.neg(power)), t.shl(significand, power));
            with_sign_of_a(t.and(shifted, t.number(16, 0x7f)))
        }
        Helper::IntegerToFloat => to_float(t, signed, a),
    };
    [word, no, no]
}

/// A float from a sign, and the low bits of two words.
fn pack(t: &Terms, sign: Term, exponent: Term, mantissa: Term) -> Term {
    t.concat(t.concat(sign, t.slice(exponent, 0, 8)), t.slice(mantissa, 0, 7))
}

/// Truncates towards zero.
fn to_float(t: &Terms, signed: bool, value: Term) -> Term {
    let (sign, magnitude) = if signed { (t.sign(value), t.abs(value)) } else { (t.truth(false), value) };
    (0..16).fold(t.number(16, 0), |smaller, leading| {
        let mantissa = t.slice(t.concat(magnitude, t.number(7, 0)), leading as u32, 7);
        t.ite(t.bit(magnitude, leading as u32), pack(t, sign, t.number(16, BIAS + leading), mantissa), smaller)
    })
}
