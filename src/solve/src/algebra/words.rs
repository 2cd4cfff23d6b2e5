//! The meaning of terms, in two views: a polynomial that is congruent to a word modulo 2^width, and the word's bits.
//!
//! Arithmetic gives the first and logic the second, and each is made from the other on demand. A polynomial is cut down to
//! the word's range only where an operator needs that. What has no algebra, such as a memory read, is a fresh input.

use std::rc::Rc;

use cgra_tv_ir::term::{Op, Term, Terms, recurse};
use itertools::Itertools;
use num_bigint::BigInt;
use rustc_hash::{FxHashMap, FxHashSet};

use super::floor::{TABULATED_BITS, tabulated};
use super::gates::{AND, Bit, OR, SELECT, SMALL, XOR};
use super::polynomial::{Monomial, Polynomial, Range, Value, power};
use super::ring::{Definition, Ring};

const MAX_NUMBER_BITS: u64 = 1 << 14;

/// A bit of a term.
pub type Place = (Term, u32);

pub struct Words<'a> {
    pub terms: &'a Terms,
    pub ring: Ring<'a>,
    /// Terms that are taken as inputs.
    leaves: &'a FxHashSet<Term>,
    /// Bits whose values are assumed.
    pub known: FxHashMap<Place, bool>,
    /// The bits on which something was seen to choose.
    pub conditions: Vec<Place>,
    /// The distances of shifts that were not constant. Such a shift is an input.
    pub distances: Vec<Term>,
    inputs: FxHashMap<Term, Vec<Bit>>,
    values: FxHashMap<Term, Rc<Value>>,
    exact: FxHashMap<(Term, bool), Rc<Value>>,
    bits: FxHashMap<Term, Rc<[Bit]>>,
    wired: FxHashMap<Term, bool>,
}

/// The term with a simpler operator on top, if it has such a spelling.
fn respelt(t: &Terms, term: Term) -> Option<Term> {
    let node = t.node(term);
    let &[a, b] = node.operands() else { return None };
    let negated_if = |condition, value| t.ite(condition, t.neg(value), value);
    Some(match node.op {
        Op::Sdiv => negated_if(t.xor(t.sign(a), t.sign(b)), t.binary(Op::Udiv, t.abs(a), t.abs(b))),
        Op::Srem => negated_if(t.sign(a), t.binary(Op::Urem, t.abs(a), t.abs(b))),
        Op::Umin | Op::Smin => t.ite(t.less(node.op == Op::Smin, a, b), a, b),
        Op::Umax | Op::Smax => t.ite(t.less(node.op == Op::Smax, a, b), b, a),
        Op::Add | Op::Sub if node.width == 1 => t.xor(a, b),
        _ => return None,
    })
}

impl<'a> Words<'a> {
    pub fn new(terms: &'a Terms, ring: Ring<'a>, leaves: &'a FxHashSet<Term>) -> Self {
        let (known, conditions, distances, inputs, values, exact, bits, wired) = Default::default();
        Self { terms, ring, leaves, known, conditions, distances, inputs, values, exact, bits, wired }
    }

    /// So that terms are read again, with what has been assumed since.
    pub fn forget(&mut self) {
        (self.conditions, self.distances, self.values, self.exact, self.bits, self.wired) = Default::default();
    }

    pub fn is_input(&self, term: Term) -> bool {
        self.leaves.contains(&term)
            || matches!(self.terms.op(term), Op::Var(_) | Op::Lookup(_) | Op::Read | Op::Write | Op::Apply(_))
    }

    /// Whether the bits are the natural view of `term`.
    fn is_wired(&mut self, term: Term) -> Option<bool> {
        if let Some(&known) = self.wired.get(&term) {
            return Some(known);
        }
        let node = self.terms.node(term);
        let is_wired = recurse(|| match (node.op, node.operands()) {
            _ if self.is_input(term) => Some(true),
            (Op::Shl | Op::Lshr | Op::Ashr, &[word, by]) => Some(self.distance(by)?.is_none() || self.is_wired(word)?),
            (Op::Not | Op::Extract { .. } | Op::Zext | Op::Sext | Op::Concat, parts) => {
                parts.iter().try_fold(true, |all, &part| Some(all && self.is_wired(part)?))
            }
            (Op::Ite, _) => Some(node.width == 1),
            (op, _) => Some(op.is_comparison() || matches!(op, Op::And | Op::Or | Op::Xor) || op.arity() == 0),
        })?;
        self.wired.insert(term, is_wired);
        Some(is_wired)
    }

