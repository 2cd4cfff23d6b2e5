//! A route against the packed netlist and its placement.
//!
//! The hops of all nets are taken together, since routers differ in where they end a net and in the order of its
//! segments. Each resource has one driver, so each sink has one way back, which must end at its net's driver.

use cgra_tv_check::{Proof, Proved};
use cgra_tv_fabric::{Architecture, Core};
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_solve::Prover;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::topology::{TALL_TRACKS, Topology};
use super::{Graph, Kind, Node, Packed, Pin, Placement, Route};
use crate::aha::rule;

/// From one block to another, through any registers.
#[derive(Clone)]
pub struct Wire<'a> {
    pub driver: Pin<'a>,
    pub sink: Pin<'a>,
    pub registers: Int,
    /// The file that is written after pipelining has no widths.
    pub width: Option<u8>,
    /// What the route takes it through, from its driver's pin to its sink's.
    pub nodes: Vec<Node<'a>>,
    pub place: &'a Place,
}

/// A netlist whose route is proved.
pub struct Routed<'a> {
    pub packed: &'a Packed<'a>,
    pub placement: &'a Placement<'a>,
    /// With the registers of the route.
    pub wires: Vec<Wire<'a>>,
    pub graphs: &'a [Graph<'a>],
    /// Whether a net goes on where it reaches no sink.
    pub has_idle_branch: bool,
    pub proved: Proved,
}

/// For each resource: what drives it, in which net, and where the route says so.
type Drivers<'a> = IndexMap<Node<'a>, (Node<'a>, &'a str, &'a Place)>;

/// For each resource: the pin or loose end that it leads back to, and through how many registers.
type Roots<'a> = FxHashMap<Node<'a>, (Node<'a>, Int)>;

fn wires<'a>(packed: &'a Packed) -> Result<Vec<Wire<'a>>> {
    let (mut driven, mut wires) = (FxHashSet::default(), Vec::new());
    for net in &packed.nets {
        // A register has one input, whatever the file calls it.
        let mut inputs = net.sinks.iter().map(|sink| (sink.block, if sink.is_register() { "" } else { sink.port }));
        if let Some(at) = inputs.position(|input| !driven.insert(input)) {
            return Err(Error::broken_rule(&net.place, format!("{} has two drivers", net.sinks[at])));
        }
    }
    let (mut continued, mut pending) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
    for net in packed.nets.iter().rev() {
        match net.driver.is_register() {
            true => continued.entry(net.driver.block).or_default().push(net),
            false => pending.push((net, net.driver, 0, None)),
        }
    }
    while let Some((net, driver, registers, earlier)) = pending.pop() {
        let width = packed.widths.get(net.id).copied();
        if width.is_none() && !packed.widths.is_empty() {
            return Err(Error::bad_input(&net.place, format!("{} has no width", net.id)));
        }
        if earlier.is_some_and(|earlier| earlier != width) {
            return Err(Error::broken_rule(&net.place, format!("{} joins nets of two widths", net.driver.block)));
        }
        for &sink in &net.sinks {
            let next = continued.remove(sink.block).into_iter().flatten();
            pending.extend(next.map(|net| (net, driver, registers + 1, Some(width))));
            let wire = Wire { driver, sink, registers, width, nodes: Vec::new(), place: &net.place };
            wires.extend((!sink.is_register()).then_some(wire));
        }
    }
    match continued.into_values().flatten().min_by_key(|net| net.place.line) {
        Some(net) => Err(Error::broken_rule(&net.place, format!("no block drives the register {}", net.driver.block))),
        None => Ok(wires),
    }
}

fn core_of(block: &str) -> Option<Core> {
    match block.chars().next() {
        Some('p' | 'M') => Some(Core::Pe),
        Some('m') => Some(Core::Memory),
        Some('I' | 'i') => Some(Core::Io),
        _ => None,
    }
}

impl Pin<'_> {
    /// By the letter of its block.
    pub(crate) fn core(&self) -> Option<Core> {
        core_of(self.block)
    }

    /// Newer names of pins tell their core and their width.
    fn require_fit(&self, width: u8, place: &Place) -> Result<()> {
        let units =
            [("PE_", Core::Pe), ("Pond", Core::Pe), ("MEM_", Core::Memory), ("f2io", Core::Io), ("io2f", Core::Io)];
        let core = units.iter().find(|(prefix, _)| self.port.starts_with(prefix)).map(|unit| unit.1);
        let after = ["width_", "f2io_", "io2f_"].iter().find_map(|mark| self.port.split_once(mark));
        let named = after.and_then(|(_, rest)| rest.split('_').next()?.parse::<u8>().ok());
        if core.is_some() && core != self.core() {
            Err(Error::broken_rule(place, format!("{self} is the pin of another kind of block")))
        } else if named.is_some_and(|named| named != width) {
            Err(Error::broken_rule(place, format!("{self} is on a net of width {width}")))
        } else {
            Ok(())
        }
    }
}

