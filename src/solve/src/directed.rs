//! Inputs that the claims themselves suggest, for the faults that random ones miss. This can only refute.

use std::time::Instant;

use cgra_tv_ir::term::{Assignment, Evaluator, Op, Term, Terms, mask};
use itertools::Itertools;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rustc_hash::FxHashMap;

use super::Claim;

/// Random inputs soon hit every value of a word that is no wider.
const FEW_BITS: u32 = 8;
const ATTEMPTS: usize = 1024;
const MAX_LONE: usize = 8;
/// Lanes times terms.
const MAX_WORDS: usize = 1 << 22;

/// Tries inputs in which words hold a constant that something is compared with, and all else is uniform.
pub fn at_constants(t: &Terms, violation: Term, deadline: Instant) -> Option<Assignment> {
    let (mut constants, mut own) = (Vec::new(), FxHashMap::default());
    for term in t.cone([violation]) {
        if let (Op::Eq, &[left, right]) = (t.op(term), t.node(term).operands())
            && t.width(left) > FEW_BITS
            && let Some((word, value)) =
                [(left, right), (right, left)].into_iter().find_map(|(word, other)| Some((word, t.as_number(other)?)))
        {
            constants.push((t.width(word), value));
            own.insert(word, value);
        }
    }
    let (constants, mut random) = (constants.into_iter().unique().collect_vec(), Pcg64::seed_from_u64(0));
    let wanted = (0..ATTEMPTS).map(|_| constants.choose(&mut random).copied()).collect::<Option<Vec<_>>>()?;
    try_inputs(t, violation, ATTEMPTS, deadline, |attempt, variable| match (own.get(&variable), wanted[attempt]) {
        (Some(&value), _) if attempt.is_multiple_of(2) => value,
        (_, (width, value)) if width == t.width(variable) && random.random() => value,
        _ => random.random(),
    })
}

/// Some variables that only one side reads, as where a reduction has lost a term.
pub fn lone_variables(t: &Terms, claims: &[Claim]) -> Vec<Term> {
    let of_side = |side: fn(&Claim) -> Term| t.variables(claims.iter().map(side));
    let sides = [of_side(|claim| claim.before), of_side(|claim| claim.after)];
    let is_lone = |variable: &Term| sides.iter().any(|side| side.binary_search(variable).is_err());
    sides.iter().flatten().copied().filter(is_lone).filter(|&own| t.node(own).is_narrow()).take(MAX_LONE).collect()
}

/// Tries inputs in which one of `variables` stands out from zeros, so that it decides a sum, a minimum or a maximum.
pub fn one_at_a_time(t: &Terms, violation: Term, variables: &[Term], deadline: Instant) -> Option<Assignment> {
    // These leading bits are 2 and -2 in every format of floats.
    let value = |attempt: usize, width: u32| [0b01_u64, 0b11][attempt % 2] << width.saturating_sub(2);
    try_inputs(t, violation, 2 * variables.len(), deadline, |attempt, variable| {
        if variable == variables[attempt / 2] { value(attempt, t.width(variable)) } else { 0 }
    })
}

/// The first of the inputs that sets `violation`. Arrays and wide words are 0.
fn try_inputs(
    t: &Terms,
    violation: Term,
    attempts: usize,
    deadline: Instant,
    mut value: impl FnMut(usize, Term) -> u64,
) -> Option<Assignment> {
    let lanes = (attempts > 0).then(|| (MAX_WORDS / t.cone([violation]).len()).clamp(1, attempts.min(64)))?;
    let mut evaluator = Evaluator::new(lanes);
    evaluator.deadline = Some(deadline);
    let mut variables = evaluator.include(t, [violation]);
    variables.retain(|&variable| t.node(variable).is_narrow());
    for first in (0..attempts).step_by(lanes) {
        for &variable in &variables {
            for (word, attempt) in evaluator.words_mut(variable).iter_mut().zip(first..attempts) {
                *word = value(attempt, variable) & mask(t.width(variable));
            }
        }
        evaluator.run();
        if Instant::now() > deadline {
            break;
        } else if let Some(lane) = evaluator.words(violation).iter().position(|&bit| bit == 1) {
            return Some(variables.iter().map(|&variable| (variable, evaluator.get(variable, lane))).collect());
        }
    }
    None
}
