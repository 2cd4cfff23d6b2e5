//! A design as a netlist.

use cgra_tv_fabric::pe::Pin;
use cgra_tv_fabric::wiring::{self, Element, Unit, Wiring};
use cgra_tv_fabric::{Architecture, Network};
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::{Function, ScheduledNetlist, Stream};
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
    pub fn netlist(&self, architecture: &Architecture) -> Result<ScheduledNetlist> {
        let ports = self.nodes.iter().enumerate().filter_map(|(position, node)| match node.kind {
            Kind::Input(_) => Some(Wire::Result(Value { node: position, network: node.network })),
            Kind::Output(_) => Some(Wire::Outside(position)),
            _ => None,
        });
        let graph = Graph { design: self, architecture };
        let netlist = wiring::trace(&graph, ports, (&self.arrays, &self.place), architecture)?;
        Ok(ScheduledNetlist { ignores_upper_bits: self.ignores_upper_bits, ..netlist })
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

    /// What lies outside the taps. They are further ports, which have no transfer. Only kernels may lie between them.
    pub fn outside_kernels(&self, architecture: &Architecture) -> Result<ScheduledNetlist> {
        self.inside_taps().netlist(architecture)?.kernels()?;
        let outside = self.with_kinds(|kind| match kind {
            Kind::Enter(port) => Kind::Output(port),
            Kind::Leave(port) => Kind::Input(port),
            other => other,
        });
        outside.netlist(architecture)
    }
}

fn stream(Port { name, port_type, cycle, transfer }: &Port) -> Stream {
    Stream::new(name, *port_type, (*cycle).into(), transfer.as_ref())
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
        let unit = match &node.kind {
            Kind::Input(port) => {
                pins.clear();
                Unit::Input(stream(port))
            }
            Kind::Output(port) if wire == Wire::Outside(position) => Unit::Output(stream(port)),
            Kind::Output(_) | Kind::Enter(_) | Kind::Leave(_) => return passing(false),
            Kind::Register => return passing(true),
            Kind::Track { registered, .. } => return passing(*registered),
            Kind::Constant(value) => {
                Unit::Logic(Function::new([], |terms, _| terms.number(self.architecture.width(network), *value)))
            }
            Kind::Primitive(primitive) => Unit::Logic(Function::new(widths, |terms, pins| primitive.term(terms, pins))),
            Kind::Lookup(words) | Kind::Rom(words) => Unit::Logic(Function::of_rom(
                &words.iter().copied().map(Some).collect_vec(),
                self.architecture.word_bits(),
            )),
            Kind::Pe { instruction, pins: driven } => {
                let (function, delays) = self.architecture.pe().function(instruction, network);
                let driver = |pin: Pin| driven.iter().position(|&own| own == pin).and_then(|at| pins[at].0);
                pins = Pin::ALL.map(|pin| (driver(pin), delays[pin.index()])).into();
                Unit::Logic(function)
            }
            Kind::Storage(storage) => {
                Unit::Storage { storage: (**storage).clone(), words: self.architecture.words(storage.bank) }
            }
            Kind::Generator(controller) => {
                Unit::Generator { controller: (**controller).clone(), width: self.architecture.width(network) }
            }
        };
        Ok(Element::Cell { unit, pins, latency: matches!(node.kind, Kind::Rom(_)).into() })
    }

    fn label(&self, wire: Wire) -> Label {
        match wire {
            Wire::Result(value) => self.design.label(value, self.architecture.pe()),
            Wire::Outside(node) => self.design.label(Value { node, network: Network::Word }, self.architecture.pe()),
        }
    }
}
