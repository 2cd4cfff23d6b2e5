//! A whole design: ports with schedules, logic, and memories, joined by links that only take time.

use cgra_tv_fabric::Sequence;
use cgra_tv_fabric::frame::{Array, Function};
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Place};

use super::Memory;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    pub cell: usize,
    pub delay: Int,
    /// How much of the delay the route added.
    pub added: Int,
}

/// One lane of an array. A value of the sequence is a position in the array.
#[derive(Clone)]
pub struct Port {
    pub array: usize,
    pub sequence: Sequence,
    pub label: Label,
}

pub enum Role {
    /// Any value, in each cycle anew.
    Open,
    Input(Port),
    /// A pin without a link has no effect.
    Logic(Function, Vec<Option<Link>>),
    /// A memory's output. While it is idle it shows the memory that is chained to it, or else anything.
    Read {
        memory: usize,
        port: usize,
        chained: Option<Link>,
    },
    /// 1 in the cycles of the sequence.
    Pulse(Sequence),
}

pub struct Cell {
    pub role: Role,
    pub width: u32,
    pub label: Label,
}

/// A rule that is broken whatever the design computes.
#[derive(Clone)]
pub struct Fault {
    pub rule: String,
    pub at: Label,
    /// The array, position and cycle of an output element that it concerns.
    pub element: Option<(usize, Int, Int)>,
}

#[derive(Default)]
pub struct Design {
    pub(crate) place: Place,
    /// The inputs, then the outputs. Each ends at the last position that a port names.
    pub(crate) arrays: Vec<Array>,
    pub(crate) cells: Vec<Cell>,
    pub(crate) memories: Vec<Memory>,
    pub(crate) outputs: Vec<(Port, Link)>,
    pub(crate) faults: Vec<Fault>,
    /// Whether an area-reduced memory tile would copy to its SRAM in other cycles than the loops say.
    pub(crate) has_moved_copies: bool,
    /// Why it is not known to mean this on every revision of the hardware. It can then be refuted, but not proved.
    pub(crate) doubt: Option<Error>,
    /// How its ports were read.
    pub(crate) notes: Vec<String>,
}

impl Design {
    pub fn arrays(&self) -> &[Array] {
        &self.arrays
    }

    /// `problem` continues a sentence that begins with the part `name` of the tile `at`.
    pub(crate) fn withhold_proof(&mut self, name: &str, at: &Label, problem: Option<impl std::fmt::Display>) {
        if let Some(problem) = problem {
            self.doubt.get_or_insert_with(|| Error::unmodelled(&at.place, format!("{name} of {} {problem}", at.text)));
        }
    }

    pub(crate) fn note(&mut self, text: impl Into<String>) {
        let text = text.into();
        if !self.notes.contains(&text) {
            self.notes.push(text);
        }
    }
}
