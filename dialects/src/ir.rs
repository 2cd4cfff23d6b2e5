//! MLIR as plain values.

use std::fmt;

use cgra_tv_core::circuit::PortType;
use cgra_tv_core::error::{Error, Place, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    /// Signless.
    Integer(u32),
    Bfloat,
    Other(String),
}

impl Type {
    pub(crate) fn parse(text: &str) -> Self {
        match text.strip_prefix('i').and_then(|digits| digits.parse().ok()) {
            Some(width @ 1..) => Self::Integer(width),
            _ if text == "bf16" => Self::Bfloat,
            _ => Self::Other(text.into()),
        }
    }

    /// For the types that have a meaning here.
    pub fn scalar(&self) -> Option<PortType> {
        match *self {
            Self::Integer(width @ ..=64) => Some(PortType::Integer(width)),
            Self::Bfloat => Some(PortType::Bfloat),
            _ => None,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Integer(width) => write!(out, "i{width}"),
            Self::Bfloat => out.write_str("bf16"),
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
    List(Vec<Attribute>),
    /// As MLIR prints it.
    Other(String),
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

    pub fn integer(&self, name: &str, range: std::ops::RangeInclusive<i64>) -> Result<i64> {
        match self.attribute(name) {
            Some(Attribute::Integer(value)) if range.contains(value) => Ok(*value),
            _ => Err(self.malformed(name, format!("from {} to {}", range.start(), range.end()))),
        }
    }
}
