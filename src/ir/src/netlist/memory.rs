//! A memory as banks of words, and ports that move words into, between and out of them.

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;

use super::{CellId, Link, Role, ScheduledNetlist, Sequence};
use crate::affine::Int;
use crate::circuit::Label;

index_vec::define_index_type! {
    pub struct MemoryId = u32;
}

index_vec::define_index_type! {
    pub struct BankId = u32;
}

/// No port fires twice in a cycle.
pub struct Memory {
    pub label: Label,
    pub banks: IndexVec<BankId, Bank>,
    pub inputs: Vec<Link>,
    pub reads: Vec<ReadPort>,
    /// Pairs of controllers that share a port. What they move when they fire together may be anything.
    pub rivals: Vec<[Rival; 2]>,
}

pub struct Bank {
    pub name: String,
    /// An address wraps at this many rows, a power of two.
    pub rows: Int,
    /// The words of a row, which are written together.
    pub width: Int,
    /// The cycles until a write can be read.
    pub latency: Int,
    pub writes: Vec<WritePort>,
    /// Its first words, which only a bank that nothing writes may have. Any others start with anything.
    pub contents: Vec<u64>,
}

pub struct WritePort {
    pub name: String,
    /// A value is the address of a row.
    pub sequence: Sequence,
    pub source: Source,
}

pub enum Source {
    /// One of the memory's inputs, in the cycle of the write.
    Pin(usize),
    /// The row of another bank that `read` names, as it is in the cycle of the write.
    Row { bank: BankId, read: Sequence },
}

pub struct ReadPort {
    pub name: String,
    pub bank: BankId,
    /// A value is the address of a word.
    pub sequence: Sequence,
    /// Whether the word appears in the next cycle and stays until the next read's does. Otherwise it is shown only in the
    /// cycle of the read.
    pub is_registered: bool,
}

#[derive(Clone)]
pub struct Rival {
    pub name: String,
    pub sequence: Sequence,
}

/// A memory of single words with one port to write and one, which is registered, to read.
#[derive(Clone, Copy)]
pub struct TwoPort<'a> {
    pub bank: &'a Bank,
    pub write: &'a Sequence,
    pub read: &'a Sequence,
    pub input: Link,
}

impl Memory {
    /// See [`TwoPort`]. Its input is still to be added.
    pub fn two_port(label: Label, words: Int, write: Sequence, read: Sequence) -> Self {
        let writes = vec![WritePort { name: "the write port".into(), sequence: write, source: Source::Pin(0) }];
        let banks = index_vec![Bank { writes, ..Bank::new("the bank", words, 1, 1) }];
        let read = ReadPort { name: "the read port".into(), bank: BankId::new(0), sequence: read, is_registered: true };
        Self { label, banks, inputs: Vec::new(), reads: vec![read], rivals: Vec::new() }
    }
}

impl ScheduledNetlist {
    /// The memory that `cell` reads, if it is of that kind.
    pub fn two_port(&self, cell: CellId) -> Option<TwoPort<'_>> {
        let Role::Read { memory, port } = self.cells[cell].role else { return None };
        let (memory, is_chained) = (&self.memories[memory], !self.cells[cell].links.is_empty());
        let (read, bank) = (&memory.reads[port], &memory.banks[memory.reads[port].bank]);
        let ([WritePort { sequence: write, source: Source::Pin(0), .. }], &[input]) =
            (&bank.writes[..], &memory.inputs[..])
        else {
            return None;
        };
        let is_plain = bank.width == 1 && bank.latency == 1 && memory.rivals.is_empty() && !is_chained;
        (is_plain && read.is_registered).then_some(TwoPort { bank, write, read: &read.sequence, input })
    }
}

/// One firing of a bank's write port.
#[derive(Clone, Copy)]
pub struct PastWrite {
    pub port: usize,
    pub cycle: Int,
    /// Before any wrapping.
    pub row: Int,
}

impl Bank {
    pub fn new(name: impl Into<String>, rows: Int, width: Int, latency: Int) -> Self {
        Self { name: name.into(), rows, width, latency, writes: Vec::new(), contents: Vec::new() }
    }

    /// The writes that can be read in `cycle`, from the latest back. Within a cycle the last port is the latest.
    pub fn past(&self, cycle: Int) -> impl Iterator<Item = PastWrite> {
        let of_ports = self.writes.iter().enumerate().map(|(port, write)| {
            write.sequence.past(cycle - self.latency).map(move |(cycle, row)| PastWrite { port, cycle, row })
        });
        of_ports.kmerge_by(|first, second| (first.cycle, first.port) > (second.cycle, second.port))
    }
}
