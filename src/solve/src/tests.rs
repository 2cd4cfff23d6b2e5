use cgra_tv_ir::term::{Evaluator, Op};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::*;
use crate::normal::Normaliser;
use crate::rewrite::pattern::Letters;

pub fn smt_proves(terms: &Terms, before: Term, after: Term) -> bool {
    smt_proves_all(terms, &[(before, after)])
}

pub fn smt_proves_all(terms: &Terms, pairs: &[(Term, Term)]) -> bool {
    let claims: Vec<Claim> = pairs.iter().map(|&(before, after)| Claim::always(terms, before, after)).collect();
    Prover::new(Engine::Smt, Duration::from_secs(600)).prove(terms, &claims).is_proved()
}

fn prove(terms: &Terms, before: Term, after: Term) -> Outcome {
    Prover::default().prove(terms, &[Claim::always(terms, before, after)])
}

fn prove_text(before: &str, after: &str) -> Outcome {
    let letters = Letters::new(16);
    prove(&letters.terms, letters.term(before), letters.term(after))
}

#[test]
fn identities_are_proved() {
    for (before, after) in [
        ("(mul (add a b) (sub a b))", "(sub (mul a a) (mul b b))"),
        ("(mul c (add a b))", "(mul (add (xor a b) (shl (and a b) 1)) c)"),
        ("(udiv a 3)", "(udiv (sub a (urem a 3)) 3)"),
        ("(fadd (fmul a b) c)", "(fadd c (fmul b a))"),
        ("(mul (smax a b) c)", "(mul c (xor a (and (xor a b) (ite (slt a b) -1 0))))"),
    ] {
        assert!(prove_text(before, after).is_proved(), "{before}");
    }
}

#[test]
fn near_identities_are_refuted() {
    for (before, after) in [
        ("(slt a b)", "(slt (sub a b) 0)"),
        ("(fadd (fadd a b) c)", "(fadd a (fadd b c))"),
        ("(ite (and (eq (mul a 77) 4321) (eq (mul b 31) 999)) 1 c)", "c"),
    ] {
        assert!(matches!(prove_text(before, after), Outcome::Refuted { .. }), "{before}");
    }
}

#[test]
fn a_law_that_only_real_floats_have_is_unknown() {
    assert!(matches!(prove_text("(fadd a a)", "(fmul a 16384)"), Outcome::Unknown(_)));
}

#[test]
fn a_counterexample_is_the_smallest() {
    let letters = Letters::new(16);
    let Outcome::Refuted { assignment, .. } =
        prove(&letters.terms, letters.term("(slt a b)"), letters.term("(ult a b)"))
    else {
        panic!("signed and unsigned order differ");
    };
    let mut values = ["a", "b"].map(|name| assignment[&letters.term(name)].bits().to_string());
    values.sort();
    assert_eq!(values, ["-1", "0"]);
}

#[test]
fn a_claim_holds_only_where_it_is_guarded() {
    let letters = Letters::new(16);
    let claim = |when| Claim { before: letters.term("(udiv a a)"), after: letters.term("1"), when: letters.term(when) };
    assert!(Prover::default().prove(&letters.terms, &[claim("(ult 0 a)")]).is_proved());
    assert!(!Prover::default().prove(&letters.terms, &[claim("(ult a 2)")]).is_proved());
}

#[test]
fn running_out_of_time_is_unknown() {
    let letters = Letters::new(32);
    let (before, after) = (letters.term("(mul (mul a b) c)"), letters.term("(mul (mul (add (or a c) (and a c)) b) c)"));
    let after = letters.terms.sub(after, letters.term("(mul c (mul b c))"));
    let claims = [Claim::always(&letters.terms, before, after)];
    assert!(matches!(Prover::new(Engine::Smt, Duration::ZERO).prove(&letters.terms, &claims), Outcome::Unknown(_)));
}

#[test]
fn arrays_are_modelled_and_replayed() {
    let terms = Terms::default();
    let (array, i, j, value) = (terms.array_variable(8, 16), terms.variable(8), terms.variable(8), terms.variable(16));
    let after_write = terms.read(terms.write(array, i, value), j);
    assert!(prove(&terms, after_write, terms.ite(terms.eq(i, j), value, terms.read(array, j))).is_proved());
    assert!(matches!(prove(&terms, terms.read(array, i), terms.read(array, j)), Outcome::Refuted { .. }));
}

