//! Words that random inputs miss, and that a graph treats in a way of their own.

use cgra_tv_ir::program::automaton::Automaton;
use cgra_tv_ir::term::{Assignment, Evaluator, Term, Terms};
use cgra_tv_solve::{Claim, Outcome, Prover};
use itertools::Itertools;

/// Random inputs have the values below it.
const COMMON: u64 = 4;
const MAX_VALUES: usize = 24;

/// For each comparison that rests on one word, a value with which it comes out otherwise than with 0.
pub fn rare_values(t: &Terms, automaton: &Automaton, prover: &Prover) -> Vec<u64> {
    let flipping = |test: Term| {
        let word = t.variables([test]).into_iter().exactly_one().ok()?;
        let usual = Evaluator::once(t, [test], &Assignment::default()).words(test)[0] == 1;
        match prover.share(4).prove_whole(t, &[Claim::always(t, test, t.truth(usual))]) {
            Outcome::Refuted { assignment, .. } => {
                Some(assignment.get(&word)?.bits().low_u64()).filter(|&value| value >= COMMON)
            }
            _ => None,
        }
    };
    let terms = t.cone(automaton.points.iter().flat_map(|point| point.terms()));
    terms.into_iter().filter(|&own| t.op(own).is_comparison()).filter_map(flipping).unique().take(MAX_VALUES).collect()
}
