//! Evaluation on seeded inputs that favour the places where circuits go wrong.

use std::hash::BuildHasher;
use std::time::Instant;

use cgra_tv_ir::float::{self, Format};
use cgra_tv_ir::term::{Assignment, Bits, Evaluator, Term, Terms, Value, mask};
use itertools::Itertools;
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
    /// Floats of the formats in use, of which one in this many is an edge case. The flag allows negative ones.
    Reals(usize, bool),
    /// Such floats that are small integers, so that arithmetic is exact and equalities hold.
    Whole,
    /// One float everywhere.
    Alike(f64),
}

/// Where arithmetic, rounding and conversion to integers change their ways.
const EDGES: [f64; 14] = [
    0.0,
    0.0,
    1.0,
    f64::INFINITY,
    f64::NAN,
    0.5,
    1.5,
    2.5,
    127.5,
    255.5,
    8388608.0,
    2147483648.0,
    4503599627370496.0,
    1e19,
];

const CORNER_COUNT: usize = 8;
/// The host words that a simulation with a deadline may hold.
const MAX_WORDS: usize = 1 << 26;

pub(super) fn corner(number: usize, width: u32) -> u64 {
    let top = 1u64 << (width - 1);
    [0, top, u64::MAX, top - 1, 1, top + 1, 2, u64::MAX - 1][number] & mask(width)
}

/// For a lane of `count` variables.
fn float_style(lane: usize, count: usize) -> Style {
    match lane % 12 {
        0 if lane < 4 * 12 => Style::Alike([f64::NEG_INFINITY, f64::INFINITY, -0.0, f64::NAN][lane / 12]),
        0 | 1 => Style::Whole,
        2..=5 => Style::Reals(usize::MAX, lane.is_multiple_of(2)),
        6..=8 => Style::Reals(count, true),
        _ => Style::Reals(1 + lane % 2, true),
    }
}

/// The values of terms on a fixed set of inputs.
pub struct Simulation<'a> {
    terms: &'a Terms,
    evaluator: Evaluator,
    variables: Vec<Term>,
    dictionary: Vec<u64>,
    /// Unless there are none, the variables that are as wide as one of these are drawn as floats.
    formats: Vec<Format>,
    styles: Vec<Style>,
    random: Pcg64,
}

impl<'a> Simulation<'a> {
    pub fn new(terms: &'a Terms, roots: &[Term], lanes: usize) -> Self {
        Self::with(terms, roots, &terms.cone(roots.iter().copied()), Evaluator::new(lanes), Vec::new())
    }

    /// With as many of `lanes` as fit in memory. After the deadline its values mean nothing, so they may only propose.
    pub(super) fn until(terms: &'a Terms, roots: &[Term], lanes: usize, deadline: Instant) -> Self {
        Self::limited(terms, roots, lanes, deadline, Vec::new())
    }

    fn limited(terms: &'a Terms, roots: &[Term], lanes: usize, deadline: Instant, formats: Vec<Format>) -> Self {
        let cone = terms.cone(roots.iter().copied());
        let words: usize = cone.iter().map(|&term| terms.width(term).div_ceil(64) as usize).sum();
        let mut evaluator = Evaluator::new((MAX_WORDS / words.max(1)).clamp(1, lanes));
        evaluator.deadline = Some(deadline);
        Self::with(terms, roots, &cone, evaluator, formats)
    }

    fn with(terms: &'a Terms, roots: &[Term], cone: &[Term], evaluator: Evaluator, formats: Vec<Format>) -> Self {
        let constants = cone.iter().filter_map(|&term| terms.as_number(term));
        let mut simulation = Self {
            terms,
            evaluator,
            variables: Vec::new(),
            dictionary: constants.chain([0]).collect(),
            formats,
            styles: Vec::new(),
            random: Pcg64::seed_from_u64(0),
        };
        simulation.variables = simulation.evaluator.include(terms, roots.iter().copied());
        simulation.draw_again();
        simulation
    }

