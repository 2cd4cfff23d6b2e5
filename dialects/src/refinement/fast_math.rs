//! Fast-math flags. `reassoc` states what `--assume reassociation` grants, and the others have no meaning here.
//!
//! A flag only adds to what an op may do. So one in the earlier function can be ignored in a proof, though not in a
//! counterexample, and one in the later function must be covered by the earlier or by a grant.

use cgra_tv_check::refinement::{Functions, Query, store_order};
use cgra_tv_ir::assume::{Assumption, Assumptions};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Program, Side};
use cgra_tv_ir::term::Terms;
use cgra_tv_solve::Regrouping;

use super::Pair;
use crate::ir::{Attribute, Op};
use crate::semantics::fast_math_flags;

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

/// The kinds of operation that have the flag wherever the earlier function runs one.
fn stated_regrouping(pair: &Pair, query: &Query) -> Result<Regrouping> {
    let t = &Terms::default();
    let interface = &pair.interface(t, query.caller, &|_| None)?;
    let Program { finish, .. } =
        pair.record(Side::Earlier, t, interface, Some(&store_order(pair, interface)), query.prover.deadline())?;
    Ok(Regrouping { sums: finish.may_regroup_sums, products: finish.may_regroup_products })
}

/// What the prover may regroup, and whether the earlier function has flags that allow more.
pub(super) fn allowance(pair: &Pair, query: &Query, assumptions: &Assumptions) -> Result<(Regrouping, bool)> {
    let [earlier, later] =
        pair.functions.map(|function| function.all_ops().filter(|op| has_flags(op)).collect::<Vec<_>>());
    let regrouping = match earlier[..] {
        _ if assumptions.grants(Assumption::Reassociation) => Regrouping::ALL,
        [] => Regrouping::default(),
        _ => stated_regrouping(pair, query).unwrap_or_default(),
    };
    let is_modelled = |op: &&Op| !has_other_flags(op) && is_covered(op, regrouping);
    match later.into_iter().find(|op| !is_modelled(op)) {
        Some(op) if !has_other_flags(op) && is_covered(op, Regrouping::ALL) => {
            Err(Assumption::Reassociation.needed(op.place(), "the later function may regroup more than the earlier"))
        }
        Some(op) => Err(Error::unmodelled(op.place(), "fast-math flags in the later program are not modelled")),
        None => Ok((regrouping, !earlier.iter().all(is_modelled))),
    }
}
