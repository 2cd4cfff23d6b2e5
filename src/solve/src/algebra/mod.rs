//! Algebra: equalities of words whose arithmetic differs in structure, which defeat every bit-level solver.
//!
//! Each side becomes a polynomial over the integers ([`words`]). Its variables are bits of inputs, gates ([`gates`]), and
//! rounded quotients ([`floor`]), which stand for carries, truncations and divisions. The difference is rewritten towards
//! the inputs ([`expand`]) until it is 0, or is bounded to 0 ([`bounds`]), if need be in [`cases`].
//!
//! This file only chooses what to ask: pairs of signals that simulation cannot tell apart, from the inputs up, so that an
//! identity is found inside a larger kernel. All work is counted, so a failure is cheap and the same on every machine.

mod adders;
mod bounds;
mod cases;
mod expand;
mod floor;
mod gates;
mod polynomial;
mod refute;
mod ring;
#[cfg(test)]
mod tests;
mod words;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::time::Instant;

use cgra_tv_ir::term::{Copier, Op, Term, Terms};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::solver::Answer;
use crate::{Claim, Simulation, any_violation};
use cases::{Case, Problem};

const LANES: usize = 128;
/// A signal that takes fewer values than this in simulation looks like too many others.
const MIN_VALUES: usize = 6;
/// A condition of more terms than this is not assumed.
const MAX_CONDITION_TERMS: usize = 48;
/// The latest are kept, as they come from the largest pairs.
const MAX_HINTS: usize = 32;
/// A circuit has this many gates that join two paths of at least this depth.
const MIN_DEEP_GATES: usize = 48;
const MIN_GATE_DEPTH: u32 = 4;

/// Work is counted in monomials, of which some millions are handled in a second.
const WORK_PER_BIT: usize = 300;
const WORK_PER_PRODUCT_BIT: usize = 200;
/// A signed division is read once for each pair of signs, and for its overflow.
const CASES_OF_SIGNS: usize = 6;
const MAX_WORK: usize = 30_000_000;

/// How hard a pair is tried.
#[derive(Clone, Copy)]
struct Effort {
    /// The work that may go into cases, or into a pair without a product.
    on_cases: usize,
    /// It is not tried at all after failures that took this much.
    max_waste: usize,
}

/// An inner signal may only look equal to another, as a sum does that lacks a rare carry.
const FOR_SIGNALS: Effort = Effort { on_cases: 400_000, max_waste: 1_500_000 };
const FOR_CLAIMS: Effort = Effort { on_cases: 3_500_000, max_waste: 5_000_000 };

struct Algebra<'a> {
    terms: &'a Terms,
    deadline: Instant,
    waste: usize,
    hints: Vec<Case>,
}

fn multiplies(op: Op) -> bool {
    matches!(op, Op::Mul | Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem)
}

/// The work that one term earns. A product and a shift by a variable earn the square of their width.
fn allowance(terms: &Terms, term: Term) -> usize {
    let (node, width) = (terms.node(term), terms.width(term) as usize);
    let shifts = matches!(node.op, Op::Shl | Op::Lshr | Op::Ashr) && !terms.is_constant(node.operands()[1]);
    let cases = if matches!(node.op, Op::Sdiv | Op::Srem) { CASES_OF_SIGNS } else { 1 };
    cases * width * (WORK_PER_BIT + if shifts || multiplies(node.op) { WORK_PER_PRODUCT_BIT * width } else { 0 })
}

/// Drops the claims that are proved, and merges the signals of the others that are. Gives the answer if that decides them.
pub fn simplify(terms: &Terms, claims: &mut Vec<Claim>, deadline: Instant) -> Option<Answer> {
    // Without products, a solver does well on the whole question.
    let is_hard = |claims: &[Claim]| {
        terms.cone(claims.iter().flat_map(|claim| claim.parts())).into_iter().any(|term| multiplies(terms.op(term)))
    };
    // Algebra is slowest where it fails, so a slip that is plain to see is looked for first.
    if let Some(model) = is_hard(claims).then(|| refute::at_a_glance(terms, claims, deadline)).flatten() {
        return Some(Answer::Model(model));
    }
    let mut algebra = Algebra { terms, deadline, waste: 0, hints: Vec::new() };
    let mut groups = IndexMap::<Term, Vec<Claim>>::new();
    claims.drain(..).for_each(|claim| groups.entry(claim.when).or_default().push(claim));
    claims.extend(groups.into_iter().flat_map(|(when, claims)| algebra.simplify_under(when, claims)));
    if claims.is_empty() {
        return Some(Answer::Never);
    }
    refute::by_hints(terms, any_violation(terms, claims), &algebra.hints)
        .or_else(|| is_hard(claims).then(|| refute::by_conditions(terms, claims, &algebra.hints, deadline))?)
        .map(Answer::Model)
}

