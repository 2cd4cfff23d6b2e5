//! Every shortcut here is compared with trying all points of a small nest.

use cgra_tv_ir::affine::*;
use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::{Engine, Prover};

/// An expression, and its value at each of `points` by plain arithmetic.
fn random_expr(random: &mut Pcg64, points: &[Vec<Int>], depth: u32) -> (Expr, Vec<Int>) {
    let number = random.random_range(-9..10);
    let divisor = [2, 3, 4, 6, 8, 12][random.random_range(0..6)];
    if depth == 0 {
        let level = random.random_range(0..points[0].len());
        return (Expr::index(level) + number, points.iter().map(|point| point[level] + number).collect());
    }
    let (expr, values) = random_expr(random, points, depth - 1);
    let each = |change: &dyn Fn(Int) -> Int| values.iter().map(|&value| change(value)).collect_vec();
    match random.random_range(0..6) {
        0 => (expr.floor_div(divisor), each(&|value| value.div_euclid(divisor))),
        1 => (expr.modulo(divisor), each(&|value| value.rem_euclid(divisor))),
        2 => (expr * number, each(&|value| value * number)),
        kind => {
            let scale = [1, -1, divisor][kind - 3];
            let (other, others) = random_expr(random, points, depth - 1);
            (expr * scale + other, values.iter().zip(others).map(|(a, b)| a * scale + b).collect())
        }
    }
}

fn random_nest(random: &mut Pcg64) -> (Vec<Span>, Vec<Vec<Int>>) {
    let span = |_| {
        let low = random.random_range(-2..3);
        Span { low, high: low + random.random_range(0..7) }
    };
    let ranges = (0..3).map(span).collect_vec();
    let points = ranges.iter().map(|span| span.low..=span.high).multi_cartesian_product().collect();
    (ranges, points)
}

#[test]
fn normal_forms_and_spans_keep_every_value() {
    for seed in 0..4000 {
        let random = &mut Pcg64::seed_from_u64(seed);
        let (ranges, points) = random_nest(random);
        let (expr, values) = random_expr(random, &points, 4);
        let (simple, span, (test, is_opposite)) = (expr.within(&ranges), expr.span(&ranges), expr.as_test());
        for (point, value) in points.iter().zip(values) {
            assert_eq!((expr.at(point), simple.at(point)), (value, value), "seed {seed}: {expr} and {simple}");
            assert!((span.low..=span.high).contains(&value), "seed {seed}: {expr} is not in {span:?}");
            assert_eq!((test.at(point) >= 0) != is_opposite, value >= 0, "seed {seed}");
        }
    }
}

#[test]
fn the_least_point_is_found_by_both_engines() {
    let mut empty = 0;
    for seed in 0..3000 {
        let random = &mut Pcg64::seed_from_u64(seed);
        let (spans, points) = random_nest(random);
        let [a, b, c, objective] = [3, 2, 3, 2].map(|depth| random_expr(random, &points, depth).0);
        let constraints = if seed % 2 == 0 { vec![a, b, c] } else { vec![-&a, a, b] };
        let system = System { spans, constraints };
        let least = points.iter().filter(|point| system.contains(point)).map(|point| objective.at(point)).min();
        empty += usize::from(least.is_none());
        for engine in [Engine::Auto, Engine::Smt].into_iter().take(if seed < 40 { 2 } else { 1 }) {
            let found = Prover::new(engine, Prover::DEFAULT_TIMEOUT).least(&system, &objective).unwrap();
            assert_eq!(found.map(|point| objective.at(&point)), least, "seed {seed}");
        }
    }
    assert!((500..2500).contains(&empty), "{empty} empty systems");
}

#[test]
fn a_system_as_words_has_the_same_points() {
    use cgra_tv_ir::term::{Bits, Evaluator, Value};
    for seed in 0..400 {
        let random = &mut Pcg64::seed_from_u64(seed);
        let (spans, points) = random_nest(random);
        let system = System { spans, constraints: vec![random_expr(random, &points, 4).0] };
        let words = crate::presburger::words::Words::new(&system);
        let (t, offsets) = (&words.terms, words.terms.variables([words.formula]));
        for _ in 0..40 {
            let any = |&word| (word, Value::Bits(Bits::new(t.width(word), random.random())));
            let model = offsets.iter().map(any).collect();
            let holds = Evaluator::once(t, [words.formula], &model).words(words.formula) == [1];
            assert_eq!(holds, system.contains(&words.point(&model)), "seed {seed}");
        }
    }
}

#[test]
fn an_inverse_finds_exactly_the_values_that_are_reached() {
    let (wanted, outer) = (Expr::indices(1), [Span { low: -150, high: 150 }]);
    let mut inverted = 0;
    for seed in 0..600 {
        let random = &mut Pcg64::seed_from_u64(seed);
        let (ranges, points) = random_nest(random);
        let weights = [30, 8, 3].map(|reach| random.random_range(-reach..=reach));
        let expr = Expr::weighted(&weights, &Expr::indices(3)) + 5;
        let Some(inverse) = invert(std::slice::from_ref(&expr), &ranges, &wanted, vec![None; 3], &outer) else {
            continue;
        };
        inverted += 1;
        for value in -150..=150 {
            let reaching = points.iter().filter(|point| expr.at(point) == value).collect_vec();
            assert_eq!(Region(vec![inverse.conditions.clone()]).contains(&[value]), !reaching.is_empty());
            for (index, solved) in reaching.iter().flat_map(|point| point.iter().zip(&inverse.iteration)) {
                assert!(solved.as_ref().is_none_or(|solved| solved.at(&[value]) == *index), "seed {seed}");
            }
        }
    }
    assert!((100..550).contains(&inverted), "{inverted}");
}

#[test]
fn the_digits_of_a_number_add_up_again() {
    let number = Expr::index(0) - 1;
    let digits = [number.floor_div(24), number.modulo(24).floor_div(8), number.modulo(8)];
    assert_eq!(Expr::rank(&[5, 3, 8], &digits), number);
    assert_eq!(digits[1].span(&spans(&[1000])), Span { low: 0, high: 2 });
}

#[test]
fn the_two_halves_of_a_long_loop_need_no_solver() {
    let (index, nest) = (Expr::index(0), System::over(&[1 << 20]));
    let excess = &index - index.floor_div(2) - (&index + 1).floor_div(2);
    let has_point =
        |bound: Expr| super::search::search(&nest.and([bound]), &Expr::default()).ok().map(|own| own.is_some());
    assert_eq!([has_point(&excess * 2 - 1), has_point(excess)], [Some(false), Some(true)]);
}
