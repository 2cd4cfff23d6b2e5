//! Where a trace-back ends: at an element of an array, or at a value that nothing determines.

use std::fmt;

use cgra_tv_ir::affine::{Expr, Int};
use cgra_tv_ir::array::Array;
use cgra_tv_ir::error::Place;
use cgra_tv_ir::netlist::{Bank, Cell, Memory, Rival};
use cgra_tv_ir::term::{Term, Terms};
use indexmap::IndexMap;

/// Gives the variables of a cone.
pub trait Leaves<'a> {
    /// The first contents of an array.
    fn element(&mut self, array: usize, position: Expr) -> Term;

    fn undefined(&mut self, cause: Undefined<'a>, width: u32) -> Term;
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
}
