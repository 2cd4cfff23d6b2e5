//! Finite numbers as a sign, an exponent and digits: the operations on them, and rounding.

use super::Fields;
use crate::float::Rounding;
use crate::float::format::Specials;
use crate::term::{Op, Term, Terms};

/// Enough for the exponent of any product or quotient, with its sign.
pub const EXPONENT_BITS: u32 = 14;
/// Below the exponent of any number that is not zero.
const EXPONENT_OF_ZERO: i32 = -3000;

/// `digits` is in [0, 2), and is scaled by 2^`exponent`.
#[derive(Clone, Copy)]
pub struct Finite {
    pub is_negative: Term,
    pub exponent: Term,
    /// Of any width, with the point after the top bit. The lowest bit may stand for all that were lost below it.
    pub digits: Term,
}

pub fn exponent(t: &Terms, value: i32) -> Term {
    t.number(EXPONENT_BITS, i64::from(value) as u64)
}

/// `word` moved down by `distance`, which has the width of an exponent and no sign.
pub fn shifted(t: &Terms, word: Term, distance: Term) -> Term {
    t.lshr(word, as_distance(t, distance, t.width(word)))
}

fn as_distance(t: &Terms, distance: Term, width: u32) -> Term {
    let limited = t.binary(Op::Umin, distance, exponent(t, width as i32));
    t.zext(t.slice(limited, 0, width.ilog2() + 1), width)
}

/// The same, with the lowest bit set if a 1 fell off.
fn shifted_sticky(t: &Terms, word: Term, distance: Term) -> Term {
    let width = t.width(word);
    let lost = t.and(word, t.not(t.shl(t.ones(width), as_distance(t, distance, width))));
    t.or(shifted(t, word, distance), t.zext(is_nonzero(t, lost), width))
}

pub fn is_nonzero(t: &Terms, word: Term) -> Term {
    t.not(t.equals(word, 0))
}

/// `word` with `count` zeros below it.
pub fn padded(t: &Terms, word: Term, count: u32) -> Term {
    if count == 0 { word } else { t.concat(word, t.number(count, 0)) }
}

/// Whether a magnitude grows, given its last digit, the next one, and whether any after that is set.
pub fn grows(t: &Terms, rounding: Rounding, is_negative: Term, [is_odd, has_half, has_more]: [Term; 3]) -> Term {
    match rounding {
        Rounding::NearestEven => t.and(has_half, t.or(has_more, is_odd)),
        Rounding::NearestAway => has_half,
        Rounding::Downward => t.and(is_negative, t.or(has_half, has_more)),
        Rounding::Upward => t.and(t.not(is_negative), t.or(has_half, has_more)),
        Rounding::TowardZero => t.truth(false),
    }
}

impl Finite {
    fn either(t: &Terms, condition: Term, then: Self, otherwise: Self) -> Self {
        Self {
            is_negative: t.ite(condition, then.is_negative, otherwise.is_negative),
            exponent: t.ite(condition, then.exponent, otherwise.exponent),
            digits: t.ite(condition, then.digits, otherwise.digits),
        }
    }

    /// With the top digit set, as far as the exponent can fall without passing `least`.
    pub fn normalised(mut self, t: &Terms, least: Option<i32>) -> Self {
        let width = t.width(self.digits);
        for step in (0..8).rev().map(|power| 1 << power).filter(|&step| step < width) {
            let lowered = t.sub(self.exponent, exponent(t, step as i32));
            let has_room = least.map_or(t.truth(true), |least| t.at_most(true, exponent(t, least), lowered));
            let moves = t.and(t.equals(t.slice(self.digits, width - step, step), 0), has_room);
            let digits = padded(t, t.slice(self.digits, 0, width - step), step);
            self = Self::either(t, moves, Self { exponent: lowered, digits, ..self }, self);
        }
        self
    }

    /// Both have as many digits. The one with the greater exponent has its top digit set.
    pub fn plus(self, t: &Terms, other: Self) -> Self {
        let is_less = t.ite(
            t.eq(self.exponent, other.exponent),
            t.ult(self.digits, other.digits),
            t.slt(self.exponent, other.exponent),
        );
        let (large, small) = (Self::either(t, is_less, other, self), Self::either(t, is_less, self, other));
        // A carry above, and the guard, round and sticky bits below.
        let [augend, addend] = [large, small].map(|own| t.zext(padded(t, own.digits, 3), t.width(own.digits) + 4));
        let aligned = shifted_sticky(t, addend, t.sub(large.exponent, small.exponent));
        let digits = t.ite(t.xor(self.is_negative, other.is_negative), t.sub(augend, aligned), t.add(augend, aligned));
        Self {
            is_negative: t.ite(t.equals(digits, 0), t.and(self.is_negative, other.is_negative), large.is_negative),
            exponent: t.add(large.exponent, exponent(t, 1)),
            digits,
        }
    }

    /// Both have as many digits, here and below.
    pub fn times(self, t: &Terms, other: Self) -> Self {
        let width = 2 * t.width(self.digits);
        Self {
            is_negative: t.xor(self.is_negative, other.is_negative),
            exponent: t.add(t.add(self.exponent, other.exponent), exponent(t, 1)),
            digits: t.mul(t.zext(self.digits, width), t.zext(other.digits, width)),
        }
    }