/// Without its graph, a network is the one for bits or the one for words, which may have a 17th bit.
fn check_networks(route: &Route, topology: &Topology) -> Result<()> {
    let mut words = topology.graphs.iter().map(|graph| graph.width).find(|&width| width > 1);
    for (node, place) in route.nets.iter().flat_map(|net| net.segments.iter().flatten()) {
        let is_known = node.width == 1 || topology.graph(node.width).is_some();
        if !is_known && (![16, 17].contains(&node.width) || *words.get_or_insert(node.width) != node.width) {
            return Err(Error::broken_rule(place, format!("{node} is on a network that the array does not have")));
        }
    }
    Ok(())
}

/// `has_graphs` if they cover the route, and so tell where each pin is.
fn check_placement(packed: &Packed, placement: &Placement, topology: &Topology, has_graphs: bool) -> Result<()> {
    let mut taken = FxHashMap::default();
    for (&block, placed) in placement.blocks.iter().filter(|(block, _)| !block.starts_with('r')) {
        let broken = |problem: String| Err(Error::broken_rule(&placed.place, format!("{block} {problem}")));
        let (letter, tile) = (block.chars().next(), placed.tile);
        let wanted = core_of(block);
        if let Some(name) = packed.names.get(block).filter(|name| **name != placed.name) {
            return broken(format!("is {} here, but {name} in the netlist", placed.name));
        } else if let Some(other) = taken.insert((letter, tile), block) {
            return broken(format!("and {other} are both on tile {tile}"));
        } else if !has_graphs && wanted.is_some() && topology.architecture.core(tile) != wanted {
            return broken(format!("is on tile {tile}, where the array has no core of its kind"));
        }
    }
    Ok(())
}

fn drivers<'a>(route: &'a Route, topology: &Topology) -> Result<Drivers<'a>> {
    let mut drivers = Drivers::default();
    for net in &route.nets {
        for (&(from, _), (to, place)) in net.segments.iter().flat_map(|segment| segment.iter().tuple_windows()) {
            if !topology.has(from, *to) {
                return Err(Error::broken_rule(place, format!("net {}: there is no hop from {from} to {to}", net.id)));
            }
            let (other, id, _) = *drivers.entry(*to).or_insert((from, net.id, place));
            if other != from {
                return Err(Error::broken_rule(
                    place,
                    format!("{to} has two drivers: {other} in net {id}, and {from} in net {}", net.id),
                ));
            }
        }
    }
    Ok(drivers)
}

fn roots<'a>(drivers: &Drivers<'a>) -> Result<Roots<'a>> {
    let mut roots = FxHashMap::<Node, (Node, Int)>::default();
    for (&start, &(_, net, place)) in drivers {
        let (mut way, mut node) = (vec![start], drivers[&start].0);
        let is_end = |node: Node| matches!(node.kind, Kind::Pin(_)) || roots.contains_key(&node);
        while let Some(&(driver, ..)) = drivers.get(&node).filter(|_| !is_end(node)) {
            if way.len() > drivers.len() {
                return Err(Error::broken_rule(place, format!("net {net} runs in a circle")));
            }
            way.push(std::mem::replace(&mut node, driver));
        }
        let (root, mut registers) = roots.get(&node).copied().filter(|_| node.track().is_some()).unwrap_or((node, 0));
        for node in way.into_iter().rev() {
            registers += Int::from(matches!(node.kind, Kind::Register(..)));
            roots.insert(node, (root, registers));
        }
    }
    Ok(roots)
}

