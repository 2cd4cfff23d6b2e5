use std::time::Duration;

use cgra_tv_ir::term::{Bits, Evaluator, Op, Value};
use itertools::Itertools;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::*;
use crate::aig::{FALSE, Literal};
use crate::rewrite::pattern::Letters;
use crate::tests::random_terms;

const AMPLE: u64 = u64::MAX;

fn soon() -> Instant {
    Instant::now() + Duration::from_secs(600)
}

fn is_satisfiable(terms: &Terms, formula: Term, answer: Answer) -> bool {
    match answer {
        Answer::Never => false,
        Answer::Model(model) => {
            assert!(ieee::is_real(terms, formula, &model), "the example replays");
            true
        }
        Answer::Unknown(reason) => panic!("{reason}"),
    }
}

/// Gates of each kind that has clauses of its own, and others that only look like them.
fn random_gates(aig: &mut Aig, inputs: usize, random: &mut Pcg64) -> Vec<Literal> {
    let mut bits = (0..inputs).map(|_| aig.input()).collect_vec();
    for _ in 0..30 {
        let [a, b, c] = [(); 3].map(|()| bits.choose(random).unwrap().inverted_if(random.random()));
        bits.push(match random.random_range(0..4) {
            0 => aig.and(a, b),
            1 => aig.xor(a, b),
            2 => aig.ite(a, b, c),
            _ => {
                let half = aig.xor(a, b).inverted_if(random.random_bool(0.2));
                let (generated, passed) = (aig.and(a, b.inverted_if(random.random_bool(0.2))), aig.and(half, c));
                aig.or(generated, passed)
            }
        });
    }
    bits
}

fn all_inputs(count: usize) -> impl Iterator<Item = Vec<bool>> {
    (0..count).map(|_| [false, true]).multi_cartesian_product()
}

#[test]
fn one_solver_gives_every_gate_its_value_and_no_other() {
    let random = &mut Pcg64::seed_from_u64(1);
    for _ in 0..40 {
        let mut aig = Aig::default();
        let (bits, mut clauses) = (random_gates(&mut aig, 4, random), Clauses::until(soon()));
        for (&bit, inputs) in bits.iter().flat_map(|bit| all_inputs(4).map(move |inputs| (bit, inputs))) {
            let right = bit.inverted_if(!bit.value(&aig.evaluate(&inputs)));
            let given = aig.inputs().iter().zip(&inputs).map(|(input, &is_set)| input.inverted_if(!is_set));
            let mut ask = |last| clauses.solve(&aig, &given.clone().chain([last]).collect_vec(), AMPLE);
            assert_eq!([ask(!right), ask(right)], [Reply::Never, Reply::Inputs(inputs.clone())]);
        }
    }
}

#[test]
fn facts_stay_and_assumptions_do_not() {
    let (mut aig, mut clauses) = (Aig::default(), Clauses::until(soon()));
    let [a, b] = [(); 2].map(|()| aig.input());
    let differ = aig.xor(a, b);
    clauses.assert(&aig, differ);
    assert_eq!(clauses.solve(&aig, &[a, b], AMPLE), Reply::Never);
    assert_eq!(clauses.solve(&aig, &[a], AMPLE), Reply::Inputs(vec![true, false]));
    let c = aig.input();
    let both = aig.and(b, c);
    clauses.assert(&aig, both);
    assert_eq!(clauses.solve(&aig, &[], AMPLE), Reply::Inputs(vec![false, true, true]));
    assert_eq!([a, FALSE].map(|bit| clauses.solve(&aig, &[bit], AMPLE)), [Reply::Never, Reply::Never]);
}

#[test]
fn merging_keeps_the_function() {
    let random = &mut Pcg64::seed_from_u64(2);
    for round in 0..60 {
        let mut aig = Aig::default();
        // A conjunction of many bits is too rare for simulation, so false candidates reach the solver.
        let bits = random_gates(&mut aig, 11, random);
        let rare = bits[..11].iter().fold(!FALSE, |all, bit| aig.and(all, bit.inverted_if(random.random())));
        let root = bits[30..].iter().fold(rare, |sum, &bit| aig.xor(sum, bit));
        let (copy, copied) = merge::merged(&aig, root, [500, AMPLE][round % 2], soon());
        assert!(all_inputs(11).all(|own| root.value(&aig.evaluate(&own)) == copied.value(&copy.evaluate(&own))));
    }
}

#[test]
fn merging_proves_products_of_equal_factors_equal() {
    let letters = Letters::new(24);
    let [before, after] = ["(mul (add a b) c)", "(mul (add (or a b) (and a b)) c)"].map(|text| letters.term(text));
    let differ = letters.terms.ne(before, after);
    let blasted = Blasted::new(&letters.terms, differ, soon()).unwrap();
    assert_eq!(merge::merged(&blasted.aig, blasted.word(differ)[0], AMPLE, soon()).1, FALSE);
}

