//! Static timing of a routed design, from the architecture's delays.

use cgra_tv_dialects::design::{Design, Kind, Node};
use cgra_tv_fabric::Architecture;
use cgra_tv_fabric::pe::Operand;
use cgra_tv_ir::term::recurse;

/// From a node's register, or else from its operand, to its result.
pub fn delay(node: &Node, architecture: &Architecture) -> u32 {
    let delays = architecture.delays();
    match node.kind {
        Kind::Track { .. } => delays.track,
        Kind::Pe { .. } => delays.pe,
        Kind::Rom(_) | Kind::Storage(_) | Kind::Generator(_) => delays.memory,
        _ => 0,
    }
}

/// The longest path between two registers, in picoseconds. The ports count as registers.
pub fn clock_period(design: &Design, architecture: &Architecture) -> u64 {
    let mut arrivals = vec![None; design.nodes.len()];
    let longest = (0..design.nodes.len()).map(|node| arrival(design, node, architecture, &mut arrivals)).max();
    longest.unwrap_or(0) + u64::from(architecture.delays().register)
}

/// The nodes of that path in the order of the signal, each with its delay.
pub fn critical_path(design: &Design, architecture: &Architecture) -> Vec<(usize, u32)> {
    let mut arrivals = vec![None; design.nodes.len()];
    let last = (0..design.nodes.len()).max_by_key(|&node| arrival(design, node, architecture, &mut arrivals));
    let before = |&node: &usize| direct_operands(&design.nodes[node], architecture).max_by_key(|&own| arrivals[own]);
    // A combinational loop has no start.
    let nodes: Vec<usize> = std::iter::successors(last, before).take(design.nodes.len()).collect();
    nodes.into_iter().rev().map(|node| (node, delay(&design.nodes[node], architecture))).collect()
}

fn arrival(design: &Design, position: usize, architecture: &Architecture, arrivals: &mut [Option<u64>]) -> u64 {
    if let Some(known) = arrivals[position] {
        return known;
    }
    // A combinational loop is for the validator to report.
    arrivals[position] = Some(0);
    let node = &design.nodes[position];
    let latest = direct_operands(node, architecture)
        .map(|operand| recurse(|| arrival(design, operand, architecture, arrivals)))
        .max();
    *arrivals[position].insert(latest.unwrap_or(0) + u64::from(delay(node, architecture)))
}

/// The nodes that reach `node`'s result with no register in between.
fn direct_operands(node: &Node, architecture: &Architecture) -> impl Iterator<Item = usize> {
    let is_direct = move |&operand: &usize| match &node.kind {
        Kind::Track { registered, .. } => !registered,
        Kind::Pe { instruction, pins } => architecture.pe().operand(instruction, pins[operand]) == Operand::Port,
        _ => false,
    };
    (0..node.operands.len()).filter(is_direct).map(|operand| node.operands[operand].node)
}
