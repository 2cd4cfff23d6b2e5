//! Ops that leave open how they add: a float `vector.contract`, and a parallel loop with results.
//!
//! The earlier function may take any form that proves the step. The later one must be right in each, unless
//! `--assume reassociation` grants that they are all as good. A difference refutes only if it is there in each.

use cgra_tv_check::Verdict;
use cgra_tv_check::refinement::Query;
use cgra_tv_ir::assume::{Assumption, Assumptions};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::Side;

use super::Pair;
use crate::arith::flags;
use crate::ir::Op;
use crate::semantics::Contraction::{self, Fused, InOrder, SumFirst};
use crate::semantics::{Order, Reading};

/// A form that is not the likeliest gets one part in so many of the time that is left.
const SHARE: u32 = 4;

/// All forms, first that to which the later function seems to be lowered.
fn forms([earlier, later]: [&Op; 2]) -> [Contraction; 3] {
    let has_more = |is_sign: &dyn Fn(&&Op) -> bool| {
        later.all_ops().filter(is_sign).count() > earlier.all_ops().filter(is_sign).count()
    };
    if has_more(&|op| ["outerproduct", "fma", "fmuladd"].iter().any(|name| op.name.ends_with(name))) {
        [Fused, InOrder, SumFirst]
    } else if has_more(&|op| {
        op.name == "vector.reduction" && op.operands.len() == 1 || op.name == "llvm.intr.vector.reduce.fadd"
    }) {
        [SumFirst, InOrder, Fused]
    } else {
        [InOrder, SumFirst, Fused]
    }
}

/// Whether it is a contraction that rounds as it combines its products.
fn has_several_forms(op: &Op) -> bool {
    let is_float = |result: &crate::ir::Value| {
        result.value_type.sort(op.place()).is_ok_and(|sort| sort.element.format().is_some())
    };
    let rounds = |kind| ["add", "mul"].contains(&kind);
    op.name == "vector.contract" && flags(op, "kind").all(rounds) && op.results.iter().any(is_float)
}

impl Pair<'_> {
    pub(super) fn under_every_summation(&self, query: &Query, assumptions: &Assumptions) -> Result<Verdict> {
        let may_regroup = assumptions.grants(Assumption::Reassociation);
        let verdict = self.under_every_contraction(query, may_regroup)?;
        let ops = self.functions[Side::Later].all_ops().filter(|_| verdict.is_proved());
        match ops.map(|op| (Order::of(op), op)).max_by_key(|&(order, _)| order) {
            Some((Order::Regroups, op)) if !may_regroup => Err(Assumption::Reassociation
                .needed(op.place(), format!("this {} may combine floats in any order", op.name))),
            Some((Order::MayMatter, op)) => {
                let reason = "this loop may reduce in any order, and its reduction is not one associative and commutative op of arith";
                Err(Error::unmodelled(op.place(), reason))
            }
            _ => Ok(verdict),
        }
    }

    fn under_every_contraction(&self, query: &Query, may_regroup: bool) -> Result<Verdict> {
        let [earlier, later] = self.functions.map(|function| function.all_ops().find(|op| has_several_forms(op)));
        let under =
            |form, query: &Query| Pair { reading: &Reading::contracting(form), ..*self }.under_every_reading(query);
        let Some(op) = later.or(earlier) else { return self.under_every_reading(query) };
        let briefly = || Query { prover: query.prover.share(SHARE), ..query.only_to_prove() };
        let is_one_enough = later.is_none() || may_regroup;
        let ungranted = || {
            let cause = "this vector.contract may combine its products in any order, and fuse them into a sum";
            Assumption::Reassociation.needed(op.place(), cause)
        };
        let [likeliest, others @ ..] = forms(self.functions);
        let mut verdict = under(likeliest, query)?;
        if verdict.is_proved() {
            for form in others.into_iter().filter(|_| !is_one_enough) {
                if !under(form, &briefly())?.is_proved() {
                    return Err(ungranted());
                }
            }
            return Ok(verdict);
        }
        for form in others {
            let other = under(form, &if verdict.is_refuted() { query.clone() } else { briefly() })?;
            if other.is_proved() {
                return if is_one_enough { Ok(other) } else { Err(ungranted()) };
            } else if verdict.is_refuted() && !other.is_refuted() {
                verdict = other;
            }
        }
        Ok(verdict)
    }
}
