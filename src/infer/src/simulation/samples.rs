//! The states in which a pair of cut points was seen, as the values of the terms that a relation may be made of.

use cgra_tv_check::simulation::{Ends, Meaning, Product};
use cgra_tv_ir::program::automaton::{Effect, PointId};
use cgra_tv_ir::program::{BufferId, Side, Signal};
use cgra_tv_ir::term::{Copier, Term};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::lanes::Lanes;

const MAX_TERMS: usize = 1500;
const MAX_CELLS: usize = 64;

/// The terms of both automata.
pub struct Vocabulary {
    /// Operands first.
    pub terms: Vec<Term>,
    /// The variables that keep their value for the whole run.
    pub inputs: Vec<Term>,
    /// The caller's choices that are made of those.
    pub arguments: Vec<Term>,
}

#[derive(Default)]
pub struct Samples {
    /// A value for each row.
    columns: IndexMap<Term, Vec<u64>, FxBuildHasher>,
    rows: usize,
    /// The terms of either automaton that have a value here. Both are empty unless the search is thorough.
    pub available: FxHashSet<Term>,
    pub pool: Vec<Term>,
    /// Words of memory, each with the variables that name its columns.
    pub cells: Vec<(Meaning, Signal)>,
}

pub fn state<'a>(product: &'a Product, points: [PointId; 2], side: Side) -> &'a [Signal] {
    &product.sides[side].points[points[side]].state
}

fn variables(words: impl IntoIterator<Item = Signal>) -> impl Iterator<Item = Term> {
    words.into_iter().flat_map(|word| [word.value, word.poison])
}

impl Vocabulary {
    pub fn new(product: &Product) -> Self {
        let (t, points) = (product.t, product.sides.iter().flat_map(|side| &side.points));
        let terms = t.cone(points.clone().flat_map(|point| point.terms()).chain([product.waived]));
        let effects = product.sides.iter().flat_map(|side| side.effects());
        let loaded =
            effects.filter_map(|effect| if let Effect::Load { signal, .. } = effect { Some(signal) } else { None });
        let words: FxHashSet<Term> =
            variables(points.flat_map(|point| point.state.iter().copied()).chain(loaded)).collect();
        let inputs = terms.iter().copied().filter(|&term| t.is_variable(term) && !words.contains(&term)).collect();
        let choices = product.interface.choices.iter().map(|choice| choice.value);
        let arguments = choices.filter(|&value| !t.is_constant(value) && terms.binary_search(&value).is_ok()).collect();
        Self { terms, inputs, arguments }
    }
}

impl Samples {
    pub fn new(product: &Product, vocabulary: &Vocabulary, points: [PointId; 2], is_thorough: bool) -> Self {
        let t = product.t;
        let words = Side::BOTH.into_iter().flat_map(|side| variables(state(product, points, side).iter().copied()));
        let leaves = words.chain(vocabulary.inputs.iter().copied()).collect_vec();
        let mut samples = Self::default();
        if is_thorough {
            samples.available.extend(&leaves);
            for &term in vocabulary.terms.iter().filter(|&&term| !t.is_variable(term)) {
                if t.node(term).operands().iter().all(|operand| samples.available.contains(operand)) {
                    samples.available.insert(term);
                }
            }
            let own = t.cone(Side::BOTH.into_iter().flat_map(|side| product.sides[side].points[points[side]].terms()));
            let is_wanted = |term: &Term| samples.available.contains(term) && t.op(*term).arity() > 0;
            samples.pool =
                own.iter().chain(&vocabulary.terms).copied().filter(is_wanted).unique().take(MAX_TERMS).collect();
            samples.cells = samples.cells_in_use(product);
        }
        let of_cells = variables(samples.cells.iter().map(|&(_, word)| word));
        let terms = leaves.into_iter().chain(vocabulary.arguments.iter().chain(&samples.pool).copied()).chain(of_cells);
        samples.columns = terms.map(|term| (term, Vec::new())).collect();
        samples
    }

    fn cells_in_use(&self, product: &Product) -> Vec<(Meaning, Signal)> {
        let effects = Side::BOTH.into_iter().flat_map(|side| product.sides[side].effects().map(move |own| (side, own)));
        let places = effects.filter_map(|(side, effect)| match effect {
            Effect::Load { buffer, address, .. } | Effect::Store { buffer, address, .. } => {
                Some((side, buffer, address))
            }
            _ => None,
        });
        let cell = |(side, buffer, address): (Side, BufferId, Term)| {
            let width = product.sides[side].buffers[&buffer].element.width();
            (Meaning::Cell(side, buffer, address), Signal::any(product.t, width))
        };
        let known = places.filter(|(.., address)| self.available.contains(address));
        known.unique().take(MAX_CELLS).map(cell).collect()
    }

    pub fn len(&self) -> usize {
        self.rows
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    pub fn columns(&self) -> impl Iterator<Item = (Term, &[u64])> {
        self.columns.iter().map(|(&term, values)| (term, &values[..]))
    }

    pub fn of(&self, term: Term) -> &[u64] {
        &self.columns[&term]
    }

    /// Adds a row for each of `chosen`, which are lanes that take the move.
    pub fn add(&mut self, arrived: &Arrived, lanes: &mut Lanes, chosen: &[usize]) {
        let mut copier = arrived.copier();
        for &(meaning, word) in &self.cells {
            if let Meaning::Cell(side, buffer, address) = meaning {
                let side = if arrived.product.is_local(side, buffer) { side } else { Side::Later };
                let held = arrived.ends[side].read(buffer, copier.copy(address));
                copier.bind(word.value, held.value);
                copier.bind(word.poison, held.poison);
            }
        }
        for (&term, values) in &mut self.columns {
            let words = lanes.words(copier.copy(term));
            values.extend(chosen.iter().map(|&lane| words[lane]));
        }
        self.rows += chosen.len();
    }
}

/// The end of a move.
pub struct Arrived<'s, 'a> {
    pub product: &'a Product<'a>,
    pub ends: &'s Ends<'a>,
    pub points: [PointId; 2],
}

impl<'a> Arrived<'_, 'a> {
    /// From the words of the two points to what they are then.
    pub fn copier(&self) -> Copier<'a> {
        let mut copier = Copier::new(self.product.t, self.product.t);
        for side in Side::BOTH {
            let actual = self.ends[side].state.iter().copied();
            let words = state(self.product, self.points, side).iter().copied();
            variables(words).zip(variables(actual)).for_each(|(word, term)| copier.bind(word, term));
        }
        copier
    }
}
