//! MLIR's types as plain values, and what each means to a program or to the fabric.

use std::fmt;
use std::sync::Arc;

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::float::Format;
use cgra_tv_ir::netlist::is_nest;
use cgra_tv_ir::program::{Kind, Layout, Scalar, Sort};

pub(crate) const MAX_WIDTH: u32 = 1 << 16;
pub(crate) const MAX_LANES: usize = 1 << 16;
const MAX_VECTOR_BITS: usize = 1 << 24;

#[derive(Clone, PartialEq, Eq)]
pub enum Type {
    /// Signless, and of at least one bit.
    Integer(u32),
    Index,
    Float(Format),
    Vector(Arc<Vector>),
    MemRef(Arc<MemRef>),
    Tensor(Arc<Tensor>),
    /// `!llvm.ptr`, in the default address space.
    Pointer,
    Aggregate(Arc<Aggregate>),
    /// Any type without a meaning here, as MLIR prints it.
    Other(Arc<str>),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Vector {
    pub element: Type,
    /// `None` if it is scalable.
    pub shape: Option<Vec<usize>>,
    pub(crate) printed: String,
}

#[derive(Debug, PartialEq, Eq)]
pub struct MemRef {
    pub element: Type,
    /// `None` if it has no rank, or if an affine map other than the identity lays it out.
    pub layout: Option<Layout>,
    pub space: Option<MemorySpace>,
    pub(crate) printed: String,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Tensor {
    pub element: Type,
    /// `None` if it has no rank. A size that is `None` is dynamic.
    pub sizes: Option<Vec<Option<i64>>>,
    /// As MLIR prints it.
    pub encoding: Option<String>,
    pub(crate) printed: String,
}

/// A struct or an array of the `llvm` dialect.
#[derive(Debug, PartialEq, Eq)]
pub struct Aggregate {
    pub members: Members,
    pub(crate) printed: String,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Members {
    Struct { types: Vec<Type>, is_packed: bool },
    Array { element: Type, count: u64 },
}

#[derive(Debug, PartialEq, Eq)]
pub struct MemorySpace {
    /// Whether it is a number or a name, which changes no value.
    pub is_plain: bool,
    pub printed: String,
}

/// As MLIR prints it. The fingerprints in baselines hash this text, so it must not follow our own representation.
impl fmt::Debug for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl Type {
    pub fn is_memref(&self) -> bool {
        matches!(self, Self::MemRef(_))
    }

    pub fn is_tensor(&self) -> bool {
        matches!(self, Self::Tensor(_))
    }

    /// Of a struct, or of an array that is no longer than a vector may be.
    pub fn members(&self) -> Option<Vec<&Self>> {
        let Self::Aggregate(aggregate) = self else { return None };
        match &aggregate.members {
            Members::Struct { types, .. } => Some(types.iter().collect()),
            Members::Array { element, count } => (*count <= MAX_LANES as u64).then(|| vec![element; *count as usize]),
        }
    }

    /// How many pointers a value of it holds.
    pub(crate) fn pointers(&self) -> usize {
        match self {
            Self::Pointer => 1,
            Self::Aggregate(aggregate) => match &aggregate.members {
                Members::Struct { types, .. } => types.iter().map(Self::pointers).fold(0, usize::saturating_add),
                Members::Array { element, count } => element.pointers().saturating_mul(*count as usize),
            },
            _ => 0,
        }
    }

    pub(crate) fn memory_space(&self) -> Option<&MemorySpace> {
        if let Self::MemRef(memref) = self { memref.space.as_ref() } else { None }
    }

    /// Whether `index` may be a part of it.
    pub(crate) fn may_hold_indices(&self) -> bool {
        match self {
            Self::Vector(vector) => vector.element.may_hold_indices(),
            Self::MemRef(memref) => memref.element.may_hold_indices(),
            Self::Tensor(tensor) => tensor.element.may_hold_indices(),
            Self::Other(printed) => printed.contains("index"),
            scalar => *scalar == Self::Index,
        }
    }

    /// How MLIR prints a type that is no scalar.
    pub(crate) fn printed(&self) -> Option<&str> {
        match self {
            Self::Vector(vector) => Some(&vector.printed),
            Self::MemRef(memref) => Some(&memref.printed),
            Self::Tensor(tensor) => Some(&tensor.printed),
            Self::Pointer => Some("!llvm.ptr"),
            Self::Aggregate(aggregate) => Some(&aggregate.printed),
            Self::Other(printed) => Some(printed),
            _ => None,
        }
    }

