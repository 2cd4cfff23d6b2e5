//! Controllers and memories, cycle by cycle. A word may be a number, or anything that stands for one.

use index_vec::IndexVec;

use super::{BankId, Firings, Link, Memory, Sequence, Source, WritePort};
use crate::affine::Int;

pub struct Counter<'a> {
    firings: Firings<'a>,
    /// That of the next firing, or else of the last.
    pub value: Int,
}

impl<'a> Counter<'a> {
    pub fn new(sequence: &'a Sequence) -> Self {
        Self { firings: sequence.firings(), value: sequence.value.first }
    }

    /// The value that it fires with in `cycle`, if it does.
    pub fn tick(&mut self, cycle: Int) -> Option<Int> {
        while let Some((due, value)) = self.firings.peek().filter(|&(due, _)| due <= cycle) {
            self.firings.next();
            self.value = self.firings.peek().map_or(value, |(_, next)| next);
            if due == cycle {
                return Some(value);
            }
        }
        None
    }
}

struct Writer<'a> {
    bank: BankId,
    port: &'a WritePort,
    rows: Counter<'a>,
    /// The rows of another bank that it copies.
    copied: Option<Counter<'a>>,
}

/// A word that is written, but cannot be read before the cycle `due`.
struct InFlight<W> {
    due: Int,
    bank: BankId,
    address: Int,
    word: W,
}

pub struct Contents<'a, W> {
    memory: &'a Memory,
    banks: IndexVec<BankId, Vec<W>>,
    writers: Vec<Writer<'a>>,
    in_flight: Vec<InFlight<W>>,
}

fn wrapped<W>(bank: &[W], address: Int) -> usize {
    address as usize & (bank.len() - 1)
}

impl<'a, W: Copy> Contents<'a, W> {
    /// `first` gives each word's first value.
    pub fn new(memory: &'a Memory, mut first: impl FnMut() -> W) -> Self {
        let mut writers = Vec::new();
        for (bank, own) in memory.banks.iter_enumerated() {
            for port in &own.writes {
                let copied = if let Source::Row { read, .. } = &port.source { Some(Counter::new(read)) } else { None };
                writers.push(Writer { bank, port, rows: Counter::new(&port.sequence), copied });
            }
        }
        let banks = memory.banks.iter().map(|bank| (0..bank.rows * bank.width).map(|_| first()).collect()).collect();
        Self { memory, banks, writers, in_flight: Vec::new() }
    }

    /// Puts in the words that banks start with.
    pub fn loaded(mut self, mut word: impl FnMut(u64) -> W) -> Self {
        for (words, bank) in self.banks.iter_mut().zip(&self.memory.banks) {
            words.iter_mut().zip(&bank.contents).for_each(|(own, &given)| *own = word(given));
        }
        self
    }

    pub fn word(&self, bank: BankId, address: Int) -> W {
        self.banks[bank][wrapped(&self.banks[bank], address)]
    }

    /// Ends `cycle`. `shown` gives what an input shows, and `moved` what arrives of a word that the named port moves.
    pub fn clock(&mut self, cycle: Int, shown: impl Fn(Link) -> W, mut moved: impl FnMut(&str, W) -> W) {
        for Writer { bank, port, rows, copied } in &mut self.writers {
            let (Some(row), own) = (rows.tick(cycle), &self.memory.banks[*bank]) else { continue };
            let from = copied.as_mut().and_then(|copied| copied.tick(cycle)).unwrap_or(0) * own.width;
            for offset in 0..own.width {
                let word = match port.source {
                    Source::Pin(pin) => shown(self.memory.inputs[pin]),
                    Source::Row { bank, .. } => self.banks[bank][wrapped(&self.banks[bank], from + offset)],
                };
                let (address, word) = (row * own.width + offset, moved(&port.name, word));
                self.in_flight.push(InFlight { due: cycle + own.latency, bank: *bank, address, word });
            }
        }
        for InFlight { bank, address, word, .. } in self.in_flight.extract_if(.., |write| write.due == cycle + 1) {
            let position = wrapped(&self.banks[bank], address);
            self.banks[bank][position] = word;
        }
    }
}
