//! Conversions between formats, from and to integers, and rounding to a whole number.

use super::Fields;
use super::finite::{Finite, exponent, grows, is_nonzero, padded, shifted};
use crate::float::Rounding;
use crate::term::{Term, mask};

impl Fields<'_> {
    /// A format with no fewer digits takes over the sign and the payload of a NaN, if both have payloads.
    pub(super) fn converted(self, value: Term, to: Self, rounding: Rounding) -> Term {
        let (t, narrow, wide) = (self.t, self.encoding, to.encoding);
        let has_payloads = self.format.ieee().and(to.format.ieee()).is_some();
        let nan = match wide.mantissa.checked_sub(narrow.mantissa).filter(|_| has_payloads) {
            Some(added) if narrow.exponent == wide.exponent => return padded(t, value, added),
            Some(added) => {
                let payload = padded(t, t.slice(value, 0, narrow.mantissa), added);
                t.concat(t.concat(t.sign(value), t.ones(wide.exponent)), payload)
            }
            None => to.number(wide.nan()),
        };
        let number = self.unpacked(value);
        let stays_normal = narrow.exponent < wide.exponent && narrow.least() - narrow.mantissa as i32 >= wide.least();
        let finite = if has_payloads && stays_normal && narrow.mantissa <= wide.mantissa {
            // Nothing is rounded, which spares a solver much.
            let Finite { is_negative, exponent: power, digits } = number.normalised(t, None);
            let field = t.ite(t.sign(digits), t.add(power, exponent(t, wide.bias)), exponent(t, 0));
            let fraction = padded(t, t.slice(digits, 0, narrow.mantissa), wide.mantissa - narrow.mantissa);
            t.concat(t.concat(is_negative, t.slice(field, 0, wide.exponent)), fraction)
        } else if narrow.least() > wide.least() {
            to.rounded(number.normalised(t, Some(wide.least())), rounding)
        } else {
            to.rounded(number, rounding)
        };
        let converted = t.ite(self.is_infinite(value), to.beyond(number.is_negative), finite);
        t.ite(self.is_nan(value), nan, converted)
    }

    pub(super) fn of_integer(self, integer: Term, is_signed: bool) -> Term {
        let t = self.t;
        let (is_negative, digits) =
            if is_signed { (t.sign(integer), t.abs(integer)) } else { (t.truth(false), integer) };
        let number = Finite { is_negative, exponent: exponent(t, t.width(integer) as i32 - 1), digits };
        self.rounded(number.normalised(t, None), Rounding::NearestEven)
    }

    /// The whole part of `value`, or 0 if `width` bits do not hold it, and whether they do.
    pub(super) fn as_integer(self, value: Term, is_signed: bool, width: u32) -> (Term, Term) {
        let (t, number) = (self.t, self.unpacked(value));
        let digits = padded(t, number.digits, width);
        let distance = t.sub(exponent(t, t.width(digits) as i32 - 1), number.exponent);
        let whole = t.slice(shifted(t, digits, distance), 0, width);
        let has_room_for_sign = match is_signed {
            true => t.or(t.not(t.sign(whole)), t.and(number.is_negative, t.eq(whole, t.signed_min(width)))),
            false => t.or(t.not(number.is_negative), t.equals(whole, 0)),
        };
        let is_short = t.slt(number.exponent, exponent(t, width as i32));
        let fits = t.all([t.not(self.is_special(value)), is_short, has_room_for_sign]);
        (t.ite(fits, t.ite(number.is_negative, t.neg(whole), whole), t.number(width, 0)), fits)
    }

    /// `value` is no NaN. The result keeps its sign, even where it is zero.
    pub(super) fn integral(self, value: Term, rounding: Rounding) -> Term {
        let (t, encoding, is_negative, magnitude) = (self.t, self.encoding, self.t.sign(value), self.magnitude(value));
        let number = |bits: u64| t.number_like(magnitude, bits);
        let [half, one] = [-1, 0].map(|power| number(((encoding.bias + power) as u64) << encoding.mantissa));
        let rest =
            [t.truth(false), t.at_most(false, half, magnitude), t.and(is_nonzero(t, magnitude), t.ne(magnitude, half))];
        let below_one = t.ite(grows(t, rounding, is_negative, rest), one, number(0));
        // From 1 on, the fraction is some of the last bits. The bias is odd, as is the 1 that it stands for.
        let fraction = shifted(t, number(mask(encoding.mantissa)), self.unpacked(value).exponent);
        let (unit, lower) = (t.add(fraction, number(1)), t.lshr(fraction, number(1)));
        let rest = [unit, t.xor(fraction, lower), lower].map(|bits| is_nonzero(t, t.and(magnitude, bits)));
        let whole =
            t.add(t.and(magnitude, t.not(fraction)), t.ite(grows(t, rounding, is_negative, rest), unit, number(0)));
        t.concat(is_negative, t.ite(t.ult(magnitude, one), below_one, whole))
    }
}
