//! Rounded quotients in a normal form, so that two spellings of one carry or quotient become one variable.

use std::collections::BTreeMap;
use std::rc::Rc;

use cgra_tv_ir::term::recurse;
use itertools::Itertools;
use num_bigint::BigInt;
use num_integer::Integer;

use super::gates::interpolate;
use super::polynomial::{Monomial, Polynomial, Range, Value, Variable, is_negative, power, residue};
use super::ring::{Definition, Ring};

/// A floor of no more bits than this, as a comparison of a Booth digit is, may be written as its truth table.
pub const TABULATED_BITS: usize = 5;

/// ⌊`polynomial` / `divisor`⌋ by its truth table, if it has no more than `most` variables and all are bits.
pub fn tabulated(polynomial: &Polynomial, divisor: &BigInt, most: usize) -> Option<Polynomial> {
    let leaves = polynomial.variables().unique().take(most + 1).sorted().collect_vec();
    let is_set = |row: usize, bit: &Variable| leaves.binary_search(bit).is_ok_and(|at| row >> at & 1 == 1);
    let at = |row: usize| {
        let present = polynomial.iter().filter(|(monomial, _)| monomial.iter().all(|bit| is_set(row, bit)));
        present.map(|(_, factor)| factor).sum::<BigInt>().div_floor(divisor)
    };
    (leaves.len() <= most && leaves.iter().all(|leaf| leaf.is_bit())).then(|| interpolate(&leaves, at))
}

