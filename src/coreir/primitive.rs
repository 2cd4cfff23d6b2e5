//! The primitives that CoreIR does not declare in its files: their arguments and their ports.

use std::sync::Arc;

use serde::de::{DeserializeOwned, IgnoredAny};

use super::module::{Leaf, Role};
use super::{Library, json};
use crate::error::{Error, Place, Result};
use crate::term::{Bits, mask};

pub(super) const MAX_WIDTH: u32 = 4096;
const MAX_OPERANDS: u32 = 1 << 16;

const BINARY: &str = "add sub mul and or xor shl lshr ashr udiv urem sdiv srem";
const COMPARISONS: &str = "eq neq ult ule ugt uge slt sle sgt sge";
const FLOAT_COMPARISONS: &str = "eq neq lt le gt ge";

/// Valid in CoreIR, but without a meaning here.
const UNMODELLED: [(&str, &str); 8] = [
    ("coreir", "smod andr orr xorr mem tribuf ibuf pullresistor strip wrap"),
    ("corebit", "concat tribuf ibuf pullresistor"),
    (
        "commonlib",
        "MAD div counter serializer deserializer reshape transpose transpose_reshape accumulation_register bitopn const_array reg_array lutN linebuffer linebuffer_recursive unified_buffer mult_high uclamp sclamp",
    ),
    ("mantle", "regCE regCE_arst counter add sub wire"),
    ("memory", "rom ram ram2 fifo rowbuffer rowbuffer_stencil_valid sync_read_mem"),
    ("float", "sqr flr ceil rem ln log power pow sin cos tan asin acos atan2 tanh rnd"),
    ("cgralib", "PE Mem Mem_amber Pond Pond_amber IO BitIO"),
    ("lakelib", "linebuffer unified_buffer new_unified_buffer LinebufferMem"),
];

#[derive(Clone, Debug, Default)]
pub struct Primitive {
    /// Such as `coreir.add`.
    pub name: String,
    /// The name without its library, with `f` before it for floats. For `opn`, that of its operator.
    pub operator: String,
    pub width: u32,
    /// A constant's value or a register's initial one, if it is fully given.
    pub value: Option<Bits>,
    /// A ROM's words.
    pub contents: Option<Arc<[u64]>>,
    /// Where a slice begins.
    pub low: u32,
    /// Only in a whole design.
    pub tile: Option<Arc<super::Tile>>,
}

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

struct Arguments<'a> {
    library: &'a Library<'a>,
    instance: &'a json::Instance<'a>,
    place: &'a Place,
}

