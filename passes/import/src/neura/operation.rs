//! Neura's operations. One that only computes is defined by upstream's ops that do the same.

use std::cmp::Ordering;

use cgra_tv_dialects::ir::{Attribute, Op, Origin, Type, Value};
use cgra_tv_ir::float::Format;
use cgra_tv_ir::program::Scalar;

/// In the order of `arith`'s codes.
const INTEGER_PREDICATES: &str = "eq ne slt sle sgt sge ult ule ugt uge";
const FLOAT_PREDICATES: &str = "_false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno _true";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Its operand, as `constant` and the moves give it.
    Same,
    /// Its operand, valid only in iteration 0.
    Once,
    Predicate,
    Phi,
    /// A phi that ignores its second operand in iteration 0.
    PhiStart,
    Select,
    Not,
    /// Of words: a base, and perhaps an index.
    Address,
    Load,
    Store,
    Fill,
    Return,
    Compute,
}

/// Each name, with its kind, how many operands it may have, and the function unit that a tile needs for it.
const TABLE: &[(&str, Kind, [usize; 2], &str)] = &[
    ("constant", Kind::Same, [1, 1], "constant"),
    ("data_mov ctrl_mov", Kind::Same, [1, 1], ""),
    ("grant_once", Kind::Once, [1, 1], "grant"),
    ("grant_predicate", Kind::Predicate, [2, 2], "grant"),
    ("phi", Kind::Phi, [1, 16], "phi"),
    ("phi_start", Kind::PhiStart, [2, 2], "phi"),
    ("sel", Kind::Select, [3, 3], "sel"),
    ("not", Kind::Not, [1, 1], "logic"),
    ("gep", Kind::Address, [1, 2], "add"),
    ("load", Kind::Load, [1, 1], "mem"),
    ("store", Kind::Store, [2, 2], "mem"),
    ("load_indexed", Kind::Load, [2, 2], "mem_indexed"),
    ("store_indexed", Kind::Store, [3, 3], "mem_indexed"),
    ("memset", Kind::Fill, [3, 3], "mem"),
    ("return_value return_void", Kind::Return, [1, 1], "return"),
    ("add sub fmax fmin", Kind::Compute, [2, 2], "add"),
    ("mul", Kind::Compute, [2, 2], "mul"),
    ("div rem", Kind::Compute, [2, 2], "div"),
    ("and or", Kind::Compute, [2, 2], "logic"),
    ("shl", Kind::Compute, [2, 2], "shift"),
    ("icmp fcmp", Kind::Compute, [2, 2], "cmp"),
    ("cast sext zext", Kind::Compute, [1, 1], "type_conv"),
    ("fadd fsub", Kind::Compute, [2, 2], "fadd"),
    ("fmul", Kind::Compute, [2, 2], "fmul"),
    ("fdiv", Kind::Compute, [2, 2], "fdiv"),
    ("fneg", Kind::Compute, [1, 1], "add"),
    ("mul_add", Kind::Compute, [3, 3], "add"),
    ("fadd_fadd", Kind::Compute, [3, 3], "fadd_fadd"),
    ("fmul_fadd", Kind::Compute, [3, 3], "fmul_fadd"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Operation {
    /// Without its dialect.
    pub name: String,
    /// A predicate, a kind of cast, or what an extremum does with a NaN.
    pub variant: String,
    pub kind: Kind,
    /// Empty for a move, which needs none.
    pub unit: &'static str,
    /// An address is an `i32`.
    pub inputs: Vec<Scalar>,
    /// Of what it computes. One that has no result gives its first operand.
    pub output: Scalar,
    /// Whether its types are the IR's. Otherwise every word has 32 bits.
    pub is_typed: bool,
}

pub const WORD: Scalar = Scalar::Integer(32);

pub fn type_of(scalar: Scalar) -> Type {
    match scalar {
        Scalar::Integer(width) => Type::Integer(width),
        Scalar::Index => Type::Index,
        Scalar::Float(format) => Type::Float(format),
    }
}

fn code(predicates: &str, name: &str) -> Option<Attribute> {
    predicates.split(' ').position(|own| own == name).map(|code| Attribute::Integer(code as i64))
}

impl Operation {
    /// `None` unless it has a meaning for these types.
    pub fn typed(name: &str, variant: &str, inputs: Vec<Scalar>, output: Option<Scalar>) -> Option<Self> {
        let &(_, kind, [least, most], unit) = TABLE.iter().find(|own| own.0.split(' ').any(|known| known == name))?;
        let has_result = !matches!(kind, Kind::Store | Kind::Fill | Kind::Return);
        let fits = (least..=most).contains(&inputs.len()) && has_result == output.is_some();
        let (name, variant, output) = (name.into(), variant.into(), output.or(inputs.first().copied())?);
        Some(Self { name, variant, kind, unit, inputs, output, is_typed: true })
            .filter(|own| fits && own.is_well_typed())
    }

    /// From an opcode of the instructions, such as `ICMP_SGT`.
    pub fn of_opcode(opcode: &str, operands: usize) -> Option<Self> {
        let opcode = opcode.to_ascii_lowercase();
        let with_variant = opcode.split_once('_').filter(|(name, _)| ["icmp", "fcmp", "cast"].contains(name));
        let (name, variant) = with_variant.unwrap_or((&opcode, ""));
        let float = Scalar::Float(Format::F32);
        let [input, output] = match (name, variant) {
            ("icmp", _) => [WORD, Scalar::Integer(1)],
            ("fcmp", _) => [float, Scalar::Integer(1)],
            ("cast", "fptosi") => [float, WORD],
            // What an extremum does with a NaN is gone with the types.
            ("fmax" | "fmin", _) => return None,
            _ if name.starts_with('f') => [float; 2],
            _ => [WORD; 2],
        };
        let typed = |output| Self::typed(name, variant, vec![input; operands], output);
        Some(Self { is_typed: false, ..typed(Some(output)).or_else(|| typed(None))? })
    }

    pub fn is_move(&self) -> bool {
        self.unit.is_empty()
    }

    /// As the instructions spell it.
    pub fn opcode(&self) -> String {
        let has_variant = ["icmp", "fcmp", "cast"].contains(&&*self.name);
        if has_variant { format!("{}_{}", self.name, self.variant) } else { self.name.clone() }.to_ascii_uppercase()
    }

    /// Of its result, as other operations see it.
    pub fn width(&self) -> u32 {
        if self.is_typed { self.output.width() } else { WORD.width() }
    }

    fn is_well_typed(&self) -> bool {
        let is_integer = |own: &Scalar| own.format().is_none();
        let are_results = |own: &[Scalar]| own.iter().all(|own| own.width() == self.output.width());
        let is_address = |own: &[Scalar]| own[0] == WORD && own.iter().all(is_integer);
        let fills_words = |own: Scalar| own.width() <= WORD.width() || own.width() == 64;
        let inputs = &self.inputs[..];
        match self.kind {
            Kind::Same | Kind::Once | Kind::Phi | Kind::PhiStart => are_results(inputs),
            Kind::Predicate => are_results(&inputs[..1]) && is_integer(&inputs[1]),
            Kind::Select => is_integer(&inputs[0]) && are_results(&inputs[1..]),
            Kind::Not => is_integer(&inputs[0]) && is_integer(&self.output),
            Kind::Address => is_address(inputs) && self.output == WORD,
            Kind::Load => is_address(inputs) && fills_words(self.output),
            Kind::Store => is_address(&inputs[1..]) && fills_words(inputs[0]),
            Kind::Fill => is_address(inputs) && inputs[1].width() >= 8,
            Kind::Return => true,
            Kind::Compute => self.upstream_name().is_some(),
        }
    }

    /// The ops of `arith` that it applies, one to the result of the other, and the predicate of the first.
    fn upstream_name(&self) -> Option<(&'static str, Option<Attribute>)> {
        let (from, to) = (self.inputs[0], self.output);
        let is_like = |a: Scalar, b: Scalar| (a.width(), a.format()) == (b.width(), b.format());
        self.inputs.iter().all(|&own| is_like(own, from)).then_some(())?;
        let (is_float, is_test) = (from.format().is_some(), to == Scalar::Integer(1));
        let growth = (!is_float && to.format().is_none()).then(|| to.width().cmp(&from.width()));
        let name = match (&*self.name, &*self.variant) {
            ("icmp", own) if !is_float && is_test => return Some(("cmpi", Some(code(INTEGER_PREDICATES, own)?))),
            ("fcmp", own) if is_float && is_test => return Some(("cmpf", Some(code(FLOAT_PREDICATES, own)?))),
            ("cast", "fptosi") if is_float && to.format().is_none() => "fptosi",
            ("cast", "extf") if is_float && to.format().is_some() && to.width() > from.width() => "extf",
            ("sext" | "zext", _)
            | ("cast", "trunc" | "extui" | "index_to_int" | "int_to_index" | "i64_to_i32" | "i32_to_i64") => {
                match (growth?, if self.name == "cast" { &*self.variant } else { &*self.name }) {
                    (Ordering::Equal, _) => "bitcast",
                    (Ordering::Less, "trunc" | "i64_to_i32" | "index_to_int" | "int_to_index") => "trunci",
                    (Ordering::Greater, "zext" | "extui") => "extui",
                    (Ordering::Greater, "sext" | "i32_to_i64" | "index_to_int" | "int_to_index") => "extsi",
                    _ => return None,
                }
            }
            _ if !is_like(from, to) || is_float != self.name.starts_with('f') => return None,
            ("add", _) => "addi",
            ("sub", _) => "subi",
            ("mul", _) => "muli",
            ("div", _) => "divsi",
            ("rem", _) => "remsi",
            ("and", _) => "andi",
            ("or", _) => "ori",
            ("shl", _) => "shli",
            ("mul_add", _) => "muli addi",
            ("fadd", _) => "addf",
            ("fsub", _) => "subf",
            ("fmul", _) => "mulf",
            ("fdiv", _) => "divf",
            ("fneg", _) => "negf",
            ("fadd_fadd", _) => "addf addf",
            ("fmul_fadd", _) => "mulf addf",
            ("fmax", "" | "maxnum") => "maxnumf",
            ("fmin", "" | "minnum") => "minnumf",
            ("fmax", "maximum") => "maximumf",
            ("fmin", "minimum") => "minimumf",
            _ => return None,
        };
        Some((name, None))
    }

    /// For [`Kind::Compute`]. `spare` may name what lies between two ops.
    pub fn upstream(&self, operands: &[Value], result: Value, spare: Value, origin: &Origin) -> Vec<Op> {
        let (names, predicate) = self.upstream_name().expect("it is well typed");
        let op = |name: &str, operands: &[Value], result| match name {
            "bitcast" => Op::new("builtin.unrealized_conversion_cast", operands.into(), vec![result], origin),
            _ => Op::new(&format!("arith.{name}"), operands.into(), vec![result], origin),
        };
        match (names.split_once(' '), predicate) {
            (Some((first, second)), _) => {
                vec![op(first, &operands[..2], spare.clone()), op(second, &[spare, operands[2].clone()], result)]
            }
            (None, Some(predicate)) => vec![op(names, operands, result).with_attribute("predicate", predicate)],
            (None, None) => vec![op(names, operands, result)],
        }
    }
}
