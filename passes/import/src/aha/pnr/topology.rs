//! Which hops the interconnect has: those of the `.graph` files, or else those of the architecture.

use cgra_tv_fabric::{Architecture, Core, Side};
use cgra_tv_ir::tile::Tile;

use super::{Graph, Kind, Node};

/// Canal's default for an IO row whose switch boxes have more tracks from east to west.
pub const TALL_TRACKS: u8 = 16;

pub struct Topology<'a> {
    pub architecture: &'a Architecture,
    pub graphs: &'a [Graph<'a>],
    /// Otherwise an IO tile's pins are joined to the switch box below.
    pub has_io_boxes: bool,
}

fn is_horizontal(side: Side) -> bool {
    matches!(side, Side::East | Side::West)
}

impl Topology<'_> {
    pub fn graph(&self, width: u8) -> Option<&Graph<'_>> {
        self.graphs.iter().find(|graph| graph.width == width)
    }

    /// Whether it is a track that only a tall switch box has.
    pub fn is_extra(&self, node: Node) -> bool {
        node.track().is_some_and(|(_, track)| track >= self.architecture.tracks()) && self.graph(node.width).is_none()
    }

    fn exists(&self, node: Node) -> bool {
        let Some(core) = self.architecture.core(node.tile) else { return false };
        match (node.track(), core) {
            (None, _) => true,
            (Some(_), Core::Io) if !self.has_io_boxes => false,
            (Some((side, track)), Core::Io) if is_horizontal(side) => {
                track < TALL_TRACKS.max(self.architecture.tracks())
            }
            (Some((_, track)), _) => track < self.architecture.tracks(),
        }
    }

    fn turns(&self, entering: (Side, u8), leaving: (Side, u8)) -> bool {
        // A tall box joins each of its horizontal tracks to one of the fewer vertical ones.
        let ((from, track), (to, joined)) =
            if is_horizontal(entering.0) { (entering, leaving) } else { (leaving, entering) };
        match is_horizontal(from) == is_horizontal(to) {
            true => from != to && track == joined,
            false => self.architecture.joined_track_in_canal(from, track, to) == joined,
        }
    }

    pub fn has(&self, from: Node, to: Node) -> bool {
        if let Some(graph) = self.graph(from.width) {
            return graph.has(from, to);
        }
        let is_beside = |side| self.architecture.neighbour(from.tile, side) == Some(to.tile);
        let is_bare = |tile: Tile| tile.y == 0 && !self.has_io_boxes;
        let is_hop = match (from.kind, to.kind) {
            (Kind::Selector(side, track), Kind::Entering(opposite, same)) => {
                is_beside(side) && opposite as u8 == (side as u8 + 2) % 4 && same == track
            }
            (Kind::Pin(_), Kind::Entering(Side::North, _)) => is_bare(from.tile) && is_beside(Side::South),
            (Kind::Selector(Side::North, _), Kind::Pin(_)) => is_bare(to.tile) && is_beside(Side::North),
            _ if from.tile != to.tile => false,
            (Kind::Leaving(..), Kind::Register(..) | Kind::Selector(..)) | (Kind::Register(..), Kind::Selector(..)) => {
                from.track() == to.track()
            }
            (Kind::Entering(side, track), Kind::Leaving(to_side, to_track)) => {
                self.turns((side, track), (to_side, to_track))
            }
            (Kind::Pin(_), Kind::Leaving(..)) | (Kind::Entering(..), Kind::Pin(_)) => true,
            // A Pond and the PE beside it.
            (Kind::Pin(output), Kind::Pin(input)) => is_pond(output) != is_pond(input),
            _ => false,
        };
        is_hop && from.width == to.width && self.exists(from) && self.exists(to)
    }
}

pub fn is_pond(pin: &str) -> bool {
    pin.to_lowercase().contains("pond")
}
