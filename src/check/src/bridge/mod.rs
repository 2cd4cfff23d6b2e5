//! Proves that an implementation gives the results of an oracle, for one instruction and a fixed number of cycles.
//!
//! The model is a [`Miter`]: both sides as terms over the same operands. Whatever the bridge does not tie, such as a
//! register's first value or an `x`, is a variable. So a proof for all values of the variables holds in every run.
//!
//! The obligations are these:
//! 1. The assumptions can hold together, and each result is compared somewhere. Otherwise a proof would be empty.
//! 2. Exactly one path of the oracle's trace applies, wherever the assumptions hold.
//! 3. Each result is no poison and equals the oracle's, wherever it is compared.
//! 4. No `x` reaches a result or its condition, so that a simulator agrees with the terms.
//!
//! A [`Witness`] may split the third into smaller ones: at [cut points](cut_points), by [`lanes`], or by the steps of a
//! [`serial`] unit. Each part is proved before it is used, and what they leave open is asked as it stands.
//!
//! There is no induction, so nothing is said of later cycles. Arithmetic that differs in structure may time out.

pub mod cut_points;
mod guards;
pub mod lanes;
mod miter;
mod obligations;
pub mod serial;
#[cfg(test)]
mod tests;

use cgra_tv_ir::error::Error;
use cgra_tv_ir::term::{Assignment, Term, Terms};
use cgra_tv_solve::{Claim, Outcome, Prover};
use itertools::Itertools;

use crate::definedness::{self, Use};
use crate::{Obligation, Proof, Proved};
use cut_points::CutPoint;
use lanes::{Generalisation, IsolatedLane, Lane, LoneClaim};
use serial::Session;

pub use guards::Question;
pub use miter::{Assumed, Comparison, ComparisonId, Miter};

const RESULTS_AGREE: &str = "each result is the oracle's";

/// Guesses how to split a proof. The checker asks as it goes, and ignores an answer that is ill formed.
pub trait Witness {
    /// In the order in which to prove them. `None` if the proof should not go by cut points.
    fn cut_points(&self, miter: &Miter) -> Option<Vec<CutPoint>>;
    /// For each of the bits `cases`, whether it can be 1 where `claim` applies.
    fn occurring(&self, t: &Terms, claim: Claim, cases: &[Term]) -> Vec<bool>;
    /// A bit that is 1 for the inputs among which to look for a counterexample, since `value` is wrong under `assignment`.
    fn suspects(&self, t: &Terms, value: Term, assignment: &Assignment) -> Term;
    /// The comparisons to prove one by one.
    fn lanes(&self, miter: &Miter) -> Vec<Lane>;
    fn generalisations(&self, claims: &[LoneClaim]) -> Vec<Generalisation>;
    /// Leads `session` through a serial unit. Where that fails, it may give a bit as [`Self::suspects`] does.
    fn follow(&self, _miter: &Miter, _session: &mut Session) -> Option<Term> {
        None
    }
}

/// Why there is no proof.
pub struct Failure {
    pub cause: Cause,
    /// The first lane that could not be proved alone.
    pub lane: Option<Box<IsolatedLane>>,
}

pub enum Cause {
    /// For these operands the oracle's trace has no path, or several.
    Uncovered(Assignment),
    /// `assignment` was replayed. It breaks `claim`, which is one of the comparison's, and no `x` has a part in that.
    Differs {
        comparison: ComparisonId,
        claim: Claim,
        assignment: Assignment,
    },
    Unknown(Error),
}

impl From<Cause> for Failure {
    fn from(cause: Cause) -> Self {
        Self { cause, lane: None }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Cause::Unknown(error).into()
    }
}

impl Question {
    pub fn check(&self, prover: &Prover, witness: &dyn Witness) -> Result<Proved, Failure> {
        let (miter, proof) = (self.miter(), Proof::new(prover));
        proof.include(&self.is_not_vacuous);
        miter.prove_coverage(&proof)?;
        let mut note = None;
        let in_parts = match miter.prove_at_cut_points(&prover.within(prover.timeout() / 4), witness)? {
            None => miter.prove_by_steps(prover, witness)?,
            proved => proved,
        };
        match in_parts {
            Some(proved) => proof.include(&proved),
            None => note = miter.prove_results(&proof, witness)?,
        }
        miter.prove_no_x(&proof)?;
        miter.unchecked.clone().map_or(Ok(()), Err)?;
        let mut proved = proof.conclude()?;
        proved.remarks.notes.extend(note);
        Ok(proved)
    }
}

impl Miter {
    fn unknown(&self, reason: String) -> Cause {
        Cause::Unknown(Error::unmodelled(&self.place, reason))
    }

    fn prove_coverage(&self, proof: &Proof) -> Result<(), Cause> {
        let t = &self.terms;
        let coverage = [Claim { before: t.truth(true), after: self.is_covered, when: self.domain }];
        match proof.discharge(Obligation::control("exactly one path of the trace applies", t, &coverage)) {
            Outcome::Proved => Ok(()),
            Outcome::Refuted { assignment, .. } => Err(Cause::Uncovered(assignment)),
            Outcome::Unknown(reason) => {
                Err(self.unknown(format!("the trace is not shown to have a path for all operands: {reason}")))
            }
        }
    }

    /// Fails only with a counterexample. With neither that nor a proof, the claims are still to be asked as they stand.
    fn prove_at_cut_points(&self, prover: &Prover, witness: &dyn Witness) -> Result<Option<Proved>, Cause> {
        let Some(points) = witness.cut_points(self) else { return Ok(None) };
        match cut_points::prove(prover, &self.terms, &self.claims(), &points, witness) {
            Ok(proved) => Ok(Some(proved)),
            Err(suspects) => self.refute_among(prover, suspects).map(|()| None),
        }
    }