    /// The distance of a shift, and at most its width, if that is a constant.
    fn distance(&mut self, by: Term) -> Option<Option<u32>> {
        let (width, value) = (self.terms.width(by), self.exact(by, false)?);
        let mut range = value.range.clone();
        if range.as_point().is_none() {
            let expanded = self.ring.expand(value.polynomial.clone())?;
            range = self.ring.bounds(&expanded)?.meet(range);
        }
        Some(if range.low >= width.into() {
            Some(width)
        } else {
            range.as_point().and_then(|only| only.try_into().ok())
        })
    }

    /// Congruent to `term` modulo 2^width.
    pub fn value(&mut self, term: Term) -> Option<Rc<Value>> {
        if let Some(known) = self.values.get(&term) {
            return Some(known.clone());
        }
        let mut value = recurse(|| if self.is_wired(term)? { self.sum_of_bits(term) } else { self.arithmetic(term) })?;
        self.ring.spend(value.polynomial.len() + 4)?;
        // Each squaring doubles the digits, which a count of monomials does not see.
        let most = MAX_NUMBER_BITS + 8 * u64::from(self.terms.width(term));
        let factors = value.polynomial.iter().map(|(_, factor)| factor);
        if factors.chain([&value.range.low, &value.range.high]).any(|number| number.bits() > most) {
            return None;
        }
        if let Some(only) = value.polynomial.as_constant() {
            value = Value::constant(only);
        } else if !self.ring.facts.is_empty() && value.polynomial.len() <= 2 * self.terms.width(term) as usize {
            // Products know only the ranges of their factors, so what was assumed must reach those.
            value.range = value.range.meet(self.ring.bounds(&value.polynomial)?);
        }
        Some(self.values.entry(term).insert_entry(Rc::new(value)).get().clone())
    }

    fn sum_of_bits(&mut self, term: Term) -> Option<Value> {
        let mut bits = self.bits(term)?;
        if bits.iter().filter(|bit| matches!(self.ring.definition(bit.variable), Definition::Gate(_))).count() > 2 {
            bits = self.ring.rippled(&bits)?.into();
        }
        // Either reading is congruent. The signed one keeps small negative numbers small.
        let is_signed = matches!(*bits, [.., below, top] if below == top);
        let mut polynomial = Polynomial::default();
        for (position, bit) in bits.iter().enumerate().filter(|(_, bit)| bit.as_constant() != Some(false)) {
            let weight: BigInt = power(position as u64) * if is_signed && position + 1 == bits.len() { -1 } else { 1 };
            if bit.is_negated {
                polynomial.add_monomial(Monomial::new(), weight.clone());
            }
            if bit.as_constant().is_none() {
                polynomial
                    .add_monomial(Monomial::from_slice(&[bit.variable]), if bit.is_negated { -weight } else { weight });
            }
        }
        Some(Value { range: self.ring.interval(&polynomial), polynomial })
    }

