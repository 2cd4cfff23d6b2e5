//! Ops on floats. Signs, comparisons and extrema are exact, and arithmetic is a black box with its neutral elements.

use cgra_tv_core::float::Format;
use cgra_tv_core::term::{Term, Terms};

use super::value::defined;
use super::{Executor, Scalar};
use crate::arith::{Operation, Signal};

#[derive(Clone, Copy)]
struct Floats<'a> {
    t: &'a Terms,
    format: Format,
}

/// With one NaN for all.
pub fn canonical_nan(t: &Terms, element: Scalar, value: Term) -> Term {
    let Some((format, nan)) = element.format().and_then(|format| Some((format, format.nan()?))) else { return value };
    t.ite(Floats { t, format }.is_nan(value), t.number_like(value, nan), value)
}

impl Floats<'_> {
    fn boxed(self, name: &str, width: u32, operands: &[Term]) -> Term {
        self.t.float_function(name, [self.format; 2], width, operands).expect("a listed function")
    }

    fn is_known(self) -> bool {
        self.format.infinity().is_some()
    }

    fn magnitude(self, a: Term) -> Term {
        self.t.slice(a, 0, self.format.width() - 1)
    }

    fn is_nan(self, a: Term) -> Term {
        let above = |infinity| self.t.ult(self.t.number(self.format.width() - 1, infinity), self.magnitude(a));
        self.format.infinity().map_or_else(|| self.boxed("isnan", 1, &[a]), above)
    }

    fn unordered(self, a: Term, b: Term) -> Term {
        self.t.or(self.is_nan(a), self.is_nan(b))
    }

    fn both_zero(self, a: Term, b: Term) -> Term {
        self.t.and(self.t.equals(self.magnitude(a), 0), self.t.equals(self.magnitude(b), 0))
    }

    /// With -0 below +0. Neither is a NaN.
    fn precedes(self, a: Term, b: Term) -> Term {
        let t = self.t;
        let rank = |value: Term| t.ite(t.sign(value), t.not(value), t.xor(value, t.signed_min(t.width(value))));
        t.ult(rank(a), rank(b))
    }

    fn less(self, a: Term, b: Term) -> Term {
        let t = self.t;
        if self.is_known() {
            t.and(self.precedes(a, b), t.not(t.or(self.unordered(a, b), self.both_zero(a, b))))
        } else {
            self.boxed("less", 1, &[a, b])
        }
    }

    fn equal(self, a: Term, b: Term) -> Term {
        let t = self.t;
        if self.is_known() {
            t.or(t.and(t.eq(a, b), t.not(self.is_nan(a))), self.both_zero(a, b))
        } else {
            self.boxed("equal", 1, &[a, b])
        }
    }

    fn compare(self, predicate: i64, a: Term, b: Term) -> Term {
        let t = self.t;
        match predicate {
            0 => t.truth(false),
            1 => self.equal(a, b),
            2 => self.less(b, a),
            3 => t.or(self.less(b, a), self.equal(a, b)),
            4 => self.less(a, b),
            5 => t.or(self.less(a, b), self.equal(a, b)),
            6 => t.or(self.less(a, b), self.less(b, a)),
            7 => t.not(self.unordered(a, b)),
            8..=13 => t.or(self.unordered(a, b), self.compare(predicate - 7, a, b)),
            14 => self.unordered(a, b),
            _ => t.truth(true),
        }
    }

    /// A NaN is handed on as it came, unless `prefers_numbers`.
    fn extremum(self, is_max: bool, prefers_numbers: bool, a: Term, b: Term) -> Term {
        let t = self.t;
        let ordered = t.ite(if is_max { self.precedes(a, b) } else { self.precedes(b, a) }, b, a);
        match prefers_numbers {
            true => t.ite(self.is_nan(a), b, t.ite(self.is_nan(b), a, ordered)),
            false => t.ite(self.is_nan(b), b, t.ite(self.is_nan(a), a, ordered)),
        }
    }

    /// The operand that an operation with a neutral element leaves.
    fn unchanged(self, name: &str, a: Term, b: Term) -> Option<Term> {
        let neutral = match name {
            "add" => -0.0,
            "sub" => 0.0,
            "mul" | "div" => 1.0,
            _ => return None,
        };
        let neutral = self.t.number_like(a, self.format.encode(neutral)?);
        if b == neutral { Some(a) } else { (a == neutral && ["add", "mul"].contains(&name)).then_some(b) }
    }
}

impl Executor<'_> {
    /// The poison is the op's own. `None` for an op that has no meaning here.
    pub(super) fn float(
        &mut self,
        operation: &Operation,
        operands: &[Term],
        [source, result]: [Scalar; 2],
    ) -> Option<Signal> {
        let formats = [source.format().or(result.format())?, result.format().or(source.format())?];
        let (t, width, a, b) = (self.t, result.width(), operands[0], operands[operands.len() - 1]);
        let (f, sign) = (Floats { t, format: formats[0] }, t.signed_min(width));
        let name = match operation.name {
            "extf" | "truncf" => "convert",
            name @ ("erf" | "cmpf" | "isinf") => name,
            name => name.strip_suffix('f').unwrap_or(name),
        };
        let is_infinite = || Some(t.equals(f.magnitude(a), f.format.infinity()?));
        let value = match name {
            "cmpf" => f.compare(operation.predicate?, a, b),
            "isnan" => f.is_nan(a),
            "isinf" => is_infinite()?,
            "isfinite" => t.not(t.or(f.is_nan(a), is_infinite()?)),
            "neg" if f.is_known() => t.xor(a, sign),
            "abs" if f.is_known() => t.and(a, t.not(sign)),
            "copysign" if f.is_known() => t.concat(t.sign(b), f.magnitude(a)),
            "maximum" | "minimum" | "maxnum" | "minnum" if f.is_known() => {
                let prefers_numbers = name.ends_with("num");
                let may_be_either = t.all([t.truth(prefers_numbers), self.guard.holds, f.both_zero(a, b), t.ne(a, b)]);
                self.latitude = t.or(self.latitude, may_be_either);
                f.extremum(name.starts_with("max"), prefers_numbers, a, b)
            }
            "fptosi" | "fptoui" => {
                let fits =
                    t.float_function(&name.replace("fpto", "fits"), formats, 1, &[a, t.number(32, width.into())])?;
                return Some(Signal { value: t.float_function(name, formats, width, &[a])?, poison: t.not(fits) });
            }
            "rsqrt" if f.is_known() => {
                let one = t.number(width, formats[0].encode(1.0)?);
                t.float_function("div", formats, width, &[one, t.float_function("sqrt", formats, width, &[a])?])?
            }
            _ => f.unchanged(name, a, b).or_else(|| t.float_function(name, formats, width, operands))?,
        };
        Some(defined(t, value))
    }
}
