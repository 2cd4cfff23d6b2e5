//! The files of placement and routing: `design.packed`, `design.place`, `design.route` and the `.graph` files.

pub mod address_map;
mod blocks;
mod connections;
mod fifos;
mod graph;
mod memory_settings;
mod node;
mod route;
mod settings;
mod structure;
mod topology;

pub use blocks::{Packed, Pin, Placement};
pub use connections::PortNames;
pub use fifos::RoutedStreams;
pub use graph::Graph;
pub(crate) use node::SIDES;
pub use node::{Kind, Node};
pub use route::Route;
pub use structure::{Routed, prove_route};

use cgra_tv_ir::error::Error;
use cgra_tv_ir::text::Text;

/// The lines that hold anything, trimmed.
fn lines(text: &Text) -> impl Iterator<Item = &str> {
    text.contents().split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty())
}

fn expected(text: &Text, line: &str, what: &str) -> Error {
    Error::bad_input(&text.place_of(line), format!("expected {what}"))
}

/// The numbers of `(1, 2, 3)`.
fn tuple(text: &str) -> Option<Vec<u8>> {
    let inside = text.trim().strip_prefix('(')?.strip_suffix(')')?;
    inside.split(',').map(|number| number.trim().parse().ok()).collect()
}