    pub fn times_plus(self, t: &Terms, factor: Self, addend: Self) -> Self {
        let addend = Self { digits: padded(t, addend.digits, t.width(addend.digits)), ..addend };
        let [product, addend] = [self.times(t, factor), addend].map(|number| {
            let normal = number.normalised(t, None);
            let exponent = t.ite(t.sign(normal.digits), normal.exponent, exponent(t, EXPONENT_OF_ZERO));
            Self { exponent, ..normal }
        });
        product.plus(t, addend)
    }

    /// `other` is not zero.
    pub fn over(self, t: &Terms, other: Self) -> Self {
        let ([a, b], count) = ([self, other].map(|number| number.normalised(t, None)), t.width(self.digits));
        let (dividend, divisor) = (padded(t, a.digits, count + 2), t.zext(b.digits, 2 * count + 2));
        let quotient = t.slice(t.binary(Op::Udiv, dividend, divisor), 0, count + 3);
        Self {
            is_negative: t.xor(a.is_negative, b.is_negative),
            exponent: t.sub(a.exponent, b.exponent),
            digits: t.concat(quotient, is_nonzero(t, t.binary(Op::Urem, dividend, divisor))),
        }
    }

    /// Of the magnitude, digit by digit.
    pub fn root(self, t: &Terms) -> Self {
        let (normal, count) = (self.normalised(t, None), t.width(self.digits));
        let width = 2 * count + 2;
        let power = |place: u32| t.zext(padded(t, t.truth(true), place), width);
        let [even, odd] = [1, 2].map(|places| t.zext(padded(t, normal.digits, count + places), width));
        let (mut rest, mut root) = (t.ite(t.bit(normal.exponent, 0), odd, even), t.number(width, 0));
        for place in (0..=count).rev() {
            let trial = t.or(t.shl(root, t.number(width, (place + 1).into())), power(2 * place));
            let fits = t.at_most(false, trial, rest);
            (rest, root) = (t.ite(fits, t.sub(rest, trial), rest), t.ite(fits, t.or(root, power(place)), root));
        }
        Self {
            exponent: t.ashr(normal.exponent, exponent(t, 1)),
            digits: t.concat(t.slice(root, 0, count + 1), is_nonzero(t, rest)),
            ..normal
        }
    }
}

impl Fields<'_> {
    /// It means nothing for an infinity or a NaN.
    pub(super) fn unpacked(self, value: Term) -> Finite {
        let (t, encoding) = (self.t, self.encoding);
        let field = t.zext(t.slice(value, encoding.mantissa, encoding.exponent), EXPONENT_BITS);
        let (unbiased, is_normal) = (t.sub(field, exponent(t, encoding.bias)), is_nonzero(t, field));
        match encoding.specials {
            Specials::Scale => Finite { is_negative: t.truth(false), exponent: unbiased, digits: t.truth(true) },
            _ => Finite {
                is_negative: t.sign(value),
                exponent: t.ite(is_normal, unbiased, exponent(t, encoding.least())),
                digits: t.concat(is_normal, t.slice(value, 0, encoding.mantissa)),
            },
        }
    }

    pub(super) fn nearest(self, number: Finite) -> Term {
        self.rounded(number.normalised(self.t, Some(self.encoding.least())), Rounding::NearestEven)
    }

    /// `number` is zero, or has its top digit set, or has no exponent above the least.
    pub(super) fn rounded(self, number: Finite, rounding: Rounding) -> Term {
        let (t, encoding, is_negative) = (self.t, self.encoding, number.is_negative);
        let (mantissa, least) = (encoding.mantissa, exponent(t, encoding.least()));
        let raised = t.binary(Op::Smax, number.exponent, least);
        let digits = padded(t, number.digits, (mantissa + 3).saturating_sub(t.width(number.digits)));
        let digits = shifted_sticky(t, digits, t.sub(raised, number.exponent));
        let (dropped, width) = (t.width(digits) - mantissa - 1, encoding.exponent + mantissa + 1);
        let rest = [t.bit(digits, dropped), t.bit(digits, dropped - 1), is_nonzero(t, t.slice(digits, 0, dropped - 1))];
        let field = t.ite(t.sign(digits), t.add(raised, exponent(t, encoding.bias)), exponent(t, 0));
        let truncated = t.concat(
            t.zext(t.slice(field, 0, encoding.exponent), encoding.exponent + 1),
            t.slice(digits, dropped, mantissa),
        );
        // A carry out of the fraction raises the exponent, as it should.
        let magnitude = t.add(truncated, t.zext(grows(t, rounding, is_negative, rest), width));
        let overflows = t.or(
            is_nonzero(t, t.lshr(field, exponent(t, encoding.exponent as i32))),
            t.ult(self.number(encoding.greatest()), magnitude),
        );
        let has_sign = match encoding.specials {
            Specials::MinusZero => t.and(is_negative, is_nonzero(t, magnitude)),
            _ => is_negative,
        };
        let greatest = t.concat(is_negative, t.number(width - 1, encoding.greatest()));
        let beyond = t.ite(grows(t, rounding, is_negative, [t.truth(true); 3]), self.beyond(is_negative), greatest);
        t.ite(overflows, beyond, t.concat(has_sign, self.magnitude(magnitude)))
    }

    /// What an infinity is converted to.
    pub(super) fn beyond(self, is_negative: Term) -> Term {
        self.t.ite(is_negative, self.number(self.encoding.beyond(true)), self.number(self.encoding.beyond(false)))
    }
}
