//! Replays a counterexample on the claims as they were given, and makes it small.

use cgra_tv_ir::term::{Assignment, Bits, Evaluator, Op, Term, Terms, Value, mask, to_signed};

use super::{Claim, Outcome};

/// Shrinking stops after evaluating about this many terms.
const SHRINK_BUDGET: usize = 20_000_000;

pub const NO_REPLAY: &str = "the solver's example did not replay";
pub const UNCONFIRMED: &str =
    "the sides differ for some float unit, but real arithmetic does not confirm the solver's example";

pub fn replay(terms: &Terms, claims: &[Claim], mut assignment: Assignment) -> Outcome {
    let violations: Vec<Term> = claims.iter().map(|claim| claim.violation(terms)).collect();
    let evaluator = Evaluator::once(terms, violations.iter().copied(), &assignment);
    let Some(claim) = violations.iter().position(|&violation| evaluator.words(violation) == [1]) else {
        let has_black_box = terms.cone(violations).iter().any(|&term| matches!(terms.op(term), Op::Apply(_)));
        return Outcome::Unknown(String::from(match has_black_box {
            true => UNCONFIRMED,
            false => NO_REPLAY,
        }));
    };
    let variables = terms.variables([violations[claim]]);
    assignment.retain(|variable, _| variables.binary_search(variable).is_ok());
    shrink(terms, violations[claim], &variables, &mut assignment);
    Outcome::Refuted { claim, assignment }
}

fn shrink(terms: &Terms, violation: Term, variables: &[Term], assignment: &mut Assignment) {
    let mut evaluator = Evaluator::once(terms, [violation], assignment);
    let mut attempts = SHRINK_BUDGET / terms.cone([violation]).len();
    let words: Vec<Term> = variables.iter().copied().filter(|&variable| terms.node(variable).is_narrow()).collect();
    let mut still_fails = |evaluator: &mut Evaluator, changes: &[(Term, u64)]| {
        let Some(fewer) = attempts.checked_sub(1) else { return false };
        attempts = fewer;
        let saved: Vec<u64> =
            changes.iter().map(|&(word, new)| std::mem::replace(&mut evaluator.words_mut(word)[0], new)).collect();
        evaluator.run();
        let fails = evaluator.words(violation) == [1];
        if !fails {
            changes.iter().zip(saved).for_each(|(&(word, _), old)| evaluator.words_mut(word)[0] = old);
        }
        fails
    };
    // Where inputs must stay equal, none can shrink alone.
    for value in [0, 1] {
        let changes: Vec<_> = words.iter().map(|&word| (word, value)).collect();
        if still_fails(&mut evaluator, &changes) {
            break;
        }
    }
    for pass in 0..4 {
        for &word in &words {
            let width = terms.width(word);
            let size = |value: u64| (to_signed(value, width).unsigned_abs(), to_signed(value, width) < 0);
            let mut present = evaluator.words(word)[0];
            let simple = [0, 1, -1, 2, -2, 3, -3].map(|value: i64| value as u64 & mask(width));
            let flips = (0..width).rev().map(|bit| (true, 1 << bit));
            let candidates = simple.into_iter().map(|value| (false, value)).chain(flips);
            for (is_flip, bits) in candidates.take(if pass == 0 { 1 } else { usize::MAX }) {
                let candidate = if is_flip { present ^ bits } else { bits };
                if size(candidate) < size(present) && still_fails(&mut evaluator, &[(word, candidate)]) {
                    present = candidate;
                }
            }
        }
    }
    for word in words {
        assignment.insert(word, Value::Bits(Bits::new(terms.width(word), evaluator.words(word)[0])));
    }
}
