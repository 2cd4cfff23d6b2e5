//! What the functions of floats are, bit by bit.
//!
//! A term holds each function as one node, which costs nothing where both sides apply it. The prover puts these definitions
//! in place of the nodes only where that leaves a claim undecided. The tests hold each against the host's arithmetic.

mod arithmetic;
mod conversion;
mod finite;
#[cfg(test)]
mod tests;

use super::format::{Encoding, Specials};
use super::{FastMath, Format, Function, Rounding};
use crate::term::{Term, Terms};

/// How much is said of arithmetic. Conversions and rounding functions are exact at every depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Nothing.
    Conversions,
    /// Its signs, and what it does with zeros, ones, infinities and NaNs. The rest is left to the function.
    SpecialValues,
    Exact,
}

/// Builds terms that read their operands in one format.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    t: &'a Terms,
    format: Format,
    encoding: Encoding,
}

impl<'a> Fields<'a> {
    /// `None` for a format that is not known bit by bit.
    pub fn new(t: &'a Terms, format: Format) -> Option<Self> {
        Some(Self { t, format, encoding: format.encoding()? })
    }

    pub fn magnitude(self, value: Term) -> Term {
        self.t.slice(value, 0, self.encoding.exponent + self.encoding.mantissa)
    }

    /// Whether the magnitude is above those bits.
    fn exceeds(self, value: Term, bits: u64) -> Term {
        let magnitude = self.magnitude(value);
        self.t.ult(self.t.number_like(magnitude, bits), magnitude)
    }

    pub fn is_nan(self, value: Term) -> Term {
        match self.encoding.specials {
            Specials::Ieee => self.exceeds(value, self.encoding.greatest() + 1),
            Specials::AllOnes | Specials::Scale => self.exceeds(value, self.encoding.greatest()),
            Specials::MinusZero => self.t.equals(value, self.encoding.nan()),
            Specials::AllFinite => self.t.truth(false),
        }
    }

    pub fn is_infinite(self, value: Term) -> Term {
        self.format.infinity().map_or(self.t.truth(false), |infinity| self.t.equals(self.magnitude(value), infinity))
    }

    /// Whether it is an infinity or a NaN.
    pub fn is_special(self, value: Term) -> Term {
        match self.encoding.specials {
            Specials::Ieee => self.exceeds(value, self.encoding.greatest()),
            _ => self.is_nan(value),
        }
    }

    pub fn is_zero(self, value: Term) -> Term {
        match self.encoding.specials {
            Specials::Scale => self.t.truth(false),
            Specials::MinusZero => self.t.equals(value, 0),
            _ => self.t.equals(self.magnitude(value), 0),
        }
    }

    pub fn is_normal(self, value: Term) -> Term {
        let (t, mantissa) = (self.t, self.encoding.mantissa);
        let is_large = if mantissa == 0 { t.truth(true) } else { self.exceeds(value, (1 << mantissa) - 1) };
        t.and(is_large, t.not(self.is_special(value)))
    }

    fn number(self, bits: u64) -> Term {
        self.t.number(self.format.width(), bits)
    }
}

impl Function {
    /// A term that equals this function of `operands`, and says more of it. It may apply the function again, for what it
    /// leaves open. Unless `has_one_nan`, that includes which NaN arithmetic gives.
    pub fn definition(self, t: &Terms, width: u32, operands: &[Term], depth: Depth, has_one_nan: bool) -> Option<Term> {
        let [from, to] = self.formats().map(|format| Fields::new(t, format).filter(|_| self.is_computed()));
        let (from, to, name, a) = (from?, to?, self.name(), operands[0]);
        let nan = || match has_one_nan {
            true => to.number(to.encoding.nan()),
            false => t.or(self.of(t, width, operands), to.number(to.encoding.nan())),
        };
        let integral = |rounding| t.ite(from.is_nan(a), nan(), from.integral(a, rounding));
        Some(match name {
            _ if self.is_open() => return (depth != Depth::Conversions).then(|| from.open(self, operands))?,
            _ if !self.room().is_empty() => {
                let plain = self.marked(FastMath::NONE);
                plain.definition(t, width, operands, depth, has_one_nan).unwrap_or_else(|| plain.of(t, width, operands))
            }
            "same" => a,
            "copysign" => t.concat(t.sign(operands[1]), from.magnitude(a)),
            "convert" => from.converted(a, to, self.rounding()),
            "sitofp" | "uitofp" => to.of_integer(a, name == "sitofp"),
            "fptosi" | "fptoui" => from.as_integer(a, name == "fptosi", width).0,
            "fitssi" | "fitsui" => from.as_integer(a, name == "fitssi", t.as_number(operands[1])? as u32).1,
            "floor" => integral(Rounding::Downward),
            "ceil" => integral(Rounding::Upward),
            "trunc" => integral(Rounding::TowardZero),
            "round" => integral(Rounding::NearestAway),
            "roundeven" => integral(Rounding::NearestEven),
            _ if depth == Depth::Conversions => return None,
            _ => {
                let (is_invalid, value) = from.arithmetic(self, operands, depth == Depth::Exact)?;
                t.ite(t.any(operands.iter().map(|&operand| from.is_nan(operand)).chain([is_invalid])), nan(), value)
            }
        })
    }
}
