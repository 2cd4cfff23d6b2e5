//! What a statement says of its arguments, and the MLIR does not keep.

use std::sync::Arc;

use cgra_tv_ir::affine::{Int, Span};
use cgra_tv_ir::error::{Error, Place, Result};
use itertools::Itertools;

#[derive(Clone, Default)]
pub struct Layout {
    pub(crate) name: String,
    /// The coordinates of an array's first element, by Halide's dimension.
    pub(crate) first: Vec<Int>,
    /// The dimensions of more than one element, from the least stride.
    pub(crate) order: Vec<Int>,
    /// Outside these values of a scalar, the pipeline stops with an error.
    pub(crate) accepted: Option<Span>,
    pub(crate) source: Arc<Source>,
}

/// What the arguments of one statement share.
#[derive(Default)]
pub(crate) struct Source {
    pub file: Place,
    pub text: String,
    /// Where Halide may stop or define no result, and the MLIR has one all the same.
    pub undefined: Option<Error>,
}

/// Fails unless a proof about the MLIR of two sides holds of their statements. A side that is none has no layouts.
pub fn require_comparable(earlier: &[Layout], later: &[Layout]) -> Result<()> {
    let Some(Layout { source, .. }) = later.first() else { return Ok(()) };
    for (position, own) in later.iter().enumerate() {
        let counterpart = earlier.get(position);
        let moved = counterpart.and_then(|counterpart| counterpart.difference(own));
        if let Some(rule) = moved.or_else(|| own.narrowing(counterpart.and_then(|counterpart| counterpart.accepted))) {
            return Err(Error::broken_rule(&source.file, rule));
        }
    }
    let is_unchanged = earlier.first().is_some_and(|layout| layout.source.text.lines().eq(source.text.lines()));
    source.undefined.clone().filter(|_| !is_unchanged).map_or(Ok(()), Err)
}

impl Layout {
    fn origin(&self) -> String {
        format!("{}({})", self.name, self.first.iter().format(", "))
    }

    /// What a proof about the array assumes, unless it begins at 0.
    pub fn note(&self) -> Option<String> {
        self.first.iter().any(|&first| first != 0).then(|| format!("the array begins at Halide's {}", self.origin()))
    }

    /// Why this scalar stops the pipeline for a value that was `accepted`. `None` accepts any.
    fn narrowing(&self, accepted: Option<Span>) -> Option<String> {
        let own = self.accepted.filter(|own| accepted.is_none_or(|earlier| !earlier.is_inside(own.low, own.high)))?;
        Some(format!(
            "{} must accept all that it did, but the pipeline now stops unless it is from {} to {}",
            self.name, own.low, own.high
        ))
    }

    /// Why the same element of the two arrays is not the same pixel.
    fn difference(&self, later: &Self) -> Option<String> {
        if self.first.len() != later.first.len() {
            // Their types differ too.
            None
        } else if self.first != later.first {
            Some(format!("an array must keep its region, but {} became {}", self.origin(), later.origin()))
        } else {
            (self.order != later.order).then(|| format!("{} must keep the order of its strides", later.name))
        }
    }
}
