//! Ops on floats. Signs, comparisons and extrema are exact, and arithmetic is a black box with its neutral elements.

use cgra_tv_ir::float::{Float, Format, Function};
use cgra_tv_ir::program::{Scalar, Signal, defined};
use cgra_tv_ir::term::{BlackBox, Term, Terms};

use super::{Choosing, Executor};
use crate::arith::{Operation, flags};
use crate::ir::Op;

#[derive(Clone, Copy)]
struct Floats<'a> {
    t: &'a Terms,
    format: Format,
}

pub(super) fn is_nan(t: &Terms, format: Format, value: Term) -> Term {
    Floats { t, format }.is_nan(value)
}

pub fn fast_math_flags(op: &Op) -> impl Iterator<Item = &str> {
    flags(op, "fastmath").chain(flags(op, "fastmathFlags"))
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

    /// What the fabric's bfloat16 units give. `None` if it has none for this operation.
    fn on_fabric(self, name: &str, a: Term, b: Term) -> Option<Term> {
        let t = self.t;
        Some(match name {
            _ if self.format.name() != "bf16" => return None,
            "add" => t.apply(BlackBox::Add, &[a, b]),
            "sub" => Float(t).sub(a, b),
            "mul" => t.apply(BlackBox::Mul, &[a, b]),
            "div" => t.apply(BlackBox::Div, &[a, b]),
            "exp" => t.apply(BlackBox::Exp, &[a]),
            "sqrt" => t.apply(BlackBox::Sqrt, &[a]),
            _ => return None,
        })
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
                let usual = f.extremum(name.starts_with("max"), prefers_numbers, a, b);
                let are_opposite_zeros = t.all([t.truth(prefers_numbers), f.both_zero(a, b), t.ne(a, b)]);
                let chosen = self.either_of(are_opposite_zeros, usual, [a, b]);
                self.with_any_payload(formats[1], chosen)
            }
            _ if self.choosing == Choosing::Fabric => f.on_fabric(name, a, b)?,
            "fptosi" | "fptoui" => {
                let fits =
                    t.float_function(&name.replace("fpto", "fits"), formats, 1, &[a, t.number(32, width.into())])?;
                return Some(Signal { value: t.float_function(name, formats, width, &[a])?, poison: t.not(fits) });
            }
            "rsqrt" if f.is_known() => {
                let operands =
                    [t.number(width, formats[0].encode(1.0)?), self.applied("sqrt", formats, width, &[a], true)?];
                self.applied("div", formats, width, &operands, true)?
            }
            _ => {
                let kinds = if self.may_regroup { &mut self.flagged } else { &mut self.unflagged };
                kinds.sums |= ["add", "sub"].contains(&name);
                kinds.products |= name == "mul";
                match f.unchanged(name, a, b) {
                    Some(operand) => self.with_any_payload(formats[1], operand),
                    None => self.applied(name, formats, width, operands, false)?,
                }
            }
        };
        Some(defined(t, value))
    }

    /// `is_inexact` says that its last bits are open, as those of a library's function always are.
    fn applied(
        &mut self,
        name: &str,
        formats: [Format; 2],
        width: u32,
        operands: &[Term],
        is_inexact: bool,
    ) -> Option<Term> {
        let (t, function) = (self.t, Function::named(self.t, name, formats, width, operands)?);
        let value = t.float_function(name, formats, width, operands)?;
        let is_open = is_inexact || function.is_from_library();
        // A counterexample must know that this constant is not exact.
        if is_open && self.choosing == Choosing::Usual {
            return Some(t.unfolded(function, width, operands));
        } else if !t.is_constant(value) {
            return Some(value);
        }
        self.finish.has_choices |= is_open;
        Some(self.with_any_payload(formats[1], value))
    }
}
