//! Z3 checks each step at small widths, and exhaustive evaluation checks the whole.

mod random;
mod steps;

use std::time::Duration;

use super::*;
use crate::rewrite::pattern::Letters;

fn in_a_while() -> Instant {
    Instant::now() + Duration::from_secs(600)
}

/// By algebra alone, without the simulation that would spare it false claims.
fn proves(terms: &Terms, sides: [Term; 2], when: Term) -> bool {
    let given = terms.literals(when).into_iter().map(|(bit, holds)| ((bit, 0), holds)).collect();
    Algebra { terms, deadline: in_a_while(), waste: 0, hints: Vec::new() }.are_equal(sides, &given, FOR_CLAIMS)
}

fn high(t: &Terms, a: Term, b: Term) -> Term {
    let width = t.width(a);
    t.slice(t.mul(t.zext(a, 2 * width), t.zext(b, 2 * width)), width, width)
}

/// By Kogge and Stone.
fn prefix_sum(t: &Terms, x: Term, y: Term) -> Term {
    let (mut generates, mut propagates) = (t.and(x, y), t.xor(x, y));
    for level in 0..t.width(x).next_power_of_two().ilog2() {
        let up = |word| t.shl(word, t.number_like(x, 1 << level));
        (generates, propagates) =
            (t.or(generates, t.and(propagates, up(generates))), t.and(propagates, up(propagates)));
    }
    t.xor(t.xor(x, y), t.shl(generates, t.number_like(x, 1)))
}

/// In blocks of three bits, each of which is summed for both values of its carry.
fn carry_select_sum(t: &Terms, x: Term, y: Term) -> Term {
    let (mut carry, mut bits) = (t.truth(false), Vec::new());
    for block in &(0..t.width(x)).chunks(3) {
        let mut carries = [true, false].map(|value| t.truth(value));
        for [x, y] in block.map(|at| [t.bit(x, at), t.bit(y, at)]) {
            let [then, otherwise] = carries.map(|own| t.xor(t.xor(x, y), own));
            bits.push(t.ite(carry, then, otherwise));
            carries = carries.map(|own| t.or(t.and(x, y), t.and(own, t.or(x, y))));
        }
        carry = t.ite(carry, carries[0], carries[1]);
    }
    bits.into_iter().reduce(|low, high| t.concat(high, low)).expect("a bit")
}

/// The number of set bits in each pair of bits.
fn pair_counts(t: &Terms, x: Term) -> Term {
    t.sub(x, t.and(t.lshr(x, t.number_like(x, 1)), t.number_like(x, 0x5555_5555_5555_5555)))
}

/// Two words whose sum is the product.
fn carry_save(t: &Terms, a: Term, b: Term) -> [Term; 2] {
    let row = |at: u32| t.ite(t.bit(b, at), t.shl(a, t.number_like(a, at.into())), t.number_like(a, 0));
    let mut rows = (0..t.width(b)).map(row).collect_vec();
    while let [x, y, z, ..] = rows[..] {
        let carry = t.or(t.and(x, y), t.and(z, t.or(x, y)));
        rows = [&rows[3..], &[t.xor(t.xor(x, y), z), t.shl(carry, t.number_like(a, 1))]].concat();
    }
    [rows[0], rows[1]]
}

/// The upper half of a product, by columns of adders on single bits.
fn high_by_gates(t: &Terms, a: Term, b: Term) -> Term {
    let (width, mut carries, mut bits) = (t.width(a), Vec::new(), Vec::new());
    for at in 0..2 * width {
        let products = (0..width).filter(|&i| i <= at && at - i < width).map(|i| t.and(t.bit(a, i), t.bit(b, at - i)));
        let mut column = products.chain(carries.drain(..)).collect_vec();
        while let [x, y, ..] = column[..] {
            let z = column.get(2).copied().unwrap_or(t.truth(false));
            carries.push(t.or(t.and(x, y), t.and(z, t.xor(x, y))));
            column = column.iter().copied().skip(3).chain([t.xor(t.xor(x, y), z)]).collect();
        }
        bits.push(column[0]);
    }
    bits.into_iter().skip(width as usize).reduce(|low, high| t.concat(high, low)).expect("a bit")
}

#[test]
fn multipliers_are_proved_at_odd_widths() {
    for width in [7, 13, 24] {
        let t = &Terms::default();
        let (a, b) = (t.variable(width), t.variable(width));
        let [x, y] = carry_save(t, a, b);
        let products = [t.add(x, y), prefix_sum(t, x, y), carry_select_sum(t, x, y)].map(|own| [t.mul(a, b), own]);
        for sides in products.into_iter().chain([[high(t, a, b), high_by_gates(t, a, b)]]) {
            assert!(proves(t, sides, t.truth(true)), "{sides:?} at {width}");
        }
    }
}

#[test]
fn conditions_are_used() {
    for (before, after, when) in [
        ("(urem (urem a b) b)", "(urem a b)", "(not (eq b 0))"),
        ("(udiv (udiv a b) c)", "(udiv (udiv a c) b)", "(and (not (eq b 0)) (not (eq c 0)))"),
        (
            "(sdiv (sdiv a b) 10)",
            "(sdiv (sdiv a 10) b)",
            "(and (not (eq b 0)) (not (and (eq a 2147483648) (eq b 4294967295))))",
        ),
        ("(udiv a 10)", "(lshr (mul a 205) 11)", "(ult a 1029)"),
    ] {
        let letters = Letters::new(32);
        let sides = [before, after].map(|text| letters.term(text));
        assert!(proves(&letters.terms, sides, letters.term(when)), "{before}");
    }
}

fn example(terms: &Terms, before: Term, after: Term) -> bool {
    let claim = Claim::always(terms, before, after);
    let Some(Answer::Model(model)) = simplify(terms, &mut vec![claim], in_a_while()) else { return false };
    matches!(crate::replay::replay(terms, &[claim], model), crate::Outcome::Refuted { .. })
}

#[test]
fn a_residue_points_at_its_example() {
    let t = &Terms::default();
    let (a, b) = (t.variable(32), t.variable(32));
    let [x, y] = carry_save(t, a, b);
    let rare = t.all((0..32).map(|at| t.bit(if at % 3 == 0 { a } else { b }, at)));
    assert!(example(t, t.mul(a, b), t.add(t.add(x, y), t.zext(rare, 32))));
}

/// This multiplier divides by 7 up to 2^31 and somewhat beyond, and not up to 2^32.
#[test]
fn a_reciprocal_is_taken_only_where_it_is_exact() {
    let t = &Terms::default();
    let sides =
        |x| [t.binary(Op::Udiv, x, t.number(32, 7)), t.lshr(high(t, x, t.number(32, 0x9249_2493)), t.number(32, 2))];
    let x = t.variable(32);
    assert!(proves(t, sides(t.abs(x)), t.truth(true)));
    assert!(!proves(t, sides(x), t.truth(true)));
    assert!(example(t, sides(x)[0], sides(x)[1]));
}