impl Arguments<'_> {
    fn optional<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let Some(raw) = self.instance.genargs.0.get(key).or(self.instance.modargs.0.get(key)) else { return Ok(None) };
        let parts: Vec<&serde_json::value::RawValue> = self.library.text.json(raw.get())?;
        match parts[..] {
            [_, value] => self.library.text.json(value.get()).map(Some),
            [_, _, _] => Err(Error::unmodelled(self.place, format!("{key} is a parameter of the enclosing module"))),
            _ => self.library.text.json::<(IgnoredAny, T)>(raw.get()).map(|(_, value)| Some(value)),
        }
    }

    fn get<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.optional(key)?.ok_or_else(|| Error::bad_input(self.place, format!("the argument {key} is missing")))
    }

    fn count(&self, key: &str, limit: u32) -> Result<u32> {
        let count = self.get(key)?;
        match (1..=limit).contains(&count) {
            true => Ok(count),
            false => Err(Error::bad_input(self.place, format!("{key} must be from 1 to {limit}"))),
        }
    }

    /// `None` if it is absent or has `x` digits.
    fn literal(&self, key: &str, width: u32) -> Result<Option<Bits>> {
        let value = match self.optional::<serde_json::Value>(key)? {
            None => return Ok(None),
            Some(serde_json::Value::Bool(bit)) => (width == 1).then(|| Bits::new(1, bit.into())),
            Some(serde_json::Value::String(text)) => {
                match text.split_once("'h").filter(|(size, _)| size.parse() == Ok(width)) {
                    Some((_, digits)) if digits.contains(['x', 'X']) => return Ok(None),
                    Some((_, digits)) => Bits::parse(width, digits, 16),
                    None => None,
                }
            }
            Some(_) => None,
        };
        value.map(Some).ok_or_else(|| Error::bad_input(self.place, format!("{key} is not a literal of {width} bits")))
    }

    /// For settings of which only one is modelled.
    fn require<T: DeserializeOwned + PartialEq + std::fmt::Display>(&self, key: &str, modelled: T) -> Result<()> {
        match self.optional::<T>(key)? {
            Some(value) if value != modelled => {
                Err(Error::unmodelled(self.place, format!("{key} = {value} is not modelled")))
            }
            _ => Ok(()),
        }
    }

    fn rom_contents(&self, width: u32) -> Result<Arc<[u64]>> {
        let (depth, words) = (self.count("depth", 1 << 16)? as usize, self.get::<Vec<i64>>("init")?);
        if width > 32 || depth.next_power_of_two().ilog2() > width {
            return Err(Error::unmodelled(
                self.place,
                format!("a ROM of {depth} words of {width} bits is not modelled"),
            ));
        } else if let Some(word) = words.iter().find(|&&word| word >= 1 << width || word < -1 << (width - 1)) {
            return Err(Error::bad_input(self.place, format!("the ROM word {word} does not fit {width} bits")));
        } else if words.len() < depth {
            return Err(Error::bad_input(
                self.place,
                format!("the ROM has depth {depth}, but init lists {} words", words.len()),
            ));
        }
        Ok(words[..depth].iter().map(|&word| word as u64 & mask(width)).collect())
    }
}

