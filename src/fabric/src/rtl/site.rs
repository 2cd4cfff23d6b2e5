//! Where the array keeps the state of a cell or a wire, and what its model calls that register.

use cgra_tv_ir::tile::Tile;

use super::boxes::track_name;
use super::instance_name;
use crate::pe::Pin;
use crate::{MemoryPort, Node};

#[derive(Clone, Copy)]
pub(crate) enum Site {
    Track(Node),
    Operand(Tile, Pin),
    Words(Tile),
    ReadData(Tile),
    Now(Tile),
    Controller(Tile, MemoryPort, &'static str),
    Counter(Tile, MemoryPort, u8),
}

impl Site {
    /// In the order of a controller's registers. `levels` are those of its loops, from the outermost.
    pub fn of_controller(tile: Tile, port: MemoryPort, levels: impl Iterator<Item = u8>) -> Vec<Self> {
        let sums = ["cycle", "address", "done"].map(|name| Self::Controller(tile, port, name));
        sums.into_iter().chain(levels.map(|level| Self::Counter(tile, port, level))).collect()
    }

    pub fn name(self) -> String {
        let controller = |port: MemoryPort| ["storage.write_port", "storage.read_port"][port as usize];
        let (tile, path) = match self {
            Self::Track(Node::Track { tile, network, side, track }) => {
                (tile, format!("{}_switch.{}_register", network.name(), track_name(side, track)))
            }
            // Only a track has a register.
            Self::Track(node) => return node.to_string(),
            Self::Operand(tile, pin) => (tile, format!("pe.{}_register", pin.name())),
            Self::Words(tile) => (tile, "storage.words".into()),
            Self::ReadData(tile) => (tile, "storage.shown".into()),
            Self::Now(tile) => (tile, "storage.now".into()),
            Self::Controller(tile, port, name) => (tile, format!("{}.{name}", controller(port))),
            Self::Counter(tile, port, level) => (tile, format!("{}.counter_{level}", controller(port))),
        };
        format!("{}.{path}", instance_name(tile))
    }
}
