//! Fast-math flags. `reassoc` states what `--assume reassociation` grants, and the others have no meaning here.
//!
//! A flag only adds to what an op may do. So one in the earlier function can be ignored in a proof, though not in a
//! counterexample, and one in the later function must be covered by the earlier or by a grant.

use cgra_tv_dialects::ir::{Attribute, Op};
use cgra_tv_dialects::semantics::fast_math_flags;
use cgra_tv_ir::assume::{Assumption, Assumptions};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::Terms;
use cgra_tv_solve::Regrouping;

use super::{Pair, all_ops};

fn has_flags(op: &Op) -> bool {
    fast_math_flags(op).next().is_some()
}

fn has_other_flags(op: &Op) -> bool {
    fast_math_flags(op).any(|flag| flag != "reassoc")
}

/// Whether `op` can do no more with its `reassoc` flag than `regrouping` allows.
fn is_covered(op: &Op, regrouping: Regrouping) -> bool {
    match op.name.rsplit('.').next().unwrap_or_default() {
        "addf" | "subf" | "fadd" | "fsub" => regrouping.sums,
        "mulf" | "fmul" => regrouping.products,
        "reduction" | "multi_reduction" => match op.attribute("kind") {
            Some(Attribute::Other(kind)) if kind.ends_with("<add>") => regrouping.sums,
            _ => regrouping.products,
        },
        // These compute nothing that could be regrouped.
        "negf" | "fneg" | "cmpf" | "fcmp" | "select" | "extf" | "truncf" | "absf" | "fabs" => true,
        name => name.starts_with("max") || name.starts_with("min"),
    }
}

impl Pair<'_> {
    /// The kinds of operation that have the flag wherever the earlier function runs one.
    fn stated_regrouping(&self) -> Regrouping {
        let t = &Terms::default();
        let trace = self.interface(t, &|_| None).and_then(|interface| self.record_in_order(0, t, &interface));
        trace.map_or(Regrouping::default(), |trace| Regrouping {
            sums: trace.finish.may_regroup_sums,
            products: trace.finish.may_regroup_products,
        })
    }

    /// This pair, with a prover that regroups what it may.
    pub(super) fn with_fast_math(self, assumptions: &Assumptions) -> Result<Self> {
        let [earlier, later] = self.functions.map(|function| all_ops(function).filter(|op| has_flags(op)));
        let earlier: Vec<&Op> = earlier.collect();
        let regrouping = match earlier[..] {
            _ if assumptions.grants(Assumption::Reassociation) => Regrouping::ALL,
            [] => Regrouping::default(),
            _ => self.stated_regrouping(),
        };
        let is_modelled = |op: &&Op| !has_other_flags(op) && is_covered(op, regrouping);
        if let Some(op) = later.into_iter().find(|op| !is_modelled(op)) {
            return Err(match !has_other_flags(op) && is_covered(op, Regrouping::ALL) {
                true => {
                    Assumption::Reassociation.needed(op.place(), "the later function may regroup more than the earlier")
                }
                false => Error::unmodelled(op.place(), "fast-math flags in the later program are not modelled"),
            });
        }
        let is_earlier_loose = !earlier.iter().all(is_modelled);
        Ok(Self { prover: self.prover.regrouping(regrouping), is_earlier_loose, ..self })
    }
}
