//! The ways in which one PE can compute a node, from nodes a little way below it.

use std::cmp::Reverse;

use cgra_tv_dialects::design::{Design, Kind, Value};
use cgra_tv_fabric::Network;
use cgra_tv_fabric::pe::{Operand, Pin};
use cgra_tv_ir::term::{Bits, Term, Terms, mask};
use itertools::Itertools;

use super::rules::{Functions, Rules, Source};

/// The most operations that one PE is tried for, and the most cuts kept for a node.
const MAX_OPERATIONS: usize = 4;
const MAX_CUTS: usize = 24;
/// As many as two lanes take to unpack, combine and pack.
const MAX_DEEP_OPERATIONS: usize = 16;
const MAX_DEEP_CUTS: usize = 4;
const PINS_PER_NETWORK: usize = 3;

/// A way to a node from `operands`.
pub struct Match<W> {
    pub operands: Vec<Value>,
    pub pes: usize,
    pub way: W,
}

/// One PE, with the pin of each operand.
pub struct Configured {
    pub instruction: Bits,
    pub pins: Vec<Pin>,
}

#[derive(Clone)]
struct Cut {
    /// Sorted. Constants are among them.
    leaves: Vec<Value>,
    operations: usize,
}

pub fn all_matches(design: &Design, rules: &Rules) -> Vec<Vec<Match<Configured>>> {
    let terms = Terms::default();
    let mut matcher = Matcher { design, rules, functions: Functions::new(&terms) };
    let of_node = |(position, cuts): (usize, Vec<Vec<Value>>)| {
        let root = Value { node: position, network: design.nodes[position].network };
        cuts.iter().filter_map(|leaves| matcher.matching(root, leaves)).collect()
    };
    all_cuts(design).into_iter().enumerate().map(of_node).collect()
}

/// For each node, the leaves of each cut, the smallest first. `design` has operands before their users.
pub fn all_cuts(design: &Design) -> Vec<Vec<Vec<Value>>> {
    let (mut cuts, mut leaves) = (Vec::<Vec<Cut>>::new(), Vec::new());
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
                    && fits(cut.leaves.iter().filter(|leaf| !matches!(design.nodes[leaf.node].kind, Kind::Constant(_))))
            });
            own.extend(fitting.sorted_by_key(|cut| cut.operations).unique_by(|cut| cut.leaves.clone()).take(MAX_CUTS));
        }
        let tried = if let Kind::Constant(_) = node.kind { &own[..] } else { &own[1..] };
        leaves.push(tried.iter().map(|cut| cut.leaves.clone()).collect());
        cuts.push(own);
    }
    leaves
}

/// Some cuts that are too large for [`all_cuts`], found by growing towards where paths meet again.
pub fn deep_cuts(design: &Design, root: Value) -> Vec<Vec<Value>> {
    let (mut leaves, mut seen, mut cuts) = (vec![root], vec![root], Vec::new());
    for operations in 1..=MAX_DEEP_OPERATIONS {
        let unseen = |leaf: &Value| {
            let is_new = |own: &Value| !seen.contains(own) && !matches!(design.nodes[own.node].kind, Kind::Constant(_));
            design.nodes[leaf.node].operands.iter().copied().filter(is_new).unique().collect_vec()
        };
        let computed = leaves.iter().copied().filter(|leaf| matches!(design.nodes[leaf.node].kind, Kind::Primitive(_)));
        let Some(grown) = computed.min_by_key(|leaf| (unseen(leaf).len(), Reverse(leaf.node))) else { break };
        let added = unseen(&grown);
        leaves.retain(|&leaf| leaf != grown);
        leaves.extend(&added);
        seen.extend(added);
        cuts.extend((operations > MAX_OPERATIONS && fits(leaves.iter())).then(|| leaves.clone()));
    }
    cuts.into_iter().sorted_by_key(Vec::len).take(MAX_DEEP_CUTS).collect()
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
    fn matching(&mut self, root: Value, leaves: &[Value]) -> Option<Match<Configured>> {
        let is_plain = |number: u64| number <= 1 || number == mask(self.rules.pe.word_bits());
        let plain = leaves.iter().copied().filter(|&leaf| self.constant(leaf).is_some_and(is_plain)).collect_vec();
        plain.into_iter().powerset().find_map(|built_in| {
            let arguments = leaves.iter().copied().filter(|leaf| !built_in.contains(leaf)).collect_vec();
            fits(arguments.iter()).then(|| self.with_arguments(root, &arguments))?
        })
    }

    fn with_arguments(&mut self, root: Value, arguments: &[Value]) -> Option<Match<Configured>> {
        let mut by_pin = [None; 6];
        for network in Network::ALL {
            for (number, &argument) in arguments.iter().filter(|argument| argument.network == network).enumerate() {
                by_pin[Pin::new(network, number as u8).index()] = Some(argument);
            }
        }
        let (pe, rule) = (self.rules.pe, self.functions.rule_for(self.function(root, &by_pin), self.rules)?);
        let (mut found, mut operands) = (Configured { instruction: rule.instruction, pins: Vec::new() }, Vec::new());
        for pin in pe.pins() {
            let operand = match rule.sources[pin.index()] {
                Source::Constant(number) => Operand::Constant(number),
                // The rule is proved for any value of an argument that the function lacks.
                Source::Argument(position) => {
                    match by_pin[position.index()].map_or(Ok(0), |value| self.constant(value).ok_or(value)) {
                        Ok(number) => Operand::Constant(number),
                        Err(value) => {
                            found.pins.push(pin);
                            operands.push(value);
                            Operand::Port
                        }
                    }
                }
            };
            found.instruction = pe.with_operand(&found.instruction, pin, operand);
        }
        Some(Match { operands, pes: 1, way: found })
    }

    fn function(&self, value: Value, by_pin: &[Option<Value>; 6]) -> Term {
        let (terms, node) = (self.functions.terms, &self.design.nodes[value.node]);
        match (by_pin.iter().position(|&argument| argument == Some(value)), &node.kind) {
            (Some(pin), _) => self.functions.arguments[pin],
            (None, Kind::Constant(number)) => terms.number(self.rules.pe.width(value.network), *number),
            (None, Kind::Primitive(primitive)) => primitive
                .term(terms, &node.operands.iter().map(|&operand| self.function(operand, by_pin)).collect_vec()),
            _ => unreachable!("a cut lies above inputs and look-ups"),
        }
    }
}
