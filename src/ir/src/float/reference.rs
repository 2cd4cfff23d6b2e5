//! bfloat16 addition and multiplication, bit by bit: what the black boxes stand for.
//!
//! Results round to nearest, ties to even; subnormals are kept, and the only NaN is [`NAN`]. `lemmas` holds both,
//! for all operands, against Z3's theory of IEEE 754 or real arithmetic. A float unit is proved against them.

use super::{Float, INFINITY, NAN};
use crate::term::{Op, Term};

/// Enough for the sum of two biased exponents.
const EXPONENT_BITS: u32 = 9;
const BIAS: u64 = 127;

/// A finite number: `digits` is in [0, 2), and is scaled by 2^(`exponent` - [`BIAS`]).
#[derive(Clone, Copy)]
struct Finite {
    /// At least 1.
    exponent: Term,
    /// Of any width, with the point after the top bit. The lowest bit may stand for all that were lost below it.
    digits: Term,
}

impl Float<'_> {
    pub fn exact_sum(self, left: Term, right: Term) -> Term {
        let t = self.0;
        let swaps = t.ult(self.magnitude(left), self.magnitude(right));
        let (large, small) = (t.ite(swaps, right, left), t.ite(swaps, left, right));
        let [augend, addend] = [large, small].map(|operand| self.unpacked(operand));
        // A carry above, and the guard, round and sticky bits below.
        let padded = |digits: Term| t.zext(t.concat(digits, t.number(3, 0)), 12);
        let aligned = self.shifted_sticky(padded(addend.digits), t.sub(augend.exponent, addend.exponent));
        let subtracts = t.xor(t.sign(left), t.sign(right));
        let digits = t.ite(subtracts, t.sub(padded(augend.digits), aligned), t.add(padded(augend.digits), aligned));
        let sum = Finite { exponent: t.add(augend.exponent, t.number(EXPONENT_BITS, 1)), digits };
        let is_negative = t.ite(t.equals(digits, 0), t.and(t.sign(left), t.sign(right)), t.sign(large));
        let is_invalid = t.and(subtracts, self.is_infinite(small));
        self.result([left, right], is_invalid, is_negative, sum)
    }

    pub fn exact_product(self, left: Term, right: Term) -> Term {
        let t = self.0;
        let [a, b] = [left, right].map(|operand| self.unpacked(operand));
        let digits = t.mul(t.zext(a.digits, 16), t.zext(b.digits, 16));
        // The product is in [0, 4), so its exponent is the sum less `BIAS - 1`. Below 1, the digits move instead.
        let (sum, least) = (t.add(a.exponent, b.exponent), t.number(EXPONENT_BITS, BIAS));
        let raised = t.binary(Op::Umax, sum, least);
        let product = Finite {
            exponent: t.sub(raised, t.number(EXPONENT_BITS, BIAS - 1)),
            digits: self.shifted_sticky(digits, t.sub(raised, sum)),
        };
        let is_invalid = t
            .or(t.and(self.is_infinite(left), self.is_zero(right)), t.and(self.is_zero(left), self.is_infinite(right)));
        self.result([left, right], is_invalid, t.xor(t.sign(left), t.sign(right)), product)
    }

    fn unpacked(self, value: Term) -> Finite {
        let t = self.0;
        let field = t.zext(t.slice(value, 7, 8), EXPONENT_BITS);
        let is_normal = t.not(t.equals(field, 0));
        Finite {
            exponent: t.ite(is_normal, field, t.number(EXPONENT_BITS, 1)),
            digits: t.concat(is_normal, t.slice(value, 0, 7)),
        }
    }

    /// `digits` moved down, with the lowest bit set if a 1 fell off.
    fn shifted_sticky(self, digits: Term, distance: Term) -> Term {
        let (t, width) = (self.0, self.0.width(digits));
        let distance = t.zext(distance, width);
        let lost = t.and(digits, t.not(t.shl(t.ones(width), distance)));
        t.or(t.lshr(digits, distance), t.zext(t.not(t.equals(lost, 0)), width))
    }

    /// With the top digit set, or else with the least exponent. There are at most 16 digits.
    fn normalised(self, mut number: Finite) -> Finite {
        let (t, width) = (self.0, self.0.width(number.digits));
        for step in [8, 4, 2, 1] {
            let places = t.number(EXPONENT_BITS, step.into());
            let moves = t.and(t.equals(t.slice(number.digits, width - step, step), 0), t.ult(places, number.exponent));
            number = Finite {
                exponent: t.ite(moves, t.sub(number.exponent, places), number.exponent),
                digits: t.ite(moves, t.shl(number.digits, t.number(width, step.into())), number.digits),
            };
        }
        number
    }

    /// The 15 bits of the nearest magnitude.
    fn rounded(self, number: Finite) -> Term {
        let t = self.0;
        let Finite { exponent, digits } = self.normalised(number);
        let dropped = t.width(digits) - 8;
        let field = t.ite(t.sign(digits), exponent, t.number(EXPONENT_BITS, 0));
        let truncated = t.concat(field, t.slice(digits, dropped, 7));
        let (is_odd, has_half) = (t.bit(digits, dropped), t.bit(digits, dropped - 1));
        let has_more = t.not(t.equals(t.slice(digits, 0, dropped - 1), 0));
        // A carry out of the fraction raises the exponent, as it should.
        let nearest = t.add(truncated, t.zext(t.and(has_half, t.or(has_more, is_odd)), 16));
        t.slice(t.binary(Op::Umin, nearest, t.number(16, INFINITY)), 0, 15)
    }

    /// `finite` counts only if both operands are.
    fn result(self, [left, right]: [Term; 2], is_invalid: Term, is_negative: Term, finite: Finite) -> Term {
        let t = self.0;
        let is_infinite = t.or(self.is_infinite(left), self.is_infinite(right));
        let magnitude = t.ite(is_infinite, t.number(15, INFINITY), self.rounded(finite));
        t.ite(t.or(is_invalid, self.unordered(left, right)), t.number(16, NAN), t.concat(is_negative, magnitude))
    }
}
