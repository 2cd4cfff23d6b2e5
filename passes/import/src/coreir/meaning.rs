//! A kernel as a circuit: its hierarchy and its wires, followed back from the outputs.

use cgra_tv_fabric::pe::Pe;
use cgra_tv_ir::circuit::{Builder, Circuit, Label, Netlist, PortType, Timing};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::Term;
use rustc_hash::FxHashMap;

use super::{Cell, Module, Owner, Role};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// A source kernel is untimed: its ROMs answer at once.
    Source,
    Hardware,
}

pub(super) const OPEN_CONFIGURATION: &str = "an open config_en is taken as 0";

/// One use of a module.
struct Scope<'a> {
    module: &'a Module,
    /// The scope that holds this one, and as which instance.
    parent: Option<(usize, usize)>,
}

/// A leaf of a port, seen from inside a scope.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Wire {
    pub scope: usize,
    pub owner: Owner,
    pub leaf: usize,
}

pub(super) struct Elaboration<'a> {
    pub reading: Reading,
    scopes: Vec<Scope<'a>>,
    children: FxHashMap<(usize, usize), usize>,
    /// Drivers that are known: the kernel's inputs, and the other outputs of a cell that was built.
    pub known: FxHashMap<Wire, Term>,
    /// Stands for the one clock.
    pub clock: Term,
}

impl Module {
    pub fn is_mapped(&self) -> bool {
        self.instruction_width.is_some()
    }

    /// Whether it computes with primitives, as no mapped kernel does.
    pub fn is_source(&self) -> bool {
        let computes = |instance: &super::Instance| match &instance.cell {
            Cell::Primitive(primitive, _) => {
                !["const", "reg", "rom2", "wire", "term"].contains(&primitive.operator.as_str())
            }
            Cell::Module(inner) => inner.is_source(),
            Cell::Pe(..) => false,
        };
        !self.is_mapped() && self.instances.iter().any(computes)
    }

    pub fn circuit(&self, name: &str, reading: Reading) -> Result<Circuit> {
        if self.ports.iter().filter(|port| port.role == Role::Clock).count() > 1 {
            return Err(Error::unmodelled(&self.place, "a second clock is not modelled"));
        } else if let Some(place) = &self.prefilled {
            return Err(Error::unmodelled(place, "the FIFOs that this instance's metadata fills are not modelled"));
        }
        let mut circuit = Circuit::new(name, &self.place);
        circuit.has_named_ports = true;
        circuit.timing = match (reading, self.instruction_width.and_then(Pe::with_instruction_width)) {
            (Reading::Source, _) => Timing::Stated,
            // The flows for these PEs have one latency for a kernel, and balance its inputs with registers.
            (_, Some(Pe::Lassen63 | Pe::Lassen67)) => Timing::Aligned,
            _ => Timing::Unstated,
        };
        let clock = circuit.open("the clock", 1);
        let scopes = vec![Scope { module: self, parent: None }];
        let mut elaboration =
            Elaboration { reading, scopes, children: FxHashMap::default(), known: FxHashMap::default(), clock };
        let mut builder = Builder::new(circuit);
        for (leaf, port) in self.ports.iter().enumerate() {
            let (wire, port_type) = (Wire { scope: 0, owner: Owner::Interface, leaf }, PortType::Integer(port.width));
            if port.role == Role::Input {
                elaboration.known.insert(wire, builder.circuit.add_input(&port.name, port_type, 0, &self.place));
            } else if port.role == Role::Output {
                let value = builder.wire(wire, port.width);
                builder.circuit.add_output(&port.name, port_type, 0, &self.place, value);
            }
        }
        builder.finish(&mut elaboration)
    }
}

