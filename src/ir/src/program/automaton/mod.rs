//! A program as a control-flow automaton: cut points, and one step without a loop from each.
//!
//! It knows no source language. A step's terms are over the state of its point, the words that the step loads, and variables
//! that keep their value for the whole run, such as the arguments.
//!
//! A reader must make each step monotone in poison: with a value in place of poison, in the state or in memory, a step that
//! was defined takes the same edge, and changes nothing but what was poison.

pub mod interpreter;
mod reshape;

use std::rc::Rc;

use index_vec::{IndexVec, define_index_type};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::{Buffer, BufferId, Finish, Signal};
use crate::term::Term;

define_index_type! { pub struct PointId = u32; }

/// It has no state, and no edge leads to it.
pub const ENTRY: PointId = PointId::from_raw_unchecked(0);
/// Its state is the words of [`Automaton::finish`], and it has no step.
pub const EXIT: PointId = PointId::from_raw_unchecked(1);

#[derive(Clone)]
pub struct Automaton {
    pub points: IndexVec<PointId, Point>,
    /// All that it accesses or returns. One that is not the caller's starts as poison.
    pub buffers: IndexMap<BufferId, Rc<Buffer>>,
    pub finish: Finish,
    /// Whether it shows only one of several orders that a run may take.
    pub has_parallel_loop: bool,
}

#[derive(Clone, Default)]
pub struct Point {
    /// Pairs of variables. A word that keeps its value from point to point may keep its variables.
    pub state: Vec<Signal>,
    /// Bits that are 1 whenever control is here. The step may rely on them.
    pub holds: Vec<Term>,
    /// In order.
    pub actions: Vec<Action>,
    /// Their guards exclude each other.
    pub edges: Vec<Edge>,
    /// No run that is defined goes on for ever through such points alone.
    pub ends: bool,
}

/// It happens where the bit `guard` is 1.
#[derive(Clone, Copy)]
pub struct Action {
    pub guard: Term,
    pub effect: Effect,
}

/// An address has 64 bits, and counts the elements of its buffer.
#[derive(Clone, Copy)]
pub enum Effect {
    /// `signal` is two variables, which stand for the word in the rest of the step.
    Load {
        buffer: BufferId,
        address: Term,
        signal: Signal,
    },
    Store {
        buffer: BufferId,
        address: Term,
        signal: Signal,
    },
    /// All of the buffer becomes poison.
    Clear(BufferId),
    /// The start or the end of a copy, whose accesses have no order where its buffers overlap.
    Copy,
    Undefined,
    /// From here on the automaton is not what the program does, so a proof must show that no run gets here.
    Unmodelled,
}

#[derive(Clone)]
pub struct Edge {
    pub guard: Term,
    pub target: PointId,
    /// The state of the target.
    pub next: Vec<Signal>,
}

impl Effect {
    /// The variables of a load.
    pub fn loaded(self) -> Option<Signal> {
        if let Self::Load { signal, .. } = self { Some(signal) } else { None }
    }

    /// The terms that it uses.
    pub fn operands(self) -> Vec<Term> {
        match self {
            Self::Load { address, .. } => vec![address],
            Self::Store { address, signal, .. } => vec![address, signal.value, signal.poison],
            Self::Clear(_) | Self::Copy | Self::Undefined | Self::Unmodelled => Vec::new(),
        }
    }
}

impl Point {
    /// The position of each word of its state, by either variable.
    pub fn positions(&self) -> FxHashMap<Term, usize> {
        self.state.iter().enumerate().flat_map(|(at, word)| [(word.value, at), (word.poison, at)]).collect()
    }

    /// The terms that its step uses.
    pub fn terms(&self) -> impl Iterator<Item = Term> {
        let of_actions =
            self.actions.iter().flat_map(|action| action.effect.operands().into_iter().chain([action.guard]));
        let next = self.edges.iter().flat_map(|edge| &edge.next).flat_map(|signal| [signal.value, signal.poison]);
        of_actions.chain(self.edges.iter().map(|edge| edge.guard)).chain(next).chain(self.holds.iter().copied())
    }
}

impl Automaton {
    pub fn has_loops(&self) -> bool {
        self.points.len() > 2
    }

    /// Whether its points leave it open that a run goes on for ever.
    pub fn may_hang(&self) -> bool {
        self.points.iter().skip(2).any(|point| !point.ends)
    }

    pub fn effects(&self) -> impl Iterator<Item = Effect> {
        self.points.iter().flat_map(|point| &point.actions).map(|action| action.effect)
    }

    /// The buffer of each store.
    pub fn written(&self) -> impl Iterator<Item = BufferId> {
        self.effects().filter_map(|effect| if let Effect::Store { buffer, .. } = effect { Some(buffer) } else { None })
    }
}
