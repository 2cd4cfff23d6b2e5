//! Software as terms, with loops, memory, poison and undefined behaviour.
//!
//! A reader runs a function on an [`Interface`], which stands for any caller. The run has one of three forms. A [`Program`] has
//! one symbolic iteration for each loop, so its size does not depend on trip counts. An [`automaton::Automaton`] has a cut point
//! for each loop, whatever steers it. An [`Unrolled`] run has every iteration up to a bound. An application's source has a
//! fourth form, [`affine::AffineProgram`], and its first lowering is
//! a [`flow::Flow`].

pub mod affine;
pub mod automaton;
mod combination;
mod finish;
pub mod flow;
mod interface;
mod memory;
pub mod plan;
mod pointer;
mod sort;
mod tensor;
mod trace;
mod unrolled;
mod value;

use std::ops::{Index, IndexMut};
use std::rc::Rc;

use index_vec::{IndexVec, define_index_type, index_vec};
use itertools::Itertools;

use crate::error::{Error, Place, Result};
use crate::term::{Copier, Term, Terms};

pub use combination::{Combination, Combinations, Combiner};
pub use finish::{Finish, Returned, Role};
pub use interface::{Argument, Caller, Choice, Distinct, Interface, Owner, Placement};
pub use memory::{Address, FirstContents, Stores};
pub use pointer::*;
pub use sort::{Kind, Layout, Scalar, Sort, lane_at, positions};
pub use tensor::*;
pub use trace::{Observation, Response, TRACE, Trace, Traced, WORLD};
pub use unrolled::{OrderedStore, Stop, UnrollLimits, Unrolled};
pub use value::{
    Buffer, Cell, Contents, Guard, Signal, Value, View, defined, dense_strides, either, plus, scalars, times,
};

define_index_type! { pub struct BufferId = usize; }
define_index_type! { pub struct LoopId = u32; }
define_index_type! { pub struct MemoryId = u32; }
define_index_type! { pub struct AccessId = u32; }
define_index_type! { pub struct HazardId = u32; }

/// The function itself, which counts as a loop that runs once.
pub const FUNCTION: LoopId = LoopId::from_raw_unchecked(0);
/// The buffer of one word that holds the state of all the buffers of a [`StoreOrder`].
pub const STATE: BufferId = BufferId::from_raw_unchecked(usize::MAX);

/// One of the two programs that are compared. It indexes an array of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Side {
    Earlier,
    Later,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Earlier, Self::Later];
}

impl<T> Index<Side> for [T; 2] {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        &self[side as usize]
    }
}

impl<T> IndexMut<Side> for [T; 2] {
    fn index_mut(&mut self, side: Side) -> &mut T {
        &mut self[side as usize]
    }
}

/// A run with one iteration for each loop. A value that a loop carries or hands on goes through a memory of one word.
pub struct Program {
    pub loops: IndexVec<LoopId, Loop>,
    /// The first are the memrefs of the interface, in its order.
    pub memories: IndexVec<MemoryId, Memory>,
    /// In the order of the text.
    pub accesses: IndexVec<AccessId, Access>,
    pub hazards: IndexVec<HazardId, Hazard>,
    /// Where a store is defined although it misses the elements of its memory, which are all that is compared.
    pub stores_outside: Vec<Hazard>,
    pub freed: Vec<MemoryId>,
    /// The memories whose contents the caller sees.
    pub visible: Vec<MemoryId>,
    /// The words that it stores to the buffers of its [`StoreOrder`].
    pub stored: Vec<Signal>,
    /// Whether [`StoreOrder::forwards`] made a difference.
    pub has_forwarded: bool,
    pub has_overlapping_copy: bool,
    pub finish: Finish,
}

pub struct Loop {
    /// The loops from the outermost to this one, without the function.
    pub path: Vec<LoopId>,
    pub parent: LoopId,
    /// The literals of the guard under which it starts.
    pub entry: Vec<Term>,
    /// The further literals under which it goes round again.
    pub continues: Vec<Term>,
    /// The first is the induction variable, if it has one.
    pub carried: Vec<Carried>,
    pub is_parallel: bool,
    pub start: Start,
}

/// A value that passes from one iteration to the next.
#[derive(Clone, Copy)]
pub struct Carried {
    pub first: Signal,
    /// The variables that stand for it in the symbolic iteration.
    pub present: Signal,
    pub next: Signal,
    pub memory: MemoryId,
}

/// Whether a loop runs wherever the affine literals of its entry hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Certain,
    ByData,
    /// It is no loop of the program, and stands for a subscript that is not affine.
    Never,
}

#[derive(Clone)]
pub struct Memory {
    /// `None` for one word that the program does not know of.
    pub buffer: Option<Rc<Buffer>>,
    /// Each iteration of this loop has its own copy.
    pub within: LoopId,
}

#[derive(Clone)]
pub struct Access {
    pub within: LoopId,
    /// The literals under which it runs. They begin with those of its loop.
    pub guard: Vec<Term>,
    pub memory: MemoryId,
    pub coordinates: Vec<Term>,
    /// A load that may be of any element along some axes has an innermost loop over each: the axis, and the subscript.
    pub open: Vec<(usize, Term)>,
    /// What a store writes, or the variables that stand for what a load reads.
    pub signal: Signal,
    pub is_store: bool,
    /// Whether its guard has lost literals that depend on data.
    pub is_conditional: bool,
}

/// Behaviour is undefined where the guard and the condition hold.
pub struct Hazard {
    pub within: LoopId,
    pub guard: Vec<Term>,
    pub condition: Term,
    /// The value that the op handles.
    pub subject: Term,
}

