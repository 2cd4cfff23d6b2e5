//! Items as dataflow. Whoever asks gives the words of the loads and of the indices.

use cgra_tv_dialects::design::Primitive::{Add, Mul};
use cgra_tv_dialects::design::{Kind, Value};
use cgra_tv_dialects::ir::{Op, Origin};
use cgra_tv_fabric::Network;
use cgra_tv_ir::affine::{self, Expr, MAX_MAGNITUDE, Span};
use cgra_tv_ir::error::{Place, Result};
use cgra_tv_ir::term::{mask, recurse};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::model::{Definition, Format, Item, Nests, Operation};
use crate::dataflow::{INDEX_BITS, Lowered, Narrow, lower_op};
use crate::graph::Dataflow;

/// What a kernel takes from outside.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Leaf {
    /// Its word is zero-extended, wherever the load matters.
    Load(usize),
    /// The low word of an index.
    Word(Expr),
    Test(Expr),
}

pub type Leaves<'a> = &'a mut dyn FnMut(&mut Dataflow, Leaf) -> Result<Value>;

pub struct Values<'a> {
    nests: &'a Nests,
    pub graph: &'a mut Dataflow,
    /// Of the loops around the items.
    spans: Vec<Span>,
    leaves: Leaves<'a>,
    results: FxHashMap<usize, Vec<Lowered>>,
}

impl Leaf {
    pub fn network(&self) -> Network {
        if let Self::Test(_) = self { Network::Bit } else { Network::Word }
    }
}

/// The low word of an item that is constant. `None` if it cannot be compiled.
pub fn constant_word(nests: &Nests, item: &Item) -> Option<u64> {
    let mut graph = Dataflow::new(nests.word_bits, &Place::default());
    let word = Values::new(nests, &mut graph, Vec::new(), &mut |_, _| unreachable!("a constant has no leaf"))
        .word(item)
        .ok()?;
    graph.as_constant(word)
}

impl<'a> Values<'a> {
    pub fn new(nests: &'a Nests, graph: &'a mut Dataflow, spans: Vec<Span>, leaves: Leaves<'a>) -> Self {
        Self { nests, graph, spans, leaves, results: FxHashMap::default() }
    }

    /// The low word, zero-extended if there are fewer bits.
    pub fn word(&mut self, item: &Item) -> Result<Value> {
        Ok(match self.lowered(item)? {
            Lowered::Narrow(narrow) => self.graph.extended(false, narrow),
            wide => self.graph.word_of(&wide, 0),
        })
    }

    pub fn lowered(&mut self, item: &Item) -> Result<Lowered> {
        let (definition, result) = match item {
            &Item::Data(definition, result) => (definition, result),
            Item::Index(expr) => return self.index(expr),
            Item::Test(bound) => {
                let bit = match bound.as_constant() {
                    Some(value) => self.graph.constant(Network::Bit, (value >= 0).into()),
                    None => (self.leaves)(self.graph, Leaf::Test(bound.clone()))?,
                };
                return Ok(Lowered::Narrow(Narrow::bit(bit)));
            }
            Item::Memory(_) | Item::Table(_) => unreachable!("no operand of arithmetic"),
        };
        if !self.results.contains_key(&definition) {
            let results = recurse(|| self.compute(&self.nests.definitions[definition]))?;
            self.results.insert(definition, results);
        }
        Ok(self.results[&definition][result].clone())
    }

    fn stand_at(&mut self, op: &Op) {
        self.graph.origin = Origin { name: Some(op.result_name.clone()), place: op.place().clone() };
    }

    fn compute(&mut self, Definition { operation, operands, .. }: &Definition) -> Result<Vec<Lowered>> {
        Ok(vec![match (operation, &operands[..]) {
            (&Operation::Load(load), _) => Lowered::Narrow(self.load(load)?),
            (&Operation::Join(Format { bits, kept, is_signed }), _) => {
                let low_bits = match &operands[..] {
                    [only] => self.lowered(only)?,
                    _ => {
                        let words = operands.iter().map(|word| self.word(word)).try_collect()?;
                        self.graph.joined(words, kept)
                    }
                };
                self.graph.resized(&low_bits, is_signed, bits)
            }
            (&Operation::Word(Format { bits, kept, is_signed }, position), _) => {
                let whole = self.lowered(&operands[0])?;
                // What is narrowed and has no sign has zeros above it as it is.
                let low_bits = if kept < bits && is_signed { self.graph.resized(&whole, false, kept) } else { whole };
                Lowered::Narrow(Narrow::new(self.graph.word_of(&low_bits, position), self.graph.word_bits))
            }
            (Operation::Op(op), [Item::Table(entries), subscripts @ ..]) => self.look_up(op, entries, subscripts)?,
            (Operation::Op(op), _) => {
                self.stand_at(op);
                let operands: Vec<Lowered> = operands.iter().map(|operand| self.lowered(operand)).try_collect()?;
                self.stand_at(op);
                return lower_op(self.graph, op, &operands, self.nests.approximate);
            }
        }])
    }

    fn load(&mut self, load: usize) -> Result<Narrow> {
        let access = &self.nests.accesses[load];
        self.graph.origin = access.origin.clone();
        let (word, width) = ((self.leaves)(self.graph, Leaf::Load(load))?, self.nests.memories[access.memory].width);
        // Nothing is known of a word where its load does not matter, and a loop may carry what is made of it.
        let is_guarded = access.as_load().is_some_and(|load| load.guard.is_some());
        Ok(if is_guarded { self.graph.truncated(word, width) } else { self.graph.unpacked(word, width) })
    }

