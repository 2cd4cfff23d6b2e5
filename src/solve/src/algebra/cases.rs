//! Decides an equality by reducing its difference to 0, in cases where one reduction is not enough.

use std::cell::Cell;
use std::time::Instant;

use cgra_tv_ir::term::{Op, Term, Terms};
use itertools::Itertools;
use num_bigint::BigInt;
use rustc_hash::{FxHashMap, FxHashSet};

use super::multiplies;
use super::polynomial::{Polynomial, Variable, is_negative, power};
use super::ring::{Definition, Ring};
use super::words::{Place, Words};

/// How many bits of inputs are split on, one within another, where a residue depends on several words.
const MAX_BLIND_SPLITS: usize = 4;
/// So few conditions on inputs, as the signs of a division are, are split on together.
const MAX_JOINT_SPLITS: usize = 3;
/// How many monomials of a residue are offered as examples.
const MAX_HINTS: usize = 16;

/// Bits with their assumed values.
pub type Case = Vec<(Place, bool)>;

pub struct Problem<'a> {
    pub terms: &'a Terms,
    pub sides: [Term; 2],
    /// Terms that are taken as inputs, which makes the claim more general.
    pub leaves: &'a FxHashSet<Term>,
    pub work: &'a Cell<usize>,
    /// How much of the work may go into cases.
    pub work_on_cases: usize,
    pub deadline: Instant,
}

enum Step {
    Holds,
    /// On each of these bits.
    Split {
        places: Vec<Place>,
        is_blind: bool,
    },
    /// With cases in which the sides may differ.
    Stuck(Vec<Case>),
}

impl Problem<'_> {
    /// `Ok` if the sides are equal wherever `given` holds. Otherwise there are cases to look for an example in.
    pub fn decide(&self, given: &Case) -> Result<(), Vec<Case>> {
        let (mut pending, mut reserve) = (vec![(given.clone(), 0)], None);
        while let Some((case, blind_splits)) = pending.pop() {
            match self.step(&case, blind_splits < MAX_BLIND_SPLITS) {
                Some(Step::Holds) => {}
                Some(Step::Stuck(hints)) => return Err(hints),
                Some(Step::Split { places, is_blind }) => {
                    let values = places.into_iter().map(|place| [(place, false), (place, true)]);
                    let splits = blind_splits + usize::from(is_blind);
                    pending.extend(values.multi_cartesian_product().map(|own| ([&case[..], &own].concat(), splits)));
                }
                None => return Err(Vec::new()),
            }
            let reserve = *reserve.get_or_insert(self.work.get().saturating_sub(self.work_on_cases));
            if !pending.is_empty() && (self.work.get() < reserve || Instant::now() > self.deadline) {
                return Err(Vec::new());
            }
        }
        Ok(())
    }

    fn step(&self, case: &Case, may_split_blindly: bool) -> Option<Step> {
        let mut words = Words::new(self.terms, Ring::new(self.work, self.deadline), self.leaves);
        if !words.assume(case)? {
            return Some(Step::Holds);
        }
        let ([before, after], width) = (self.sides, self.terms.width(self.sides[0]));
        let difference = words.value(before)?.polynomial.clone() - &words.value(after)?.polynomial;
        if let Some((exponent, scaled)) = words.ring.expand_lone_carries(&difference, width.into())?
            && words.ring.is_multiple(&scaled, &power(exponent), &power(width))?
        {
            return Some(Step::Holds);
        }
        let (mut residue, _) = words.ring.expand_modulo(difference, width.into())?;
        residue.take_multiples(&power(width));
        if words.ring.vanishes(&residue, width)? {
            return Some(Step::Holds);
        }
        if let Some(mut exact) = words.ring.with_tables(&residue)? {
            exact.take_multiples(&power(width));
            if words.ring.vanishes(&exact, width)? {
                return Some(Step::Holds);
            }
        }
        let support = words.ring.support(&residue);
        let is_plain =
            residue.variables().all(|variable| matches!(words.ring.definition(variable), Definition::Input(..)));
        // A polynomial in free bits that is not 0 has an example, and no case would help.
        let is_final = support.is_empty() || is_plain && case.is_empty() && words.distances.is_empty();
        if !is_final {
            let places = words.choices()?;
            if !places.is_empty() {
                return Some(Step::Split { places, is_blind: false });
            }
            // On one word this halves a range, which ends soon.
            let is_blind = !support.iter().map(|&(word, _)| word).all_equal();
            if !is_plain && (may_split_blindly || !is_blind) {
                // A bit that multiplies a carry is likely to stand for logic on it.
                let factors = words.factors_of_floors(&residue);
                let places = if is_blind && !factors.is_empty() { factors } else { support };
                return Some(Step::Split { places: vec![highest(places)?], is_blind });
            }
        }
        Some(Step::Stuck(words.hints(case, &residue)))
    }
}