    /// As [`Self::prove_at_cut_points`]. It has most of the time, since little else can prove a serial unit.
    fn prove_by_steps(&self, prover: &Prover, witness: &dyn Witness) -> Result<Option<Proved>, Cause> {
        let (claims, limited) = (self.claims(), prover.within(prover.timeout() * 7 / 8).started());
        let mut session = Session::new(&limited.within(prover.timeout() / 3), &self.terms, &claims, self.domain);
        let suspects = witness.follow(self, &mut session);
        match session.conclude() {
            None => self.refute_among(prover, suspects).map(|()| None),
            proved => Ok(proved),
        }
    }

    /// Fails if there is a counterexample among the inputs for which the bit `suspects` is 1.
    fn refute_among(&self, prover: &Prover, suspects: Option<Term>) -> Result<(), Cause> {
        let t = &self.terms;
        let Some(suspects) = suspects.filter(|&bit| is_word(t, bit, 1)) else { return Ok(()) };
        let mut claims = self.claims_of(self.comparisons.indices());
        claims.iter_mut().for_each(|(_, claim)| claim.when = t.and(claim.when, suspects));
        match self.prove_claims(&Proof::new(prover), &claims) {
            Err(counterexample @ Cause::Differs { .. }) => Err(counterexample),
            _ => Ok(()),
        }
    }

    /// Gives a note on the lanes, if they were proved one by one.
    fn prove_results(&self, proof: &Proof, witness: &dyn Witness) -> Result<Option<String>, Failure> {
        let mut lanes = witness.lanes(self).into_iter().filter_map(|lane| lane.isolated(self)).collect_vec();
        let mut is_lane = index_vec::index_vec![false; self.comparisons.len()];
        lanes.iter().for_each(|lane| is_lane[lane.comparison] = true);
        let mut claims = self.claims_of(self.comparisons.indices().filter(|&id| !is_lane[id]));
        let poisons =
            lanes.iter().map(|lane| (lane.comparison, self.comparisons[lane.comparison].is_defined(&self.terms)));
        claims.extend(poisons.unique_by(|&(_, claim)| claim));
        self.prove_claims(proof, &claims)?;

        let Some(first) = lanes::prove(proof, &self.terms, &lanes, witness) else { return Ok(lanes::note(&lanes)) };
        // With other lanes at 0 the assumptions may not hold, so only the claims as they stand can refute.
        let open = lanes[first..]
            .iter()
            .map(|lane| (lane.comparison, self.comparisons[lane.comparison].agrees()))
            .collect_vec();
        match self.prove_claims(proof, &open[..1]).and_then(|()| self.prove_claims(proof, &open[1..])) {
            Ok(()) => Ok(None),
            Err(cause) => Err(Failure { cause, lane: Some(lanes.swap_remove(first).into()) }),
        }
    }

    fn claims_of(&self, comparisons: impl Iterator<Item = ComparisonId>) -> Vec<(ComparisonId, Claim)> {
        let of = |id: ComparisonId| [self.comparisons[id].is_defined(&self.terms), self.comparisons[id].agrees()];
        comparisons.flat_map(|id| of(id).map(|claim| (id, claim))).collect()
    }

    fn prove_claims(&self, proof: &Proof, claims: &[(ComparisonId, Claim)]) -> Result<(), Cause> {
        let (t, asked) = (&self.terms, claims.iter().map(|&(_, claim)| claim).collect_vec());
        let differs = |position: usize, assignment| {
            let (comparison, claim) = claims[position];
            Cause::Differs { comparison, claim, assignment }
        };
        let (position, assignment) = match proof.discharge(Obligation::control(RESULTS_AGREE, t, &asked)) {
            Outcome::Proved => return Ok(()),
            Outcome::Unknown(reason) => return Err(self.unknown(reason)),
            Outcome::Refuted { claim, assignment } => (claim, assignment),
        };
        let violation = asked[position].violation(t);
        let Err(error) = definedness::require_no_x_under(&self.undefined, t, violation, &assignment) else {
            return Err(differs(position, assignment));
        };
        // There may be another counterexample, in which no x has a part.
        let without_x = asked.iter().map(|&claim| {
            let shows_x = definedness::shows_x(&self.undefined, t, claim.violation(t));
            Claim { when: t.and(claim.when, t.not(shows_x)), ..claim }
        });
        Err(match proof.prover().prove_control(t, &without_x.collect_vec()) {
            Outcome::Refuted { claim, assignment } => differs(claim, assignment),
            _ => Cause::Unknown(error),
        })
    }

    /// A proof for all values of each `x` holds in a simulator too, if none of them reaches what is compared.
    fn prove_no_x(&self, proof: &Proof) -> Result<(), Error> {
        let t = &self.terms;
        let conditions = self.comparisons.iter().map(|comparison| comparison.when).unique();
        let mut uses = conditions.map(|value| Use { value, when: t.truth(true) }).collect_vec();
        for &Comparison { expected, actual, when, .. } in &self.comparisons {
            uses.extend([expected, actual].map(|value| Use { value, when }));
        }
        definedness::require_no_x(&self.undefined, t, &uses, &proof.prover().serving("no x reaches a result"))
    }
}

/// Whether a handle from a witness is a bit vector of this width.
fn is_word(t: &Terms, term: Term, width: u32) -> bool {
    t.contains(term) && t.width(term) == width && t.node(term).index_width == 0
}

/// Whether two handles from a witness are bit vectors of one width.
fn are_comparable(t: &Terms, one: Term, other: Term) -> bool {
    t.contains(one) && [one, other].iter().all(|&term| is_word(t, term, t.width(one)))
}
