//! Where a route says that a connection runs. It serves to locate a failure, and no proof rests on it.

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::tile::Tile;

#[derive(Clone)]
pub struct Path {
    /// The label of the cell that drives it.
    pub from: String,
    /// The instance of the design that it leads to.
    pub to: String,
    /// From the driver's pin to the sink's.
    pub hops: Vec<Hop>,
}

#[derive(Clone)]
pub struct Hop {
    pub tile: Tile,
    /// The tile's in the Verilog.
    pub instance: String,
    /// A port of the tile, or of one of its children.
    pub port: String,
    /// How many the word has passed.
    pub registers: Int,
}
