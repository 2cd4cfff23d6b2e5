//! Bounds on polynomials: by intervals, by writing ⌊p / d⌋ as (p - r) / d with 0 ≤ r < d, and by adding facts.

use num_bigint::BigInt;
use num_integer::Integer;

use super::polynomial::{Monomial, Polynomial, Range, Variable, is_negative, power, residue};
use super::ring::{Definition, Ring};

/// A polynomial that is never negative.
pub struct Fact {
    pub polynomial: Polynomial,
    /// Its heaviest monomial, which a multiple of it is made to cancel.
    pivot: Monomial,
}

impl Ring<'_> {
    /// Adds the range of one monomial to `sum`.
    pub fn accumulate(&self, sum: &mut Range, monomial: &[Variable], factor: &BigInt) {
        if !monomial.is_empty() && monomial.iter().all(|variable| variable.is_bit()) {
            *(if is_negative(factor) { &mut sum.low } else { &mut sum.high }) += factor;
        } else {
            *sum =
                sum.plus(&monomial.iter().fold(Range::point(factor.clone()), |all, &own| all.times(self.range(own))));
        }
    }

    pub fn interval(&self, polynomial: &Polynomial) -> Range {
        let mut sum = Range::default();
        polynomial.iter().for_each(|(monomial, factor)| self.accumulate(&mut sum, monomial, factor));
        sum
    }

    /// Records that `polynomial`, which has no lazy variable, is not negative.
    pub fn learn(&mut self, polynomial: Polynomial) -> Option<()> {
        let (relaxed, ..) = self.relax(&polynomial)?;
        for polynomial in (relaxed != polynomial).then_some(relaxed).into_iter().chain([polynomial]) {
            let weights = polynomial.iter().filter(|(monomial, _)| !monomial.is_empty());
            if let Some((pivot, _)) = weights.max_by_key(|&(monomial, factor)| (factor.magnitude(), monomial)) {
                self.facts.push(Fact { pivot: pivot.clone(), polynomial });
            }
        }
        Some(())
    }

    /// A positive multiple of `polynomial` in which no floor stands alone, that multiple, and a range for `polynomial`.
    fn relax(&self, polynomial: &Polynomial) -> Option<(Polynomial, BigInt, Range)> {
        let (mut relaxed, mut scale, mut range) = (polynomial.clone(), BigInt::ONE, self.interval(polynomial));
        loop {
            self.spend(relaxed.len())?;
            let floors = relaxed.linear().filter(|&(own, _)| matches!(self.definition(own), Definition::Floor { .. }));
            let Some((floor, factor)) = floors.max() else { return Some((relaxed, scale, range)) };
            let Definition::Floor { dividend, divisor, remainder } = self.definition(floor) else { unreachable!() };
            self.spend(dividend.len())?;
            let common = factor.gcd(divisor);
            let (times, factor) = (divisor / &common, factor / &common);
            relaxed = relaxed.scaled(&times).plus_multiple(dividend, &factor);
            relaxed.add_monomial(Monomial::from_slice(&[floor]), -&factor * divisor);
            relaxed.add_monomial(Monomial::from_slice(&[*remainder]), -factor);
            scale *= times;
            range = range.meet(self.interval(&relaxed).unscaled(&scale));
        }
    }

    /// An upper bound. Adding a fact never lowers a polynomial, and is kept where it lowers the interval.
    fn greatest(&self, mut polynomial: Polynomial) -> Option<BigInt> {
        let (mut scale, mut best) = (BigInt::ONE, self.interval(&polynomial).high);
        for fact in self.facts.iter().rev() {
            let (own, other) = (polynomial.coefficient(&fact.pivot), fact.polynomial.coefficient(&fact.pivot));
            if own.sign() == -other.sign() {
                self.spend(polynomial.len() + fact.polynomial.len())?;
                let common = own.gcd(&other);
                let [own, other] = [own, other].map(|factor| BigInt::from(factor.into_parts().1) / &common);
                let sum = polynomial.clone().scaled(&other).plus_multiple(&fact.polynomial, &own);
                let high = self.interval(&sum).high;
                if high < &best * &other {
                    (polynomial, scale, best) = (sum, scale * other, high);
                }
            }
        }
        Some(best.div_floor(&scale))
    }

    fn by_facts(&self, polynomial: &Polynomial) -> Option<Range> {
        if self.facts.is_empty() {
            return Some(self.interval(polynomial));
        }
        self.spend(2 * polynomial.len())?;
        Some(Range::new(-self.greatest(-polynomial.clone())?, self.greatest(polynomial.clone())?))
    }

    pub fn bounds(&self, polynomial: &Polynomial) -> Option<Range> {
        let (relaxed, scale, range) = self.relax(polynomial)?;
        if self.facts.is_empty() {
            return Some(range);
        }
        Some(range.meet(self.by_facts(polynomial)?).meet(self.by_facts(&relaxed)?.unscaled(&scale)))
    }

    /// Whether `polynomial` is shown to be a multiple of 2^`bits`. This is what equates a quotient and a product with a
    /// reciprocal: their difference is an integer that lies strictly between -1 and 1.
    pub fn vanishes(&self, polynomial: &Polynomial, bits: u32) -> Option<bool> {
        if polynomial.len() == 0 {
            return Some(true);
        }
        // The floors' common factor is divided out: its power of 2 exactly, and the rest by its inverse where need be.
        let is_floor = |variable: &Variable| matches!(self.definition(*variable), Definition::Floor { .. });
        let twos = polynomial.iter().fold(power(bits), |common, (_, factor)| common.gcd(factor));
        let floors = polynomial.iter().filter(|(monomial, _)| monomial.iter().any(is_floor));
        let common = floors.fold(BigInt::ZERO, |common, (_, factor)| common.gcd(factor)).max(BigInt::ONE);
        let (odd, modulus) = (&common >> common.trailing_zeros()?, power(bits) / &twos);
        let inverse = odd.extended_gcd(&modulus).x;
        let divided =
            |own: BigInt| if own.is_multiple_of(&odd) { own / &odd } else { residue(&(own * &inverse), &modulus) };
        self.is_multiple(&polynomial.clone().map(|own| divided(own / &twos)), &BigInt::ONE, &modulus)
    }

    /// Whether `polynomial` / `unit`, which is known to be an integer, is shown to be a multiple of `modulus`.
    pub fn is_multiple(&self, polynomial: &Polynomial, unit: &BigInt, modulus: &BigInt) -> Option<bool> {
        let is_multiple = |range: Range| range.as_point().is_some_and(|only| only.is_multiple_of(modulus));
        let (relaxed, scale, _) = self.relax(polynomial)?;
        // Variables are integers, so a coefficient matters only modulo this.
        let (period, scale) = (&scale * unit * modulus, scale * unit);
        let half = &period >> 1;
        let least = relaxed.map(|factor| residue(&(factor + &half), &period) - &half);
        Some(
            is_multiple(self.by_facts(&least)?.unscaled(&scale))
                || is_multiple(self.bounds(polynomial)?.unscaled(unit)),
        )
    }
}