#[test]
fn one_wrong_lane_among_equal_ones_is_refuted() {
    let terms = Terms::default();
    let lane = |number: u64| {
        let (a, b) = (terms.variable(16), terms.variable(16));
        let rare = terms.and(terms.equals(terms.mul(a, terms.number(16, 77)), 4321), terms.truth(number == 5));
        Claim::always(&terms, terms.add(a, b), terms.ite(rare, a, terms.add(terms.or(a, b), terms.and(a, b))))
    };
    let claims: Vec<Claim> = (0..8).map(lane).collect();
    assert!(matches!(Prover::default().prove(&terms, &claims), Outcome::Refuted { claim: 5, .. }));
}

/// Random terms over a few variables, each built on earlier ones.
pub fn random_terms(terms: &Terms, width: u32, count: usize, random: &mut Pcg64) -> Vec<Term> {
    use Op::*;
    let mut words: Vec<Term> = (0..3).map(|_| terms.variable(width)).collect();
    words
        .extend([0, 1, u64::MAX, random.random(), random.random_range(0..8)].map(|number| terms.number(width, number)));
    words.push(terms.signed_min(width));
    let mut bits = vec![terms.variable(1), terms.variable(1), terms.truth(true), terms.truth(false)];
    for _ in 0..count {
        let [a, b] = [0, 1].map(|_| *words.choose(random).unwrap());
        let [p, q, r] = [0, 1, 2].map(|_| *bits.choose(random).unwrap());
        let low = random.random_range(0..width);
        match random.random_range(0..12) {
            0..=2 => words.push(terms.binary(*[Add, Sub, Mul].choose(random).unwrap(), a, b)),
            3 | 4 => words.push(terms.binary(*[And, Or, Xor, Umin, Umax, Smin, Smax].choose(random).unwrap(), a, b)),
            5 => words.push(terms.binary(*[Shl, Lshr, Ashr, Udiv, Urem, Sdiv, Srem].choose(random).unwrap(), a, b)),
            6 => words.extend([terms.ite(p, a, b), terms.not(a)]),
            7 => words.push(terms.extend(
                random.random(),
                terms.slice(a, low, random.random_range(1..=width - low)),
                width,
            )),
            8 | 9 => bits.push(terms.binary(*[Eq, Ult, Slt].choose(random).unwrap(), a, b)),
            10 => bits.push(terms.binary(*[And, Or, Xor, Add, Slt, Smax].choose(random).unwrap(), p, q)),
            _ => bits.extend([terms.ite(p, q, r), terms.not(p), terms.bit(a, low)]),
        }
    }
    words.into_iter().chain(bits).collect()
}

#[test]
fn normal_forms_keep_the_value_of_random_terms() {
    let mut random = Pcg64::seed_from_u64(2);
    for round in 0..1500 {
        let terms = Terms::default();
        let originals = random_terms(&terms, [1, 2, 3, 4, 16, 33, 64, 70][round % 8], 60, &mut random);
        let mut normaliser = Normaliser::new(&terms);
        let claims = originals.iter().map(|&term| {
            let unrelated = terms.variable(terms.width(term));
            Claim::always(&terms, term, normaliser.settle(Claim::always(&terms, term, unrelated)).before)
        });
        let violation = any_violation(&terms, &claims.collect::<Vec<_>>());
        assert!(
            simulate::find_violation(&terms, violation, 128, Prover::default().deadline()).is_none(),
            "round {round}"
        );
    }
}

#[test]
fn the_evaluator_agrees_with_z3() {
    let mut random = Pcg64::seed_from_u64(3);
    for round in 0..80 {
        let terms = Terms::default();
        let originals = random_terms(&terms, [1, 5, 16, 64, 70][round % 5], 60, &mut random);
        let all = terms.any(originals.iter().map(|&term| terms.sign(term)));
        let Some(assignment) = simulate::find_violation(&terms, all, 64, Prover::default().deadline()) else {
            continue;
        };
        let evaluator = Evaluator::once(&terms, originals.iter().copied(), &assignment);
        let has_value = |&term: &Term| terms.eq(term, terms.constant(evaluator.get(term, 0).bits()));
        let all_have_values = terms.all(originals.iter().map(has_value));
        let answer = solver::solve(&terms, all_have_values, Limit::until(Instant::now() + Prover::DEFAULT_TIMEOUT));
        assert!(matches!(answer, Answer::Model(_)), "round {round}");
    }
}

