//! Polynomials and ranges over the integers. Nothing here wraps.

use std::hash::BuildHasher;
use std::ops::{Add, Neg, Sub};

use num_bigint::{BigInt, Sign};
use num_integer::Integer;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

pub fn power(exponent: impl Into<u64>) -> BigInt {
    BigInt::ONE << exponent.into()
}

pub fn is_negative(number: &BigInt) -> bool {
    number.sign() == Sign::Minus
}

/// The remainder from 0 up, by a positive `modulus`.
pub fn residue(number: &BigInt, modulus: &BigInt) -> BigInt {
    if !is_negative(number) && number < modulus { number.clone() } else { number.mod_floor(modulus) }
}

/// A variable's number, and whether it is 0 or 1 only, so that it is its own square.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Variable(u32);

impl Variable {
    pub const fn new(index: usize, is_bit: bool) -> Self {
        Self((index as u32) << 1 | is_bit as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize >> 1
    }

    pub fn is_bit(self) -> bool {
        self.0 & 1 == 1
    }
}

/// Sorted.
pub type Monomial = SmallVec<[Variable; 4]>;

pub fn product(left: &[Variable], right: &[Variable]) -> Monomial {
    let mut factors = Monomial::from_slice(left);
    factors.extend_from_slice(right);
    factors.sort_unstable();
    factors.dedup_by(|a, b| a == b && a.is_bit());
    factors
}

/// No coefficient is 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Polynomial(FxHashMap<Monomial, BigInt>);

impl Polynomial {
    pub fn constant(number: impl Into<BigInt>) -> Self {
        Self::from_iter([(Monomial::new(), number.into())])
    }

    pub fn variable(variable: Variable) -> Self {
        Self::from_iter([(Monomial::from_slice(&[variable]), BigInt::ONE)])
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Monomial, &BigInt)> {
        self.0.iter()
    }

    /// With repeats.
    pub fn variables(&self) -> impl Iterator<Item = Variable> {
        self.0.keys().flatten().copied()
    }

    /// The variables that are monomials by themselves.
    pub fn linear(&self) -> impl Iterator<Item = (Variable, &BigInt)> {
        self.iter().filter(|(monomial, _)| monomial.len() == 1).map(|(monomial, factor)| (monomial[0], factor))
    }

    pub fn coefficient(&self, monomial: &[Variable]) -> BigInt {
        self.0.get(monomial).cloned().unwrap_or_default()
    }

    pub fn as_constant(&self) -> Option<BigInt> {
        self.variables().next().is_none().then(|| self.coefficient(&[]))
    }

    pub fn as_variable(&self) -> Option<Variable> {
        self.linear().next().filter(|&(_, factor)| self.len() == 1 && *factor == BigInt::ONE).map(|(only, _)| only)
    }

    pub fn add_monomial(&mut self, monomial: Monomial, factor: BigInt) {
        use std::collections::hash_map::Entry;
        match self.0.entry(monomial) {
            Entry::Occupied(mut entry) => {
                *entry.get_mut() += factor;
                if *entry.get() == BigInt::ZERO {
                    entry.remove();
                }
            }
            Entry::Vacant(entry) if factor != BigInt::ZERO => drop(entry.insert(factor)),
            Entry::Vacant(_) => {}
        }
    }

    pub fn plus(mut self, number: impl Into<BigInt>) -> Self {
        self.add_monomial(Monomial::new(), number.into());
        self
    }

    pub fn plus_multiple(mut self, other: &Self, factor: &BigInt) -> Self {
        other.iter().for_each(|(monomial, own)| self.add_monomial(monomial.clone(), own * factor));
        self
    }

    /// With `change` applied to each coefficient.
    pub fn map(mut self, change: impl Fn(&BigInt) -> BigInt) -> Self {
        self.0.retain(|_, factor| {
            *factor = change(factor);
            *factor != BigInt::ZERO
        });
        self
    }

    pub fn scaled(self, factor: &BigInt) -> Self {
        if *factor == BigInt::ONE { self } else { self.map(|own| own * factor) }
    }

    pub fn times(&self, other: &Self) -> Self {
        self.iter().flat_map(|(left, a)| other.iter().map(move |(right, b)| (product(left, right), a * b))).collect()
    }

