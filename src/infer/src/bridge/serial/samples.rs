//! Inputs within one case. They are of all magnitudes, since a step of a division does little on uniform ones.

use cgra_tv_ir::term::{Assignment, Evaluator, Term, Terms, mask};
use itertools::Itertools;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

const LANES: usize = 192;
const TRIES_PER_ROUND: usize = 512;
const ROUNDS: usize = 4;

/// A value for each variable.
pub type Row = Vec<u64>;

pub struct Sampler<'a> {
    t: &'a Terms,
    /// Those of at most 64 bits. The others stay 0.
    pub variables: Vec<Term>,
    /// The operands' variables. Most others are inputs that nothing reads, in cycles after the first.
    operands: Vec<Term>,
    /// What those others hold.
    background: Row,
    random: Pcg64,
}

pub struct Samples<'a> {
    t: &'a Terms,
    variables: Vec<Term>,
    pub rows: Vec<Row>,
    evaluator: Evaluator,
}

impl<'a> Sampler<'a> {
    pub fn new(t: &'a Terms, roots: impl IntoIterator<Item = Term>, operands: [Term; 2]) -> Self {
        let variables = t.variables(roots).into_iter().filter(|&variable| t.node(variable).is_narrow()).collect_vec();
        let mut random = Pcg64::seed_from_u64(0);
        let background = variables.iter().map(|&variable| random.random::<u64>() & mask(t.width(variable))).collect();
        Self { t, variables, operands: t.variables(operands), background, random }
    }

    /// There is at least one row.
    pub fn samples(&self, rows: Vec<Row>) -> Samples<'a> {
        Samples { t: self.t, variables: self.variables.clone(), evaluator: Evaluator::new(rows.len()), rows }
    }

    /// Rows for which `bit` is 1: some of `seeds`, new ones, and changes to both. There may be none.
    pub fn within(&mut self, bit: Term, seeds: &[Row]) -> Vec<Row> {
        let mut kept = if seeds.is_empty() { Vec::new() } else { self.satisfying(bit, seeds.to_vec()) };
        let varied = self.columns(&self.t.variables([bit]));
        for _ in 0..ROUNDS {
            if kept.len() >= LANES {
                break;
            }
            let parents = if kept.is_empty() { seeds } else { &kept };
            let tries = (0..TRIES_PER_ROUND).map(|_| self.descendant(parents, &varied)).collect();
            kept.extend(self.satisfying(bit, tries));
        }
        kept.into_iter().take(LANES).collect()
    }

    pub fn satisfying(&self, bit: Term, rows: Vec<Row>) -> Vec<Row> {
        let mut samples = self.samples(rows);
        let holds = samples.words(bit).to_vec();
        samples.rows.into_iter().zip(holds).filter(|&(_, holds)| holds == 1).map(|(row, _)| row).collect()
    }

    /// A solver's values, and variants in which some are drawn anew.
    pub fn around(&mut self, model: &Assignment, count: usize) -> Vec<Row> {
        let value = |variable| model.get(variable).map_or(0, |value| value.bits().low_u64());
        let seeds = [self.variables.iter().map(value).collect_vec()];
        let varied = self.columns(&[]);
        (0..count).map(|number| if number == 0 { seeds[0].clone() } else { self.descendant(&seeds, &varied) }).collect()
    }

    /// Of the operands, and of `others`.
    fn columns(&self, others: &[Term]) -> Vec<usize> {
        self.variables.iter().positions(|own| self.operands.contains(own) || others.contains(own)).collect()
    }

    fn descendant(&mut self, parents: &[Row], varied: &[usize]) -> Row {
        let mut row = parents.choose(&mut self.random).unwrap_or(&self.background).clone();
        let is_new = parents.is_empty() || self.random.random_ratio(1, 4);
        for &column in varied {
            let width = self.t.width(self.variables[column]);
            let old = row[column];
            let (noise, bits): (u64, u32) = (self.random.random(), self.random.random_range(1..=width));
            let changed = match self.random.random_range(0..6) {
                0 | 1 if !is_new => old,
                2 | 3 if !is_new => old ^ noise & mask(bits),
                4 if !is_new => [old << 1, old >> 1, !old][noise as usize % 3],
                _ => draw(&mut self.random, width),
            };
            row[column] = changed & mask(width);
        }
        row
    }
}

fn draw(random: &mut Pcg64, width: u32) -> u64 {
    let (noise, top): (u64, u64) = (random.random(), 1 << (width - 1));
    let value = match random.random_range(0..8) {
        0 | 1 => [1, 1, top, top, top - 1, 2, 3, 0][noise as usize % 8],
        2 | 3 => noise,
        _ => noise & mask(random.random_range(1..=width)),
    };
    (if random.random_ratio(1, 3) { value.wrapping_neg() } else { value }) & mask(width)
}

impl Samples<'_> {
    /// For a term of at most 64 bits.
    pub fn words(&mut self, term: Term) -> &[u64] {
        for variable in self.evaluator.include(self.t, [term]) {
            if let Some(column) = self.variables.iter().position(|&own| own == variable) {
                self.evaluator
                    .words_mut(variable)
                    .iter_mut()
                    .zip(&self.rows)
                    .for_each(|(word, row)| *word = row[column]);
            }
        }
        self.evaluator.run_new();
        self.evaluator.words(term)
    }

    /// Up to 128 bits of `term`, from `low` up.
    pub fn field(&mut self, term: Term, low: u32, width: u32) -> Vec<u128> {
        let mut values = vec![0; self.rows.len()];
        for offset in (0..width).step_by(64) {
            let words = self.words(self.t.slice(term, low + offset, (width - offset).min(64)));
            values.iter_mut().zip(words).for_each(|(value, &word)| *value |= u128::from(word) << offset);
        }
        values
    }
}
