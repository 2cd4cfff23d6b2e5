//! The circuit that the fabric becomes when a bitstream is loaded: the multiplexers, followed back from the outputs.

use itertools::Itertools;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;

use super::pe::{Operand, Pin, Wiring};
use super::*;
use crate::circuit::{Builder, Circuit, Label, Netlist};
use crate::error::{Error, Place, Result};
use crate::term::{Bits, Term};

struct Fabric<'a> {
    architecture: &'a Architecture,
    bitstream: &'a Bitstream,
    registers: indexmap::IndexMap<Register, &'a Write, rustc_hash::FxBuildHasher>,
    /// What the cores drive, once it is known.
    core_outputs: FxHashMap<Node, Term>,
    /// For each wire that was reached, the write that selected it.
    selected_by: FxHashMap<Node, &'a Place>,
}

impl Bitstream {
    pub fn circuit(&self, architecture: &Architecture) -> Result<Circuit> {
        let mut fabric = Fabric::load(self, architecture)?;
        fabric.refuse_loops()?;
        let mut builder = Builder::new(Circuit::new(&self.interface.name, &self.place));
        fabric.check_ports(&self.interface.inputs, IoMode::Input)?;
        fabric.check_ports(&self.interface.outputs, IoMode::Output)?;
        for port in &self.interface.inputs {
            let network = Network::carrying(port.port_type.width());
            let value = builder.circuit.add_input(&port.name, port.port_type, port.cycle, &self.place);
            fabric
                .core_outputs
                .insert(Node::CoreOutput { tile: port.tile, network }, builder.terms().zext(value, network.width()));
        }
        for port in &self.interface.outputs {
            let network = Network::carrying(port.port_type.width());
            let value = builder.wire(Node::CoreInput { tile: port.tile, network, pin: 0 }, network.width());
            builder.circuit.add_output(&port.name, port.port_type, port.cycle, &self.place, value);
        }
        builder.finish(&mut fabric)
    }
}

impl<'a> Fabric<'a> {
    fn load(bitstream: &'a Bitstream, architecture: &'a Architecture) -> Result<Self> {
        let (registers, core_outputs, selected_by) = Default::default();
        let mut fabric = Self { architecture, bitstream, registers, core_outputs, selected_by };
        for write in &bitstream.writes {
            let broken = |message: String| Err(Error::broken_rule(&write.place, message));
            let Some((register, bits)) = architecture.register_at(write.address) else {
                return broken(format!("there is no register at address {:08X}", write.address));
            };
            if write.data & !bits != 0 {
                return broken(format!(
                    "the register at address {:08X} has no bits {:08X}",
                    write.address,
                    write.data & !bits
                ));
            }
            match (register, fabric.registers.insert(register, write).filter(|earlier| earlier.data != write.data)) {
                (Register::Mux(node), Some(_)) => return broken(format!("{node} is used twice")),
                (_, Some(_)) => {
                    return broken(format!("the register at address {:08X} is given two values", write.address));
                }
                (Register::Mux(node), None) if write.data as u8 != 0 && fabric.source(node).is_none() => {
                    return broken(format!("{node} selects input {}, which it does not have", write.data as u8));
                }
                _ => {}
            }
        }
        Ok(fabric)
    }

    fn read(&self, register: Register) -> u32 {
        self.registers.get(&register).map_or(0, |write| write.data)
    }

    fn source(&self, node: Node) -> Option<Node> {
        self.architecture.selected(node, self.read(Register::Mux(node)) as u8)
    }

    fn instruction(&self, tile: Tile) -> Bits {
        let width = self.architecture.pe().instruction_width();
        let with_word = |bits: Bits, index: u32| {
            bits.with_field(32 * index, 32, self.read(Register::Core { tile, index: index as u8 }).into())
        };
        (0..width.div_ceil(32)).fold(Bits::new(width, 0), with_word)
    }

    fn check_ports(&self, ports: &[IoPort], mode: IoMode) -> Result<()> {
        let mut taken = rustc_hash::FxHashSet::default();
        for &IoPort { ref name, tile, port_type, .. } in ports {
            let network = Network::carrying(port_type.width());
            let problem = match self.architecture.core(tile) {
                Some(Core::Io) if self.read(Register::Core { tile, index: 0 }) & mode.enable(network) == 0 => {
                    "where it is not switched on"
                }
                Some(Core::Io) if taken.insert((tile, network)) => continue,
                Some(Core::Io) => "which another port uses",
                _ => "which is no IO tile",
            };
            return Err(Error::broken_rule(
                &self.bitstream.place,
                format!("the port {name} is on tile {tile}, {problem}"),
            ));
        }
        Ok(())
    }

