//! Switch boxes and connection boxes: which wire each multiplexer can select.

use std::fmt;

use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::tile::Tile;

use super::architecture::Topology;
use super::{Architecture, Core};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Network {
    Word,
    Bit,
}

impl Network {
    pub const ALL: [Self; 2] = [Self::Word, Self::Bit];

    /// The network that carries values of `width` bits.
    pub fn carrying(width: u32) -> Self {
        if width == 1 { Self::Bit } else { Self::Word }
    }

    pub fn name(self) -> &'static str {
        ["word", "bit"][self as usize]
    }

    /// The width of its wires, in an array whose words have `word_bits`.
    pub fn bits(self, word_bits: u32) -> u32 {
        [word_bits, 1][self as usize]
    }
}

/// For messages: the types of at least `least` bits that fit a word.
pub fn word_types(least: u32, word_bits: u32) -> String {
    let float = if PortType::Bfloat.width() <= word_bits { " or bf16" } else { "" };
    format!("i{least} to i{word_bits}{float}")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Side {
    East,
    South,
    West,
    North,
}

impl Side {
    pub const ALL: [Self; 4] = [Self::East, Self::South, Self::West, Self::North];

    pub fn name(self) -> &'static str {
        ["east", "south", "west", "north"][self as usize]
    }

    pub(super) fn turned(self, quarters: usize) -> Self {
        Self::ALL[(self as usize + quarters) % 4]
    }
}

/// A wire of the interconnect. All but a core's output are driven by a multiplexer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Node {
    /// A track that leaves `tile`, through an optional register.
    Track {
        tile: Tile,
        network: Network,
        side: Side,
        track: u8,
    },
    CoreInput {
        tile: Tile,
        network: Network,
        pin: u8,
    },
    CoreOutput {
        tile: Tile,
        network: Network,
    },
}

impl Node {
    pub fn tile(self) -> Tile {
        let (Self::Track { tile, .. } | Self::CoreInput { tile, .. } | Self::CoreOutput { tile, .. }) = self;
        tile
    }

    pub fn network(self) -> Network {
        let (Self::Track { network, .. } | Self::CoreInput { network, .. } | Self::CoreOutput { network, .. }) = self;
        network
    }
}

impl fmt::Display for Node {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (network, tile) = (self.network().name(), self.tile());
        match self {
            Self::Track { side, track, .. } => {
                write!(out, "{network} track {track} going {} from tile {tile}", side.name())
            }
            Self::CoreInput { pin, .. } => write!(out, "{network} input {pin} of tile {tile}"),
            Self::CoreOutput { .. } => write!(out, "the {network} output of tile {tile}"),
        }
    }
}

impl Architecture {
    pub fn neighbour(&self, tile: Tile, side: Side) -> Option<Tile> {
        let (dx, dy) = [(1, 0), (0, 1), (-1, 0), (0, -1)][side as usize];
        let neighbour = Tile { x: tile.x.checked_add_signed(dx)?, y: tile.y.checked_add_signed(dy)? };
        self.core(neighbour).map(|_| neighbour)
    }

    pub fn has(&self, node: Node) -> bool {
        let Some(core) = self.core(node.tile()) else { return false };
        let pins = match (core, node.network()) {
            (Core::Pe, network) => self.pe().pins().filter(|pin| pin.network() == network).count(),
            (Core::Memory, Network::Bit) => 0,
            _ => 1,
        };
        match node {
            Node::Track { tile, side, track, .. } => track < self.tracks() && self.neighbour(tile, side).is_some(),
            Node::CoreInput { pin, .. } => usize::from(pin) < pins,
            Node::CoreOutput { .. } => pins > 0 || core == Core::Pe,
        }
    }

    /// The largest selector of the multiplexer that drives `node`. Selector 0 leaves it floating.
    pub fn last_selector(&self, node: Node) -> u8 {
        match node {
            Node::Track { .. } => 4,
            Node::CoreInput { .. } => 4 * self.tracks(),
            Node::CoreOutput { .. } => 0,
        }
    }