/// Whether algebra alone proves each claim as it stands.
pub fn proves(terms: &Terms, claims: &[Claim], deadline: Instant) -> bool {
    let mut algebra = Algebra { terms, deadline, waste: 0, hints: Vec::new() };
    claims.iter().all(|claim| algebra.are_equal([claim.before, claim.after], &algebra.given(claim.when), FOR_SIGNALS))
}

/// Whether the claims have a product beside deep logic on single bits, on which normal forms would take very long.
pub fn has_gate_level_product(terms: &Terms, claims: &[Claim]) -> bool {
    let (mut depths, mut deep, mut has_product) = (FxHashMap::<Term, u32>::default(), 0, false);
    for term in terms.cone(claims.iter().flat_map(|claim| [claim.before, claim.after])) {
        let node = terms.node(term);
        has_product |= node.op == Op::Mul;
        if node.width == 1 && matches!(node.op, Op::Not | Op::And | Op::Or | Op::Xor | Op::Ite) {
            let below = node.operands().iter().map(|operand| depths.get(operand).copied().unwrap_or(0));
            deep += usize::from(below.clone().filter(|&depth| depth >= MIN_GATE_DEPTH).count() > 1);
            depths.insert(term, 1 + below.max().unwrap_or(0));
        }
    }
    has_product && deep >= MIN_DEEP_GATES
}

