//! A pointer is a place in the buffer that it was derived from.

use std::rc::Rc;

use super::{Buffer, Signal, either};
use crate::term::{Term, Terms};

#[derive(Clone, PartialEq)]
pub struct Pointer {
    /// `None` for one that is derived from the null pointer.
    pub buffer: Option<Rc<Buffer>>,
    /// In bytes, of 64 bits.
    pub offset: Signal,
}

impl Pointer {
    /// What a loop may change of it.
    pub fn words(&self) -> Vec<Signal> {
        vec![self.offset]
    }

    /// With the next of `words` in place of its own.
    #[must_use]
    pub fn with_words(&self, words: &mut dyn Iterator<Item = Signal>) -> Self {
        Self { buffer: self.buffer.clone(), offset: words.next().unwrap_or(self.offset) }
    }

    /// Whether the two differ in nothing but their words.
    pub fn has_frame_of(&self, other: &Self) -> bool {
        self.buffer == other.buffer
    }

    /// `None` if the choice cannot be expressed.
    pub(super) fn either(t: &Terms, condition: Term, then: &Self, otherwise: &Self) -> Option<Self> {
        let offset = either(t, condition, then.offset, otherwise.offset);
        then.has_frame_of(otherwise).then(|| Self { buffer: then.buffer.clone(), offset })
    }
}
