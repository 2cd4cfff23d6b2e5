//! Local rewriting, from the leaves up. It keeps a circuit's structure, and so its inner signals.

pub mod pattern;
mod rules;
mod slices;
#[cfg(test)]
mod tests;
mod words;

use std::collections::BTreeSet;

use cgra_tv_ir::term::{Copier, Op, Term, Terms, recurse};
use rustc_hash::FxHashMap;

pub struct Rewriter<'a> {
    terms: &'a Terms,
    /// For terms whose operands are rewritten already.
    simplified: FxHashMap<Term, Term>,
    rewritten: FxHashMap<Term, Term>,
}

impl<'a> Rewriter<'a> {
    pub fn new(terms: &'a Terms) -> Self {
        Self { terms, simplified: FxHashMap::default(), rewritten: FxHashMap::default() }
    }

    pub fn rewrite(&mut self, term: Term) -> Term {
        let node = self.terms.node(term);
        if node.operands().is_empty() {
            return term;
        } else if let Some(&known) = self.rewritten.get(&term) {
            return known;
        }
        let mut operands = [term; 3];
        for (new, &old) in operands.iter_mut().zip(node.operands()) {
            *new = recurse(|| self.rewrite(old));
        }
        let result = self.make(node.op, node.width, &operands[..node.op.arity()]);
        self.rewritten.insert(term, result);
        result
    }

    /// Applies `op` to rewritten operands, and rewrites the result.
    pub fn make(&mut self, op: Op, width: u32, operands: &[Term]) -> Term {
        let term = self.terms.make(op, width, operands);
        let node = self.terms.node(term);
        let is_narrow = node.is_narrow() && node.operands().iter().all(|&operand| self.terms.node(operand).is_narrow());
        if let Some(part) = self.slice_of_part(node) {
            return part;
        } else if node.operands().is_empty() || !is_narrow {
            return term;
        } else if let Some(&known) = self.simplified.get(&term) {
            return known;
        }
        // Should rules ever lead back here, the term stands as it is.
        self.simplified.insert(term, term);
        let result =
            recurse(|| self.by_pattern(term).or_else(|| self.by_width(node)).or_else(|| self.by_constant(node)));
        self.simplified.insert(term, result.unwrap_or(term));
        result.unwrap_or(term)
    }

    fn by_pattern(&mut self, term: Term) -> Option<Term> {
        let terms = self.terms;
        let node = terms.node(term);
        let (rule, bindings) =
            rules::rooted_at(node.op).iter().find_map(|rule| Some((rule, rule.from.matches(terms, term)?)))?;
        Some(rule.to.build(terms, &bindings, node.width, &mut |op, width, operands| self.make(op, width, operands)))
    }

    fn binary(&mut self, op: Op, left: Term, right: Term) -> Term {
        let width = if op.is_comparison() { 1 } else { self.terms.width(left) };
        self.make(op, width, &[left, right])
    }

    fn not(&mut self, value: Term) -> Term {
        self.make(Op::Not, self.terms.width(value), &[value])
    }

    fn slice(&mut self, value: Term, low: u32, width: u32) -> Term {
        self.make(Op::Extract { low }, width, &[value])
    }
}

/// Gives a function that rewrites terms, but never across one of `borders`, so that each of those is still there.
pub fn rewrite_apart<'a, I: Iterator<Item = Term>>(
    terms: &'a Terms,
    borders: I,
) -> impl FnMut(Term) -> Term + use<'a, I> {
    let (mut hide, mut show) = (Copier::new(terms, terms), Copier::new(terms, terms));
    let mut rewriter = Rewriter::new(terms);
    for border in borders.filter(|&term| terms.op(term).arity() > 0).collect::<BTreeSet<_>>() {
        let rewritten = show.copy(rewriter.rewrite(hide.copy(border)));
        let stand_in = if terms.is_constant(rewritten) { rewritten } else { terms.variable_like(terms.node(border)) };
        hide.bind(border, stand_in);
        show.bind(stand_in, rewritten);
    }
    move |term| show.copy(rewriter.rewrite(hide.copy(term)))
}
