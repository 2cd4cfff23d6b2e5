//! The configuration address map. From the top byte down, an address is register, feature, x and y.

use cgra_tv_ir::term::mask;
use cgra_tv_ir::tile::Tile;

use super::{Architecture, Core, Network, Node, Side};

const CORE: u8 = 0;
/// The word network's; the bit network's follows.
const SWITCH_BOX: u8 = 1;
const CONNECTION_BOX: u8 = 3;
const UNIT: u8 = 0x10;
/// The write port's; the read port's follows. The other features below `MEMORY` are unassigned.
const CONTROLLER: u8 = 0x11;
/// Each feature from here up holds 256 words of the tile's memory.
const MEMORY: u8 = 0x80;

/// In a switch box's register, above the selector in the low byte: the track goes through its register.
pub const MUX_REGISTER_BIT: u32 = 1 << 8;
/// In a memory tile's core register: the tile is a ROM.
pub const ROM_ENABLE: u32 = 1;
/// One configuration write fills a word of a ROM. In a wider word, the bits above these are 0.
pub const ROM_WORD_BITS: u32 = 32;
/// Where, in the same register, the four bits lie that say how many address bits the ROM uses.
pub const ROM_ADDRESS_BITS_LOW: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IoMode {
    Input,
    Output,
}

impl IoMode {
    /// The bit of an IO tile's core register that switches this port on.
    pub fn enable(self, network: Network) -> u32 {
        1 << (2 * network as u32 + self as u32)
    }
}

/// What takes the place of a tile's core, on its word input 0 and its outputs. 0 leaves the core in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnitMode {
    Storage = 1,
    /// The read port's controller by itself. Only a PE tile has it.
    Generator = 2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum MemoryPort {
    Write,
    Read,
}

/// A register of a controller. Its loops count from the innermost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Field {
    FirstCycle,
    FirstValue,
    /// The loop's extent, less one.
    Last(u8),
    CycleStep(u8),
    ValueStep(u8),
}

impl Field {
    fn index(self) -> u8 {
        match self {
            Self::FirstCycle => 0,
            Self::FirstValue => 1,
            Self::Last(level) => 2 + 3 * level,
            Self::CycleStep(level) => 3 + 3 * level,
            Self::ValueStep(level) => 4 + 3 * level,
        }
    }
}

/// All registers hold 0 until they are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Register {
    /// For a PE, 32 bits of its instruction, the lowest first.
    Core {
        tile: Tile,
        index: u8,
    },
    Mux(Node),
    Unit(Tile),
    Controller {
        tile: Tile,
        port: MemoryPort,
        field: Field,
    },
    MemoryWord {
        tile: Tile,
        index: u16,
    },
}

impl Architecture {
    pub fn address(&self, register: Register) -> u32 {
        let (index, feature, tile) = match register {
            Register::Core { tile, index } => (index, CORE, tile),
            Register::Mux(Node::Track { tile, network, side, track }) => {
                (32 * side as u8 + track, SWITCH_BOX + network as u8, tile)
            }
            Register::Mux(Node::CoreInput { tile, network, pin }) => (pin, CONNECTION_BOX + network as u8, tile),
            Register::Mux(Node::CoreOutput { .. }) => panic!("a core's output has no multiplexer"),
            Register::Unit(tile) => (0, UNIT, tile),
            Register::Controller { tile, port, field } => (field.index(), CONTROLLER + port as u8, tile),
            Register::MemoryWord { tile, index } => (index as u8, MEMORY + (index >> 8) as u8, tile),
        };
        u32::from_be_bytes([index, feature, tile.x, tile.y])
    }

    /// The register at `address`, with a mask of the bits that it has.
    pub(super) fn register_at(&self, address: u32) -> Option<(Register, u32)> {
        let [index, feature, x, y] = address.to_be_bytes();
        let tile = Tile { x, y };
        let network = |first: u8| Network::ALL[usize::from(feature - first)];
        let mux = |node, bits| self.has(node).then_some((Register::Mux(node), bits));
        match (self.core(tile)?, feature) {
            (Core::Pe, CORE) => {
                let bits = self.pe().instruction_width().checked_sub(32 * u32::from(index)).filter(|&bits| bits > 0)?;
                Some((Register::Core { tile, index }, mask(bits.min(32)) as u32))
            }
            (Core::Io, CORE) if index == 0 => Some((Register::Core { tile, index }, 0xf)),
            (Core::Memory, CORE) if index == 0 => {
                Some((Register::Core { tile, index }, ROM_ENABLE | 0xf << ROM_ADDRESS_BITS_LOW))
            }
            (_, SWITCH_BOX..CONNECTION_BOX) => {
                let side = *Side::ALL.get(usize::from(index / 32))?;
                mux(
                    Node::Track { tile, network: network(SWITCH_BOX), side, track: index % 32 },
                    MUX_REGISTER_BIT | 0xff,
                )
            }
            (_, CONNECTION_BOX..=4) => {
                mux(Node::CoreInput { tile, network: network(CONNECTION_BOX), pin: index }, 0xff)
            }
            (core, UNIT) if index == 0 => Some((Register::Unit(tile), if core == Core::Pe { 3 } else { 1 })),
            (_, CONTROLLER..=0x12) => {
                let levels = (0..self.loop_levels() as u8)
                    .flat_map(|level| [Field::Last(level), Field::CycleStep(level), Field::ValueStep(level)]);
                let field = [Field::FirstCycle, Field::FirstValue]
                    .into_iter()
                    .chain(levels)
                    .find(|field| field.index() == index)?;
                let bits = match field {
                    Field::FirstCycle | Field::CycleStep(_) => self.cycle_bits(),
                    Field::FirstValue | Field::ValueStep(_) => super::VALUE_BITS,
                    Field::Last(_) => self.counter_bits(),
                };
                let port = if feature == CONTROLLER { MemoryPort::Write } else { MemoryPort::Read };
                Some((Register::Controller { tile, port, field }, mask(bits) as u32))
            }
            (Core::Memory, MEMORY..) => {
                let index = u16::from_be_bytes([feature - MEMORY, index]);
                let bits = mask(self.rom_word_bits()) as u32;
                (u32::from(index) < self.memory_depth()).then_some((Register::MemoryWord { tile, index }, bits))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_register_has_one_address() {
        let architecture = Architecture::default();
        for (tile, expected) in
            [(0x0101, 3 + 40 + 6 + 53), (0x0301, 1 + 40 + 1 + 53 + 2048), (0x0000, 1 + 20 + 2 + 53), (0x2000, 0)]
        {
            let addresses = (0..=0xffff).map(|high| high << 16 | tile);
            let registers: Vec<_> =
                addresses.filter_map(|address| Some((address, architecture.register_at(address)?.0))).collect();
            assert!(registers.iter().all(|&(address, register)| architecture.address(register) == address));
            assert_eq!(registers.len(), expected);
        }
    }
}
