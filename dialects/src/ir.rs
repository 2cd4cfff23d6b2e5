//! MLIR as plain values.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use cgra_tv_ir::affine::{self, Expr, Int};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::term::Bits;

use crate::identity::Spelling;
use crate::symbols::{SymbolTable, reached};
use crate::types::MAX_LANES;

pub use crate::elements::Elements;
pub use crate::types::Type;

#[derive(Clone, Debug, PartialEq)]
pub enum Attribute {
    Integer(i64),
    /// A float, or an integer that is wide or has a sign.
    Bits(Bits, Type),
    Integers(Vec<i64>),
    String(String),
    Type(Type),
    List(Vec<Attribute>),
    Dictionary(Vec<(String, Attribute)>),
    /// A dense, sparse or resource constant of numbers.
    Elements(Arc<Elements>),
    Map(Affine),
    /// Holds where all results are at least 0.
    Set(Affine),
    /// A map or a set that is not affine, or past the limits.
    SemiAffine(Written),
    /// As MLIR prints it.
    Other(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Affine {
    pub inputs: usize,
    pub results: Vec<Expr>,
    pub written: Written,
}

/// The results of a map, or the constraints of a set, with their intermediate values.
#[derive(Clone, Debug, PartialEq)]
pub struct Written {
    pub inputs: usize,
    pub formulas: Vec<Formula>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Formula {
    Input(usize),
    Constant(i64),
    Binary(Operator, Box<[Formula; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Mul,
    Mod,
    FloorDiv,
    CeilDiv,
    Equal,
    AtLeast,
}

impl Affine {
    /// Whether it takes the indices of this nest, and stays within the limits.
    pub fn is_over(&self, extents: &[Int]) -> bool {
        self.inputs == extents.len() && self.results.iter().all(|result| result.fits(&affine::spans(extents)))
    }
}

impl Attribute {
    /// Of a list, or of a constant that a vector can hold, in row-major order.
    pub fn items(&self) -> Option<Cow<'_, [Self]>> {
        match self {
            Self::List(items) => Some(items.into()),
            Self::Elements(elements) if elements.count() <= MAX_LANES as u64 => {
                Some((0..elements.count()).map(|position| elements.item(position)).collect())
            }
            _ => None,
        }
    }

    pub fn is_unit(&self) -> bool {
        matches!(self, Self::Other(text) if text == "unit")
    }

    /// Of a number of at most 64 bits.
    pub fn bits(&self) -> Option<u64> {
        match self {
            Self::Integer(value) => Some(*value as u64),
            Self::Bits(bits, _) if bits.width() <= 64 => Some(bits.low_u64()),
            _ => None,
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

#[derive(Clone, Debug, Default)]
pub struct Op {
    pub name: String,
    pub operands: Vec<Value>,
    pub results: Vec<Value>,
    /// With its properties.
    pub attributes: Vec<(String, Attribute)>,
    /// One for each attribute.
    pub(crate) spellings: Vec<Arc<Spelling>>,
    /// The empty ones too.
    pub(crate) regions: usize,
    /// Of all its regions.
    pub blocks: Vec<Block>,
    pub origin: Origin,
    /// What its first result is called in the file that was parsed.
    pub result_name: String,
    /// And the others, where each has a name of its own.
    pub further_names: Vec<String>,
    /// Positions among the blocks of its region.
    pub successors: Vec<usize>,
    /// A function or a global as MLIR prints it.
    pub printed: Option<Arc<str>>,
    /// For a function, a `memref.get_global` or a nested module, the module that holds it.
    pub scope: Option<Arc<Op>>,
    /// For a structured op of `linalg`, the op that its name and attributes define. That has the attribute `maps`, and a
    /// body only if this op's is written otherwise.
    pub definition: Option<Arc<Op>>,
    /// For a module that is a scope.
    pub(crate) symbols: Option<Arc<SymbolTable>>,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub arguments: Vec<(Value, Origin)>,
    pub ops: Vec<Op>,
    pub region: usize,
}

impl Op {
    /// With no attributes and no regions.
    pub fn new(name: &str, operands: Vec<Value>, results: Vec<Value>, origin: &Origin) -> Self {
        Self { name: name.into(), operands, results, origin: origin.clone(), ..Self::default() }
    }

    pub fn name_of_result(&self, position: usize) -> String {
        match position.checked_sub(1).map(|further| self.further_names.get(further)) {
            Some(Some(name)) => name.clone(),
            _ if self.results.len() > 1 + self.further_names.len() => format!("{}#{position}", self.result_name),
            _ => self.result_name.clone(),
        }
    }

    pub fn place(&self) -> &Place {
        &self.origin.place
    }

    pub fn children(&self) -> impl Iterator<Item = &Op> {
        self.blocks.iter().flat_map(|block| &block.ops)
    }

    /// Itself, and all ops inside it.
    pub fn walk(&self) -> impl Iterator<Item = &Op> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|op| pending.extend(op.children())))
    }

    /// A function, and all the symbols that it uses.
    pub fn with_symbols(&self) -> impl Iterator<Item = &Op> {
        [self].into_iter().chain(self.scope.iter().flat_map(|module| reached(self, module).into_values()))
    }

    /// The ops of a function, and of all that it uses.
    pub fn all_ops(&self) -> impl Iterator<Item = &Op> {
        self.with_symbols().flat_map(Op::walk)
    }

    /// Of a function.
    pub fn argument_types(&self) -> Vec<&Type> {
        self.blocks.iter().take(1).flat_map(|entry| &entry.arguments).map(|(value, _)| &value.value_type).collect()
    }

    /// Of a function, by what it returns.
    pub fn result_types(&self) -> Vec<&Type> {
        let end = self.children().find(|op| op.name.ends_with(".return"));
        end.into_iter().flat_map(|end| &end.operands).map(|result| &result.value_type).collect()
    }

    pub fn is_parallel_loop(&self) -> bool {
        self.name.ends_with(".parallel") || self.name == "scf.forall"
    }

    pub fn written(&self, name: &str) -> Result<&Written> {
        match self.attribute(name) {
            Some(
                Attribute::Map(Affine { written, .. })
                | Attribute::Set(Affine { written, .. })
                | Attribute::SemiAffine(written),
            ) => Ok(written),
            _ => Err(self.malformed(name, "an affine map or set")),
        }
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

    /// The attributes of one argument or result of a function or a call. `list` is `arg_attrs` or `res_attrs`.
    pub fn parameter_attributes(&self, list: &str, position: usize) -> &[(String, Attribute)] {
        match self.attribute(list) {
            Some(Attribute::List(all)) if let Some(Attribute::Dictionary(entries)) = all.get(position) => entries,
            _ => &[],
        }
    }

    pub fn parameter_attribute(&self, list: &str, position: usize, name: &str) -> Option<&Attribute> {
        self.parameter_attributes(list, position).iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }

    pub fn integer(&self, name: &str, range: std::ops::RangeInclusive<i64>) -> Result<i64> {
        match self.attribute(name) {
            Some(Attribute::Integer(value)) if range.contains(value) => Ok(*value),
            _ => Err(self.malformed(name, format!("from {} to {}", range.start(), range.end()))),
        }
    }
}
