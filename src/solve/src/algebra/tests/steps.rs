//! Each step's result is written back as a term, and Z3 proves that it means what the step promises.

use std::cell::Cell;

use cgra_tv_ir::term::{Bits, Op, Term, Terms};
use itertools::{Itertools, iproduct};
use num_bigint::BigInt;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rustc_hash::FxHashSet;

use super::super::floor::tabulated;
use super::super::gates::Bit;
use super::super::polynomial::{Polynomial, Range, Value, Variable, power, residue};
use super::super::ring::{Definition, Ring};
use super::super::words::Words;
use super::{carry_select_sum, high, high_by_gates, pair_counts, prefix_sum};
use crate::tests::smt_proves;

/// Integers are signed words of this width. A number that it cannot hold fails a test.
const WIDTH: u32 = 16;

fn number(t: &Terms, value: &BigInt) -> Term {
    t.constant(&Bits::from_big(WIDTH, residue(value, &power(WIDTH)).into_parts().1))
}

fn floor(t: &Terms, dividend: Term, divisor: &BigInt) -> Term {
    if *divisor == power(divisor.bits() - 1) {
        return t.ashr(dividend, t.number(WIDTH, divisor.bits() - 1));
    }
    // ⌊x / d⌋ = ~(~x / d) for a negative x.
    let signs = t.sext(t.sign(dividend), WIDTH);
    t.xor(signs, t.binary(Op::Udiv, t.xor(signs, dividend), number(t, divisor)))
}

fn quotient(t: &Terms, dividend: Term, divisor: Term) -> Term {
    t.ite(t.equals(divisor, 0), divisor, t.binary(Op::Udiv, dividend, divisor))
}

fn variable(words: &Words, own: Variable) -> Term {
    let t = words.terms;
    match words.ring.definition(own) {
        &Definition::Input(word, position) => t.zext(t.bit(word, position), WIDTH),
        Definition::Floor { dividend, divisor, .. } => floor(t, meaning(words, dividend), divisor),
        Definition::Quotient { dividend, divisor } => quotient(t, meaning(words, dividend), meaning(words, divisor)),
        Definition::Name(named) => meaning(words, named),
        Definition::Shifted { value, distance, .. } => floor(t, meaning(words, &value.polynomial), &power(*distance)),
        Definition::Gate(cuts) => {
            let cut = words.ring.gates.best(cuts);
            let leaves = cut.leaves.iter().map(|&leaf| t.bit(variable(words, leaf), 0));
            let row = leaves.reduce(|low, high| t.concat(high, low)).expect("a leaf");
            t.switch(row, |row| [t.number(WIDTH, cut.at(row as usize).into())])[0]
        }
        Definition::Remainder => {
            let owner = Variable::new(own.index() + 1, false);
            let Definition::Floor { dividend, divisor, .. } = words.ring.definition(owner) else { unreachable!() };
            t.sub(meaning(words, dividend), t.mul(variable(words, owner), number(t, divisor)))
        }
    }
}

fn meaning(words: &Words, polynomial: &Polynomial) -> Term {
    let t = words.terms;
    let times = |all, &own: &Variable| match own.is_bit() {
        true => t.ite(t.bit(variable(words, own), 0), all, t.number(WIDTH, 0)),
        false => t.mul(all, variable(words, own)),
    };
    let monomials = polynomial.iter().map(|(monomial, factor)| monomial.iter().fold(number(t, factor), times));
    monomials.fold(t.number(WIDTH, 0), |sum, own| t.add(sum, own))
}

fn lies_in(t: &Terms, value: Term, range: &Range) -> Term {
    t.and(t.at_most(true, number(t, &range.low), value), t.at_most(true, value, number(t, &range.high)))
}

/// `value` is `expected`, and it and its variables keep to their ranges.
fn is(words: &Words, value: &Value, expected: Term) -> Term {
    let t = words.terms;
    let ranges =
        value.polynomial.variables().unique().map(|own| lies_in(t, variable(words, own), words.ring.range(own)));
    t.all(ranges.chain([t.eq(meaning(words, &value.polynomial), expected), lies_in(t, expected, &value.range)]))
}

fn spells(words: &Words, bits: &[Bit], term: Term) -> Term {
    let t = words.terms;
    t.all(bits.iter().zip(0..).map(|(bit, at)| t.eq(meaning(words, &bit.polynomial()), t.zext(t.bit(term, at), WIDTH))))
}

/// Z3 proves the bit that `step` gives, for two variables of `width` bits.
fn check(name: &str, width: u32, step: impl FnOnce(&mut Words, [Term; 2]) -> Option<Term>) {
    let (t, work, leaves) = (&Terms::default(), Cell::new(usize::MAX), FxHashSet::default());
    let holds = step(
        &mut Words::new(t, Ring::new(&work, super::in_a_while()), &leaves),
        [t.variable(width), t.variable(width)],
    );
    assert!(smt_proves(t, holds.expect("enough work"), t.truth(true)), "{name}");
}