    /// A loop oscillates whether or not an output depends on it.
    fn refuse_loops(&self) -> Result<()> {
        let (mut graph, mut indices) = (DiGraph::<Node, ()>::new(), FxHashMap::default());
        let mut connect = |from: Node, to: Node| {
            let [from, to] = [from, to].map(|node| *indices.entry(node).or_insert_with(|| graph.add_node(node)));
            graph.add_edge(from, to, ());
        };
        for (&register, write) in &self.registers {
            let Register::Mux(node) = register else { continue };
            if let Some(source) = self.source(node).filter(|_| write.data & MUX_REGISTER_BIT == 0) {
                connect(source, node);
            }
            if let Node::CoreInput { tile, network, pin } = node
                && self.architecture.core(tile) == Some(Core::Pe)
                && self.architecture.pe().operand(&self.instruction(tile), Pin::new(network, pin)) == Operand::Port
            {
                Network::ALL.into_iter().for_each(|network| connect(node, Node::CoreOutput { tile, network }));
            }
        }
        if petgraph::algo::toposort(&graph, None).is_ok() {
            return Ok(());
        }
        let components = petgraph::algo::kosaraju_scc(&graph);
        let on_loop =
            components.iter().filter(|component| component.len() > 1).flatten().map(|&index| graph[index]).min();
        let label = self.label(on_loop.expect("no wire selects itself"));
        Err(Error::broken_rule(&label.place, format!("{} is on a combinational loop", label.text)))
    }

    fn floating(&self, node: Node) -> Error {
        Error::broken_rule(&self.label(node).place, format!("{node} is read, but left floating"))
    }

    fn core_output(&mut self, builder: &mut Builder<Self>, node: Node) -> Result<Term> {
        let tile = node.tile();
        match self.architecture.core(tile) {
            _ if self.core_outputs.contains_key(&node) => {}
            Some(Core::Pe) => {
                let pins = Pin::ALL.map(|pin| {
                    builder.wire(
                        Node::CoreInput { tile, network: pin.network(), pin: pin.number() },
                        pin.network().width(),
                    )
                });
                let instruction = builder.terms().constant(&self.instruction(tile));
                let wiring = Wiring::of_fabric(builder.terms(), instruction, pins);
                let results = self
                    .architecture
                    .pe()
                    .instantiate(&mut builder.circuit, &format!("the PE on tile {tile}"), wiring)
                    .results;
                self.core_outputs.extend(
                    Network::ALL.map(|network| (Node::CoreOutput { tile, network }, results[network as usize])),
                );
            }
            Some(Core::Memory) => return self.rom(builder, node),
            _ => return Err(self.floating(node)),
        }
        Ok(self.core_outputs[&node])
    }

    fn rom(&self, builder: &mut Builder<Self>, node: Node) -> Result<Term> {
        let tile = node.tile();
        let mode = self.read(Register::Core { tile, index: 0 });
        let address_bits = mode >> ROM_ADDRESS_BITS_LOW;
        if mode & ROM_ENABLE == 0 || address_bits == 0 || 1 << address_bits > self.architecture.memory_depth() {
            return Err(Error::broken_rule(
                &self.label(node).place,
                format!("the memory on tile {tile} is read, but is not set up as a ROM"),
            ));
        }
        let words =
            (0..1 << address_bits).map(|index| self.registers.get(&Register::MemoryWord { tile, index })).collect_vec();
        let name = format!("the memory on tile {tile}");
        let address = builder.wire(Node::CoreInput { tile, network: Network::Word, pin: 0 }, 16);
        let unwritten = builder.circuit.unknown_memory(&name, address_bits as u8, 16);
        let terms = builder.terms();
        let address = terms.slice(address, 0, address_bits);
        let mut value =
            terms.lookup(words.iter().map(|word| word.map_or(0, |write| write.data.into())).collect(), 16, address);
        if words.iter().any(Option::is_none) {
            let is_written = terms.lookup(words.iter().map(|word| word.is_some().into()).collect(), 1, address);
            value = terms.ite(is_written, value, terms.read(unwritten, address));
        }
        Ok(builder.circuit.delayed(&format!("the output of {name}"), value))
    }
}

impl Netlist for Fabric<'_> {
    type Wire = Node;

    fn driver(&mut self, builder: &mut Builder<Self>, node: Node) -> Result<Term> {
        if let Node::CoreOutput { .. } = node {
            return self.core_output(builder, node);
        }
        let source = self.source(node).ok_or_else(|| self.floating(node))?;
        let write = self.registers[&Register::Mux(node)];
        self.selected_by.insert(source, &write.place);
        let value = builder.wire(source, node.network().width());
        Ok(match write.data & MUX_REGISTER_BIT {
            0 => value,
            _ => builder.circuit.delayed(&format!("the register of {node}"), value),
        })
    }

    fn label(&self, node: Node) -> Label {
        let tile = node.tile();
        let core = self.registers.get(&Register::Core { tile, index: 0 });
        let (text, write) = match (node, self.architecture.core(tile)) {
            (Node::CoreOutput { .. }, Some(Core::Pe)) => {
                (format!("PE ({})", self.architecture.pe().describe(&self.instruction(tile), node.network())), core)
            }
            (Node::CoreOutput { .. }, Some(Core::Memory)) => ("ROM".into(), core),
            _ => (node.to_string(), self.registers.get(&Register::Mux(node))),
        };
        let place =
            write.map(|write| &write.place).or(self.selected_by.get(&node).copied()).or(core.map(|write| &write.place));
        Label { text, place: place.unwrap_or(&self.bitstream.place).clone(), tile: Some(tile) }
    }

    fn is_signal(&self, node: Node) -> bool {
        matches!(node, Node::CoreOutput { tile, .. } if tile.y > 0)
    }
}
