//! SAT sweeping, on gates. It finds the equal bits inside words, such as carries, that [`crate::sweep`] cannot see.
//!
//! The graph is copied from the inputs up. A gate that simulation cannot tell from an earlier one is replaced by it once
//! CaDiCaL proves them equal. One solver serves pair after pair, so each proof starts from what those below it learnt.

use std::hash::{Hash, Hasher};
use std::time::Instant;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rustc_hash::{FxHashMap, FxHasher};

use super::clauses::{Clauses, Reply};
use crate::aig::{Aig, FALSE, Literal};

/// How often an input is 1 in each word of random patterns.
const DENSITIES: [f64; 8] = [0.5, 0.5, 0.5, 0.5, 0.2, 0.8, 0.03, 0.97];
const EFFORT_PER_PAIR: u64 = 40_000;
/// Simulating this many gates is one unit of effort.
const GATES_PER_EFFORT: u64 = 50;
/// How many earlier gates a gate is tried against.
const MAX_CANDIDATES: usize = 2;

/// A graph with the same inputs, and its bit that equals `root`. Once `effort` is spent, the rest is only copied.
pub fn merged(aig: &Aig, root: Literal, effort: u64, deadline: Instant) -> (Aig, Literal) {
    let mut merger = Merger::new(aig.input_count(), effort, deadline);
    let mut copies = vec![FALSE; aig.size() + 1];
    aig.inputs().iter().zip(merger.aig.inputs()).for_each(|(input, &copy)| copies[input.node()] = copy);
    let copy = |copies: &[Literal], literal: Literal| copies[literal.node()].inverted_if(literal.is_inverted());
    for (node, operands) in aig.gates_by_level(root) {
        let [a, b] = operands.map(|operand| copy(&copies, operand));
        copies[node] = merger.and(a, b);
    }
    (merger.aig, copy(&copies, root))
}

struct Merger {
    aig: Aig,
    clauses: Clauses,
    /// What is left for `clauses` to spend in all.
    effort: u64,
    deadline: Instant,
    /// For each word of 64 patterns, each node's values. The random ones come first, and then CaDiCaL's examples.
    patterns: Vec<Vec<u64>>,
    examples: usize,
    /// Nodes by the hash of their random values, each inverted so that it is 0 on the first pattern.
    classes: FxHashMap<u64, Vec<Literal>>,
    /// What stands for each node.
    representatives: Vec<Literal>,
}

impl Merger {
    fn new(inputs: usize, effort: u64, deadline: Instant) -> Self {
        let (mut aig, mut random) = (Aig::default(), Pcg64::seed_from_u64(0));
        let representatives: Vec<Literal> = [FALSE].into_iter().chain((0..inputs).map(|_| aig.input())).collect();
        let mut word = |density| (0..64).fold(0, |word, _| word << 1 | u64::from(random.random_bool(density)));
        let patterns = DENSITIES.map(|density| [0].into_iter().chain((0..inputs).map(|_| word(density))).collect());
        let (clauses, patterns, classes) = (Clauses::until(deadline), patterns.into(), FxHashMap::default());
        let mut merger = Self { aig, clauses, effort, deadline, patterns, examples: 0, classes, representatives };
        for node in merger.representatives.clone() {
            let (class, normal) = merger.class(node);
            merger.classes.entry(class).or_default().push(normal);
        }
        merger
    }

    fn and(&mut self, a: Literal, b: Literal) -> Literal {
        let gate = self.aig.and(a, b);
        if gate.node() == self.representatives.len() {
            self.patterns.iter_mut().for_each(|words| words.push(a.word(words) & b.word(words)));
            let representative = self.earlier_equal(gate).unwrap_or(gate);
            self.representatives.push(representative);
        }
        self.representatives[gate.node()].inverted_if(gate.is_inverted())
    }

    fn class(&self, node: Literal) -> (u64, Literal) {
        let normal = node.inverted_if(node.word(&self.patterns[0]) & 1 == 1);
        let mut hasher = FxHasher::default();
        self.patterns[..DENSITIES.len()].iter().for_each(|words| normal.word(words).hash(&mut hasher));
        (hasher.finish(), normal)
    }

    fn earlier_equal(&mut self, gate: Literal) -> Option<Literal> {
        if self.clauses.spent() >= self.effort || Instant::now() > self.deadline {
            return None;
        }
        let (class, normal) = self.class(gate);
        for _ in 0..MAX_CANDIDATES {
            let looks_equal =
                |other: &&Literal| self.patterns.iter().rev().all(|words| other.word(words) == normal.word(words));
            let Some(&other) = self.classes.get(&class).and_then(|class| class.iter().find(looks_equal)) else { break };
            match self.tell_apart(normal, other) {
                Reply::Never => return Some(other.inverted_if(normal != gate)),
                Reply::Inputs(inputs) => self.remember(&inputs),
                Reply::Open => break,
            }
        }
        self.classes.entry(class).or_default().push(normal);
        None
    }

    fn tell_apart(&mut self, a: Literal, b: Literal) -> Reply {
        match self.clauses.solve(&self.aig, &[a, !b], EFFORT_PER_PAIR) {
            Reply::Never => self.clauses.solve(&self.aig, &[!a, b], EFFORT_PER_PAIR),
            reply => reply,
        }
    }

    /// Adds a pattern, so that no pair that it tells apart is asked about.
    fn remember(&mut self, inputs: &[bool]) {
        self.effort = self.effort.saturating_sub(self.aig.size() as u64 / GATES_PER_EFFORT);
        let lane = self.examples % 64;
        if lane == 0 {
            self.patterns.push(self.patterns[0].clone());
        }
        self.examples += 1;
        let words = self.patterns.last_mut().expect("a word");
        for (word, &is_set) in words[1..].iter_mut().zip(inputs) {
            *word = *word & !(1 << lane) | u64::from(is_set) << lane;
        }
        for (node, operands) in (1..).zip(self.aig.nodes()) {
            if let Some([a, b]) = operands {
                words[node] = a.word(words) & b.word(words);
            }
        }
    }
}