fn reads_rightly(words: &mut Words, term: Term) -> Option<Term> {
    let (t, bits) = (words.terms, words.bits(term)?);
    let [unsigned, signed] = [words.exact(term, false)?, words.exact(term, true)?];
    Some(t.all([
        is(words, &unsigned, t.zext(term, WIDTH)),
        is(words, &signed, t.sext(term, WIDTH)),
        spells(words, &bits, term),
    ]))
}

#[test]
fn each_operator_is_read_as_what_it_means() {
    use Op::*;
    let binary = [Add, Sub, Mul, Udiv, Urem, Sdiv, Srem, And, Or, Xor, Umin, Umax, Smin, Smax, Eq, Ult, Slt];
    for (op, (width, is_sum)) in iproduct!(binary, [(1, false), (3, false), (2, true)]) {
        check(&format!("{op:?} on {width} bits"), width, |words, [a, b]| {
            let t = words.terms;
            reads_rightly(words, t.binary(op, if is_sum { t.sub(a, b) } else { a }, b))
        });
    }
    for (shape, is_sum) in iproduct!(0..15, [false, true]) {
        check(&format!("shape {shape}"), 3, |words, [a, b]| {
            let t = words.terms;
            let x = if is_sum { t.sub(a, b) } else { a };
            let shifts = iproduct!([Shl, Lshr, Ashr], [1, 5]).map(|(op, by)| t.binary(op, x, t.number(3, by)));
            let [less, more] = [t.ult(x, b), t.ult(b, x)];
            let wires = [t.not(x), t.slice(x, 1, 2), t.zext(x, 5), t.sext(x, 5), t.concat(x, x), t.ite(less, x, b)];
            let logic = [t.or(less, more), t.xor(t.equals(a, 1), t.equals(b, 2)), t.mul(x, t.number(3, 6))];
            reads_rightly(words, shifts.chain(wires).chain(logic).nth(shape)?)
        });
    }
}

/// a·x + b·y + c, with small random coefficients.
fn combination(x: &Value, y: &Value, random: &mut Pcg64) -> Value {
    let [a, b, c] = [(); 3].map(|()| [1, 1, -1, 2, 4, random.random_range(-9..14)][random.random_range(0..6)]);
    Value::constant(c).plus_multiple(x, a).plus_multiple(y, b)
}

/// Each floor may meet those before it, as the same, its mirror image, a threshold, or inside it.
#[test]
fn floors_keep_their_value_in_normal_form() {
    for seed in 0..40 {
        check(&format!("seed {seed}"), 3, |words, [a, b]| {
            let (t, random) = (words.terms, &mut Pcg64::seed_from_u64(seed));
            let [x, y] = [words.value(a)?, words.value(b)?];
            let (first, divisor) = (combination(&x, &y, random), BigInt::from([2, 3, 4, 6, 8, 16][seed as usize % 6]));
            let inner = words.ring.floor(&first, &divisor)?;
            let reciprocal = Value::constant(random.random_range(-2..2)).plus_multiple(&first, 11);
            let others = [
                (first.clone(), divisor.clone()),
                (first.plus_multiple(&x, divisor.clone()), divisor.clone()),
                (Value::constant(-1).plus_multiple(&first, -1), divisor.clone()),
                (x.plus_multiple(&y, -1), 8.into()),
                (y.plus_multiple(&x, -1).plus(-1), 32.into()),
                (inner.plus_multiple(&y, 1), random.random_range(2..6).into()),
                (reciprocal, 32.into()),
            ];
            let mut all = Vec::new();
            for (dividend, divisor) in others {
                let (own, expected) = (words.ring.floor(&dividend, &divisor)?, meaning(words, &dividend.polynomial));
                all.push(is(words, &own, floor(t, expected, &divisor)));
            }
            let table = tabulated(&first.polynomial, &divisor, 6)?;
            Some(t.and(t.all(all), t.eq(meaning(words, &table), meaning(words, &inner.polynomial))))
        });
    }
}

#[test]
fn tables_keep_the_value_of_floors() {
    for seed in 0..10 {
        check(&format!("seed {seed}"), 2, |words, [a, b]| {
            let (t, random) = (words.terms, &mut Pcg64::seed_from_u64(seed));
            let [x, y] = [words.value(a)?, words.value(b)?];
            let floor = words.ring.floor(&combination(&x, &y, random), &3.into())?.polynomial;
            let square = floor.times(&floor) + &x.polynomial;
            let tables = words.ring.with_tables(&square)?.unwrap_or(square.clone());
            assert!(tables.variables().all(|variable| words.ring.place(variable).is_some()));
            Some(t.eq(meaning(words, &tables), meaning(words, &square)))
        });
    }
}

#[test]
fn floors_of_gates_keep_their_value() {
    for divisor in 2..=8 {
        check(&format!("by {divisor}"), 4, |words, [a, b]| {
            let (t, counts) = (words.terms, pair_counts(words.terms, words.terms.xor(a, b)));
            let value = words.exact(t.and(counts, t.number(4, 0b1110)), false)?;
            let own = words.ring.floor(&value, &divisor.into())?;
            Some(is(words, &own, floor(t, meaning(words, &value.polynomial), &divisor.into())))
        });
    }
}

