//! The operators of terms. Those that SMT-LIB has mean what they mean there.

use serde::{Deserialize, Serialize};

/// A function that proofs know nothing about, except whether it commutes.
/// Evaluation gives it its real bfloat16 meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum BlackBox {
    Add,
    Mul,
    Div,
    Exp,
    Sqrt,
    /// Of any float type. The others are the fabric's, in bfloat16.
    Any(crate::float::Function),
    /// Without a real meaning.
    Uninterpreted(super::Uninterpreted),
}

impl BlackBox {
    pub fn name(self) -> &'static str {
        match self {
            Self::Add => "bf16_add",
            Self::Mul => "bf16_mul",
            Self::Div => "bf16_div",
            Self::Exp => "bf16_exp",
            Self::Sqrt => "bf16_sqrt",
            Self::Any(function) => function.name(),
            Self::Uninterpreted(function) => function.name(),
        }
    }

    pub fn arity(self) -> usize {
        match self {
            Self::Add | Self::Mul | Self::Div => 2,
            Self::Exp | Self::Sqrt => 1,
            Self::Any(function) => function.arity(),
            Self::Uninterpreted(function) => function.arity(),
        }
    }
}

/// Truth values are bit vectors of width 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    Const(u64),
    /// A constant of more than 64 bits, by its number in the store.
    WideConst(u32),
    Var(u32),
    Not,
    And,
    Or,
    Xor,
    Add,
    Sub,
    Mul,
    Udiv,
    Urem,
    Sdiv,
    Srem,
    Shl,
    Lshr,
    Ashr,
    Umin,
    Umax,
    Smin,
    Smax,
    Eq,
    Ult,
    Slt,
    Ite,
    /// The first operand is the high part.
    Concat,
    Extract {
        low: u32,
    },
    Zext,
    Sext,
    /// A constant table, by its number in the store, at the operand.
    Lookup(u32),
    Read,
    Write,
    #[serde(skip)]
    Apply(BlackBox),
}

impl Op {
    pub fn arity(self) -> usize {
        match self {
            Self::Const(_) | Self::WideConst(_) | Self::Var(_) => 0,
            Self::Not | Self::Extract { .. } | Self::Zext | Self::Sext | Self::Lookup(_) => 1,
            Self::Ite | Self::Write => 3,
            Self::Apply(function) => function.arity(),
            _ => 2,
        }
    }

    pub fn commutes(self) -> bool {
        self.is_lattice()
            || matches!(self, Self::Apply(BlackBox::Any(function)) if function.commutes())
            || matches!(self, Self::Xor | Self::Add | Self::Mul | Self::Eq | Self::Apply(BlackBox::Add | BlackBox::Mul))
    }

    /// Whether evaluation gives it its real meaning.
    pub fn is_computed(self) -> bool {
        match self {
            Self::Apply(BlackBox::Any(function)) => function.is_computed(),
            Self::Apply(BlackBox::Uninterpreted(_)) => false,
            _ => true,
        }
    }

    /// Associative, commutative and idempotent: only the set of operands matters.
    pub fn is_lattice(self) -> bool {
        self.is_min_or_max() || matches!(self, Self::And | Self::Or)
    }

    pub fn is_min_or_max(self) -> bool {
        matches!(self, Self::Umin | Self::Umax | Self::Smin | Self::Smax)
    }

    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ult | Self::Slt)
    }
}