impl Ring<'_> {
    /// ⌊`value` / `divisor`⌋, for a positive divisor.
    pub fn floor(&mut self, value: &Value, divisor: &BigInt) -> Option<Value> {
        let range = value.range.floor(divisor);
        if let Some(only) = range.as_point() {
            return Some(Value::constant(only.clone()));
        }
        let polynomial = self.floor_of(value.polynomial.clone(), divisor)?;
        Some(self.within(polynomial, range))
    }

    fn floor_of(&mut self, mut dividend: Polynomial, divisor: &BigInt) -> Option<Polynomial> {
        self.spend(dividend.len() + 4)?;
        let whole = dividend.take_multiples(divisor);
        Some(whole + &recurse(|| self.floor_of_fraction(dividend, divisor))?)
    }

    /// `divisor` divides no coefficient.
    fn floor_of_fraction(&mut self, dividend: Polynomial, divisor: &BigInt) -> Option<Polynomial> {
        if let Some(exact) = tabulated(&dividend, divisor, 1) {
            return Some(exact);
        }
        let coarser = self.without_low_part(&dividend, divisor);
        if dividend.variables().any(|variable| self.is_lazy(variable)) {
            // Gates cancel only if all of them are expanded together.
            if let Some(exact) = coarser.and_then(|(dividend, divisor)| tabulated(&dividend, &divisor, 1)) {
                return Some(exact);
            }
            let twos = divisor.trailing_zeros().filter(|&twos| twos + 1 == divisor.bits());
            let bits = twos.unwrap_or(u64::MAX);
            // As plain bits, gates have tighter ranges than their polynomials show. A count of such bits carries nothing.
            if let Some((opened, aside)) = self.expand_above_gates(&dividend, bits)
                && let Some(exact) = self.without_carry(opened, divisor)
            {
                return Some(exact + &aside.map(|factor| factor / divisor));
            }
            let (expanded, aside) = self.expand_modulo(dividend, bits)?;
            return Some(self.floor_of(expanded, divisor)? + &aside.map(|factor| factor / divisor));
        } else if let Some((dividend, divisor)) = coarser {
            return self.floor_of(dividend, &divisor);
        }
        self.spend(3 * dividend.len())?;
        let residues = dividend.clone().map(|factor| residue(factor, divisor));
        if let Some(exact) = self.by_coefficients(&dividend, &residues, divisor) {
            return Some(exact);
        }
        let range = self.bounds(&dividend)?.floor(divisor);
        if let Some(only) = range.as_point() {
            return Some(Polynomial::constant(only.clone()));
        } else if let Some((dividend, divisor)) = self.flattened(&dividend, divisor) {
            return self.floor_of(dividend, &divisor);
        } else if let Some(quotient) = self.by_reciprocal(&dividend, divisor)? {
            return Some(quotient);
        } else if let Some(Definition::Quotient { dividend, divisor: other }) =
            dividend.as_variable().map(|own| self.definition(own))
        {
            // ⌊⌊p / q⌋ / d⌋ = ⌊⌊p / d⌋ / q⌋.
            let [inner, other] = [dividend, other].map(|own| self.natural((**own).clone()));
            let inner = self.floor(&inner, divisor)?;
            return Some(self.quotient(&inner, &other)?.polynomial);
        }
        let dividend = dividend.plus(-&range.low * divisor);
        Some(self.floor_variable(dividend, divisor, residues.digest(), &range.high - &range.low).plus(range.low))
    }

    /// Each coefficient divided by itself, if what they leave over, the `residues`, always carries the same.
    fn by_coefficients(&self, dividend: &Polynomial, residues: &Polynomial, divisor: &BigInt) -> Option<Polynomial> {
        let carried = self.interval(residues).floor(divisor).as_point()?.clone();
        Some(dividend.clone().map(|factor| factor.div_floor(divisor)).plus(carried))
    }

    /// The floor, if intervals show that it needs no variable of its own.
    fn without_carry(&self, mut dividend: Polynomial, divisor: &BigInt) -> Option<Polynomial> {
        let whole = dividend.take_multiples(divisor);
        let rest = match self.without_low_part(&dividend, divisor) {
            Some((dividend, divisor)) => self.without_carry(dividend, &divisor)?,
            None => self.by_coefficients(&dividend, &dividend.clone().map(|own| residue(own, divisor)), divisor)?,
        };
        Some(whole + &rest)
    }

    /// `polynomial`, with each floor of a few bits written as its truth table. Nothing if it has no such floor.
    ///
    /// This comes last, since it hides that two floors are one, or that one lies within another.
    pub fn with_tables(&self, polynomial: &Polynomial) -> Option<Option<Polynomial>> {
        let table = |floor: Variable| match self.definition(floor) {
            Definition::Floor { dividend, divisor, .. } => Some((floor, tabulated(dividend, divisor, TABULATED_BITS)?)),
            _ => None,
        };
        let mut changed = None;
        loop {
            let present = changed.as_ref().unwrap_or(polynomial);
            self.spend(present.len())?;
            let Some((floor, table)) = present.variables().unique().sorted().rev().find_map(table) else {
                return Some(changed);
            };
            let mut next = Polynomial::default();
            for (monomial, factor) in present.iter() {
                let others = monomial.iter().copied().filter(|&own| own != floor).collect();
                let mut part = Polynomial::from_iter([(others, factor.clone())]);
                for _ in monomial.iter().filter(|&&own| own == floor) {
                    part = self.multiply(&part, &table)?;
                }
                next = next + &part;
            }
            changed = Some(next);
        }
    }

    /// ⌊(g·p + q) / (g·d)⌋ = ⌊(p + k) / d⌋, where ⌊q / g⌋ is always k.
    fn without_low_part(&self, dividend: &Polynomial, divisor: &BigInt) -> Option<(Polynomial, BigInt)> {
        let mut by_twos = BTreeMap::from([(divisor.trailing_zeros()?, Range::default())]);
        for (monomial, factor) in dividend.iter().filter(|(monomial, _)| !monomial.is_empty()) {
            self.accumulate(by_twos.entry(factor.trailing_zeros()?).or_default(), monomial, factor);
        }
        let (mut low, mut best) = (Range::point(dividend.coefficient(&[])), None);
        for (&twos, range) in by_twos.range(..=divisor.trailing_zeros()?) {
            if twos > 0 && &low.low >> twos == &low.high >> twos {
                best = Some((power(twos), &low.low >> twos));
            }
            low = low.plus(range);
        }
        let (common, carried) = best.or_else(|| {
            let common = Some(dividend.content(divisor.clone())).filter(|common| *common > BigInt::ONE)?;
            Some((common.clone(), dividend.coefficient(&[]).div_floor(&common)))
        })?;
        let high = dividend.clone().plus(-dividend.coefficient(&[])).take_multiples(&common);
        Some((high.plus(carried), divisor / common))
    }

    /// ⌊(q + ⌊p / e⌋) / d⌋ = ⌊(e·q + p) / (e·d)⌋, for the latest such floor.
    fn flattened(&self, outer: &Polynomial, outer_divisor: &BigInt) -> Option<(Polynomial, BigInt)> {
        let is_floor = |variable| matches!(self.definition(variable), Definition::Floor { .. });
        let (inner, _) = outer.linear().filter(|&(own, factor)| *factor == BigInt::ONE && is_floor(own)).max()?;
        let Definition::Floor { dividend, divisor, .. } = self.definition(inner) else { return None };
        let rest = outer.clone() - &Polynomial::variable(inner);
        Some((rest.scaled(divisor) + dividend, divisor * outer_divisor))
    }

    /// ⌊(m·p + c) / d⌋ as ⌊(p + k) / e⌋, where e is the integer nearest to d / m, if bounds show that they are equal.
    fn by_reciprocal(&mut self, dividend: &Polynomial, divisor: &BigInt) -> Option<Option<Polynomial>> {
        let (multiplier, constant) = (dividend.content(BigInt::ZERO), dividend.coefficient(&[]));
        let smaller: BigInt = (divisor + (&multiplier >> 1)) / &multiplier;
        let plain = dividend.clone().plus(-&constant).map(|factor| factor / &multiplier);
        for offset in [0, 1].into_iter().filter(|_| multiplier > BigInt::ONE && smaller > BigInt::ONE) {
            // It is enough that the first fraction exceeds the second by less than 1 / e.
            let moved = plain.clone().plus(constant.div_floor(&multiplier) - offset);
            let gap = self.bounds(&dividend.clone().scaled(&smaller).plus_multiple(&moved, &-divisor))?;
            if !is_negative(&gap.low) && gap.high < *divisor {
                return Some(Some(self.floor_of(moved, &smaller)?));
            }
        }
        Some(None)
    }

    /// The floor, which lies from 0 to `greatest`, in terms of a known variable if there is one.
    fn floor_variable(&mut self, dividend: Polynomial, divisor: &BigInt, digest: u64, greatest: BigInt) -> Polynomial {
        let mirrored = (-dividend.clone()).plus(divisor - 1);
        let salt = Polynomial::constant(divisor.clone()).digest();
        let mirrored_digest = mirrored.clone().map(|factor| residue(factor, divisor)).digest();
        if let Some(known) = self.congruent_floor(digest ^ salt, &dividend, divisor) {
            return known;
        } else if let Some(known) = self.congruent_floor(mirrored_digest ^ salt, &mirrored, divisor) {
            return -known;
        }
        // A floor that is 0 or 1 only says whether this is at least 0, whatever its divisor.
        let excess = (greatest == BigInt::ONE).then(|| dividend.clone().plus(-divisor));
        if let Some(known) = excess.as_ref().and_then(|excess| self.threshold(excess)) {
            return known;
        } else if let Some(known) = excess.clone().and_then(|excess| self.threshold(&(-excess).plus(-1))) {
            return (-known).plus(1);
        }
        let remainder = self.define(Definition::Remainder, Range::new(0, divisor - 1));
        let definition = Definition::Floor { dividend: Rc::new(dividend), divisor: divisor.clone(), remainder };
        let floor = self.define(definition, Range::new(0, greatest));
        self.floors
            .extend(excess.map(|excess| excess.digest()).into_iter().chain([digest ^ salt]).map(|key| (key, floor)));
        Polynomial::variable(floor)
    }

    /// ⌊(p + d·q) / d⌋ = ⌊p / d⌋ + q.
    fn congruent_floor(&self, key: u64, wanted: &Polynomial, wanted_divisor: &BigInt) -> Option<Polynomial> {
        let &known = self.floors.get(&key)?;
        let Definition::Floor { dividend, divisor, .. } = self.definition(known) else { return None };
        let mut gap = wanted.clone() - dividend;
        let whole = gap.take_multiples(divisor);
        (divisor == wanted_divisor && gap.len() == 0).then(|| whole + &Polynomial::variable(known))
    }

    /// A known floor that is 1 where `excess` is at least 0, and else 0.
    fn threshold(&self, excess: &Polynomial) -> Option<Polynomial> {
        let &known = self.floors.get(&excess.digest())?;
        let Definition::Floor { dividend, divisor, .. } = self.definition(known) else { return None };
        (known.is_bit() && excess.clone().plus(divisor.clone()) == **dividend).then(|| Polynomial::variable(known))
    }

    /// ⌊`dividend` / `divisor`⌋, or 0 where the divisor is. Neither is ever negative.
    pub fn quotient(&mut self, dividend: &Value, divisor: &Value) -> Option<Value> {
        let mut lower = self.expand(divisor.polynomial.clone())?;
        match lower.as_constant() {
            Some(number) if number <= BigInt::ZERO => return Some(Value::constant(0)),
            Some(number) => return self.floor(dividend, &number),
            None => {}
        }
        // ⌊p / (c·q)⌋ = ⌊⌊p / c⌋ / q⌋.
        let content = lower.content(lower.coefficient(&[]).magnitude().clone().into());
        if content > BigInt::ONE {
            let divisor =
                Value { polynomial: lower.map(|own| own / &content), range: divisor.range.unscaled(&content) };
            let dividend = self.floor(dividend, &content)?;
            return self.quotient(&dividend, &divisor);
        }
        let mut upper = self.expand(dividend.polynomial.clone())?;
        let least = self.bounds(&lower)?.low.max(divisor.range.low.clone());
        let range = Range::new(0, &dividend.range.high / least.clone().max(BigInt::ONE));
        let (mut whole, mut greatest) = (Polynomial::default(), range.high.clone());
        if least > BigInt::ZERO {
            if let Some((multiple, rest)) = self.without_multiple(&upper, &lower)? {
                (whole, greatest, upper) = (multiple, self.interval(&rest).high, rest);
            }
            if upper.len() == 0 || is_negative(&self.bounds(&(upper.clone() - &lower))?.high) {
                return Some(self.within(whole, range));
            }
        }
        // ⌊⌊p / d⌋ / e⌋ = ⌊p / (d·e)⌋.
        let is_nested = match upper.as_variable().map(|inner| self.definition(inner)) {
            Some(Definition::Quotient { dividend, divisor }) => {
                (upper, lower) = ((**dividend).clone(), self.multiply(divisor, &lower)?);
                true
            }
            _ => false,
        };
        let quotient = self.quotient_variable(upper, lower, greatest, least > BigInt::ZERO && !is_nested)?;
        Some(self.within(whole + &Polynomial::variable(quotient), range))
    }

    /// `polynomial`, which is never negative.
    fn natural(&self, polynomial: Polynomial) -> Value {
        let Range { low, high } = self.interval(&polynomial);
        Value { polynomial, range: Range::new(low.max(BigInt::ZERO), high) }
    }

    fn quotient_variable(
        &mut self,
        upper: Polynomial,
        lower: Polynomial,
        greatest: BigInt,
        is_positive: bool,
    ) -> Option<Variable> {
        let is_same = |&known: &Variable| match self.definition(known) {
            Definition::Quotient { dividend, divisor } => **dividend == upper && **divisor == lower,
            _ => false,
        };
        if let Some(known) = self.quotients.iter().copied().find(is_same) {
            return Some(known);
        }
        let definition = Definition::Quotient { dividend: Rc::new(upper.clone()), divisor: Rc::new(lower.clone()) };
        let quotient = self.define(definition, Range::new(0, greatest));
        self.quotients.push(quotient);
        let remainder = upper - &self.multiply(&Polynomial::variable(quotient), &lower)?;
        if is_positive {
            self.learn((lower - &remainder).plus(-1))?;
        }
        self.learn(remainder)?;
        Some(quotient)
    }

    /// k and r with `dividend` = k·`divisor` + r, where r is shorter than the dividend and never negative.
    fn without_multiple(
        &self,
        dividend: &Polynomial,
        divisor: &Polynomial,
    ) -> Option<Option<(Polynomial, Polynomial)>> {
        let Some((pivot, unit)) = divisor.linear().min_by_key(|&(own, factor)| (factor.magnitude(), own)) else {
            return Some(None);
        };
        let users = dividend.iter().filter(|(monomial, _)| monomial.contains(&pivot));
        let cofactor = |monomial: &Monomial| monomial.iter().copied().filter(|&own| own != pivot).collect();
        let multiple: Polynomial = users.map(|(monomial, factor)| (cofactor(monomial), factor / unit)).collect();
        let rest = dividend.clone() - &self.multiply(&multiple, divisor)?;
        Some((rest.len() < dividend.len() && !is_negative(&self.bounds(&rest)?.low)).then_some((multiple, rest)))
    }
}
