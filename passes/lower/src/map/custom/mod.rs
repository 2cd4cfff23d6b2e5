//! Mapping onto a user's PE. A cut becomes one PE where a rule is found, and any operation may become several.

mod cache;
mod emit;
mod goal;
mod modes;
mod operations;
mod planner;
mod recipes;
mod solve;
mod survey;
mod synthesis;

use std::sync::Arc;

use cgra_tv_dialects::design::{Design, Kind, Primitive, Value};
use cgra_tv_fabric::Network;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::term::{Term, Terms};
use itertools::Itertools;

use super::cuts::{Match, all_cuts, deep_cuts};
use goal::Goal;
use operations::{ON_WORDS, Parameter};
pub use planner::Planner;
use planner::Way;
use recipes::{Recipe, Slot};

pub use survey::{Ability, Survey, survey};

pub fn map(dataflow: &Design, planner: &mut Planner) -> Result<Design> {
    let has_multiplier = planner.synthesizer.by_trial(&planner.operations.named("mul").general_goal()).is_some();
    let design = super::prepare::prepare(dataflow, planner.operations.word_bits, has_multiplier)?;
    let has_bits = design.nodes.iter().any(|node| node.network == Network::Bit);
    // A PE may compare into words, or have no pins for bits at all, so those are also tried as words.
    let carriers = [Network::Word].into_iter().chain(has_bits.then_some(Network::Bit));
    let attempts = carriers.map(|bits_on| {
        let mut mapper = Mapper { design: &design, planner, bits_on };
        let matches = mapper.all_matches();
        super::best_cover(&design, &matches, |cover, counts| mapper.emit(cover, counts))
    });
    // What is missing even on words is the better complaint.
    let better = |on_words: Result<Design>, on_bits: Result<Design>| match (on_words, on_bits) {
        (Ok(on_words), Ok(on_bits)) if on_words.nodes.len() < on_bits.nodes.len() => Ok(on_words),
        (on_words, on_bits) => on_bits.or(on_words),
    };
    attempts.reduce(better).expect("an attempt")
}

struct Mapper<'a> {
    design: &'a Design,
    planner: &'a mut Planner,
    /// The network that carries the bits which PEs compute.
    bits_on: Network,
}

impl Mapper<'_> {
    fn width(&self, network: Network) -> u32 {
        network.bits(self.planner.operations.word_bits)
    }

    fn carrier(&self, value: Value) -> Network {
        match self.design.nodes[value.node].kind {
            Kind::Input(_) => value.network,
            _ => value.network.min(self.bits_on),
        }
    }

    fn constant(&self, value: Value) -> Option<u64> {
        if let Kind::Constant(number) = self.design.nodes[value.node].kind { Some(number) } else { None }
    }

    fn all_matches(&mut self) -> Vec<Vec<Match<Arc<Way>>>> {
        let design = self.design;
        let of_node = |(position, cuts): (usize, Vec<Vec<Value>>)| {
            let root = Value { node: position, network: design.nodes[position].network };
            let Kind::Primitive(primitive) = design.nodes[position].kind else { return Vec::new() };
            let by_itself = self.by_itself(root, primitive);
            let is_settled = by_itself.as_ref().is_some_and(|own| own.pes <= 1);
            let cuts = cuts.into_iter().skip(is_settled.into()).chain(deep_cuts(design, root));
            let fused = cuts.filter_map(|leaves| self.fused(root, &leaves));
            by_itself.into_iter().chain(fused).collect()
        };
        all_cuts(design).into_iter().enumerate().map(of_node).collect()
    }

    fn by_itself(&mut self, root: Value, primitive: Primitive) -> Option<Match<Arc<Way>>> {
        let name = match (primitive, root.network) {
            (Primitive::And, Network::Bit) => "both",
            (Primitive::Or, Network::Bit) => "either",
            (Primitive::Xor, Network::Bit) => "differ",
            (Primitive::Select, Network::Bit) => "choose",
            _ => primitive.name(),
        };
        let operations = self.planner.operations;
        let twin = operations.find(&format!("{ON_WORDS}{name}")).filter(|_| self.bits_on == Network::Word);
        let (operation, mut operands) = (twin.or(operations.find(name))?, Vec::new());
        let recipe = Recipe::new(operations, |steps| {
            let slot = |(&operand, &Parameter { network, .. }): (&Value, &Parameter)| {
                self.constant(operand).map(Slot::Constant).unwrap_or_else(|| {
                    operands.push(operand);
                    let slot = Slot::Operand(operands.len() - 1);
                    if self.carrier(operand) == network { slot } else { steps.apply("widen", &[slot]) }
                })
            };
            let slots = self.design.nodes[root.node].operands.iter().zip(&operation.parameters).map(slot).collect_vec();
            steps.apply(&operation.name, &slots)
        });
        self.planner.plan(&recipe).map(|way| Match { operands, pes: way.pes(), way })
    }

    fn fused(&mut self, root: Value, leaves: &[Value]) -> Option<Match<Arc<Way>>> {
        let operands = leaves.iter().copied().filter(|&leaf| self.constant(leaf).is_none()).collect_vec();
        if operands.len() > self.planner.synthesizer.pe.pins().count() {
            return None;
        }
        let mut goal = Goal::builder(self.width(Network::Word));
        let arguments = operands.iter().map(|&own| (own, goal.argument(self.carrier(own), self.width(own.network))));
        let arguments = arguments.collect_vec();
        let goal = goal.finish(|t| t.zext(self.function(t, root, &arguments), self.width(self.carrier(root))));
        Some(Match { operands, pes: 1, way: Way::One("", self.planner.synthesizer.by_trial(&goal)?).into() })
    }

    fn function(&self, t: &Terms, value: Value, arguments: &[(Value, Term)]) -> Term {
        let node = &self.design.nodes[value.node];
        match (arguments.iter().find(|(own, _)| *own == value), &node.kind) {
            (Some(&(_, argument)), _) => t.slice(argument, 0, self.width(value.network)),
            (None, Kind::Constant(number)) => t.number(self.width(value.network), *number),
            (None, Kind::Primitive(primitive)) => {
                primitive.term(t, &node.operands.iter().map(|&own| self.function(t, own, arguments)).collect_vec())
            }
            _ => unreachable!("a cut lies above inputs and look-ups"),
        }
    }
}
