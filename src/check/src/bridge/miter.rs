//! An implementation and its oracle, as terms over the same operands.

use cgra_tv_ir::error::{Error, Place};
use cgra_tv_ir::system::Undefined;
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::Claim;
use index_vec::IndexVec;
use itertools::Itertools;

use crate::problem::Signal;

index_vec::define_index_type! { pub struct ComparisonId = u32; }

pub struct Miter {
    /// The instruction's.
    pub name: String,
    pub place: Place,
    pub terms: Terms,
    /// There is at least one. Those of one result are next to each other.
    pub comparisons: IndexVec<ComparisonId, Comparison>,
    /// The bit that is 1 for the operands that can occur.
    pub domain: Term,
    pub assumptions: Vec<Assumed>,
    /// The bit that is 1 where the oracle's traces say what happens.
    pub is_covered: Term,
    /// The variables that stand for an `x`. Under `--assume synthesis` they are like any others, and are not listed.
    pub undefined: Undefined,
    /// The *unknown* that stands in place of a proof, if only one of two bridges maps some result in full.
    pub unchecked: Option<Error>,
    /// The operands, the open values and the inner values of both sides, by name.
    pub signals: Vec<Signal>,
    /// By cycle, the implementation's registers, if it may be a serial multiplier or divider. Only the search reads them.
    pub registers: Vec<Vec<Term>>,
    /// Whether the oracle is a second implementation.
    pub is_against_rival: bool,
    /// Whether the operands are a program, which says less of a failure than the signals that it causes.
    pub is_program: bool,
    pub notes: Vec<String>,
}

/// Some bits of one result, within one lane, on both sides.
#[derive(Clone)]
pub struct Comparison {
    pub result: String,
    /// The lowest of these bits in the whole result.
    pub low: u32,
    /// Whether the result is a vector.
    pub is_lane: bool,
    /// What the oracle gives.
    pub expected: Term,
    /// What the implementation gives.
    pub actual: Term,
    /// The bit that is 1 where they are compared.
    pub when: Term,
    /// The bit that is 1 where the implementation gives no value.
    pub poison: Term,
    /// As the user would call it, such as `vd[3]`.
    pub name: String,
    /// The cycle that a counterexample names.
    pub cycle: u32,
    pub place: Place,
}

/// One entry of a bridge's `assume`.
pub struct Assumed {
    pub holds: Term,
    pub text: String,
    pub place: Place,
}

impl Comparison {
    pub fn agrees(&self) -> Claim {
        Claim { before: self.expected, after: self.actual, when: self.when }
    }

    pub fn is_defined(&self, t: &Terms) -> Claim {
        Claim { before: t.truth(false), after: self.poison, when: self.when }
    }
}

impl Miter {
    /// The bit that is 1 where anything is compared.
    pub fn is_compared(&self) -> Term {
        self.terms.any(self.comparisons.iter().map(|comparison| comparison.when).unique())
    }

    pub fn claims(&self) -> Vec<Claim> {
        self.claims_of(self.comparisons.indices()).into_iter().map(|(_, claim)| claim).collect()
    }
}
