//! The bit-exact terms, proved against Z3's own theory of IEEE 754 arithmetic.

use std::time::Duration;

use cgra_tv_ir::float::*;
use cgra_tv_ir::term::{BlackBox, Evaluator, Term, Terms, smtlib};
use rand::{RngExt, SeedableRng};
use z3::{SatResult, Solver};

use crate::{Claim, Engine, Prover};

/// Asks whether `condition(a, b)` can differ from `ieee`, a formula over the floats `a` and `b`.
fn can_differ(condition: fn(Float, Term, Term) -> Term, ieee: &str) -> bool {
    let terms = Terms::default();
    let (a, b, claimed) = (terms.variable(16), terms.variable(16), terms.variable(1));
    let script = smtlib::script(&terms, terms.ne(claimed, condition(Float(&terms), a, b)), &[]);
    let [a, b, claimed] = [a, b, claimed].map(smtlib::symbol);
    let ieee = format!("(assert (let ((a ((_ to_fp 8 8) {a})) (b ((_ to_fp 8 8) {b}))) (= (= {claimed} #b1) {ieee})))");
    let solver = Solver::new();
    solver.from_string(script.replace("(set-logic QF_BV)", "").replace("(check-sat)", &ieee));
    assert_eq!(solver.get_assertions().len(), 2);
    solver.check() != SatResult::Unsat
}

#[test]
fn the_flags_of_a_difference_are_exact() {
    assert!(!can_differ(|f, a, b| f.difference_is_negative(a, b), "(fp.isNegative (fp.add RNE a (fp.neg b)))"));
    assert!(!can_differ(|f, a, b| f.difference_is_zero(a, b), "(fp.isZero (fp.add RNE a (fp.neg b)))"));
}

#[test]
fn comparisons_are_those_of_ieee_754() {
    assert!(!can_differ(|f, a, b| f.less(a, b), "(fp.lt a b)"));
    assert!(!can_differ(|f, a, b| f.equal(a, b), "(fp.eq a b)"));
    assert!(!can_differ(|f, a, b| f.unordered(a, b), "(or (fp.isNaN a) (fp.isNaN b))"));
}

#[test]
fn the_sign_of_a_difference_is_not_less_than() {
    assert!(can_differ(|f, a, b| f.difference_is_negative(a, b), "(fp.lt a b)"));
}

#[test]
fn evaluation_rounds_as_ieee_754_does() {
    let mut random = rand_pcg::Pcg64::seed_from_u64(1);
    let mut differences = String::new();
    for round in 0..1500 {
        // Close and tiny exponents are where ties and subnormal results occur.
        let (a, b): (u16, u16) = (random.random(), random.random());
        let (a, b) = [(a, b), (a, a ^ b & 0x81ff), (a & 0x83ff, b & 0xbfff)][round % 3];
        let float = |bits: u16| format!("((_ to_fp 8 8) #x{bits:04x})");
        for (function, name) in [(BlackBox::Add, "add"), (BlackBox::Mul, "mul")] {
            let ours = float(evaluate(function, a, b));
            differences += &format!("(distinct {ours} (fp.{name} RNE {} {}))", float(a), float(b));
        }
    }
    let solver = Solver::new();
    solver.from_string(format!("(assert (or {differences}))"));
    assert_eq!(solver.check(), SatResult::Unsat);
    assert_eq!(evaluate(BlackBox::Add, 0xffff, 0), NAN as u16);
}

/// Asks whether `exact(a, b)` can differ from Z3's operation of this name, or be any NaN but ours.
fn can_round_otherwise(exact: fn(Float, Term, Term) -> Term, operation: &str) -> bool {
    let terms = Terms::default();
    let [a, b, result] = [(); 3].map(|()| terms.variable(16));
    let script = smtlib::script(&terms, terms.eq(result, exact(Float(&terms), a, b)), &[]);
    let [a, b, result] = [a, b, result].map(smtlib::symbol);
    let float = |bits: &str| format!("((_ to_fp 8 8) {bits})");
    let ieee = format!("(fp.{operation} RNE {} {})", float(&a), float(&b));
    let is_right = format!("(ite (fp.isNaN {ieee}) (= {result} #x{NAN:04x}) (= {} {ieee}))", float(&result));
    let solver = Solver::new();
    solver.from_string(
        script.replace("(set-logic QF_BV)", "").replace("(check-sat)", &format!("(assert (not {is_right}))")),
    );
    assert_eq!(solver.get_assertions().len(), 2);
    solver.check() != SatResult::Unsat
}

#[test]
fn the_exact_sum_is_that_of_ieee_754() {
    assert!(!can_round_otherwise(|f, a, b| f.exact_sum(a, b), "add"));
    assert!(can_round_otherwise(|f, a, b| f.exact_sum(a, b), "sub"));
}

/// Z3's own multiplier takes too long to compare with. Real arithmetic has these three symmetries, which bring any
/// operands to positive ones whose first exponent is 254, or whose second is 0, 1 or 255. The next test tries those.
#[test]
fn the_exact_product_has_the_symmetries_of_a_real_one() {
    let t = &Terms::default();
    let f = Float(t);
    let [a, b] = [(); 2].map(|()| t.variable(16));
    let product = f.exact_product(a, b);
    let exponent = |value| t.slice(value, 7, 8);
    let scaled = |value, step: u64| {
        t.concat(t.sign(value), t.concat(t.add(exponent(value), t.number(8, step)), t.slice(value, 0, 7)))
    };
    let is_within =
        |value, low: u64, high: u64| t.ult(t.sub(exponent(value), t.number(8, low)), t.number(8, high - low + 1));
    let claims = [
        Claim::always(t, product, f.exact_product(b, a)),
        Claim::always(t, t.ite(f.is_nan(product), product, f.neg(product)), f.exact_product(f.neg(a), b)),
        Claim {
            before: product,
            after: f.exact_product(scaled(a, 1), scaled(b, 0xff)),
            when: t.and(is_within(a, 1, 253), is_within(b, 2, 254)),
        },
    ];
    let prover = Prover::new(Engine::Auto, Duration::from_secs(3600));
    for claim in claims {
        assert!(prover.prove(t, &[claim]).is_proved());
    }
}

#[test]
fn the_exact_product_is_that_of_real_arithmetic_up_to_symmetry() {
    let terms = &Terms::default();
    let [a, b] = [(); 2].map(|()| terms.variable(16));
    let (exact, real) = (Float(terms).exact_product(a, b), terms.apply(BlackBox::Mul, &[a, b]));
    let mut evaluator = Evaluator::new(128);
    evaluator.include(terms, [exact, real]);
    for (first, second) in (0..256).flat_map(|any| [(254, any), (any, 0), (any, 1), (any, 255)]) {
        evaluator.words_mut(a).iter_mut().zip(first << 7..).for_each(|(word, value)| *word = value);
        for value in second << 7..(second + 1) << 7 {
            evaluator.words_mut(b).fill(value);
            evaluator.run();
            assert_eq!(evaluator.words(exact), evaluator.words(real), "exponent {first} times {value:#06x}");
        }
    }
}
