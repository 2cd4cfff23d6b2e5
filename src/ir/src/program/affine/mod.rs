//! A program in affine form: nests of loops with constant extents, around loads and stores with affine subscripts.
//!
//! It has no branches, so every access runs in every iteration of its loops. Each store holds its value as one term over
//! the loads before it and over parts of the loop indices. A store under a condition writes a choice between the new
//! value and the old. An element that is wider than a word is several words, and each has its own accesses.

mod run;

use std::borrow::Cow;
use std::ops::Range;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::{AccessId, LoopId, MemoryId};
use crate::affine::{self, Expr, Int};
use crate::array::Array;
use crate::circuit::Label;
use crate::error::Place;
use crate::float::approximation;
use crate::term::{Term, Terms, mask};

#[derive(Default)]
pub struct AffineProgram {
    /// [In words](Array::in_words).
    pub arrays: Vec<Array>,
    pub memories: IndexVec<MemoryId, Memory>,
    /// No memory is wider, and an index is cut into [`IndexPart`]s there.
    pub word_bits: u32,
    pub terms: Terms,
    /// In the order of the text.
    pub accesses: IndexVec<AccessId, Access>,
    /// Each variable of `terms` is the value or the poison of a load, or else a part of an index.
    pub loads: FxHashMap<Term, AccessId>,
    pub index_parts: FxHashMap<Term, (Expr, IndexPart)>,
    /// In the order of the text.
    pub scans: Vec<Scan>,
    /// For each operation, the bit that is 1 where its behaviour is undefined.
    pub undefined: Vec<Term>,
    /// The operations' results, for explanations.
    pub signals: Vec<(Term, Label)>,
    pub place: Place,
    /// What the report says of each table approximation in it.
    pub approximations: Vec<String>,
}

pub struct Memory {
    pub name: String,
    pub shape: Vec<Int>,
    pub width: u32,
    /// The array that it holds at the start.
    pub first: Option<usize>,
    /// The output array that it holds at the end.
    pub last: Option<usize>,
}

/// Its index counts from 0.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Loop {
    pub id: LoopId,
    pub extent: Int,
}

pub struct Access {
    pub memory: MemoryId,
    /// Unless there are `pieces`, it is inside the memory in every iteration.
    pub index: Vec<Expr>,
    /// For an access that has an element only in some iterations, or other subscripts in some than in others. Outside
    /// them a store does nothing, and what a load returns has no effect. A store's have its `index`, and hold exactly where
    /// that is inside the memory.
    pub pieces: Option<Vec<Piece>>,
    /// Those around it, from the outermost.
    pub loops: Vec<Loop>,
    pub is_store: bool,
    /// A load's are variables. A store's use only loads in its own loops or around them.
    pub value: Term,
    pub poison: Term,
    /// The bit that is 1 unless a store loses bits, because a hint has made its memory too narrow.
    pub fits: Term,
    pub place: Place,
}

/// Where all of `when` are at least 0, an access has the element `index`, which is inside its memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Piece {
    pub when: Vec<Expr>,
    pub index: Vec<Expr>,
}

/// An access of the source whose subscripts depend on data, as the source states it. The `accesses` are said to do the
/// same by looping over its memory, which the dataflow checker proves.
pub struct Scan {
    pub memory: MemoryId,
    /// Without the axis of words.
    pub subscripts: Vec<Subscript>,
    /// Those around it in the source.
    pub loops: Vec<Loop>,
    pub accesses: Range<AccessId>,
    /// What it returns or writes, the lowest first.
    pub words: Vec<Term>,
    /// `None` for a load.
    pub store: Option<ScannedStore>,
    pub place: Place,
}

#[derive(Clone, PartialEq)]
pub enum Subscript {
    Affine(Expr),
    /// It has 64 bits.
    Data(Term),
}

/// Each term is a bit.
#[derive(Clone, Copy)]
pub struct ScannedStore {
    /// How many the memory keeps of an element.
    pub bits: u32,
    pub runs: Term,
    /// As in an [`Access`].
    pub poison: Term,
    pub fits: Term,
    /// Whether the behaviour is undefined.
    pub is_undefined: Term,
}

impl Subscript {
    pub fn as_affine(&self) -> Option<Expr> {
        if let Self::Affine(expr) = self { Some(expr.clone()) } else { None }
    }
}

impl Scan {
    fn terms_mut(&mut self) -> impl Iterator<Item = &mut Term> {
        let data = self
            .subscripts
            .iter_mut()
            .filter_map(|own| if let Subscript::Data(term) = own { Some(term) } else { None });
        let bits = self
            .store
            .iter_mut()
            .flat_map(|own| [&mut own.runs, &mut own.poison, &mut own.fits, &mut own.is_undefined]);
        data.chain(&mut self.words).chain(bits)
    }
}

/// Which part of an expression in the loop indices a variable is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum IndexPart {
    /// As many low bits as a word has.
    Word,
    /// The rest of its 64 bits.
    High,
    /// Whether it is at least 0.
    Holds,
}

impl IndexPart {
    pub fn bits(self, word_bits: u32) -> u32 {
        match self {
            Self::Word => word_bits,
            Self::High => u64::BITS - word_bits,
            Self::Holds => 1,
        }
    }

    pub fn extract(self, value: Int, word_bits: u32) -> u64 {
        match self {
            Self::Word => value as u64 & mask(word_bits),
            Self::High => (value >> word_bits) as u64 & mask(self.bits(word_bits)),
            Self::Holds => (value >= 0).into(),
        }
    }
}

impl Access {
    pub fn extents(&self) -> Vec<Int> {
        self.loops.iter().map(|own| own.extent).collect()
    }

    /// Those that overlap have the same element.
    pub fn all_pieces(&self) -> Cow<'_, [Piece]> {
        let whole = || vec![Piece { when: Vec::new(), index: self.index.clone() }].into();
        self.pieces.as_ref().map_or_else(whole, Cow::from)
    }

    pub fn element_at(&self, iteration: &[Int]) -> Option<Vec<Int>> {
        let Some(pieces) = &self.pieces else { return Some(affine::all_at(&self.index, iteration)) };
        let piece = pieces.iter().find(|piece| piece.when.iter().all(|bound| bound.at(iteration) >= 0))?;
        Some(affine::all_at(&piece.index, iteration))
    }
}

impl AffineProgram {
    /// With tables in place of float divide, exp and sqrt.
    pub fn approximated(mut self) -> Self {
        let roots = self.accesses.iter().flat_map(|access| [access.value, access.poison, access.fits]);
        let (mut copier, approximations) = approximation::replace_in(&self.terms, roots);
        for access in &mut self.accesses {
            [access.value, access.poison, access.fits] =
                [access.value, access.poison, access.fits].map(|term| copier.copy(term));
        }
        self.scans.iter_mut().flat_map(Scan::terms_mut).for_each(|term| *term = copier.copy(*term));
        self.approximations = approximations;
        self
    }

    /// In the order of the text.
    pub fn stores_to(&self, memory: MemoryId) -> impl Iterator<Item = (AccessId, &Access)> {
        self.accesses.iter_enumerated().filter(move |(_, access)| access.is_store && access.memory == memory)
    }

    /// Every output array has one.
    pub fn memory_of(&self, output: usize) -> Option<MemoryId> {
        self.memories.position(|memory| memory.last == Some(output))
    }
}
