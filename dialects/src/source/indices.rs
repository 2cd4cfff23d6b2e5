//! Which terms are affine in the loop indices, and what such a term is once it meets data.
//!
//! The semantics computes an index as 64 bits that wrap. Here a term is read as an exact expression if every operator in
//! it is affine and every intermediate value is far too small to wrap. It does not matter which op made the term.

use cgra_tv_ir::affine::{Expr, Int, Region, Span};
use cgra_tv_ir::program::affine::IndexPart;
use cgra_tv_ir::term::{Copier, Op, Term, Terms, recurse, to_signed};
use cgra_tv_solve::Prover;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::cases::Case;
use crate::arith::floor_division;
use crate::semantics::{ceiling_quotient, floor_quotient, modulo};

pub const INDEX_BITS: u32 = 64;

/// A division by a positive constant that takes several operators: how the semantics builds it, and what it is.
type Division = (fn(&Terms, Term, Term) -> Term, fn(&Expr, Int) -> Expr);

const DIVISIONS: [Division; 4] = [
    (floor_quotient, Expr::floor_div),
    (floor_division, Expr::floor_div),
    (ceiling_quotient, |dividend, divisor| (dividend + (divisor - 1)).floor_div(divisor)),
    (modulo, Expr::modulo),
];

pub struct Indices<'a> {
    pub t: &'a Terms,
    word_bits: u32,
    /// For what the spans do not tell.
    pub prover: Prover,
    /// The ranges of the loops around the op that is running.
    pub spans: Vec<Span>,
    /// The variables that data terms have in place of indices.
    pub parts: FxHashMap<Term, (Expr, IndexPart)>,
    exprs: FxHashMap<Term, Option<Expr>>,
    data: FxHashMap<Term, Term>,
    /// What is known of the terms that were taken apart into cases.
    pub residues: FxHashMap<Term, Option<Vec<Case>>>,
    pub regions: FxHashMap<(Term, bool), Option<Region>>,
}

impl<'a> Indices<'a> {
    pub fn new(t: &'a Terms, word_bits: u32) -> Self {
        let (prover, spans, parts, exprs, data, residues, regions) = Default::default();
        Self { t, word_bits, prover, spans, parts, exprs, data, residues, regions }
    }

    /// A constant or a new variable that stands for `expr`.
    pub fn term(&mut self, expr: Expr) -> Term {
        if let Some(value) = expr.as_constant() {
            return self.t.number(INDEX_BITS, value as u64);
        }
        let variable = self.t.variable(INDEX_BITS);
        self.exprs.insert(variable, Some(expr));
        variable
    }

    /// The signed value of `term`, simplified inside the loops. `None` if it is not affine, or if it might wrap.
    pub fn affine(&mut self, term: Term) -> Option<Expr> {
        Some(self.expr(term)?.within(&self.spans))
    }

    /// Whether `bit` is 1 in the first or the last iteration of the loops, whatever the data.
    pub fn is_set_at_an_end(&self, bit: Term) -> bool {
        let t = self.t;
        let variables = t.variables([bit]);
        let ends: [fn(&Span) -> Int; 2] = [|span| span.low, |span| span.high];
        ends.into_iter().any(|end| {
            let (iteration, mut copier) = (self.spans.iter().map(end).collect_vec(), Copier::new(t, t));
            for &variable in &variables {
                let value = match (self.exprs.get(&variable), self.parts.get(&variable)) {
                    (_, Some((expr, part))) => part.extract(expr.at(&iteration), self.word_bits),
                    (Some(Some(expr)), _) => expr.at(&iteration) as u64,
                    _ => continue,
                };
                copier.bind(variable, t.number_like(variable, value));
            }
            copier.copy(bit) == t.truth(true)
        })
    }

    fn expr(&mut self, term: Term) -> Option<Expr> {
        if self.t.width(term) != INDEX_BITS {
            return None;
        } else if let Some(bits) = self.t.as_number(term) {
            return Some(Int::from(to_signed(bits, INDEX_BITS)).into());
        } else if let Some(known) = self.exprs.get(&term) {
            return known.clone();
        }
        let expr = recurse(|| self.division(term).or_else(|| self.operation(term)));
        let expr = expr.filter(|expr| expr.fits(&self.spans));
        self.exprs.insert(term, expr.clone());
        expr
    }

