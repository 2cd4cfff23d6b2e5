//! Guesses an input of small integers and ordinary floats.

use cgra_tv_ir::term::{Evaluator, Term, Terms, mask};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

const LANES: usize = 1024;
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

/// A value for each variable of `bit`, which makes it 1.
pub fn input(t: &Terms, bit: Term, floats: &[Term]) -> Option<Vec<(Term, u64)>> {
    let (mut values, mut random) = (Evaluator::new(LANES), Pcg64::seed_from_u64(0));
    let variables = values.include(t, [bit]);
    if !variables.iter().all(|&variable| t.node(variable).is_narrow()) {
        return None;
    }
    for &variable in &variables {
        let (width, is_float) = (t.width(variable), floats.contains(&variable));
        let draw = |noise: u64| match width {
            _ if is_float => ordinary_float(width, noise),
            // Only a size has such a width.
            33..64 => 1 + noise % 6,
            _ => (noise % 4) & mask(width),
        };
        values.words_mut(variable).fill_with(|| draw(random.random()));
    }
    values.run();
    let lane = values.words(bit).iter().position(|&holds| holds == 1)?;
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