    fn arithmetic(&mut self, term: Term) -> Option<Value> {
        let (t, zero) = (self.terms, Value::constant(0));
        let node = t.node(term);
        // The sign of a dividend of 0 does not matter, so that a negated quotient needs no case for it.
        if let (Op::Sdiv, &[a, b]) = (node.op, node.operands())
            && self.exact(a, true)?.range.high <= BigInt::ZERO
            && self.bit((t.equals(b, 0), 0))?.as_constant() == Some(false)
        {
            let magnitude = t.binary(Op::Udiv, t.neg(a), t.abs(b));
            if self.bit((b, node.width - 1))?.as_constant() == Some(true) {
                // Whether it overflows settles its sign.
                self.conditions
                    .extend([t.eq(a, t.signed_min(node.width)), t.eq(b, t.ones(node.width))].map(|bit| (bit, 0)));
            }
            return Some((*self.value(t.ite(t.sign(b), magnitude, t.neg(magnitude)))?).clone());
        } else if let Some(simpler) = respelt(t, term) {
            return Some((*self.value(simpler)?).clone());
        }
        Some(match (node.op, node.operands()) {
            (Op::Add, &[a, b]) => self.value(a)?.plus_multiple(&*self.value(b)?, 1),
            (Op::Sub, &[a, b]) => self.value(a)?.plus_multiple(&*self.value(b)?, -1),
            (Op::Not, &[a]) => Value::constant(-1).plus_multiple(&*self.value(a)?, -1),
            (Op::Mul, &[a, b]) => {
                let (a, b) = (self.value(a)?, self.value(b)?);
                Value { polynomial: self.ring.multiply(&a.polynomial, &b.polynomial)?, range: a.range.times(&b.range) }
            }
            (Op::Udiv | Op::Urem, &[a, b]) => self.division(node.op, a, b)?,
            (Op::Shl, &[a, by]) => zero.plus_multiple(&*self.value(a)?, power(self.distance(by)??)),
            (Op::Lshr | Op::Ashr, &[a, by]) => {
                let (whole, distance) = (self.exact(a, node.op == Op::Ashr)?, self.distance(by)??);
                self.ring.floor(&whole, &power(distance))?
            }
            (Op::Extract { low }, &[a]) => {
                let whole = self.value(a)?;
                self.ring.floor(&whole, &power(low))?
            }
            (Op::Zext | Op::Sext, &[a]) => (*self.exact(a, node.op == Op::Sext)?).clone(),
            (Op::Concat, &[high, low]) => {
                self.exact(low, false)?.plus_multiple(&*self.value(high)?, power(t.width(low)))
            }
            (Op::Ite, &[condition, then, otherwise]) => {
                let bit = self.condition((condition, 0))?;
                if let Some(holds) = bit.as_constant() {
                    return Some((*self.value(if holds { then } else { otherwise })?).clone());
                }
                let (then, otherwise) = (self.value(then)?, self.value(otherwise)?);
                let is_plain =
                    |own: &Polynomial| own.len() <= SMALL && !own.variables().any(|own| self.ring.is_lazy(own));
                let choice = Some(self.ring.opened(bit)).filter(is_plain).unwrap_or_else(|| bit.polynomial());
                let change = self.ring.multiply(&choice, &(then.polynomial.clone() - &otherwise.polynomial))?;
                let range =
                    self.range_of_arm(&then, condition, true)?.join(self.range_of_arm(&otherwise, condition, false)?);
                Value { polynomial: change + &otherwise.polynomial, range }
            }
            _ => unreachable!("{:?} is wired", node.op),
        })
    }

    /// The range of `arm` where `condition` is as `holds` says. It is less than the whole where that compares the arm itself,
    /// as in an absolute value or a clamp.
    fn range_of_arm(&mut self, arm: &Value, condition: Term, holds: bool) -> Option<Range> {
        let (t, node) = (self.terms, self.terms.node(condition));
        // The condition holds exactly where this is negative.
        let gap = match (node.op, node.operands()) {
            _ if self.is_input(condition) => return Some(arm.range.clone()),
            (Op::Ult | Op::Slt, &[a, b]) => self.gap(a, b, node.op == Op::Slt)?.polynomial,
            (Op::Extract { low }, &[a]) if low + 1 == t.width(a) => self.exact(a, true)?.polynomial.clone(),
            _ => return Some(arm.range.clone()),
        };
        let (natural, Range { low, high }) = (if holds { (-gap).plus(-1) } else { gap }, arm.range.clone());
        let least = (arm.polynomial.clone() - &natural).as_constant().filter(|least| (&low..=&high).contains(&least));
        let greatest = (natural + &arm.polynomial).as_constant().filter(|greatest| (&low..=&high).contains(&greatest));
        Some(Range::new(least.unwrap_or(low), greatest.unwrap_or(high)))
    }

    /// By 0, a quotient is all ones and a remainder is the dividend.
    fn division(&mut self, op: Op, a: Term, b: Term) -> Option<Value> {
        let (dividend, divisor) = (self.exact(a, false)?, self.exact(b, false)?);
        let quotient = self.ring.quotient(&dividend, &divisor)?;
        let by_zero = self.condition((self.terms.equals(b, 0), 0))?;
        let may_be_zero = by_zero.as_constant() != Some(false);
        Some(if op == Op::Urem {
            let taken = self.ring.multiply(&quotient.polynomial, &divisor.polynomial)?;
            let any = dividend.range.high.clone();
            let greatest = if may_be_zero { any } else { any.min(&divisor.range.high - 1) };
            Value { polynomial: dividend.polynomial.clone() - &taken, range: Range::new(0, greatest) }
        } else if may_be_zero {
            let ones = power(self.terms.width(a)) - 1;
            Value {
                polynomial: quotient.polynomial.plus_multiple(&by_zero.polynomial(), &ones),
                range: Range::new(0, ones),
            }
        } else {
            quotient
        })
    }

