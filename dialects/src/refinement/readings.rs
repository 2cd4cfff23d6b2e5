//! One verdict for all the meanings that MLIR's definitions allow.
//!
//! The usual reading is checked first. A proof must also hold on each target that gives the ops another meaning. A
//! refutation must also hold when the later side has the benefit of every doubt. Otherwise the verdict is *unknown*.
//!
//! Under each reading, float ops may also choose some results. [`Choosing`] has the argument for those.

use std::rc::Rc;

use cgra_tv_check::refinement::{Functions, POISON, Query, UNDEFINED};
use cgra_tv_check::{Cause, Status, Verdict};
use cgra_tv_ir::assume::Assumption;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Interface, Side};
use cgra_tv_ir::term::Terms;
use cgra_tv_solve::OUT_OF_TIME;
use itertools::Itertools;

use super::Pair;
use crate::semantics::OpenPoint::{
    self, AffineOverflow, BeyondArgument, Clamp, KeptBuffer, LeastDividend, LoadOutOfBounds, NegativeOuterIndex,
    Provenance, SharedWord, Speculation, StartOfSum, StoreOutOfBounds, TypeTag, Undef,
};
use crate::semantics::{Choosing, Latitude, Occurrence, hides_payloads};

const ONLY_AS_USUAL: &str = "the later function may choose the sign of a zero or the payload of a NaN, or a word \
    that is not specified, and the earlier one is not shown to allow each choice";
const ONLY_AS_IEEE: &str = "the fast-math flags of the later function leave it room, and the earlier one is not shown to \
    allow all of it";

/// `query`, with its clock running on a part of the time that is left.
fn with_share<'a>(query: &Query<'a>, parts: u32, of: u32) -> Query<'a> {
    Query { prover: query.prover.within(query.prover.timeout() / of * parts).started(), ..query.clone() }
}

