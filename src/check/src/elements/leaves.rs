//! Where a trace-back ends: at an element of an array, or at a value that nothing determines.

use std::fmt;

use cgra_tv_ir::affine::{Expr, Int};
use cgra_tv_ir::array::Array;
use cgra_tv_ir::error::Place;
use cgra_tv_ir::netlist::{Bank, Cell, Memory, Rival};
use cgra_tv_ir::term::{Term, Terms, mask};
use indexmap::IndexMap;
use itertools::Itertools;

/// Gives the variables of a cone.
pub trait Leaves<'a> {
    /// The first contents of an array.
    fn element(&mut self, array: usize, position: Expr) -> Term;

    fn undefined(&mut self, cause: Undefined<'a>, width: u32) -> Term;

    /// The low bits of a number that is linear in the indices of the piece.
    fn number(&mut self, value: &Expr, width: u32) -> Term;
}

/// Why a value may be anything. Cycles and addresses are those at the first element of the piece.
#[derive(Clone, Copy)]
pub enum Undefined<'a> {
    /// The first contents of a register after the cell. The cycle is negative.
    Unloaded {
        cell: &'a Cell,
        cycle: Int,
    },
    /// The cell is open, or an idle port.
    Idle {
        cell: &'a Cell,
        cycle: Int,
    },
    /// A registered read port before its first read.
    OutputRegister {
        cell: &'a Cell,
    },
    Unwritten {
        cell: &'a Cell,
        read: BankRead<'a>,
    },
    Conflict(Conflict<'a>),
    /// A source loads an element of this memory that it has not stored.
    NeverStored {
        memory: &'a str,
        place: &'a Place,
    },
    /// The cell's operation does not specify it.
    Unspecified {
        cell: &'a Cell,
        cycle: Int,
    },
    /// The bits that the host drives above a narrow element.
    UpperBits {
        cell: &'a Cell,
        array: usize,
        position: Int,
    },
}

impl Undefined<'_> {
    /// Of the cell or the memory at which it arises.
    pub fn place(&self) -> &Place {
        match self {
            Self::Unloaded { cell, .. }
            | Self::Idle { cell, .. }
            | Self::OutputRegister { cell }
            | Self::Unspecified { cell, .. }
            | Self::UpperBits { cell, .. } => &cell.label.place,
            Self::Unwritten { read: BankRead { memory, .. }, .. } | Self::Conflict(Conflict { memory, .. }) => {
                &memory.label.place
            }
            Self::NeverStored { place, .. } => place,
        }
    }

    /// Whether it is wrong for an output to depend on it, whatever the output should be.
    pub fn is_fault(&self) -> bool {
        !matches!(self, Self::Unspecified { .. } | Self::UpperBits { .. })
    }
}

/// One read of a bank, by the controller `reader`.
#[derive(Clone, Copy)]
pub struct BankRead<'a> {
    pub memory: &'a Memory,
    pub bank: &'a Bank,
    pub reader: &'a str,
    /// After wrapping.
    pub word: Int,
    pub cycle: Int,
}

/// Two controllers that share a port fire together.
#[derive(Clone, Copy)]
pub struct Conflict<'a> {
    pub memory: &'a Memory,
    pub rivals: &'a [Rival; 2],
    pub cycle: Int,
}

impl fmt::Display for Conflict<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { memory, rivals: [first, second], cycle } = self;
        let (first, second, memory) = (&first.name, &second.name, &memory.label.text);
        write!(out, "a port conflict: {first} and {second} of {memory} both fire in cycle {cycle}")
    }
}

/// A word that was never read, because a wrapped address took its place before `read` came for it.
#[derive(Clone, Copy)]
pub struct Overwrite<'a> {
    pub read: BankRead<'a>,
    pub written: Int,
    pub overwritten: Int,
}

pub struct Unknown<'a> {
    pub term: Term,
    pub cause: Undefined<'a>,
}

/// The leaves of a proof. Elements are one variable only if their positions are the same all over the piece, and whatever
/// is not shown to be determined is a variable of its own.
pub(super) struct Variables<'a, 't> {
    pub terms: &'t Terms,
    pub arrays: &'t [Array],
    pub elements: IndexMap<(usize, Expr), Term>,
    pub unknowns: Vec<Unknown<'a>>,
    /// Of the piece.
    pub extents: &'t [Int],
    /// The indices of the piece that are used as values, by axis.
    pub indices: IndexMap<usize, Term>,
}

impl<'t> Variables<'_, 't> {
    pub fn new(terms: &'t Terms, arrays: &'t [Array], extents: &'t [Int]) -> Self {
        let (elements, unknowns, indices) = Default::default();
        Self { terms, arrays, elements, unknowns, extents, indices }
    }

    /// The variables of the inputs, each with its array and its position, at the first element of the piece.
    pub fn positions(&self) -> Vec<(usize, Int, Term)> {
        self.elements.iter().map(|((array, position), &term)| (*array, position.offset(), term)).sorted().collect()
    }

    /// Whether the indices are inside the piece.
    pub fn is_inside(&self) -> Term {
        let (t, last) = (self.terms, |axis: usize| self.extents[axis] as u64 - 1);
        t.all(self.indices.iter().map(|(&axis, &index)| t.at_most(false, index, t.number_like(index, last(axis)))))
    }
}

impl<'a> Leaves<'a> for Variables<'a, '_> {
    fn element(&mut self, array: usize, position: Expr) -> Term {
        let width = self.arrays[array].element.width();
        *self.elements.entry((array, position)).or_insert_with(|| self.terms.variable(width))
    }

    fn undefined(&mut self, cause: Undefined<'a>, width: u32) -> Term {
        let term = self.terms.variable(width);
        self.unknowns.push(Unknown { term, cause });
        term
    }

    fn number(&mut self, value: &Expr, width: u32) -> Term {
        assert!(value.is_linear());
        let t = self.terms;
        let constant = |number: Int| t.number(width, number as u64 & mask(width));
        let axes = (0..self.extents.len()).filter(|&axis| value.uses(axis));
        axes.fold(constant(value.offset()), |sum, axis| {
            let bits = (self.extents[axis] - 1).ilog2() + 1;
            let index = *self.indices.entry(axis).or_insert_with(|| t.variable(bits));
            let word = if bits < width { t.zext(index, width) } else { t.slice(index, 0, width) };
            t.add(sum, t.mul(constant(value.coefficient(axis)), word))
        })
    }
}
