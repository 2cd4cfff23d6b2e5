//! Looks for the rare input on which an identity fails, without giving its arithmetic to a solver. This can only refute.

use std::time::Instant;

use cgra_tv_ir::term::{Assignment, Bits, Copier, Evaluator, Op, Term, Terms, Value};
use itertools::Itertools;

use super::cases::Case;
use crate::solver::{self, Answer, Limit};
use crate::{Claim, Simulation, any_violation, simulate};

const LANES: usize = 128;
const MAX_CONDITIONS: usize = 12;
/// A larger condition is left to the steps that follow.
const MAX_TERMS: usize = 400;
/// What Z3 may spend on one condition.
const EFFORT: u32 = 400_000;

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

/// Asks Z3 only for the conditions of a hint, or for a condition of one side that simulation never saw change, and simulates
/// from there.
pub fn by_conditions(terms: &Terms, claims: &[Claim], hints: &[Case], deadline: Instant) -> Option<Assignment> {
    let violation = any_violation(terms, claims);
    let literal = |bit: Term, is_set: bool| if is_set { bit } else { terms.not(bit) };
    let whole = |hint: &Case| terms.all(hint.iter().map(|&((word, at), is_set)| literal(terms.bit(word, at), is_set)));
    let mut simulation = Simulation::until(terms, &[violation], LANES, deadline);
    let cone = |side: fn(&Claim) -> Term| terms.cone(claims.iter().map(side)).into_iter();
    let own =
        cone(|claim| claim.before).merge_join_by(cone(|claim| claim.after), Term::cmp).filter(|term| !term.is_both());
    let conditions = own.map(|term| term.into_left()).filter_map(|term| match terms.node(term) {
        node if matches!(node.op, Op::Ite | Op::Zext | Op::Sext) => Some(node.operands()[0]),
        node => node.op.is_comparison().then_some(term),
    });
    let rare = conditions.filter(|&bit| terms.width(bit) == 1).unique().filter_map(|bit| {
        let usual = *simulation.words(bit).iter().all_equal_value().ok()?;
        Some(literal(bit, usual == 0))
    });
    let sizes = rare.take(4 * MAX_CONDITIONS).map(|bit| (terms.cone([bit]).len(), bit));
    let rare = sizes.filter(|&(size, _)| size <= MAX_TERMS).sorted().map(|(_, bit)| bit);
    let has_condition = |hint: &&Case| hint.iter().any(|&((term, _), _)| terms.op(term).is_comparison());
    let goals = rare.take(MAX_CONDITIONS).chain(hints.iter().find(has_condition).map(whole));
    goals.filter(|&goal| !terms.is_constant(goal) && terms.cone([goal]).len() <= MAX_TERMS).find_map(|goal| {
        let Answer::Model(mut model) = solver::solve(terms, goal, Limit { deadline, effort: EFFORT }) else {
            return None;
        };
        let mut copier = Copier::new(terms, terms);
        for (&variable, value) in &model {
            let Value::Bits(bits) = value else { return None };
            copier.bind(variable, terms.constant(bits));
        }
        model.extend(simulate::find_violation(terms, copier.copy(violation), LANES, deadline)?);
        Some(model)
    })
}
