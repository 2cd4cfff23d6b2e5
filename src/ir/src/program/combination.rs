//! The associative and commutative ops of a run, with their operands. Reductions are made of them.

use rustc_hash::FxHashMap;

use super::Signal;
use crate::float::Format;
use crate::term::{Op, Term, Terms};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Combiner {
    Add,
    Mul,
    And,
    Or,
    Xor,
    Smin,
    Smax,
    Umin,
    Umax,
    /// These two associate only where that is granted.
    Sum(Format),
    Product(Format),
    /// It commutes but for the payload of a NaN.
    Extremum {
        format: Format,
        is_max: bool,
        prefers_numbers: bool,
    },
}

impl Combiner {
    pub fn format(self) -> Option<Format> {
        match self {
            Self::Sum(format) | Self::Product(format) | Self::Extremum { format, .. } => Some(format),
            _ => None,
        }
    }

    /// Whether it does not matter how often an operand occurs.
    pub fn is_idempotent(self) -> bool {
        !matches!(self, Self::Add | Self::Mul | Self::Xor | Self::Sum(_) | Self::Product(_))
    }

    /// Whether every order of the operands gives one result. Otherwise each gives a result that is allowed.
    pub fn is_exact(self) -> bool {
        !matches!(self, Self::Sum(_) | Self::Product(_) | Self::Extremum { prefers_numbers: true, .. })
    }

    /// `None` for a format whose numbers are not known.
    pub fn neutral(self, t: &Terms, width: u32) -> Option<Term> {
        let float = |format: Format, value: f64| Some(t.number(width, format.encode(value)?));
        match self {
            Self::Add | Self::Or | Self::Xor | Self::Umax => Some(t.number(width, 0)),
            Self::Mul => Some(t.number(width, 1)),
            Self::And | Self::Umin => Some(t.ones(width)),
            Self::Smax => Some(t.signed_min(width)),
            Self::Smin => Some(t.not(t.signed_min(width))),
            Self::Sum(format) => float(format, -0.0),
            Self::Product(format) => float(format, 1.0),
            Self::Extremum { format, prefers_numbers: true, .. } => float(format, f64::NAN),
            Self::Extremum { format, is_max: true, .. } => float(format, f64::NEG_INFINITY),
            Self::Extremum { format, is_max: false, .. } => float(format, f64::INFINITY),
        }
    }

    /// Whether a constant is an integer, or a float that no fast-math flag rules out.
    pub fn is_finite(self, t: &Terms, constant: Term) -> bool {
        self.format().is_none() || self.number(t, constant).is_some_and(f64::is_finite)
    }

    fn number(self, t: &Terms, constant: Term) -> Option<f64> {
        self.format()?.decode(t.as_number(constant)?)
    }

    /// Whether the constant `other` changes nothing among operands of which the constant `kept` is one.
    pub fn absorbs(self, t: &Terms, kept: Term, other: Term) -> bool {
        let word = |op: Op| t.binary(op, kept, other) == kept;
        let numbers = self.number(t, kept).zip(self.number(t, other));
        let is_neutral = |constant| self.neutral(t, t.width(constant)) == Some(constant);
        match self {
            _ if is_neutral(other) => true,
            Self::Add | Self::Xor | Self::Product(_) => false,
            Self::Mul => word(Op::Mul),
            Self::And => word(Op::And),
            Self::Or => word(Op::Or),
            Self::Smin => word(Op::Smin),
            Self::Smax => word(Op::Smax),
            Self::Umin => word(Op::Umin),
            Self::Umax => word(Op::Umax),
            // A sum is -0.0 only if all its terms are.
            Self::Sum(_) => t.as_number(other) == Some(0) && !is_neutral(kept),
            Self::Extremum { is_max, .. } => {
                kept == other || numbers.is_some_and(|(kept, other)| if is_max { kept > other } else { kept < other })
            }
        }
    }
}

#[derive(Clone, Copy)]
pub struct Combination {
    pub combiner: Combiner,
    pub operands: [Signal; 2],
    /// Of the result.
    pub poison: Term,
    /// A bit for each fast-math flag but `reassoc`.
    pub flags: u8,
}

/// By the value of the result.
#[derive(Clone, Default)]
pub struct Combinations(FxHashMap<Term, Option<Combination>>);

impl Combinations {
    /// A value that two ops give with different flags counts as no combination, and so does one that was folded.
    pub fn note(&mut self, t: &Terms, value: Term, new: Combination) {
        if t.op(value).arity() > 0 && new.operands.iter().all(|operand| operand.value != value) {
            let outline = |own: &Combination| (own.combiner, own.poison, own.flags);
            self.0.entry(value).or_insert(Some(new)).take_if(|known| outline(known) != outline(&new));
        }
    }

    pub fn get(&self, value: Term) -> Option<Combination> {
        *self.0.get(&value)?
    }
}

impl Combination {
    /// With `copy` of each of its terms.
    pub fn try_map<E>(self, mut copy: impl FnMut(Term) -> Result<Term, E>) -> Result<Self, E> {
        let mut operands = self.operands;
        for operand in &mut operands {
            *operand = Signal { value: copy(operand.value)?, poison: copy(operand.poison)? };
        }
        Ok(Self { operands, poison: copy(self.poison)?, ..self })
    }
}

#[cfg(test)]
mod tests {
    use super::{Combiner, Format, Terms};

    #[test]
    fn a_positive_zero_is_absorbed_by_all_but_a_negative_one() {
        let (t, format) = (&Terms::default(), Format::named("f32").unwrap());
        let [zero, negative, one] = [0.0, -0.0, 1.0].map(|value| t.number(32, format.encode(value).unwrap()));
        let absorbs = |kept, other| Combiner::Sum(format).absorbs(t, kept, other);
        assert!(absorbs(zero, zero) && absorbs(one, zero) && absorbs(zero, negative));
        assert!(!absorbs(negative, zero) && !absorbs(one, one) && !absorbs(zero, one));
    }

    #[test]
    fn neither_zero_absorbs_the_other_in_an_extremum() {
        let (t, format) = (&Terms::default(), Format::named("f32").unwrap());
        let [zero, negative, one] = [0.0, -0.0, 1.0].map(|value| t.number(32, format.encode(value).unwrap()));
        let absorbs =
            |kept, other| Combiner::Extremum { format, is_max: true, prefers_numbers: true }.absorbs(t, kept, other);
        assert!(absorbs(one, zero) && !absorbs(zero, one) && !absorbs(zero, negative) && !absorbs(negative, zero));
    }
}