#[test]
fn the_engines_agree_on_random_pairs() {
    let mut random = Pcg64::seed_from_u64(4);
    let mut proved = 0;
    for _ in 0..40 {
        let terms = Terms::default();
        let originals = random_terms(&terms, 9, 40, &mut random);
        let mut simulation = Simulation::new(&terms, &originals, 12);
        let mut by_signature = FxHashMap::default();
        for &term in &originals {
            let Some(other) = by_signature.insert(simulation.signature(term), term).filter(|&other| other != term)
            else {
                continue;
            };
            let is_proved = prove(&terms, other, term).is_proved();
            assert_eq!(is_proved, smt_proves(&terms, other, term));
            proved += usize::from(is_proved);
        }
    }
    assert!(proved > 50);
}

/// One of several spellings of a signed maximum.
fn respelt_max(terms: &Terms, a: Term, b: Term, spelling: usize) -> Term {
    match spelling % 5 {
        0 => terms.ite(terms.slt(b, a), a, b),
        1 => terms.ite(terms.at_most(true, b, a), a, b),
        2 => terms.ite(terms.or(terms.slt(a, b), terms.eq(a, b)), b, a),
        3 => terms.xor(a, terms.and(terms.xor(a, b), terms.sext(terms.slt(a, b), 16))),
        _ => terms.binary(Op::Smax, a, b),
    }
}

/// A reduction over `count` inputs and a reordered, respelt copy. With `slip`, one join of the copy
/// is wrong for one pair of operands, which no constant of the circuit gives away.
fn reduction(terms: &Terms, family: &str, count: usize, slip: Option<usize>) -> (Term, Term) {
    let inputs: Vec<Term> = (0..count).map(|_| terms.variable(16)).collect();
    let zero = terms.number(16, 0);
    let leaves = |spelling: &dyn Fn(usize) -> usize| -> Vec<Term> {
        let max = |a, b, at| respelt_max(terms, a, b, spelling(at));
        let pairs = inputs.chunks(2).enumerate();
        match family {
            "max" => inputs.clone(),
            "dot" => pairs.map(|(at, pair)| terms.mul(max(pair[0], zero, at), pair[1])).collect(),
            _ => pairs.map(|(at, pair)| max(terms.sub(pair[0], pair[1]), terms.sub(pair[1], pair[0]), at)).collect(),
        }
    };
    let join = |a, b, spelling| if family == "max" { respelt_max(terms, a, b, spelling) } else { terms.add(a, b) };
    let before = leaves(&|_| 0).into_iter().reduce(|a, b| join(a, b, 0)).unwrap();
    let mut pending = leaves(&|at| at + 1);
    pending.shuffle(&mut Pcg64::seed_from_u64(5));
    for joins in 0.. {
        let [a, b, ..] = pending[..] else { break };
        let is = |value, number: u64| terms.equals(terms.mul(value, terms.number(16, 77)), number * 77);
        let rare = terms.all([is(a, 1234), is(b, 4321), terms.truth(slip == Some(joins))]);
        pending.push(terms.ite(rare, zero, join(a, b, joins)));
        pending.drain(..2);
    }
    (before, pending[0])
}

#[test]
fn reordered_reductions_are_proved() {
    for (family, count) in itertools::iproduct!(["max", "dot", "sad"], [10, 100, 1000]) {
        let terms = Terms::default();
        let (before, after) = reduction(&terms, family, count, None);
        assert!(prove(&terms, before, after).is_proved(), "{family} of {count}");
    }
}

#[test]
fn a_rare_slip_in_a_reduction_is_refuted() {
    for (family, count) in itertools::iproduct!(["max", "dot", "sad"], [10, 100]).chain([("max", 1000)]) {
        for join in [0, count / 2 - 2] {
            let terms = Terms::default();
            let (before, after) = reduction(&terms, family, count, Some(join));
            assert!(matches!(prove(&terms, before, after), Outcome::Refuted { .. }), "{family} of {count} at {join}");
        }
    }
}
