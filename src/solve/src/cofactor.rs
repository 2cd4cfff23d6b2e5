//! Looks for a rare counterexample in a cofactor of a large miter: all inputs but a few are fixed.
//!
//! A bug that simulation misses leaves SAT sweeping with a candidate pair of signals that it cannot prove equal. The inputs
//! that steer such a pair stay free. The others get a value that lets a difference through a sum or a maximum. This can
//! only refute.

use std::time::Instant;

use cgra_tv_ir::term::{Assignment, Bits, Copier, Evaluator, Term, Terms, Value};
use itertools::Itertools;

use super::cut::{self, Reach};
use super::normal::Normaliser;
use super::simulate::corner;
use super::solver::{Answer, Limit};
use super::{Claim, any_violation, sat};

/// With no more variables than this, the whole question is as easy.
const FEW_VARIABLES: usize = 4;
const MAX_CANDIDATES: usize = 256;
const MAX_CHOICES: usize = 24;
const REACHES: [Reach; 3] =
    [Reach { depth: 2, shared: 0 }, Reach { depth: 8, shared: 0 }, Reach { depth: 4, shared: 2 }];
const BACKGROUNDS: usize = 5;
const EFFORT: u32 = 1_000_000;

pub fn find_violation(
    terms: &Terms,
    claims: &[Claim],
    candidates: &[[Term; 2]],
    deadline: Instant,
) -> Option<Assignment> {
    let violation = any_violation(terms, claims);
    let variables = terms.variables([violation]);
    if variables.len() <= FEW_VARIABLES {
        return None;
    }
    // Half of the time is kept for the whole question.
    let deadline = Instant::now() + deadline.saturating_duration_since(Instant::now()) / 2;
    let mut normaliser = Normaliser::until(terms, deadline);
    let choices = candidates.iter().take(MAX_CANDIDATES).cartesian_product(REACHES);
    let choices = choices.filter_map(|(&pair, reach)| steering_variables(terms, pair, reach));
    for free in choices.unique().sorted_by_key(Vec::len).take(MAX_CHOICES) {
        for background in (0..BACKGROUNDS).take_while(|_| Instant::now() < deadline) {
            let mut assignment = Assignment::default();
            let mut copier = Copier::new(terms, terms);
            for &variable in
                variables.iter().filter(|&&variable| terms.node(variable).is_narrow() && !free.contains(&variable))
            {
                let value = Bits::new(terms.width(variable), corner(background, terms.width(variable)));
                copier.bind(variable, terms.constant(&value));
                assignment.insert(variable, Value::Bits(value));
            }
            let narrowed: Vec<Claim> =
                claims.iter().map(|claim| normaliser.settle(claim.map(|term| copier.copy(term)))).collect();
            if let Answer::Model(model) =
                sat::solve(terms, any_violation(terms, &narrowed), Limit { deadline, effort: EFFORT })
            {
                assignment.extend(model);
                if Evaluator::once(terms, [violation], &assignment).words(violation) == [1] {
                    return Some(assignment);
                }
            }
        }
    }
    None
}

/// Two variables under each term just below the pair.
fn steering_variables(terms: &Terms, pair: [Term; 2], reach: Reach) -> Option<Vec<Term>> {
    let mut free = Vec::new();
    for leaf in cut::leaves(terms, pair, reach)? {
        let (mut pending, mut seen, wanted) = (vec![leaf], rustc_hash::FxHashSet::default(), free.len() + 2);
        while let Some(term) = pending.pop().filter(|_| free.len() < wanted) {
            if terms.is_variable(term) && !free.contains(&term) {
                free.push(term);
            }
            pending.extend(terms.node(term).operands().iter().filter(|&&operand| seen.insert(operand)));
        }
    }
    free.sort_unstable();
    Some(free)
}