#[test]
fn quotients_keep_their_value_and_their_facts_hold() {
    for shape in 0..6 {
        check(&format!("shape {shape}"), 2, |words, [a, b]| {
            let t = words.terms;
            let [x, y, z] = [a, b, t.variable(2)].map(|word| words.value(word).map(|own| own.plus(shape % 2)));
            let (x, y, z) = (x?, y?, z?);
            let inner = words.ring.quotient(&x, &y)?;
            let product = Value { polynomial: y.polynomial.times(&z.polynomial), range: y.range.times(&z.range) };
            let pairs = match shape / 2 {
                0 => [(inner.clone(), z), (inner, Value::constant(2))],
                1 => [(product.plus_multiple(&x, 1), y.clone()), (x, y.plus_multiple(&y, 2))],
                _ => [(x.clone(), y.plus(4)), (x, y)],
            };
            let mut all = Vec::new();
            for (dividend, divisor) in pairs {
                let own = words.ring.quotient(&dividend, &divisor)?;
                all.push(is(
                    words,
                    &own,
                    quotient(t, meaning(words, &dividend.polynomial), meaning(words, &divisor.polynomial)),
                ));
            }
            all.extend(words.ring.facts.iter().map(|fact| t.not(t.sign(meaning(words, &fact.polynomial)))));
            Some(t.all(all))
        });
    }
}

#[test]
fn bounds_hold_wherever_their_facts_do() {
    let mut vanished = 0;
    for seed in 0..40 {
        check(&format!("seed {seed}"), 3, |words, [a, b]| {
            let (t, random) = (words.terms, &mut Pcg64::seed_from_u64(seed));
            let [x, y] = [words.value(a)?, words.value(b)?];
            let inner = words.ring.floor(&combination(&x, &y, random), &3.into())?;
            let fact = combination(&inner, &y, random).polynomial;
            let other = words.ring.floor(&combination(&x, &y, random), &4.into())?;
            let asked = combination(&inner, &other, random).polynomial;
            words.ring.learn(fact.clone())?;
            let mut holds = lies_in(t, meaning(words, &asked), &words.ring.bounds(&asked)?);
            for (offset, bits) in iproduct!(0..4, 1..3) {
                let moved = asked.clone().plus(offset);
                if words.ring.vanishes(&moved, bits)? {
                    holds = t.and(holds, t.equals(t.slice(meaning(words, &moved), 0, bits), 0));
                    vanished += 1;
                }
            }
            Some(t.or(t.sign(meaning(words, &fact)), holds))
        });
    }
    assert!(vanished > 0);
}

#[test]
fn assumptions_are_true_in_their_case() {
    for (op, value, limit) in iproduct!([Op::Eq, Op::Ult, Op::Slt], [false, true], [None, Some(0), Some(2)]) {
        check(&format!("{op:?} {value} {limit:?}"), 3, |words, [a, b]| {
            let t = words.terms;
            let (condition, sum) = (t.binary(op, a, limit.map_or(b, |limit| t.number(3, limit))), t.add(a, b));
            let is_outside = t.or(t.xor(condition, t.truth(value)), t.sign(sum));
            if !words.assume(&vec![((condition, 0), value), ((sum, 2), false)])? {
                return Some(is_outside);
            }
            let all =
                [a, sum, t.sub(a, b)].map(|term| reads_rightly(words, term)).into_iter().collect::<Option<Vec<_>>>()?;
            Some(t.or(is_outside, t.all(all)))
        });
    }
}

#[test]
fn expansion_and_rippling_keep_the_value_of_a_circuit() {
    for adder in [prefix_sum, carry_select_sum] {
        check("a fast adder", 6, |words, [a, b]| {
            let (t, sum) = (words.terms, adder(words.terms, a, b));
            let bits = words.bits(sum)?;
            let rippled = words.ring.rippled(&bits)?;
            assert_ne!(*bits, rippled);
            let value = words.value(sum)?.polynomial.clone();
            let (expanded, aside) = words.ring.expand_modulo(value, 6)?;
            assert!(aside.iter().all(|(_, factor)| factor.trailing_zeros() >= Some(6)));
            Some(t.and(spells(words, &rippled, sum), t.eq(meaning(words, &(expanded + &aside)), t.zext(sum, WIDTH))))
        });
    }
}

#[test]
fn lone_carries_prove_only_what_is_so() {
    for error in [-1, 0, 1] {
        check("an upper half", 4, |words, [a, b]| {
            let (t, sides) = (words.terms, [high(words.terms, a, b), high_by_gates(words.terms, a, b)]);
            let difference = words.value(sides[0])?.polynomial.clone() - &words.value(sides[1])?.polynomial;
            let (exponent, scaled) = words.ring.expand_lone_carries(&difference.plus(error), 4)??;
            assert_eq!(words.ring.is_multiple(&scaled, &power(exponent), &power(4u8))?, error == 0);
            Some(t.eq(sides[0], sides[1]))
        });
    }
}
