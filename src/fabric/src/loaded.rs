//! The configuration registers after a bitstream's writes, and the rules that hold whatever the outputs depend on.

use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::term::Bits;
use cgra_tv_ir::tile::Tile;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;

use super::pe::{Operand, Pin};
use super::*;

pub(super) struct Loaded<'a> {
    pub architecture: &'a Architecture,
    pub bitstream: &'a Bitstream,
    pub registers: indexmap::IndexMap<Register, &'a Write, rustc_hash::FxBuildHasher>,
}

impl<'a> Loaded<'a> {
    pub fn new(bitstream: &'a Bitstream, architecture: &'a Architecture) -> Result<Self> {
        let mut fabric = Self { architecture, bitstream, registers: Default::default() };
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
                (Register::Unit(tile), None) if write.data != 0 && fabric.unit(tile).is_none() => {
                    return broken(format!("tile {tile} has no unit {}", write.data));
                }
                _ => {}
            }
        }
        fabric.refuse_loops()?;
        fabric.check_ports(&bitstream.interface.inputs, IoMode::Input)?;
        fabric.check_ports(&bitstream.interface.outputs, IoMode::Output)?;
        Ok(fabric)
    }

    pub fn read(&self, register: Register) -> u32 {
        self.registers.get(&register).map_or(0, |write| write.data)
    }

    pub fn source(&self, node: Node) -> Option<Node> {
        self.architecture.selected(node, self.read(Register::Mux(node)) as u8)
    }

    pub fn instruction(&self, tile: Tile) -> Bits {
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
                Some(Core::Io) if network == Network::Word && self.unit(tile).is_some() => {
                    "where the global buffer takes its place"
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
                && self.unit(tile).is_none()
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

    pub fn unit(&self, tile: Tile) -> Option<UnitMode> {
        [UnitMode::Storage, UnitMode::Generator]
            .into_iter()
            .find(|&mode| self.read(Register::Unit(tile)) == mode as u32)
    }

    /// The words of a ROM. One that was never written is `None`.
    pub fn rom(&self, node: Node) -> Result<Vec<Option<u64>>> {
        let tile = node.tile();
        let mode = self.read(Register::Core { tile, index: 0 });
        let address_bits = mode >> ROM_ADDRESS_BITS_LOW;
        if mode & ROM_ENABLE == 0 || address_bits == 0 || 1 << address_bits > self.architecture.memory_depth() {
            let message = format!("the memory on tile {tile} is read, but is not set up as a ROM or as storage");
            return Err(Error::broken_rule(&self.label(node).place, message));
        }
        let word = |index| self.registers.get(&Register::MemoryWord { tile, index }).map(|write| write.data.into());
        Ok((0..1u32 << address_bits).map(|index| word(index as u16)).collect())
    }

    pub fn floating(&self, node: Node) -> Error {
        Error::broken_rule(&self.label(node).place, format!("{node} is read, but left floating"))
    }

    /// The write that sets `node` up, or else one that selects it.
    fn place(&self, node: Node) -> Option<&'a Place> {
        let tile = node.tile();
        let core =
            [Register::Unit(tile), Register::Core { tile, index: 0 }].iter().find_map(|core| self.registers.get(core));
        let own = match node {
            Node::CoreOutput { .. } if self.unit(tile).is_some() || tile.y > 0 => core,
            _ => self.registers.get(&Register::Mux(node)),
        };
        let selects = |register: &Register| matches!(*register, Register::Mux(mux) if self.source(mux) == Some(node));
        let selecting = || self.registers.iter().find(|(register, _)| selects(register)).map(|(_, write)| write);
        own.or_else(selecting).or(core).map(|write| &write.place)
    }

    pub fn label(&self, node: Node) -> Label {
        let tile = node.tile();
        let text = match (node, self.unit(tile), self.architecture.core(tile)) {
            (Node::CoreOutput { .. }, Some(UnitMode::Generator), _) => "the generator".into(),
            (Node::CoreOutput { .. }, Some(UnitMode::Storage), _) => format!("the {}", self.bank(tile).name()),
            (Node::CoreOutput { .. }, _, Some(Core::Pe)) => {
                format!("PE ({})", self.architecture.pe().describe(&self.instruction(tile), node.network()))
            }
            (Node::CoreOutput { .. }, _, Some(Core::Memory)) => "ROM".into(),
            _ => node.to_string(),
        };
        Label { text, place: self.place(node).unwrap_or(&self.bitstream.place).clone(), tile: Some(tile) }
    }

    pub fn bank(&self, tile: Tile) -> Bank {
        let banks = Bank::ALL.into_iter().find(|bank| Some(bank.core()) == self.architecture.core(tile));
        banks.expect("a tile of the array")
    }
}
