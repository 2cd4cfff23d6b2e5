//! A design as a circuit.

use cgra_tv_fabric::pe::{Pe, Pin, Wiring};
use cgra_tv_fabric::{Network, with_open_upper_bits};
use cgra_tv_ir::circuit::{Builder, Circuit, Label, Netlist};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::table_index;
use cgra_tv_ir::term::Term;
use rustc_hash::FxHashMap;

use super::{Design, Kind, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Wire {
    Result(Value),
    /// A pin of this PE that no operand drives.
    Floating(usize, Pin),
}

struct Graph<'a> {
    design: &'a Design,
    pe: Pe,
    /// The inputs, and both results of each PE that was built.
    known: FxHashMap<Value, Term>,
}

impl Design {
    pub fn circuit(&self, name: &str, pe: Pe) -> Result<Circuit> {
        let mut graph = Graph { design: self, pe, known: FxHashMap::default() };
        let mut builder = Builder::new(Circuit::new(name, &self.place));
        for (position, node) in self.nodes.iter().enumerate() {
            if let Kind::Input(port) = &node.kind {
                let value = builder.circuit.add_input(&port.name, port.port_type, port.cycle, &node.origin.place);
                let wire = match self.ignores_upper_bits {
                    true => with_open_upper_bits(&mut builder.circuit, &port.name, value, pe.word_bits()),
                    false => builder.terms().zext(value, pe.width(node.network)),
                };
                graph.known.insert(Value { node: position, network: node.network }, wire);
            } else if let Kind::Output(port) = &node.kind {
                let value = builder.wire(Wire::Result(node.operands[0]), pe.width(node.network));
                builder.circuit.add_output(&port.name, port.port_type, port.cycle, &node.origin.place, value);
            }
        }
        builder.finish(&mut graph)
    }

    pub fn label(&self, value: Value, pe: Pe) -> Label {
        let node = &self.nodes[value.node];
        let text = match &node.kind {
            Kind::Pe { instruction, .. } => format!("PE {} ({})", node.name, pe.describe(instruction, value.network)),
            Kind::Primitive(primitive) => {
                format!("{} ({})", node.origin.name.as_ref().unwrap_or(&node.name), primitive.name())
            }
            Kind::Input(port) | Kind::Output(port) | Kind::Enter(port) | Kind::Leave(port) => {
                format!("the port {}", port.name)
            }
            Kind::Rom(_) => format!("ROM {}", node.name),
            Kind::Storage(storage) => format!("the {} {}", storage.bank.name(), node.name),
            Kind::Generator(_) => format!("the generator {}", node.name),
            _ => node.name.clone(),
        };
        Label { text, place: node.origin.place.clone(), tile: node.tile }
    }
}

impl Netlist for Graph<'_> {
    type Wire = Wire;

    fn driver(&mut self, builder: &mut Builder<Self>, wire: Wire) -> Result<Term> {
        let Wire::Result(value) = wire else {
            let label = self.label(wire);
            return Err(Error::broken_rule(&label.place, format!("{} is read, but left floating", label.text)));
        };
        if let Some(&known) = self.known.get(&value) {
            return Ok(known);
        }
        let node = &self.design.nodes[value.node];
        let operands: Vec<Term> = node
            .operands
            .iter()
            .map(|&operand| builder.wire(Wire::Result(operand), self.pe.width(operand.network)))
            .collect();
        let look_up = |builder: &Builder<Self>, contents: &std::sync::Arc<[u64]>| {
            builder.terms().lookup(
                contents.clone(),
                self.pe.word_bits(),
                table_index(builder.terms(), operands[0], contents.len()),
            )
        };
        Ok(match &node.kind {
            Kind::Input(_) => unreachable!("an input is known"),
            Kind::Enter(_) | Kind::Leave(_) | Kind::Storage(_) | Kind::Generator(_) => {
                let message = format!("{} is read by a kernel, but not through a tap", self.label(wire).text);
                return Err(Error::broken_rule(&node.origin.place, message));
            }
            Kind::Constant(number) => builder.terms().number(self.pe.width(value.network), *number),
            Kind::Primitive(primitive) => primitive.term(builder.terms(), &operands),
            Kind::Lookup(contents) => look_up(builder, contents),
            Kind::Rom(contents) => {
                let word = look_up(builder, contents);
                builder.circuit.delayed(&format!("the output of ROM {}", node.name), word)
            }
            Kind::Track { registered: false, .. } | Kind::Output(_) => operands[0],
            Kind::Track { .. } | Kind::Register => {
                builder.circuit.delayed(&format!("the register {}", node.name), operands[0])
            }
            Kind::Pe { instruction, pins } => {
                let pins = Pin::ALL.map(|pin| match pins.iter().position(|&driven| driven == pin) {
                    Some(position) => operands[position],
                    None => builder.wire(Wire::Floating(value.node, pin), self.pe.width(pin.network())),
                });
                let wiring = Wiring::of_fabric(builder.terms(), builder.terms().constant(instruction), pins);
                let results = self.pe.instantiate(&mut builder.circuit, &format!("PE {}", node.name), wiring).results;
                self.known.extend(Network::ALL.map(|network| (Value { network, ..value }, results[network as usize])));
                self.known[&value]
            }
        })
    }

    fn label(&self, wire: Wire) -> Label {
        match wire {
            Wire::Result(value) => self.design.label(value, self.pe),
            Wire::Floating(position, pin) => {
                let node = &self.design.nodes[position];
                Label {
                    text: format!("{} of PE {}", pin.name(), node.name),
                    place: node.origin.place.clone(),
                    tile: node.tile,
                }
            }
        }
    }

    fn is_signal(&self, wire: Wire) -> bool {
        let Wire::Result(value) = wire else { return false };
        matches!(
            self.design.nodes[value.node].kind,
            Kind::Primitive(_) | Kind::Lookup(_) | Kind::Pe { .. } | Kind::Rom(_)
        )
    }
}