pub fn prove_route<'a>(
    packed: &'a Packed,
    placement: &'a Placement,
    route: &'a Route,
    graphs: &'a [Graph<'a>],
    architecture: &Architecture,
    prover: &Prover,
) -> Result<Routed<'a>> {
    let proof = Proof::new(prover);
    let nodes = || route.nets.iter().flat_map(|net| net.segments.iter().flatten().map(|(node, _)| *node));
    let has_io_boxes = nodes().any(|node| node.tile.y == 0 && node.track().is_some());
    let topology = Topology { architecture, graphs, has_io_boxes };
    let has_graphs = nodes().all(|node| topology.graph(node.width).is_some());
    let mut wires = rule(&proof, "each pin of the netlist has one driver", || wires(packed))?;
    rule(&proof, "each net is on a network of the array", || check_networks(route, &topology))?;
    rule(&proof, "each block has a tile of its kind to itself", || {
        check_placement(packed, placement, &topology, has_graphs)
    })?;
    let drivers = rule(&proof, "each hop exists, and each resource has one driver", || drivers(route, &topology))?;
    let roots = rule(&proof, "no net runs in a circle", || roots(&drivers))?;
    let pin_widths = rule(&proof, "each pin is on one network", || pin_widths(packed, route))?;
    let ends = rule(&proof, "each sink leads back to its driver, through at least its registers", || {
        follow_wires(&mut wires, placement, &pin_widths, &drivers, &roots)
    })?;
    rule(&proof, "the route joins only the pins of the netlist", || check_ends(&ends, &drivers, &roots))?;

    let mut proved = proof.conclude()?;
    let notes = &mut proved.remarks.notes;
    if nodes().any(|node| topology.is_extra(node)) {
        notes.push(format!(
            "without .graph files, the IO row is taken to have {TALL_TRACKS} horizontal tracks, which turn as the others do"
        ));
    }
    let passed: FxHashSet<Node> = drivers.values().map(|(driver, ..)| *driver).collect();
    let stubs = drivers.iter().filter(|(node, _)| node.track().is_some() && !passed.contains(node));
    let has_idle_branch = stubs.clone().next().is_some();
    notes.extend(stubs.map(|(node, (_, net, _))| format!("net {net} has an idle branch that ends at {node}")));
    notes.extend(ends.added.into_iter().map(|added| format!("added registers: {added}")));
    Ok(Routed { packed, placement, wires, graphs, has_idle_branch, proved })
}

/// Where the netlist has no widths, the route gives those of the pins.
fn pin_widths<'a>(packed: &Packed, route: &'a Route) -> Result<FxHashMap<&'a str, u8>> {
    let mut pin_widths = FxHashMap::default();
    for (node, place) in route.nets.iter().flat_map(|net| net.segments.iter().flatten()) {
        if let Kind::Pin(port) = node.kind
            && packed.widths.is_empty()
            && *pin_widths.entry(port).or_insert(node.width) != node.width
        {
            return Err(Error::broken_rule(place, format!("{port} is on two networks")));
        }
    }
    Ok(pin_widths)
}

/// The pins at which the netlist's wires end.
#[derive(Default)]
struct Ends<'a> {
    sources: FxHashSet<Node<'a>>,
    sinks: FxHashSet<Node<'a>>,
    /// In words, where the route has more registers than the netlist.
    added: Vec<String>,
}

/// Gives each wire the registers of the route.
fn follow_wires<'a>(
    wires: &mut [Wire<'a>],
    placement: &Placement,
    pin_widths: &FxHashMap<&str, u8>,
    drivers: &Drivers<'a>,
    roots: &Roots<'a>,
) -> Result<Ends<'a>> {
    let mut ends = Ends::default();
    for wire in wires {
        let Wire { driver, sink, registers, width, place, .. } = *wire;
        let node = |pin: Pin<'a>| match placement.blocks.get(pin.block) {
            Some(placed) => {
                let width = width.or_else(|| pin_widths.get(pin.port).copied()).unwrap_or_default();
                Ok(Node { kind: Kind::Pin(pin.port), tile: placed.tile, width })
            }
            None => Err(Error::broken_rule(place, format!("{} is not in {}", pin.block, placement.place))),
        };
        let (from, to) = (node(driver)?, node(sink)?);
        let (Some(&(root, routed)), Some(&(_, net, end))) = (roots.get(&to), drivers.get(&to)) else {
            return Err(Error::broken_rule(place, format!("no route reaches {sink}, which is {to}")));
        };
        driver.require_fit(from.width, place).and(sink.require_fit(to.width, place))?;
        if root != from {
            return Err(Error::broken_rule(
                end,
                format!("net {net} reaches {sink} from {root}, but its driver {driver} is {from}"),
            ));
        } else if routed < registers {
            let rule = format!(
                "a register is lost: from {driver} to {sink} the netlist has {registers}, and the route {routed}"
            );
            return Err(Error::broken_rule(end, rule));
        }
        ends.added.extend((routed > registers).then(|| format!("{} from {driver} to {sink}", routed - registers)));
        wire.registers = routed;
        wire.nodes = std::iter::successors(Some(to), |node| (*node != from).then(|| drivers[node].0)).collect();
        wire.nodes.reverse();
        ends.sinks.insert(to);
        ends.sources.insert(from);
    }
    Ok(ends)
}

fn check_ends<'a>(Ends { sources, sinks, .. }: &Ends<'a>, drivers: &Drivers<'a>, roots: &Roots<'a>) -> Result<()> {
    for (node, &(_, net, place)) in drivers {
        if node.track().is_none() && !sinks.contains(node) {
            return Err(Error::broken_rule(
                place,
                format!("net {net} reaches {node}, which is no sink in the netlist"),
            ));
        } else if !sources.contains(&roots[node].0) {
            return Err(Error::broken_rule(
                place,
                format!("net {net} begins at {}, which is no driver in the netlist", roots[node].0),
            ));
        }
    }
    Ok(())
}
