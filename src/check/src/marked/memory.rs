//! A memory whose ports have no schedule. Each steps through a loop nest as its stream and its comparisons allow.

use std::ops::RangeInclusive;

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::netlist::Sequence;

use super::ActorId;

/// The position of the only write port among the ports of a memory.
pub const WRITER: usize = 0;

#[derive(Clone)]
pub struct Memory {
    /// Addresses wrap at this many.
    pub words: usize,
    /// With more than one, the writer gathers a row and stores all of it when it steps on to another row, or ends. The store may
    /// wait a cycle for each reader. A reader fetches a row when it steps on to it, and then reads its copy.
    pub row_words: usize,
    /// Whether the writer drops the words after its last. Otherwise it refuses them.
    pub drops_surplus: bool,
    pub ports: Vec<Port>,
}

#[derive(Clone)]
pub struct Port {
    pub actor: ActorId,
    /// A cycle is the number of a word in the port's stream, and a value an address. A writer drops the words in between.
    pub steps: Sequence,
    /// At most one for each port of the other kind.
    pub gates: Vec<Gate>,
}

/// Compares a counter p of its port with a counter q of another. A reader needs `p + margin < q`, and the writer `p < q + margin`.
/// Where the counters one level further out differ, the writer's is raised by the extent of p. All holds once the other has ended.
#[derive(Clone, Copy, PartialEq)]
pub struct Gate {
    pub other: usize,
    /// Of p and of q, from the innermost.
    pub levels: [usize; 2],
    pub margin: i64,
}

/// One loop of a nest. Beyond the nest, a counter stays 0.
#[derive(Clone, Copy)]
struct Level {
    /// How many steps an iteration takes.
    steps: usize,
    extent: usize,
    outer_extent: usize,
}

/// A gate, ready to be asked. Ports are given by how many steps they have made.
#[derive(Clone, Copy)]
pub struct Comparator {
    own: Level,
    other: Level,
    /// All steps of the other port.
    end: usize,
    margin: i64,
    raise: i64,
    is_of_writer: bool,
}

impl Port {
    pub fn step_count(&self) -> usize {
        self.steps.extents.iter().product::<Int>() as usize
    }

    fn extent(&self, level: usize) -> Option<usize> {
        self.steps.extents.iter().rev().nth(level).map(|&own| own as usize)
    }

    fn level(&self, level: usize) -> Level {
        let [extent, outer_extent] = [level, level + 1].map(|own| self.extent(own).unwrap_or(1));
        Level { steps: (0..level).filter_map(|own| self.extent(own)).product(), extent, outer_extent }
    }
}

impl Memory {
    pub fn address(&self, value: Int) -> usize {
        value.rem_euclid(self.words as Int) as usize
    }

    /// The gate of `port` that looks at `other`.
    pub fn comparator(&self, port: usize, other: usize) -> Option<Comparator> {
        let (own, theirs) = (&self.ports[port], &self.ports[other]);
        let &Gate { levels: [p, q], margin, .. } = own.gates.iter().find(|gate| gate.other == other)?;
        // Extents are stored less 2, so that of a loop that is not configured reads as 2.
        let (raise, end) = (own.extent(p).unwrap_or(2) as i64, theirs.step_count());
        Some(Comparator { own: own.level(p), other: theirs.level(q), end, margin, raise, is_of_writer: port == WRITER })
    }

    /// The ports that `port` may be compared with.
    pub fn opposite(&self, port: usize) -> std::ops::Range<usize> {
        if port == WRITER { WRITER + 1..self.ports.len() } else { WRITER..WRITER + 1 }
    }
}

impl Level {
    /// How many steps the whole loop takes.
    fn lap(self) -> usize {
        self.steps * self.extent
    }
}

impl Comparator {
    /// Within a lap of the other's loop the gate is first shut and then open. It may shut again with the next lap.
    fn opens(&self, step: usize, lap: usize) -> usize {
        let (own, other) = (self.own, self.other);
        let differs = step / own.lap() % own.outer_extent != lap % other.outer_extent;
        let gap = self.margin - if differs { self.raise } else { 0 };
        let least = (step / own.steps % own.extent) as i64 + 1 + if self.is_of_writer { -gap } else { gap };
        lap * other.lap() + least.clamp(0, other.extent as i64) as usize * other.steps
    }

    pub fn holds(&self, step: usize, others: usize) -> bool {
        others >= self.end || others >= self.opens(step, others / self.other.lap())
    }

    /// The fewest steps of the other port, but at least `from`, with which it holds.
    pub(super) fn first_open(&self, step: usize, from: usize) -> usize {
        let length = self.other.lap();
        let within = |lap: usize| Some(self.opens(step, lap).max(from)).filter(|&own| own < (lap + 1) * length);
        (from / length..self.end / length).find_map(within).unwrap_or(self.end)
    }

    /// From how many steps of the other port on it holds, as long as those stay within `range`.
    pub(super) fn stays_open(&self, step: usize, range: RangeInclusive<usize>) -> usize {
        let (length, (least, most)) = (self.other.lap(), range.into_inner());
        let after_shut = |lap: usize| Some(self.opens(step, lap)).filter(|&own| own > lap * length);
        (least / length..=most.min(self.end - 1) / length).rev().find_map(after_shut).unwrap_or(0).max(least)
    }
}
