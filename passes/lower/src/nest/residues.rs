//! A generator can divide only one index. A read that divides a sum of them becomes one read for each residue of all
//! but the last.

use cgra_tv_ir::affine::{self, Atom, Expr, Int, Region, System};
use cgra_tv_ir::error::Result;
use cgra_tv_solve::Prover;
use itertools::Itertools;

use super::writers::Case;
use crate::unfold::unfold;

/// Each read has a memory of its own.
const MAX_READS: Int = 16;

/// `produced` is the nest or the array that `case` reads. A case that cannot be helped stays as it is.
pub fn addressable(case: Case, produced: &[Int], domain: &System, prover: &Prover) -> Result<Vec<Case>> {
    let (mut pending, mut done) = (vec![(case, 1)], Vec::new());
    let extents = domain.spans.iter().map(|span| span.count()).collect_vec();
    while let Some((case, ways)) = pending.pop() {
        let sum =
            case.iteration.iter().find_map(first_divided_index).filter(|&(_, divisor)| ways * divisor <= MAX_READS);
        let Some((level, divisor)) = sum.filter(|_| unfold(&extents, &Expr::rank(produced, &case.iteration)).is_none())
        else {
            done.push(case);
            continue;
        };
        for residue in (0..divisor).rev() {
            let mut indices = Expr::indices(extents.len());
            indices[level] = Expr::index(level).floor_div(divisor) * divisor + residue;
            let gap = (Expr::index(level) - &indices[level]).within(&domain.spans);
            let simplified = |exprs: &[Expr]| {
                affine::all_of(exprs, &indices).iter().map(|expr| expr.within(&domain.spans)).collect_vec()
            };
            let mut parts = Vec::new();
            for part in case.when.0.iter().map(|part| [simplified(part), vec![gap.clone(), -&gap]].concat()) {
                parts.extend(prover.point(&domain.and(&part))?.map(|_| part));
            }
            let narrowed = Case { iteration: simplified(&case.iteration), when: Region(parts), ..case };
            pending.extend((!narrowed.when.0.is_empty()).then_some((narrowed, ways * divisor)));
        }
    }
    Ok(done)
}

/// The outermost index of a sum of several that is divided, and the divisor.
fn first_divided_index(expr: &Expr) -> Option<(usize, Int)> {
    expr.terms().iter().find_map(|(atom, _)| match atom {
        Atom::Index(_) => None,
        Atom::Quotient(dividend, divisor) => match dividend.terms() {
            &[(Atom::Index(level), _), _, ..] => Some((level, *divisor)),
            _ => first_divided_index(dividend),
        },
    })
}
