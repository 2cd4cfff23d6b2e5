//! Inputs near the failing ones, by mutation.

use cgra_tv_ir::term::{Bits, Evaluator, Term, Terms, Value, mask};
use itertools::Itertools;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

/// A value for each variable of a [`Space`].
pub type Point = Vec<Value>;

pub struct Space<'a> {
    pub t: &'a Terms,
    pub variables: Vec<Term>,
    /// Where the variables are loop indices, the extent of each.
    extents: Option<Vec<i128>>,
    constants: Vec<u64>,
    random: Pcg64,
}

impl<'a> Space<'a> {
    pub fn new(t: &'a Terms, roots: &[Term], extents: Option<Vec<i128>>) -> Self {
        let cone = t.cone(roots.iter().copied());
        let constants = cone.iter().filter_map(|&term| t.as_number(term)).chain([0]).collect();
        let variables = cone.into_iter().filter(|&term| t.is_variable(term)).collect();
        Self { t, variables, extents, constants, random: Pcg64::seed_from_u64(0) }
    }

    pub fn point(&self, assignment: &cgra_tv_ir::term::Assignment) -> Point {
        let zero = |variable: Term| match self.t.node(variable) {
            node if node.index_width == 0 => Value::Bits(Bits::new(node.width, 0)),
            _ => Value::Array(Default::default()),
        };
        self.variables
            .iter()
            .map(|&variable| assignment.get(&variable).cloned().unwrap_or_else(|| zero(variable)))
            .collect()
    }

    /// The values of `roots`, which have at most 64 bits, at each point.
    pub fn evaluate(&self, roots: &[Term], points: &[Point]) -> Vec<Vec<u64>> {
        let (mut evaluator, mut columns) = (Evaluator::new(points.len().clamp(1, 128)), vec![Vec::new(); roots.len()]);
        evaluator.include(self.t, roots.iter().copied());
        let used = self
            .variables
            .iter()
            .copied()
            .enumerate()
            .filter(|&(_, variable)| evaluator.contains(variable))
            .collect_vec();
        for chunk in points.chunks(evaluator.lanes()) {
            for &(position, variable) in &used {
                if self.t.node(variable).is_narrow() {
                    let words = evaluator.words_mut(variable).iter_mut().zip(chunk);
                    words.for_each(|(word, point)| *word = point[position].bits().low_u64());
                } else {
                    chunk
                        .iter()
                        .enumerate()
                        .for_each(|(lane, point)| evaluator.set(variable, lane, point[position].clone()));
                }
            }
            evaluator.run();
            for (column, &root) in columns.iter_mut().zip(roots) {
                column.extend_from_slice(&evaluator.words(root)[..chunk.len()]);
            }
        }
        columns
    }

    /// One of `parents`, with a few variables changed, or now and then with most.
    pub fn mutant(&mut self, parents: &[&Point]) -> Point {
        let mut point = (*parents.choose(&mut self.random).expect("a parent")).clone();
        let count = point.len();
        let changes = [1, 1, 1, 2, 2, 3, count / 2 + 1, 3 * count][self.random.random_range(0..8)];
        for _ in 0..changes.min(3 * count) {
            let (position, other) = (self.random.random_range(0..count), self.random.random_range(0..count));
            let Value::Bits(old) = &point[position] else { continue };
            let (low, width) = (self.random.random_range(0..old.width().div_ceil(64)) * 64, old.width());
            let width = (width - low).min(64);
            let other = if let Value::Bits(other) = &point[other] { other.low_u64() } else { 0 };
            let word = self.word(old.field(low, width), other, width);
            point[position] = Value::Bits(match &self.extents {
                Some(extents) => Bits::new(64, i128::from(word as i64).rem_euclid(extents[position]) as u64),
                None if old.width() <= 64 => Bits::new(width, word),
                None => old.with_field(low, width, word),
            });
        }
        point
    }

    fn word(&mut self, old: u64, other: u64, width: u32) -> u64 {
        let (noise, bit): (u64, u64) = (self.random.random(), 1 << self.random.random_range(0..width));
        let near = [0, 0, 1, u64::MAX][noise as usize % 4];
        let value = match self.random.random_range(0..12) {
            0..=3 => noise,
            4 => old ^ bit,
            5 => old.wrapping_add([1, u64::MAX][noise as usize % 2]),
            6 => [0, 1 << (width - 1), bit][(noise >> 8) as usize % 3].wrapping_add(near),
            7 | 8 => self.constants.choose(&mut self.random).map_or(0, |constant| constant.wrapping_add(near)),
            9 => other.wrapping_add(near),
            10 => noise & (bit | (bit - 1)),
            _ => (noise % 24).wrapping_sub(8),
        };
        value & mask(width)
    }
}

/// For each predicate, and each range of samples, the set of those of which it holds.
/// The predicates are over `signals`, whose values are `columns`, so the design is not evaluated again.
pub fn truths(
    t: &Terms,
    signals: &[Term],
    columns: &[Vec<u64>],
    predicates: &[Term],
    ranges: [std::ops::Range<usize>; 2],
) -> Vec<[Vec<u64>; 2]> {
    let (store, mut evaluator) = (&Terms::default(), Evaluator::new(64));
    let mut copier = cgra_tv_ir::term::Copier::new(t, store);
    let variables = signals.iter().map(|&signal| store.variable(t.width(signal))).collect_vec();
    signals.iter().zip(&variables).for_each(|(&signal, &variable)| copier.bind(signal, variable));
    let copies = predicates.iter().map(|&predicate| copier.copy(predicate)).collect_vec();
    evaluator.include(store, variables.iter().chain(&copies).copied());
    let mut sets = vec![[Vec::new(), Vec::new()]; copies.len()];
    for (side, range) in ranges.into_iter().enumerate() {
        for first in range.clone().step_by(64) {
            let count = (range.end - first).min(64);
            for (&variable, column) in variables.iter().zip(columns) {
                evaluator.words_mut(variable)[..count].copy_from_slice(&column[first..][..count]);
            }
            evaluator.run();
            for (set, &copy) in sets.iter_mut().zip(&copies) {
                set[side].push(evaluator.words(copy)[..count].iter().rev().fold(0, |word, bit| word << 1 | bit));
            }
        }
    }
    sets
}
