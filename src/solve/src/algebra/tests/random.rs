//! On random pairs that are equal or nearly so, algebra never contradicts exhaustive evaluation.
//!
//! `CGRA_TV_ALGEBRA_PAIRS=100000` tries that many.

use cgra_tv_ir::term::{Evaluator, Op, Term, Terms, mask};
use itertools::Itertools;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::{carry_save, carry_select_sum, high, high_by_gates, pair_counts, prefix_sum, proves};
use crate::tests::random_terms;

const DEFAULT_PAIRS: usize = 1500;
const PAIRS_PER_ROUND: usize = 25;

/// Both sides of identities, some of them with a random constant where the right one belongs.
fn spellings(t: &Terms, [a, b, c]: [Term; 3], random: &mut Pcg64) -> Vec<Term> {
    let width = t.width(a);
    let constant = |value: u64| t.number(width, value);
    let (divisor, shift) = (random.random_range(2..=mask(width)), random.random_range(0..width.into()));
    let multiplier = constant(((1 << (u64::from(width) + shift)) / divisor + random.random_range(0..3)) & mask(width));
    let [d, shift, one, top] = [divisor, shift, 1, (width - 1).into()].map(constant);
    let signed_high = |a, b| t.slice(t.mul(t.sext(a, 2 * width), t.sext(b, 2 * width)), width, width);
    let [udiv, urem, sdiv, srem] = [Op::Udiv, Op::Urem, Op::Sdiv, Op::Srem].map(|op| move |a, b| t.binary(op, a, b));
    let (upper, [x, y]) = (high(t, a, multiplier), carry_save(t, a, b));
    match random.random_range(0..11) {
        0 => vec![
            udiv(a, d),
            t.lshr(upper, shift),
            t.lshr(t.add(t.lshr(t.sub(a, upper), one), upper), t.sub(shift, one)),
        ],
        1 => vec![sdiv(a, d), t.sub(t.ashr(t.add(signed_high(a, multiplier), a), shift), t.ashr(a, top))],
        2 => vec![signed_high(a, b), t.sub(t.sub(high(t, a, b), t.and(t.ashr(a, top), b)), t.and(t.ashr(b, top), a))],
        3 => vec![t.mul(a, b), t.add(x, y), prefix_sum(t, x, y), t.or(x, y), high(t, a, b), high_by_gates(t, a, b)],
        4 => vec![
            urem(a, b),
            t.sub(a, t.mul(udiv(a, b), b)),
            srem(a, b),
            t.sub(a, t.mul(sdiv(a, b), b)),
            urem(urem(a, b), b),
        ],
        5 => vec![udiv(udiv(a, b), c), udiv(udiv(a, c), b), udiv(a, t.mul(b, c)), udiv(t.mul(a, b), b)],
        6 => vec![sdiv(sdiv(a, b), c), sdiv(sdiv(a, c), b), udiv(udiv(a, d), b), udiv(udiv(a, b), d)],
        7 => vec![
            t.add(a, b),
            t.add(t.or(a, b), t.and(a, b)),
            t.lshr(t.add(a, b), one),
            t.add(t.and(a, b), t.lshr(t.xor(a, b), one)),
        ],
        8 => vec![
            t.mul(a, b),
            carry_select_sum(t, x, y),
            t.add(a, b),
            carry_select_sum(t, a, b),
            sdiv(sdiv(a, b), d),
            sdiv(sdiv(a, d), b),
        ],
        9 => {
            let (odd, low) = (t.xor(a, b), constant(3));
            let counts = pair_counts(t, odd);
            vec![
                t.and(counts, low),
                t.add(t.and(odd, one), t.and(t.lshr(odd, one), one)),
                t.lshr(counts, shift),
                urem(counts, d),
            ]
        }
        _ => {
            let carry = t.or(t.ult(t.add(a, b), a), t.ult(t.add(t.add(a, b), c), c));
            vec![
                t.zext(carry, width),
                t.slice(
                    [a, b, c].map(|own| t.zext(own, 2 * width)).into_iter().reduce(|x, y| t.add(x, y)).unwrap(),
                    width,
                    width,
                ),
            ]
        }
    }
}