fn highest(places: Vec<Place>) -> Option<Place> {
    places.into_iter().max_by_key(|&(word, position)| (position, word))
}

/// Logic on conditions, which those conditions settle, is the widest of all.
fn operand_width(terms: &Terms, term: Term) -> u32 {
    terms.node(term).operands().first().map_or(0, |&operand| match terms.width(operand) {
        1 => u32::MAX,
        width => width,
    })
}

impl Words<'_> {
    /// Makes `case` known. `false` if no input is in it.
    pub(super) fn assume(&mut self, case: &Case) -> Option<bool> {
        let t = self.terms;
        let parts = |&((term, position), value): &(Place, bool)| match t.width(term) {
            1 if !self.is_input(term) => {
                let parts = t.literals(if value { term } else { t.not(term) }).into_iter();
                parts.map(|(bit, value)| ((bit, 0), value)).chain([((term, 0), value)]).collect()
            }
            _ => vec![((term, position), value)],
        };
        // Narrow comparisons help to settle wide ones, and an inequation sharpens what is known by then.
        let rank = |&((term, position), value): &(Place, bool)| {
            (operand_width(t, term), t.op(term) == Op::Eq && !value, term, position)
        };
        let (inputs, others): (Case, Case) =
            case.iter().flat_map(parts).unique().sorted_by_key(rank).partition(|&((term, _), _)| self.is_input(term));
        if inputs.into_iter().any(|(place, value)| self.known.insert(place, value) == Some(!value)) {
            return Some(false);
        }
        loop {
            let mut pinned = Case::new();
            for &(place, value) in &others {
                if operand_width(t, place.0) == u32::MAX {
                    self.forget();
                }
                if !self.assume_bit(place, value, &mut pinned)? {
                    return Some(false);
                }
            }
            self.forget();
            pinned.retain(|(place, _)| !self.known.contains_key(place));
            if pinned.is_empty() {
                return Some(true);
            }
            // The facts are made again, without the bits that are now constants.
            self.known.retain(|place, _| others.iter().all(|(other, _)| other != place));
            self.known.extend(pinned);
            (self.ring.facts, self.ring.quotients) = Default::default();
        }
    }

    /// Adds to `pinned` the input bits whose values follow.
    fn assume_bit(&mut self, place @ (term, position): Place, value: bool, pinned: &mut Case) -> Option<bool> {
        let (bit, node) = (self.bit(place)?, self.terms.node(term));
        if let Some(own) = bit.as_constant() {
            return Some(own == value);
        } else if let &Definition::Input(word, position) = self.ring.definition(bit.variable) {
            pinned.push(((word, position), value != bit.is_negated));
        }
        let at_least_zero = |gap: Polynomial, holds: bool| if holds { gap } else { (-gap).plus(-1) };
        let facts = match (node.op, node.operands()) {
            (Op::Ult | Op::Slt, &[a, b]) => vec![at_least_zero(self.gap(a, b, node.op == Op::Slt)?.polynomial, !value)],
            (Op::Eq, &[a, b]) => [self.equation(a, b, false, value)?, self.equation(a, b, true, value)?].concat(),
            _ if position > 0 && position + 1 == node.width => {
                vec![at_least_zero(self.exact(term, false)?.polynomial.clone().plus(-power(position)), value)]
            }
            _ => Vec::new(),
        };
        for fact in facts {
            let fact = self.ring.expand(fact)?;
            if is_negative(&self.ring.bounds(&fact)?.high) {
                return Some(false);
            }
            // The fact cannot do without a bit that weighs more than its slack.
            let slack = self.ring.interval(&fact).high;
            for (variable, factor) in fact.linear().filter(|(_, factor)| factor.magnitude() > slack.magnitude()) {
                if let &Definition::Input(word, position) = self.ring.definition(variable) {
                    pinned.push(((word, position), !is_negative(factor)));
                }
            }
            self.ring.learn(fact)?;
        }
        self.known.insert(place, value);
        Some(true)
    }

    /// What follows if `a` and `b` are equal, or if they are not. An inequation helps only at the end of a range.
    fn equation(&mut self, a: Term, b: Term, is_signed: bool, holds: bool) -> Option<Vec<Polynomial>> {
        let gap = self.gap(a, b, is_signed)?.polynomial;
        let gap = self.ring.expand(gap)?;
        let range = self.ring.bounds(&gap)?;
        Some(match holds {
            true => vec![-gap.clone(), gap],
            false if !is_negative(&range.low) => vec![gap.plus(-1)],
            false if range.high <= BigInt::ZERO => vec![(-gap).plus(-1)],
            false => Vec::new(),
        })
    }

    /// Bits that something chooses on: one of the distance of a shift, or else the simplest conditions.
    fn choices(&mut self) -> Option<Vec<Place>> {
        for by in self.distances.clone() {
            let distance = self.exact(by, false)?.polynomial.clone();
            let distance = self.ring.expand(distance)?;
            if let Some(place) = highest(self.ring.support(&distance)) {
                return Some(vec![place]);
            }
        }
        let (mut open, depths) = (Vec::new(), self.depths_in_products()?);
        for place @ (term, _) in self.conditions.clone().into_iter().unique() {
            let bit = self.bit(place)?;
            let (input, depth) = (self.ring.place(bit.variable), depths.get(&term).copied().unwrap_or(0));
            let rank = (input.is_none(), depth, operand_width(self.terms, term), input.unwrap_or(place));
            open.extend(bit.as_constant().is_none().then_some(rank));
        }
        open.sort_unstable();
        let inputs = open.iter().filter(|rank| !rank.0).map(|&(.., place)| place).unique().collect_vec();
        let first = open.first().map(|&(.., place)| place);
        Some(if (1..=MAX_JOINT_SPLITS).contains(&inputs.len()) { inputs } else { first.into_iter().collect() })
    }

    /// How many products and quotients lie on a path to each condition. What is known of operands may settle their result.
    fn depths_in_products(&self) -> Option<FxHashMap<Term, u32>> {
        let (t, mut depths) = (self.terms, FxHashMap::default());
        for term in t.cone_until(self.conditions.iter().map(|&(term, _)| term), |term| self.is_input(term)) {
            let below = t.node(term).operands().iter().filter_map(|operand| depths.get(operand)).max().copied();
            depths.insert(term, below.unwrap_or(0) + u32::from(multiplies(t.op(term))));
        }
        self.ring.spend(depths.len()).map(|()| depths)
    }

    /// The input bits that share a monomial of `residue` with a floor.
    fn factors_of_floors(&self, residue: &Polynomial) -> Vec<Place> {
        let is_floor = |variable: &Variable| matches!(self.ring.definition(*variable), Definition::Floor { .. });
        let monomials = residue.iter().map(|(monomial, _)| monomial).filter(|monomial| monomial.iter().any(is_floor));
        monomials.flatten().filter_map(|&variable| self.ring.place(variable)).collect()
    }

    /// With only the bits of one of its shortest monomials set, a polynomial in free bits is not 0.
    fn hints(&self, case: &Case, residue: &Polynomial) -> Vec<Case> {
        let set = |&variable| Some((self.ring.place(variable)?, true));
        let known = self.known.iter().map(|(&place, &value)| (place, value)).chain(case.iter().copied());
        let shortest = residue.iter().map(|(monomial, _)| (monomial.len(), monomial)).k_smallest(MAX_HINTS);
        shortest.map(|(_, monomial)| known.clone().chain(monomial.iter().filter_map(set)).collect()).collect()
    }
}
