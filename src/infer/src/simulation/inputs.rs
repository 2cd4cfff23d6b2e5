//! Guesses an input of small integers and ordinary floats.

use cgra_tv_ir::term::{Evaluator, Term, Terms, mask};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

const LANES: usize = 64;
const ROUNDS: usize = 32;
/// No more variables are tried at 0.
const MAX_SHRUNK: usize = 256;

/// One of a few positive floats that are far from both ends of the range, in every format.
pub fn ordinary_float(width: u32, noise: u64) -> u64 {
    match width {
        32 => ((1 + noise % 8) as f32).to_bits().into(),
        64 => ((1 + noise % 8) as f64).to_bits(),
        _ => (0x4000 + (noise % 8) * 0x40) << 48 >> (64 - width.min(64)),
    }
}

/// The lane of `values` in which it has made `bit` 1.
///
/// Few random inputs keep many subscripts in bounds at once. So half of each round's are near the one that met most conjuncts.
fn climb(t: &Terms, bit: Term, floats: &[Term], variables: &[Term], values: &mut Evaluator) -> Option<usize> {
    let (conjuncts, mut random, mut best) = (t.literals(bit), Pcg64::seed_from_u64(0), None);
    for _ in 0..ROUNDS {
        for &variable in variables {
            let (width, is_float) = (t.width(variable), floats.contains(&variable));
            let kept = best.map(|lane: usize| values.words(variable)[lane]);
            for (lane, word) in values.words_mut(variable).iter_mut().enumerate() {
                let (noise, near): (u64, _) = (random.random(), kept.filter(|_| lane < LANES / 2));
                *word = match (near, width) {
                    (Some(kept), _) if random.random_range(0..variables.len()) >= lane % 8 => kept,
                    _ if is_float => ordinary_float(width, noise),
                    // Only a size has such a width.
                    (Some(_), 33..64) => 1 + noise % 16,
                    (None, 33..64) => 1 + noise % 6,
                    _ => (noise % 4) & mask(width),
                };
            }
        }
        values.run();
        if let Some(lane) = values.words(bit).iter().position(|&holds| holds == 1) {
            return Some(lane);
        }
        let met = |&lane: &usize| {
            conjuncts.iter().filter(|&&(own, value)| values.words(own)[lane] == u64::from(value)).count()
        };
        best = (0..LANES).max_by_key(met);
    }
    None
}

/// A value for each variable of `bit`, which makes it 1.
pub fn input(t: &Terms, bit: Term, floats: &[Term]) -> Option<Vec<(Term, u64)>> {
    let mut values = Evaluator::new(LANES);
    let variables = values.include(t, [bit]);
    if t.as_number(bit) == Some(0) || !variables.iter().all(|&variable| t.node(variable).is_narrow()) {
        return None;
    }
    let lane = climb(t, bit, floats, &variables, &mut values)?;
    let mut one = Evaluator::new(1);
    one.include(t, [bit]);
    for &variable in &variables {
        one.words_mut(variable)[0] = values.words(variable)[lane];
    }
    for &variable in variables.iter().take(MAX_SHRUNK) {
        let drawn = std::mem::take(&mut one.words_mut(variable)[0]);
        one.run();
        if one.words(bit) != [1] {
            one.words_mut(variable)[0] = drawn;
        }
    }
    Some(variables.into_iter().map(|variable| (variable, one.words(variable)[0])).collect())
}
