//! The types that have a meaning.

use std::fmt;

use crate::float::Format;
use crate::term::{Bits, Term, Terms};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Integer(u32),
    Index,
    Float(Format),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A scalar or a vector.
    Data,
    MemRef,
    Tensor,
    Pointer,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sort {
    pub kind: Kind,
    pub element: Scalar,
    /// Of a vector. No other type has one.
    pub shape: Vec<usize>,
    /// Of a memref or a tensor.
    pub layout: Option<Layout>,
}

/// `None` is dynamic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub sizes: Vec<Option<i64>>,
    /// The strides and the offset, unless it is dense.
    pub strided: Option<(Vec<Option<i64>>, Option<i64>)>,
}

impl Layout {
    /// The strides that the type shows. `None` is dynamic, as upstream takes those outside an empty axis to be.
    pub fn strides(&self) -> Vec<Option<i64>> {
        if let Some((strides, _)) = &self.strided {
            return strides.clone();
        }
        let mut strides = vec![Some(1_i64); self.sizes.len()];
        for axis in (1..strides.len()).rev() {
            let inner = strides[axis].zip(self.sizes[axis].filter(|&size| size > 0));
            strides[axis - 1] = inner.and_then(|(stride, size)| stride.checked_mul(size));
        }
        strides
    }
}

impl Scalar {
    pub fn width(self) -> u32 {
        match self {
            Self::Integer(width) => width,
            Self::Index => 64,
            Self::Float(format) => format.width(),
        }
    }

    pub fn format(self) -> Option<Format> {
        if let Self::Float(format) = self { Some(format) } else { None }
    }

    /// `value`, with one NaN in place of all.
    pub fn with_one_nan(self, t: &Terms, value: Term) -> Term {
        let Some((infinity, nan)) = self.format().and_then(|format| format.infinity().zip(format.nan())) else {
            return value;
        };
        let bits = self.width() - 1;
        t.ite(t.ult(t.number(bits, infinity), t.slice(value, 0, bits)), t.number_like(value, nan), value)
    }

    /// The text before the first space is a literal of MLIR.
    pub fn show(self, bits: &Bits) -> String {
        match self.format().map(|format| format.decode(bits.low_u64())) {
            Some(Some(value)) if self.width() == 64 => format!("0x{bits:x} ({value:?})"),
            Some(Some(value)) => format!("0x{bits:x} ({:?})", value as f32),
            Some(None) => format!("0x{bits:x}"),
            None => bits.to_string(),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Integer(width) => write!(out, "i{width}"),
            Self::Index => out.write_str("index"),
            Self::Float(format) => out.write_str(format.name()),
        }
    }
}

impl Sort {
    pub fn lanes(&self) -> usize {
        self.shape.iter().product()
    }

    /// How many numbers the positions of all its lanes have, which is the work of visiting them.
    pub fn coordinates(&self) -> usize {
        self.lanes() * self.shape.len().max(1)
    }

    /// An `index` is an `i64`.
    pub fn holds_the_same(&self, other: &Self) -> bool {
        let element = |sort: &Self| (sort.element.width(), sort.element.format());
        (self.kind, element(self), &self.shape, &self.layout)
            == (other.kind, element(other), &other.shape, &other.layout)
    }
}

/// The position of each lane, in row-major order.
pub fn positions(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> + '_ {
    (0..shape.iter().product()).map(move |mut lane: usize| {
        let mut position = vec![0; shape.len()];
        for (index, extent) in position.iter_mut().zip(shape).rev() {
            (lane, *index) = (lane / extent, lane % extent);
        }
        position
    })
}

pub fn lane_at(shape: &[usize], position: impl IntoIterator<Item = usize>) -> usize {
    shape
        .iter()
        .zip(position.into_iter().chain(std::iter::repeat(0)))
        .fold(0, |lane, (extent, index)| lane * extent + index)
}