    /// Removes the monomials whose coefficients `divisor` divides, and gives them, divided by it.
    pub fn take_multiples(&mut self, divisor: &BigInt) -> Self {
        let twos = divisor.trailing_zeros();
        let is_power = twos == Some(divisor.bits() - 1);
        let divides = |factor: &BigInt| factor.trailing_zeros() >= twos && (is_power || factor.is_multiple_of(divisor));
        let taken = self.0.extract_if(|_, factor| divides(factor));
        taken.map(|(monomial, factor)| (monomial, factor / divisor)).collect()
    }

    /// The greatest common divisor of `start` and the coefficients, the constant aside.
    pub fn content(&self, start: BigInt) -> BigInt {
        let factors = self.iter().filter(|(monomial, _)| !monomial.is_empty());
        factors.fold(start, |common, (_, factor)| if common == BigInt::ONE { common } else { common.gcd(factor) })
    }

    /// Equal polynomials have equal digests.
    pub fn digest(&self) -> u64 {
        self.iter().map(|entry| FxBuildHasher.hash_one(entry)).fold(0, |sum, own| sum.wrapping_add(own ^ own >> 29))
    }
}

impl FromIterator<(Monomial, BigInt)> for Polynomial {
    fn from_iter<I: IntoIterator<Item = (Monomial, BigInt)>>(monomials: I) -> Self {
        let mut sum = Self::default();
        monomials.into_iter().for_each(|(monomial, factor)| sum.add_monomial(monomial, factor));
        sum
    }
}

impl Add<&Self> for Polynomial {
    type Output = Self;
    fn add(mut self, other: &Self) -> Self {
        other.iter().for_each(|(monomial, factor)| self.add_monomial(monomial.clone(), factor.clone()));
        self
    }
}

impl Sub<&Self> for Polynomial {
    type Output = Self;
    fn sub(mut self, other: &Self) -> Self {
        other.iter().for_each(|(monomial, factor)| self.add_monomial(monomial.clone(), -factor));
        self
    }
}

impl Neg for Polynomial {
    type Output = Self;
    fn neg(self) -> Self {
        self.map(|factor| -factor)
    }
}

/// Both ends belong to it. It can be empty only under assumptions that no input meets.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Range {
    pub low: BigInt,
    pub high: BigInt,
}

impl Range {
    pub fn new(low: impl Into<BigInt>, high: impl Into<BigInt>) -> Self {
        Self { low: low.into(), high: high.into() }
    }

    pub fn point(number: BigInt) -> Self {
        Self::new(number.clone(), number)
    }

    pub fn as_point(&self) -> Option<&BigInt> {
        (self.low >= self.high).then_some(&self.low)
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self::new(&self.low + &other.low, &self.high + &other.high)
    }

    pub fn times(&self, other: &Self) -> Self {
        let mut ends =
            [&self.low * &other.low, &self.low * &other.high, &self.high * &other.low, &self.high * &other.high];
        ends.sort();
        let [low, _, _, high] = ends;
        Self { low, high }
    }

    pub fn floor(&self, divisor: &BigInt) -> Self {
        Self::new(self.low.div_floor(divisor), self.high.div_floor(divisor))
    }

    /// The integers whose multiples by `scale` lie in it.
    pub fn unscaled(&self, scale: &BigInt) -> Self {
        Self::new(self.low.div_ceil(scale), self.high.div_floor(scale))
    }

    pub fn meet(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.high.min(other.high))
    }

    pub fn join(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }
}

/// A polynomial with a range, which is often tighter than its monomials show.
#[derive(Clone, Debug)]
pub struct Value {
    pub polynomial: Polynomial,
    pub range: Range,
}

impl Value {
    pub fn constant(number: impl Into<BigInt>) -> Self {
        let number = number.into();
        Self { polynomial: Polynomial::constant(number.clone()), range: Range::point(number) }
    }

    pub fn plus_multiple(&self, other: &Self, factor: impl Into<BigInt>) -> Self {
        let factor = factor.into();
        let polynomial = self.polynomial.clone().plus_multiple(&other.polynomial, &factor);
        Self { polynomial, range: self.range.plus(&other.range.times(&Range::point(factor))) }
    }

    pub fn plus(&self, number: impl Into<BigInt>) -> Self {
        self.plus_multiple(&Self::constant(number), 1)
    }
}
