//! The dependence checker: which write does a read see?
//!
//! A [`Memory`] is a list of writes, each a nest of loops with an affine address and a [`Time`]. A [`Read`] is the same
//! over a Presburger set. The [`Witness`] names, for every point of that set, the write that the read sees. Four
//! obligations, each the emptiness of Presburger sets, show that it is right:
//!
//! 1. the named write happens: its iteration is inside its nest;
//! 2. it has the address of the read;
//! 3. it comes before the read;
//! 4. no other write to that address lies between them, or ties with the named one.
//!
//! A memory holds what was last written, so the read then returns the named write's value. Indices stay symbolic, so the
//! cost does not depend on the extents. Time is a position in a program or a cycle, so the loads of a source, the memories
//! of our designs and the banks of AHA's all pass through here.
//!
//! It is incomplete where the last write is no quasi-affine function of the read's indices. The caller then splits the
//! set, and asks for each part.

mod last_write;
mod ports;
mod program;
#[cfg(test)]
mod tests;
mod time;

use cgra_tv_ir::affine::{self, Expr, Int, Inverse, System};
use cgra_tv_ir::error::Result;

use crate::{Obligation, Proof};

pub(crate) use last_write::EARLIER;
pub use last_write::{Encoding, Memory, Read, Witness, Write, WriteId};
pub use time::Time;

pub(crate) const READ_HAPPENS: &str = "each read happens in the cycle in which its word is wanted";

/// The values of the indices at which an obligation fails.
pub type Point = Vec<Int>;

/// Obliges each of `bounds` to be at least 0 all over `domain`. Gives a point at which one is not.
pub fn require(
    proof: &Proof,
    name: &'static str,
    domain: &System,
    bounds: impl IntoIterator<Item = Expr>,
) -> Result<Option<Point>> {
    for bound in bounds {
        if let Some(point) = proof.discharge(Obligation::empty(name, &domain.and([bound.opposite()])))? {
            return Ok(Some(point));
        }
    }
    Ok(None)
}

/// As [`require`]. A linear bound is least at a corner of the domain's box, so the prover is asked only about other
/// bounds, or for the record.
pub(crate) fn require_by_corners(
    proof: &Proof,
    name: &'static str,
    domain: &System,
    bounds: impl IntoIterator<Item = Expr>,
) -> Result<Option<Point>> {
    let mut for_prover = Vec::new();
    for bound in bounds {
        let has_corner = bound.is_linear() && domain.constraints.is_empty();
        if has_corner && bound.span(&domain.spans).low < 0 {
            proof.discharge(Obligation::structural(name, false));
            let ends = domain.spans.iter().enumerate();
            let corner = ends.map(|(level, span)| if bound.coefficient(level) < 0 { span.high } else { span.low });
            return Ok(Some(corner.collect()));
        } else if !has_corner || proof.prover().is_recording() {
            for_prover.push(bound);
        }
    }
    if for_prover.is_empty() {
        proof.discharge(Obligation::structural(name, true));
    }
    require(proof, name, domain, for_prover)
}

/// The iteration of a nest that is `due` in `cycle`, and bounds that are at least 0 exactly where there is one.
pub(crate) fn iteration_in(
    proof: &Proof,
    (extents, due): (&[Int], &Expr),
    cycle: &Expr,
    domain: &System,
) -> Option<(Vec<Expr>, Vec<Expr>)> {
    let (due, cycle, open) = (std::slice::from_ref(due), std::slice::from_ref(cycle), vec![None; extents.len()]);
    let Inverse { iteration, mut conditions } =
        affine::invert(due, &affine::spans(extents), cycle, open, &domain.spans)?;
    let iteration: Vec<Expr> = iteration.into_iter().collect::<Option<_>>()?;
    // The conditions leave out what the ranges of the indices settle. Another solver should see that too.
    if proof.prover().is_recording() {
        conditions.extend(inside(&iteration, extents));
        conditions.extend(equal(&affine::all_of(due, &iteration), cycle));
    }
    Some((iteration, conditions))
}

/// All are at least 0 exactly where the lists are equal. They have one length.
pub fn equal(left: &[Expr], right: &[Expr]) -> Vec<Expr> {
    itertools::zip_eq(left, right).flat_map(|(left, right)| [left - right, right - left]).collect()
}

/// All are at least 0 exactly where `point` is inside a nest or an array.
pub fn inside(point: &[Expr], extents: &[Int]) -> Vec<Expr> {
    itertools::zip_eq(point, extents).flat_map(|(index, extent)| [index.clone(), -index + (extent - 1)]).collect()
}
