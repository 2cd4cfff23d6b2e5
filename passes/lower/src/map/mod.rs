//! Dataflow to configured PEs: cuts are matched against what the PE's model can do, and a cheap cover is chosen.

mod cuts;
mod division;
mod prepare;
mod rules;

use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::fabric::Network;
use cgra_tv_dialects::Stage;
use cgra_tv_dialects::design::{Design, Kind, Value};
use rustc_hash::FxHashMap;

use cuts::Match;
pub use rules::Rules;

/// Each round estimates sharing from the cover of the round before.
const ROUNDS: usize = 4;

pub fn map(dataflow: &Design, rules: &Rules) -> Result<Design> {
    let design = prepare::prepare(dataflow)?;
    let matches = cuts::all_matches(&design, rules);
    let mut uses = vec![0.0; design.nodes.len()];
    design.nodes.iter().flat_map(|node| &node.operands).for_each(|operand| uses[operand.node] += 1.0);
    let mut best: Option<Design> = None;
    for _ in 0..ROUNDS {
        let cover = cheapest_cover(&design, &matches, &uses);
        let counts = reference_counts(&design, &cover);
        let mapped = emit(&design, &cover, &counts)?;
        best = best.filter(|best| best.nodes.len() <= mapped.nodes.len()).or(Some(mapped));
        uses.iter_mut().zip(counts).for_each(|(uses, count)| *uses = (*uses + 2.0 * count as f64) / 3.0);
    }
    Ok(best.expect("a round"))
}

/// The nodes that a node reads in the cover.
fn reads<'a>(design: &'a Design, cover: &[Option<&'a Match>], node: usize) -> &'a [Value] {
    cover[node].map_or(&design.nodes[node].operands, |chosen| &chosen.operands)
}

/// For each node, the match with the least area flow: itself, and its share of what it reads.
fn cheapest_cover<'a>(design: &'a Design, matches: &'a [Vec<Match>], uses: &[f64]) -> Vec<Option<&'a Match>> {
    let (mut flows, mut cover) = (Vec::<f64>::new(), Vec::new());
    for (node, matches) in design.nodes.iter().zip(matches) {
        let flow = |operands: &[Value]| {
            1.0 + operands.iter().map(|operand| flows[operand.node] / uses[operand.node].max(1.0)).sum::<f64>()
        };
        let chosen = matches.iter().min_by(|a, b| flow(&a.operands).total_cmp(&flow(&b.operands)));
        flows.push(match (&node.kind, chosen) {
            (Kind::Input(_), _) => 0.0,
            (Kind::Primitive(_), None) => f64::INFINITY,
            _ => flow(chosen.map_or(&node.operands, |chosen| &chosen.operands)),
        });
        cover.push(chosen);
    }
    cover
}

fn reference_counts(design: &Design, cover: &[Option<&Match>]) -> Vec<usize> {
    let mut counts = vec![0; design.nodes.len()];
    for (position, node) in design.nodes.iter().enumerate().rev() {
        counts[position] += usize::from(matches!(node.kind, Kind::Input(_) | Kind::Output(_)) && counts[position] == 0);
        if counts[position] > 0 {
            reads(design, cover, position).iter().for_each(|operand| counts[operand.node] += 1);
        }
    }
    counts
}

fn emit(design: &Design, cover: &[Option<&Match>], counts: &[usize]) -> Result<Design> {
    let mut mapped = Design::new(Stage::Mapped, &design.place);
    let mut moved = FxHashMap::<usize, Value>::default();
    for (position, node) in design.nodes.iter().enumerate().filter(|&(position, _)| counts[position] > 0) {
        let operands = reads(design, cover, position).iter().map(|operand| moved[&operand.node]).collect();
        let (kind, network) = match (&node.kind, cover[position]) {
            (_, Some(chosen)) => {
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
