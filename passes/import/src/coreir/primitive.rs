//! The primitives that CoreIR does not declare in its files: their arguments and their ports.

use std::sync::Arc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::{Bits, mask};

use super::arguments::Arguments;
use super::module::{Leaf, Role};

pub(super) const MAX_WIDTH: u32 = 4096;
const MAX_OPERANDS: u32 = 1 << 16;

const BINARY: &str = "add sub mul and or xor shl lshr ashr udiv urem sdiv srem";
const COMPARISONS: &str = "eq neq ult ule ugt uge slt sle sgt sge";
const FLOAT_COMPARISONS: &str = "eq neq lt le gt ge";

/// Valid in CoreIR, but without a meaning here.
const UNMODELLED: [(&str, &str); 9] = [
    ("coreir", "smod andr orr xorr mem tribuf ibuf pullresistor strip wrap"),
    ("corebit", "concat tribuf ibuf pullresistor"),
    (
        "commonlib",
        "MAD div counter serializer deserializer reshape transpose transpose_reshape accumulation_register bitopn const_array reg_array lutN linebuffer linebuffer_recursive unified_buffer mult_high uclamp sclamp",
    ),
    ("mantle", "regCE regCE_arst counter add sub wire"),
    ("memory", "rom ram ram2 fifo rowbuffer rowbuffer_stencil_valid sync_read_mem"),
    ("float", "sqr flr ceil rem ln log power pow sin cos tan asin acos atan2 tanh rnd"),
    ("float_CW", "add mul"),
    ("cgralib", "PE Mem Mem_jade Mem_amber Pond Pond_amber IO BitIO"),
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
    /// Of a DesignWare float unit.
    pub ieee_compliance: Option<bool>,
    /// Only in a whole design.
    pub tile: Option<Arc<super::Tile>>,
}

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

/// The parameters of a primitive's generator, and those of the module that it makes.
fn parameters(library: &str, operator: &str) -> [&'static [&'static str]; 2] {
    let of_generator: &[&str] = match (library, operator) {
        ("corebit", _) => &[],
        ("float", _) => &["exp_bits", "frac_bits"],
        ("float_DW", _) => &["exp_width", "sig_width", "ieee_compliance"],
        ("coreir", "concat") => &["width0", "width1"],
        ("coreir", "zext" | "sext") => &["width_in", "width_out"],
        ("coreir", "slice") => &["width", "lo", "hi"],
        ("commonlib", "opn") => &["width", "N", "operator"],
        ("commonlib", "muxn") => &["width", "N"],
        ("mantle", "reg") => &["width", "has_en", "has_clr", "has_rst"],
        ("memory", "rom2") => &["width", "depth"],
        _ => &["width"],
    };
    let of_module: &[&str] = match (library, operator) {
        (_, "const") => &["value"],
        ("mantle", "reg") | (_, "rom2") => &["init"],
        (_, "reg") => &["init", "clk_posedge"],
        (_, "reg_arst") => &["init", "clk_posedge", "arst_posedge"],
        _ => &[],
    };
    [of_generator, of_module]
}

