//! What the tiles do in each slot. A mapping and its instructions both come down to this.

use std::fmt;

use cgra_tv_check::evidence::WrongValue;
use cgra_tv_check::mapping::{Breach, Slot};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::tile::Tile;

use super::graph::Fixed;
use super::operation::Operation;

const MAX_INTERVAL: usize = 1024;
/// In one iteration.
const MAX_CYCLES: usize = 4096;

/// Each with its step in x and in y.
pub const DIRECTIONS: [(&str, [i8; 2]); 8] = [
    ("WEST", [-1, 0]),
    ("EAST", [1, 0]),
    ("SOUTH", [0, -1]),
    ("NORTH", [0, 1]),
    ("SOUTHWEST", [-1, -1]),
    ("SOUTHEAST", [1, -1]),
    ("NORTHWEST", [-1, 1]),
    ("NORTHEAST", [1, 1]),
];

/// Off the array, it is a tile that no architecture has.
pub fn neighbour(Tile { x, y }: Tile, [right, up]: [i8; 2]) -> Tile {
    Tile { x: x.wrapping_add_signed(right), y: y.wrapping_add_signed(up) }
}

/// What is written in one cycle can be read from the next on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    /// It keeps its value.
    Register(Tile, usize),
    /// From a tile to another. It keeps its value for one cycle.
    Link(Tile, Tile),
}

#[derive(Clone, Copy)]
pub enum Source {
    At(Location),
    Fixed(Fixed),
}

pub struct Instruction {
    pub operation: Operation,
    pub tile: Tile,
    /// The first cycle in which it runs. It then runs once in every interval.
    pub time: usize,
    pub sources: Vec<Source>,
    pub destinations: Vec<Location>,
    /// How messages name it.
    pub name: String,
    pub place: Place,
}

pub struct Program {
    /// The initiation interval.
    pub interval: usize,
    /// By their times.
    pub instructions: Vec<Instruction>,
    /// Something in its file by which the tiles may do otherwise. It can then be run and refuted, but not proved.
    pub doubt: Option<Error>,
    pub place: Place,
}

impl Location {
    /// The tile that can read it.
    pub fn reader(self) -> Tile {
        let (Self::Register(tile, _) | Self::Link(_, tile)) = self;
        tile
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Register(tile, number) => write!(out, "register ${number} of PE {tile}"),
            Self::Link(from, to) => {
                let direction = |own, other| DIRECTIONS.iter().find(|&&(_, step)| neighbour(own, step) == other);
                match (direction(from, to), direction(to, from)) {
                    (_, Some((name, _))) if from.x.max(from.y) == u8::MAX => {
                        write!(out, "the link into PE {to} from its {name}")
                    }
                    (Some((name, _)), _) => write!(out, "the link from PE {from} to its {name}"),
                    _ => write!(out, "the link from PE {from} to PE {to}"),
                }
            }
        }
    }
}

impl Instruction {
    pub fn reads(&self) -> impl Iterator<Item = Location> {
        self.sources.iter().filter_map(|own| if let Source::At(location) = own { Some(*location) } else { None })
    }

    pub fn slot(&self, interval: usize) -> Slot {
        Slot { tile: self.tile, slot: self.time % interval }
    }

    /// A rule that it breaks, at its first cycle.
    pub fn breach(&self, interval: usize, rule: String) -> Breach {
        let (cycle, tile, unit, route) =
            (Some(self.time), Some(self.tile), Some(self.name.clone()), vec![self.slot(interval)]);
        let evidence =
            WrongValue { rule: Some(rule), iteration: Some(0), cycle, tile, unit, route, ..WrongValue::default() };
        Breach { place: self.place.clone(), evidence }
    }
}

impl Program {
    pub fn require_interval(interval: usize, place: &Place) -> Result<usize> {
        let limit = || Error::bad_input(place, format!("compiled_ii must be from 1 to {MAX_INTERVAL}"));
        Some(interval).filter(|own| (1..=MAX_INTERVAL).contains(own)).ok_or_else(limit)
    }

    pub fn new(
        interval: usize,
        mut instructions: Vec<Instruction>,
        doubt: Option<Error>,
        place: Place,
    ) -> Result<Self> {
        instructions.sort_by_key(|own| own.time);
        match instructions.last().filter(|last| last.time >= MAX_CYCLES) {
            Some(last) => {
                Err(Error::bad_input(&last.place, format!("the limit is {MAX_CYCLES} cycles for one iteration")))
            }
            None => Ok(Self { interval, instructions, doubt, place }),
        }
    }

    /// Those that run in `cycle`, each with its position and its iteration.
    pub fn running(&self, cycle: usize) -> impl Iterator<Item = (usize, &Instruction, usize)> {
        let started = self.instructions.iter().enumerate().take_while(move |(_, own)| own.time <= cycle);
        let due = started.filter(move |(_, own)| (cycle - own.time).is_multiple_of(self.interval));
        due.map(move |(position, own)| (position, own, (cycle - own.time) / self.interval))
    }

    /// The first multiple of the interval by which every instruction has run.
    pub fn end_of_prologue(&self) -> usize {
        self.instructions.last().map_or(0, |last| last.time + 1).next_multiple_of(self.interval)
    }
}