impl Algebra<'_> {
    fn may_try(&self, effort: Effort) -> bool {
        self.waste < effort.max_waste && Instant::now() < self.deadline
    }

    fn simplify_under(&mut self, when: Term, claims: Vec<Claim>) -> Vec<Claim> {
        let t = self.terms;
        if !self.may_try(FOR_CLAIMS) {
            return claims;
        }
        let cone = t.cone(claims.iter().flat_map(|claim| claim.parts()));
        self.waste += cone.len();
        if !cone.iter().any(|&term| self.is_arithmetic(term)) {
            return claims;
        }
        let given = self.given(when);
        let mut claims = self.merge(when, &given, &claims);
        claims.retain(|claim| !self.are_equal([claim.before, claim.after], &given, FOR_CLAIMS));
        claims
    }

    /// What is assumed where `when` is 1.
    fn given(&self, when: Term) -> Case {
        let t = self.terms;
        let is_small = |&(bit, _): &(Term, bool)| t.cone([bit]).len() <= MAX_CONDITION_TERMS || self.tests_a_word(bit);
        t.literals(when).into_iter().filter(is_small).map(|(bit, holds)| ((bit, 0), holds)).collect()
    }

    fn is_arithmetic(&self, term: Term) -> bool {
        let node = self.terms.node(term);
        multiplies(node.op) || matches!(node.op, Op::Add | Op::Sub | Op::Shl | Op::Lshr | Op::Ashr | Op::Concat)
    }

    /// As a test of a divisor does, however large the divisor's own cone is.
    fn tests_a_word(&self, bit: Term) -> bool {
        let node = self.terms.node(bit);
        node.op == Op::Eq && self.terms.as_number(node.operands()[1]) == Some(0)
    }

    /// Replaces each word of the later sides by one of the earlier sides that is equal to it wherever `when` is 1.
    fn merge(&mut self, when: Term, given: &Case, claims: &[Claim]) -> Vec<Claim> {
        let t = self.terms;
        let earlier = t.cone(claims.iter().map(|claim| claim.before));
        let later = t.cone_until(claims.iter().map(|claim| claim.after), |term| earlier.binary_search(&term).is_ok());
        let roots = claims.iter().flat_map(|claim| claim.parts()).collect_vec();
        let mut simulation = Simulation::until(t, &roots, LANES, self.deadline);
        let lanes = simulation.words(when).iter().positions(|&bit| bit == 1).collect_vec();
        let widths = |cone: &[Term]| cone.iter().map(|&term| t.width(term)).collect::<FxHashSet<_>>();
        let shared_widths = &widths(&earlier) & &widths(&later);
        let mut signature = |term: Term| {
            let node = t.node(term);
            (node.index_width == 0 && node.width > 1 && shared_widths.contains(&node.width)).then_some(())?;
            let mut values = vec![0u64; lanes.len()];
            for low in (0..node.width).step_by(64) {
                let words = simulation.words(t.slice(term, low, (node.width - low).min(64)));
                values.iter_mut().zip(&lanes).for_each(|(value, &lane)| *value = value.rotate_left(7) ^ words[lane]);
            }
            values.iter().unique().nth(MIN_VALUES - 1).map(|_| FxBuildHasher.hash_one((node.width, &values)))
        };
        let classes: FxHashMap<u64, Term> =
            earlier.iter().rev().filter_map(|&term| Some((signature(term)?, term))).collect();
        let used: FxHashSet<Term> = later.iter().flat_map(|&term| t.node(term).operands().to_vec()).collect();
        let mut copier = Copier::new(t, t);
        earlier.iter().for_each(|&term| copier.bind(term, term));
        for term in later {
            let own = copier.copy(term);
            if self.may_try(FOR_SIGNALS)
                && let Some(&known) = signature(term).and_then(|signature| classes.get(&signature))
                // A claim that nothing else uses has its own turn.
                && (used.contains(&term) || !claims.contains(&Claim { before: known, after: term, when }))
                && self.are_equal([known, own], given, FOR_SIGNALS)
            {
                copier.bind(term, known);
            }
        }
        claims.iter().map(|&claim| Claim { after: copier.copy(claim.after), ..claim }).collect()
    }

    /// First above what the sides share. Then from the inputs, unless a solver will do well above what they share.
    fn are_equal(&mut self, sides: [Term; 2], given: &Case, effort: Effort) -> bool {
        let terms = self.terms;
        if sides[0] == sides[1] {
            return true;
        } else if terms.node(sides[0]).index_width > 0 || terms.width(sides[0]) != terms.width(sides[1]) {
            return false;
        }
        let shared = self.shared_operands(sides);
        for leaves in [shared.clone()].into_iter().chain((!shared.is_empty()).then(FxHashSet::default)) {
            if !self.may_try(effort) {
                break;
            }
            let region = terms.cone_until(sides, |term| leaves.contains(&term));
            let is_hard = region.iter().any(|&term| multiplies(terms.op(term)));
            let allowances = region.into_iter().map(|term| allowance(terms, term));
            let allowed = allowances.sum::<usize>().min(if is_hard { MAX_WORK } else { effort.on_cases });
            let work = &Cell::new(allowed);
            let problem = Problem {
                terms,
                sides,
                leaves: &leaves,
                work,
                work_on_cases: effort.on_cases,
                deadline: self.deadline,
            };
            let outcome = problem.decide(given);
            log::debug!(
                "algebra: {sides:?} equal: {}, with {} of {allowed} work",
                outcome.is_ok(),
                allowed - work.get()
            );
            match outcome {
                Ok(()) => return true,
                Err(hints) => self.hints = hints.into_iter().chain(self.hints.drain(..)).take(MAX_HINTS).collect(),
            }
            self.waste += allowed - work.get();
            if !is_hard {
                break;
            }
        }
        false
    }

    /// The highest terms that both sides use, which do more than move bits, and of which none depends on another.
    fn shared_operands(&mut self, sides: [Term; 2]) -> FxHashSet<Term> {
        let t = self.terms;
        let [first, second] = sides.map(|side| t.cone([side]));
        let is_shared = |term: &Term| first.binary_search(term).is_ok() && second.binary_search(term).is_ok();
        let is_shifted = |term: Term| t.op(term) == Op::Shl && t.is_constant(t.node(term).operands()[1]);
        let computes = |term: Term| {
            let node = t.node(term);
            match node.op {
                Op::Extract { .. } | Op::Zext | Op::Sext | Op::Not | Op::Concat => false,
                Op::And | Op::Shl | Op::Lshr | Op::Ashr => !t.is_constant(node.operands()[1]),
                // This joins limbs, and as an input it would lose its zeros.
                Op::Or if node.operands().iter().any(|&part| is_shifted(part)) => false,
                _ => node.width > 1 || t.is_variable(term),
            }
        };
        let all = first.iter().merge(&second).dedup().copied().collect_vec();
        let mut opened = FxHashSet::default();
        loop {
            self.waste += all.len() / 2;
            let (mut pending, mut leaves) = (BTreeSet::from(sides), FxHashSet::default());
            while let Some(term) = pending.pop_last() {
                if is_shared(&term) && computes(term) && !t.is_constant(term) && !opened.contains(&term) {
                    leaves.insert(term);
                } else {
                    pending.extend(t.node(term).operands());
                }
            }
            let mut above = FxHashSet::default();
            for &term in &all {
                if t.node(term).operands().iter().any(|operand| leaves.contains(operand) || above.contains(operand)) {
                    above.insert(term);
                }
            }
            if leaves.is_disjoint(&above) {
                leaves.retain(|&leaf| !t.is_variable(leaf));
                return leaves;
            }
            opened.extend(above);
        }
    }
}
