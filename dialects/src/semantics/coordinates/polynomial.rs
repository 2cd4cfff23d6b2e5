//! Words of 64 bits as polynomials, modulo 2^64, in the terms that are no sum or product.

use std::collections::BTreeMap;

use cgra_tv_ir::program::{plus, times};
use cgra_tv_ir::term::{Op, Term, Terms};
use itertools::Itertools;

/// An address is taken apart in no more steps than this, and into no more monomials.
const MAX_STEPS: usize = 512;
const MAX_MONOMIALS: usize = 128;

/// The coefficient of each product of sorted factors. None is zero.
#[derive(Clone, Default, PartialEq)]
pub struct Polynomial(BTreeMap<Vec<Term>, i64>);

impl Polynomial {
    /// `None` if it is too large.
    pub fn of(t: &Terms, word: Term) -> Option<Self> {
        Self::expanded(t, word, &mut { MAX_STEPS })
    }

    fn expanded(t: &Terms, word: Term, steps: &mut usize) -> Option<Self> {
        *steps = steps.checked_sub(1)?;
        let (node, mut part) = (t.node(word), |term| Self::expanded(t, term, steps));
        let whole = match (node.op, node.operands()) {
            (Op::Const(number), _) => Self::number(number as i64),
            (Op::Add, &[a, b]) => part(a)?.plus(&part(b)?, 1),
            (Op::Sub, &[a, b]) => part(a)?.plus(&part(b)?, -1),
            (Op::Mul, &[a, b]) => part(a)?.times(&part(b)?),
            (Op::Shl, &[a, b]) if let Some(distance @ ..64) = t.as_number(b) => {
                part(a)?.times(&Self::number(1 << distance))
            }
            _ => Self([(vec![word], 1)].into()),
        };
        (whole.0.len() <= MAX_MONOMIALS).then_some(whole)
    }

    pub fn number(value: i64) -> Self {
        Self::sum([(Vec::new(), value)])
    }

    fn sum(monomials: impl IntoIterator<Item = (Vec<Term>, i64)>) -> Self {
        let mut all = BTreeMap::<Vec<Term>, i64>::new();
        for (factors, coefficient) in monomials {
            let total = all.entry(factors).or_default();
            *total = total.wrapping_add(coefficient);
        }
        all.retain(|_, coefficient| *coefficient != 0);
        Self(all)
    }

    /// With `multiple` times `other` added.
    pub fn plus(&self, other: &Self, multiple: i64) -> Self {
        let added = other.0.iter().map(|(factors, coefficient)| (factors.clone(), coefficient.wrapping_mul(multiple)));
        Self::sum(self.0.clone().into_iter().chain(added))
    }

    pub fn times(&self, other: &Self) -> Self {
        let pairs = self.0.iter().cartesian_product(&other.0);
        Self::sum(pairs.map(|((a, x), (b, y))| (a.iter().merge(b).copied().collect(), x.wrapping_mul(*y))))
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_constant(&self) -> bool {
        self.0.keys().all(Vec::is_empty)
    }

    pub fn constant(&self) -> i64 {
        self.0.get(&Vec::new()).copied().unwrap_or(0)
    }

    pub fn subtracts(&self) -> bool {
        self.0.values().any(|&coefficient| coefficient < 0)
    }

    /// A monomial of the highest degree.
    fn leading(&self) -> Option<(&[Term], i64)> {
        self.0
            .iter()
            .max_by_key(|(factors, _)| factors.len())
            .map(|(factors, &coefficient)| (&factors[..], coefficient))
    }

    /// Orders strides from the shortest to the longest, as far as their form shows.
    pub fn magnitude(&self) -> (usize, u64) {
        self.leading().map_or((0, 0), |(factors, coefficient)| (factors.len(), coefficient.unsigned_abs()))
    }

    /// The coefficients, in both, of a monomial other than the constant that both have.
    pub fn shared_with(&self, other: &Self) -> Option<[i64; 2]> {
        let mut own = self.0.iter().filter(|(factors, _)| !factors.is_empty());
        own.find_map(|(factors, &coefficient)| Some([coefficient, *other.0.get(factors)?]))
    }

    /// Some quotient, and what is left once that multiple of `divisor` is taken away.
    pub fn divided_by(&self, divisor: &Self) -> (Self, Self) {
        let Some((leading, unit)) = divisor.leading() else { return (Self::default(), self.clone()) };
        let part = |(factors, coefficient): (&Vec<Term>, &i64)| {
            let mut others = factors.clone();
            for factor in leading {
                others.remove(others.binary_search(factor).ok()?);
            }
            Some((others, coefficient.wrapping_div(unit)))
        };
        // The monomials of the highest degree come first, since taking their multiples away changes the others.
        let (mut quotient, mut rest) = (Self::default(), self.clone());
        for degree in (leading.len()..=self.magnitude().0).rev() {
            let more = Self::sum(rest.0.iter().filter(|(factors, _)| factors.len() == degree).filter_map(part));
            (quotient, rest) = (quotient.plus(&more, 1), rest.plus(&more.times(divisor), -1));
        }
        (quotient, rest)
    }

    pub fn term(&self, t: &Terms) -> Term {
        let product = |(factors, &coefficient): (&Vec<Term>, &i64)| {
            let product = factors.iter().fold(t.number(64, 1), |product, &factor| times(t, product, factor));
            times(t, product, t.number(64, coefficient as u64))
        };
        self.0.iter().rev().map(product).fold(t.number(64, 0), |sum, product| plus(t, sum, product))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_divided_by_a_stride_that_is_a_sum() {
        let t = &Terms::default();
        let [row, column, size] = [(); 3].map(|()| t.variable(64));
        let stride = t.add(size, t.number(64, 2));
        let address = t.add(t.mul(t.add(row, t.number(64, 1)), stride), column);
        let of = |word| Polynomial::of(t, word).unwrap();
        let (quotient, rest) = of(address).divided_by(&of(stride));
        assert_eq!((quotient.term(t), rest.term(t)), (t.add(row, t.number(64, 1)), column));
    }
}
