//! The modules that a file lists under its generators, one for each set of arguments that was used.

use std::collections::BTreeSet;

use cgra_tv_ir::error::{Error, Result};
use itertools::Itertools;
use serde_json::{Value, json};

use super::arguments::{Arguments, Values};
use super::{Library, json};

/// The wires of the library's `memory.rom2`: a `coreir.mem` that is never written, and a register after it.
const ROM_WIRES: [[&str; 2]; 10] = [
    ["mem.clk", "self.clk"],
    ["mem.raddr", "raddr_slice.out"],
    ["mem.rdata", "readreg.in"],
    ["mem.waddr", "waddr0.out"],
    ["mem.wdata", "wdata0.out"],
    ["mem.wen", "wdata0.out.0"],
    ["raddr_slice.in", "self.raddr"],
    ["readreg.clk", "self.clk"],
    ["readreg.en", "self.ren"],
    ["readreg.out", "self.rdata"],
];

fn key(generator: &str, genargs: &Values) -> String {
    format!("{generator}{genargs:?}")
}

impl<'a> Library<'a> {
    pub(super) fn index_generated(&mut self) -> Result<()> {
        for (name, generator) in &self.generators {
            for (position, (genargs, module)) in generator.modules.iter().enumerate() {
                let key = key(name, &self.genargs(name, genargs, &Values::new())?);
                if self.generated.insert(key, position).is_some() {
                    let problem = format!("{name} is given twice for the same arguments");
                    return Err(Error::bad_input(&self.place(module.ports), problem));
                }
            }
        }
        Ok(())
    }

    pub(super) fn generated(&self, generator: &str, genargs: &Values) -> Option<&json::Module<'a>> {
        let position = *self.generated.get(&key(generator, genargs))?;
        Some(&self.generators[generator].modules[position].1)
    }

    /// A ROM is modelled whole, since a source kernel does not count its register.
    pub(super) fn require_standard_rom(&self, definition: &json::Module, arguments: &Arguments) -> Result<()> {
        let (width, depth): (u32, u32) = (arguments.get("width")?, arguments.count("depth", 1 << 16)?);
        let address = depth.next_power_of_two().ilog2();
        let zero = |bits: u32| format!("{bits}'h{}", "0".repeat(bits.min(64).div_ceil(4) as usize));
        let standard = json!({
            "mem": ["coreir.mem", {"width": width, "depth": depth, "has_init": true}, {"init": "the contents"}],
            "raddr_slice": ["coreir.slice", {"width": width, "lo": 0, "hi": address}, {}],
            "readreg": ["mantle.reg", {"width": width, "has_en": true}, {"init": zero(width)}],
            "waddr0": ["coreir.const", {"width": address}, {"value": zero(address)}],
            "wdata0": ["coreir.const", {"width": width}, {"value": zero(width)}],
        });
        let (mut parts, outer) = (json!({}), Values::from([("init".into(), "the contents".into())]));
        for (name, instance) in definition.instances() {
            let mut genargs = self.values(&instance.genargs, &outer)?;
            genargs.retain(|_, value| *value != Value::Bool(false));
            parts[name.as_ref()] = json!([instance.genref, genargs, self.values(&instance.modargs, &outer)?]);
        }
        let ends = definition.connections.iter().flatten().map(|wire| self.text.json::<BTreeSet<String>>(wire.get()));
        let wires: BTreeSet<BTreeSet<String>> = ends.try_collect()?;
        let is_plain = |(_, own): (_, &json::Instance)| own.metadata.0.is_empty() && own.others.is_empty();
        if parts == standard
            && wires == ROM_WIRES.iter().map(|wire| wire.map(String::from).into()).collect()
            && definition.instances().all(is_plain)
        {
            return Ok(());
        }
        let problem = "the file defines memory.rom2 otherwise than CoreIR's library does, which is not modelled";
        Err(Error::unmodelled(&self.place(definition.ports), problem))
    }
}
