//! A [`Memory`] as it runs. A row is stored as soon as it can be.

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::netlist::Firings;

use super::{Comparator, Memory, WRITER};

pub(super) struct Storage<'a> {
    memory: &'a Memory,
    words: Vec<u64>,
    ports: Vec<PortState<'a>>,
    /// The writer gathers rows in two buffers in turn, and this is the other. Neither is ever cleared.
    spare: Vec<u64>,
}

struct PortState<'a> {
    coming: Firings<'a>,
    steps: usize,
    gates: Vec<(usize, Comparator)>,
    /// The row that `buffer` stands for.
    row: Option<usize>,
    buffer: Vec<u64>,
}

pub(super) enum Block {
    Ended,
    /// By its comparison with this port.
    Gate(usize),
}

impl<'a> Storage<'a> {
    pub fn new(memory: &'a Memory) -> Self {
        let port = |(at, own): (usize, &'a super::Port)| PortState {
            coming: own.steps.firings(),
            steps: 0,
            gates: memory.opposite(at).filter_map(|other| Some((other, memory.comparator(at, other)?))).collect(),
            row: None,
            buffer: vec![0; memory.row_words],
        };
        let ports = memory.ports.iter().enumerate().map(port).collect();
        Self { memory, words: vec![0; memory.words], ports, spare: vec![0; memory.row_words] }
    }

    /// All the words that no reset clears.
    pub fn cells(&mut self) -> impl Iterator<Item = &mut u64> {
        self.words.iter_mut().chain(&mut self.ports[WRITER].buffer).chain(&mut self.spare)
    }

    /// What keeps `port` from passing its word of this number.
    pub fn block(&self, port: usize, number: Int) -> Option<Block> {
        let own = &self.ports[port];
        let Some((next, _)) = own.coming.peek() else {
            return (port != WRITER || !self.memory.drops_surplus).then_some(Block::Ended);
        };
        let shut =
            own.gates.iter().find(|(other, gate)| next == number && !gate.holds(own.steps, self.ports[*other].steps));
        shut.map(|own| Block::Gate(own.0))
    }

    /// The row and the lane of the next step of `port`.
    fn next(&self, port: usize) -> (usize, usize) {
        let address = self.memory.address(self.ports[port].coming.peek().expect("it has not ended").1);
        (address / self.memory.row_words, address % self.memory.row_words)
    }

    /// The word of a reader's next step.
    pub fn read(&mut self, port: usize) -> u64 {
        let ((row, lane), width, own) = (self.next(port), self.memory.row_words, &mut self.ports[port]);
        if own.row.replace(row) != Some(row) || width == 1 {
            own.buffer.copy_from_slice(&self.words[row * width..][..width]);
        }
        own.buffer[lane]
    }

    /// `port` passes its word of this number. The result is whether that is a step.
    pub fn pass(&mut self, port: usize, number: Int, word: u64) -> bool {
        if self.ports[port].coming.peek().is_none_or(|own| own.0 != number) {
            return false;
        }
        let ((row, lane), width, own) = (self.next(port), self.memory.row_words, &mut self.ports[port]);
        own.coming.next();
        own.steps += 1;
        if port == WRITER {
            if let Some(last) = own.row.replace(row).filter(|&last| last != row) {
                self.words[last * width..][..width].copy_from_slice(&own.buffer);
                std::mem::swap(&mut own.buffer, &mut self.spare);
            }
            own.buffer[lane] = word;
            if width == 1 || own.coming.peek().is_none() {
                self.words[row * width..][..width].copy_from_slice(&own.buffer);
            }
        }
        true
    }
}
