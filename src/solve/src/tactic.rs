//! The default tactic for bit-vector claims: a cascade of methods, from the cheapest to the complete one.
//!
//! Random simulation finds most counterexamples, and normal forms prove most claims. What is left is split into lanes that
//! share no variable. Each lane is simplified by algebra and by SAT sweeping, and only then given to exhaustive simulation
//! or to CaDiCaL. Every step keeps the claims equivalent, so an answer about the last form is an answer about the first.

use std::time::Instant;

use cgra_tv_ir::term::{Copier, Term, Terms};
use petgraph::unionfind::UnionFind;
use rayon::prelude::*;

use crate::normal::Normaliser;
use crate::solver::{self, Answer, Limit};
use crate::sweep::Sweep;
use crate::{Claim, Prover, algebra, any_violation, cofactor, directed, division, ieee, question, sat, simulate};

/// A larger step depends on how its case was told apart, which is logic and not algebra.
const MAX_STEP_TERMS: usize = 200;
/// What CaDiCaL's first try at a small step may spend, and at a large one.
const BEFORE_ALGEBRA: u64 = 100_000;
const BEFORE_Z3: u64 = 1_000_000;

impl Prover {
    /// Looks for a violation of one of the claims, by the cheap methods first.
    pub(crate) fn search(&self, terms: &Terms, claims: &[Claim], deadline: Instant) -> Answer {
        let mut open: Vec<Claim> = claims.iter().copied().filter(|claim| !claim.is_evident(terms)).collect();
        if let Some(assignment) = simulate::find_violation(terms, any_violation(terms, &open), 64, deadline) {
            return Answer::Model(assignment);
        }
        if algebra::has_gate_level_product(terms, &open)
            && let Some(answer) = algebra::simplify(terms, &mut open, deadline)
        {
            return answer;
        }
        let mut normaliser = Normaliser::until(terms, deadline);
        let open: Vec<Claim> = open.into_iter().filter(|&claim| !normaliser.settle(claim).is_evident(terms)).collect();
        let open = crate::pinned::without_evident(terms, &mut normaliser, open);
        if !open.is_empty() && Instant::now() > deadline {
            return Answer::Unknown(solver::OUT_OF_TIME.into());
        }
        if let Some(assignment) = simulate::find_float_violation(terms, any_violation(terms, &open), 64, deadline) {
            return Answer::Model(assignment);
        }
        let lanes = independent_lanes(terms, &open);
        let answers: Vec<_> = lanes.into_par_iter().map(|lane| self.search_lane(lane, deadline)).collect();
        let worst = answers.into_iter().min_by_key(|answer| match answer {
            Answer::Model(model)
                if !self.defines_floats || ieee::is_real(terms, any_violation(terms, &open), model) =>
            {
                0
            }
            Answer::Model(_) | Answer::Unknown(_) => 1,
            Answer::Never => 2,
        });
        worst.unwrap_or(Answer::Never)
    }

    fn search_lane(&self, lane: Lane, deadline: Instant) -> Answer {
        match self.search_hard(&lane.terms, lane.claims, deadline) {
            Answer::Model(model) => {
                let outer = |(inner, outer): &(Term, Term)| Some((*outer, model.get(inner)?.clone()));
                Answer::Model(lane.variables.iter().filter_map(outer).collect())
            }
            answer => answer,
        }
    }

