//! How the kernels of an application are joined: statements over loops, and buffers that are written once.
//!
//! A plan also carries the witness for its own proof. The fields that are called hints are never trusted.

use index_vec::{IndexVec, define_index_type};

use crate::affine::{self, Expr, Int, Region, Span, System};
use crate::array::show_element;
use crate::error::Place;

define_index_type! { pub struct StatementId = u32; }
define_index_type! { pub struct BufferId = u32; }

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub statements: IndexVec<StatementId, Statement>,
    pub buffers: IndexVec<BufferId, Buffer>,
    pub reads: Vec<Read>,
    pub counters: Vec<Counter>,
    /// Where two write one element, the later one's value stays.
    pub exports: Vec<Export>,
    pub reading: Reading,
}

/// Hints for the form in which the source is read. They never change what it computes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// For each loop in the order of the text: 0 if it is unrolled, 1 if it is kept, the extent of a loop that is split
    /// off it, or minus the number of copies of its body.
    pub loop_factors: Vec<Int>,
    /// For each allocation in the order of the text: how many bits hold its elements, negated if they are signed, or 0
    /// for all.
    pub widths: Vec<Int>,
    /// The most elements that a load whose subscripts depend on data compares in one iteration, if that is more than one.
    pub scan_lanes: Int,
}

/// One sample of a kernel for each iteration.
#[derive(Clone, Debug)]
pub struct Statement {
    pub name: String,
    pub extents: Vec<Int>,
    /// For messages: the name of each loop's index and its first value, as far as they are known.
    pub indices: Vec<(String, Int)>,
    /// Linear. An iteration passes a port in this cycle, plus the port's own.
    pub schedule: Option<Expr>,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Producer {
    /// The kernel's output of the buffer's name.
    Port(Contents),
    /// The first contents of an array, zero-extended.
    Host { array: usize },
}

/// A hint: what the words of a kernel's output are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contents {
    Stores(Vec<Holding>),
    /// Each is the word of a read of its statement with this `load` number, wherever one happens.
    Copy {
        load: usize,
    },
}

/// Where all of `when` are at least 0 and a store of the source has such an `iteration`, a word is what that writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holding {
    /// Counted in the order of the text.
    pub store: usize,
    pub iteration: Vec<Expr>,
    pub when: Vec<Expr>,
}

impl Holding {
    /// For a statement that has the `levels` loops of the store.
    pub fn whole(store: usize, levels: usize) -> Self {
        Self { store, iteration: Expr::indices(levels), when: Vec::new() }
    }
}

/// One word for each iteration of a statement.
#[derive(Clone, Debug)]
pub struct Buffer {
    pub name: String,
    pub statement: StatementId,
    pub producer: Producer,
    /// Which element a word is. For a port's buffer, both serve messages only.
    pub memref: String,
    pub element: Vec<Expr>,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Buffer {
        buffer: BufferId,
        port: String,
    },
    /// A hint: the kernel holds the constant that this store of the source writes.
    Known {
        store: usize,
    },
    /// A hint: the kernel holds this word, for an element that was never written or in the margin of a copy.
    Constant(u64),
}

/// Outside `when`, the port may carry anything.
#[derive(Clone, Debug)]
pub struct Read {
    pub statement: StatementId,
    pub source: Source,
    /// Of the producer, over the reader's indices.
    pub iteration: Vec<Expr>,
    pub when: Region,
    /// A hint: the reads with one number are, in order, the cases of one load of the source.
    pub load: usize,
    pub place: Place,
}

/// A word port carries the low bits of `value`, and a bit port whether it is at least 0.
#[derive(Clone, Debug)]
pub struct Counter {
    pub statement: StatementId,
    pub port: String,
    pub value: Expr,
    pub place: Place,
}

/// A box of a buffer, written to an output.
#[derive(Clone, Debug)]
pub struct Export {
    pub name: String,
    pub buffer: BufferId,
    pub array: usize,
    pub iterations: Vec<Span>,
    /// Linear, and different for each iteration.
    pub element: Vec<Expr>,
    /// How many cycles after it is written a word leaves.
    pub delay: Int,
    pub place: Place,
}

impl Statement {
    pub fn domain(&self) -> System {
        System::over(&self.extents)
    }

    /// Each loop's index as the source has it.
    pub fn named_indices(&self) -> Vec<(String, Expr)> {
        let named = |level: usize| {
            let is_unique = |(name, _): &&(String, Int)| {
                !name.is_empty() && self.indices.iter().filter(|other| other.0 == *name).count() == 1
            };
            let (name, first) = self.indices.get(level).filter(is_unique).cloned().unwrap_or((format!("d{level}"), 0));
            (name, Expr::index(level) + first)
        };
        (0..self.extents.len()).map(named).collect()
    }

    pub fn len(&self) -> Int {
        self.extents.iter().product()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl Buffer {
    pub fn show(&self, iteration: &[Int]) -> String {
        show_element(&self.memref, &affine::all_at(&self.element, iteration))
    }
}

impl Export {
    /// The iteration that writes `element`, and the conditions for there being one. `None` if two may.
    pub fn writer(&self, element: &[Expr], outer: &[Span]) -> Option<(Vec<Expr>, Vec<Expr>)> {
        let open = vec![None; self.iterations.len()];
        let inverse = affine::invert(&self.element, &self.iterations, element, open, outer)?;
        Some((inverse.iteration.into_iter().collect::<Option<_>>()?, inverse.conditions))
    }
}

impl Plan {
    /// The reads that have a port, each with the port's name and the buffer.
    pub fn channels(&self) -> impl Iterator<Item = (&Read, &str, BufferId)> {
        self.reads.iter().filter_map(|read| match &read.source {
            Source::Buffer { buffer, port } => Some((read, port.as_str(), *buffer)),
            Source::Known { .. } | Source::Constant(_) => None,
        })
    }

    pub fn producer(&self, buffer: BufferId) -> &Statement {
        &self.statements[self.buffers[buffer].statement]
    }
}
