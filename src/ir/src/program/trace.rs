//! What a run shows to the world outside it, word by word, and what the world answers.

use std::ops::RangeInclusive;

use super::{Argument, Guard, Interface, Scalar, Signal};
use crate::error::Place;
use crate::term::{Term, Terms};

/// The key among an interface's globals of the word that stands for the trace so far. No symbol can be spelt so.
pub const TRACE: &str = "\0trace";
/// The same for the word that stands for all the memory that other functions use.
pub const WORLD: &str = "\0world";

/// One word of an effect. An effect begins with a word whose kind says which words follow.
#[derive(Clone)]
pub struct Observation {
    /// Two words can agree only if they have one kind.
    pub kind: u64,
    /// Such as "a call of @f" or "argument 0 of @f".
    pub name: String,
    pub element: Scalar,
    pub signal: Signal,
    pub place: Place,
}

pub struct Traced {
    pub observation: Observation,
    /// The bit that is 1 where control gets to it, were there no stop.
    pub runs: Term,
    /// How many words came before it.
    pub position: Term,
    /// What `position` can be.
    pub positions: RangeInclusive<usize>,
    /// The bit that is 1 where the run has stopped before it.
    pub is_too_late: Term,
}

/// A word that the world chooses, such as the result of a call.
pub struct Response {
    pub name: String,
    pub element: Scalar,
    pub value: Term,
    /// The bit that is 1 where the run takes it.
    pub is_taken: Term,
}

/// The trace of an unrolled run.
pub struct Trace {
    pub words: Vec<Traced>,
    pub responses: Vec<Response>,
    /// The bit that is 1 where the run never returns, since an assertion failed or a callee ended the program.
    pub stops: Term,
    /// The number of words that every run has, and of the others that this one has.
    certain: usize,
    uncertain: Term,
}

impl Trace {
    pub fn new(t: &Terms) -> Self {
        let (words, responses) = Default::default();
        Self { words, responses, stops: t.truth(false), certain: 0, uncertain: t.number(32, 0) }
    }

    /// A word of 32 bits.
    pub fn length(&self, t: &Terms) -> Term {
        t.add(self.uncertain, t.number(32, self.certain as u64))
    }

    pub fn push(&mut self, t: &Terms, guard: &Guard, observation: Observation) {
        let (position, positions) = (self.length(t), self.certain..=self.words.len());
        self.words.push(Traced { observation, runs: guard.holds, position, positions, is_too_late: self.stops });
        match t.as_number(guard.holds) {
            Some(1) => self.certain += 1,
            _ => self.uncertain = t.add(self.uncertain, t.zext(guard.holds, 32)),
        }
    }
}

impl Interface {
    pub fn has_effects(&self) -> bool {
        self.globals.contains_key(TRACE)
    }
}

impl Argument {
    /// Whether it is [`TRACE`] or [`WORLD`], which the source does not spell.
    pub fn is_outside(&self) -> bool {
        self.spelling.is_empty()
    }
}
