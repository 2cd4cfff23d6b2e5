//! A memory as banks of words, and controllers that move words into, between and out of them.

use cgra_tv_fabric::Sequence;
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::circuit::Label;
use itertools::Itertools;

use super::Link;

pub enum Source {
    /// One of the memory's inputs, in the cycle of the write.
    Pin(usize),
    /// The row of another bank that `read` names, as it is in the cycle of the write.
    Row { bank: usize, read: Sequence },
}

pub struct Write {
    pub name: String,
    /// A value is the address of a row.
    pub sequence: Sequence,
    pub source: Source,
}

pub struct Bank {
    pub name: String,
    /// An address wraps at this many rows, a power of two.
    pub rows: Int,
    /// The words of a row, which are written together.
    pub width: Int,
    /// The cycles until a write can be read.
    pub latency: Int,
    pub writes: Vec<Write>,
}

/// Shows a word in the cycle in which it fires.
pub struct Read {
    pub name: String,
    pub bank: usize,
    pub sequence: Sequence,
}

pub struct Memory {
    pub label: Label,
    pub banks: Vec<Bank>,
    pub inputs: Vec<Link>,
    pub reads: Vec<Read>,
    /// Pairs of controllers that share a port, and so must never fire together.
    pub rivals: Vec<[(String, Sequence); 2]>,
}

/// The iterations of a sequence, from the latest one back.
struct Past<'a> {
    sequence: &'a Sequence,
    iteration: Vec<Int>,
    cycle: Int,
    value: Int,
}

impl<'a> Past<'a> {
    fn from(sequence: &'a Sequence, cycle: Int) -> Option<Self> {
        let iteration = sequence.latest(cycle)?;
        Some(Self { sequence, cycle: sequence.cycle.at(&iteration), value: sequence.value.at(&iteration), iteration })
    }

    /// `false` at the first iteration.
    fn retreat(&mut self) -> bool {
        let Sequence { extents, cycle, value } = self.sequence;
        for level in (0..extents.len()).rev() {
            let step = if self.iteration[level] > 0 { -1 } else { extents[level] - 1 };
            self.iteration[level] += step;
            self.cycle += step * cycle.strides[level];
            self.value += step * value.strides[level];
            if step < 0 {
                return true;
            }
        }
        false
    }
}

impl Bank {
    /// The latest write that can be read in `cycle`, and whose row is `wanted`.
    fn latest(&self, cycle: Int, wanted: impl Fn(Int) -> bool) -> Option<(usize, Vec<Int>)> {
        let pasts = self.writes.iter().map(|write| Past::from(&write.sequence, cycle - self.latency));
        let mut pasts = pasts.enumerate().filter_map(|(port, past)| Some((port, past?))).collect_vec();
        loop {
            let newest = if pasts.len() == 1 { 0 } else { pasts.iter().position_max_by_key(|(_, past)| past.cycle)? };
            if wanted(pasts[newest].1.value) {
                let (port, past) = pasts.swap_remove(newest);
                return Some((port, past.iteration));
            } else if !pasts[newest].1.retreat() {
                pasts.remove(newest);
            }
        }
    }

    /// The write port and the iteration whose words `row` holds in `cycle`.
    pub fn last_write(&self, row: Int, cycle: Int) -> Option<(usize, Vec<Int>)> {
        self.latest(cycle, |other| (other - row) & (self.rows - 1) == 0)
    }

    /// The cycle of a recent write to exactly `row`, before any wrapping, if `reader` has not named `wanted` since.
    pub fn unread(&self, row: Int, cycle: Int, reader: &Sequence, wanted: Int) -> Option<Int> {
        let (port, iteration) = self.latest(cycle, |other| other == row)?;
        let written = self.writes[port].sequence.cycle.at(&iteration);
        let mut past = Past::from(reader, cycle - 1);
        while let Some(read) = past.as_mut().filter(|read| read.cycle >= written + self.latency) {
            if read.value == wanted {
                return None;
            } else if !read.retreat() {
                break;
            }
        }
        Some(written)
    }
}
