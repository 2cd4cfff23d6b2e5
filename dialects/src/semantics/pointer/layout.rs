//! How types lie in memory: pointers have 8 bytes, and each scalar and vector is aligned to its size.
//!
//! `attributes::modules` refuses a module that states another layout.

use cgra_tv_ir::error::Place;
use cgra_tv_ir::program::{Kind, Scalar, Value};

use crate::ir::{Attribute, Op, Type};
use crate::types::{MAX_LANES, Members};

/// No object has more bytes.
const MAX_BYTES: u64 = 1 << 56;
/// How `getelementptr` marks an index that is an operand.
const DYNAMIC: i128 = i32::MIN as i128;

/// A part of a value that is not taken apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leaf {
    Scalar(Scalar),
    Pointer,
}

impl Leaf {
    /// How many it reads or writes.
    pub fn bytes(self) -> u64 {
        if let Self::Scalar(scalar) = self { scalar.width().div_ceil(8).into() } else { 8 }
    }
}

/// From one element of an array to the next.
pub fn bytes_of(scalar: Scalar) -> u64 {
    Leaf::Scalar(scalar).bytes().next_power_of_two()
}

#[derive(Clone, Copy)]
pub struct Size {
    /// With its padding.
    pub bytes: u64,
    pub alignment: u64,
}

/// The element and the number of lanes of a scalar, or of a vector whose lanes are whole bytes.
pub fn lanes_of(given: &Type) -> Option<(Scalar, u64)> {
    let sort = given.sort(&Place::default()).ok().filter(|sort| sort.kind == Kind::Data && sort.shape.len() <= 1)?;
    (sort.shape.is_empty() || sort.element.width().is_multiple_of(8)).then(|| (sort.element, sort.lanes() as u64))
}

pub fn size_of(given: &Type) -> Option<Size> {
    let size = match given {
        Type::Pointer => Size { bytes: 8, alignment: 8 },
        Type::Aggregate(aggregate) => match &aggregate.members {
            Members::Struct { types, is_packed } => fields(types, *is_packed)?.1,
            Members::Array { element, count } => {
                let one = size_of(element)?;
                Size { bytes: one.bytes.checked_mul(*count)?, ..one }
            }
        },
        Type::Vector(_) => {
            let (element, lanes) = lanes_of(given)?;
            let bytes = (Leaf::Scalar(element).bytes() * lanes).next_power_of_two();
            Size { bytes, alignment: bytes }
        }
        _ => {
            // Targets disagree on the size of a wider integer.
            let bytes = Some(bytes_of(lanes_of(given)?.0)).filter(|&bytes| bytes <= 16)?;
            Size { bytes, alignment: bytes }
        }
    };
    (size.bytes < MAX_BYTES).then_some(size)
}

/// The offset of each member of a struct, and the size of all.
fn fields(types: &[Type], is_packed: bool) -> Option<(Vec<u64>, Size)> {
    let (mut offsets, mut end, mut alignment) = (Vec::new(), 0_u64, 1);
    for member in types {
        let size = size_of(member)?;
        let own = if is_packed { 1 } else { size.alignment };
        let start = end.next_multiple_of(own);
        // Targets disagree on whether an integer of 128 bits is aligned to 8 bytes or to 16.
        if matches!(member, Type::Integer(65..)) && !is_packed && start != end.next_multiple_of(8) {
            return None;
        }
        offsets.push(start);
        (end, alignment) = (Some(start + size.bytes).filter(|&end| end < MAX_BYTES)?, alignment.max(own));
    }
    Some((offsets, Size { bytes: end.next_multiple_of(alignment), alignment }))
}

/// The scalar that an array is made of, however deep.
pub fn scalar_in(given: &Type) -> Option<Scalar> {
    match given {
        Type::Aggregate(aggregate) if let Members::Array { element, .. } = &aggregate.members => scalar_in(element),
        _ => lanes_of(given).map(|(element, _)| element),
    }
}

/// With their offsets, in order.
pub fn leaves(given: &Type) -> Option<Vec<(u64, Leaf)>> {
    let mut all = Vec::new();
    is_small(given).then(|| add_leaves(given, 0, &mut all))?.map(|()| all)
}

/// The bytes of an aggregate that none of its `leaves` covers, as aligned integers.
pub fn padding(given: &Type, leaves: &[(u64, Leaf)]) -> Vec<(u64, Leaf)> {
    let Some(size) = size_of(given).filter(|_| matches!(given, Type::Aggregate(_))) else { return Vec::new() };
    let (mut gaps, mut end) = (Vec::new(), 0_u64);
    for (start, bytes) in leaves.iter().map(|&(at, leaf)| (at, leaf.bytes())).chain([(size.bytes, 0)]) {
        while end < start {
            let step = 1_u32 << end.trailing_zeros().min((start - end).ilog2()).min(3);
            gaps.push((end, Leaf::Scalar(Scalar::Integer(8 * step))));
            end += u64::from(step);
        }
        end = start + bytes;
    }
    gaps
}

