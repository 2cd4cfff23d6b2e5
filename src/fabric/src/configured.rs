//! The circuit that the fabric becomes when a bitstream is loaded: the multiplexers, followed back from the outputs.

use cgra_tv_ir::circuit::{Builder, Circuit, Label, Netlist};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::table_index;
use cgra_tv_ir::term::Term;
use rustc_hash::FxHashMap;

use super::loaded::Loaded;
use super::pe::{Instance, Pin, Wiring};
use super::rtl::Site;
use super::*;

struct Fabric<'a> {
    loaded: Loaded<'a>,
    /// What the cores drive, once it is known.
    core_outputs: FxHashMap<Node, Term>,
    sites: Sites,
}

/// Where the parts of a circuit lie in the array.
#[derive(Default)]
pub(crate) struct Sites {
    /// The wire of each input, with the output of the IO tile's core that drives it.
    pub inputs: Vec<(Node, Term)>,
    /// By the variable of a register or a memory.
    pub registers: FxHashMap<Term, Site>,
}

/// What the wire of the input `name` has when the port carries `value`: on a word, anything at all above it.
pub fn with_open_upper_bits(circuit: &mut Circuit, name: &str, value: Term, word_bits: u32) -> Term {
    let width = circuit.terms.width(value);
    match Network::carrying(width).bits(word_bits) - width {
        0 => value,
        rest => {
            let upper_bits = circuit.open(&format!("the upper bits of {name}"), rest);
            circuit.terms.concat(upper_bits, value)
        }
    }
}

impl Bitstream {
    pub fn circuit(&self, architecture: &Architecture) -> Result<Circuit> {
        Ok(self.circuit_with_sites(architecture)?.0)
    }

    pub(crate) fn circuit_with_sites(&self, architecture: &Architecture) -> Result<(Circuit, Sites)> {
        let loaded = Loaded::new(self, architecture)?;
        let mut fabric = Fabric { loaded, core_outputs: FxHashMap::default(), sites: Sites::default() };
        let mut builder = Builder::new(Circuit::new(&self.interface.name, &self.place));
        for port in &self.interface.inputs {
            let network = Network::carrying(port.port_type.width());
            let value = builder.circuit.add_input(&port.name, port.port_type, port.cycle, &self.place);
            let wire = with_open_upper_bits(&mut builder.circuit, &port.name, value, architecture.word_bits());
            let node = Node::CoreOutput { tile: port.tile, network };
            fabric.core_outputs.insert(node, wire);
            fabric.sites.inputs.push((node, wire));
        }
        for port in &self.interface.outputs {
            let network = Network::carrying(port.port_type.width());
            let value = builder.wire(Node::CoreInput { tile: port.tile, network, pin: 0 }, architecture.width(network));
            builder.circuit.add_output(&port.name, port.port_type, port.cycle, &self.place, value);
        }
        Ok((builder.finish(&mut fabric)?, fabric.sites))
    }
}

impl Fabric<'_> {
    fn core_output(&mut self, builder: &mut Builder<Self>, node: Node) -> Result<Term> {
        let tile = node.tile();
        match self.loaded.architecture.core(tile) {
            _ if self.core_outputs.contains_key(&node) => {}
            _ if self.loaded.unit(tile).is_some() => {
                let Label { text, place, .. } = self.loaded.label(node);
                return Err(Error::broken_rule(&place, format!("a kernel reads {text} on tile {tile}")));
            }
            Some(Core::Pe) => {
                let pins = Pin::ALL.map(|pin| {
                    builder.wire(
                        Node::CoreInput { tile, network: pin.network(), pin: pin.number() },
                        self.loaded.architecture.width(pin.network()),
                    )
                });
                let instruction = builder.terms().constant(&self.loaded.instruction(tile));
                let wiring = Wiring::of_fabric(builder.terms(), instruction, pins);
                let pe = self.loaded.architecture.pe();
                let Instance { results, registers } =
                    pe.instantiate(&mut builder.circuit, &format!("the PE on tile {tile}"), wiring);
                self.sites.registers.extend(pe.pins().map(|pin| (registers[pin.index()], Site::Operand(tile, pin))));
                self.core_outputs.extend(
                    Network::ALL.map(|network| (Node::CoreOutput { tile, network }, results[network as usize])),
                );
            }
            Some(Core::Memory) => return self.rom(builder, node),
            _ => return Err(self.loaded.floating(node)),
        }
        Ok(self.core_outputs[&node])
    }

    fn rom(&mut self, builder: &mut Builder<Self>, node: Node) -> Result<Term> {
        let tile = node.tile();
        let words = self.loaded.rom(node)?;
        let (address_bits, word_bits) =
            (self.loaded.architecture.memory_depth().ilog2(), self.loaded.architecture.word_bits());
        let name = format!("the memory on tile {tile}");
        let address = builder.wire(Node::CoreInput { tile, network: Network::Word, pin: 0 }, word_bits);
        let unwritten = builder.circuit.unknown_memory(&name, address_bits as u8, word_bits);
        let terms = builder.terms();
        let address = table_index(terms, address, words.len());
        let mut value = terms.lookup(words.iter().map(|word| word.unwrap_or(0)).collect(), word_bits, address);
        if words.iter().any(Option::is_none) {
            let is_written = terms.lookup(words.iter().map(|word| word.is_some().into()).collect(), 1, address);
            value = terms.ite(is_written, value, terms.read(unwritten, terms.zext(address, address_bits)));
        }
        let output = builder.circuit.delayed(&format!("the output of {name}"), value);
        self.sites.registers.extend([(unwritten, Site::Words(tile)), (output, Site::ReadData(tile))]);
        Ok(output)
    }
}

impl Netlist for Fabric<'_> {
    type Wire = Node;

    fn driver(&mut self, builder: &mut Builder<Self>, node: Node) -> Result<Term> {
        if let Node::CoreOutput { .. } = node {
            return self.core_output(builder, node);
        }
        let source = self.loaded.source(node).ok_or_else(|| self.loaded.floating(node))?;
        let value = builder.wire(source, self.loaded.architecture.width(node.network()));
        if self.loaded.read(Register::Mux(node)) & MUX_REGISTER_BIT == 0 {
            return Ok(value);
        }
        let register = builder.circuit.delayed(&format!("the register of {node}"), value);
        self.sites.registers.insert(register, Site::Track(node));
        Ok(register)
    }

    fn label(&self, node: Node) -> Label {
        self.loaded.label(node)
    }

    fn is_signal(&self, node: Node) -> bool {
        matches!(node, Node::CoreOutput { tile, .. } if tile.y > 0)
    }
}
