//! SAT sweeping, on words: signals that are proved equal are merged, from the inputs up.
//!
//! Random simulation gives each signal a signature, and signals with one signature are candidates for merging. A pair is
//! merged only once it is proved equal above a [cut](crate::cut), where the question is small. Merging equal signals changes
//! no value, so the claims stay equivalent. A pair that fails at every cut just stays apart, since the failure may need
//! values that the signals at the cut never take.

use std::collections::BTreeSet;
use std::time::Instant;

use cgra_tv_ir::term::{Op, Term, Terms, apply_narrow};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::normal::Normaliser;
use super::question::Decision;
use super::{Claim, Prover, Simulation, cut};

const LANES: usize = 128;
/// How many earlier signals with its signature a signal is tried against.
const MAX_CANDIDATES: usize = 3;

/// A pair that the solver has told apart, or failed on, at this many cuts is left alone.
const MAX_HARD_QUESTIONS: usize = 2;

pub struct Sweep<'a> {
    prover: &'a Prover,
    terms: &'a Terms,
    deadline: Instant,
    normaliser: Normaliser<'a>,
    /// Pairs that simulation cannot tell apart and that were not proved equal.
    unproved: indexmap::IndexSet<[Term; 2]>,
}

impl<'a> Sweep<'a> {
    pub fn new(prover: &'a Prover, terms: &'a Terms, deadline: Instant) -> Self {
        Self { prover, terms, deadline, normaliser: Normaliser::until(terms, deadline), unproved: Default::default() }
    }

    pub fn settle(&mut self, claim: Claim) -> Claim {
        self.normaliser.settle(claim)
    }

    pub fn rewrite(&mut self, claim: Claim) -> Claim {
        claim.map(|term| self.normaliser.rewriter.rewrite(term))
    }

    /// The pairs that look equal and were not proved so.
    pub fn candidates(&self) -> Vec<[Term; 2]> {
        self.unproved.iter().copied().collect()
    }

    /// The claims that are still open after merging, over the merged signals.
    pub fn merge(&mut self, claims: &[Claim]) -> Vec<Claim> {
        let terms = self.terms;
        let claims: Vec<Claim> = claims.iter().map(|&claim| self.rewrite(claim)).collect();
        let roots: Vec<Term> = claims.iter().flat_map(|claim| claim.parts()).collect();
        let mut simulation = Simulation::until(terms, &roots, LANES, self.deadline);
        let cone = terms.cone(roots.iter().copied());
        let visible = visible_signals(terms, &cone, &roots);
        let mut classes = FxHashMap::<u64, Vec<Term>>::default();
        let mut merged = FxHashMap::<Term, Term>::default();
        for term in by_level(terms, cone) {
            let node = terms.node(term);
            let mut signal = match node.operands() {
                [] => term,
                operands => {
                    let operands: Vec<Term> = operands.iter().map(|operand| merged[operand]).collect();
                    self.normaliser.rewriter.make(node.op, node.width, &operands)
                }
            };
            if node.is_narrow()
                && visible.contains(&term)
                && !terms.is_constant(signal)
                && Instant::now() < self.deadline
            {
                signal = self.recognise(signal, &mut simulation).unwrap_or(signal);
                signal = self.representative(signal, &mut simulation, &mut classes);
            }
            merged.insert(term, signal);
        }
        let claims = claims.into_iter().map(|claim| claim.map(|term| merged[&term]));
        claims.filter(|&claim| !self.settle(claim).is_evident(terms)).collect()
    }

    fn representative(
        &mut self,
        signal: Term,
        simulation: &mut Simulation,
        classes: &mut FxHashMap<u64, Vec<Term>>,
    ) -> Term {
        let terms = self.terms;
        let signature = simulation.signature(signal);
        let class = classes.get(&signature).map_or(&[][..], Vec::as_slice);
        if class.contains(&signal) {
            return signal;
        }
        let constant =
            simulation.words(signal).iter().all_equal_value().ok().map(|&value| terms.number_like(signal, value));
        let mut candidates: Vec<Term> =
            constant.into_iter().chain(class.iter().rev().take(MAX_CANDIDATES).copied()).collect();
        if terms.width(signal) == 1 && constant.is_none() {
            let opposite = classes.get(&simulation.signature(terms.not(signal))).and_then(|class| class.last());
            candidates.extend(opposite.map(|&other| self.normaliser.rewriter.make(Op::Not, 1, &[other])));
        }
        let found = candidates.into_iter().find(|&candidate| self.are_equal(candidate, signal));
        found.unwrap_or_else(|| {
            classes.entry(signature).or_default().push(signal);
            signal
        })
    }

