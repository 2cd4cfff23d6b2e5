//! The types that have a meaning.

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::float::Format;
use cgra_tv_ir::program::{Interface, Layout, Scalar, Sort, Typed};
use cgra_tv_ir::term::Terms;

use crate::ir::{Op, Type};

pub(crate) const MAX_WIDTH: u32 = 1 << 16;
pub(crate) const MAX_LANES: usize = 1 << 16;
const MAX_VECTOR_BITS: usize = 1 << 24;

fn scalar(text: &str) -> Option<Scalar> {
    match text.strip_prefix('i').and_then(|digits| digits.parse().ok()) {
        Some(width @ 1..=MAX_WIDTH) => Some(Scalar::Integer(width)),
        _ if text == "index" => Some(Scalar::Index),
        _ => Format::named(text).map(Scalar::Float),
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
    Some((extents, scalar(text)?))
}

fn parse(text: &str) -> Option<Sort> {
    let inside = |kind: &str| text.strip_prefix(kind)?.strip_suffix('>');
    if let Some(vector) = inside("vector<") {
        let (extents, element) = shaped(vector)?;
        let shape: Vec<usize> = extents.into_iter().map(|extent| extent?.try_into().ok()).collect::<Option<_>>()?;
        let lanes = shape.iter().try_fold(1usize, |lanes, &extent| lanes.checked_mul(extent))?;
        let fits = lanes <= MAX_LANES && lanes * element.width() as usize <= MAX_VECTOR_BITS;
        return fits.then_some(Sort { element, shape, layout: None });
    }
    let Some(memref) = inside("memref<") else {
        return Some(Sort { element: scalar(text)?, shape: Vec::new(), layout: None });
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
    Some(Sort { element, shape: Vec::new(), layout: Some(Layout { sizes, strided }) })
}

impl Type {
    pub fn sort(&self, place: &Place) -> Result<Sort> {
        parse(&self.to_string()).ok_or_else(|| Error::unmodelled(place, format!("the type {self} is not supported")))
    }
}

impl Typed<Sort> for Type {
    fn typed(&self, _: Option<&Terms>, place: &Place) -> Result<Sort> {
        self.sort(place)
    }
}

impl Typed<Interface> for Op {
    fn typed(&self, t: Option<&Terms>, _: &Place) -> Result<Interface> {
        super::interface_of(t.expect("it is given"), self)
    }
}