    /// The number that `term` is, read as signed or not.
    pub fn exact(&mut self, term: Term, is_signed: bool) -> Option<Rc<Value>> {
        if let Some(known) = self.exact.get(&(term, is_signed)) {
            return Some(known.clone());
        }
        let (value, width) = (self.value(term)?, self.terms.width(term));
        let (modulus, offset) = (power(width), if is_signed { power(width - 1) } else { BigInt::ZERO });
        let mut wraps = self.ring.floor(&value.plus(offset.clone()), &modulus)?;
        if is_signed && wraps.polynomial.as_constant().is_none() {
            // The same by Hermite's identity, in the floors that the sign bit is made of.
            wraps = self.ring.floor(&value, &offset)?.plus_multiple(&self.ring.floor(&value, &modulus)?, -1);
            self.conditions.push((term, width - 1));
        }
        let Value { polynomial, range } = value.plus_multiple(&wraps, -&modulus);
        let exact = Rc::new(self.ring.within(polynomial, range.meet(Range::new(-&offset, modulus - 1 - &offset))));
        self.exact.insert((term, is_signed), exact.clone());
        Some(exact)
    }

    fn condition(&mut self, place: Place) -> Option<Bit> {
        self.conditions.push(place);
        self.bit(place)
    }

    pub fn bit(&mut self, (term, position): Place) -> Option<Bit> {
        Some(self.bits(term)?[position as usize])
    }

    /// The least significant comes first.
    pub fn bits(&mut self, term: Term) -> Option<Rc<[Bit]>> {
        if let Some(known) = self.bits.get(&term) {
            return Some(known.clone());
        }
        let bits = recurse(|| self.logic(term))?;
        self.ring.spend(1 + bits.len() / 4)?;
        let assumed = |(bit, position)| self.known.get(&(term, position)).map_or(bit, |&value| Bit::constant(value));
        let bits: Rc<[Bit]> = bits.into_iter().zip(0..).map(assumed).collect();
        self.bits.insert(term, bits.clone());
        Some(bits)
    }

    fn input(&mut self, term: Term) -> Vec<Bit> {
        let fresh = (0..self.terms.width(term)).map(|position| self.ring.define_bit(Definition::Input(term, position)));
        self.inputs.entry(term).or_insert_with(|| fresh.collect()).clone()
    }

    fn logic(&mut self, term: Term) -> Option<Vec<Bit>> {
        let (node, zero) = (self.terms.node(term), Bit::constant(false));
        let width = node.width as usize;
        if let Some(number) = self.terms.as_constant(term) {
            return Some((0..node.width).map(|position| Bit::constant(number.field(position, 1) == 1)).collect());
        }
        Some(match (node.op, node.operands()) {
            _ if self.is_input(term) => self.input(term),
            (Op::Not, &[a]) => self.bits(a)?.iter().map(|&bit| !bit).collect(),
            (Op::And | Op::Or | Op::Xor, &[a, b]) => {
                let table = [(Op::And, AND), (Op::Or, OR)].iter().find(|own| own.0 == node.op).map_or(XOR, |own| own.1);
                let is_condition = |bit: &Bit| bit.as_constant().is_some();
                let (a, b) = (self.bits(a)?, self.bits(b)?);
                let are_conditions = a[1..].iter().chain(&b[1..]).all(is_condition);
                let gate = |(&a, &b)| match are_conditions {
                    true => self.ring.connective(table, a, b),
                    false => self.ring.gate(table, [a, b, zero]),
                };
                a.iter().zip(b.iter()).map(gate).collect::<Option<_>>()?
            }
            (Op::Ite, &[condition, then, otherwise]) => {
                let choice = self.condition((condition, 0))?;
                if let Some(holds) = choice.as_constant() {
                    return Some(self.bits(if holds { then } else { otherwise })?.to_vec());
                }
                let (then, otherwise) = (self.bits(then)?, self.bits(otherwise)?);
                // A choice between sums is a sum, whose bits cancel where those of a multiplexer would not.
                let is_digit = |bit: &Bit| {
                    bit.as_constant().is_none() && matches!(self.ring.definition(bit.variable), Definition::Name(_))
                };
                if width > 1 && then[1..].iter().chain(&otherwise[1..]).any(is_digit) {
                    return self.digits(term);
                }
                let pairs = then.iter().zip(otherwise.iter());
                pairs.map(|(&a, &b)| self.ring.gate(SELECT, [choice, a, b])).collect::<Option<_>>()?
            }
            (Op::Extract { low }, &[a]) => self.bits(a)?[low as usize..][..width].to_vec(),
            (Op::Concat, &[high, low]) => [self.bits(low)?, self.bits(high)?].concat(),
            (Op::Zext | Op::Sext, &[a]) => self.moved(a, 0, node.op == Op::Sext, width)?,
            (Op::Shl | Op::Lshr | Op::Ashr, &[a, by]) => match self.distance(by)?.map(|distance| distance as usize) {
                Some(distance) if node.op == Op::Shl => {
                    [&vec![zero; distance], &self.bits(a)?[..width - distance]].concat()
                }
                Some(distance) => self.moved(a, distance, node.op == Op::Ashr, width)?,
                None => {
                    self.distances.push(by);
                    self.input(term)
                }
            },
            (Op::Eq | Op::Ult | Op::Slt, &[a, b]) => {
                self.conditions.push((term, 0));
                let holds = self.comparison(node.op, a, b)?;
                vec![self.ring.bit_of(holds)]
            }
            _ => match respelt(self.terms, term).filter(|_| width == 1) {
                Some(simpler) => self.bits(simpler)?.to_vec(),
                None => self.digits(term)?,
            },
        })
    }

