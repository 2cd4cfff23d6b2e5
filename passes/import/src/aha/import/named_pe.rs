//! `cgralib.PE`, which is configured by strings. Each setting means the primitive that Clockwork maps to it.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::Function;
use serde_json::Value;

use super::cells::{Driver, Importer, Wire};
use crate::coreir::Primitive;

const WORDS: [(&str, &str); 2] = [("data.in.0", "data0"), ("data.in.1", "data1")];
const BITS: [(&str, &str); 3] = [("bit.in.0", "bit0"), ("bit.in.1", "bit1"), ("bit.in.2", "bit2")];

/// The primitive behind the word result or the bit result.
fn operator(settings: &Value, is_word: bool) -> Option<String> {
    settings.get("signed").is_none_or(Value::is_boolean).then_some(())?;
    let (name, is_signed) = (settings["alu_op"].as_str()?, settings["signed"] == true);
    let operator = match (is_word, name, settings["flag_sel"].as_str(), is_signed) {
        (true, "add" | "sub" | "or" | "and" | "xor", ..) => name,
        (true, "mult_0", ..) => "mul",
        (true, "lshft", ..) => "shl",
        (true, "rshft", _, true) => "ashr",
        (true, "rshft", _, false) => "lshr",
        (true, "sel", ..) => "mux",
        (true, "max", _, true) => "smax",
        (true, "min", _, true) => "smin",
        (true, "umax" | "umin", _, false) => name,
        // Garnet's mapper makes these two signed, though Clockwork does not.
        (true, "abs", _, false) => name,
        (true, "mult_1", _, false) => "mult_middle",
        (false, "eq", Some("eq"), _) | (false, "neq", Some("ne"), _) => name,
        (false, "uge" | "ule" | "ugt" | "ult", Some("pe"), false) => name,
        (false, "ge" | "le" | "gt" | "lt", Some("pe"), true) => return Some(format!("s{name}")),
        _ => return None,
    };
    Some(operator.into())
}

impl<'a> Importer<'a> {
    pub fn named_pe(&self, wire: Wire, settings: &Value) -> Result<Driver<'a>> {
        let width = self.leaf(wire).width;
        let table =
            settings["lut_value"].as_str().and_then(|text| u8::from_str_radix(text.strip_prefix("8'h")?, 16).ok());
        let (function, pins) =
            match (table.filter(|_| width == 1 && settings["flag_sel"] == "lut"), operator(settings, width > 1)) {
                (Some(table), _) => {
                    // Clockwork makes constants of tables whose inputs it leaves open.
                    let is_constant = BITS.iter().all(|(pin, _)| self.pin(wire, pin).is_none());
                    let function = Function::new([1; 3], |t, pins| {
                        let [low, middle, high] =
                            [0, 1, 2].map(|at| if is_constant { t.truth(false) } else { pins[at] });
                        let entries = (0..8).map(|entry| u64::from(table >> entry & 1)).collect();
                        t.lookup(entries, 1, t.concat(high, t.concat(middle, low)))
                    });
                    (function, BITS.to_vec())
                }
                (None, Some(operator)) => {
                    let pins = if operator == "mux" { vec![WORDS[1], WORDS[0], BITS[0]] } else { WORDS.to_vec() };
                    let primitive = Primitive { operator, width: 16, ..Primitive::default() };
                    let widths = [16, 16, 1].into_iter().take(pins.len());
                    (Function::new(widths, |t, pins| primitive.result(t, pins, width)), pins)
                }
                (None, None) => return Err(self.unmodelled(wire, "has settings that are not modelled")),
            };
        let is_bypassed = |operand: &str| settings.get(format!("{operand}_mode")).is_none_or(|mode| mode == "BYPASS");
        if !pins.iter().all(|(_, operand)| is_bypassed(operand)) {
            return Err(self.unmodelled(wire, "has an operand whose mode is not BYPASS, which is not modelled"));
        }
        Ok(Driver::Logic(function.into(), pins.iter().map(|(pin, _)| self.pin(wire, pin)).collect()))
    }
}
