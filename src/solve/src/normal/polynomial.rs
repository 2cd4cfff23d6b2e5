//! Sums and products as polynomials modulo 2^width.

use std::collections::BTreeMap;

use cgra_tv_ir::term::{Node, Op, Term, Terms, mask, recurse};
use itertools::Itertools;

use super::Normaliser;

/// A product that would exceed either limit is not multiplied out.
const MAX_PRODUCT_MONOMIALS: usize = 1024;
const MAX_DEGREE: usize = 64;

pub fn is_arithmetic(node: Node) -> bool {
    matches!(node.op, Op::Add | Op::Sub | Op::Mul | Op::Not)
}

/// Each monomial is a sorted list of normal terms, and has a coefficient other than 0.
#[derive(Clone)]
pub struct Polynomial {
    width: u32,
    coefficients: BTreeMap<Vec<Term>, u64>,
}

impl Polynomial {
    fn zero(width: u32) -> Self {
        Self { width, coefficients: BTreeMap::new() }
    }

    fn add_monomial(&mut self, monomial: Vec<Term>, coefficient: u64) {
        let sum = self.coefficients.remove(&monomial).unwrap_or(0).wrapping_add(coefficient) & mask(self.width);
        if sum != 0 {
            self.coefficients.insert(monomial, sum);
        }
    }

    fn add_multiple(&mut self, other: &Self, factor: u64) {
        for (monomial, coefficient) in &other.coefficients {
            self.add_monomial(monomial.clone(), coefficient.wrapping_mul(factor));
        }
    }

    fn degree(&self) -> usize {
        self.coefficients.keys().map(Vec::len).max().unwrap_or(0)
    }

    fn times(&self, other: &Self, terms: &Terms) -> Self {
        let mut product = Self::zero(self.width);
        let (ours, theirs) = (self.coefficients.len(), other.coefficients.len());
        if ours.min(theirs) > 1 && ours * theirs > MAX_PRODUCT_MONOMIALS || self.degree() + other.degree() > MAX_DEGREE
        {
            product.add_monomial([self.to_term(terms), other.to_term(terms)].into_iter().sorted().collect(), 1);
            return product;
        }
        for ((left, a), (right, b)) in self.coefficients.iter().cartesian_product(&other.coefficients) {
            product.add_monomial(left.iter().merge(right).copied().collect(), a.wrapping_mul(*b));
        }
        product
    }

    pub fn to_term(&self, terms: &Terms) -> Term {
        // The constant, which sorts first, is added last.
        let addends = self.coefficients.iter().rev().map(|(monomial, &coefficient)| {
            let scale = (coefficient != 1 || monomial.is_empty()).then(|| terms.number(self.width, coefficient));
            monomial.iter().copied().chain(scale).reduce(|left, right| terms.mul(left, right)).expect("a factor")
        });
        addends.reduce(|left, right| terms.add(left, right)).unwrap_or(terms.number(self.width, 0))
    }
}

impl Normaliser<'_> {
    pub(super) fn polynomial(&mut self, root: Term) -> Polynomial {
        if let Some(known) = self.polynomials.get(&root) {
            return known.clone();
        }
        let terms = self.terms;
        let mut sum = Polynomial::zero(terms.width(root));
        // How often each term is added. Users come before their operands, so each is visited once.
        let mut pending = BTreeMap::from([(root, 1u64)]);
        while let Some((term, factor)) = pending.pop_last() {
            let node = terms.node(term);
            let mut add = |operand: Term, times: u64| {
                let total = pending.entry(operand).or_insert(0);
                *total = total.wrapping_add(factor.wrapping_mul(times));
            };
            match (node.op, node.operands()) {
                (Op::Const(number), _) => sum.add_monomial(Vec::new(), number.wrapping_mul(factor)),
                (Op::Add | Op::Sub, &[left, right]) => {
                    add(left, 1);
                    add(right, if node.op == Op::Add { 1 } else { u64::MAX });
                }
                (Op::Not, &[value]) => {
                    add(value, u64::MAX);
                    sum.add_monomial(Vec::new(), factor.wrapping_neg());
                }
                (Op::Mul, &[left, right]) => match terms.as_number(right) {
                    Some(number) => add(left, number),
                    None => {
                        let [left, right] = [left, right].map(|operand| recurse(|| self.polynomial(operand)));
                        sum.add_multiple(&left.times(&right, terms), factor);
                    }
                },
                _ => {
                    let atom = self.normalise(term);
                    match terms.as_number(atom) {
                        Some(number) => sum.add_monomial(Vec::new(), number.wrapping_mul(factor)),
                        None => sum.add_monomial(vec![atom], factor),
                    }
                }
            }
        }
        self.polynomials.insert(root, sum.clone());
        sum
    }

    /// `left == right`, with what the sides share cancelled and the constant on the right.
    pub(super) fn equation(&mut self, left: Term, right: Term) -> Term {
        let terms = self.terms;
        let mut difference = self.polynomial(left);
        difference.add_multiple(&self.polynomial(right), u64::MAX);
        let width = difference.width;
        let is_negative = |coefficient: u64| coefficient > 1 << (width - 1);
        let mut leading =
            difference.coefficients.values().rev().filter(|&&coefficient| coefficient != 1 << (width - 1));
        let sign = if leading.next().is_some_and(|&coefficient| is_negative(coefficient)) { u64::MAX } else { 1 };
        let mut sides = [Polynomial::zero(width), Polynomial::zero(width)];
        for (monomial, coefficient) in difference.coefficients {
            let coefficient = coefficient.wrapping_mul(sign) & mask(width);
            match monomial.is_empty() || is_negative(coefficient) {
                true => sides[1].add_monomial(monomial, coefficient.wrapping_neg()),
                false => sides[0].add_monomial(monomial, coefficient),
            }
        }
        terms.eq(sides[0].to_term(terms), sides[1].to_term(terms))
    }
}