    fn operation(&mut self, term: Term) -> Option<Expr> {
        let node = self.t.node(term);
        let &[left, right] = node.operands() else { return None };
        let (left, right) = (self.expr(left)?, self.expr(right)?);
        Some(match (node.op, right.as_constant()) {
            (Op::Add, _) => left + right,
            (Op::Sub, _) => left - right,
            (Op::Mul, Some(factor)) => left * factor,
            (Op::Mul, None) => right * left.as_constant()?,
            (Op::Udiv | Op::Sdiv, Some(divisor @ 1..)) if self.is_natural(&left) => left.floor_div(divisor),
            (Op::Urem | Op::Srem, Some(divisor @ 1..)) if self.is_natural(&left) => left.modulo(divisor),
            (Op::And, Some(mask @ 0..)) if mask & (mask + 1) == 0 => left.modulo(mask + 1),
            _ => return None,
        })
    }

    /// Guesses the operands from the machine division inside `term`. Terms are hash-consed, so a guess is right exactly
    /// if building the division from it gives `term` again.
    fn division(&mut self, term: Term) -> Option<Expr> {
        let (t, node) = (self.t, self.t.node(term));
        let mut operands = node.operands().iter().map(|&operand| t.node(operand));
        let inner = operands.find(|operand| matches!(operand.op, Op::Sdiv | Op::Srem))?;
        let &[divided, divisor] = inner.operands() else { return None };
        let constant = self.expr(divisor)?.as_constant().filter(|&constant| constant > 0)?;
        let dividends = [divided].into_iter().chain(t.node(divided).operands().last().copied());
        let mut guesses = dividends.filter(|&dividend| t.width(dividend) == INDEX_BITS).cartesian_product(DIVISIONS);
        let (dividend, (_, divide)) = guesses.find(|&(dividend, (build, _))| build(t, dividend, divisor) == term)?;
        Some(divide(&self.expr(dividend)?, constant))
    }

    fn is_natural(&self, expr: &Expr) -> bool {
        expr.span(&self.spans).low >= 0
    }

    /// `term` with [`IndexPart`]s in place of what is affine in it, and of the comparisons of such values.
    pub fn as_data(&mut self, term: Term) -> Term {
        let t = self.t;
        if t.is_constant(term) {
            return term;
        } else if let Some(&known) = self.data.get(&term) {
            return known;
        }
        let data = if let Some(expr) = self.affine(term) {
            self.bits(expr)
        } else if let Some(bit) = self.comparison(term) {
            bit
        } else if t.is_variable(term) {
            term
        } else {
            t.rebuild_with(t, term, |operand| self.as_data(operand))
        };
        self.data.insert(term, data);
        data
    }

    fn bits(&mut self, expr: Expr) -> Term {
        let span = expr.span(&self.spans);
        if expr.as_constant().is_some() {
            return self.term(expr);
        }
        let low = self.part(&expr, IndexPart::Word);
        if span.fits(span.low < 0, self.word_bits) {
            self.t.extend(span.low < 0, low, INDEX_BITS)
        } else {
            self.t.concat(self.part(&expr, IndexPart::High), low)
        }
    }

    fn comparison(&mut self, term: Term) -> Option<Term> {
        let (t, node) = (self.t, self.t.node(term));
        let (true, &[left, right]) = (node.op.is_comparison(), node.operands()) else { return None };
        let (left, right) = (self.affine(left)?, self.affine(right)?);
        match node.op {
            Op::Eq => Some(t.and(self.holds(&left - &right)?, self.holds(right - left)?)),
            Op::Ult if !self.is_natural(&left) || !self.is_natural(&right) => None,
            _ => Some(t.not(self.holds(left - right)?)),
        }
    }