    fn are_equal(&mut self, known: Term, new: Term) -> bool {
        let (terms, pair) = (self.terms, [known, new]);
        if known == new {
            return true;
        } else if Instant::now() >= self.deadline || self.unproved.contains(&pair) {
            return false;
        }
        let mut equal = self.settle(Claim::always(terms, known, new)).is_evident(terms);
        let mut hard_questions = 0;
        for leaves in cut::WIDENING.iter().filter_map(|&reach| cut::leaves(terms, pair, reach)).unique() {
            if equal || hard_questions == MAX_HARD_QUESTIONS {
                break;
            }
            let (store, claim) = cut::question(terms, pair, &leaves);
            match self.prover.decide(&store, claim, self.deadline) {
                Decision::Holds => equal = true,
                Decision::FailsRarely => hard_questions += 1,
                Decision::Fails => {}
            }
        }
        if !equal {
            self.unproved.insert(pair);
        }
        equal
    }

    /// The minimum, maximum or absolute value that `signal` is, however it is spelt. A reordered tree
    /// of those has no signals in common with the original, so only its normal form can prove it.
    fn recognise(&mut self, signal: Term, simulation: &mut Simulation) -> Option<Term> {
        let terms = self.terms;
        let width = terms.width(signal);
        if width == 1 || terms.op(signal).is_min_or_max() {
            return None;
        }
        let values = simulation.words(signal).to_vec();
        for [left, right] in operand_pairs(terms, signal) {
            let lefts = simulation.words(left).to_vec();
            let rights = simulation.words(right);
            if values == lefts || values == rights {
                continue;
            }
            let agrees = |&op: &Op| {
                itertools::izip!(&values, &lefts, rights)
                    .all(|(&value, &a, &b)| value == apply_narrow(op, width, width, [a, b, 0]))
            };
            if let Some(op) = [Op::Smax, Op::Smin, Op::Umax, Op::Umin].into_iter().find(agrees) {
                let candidate = self.normaliser.rewriter.make(op, width, &[left, right]);
                return self.are_equal(candidate, signal).then_some(candidate);
            }
        }
        None
    }
}

/// Pairs of terms, as wide as `signal`, of which it might be a function.
fn operand_pairs(terms: &Terms, signal: Term) -> Vec<[Term; 2]> {
    let mut pairs = Vec::new();
    if let (Op::Ite, &[_, then, otherwise]) = (terms.op(signal), terms.node(signal).operands()) {
        pairs.push([then, otherwise]);
    }
    let mut frontier = BTreeSet::from([signal]);
    for _ in 0..10 {
        let Some(&term) = frontier.iter().rev().find(|&&term| !terms.is_variable(term)) else { break };
        frontier.remove(&term);
        frontier.extend(terms.node(term).operands().iter().filter(|&&operand| !terms.is_constant(operand)));
        let is_alike = |&term: &Term| terms.node(term).is_narrow() && terms.width(term) == terms.width(signal);
        match *frontier.iter().copied().collect_vec() {
            _ if !frontier.iter().all(is_alike) => {}
            [only] => pairs.extend([[only, terms.number_like(only, 0)], [only, terms.neg(only)]]),
            [left, right] => pairs.push([left, right]),
            _ => {}
        }
    }
    pairs
}

/// All but the inner nodes of minimum and maximum trees, which simulation can hardly tell apart.
fn visible_signals(terms: &Terms, cone: &[Term], roots: &[Term]) -> FxHashSet<Term> {
    let mut visible: FxHashSet<Term> = roots.iter().copied().collect();
    for node in cone.iter().map(|&term| terms.node(term)) {
        visible.extend(
            node.operands().iter().filter(|&&operand| !node.op.is_min_or_max() || terms.op(operand) != node.op),
        );
    }
    visible
}

/// In this order the two sides advance together, and the shallower spelling of a signal stands for it.
fn by_level(terms: &Terms, mut cone: Vec<Term>) -> Vec<Term> {
    let mut levels = FxHashMap::<Term, u32>::default();
    for &term in &cone {
        levels.insert(term, terms.node(term).operands().iter().map(|operand| levels[operand] + 1).max().unwrap_or(0));
    }
    cone.sort_by_key(|term| levels[term]);
    cone
}