    /// `width` bits of `word` from `low` up, with zeros or its sign above it.
    fn moved(&mut self, word: Term, low: usize, is_signed: bool, width: usize) -> Option<Vec<Bit>> {
        let bits = self.bits(word)?;
        let fill = if is_signed { self.condition((word, bits.len() as u32 - 1))? } else { Bit::constant(false) };
        Some(bits[low..].iter().copied().pad_using(width, |_| fill).collect())
    }

    /// a < b is -⌊(a - b) / 2^width⌋, and a = b is ⌊(a - b) / 2^width⌋ - ⌊(a - b - 1) / 2^width⌋.
    fn comparison(&mut self, op: Op, a: Term, b: Term) -> Option<Polynomial> {
        let modulus = power(self.terms.width(a));
        let gap = match op {
            Op::Eq => self.value(a)?.plus_multiple(&*self.value(b)?, -1),
            _ => self.gap(a, b, op == Op::Slt)?,
        };
        let mut floor = |value: &Value| {
            tabulated(&value.polynomial, &modulus, TABULATED_BITS)
                .or_else(|| Some(self.ring.floor(value, &modulus)?.polynomial))
        };
        Some(if op == Op::Eq { floor(&gap)? - &floor(&gap.plus(-1))? } else { -floor(&gap)? })
    }

    /// a - b, exactly.
    pub fn gap(&mut self, a: Term, b: Term, is_signed: bool) -> Option<Value> {
        Some(self.exact(a, is_signed)?.plus_multiple(&*self.exact(b, is_signed)?, -1))
    }

    /// Bit k of a number is ⌊p / 2^k⌋ - 2·⌊p / 2^(k+1)⌋. In a sum of adjacent bits, all floors but two cancel.
    fn digits(&mut self, term: Term) -> Option<Vec<Bit>> {
        let (value, width) = (self.value(term)?, self.terms.width(term));
        self.ring.spend(value.polynomial.len() + 8 * width as usize)?;
        let zeros = value.polynomial.iter().filter_map(|(_, factor)| factor.trailing_zeros()).min().unwrap_or(u64::MAX);
        let name = self.ring.define(Definition::Name(Rc::new(value.polynomial.clone())), value.range.clone());
        let shifted = (0..=width).map(|distance| {
            let range = value.range.floor(&power(distance));
            let exact = range.as_point().cloned().map(Polynomial::constant);
            exact.or_else(|| tabulated(&value.polynomial, &power(distance), 1)).unwrap_or_else(|| {
                Polynomial::variable(
                    self.ring.define(Definition::Shifted { name, value: value.clone(), distance }, range),
                )
            })
        });
        // Below the first bit that can be set, the floors are multiples of the one there, so that they still cancel.
        let mut shifted = shifted.collect_vec();
        for position in (0..zeros.min(width.into()) as usize).rev() {
            shifted[position] = shifted[position + 1].clone().scaled(&2.into());
        }
        let digit = |(own, next): (&Polynomial, _)| self.ring.bit_of(own.clone().plus_multiple(next, &(-2).into()));
        Some(shifted.iter().tuple_windows().map(digit).collect())
    }
}
