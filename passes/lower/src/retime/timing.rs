//! Static timing of a routed design, from the architecture's delays.

use cgra_tv_core::fabric::Architecture;
use cgra_tv_core::fabric::pe::Operand;
use cgra_tv_core::term::recurse;
use cgra_tv_dialects::design::{Design, Kind, Node};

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

fn arrival(design: &Design, position: usize, architecture: &Architecture, arrivals: &mut [Option<u64>]) -> u64 {
    if let Some(known) = arrivals[position] {
        return known;
    }
    // A combinational loop is for the validator to report.
    arrivals[position] = Some(0);
    let node = &design.nodes[position];
    let is_direct = |operand: usize| match &node.kind {
        Kind::Track { registered, .. } => !registered,
        Kind::Pe { instruction, pins } => architecture.pe().operand(instruction, pins[operand]) == Operand::Port,
        _ => false,
    };
    let direct = (0..node.operands.len()).filter(|&operand| is_direct(operand));
    let latest =
        direct.map(|operand| recurse(|| arrival(design, node.operands[operand].node, architecture, arrivals))).max();
    *arrivals[position].insert(latest.unwrap_or(0) + u64::from(delay(node, architecture)))
}