    /// Its meaning in a program.
    pub fn sort(&self, place: &Place) -> Result<Sort> {
        self.modelled().ok_or_else(|| Error::unmodelled(place, format!("the type {self} is not supported")))
    }

    fn modelled(&self) -> Option<Sort> {
        match self {
            Self::Vector(vector) => {
                let (element, shape) = (vector.element.element()?, vector.shape.clone()?);
                let lanes = shape.iter().try_fold(1usize, |lanes, &extent| lanes.checked_mul(extent))?;
                let fits = lanes <= MAX_LANES && lanes * element.width() as usize <= MAX_VECTOR_BITS;
                fits.then_some(Sort { kind: Kind::Data, element, shape, layout: None })
            }
            Self::MemRef(memref) if memref.space.as_ref().is_none_or(|space| space.is_plain) => Some(Sort {
                kind: Kind::MemRef,
                element: memref.element.element()?,
                shape: Vec::new(),
                layout: Some(memref.layout.clone()?),
            }),
            Self::Tensor(tensor) if tensor.encoding.as_deref().is_none_or(only_stores) => Some(Sort {
                kind: Kind::Tensor,
                element: tensor.element.element()?,
                shape: Vec::new(),
                layout: Some(Layout { sizes: tensor.sizes.clone()?, strided: None }),
            }),
            Self::Pointer => {
                Some(Sort { kind: Kind::Pointer, element: Scalar::Integer(64), shape: Vec::new(), layout: None })
            }
            _ => Some(Sort { kind: Kind::Data, element: self.element()?, shape: Vec::new(), layout: None }),
        }
    }

    fn element(&self) -> Option<Scalar> {
        match *self {
            Self::Integer(width @ ..=MAX_WIDTH) => Some(Scalar::Integer(width)),
            Self::Index => Some(Scalar::Index),
            Self::Float(format) => Some(Scalar::Float(format)),
            // The ops that take an integer with a sign or a scale read that from its type.
            Self::Other(ref printed) => {
                let stored = printed.strip_prefix("!quant.uniform<i").and_then(|rest| rest.split([':', '<']).next());
                let width = stored.or_else(|| printed.strip_prefix(['s', 'u'])?.strip_prefix('i'))?.parse().ok()?;
                (1..=MAX_WIDTH).contains(&width).then_some(Scalar::Integer(width))
            }
            _ => None,
        }
    }

    /// Its meaning at a port of a kernel.
    pub fn scalar(&self) -> Option<PortType> {
        match *self {
            Self::Integer(width @ ..=64) => Some(PortType::Integer(width)),
            Self::Float(format) if format.name() == "bf16" => Some(PortType::Bfloat),
            Self::Index => Some(PortType::Integer(64)),
            _ => None,
        }
    }

    /// The shape and the elements of an array that the fabric can hold. A scalar has no axes.
    pub fn array(&self, word_bits: u32, place: &Place) -> Result<(Vec<Int>, PortType)> {
        let contents = match self {
            Self::MemRef(memref) => memref.static_shape().zip(memref.element.scalar()),
            _ => self.scalar().map(|element| (Vec::new(), element)),
        };
        let widest = |element: &PortType| if *element == PortType::Bfloat { word_bits } else { u64::BITS };
        contents.filter(|(shape, element)| is_nest(shape) && element.width() <= widest(element)).ok_or_else(|| {
            let types = element_types(word_bits);
            let message = format!(
                "the type {self} is not supported: what is stored or carried by a loop must be {types}, \
                 in a static shape of 1 to 2^32 elements without a layout"
            );
            Error::unmodelled(place, message)
        })
    }
}

/// What an array can hold, for messages. An integer may take several words, and a float may not.
pub(crate) fn element_types(word_bits: u32) -> &'static str {
    if word_bits < PortType::Bfloat.width() { "i1 to i64" } else { "i1 to i64 or bf16" }
}

/// Whether an encoding says how the elements are stored, and nothing of their values.
fn only_stores(encoding: &str) -> bool {
    encoding.starts_with("#sparse_tensor.encoding<")
        && !["Val", "nonunique", "structured", "slice", "Width"].iter().any(|word| encoding.contains(word))
}

impl MemRef {
    /// `None` also if it has strides or a memory space.
    fn static_shape(&self) -> Option<Vec<Int>> {
        let layout = self.layout.as_ref().filter(|layout| layout.strided.is_none() && self.space.is_none())?;
        layout.sizes.iter().map(|size| size.map(Int::from)).collect()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Integer(width) => write!(out, "i{width}"),
            Self::Index => out.write_str("index"),
            Self::Float(format) => out.write_str(format.name()),
            compound => out.write_str(compound.printed().unwrap_or_default()),
        }
    }
}
