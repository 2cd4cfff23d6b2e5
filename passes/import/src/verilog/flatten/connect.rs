//! The second pass: each cell gets its meaning, with its inputs traced to their drivers.

use cgra_tv_ir::error::{Error, Place, Result};
use indexmap::IndexMap;
use itertools::Itertools;

use super::{Flattener, Pending, sized};
use crate::verilog::cases::{self, NO_ARM};
use crate::verilog::cells::Operator;
use crate::verilog::clock::Control;
use crate::verilog::json::{Direction, Net};
use crate::verilog::memory::{InitialPort, WritePort};
use crate::verilog::primitives::Primitive;
use crate::verilog::{Bit, Cell, Clock, Latch, Register, Source};

impl Flattener<'_> {
    fn input(&mut self, pending: &Pending, port: &str, place: &Place) -> Vec<Bit> {
        let nets = self.scopes[pending.scope].nets(pending.cell.port(port));
        self.trace(&nets, None, place)
    }

    fn control(&mut self, pending: &Pending, port: &str, place: &Place) -> Option<Control> {
        let is_high = pending.cell.has(&format!("{port}_POLARITY"));
        self.input(pending, port, place).first().map(|&bit| Control { bit, is_high })
    }

    fn clock(&mut self, pending: &Pending, place: &Place) -> Clock {
        let bit = self.input(pending, "CLK", place).first().copied().unwrap_or(Bit::Fixed(false));
        Clock { bit, is_rising: pending.cell.has("CLK_POLARITY") }
    }

    fn register(&mut self, pending: &Pending, place: &Place) -> Register {
        let reset_value = pending.cell.digits("ARST_VALUE").chars().rev().map(Net::Constant).collect_vec();
        let reset = match self.control(pending, "ARST", place) {
            Some(control) => Some((control, self.trace(&reset_value, None, place))),
            None => self.control(pending, "ALOAD", place).map(|control| (control, self.input(pending, "AD", place))),
        };
        let first_value =
            |net: Net| if let Net::Numbered(net) = net { self.first_values.get(&net).copied() } else { None };
        Register {
            initial: self.scopes[pending.scope].nets(pending.cell.port("Q")).into_iter().map(first_value).collect(),
            clock: self.clock(pending, place),
            data: self.input(pending, "D", place),
            enable: self.control(pending, "EN", place),
            reset,
            place: place.clone(),
        }
    }

    fn operation(&mut self, pending: &Pending, operator: Operator, width: u32, place: &Place) -> Cell {
        let (cell, first_new) = (pending.cell, self.sources.len());
        let is_link = cases::is_link(pending.name, cell);
        let a = self.input(pending, "A", place);
        if let (true, Some(Source::Undefined { origin, .. })) = (is_link, self.sources.get_mut(first_new)) {
            origin.what = NO_ARM.into();
        }
        let inputs = [a, self.input(pending, "B", place), self.input(pending, "S", place)];
        let mut operation =
            Cell::new(operator, width, inputs, ["A_SIGNED", "B_SIGNED"].map(|flag| cell.has(flag)), place);
        let scope = &self.scopes[pending.scope];
        let later = scope.later_selects.get(pending.name).map_or(Vec::new(), |nets| scope.nets(nets));
        (operation.has_exclusive_arms, operation.rivals) = (is_link, self.trace(&later, None, place));
        operation
    }

    /// Yosys 0.23 gives a part-select no line, so it takes that of its vector.
    fn place_of(&self, pending: &Pending) -> Place {
        let own = self.design.place(&pending.cell.attributes);
        let first = pending.cell.port("A").first().filter(|_| own.line == 0 && pending.cell.kind == "$shiftx");
        let wires = self.scopes[pending.scope].module.netnames.values();
        let vector = first.and_then(|net| wires.into_iter().find(|wire| wire.bits.first() == Some(net)));
        vector.map_or(own, |wire| self.design.place(&wire.attributes))
    }

    /// The memory that a port is of, if it takes one word at a time.
    fn memory(&self, pending: &Pending, place: &Place) -> Result<usize> {
        let (scope, name) = (&self.scopes[pending.scope], pending.cell.digits("MEMID"));
        let found = scope.module.memories.get_full(name.strip_prefix('\\').unwrap_or(name));
        match found.filter(|(_, _, memory)| u64::from(memory.width) == pending.cell.number("WIDTH")) {
            Some((position, ..)) => Ok(scope.first_memory + position),
            None => Err(Error::unmodelled(place, format!("the port {} of a memory has no model", pending.name))),
        }
    }

    pub(super) fn connect(&mut self, pending: Pending) -> Result<()> {
        let (cell, place) = (pending.cell, &self.place_of(&pending));
        let width = if let Source::Unmodelled { width, .. } = self.sources[pending.source] { width } else { 0 };
        match &pending.primitive {
            None => self.connect_instance(&pending, place),
            Some(Primitive::Operator(operator)) => {
                self.sources[pending.source] = Source::Cell(self.operation(&pending, *operator, width, place));
            }
            Some(Primitive::Tristate) => {
                let floating = self.trace(&vec![Net::Constant('z'); width as usize], None, place);
                let inputs = [floating, self.input(&pending, "A", place), self.input(&pending, "EN", place)];
                self.sources[pending.source] = Source::Cell(Cell::new(Operator::Mux, width, inputs, [false; 2], place));
            }
            Some(Primitive::Register) => {
                self.sources[pending.source] = Source::Register(self.register(&pending, place))
            }
            Some(Primitive::Latch) => {
                let open = self.control(&pending, "EN", place).expect("a latch has an enable");
                let data = self.input(&pending, "D", place);
                self.sources[pending.source] = Source::Latch(Latch { open, data, place: place.clone() });
            }
            Some(Primitive::Read) => {
                let (memory, address) = (self.memory(&pending, place)?, self.input(&pending, "ADDR", place));
                self.sources[pending.source] = Source::Cell(Cell::read(memory, width, address, place));
            }
            Some(Primitive::Write) => {
                let (memory, clock) = (self.memory(&pending, place)?, self.clock(&pending, place));
                let [address, data, enable] = ["ADDR", "DATA", "EN"].map(|port| self.input(&pending, port, place));
                let overrides = cell.digits("PRIORITY_MASK").chars().rev().map(|digit| digit == '1').collect();
                let number = cell.number("PORTID");
                let port = WritePort { number, overrides, clock, address, data, enable, place: place.clone() };
                self.memories[memory].add_write_port(port);
            }
            Some(Primitive::Initial) => {
                let memory = self.memory(&pending, place)?;
                let [address, data, enable] = ["ADDR", "DATA", "EN"].map(|port| self.input(&pending, port, place));
                self.initial_ports.push(InitialPort {
                    memory,
                    priority: cell.number("PRIORITY"),
                    address,
                    data,
                    enable,
                });
            }
            Some(Primitive::Buffer | Primitive::Inert | Primitive::Unmodelled(_)) => {}
        }
        Ok(())
    }

    fn connect_instance(&mut self, pending: &Pending, place: &Place) {
        let (design, mut inputs) = (self.design, IndexMap::new());
        let ports = design.modules[&pending.cell.kind].ports.iter();
        for (name, port) in ports.filter(|(_, port)| port.direction == Direction::Input) {
            let nets = sized(self.scopes[pending.scope].nets(pending.cell.port(name)), port.bits.len());
            inputs.insert(name.clone(), self.trace(&nets, None, place));
        }
        if let Source::Instance(instance) = &mut self.sources[pending.source] {
            instance.inputs = inputs;
        }
    }
}
