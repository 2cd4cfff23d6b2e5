//! The arrays that an application takes and gives.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::affine::{self, Int};
use crate::circuit::PortType;
use crate::error::{Error, Place, Result};
use crate::term::mask;

/// What `run` may hold, in elements, and how many steps it may take.
const MAX_RUN_ELEMENTS: Int = 1 << 28;
const MAX_RUN_STEPS: Int = 1 << 32;

/// An argument or result of the application. A scalar has no axes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Array {
    pub name: String,
    pub shape: Vec<Int>,
    #[serde(rename = "type")]
    pub element: PortType,
    /// An output has first contents too, and keeps them wherever it is not written.
    #[serde(rename = "output")]
    pub is_output: bool,
    /// The type of the declared array's elements, if this is that array [in words](Self::in_words).
    #[serde(skip)]
    pub split_from: Option<PortType>,
}

impl Array {
    /// A name without what MLIR puts before it and Halide after it.
    pub fn stem(name: &str) -> &str {
        name.trim_start_matches('%').trim_end_matches("_stencil")
    }

    pub fn new(name: &str, shape: Vec<Int>, element: PortType, is_output: bool) -> Self {
        Self { name: name.into(), shape, element, is_output, split_from: None }
    }

    /// As the models have it: elements that are wider than a word get a last axis of words, the lowest first.
    pub fn in_words(&self, word_bits: u32) -> Self {
        match self.element.width().div_ceil(word_bits) {
            1 => self.clone(),
            words => Self {
                shape: [&self.shape[..], &[words.into()]].concat(),
                element: PortType::Integer(word_bits),
                split_from: Some(self.element),
                ..self.clone()
            },
        }
    }

    /// The inverse of [`Self::in_words`].
    pub fn declared(&self) -> Self {
        match self.split_from {
            Some(element) => Self::new(&self.name, self.shape[..self.shape.len() - 1].into(), element, self.is_output),
            None => self.clone(),
        }
    }

    /// Its contents, given those of the declared array.
    pub fn split(&self, elements: Vec<u64>) -> Vec<u64> {
        let (bits, Some(whole)) = (self.element.width(), self.split_from) else { return elements };
        let words =
            |element: u64| (0..whole.width()).step_by(bits as usize).map(move |low| element >> low & mask(bits));
        elements.into_iter().flat_map(words).collect()
    }

    /// The inverse of [`Self::split`].
    pub fn joined(&self, words: &[u64]) -> Vec<u64> {
        let (bits, Some(whole)) = (self.element.width(), self.split_from) else { return words.into() };
        let element = |words: &[u64]| words.iter().rfold(0, |high, word| high << bits | word) & mask(whole.width());
        words.chunks(whole.width().div_ceil(bits) as usize).map(element).collect()
    }

    pub fn len(&self) -> Int {
        self.shape.iter().product()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The element at `position` in row-major order.
    pub fn show(&self, position: Int) -> String {
        match &affine::unrank(&self.shape, position)[..] {
            [index @ .., word] if self.split_from.is_some() => {
                format!("{}.word{word}", show_element(&self.name, index))
            }
            index => show_element(&self.name, index),
        }
    }
}

/// The MLIR type that it is declared with.
impl fmt::Display for Array {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { shape, element, .. } = self.declared();
        write!(out, "memref<{}{element}>", shape.iter().map(|extent| format!("{extent}x")).format(""))
    }
}

pub fn show_element(name: &str, index: &[Int]) -> String {
    if index.is_empty() { name.into() } else { format!("{name}{index:?}") }
}

/// Refuses to run what would take too much memory or time.
pub fn require_runnable(place: &Place, elements: Int, steps: Int) -> Result<()> {
    let refuse = |count: Int, limit: Int, what: &str| match count <= limit {
        true => Ok(()),
        false => Err(Error::bad_input(place, format!("running this takes {count} {what}; the limit is {limit}"))),
    };
    refuse(elements, MAX_RUN_ELEMENTS, "elements").and_then(|()| refuse(steps, MAX_RUN_STEPS, "steps"))
}