/// Whether a value of it has no more parts than a vector may have lanes.
pub fn is_small(given: &Type) -> bool {
    parts(given) <= MAX_LANES as u64
}

fn parts(given: &Type) -> u64 {
    match given {
        Type::Aggregate(aggregate) => match &aggregate.members {
            Members::Struct { types, .. } => types.iter().map(parts).fold(1, u64::saturating_add),
            Members::Array { element, count } => parts(element).saturating_mul(*count).max(1),
        },
        _ => given.sort(&Place::default()).map_or(1, |sort| sort.lanes() as u64),
    }
}

fn add_leaves(given: &Type, start: u64, all: &mut Vec<(u64, Leaf)>) -> Option<()> {
    match given {
        Type::Pointer => all.push((start, Leaf::Pointer)),
        Type::Aggregate(aggregate) => match &aggregate.members {
            Members::Struct { types, is_packed } => {
                for (member, offset) in types.iter().zip(fields(types, *is_packed)?.0) {
                    add_leaves(member, start + offset, all)?;
                }
            }
            Members::Array { element, count } => {
                let stride = size_of(element)?.bytes;
                (0..*count).try_for_each(|position| add_leaves(element, start + position * stride, all))?;
            }
        },
        _ => {
            let (element, lanes) = lanes_of(given)?;
            let leaf = Leaf::Scalar(element);
            all.extend((0..lanes).map(|lane| (start + lane * leaf.bytes(), leaf)));
        }
    }
    Some(())
}

/// A value for each leaf.
pub fn taken_apart(value: &Value) -> Vec<Value> {
    match value {
        Value::Aggregate(members) => members.iter().flat_map(taken_apart).collect(),
        Value::Data(lanes) => lanes.iter().map(|&lane| lane.into()).collect(),
        _ => vec![value.clone()],
    }
}

/// From the next of `leaves`.
pub fn assembled(given: &Type, leaves: &mut dyn Iterator<Item = Value>) -> Option<Value> {
    match given {
        Type::Aggregate(_) => given
            .members()?
            .into_iter()
            .map(|member| assembled(member, leaves))
            .collect::<Option<_>>()
            .map(Value::Aggregate),
        Type::Vector(_) => {
            let lanes = 0..given.sort(&Place::default()).ok()?.lanes();
            lanes.map(|_| leaves.next()?.lanes().first().copied()).collect::<Option<_>>().map(Value::Data)
        }
        _ => leaves.next(),
    }
}

#[derive(Clone, Copy)]
pub enum Index {
    Constant(i64),
    /// By its position among all the operands.
    Operand(usize),
}

/// What each index of a `getelementptr` is multiplied by, in bytes. A member of a struct is so many single bytes.
pub fn steps(op: &Op) -> Option<Vec<(Index, u64)>> {
    let Some(Attribute::Type(first)) = op.attribute("elem_type") else { return None };
    let (mut inside, mut steps, mut operands) = (first, Vec::new(), 1..op.operands.len());
    for raw in op.integers("rawConstantIndices").ok()? {
        let index = if raw == DYNAMIC { Index::Operand(operands.next()?) } else { Index::Constant(raw as i64) };
        match inside {
            _ if steps.is_empty() => {}
            Type::Vector(vector) if lanes_of(inside)?.0.width().is_power_of_two() => inside = &vector.element,
            Type::Aggregate(aggregate) => match &aggregate.members {
                Members::Array { element, .. } => inside = element,
                Members::Struct { types, is_packed } => {
                    let position = usize::try_from(raw).ok()?;
                    inside = types.get(position)?;
                    steps.push((Index::Constant(fields(types, *is_packed)?.0[position] as i64), 1));
                    continue;
                }
            },
            _ => return None,
        }
        steps.push((index, size_of(inside)?.bytes));
    }
    Some(steps)
}

/// The promises of a `getelementptr`.
#[derive(Clone, Copy, Default)]
pub struct Flags {
    pub inbounds: bool,
    pub nusw: bool,
    pub nuw: bool,
}

impl Flags {
    pub fn of(op: &Op) -> Self {
        let bits = op.attribute("noWrapFlags").and_then(Attribute::bits).unwrap_or(0);
        Self { inbounds: bits & 1 != 0, nusw: bits & 3 != 0, nuw: bits & 4 != 0 }
    }
}
