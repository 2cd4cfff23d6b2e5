//! The library modules that only Clockwork's whole designs use, as CoreIR's library defines them.

use std::sync::Arc;

use cgra_tv_ir::error::{Error, Result};
use serde_json::{Value, json};

use super::arguments::{Arguments, Values};
use super::module::{flatten, select};
use super::primitive::MAX_WIDTH;
use super::{Cell, Instance, Leaf, Module, Owner, Primitive, Role};

const COUNTER_WIRES: [[&str; 2]; 13] = [
    ["count.out", "self.out"],
    ["count.out", "add.in0"],
    ["inc.out", "add.in1"],
    ["self.en", "count.en"],
    ["add.out", "count.in"],
    ["add.out", "ult.in1"],
    ["max.out", "ult.in0"],
    ["ult.out", "and.in0"],
    ["self.en", "and.in1"],
    ["and.out", "resetOr.in0"],
    ["self.reset", "resetOr.in1"],
    ["resetOr.out", "count.clr"],
    ["and.out", "self.overflow"],
];

/// An instance's name, its primitive, and the arguments of the generator and of the module.
type Part = (&'static str, &'static str, Value, Value);

impl Arguments<'_> {
    /// `None` for any other module.
    pub(super) fn composite(&self) -> Option<Result<Cell>> {
        match self.of {
            "commonlib.counter" => Some(self.counter()),
            "mantle.wire" => Some(self.wire()),
            "coreir.mem" => Some(self.table()),
            _ => None,
        }
    }

    fn counter(&self) -> Result<Cell> {
        self.require_only(&["width", "min", "max", "inc"], &[])?;
        let width = self.count("width", 32)?;
        let (least, most, step): (u32, u32, u32) = (self.get("min")?, self.get("max")?, self.get("inc")?);
        if most <= least {
            return Err(Error::unmodelled(self.place, "a counter whose max is not above its min is not modelled"));
        }
        let (word, none) = (json!({"width": width}), json!({}));
        let literal = |key: &str, number: u32| json!({key: format!("{width}'h{number:x}")});
        let parts = [
            ("count", "mantle.reg", json!({"width": width, "has_en": true, "has_clr": true}), literal("init", least)),
            ("max", "coreir.const", word.clone(), literal("value", most)),
            ("inc", "coreir.const", word.clone(), literal("value", step)),
            ("ult", "coreir.ult", word.clone(), none.clone()),
            ("add", "coreir.add", word, none.clone()),
            ("and", "corebit.and", none.clone(), none.clone()),
            ("resetOr", "corebit.or", none.clone(), none),
        ];
        let inputs = ["en", "reset"].map(|name| Leaf::new(name, 1, Role::Input));
        let outputs = [Leaf::new("out", width, Role::Output), Leaf::new("overflow", 1, Role::Output)];
        self.assembled([inputs, outputs].concat(), parts.into(), &COUNTER_WIRES)
    }

    fn wire(&self) -> Result<Cell> {
        self.require_only(&["type"], &[])?;
        let (port_type, mut inputs, mut outputs) = (self.get("type")?, Vec::new(), Vec::new());
        flatten(&port_type, "in", &mut inputs, self.place)?;
        flatten(&port_type, "out", &mut outputs, self.place)?;
        if outputs.is_empty() || outputs.iter().any(|leaf| leaf.role != Role::Output) {
            return Err(Error::unmodelled(
                self.place,
                "a mantle.wire whose type is empty or has inputs is not modelled",
            ));
        }
        inputs.iter_mut().for_each(|leaf| leaf.role = Role::Input);
        self.assembled([inputs, outputs].concat(), Vec::new(), &[["self.in", "self.out"]])
    }

    /// What is left of a ROM that was flattened. The reader of designs sees to it that nothing writes to it.
    fn table(&self) -> Result<Cell> {
        self.require_only(&["width", "depth", "has_init", "sync_read"], &["init"])?;
        self.require("has_init", true)?;
        if self.optional("sync_read")? == Some(true) {
            return Err(Error::unmodelled(self.place, "sync_read = true is not modelled"));
        }
        let width = self.count("width", MAX_WIDTH)?;
        let contents = self.rom_contents(width)?;
        let address = contents.len().next_power_of_two().ilog2().max(1);
        let inputs = [("raddr", address), ("waddr", address), ("wdata", width), ("wen", 1)];
        let mut leaves = Vec::from(inputs.map(|(name, width)| Leaf::new(name, width, Role::Input)));
        leaves.extend([Leaf::new("clk", 1, Role::Clock), Leaf::new("rdata", width, Role::Output)]);
        let (name, operator, contents) = (self.of.into(), "mem".into(), Some(contents));
        Ok(Cell::Primitive(Primitive { name, operator, width, contents, ..Primitive::default() }, leaves))
    }

    fn assembled(&self, ports: Vec<Leaf>, parts: Vec<Part>, wires: &[[&str; 2]]) -> Result<Cell> {
        let place = self.place;
        let mut module = Module { name: self.of.into(), place: place.clone(), ports, ..Module::default() };
        for (name, of, genargs, modargs) in parts {
            let [genargs, modargs] = [genargs, modargs].map(|own| serde_json::from_value(own).expect("an object"));
            let arguments = Arguments { of, genargs, modargs, declared_defaults: Values::new(), place };
            let (primitive, leaves) = arguments.primitive()?;
            module.add(Instance {
                name: name.into(),
                place: place.clone(),
                cell: Cell::Primitive(primitive, leaves),
                prefill: Vec::new(),
            });
        }
        for wire in wires {
            let ends = wire.map(|path| {
                let (head, port) = path.split_once('.').expect("a port");
                let instance = module.instances.iter().position(|instance| instance.name == head);
                let owner = instance.map_or(Owner::Interface, Owner::Instance);
                (owner, select(module.leaves(owner), port).expect("a port"))
            });
            module.connect(ends).expect("the library's wires fit");
        }
        Ok(Cell::Module(Arc::new(module)))
    }
}
