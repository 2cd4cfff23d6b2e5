//! The cone of influence of one output element, with concrete indices and cycles, and symbolic data.

mod flow;
mod program;

use cgra_tv_ir::affine::{self, Int};
use cgra_tv_ir::array::Array;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::term::{Term, Terms, recurse};
use cgra_tv_ir::tile::Tile;
use cgra_tv_solve::Prover;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// How many values of one side a cone may hold.
const MAX_CONE: usize = 60_000;
/// How many elements of an output are tried besides the corners and the suspects.
const SPREAD: Int = 64;
/// An output with no more elements is tried in full.
const SMALL: Int = 1024;
/// How far from a suspect iteration a stencil may show it.
const REACH: Int = 6;

/// The value of an element or a word.
#[derive(Clone, Copy)]
pub struct Traced {
    pub value: Term,
    pub poison: Term,
    /// When and where it leaves the array, as far as the stage says.
    pub cycle: Option<Int>,
    pub tile: Option<Tile>,
}

/// The variables that the cones of both sides share, and the values of the side that is being followed.
pub struct Symbols<'a> {
    pub terms: &'a Terms,
    pub prover: &'a Prover,
    /// The width of each unknown.
    pub word_bits: u32,
    /// The first contents of the arrays, by array and position.
    pub elements: IndexMap<(usize, Int), Term>,
    /// Values that nothing determines, by what they are.
    pub unknowns: IndexMap<String, Term>,
    /// The values of the source on the way, each with its iteration, if they are wanted.
    pub signals: Option<Vec<(Term, Vec<Int>, Label)>>,
    /// Once a cone holds so many values, what a source stores further back is a new variable.
    pub horizon: usize,
    /// By part of the side that is being traced, and iteration or cycle. `None` while it is being followed.
    pub known: FxHashMap<(usize, Int), Option<Traced>>,
}

impl<'a> Symbols<'a> {
    pub fn new(terms: &'a Terms, prover: &'a Prover, word_bits: u32) -> Self {
        Self {
            terms,
            prover,
            word_bits,
            elements: IndexMap::new(),
            unknowns: IndexMap::new(),
            signals: None,
            horizon: usize::MAX,
            known: FxHashMap::default(),
        }
    }

    pub fn forget(&mut self) {
        self.known.clear();
    }

    pub fn plain(&self, value: Term) -> Traced {
        Traced { value, poison: self.terms.truth(false), cycle: None, tile: None }
    }

    pub fn first_contents(&mut self, arrays: &[Array], array: usize, position: Int) -> Term {
        *self.elements.entry((array, position)).or_insert_with(|| self.terms.variable(arrays[array].element.width()))
    }

    pub fn unknown(&mut self, what: String, width: u32) -> Term {
        let word = *self.unknowns.entry(what).or_insert_with(|| self.terms.variable(self.word_bits));
        self.terms.slice(word, 0, width)
    }

    pub fn remembered(
        &mut self,
        key: (usize, Int),
        compute: impl FnOnce(&mut Self) -> Result<Traced>,
    ) -> Result<Traced> {
        let give_up = |reason| Err(Error::unmodelled(&Place::default(), reason));
        match self.known.get(&key) {
            Some(&Some(known)) => return Ok(known),
            Some(None) => return give_up("a value depends on itself"),
            None if self.prover.timeout().is_zero() => return give_up("the time limit was reached"),
            None if self.known.len() > MAX_CONE => return give_up("an element's cone is too large to replay"),
            None => self.known.insert(key, None),
        };
        let traced = recurse(|| compute(self))?;
        self.known.insert(key, Some(traced));
        Ok(traced)
    }
}

/// Positions in a box: the first, those around the suspects, the corners, and some all over.
pub fn samples(shape: &[Int], suspects: &[Vec<Int>]) -> Vec<Int> {
    let count: Int = shape.iter().product();
    let around = suspects.iter().unique().take(8).cartesian_product(0..=REACH).map(|(point, back)| {
        let index = |(axis, extent): (usize, &Int)| (point.get(axis).unwrap_or(&0) - back).clamp(0, extent - 1);
        shape.iter().enumerate().map(index).collect_vec()
    });
    let corners = shape.iter().map(|&extent| [0, extent - 1]).multi_cartesian_product().take(16);
    // The golden ratio leaves no row, column or parity out for long.
    let spread = (1..=SPREAD).map(|step| (step * 2_654_435_769 % (1 << 32) * count) >> 32);
    let spread = spread.chain(0..if count <= SMALL { count } else { 0 });
    [0].into_iter()
        .chain(around.chain(corners).map(|point| affine::rank_of(shape, &point)))
        .chain(spread)
        .unique()
        .collect()
}
