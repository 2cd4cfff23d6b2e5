//! Clears the bits above a narrow input, where a design counts on zeros there.

use cgra_tv_dialects::design::{Design, Kind, Primitive, Value};
use cgra_tv_fabric::Network;
use cgra_tv_fabric::pe::Pe;
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::error::{Place, Result};
use cgra_tv_ir::term::mask;

use crate::dataflow::Narrow;
use crate::graph::Dataflow;
use crate::{map, pipeline};

/// The cycles that a schedule leaves between an application's narrow port and its feed: a PE's, and a register's.
pub const MASK_LATENCY: u32 = 2;

/// The PEs behind a narrow port of an application: a design with one input and one output.
pub struct Mask {
    design: Design,
    pub latency: u32,
}

impl Mask {
    /// It has registers only if they take at most `spare_cycles`.
    pub fn new(width: u32, spare_cycles: u32, mapper: &map::Mapper, pe: Pe, place: &Place) -> Result<Self> {
        let (word_bits, mut graph) = (pe.word_bits(), Dataflow::new(pe.word_bits(), place));
        graph.origin.place = place.clone();
        let word = graph.input("word", PortType::Integer(word_bits))?.value;
        let element = graph.with(Primitive::And, word, mask(width));
        graph.output("element", PortType::Integer(word_bits), Narrow::new(element, word_bits))?;
        let mapped = map::map(&graph.finish()?, mapper)?;
        let pipelined = pipeline::pipeline(&mapped, pe)?;
        let cycles = pipelined.nodes.iter().filter_map(|node| match &node.kind {
            Kind::Input(port) | Kind::Output(port) => Some(port.cycle),
            _ => None,
        });
        let latency = cycles.reduce(u32::abs_diff).unwrap_or(0) + 1;
        Ok(if latency <= spare_cycles {
            Self { design: pipelined, latency }
        } else {
            Self { design: mapped, latency: 0 }
        })
    }

    /// Adds its PEs to `design`, behind `word`, and gives their result.
    pub fn apply(&self, design: &mut Design, word: Value) -> Value {
        let mut copies: Vec<Value> = Vec::new();
        for node in &self.design.nodes {
            let operands: Vec<Value> =
                node.operands.iter().map(|&operand| Value { node: copies[operand.node].node, ..operand }).collect();
            copies.push(match node.kind {
                Kind::Input(_) => word,
                Kind::Output(_) => operands[0],
                _ => design.add(node.kind.clone(), operands, node.network, &node.origin),
            });
        }
        let element = *copies.last().expect("the output comes last");
        // The readers of a feed lie far apart, and the way to them would add to the PE's delay.
        let origin = design.nodes[element.node].origin.clone();
        if self.latency == 0 { element } else { design.add(Kind::Register, vec![element], Network::Word, &origin) }
    }
}

/// A kernel's dataflow that does not count on zeros above its inputs, as no bitstream may.
pub fn with_masked_inputs(kernel: &Design, word_bits: u32) -> Design {
    let mut design = kernel.clone();
    for (position, node) in kernel.nodes.iter().enumerate().filter(|_| !kernel.ignores_upper_bits) {
        let Some(width) = node.narrow_input(word_bits) else { continue };
        let input = Value { node: position, network: Network::Word };
        let low_bits = design.add(Kind::Constant(mask(width)), Vec::new(), Network::Word, &node.origin);
        let masked = design.add(Kind::Primitive(Primitive::And), vec![input, low_bits], Network::Word, &node.origin);
        let uses = design.nodes[..kernel.nodes.len()].iter_mut().flat_map(|user| &mut user.operands);
        uses.filter(|operand| **operand == input).for_each(|operand| *operand = masked);
        design.ignores_upper_bits = true;
    }
    design
}
