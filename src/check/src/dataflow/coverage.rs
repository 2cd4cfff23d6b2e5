//! The obligation that some Presburger sets cover another.

use cgra_tv_ir::affine::{Expr, System};
use cgra_tv_ir::error::Result;
use cgra_tv_solve::Prover;

use crate::dependence::Point;
use crate::{Formula, Obligation};

/// Each point of `domain` is in one of `parts`. A part holds where all its expressions are at least 0.
pub struct Coverage<'a> {
    domain: &'a System,
    parts: Vec<Vec<Expr>>,
}

impl<'a> Obligation<Coverage<'a>> {
    pub(crate) fn covered(name: &'static str, domain: &'a System, parts: Vec<Vec<Expr>>) -> Self {
        Self { name, formula: Coverage { domain, parts } }
    }
}

impl Formula for Coverage<'_> {
    /// A point that is left out, if there is one.
    type Answer = Result<Option<Point>>;

    fn decide(self, prover: &Prover) -> Self::Answer {
        prover.point_outside(self.domain, &self.parts)
    }

    fn holds(answer: &Self::Answer) -> bool {
        matches!(answer, Ok(None))
    }
}
