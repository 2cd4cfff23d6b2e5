//! A routed design as configuration writes.

use cgra_tv_dialects::design::{Design, Kind, Node, Port};
use cgra_tv_fabric::{
    Architecture, Bitstream, Controller, Field, Interface, IoMode, IoPort, MUX_REGISTER_BIT, MemoryPort,
    ROM_ADDRESS_BITS_LOW, ROM_ENABLE, Register, UnitMode, Write,
};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::tile::Tile;
use indexmap::IndexMap;

pub fn encode(name: &str, design: &Design, architecture: &Architecture) -> Result<Bitstream> {
    let mut interface = Interface {
        ignores_upper_bits: design.ignores_upper_bits && !design.arrays.is_empty(),
        arrays: design.arrays.clone(),
        ..Interface::new(name, architecture)
    };
    let mut writes = IndexMap::new();
    for node in &design.nodes {
        let tile = node.tile.expect("routed nodes have tiles");
        let mut encoder = Encoder { architecture, node, tile, writes: &mut writes };
        encoder.connect_operands(design)?;
        encoder.configure_core()?;
        match &node.kind {
            Kind::Input(port) => interface.inputs.push(io_port(port, tile)),
            Kind::Output(port) => interface.outputs.push(io_port(port, tile)),
            _ => {}
        }
    }
    Ok(Bitstream { writes: writes.into_values().collect(), interface, place: design.place.clone() })
}

fn io_port(port: &Port, tile: Tile) -> IoPort {
    let Port { name, port_type, cycle, transfer } = port.clone();
    IoPort { name, port_type, tile, cycle, transfer }
}

/// Adds the writes of one node.
struct Encoder<'a> {
    architecture: &'a Architecture,
    node: &'a Node,
    tile: Tile,
    writes: &'a mut IndexMap<Register, Write>,
}

impl Encoder<'_> {
    fn refusal(&self, message: String) -> Error {
        Error::bad_input(&self.node.origin.place, message)
    }

    /// Keeps the bits that are set already, since the ports of one IO tile share a register.
    fn set(&mut self, register: Register, bits: u32) {
        let (address, place) = (self.architecture.address(register), &self.node.origin.place);
        self.writes.entry(register).or_insert_with(|| Write { address, data: 0, place: place.clone() }).data |= bits;
    }

    fn set_core(&mut self, index: u32, bits: u32) {
        self.set(Register::Core { tile: self.tile, index: index as u8 }, bits);
    }

    fn connect_operands(&mut self, design: &Design) -> Result<()> {
        let node = self.node;
        let register_bit = if matches!(node.kind, Kind::Track { registered: true, .. }) { MUX_REGISTER_BIT } else { 0 };
        for (position, operand) in node.operands.iter().enumerate() {
            let ends = node.entry(position).zip(design.nodes[operand.node].wire(operand.network));
            let (entry, source) = ends.expect("routed nodes have tiles");
            let selector = self.architecture.selector(entry, source).filter(|_| self.architecture.has(entry));
            let selector = selector.ok_or_else(|| self.refusal(format!("{entry} cannot select {source}")))?;
            self.set(Register::Mux(entry), u32::from(selector) | register_bit);
        }
        Ok(())
    }

    fn configure_core(&mut self) -> Result<()> {
        let (node, tile) = (self.node, self.tile);
        match &node.kind {
            Kind::Input(_) => self.set_core(0, IoMode::Input.enable(node.network)),
            Kind::Output(_) => self.set_core(0, IoMode::Output.enable(node.network)),
            Kind::Pe { instruction, .. } => {
                for index in 0..instruction.width().div_ceil(32) {
                    self.set_core(index, instruction.field(32 * index, 32) as u32);
                }
            }
            Kind::Rom(words) if words.len() > self.architecture.memory_depth() as usize => {
                return Err(self.refusal(format!("a ROM of {} words does not fit a memory tile", words.len())));
            }
            Kind::Rom(words) => {
                self.set_core(0, ROM_ENABLE | words.len().ilog2() << ROM_ADDRESS_BITS_LOW);
                for (&word, index) in words.iter().zip(0..) {
                    self.set(Register::MemoryWord { tile, index }, word as u32);
                }
            }
            Kind::Storage(storage) => {
                self.set(Register::Unit(tile), UnitMode::Storage as u32);
                self.configure_controller(MemoryPort::Write, &storage.write)?;
                self.configure_controller(MemoryPort::Read, &storage.read)?;
            }
            Kind::Generator(controller) => {
                self.set(Register::Unit(tile), UnitMode::Generator as u32);
                self.configure_controller(MemoryPort::Read, controller)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn configure_controller(&mut self, port: MemoryPort, controller: &Controller) -> Result<()> {
        if let Some(fault) = controller.fault(self.architecture) {
            return Err(self.refusal(format!("the controller {fault}")));
        }
        for (field, bits) in fields(controller).filter(|&(_, bits)| bits != 0) {
            self.set(Register::Controller { tile: self.tile, port, field }, bits);
        }
        Ok(())
    }
}

fn fields(Controller { extents, cycle, value }: &Controller) -> impl Iterator<Item = (Field, u32)> {
    let levels =
        itertools::izip!(extents, &cycle.steps, &value.steps).rev().filter(|&(&extent, ..)| extent > 1).zip(0..);
    let levels = levels.flat_map(|((extent, &cycles, &values), level)| {
        [(Field::Last(level), extent - 1), (Field::CycleStep(level), cycles), (Field::ValueStep(level), values)]
    });
    [(Field::FirstCycle, cycle.first), (Field::FirstValue, value.first)]
        .into_iter()
        .chain(levels)
        .map(|(field, number)| (field, number as u32))
}
