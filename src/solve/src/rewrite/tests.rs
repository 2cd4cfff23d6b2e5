//! Every rule is proved by Z3: the written ones as they stand, and the coded ones on every shape they match.

use cgra_tv_ir::term::wiring::{Narrower, concat, extend, join, part};
use itertools::iproduct;

use super::pattern::Letters;
use super::*;
use crate::tests::{smt_proves, smt_proves_all};

#[test]
fn every_written_rule_is_proved() {
    for width in [1, 2, 3, 8, 16] {
        let letters = Letters::new(width);
        for (from, to) in rules::texts() {
            let before = letters.term(&from);
            let after = letters.term_of_width(&to, letters.terms.width(before));
            assert!(smt_proves(&letters.terms, before, after), "{from} => {to} on {width} bits");
        }
    }
}

#[test]
fn a_wrong_rule_would_be_caught() {
    let letters = Letters::new(16);
    assert!(!smt_proves(&letters.terms, letters.term("(slt (sub a b) 0)"), letters.term("(slt a b)")));
}

/// Proves that rewriting keeps the meaning of each term, and that it changes some.
fn assert_rewriting_is_sound(terms: &Terms, originals: Vec<Term>) {
    let mut rewriter = Rewriter::new(terms);
    let pairs = originals.into_iter().map(|term| (term, rewriter.rewrite(term)));
    let changed: Vec<_> = pairs.filter(|(before, after)| before != after).collect();
    assert!(changed.len() > 50);
    assert!(changed.chunks(200).all(|chunk| smt_proves_all(terms, chunk)));
}

const BINARY: [Op; 20] = {
    use Op::*;
    [And, Or, Xor, Add, Sub, Mul, Udiv, Urem, Sdiv, Srem, Shl, Lshr, Ashr, Umin, Umax, Smin, Smax, Eq, Ult, Slt]
};

/// Operands of four bits: a variable, each extension of a narrower one, and every constant.
fn operands(terms: &Terms) -> Vec<Term> {
    let extended =
        iproduct!([false, true], 1..=4).map(|(signed, width)| terms.extend(signed, terms.variable(width), 4));
    extended.chain((0..16).map(|number| terms.number(4, number))).collect()
}

#[test]
fn rules_on_slices_extensions_and_constants_are_proved() {
    let terms = Terms::default();
    let (lefts, rights) = (operands(&terms), operands(&terms));
    let mut wholes: Vec<Term> = iproduct!(BINARY, &lefts, &rights).map(|(op, &a, &b)| terms.binary(op, a, b)).collect();
    let (p, wide) = (terms.variable(1), terms.variable(6));
    for &value in &lefts {
        wholes.extend([terms.not(value), terms.ite(p, value, rights[3]), terms.zext(value, 6), terms.sext(value, 6)]);
        wholes.extend([terms.concat(value, p), terms.concat(rights[2], value), terms.slice(wide, 1, 4)]);
    }
    for (high, low) in iproduct!(0..5, 0..5) {
        wholes.push(terms.concat(terms.slice(wide, high, 2), terms.slice(wide, low, 2)));
    }
    let slices = iproduct!(wholes, 0..6, 1..=6).filter(|&(whole, low, width)| low + width <= terms.width(whole));
    assert_rewriting_is_sound(&terms, slices.map(|(whole, low, width)| terms.slice(whole, low, width)).collect());
}

#[test]
fn rules_on_carries_are_proved() {
    let terms = Terms::default();
    let addends = || {
        let (a, narrow) = (terms.variable(3), terms.variable(2));
        let extended =
            iproduct!([false, true], [a, terms.not(a), narrow]).map(|(signed, value)| terms.extend(signed, value, 4));
        extended.chain((0..16).map(|number| terms.number(4, number))).collect::<Vec<_>>()
    };
    let sums =
        iproduct!(addends(), addends(), 0..3).map(|(a, b, carry)| terms.add(terms.add(a, b), terms.number(4, carry)));
    assert_rewriting_is_sound(&terms, sums.map(|sum| terms.sign(sum)).collect());
}

#[test]
fn rules_on_choices_are_proved() {
    let terms = Terms::default();
    let (x, p) = (terms.variable(3), terms.variable(1));
    let mut originals = Vec::new();
    for (op, k, l) in iproduct!([Op::Ult, Op::Slt, Op::Eq], 0..8, 0..8) {
        let [k, l] = [k, l].map(|number| terms.number(3, number));
        for test in [terms.binary(op, x, k), terms.binary(op, k, x)] {
            originals.extend([terms.ite(test, x, l), terms.ite(test, l, x)]);
        }
        let choice = terms.ite(p, l, terms.number(3, 3));
        originals.extend([terms.binary(op, choice, k), terms.binary(op, k, choice)]);
    }
    assert_rewriting_is_sound(&terms, originals);
}

#[test]
fn parts_and_joins_through_wiring_are_proved() {
    for (width, is_signed) in itertools::iproduct!(1..=4, [false, true]) {
        let t = &Terms::default();
        let (condition, wide) = (t.variable(1), width + 3);
        let [a, b] = [(); 2].map(|()| t.extend(is_signed, t.variable(width), wide));
        let mixed = t.concat(t.slice(a, 1, 2), t.slice(t.not(b), 1, wide - 2));
        let divided = t.binary(Op::Sdiv, a, b);
        let wholes = [
            divided,
            t.sub(a, t.mul(divided, b)),
            t.sub(b, t.mul(divided, b)),
            t.binary(Op::Sdiv, a, t.extend(!is_signed, t.variable(width), wide)),
            t.ite(condition, t.add(mixed, a), t.xor(t.lshr(mixed, b), t.and(a, t.or(b, mixed)))),
            extend(t, true, extend(t, is_signed, t.variable(width), width + 1), wide),
            mixed,
        ];
        let (mut narrower, mut claims) = (Narrower::new(t), Vec::new());
        for (whole, low, high) in itertools::iproduct!(wholes, 0..wide, 1..=wide).filter(|own| own.1 < own.2) {
            let parts = [narrower.part(whole, low, high - low), part(t, whole, low, high - low)];
            claims.extend(parts.map(|part| (t.slice(whole, low, high - low), part)));
        }
        for (high, low) in itertools::iproduct!([t.sign(a), t.sign(b), t.number(2, 0)], [a, mixed]) {
            claims.push((t.concat(high, low), join(t, &[low, high])));
            claims.push((t.concat(high, t.concat(high, low)), join(t, &[low, high, high])));
            for above in
                [t.concat(high, high), t.concat(t.sext(high, 3), high), t.concat(high, condition), t.zext(high, 3)]
            {
                claims.push((t.concat(above, low), concat(t, above, low)));
            }
        }
        assert!(smt_proves_all(t, &claims), "{width} bits, signed: {is_signed}");
    }
}
