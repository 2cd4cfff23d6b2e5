//! Places the cores by annealing, and routes their nets by negotiated congestion.
//!
//! Balancing registers are not placed. A sink states how many it needs, and its route takes that many of
//! the registers that every track has.

mod needs;
mod place;
mod router;

use cgra_tv_dialects::Stage;
use cgra_tv_dialects::design::{Design, Kind, Node, Value};
use cgra_tv_fabric::{self, Architecture, Core, Network};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::tile::Tile;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::graph::live_order;
pub use needs::{Need, needs};
use router::{Request, Router, Tree};

/// Each attempt spreads the cores further apart.
const ATTEMPTS: u64 = 4;

/// The kinds of place for a core. An IO tile has one for each direction and network.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Site {
    Input(Network),
    Output(Network),
    Pe,
    Memory,
    /// It takes both word ports of its IO tile.
    GlobalBuffer,
}

impl Site {
    fn of(node: &Node) -> Option<Self> {
        match &node.kind {
            Kind::Input(_) => Some(Self::Input(node.network)),
            Kind::Output(_) => Some(Self::Output(node.network)),
            Kind::Pe { .. } | Kind::Generator(_) => Some(Self::Pe),
            Kind::Storage(storage) => Some([Self::Pe, Self::Memory, Self::GlobalBuffer][storage.bank as usize]),
            Kind::Rom(_) => Some(Self::Memory),
            _ => None,
        }
    }

    fn core(self) -> Core {
        match self {
            Self::Pe => Core::Pe,
            Self::Memory => Core::Memory,
            _ => Core::Io,
        }
    }

    fn yields_to_global_buffer(self) -> bool {
        matches!(self, Self::Input(Network::Word) | Self::Output(Network::Word))
    }

    fn plural(self) -> String {
        let network = |network| if network == Network::Word { "word" } else { "bit" };
        match self {
            Self::Input(kind) => format!("IO tiles for its {} inputs", network(kind)),
            Self::Output(kind) => format!("IO tiles for its {} outputs", network(kind)),
            Self::GlobalBuffer => "banks of the global buffer".into(),
            Self::Pe => "PE tiles".into(),
            Self::Memory => "memory tiles".into(),
        }
    }
}

/// An operand of a core, and the registers on the way to it.
#[derive(Clone, Copy)]
struct Sink {
    core: usize,
    position: usize,
    delay: usize,
}

/// By the result of a core. Cores are numbered in the order of [`live_order`].
type Nets = IndexMap<Value, Vec<Sink>>;

pub fn place_and_route(name: &str, design: &Design, architecture: &Architecture) -> Result<Design> {
    let originals =
        live_order(design)?.into_iter().filter(|&node| Site::of(&design.nodes[node]).is_some()).collect_vec();
    let mut cores = originals.iter().map(|&node| design.nodes[node].clone()).collect_vec();
    check_fit(name, design, &cores, architecture)?;
    let (nets, sites) = (nets(design, &originals)?, cores.iter().filter_map(Site::of).collect_vec());
    let mut router = Router::new(architecture);
    let mut shortage = None;
    for attempt in 0..ATTEMPTS {
        let tiles: Vec<Tile> = place::anneal(architecture, &sites, &nets, attempt);
        cores.iter_mut().zip(tiles).for_each(|(core, tile)| core.tile = Some(tile));
        let request = |(source, sinks): (&Value, &Vec<Sink>)| Request {
            source: cores[source.node].wire(source.network).expect("placed"),
            sinks: sinks.iter().map(|sink| (cores[sink.core].tile.expect("placed"), sink.delay)).collect(),
        };
        match router.route(&nets.iter().map(request).collect_vec()) {
            Ok(trees) => return Ok(emit(design, cores, &nets, &trees)),
            Err(wire) => shortage = Some(wire),
        }
    }
    let (wire, tracks) = (shortage.expect("an attempt"), architecture.tracks());
    let network = if wire.network() == Network::Word { "word" } else { "bit" };
    Err(Error::bad_input(
        &design.place,
        format!("{name} does not fit: {tracks} {network} tracks are too few around tile {}", wire.tile()),
    ))
}

fn check_fit(name: &str, design: &Design, cores: &[Node], architecture: &Architecture) -> Result<()> {
    if let Some(short) = needs(design, architecture).iter().find(|need| need.is_short()) {
        return Err(Error::bad_input(&design.place, format!("{name} does not fit: {short}")));
    }
    let depth = architecture.memory_depth() as usize;
    for core in cores {
        if let Kind::Rom(words) = &core.kind
            && words.len() > depth
        {
            return Err(Error::bad_input(
                &core.origin.place,
                format!("a ROM of {} words does not fit a memory tile of {depth}", words.len()),
            ));
        }
    }
    Ok(())
}

fn nets(design: &Design, originals: &[usize]) -> Result<Nets> {
    let numbers: FxHashMap<usize, usize> = originals.iter().enumerate().map(|(core, &node)| (node, core)).collect();
    let mut nets = Nets::new();
    for (core, &node) in originals.iter().enumerate() {
        for (position, &operand) in design.nodes[node].operands.iter().enumerate() {
            let behind =
                |value: &Value| (!numbers.contains_key(&value.node)).then(|| design.nodes[value.node].operands[0]);
            let wires = std::iter::successors(Some(operand), behind).take(design.nodes.len() + 1).collect_vec();
            let (source, delay) = (
                wires[wires.len() - 1],
                wires.iter().filter(|wire| design.nodes[wire.node].kind == Kind::Register).count(),
            );
            if !numbers.contains_key(&source.node) {
                return Err(Error::bad_input(&design.nodes[source.node].origin.place, "this is driven only by itself"));
            }
            nets.entry(Value { node: numbers[&source.node], ..source }).or_default().push(Sink {
                core,
                position,
                delay,
            });
        }
    }
    Ok(nets)
}

/// Each core, followed by the tracks that carry its results.
fn emit(design: &Design, mut cores: Vec<Node>, nets: &Nets, trees: &[Tree]) -> Design {
    let mut routed = Design::new(Stage::Routed, &design.place);
    let mut positions = Vec::new();
    for number in 0..cores.len() {
        let core = cores[number].clone();
        let position = routed.nodes.len();
        positions.push(position);
        routed.nodes.push(core.clone());
        for network in Network::ALL {
            let Some((net, _, sinks)) = nets.get_full(&Value { node: number, network }) else { continue };
            let first_hop = routed.nodes.len();
            let value = |hop: Option<usize>| Value { node: hop.map_or(position, |hop| first_hop + hop), network };
            for hop in &trees[net].hops {
                let cgra_tv_fabric::Node::Track { tile, side, track, .. } = hop.wire else {
                    unreachable!("a hop is a track")
                };
                let added = routed.add(
                    Kind::Track { side, track, registered: hop.registered },
                    vec![value(hop.parent)],
                    network,
                    &core.origin,
                );
                routed.nodes[added.node].tile = Some(tile);
            }
            for (sink, &hop) in sinks.iter().zip(&trees[net].arrivals) {
                cores[sink.core].operands[sink.position] = value(Some(hop));
            }
        }
    }
    // With feedback, a core comes before some of its tracks.
    positions.into_iter().zip(cores).for_each(|(position, core)| routed.nodes[position] = core);
    routed
}
