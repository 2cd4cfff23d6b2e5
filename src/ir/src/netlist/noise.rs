//! What a run puts where a fault leaves a value open, so that comparing it with a quiet run shows the fault.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash};

use index_vec::IndexVec;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{BankId, Counter, Memory, Source, WritePort};
use crate::affine::Int;
use crate::term::mask;

/// Bits that depend only on `seed`.
pub fn noise(seed: impl Hash, width: u32) -> u64 {
    let hash = FxBuildHasher.hash_one(seed);
    let mixed = (hash ^ hash >> 29).wrapping_add(1).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    (mixed ^ mixed >> 32) & mask(width.min(u64::BITS))
}

/// Watches one memory for port conflicts, and for words that are overwritten before they are read.
pub struct Watch<'a> {
    memory: &'a Memory,
    cycle: Int,
    rivals: Vec<[Counter<'a>; 2]>,
    /// The controllers that share their port in this cycle.
    clashing: Vec<&'a str>,
    /// Each with the rows that it writes, and those that it copies.
    writers: Vec<(BankId, &'a WritePort, Counter<'a>, Option<Counter<'a>>)>,
    /// Rows that are written, each with the cycle from which it can be read.
    in_flight: Vec<(Int, BankId, Int)>,
    /// For each word that a write port moves in this cycle, whether it is spoilt.
    moves: VecDeque<bool>,
    banks: IndexVec<BankId, Ledger<'a>>,
}

/// Addresses are those before any wrapping.
#[derive(Default)]
struct Ledger<'a> {
    /// By its place in the bank, the row that is there.
    holders: FxHashMap<Int, Int>,
    /// From when each row's last write could be read.
    written: FxHashMap<Int, Int>,
    /// When each controller last read each address.
    read: FxHashMap<(&'a str, Int), Int>,
}

impl<'a> Watch<'a> {
    pub fn new(memory: &'a Memory) -> Self {
        let rivals =
            memory.rivals.iter().map(|pair| pair.each_ref().map(|rival| Counter::new(&rival.sequence))).collect();
        let ports =
            memory.banks.iter_enumerated().flat_map(|(id, bank)| bank.writes.iter().map(move |port| (id, port)));
        let writer = |(bank, port): (BankId, &'a WritePort)| {
            let copied = if let Source::Row { read, .. } = &port.source { Some(Counter::new(read)) } else { None };
            (bank, port, Counter::new(&port.sequence), copied)
        };
        let (writers, banks) = (ports.map(writer).collect(), memory.banks.iter().map(|_| Ledger::default()).collect());
        let (cycle, clashing, in_flight, moves) = Default::default();
        Self { memory, cycle, rivals, clashing, writers, in_flight, moves, banks }
    }

    pub fn begin(&mut self, cycle: Int) {
        self.cycle = cycle;
        self.clashing.clear();
        for (pair, rivals) in self.rivals.iter_mut().zip(&self.memory.rivals) {
            let both = pair.each_mut().map(|counter| counter.tick(cycle).is_some()) == [true; 2];
            self.clashing.extend(rivals.iter().filter(|_| both).map(|rival| rival.name.as_str()));
        }
        for (_, bank, row) in self.in_flight.extract_if(.., |(due, ..)| *due == cycle) {
            self.banks[bank].holders.insert(row & (self.memory.banks[bank].rows - 1), row);
            self.banks[bank].written.insert(row, cycle);
        }
        for writer in 0..self.writers.len() {
            let &mut (bank, port, ref mut rows, ref mut copied) = &mut self.writers[writer];
            let (Some(row), own) = (rows.tick(cycle), &self.memory.banks[bank]) else { continue };
            let from = copied.as_mut().and_then(|copied| copied.tick(cycle)).unwrap_or(0) * own.width;
            self.in_flight.push((cycle + own.latency, bank, row));
            for offset in 0..own.width {
                let is_spoilt = match port.source {
                    Source::Row { bank, .. } => self.spoils_read(&port.name, bank, from + offset),
                    Source::Pin(_) => self.clashing.contains(&port.name.as_str()),
                };
                self.moves.push_back(is_spoilt);
            }
        }
    }

    /// Words are moved by bank, then by port, then by their place in the row.
    pub fn spoils_next_move(&mut self) -> bool {
        self.moves.pop_front().expect("the memory moves the same words")
    }

    /// Whether `reader` is in a conflict, or the word at `address` is gone before `reader` has had it.
    pub fn spoils_read(&mut self, reader: &'a str, bank: BankId, address: Int) -> bool {
        let (own, ledger) = (&self.memory.banks[bank], &mut self.banks[bank]);
        let (row, last_read) = (address.div_euclid(own.width), ledger.read.insert((reader, address), self.cycle));
        let is_gone = ledger.holders.get(&(row & (own.rows - 1))) != Some(&row)
            && ledger.written.get(&row).is_some_and(|&written| last_read.is_none_or(|read| read < written));
        is_gone || self.clashing.contains(&reader)
    }
}