    /// For claims that normal forms alone do not settle.
    fn search_hard(&self, terms: &Terms, mut open: Vec<Claim>, deadline: Instant) -> Answer {
        if self.is_local && !self.defines_floats && self.proves_locally(terms, &open, deadline) {
            return Answer::Never;
        }
        // A second try has been through these.
        for find in [simulate::find_violation, simulate::find_float_violation].iter().filter(|_| !self.defines_floats) {
            if let Some(assignment) = find(terms, any_violation(terms, &open), 1024, deadline) {
                return Answer::Model(assignment);
            }
        }
        let (violation, lone) = (any_violation(terms, &open), directed::lone_variables(terms, &open));
        if let Some(assignment) = directed::one_at_a_time(terms, violation, &lone, deadline)
            .or_else(|| directed::at_constants(terms, violation, deadline))
        {
            return Answer::Model(assignment);
        }
        if Instant::now() > deadline {
            return Answer::Unknown(solver::OUT_OF_TIME.into());
        }
        if self.is_brief || self.defines_floats {
            match self.solve_completely(terms, &open, ieee::CHEAP_STAGES, Limit { deadline, effort: question::EFFORT })
            {
                Answer::Unknown(_) if self.is_brief && Instant::now() < deadline => {
                    return Answer::Unknown("a brief search found no example".into());
                }
                Answer::Model(model) if ieee::is_real(terms, any_violation(terms, &open), &model) => {
                    return Answer::Model(model);
                }
                Answer::Model(_) | Answer::Unknown(_) if !self.is_brief => {}
                answer => return answer,
            }
        }
        let mut sweep = Sweep::new(self, terms, deadline);
        // A divider of the usual form has the normal form of long division, and algebra would toil on it in vain.
        if division::is_only_before(terms, &open) {
            let rewritten = open.iter().map(|&claim| sweep.rewrite(claim)).collect::<Vec<_>>();
            let unfolded = division::unfold(terms, &rewritten, false);
            if unfolded.is_some_and(|all| all.into_iter().all(|claim| sweep.settle(claim).is_evident(terms))) {
                return Answer::Never;
            }
        }
        // This comes before any rewriting, which narrows a circuit until its words are no longer signals.
        if let Some(answer) = algebra::simplify(terms, &mut open, deadline) {
            return answer;
        }
        open = open.into_iter().map(|claim| sweep.rewrite(claim)).collect();
        if let Some(unfolded) = division::unfold(terms, &open, false) {
            open = unfolded.into_iter().filter(|&claim| !sweep.settle(claim).is_evident(terms)).collect();
        }
        open = sweep.merge(&open);
        if let Some(unfolded) = division::unfold(terms, &open, true) {
            open = sweep.merge(&unfolded);
        }
        if !open.is_empty() && Instant::now() > deadline {
            return Answer::Unknown(solver::OUT_OF_TIME.into());
        }
        // Normal forms lose the signals that a reordering moved, but expose others.
        let normal: Vec<Claim> = open.iter().map(|&claim| sweep.settle(claim)).collect();
        let candidates = sweep.candidates();
        let open = sweep.merge(&normal);
        if open.is_empty() {
            return Answer::Never;
        }
        if self.defines_floats {
            return self.solve_completely(terms, &open, ieee::EVERY_STAGE, Limit::until(deadline));
        }
        let violation = any_violation(terms, &open);
        if let Some(answer) = question::enumerate(terms, violation) {
            return answer;
        }
        if let Some(assignment) = cofactor::find_violation(terms, &open, &candidates, deadline) {
            return Answer::Model(assignment);
        }
        sat::solve(terms, violation, Limit::until(deadline))
    }
}

/// A sum of negated words takes a solver thousands of conflicts, and algebra next to nothing.
pub fn step(terms: &Terms, claims: &[Claim], deadline: Instant) -> Answer {
    let violation = any_violation(terms, claims);
    let is_small = terms.cone([violation]).len() <= MAX_STEP_TERMS;
    match sat::first_try(terms, violation, if is_small { BEFORE_ALGEBRA } else { BEFORE_Z3 }, deadline) {
        Some(answer) => answer,
        None if is_small && algebra::proves(terms, claims, deadline) => Answer::Never,
        None => sat::solve(terms, violation, Limit::until(deadline)),
    }
}

/// Claims that share variables, in a store of their own.
struct Lane {
    terms: Terms,
    claims: Vec<Claim>,
    /// Each variable here, with its original.
    variables: Vec<(Term, Term)>,
}

/// Splits claims into groups that share no variable. Of groups with one shape, only the first is kept.
fn independent_lanes(terms: &Terms, claims: &[Claim]) -> Vec<Lane> {
    let violations: Vec<Term> = claims.iter().map(|claim| claim.violation(terms)).collect();
    let cone = terms.cone(violations.iter().copied());
    let mut connected = UnionFind::<usize>::new(cone.last().map_or(0, |last| last.index() + 1));
    for &term in &cone {
        for operand in terms.node(term).operands().iter().filter(|&&operand| !terms.is_constant(operand)) {
            connected.union(term.index(), operand.index());
        }
    }
    let mut groups = indexmap::IndexMap::<usize, Vec<Claim>>::new();
    for (claim, violation) in claims.iter().zip(violations) {
        groups.entry(connected.find_mut(violation.index())).or_default().push(*claim);
    }
    let mut shapes = rustc_hash::FxHashSet::default();
    let lanes = groups.into_values().map(|group| {
        let store = Terms::default();
        let mut copier = Copier::new(terms, &store);
        let claims = group.iter().map(|claim| claim.map(|term| copier.copy(term))).collect();
        let originals = terms.variables(group.iter().flat_map(|claim| claim.parts()));
        let variables = originals.into_iter().map(|original| (copier.copy(original), original)).collect();
        Lane { terms: store, claims, variables }
    });
    lanes.filter(|lane| shapes.insert((lane.terms.shape(), lane.claims.clone()))).collect()
}
