use std::time::Duration;

use cgra_tv_ir::affine::{Expr, Span, System};
use cgra_tv_ir::term::{Bits, Evaluator, Op};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::blast::{Blasted, value};
use super::*;
use crate::rewrite::pattern::Letters;
use crate::tests::random_terms;
use crate::{Claim, Outcome, Prover};

fn prover(names: &[&str]) -> Prover {
    Prover::default().with_backends(names.iter().map(|name| Backend::parse(name).unwrap()).collect()).unwrap()
}

fn soon() -> Instant {
    Instant::now() + Duration::from_secs(600)
}

/// Tables, and reads of arrays that are written and chosen between, at indices that often collide.
fn memory_terms(terms: &Terms, words: &[Term], random: &mut Pcg64) -> Vec<Term> {
    let width = terms.width(words[0]);
    let words: Vec<Term> = words.iter().copied().filter(|&word| terms.width(word) == width).collect();
    let mut arrays = vec![terms.array_variable(2, width), terms.array_variable(2, width)];
    let mut made = Vec::new();
    for _ in 0..6 {
        let [a, b, c] = [0, 1, 2].map(|_| *words.choose(random).unwrap());
        let [first, second] = [0, 1].map(|_| *arrays.choose(random).unwrap());
        let index = terms.concat(terms.sign(a), terms.bit(b, 0));
        arrays.extend([terms.write(first, index, c), terms.ite(terms.sign(c), first, second)]);
        let table = (0..4).map(|_| random.random_range(0..8)).collect();
        made.extend([terms.read(first, index), terms.read(second, index), terms.lookup(table, 3, index)]);
    }
    made
}

#[test]
fn gates_compute_what_the_evaluator_does() {
    let random = &mut Pcg64::seed_from_u64(6);
    let mut seen = rustc_hash::FxHashSet::default();
    for round in 0..300 {
        let terms = Terms::default();
        let width = if round % 25 == 0 { [64, 70][round % 2] } else { [1, 2, 3, 4, 5, 8, 16][round % 7] };
        let mut all = random_terms(&terms, width, 60, random);
        all.extend(memory_terms(&terms, &all, random));
        let root = all.iter().copied().reduce(|high, low| terms.concat(high, low)).unwrap();
        seen.extend(terms.cone([root]).into_iter().map(|term| std::mem::discriminant(&terms.op(term))));
        let blasted = Blasted::new(&terms, root, soon()).unwrap();
        for density in [0.0, 0.05, 0.1, 0.5, 0.5, 0.5, 0.9, 1.0] {
            let inputs: Vec<bool> = (0..blasted.aig.input_count()).map(|_| random.random_bool(density)).collect();
            let expected = Evaluator::once(&terms, [root], &blasted.assignment(&inputs)).get(root, 0);
            assert_eq!(&value(blasted.word(root), &blasted.aig.evaluate(&inputs)), expected.bits(), "round {round}");
        }
    }
    assert_eq!(seen.len(), 32, "every operator but the black boxes");
}

#[test]
fn a_question_too_large_for_gates_is_unknown() {
    let terms = Terms::default();
    let huge = terms.variable(1 << 27);
    let claim = Claim::always(&terms, terms.sign(huge), terms.truth(false));
    assert!(matches!(prover(&["abc"]).prove(&terms, &[claim]), Outcome::Unknown(reason) if reason.contains("gates")));
}

#[test]
fn each_solver_decides_words_black_boxes_and_arrays() {
    let letters = Letters::new(16);
    let (t, term) = (&letters.terms, |text| letters.term(text));
    let (array, i, j) = (t.array_variable(16, 16), term("a"), term("b"));
    let written = t.read(t.write(array, i, term("c")), j);
    let is_rare = t.and(t.equals(t.read(array, i), 1234), t.equals(t.read(array, t.add(i, j)), 4321));
    let cases = [
        (term("(add a b)"), term("(add (or a b) (and a b))"), true),
        (term("(fadd (not (not a)) b)"), term("(fadd a b)"), true),
        (written, t.ite(t.eq(i, j), term("c"), t.read(array, t.not(t.not(j)))), true),
        (term("(ite (and (eq (mul a 77) 4321) (eq b 999)) 1 c)"), term("c"), false),
        (is_rare, t.truth(false), false),
        (t.truth(true), t.truth(false), false),
    ];
    for name in ["abc", "cvc5"] {
        let prove = |before, after| prover(&[name]).prove(t, &[Claim::always(t, before, after)]);
        for (at, &(before, after, holds)) in cases.iter().enumerate() {
            let outcome = prove(before, after);
            assert!(
                if holds { outcome.is_proved() } else { matches!(outcome, Outcome::Refuted { .. }) },
                "{name} {at}"
            );
        }
        for (before, after) in
            [("(fadd a b)", "(fmul a b)"), ("(fadd a b)", "(fadd a c)"), ("(fadd a a)", "(fmul a 16384)")]
        {
            assert!(!prove(term(before), term(after)).is_proved(), "{name}: {before} is not {after}");
        }
        let divided =
            [[i, j], [j, i]].map(|operands| t.make(Op::Apply(cgra_tv_ir::term::BlackBox::Div), 16, &operands));
        assert!(!prove(divided[0], divided[1]).is_proved(), "{name}: division does not commute");
    }
}

#[test]
fn each_solver_finds_the_one_point_of_a_system() {
    let (x, y) = (Expr::index(0), Expr::index(1));
    let all = System { spans: vec![Span { low: -40, high: 9 }, Span { low: -3, high: 1 }], constraints: Vec::new() };
    let one = all.and_equal(&[x.floor_div(7), x.modulo(7), &y * 5], &[(-3).into(), 2.into(), (-10).into()]);
    for name in ["abc", "cvc5"] {
        assert_eq!(prover(&[name]).point(&one).unwrap(), Some(vec![-19, -2]), "{name}");
        assert_eq!(prover(&[name]).point(&all.and([&y - 2])).unwrap(), None, "{name}");
    }
}

#[test]
fn a_solver_that_lies_is_contradicted() {
    let letters = Letters::new(16);
    let claim = Claim::always(&letters.terms, letters.term("a"), letters.term("b"));
    let outcome = prover(&["smt:echo unsat"]).prove(&letters.terms, &[claim]);
    assert!(matches!(outcome, Outcome::Unknown(reason) if reason.contains("but there is one")));
    let rare = Claim::always(
        &letters.terms,
        letters.term("(eq (add (mul a 77) b) (xor (mul c 4321) 999))"),
        letters.terms.truth(false),
    );
    let rare = Claim { when: letters.term("(eq (mul b 31) 4321)"), ..rare };
    let outcome = prover(&["smt:echo unsat", "z3"]).prove(&letters.terms, &[rare]);
    assert!(matches!(outcome, Outcome::Unknown(reason) if reason.contains("disagree")));
    let line = System { spans: vec![Span { low: 0, high: 9 }], constraints: Vec::new() };
    assert!(prover(&["smt:echo unsat"]).point(&line).is_err());
}

#[test]
fn values_are_read_in_each_spelling() {
    let printed = "sat\n((t1 #b101) ((select t2 t1)\n #x05) (t3 (_ bv5 8)) (d0 (- 7)))";
    let values = smt::values(printed);
    assert_eq!(
        values.iter().filter_map(|value| value.literal()?.value(8)).collect::<Vec<_>>(),
        vec![Bits::new(8, 5); 3]
    );
    assert_eq!(smt::integer(&values[3]), Some(-7));
}
