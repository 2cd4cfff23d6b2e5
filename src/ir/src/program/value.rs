//! What a name of the program stands for, and the condition under which an op runs.

use std::rc::Rc;

use itertools::Itertools;

use super::{BufferId, Pointer, Scalar, Tensor};
use crate::term::{Term, Terms};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Signal {
    pub value: Term,
    /// The bit that is 1 where the value is poison.
    pub poison: Term,
}

impl Signal {
    /// Two new variables.
    pub fn any(t: &Terms, width: u32) -> Self {
        Self { value: t.variable(width), poison: t.variable(1) }
    }
}

#[derive(Clone, PartialEq)]
pub enum Value {
    /// The lanes of a vector, or one scalar.
    Data(Rc<[Signal]>),
    View(Rc<View>),
    Tensor(Rc<Tensor>),
    Pointer(Rc<Pointer>),
    /// The members of a struct or an array.
    Aggregate(Rc<[Value]>),
    /// On a path that is not followed.
    Absent,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    /// The caller's: arbitrary at first, and seen at the end. Both programs have it under one number.
    Shared,
    /// Poison at first.
    Local,
    /// A constant, which the reader looks up itself.
    Table,
    /// It stands for one of several others, to which the reader passes each access on.
    Chosen,
}

#[derive(Clone, PartialEq)]
pub struct Buffer {
    pub number: BufferId,
    pub name: String,
    pub element: Scalar,
    pub sizes: Vec<Term>,
    pub contents: Contents,
    /// How many addresses it has, if that is known.
    pub length: Option<Term>,
    pub is_dense: bool,
}

#[derive(Clone, PartialEq)]
pub struct View {
    pub buffer: Rc<Buffer>,
    pub offset: Term,
    pub sizes: Vec<Term>,
    pub strides: Vec<Term>,
    pub poison: Term,
    /// Whether its subscripts are the buffer's.
    pub is_whole: bool,
    /// Whether all its elements are known to lie in the buffer.
    pub is_inside: bool,
}

pub struct Cell<'a> {
    pub buffer: &'a Rc<Buffer>,
    pub address: Term,
    /// Where the view is the whole buffer.
    pub subscripts: Option<&'a [Term]>,
}

impl View {
    pub fn dense(t: &Terms, mut buffer: Buffer) -> Self {
        let (strides, length) = dense_strides(t, &buffer.sizes);
        buffer.length = Some(length);
        Self {
            offset: t.number(64, 0),
            sizes: buffer.sizes.clone(),
            strides,
            poison: t.truth(false),
            is_whole: true,
            is_inside: true,
            buffer: buffer.into(),
        }
    }

    pub fn address(&self, t: &Terms, subscripts: &[Term]) -> Term {
        subscripts
            .iter()
            .zip(&self.strides)
            .fold(self.offset, |sum, (&index, &stride)| plus(t, sum, times(t, index, stride)))
    }
}

pub fn plus(t: &Terms, a: Term, b: Term) -> Term {
    [(a, b), (b, a)]
        .into_iter()
        .find(|&(zero, _)| t.as_number(zero) == Some(0))
        .map_or_else(|| t.add(a, b), |(_, other)| other)
}

pub fn times(t: &Terms, a: Term, b: Term) -> Term {
    let known = |(factor, other): (Term, Term)| {
        t.as_number(factor).and_then(|number| [factor, other].get(number as usize).copied())
    };
    known((a, b)).or_else(|| known((b, a))).unwrap_or_else(|| t.mul(a, b))
}

/// The row-major strides, and the number of elements.
pub fn dense_strides(t: &Terms, sizes: &[Term]) -> (Vec<Term>, Term) {
    let mut length = t.number(64, 1);
    let stride = |&size: &Term| {
        let longer = times(t, length, size);
        std::mem::replace(&mut length, longer)
    };
    let strides = sizes.iter().rev().map(stride).collect_vec();
    (strides.into_iter().rev().collect(), length)
}

pub fn defined(t: &Terms, value: Term) -> Signal {
    Signal { value, poison: t.truth(false) }
}

pub fn either(t: &Terms, condition: Term, then: Signal, otherwise: Signal) -> Signal {
    Signal {
        value: t.ite(condition, then.value, otherwise.value),
        poison: t.ite(condition, then.poison, otherwise.poison),
    }
}

/// The lanes of all of `values`, in order.
pub fn scalars(values: &[Value]) -> Vec<Signal> {
    values.iter().flat_map(Value::lanes).copied().collect()
}

impl From<Signal> for Value {
    fn from(signal: Signal) -> Self {
        Self::Data([signal].into())
    }
}

