//! Follows a program value by value, so that its proof does not depend on how a core spells its multiplexers.
//!
//! A cut point is a signal of the implementation with the value of the oracle that it should hold. Once the two are proved
//! equal wherever anything is compared, the value stands for the signal in all later claims.

use std::collections::BTreeMap;

use cgra_tv_ir::term::{Copier, Op, Term, Terms};
use cgra_tv_solve::{Claim, Outcome, Prover};
use itertools::Itertools;

use super::obligations::lemma;
use super::{RESULTS_AGREE, Witness, are_comparable};
use crate::{Obligation, Proof, Proved};

const MAX_CASES: usize = 4096;

#[derive(Clone, Copy)]
pub struct CutPoint {
    /// Of the oracle.
    pub value: Term,
    /// Of the implementation.
    pub signal: Term,
}

/// `term`, with the value of each cut point in place of its signal.
pub fn substitute(t: &Terms, points: &[CutPoint], term: Term) -> Term {
    let mut copier = Copier::new(t, t);
    points.iter().for_each(|point| copier.bind(point.signal, point.value));
    copier.copy(term)
}

/// A failure shows nothing. It gives the witness's suspects for the first cut point that is refuted, if one is.
pub(super) fn prove(
    prover: &Prover,
    t: &Terms,
    claims: &[Claim],
    points: &[CutPoint],
    witness: &dyn Witness,
) -> Result<Proved, Option<Term>> {
    let (proof, when) = (Proof::new(prover), t.any(claims.iter().map(|claim| claim.when).unique()));
    let prove_given = |name, claim: Claim, proved: &[CutPoint]| {
        let claim = Claim { after: substitute(t, proved, claim.after), ..claim };
        let (differs, by_cases) = difference(prover, t, claim, proved, witness);
        by_cases.inspect(|lemma| proof.include(lemma));
        let never = [Claim { before: t.truth(false), after: differs, when: claim.when }];
        lemma(prover, Obligation::control(name, t, &never)).map(|lemma| proof.include(&lemma))
    };
    let (mut proved, mut suspects) = (Vec::new(), None);
    for &point in points.iter().filter(|point| are_comparable(t, point.value, point.signal)) {
        let claim = Claim { before: point.value, after: point.signal, when };
        match prove_given("each cut point holds the oracle's value", claim, &proved) {
            Ok(()) => proved.push(point),
            Err(Outcome::Refuted { assignment, .. }) => {
                suspects.get_or_insert_with(|| witness.suspects(t, point.value, &assignment));
            }
            Err(_) => return Err(suspects),
        }
    }
    claims.iter().try_for_each(|&claim| prove_given(RESULTS_AGREE, claim, &proved)).map_err(|_| suspects)?;
    proof.conclude().map_err(|_| suspects)
}

/// A word that a network of multiplexers may choose.
#[derive(Clone, Copy)]
struct Choice {
    word: Term,
    when: Term,
}

/// Exactly one of them is chosen. The value of a cut point is not looked into.
fn choices(t: &Terms, root: Term, points: &[CutPoint]) -> Vec<Choice> {
    let (mut pending, mut found) = (BTreeMap::from([(root, t.truth(true))]), Vec::new());
    // A term comes after its operands, so all the ways to the last are known.
    while let Some((word, when)) = pending.pop_last() {
        match (t.op(word), t.node(word).operands()) {
            (Op::Ite, &[select, then, otherwise]) if points.iter().all(|point| point.value != word) => {
                for (arm, select) in [(then, select), (otherwise, t.not(select))] {
                    let known = pending.entry(arm).or_insert(t.truth(false));
                    *known = t.or(*known, t.and(when, select));
                }
            }
            _ => found.push(Choice { word, when }),
        }
    }
    found
}

/// A bit that, wherever the claim applies, is 1 exactly if its sides differ. With it comes the lemma that it rests on.
///
/// A solver compares two networks of multiplexers bit by bit, and slowly. Here it only has to follow their selects: there
/// is a case for each pair of different words that they may choose, and most cases are proved never to occur.
pub fn difference(
    prover: &Prover,
    t: &Terms,
    claim: Claim,
    points: &[CutPoint],
    witness: &dyn Witness,
) -> (Term, Option<Proved>) {
    let [ones, others] = [claim.before, claim.after].map(|root| choices(t, root, points));
    if ones.len() * others.len() > MAX_CASES {
        return (t.ne(claim.before, claim.after), None);
    }
    let pairs = itertools::iproduct!(ones, others).filter(|(one, other)| one.word != other.word);
    let (cases, differ): (Vec<Term>, Vec<Term>) =
        pairs.map(|(one, other)| (t.and(one.when, other.when), t.ne(one.word, other.word))).unzip();
    let occurring = witness.occurring(t, claim, &cases);
    let (mut kept, dropped): (Vec<_>, Vec<_>) = (0..cases.len()).partition(|&case| occurring.get(case) != Some(&false));

    let is_dropped = t.any(dropped.iter().map(|&case| cases[case]));
    let never = [Claim { before: t.truth(false), after: is_dropped, when: claim.when }];
    let proved = lemma(prover, Obligation::control("the multiplexers choose no other pair of words", t, &never)).ok();
    // This is always 1. It is there because an explanation names only the signals that the bit is built from.
    let selects = if proved.is_some() { t.not(is_dropped) } else { t.truth(true) };
    if proved.is_none() {
        kept.extend(dropped);
    }
    (t.and(selects, t.any(kept.into_iter().map(|case| t.and(cases[case], differ[case])))), proved)
}
