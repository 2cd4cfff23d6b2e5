//! What a design must satisfy whether or not its outputs show it: no combinational loop and, once routed,
//! only resources that exist, each used once and each connected as the fabric allows.

use cgra_tv_fabric::pe::Operand;
use cgra_tv_fabric::{Architecture, Core, Network};
use cgra_tv_ir::error::{Error, Result};
use petgraph::graph::DiGraph;
use rustc_hash::FxHashSet;

use super::{Design, Kind, Node};

impl Design {
    pub fn check_resources(&self, architecture: &Architecture) -> Result<()> {
        if self.stage.is_placed() {
            check_placement(self, architecture)?;
            check_connections(self, architecture)?;
        }
        check_loops(self, architecture)
    }
}

fn broken(node: &Node, problem: String) -> Error {
    let subject = match &node.kind {
        Kind::Input(port) | Kind::Output(port) => format!("the port {}", port.name),
        _ => node.name.clone(),
    };
    Error::broken_rule(&node.origin.place, format!("{subject}: {problem}"))
}

fn check_placement(design: &Design, architecture: &Architecture) -> Result<()> {
    let mut taken = FxHashSet::default();
    for node in &design.nodes {
        let tile = node.tile.expect("routed nodes have tiles");
        let (core, resource) = match &node.kind {
            Kind::Track { .. } => (architecture.core(tile), node.wire(node.network)),
            Kind::Input(_) => (Some(Core::Io), node.wire(node.network)),
            Kind::Output(_) => (Some(Core::Io), node.entry(0)),
            Kind::Rom(words) if words.len() > architecture.memory_depth() as usize => {
                return Err(broken(node, format!("{} words do not fit a memory tile", words.len())));
            }
            Kind::Storage(storage) => (Some(storage.bank.core()), node.wire(Network::Word)),
            Kind::Rom(_) => (Some(Core::Memory), node.wire(Network::Word)),
            _ => (Some(Core::Pe), node.wire(Network::Word)),
        };
        let resource = resource.expect("routed nodes have tiles");
        if !architecture.has(resource) {
            return Err(broken(node, format!("{resource} does not exist")));
        } else if let Some(core) = core.filter(|&core| Some(core) != architecture.core(tile)) {
            return Err(broken(node, format!("tile {tile} is no {} tile", ["IO", "PE", "memory"][core as usize])));
        } else if !taken.insert(resource) {
            return Err(broken(node, format!("{resource} is used twice")));
        }
        // A bank of the global buffer takes both word ports of its IO tile.
        if let (Kind::Storage(_), Some(entry)) = (&node.kind, node.operands.first().and_then(|_| node.entry(0)))
            && !taken.insert(entry)
        {
            return Err(broken(node, format!("{entry} is used twice")));
        }
    }
    Ok(())
}

fn check_connections(design: &Design, architecture: &Architecture) -> Result<()> {
    for node in &design.nodes {
        for (position, operand) in node.operands.iter().enumerate() {
            let ends = node.entry(position).zip(design.nodes[operand.node].wire(operand.network));
            let (entry, source) = ends.expect("routed nodes have tiles");
            if architecture.selector(entry, source).is_none() {
                return Err(broken(node, format!("{entry} cannot select {source}")));
            }
        }
    }
    Ok(())
}

fn check_loops(design: &Design, architecture: &Architecture) -> Result<()> {
    let is_combinational = |node: &Node, position: usize| match &node.kind {
        Kind::Register | Kind::Rom(_) | Kind::Storage(_) | Kind::Track { registered: true, .. } => false,
        Kind::Pe { instruction, pins } => architecture.pe().operand(instruction, pins[position]) == Operand::Port,
        _ => true,
    };
    let edges = design.nodes.iter().enumerate().flat_map(|(user, node)| {
        let direct = node.operands.iter().enumerate().filter(move |&(position, _)| is_combinational(node, position));
        direct.map(move |(_, operand)| (operand.node, user))
    });
    let graph = DiGraph::<(), (), usize>::from_edges(edges);
    let is_loop = |component: &Vec<_>| component.len() > 1 || graph.contains_edge(component[0], component[0]);
    match petgraph::algo::kosaraju_scc(&graph).into_iter().filter(is_loop).flatten().min() {
        Some(node) => Err(broken(&design.nodes[node.index()], "is on a combinational loop".into())),
        None => Ok(()),
    }
}
