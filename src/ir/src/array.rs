//! The arrays that an application takes and gives.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::affine::{self, Int};
use crate::circuit::PortType;
use crate::error::{Error, Place, Result};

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
}

impl Array {
    /// A name without what MLIR puts before it and Halide after it.
    pub fn stem(name: &str) -> &str {
        name.trim_start_matches('%').trim_end_matches("_stencil")
    }

    pub fn len(&self) -> Int {
        self.shape.iter().product()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The element at `position` in row-major order.
    pub fn show(&self, position: Int) -> String {
        show_element(&self.name, &affine::unrank(&self.shape, position))
    }
}

/// Its MLIR type.
impl fmt::Display for Array {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "memref<{}{}>", self.shape.iter().map(|extent| format!("{extent}x")).format(""), self.element)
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
