//! A flattened module, with every bit traced to what drives it.

use cgra_tv_ir::error::Place;
use cgra_tv_ir::system::Origin;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Cell, Latch, Memory, Register, Top};

pub const MAX_WIDTH: u32 = 1 << 16;
/// How an [`Origin`] calls one.
pub const LATCH: &str = "a latch";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bit {
    Fixed(bool),
    Of { source: usize, offset: u32 },
}

/// What drives some bits.
pub enum Source {
    Input {
        name: String,
        width: u32,
    },
    /// An `x`, a `z`, or what nothing drives. `name` is that of a signal that holds it.
    Undefined {
        name: String,
        width: u32,
        origin: Origin,
    },
    Cell(Cell),
    Register(Register),
    /// It has a model only as part of a clock gate.
    Latch(Latch),
    /// A word of a memory, after [`Netlist::expose_words`].
    Word {
        memory: usize,
        index: u64,
    },
    Instance(Instance),
    Unmodelled {
        width: u32,
        origin: Origin,
    },
}

/// A module that is not flattened: a black box, or one that the caller keeps whole.
pub struct Instance {
    pub name: String,
    pub module: String,
    pub inputs: IndexMap<String, Vec<Bit>>,
    /// With their widths. Its bits are theirs, in this order.
    pub outputs: IndexMap<String, u32>,
    pub place: Place,
}

pub struct Signal {
    pub bits: Vec<Bit>,
    /// `None` if its bits are numbered from the top.
    pub lowest: Option<i128>,
}

pub struct Netlist {
    pub sources: Vec<Source>,
    pub memories: Vec<Memory>,
    /// By their paths, such as `unit.sum`.
    pub signals: IndexMap<String, Signal>,
    /// In the order of the text, as are the outputs.
    pub ports: Vec<String>,
    pub outputs: Vec<String>,
    pub top: Top,
}

impl Instance {
    pub fn as_black_box(&self) -> Origin {
        Origin { place: self.place.clone(), what: format!("the black box {}", self.module) }
    }
}

impl Netlist {
    pub fn width(&self, name: &str) -> Option<u32> {
        self.signals.get(name).map(|signal| signal.bits.len() as u32)
    }

    pub fn width_of(&self, source: usize) -> u32 {
        match &self.sources[source] {
            Source::Input { width, .. } | Source::Undefined { width, .. } | Source::Unmodelled { width, .. } => *width,
            Source::Cell(cell) => cell.width,
            Source::Register(register) => register.data.len() as u32,
            Source::Latch(latch) => latch.data.len() as u32,
            Source::Word { memory, .. } => self.memories[*memory].width,
            Source::Instance(instance) => instance.outputs.values().sum(),
        }
    }

    pub fn source_of(&self, bit: Bit) -> Option<&Source> {
        match bit {
            Bit::Of { source, .. } => self.sources.get(source),
            Bit::Fixed(_) => None,
        }
    }

    /// That of the cell or register that gives its lowest bit.
    pub fn place_of_signal(&self, name: &str) -> Place {
        match self.source_of(self.signals[name].bits[0]) {
            Some(Source::Cell(Cell { place, .. }) | Source::Register(Register { place, .. }))
                if *place != self.top.place =>
            {
                place.clone()
            }
            _ => Place::default(),
        }
    }

    /// The shortest name of the signal that is all of `source`, or else of the part of one that it is.
    pub fn name_of(&self, source: usize) -> Option<String> {
        let (first, width) = (Bit::Of { source, offset: 0 }, self.width_of(source) as usize);
        let holders = self.signals.iter().filter_map(|(name, signal)| {
            let low = signal.bits.iter().position(|&bit| bit == first)?;
            let is_part = signal.bits.len() != width;
            Some((is_part, if is_part { format!("{name}[{}:{low}]", low + width - 1) } else { name.clone() }))
        });
        holders.min_by_key(|(is_part, name)| (*is_part, name.len())).map(|(_, name)| name)
    }

    /// A register, a latch or a read of a written memory that `bits` follow within a cycle, not looking past a cut.
    pub fn storage_before(&self, bits: &[Bit], is_cut: impl Fn(&Bit) -> bool) -> Option<usize> {
        let (mut pending, mut seen) = (bits.to_vec(), FxHashSet::default());
        while let Some(bit) = pending.pop() {
            let Bit::Of { source, .. } = bit else { continue };
            if is_cut(&bit) || !seen.insert(source) {
                continue;
            }
            match &self.sources[source] {
                Source::Register(_) | Source::Latch(_) | Source::Word { .. } => return Some(source),
                Source::Unmodelled { origin, .. } if origin.what == LATCH => return Some(source),
                Source::Cell(cell) if cell.memory().is_some_and(|memory| self.memories[memory].is_written()) => {
                    return Some(source);
                }
                Source::Cell(cell) => pending.extend(cell.input_bits()),
                Source::Instance(instance) => pending.extend(instance.inputs.values().flatten()),
                _ => {}
            }
        }
        None
    }
}

/// The first bit and the length of each stretch of one constant, or of consecutive bits of one source.
pub fn runs(bits: impl Iterator<Item = Bit>) -> Vec<(Bit, u32)> {
    let joined = |(first, length): (Bit, u32), (next, one): (Bit, u32)| {
        let expected = match first {
            Bit::Of { source, offset } => Bit::Of { source, offset: offset + length },
            fixed => fixed,
        };
        if next == expected { Ok((first, length + 1)) } else { Err(((first, length), (next, one))) }
    };
    bits.map(|bit| (bit, 1)).coalesce(joined).collect()
}
