//! What several lowerings need of a design: an order, and a builder that shares and folds.

use cgra_tv_dialects::Stage;
use cgra_tv_dialects::design::{Design, Kind, Primitive, Value};
use cgra_tv_dialects::ir::Origin;
use cgra_tv_fabric::Network;
use cgra_tv_ir::affine::Span;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::term::{Term, Terms, mask};
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;

/// The inputs, then the nodes that an output needs with operands before users, then the outputs.
/// Only a design with memories may have feedback.
pub fn live_order(design: &Design) -> Result<Vec<usize>> {
    let mut graph = DiGraph::<(), (), usize>::default();
    let indices: Vec<_> = design.nodes.iter().map(|_| graph.add_node(())).collect();
    for (user, node) in design.nodes.iter().enumerate() {
        graph.extend_with_edges(node.operands.iter().map(|operand| (user, operand.node)));
    }
    if design.stage != Stage::Memory
        && let Err(cycle) = petgraph::algo::toposort(&graph, None)
    {
        return Err(Error::bad_input(
            &design.nodes[cycle.node_id().index()].origin.place,
            "a kernel may have no feedback",
        ));
    }
    let those =
        |is_wanted: fn(&Kind) -> bool| (0..design.nodes.len()).filter(move |&node| is_wanted(&design.nodes[node].kind));
    let outputs = those(|kind| matches!(kind, Kind::Output(_)));
    let mut order: Vec<usize> = those(|kind| matches!(kind, Kind::Input(_))).collect();
    let mut walk = petgraph::visit::DfsPostOrder::empty(&graph);
    for output in outputs.clone() {
        walk.move_to(indices[output]);
        let needed = std::iter::from_fn(|| walk.next(&graph)).map(|index| index.index());
        order.extend(needed.filter(|&node| !matches!(design.nodes[node].kind, Kind::Input(_) | Kind::Output(_))));
    }
    order.extend(outputs);
    Ok(order)
}

/// Builds dataflow. Equal nodes are shared, and constants folded.
pub struct Dataflow {
    pub design: Design,
    pub word_bits: u32,
    /// Given to each new node.
    pub origin: Origin,
    known: FxHashMap<(Kind, Vec<Value>, Network), Value>,
    /// What is known of the range of a word, by whether it is read as signed.
    pub spans: FxHashMap<(Value, bool), Span>,
    scratch: Terms,
}

impl Dataflow {
    pub fn new(word_bits: u32, place: &Place) -> Self {
        Self {
            design: Design::new(Stage::Dataflow, place),
            word_bits,
            origin: Origin::default(),
            known: FxHashMap::default(),
            spans: FxHashMap::default(),
            scratch: Terms::default(),
        }
    }

    pub fn node(&mut self, kind: Kind, operands: Vec<Value>, network: Network) -> Value {
        if matches!(kind, Kind::Input(_) | Kind::Output(_)) {
            return self.design.add(kind, operands, network, &self.origin);
        } else if let (Kind::Lookup(words), Some(index)) =
            (&kind, operands.first().and_then(|&index| self.as_constant(index)))
        {
            return self.word(words[index as usize % words.len()]);
        }
        *self
            .known
            .entry((kind.clone(), operands.clone(), network))
            .or_insert_with(|| self.design.add(kind, operands, network, &self.origin))
    }

    pub fn constant(&mut self, network: Network, value: u64) -> Value {
        self.node(Kind::Constant(value & mask(network.bits(self.word_bits))), Vec::new(), network)
    }

    pub fn word(&mut self, value: u64) -> Value {
        self.constant(Network::Word, value)
    }

    pub fn as_constant(&self, value: Value) -> Option<u64> {
        match self.design.nodes[value.node].kind {
            Kind::Constant(number) => Some(number),
            _ => None,
        }
    }

    /// The operands of `value`, if `primitive` computes it.
    pub fn operands_of(&self, primitive: Primitive, value: Value) -> Option<[Value; 2]> {
        let node = &self.design.nodes[value.node];
        node.operands[..].try_into().ok().filter(|_| node.kind == Kind::Primitive(primitive))
    }

    pub fn apply(&mut self, primitive: Primitive, operands: &[Value]) -> Value {
        use Primitive::*;
        let (first, last) = (operands[0], operands[operands.len() - 1]);
        let network = primitive.network(last.network);
        let constant = |&operand: &Value| {
            Some(self.scratch.number(operand.network.bits(self.word_bits), self.as_constant(operand)?))
        };
        if let Some(constants) = operands.iter().map(constant).collect::<Option<Vec<Term>>>() {
            let folded = self.scratch.as_number(primitive.term(&self.scratch, &constants)).expect("constants fold");
            return self.constant(network, folded);
        }
        let ones = mask(last.network.bits(self.word_bits));
        match (primitive, self.as_constant(first), self.as_constant(last)) {
            (Select, Some(condition), _) => operands[2 - condition as usize],
            (Select, ..) if operands[1] == last => last,
            (Add | Mul | And | Or | Xor | Umin | Umax | Smin | Smax, Some(_), _) => {
                self.apply(primitive, &[last, first])
            }
            (Add | Sub | Or | Xor | Shl | Lshr | Ashr, _, Some(0)) | (Mul | Udiv | Sdiv, _, Some(1)) => first,
            (Mul | And, _, Some(0)) => last,
            (And, _, Some(number)) if number == ones => first,
            (Or, _, Some(number)) if number == ones => last,
            _ => self.node(Kind::Primitive(primitive), operands.to_vec(), network),
        }
    }

    pub fn binary(&mut self, primitive: Primitive, left: Value, right: Value) -> Value {
        self.apply(primitive, &[left, right])
    }

    /// `primitive` of `value` and a constant.
    pub fn with(&mut self, primitive: Primitive, value: Value, number: u64) -> Value {
        let constant = self.constant(value.network, number);
        self.binary(primitive, value, constant)
    }

    pub fn select(&mut self, condition: Value, if_set: Value, if_clear: Value) -> Value {
        self.apply(Primitive::Select, &[condition, if_set, if_clear])
    }

    /// The entry at `index`, which is within the table.
    pub fn look_up(&mut self, entries: &[u64], index: Value) -> Result<Value> {
        let size = entries.len().next_power_of_two().max(2);
        if size.ilog2() > self.word_bits {
            let message =
                format!("a word of {} bits cannot address a table of {} entries", self.word_bits, entries.len());
            return Err(Error::bad_input(&self.origin.place, message));
        }
        let padded = entries.iter().copied().chain(std::iter::repeat(0)).take(size).collect();
        Ok(self.node(Kind::Lookup(padded), vec![index], Network::Word))
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.with(Primitive::Xor, value, u64::MAX)
    }

    pub fn neg(&mut self, value: Value) -> Value {
        let zero = self.word(0);
        self.binary(Primitive::Sub, zero, value)
    }

    /// The design without dead nodes, and with operands before their users.
    pub fn finish(self) -> Result<Design> {
        let mut design = Design::new(Stage::Dataflow, &self.design.place);
        design.ignores_upper_bits = self.design.ignores_upper_bits;
        let mut moved = FxHashMap::<usize, Value>::default();
        for old in live_order(&self.design)? {
            let node = &self.design.nodes[old];
            let operands = node.operands.iter().map(|operand| moved[&operand.node]).collect();
            moved.insert(old, design.add(node.kind.clone(), operands, node.network, &node.origin));
        }
        Ok(design)
    }
}
