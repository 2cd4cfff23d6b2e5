//! A cover as configured PEs. Equal ones are shared.

use std::sync::Arc;

use cgra_tv_dialects::Stage;
use cgra_tv_dialects::design::{Design, Kind, Node, Value};
use cgra_tv_dialects::ir::Origin;
use cgra_tv_fabric::Network;
use cgra_tv_fabric::pe::{Operand, Pe};
use cgra_tv_ir::error::{Error, Result};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Mapper;
use super::goal::{Goal, Rule, Source};
use super::planner::Way;
use super::recipes::Slot;
use crate::map::cuts::Match;

#[derive(Clone, Copy)]
enum Wire {
    Constant(u64),
    Result(Value),
}

struct Emitter {
    pe: Pe,
    mapped: Design,
    known: FxHashMap<(Kind, Vec<Value>), usize>,
}

impl Mapper<'_> {
    pub(super) fn emit(&mut self, cover: &[Option<&Match<Arc<Way>>>], counts: &[usize]) -> Result<Design> {
        let (design, pe) = (self.design, self.planner.synthesizer.pe);
        let mut emitter =
            Emitter { pe, mapped: Design::new(Stage::Mapped, &design.place), known: FxHashMap::default() };
        let mut moved = FxHashMap::<usize, Wire>::default();
        for (position, node) in design.nodes.iter().enumerate().filter(|&(position, _)| counts[position] > 0) {
            let wire = match (&node.kind, cover[position]) {
                (_, Some(Match { operands, way, .. })) => {
                    emitter.way(way, &operands.iter().map(|own| moved[&own.node]).collect_vec(), &node.origin)
                }
                (Kind::Constant(number), _) => Wire::Constant(*number),
                (Kind::Primitive(primitive), _) => {
                    return Err(self.missing(node, &format!("{}, and no way to build it", primitive.name())));
                }
                (kind, _) => {
                    let operand = |own: &Value| self.on_network(&mut emitter, moved[&own.node], own.network, node);
                    let operands = node.operands.iter().map(operand).try_collect()?;
                    Wire::Result(emitter.mapped.add(kind.clone(), operands, node.network, &node.origin))
                }
            };
            moved.insert(position, wire);
        }
        Ok(emitter.mapped)
    }

    /// What a port or a table reads.
    fn on_network(&mut self, emitter: &mut Emitter, wire: Wire, network: Network, user: &Node) -> Result<Value> {
        let (way, wanted) = match wire {
            Wire::Result(value) if value.network == network => return Ok(value),
            Wire::Result(_) => (self.planner.plan_operation("narrow", &[None]), "a 1-bit result"),
            Wire::Constant(number) => {
                let synthesizer = &mut self.planner.synthesizer;
                let goal =
                    Goal::builder(emitter.pe.word_bits()).finish(|t| t.number(emitter.pe.width(network), number));
                let rule = synthesizer.by_trial(&goal).or_else(|| synthesizer.by_solver(&goal).rule());
                (rule.map(|rule| Way::One("", rule).into()), "a constant result")
            }
        };
        match way.map(|way| emitter.way(&way, &[wire], &user.origin)) {
            Some(Wire::Result(value)) => Ok(value),
            _ => Err(self.missing(user, wanted)),
        }
    }

    fn missing(&self, node: &Node, what: &str) -> Error {
        let pe = self.planner.synthesizer.pe;
        let is_bit_port =
            |own: &Value| own.network == Network::Bit && matches!(self.design.nodes[own.node].kind, Kind::Input(_));
        let hint = match pe {
            _ if node.operands.iter().any(is_bit_port) && pe.pins().all(|pin| pin.network() == Network::Word) => {
                "it has no 1-bit input, and this reads a bit from a port or an index generator"
            }
            Pe::Custom(custom)
                if matches!(node.kind, Kind::Output(_)) && custom.results[node.network as usize].is_empty() =>
            {
                "it has no 1-bit output"
            }
            _ => "`cgra-tv pe` lists what it has",
        };
        Error::bad_input(&node.origin.place, format!("the PE has no instruction for {what}: {hint}"))
    }
}

impl Emitter {
    fn way(&mut self, way: &Way, operands: &[Wire], origin: &Origin) -> Wire {
        let (steps, result) = match way {
            Way::One(_, rule) => return Wire::Result(self.rule(rule, operands, origin)),
            Way::Several { steps, result, .. } => (steps, *result),
        };
        let wire = |slot: Slot, results: &[Wire]| match slot {
            Slot::Operand(position) => operands[position],
            Slot::Constant(number) => Wire::Constant(number),
            Slot::Step(position) => results[position],
        };
        let mut results = Vec::new();
        for (way, slots) in steps {
            results.push(self.way(way, &slots.iter().map(|&slot| wire(slot, &results)).collect_vec(), origin));
        }
        wire(result, &results)
    }

    fn rule(&mut self, rule: &Rule, wires: &[Wire], origin: &Origin) -> Value {
        let (mut instruction, mut pins, mut operands) = (rule.instruction.clone(), Vec::new(), Vec::new());
        for pin in self.pe.pins() {
            let wire = match rule.sources[pin.index()] {
                Source::Constant(number) => Wire::Constant(number),
                Source::Operand(position) => wires[position],
            };
            let operand = match wire {
                Wire::Constant(number) => Operand::Constant(number),
                Wire::Result(value) => {
                    pins.push(pin);
                    operands.push(value);
                    Operand::Port
                }
            };
            instruction = self.pe.with_operand(&instruction, pin, operand);
        }
        let kind = Kind::Pe { instruction, pins };
        let known = self.known.entry((kind.clone(), operands.clone()));
        Value {
            node: *known.or_insert_with(|| self.mapped.add(kind, operands, Network::Word, origin).node),
            network: rule.network,
        }
    }
}
