//! One verdict for all the meanings that MLIR's definitions allow.
//!
//! The usual reading is checked first. A proof must also hold on each target that gives the ops another meaning. A
//! refutation must also hold when the later side has the benefit of every doubt. Otherwise the verdict is *unknown*.

use std::rc::Rc;

use cgra_tv_check::{Status, Verdict};
use cgra_tv_dialects::ir::Op;
use cgra_tv_dialects::semantics::OpenPoint::{
    self, AffineOverflow, BeyondArgument, LeastDividend, LoadOutOfBounds, NegativeOuterIndex, Speculation, StartOfSum,
    StoreOutOfBounds,
};
use cgra_tv_dialects::semantics::{Occurrence, Reading, Side};
use cgra_tv_ir::error::Result;
use itertools::Itertools;

struct Readings<'a> {
    later: &'a Op,
    check: &'a dyn Fn(Rc<Reading>) -> Result<Verdict>,
}

pub fn under_each([_, later]: [&Op; 2], check: impl Fn(Rc<Reading>) -> Result<Verdict>) -> Result<Verdict> {
    let usual = Rc::new(Reading::new(later, Vec::new()));
    let first = check(usual.clone())?;
    let readings = Readings { later, check: &check };
    match first.status() {
        Status::Proved => readings.on_other_targets(first, &usual.occurrences()),
        _ if is_vacuous(&first) => readings.on_other_targets(first, &usual.occurrences()),
        Status::Refuted => readings.beyond_doubt(first, &usual.occurrences()),
        Status::Bounded | Status::Unknown => Ok(first),
    }
}

impl Readings<'_> {
    fn under(&self, alternatives: Vec<(Side, OpenPoint)>) -> Result<Verdict> {
        (self.check)(Rc::new(Reading::new(self.later, alternatives)))
    }

    /// Where only the later side may leave its memref, the usual reading has shown that it does not. A function
    /// that is always undefined on one target may still be proved, by what it does on another.
    fn on_other_targets(&self, mut proof: Verdict, occurrences: &[Occurrence]) -> Result<Verdict> {
        let telling = occurrences.iter().filter(|occurrence| match occurrence.point {
            LoadOutOfBounds | StoreOutOfBounds | BeyondArgument => occurrence.side == Side::Earlier,
            point => point == StartOfSum,
        });
        for occurrence in telling.unique_by(|occurrence| occurrence.point as u8) {
            let mut alternatives = on_both_sides(occurrence.point);
            if occurrence.point == StoreOutOfBounds {
                alternatives.extend(on_both_sides(LoadOutOfBounds));
            }
            let other = self.under(alternatives)?;
            match other.status() {
                Status::Proved if is_vacuous(&proof) => proof = other,
                Status::Proved => {}
                _ if is_vacuous(&other) => {}
                Status::Refuted => return Ok(undecided(occurrence)),
                Status::Bounded | Status::Unknown => return Ok(qualified(other, occurrence)),
            }
        }
        Ok(proof)
    }

    fn beyond_doubt(&self, refutation: Verdict, occurrences: &[Occurrence]) -> Result<Verdict> {
        let Some(counterexample) = refutation.counterexample() else { return Ok(refutation) };
        let is_less_defined = ["undefined", "poison"].contains(&&*counterexample.after);
        let is_doubt = |occurrence: &&Occurrence| match occurrence.point {
            LoadOutOfBounds | Speculation | AffineOverflow => occurrence.side == Side::Later && is_less_defined,
            LeastDividend | NegativeOuterIndex => occurrence.side == Side::Earlier,
            StartOfSum => true,
            StoreOutOfBounds | BeyondArgument => false,
        };
        let doubts = occurrences.iter().filter(is_doubt).collect_vec();
        // The op at which the refutation points is the likeliest cause.
        let at_fault = doubts.iter().find(|doubt| Some(&doubt.place) == refutation.place());
        let Some(cause) = at_fault.or(doubts.first()) else { return Ok(refutation) };
        let mut alternatives = on_both_sides(StartOfSum);
        alternatives.extend([LoadOutOfBounds, Speculation, AffineOverflow].map(|point| (Side::Later, point)));
        alternatives.extend([LeastDividend, NegativeOuterIndex].map(|point| (Side::Earlier, point)));
        let lenient = self.under(alternatives)?;
        Ok(if lenient.is_refuted() { lenient } else { undecided(cause) })
    }
}

fn is_vacuous(check: &Verdict) -> bool {
    check.reason() == Some(super::ALWAYS_UNDEFINED)
}

fn on_both_sides(point: OpenPoint) -> Vec<(Side, OpenPoint)> {
    vec![(Side::Earlier, point), (Side::Later, point)]
}

fn undecided(occurrence: &Occurrence) -> Verdict {
    Verdict::unknown(format!("the verdict depends on {}", describe(occurrence.point))).at(occurrence.place.clone())
}

/// `check` was made under the alternative at `occurrence`, and its reason should say so.
fn qualified(mut check: Verdict, occurrence: &Occurrence) -> Verdict {
    let remark = format!("the verdict may depend on {}", describe(occurrence.point));
    if let Some(undecided) = check.undecided_mut() {
        undecided.reason = format!("{}; {remark}", undecided.reason);
    }
    check
}

fn describe(point: OpenPoint) -> &'static str {
    match point {
        LoadOutOfBounds => {
            "what a vector load out of bounds does, which is up to the target; mask it, or give the bounds with --assume"
        }
        StoreOutOfBounds => {
            "what a vector store out of bounds does, which is up to the target; mask it, or give the bounds with --assume"
        }
        BeyondArgument => {
            "what lies beyond a memref argument, which a reinterpret_cast may reach; give the bounds with --assume"
        }
        StartOfSum => "whether a float sum starts from +0.0 or from its first lane; give the reduction an accumulator",
        Speculation => {
            "an op of the later function that may get invalid operands, which MLIR calls undefined behaviour, though the op \
             is pure and nothing uses its result then; give the operands' bounds with --assume"
        }
        AffineOverflow => {
            "an affine expression of the later function that may overflow; --assume small-indices bounds the arguments"
        }
        LeastDividend => "ceildiv of -2^63, which its lowering negates; --assume small-indices bounds the arguments",
        NegativeOuterIndex => {
            "whether the first index of a disjoint linearization may be negative though it has a bound; give its sign with \
             --assume"
        }
    }
}
