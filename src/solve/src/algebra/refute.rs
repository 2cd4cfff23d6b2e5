//! Looks for the rare input on which an identity fails, without giving its arithmetic to a solver. This can only refute.

use std::time::Instant;

use cgra_tv_ir::term::{Assignment, Bits, Copier, Evaluator, Op, Term, Terms, Value};
use itertools::Itertools;

use super::cases::Case;
use super::multiplies;
use super::words::Place;
use crate::solver::{self, Answer, Limit};
use crate::{Claim, Simulation, any_violation, sat, simulate};

const LANES: usize = 128;
const MAX_CONDITIONS: usize = 12;
/// A larger condition is left to the steps that follow.
const MAX_TERMS: usize = 400;
/// What Z3 may spend on one condition.
const EFFORT: u32 = 400_000;
/// What CaDiCaL may spend on one, before it is known that algebra fails.
const GLANCE: u64 = 30_000;

/// Tries each hint, with 0 for the bits that it leaves open.
pub fn by_hints(terms: &Terms, violation: Term, hints: &[Case]) -> Option<Assignment> {
    let assignment = |hint: &Case| {
        let mut assignment = Assignment::default();
        for &((word, position), is_set) in hint.iter().filter(|((word, _), _)| terms.is_variable(*word)) {
            let value = assignment.entry(word).or_insert_with(|| Value::Bits(Bits::new(terms.width(word), 0)));
            *value = Value::Bits(value.bits().with_field(position, 1, is_set.into()));
        }
        assignment
    };
    hints.iter().map(assignment).find(|own| Evaluator::once(terms, [violation], own).words(violation) == [1])
}

/// As [`by_conditions`], for the conditions that CaDiCaL meets at once.
pub fn at_a_glance(terms: &Terms, claims: &[Claim], deadline: Instant) -> Option<Assignment> {
    let is_dear = |&term: &Term| multiplies(terms.op(term)) && !terms.is_constant(terms.node(term).operands()[1]);
    let goals = rare_conditions(terms, claims, deadline).into_iter();
    goals
        .filter(|&goal| !terms.cone([goal]).iter().any(is_dear))
        .find_map(|goal| completed(terms, claims, sat::first_try(terms, goal, GLANCE, deadline)?, deadline))
}

/// Asks Z3 only for the conditions of a hint, or for a rare condition, and simulates from there.
pub fn by_conditions(terms: &Terms, claims: &[Claim], hints: &[Case], deadline: Instant) -> Option<Assignment> {
    let literal = |&((word, at), is_set): &(Place, bool)| terms.eq(terms.bit(word, at), terms.truth(is_set));
    let has_condition = |hint: &&Case| hint.iter().any(|&((term, _), _)| terms.op(term).is_comparison());
    let hinted = hints.iter().find(has_condition).map(|hint| terms.all(hint.iter().map(literal)));
    let goals = rare_conditions(terms, claims, deadline).into_iter().chain(hinted);
    goals.filter(|&goal| !terms.is_constant(goal) && terms.cone([goal]).len() <= MAX_TERMS).find_map(|goal| {
        completed(terms, claims, solver::solve(terms, goal, Limit { deadline, effort: EFFORT }), deadline)
    })
}

/// Bits that say that a small condition of one side has the value that simulation never gave it.
fn rare_conditions(terms: &Terms, claims: &[Claim], deadline: Instant) -> Vec<Term> {
    let mut simulation = Simulation::until(terms, &[any_violation(terms, claims)], LANES, deadline);
    let cone = |side: fn(&Claim) -> Term| terms.cone(claims.iter().map(side)).into_iter();
    let own =
        cone(|claim| claim.before).merge_join_by(cone(|claim| claim.after), Term::cmp).filter(|term| !term.is_both());
    let conditions = own.map(|term| term.into_left()).filter_map(|term| match terms.node(term) {
        node if matches!(node.op, Op::Ite | Op::Zext | Op::Sext) => Some(node.operands()[0]),
        node => node.op.is_comparison().then_some(term),
    });
    let rare = conditions.filter(|&bit| terms.width(bit) == 1 && !terms.is_constant(bit)).unique().filter_map(|bit| {
        let usual = *simulation.words(bit).iter().all_equal_value().ok()?;
        Some(if usual == 0 { bit } else { terms.not(bit) })
    });
    let sizes = rare.take(4 * MAX_CONDITIONS).map(|bit| (terms.cone([bit]).len(), bit));
    sizes.filter(|&(size, _)| size <= MAX_TERMS).sorted().map(|(_, bit)| bit).take(MAX_CONDITIONS).collect()
}

/// The values in `answer`, with those of the other variables for which simulation then breaks a claim.
fn completed(terms: &Terms, claims: &[Claim], answer: Answer, deadline: Instant) -> Option<Assignment> {
    let (Answer::Model(mut model), mut copier) = (answer, Copier::new(terms, terms)) else { return None };
    for (&variable, value) in &model {
        let Value::Bits(bits) = value else { return None };
        copier.bind(variable, terms.constant(bits));
    }
    model.extend(simulate::find_violation(terms, copier.copy(any_violation(terms, claims)), LANES, deadline)?);
    Some(model)
}