/// How many pairs were equal, how many of those were proved, and how many differed.
fn round(seed: u64) -> [usize; 3] {
    let (t, random) = (&Terms::default(), &mut Pcg64::seed_from_u64(seed));
    let width = [2, 3, 3, 4, 4, 5, 6][seed as usize % 7];
    let mut pool = random_terms(t, width, 40, random);
    // Wider words have fewer variables.
    let variables = t.variables(pool.iter().copied());
    let dropped = &variables[..(width as usize).saturating_sub(3).min(2)];
    pool.retain(|&term| t.variables([term]).iter().all(|variable| !dropped.contains(variable)));
    let words = pool.iter().copied().filter(|&term| t.width(term) == width && !t.is_constant(term)).collect_vec();
    for _ in 0..6 {
        let operands = [(); 3].map(|()| {
            let simplest = if random.random() { words.len().min(3) } else { words.len() };
            *words[..simplest].choose(random).unwrap()
        });
        pool.extend(spellings(t, operands, random));
    }
    let conditions = pool.iter().copied().filter(|&term| t.width(term) == 1).collect_vec();
    let when = t.all((0..seed % 3).map(|_| *conditions.choose(random).unwrap()).filter(|&bit| !t.is_constant(bit)));

    let variables = t.variables(pool.iter().copied());
    let mut evaluator = Evaluator::new(1 << variables.iter().map(|&variable| t.width(variable)).sum::<u32>());
    evaluator.include(t, pool.iter().copied().chain([when]));
    let mut low = 0;
    for &variable in &variables {
        let lanes = evaluator.words_mut(variable).iter_mut().zip(0u64..);
        lanes.for_each(|(word, input)| *word = input >> low & mask(t.width(variable)));
        low += t.width(variable);
    }
    evaluator.run();
    let lanes = evaluator.words(when).iter().positions(|&bit| bit == 1).collect_vec();
    let differences = |[a, b]: [Term; 2]| {
        let (a, b) = (evaluator.words(a), evaluator.words(b));
        lanes.iter().filter(|&&lane| a[lane] != b[lane]).count()
    };
    let pairs = pool.iter().copied().unique().collect_vec().into_iter().array_combinations();
    let mut pairs =
        pairs.filter(|&[a, b]| t.width(a) == t.width(b)).map(|pair| (differences(pair), pair)).collect_vec();
    pairs.shuffle(random);
    pairs.sort_by_key(|&(differences, _)| differences);
    let (equal, unequal) = pairs.split_at(pairs.partition_point(|&(differences, _)| differences == 0));
    let equal = &equal[..equal.len().min(PAIRS_PER_ROUND / 3)];
    let unequal = &unequal[..unequal.len().min(PAIRS_PER_ROUND - equal.len())];
    unequal.iter().for_each(|&(_, sides)| assert!(!proves(t, sides, when), "seed {seed}: {sides:?} differ"));
    [equal.len(), equal.iter().filter(|&&(_, sides)| proves(t, sides, when)).count(), unequal.len()]
}

#[test]
fn algebra_never_contradicts_exhaustive_evaluation() {
    let wanted = std::env::var("CGRA_TV_ALGEBRA_PAIRS").map_or(DEFAULT_PAIRS, |text| text.parse().expect("a number"));
    let (mut totals, mut seeds) = ([0; 3], 0..);
    while totals[0] + totals[2] < wanted {
        totals.iter_mut().zip(round(seeds.next().unwrap())).for_each(|(total, own)| *total += own);
    }
    let [equal, proved, unequal] = totals;
    println!("{proved} of {equal} equal pairs were proved, and none of {unequal} unequal ones");
    assert!(proved * 10 > equal * 8 && unequal > equal);
}
