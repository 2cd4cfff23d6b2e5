//! The top level, which holds nothing but tiles and wires.

use cgra_tv_ir::tile::Tile;

use super::boxes::{track_name, tracks};
use crate::{Architecture, Core, IoMode, Network};

pub const TOP: &str = "cgra";

/// The ports that every tile shares with the top level, besides the clock.
pub const BUS: [(&str, u32); 5] =
    [("reset", 1), ("run", 1), ("config_write", 1), ("config_address", 32), ("config_data", 32)];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Driver {
    Constant(u64),
    /// An input of the top level.
    Port(String),
    /// An output of a tile.
    Tile(Tile, String),
}

pub fn instance_name(tile: Tile) -> String {
    format!("tile_{}_{}", tile.x, tile.y)
}

fn pad_kind(network: Network, mode: IoMode) -> String {
    format!("{}_{}", network.name(), ["in", "out"][mode as usize])
}

/// The top level's port for one port of an IO tile.
pub fn pad(tile: Tile, network: Network, mode: IoMode) -> String {
    format!("{}_{}", pad_kind(network, mode), tile.x)
}

pub fn pads(architecture: &Architecture) -> impl Iterator<Item = (Tile, Network)> {
    architecture.tiles(Core::Io).flat_map(|tile| Network::ALL.map(|network| (tile, network)))
}

pub fn pad_driver(tile: Tile, network: Network) -> Driver {
    Driver::Tile(tile, format!("pad_{}", pad_kind(network, IoMode::Output)))
}

/// Each input of a tile, with its width and what drives it.
pub fn connections(architecture: &Architecture, tile: Tile) -> Vec<(String, u32, Driver)> {
    let shared =
        [("clk", 1)].into_iter().chain(BUS).map(|(name, width)| (name.to_string(), width, Driver::Port(name.into())));
    let position =
        [("x", tile.x), ("y", tile.y)].map(|(name, value)| (name.to_string(), 8, Driver::Constant(value.into())));
    let mut connections: Vec<_> = shared.chain(position).collect();
    for network in Network::ALL {
        if architecture.core(tile) == Some(Core::Io) {
            connections.push((
                format!("pad_{}", pad_kind(network, IoMode::Input)),
                architecture.width(network),
                Driver::Port(pad(tile, network, IoMode::Input)),
            ));
        }
        connections.extend(tracks(architecture).map(|(side, track)| {
            let from = |neighbour| {
                Driver::Tile(neighbour, format!("{}_out_{}", network.name(), track_name(side.turned(2), track)))
            };
            (
                format!("{}_in_{}", network.name(), track_name(side, track)),
                architecture.width(network),
                architecture.neighbour(tile, side).map_or(Driver::Constant(0), from),
            )
        }));
    }
    connections
}
