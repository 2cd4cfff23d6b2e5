//! Whether two multiplexers differ, in terms of which words they choose.
//!
//! A solver compares two networks of multiplexers bit by bit, and slowly. Here it only has to follow their selects.

use std::collections::BTreeMap;

use cgra_tv_ir::term::{Op, Term, Terms};
use cgra_tv_solve::{Claim, Prover, Simulation};

use crate::bridge::asking;

const MAX_PAIRS: usize = 4096;
const SAMPLES: usize = 4096;

/// Each word that `root` may choose, with the bit that is 1 where it does. Those in `whole` are not looked into.
fn choices(t: &Terms, root: Term, whole: &[Term]) -> Vec<(Term, Term)> {
    let (mut pending, mut found) = (BTreeMap::from([(root, t.truth(true))]), Vec::new());
    // A term comes after its operands, so all the ways to the last are known.
    while let Some((term, when)) = pending.pop_last() {
        match (t.op(term), t.node(term).operands()) {
            (Op::Ite, &[select, then, otherwise]) if !whole.contains(&term) => {
                for (arm, select) in [(then, select), (otherwise, t.not(select))] {
                    let known = pending.entry(arm).or_insert(t.truth(false));
                    *known = t.or(*known, t.and(when, select));
                }
            }
            _ => found.push((term, when)),
        }
    }
    found
}

/// A bit that, wherever `when` holds, is 1 exactly if the two words differ.
pub fn differ(prover: &Prover, t: &Terms, Claim { before, after, when }: Claim, whole: &[Term]) -> Term {
    let [ones, others] = [before, after].map(|root| choices(t, root, whole));
    if ones.len() * others.len() > MAX_PAIRS {
        return t.ne(before, after);
    }
    let pairs = itertools::iproduct!(ones, others).filter(|(one, other)| one.0 != other.0);
    let pairs = pairs.map(|(one, other)| (t.and(one.1, other.1), t.ne(one.0, other.0)));
    let mut simulation = Simulation::new(t, &[before, after, when], SAMPLES);
    let (mut seen, unseen): (Vec<_>, Vec<_>) =
        pairs.partition(|&(is_chosen, _)| simulation.words(t.and(when, is_chosen)).contains(&1));
    let never = Claim { before: t.truth(false), after: t.any(unseen.iter().map(|pair| pair.0)), when };
    let mut selects = t.not(never.after);
    if !asking::prove(prover, t, &[never]).is_proved() {
        selects = t.truth(true);
        seen.extend(unseen);
    }
    // `selects` is always 1. It is there because an explanation names only the signals that the bit is built from.
    t.and(selects, t.any(seen.into_iter().map(|(is_chosen, differs)| t.and(is_chosen, differs))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bit_is_that_of_a_plain_comparison() {
        let (t, prover) = (&Terms::default(), &Prover::default());
        let ([a, b, c], [first, second], key) =
            ([(); 3].map(|()| t.variable(8)), [(); 2].map(|()| t.variable(1)), t.variable(32));
        let (inner, is_rare) = (t.ite(second, b, c), t.equals(t.mul(key, t.number(32, 0x9e37_79b1)), 0x1234_5678));
        let before = t.ite(first, a, inner);
        for after in [t.ite(second, b, t.ite(first, a, c)), t.ite(is_rare, inner, before), t.add(a, before), before] {
            for (when, whole) in itertools::iproduct!([t.truth(true), first], [&[][..], &[inner]]) {
                let bit = differ(prover, t, Claim { before, after, when }, whole);
                assert!(prover.prove_whole(t, &[Claim { before: t.ne(before, after), after: bit, when }]).is_proved());
            }
        }
    }
}
