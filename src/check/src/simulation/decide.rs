//! How the failures of a segment are put to the prover.
//!
//! Most vanish in their normal forms, since the relation was substituted and both sides then have the same terms. The rest are
//! asked with floats, products and quotients as functions of which nothing is known. Only one that fails so is asked in full.

use cgra_tv_ir::term::{Assignment, Copier, Evaluator, Term, Terms};
use cgra_tv_solve::{Claim, Outcome, Prover};
use itertools::Itertools;

use super::{Product, Reduction};
use crate::{Obligation, Proof, Proved};

/// A question in full may take this part of the time that is left.
const SHARE: u32 = 2;

/// Why some bits are not shown to be 0.
pub enum Open {
    /// It makes one of them 1. It is of the variables that the given [`Reduction`] leaves.
    Example(Assignment),
    /// The one at this position was not asked in full. It is 1 for these values, if arithmetic is not what it is.
    Doubtful(usize, Assignment),
    /// The one at this position is too hard.
    Hard(usize),
    OutOfTime,
}

/// An equal bit, in which each conjunct is taken to hold within the others. So the guard of a move settles the selects in it.
fn in_context(t: &Terms, bit: Term) -> Term {
    let mut copier = Copier::new(t, t);
    // A term has a greater handle than those within it, so none is simplified by itself.
    let parts = t.literals(bit).into_iter().sorted().map(|(atom, value)| {
        let copy = copier.copy(atom);
        copier.bind(atom, t.truth(value));
        if value { copy } else { t.not(copy) }
    });
    t.all(parts.collect_vec())
}

impl Product<'_> {
    /// An equal term, in the form in which it is asked about.
    pub fn normal(&self, term: Term) -> Term {
        let t = self.t;
        self.normaliser.borrow_mut().settle(Claim::always(t, term, t.number_like(term, 0))).before
    }

    /// Shows that none of `bits` is 1 where `assumed` is. Each comes with whether it is worth asking in full.
    pub fn never(
        &self,
        name: &'static str,
        prover: &Prover,
        reduction: &mut Reduction,
        assumed: Term,
        bits: &[(Term, bool)],
    ) -> Result<Proved, Open> {
        let (bits, are_worth_it): (Vec<Term>, Vec<bool>) = bits.iter().copied().unzip();
        let (t, never, proof) = (self.t, self.t.truth(false), Proof::new(prover));
        // What is written out or cross-checked is asked in full.
        let takes_short_cuts = !prover.is_recording() && prover.backends().iter().all(|own| own.is_built_in());
        let unsettled = |bit: Term| {
            let is_lemma =
                || self.lemmas.borrow().contains(&[assumed, bit]) || self.normal(t.and(assumed, bit)) == never;
            let is_settled = self.normal(bit) == never || takes_short_cuts && is_lemma();
            (!is_settled).then(|| self.normal(in_context(t, bit))).filter(|&own| !takes_short_cuts || own != never)
        };
        let open = bits.iter().enumerate().filter_map(|(at, &bit)| Some((at, unsettled(bit)?))).collect_vec();
        // A solver does better with a list of premises than with one decision diagram.
        let premise = |(bit, value): (Term, bool)| self.normal(if value { bit } else { t.not(bit) });
        let premises = || t.literals(assumed).into_iter().map(premise).unique();
        let when = if open.is_empty() { never } else { reduction.reduce(t.all(premises())) };
        let claim = |(at, bit): (usize, Term)| (at, Claim { before: reduction.reduce(bit), after: never, when });
        let mut exact = open.iter().copied().map(claim).collect_vec();
        let mut arithmetic = Reduction::of_arithmetic(t);
        let attempt = |claims: &[Claim], is_general: bool| {
            let lemma = Proof::new(&prover.share(if is_general { 1 } else { SHARE }));
            let obligation = Obligation::equal(name, t, claims);
            let outcome = lemma.discharge(if is_general { obligation.whole() } else { obligation });
            lemma.conclude().iter().for_each(|lemma| proof.include(lemma));
            outcome
        };
        loop {
            let general = |&(_, Claim { before, after, when }): &(usize, Claim)| Claim {
                before: arithmetic.reduce(before),
                after,
                when: arithmetic.reduce(when),
            };
            let (position, assignment) = match attempt(&exact.iter().map(general).collect_vec(), true) {
                Outcome::Proved => break,
                Outcome::Refuted { claim, assignment } => (claim, assignment),
                Outcome::Unknown(_) => return Err(Open::OutOfTime),
            };
            let (at, claim) = exact.remove(position);
            let violation = claim.violation(t);
            if Evaluator::once(t, [violation], &assignment).words(violation) == [1] {
                return Err(Open::Example(assignment));
            } else if !are_worth_it[at] {
                return Err(Open::Doubtful(at, assignment));
            }
            match attempt(&[claim], false) {
                Outcome::Proved => {}
                Outcome::Refuted { assignment, .. } => return Err(Open::Example(assignment)),
                Outcome::Unknown(_) => return Err(Open::Hard(at)),
            }
        }
        self.lemmas.borrow_mut().extend(open.into_iter().map(|(at, _)| [assumed, bits[at]]));
        proof.conclude().map_err(|_| Open::OutOfTime)
    }
}
