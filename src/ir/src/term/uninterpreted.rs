//! Uninterpreted functions: a proof knows only that equal operands give equal results.

use std::hash::BuildHasher;

use super::{BlackBox, Op, Term, Terms};

/// One name stands for a separate function at each list of widths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Uninterpreted {
    /// Which of two allowed results an implementation gives: of both, and of the usual one.
    Choice,
    /// The sign and the payload of a NaN that arithmetic gives.
    Payload,
    /// One word that stands for two.
    Pair,
    /// Of a state of the whole memory and a place in it: the word there.
    Load,
    LoadIsPoison,
    /// Of a state of the whole memory, a place and a word: the next state.
    Store,
    /// A float, as a term of a sum of integers.
    Summand,
    /// Of such a sum and of a float operation: the result of that operation on all the terms.
    Total,
    /// Of the state of the outside world and a word that it is shown: its next state.
    Event,
    /// Of the state of the outside world and a number: that word of its answer.
    Response,
    /// The sign that an op with `nsz` gives to a zero: of its usual result and its operands.
    ZeroSign,
    /// A word that an op may choose freely: of a number that tells the op from others, and of an operand.
    Arbitrary,
}

impl Uninterpreted {
    pub fn name(self) -> &'static str {
        match self {
            Self::Choice => "choice",
            Self::Payload => "payload",
            Self::Pair => "pair",
            Self::Load => "load",
            Self::LoadIsPoison => "load_is_poison",
            Self::Store => "stored",
            Self::Summand => "summand",
            Self::Total => "total",
            Self::Event => "event",
            Self::Response => "response",
            Self::ZeroSign => "zero_sign",
            Self::Arbitrary => "arbitrary",
        }
    }

    pub fn arity(self) -> usize {
        match self {
            Self::Payload | Self::Summand => 1,
            Self::Pair
            | Self::Load
            | Self::LoadIsPoison
            | Self::Total
            | Self::Event
            | Self::Response
            | Self::Arbitrary => 2,
            Self::Choice | Self::Store | Self::ZeroSign => 3,
        }
    }

    /// Some function of the operands, for simulation. It confirms no counterexample.
    pub(super) fn evaluate(self, operands: [u64; 3]) -> u64 {
        std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default().hash_one((self, &operands[..self.arity()]))
    }
}

impl Terms {
    pub fn uninterpreted(&self, function: Uninterpreted, width: u32, operands: &[Term]) -> Term {
        self.make(Op::Apply(BlackBox::Uninterpreted(function)), width, operands)
    }
}
