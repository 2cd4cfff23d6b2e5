//! Normal forms, which forget the order of sums, products, extrema and logic.
//!
//! They are made from the root down, so that a chain of n operators costs n and not n squared.

mod logic;
mod polynomial;

use std::collections::{BTreeMap, BTreeSet};

use cgra_tv_ir::term::{Op, Term, Terms, mask, recurse};
use rustc_hash::FxHashMap;

use super::Claim;
use super::rewrite::Rewriter;
use polynomial::Polynomial;

const MAX_ROUNDS: usize = 4;

pub struct Normaliser<'a> {
    terms: &'a Terms,
    pub(crate) rewriter: Rewriter<'a>,
    normal: FxHashMap<Term, Term>,
    polynomials: FxHashMap<Term, Polynomial>,
    /// After it, terms stay as they are.
    deadline: Option<std::time::Instant>,
}

impl<'a> Normaliser<'a> {
    pub fn new(terms: &'a Terms) -> Self {
        Self {
            terms,
            rewriter: Rewriter::new(terms),
            normal: FxHashMap::default(),
            polynomials: FxHashMap::default(),
            deadline: None,
        }
    }

    pub fn until(terms: &'a Terms, deadline: std::time::Instant) -> Self {
        Self { deadline: Some(deadline), ..Self::new(terms) }
    }

    /// An equivalent claim, simplified until it is evident or stops changing.
    pub fn settle(&mut self, mut claim: Claim) -> Claim {
        for _ in 0..MAX_ROUNDS {
            let rewritten = claim.map(|term| self.rewriter.rewrite(term));
            if rewritten.is_evident(self.terms) {
                return rewritten;
            }
            let normal = rewritten.map(|term| self.normalise(term));
            if normal == claim {
                break;
            }
            claim = normal;
        }
        claim
    }

    pub fn normalise(&mut self, term: Term) -> Term {
        let terms = self.terms;
        let node = terms.node(term);
        if node.operands().is_empty() {
            return term;
        } else if let Some(&known) = self.normal.get(&term) {
            return known;
        } else if self.deadline.is_some_and(|deadline| std::time::Instant::now() > deadline) {
            return term;
        }
        let compares_words = node.op.is_comparison() && terms.node(node.operands()[0]).is_narrow();
        let normal = recurse(|| match node.op {
            _ if !node.is_narrow() => self.structural(term),
            _ if logic::is_gate(node) => self.logic(term).unwrap_or_else(|| self.structural(term)),
            _ if polynomial::is_arithmetic(node) => self.polynomial(term).to_term(terms),
            op if op.is_lattice() || op == Op::Xor => self.set_of_operands(term),
            Op::Eq if compares_words => self.equation(node.operands()[0], node.operands()[1]),
            Op::Ult | Op::Slt if compares_words => self.inequality(term),
            _ => self.structural(term),
        });
        self.normal.insert(term, normal);
        normal
    }

    fn structural(&mut self, term: Term) -> Term {
        self.terms.rebuild_with(self.terms, term, |operand| self.normalise(operand))
    }

    /// A tree of one associative and commutative operator, with its operands in order.
    fn set_of_operands(&mut self, root: Term) -> Term {
        let terms = self.terms;
        let op = terms.op(root);
        // For `xor`, whether a term occurs an odd number of times. Users come before their operands.
        let mut pending = BTreeMap::from([(root, true)]);
        let mut operands = BTreeSet::new();
        while let Some((term, occurs)) = pending.pop_last() {
            if !occurs {
                continue;
            } else if terms.op(term) == op {
                for &operand in terms.node(term).operands() {
                    pending.entry(operand).and_modify(|occurs| *occurs ^= op == Op::Xor).or_insert(true);
                }
                continue;
            }
            let operand = self.normalise(term);
            if !operands.insert(operand) && op == Op::Xor {
                operands.remove(&operand);
            }
        }
        let (constants, mut others): (Vec<Term>, Vec<Term>) =
            operands.into_iter().partition(|&term| terms.is_constant(term));
        others.extend(constants.into_iter().reduce(|left, right| terms.binary(op, left, right)));
        others.into_iter().reduce(|left, right| terms.binary(op, left, right)).unwrap_or(terms.number_like(root, 0))
    }

    /// A constant is always on the right.
    fn inequality(&mut self, term: Term) -> Term {
        let terms = self.terms;
        let node = terms.node(term);
        let [left, right] = [0, 1].map(|position| self.normalise(node.operands()[position]));
        let greatest = mask(terms.width(left)) >> u32::from(node.op == Op::Slt);
        match terms.as_number(left) {
            Some(number) if number == greatest => terms.truth(false),
            Some(number) => terms.not(terms.binary(node.op, right, terms.number_like(left, number.wrapping_add(1)))),
            None => terms.binary(node.op, left, right),
        }
    }
}
