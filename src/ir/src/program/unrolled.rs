//! A whole run as terms, with its loops unrolled as far as a bound.

use std::time::Instant;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::{Address, Buffer, BufferId, Contents, Finish, FirstContents, Signal, Stores, Trace, defined};
use crate::error::{Error, Place};
use crate::term::{Term, Terms};

#[derive(Clone, Copy)]
pub struct UnrollLimits {
    /// The iterations of a loop whose length depends on the input.
    pub bound: usize,
    pub max_steps: usize,
    pub deadline: Instant,
}

/// Why there is no unrolled run.
pub enum Stop {
    /// It takes too many steps, or too long.
    Exhausted(Error),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub struct Unrolled {
    pub stores: FxHashMap<BufferId, Stores>,
    /// The stores to the buffers of a [`super::StoreOrder`], which are not among `stores`.
    pub ordered: Vec<OrderedStore>,
    /// How many of those came before the start and the end of each copy between such buffers.
    pub copies: Vec<usize>,
    /// For each of the caller's buffers that has a store, the bit that is 1 where one runs.
    pub writes: IndexMap<BufferId, Term>,
    /// Each bit that is 1 where behaviour becomes undefined, in order.
    pub hazards: Vec<(Term, Place)>,
    /// The bit that is 1 where the run was cut short at the bound.
    pub exceeds: Term,
    /// A parallel loop, which ran in only one of its orders.
    pub parallel: Option<Place>,
    /// Each word of each value, by the value's number.
    pub words: Vec<(usize, Term)>,
    pub trace: Trace,
    pub finish: Finish,
}

pub struct OrderedStore {
    pub buffer: BufferId,
    pub runs: Term,
    pub address: Term,
    pub signal: Signal,
}

impl Unrolled {
    /// A run that has done nothing yet.
    pub fn new(t: &Terms) -> Self {
        let (stores, ordered, copies, writes, hazards, parallel, words) = Default::default();
        let (exceeds, finish) = (t.truth(false), Finish::new(t, Place::default()));
        Self { stores, ordered, copies, writes, hazards, exceeds, parallel, words, trace: Trace::new(t), finish }
    }

    /// What a buffer holds after the stores so far, and how many stores the address was compared with.
    pub fn read(&self, t: &Terms, first: &mut FirstContents, buffer: &Buffer, address: Address) -> (Signal, usize) {
        let mut unwritten = || match buffer.contents {
            Contents::Shared => defined(t, first.at(t, buffer, address)),
            _ => Signal { value: t.number(buffer.element.width(), 0), poison: t.truth(true) },
        };
        match self.stores.get(&buffer.number) {
            Some(stores) => stores.read(t, address, unwritten),
            None => (unwritten(), 0),
        }
    }
}
