//! A design as a machine.

use cgra_tv_fabric::frame::{Element, Function, Machine, Role, Stream, Wiring};
use cgra_tv_fabric::pe::Pin;
use cgra_tv_fabric::{Architecture, Network};
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use itertools::Itertools;

use super::{Design, Kind, Port, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Wire {
    Result(Value),
    /// The far end of an output.
    Outside(usize),
}

struct Graph<'a> {
    design: &'a Design,
    architecture: &'a Architecture,
}

impl Design {
    pub fn machine(&self, architecture: &Architecture) -> Result<Machine> {
        let ports = self.nodes.iter().enumerate().filter_map(|(position, node)| match node.kind {
            Kind::Input(_) => Some(Wire::Result(Value { node: position, network: node.network })),
            Kind::Output(_) => Some(Wire::Outside(position)),
            _ => None,
        });
        let graph = Graph { design: self, architecture };
        let machine = Machine::trace(&graph, ports, (&self.arrays, &self.place), architecture)?;
        Ok(Machine { ignores_upper_bits: self.ignores_upper_bits, ..machine })
    }

    fn with_kinds(&self, change: impl Fn(Kind) -> Kind) -> Self {
        let mut design = self.clone();
        design.nodes.iter_mut().for_each(|node| node.kind = change(node.kind.clone()));
        design
    }

    /// What lies between the taps, with them as its ports.
    pub fn inside_taps(&self) -> Self {
        self.with_kinds(|kind| match kind {
            Kind::Enter(port) => Kind::Input(port),
            Kind::Leave(port) => Kind::Output(port),
            Kind::Input(port) => Kind::Enter(port),
            Kind::Output(port) => Kind::Leave(port),
            other => other,
        })
    }

    /// What lies outside the taps. They are further ports, which have no transfer.
    pub fn outside_taps(&self) -> Self {
        self.with_kinds(|kind| match kind {
            Kind::Enter(port) => Kind::Output(port),
            Kind::Leave(port) => Kind::Input(port),
            other => other,
        })
    }
}

fn stream(Port { name, port_type, cycle, transfer }: &Port) -> Stream {
    Stream { name: name.clone(), port_type: *port_type, cycle: *cycle, transfer: transfer.clone() }
}

impl Wiring for Graph<'_> {
    type Wire = Wire;

    fn element(&self, wire: Wire) -> Result<Element<Wire>> {
        let (position, network) = match wire {
            Wire::Result(Value { node, network }) => (node, network),
            Wire::Outside(node) => (node, Network::Word),
        };
        let node = &self.design.nodes[position];
        let mut pins = node.operands.iter().map(|&operand| (Some(Wire::Result(operand)), 0)).collect_vec();
        let passing = |delay: bool| match node.operands.first() {
            Some(&from) => Ok(Element::Wire { from: Wire::Result(from), delay: delay.into() }),
            None => Err(Error::broken_rule(&node.origin.place, format!("{} is outside the kernels", node.name))),
        };
        let widths = node.operands.iter().map(|operand| self.architecture.width(operand.network));
        let role = match &node.kind {
            Kind::Input(port) => {
                pins.clear();
                Role::Input(stream(port))
            }
            Kind::Output(port) if wire == Wire::Outside(position) => Role::Output(stream(port)),
            Kind::Output(_) | Kind::Enter(_) | Kind::Leave(_) => return passing(false),
            Kind::Register => return passing(true),
            Kind::Track { registered, .. } => return passing(*registered),
            Kind::Constant(value) => {
                Role::Logic(Function::new([], |terms, _| terms.number(self.architecture.width(network), *value)))
            }
            Kind::Primitive(primitive) => Role::Logic(Function::new(widths, |terms, pins| primitive.term(terms, pins))),
            Kind::Lookup(words) | Kind::Rom(words) => Role::Logic(Function::of_rom(
                &words.iter().copied().map(Some).collect_vec(),
                self.architecture.word_bits(),
            )),
            Kind::Pe { instruction, pins: driven } => {
                let (function, delays) = self.architecture.pe().function(instruction, network);
                let driver = |pin: Pin| driven.iter().position(|&own| own == pin).and_then(|at| pins[at].0);
                pins = Pin::ALL.map(|pin| (driver(pin), delays[pin.index()])).into();
                Role::Logic(function)
            }
            Kind::Storage(storage) => {
                Role::Storage { storage: (**storage).clone(), words: self.architecture.words(storage.bank) }
            }
            Kind::Generator(controller) => {
                Role::Generator { controller: (**controller).clone(), width: self.architecture.width(network) }
            }
        };
        Ok(Element::Cell { role, pins, latency: matches!(node.kind, Kind::Rom(_)).into() })
    }

    fn label(&self, wire: Wire) -> Label {
        match wire {
            Wire::Result(value) => self.design.label(value, self.architecture.pe()),
            Wire::Outside(node) => self.design.label(Value { node, network: Network::Word }, self.architecture.pe()),
        }
    }
}
