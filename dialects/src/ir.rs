//! MLIR as plain values.

use std::fmt;

use cgra_tv_core::affine::{self, Expr, Int};
use cgra_tv_core::circuit::PortType;
use cgra_tv_core::error::{Error, Place, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    /// Signless.
    Integer(u32),
    Bfloat,
    Index,
    /// Of a static shape, without a layout or a memory space.
    MemRef(Vec<Int>, PortType),
    Other(String),
}

impl Type {
    pub(crate) fn parse(text: &str) -> Self {
        match text.strip_prefix('i').and_then(|digits| digits.parse().ok()) {
            Some(width @ 1..) => Self::Integer(width),
            _ if text == "bf16" => Self::Bfloat,
            _ if text == "index" => Self::Index,
            _ => Self::memref(text).unwrap_or_else(|| Self::Other(text.into())),
        }
    }

    fn memref(text: &str) -> Option<Self> {
        let mut parts = text.strip_prefix("memref<")?.strip_suffix('>')?.split('x');
        let element = Self::parse(parts.next_back()?).scalar()?;
        Some(Self::MemRef(parts.map(|extent| extent.parse().ok()).collect::<Option<_>>()?, element))
    }

    /// The shape and the elements of an array that the fabric can hold. A scalar has no axes.
    pub fn array(&self, place: &Place) -> Result<(Vec<Int>, PortType)> {
        let contents = match self {
            Self::MemRef(shape, element) => Some((shape.clone(), *element)),
            _ => self.scalar().map(|element| (Vec::new(), element)),
        };
        contents.filter(|(shape, element)| cgra_tv_core::fabric::is_nest(shape) && element.width() <= 16).ok_or_else(|| {
  let rule = "what is stored or carried by a loop must be i1 to i16 or bf16, in a static shape of 1 to 2^32 elements without a layout";
  Error::unmodelled(place, format!("the type {self} is not supported: {rule}"))
 })
    }

    /// For the types that have a meaning here.
    pub fn scalar(&self) -> Option<PortType> {
        match *self {
            Self::Integer(width @ ..=64) => Some(PortType::Integer(width)),
            Self::Bfloat => Some(PortType::Bfloat),
            Self::Index => Some(PortType::Integer(64)),
            _ => None,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Integer(width) => write!(out, "i{width}"),
            Self::Bfloat => out.write_str("bf16"),
            Self::Index => out.write_str("index"),
            Self::MemRef(shape, element) => {
                out.write_str("memref<")?;
                shape.iter().try_for_each(|extent| write!(out, "{extent}x"))?;
                write!(out, "{element}>")
            }
            Self::Other(text) => out.write_str(text),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Attribute {
    Integer(i64),
    Integers(Vec<i64>),
    String(String),
    Type(Type),
    /// Also dense elements, in row-major order.
    List(Vec<Attribute>),
    Map(Affine),
    /// Holds where all results are at least 0.
    Set(Affine),
    /// As MLIR prints it.
    Other(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Affine {
    pub inputs: usize,
    pub results: Vec<Expr>,
}

impl Affine {
    /// Whether it takes the indices of this nest, and stays within the limits.
    pub fn is_over(&self, extents: &[Int]) -> bool {
        self.inputs == extents.len() && self.results.iter().all(|result| result.fits(&affine::spans(extents)))
    }
}

impl Attribute {
    /// Of an integer or a bfloat16.
    pub fn bits(&self) -> Option<u64> {
        // MLIR prints a float as digits that read back exactly, or else in hexadecimal.
        let number = match self {
            Self::Integer(value) => return Some(*value as u64),
            Self::Other(text) => text.strip_suffix(" : bf16")?,
            _ => return None,
        };
        match number.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            None => number.parse().ok().map(|value| cgra_tv_core::float::round(value).into()),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Value {
    /// Unique in its snapshot.
    pub number: usize,
    pub value_type: Type,
}

/// Where in the user's source something comes from, and its name there.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub name: Option<String>,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub struct Op {
    pub name: String,
    pub operands: Vec<Value>,
    pub results: Vec<Value>,
    pub attributes: Vec<(String, Attribute)>,
    /// Of all its regions.
    pub blocks: Vec<Block>,
    pub origin: Origin,
    /// What its results are called in the file that was parsed.
    pub result_name: String,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub arguments: Vec<(Value, Origin)>,
    pub ops: Vec<Op>,
}

impl Op {
    pub fn place(&self) -> &Place {
        &self.origin.place
    }

    pub fn children(&self) -> impl Iterator<Item = &Op> {
        self.blocks.iter().flat_map(|block| &block.ops)
    }

    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }

    pub fn malformed(&self, attribute: &str, expected: impl fmt::Display) -> Error {
        Error::bad_input(self.place(), format!("{attribute} of {} must be {expected}", self.name))
    }

    pub fn string(&self, name: &str) -> Result<&str> {
        match self.attribute(name) {
            Some(Attribute::String(text)) => Ok(text),
            _ => Err(self.malformed(name, "a string")),
        }
    }

    pub fn integers(&self, name: &str) -> Result<Vec<Int>> {
        match self.attribute(name) {
            Some(Attribute::Integers(numbers)) => Ok(numbers.iter().map(|&number| number.into()).collect()),
            _ => Err(self.malformed(name, "an array of integers")),
        }
    }

    /// Whether the two differ only in locations and in the names of values.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let mut numbers = Default::default();
        self.matches(other, &mut numbers)
    }

    fn matches(&self, other: &Self, numbers: &mut rustc_hash::FxHashMap<usize, usize>) -> bool {
        let values = |op: &Self| {
            let arguments = op.blocks.iter().flat_map(|block| &block.arguments).map(|(value, _)| value);
            op.operands.iter().chain(&op.results).chain(arguments).cloned().collect::<Vec<_>>()
        };
        let sizes =
            |op: &Self| op.blocks.iter().map(|block| (block.arguments.len(), block.ops.len())).collect::<Vec<_>>();
        let outline = |op: &Self| (op.operands.len(), op.results.len(), sizes(op));
        let is_paired = |(a, b): (Value, Value)| {
            a.value_type == b.value_type && *numbers.entry(a.number).or_insert(b.number) == b.number
        };
        (&self.name, &self.attributes, outline(self)) == (&other.name, &other.attributes, outline(other))
            && values(self).into_iter().zip(values(other)).all(is_paired)
            && self.children().zip(other.children()).all(|(a, b)| cgra_tv_core::term::recurse(|| a.matches(b, numbers)))
    }

    pub fn integer(&self, name: &str, range: std::ops::RangeInclusive<i64>) -> Result<i64> {
        match self.attribute(name) {
            Some(Attribute::Integer(value)) if range.contains(value) => Ok(*value),
            _ => Err(self.malformed(name, format!("from {} to {}", range.start(), range.end()))),
        }
    }
}