    /// The bit that is 1 where `expr` is at least 0.
    pub fn test(&mut self, expr: &Expr) -> Term {
        let expr = expr.within(&self.spans);
        match expr.span(&self.spans) {
            Span { low, high } if low >= 0 || high < 0 => self.t.truth(low >= 0),
            _ => self.part(&expr, IndexPart::Holds),
        }
    }

    /// [`Self::test`], unless it would pass the limits of an expression.
    fn holds(&mut self, expr: Expr) -> Option<Term> {
        Some(self.test(&expr)).filter(|&bit| self.t.is_constant(bit) || expr.fits(&self.spans))
    }

    fn part(&mut self, expr: &Expr, part: IndexPart) -> Term {
        let variable = self.t.variable(part.bits(self.word_bits));
        self.parts.insert(variable, (expr.clone(), part));
        variable
    }
}

#[cfg(test)]
mod tests {
    use cgra_tv_ir::affine;
    use cgra_tv_ir::term::Copier;

    use super::*;

    const WORD_BITS: u32 = 8;
    const EXTENT: Int = 9;

    /// `term` with constants for its variables, which the store folds with the operators' own meanings.
    fn value(t: &Terms, term: Term, variables: impl IntoIterator<Item = (Term, u64)>) -> u64 {
        let mut copier = Copier::new(t, t);
        for (variable, value) in variables {
            copier.bind(variable, t.number_like(variable, value));
        }
        t.as_number(copier.copy(term)).unwrap()
    }

    fn operations(t: &Terms, a: Term, constant: i64) -> Vec<Term> {
        let b = t.number(INDEX_BITS, constant as u64);
        let plain = [Op::Add, Op::Sub, Op::Mul, Op::Udiv, Op::Sdiv, Op::Urem, Op::Srem, Op::And, Op::Smax];
        let plain = plain.into_iter().flat_map(|op| [t.binary(op, a, b), t.binary(op, b, a)]);
        plain.chain(DIVISIONS.map(|(build, _)| build(t, a, b))).collect()
    }

    #[test]
    fn expressions_and_parts_agree_with_the_bits() {
        let t = &Terms::default();
        let mut indices = Indices { spans: affine::spans(&[EXTENT]), ..Indices::new(t, WORD_BITS) };
        let index = indices.term(Expr::index(0));
        let once = [-4, 3, 100, 1 << 62].into_iter().flat_map(|constant| operations(t, index, constant));
        let twice = once.cartesian_product([-2, 0, 1, 3]).flat_map(|(term, constant)| operations(t, term, constant));
        let (mut affine_terms, two) = (0, t.number(INDEX_BITS, 2));
        for term in twice.unique().collect_vec() {
            let expr = indices.affine(term);
            affine_terms += usize::from(expr.is_some());
            for root in [term, t.eq(term, two), t.slt(term, two), t.ult(two, term)] {
                let data = indices.as_data(root);
                let variables = t.variables([data]);
                for at in [0, 1, 3, 5, EXTENT - 1] {
                    let wanted = value(t, root, [(index, at as u64)]);
                    let parts = variables.iter().map(|variable| {
                        let (expr, part) = &indices.parts[variable];
                        (*variable, part.extract(expr.at(&[at]), WORD_BITS))
                    });
                    assert_eq!(value(t, data, parts), wanted);
                    if let Some(expr) = expr.as_ref().filter(|_| root == term) {
                        assert_eq!(expr.at(&[at]), Int::from(wanted as i64));
                    }
                }
            }
        }
        assert!(affine_terms > 500);
    }

    #[test]
    fn a_division_of_a_negative_index_is_affine() {
        let t = &Terms::default();
        let mut indices = Indices { spans: affine::spans(&[EXTENT]), ..Indices::new(t, WORD_BITS) };
        let (dividend, three) = (indices.term(Expr::index(0) - 4), t.number(INDEX_BITS, 3));
        for (build, _) in DIVISIONS {
            assert!(indices.affine(build(t, dividend, three)).is_some());
        }
        assert_eq!(indices.affine(t.binary(Op::Sdiv, dividend, three)), None);
    }
}