    /// The wire that `selector` connects to `node`, if there is one.
    pub fn selected(&self, node: Node, selector: u8) -> Option<Node> {
        let (tile, network) = (node.tile(), node.network());
        let entering = |side: Side, track| {
            Some(Node::Track { tile: self.neighbour(tile, side)?, network, side: side.turned(2), track })
        };
        match node {
            _ if selector == 0 || selector > self.last_selector(node) => None,
            Node::Track { .. } if selector == 4 => {
                Some(Node::CoreOutput { tile, network }).filter(|&output| self.has(output))
            }
            Node::Track { side, track, .. } => {
                let from = side.turned(selector.into());
                entering(from, self.joined_track(side, track, from))
            }
            _ => entering(Side::ALL[usize::from((selector - 1) / self.tracks())], (selector - 1) % self.tracks()),
        }
    }

    /// The selector that connects `source` to `node`, if there is one.
    pub fn selector(&self, node: Node, source: Node) -> Option<u8> {
        (1..=self.last_selector(node)).find(|&selector| self.selected(node, selector) == Some(source))
    }

    /// The track on side `to` that a switch box joins with `track` on side `from`.
    pub fn joined_track(&self, from: Side, track: u8, to: Side) -> u8 {
        self.joined_track_by(self.topology, from, track, to)
    }

    /// The same on an array of AHA's, whose generator Canal has built its Wilton box as its Imran box since 2022.
    pub fn joined_track_in_canal(&self, from: Side, track: u8, to: Side) -> u8 {
        let topology = if self.topology == Topology::Wilton { Topology::Imran } else { self.topology };
        self.joined_track_by(topology, from, track, to)
    }

    fn joined_track_by(&self, topology: Topology, from: Side, track: u8, to: Side) -> u8 {
        use Side::*;
        let t = i32::from(track);
        let joined = match (topology, from, to) {
            (Topology::Imran, West, North) | (Topology::Imran, North, West) => -t,
            (Topology::Imran, West, South) | (Topology::Imran, East, North) => t - 1,
            (Topology::Imran, South, West) | (Topology::Imran, North, East) => t + 1,
            (Topology::Imran, South, East) | (Topology::Imran, East, South) => -t - 2,
            (Topology::Wilton, West, South) | (Topology::Wilton, South, West) => -t,
            (Topology::Wilton, South, East) | (Topology::Wilton, North, West) => t + 1,
            (Topology::Wilton, East, South) | (Topology::Wilton, West, North) => t - 1,
            (Topology::Wilton, East, North) | (Topology::Wilton, North, East) => -t - 2,
            _ => t,
        };
        joined.rem_euclid(self.tracks().into()) as u8
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;
    use cgra_tv_ir::text::Text;

    #[test]
    fn switch_boxes_join_tracks_in_both_directions() {
        for topology in ["imran", "wilton", "disjoint"] {
            let architecture = Architecture::parse(&Text::new("", format!("topology = '{topology}'"))).unwrap();
            for (from, to, track) in iproduct!(Side::ALL, Side::ALL, 0..5) {
                assert_eq!(architecture.joined_track(to, architecture.joined_track(from, track, to), from), track);
            }
        }
    }

    #[test]
    fn the_default_switch_box_is_imran_s() {
        let joined = |from, to| [0, 1, 2, 3, 4].map(|track| Architecture::default().joined_track(from, track, to));
        assert_eq!(joined(Side::West, Side::North), [0, 4, 3, 2, 1]);
        assert_eq!(joined(Side::West, Side::South), [4, 0, 1, 2, 3]);
        assert_eq!(joined(Side::South, Side::East), [3, 2, 1, 0, 4]);
        assert_eq!(joined(Side::North, Side::East), [1, 2, 3, 4, 0]);
    }
}
