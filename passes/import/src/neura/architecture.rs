//! The tiles and links of Neura's architecture file.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use cgra_tv_ir::tile::Tile;
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::program::{DIRECTIONS, neighbour};

const MAX_SIDE: u8 = 64;
const WORD_BITS: u32 = 32;

pub struct Architecture {
    pub columns: u8,
    pub rows: u8,
    /// The greatest initiation interval.
    pub slots: usize,
    pub tiles: IndexMap<Tile, Resources>,
    /// By their numbers, from a tile to another. One that was removed keeps its number.
    pub links: Vec<Option<[Tile; 2]>>,
}

/// What the file leaves out is as upstream has it.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Resources {
    pub num_registers: usize,
    /// Without them, all.
    pub fu_types: Option<Vec<String>>,
}

impl Default for Resources {
    fn default() -> Self {
        Self { num_registers: 64, fu_types: None }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(alias = "cgra_defaults")]
    per_cgra_defaults: Option<Array>,
    tile_defaults: Option<Resources>,
    link_defaults: Option<LinkDefaults>,
    tile_overrides: Option<Vec<TileOverride>>,
    link_overrides: Option<Vec<Link>>,
    // A mapping is for one array, and these say nothing of that.
    #[serde(default, rename = "architecture")]
    _architecture: IgnoredAny,
    #[serde(default, rename = "multi_cgra_defaults")]
    _several: IgnoredAny,
    #[serde(default, rename = "extensions")]
    _extensions: IgnoredAny,
    #[serde(default, rename = "simulator")]
    _simulator: IgnoredAny,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Array {
    rows: Option<u8>,
    columns: Option<u8>,
    ctrl_mem_items: Option<usize>,
    #[serde(default)]
    base_topology: Topology,
    #[serde(default, rename = "memory")]
    _memory: IgnoredAny,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Topology {
    #[default]
    Mesh,
    #[serde(alias = "king mesh")]
    KingMesh,
    /// Only the tiles on the edge send.
    Ring,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TileOverride {
    tile_x: u8,
    tile_y: u8,
    fu_types: Option<Vec<String>>,
    num_registers: Option<usize>,
    existence: Option<bool>,
    #[serde(default, rename = "cgra_x")]
    _cgra_x: IgnoredAny,
    #[serde(default, rename = "cgra_y")]
    _cgra_y: IgnoredAny,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LinkDefaults {
    latency: Option<u32>,
    bandwidth: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Link {
    src_tile_x: Option<u8>,
    src_tile_y: Option<u8>,
    dst_tile_x: Option<u8>,
    dst_tile_y: Option<u8>,
    latency: Option<u32>,
    bandwidth: Option<u32>,
    existence: Option<bool>,
    #[serde(default, rename = "src_cgra_x")]
    _src_cgra_x: IgnoredAny,
    #[serde(default, rename = "src_cgra_y")]
    _src_cgra_y: IgnoredAny,
    #[serde(default, rename = "dst_cgra_x")]
    _dst_cgra_x: IgnoredAny,
    #[serde(default, rename = "dst_cgra_y")]
    _dst_cgra_y: IgnoredAny,
}

impl Architecture {
    pub fn parse(text: &Text) -> Result<Self> {
        let written: Written = super::yaml(text)?;
        let array = written.per_cgra_defaults.unwrap_or_default();
        let [columns, rows] = [array.columns, array.rows].map(|side| side.unwrap_or(4));
        if ![columns, rows].iter().all(|side| (1..=MAX_SIDE).contains(side)) {
            return Err(Error::bad_input(&text.whole(), format!("rows and columns are from 1 to {MAX_SIDE}")));
        }
        let (usual, overrides) =
            (written.tile_defaults.unwrap_or_default(), written.link_overrides.unwrap_or_default());
        let mut tiles: IndexMap<Tile, Resources> =
            (0..rows).cartesian_product(0..columns).map(|(y, x)| (Tile { x, y }, usual.clone())).collect();
        for own in written.tile_overrides.unwrap_or_default() {
            let tile = Tile { x: own.tile_x, y: own.tile_y };
            if own.existence == Some(false) {
                tiles.shift_remove(&tile);
            } else if let Some(resources) = tiles.get_mut(&tile) {
                resources.num_registers = own.num_registers.unwrap_or(resources.num_registers);
                resources.fu_types = own.fu_types.filter(|own| !own.is_empty()).or(resources.fu_types.take());
            }
        }
        let present = overrides.iter().filter(|own| own.existence != Some(false));
        let mut speeds = present
            .map(|own| (own.latency, own.bandwidth))
            .chain(written.link_defaults.map(|own| (own.latency, own.bandwidth)));
        if speeds.any(|(latency, bits)| latency.is_some_and(|own| own != 1) || bits.is_some_and(|own| own < WORD_BITS))
        {
            return Err(Error::unmodelled(&text.whole(), "only links that carry a word in one cycle are modelled"));
        }
        // Upstream swaps the sides when it looks for the edge, so its links are not those that the file means.
        if array.base_topology == Topology::Ring && columns != rows {
            return Err(Error::unmodelled(&text.whole(), "a ring must have as many rows as columns"));
        }
        let is_on_edge = |tile: &&Tile| [0, columns - 1].contains(&tile.x) || [0, rows - 1].contains(&tile.y);
        let senders = tiles.keys().filter(|tile| array.base_topology != Topology::Ring || is_on_edge(tile));
        let directions = &DIRECTIONS[..if array.base_topology == Topology::KingMesh { 8 } else { 4 }];
        let links = senders.cartesian_product(directions).map(|(&from, &(_, step))| [from, neighbour(from, step)]);
        let mut links = links.filter(|[_, to]| tiles.contains_key(to)).map(Some).collect_vec();
        for own in overrides {
            let ends = [own.src_tile_x.zip(own.src_tile_y), own.dst_tile_x.zip(own.dst_tile_y)];
            let [Some(from), Some(to)] = ends.map(|end| end.map(|(x, y)| Tile { x, y })) else {
                return Err(Error::bad_input(&text.whole(), "a link's override must name both its tiles"));
            };
            match (links.iter().position(|&link| link == Some([from, to])), own.existence != Some(false)) {
                (Some(number), false) => links[number] = None,
                // Upstream skips a number after each link that it adds.
                (None, true) if tiles.contains_key(&from) && tiles.contains_key(&to) => {
                    links.extend([Some([from, to]), None])
                }
                _ => {}
            }
        }
        Ok(Self { columns, rows, slots: array.ctrl_mem_items.unwrap_or(20), tiles, links })
    }
}
