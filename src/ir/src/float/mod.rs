//! Floats of any type, and the fabric's bfloat16: real arithmetic for evaluation, and bit-exact terms for all that is not a
//! black box.

pub mod approximation;
mod exact;
mod flags;
mod format;
mod function;
mod library;
pub mod reference;

use half::bf16;

use crate::term::{BlackBox, Term, Terms};

pub use exact::{Depth, Fields};
pub use flags::FastMath;
pub use format::{Format, Rounding};
pub use function::Function;

pub const SIGN: u64 = 0x8000;
pub const INFINITY: u64 = 0x7f80;
/// The one NaN that our units give.
pub const NAN: u64 = 0x7fc0;

pub fn to_f64(bits: u16) -> f64 {
    bf16::from_bits(bits).to_f64()
}

/// Rounds to nearest, ties to even, and keeps subnormals.
pub fn round(value: f32) -> u16 {
    if value.is_nan() { NAN as u16 } else { bf16::from_f32(value).to_bits() }
}

/// Rounding twice is harmless for all but `exp`: binary32 has more than twice the precision.
pub fn evaluate(function: BlackBox, left: u16, right: u16) -> u16 {
    let (a, b) = (bf16::from_bits(left).to_f32(), bf16::from_bits(right).to_f32());
    round(match function {
        BlackBox::Add => a + b,
        BlackBox::Mul => a * b,
        BlackBox::Div => a / b,
        BlackBox::Exp => f64::from(a).exp() as f32,
        BlackBox::Sqrt => a.sqrt(),
        BlackBox::Any(_) | BlackBox::Uninterpreted(_) => unreachable!("it is no unit of the fabric"),
    })
}

/// Builds terms that read their operands as bfloat16.
#[derive(Clone, Copy)]
pub struct Float<'a>(pub &'a Terms);

impl Float<'_> {
    fn magnitude(self, value: Term) -> Term {
        self.0.slice(value, 0, 15)
    }

    pub fn is_nan(self, value: Term) -> Term {
        self.0.ult(self.0.number(15, INFINITY), self.magnitude(value))
    }

    pub fn is_infinite(self, value: Term) -> Term {
        self.0.equals(self.magnitude(value), INFINITY)
    }

    pub fn is_zero(self, value: Term) -> Term {
        self.0.equals(self.magnitude(value), 0)
    }

    pub fn neg(self, value: Term) -> Term {
        self.0.xor(value, self.0.number(16, SIGN))
    }

    pub fn abs(self, value: Term) -> Term {
        self.0.and(value, self.0.number(16, !SIGN))
    }

    pub fn sub(self, left: Term, right: Term) -> Term {
        self.0.apply(BlackBox::Add, &[left, self.neg(right)])
    }

    pub fn unordered(self, left: Term, right: Term) -> Term {
        self.0.or(self.is_nan(left), self.is_nan(right))
    }

    pub fn both_zero(self, left: Term, right: Term) -> Term {
        self.0.and(self.is_zero(left), self.is_zero(right))
    }

    /// `left < right` with -0 below +0, and false for a NaN.
    pub fn precedes(self, left: Term, right: Term) -> Term {
        let t = self.0;
        let (a, b) = (self.magnitude(left), self.magnitude(right));
        let if_negative = t.or(t.not(t.sign(right)), t.ult(b, a));
        let if_positive = t.and(t.not(t.sign(right)), t.ult(a, b));
        t.and(t.not(self.unordered(left, right)), t.ite(t.sign(left), if_negative, if_positive))
    }

    /// IEEE 754's `<`.
    pub fn less(self, left: Term, right: Term) -> Term {
        self.0.and(self.precedes(left, right), self.0.not(self.equal(left, right)))
    }

    /// IEEE 754's `==`.
    pub fn equal(self, left: Term, right: Term) -> Term {
        let t = self.0;
        t.or(t.and(t.eq(left, right), t.not(self.unordered(left, right))), self.both_zero(left, right))
    }

    /// The greater operand, with -0 below +0; `left` if either is a NaN.
    pub fn max(self, left: Term, right: Term) -> Term {
        self.0.ite(self.precedes(left, right), right, left)
    }

    /// The lesser operand, with -0 below +0; `left` if either is a NaN.
    pub fn min(self, left: Term, right: Term) -> Term {
        self.0.ite(self.precedes(right, left), right, left)
    }

    /// The sign bit of `left - right`, without the black box. `lemmas` proves it exact.
    pub fn difference_is_negative(self, left: Term, right: Term) -> Term {
        self.precedes(left, right)
    }

    /// Whether `left - right` is either zero, without the black box. `lemmas` proves it exact.
    pub fn difference_is_zero(self, left: Term, right: Term) -> Term {
        self.0.and(self.equal(left, right), self.0.not(self.is_infinite(left)))
    }
}
