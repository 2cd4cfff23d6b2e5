//! Arithmetic in a format of IEEE 754: its special values, around a core that is exact or is left to the function.

use super::Fields;
use crate::float::Function;
use crate::term::{Op, Term};

impl Fields<'_> {
    fn absolute(self, value: Term) -> Term {
        self.t.concat(self.t.truth(false), self.magnitude(value))
    }

    fn infinite_magnitude(self) -> Term {
        self.magnitude(self.number(self.encoding.beyond(false)))
    }

    fn has_magnitude_one(self, value: Term) -> Term {
        self.t.equals(self.magnitude(value), (self.encoding.bias as u64) << self.encoding.mantissa)
    }

    /// `function` of operands that give no NaN. Its factors commute.
    fn opaque(self, function: Function, operands: &[Term]) -> Term {
        let (t, value) = (self.t, self.applied(function, operands));
        t.concat(t.sign(value), t.binary(Op::Umin, self.magnitude(value), self.infinite_magnitude()))
    }

    fn applied(self, function: Function, operands: &[Term]) -> Term {
        let (t, width) = (self.t, self.format.width());
        match *operands {
            [a, b, c] => function.of(t, width, &[t.binary(Op::Umin, a, b), t.binary(Op::Umax, a, b), c]),
            _ => function.of(t, width, operands),
        }
    }

    /// All that holds of a sum or a product whatever its flags make of it: it hands on a NaN, and is not finite if an operand
    /// is not.
    pub(super) fn open(self, function: Function, operands: &[Term]) -> Option<Term> {
        if !["add", "mul", "fma"].contains(&function.name()) {
            return None;
        }
        let (t, zero) = (self.t, self.number(0));
        let of_operand = |&operand: &Term| {
            let infinity = t.ite(self.is_special(operand), self.number(self.encoding.beyond(false)), zero);
            t.ite(self.is_nan(operand), self.number(self.encoding.nan()), infinity)
        };
        Some(operands.iter().map(of_operand).fold(self.applied(function, operands), |value, bits| t.or(value, bits)))
    }

    /// Whether operands that are no NaNs give one, and the result if they do not.
    pub(super) fn arithmetic(self, function: Function, operands: &[Term], is_exact: bool) -> Option<(Term, Term)> {
        let (t, a, b) = (self.t, operands[0], operands[1 % operands.len()]);
        let (is_zero, is_infinite) = (|value| self.is_zero(value), |value| self.is_infinite(value));
        let (x, y, signs_differ) = (self.unpacked(a), self.unpacked(b), t.xor(t.sign(a), t.sign(b)));
        let (infinity, zero) = (self.infinite_magnitude(), self.magnitude(self.number(0)));
        let is_zero_times_infinity = t.or(t.and(is_zero(a), is_infinite(b)), t.and(is_infinite(a), is_zero(b)));
        let is_either_infinite = t.or(is_infinite(a), is_infinite(b));
        // The magnitude of a product or a quotient, whose operands' signs do not matter.
        let scaled = || {
            let opaque = self.magnitude(self.opaque(function, &[self.absolute(a), self.absolute(b)]));
            t.ite(self.has_magnitude_one(b), self.magnitude(a), opaque)
        };
        Some(match function.name() {
            "add" => {
                let large = t.ite(t.ult(self.magnitude(a), self.magnitude(b)), b, a);
                let finite = if is_exact { self.nearest(x.plus(t, y)) } else { self.opaque_sum(function, a, b, large) };
                (t.all([is_infinite(a), is_infinite(b), signs_differ]), t.ite(is_either_infinite, large, finite))
            }
            "mul" => {
                let core = match is_exact {
                    true => self.magnitude(self.nearest(x.times(t, y))),
                    false => t.ite(self.has_magnitude_one(a), self.magnitude(b), scaled()),
                };
                let finite = t.ite(t.or(is_zero(a), is_zero(b)), zero, core);
                (is_zero_times_infinity, t.concat(signs_differ, t.ite(is_either_infinite, infinity, finite)))
            }
            "div" => {
                let core = if is_exact { self.magnitude(self.nearest(x.over(t, y))) } else { scaled() };
                let finite = t.ite(t.or(is_zero(a), is_infinite(b)), zero, core);
                let magnitude = t.ite(t.or(is_infinite(a), is_zero(b)), infinity, finite);
                let is_invalid = t.or(t.and(is_zero(a), is_zero(b)), t.and(is_infinite(a), is_infinite(b)));
                (is_invalid, t.concat(signs_differ, magnitude))
            }
            "rem" => {
                let core = self.magnitude(self.opaque(function, &[self.absolute(a), self.absolute(b)]));
                let is_small = t.ult(self.magnitude(a), self.magnitude(b));
                (t.or(is_infinite(a), is_zero(b)), t.ite(is_small, a, t.concat(t.sign(a), core)))
            }
            "sqrt" => {
                let core = if is_exact { self.nearest(x.root(t)) } else { self.opaque(function, operands) };
                (t.and(t.sign(a), t.not(is_zero(a))), t.ite(t.or(is_zero(a), is_infinite(a)), a, self.absolute(core)))
            }
            "fma" => {
                let c = operands[2];
                let core = match is_exact {
                    true => self.nearest(x.times_plus(t, y, self.unpacked(c))),
                    false => self.opaque(function, operands),
                };
                let cancels = t.all([is_either_infinite, is_infinite(c), t.xor(signs_differ, t.sign(c))]);
                let value = t.ite(is_either_infinite, t.concat(signs_differ, infinity), t.ite(is_infinite(c), c, core));
                (t.or(is_zero_times_infinity, cancels), value)
            }
            _ => return None,
        })
    }

    /// Of finite operands, of which `large` has the greater magnitude. Negating both negates it.
    fn opaque_sum(self, function: Function, a: Term, b: Term, large: Term) -> Term {
        let t = self.t;
        let mirrored = [a, b].map(|value| t.concat(t.xor(t.sign(value), t.sign(large)), self.magnitude(value)));
        let sum = t.concat(t.sign(large), self.magnitude(self.opaque(function, &mirrored)));
        let cancels = t.eq(a, t.xor(b, t.signed_min(self.format.width())));
        t.ite(cancels, self.number(0), t.ite(t.or(self.is_zero(a), self.is_zero(b)), large, sum))
    }
}