    /// Replaces all inputs by new ones.
    fn draw_again(&mut self) {
        let (random, has_floats, count) = (&mut self.random, !self.formats.is_empty(), self.variables.len().max(3));
        let style = |lane: usize| match lane % 12 {
            _ if has_floats => float_style(lane, count),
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
            Style::Reals(..) | Style::Whole | Style::Alike(_) => {
                self.draw_float(style, width).unwrap_or_else(|| self.draw(Style::Small(3, false), width))
            }
            Style::Mixed => {
                let styles = [Style::Uniform, Style::Corners, Style::Dictionary, Style::Small(4, true)];
                self.draw(styles[noise as usize % 4], width)
            }
        };
        value & mask(width)
    }

    /// `None` if no format in use has this width.
    fn draw_float(&mut self, style: Style, width: u32) -> Option<u64> {
        let random = &mut self.random;
        let format = self.formats.iter().find(|format| format.width() == width)?;
        let sign = if !matches!(style, Style::Reals(_, false)) && random.random() { -1.0 } else { 1.0 };
        match style {
            Style::Reals(rarity, _) if random.random_range(0..rarity) == 0 => {
                let edge = format.encode(sign * EDGES.choose(random)?)?;
                Some(edge.wrapping_add(*[0, 0, 0, 0, 1, u64::MAX].choose(random)?))
            }
            Style::Alike(value) => format.encode(value),
            Style::Reals(..) => format.encode(sign * random.random_range(-2.0..2.0_f64).exp2()),
            _ => format.encode(sign * f64::from(random.random_range(1..=4_u8))),
        }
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
    search(terms, violation, attempts, deadline, Vec::new())
}

/// The same with floats of moderate size and special values, if `violation` depends on floats. Most bit
/// patterns are so large or so small that a sum of them hides its terms.
pub(super) fn find_float_violation(
    terms: &Terms,
    violation: Term,
    attempts: usize,
    deadline: Instant,
) -> Option<Assignment> {
    let formats = formats_in_use(terms, violation);
    if formats.is_empty() { None } else { search(terms, violation, attempts, deadline, formats) }
}

/// Those of the functions under `root`, and those whose infinity it compares with, as a test for a NaN does.
fn formats_in_use(terms: &Terms, root: Term) -> Vec<Format> {
    let of_term = |term: Term| {
        let is_infinity =
            |format: &Format| terms.as_number(term) == format.infinity() && terms.width(term) == format.width() - 1;
        let compared = [Format::F32, Format::F64].into_iter().find(is_infinity);
        terms.function_of(term).map(|function| function.formats()).or(compared.map(|format| [format; 2]))
    };
    terms.cone([root]).into_iter().filter_map(of_term).flatten().unique().collect_vec()
}

/// Tries `model` with other floats. A solver that knows no arithmetic still finds the integers that lead to a fault.
pub(super) fn find_near(terms: &Terms, violation: Term, model: &Assignment, deadline: Instant) -> Option<Assignment> {
    let mut simulation = Simulation::limited(terms, &[violation], 256, deadline, formats_in_use(terms, violation));
    let functions = terms.cone([violation]).into_iter().filter(|&term| terms.function_of(term).is_some());
    // Conditions choose among floats, and are none.
    let floats = terms.cone_until(functions, |term| terms.width(term) == 1);
    for (&variable, value) in simulation.variables.iter().filter_map(|variable| Some((variable, model.get(variable)?)))
    {
        let is_float = floats.binary_search(&variable).is_ok() && terms.node(variable).is_narrow();
        for lane in 0..simulation.evaluator.lanes() {
            if !is_float || lane % 5 < 2 && simulation.random.random() {
                simulation.evaluator.set(variable, lane, value.clone());
            }
        }
    }
    simulation.evaluator.run();
    let lane = simulation.words(violation).iter().position(|&bit| bit == 1).filter(|_| Instant::now() <= deadline)?;
    Some(simulation.assignment(lane))
}

fn search(
    terms: &Terms,
    violation: Term,
    attempts: usize,
    deadline: Instant,
    formats: Vec<Format>,
) -> Option<Assignment> {
    const LANES: usize = 64;
    let mut simulation = Simulation::limited(terms, &[violation], LANES, deadline, formats);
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