/// Asks for a run in which some buffers are one state that passes from store to store, so that they may overlap.
#[derive(Clone, Default)]
pub struct StoreOrder {
    pub buffers: Vec<BufferId>,
    /// Whether a load or a store looks past the latest stores to its own buffer.
    pub forwards: bool,
    pub may_hold_poison: bool,
    /// Whether the state notes where parallel loops fork and join. Equal states then mean the same stores in each
    /// iteration, so the later loop has no race that the earlier lacked.
    pub marks_parallel_loops: bool,
    /// Whether it notes the start and the end of each copy between two of the buffers. A copy becomes `memcpy`, which is not
    /// a loop where they overlap, so the later program may have one only where the earlier did.
    pub marks_copies: bool,
}

impl StoreOrder {
    pub fn covers(&self, buffer: &Buffer) -> bool {
        buffer.contents == Contents::Shared && self.buffers.contains(&buffer.number)
    }
}

impl Loop {
    fn new(path: Vec<LoopId>, parent: LoopId, entry: Vec<Term>) -> Self {
        Self {
            path,
            parent,
            entry,
            continues: Vec::new(),
            carried: Vec::new(),
            is_parallel: false,
            start: Start::Never,
        }
    }

    pub fn depth(&self) -> usize {
        self.path.len()
    }
}

impl Memory {
    pub const WORD: Self = Self { buffer: None, within: FUNCTION };

    /// Its buffer, if that is the caller's.
    pub fn shared(&self) -> Option<&Rc<Buffer>> {
        self.buffer.as_ref().filter(|buffer| buffer.contents == Contents::Shared)
    }

    pub fn is_local(&self) -> bool {
        self.buffer.as_ref().is_some_and(|buffer| buffer.contents == Contents::Local)
    }

    pub fn is_state(&self) -> bool {
        self.buffer.as_ref().is_some_and(|buffer| buffer.number == STATE)
    }

    pub fn sizes(&self) -> &[Term] {
        self.buffer.as_ref().map_or(&[], |buffer| &buffer.sizes)
    }
}

impl Access {
    /// A load with no subscripts.
    pub fn load(within: LoopId, guard: &[Term], memory: MemoryId, signal: Signal) -> Self {
        let (guard, coordinates, open) = (guard.into(), Vec::new(), Vec::new());
        Self { within, guard, memory, coordinates, open, signal, is_store: false, is_conditional: false }
    }
}

impl Program {
    /// A program that has done nothing yet.
    pub fn new(t: &Terms, interface: &Interface) -> Self {
        let memory = |(_, view): (_, &Rc<View>)| Memory { buffer: Some(view.buffer.clone()), within: FUNCTION };
        Self {
            loops: index_vec![Loop::new(Vec::new(), FUNCTION, Vec::new())],
            memories: interface.memrefs().map(memory).collect(),
            accesses: IndexVec::new(),
            hazards: IndexVec::new(),
            stores_outside: Vec::new(),
            freed: Vec::new(),
            visible: Vec::new(),
            stored: Vec::new(),
            has_forwarded: false,
            has_overlapping_copy: false,
            finish: Finish::new(t, Place::default()),
        }
    }

    pub fn memory_of(&self, buffer: &Buffer) -> Result<MemoryId> {
        let found =
            self.memories.position(|memory| memory.buffer.as_ref().is_some_and(|own| own.number == buffer.number));
        let live = found.filter(|memory| !self.freed.contains(memory));
        live.ok_or_else(|| Error::unmodelled(&Place::default(), "a buffer may be used after it is freed"))
    }

    /// Adds a load from a memory of one word, and gives its variables.
    pub fn load_word(&mut self, t: &Terms, within: LoopId, guard: &[Term], memory: MemoryId, width: u32) -> Signal {
        let signal = Signal::any(t, width);
        self.accesses.push(Access::load(within, guard, memory, signal));
        signal
    }

    pub fn store_word(&mut self, within: LoopId, guard: &[Term], memory: MemoryId, signal: Signal) {
        self.accesses.push(Access { is_store: true, ..Access::load(within, guard, memory, signal) });
    }

    pub fn add_loop(&mut self, parent: LoopId, entry: &[Term]) -> LoopId {
        let path = [&self.loops[parent].path[..], &[self.loops.next_idx()]].concat();
        self.loops.push(Loop::new(path, parent, entry.into()))
    }

    pub fn has_loops(&self) -> bool {
        self.loops.len() > 1
    }

    pub fn stores_to(&self, memory: MemoryId) -> impl Iterator<Item = &Access> {
        self.accesses.iter().filter(move |access| access.is_store && access.memory == memory)
    }

    pub fn writes_to_caller(&self) -> bool {
        self.accesses.iter().any(|access| access.is_store && self.memories[access.memory].shared().is_some())
    }

    /// Whether it may store or return poison, though it loads none from the caller's buffers.
    pub fn may_store_poison(&self, t: &Terms) -> bool {
        let mut without = Copier::new(t, t);
        let (stores, loads): (Vec<&Access>, Vec<&Access>) = self.accesses.iter().partition(|access| access.is_store);
        loads.iter().for_each(|load| without.bind(load.signal.poison, t.truth(false)));
        let returned = self.finish.words.iter().map(|word| &word.signal);
        let written = stores.iter().map(|store| &store.signal).chain(&self.stored).chain(returned);
        self.memories.iter().any(Memory::is_local)
            || written.map(|signal| without.copy(signal.poison) == t.truth(false)).contains(&false)
    }
}
