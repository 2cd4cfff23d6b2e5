//! The ways in which one PE can compute a node, from nodes a little way below it.

use cgra_tv_core::fabric::Network;
use cgra_tv_core::fabric::pe::{Operand, Pin};
use cgra_tv_core::term::{Bits, Term, Terms};
use cgra_tv_dialects::design::{Design, Kind, Value};
use itertools::Itertools;

use super::rules::{Functions, Rules, Source};

/// The most operations that one PE is tried for, and the most cuts kept for a node.
const MAX_OPERATIONS: usize = 4;
const MAX_CUTS: usize = 24;
const PINS_PER_NETWORK: usize = 3;

pub struct Match {
    pub instruction: Bits,
    pub pins: Vec<Pin>,
    pub operands: Vec<Value>,
}

#[derive(Clone)]
struct Cut {
    /// Sorted. Constants are among them.
    leaves: Vec<Value>,
    operations: usize,
}

/// `design` has operands before their users.
pub fn all_matches(design: &Design, rules: &Rules) -> Vec<Vec<Match>> {
    let terms = Terms::default();
    let mut matcher = Matcher { design, rules, functions: Functions::new(&terms) };
    let (mut cuts, mut matches) = (Vec::<Vec<Cut>>::new(), Vec::new());
    for (position, node) in design.nodes.iter().enumerate() {
        let root = Value { node: position, network: node.network };
        let mut own = vec![Cut { leaves: vec![root], operations: 0 }];
        if let Kind::Primitive(_) = node.kind {
            let merged =
                node.operands.iter().map(|operand| &cuts[operand.node]).multi_cartesian_product().map(|parts| Cut {
                    leaves: parts.iter().map(|part| &part.leaves).kmerge().copied().dedup().collect(),
                    operations: 1 + parts.iter().map(|part| part.operations).sum::<usize>(),
                });
            let fitting = merged.filter(|cut| {
                cut.operations <= MAX_OPERATIONS
                    && fits(cut.leaves.iter().filter(|&&leaf| matcher.constant(leaf).is_none()))
            });
            own.extend(fitting.sorted_by_key(|cut| cut.operations).unique_by(|cut| cut.leaves.clone()).take(MAX_CUTS));
        }
        let tried = if let Kind::Constant(_) = node.kind { &own[..] } else { &own[1..] };
        matches.push(tried.iter().filter_map(|cut| matcher.matching(root, &cut.leaves)).collect());
        cuts.push(own);
    }
    matches
}

fn fits<'a>(leaves: impl Iterator<Item = &'a Value> + Clone) -> bool {
    Network::ALL
        .iter()
        .all(|&network| leaves.clone().filter(|leaf| leaf.network == network).count() <= PINS_PER_NETWORK)
}

struct Matcher<'a> {
    design: &'a Design,
    rules: &'a Rules,
    functions: Functions<'a>,
}

impl Matcher<'_> {
    fn constant(&self, value: Value) -> Option<u64> {
        match self.design.nodes[value.node].kind {
            Kind::Constant(number) => Some(number),
            _ => None,
        }
    }

    /// A constant is an argument like any other. The plainest may also be part of the function, as in `a + b + 1`.
    fn matching(&mut self, root: Value, leaves: &[Value]) -> Option<Match> {
        let plain =
            leaves.iter().copied().filter(|&leaf| matches!(self.constant(leaf), Some(0 | 1 | 0xffff))).collect_vec();
        plain.into_iter().powerset().find_map(|built_in| {
            let arguments = leaves.iter().copied().filter(|leaf| !built_in.contains(leaf)).collect_vec();
            fits(arguments.iter()).then(|| self.with_arguments(root, &arguments))?
        })
    }

    fn with_arguments(&mut self, root: Value, arguments: &[Value]) -> Option<Match> {
        let mut by_pin = [None; 6];
        for network in Network::ALL {
            for (number, &argument) in arguments.iter().filter(|argument| argument.network == network).enumerate() {
                by_pin[Pin::new(network, number as u8).index()] = Some(argument);
            }
        }
        let (pe, rule) = (self.rules.pe, self.functions.rule_for(self.function(root, &by_pin), self.rules)?);
        let mut found = Match { instruction: rule.instruction, pins: Vec::new(), operands: Vec::new() };
        for pin in pe.pins() {
            let operand = match rule.sources[pin.index()] {
                Source::Constant(number) => Operand::Constant(number),
                // The rule is proved for any value of an argument that the function lacks.
                Source::Argument(position) => {
                    match by_pin[position.index()].map_or(Ok(0), |value| self.constant(value).ok_or(value)) {
                        Ok(number) => Operand::Constant(number),
                        Err(value) => {
                            found.pins.push(pin);
                            found.operands.push(value);
                            Operand::Port
                        }
                    }
                }
            };
            found.instruction = pe.with_operand(&found.instruction, pin, operand);
        }
        Some(found)
    }

    fn function(&self, value: Value, by_pin: &[Option<Value>; 6]) -> Term {
        let (terms, node) = (self.functions.terms, &self.design.nodes[value.node]);
        match (by_pin.iter().position(|&argument| argument == Some(value)), &node.kind) {
            (Some(pin), _) => self.functions.arguments[pin],
            (None, Kind::Constant(number)) => terms.number(value.network.width(), *number),
            (None, Kind::Primitive(primitive)) => primitive
                .term(terms, &node.operands.iter().map(|&operand| self.function(operand, by_pin)).collect_vec()),
            _ => unreachable!("a cut lies above inputs and look-ups"),
        }
    }
}