impl<'a> Elaboration<'a> {
    pub fn module(&self, wire: Wire) -> &'a Module {
        self.scopes[wire.scope].module
    }

    /// The dotted path of the owner of `wire`, from the kernel down.
    pub fn path(&self, wire: Wire) -> String {
        let outer = self.scopes[wire.scope]
            .parent
            .map(|(scope, at)| self.path(Wire { scope, owner: Owner::Instance(at), leaf: 0 }));
        match (outer, wire.owner) {
            (outer, Owner::Interface) => outer.unwrap_or("self".into()),
            (None, Owner::Instance(at)) => self.module(wire).instances[at].name.clone(),
            (Some(outer), Owner::Instance(at)) => format!("{outer}.{}", self.module(wire).instances[at].name),
        }
    }

    /// The value that arrives at a leaf which something else drives.
    fn gather(&self, builder: &mut Builder<Self>, wire: Wire) -> Term {
        let module = self.module(wire);
        let (mut parts, mut filled) = (Vec::new(), 0);
        for piece in module.drivers(wire.owner, wire.leaf) {
            parts.extend((piece.low > filled).then(|| self.unconnected(builder, wire, piece.low - filled)));
            let source = Wire { scope: wire.scope, owner: piece.owner, leaf: piece.leaf };
            let whole = builder.wire(source, module.leaves(piece.owner)[piece.leaf].width);
            parts.push(builder.terms().slice(whole, piece.source_low, piece.width));
            filled = piece.low + piece.width;
        }
        let width = module.leaves(wire.owner)[wire.leaf].width;
        parts.extend((width > filled).then(|| self.unconnected(builder, wire, width - filled)));
        parts.into_iter().reduce(|low, high| builder.terms().concat(high, low)).expect("a leaf has bits")
    }

    fn is_rom(&self, wire: Wire) -> bool {
        let Owner::Instance(at) = wire.owner else { return false };
        matches!(&self.module(wire).instances[at].cell, Cell::Primitive(primitive, _) if primitive.contents.is_some())
    }

    fn unconnected(&self, builder: &mut Builder<Self>, wire: Wire, width: u32) -> Term {
        let leaf = &self.module(wire).leaves(wire.owner)[wire.leaf];
        // The tile drives these pins of a PE or a ROM, so a netlist leaves them open. Elsewhere a name means nothing.
        let is_pe = self.module(wire).leaves(wire.owner).iter().any(|leaf| leaf.name == "inst");
        let is_control = leaf.width == 1 && (is_pe || self.is_rom(wire));
        let (value, note) = match (leaf.role, leaf.name.as_str()) {
            (Role::Clock, _) => return self.clock,
            (Role::Reset, _) => (false, "an open reset is taken as 0".into()),
            (Role::Input, "config_en") if is_control => (false, OPEN_CONFIGURATION.into()),
            (Role::Input, "clk_en" | "ren") if is_control => (true, format!("an open {} is taken as 1", leaf.name)),
            _ => return builder.circuit.open(&format!("the open port {}.{}", self.path(wire), leaf.name), width),
        };
        builder.circuit.note(&note);
        builder.terms().truth(value)
    }
}

impl Netlist for Elaboration<'_> {
    type Wire = Wire;

    fn driver(&mut self, builder: &mut Builder<Self>, wire: Wire) -> Result<Term> {
        let module = self.module(wire);
        let leaf = &module.leaves(wire.owner)[wire.leaf];
        if let Some(&known) = self.known.get(&wire) {
            return Ok(known);
        } else if (leaf.role == Role::Output) == (wire.owner == Owner::Interface) {
            return Ok(self.gather(builder, wire));
        }
        let Owner::Instance(position) = wire.owner else {
            return Ok(match self.scopes[wire.scope].parent {
                Some((scope, at)) => {
                    builder.wire(Wire { scope, owner: Owner::Instance(at), leaf: wire.leaf }, leaf.width)
                }
                None => self.unconnected(builder, wire, leaf.width),
            });
        };
        match &module.instances[position].cell {
            Cell::Primitive(primitive, _) => self.primitive(builder, wire, primitive),
            Cell::Pe(pe, _) => self.pe(builder, wire, *pe),
            Cell::Module(inner) => {
                let scope = *self.children.entry((wire.scope, position)).or_insert_with(|| {
                    self.scopes.push(Scope { module: inner, parent: Some((wire.scope, position)) });
                    self.scopes.len() - 1
                });
                Ok(builder.wire(Wire { scope, owner: Owner::Interface, leaf: wire.leaf }, leaf.width))
            }
        }
    }

    fn label(&self, wire: Wire) -> Label {
        let module = self.module(wire);
        let text = format!("{}.{}", self.path(wire), module.leaves(wire.owner)[wire.leaf].name);
        let place = match wire.owner {
            Owner::Instance(position) => &module.instances[position].place,
            Owner::Interface => &module.place,
        };
        Label { text, place: place.clone(), tile: None }
    }

    fn is_signal(&self, wire: Wire) -> bool {
        wire.scope == 0
            && wire.owner != Owner::Interface
            && self.module(wire).leaves(wire.owner)[wire.leaf].role == Role::Output
    }
}
