//! Statically scheduled hardware: cells, links that only take time, and memories, with an affine schedule on every port.
//!
//! Our designs from the memory stage on, our bitstreams and AHA's static designs are all read into this one model. Tracks,
//! multiplexers and registers become the delays of links, and controllers become their closed forms.

mod contents;
mod function;
mod kernels;
mod memory;
mod noise;
mod sequence;
mod simulate;

use index_vec::IndexVec;
use serde::{Deserialize, Serialize};

use crate::affine::Int;
use crate::array::Array;
use crate::circuit::{Label, PortType};
use crate::error::{Error, Place};

pub use contents::{Contents, Counter};
pub use function::{Function, table_index};
pub use kernels::{KernelPort, Kernels};
pub use memory::{Bank, BankId, Memory, MemoryId, PastWrite, ReadPort, Rival, Source, TwoPort, WritePort};
pub use noise::noise;
pub use sequence::{Firings, Linear, MAX_ITERATIONS, MAX_LEVELS, Sequence, is_nest};

index_vec::define_index_type! {
    pub struct CellId = u32;
}

/// Only what the outputs depend on, and the inputs.
#[derive(Default)]
pub struct ScheduledNetlist {
    pub arrays: Vec<Array>,
    pub place: Place,
    /// The width of the ports that carry arrays, and of the words of memories.
    pub word_bits: u32,
    /// Whether the host may drive anything above a narrow element, and need not drive zeros.
    pub ignores_upper_bits: bool,
    /// The output ports are in the order in which the host serves them within a cycle.
    pub cells: IndexVec<CellId, Cell>,
    pub memories: IndexVec<MemoryId, Memory>,
    pub faults: Vec<Fault>,
    /// Why the hardware is not known to do just this. The netlist can then be refuted, but not proved.
    pub caveat: Option<Error>,
    /// How its ports were read.
    pub notes: Vec<String>,
}

pub struct Cell {
    pub role: Role,
    pub width: u32,
    /// One for each pin, and `None` where it has no effect.
    pub links: Vec<Option<Link>>,
    pub label: Label,
}

#[derive(Clone)]
pub enum Role {
    /// Any value, in each cycle anew.
    Open,
    Input(Stream),
    Output(Stream),
    Logic(Function),
    /// One of a memory's read ports. While the port is idle the cell shows its link, if it has one.
    Read {
        memory: MemoryId,
        port: usize,
    },
    /// 1 in the cycles of the sequence.
    Pulse(Sequence),
    /// Shows the value that it will next fire with: the low bits as a word, or as a bit whether it is at least 0.
    Generator(Sequence),
}

/// What `cell` showed `delay` cycles ago. Before cycle 0 that is anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    pub cell: CellId,
    pub delay: Int,
    /// How much of the delay a route added to the design that it was given, where a reader knows both.
    pub added: Int,
}

/// The elements of an array that pass a port, and when. A value of the sequence is a position in row-major order.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Transfer {
    pub array: usize,
    pub sequence: Sequence,
}

/// A port of the host, or of a kernel.
#[derive(Clone)]
pub struct Stream {
    pub name: String,
    pub port_type: PortType,
    /// When a kernel's first sample passes.
    pub cycle: Int,
    /// A kernel's port has none. Its cycles include the port's own.
    pub transfer: Option<Transfer>,
}

/// A rule that is broken whatever the netlist computes.
#[derive(Clone)]
pub struct Fault {
    pub rule: String,
    pub at: Label,
    pub element: Option<OutputElement>,
}

/// An element of an output, and the cycle in which it leaves.
#[derive(Clone, Copy)]
pub struct OutputElement {
    pub array: usize,
    pub position: Int,
    pub cycle: Int,
}

impl Link {
    pub fn to(cell: CellId, delay: Int) -> Self {
        Self { cell, delay, added: 0 }
    }

    #[must_use]
    pub fn delayed(self, cycles: Int) -> Self {
        Self { delay: self.delay + cycles, ..self }
    }
}

impl Stream {
    /// `transfer` counts its cycles from `cycle`.
    pub fn new(name: &str, port_type: PortType, cycle: Int, transfer: Option<&Transfer>) -> Self {
        Self { name: name.into(), port_type, cycle: 0, transfer: transfer.cloned() }.delayed(cycle)
    }

    #[must_use]
    pub fn delayed(mut self, cycles: Int) -> Self {
        self.cycle += cycles;
        self.transfer.iter_mut().for_each(|transfer| transfer.sequence.cycle.first += cycles);
        self
    }

    /// Of a port of the host.
    pub fn transfer(&self) -> &Transfer {
        self.transfer.as_ref().expect("a port of an application")
    }
}

impl Cell {
    /// The link of an output.
    pub fn only_link(&self) -> Link {
        self.links[0].expect("a pin that has an effect")
    }

    pub fn describe(&self) -> String {
        match self.label.tile {
            Some(tile) => format!("{} on tile {tile}", self.label.text),
            None => self.label.text.clone(),
        }
    }

    pub fn broken(&self, problem: &str) -> Error {
        Error::broken_rule(&self.label.place, format!("{} {problem}", self.describe()))
    }
}

impl ScheduledNetlist {
    pub fn inputs(&self) -> impl Iterator<Item = (CellId, &Stream)> {
        let cells = self.cells.iter_enumerated();
        cells.filter_map(|(id, cell)| if let Role::Input(stream) = &cell.role { Some((id, stream)) } else { None })
    }

    pub fn outputs(&self) -> impl DoubleEndedIterator<Item = (CellId, &Stream)> {
        let cells = self.cells.iter_enumerated();
        cells.filter_map(|(id, cell)| if let Role::Output(stream) = &cell.role { Some((id, stream)) } else { None })
    }

    /// The inputs whose elements are narrower than a word, each with the elements' width.
    pub fn narrow_inputs(&self) -> impl Iterator<Item = (CellId, u32)> {
        self.inputs().filter_map(|(id, stream)| {
            let width = self.arrays.get(stream.transfer.as_ref()?.array)?.element.width();
            (width < self.word_bits).then_some((id, width))
        })
    }

    /// All that `cell` can depend on: its pins, and then the inputs of the memory that it reads.
    pub fn operands(&self, cell: CellId) -> impl Iterator<Item = Option<Link>> {
        let Cell { role, links, .. } = &self.cells[cell];
        let stored = if let Role::Read { memory, .. } = role { &self.memories[*memory].inputs[..] } else { &[] };
        links.iter().copied().chain(stored.iter().copied().map(Some))
    }

    /// How many cycles pass until the last element has left.
    pub fn duration(&self) -> Int {
        self.outputs().map(|(_, port)| port.transfer().sequence.cycles().high + 1).max().unwrap_or(0)
    }
}