#[test]
fn each_way_agrees_with_z3_on_random_questions() {
    let (random, mut counts) = (&mut Pcg64::seed_from_u64(3), [0; 2]);
    for round in 0..120 {
        let t = &Terms::default();
        let mut bits = random_terms(t, [1, 3, 5, 12][round % 4], 40, random);
        bits.retain(|&term| !t.is_constant(term));
        let formula =
            t.all(bits.iter().rev().step_by(5).take(4).map(|&term| t.equals(t.sign(term), random.random_range(0..2))));
        let expected = is_satisfiable(t, formula, solver::solve(t, formula, Limit::until(soon())));
        assert_eq!(is_satisfiable(t, formula, solve(t, formula, Limit::until(soon()))), expected, "round {round}");
        let blasted = Blasted::new(t, formula, soon()).unwrap();
        let ((aig, root), mut clauses) =
            (merge::merged(&blasted.aig, blasted.word(formula)[0], AMPLE, soon()), Clauses::until(soon()));
        let answer = match clauses.solve(&aig, &[root], AMPLE) {
            Reply::Inputs(inputs) => Answer::Model(blasted.assignment(&inputs)),
            reply => {
                if reply == Reply::Never {
                    Answer::Never
                } else {
                    Answer::Unknown("open".into())
                }
            }
        };
        assert_eq!(is_satisfiable(t, formula, answer), expected, "round {round}");
        counts[usize::from(expected)] += 1;
    }
    assert!(counts.iter().all(|&count| count >= 15), "{counts:?}");
}

#[test]
fn lemmas_give_relaxed_terms_the_evaluators_values() {
    let random = &mut Pcg64::seed_from_u64(4);
    for round in 0..30 {
        let t = &Terms::default();
        let all = random_terms(t, [12, 16, 33][round % 3], 30, random);
        let values = t.variables(all.iter().copied()).into_iter().map(|variable| {
            let value = Bits::new(t.width(variable), random.random::<u64>() >> (64 - t.width(variable)));
            (variable, Value::Bits(value))
        });
        let evaluator = Evaluator::once(t, all.iter().copied(), &values.collect());
        let has_value = |&term: &Term| t.eq(term, t.constant(evaluator.get(term, 0).bits()));
        let (inputs, results): (Vec<Term>, Vec<Term>) = all.iter().partition(|&&term| t.is_variable(term));
        let [given, right] = [inputs, results].map(|part| t.all(part.iter().map(has_value)));
        for (formula, expected) in [(t.and(given, right), true), (t.and(given, t.not(right)), false)] {
            assert_eq!(
                is_satisfiable(t, formula, first_try(t, formula, AMPLE, soon()).unwrap()),
                expected,
                "round {round}"
            );
        }
    }
}

#[test]
fn the_first_try_knows_that_equal_operands_give_equal_results() {
    let letters = Letters::new(64);
    let (t, [a, b, c]) = (&letters.terms, ["a", "b", "c"].map(|name| letters.term(name)));
    for op in [Op::Mul, Op::Udiv, Op::Srem] {
        let formula = t.and(t.eq(a, c), t.ne(t.binary(op, a, b), t.binary(op, c, b)));
        assert!(matches!(first_try(t, formula, AMPLE, soon()), Some(Answer::Never)));
    }
    let formula = t.and(t.eq(a, c), t.ne(t.binary(Op::Udiv, a, b), t.binary(Op::Udiv, b, c)));
    assert!(is_satisfiable(t, formula, solve(t, formula, Limit::until(soon()))), "division does not commute");
}

#[test]
fn late_reads_of_an_array_agree_by_lemmas() {
    let t = &Terms::default();
    let (array, indices) = (t.array_variable(8, 8), [(); 14].map(|()| t.variable(8)));
    let counting = t.all(indices.iter().zip(0..).map(|(&index, value)| t.equals(t.read(array, index), value)));
    assert!(is_satisfiable(t, counting, first_try(t, counting, AMPLE, soon()).unwrap()));
    for (first, second) in indices.iter().array_combinations().map(|[&first, &second]| (first, second)) {
        assert!(matches!(first_try(t, t.and(counting, t.eq(first, second)), AMPLE, soon()), Some(Answer::Never)));
    }
}

/// That a prime has no factors, which no solver proves in a test's time.
fn factoring(t: &Terms) -> Term {
    let [a, b] = [(); 2].map(|()| t.zext(t.variable(40), 80));
    t.equals(t.mul(a, b), (1 << 61) - 1)
}

#[test]
fn the_deadline_interrupts() {
    let t = &Terms::default();
    let formula = factoring(t);
    let (blasted, started) = (Blasted::new(t, formula, soon()).unwrap(), Instant::now());
    let shortly = || Instant::now() + Duration::from_millis(200);
    assert_eq!(Clauses::until(shortly()).solve(&blasted.aig, blasted.word(formula), AMPLE), Reply::Open);
    assert!(matches!(solve(t, formula, Limit::until(shortly())), Answer::Unknown(reason) if reason == OUT_OF_TIME));
    assert!(started.elapsed() < Duration::from_secs(20));
}

#[test]
fn the_effort_ends_a_search() {
    let t = &Terms::default();
    let answer = solve(t, factoring(t), Limit { deadline: soon(), effort: 10_000 });
    assert!(matches!(answer, Answer::Unknown(reason) if reason != OUT_OF_TIME));
}

#[test]
fn an_example_does_not_depend_on_earlier_questions() {
    let letters = Letters::new(16);
    let example = |text| match solve(&letters.terms, letters.term(text), Limit::until(soon())) {
        Answer::Model(model) => model,
        _ => panic!("{text} has a solution"),
    };
    let first = example("(eq (mul a b) 4321)");
    example("(eq (udiv a b) 77)");
    assert_eq!(example("(eq (mul a b) 4321)"), first);
}
