//! Evaluation on seeded inputs that favour the places where circuits go wrong.

use std::hash::BuildHasher;
use std::time::Instant;

use cgra_tv_ir::float;
use cgra_tv_ir::term::{Assignment, Bits, Evaluator, Term, Terms, Value, mask};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rustc_hash::FxBuildHasher;

/// How the variables of one lane are drawn.
#[derive(Clone, Copy)]
enum Style {
    Uniform,
    Corners,
    /// Constants of the circuit, and their neighbours.
    Dictionary,
    /// Two values only, so that equalities hold.
    Pair(u64, u64),
    /// Numbers of this many bits, some of them negative if the flag is set.
    Small(u32, bool),
    /// One corner almost everywhere, so that a few variables decide a maximum or a product.
    Sparse(usize),
    Floats,
    Mixed,
}

const CORNER_COUNT: usize = 8;
/// The host words that a simulation with a deadline may hold.
const MAX_WORDS: usize = 1 << 26;

pub(super) fn corner(number: usize, width: u32) -> u64 {
    let top = 1u64 << (width - 1);
    [0, top, u64::MAX, top - 1, 1, top + 1, 2, u64::MAX - 1][number] & mask(width)
}

/// The values of terms on a fixed set of inputs.
pub struct Simulation<'a> {
    terms: &'a Terms,
    evaluator: Evaluator,
    variables: Vec<Term>,
    dictionary: Vec<u64>,
    styles: Vec<Style>,
    random: Pcg64,
}

impl<'a> Simulation<'a> {
    pub fn new(terms: &'a Terms, roots: &[Term], lanes: usize) -> Self {
        Self::with(terms, roots, &terms.cone(roots.iter().copied()), Evaluator::new(lanes))
    }

    /// With as many of `lanes` as fit in memory. After the deadline its values mean nothing, so they may only propose.
    pub(super) fn until(terms: &'a Terms, roots: &[Term], lanes: usize, deadline: Instant) -> Self {
        let cone = terms.cone(roots.iter().copied());
        let words: usize = cone.iter().map(|&term| terms.width(term).div_ceil(64) as usize).sum();
        let mut evaluator = Evaluator::new((MAX_WORDS / words.max(1)).clamp(1, lanes));
        evaluator.deadline = Some(deadline);
        Self::with(terms, roots, &cone, evaluator)
    }

    fn with(terms: &'a Terms, roots: &[Term], cone: &[Term], evaluator: Evaluator) -> Self {
        let constants = cone.iter().filter_map(|&term| terms.as_number(term));
        let mut simulation = Self {
            terms,
            evaluator,
            variables: Vec::new(),
            dictionary: constants.chain([0]).collect(),
            styles: Vec::new(),
            random: Pcg64::seed_from_u64(0),
        };
        simulation.variables = simulation.evaluator.include(terms, roots.iter().copied());
        simulation.draw_again();
        simulation
    }

    /// Replaces all inputs by new ones.
    fn draw_again(&mut self) {
        let random = &mut self.random;
        let style = |lane: usize| match lane % 12 {
            0..=2 => Style::Uniform,
            3 => Style::Corners,
            4 => Style::Dictionary,
            5 => Style::Pair(random.random(), random.random()),
            6 | 7 => Style::Small(random.random_range(2..=12), random.random()),
            8 => Style::Sparse(lane / 12 % 5),
            9 => Style::Floats,
            _ => Style::Mixed,
        };
        self.styles = (0..self.evaluator.lanes()).map(style).collect();
        for position in 0..self.variables.len() {
            self.fill(self.variables[position]);
        }
        self.evaluator.run();
    }

    fn fill(&mut self, variable: Term) {
        let node = self.terms.node(variable);
        if node.is_narrow() {
            let words: Vec<u64> = (0..self.styles.len()).map(|lane| self.draw(self.styles[lane], node.width)).collect();
            return self.evaluator.words_mut(variable).copy_from_slice(&words);
        }
        for lane in (0..self.styles.len()).filter(|_| node.index_width == 0) {
            let style = self.styles[lane];
            let words = (0..node.width).step_by(64).map(|low| self.draw(style, (node.width - low).min(64)));
            let bits = Bits::from_words(node.width, words);
            self.evaluator.set(variable, lane, Value::Bits(bits));
        }
    }

    fn draw(&mut self, style: Style, width: u32) -> u64 {
        let noise: u64 = self.random.random();
        let value = match style {
            Style::Uniform => noise,
            Style::Corners => corner(noise as usize % CORNER_COUNT, width),
            Style::Dictionary => {
                let constant = self.dictionary.choose(&mut self.random).copied().unwrap_or(0);
                constant.wrapping_add([0, 0, 1, u64::MAX][noise as usize % 4])
            }
            Style::Pair(first, second) => [first, second][noise as usize % 2],
            Style::Small(bits, true) if noise >> 63 == 1 => noise | !mask(bits),
            Style::Small(bits, _) => noise & mask(bits),
            Style::Sparse(_) if noise as usize % self.variables.len().max(3) < 2 => self.draw(Style::Mixed, width),
            Style::Sparse(background) => corner(background, width),
            Style::Floats if noise >> 61 == 0 => {
                noise & float::SIGN | [0, float::INFINITY, float::NAN][noise as usize % 3]
            }
            Style::Floats => noise & 0x83ff ^ [0x3c00, 0x4000][(noise >> 32) as usize % 2],
            Style::Mixed => {
                let styles = [Style::Uniform, Style::Corners, Style::Dictionary, Style::Small(4, true)];
                self.draw(styles[noise as usize % 4], width)
            }
        };
        value & mask(width)
    }

    /// The lanes of a term of at most 64 bits, which need not have been among the roots.
    pub fn words(&mut self, term: Term) -> &[u64] {
        if !self.evaluator.contains(term) {
            for variable in self.evaluator.include(self.terms, [term]) {
                self.variables.push(variable);
                self.fill(variable);
            }
            self.evaluator.run_new();
        }
        self.evaluator.words(term)
    }

    /// Equal terms of at most 64 bits have equal signatures.
    pub fn signature(&mut self, term: Term) -> u64 {
        FxBuildHasher.hash_one((self.terms.width(term), self.words(term)))
    }

    fn assignment(&self, lane: usize) -> Assignment {
        self.variables.iter().map(|&variable| (variable, self.evaluator.get(variable, lane))).collect()
    }
}

/// Tries `attempts` inputs for one that sets the bit `violation`.
pub(super) fn find_violation(terms: &Terms, violation: Term, attempts: usize, deadline: Instant) -> Option<Assignment> {
    const LANES: usize = 64;
    let mut simulation = Simulation::until(terms, &[violation], LANES, deadline);
    for round in 0..attempts.div_ceil(LANES) {
        if round > 0 {
            simulation.draw_again();
        }
        if Instant::now() > deadline {
            break;
        } else if let Some(lane) = simulation.words(violation).iter().position(|&bit| bit == 1) {
            return Some(simulation.assignment(lane));
        }
    }
    None
}
