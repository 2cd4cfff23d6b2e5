//! A segment run on 64 seeded states at once. A set of lanes is a word, with a bit for each.

use std::rc::Rc;

use cgra_tv_check::simulation::{Product, Reduction};
use cgra_tv_ir::program::{BufferId, Side};
use cgra_tv_ir::term::{Assignment, Bits, Evaluator, Term, Value, mask};
use itertools::Itertools;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rustc_hash::{FxHashMap, FxHashSet};

use super::inputs::ordinary_float;
use super::samples::Samples;

pub const LANES: usize = 64;
/// Numbers are drawn below these, in turn, and sizes above them. So most accesses are in range, and loops are short.
const LIMITS: [u64; 4] = [4, 12, 12, 80];

/// What the draws for one product have in common.
pub struct Dictionary {
    constants: Vec<u64>,
    /// The variables of the sizes, strides and offsets.
    sizes: FxHashSet<Term>,
    floats: FxHashSet<Term>,
}

/// Where the lanes take their values from.
pub enum Seed {
    /// States that were seen, with one variable in so many changed in some lanes.
    Samples { mutates: bool },
    /// A solver's model, which is exact in the first lane.
    Model(Assignment),
}

pub struct Lanes<'a> {
    product: &'a Product<'a>,
    dictionary: Rc<Dictionary>,
    reduction: Reduction<'a>,
    evaluator: Evaluator,
    seed: Seed,
    /// For each lane, for the variables that the seed does not leave to chance.
    given: FxHashMap<Term, Vec<u64>>,
    /// What each lane has drawn, so that a value may lie next to another.
    drawn: Vec<Vec<u64>>,
    random: Pcg64,
}

pub fn members(set: u64) -> impl DoubleEndedIterator<Item = usize> {
    (0..LANES).filter(move |lane| set >> lane & 1 == 1)
}

impl Dictionary {
    pub fn new(product: &Product, terms: &[Term]) -> Self {
        let (t, layout) = (product.t, product.interface.choices.iter().filter(|choice| choice.is_layout));
        let constants = terms.iter().filter_map(|&term| t.as_number(term)).chain([0]).unique().collect();
        let floats = product.interface.choices.iter().filter(|choice| choice.element.format().is_some());
        Self {
            constants,
            floats: floats.map(|choice| choice.value).collect(),
            sizes: t.variables(layout.map(|choice| choice.value)).into_iter().collect(),
        }
    }
}

impl<'a> Lanes<'a> {
    /// A model is of the variables that `reduction` has made.
    pub fn new(
        product: &'a Product<'a>,
        dictionary: Rc<Dictionary>,
        reduction: Reduction<'a>,
        (seed, samples): (Seed, &Samples),
        number: u64,
    ) -> Self {
        let mut random = Pcg64::seed_from_u64(number);
        let count = samples.len();
        // The later rows are further from the start of a loop.
        let mut row = |lane: usize| random.random_range(if lane.is_multiple_of(3) { 0 } else { count / 2 }..count);
        let rows = (0..LANES).take_while(|_| count > 0).map(&mut row).collect_vec();
        let known = samples.columns().filter(|&(term, _)| count > 0 && product.t.is_variable(term));
        let given = known.map(|(term, values)| (term, rows.iter().map(|&row| values[row]).collect())).collect();
        let (evaluator, drawn) = (Evaluator::new(LANES), vec![Vec::new(); LANES]);
        Self { product, dictionary, reduction, evaluator, seed, given, drawn, random }
    }

    /// Gives `variable`, unless it has values already, that of one of `terms` in each lane.
    pub fn aim(&mut self, variable: Term, terms: &[Term]) {
        if !self.evaluator.contains(variable) && !terms.is_empty() {
            let options = terms.iter().map(|&term| self.words(term)).collect_vec();
            let values = (0..LANES).map(|lane| options[self.random.random_range(0..options.len())][lane]).collect();
            self.given.insert(variable, values);
        }
    }

    /// Of a wide term, the low bits.
    pub fn words(&mut self, term: Term) -> Vec<u64> {
        let (t, term) = (self.product.t, self.reduction.reduce(term));
        if !self.evaluator.contains(term) {
            for variable in self.evaluator.include(t, [term]) {
                self.fill(variable);
            }
            self.evaluator.run_new();
        }
        match t.node(term).is_narrow() {
            true => self.evaluator.words(term).into(),
            false => (0..LANES).map(|lane| self.evaluator.get(term, lane).bits().low_u64()).collect(),
        }
    }

    /// The lanes in which the bit is 1.
    pub fn set(&mut self, bit: Term) -> u64 {
        self.words(bit).iter().rev().fold(0, |set, word| set << 1 | word)
    }

    fn fill(&mut self, variable: Term) {
        let width = self.product.t.width(variable);
        for lane in 0..LANES {
            let (modelled, mutates) = match &self.seed {
                Seed::Model(model) => (model.get(&variable).cloned(), true),
                Seed::Samples { mutates } => (None, *mutates),
            };
            let sampled = || Some(Value::Bits(Bits::new(width, self.given.get(&variable)?[lane])));
            let rarity = if mutates && lane >= 4 { [12, 12, 4, 2][lane / 4 % 4] } else { 0 };
            let kept = modelled.or_else(sampled).filter(|_| rarity == 0 || self.random.random_range(0..rarity) > 0);
            let value = kept.unwrap_or_else(|| Value::Bits(Bits::new(width, self.draw(variable, lane, mutates))));
            self.drawn[lane].push(value.bits().low_u64());
            self.evaluator.set(variable, lane, value);
        }
    }

    /// A small number would be a float whose products are all 0.
    fn is_float(&self, variable: Term) -> bool {
        let holds_floats = |(owner, buffer): (Option<Side>, BufferId)| {
            let sides = Side::BOTH.into_iter().filter(|&side| owner.is_none_or(|own| own == side));
            sides
                .filter_map(|side| self.product.sides[side].buffers.get(&buffer))
                .any(|own| own.element.format().is_some())
        };
        self.dictionary.floats.contains(&variable) || self.reduction.loaded_from(variable).is_some_and(holds_floats)
    }

    fn draw(&mut self, variable: Term, lane: usize, may_be_wild: bool) -> u64 {
        let (width, noise) = (self.product.t.width(variable).min(64), self.random.random::<u64>());
        let (limit, top) = (LIMITS[lane % LIMITS.len()], 1_u64 << (width - 1));
        let is_wild = lane >= if may_be_wild { LANES / 2 } else { LANES - 12 } && self.random.random_range(0..3) == 0;
        let near =
            |value: Option<&u64>| value.copied().unwrap_or(0).wrapping_add([0, 0, 1, u64::MAX][noise as usize % 4]);
        let value = match self.random.random_range(0..5) {
            _ if variable == self.product.some_overlap => u64::from(lane % 8 == 7),
            // Most single bits say whether something is poison.
            _ if width == 1 => noise & u64::from(lane % 3 == 1),
            _ if !is_wild && self.dictionary.sizes.contains(&variable) => limit * (1 + noise % 3) + (noise >> 32) % 4,
            _ if !is_wild && self.is_float(variable) => ordinary_float(width, noise),
            _ if !is_wild => noise % limit,
            0 => noise,
            1 => [top, top - 1, top - 2, u64::MAX][noise as usize % 4],
            2 => (noise % limit).wrapping_neg(),
            3 => near(self.dictionary.constants.choose(&mut self.random)),
            _ => near(self.drawn[lane].choose(&mut self.random)),
        };
        value & mask(width)
    }
}
