//! Dataflow to configured PEs: cuts are matched against what the PE's model can do, and a cheap cover is chosen.

mod custom;
mod cuts;
mod division;
mod prepare;
mod rules;

use std::sync::Mutex;

use cgra_tv_dialects::Stage;
use cgra_tv_dialects::design::{Design, Kind, Value};
use cgra_tv_fabric::Network;
use cgra_tv_fabric::pe::Pe;
use cgra_tv_ir::error::{Error, Result};
use rustc_hash::FxHashMap;

use cuts::{Configured, Match};
use rules::Rules;

pub use custom::{Ability, Survey, survey};

/// Each round estimates sharing from the cover of the round before.
const ROUNDS: usize = 4;

/// What is known of a PE, for all the kernels that are mapped onto it.
pub enum Mapper {
    Lassen(Box<Rules>),
    /// With the planners that no kernel is using, so that no lock is held during a proof.
    Custom(Pe, Mutex<Vec<custom::Planner>>),
}

impl Mapper {
    pub fn new(pe: Pe) -> Self {
        match pe {
            Pe::Custom(_) => Self::Custom(pe, Mutex::default()),
            _ => Self::Lassen(Rules::new(pe).into()),
        }
    }
}

pub fn map(dataflow: &Design, mapper: &Mapper) -> Result<Design> {
    match mapper {
        Mapper::Lassen(rules) => {
            let design = prepare::prepare(dataflow, rules.pe.word_bits(), true)?;
            best_cover(&design, &cuts::all_matches(&design, rules), |cover, counts| emit(&design, cover, counts))
        }
        Mapper::Custom(pe, idle) => {
            let taken = idle.lock().expect("no holder panics").pop();
            let mut planner = taken.unwrap_or_else(|| custom::Planner::new(*pe));
            let mapped = custom::map(dataflow, &mut planner);
            idle.lock().expect("no holder panics").push(planner);
            mapped
        }
    }
}

/// `emit` is given a cover, and how often that reads each node.
fn best_cover<W>(
    design: &Design,
    matches: &[Vec<Match<W>>],
    mut emit: impl FnMut(&[Option<&Match<W>>], &[usize]) -> Result<Design>,
) -> Result<Design> {
    let mut uses = vec![0.0; design.nodes.len()];
    design.nodes.iter().flat_map(|node| &node.operands).for_each(|operand| uses[operand.node] += 1.0);
    let mut best: Option<Design> = None;
    for _ in 0..ROUNDS {
        let cover = cheapest_cover(design, matches, &uses);
        let counts = reference_counts(design, &cover);
        let mapped = emit(&cover, &counts)?;
        best = best.filter(|best| best.nodes.len() <= mapped.nodes.len()).or(Some(mapped));
        uses.iter_mut().zip(counts).for_each(|(uses, count)| *uses = (*uses + 2.0 * count as f64) / 3.0);
    }
    Ok(best.expect("a round"))
}

/// The nodes that a node reads in the cover.
fn reads<'a, W>(design: &'a Design, cover: &[Option<&'a Match<W>>], node: usize) -> &'a [Value] {
    cover[node].map_or(&design.nodes[node].operands, |chosen| &chosen.operands)
}

/// For each node, the match with the least area flow: itself, and its share of what it reads.
fn cheapest_cover<'a, W>(design: &'a Design, matches: &'a [Vec<Match<W>>], uses: &[f64]) -> Vec<Option<&'a Match<W>>> {
    let (mut flows, mut cover) = (Vec::<f64>::new(), Vec::new());
    for (node, matches) in design.nodes.iter().zip(matches) {
        let flow = |pes: usize, operands: &[Value]| {
            pes as f64 + operands.iter().map(|operand| flows[operand.node] / uses[operand.node].max(1.0)).sum::<f64>()
        };
        let chosen = matches.iter().min_by(|a, b| flow(a.pes, &a.operands).total_cmp(&flow(b.pes, &b.operands)));
        flows.push(match (&node.kind, chosen) {
            (Kind::Input(_), _) => 0.0,
            (Kind::Primitive(_), None) => f64::INFINITY,
            (_, Some(chosen)) => flow(chosen.pes, &chosen.operands),
            _ => flow(1, &node.operands),
        });
        cover.push(chosen);
    }
    cover
}

fn reference_counts<W>(design: &Design, cover: &[Option<&Match<W>>]) -> Vec<usize> {
    let mut counts = vec![0; design.nodes.len()];
    for (position, node) in design.nodes.iter().enumerate().rev() {
        counts[position] += usize::from(matches!(node.kind, Kind::Input(_) | Kind::Output(_)) && counts[position] == 0);
        if counts[position] > 0 {
            reads(design, cover, position).iter().for_each(|operand| counts[operand.node] += 1);
        }
    }
    counts
}

fn emit(design: &Design, cover: &[Option<&Match<Configured>>], counts: &[usize]) -> Result<Design> {
    let mut mapped = Design::new(Stage::Mapped, &design.place);
    let mut moved = FxHashMap::<usize, Value>::default();
    for (position, node) in design.nodes.iter().enumerate().filter(|&(position, _)| counts[position] > 0) {
        let operands = reads(design, cover, position).iter().map(|operand| moved[&operand.node]).collect();
        let (kind, network) = match (&node.kind, cover[position]) {
            (_, Some(Match { way: chosen, .. })) => {
                (Kind::Pe { instruction: chosen.instruction.clone(), pins: chosen.pins.clone() }, Network::Word)
            }
            (Kind::Primitive(primitive), None) => {
                return Err(Error::bad_input(
                    &node.origin.place,
                    format!("the PE has no instruction for {}", primitive.name()),
                ));
            }
            (kind, None) => (kind.clone(), node.network),
        };
        moved.insert(position, Value { network: node.network, ..mapped.add(kind, operands, network, &node.origin) });
    }
    Ok(mapped)
}
