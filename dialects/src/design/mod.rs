//! The typed view of the stages from `dataflow` to `retimed`: a graph of nodes on words and bits.

mod header;
mod keys;
mod meaning;
mod plan;
mod primitive;
mod print;
mod read;
mod resources;
mod timed;
mod wiring;

use std::sync::Arc;

use cgra_tv_fabric::pe::Pin;
use cgra_tv_fabric::{Controller, Network, Side, Storage};
use cgra_tv_ir::array::Array;
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::error::Place;
use cgra_tv_ir::netlist::Transfer;
use cgra_tv_ir::program::plan::Plan;
use cgra_tv_ir::term::Bits;
use cgra_tv_ir::tile::Tile;

use crate::Stage;
use crate::ir::Origin;
pub use primitive::Primitive;
pub use print::{print_bitstream, print_design};
pub use read::{Lowered, read};

/// A node's result on one network. Only a PE has both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value {
    pub node: usize,
    pub network: Network,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Port {
    pub name: String,
    pub port_type: PortType,
    pub cycle: u32,
    /// From the memory stage on, the ports of an application carry arrays.
    pub transfer: Option<Transfer>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Input(Port),
    Output(Port),
    Constant(u64),
    Primitive(Primitive),
    /// A table of a power of two of words, at the low bits of the operand.
    Lookup(Arc<[u64]>),
    /// `pins` has the pin that each operand drives, words first.
    Pe {
        instruction: Bits,
        pins: Vec<Pin>,
    },
    /// A [`Self::Lookup`] that answers one cycle later.
    Rom(Arc<[u64]>),
    Register,
    /// A tap: a wire that marks where a kernel had this input.
    Enter(Port),
    /// The same for an output.
    Leave(Port),
    Storage(Box<Storage>),
    Generator(Box<Controller>),
    Track {
        side: Side,
        track: u8,
        registered: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub operands: Vec<Value>,
    /// Of its first result; for an output, of its operand.
    pub network: Network,
    pub tile: Option<Tile>,
    pub origin: Origin,
    /// What the node is called in the file that it was read from.
    pub name: String,
}

#[derive(Clone, Debug)]
pub struct Design {
    pub stage: Stage,
    pub place: Place,
    /// In any order. That of the ports is their position.
    pub nodes: Vec<Node>,
    /// As they are declared. A bare kernel has none.
    pub arrays: Vec<Array>,
    /// An application has one until its memories are mapped.
    pub plan: Option<Plan>,
    /// Whether the host may drive anything above a narrow input. If not, it drives zeros.
    pub ignores_upper_bits: bool,
}

impl Design {
    pub fn new(stage: Stage, place: &Place) -> Self {
        let (nodes, arrays) = Default::default();
        Self { stage, place: place.clone(), nodes, arrays, plan: None, ignores_upper_bits: false }
    }

    pub fn add(&mut self, kind: Kind, operands: Vec<Value>, network: Network, origin: &Origin) -> Value {
        self.nodes.push(Node { kind, operands, network, tile: None, origin: origin.clone(), name: String::new() });
        Value { node: self.nodes.len() - 1, network }
    }

    /// The arrays as the plan and the ports see them.
    pub fn arrays_in_words(&self, word_bits: u32) -> Vec<Array> {
        self.arrays.iter().map(|array| array.in_words(word_bits)).collect()
    }
}

impl Node {
    /// The width of a kernel's input that is on the word network, and narrower than a word.
    pub fn narrow_input(&self, word_bits: u32) -> Option<u32> {
        let Kind::Input(port) = &self.kind else { return None };
        Some(port.port_type.width()).filter(|&width| width < self.network.bits(word_bits))
    }

    /// The wire of the interconnect that a placed node's result on `network` is.
    pub fn wire(&self, network: Network) -> Option<cgra_tv_fabric::Node> {
        let tile = self.tile?;
        Some(match self.kind {
            Kind::Track { side, track, .. } => cgra_tv_fabric::Node::Track { tile, network, side, track },
            _ => cgra_tv_fabric::Node::CoreOutput { tile, network },
        })
    }

    /// The multiplexer that a placed node's operand at `position` arrives through.
    pub fn entry(&self, position: usize) -> Option<cgra_tv_fabric::Node> {
        let network = self.operands[position].network;
        match &self.kind {
            Kind::Track { .. } => self.wire(network),
            Kind::Pe { pins, .. } => {
                Some(cgra_tv_fabric::Node::CoreInput { tile: self.tile?, network, pin: pins[position].number() })
            }
            _ => Some(cgra_tv_fabric::Node::CoreInput { tile: self.tile?, network, pin: 0 }),
        }
    }
}
