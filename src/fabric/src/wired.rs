//! The netlist that the fabric becomes when an application's bitstream is loaded.

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::{Function, ScheduledNetlist, Stream};
use cgra_tv_ir::tile::Tile;

use super::loaded::Loaded;
use super::pe::Pin;
use super::*;
use crate::wiring::{self, Element, Unit, Wiring};

impl Bitstream {
    pub fn netlist(&self, architecture: &Architecture) -> Result<ScheduledNetlist> {
        let network = |port: &IoPort| Network::carrying(port.port_type.width());
        let inputs =
            self.interface.inputs.iter().map(|port| Node::CoreOutput { tile: port.tile, network: network(port) });
        let outputs = (0..self.interface.outputs.len()).map(Wire::Output);
        let (loaded, ports) = (Loaded::new(self, architecture)?, inputs.map(Wire::Node).chain(outputs));
        let netlist = wiring::trace(&loaded, ports, (&self.interface.arrays, &self.place), architecture)?;
        Ok(ScheduledNetlist { ignores_upper_bits: self.interface.ignores_upper_bits, ..netlist })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Wire {
    Node(Node),
    Output(usize),
}

fn stream(port: &IoPort) -> Stream {
    Stream::new(&port.name, port.port_type, port.cycle.into(), port.transfer.as_ref())
}

fn pin(tile: Tile, network: Network, pin: u8) -> Option<Wire> {
    Some(Wire::Node(Node::CoreInput { tile, network, pin }))
}

impl Loaded<'_> {
    fn controller(&self, tile: Tile, port: MemoryPort) -> Controller {
        let read = |field| self.read(Register::Controller { tile, port, field });
        // A loop of one iteration never advances.
        let levels = || (0..self.architecture.loop_levels() as u8).rev().filter(|&level| read(Field::Last(level)) > 0);
        let (unsigned, signed) = (|field| Int::from(read(field)), |field| Int::from(read(field) as i32));
        Controller {
            extents: levels().map(|level| unsigned(Field::Last(level)) + 1).collect(),
            cycle: Sum {
                first: unsigned(Field::FirstCycle),
                steps: levels().map(Field::CycleStep).map(unsigned).collect(),
            },
            value: Sum {
                first: signed(Field::FirstValue),
                steps: levels().map(Field::ValueStep).map(signed).collect(),
            },
        }
    }

    fn input_at(&self, node: Node) -> Option<&IoPort> {
        let output =
            |port: &IoPort| Node::CoreOutput { tile: port.tile, network: Network::carrying(port.port_type.width()) };
        self.bitstream.interface.inputs.iter().find(|port| output(port) == node)
    }

    fn core(&self, node: Node) -> Result<Element<Wire>> {
        let (tile, network) = (node.tile(), node.network());
        let word_input = || vec![(pin(tile, Network::Word, 0), 0)];
        let (unit, pins, latency) = match (self.input_at(node), self.unit(tile), self.architecture.core(tile)) {
            (Some(port), ..) => (Unit::Input(stream(port)), Vec::new(), 0),
            (_, Some(UnitMode::Generator), _) => {
                let controller = self.controller(tile, MemoryPort::Read);
                (Unit::Generator { controller, width: self.architecture.width(network) }, Vec::new(), 0)
            }
            (_, Some(UnitMode::Storage), _) if network == Network::Word => {
                let [write, read] = [MemoryPort::Write, MemoryPort::Read].map(|port| self.controller(tile, port));
                let bank = self.bank(tile);
                (
                    Unit::Storage { storage: Storage { bank, write, read }, words: self.architecture.words(bank) },
                    word_input(),
                    0,
                )
            }
            (_, None, Some(Core::Pe)) => {
                let (function, delays) = self.architecture.pe().function(&self.instruction(tile), network);
                let pins = Pin::ALL.map(|own| (pin(tile, own.network(), own.number()), delays[own.index()]));
                (Unit::Logic(function), pins.into(), 0)
            }
            (_, None, Some(Core::Memory)) => {
                (Unit::Logic(Function::of_rom(&self.rom(node)?, self.architecture.word_bits())), word_input(), 1)
            }
            _ => return Err(self.floating(node)),
        };
        Ok(Element::Cell { unit, pins, latency })
    }
}

impl Wiring for Loaded<'_> {
    type Wire = Wire;

    fn element(&self, wire: Wire) -> Result<Element<Wire>> {
        match wire {
            Wire::Output(position) => {
                let port = &self.bitstream.interface.outputs[position];
                let pins = vec![(pin(port.tile, Network::carrying(port.port_type.width()), 0), 0)];
                Ok(Element::Cell { unit: Unit::Output(stream(port)), pins, latency: 0 })
            }
            Wire::Node(node @ Node::CoreOutput { .. }) => self.core(node),
            Wire::Node(node) => {
                let from = Wire::Node(self.source(node).ok_or_else(|| self.floating(node))?);
                Ok(Element::Wire { from, delay: (self.read(Register::Mux(node)) & MUX_REGISTER_BIT != 0).into() })
            }
        }
    }

    fn label(&self, wire: Wire) -> Label {
        let port = match wire {
            Wire::Output(position) => &self.bitstream.interface.outputs[position],
            Wire::Node(node) => match self.input_at(node) {
                Some(port) => port,
                None => return Loaded::label(self, node),
            },
        };
        Label { text: format!("the port {}", port.name), place: self.bitstream.place.clone(), tile: Some(port.tile) }
    }
}
