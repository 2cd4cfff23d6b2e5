//! Backward rewriting: lazy variables are replaced by their definitions, from the outputs towards the inputs.

use std::collections::BTreeMap;
use std::rc::Rc;

use num_bigint::BigInt;
use num_integer::Integer;
use rustc_hash::FxHashMap;

use super::gates::Bit;
use super::polynomial::{Monomial, Polynomial, Variable, power, product};
use super::ring::{Definition, Ring};

/// How many columns below a word may give only their carries.
const MAX_COLUMNS: usize = 256;
/// Where gates cancel, rewriting takes no more work than this for each monomial of their definitions.
const WORK_PER_MONOMIAL: usize = 50;

/// What rewriting does with the gates.
#[derive(Clone, Copy)]
enum Gates<'a> {
    Kept,
    /// These as carries of their addends, and the others by their polynomials.
    Replaced(&'a FxHashMap<Variable, [Bit; 3]>),
}

impl Ring<'_> {
    /// Two polynomials whose sum is `polynomial`. The first has no lazy variable. The second, whose coefficients are
    /// multiples of 2^`bits`, was set aside: the carries out of a word would not cancel.
    pub fn expand_modulo(&mut self, polynomial: Polynomial, bits: u64) -> Option<(Polynomial, Polynomial)> {
        self.spend(polynomial.len())?;
        if !polynomial.variables().any(|variable| self.is_lazy(variable)) {
            return Some((polynomial, Polynomial::default()));
        }
        let depths = self.depths(&polynomial, |_| true)?;
        self.rewrite(&polynomial, bits, &depths, Gates::Replaced(&FxHashMap::default()))
    }

    /// As [`Self::expand_modulo`], but the gates stay. Nothing if there are none, or if that is more than a little work.
    pub fn expand_above_gates(&mut self, polynomial: &Polynomial, bits: u64) -> Option<(Polynomial, Polynomial)> {
        let is_gate = |variable: &Variable| matches!(self.definition(*variable), Definition::Gate(_));
        let depths = self.depths(polynomial, |variable| !is_gate(&variable))?;
        depths.keys().find(|own| is_gate(own))?;
        let most = self.fair_work(polynomial, &depths);
        self.attempt(most, |ring| ring.rewrite(polynomial, bits, &depths, Gates::Kept))
    }

    fn fair_work(&self, polynomial: &Polynomial, depths: &FxHashMap<Variable, u32>) -> usize {
        let size = |&variable: &Variable| match self.definition(variable) {
            Definition::Name(named) => named.len(),
            Definition::Shifted { value, .. } => value.polynomial.len(),
            _ => 1,
        };
        WORK_PER_MONOMIAL * (polynomial.len() + depths.keys().map(size).sum::<usize>())
    }

    /// For a circuit whose lower columns give only carries, as the upper half of a multiplier does. Such a carry is written
    /// as (x + y + z - s) / 2, with a bit s about which nothing more is known.
    ///
    /// Gives an exponent e, and what is congruent to 2^e·`polynomial` modulo 2^(e + `bits`). Nothing for another circuit.
    pub fn expand_lone_carries(&mut self, polynomial: &Polynomial, bits: u64) -> Option<Option<(u64, Polynomial)>> {
        let depths = self.depths(polynomial, |_| true)?;
        let lone = depths.keys().filter_map(|&variable| {
            let Definition::Gate(cuts) = self.definition(variable) else { return None };
            let cut = self.gates.best(cuts);
            let gates = cut.leaves.iter().filter(|&&leaf| matches!(self.definition(leaf), Definition::Gate(_))).count();
            let is_lone = !self.gates.sum_of(cut).is_some_and(|sum| depths.contains_key(&sum));
            (is_lone && gates >= if cut.is_majority() { 1 } else { 2 }).then(|| Some((variable, cut.addends()?)))?
        });
        let lone: FxHashMap<Variable, [Bit; 3]> = lone.collect();
        let is_sum = |bit: &Bit| match self.definition(bit.variable) {
            Definition::Gate(cuts) => self.gates.best(cuts).is_sum_of_three(),
            _ => false,
        };
        if lone.values().filter(|addends| addends.iter().any(is_sum)).count() < 2 {
            return Some(None);
        }
        let exponent = lone.len().min(MAX_COLUMNS) as u64;
        let (scaled, most) = (polynomial.clone().scaled(&power(exponent)), self.fair_work(polynomial, &depths));
        // A gate may only look like a carry, and then nothing cancels.
        let expanded =
            self.attempt(most, |ring| ring.rewrite(&scaled, bits + exponent, &depths, Gates::Replaced(&lone)));
        Some(expanded.map(|(expanded, _)| (exponent, expanded)))
    }

    fn rewrite(
        &mut self,
        polynomial: &Polynomial,
        bits: u64,
        depths: &FxHashMap<Variable, u32>,
        gates: Gates,
    ) -> Option<(Polynomial, Polynomial)> {
        // Each monomial waits under its variable that is nearest to the outputs.
        let mut waiting = BTreeMap::<(u32, Variable), Polynomial>::new();
        let (mut done, mut aside) = (Polynomial::default(), Polynomial::default());
        let mut put = |ring: &Self, waiting: &mut BTreeMap<_, Polynomial>, monomial: Monomial, factor: BigInt| {
            let is_kept = |own| matches!((gates, ring.definition(own)), (Gates::Kept, Definition::Gate(_)));
            let lazy = monomial.iter().filter(|&&variable| ring.is_lazy(variable) && !is_kept(variable));
            match lazy.map(|&variable| (depths.get(&variable).copied().unwrap_or(u32::MAX), variable)).min() {
                Some(first) => waiting.entry(first).or_default().add_monomial(monomial, factor),
                None => done.add_monomial(monomial, factor),
            }
        };
        polynomial.iter().for_each(|(monomial, factor)| put(self, &mut waiting, monomial.clone(), factor.clone()));
        while let Some(((_, variable), mut users)) = waiting.pop_first() {
            if bits < u64::MAX {
                aside = aside.plus_multiple(&users.take_multiples(&power(bits)), &power(bits));
            }
            if users.len() == 0 {
                continue;
            }
            let lone = if let Gates::Replaced(lone) = gates { lone.get(&variable) } else { None };
            let replacement = match lone {
                Some(addends) if users.len() == 1 && users.linear().any(|(_, factor)| factor.is_even()) => {
                    users = users.map(|factor| factor / 2);
                    let sum = self.define_bit(Definition::Remainder).polynomial();
                    addends.iter().fold(-sum, |total, addend| total + &addend.polynomial())
                }
                _ => self.replacement(variable)?,
            };
            self.spend(2 * users.len() * replacement.len())?;
            for (monomial, factor) in users.iter() {
                let mut others = monomial.clone();
                others.remove(monomial.binary_search(&variable).expect("it waited under this variable"));
                for (part, own) in replacement.iter() {
                    put(self, &mut waiting, product(&others, part), factor * own);
                }
            }
        }
        Some((done, aside))
    }

    pub fn expand(&mut self, polynomial: Polynomial) -> Option<Polynomial> {
        Some(self.expand_modulo(polynomial, u64::MAX)?.0)
    }

    fn replacement(&mut self, variable: Variable) -> Option<Polynomial> {
        Some(match self.definition(variable) {
            Definition::Name(named) => (**named).clone(),
            Definition::Gate(cuts) => self.gates.best(cuts).polynomial(),
            Definition::Shifted { value, distance, .. } => {
                let (value, divisor) = (value.clone(), power(*distance));
                let floor = self.floor(&value, &divisor)?.polynomial;
                self.redefine(variable, Definition::Name(Rc::new(floor.clone())));
                floor
            }
            _ => unreachable!("only lazy variables wait"),
        })
    }

    /// The longest path from `polynomial` to each lazy variable below it. In that order, all of a cell of a circuit is
    /// replaced before its inputs are. Any order would be correct. Paths end where `is_opened` does not hold.
    fn depths(
        &self,
        polynomial: &Polynomial,
        is_opened: impl Fn(Variable) -> bool,
    ) -> Option<FxHashMap<Variable, u32>> {
        let lazy = |variable: &Variable| self.is_lazy(*variable);
        let mut pending: BTreeMap<Variable, u32> = polynomial.variables().filter(lazy).map(|own| (own, 0)).collect();
        let mut depths = FxHashMap::default();
        while let Some((variable, depth)) = pending.pop_last() {
            depths.insert(variable, depth);
            let below: Monomial = match self.definition(variable) {
                _ if !is_opened(variable) => Monomial::new(),
                Definition::Name(named) => named.variables().collect(),
                Definition::Gate(cuts) => self.gates.best(cuts).leaves.iter().copied().collect(),
                Definition::Shifted { name, .. } => Monomial::from_slice(&[*name]),
                _ => Monomial::new(),
            };
            self.spend(1 + below.len() / 8)?;
            for next in below.into_iter().filter(lazy) {
                pending.entry(next).and_modify(|known| *known = (depth + 1).max(*known)).or_insert(depth + 1);
            }
        }
        Some(depths)
    }
}