impl Pair<'_> {
    pub(super) fn under_every_reading(&self, query: &Query) -> Result<Verdict> {
        let interface = self.interface(&Terms::default(), query.caller, &|_| None)?;
        let has_one_nan = hides_payloads(self.functions[Side::Later], &interface, self.library);
        let query = &Query { prover: query.prover.with_one_nan(has_one_nan), ..query.clone() };
        let usual = self.reading.with(self.functions[Side::Later], Vec::new());
        let first = Pair { reading: &usual, ..*self }.for_every_choice(query)?;
        if first.is_proved() || is_always_undefined(&first) {
            self.on_other_targets(query, &interface, first, &usual.occurrences())
        } else if first.is_refuted() {
            self.under_lenient_reading(query, first, &usual.occurrences())
        } else {
            Ok(first)
        }
    }

    fn under(&self, query: &Query, alternatives: Vec<(Side, OpenPoint)>) -> Result<Verdict> {
        Pair { reading: &self.reading.with(self.functions[Side::Later], alternatives), ..*self }.for_every_choice(query)
    }

    /// Without a latitude, the usual choices are real values.
    fn choosing(&self, query: &Query, choosing: [Choosing; 2], latitude: Option<&Rc<Latitude>>) -> Result<Verdict> {
        if query.prover.timeout().is_zero() {
            return Ok(Verdict::unknown(OUT_OF_TIME.into()));
        }
        self.reading.set_latitude(latitude);
        query.check(&Self { choosing, ..*self })
    }

    /// With every choice left open. The attempts under fast-math flags cannot refute, so they leave half of the time.
    fn left_open(&self, query: &Query, latitudes: &[Rc<Latitude>]) -> Result<Verdict> {
        let Some((first, others)) = latitudes.split_first() else {
            return self.choosing(query, [Choosing::Open; 2], None);
        };
        let query = &with_share(query, 1, 2);
        let verdict = self.choosing(
            &with_share(query, if others.is_empty() { 3 } else { 2 }, 3),
            [Choosing::Open; 2],
            Some(first),
        )?;
        let holds = |verdict: &Verdict| verdict.status() != Status::Unknown || verdict.needs(Assumption::NoAlias);
        for latitude in others.iter().filter(|_| !holds(&verdict)) {
            let other =
                self.choosing(&with_share(&query.only_to_prove(), 1, 2), [Choosing::Open; 2], Some(latitude))?;
            if holds(&other) {
                return Ok(other);
            }
        }
        Ok(verdict)
    }

    fn for_every_choice(&self, query: &Query) -> Result<Verdict> {
        if let Some(added) = self.added_room(query) {
            let usual = query.looks_for_counterexample.then(|| self.choosing(query, [Choosing::Usual; 2], None));
            return usual.transpose()?.filter(Verdict::is_refuted).ok_or(added);
        }
        let latitudes = self.latitudes(query);
        let open = self.left_open(query, &latitudes)?;
        if open.is_proved() || !self.has_choices.get() {
            return Ok(open);
        }
        let usual = match (latitudes.is_empty(), query.looks_for_counterexample) {
            (true, _) => self.choosing(query, [Choosing::Usual; 2], None)?,
            (false, true) => self.choosing(&with_share(query, 3, 4), [Choosing::Usual; 2], None)?,
            (false, false) => Verdict::unknown(ONLY_AS_IEEE.into()),
        };
        if usual.is_refuted() {
            return Ok(usual);
        } else if open.status() == Status::Bounded || open.needs(Assumption::NoAlias) {
            return Ok(open);
        }
        for earlier in [Choosing::Usual, Choosing::Commuted, Choosing::Second, Choosing::First] {
            let fixed = self.choosing(&query.only_to_prove(), [earlier, Choosing::Open], latitudes.first())?;
            if fixed.is_proved() || fixed.needs(Assumption::NoAlias) {
                return Ok(fixed);
            }
        }
        let holds_as_usual = usual.status() != Status::Unknown || usual.needs(Assumption::NoAlias);
        Ok(if holds_as_usual { self.only_as_usual() } else { usual })
    }

    /// For a step that is right if the later function makes the usual choices.
    fn only_as_usual(&self) -> Verdict {
        match self.reading.open_error() {
            _ if !self.room(Side::Later).is_empty() => Verdict::unknown(ONLY_AS_IEEE.into()),
            Some((name, place)) => Verdict::unknown(format!(
                "the later function has ops whose result is only bounded, such as this {name}, and the earlier one is not \
                 shown to allow each result within those bounds"
            ))
            .at(place.clone()),
            None => Verdict::unknown(ONLY_AS_USUAL.into()),
        }
    }

    /// Where only the later side may leave its memref, the usual reading has shown that it does not. A function
    /// that is always undefined on one target may still be proved, by what it does on another.
    fn on_other_targets(
        &self,
        query: &Query,
        interface: &Interface,
        mut proof: Verdict,
        occurrences: &[Occurrence],
    ) -> Result<Verdict> {
        let may_share_words = !query.caller.never_overlaps
            && !self.stated_distinct(Side::Earlier).alone.is_empty()
            && interface.memrefs().count() > 1;
        let telling = occurrences.iter().filter(|occurrence| match occurrence.point {
            LoadOutOfBounds | StoreOutOfBounds | BeyondArgument | Undef | Provenance | KeptBuffer => {
                occurrence.side == Side::Earlier
            }
            TypeTag => occurrence.side == Side::Later,
            SharedWord => occurrence.side == Side::Later && may_share_words,
            point => point == StartOfSum,
        });
        for occurrence in telling.unique_by(|occurrence| occurrence.point as u8) {
            let mut alternatives = on_both_sides(occurrence.point);
            if occurrence.point == StoreOutOfBounds {
                alternatives.extend(on_both_sides(LoadOutOfBounds));
            }
            let other = self.under(query, alternatives)?;
            match other.status() {
                Status::Proved if is_always_undefined(&proof) => proof = other,
                Status::Proved => {}
                _ if is_always_undefined(&other) => {}
                Status::Refuted => return Ok(undecided(occurrence)),
                // The caller's choice of tags and of shared words is no input, so a difference that rests on it does not replay.
                Status::Unknown
                    if [TypeTag, SharedWord].contains(&occurrence.point)
                        && other.undecided().is_some_and(|own| matches!(own.cause, Cause::Unconfirmed)) =>
                {
                    return Ok(undecided(occurrence));
                }
                Status::Bounded | Status::Unknown => return Ok(qualified(other, occurrence)),
            }
        }
        Ok(proof)
    }

    /// A refutation counts only if one is left when every open point is read in favour of the later side.
    fn under_lenient_reading(&self, query: &Query, refutation: Verdict, occurrences: &[Occurrence]) -> Result<Verdict> {
        let Some(counterexample) = refutation.counterexample() else { return Ok(refutation) };
        let is_less_defined = [UNDEFINED, POISON].contains(&&*counterexample.after);
        let may_excuse = |occurrence: &&Occurrence| match occurrence.point {
            LoadOutOfBounds | Speculation | AffineOverflow | Undef => occurrence.side == Side::Later && is_less_defined,
            LeastDividend | NegativeOuterIndex => occurrence.side == Side::Earlier,
            StartOfSum | Clamp => true,
            StoreOutOfBounds | BeyondArgument | KeptBuffer | Provenance | TypeTag | SharedWord => false,
        };
        let excuses = occurrences.iter().filter(may_excuse).collect_vec();
        // The op at which the refutation points is the likeliest cause.
        let at_fault = excuses.iter().find(|excuse| Some(&excuse.place) == refutation.place());
        let Some(cause) = at_fault.or(excuses.first()) else { return Ok(refutation) };
        let mut alternatives = [StartOfSum, Clamp].map(on_both_sides).concat();
        alternatives.extend([LoadOutOfBounds, Speculation, AffineOverflow, Undef].map(|point| (Side::Later, point)));
        alternatives.extend([LeastDividend, NegativeOuterIndex].map(|point| (Side::Earlier, point)));
        let lenient = self.under(query, alternatives)?;
        Ok(if lenient.is_refuted() { lenient } else { undecided(cause) })
    }
}