impl Library<'_> {
    /// The primitive called `name`, with its ports: the inputs in operand order, then the result.
    pub(super) fn primitive(
        &self,
        name: &str,
        instance: &json::Instance,
        place: &Place,
    ) -> Result<(Primitive, Vec<Leaf>)> {
        let arguments = Arguments { library: self, instance, place };
        let (library, operator) = name.split_once('.').unwrap_or(("", name));
        if UNMODELLED.iter().any(|&(known, names)| known == library && is_among(names, operator)) {
            return Err(Error::unmodelled(place, format!("{name} is not modelled")));
        }
        let undefined = || Error::bad_input(place, format!("{name} is not defined"));
        let width = match library {
            "corebit" => 1,
            "float" | "float_DW" => {
                [("exp_bits", 8), ("frac_bits", 7), ("exp_width", 8), ("sig_width", 7)]
                    .iter()
                    .try_for_each(|&(key, bits)| arguments.require(key, bits))?;
                16
            }
            "coreir" if operator == "concat" => arguments.count("width0", MAX_WIDTH)?,
            "coreir" if is_among("zext sext", operator) => arguments.count("width_in", MAX_WIDTH)?,
            "coreir" | "commonlib" | "mantle" | "memory" => arguments.count("width", MAX_WIDTH)?,
            _ => return Err(undefined()),
        };
        let prefix = if library.starts_with("float") && operator != "mux" { "f" } else { "" };
        let mut primitive = Primitive {
            name: name.into(),
            operator: format!("{prefix}{}", operator.trim_start_matches("fp_")),
            width,
            ..Default::default()
        };
        let (input, result) = (
            |name: &str, width| Leaf::new(name, width, Role::Input),
            |name: &str, width| Leaf::new(name, width, Role::Output),
        );
        let unary = |result_width| vec![input("in", width), result("out", result_width)];
        let binary = |result_width| vec![input("in0", width), input("in1", width), result("out", result_width)];
        let numbered = |prefix: &str, count| {
            (0..count).map(|number| input(&format!("{prefix}.{number}"), width)).collect::<Vec<_>>()
        };
        let clock = Leaf::new("clk", 1, Role::Clock);
        let ports = match (library, operator) {
            ("coreir", _) if is_among(BINARY, operator) => binary(width),
            ("corebit", "and" | "or" | "xor" | "xnor") | ("float", "add" | "sub" | "mul" | "div" | "min" | "max") => {
                binary(width)
            }
            ("commonlib", "umin" | "umax" | "smin" | "smax" | "absd" | "mult_middle") => binary(width),
            ("coreir", _) if is_among(COMPARISONS, operator) => binary(1),
            ("float", _) if is_among(FLOAT_COMPARISONS, operator) => binary(1),
            ("coreir" | "corebit", "not" | "wire") | ("coreir", "neg") | ("commonlib", "abs") => unary(width),
            ("float", "exp" | "sqrt" | "neg" | "abs") => unary(width),
            ("coreir" | "corebit" | "float", "mux") => {
                vec![input("in0", width), input("in1", width), input("sel", 1), result("out", width)]
            }
            ("coreir" | "corebit", "term") => vec![input("in", width)],
            ("coreir" | "corebit", "undriven") => vec![result("out", width)],
            ("coreir" | "corebit", "const") => {
                arguments.get::<IgnoredAny>("value")?;
                let value = arguments.literal("value", width)?;
                primitive.value =
                    Some(value.ok_or_else(|| Error::unmodelled(place, "a constant with x digits is not modelled"))?);
                vec![result("out", width)]
            }
            ("coreir", "zext" | "sext") => match arguments.count("width_out", MAX_WIDTH)? {
                wider if wider >= width => unary(wider),
                _ => return Err(Error::bad_input(place, "width_out is less than width_in")),
            },
            ("coreir", "slice") => {
                let high = arguments.count("hi", width)?;
                primitive.low = arguments.get("lo")?;
                unary(
                    high.checked_sub(primitive.low)
                        .filter(|&bits| bits > 0)
                        .ok_or_else(|| Error::bad_input(place, "lo is not below hi"))?,
                )
            }
            ("coreir", "concat") => {
                let upper = arguments.count("width1", MAX_WIDTH)?;
                vec![input("in0", width), input("in1", upper), result("out", width + upper)]
            }
            ("coreir" | "corebit", "reg" | "reg_arst") | ("mantle", "reg") => {
                ["clk_posedge", "arst_posedge"].iter().try_for_each(|key| arguments.require(key, true))?;
                ["has_clr", "has_rst"].iter().try_for_each(|key| arguments.require(key, false))?;
                primitive.value = arguments.literal("init", width)?;
                let enable = (arguments.optional("has_en")? == Some(true)).then(|| input("en", 1));
                let reset = (operator == "reg_arst").then(|| Leaf::new("arst", 1, Role::Reset));
                [input("in", width), clock]
                    .into_iter()
                    .chain(enable)
                    .chain(reset)
                    .chain([result("out", width)])
                    .collect()
            }
            ("commonlib", "opn") => {
                let reduction: String = arguments.get("operator")?;
                match reduction.split_once('.') {
                    Some(
                        ("coreir", inner @ ("add" | "mul" | "and" | "or" | "xor"))
                        | ("commonlib", inner @ ("umin" | "umax" | "smin" | "smax")),
                    ) => primitive.operator = inner.into(),
                    _ => return Err(Error::unmodelled(place, format!("a reduction by {reduction} is not modelled"))),
                }
                [numbered("in", arguments.count("N", MAX_OPERANDS)?), vec![result("out", width)]].concat()
            }
            ("commonlib", "muxn") => {
                let count = arguments.count("N", MAX_OPERANDS)?;
                [
                    numbered("in.data", count),
                    vec![input("in.sel", count.next_power_of_two().ilog2().max(1)), result("out", width)],
                ]
                .concat()
            }
            ("memory", "rom2") => {
                primitive.contents = Some(arguments.rom_contents(width)?);
                vec![input("raddr", width), input("ren", 1), clock, result("rdata", width)]
            }
            ("float_DW", "fp_add" | "fp_mul") => {
                vec![input("a", 16), input("b", 16), input("rnd", 3), result("status", 8), result("z", 16)]
            }
            _ => return Err(undefined()),
        };
        Ok((primitive, ports))
    }
}