    fn look_up(&mut self, op: &Op, entries: &[u64], subscripts: &[Item]) -> Result<Lowered> {
        self.stand_at(op);
        let word_bits = self.graph.word_bits;
        let (shape, element) = op.operands[0].value_type.array(word_bits, op.place())?;
        let (mut linear, mut position) = (Expr::default(), self.graph.word(0));
        for (subscript, stride) in subscripts.iter().zip(affine::row_major(&shape)) {
            if let Some(expr) = subscript.as_index().filter(Expr::is_linear) {
                linear = linear + expr * stride;
                continue;
            }
            let word = self.word(subscript)?;
            self.stand_at(op);
            let scaled = self.graph.with(Mul, word, stride as u64);
            position = self.graph.binary(Add, position, scaled);
        }
        let counted = self.low_word(&linear)?;
        let position = self.graph.binary(Add, position, counted);
        let rom = |low: u32| {
            let words = entries.iter().map(|entry| entry >> low & mask(word_bits)).collect_vec();
            if words.iter().all_equal() && element.width() > word_bits {
                Ok(self.graph.word(words[0]))
            } else {
                self.graph.look_up(&words, position)
            }
        };
        let words: Vec<Value> = (0..element.width()).step_by(word_bits as usize).map(rom).try_collect()?;
        Ok(match words[..] {
            [word] => Lowered::Narrow(self.graph.unpacked(word, element.width())),
            _ => self.graph.joined(words, element.width()),
        })
    }

    fn low_word(&mut self, expr: &Expr) -> Result<Value> {
        let expr = expr.within(&self.spans);
        match expr.as_constant() {
            Some(value) => Ok(self.graph.word(value as u64)),
            None => (self.leaves)(self.graph, Leaf::Word(expr)),
        }
    }

    fn index(&mut self, expr: &Expr) -> Result<Lowered> {
        let (span, word_bits) = (expr.span(&self.spans), self.graph.word_bits);
        if let Some(value) = expr.as_constant() {
            return Ok(self.graph.integer_constant(INDEX_BITS, value as u64));
        }
        let divisors = (0..self.graph.words_in(span) as u32)
            .map(|position| (1 << (position * word_bits)).min(MAX_MAGNITUDE << 10));
        let words = divisors.map(|divisor| self.low_word(&expr.floor_div(divisor))).try_collect()?;
        Ok(self.graph.in_span(words, span, INDEX_BITS))
    }
}

/// Some stores' kernel on trial, with an input for each leaf.
pub struct Sketch {
    pub graph: Dataflow,
    /// The word of each store.
    pub words: Vec<Value>,
    /// Those that a word depends on, each with its input.
    pub leaves: Vec<(Leaf, Value)>,
    /// How often each node is used on the way to the words.
    uses: Vec<usize>,
}

/// An input that has no name, since its graph is only looked at.
pub fn trial_input(graph: &mut Dataflow, network: Network) -> Result<Value> {
    Ok(graph.input("", cgra_tv_ir::circuit::PortType::Integer(network.bits(graph.word_bits)))?.value)
}

impl Sketch {
    /// The stores are of one segment.
    pub fn of(nests: &Nests, stores: &[usize]) -> Result<Self> {
        let (mut graph, mut inputs) = (Dataflow::new(nests.word_bits, &Place::default()), indexmap::IndexMap::new());
        let mut input = |graph: &mut Dataflow, leaf: Leaf| match inputs.get(&leaf) {
            Some(&known) => Ok(known),
            None => trial_input(graph, leaf.network()).inspect(|&input| _ = inputs.insert(leaf, input)),
        };
        let mut values = Values::new(nests, &mut graph, nests.accesses[stores[0]].spans(), &mut input);
        let words: Vec<Value> = stores.iter().map(|&store| values.word(&nests.store(store).value)).try_collect()?;
        let mut uses = vec![0; graph.design.nodes.len()];
        words.iter().for_each(|word| uses[word.node] += 1);
        for (position, node) in graph.design.nodes.iter().enumerate().rev() {
            if uses[position] > 0 {
                node.operands.iter().for_each(|operand| uses[operand.node] += 1);
            }
        }
        let leaves = inputs.into_iter().filter(|(_, input)| nests.as_written || uses[input.node] > 0).collect();
        Ok(Self { graph, words, leaves, uses })
    }

    pub fn loads(&self) -> impl Iterator<Item = usize> {
        self.leaves.iter().filter_map(|(leaf, _)| if let Leaf::Load(load) = leaf { Some(*load) } else { None })
    }

    /// About how many PEs it takes. A sum takes in one product that nothing else uses.
    pub fn pes(&self) -> usize {
        let nodes = &self.graph.design.nodes;
        let is_absorbed =
            |operand: &Value| nodes[operand.node].kind == Kind::Primitive(Mul) && self.uses[operand.node] == 1;
        let used =
            nodes.iter().zip(&self.uses).filter(|(node, uses)| **uses > 0 && matches!(node.kind, Kind::Primitive(_)));
        used.filter(|(node, _)| node.kind != Kind::Primitive(Add) || !node.operands.iter().any(is_absorbed)).count()
    }

    /// The most operations between `load` and the word at `position`, if that depends on it.
    pub fn depth(&self, load: usize, position: usize) -> Option<usize> {
        let (_, input) = self.leaves.iter().find(|(leaf, _)| *leaf == Leaf::Load(load))?;
        let mut depths: Vec<Option<usize>> = Vec::new();
        for (number, node) in self.graph.design.nodes.iter().enumerate() {
            let deepest = node.operands.iter().filter_map(|operand| depths[operand.node]).max();
            depths.push(if number == input.node { Some(0) } else { deepest.map(|depth| depth + 1) });
        }
        depths[self.words[position].node]
    }
}