fn is_always_undefined(verdict: &Verdict) -> bool {
    verdict.undecided().is_some_and(|undecided| matches!(undecided.cause, Cause::Undefined))
}

fn on_both_sides(point: OpenPoint) -> Vec<(Side, OpenPoint)> {
    vec![(Side::Earlier, point), (Side::Later, point)]
}

fn undecided(occurrence: &Occurrence) -> Verdict {
    Verdict::unknown(format!("the verdict depends on {}", describe(occurrence.point))).at(occurrence.place.clone())
}

/// `verdict` was made under the alternative at `occurrence`, and its reason should say so.
fn qualified(mut verdict: Verdict, occurrence: &Occurrence) -> Verdict {
    let remark = format!("the verdict may depend on {}", describe(occurrence.point));
    if let Some(undecided) = verdict.undecided_mut() {
        undecided.reason = format!("{}; {remark}", undecided.reason);
        // It is vacuous only under that alternative.
        if matches!(undecided.cause, Cause::Vacuous) {
            undecided.cause = Cause::Other;
        }
    }
    verdict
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
        Clamp => "whether math.clampf clamps, or follows the formula of its definition, which has the bounds exchanged",
        KeptBuffer => {
            "whether code without a body still uses a buffer of the function's after the return; if it does not, give its \
             argument llvm.nocapture"
        }
        Provenance => "which object a pointer leads to that is stored in the caller's memory",
        TypeTag => "whether this access keeps its tbaa tag where the earlier function does not make it",
        SharedWord => {
            "whether the arguments share a word that only the later function writes, which llvm.noalias allows; --assume \
             noalias grants that they do not"
        }
        Undef => "what an undef, or memory that was not written, holds",
        LeastDividend => "ceildiv of -2^63, which its lowering negates; --assume small-indices bounds the arguments",
        NegativeOuterIndex => {
            "whether the first index of a disjoint linearization may be negative though it has a bound; give its sign with \
             --assume"
        }
    }
}