impl Value {
    /// Only a scalar and a vector have any.
    pub fn lanes(&self) -> &[Signal] {
        if let Self::Data(lanes) = self { lanes } else { &[] }
    }

    /// What a loop may change of it. The rest is its frame.
    pub fn words(&self) -> Vec<Signal> {
        match self {
            Self::Data(lanes) => lanes.to_vec(),
            Self::Pointer(pointer) => pointer.words(),
            Self::Aggregate(members) => members.iter().flat_map(Self::words).collect(),
            Self::View(_) | Self::Tensor(_) | Self::Absent => Vec::new(),
        }
    }

    /// With the next of `words` in place of its own.
    #[must_use]
    pub fn with_words(&self, words: &mut dyn Iterator<Item = Signal>) -> Self {
        match self {
            Self::Data(lanes) => Self::Data(words.take(lanes.len()).collect()),
            Self::Pointer(pointer) => Self::Pointer(pointer.with_words(words).into()),
            Self::Aggregate(members) => {
                Self::Aggregate(members.iter().map(|member| member.with_words(words)).collect())
            }
            Self::View(_) | Self::Tensor(_) | Self::Absent => self.clone(),
        }
    }

    /// Whether the two differ in nothing but their words.
    pub fn has_frame_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Data(a), Self::Data(b)) => a.len() == b.len(),
            (Self::Pointer(a), Self::Pointer(b)) => a.has_frame_of(b),
            (Self::Aggregate(a), Self::Aggregate(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.has_frame_of(b))
            }
            _ => self == other,
        }
    }

    /// `None` for views of two buffers.
    pub fn either(t: &Terms, condition: Term, then: &Self, otherwise: &Self) -> Option<Self> {
        let words = |a: &[Term], b: &[Term]| a.iter().zip(b).map(|(&a, &b)| t.ite(condition, a, b)).collect();
        Some(match (then, otherwise, t.as_number(condition)) {
            (Self::Absent, only, _) | (only, Self::Absent, _) | (only, _, Some(1)) | (_, only, Some(_)) => only.clone(),
            (Self::Data(a), Self::Data(b), _) => {
                Self::Data(a.iter().zip(b.iter()).map(|(&a, &b)| either(t, condition, a, b)).collect())
            }
            (Self::View(a), Self::View(b), _) if a.buffer.number == b.buffer.number => Self::View(Rc::new(View {
                buffer: a.buffer.clone(),
                offset: t.ite(condition, a.offset, b.offset),
                sizes: words(&a.sizes, &b.sizes),
                strides: words(&a.strides, &b.strides),
                poison: t.ite(condition, a.poison, b.poison),
                is_whole: a == b && a.is_whole,
                is_inside: a.is_inside && b.is_inside,
            })),
            (Self::Tensor(a), Self::Tensor(b), _) => Self::Tensor(Tensor::either(t, condition, a, b)?.into()),
            (Self::Pointer(a), Self::Pointer(b), _) => Self::Pointer(Pointer::either(t, condition, a, b).into()),
            (Self::Aggregate(a), Self::Aggregate(b), _) => Self::Aggregate(
                a.iter().zip(b.iter()).map(|(a, b)| Self::either(t, condition, a, b)).collect::<Option<_>>()?,
            ),
            _ => return None,
        })
    }
}

/// All its literals hold. Those of outer regions come first.
#[derive(Clone)]
pub struct Guard {
    pub literals: Vec<Term>,
    pub holds: Term,
}

impl Guard {
    pub fn always(t: &Terms) -> Self {
        Self { literals: Vec::new(), holds: t.truth(true) }
    }

    pub fn and(&self, t: &Terms, literal: Term) -> Self {
        if t.as_number(literal) == Some(1) {
            return self.clone();
        }
        Self { literals: [&self.literals[..], &[literal]].concat(), holds: t.and(self.holds, literal) }
    }

    pub fn is_never(&self, t: &Terms) -> bool {
        t.as_number(self.holds) == Some(0)
    }

    /// The guard that holds where either does, and the bit that then tells that it is this one. The two must be disjoint.
    pub fn or(&self, t: &Terms, other: &Self) -> (Self, Term) {
        let shared = self.literals.iter().zip(&other.literals).take_while(|(a, b)| a == b).count();
        let [ours, theirs] = [self, other].map(|guard| t.all(guard.literals[shared..].iter().copied()));
        let common =
            Self { literals: self.literals[..shared].into(), holds: t.all(self.literals[..shared].iter().copied()) };
        let are_opposite = t.not(ours) == theirs || t.not(theirs) == ours;
        (if are_opposite { common } else { common.and(t, t.or(ours, theirs)) }, ours)
    }
}
