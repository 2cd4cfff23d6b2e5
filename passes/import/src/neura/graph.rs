//! Predicated dataflow: one list of operations, all of which run once in each iteration.

use cgra_tv_dialects::ir::{Op, Value};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::tile::Tile;
use rustc_hash::FxHashMap;

use super::dialect::{self, Given, name_in_dialect, payload};
use super::operation::{Kind, Operation};

/// A value that is always valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fixed {
    Number(u64),
    /// Of the function, by its position.
    Argument(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand {
    Fixed(Fixed),
    /// The result of an earlier node, in this iteration.
    Node(usize),
    /// By its position among [`Graph::carried`].
    Carried(usize),
    /// The first in iteration 0, and then the second.
    First(Box<[Self; 2]>),
    Invalid,
}

pub struct Node {
    pub operation: Operation,
    pub operands: Vec<Operand>,
    /// How messages name it.
    pub name: String,
    pub place: Place,
    /// Once it is mapped: its PE, and its cycle in iteration 0.
    pub mapped: Option<(Tile, usize)>,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    /// What each iteration hands to the next, with its width. In iteration 0 it is invalid.
    pub carried: Vec<(Operand, u32)>,
    /// Once it is mapped: how many cycles lie between two iterations.
    pub interval: Option<usize>,
    pub place: Place,
}

/// The `ctrl_mov` that feeds each `reserve`, by the number of its result.
pub fn feeders(function: &Op) -> Result<FxHashMap<usize, &Op>> {
    let is_reserve = |op: &&Op| op.name == "neura.reserve" && op.operands.is_empty() && op.results.len() == 1;
    let reserves: FxHashMap<usize, &Op> =
        function.children().filter(is_reserve).map(|op| (op.results[0].number, op)).collect();
    let mut feeders = FxHashMap::default();
    for op in function.children().filter(|op| op.name == "neura.ctrl_mov") {
        let width = |own: &Value| dialect::scalar(&payload(&own.value_type, function)).map(|own| own.width());
        let target = match &op.operands[..] {
            [value, target] if reserves.contains_key(&target.number) && width(value) == width(target) => target,
            _ => return Err(Error::bad_input(op.place(), "neura.ctrl_mov takes a value, and a reserve of its type")),
        };
        if feeders.insert(target.number, op).is_some() {
            return Err(Error::unmodelled(op.place(), "a reserve that two moves feed is not supported"));
        }
    }
    Ok(feeders)
}

/// Whether it joins two iterations or ends the block, and so is no operation.
pub fn is_wiring(op: &Op) -> Result<bool> {
    let is_known = |(key, _): &(String, _)| ["dfg_id", "mapping_locs", "operandSegmentSizes"].contains(&&**key);
    let shape = (op.operands.len(), op.results.len());
    match name_in_dialect(op) {
        Some("reserve") if shape == (0, 1) && op.attributes.iter().all(is_known) => Ok(true),
        Some("ctrl_mov") if shape == (2, 0) && op.attributes.iter().all(is_known) => Ok(true),
        Some("yield") if shape == (0, 0) && op.attributes.iter().all(is_known) => Ok(true),
        Some("reserve" | "ctrl_mov" | "yield") => Err(dialect::unsupported_here(op)),
        _ => Ok(false),
    }
}

impl Graph {
    /// Of a function that is not mapped yet.
    pub fn read(function: &Op) -> Result<Self> {
        let (mut graph, feeders) = (Self { place: function.place().clone(), ..Self::default() }, feeders(function)?);
        let arguments = function.blocks[0].arguments.iter().enumerate();
        let mut known: FxHashMap<usize, Operand> =
            arguments.map(|(position, (value, _))| (value.number, Operand::Fixed(Fixed::Argument(position)))).collect();
        let mut reserves = Vec::new();
        for op in function.children() {
            if is_wiring(op)? {
                known.extend(op.results.first().map(|own| (own.number, Operand::Carried(reserves.len()))));
                reserves.extend(op.results.first().map(|own| (own, op)));
                continue;
            }
            let (mut operation, given) = dialect::read(op, function)?;
            // Only the instruction ignores its second operand at first.
            operation.kind = if operation.kind == Kind::PhiStart { Kind::Phi } else { operation.kind };
            let operand = |given: Given| match given {
                Given::Value(value) => known[&value.number].clone(),
                Given::Argument(position) => Operand::Fixed(Fixed::Argument(position)),
                Given::Number(bits) => Operand::Fixed(Fixed::Number(bits)),
            };
            let operands: Vec<Operand> = given.into_iter().map(operand).collect();
            let result = if operation.is_move() { operands[0].clone() } else { Operand::Node(graph.nodes.len()) };
            known.extend(op.results.first().map(|own| (own.number, result)));
            if !operation.is_move() {
                graph.nodes.push(Node {
                    operation,
                    operands,
                    name: named(op),
                    place: op.place().clone(),
                    mapped: None,
                });
            }
        }
        for (value, op) in reserves {
            let scalar =
                dialect::scalar(&payload(&value.value_type, function)).ok_or_else(|| dialect::unsupported_here(op))?;
            let source =
                feeders.get(&value.number).map_or(Operand::Invalid, |own| known[&own.operands[0].number].clone());
            graph.carried.push((source, scalar.width()));
        }
        Ok(graph)
    }
}

/// As in `%7 = neura.add`.
pub fn named(op: &Op) -> String {
    if op.result_name.is_empty() { op.name.clone() } else { format!("{} = {}", op.result_name, op.name) }
}
