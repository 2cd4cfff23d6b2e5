//! Classes, comparisons and extrema of floats, as terms over their bits.

use cgra_tv_ir::float::{Fields, Float, Format};
use cgra_tv_ir::term::{BlackBox, Term, Terms};

#[derive(Clone, Copy)]
pub(super) struct Floats<'a> {
    pub t: &'a Terms,
    pub format: Format,
}

impl Floats<'_> {
    fn boxed(self, name: &str, width: u32, operands: &[Term]) -> Term {
        self.t.float_function(name, [self.format; 2], width, operands).expect("a listed function")
    }

    pub fn is_known(self) -> bool {
        self.format.infinity().is_some()
    }

    pub fn magnitude(self, a: Term) -> Term {
        self.t.slice(a, 0, self.format.width() - 1)
    }

    pub fn is_nan(self, a: Term) -> Term {
        Fields::new(self.t, self.format).map_or_else(|| self.boxed("isnan", 1, &[a]), |fields| fields.is_nan(a))
    }

    pub fn is_infinite(self, a: Term) -> Term {
        Fields::new(self.t, self.format).map_or_else(|| self.boxed("isinf", 1, &[a]), |fields| fields.is_infinite(a))
    }

    /// `classes` is the mask of `llvm.is.fpclass`. `None` if it tells a quiet NaN from a signalling one.
    pub fn is_in_classes(self, classes: u64, a: Term) -> Option<Term> {
        let (t, has) = (self.t, |bit: usize| classes >> bit & 1 == 1);
        let fields = Fields::new(t, self.format).filter(|_| self.is_known() && has(0) == has(1))?;
        let is_subnormal = t.not(t.any([fields.is_zero(a), fields.is_normal(a), fields.is_special(a)]));
        let by_size = [fields.is_zero(a), is_subnormal, fields.is_normal(a), fields.is_infinite(a)];
        let is_listed = |(size, is_of_size): (usize, Term)| {
            t.and(is_of_size, t.ite(t.sign(a), t.truth(has(5 - size)), t.truth(has(6 + size))))
        };
        Some(t.any(by_size.into_iter().enumerate().map(is_listed).chain([t.and(t.truth(has(0)), fields.is_nan(a))])))
    }

    fn unordered(self, a: Term, b: Term) -> Term {
        self.t.or(self.is_nan(a), self.is_nan(b))
    }

    pub fn both_zero(self, a: Term, b: Term) -> Term {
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

    /// A small format without infinities is compared as `f32`, which holds all its values.
    pub fn compared(self, predicate: i64, a: Term, b: Term) -> Term {
        let is_small = !self.is_known() && Fields::new(self.t, self.format).is_some();
        let widened =
            |value| is_small.then(|| self.t.float_function("convert", [self.format, Format::F32], 32, &[value]))?;
        match (widened(a), widened(b)) {
            (Some(a), Some(b)) => Self { format: Format::F32, ..self }.compare(predicate, a, b),
            _ => self.compare(predicate, a, b),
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
    pub fn extremum(self, is_max: bool, prefers_numbers: bool, a: Term, b: Term) -> Term {
        let t = self.t;
        let ordered = t.ite(if is_max { self.precedes(a, b) } else { self.precedes(b, a) }, b, a);
        match prefers_numbers {
            true => t.ite(self.is_nan(a), b, t.ite(self.is_nan(b), a, ordered)),
            false => t.ite(self.is_nan(b), b, t.ite(self.is_nan(a), a, ordered)),
        }
    }

    /// What the fabric's bfloat16 units give. `None` if it has none for this operation.
    pub fn on_fabric(self, name: &str, a: Term, b: Term) -> Option<Term> {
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
}
