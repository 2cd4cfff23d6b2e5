//! The configuration address map. From the top byte down, an address is register, feature, x and y.

use super::{Architecture, Core, Network, Node, Side, Tile};
use crate::term::mask;

const CORE: u8 = 0;
/// The word network's; the bit network's follows. Features 5 to 0x7f are unassigned.
const SWITCH_BOX: u8 = 1;
const CONNECTION_BOX: u8 = 3;
/// Each feature from here up holds 256 words of the tile's memory.
const MEMORY: u8 = 0x80;

/// In a switch box's register, above the selector in the low byte: the track goes through its register.
pub const MUX_REGISTER_BIT: u32 = 1 << 8;
/// In a memory tile's core register: the tile is a ROM.
pub const ROM_ENABLE: u32 = 1;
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

/// All registers hold 0 until they are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Register {
    /// For a PE, 32 bits of its instruction, the lowest first.
    Core {
        tile: Tile,
        index: u8,
    },
    Mux(Node),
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
            (Core::Memory, MEMORY..) => {
                let index = u16::from_be_bytes([feature - MEMORY, index]);
                (u32::from(index) < self.memory_depth()).then_some((Register::MemoryWord { tile, index }, 0xffff))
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
        for (tile, expected) in [(0x0101, 3 + 40 + 6), (0x0301, 1 + 40 + 1 + 2048), (0x0000, 1 + 20 + 2), (0x2000, 0)] {
            let addresses = (0..=0xffff).map(|high| high << 16 | tile);
            let registers: Vec<_> =
                addresses.filter_map(|address| Some((address, architecture.register_at(address)?.0))).collect();
            assert!(registers.iter().all(|&(address, register)| architecture.address(register) == address));
            assert_eq!(registers.len(), expected);
        }
    }
}