impl Arguments<'_> {
    /// The initial value of a register, if it has one, and its inputs besides the data and the clock.
    fn register(&mut self, width: u32) -> Result<(Option<Bits>, Vec<Leaf>)> {
        let filled = |digit: &str| format!("{width}'h{}", digit.repeat(width.div_ceil(4) as usize));
        match self.of {
            "corebit.reg" | "corebit.reg_arst" => self.default_to("init", false)?,
            "mantle.reg" => self.default_to("init", filled("0"))?,
            "coreir.reg" => self.default_to("init", filled("x"))?,
            _ => {}
        }
        for edge in ["clk_posedge", "arst_posedge"] {
            self.default_to(edge, true)?;
            self.require(edge, true)?;
        }
        let mut controls = Vec::from_iter(self.of.ends_with("arst").then(|| Leaf::new("arst", 1, Role::Reset)));
        for (name, role) in [("en", Role::Input), ("clr", Role::Input), ("rst", Role::Reset)] {
            controls.extend((self.optional(&format!("has_{name}"))? == Some(true)).then(|| Leaf::new(name, 1, role)));
        }
        Ok((self.literal("init", width)?, controls))
    }

    pub(super) fn rom_contents(&self, width: u32) -> Result<Arc<[u64]>> {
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

    /// The primitive that they are for, with its ports: the inputs in operand order, then the result.
    pub fn primitive(mut self) -> Result<(Primitive, Vec<Leaf>)> {
        let (name, place) = (self.of, self.place);
        let (library, operator) = name.split_once('.').unwrap_or(("", name));
        if UNMODELLED.iter().any(|&(known, names)| known == library && is_among(names, operator)) {
            return Err(Error::unmodelled(place, format!("{name} is not modelled")));
        }
        let undefined = || Error::bad_input(place, format!("{name} is not defined"));
        let [of_generator, of_module] = parameters(library, operator);
        let width = match library {
            "corebit" => 1,
            "float" | "float_DW" => {
                self.require(of_generator[0], 8)?;
                self.require(of_generator[1], 7)?;
                16
            }
            "coreir" if operator == "concat" => self.count("width0", MAX_WIDTH)?,
            "coreir" if is_among("zext sext", operator) => self.count("width_in", MAX_WIDTH)?,
            "coreir" | "commonlib" | "mantle" | "memory" => self.count("width", MAX_WIDTH)?,
            _ => return Err(undefined()),
        };
        self.require_only(of_generator, of_module)?;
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
                let value = self.literal("value", width)?;
                primitive.value =
                    Some(value.ok_or_else(|| Error::unmodelled(place, "a constant with x digits is not modelled"))?);
                vec![result("out", width)]
            }
            ("coreir", "zext" | "sext") => match self.count("width_out", MAX_WIDTH)? {
                wider if wider >= width => unary(wider),
                _ => return Err(Error::bad_input(place, "width_out is less than width_in")),
            },
            ("coreir", "slice") => {
                let high = self.count("hi", width)?;
                primitive.low = self.get("lo")?;
                unary(
                    high.checked_sub(primitive.low)
                        .filter(|&bits| bits > 0)
                        .ok_or_else(|| Error::bad_input(place, "lo is not below hi"))?,
                )
            }
            ("coreir", "concat") => {
                let upper = self.count("width1", MAX_WIDTH)?;
                vec![input("in0", width), input("in1", upper), result("out", width + upper)]
            }
            ("coreir" | "corebit", "reg" | "reg_arst") | ("mantle", "reg") => {
                let controls;
                (primitive.value, controls) = self.register(width)?;
                [vec![input("in", width), clock], controls, vec![result("out", width)]].concat()
            }
            ("commonlib", "opn") => {
                let reduction: String = self.get("operator")?;
                match reduction.split_once('.') {
                    Some(
                        ("coreir", inner @ ("add" | "mul" | "and" | "or" | "xor"))
                        | ("commonlib", inner @ ("umin" | "umax" | "smin" | "smax")),
                    ) => primitive.operator = inner.into(),
                    _ => return Err(Error::unmodelled(place, format!("a reduction by {reduction} is not modelled"))),
                }
                [numbered("in", self.count("N", MAX_OPERANDS)?), vec![result("out", width)]].concat()
            }
            ("commonlib", "muxn") => {
                let count = self.count("N", MAX_OPERANDS)?;
                [
                    numbered("in.data", count),
                    vec![input("in.sel", count.next_power_of_two().ilog2().max(1)), result("out", width)],
                ]
                .concat()
            }
            ("memory", "rom2") => {
                primitive.contents = Some(self.rom_contents(width)?);
                vec![input("raddr", width), input("ren", 1), clock, result("rdata", width)]
            }
            ("float_DW", "fp_add" | "fp_mul") => {
                primitive.ieee_compliance = Some(self.get("ieee_compliance")?);
                vec![input("a", 16), input("b", 16), input("rnd", 3), result("status", 8), result("z", 16)]
            }
            _ => return Err(undefined()),
        };
        Ok((primitive, ports))
    }
}
