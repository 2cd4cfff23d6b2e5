//! The types that have a meaning.

use std::fmt;

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::float::Format;
use cgra_tv_ir::term::Bits;

use crate::ir::Type;

pub(crate) const MAX_WIDTH: u32 = 1 << 16;
pub(crate) const MAX_LANES: usize = 1 << 16;
const MAX_VECTOR_BITS: usize = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Integer(u32),
    Index,
    Float(Format),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sort {
    pub element: Scalar,
    /// Of a vector. A scalar and a memref have none.
    pub shape: Vec<usize>,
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
    fn parse(text: &str) -> Option<Self> {
        match text.strip_prefix('i').and_then(|digits| digits.parse().ok()) {
            Some(width @ 1..=MAX_WIDTH) => Some(Self::Integer(width)),
            _ if text == "index" => Some(Self::Index),
            _ => Format::named(text).map(Self::Float),
        }
    }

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

    /// Up to any space, it is a literal of MLIR.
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

fn extent(text: &str) -> Option<Option<i64>> {
    if text.trim() == "?" { Some(None) } else { text.trim().parse().ok().map(Some) }
}

/// The extents before the element type, and that type.
fn shaped(mut text: &str) -> Option<(Vec<Option<i64>>, Scalar)> {
    let mut extents = Vec::new();
    while let Some((size, rest)) = text.split_once('x').and_then(|(size, rest)| Some((extent(size)?, rest))) {
        extents.push(size);
        text = rest;
    }
    Some((extents, Scalar::parse(text)?))
}

impl Sort {
    pub fn of(given: &Type, place: &Place) -> Result<Self> {
        let text = given.to_string();
        Self::parse(&text).ok_or_else(|| Error::unmodelled(place, format!("the type {text} is not supported")))
    }

    fn parse(text: &str) -> Option<Self> {
        let inside = |kind: &str| text.strip_prefix(kind)?.strip_suffix('>');
        if let Some(vector) = inside("vector<") {
            let (extents, element) = shaped(vector)?;
            let shape: Vec<usize> = extents.into_iter().map(|extent| extent?.try_into().ok()).collect::<Option<_>>()?;
            let lanes = shape.iter().try_fold(1usize, |lanes, &extent| lanes.checked_mul(extent))?;
            let fits = lanes <= MAX_LANES && lanes * element.width() as usize <= MAX_VECTOR_BITS;
            return fits.then_some(Self { element, shape, layout: None });
        }
        let Some(memref) = inside("memref<") else {
            return Some(Self { element: Scalar::parse(text)?, shape: Vec::new(), layout: None });
        };
        // What may follow a layout is a memory space, which changes no value.
        let (front, rest) = memref.split_once(", ").unwrap_or((memref, ""));
        let strided = match rest.strip_prefix("strided<[") {
            Some(layout) => {
                let (strides, offset) = layout.split_once('>')?.0.split_once(']')?;
                let strides = strides.split_terminator(',').map(extent).collect::<Option<_>>()?;
                Some((strides, offset.strip_prefix(", offset:").map_or(Some(Some(0)), extent)?))
            }
            None if rest.is_empty() || rest.starts_with(|first: char| first.is_ascii_digit() || first == '"') => None,
            None => return None,
        };
        let (sizes, element) = shaped(front)?;
        Some(Self { element, shape: Vec::new(), layout: Some(Layout { sizes, strided }) })
    }

    pub fn lanes(&self) -> usize {
        self.shape.iter().product()
    }

    /// How many numbers the positions of all its lanes have, which is the work of visiting them.
    pub(super) fn coordinates(&self) -> usize {
        self.lanes() * self.shape.len().max(1)
    }

    /// An `index` is an `i64`.
    pub fn holds_the_same(&self, other: &Self) -> bool {
        let element = |sort: &Self| (sort.element.width(), sort.element.format());
        (element(self), &self.shape, &self.layout) == (element(other), &other.shape, &other.layout)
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
