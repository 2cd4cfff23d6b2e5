//! Claims whose later side is the earlier with small regions respelt, as a mapper leaves it.
//!
//! From the inputs up, each signal that only the later side has is replaced by one of the earlier side that is proved equal to
//! it above a small [cut](crate::cut). Unlike [sweeping](crate::sweep) it compares no two signals of one side, and none that
//! are far apart. So it wastes nothing on the rare carries of a long sum, which all look alike in simulation.

use std::cmp::Reverse;
use std::time::Instant;

use cgra_tv_ir::term::{Term, Terms};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::normal::Normaliser;
use super::question::Decision;
use super::{Claim, Prover, Simulation, cut};

const LANES: usize = 64;
/// Two signals are neighbours if they have a term in common within so many operators.
const NEAR: usize = 6;
const MAX_CANDIDATES: usize = 2;
/// A larger question is about no small region.
const MAX_TERMS: usize = 80;
/// After so many that a solver did not prove, the sides are taken to differ in more than spelling.
const MAX_HARD_QUESTIONS: usize = 6;

struct Matcher<'a> {
    prover: &'a Prover,
    terms: &'a Terms,
    deadline: Instant,
    hard_questions: usize,
}

impl Prover {
    /// Whether that proves all of `claims`.
    pub(crate) fn proves_locally(&self, terms: &Terms, claims: &[Claim], deadline: Instant) -> bool {
        let mut normaliser = Normaliser::until(terms, deadline);
        let claims = claims.iter().map(|claim| claim.map(|term| normaliser.rewriter.rewrite(term))).collect_vec();
        let earlier = terms.cone(claims.iter().map(|claim| claim.before));
        let is_earlier = |term: Term| earlier.binary_search(&term).is_ok();
        let roots = claims.iter().flat_map(|claim| [claim.before, claim.after]).collect_vec();
        let mut simulation = Simulation::until(terms, &roots, LANES, deadline);
        let narrow = earlier.iter().copied().filter(|&term| terms.node(term).is_narrow() && !terms.is_constant(term));
        let classes = narrow.into_group_map_by(|&term| simulation.signature(term));
        let mut matcher = Matcher { prover: self, terms, deadline, hard_questions: 0 };
        let mut merged = FxHashMap::<Term, Term>::default();
        for term in terms.cone_until(claims.iter().map(|claim| claim.after), is_earlier) {
            let node = terms.node(term);
            let operands = node.operands().iter().map(|operand| *merged.get(operand).unwrap_or(operand)).collect_vec();
            if matcher.hard_questions >= MAX_HARD_QUESTIONS || Instant::now() > deadline {
                return false;
            } else if operands.is_empty() {
                continue;
            }
            let signal = normaliser.rewriter.make(node.op, node.width, &operands);
            let class =
                (node.is_narrow() && !is_earlier(signal)).then(|| classes.get(&simulation.signature(term))).flatten();
            merged.insert(term, class.and_then(|class| matcher.counterpart(signal, class)).unwrap_or(signal));
        }
        claims.into_iter().all(|claim| {
            let after = *merged.get(&claim.after).unwrap_or(&claim.after);
            normaliser.settle(Claim { after, ..claim }).is_evident(terms)
        })
    }
}

impl Matcher<'_> {
    /// The member of `class` that is proved equal to `signal`. Those with most in common are tried.
    fn counterpart(&mut self, signal: Term, class: &[Term]) -> Option<Term> {
        let own = self.neighbourhood(signal);
        let common = class.iter().map(|&known| (Reverse(self.neighbourhood(known).intersection(&own).count()), known));
        let nearest = common.filter(|&(Reverse(count), _)| count > 0).k_smallest(MAX_CANDIDATES).collect_vec();
        nearest.into_iter().map(|(_, known)| known).find(|&known| self.are_equal([known, signal]))
    }

    fn neighbourhood(&self, signal: Term) -> FxHashSet<Term> {
        let (mut seen, mut layer) = (FxHashSet::from_iter([signal]), vec![signal]);
        for _ in 0..NEAR {
            let operands = layer.iter().flat_map(|&term| self.terms.node(term).operands().to_vec());
            layer = operands.filter(|&operand| !self.terms.is_constant(operand) && seen.insert(operand)).collect();
        }
        seen
    }

    fn are_equal(&mut self, pair: [Term; 2]) -> bool {
        let terms = self.terms;
        for leaves in cut::LOCAL.iter().filter_map(|&reach| cut::leaves(terms, pair, reach)).unique() {
            let (store, claim) = cut::question(terms, pair, &leaves);
            if store.cone(claim.parts()).len() > MAX_TERMS {
                continue;
            } else if Normaliser::new(&store).settle(claim).is_evident(&store) {
                return true;
            }
            match self.prover.decide(&store, claim, self.deadline) {
                Decision::Holds => return true,
                Decision::Fails => {}
                Decision::FailsRarely => {
                    self.hard_questions += 1;
                    break;
                }
            }
        }
        false
    }
}
