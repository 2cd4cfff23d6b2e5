//! An op of the `neura` dialect in generic form: its operation, and its operands with the folded ones in their places.

use cgra_tv_dialects::arith::unsupported;
use cgra_tv_dialects::ir::{Attribute, Op, Type, Value};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::float::Format;
use cgra_tv_ir::program::Scalar;
use cgra_tv_ir::term::mask;
use itertools::Itertools;

use super::operation::{Kind, Operation, WORD};

/// These say nothing of what an op computes, or are read where they matter.
const OTHER_ATTRIBUTES: [&str; 3] = ["operandSegmentSizes", "dfg_id", "mapping_locs"];

#[derive(Clone)]
pub enum Given<'a> {
    Value(&'a Value),
    /// Of the function, by its position.
    Argument(usize),
    /// Its bits, in the type that the operation takes.
    Number(u64),
}

pub fn name_in_dialect(op: &Op) -> Option<&str> {
    op.name.strip_prefix("neura.")
}

/// A type without its valid bit. A memref must be the type of an argument of `function`.
pub fn payload(given: &Type, function: &Op) -> Type {
    let Type::Other(text) = given else { return given.clone() };
    let inner = text.strip_prefix("!neura.data<").and_then(|rest| rest.strip_suffix(">")?.rsplit_once(','));
    let Some((inner, _)) = inner.filter(|(_, valid)| valid.trim() == "i1") else { return given.clone() };
    let integer = || inner.strip_prefix('i')?.parse().ok().filter(|width| (1..=64).contains(width)).map(Type::Integer);
    let of_argument = || function.argument_types().into_iter().find(|own| own.to_string() == inner).cloned();
    match inner {
        "index" => Type::Index,
        "!llvm.ptr" => Type::Pointer,
        _ => integer().or(Format::named(inner).map(Type::Float)).or_else(of_argument).unwrap_or(given.clone()),
    }
}

/// Whether it stands for an address. Only a memref of one dense axis has nothing else to it.
pub fn is_array(given: &Type) -> bool {
    let is_flat = |own: &cgra_tv_ir::program::Layout| own.sizes.len() == 1 && own.strided.is_none();
    matches!(given, Type::Pointer) || matches!(given, Type::MemRef(own) if own.layout.as_ref().is_some_and(is_flat))
}

pub fn scalar(given: &Type) -> Option<Scalar> {
    let scalar = match *given {
        Type::Integer(width) => Scalar::Integer(width),
        Type::Index => Scalar::Index,
        Type::Float(format) => Scalar::Float(format),
        _ => is_array(given).then_some(WORD)?,
    };
    Some(scalar).filter(|own| own.width() <= 64)
}

/// The position of the operand that the attribute `key` holds, on an op of this name.
fn folded_position(name: &str, key: &str) -> Option<usize> {
    match (name, key) {
        ("constant", "value") | ("grant_once" | "grant_always", "constant_value") => Some(0),
        ("constant" | "data_mov", _) => None,
        (_, "lhs_value") => Some(0),
        (_, "rhs_value") => Some(1),
        _ => key.strip_prefix("operand_")?.strip_suffix("_value")?.parse().ok(),
    }
}

/// The attribute that holds [`Operation::variant`].
fn variant_key(name: &str) -> Option<&'static str> {
    match name {
        "icmp" | "fcmp" => Some("cmpType"),
        "cast" => Some("cast_type"),
        "fmax" | "fmin" => Some("nan_semantic"),
        _ => None,
    }
}

pub fn unsupported_here(op: &Op) -> Error {
    let [operands, results] = [&op.operands, &op.results].map(|own| own.iter().map(|own| &own.value_type).join(", "));
    Error::unmodelled(op.place(), format!("{} is not supported in this form, for ({operands}) -> ({results})", op.name))
}

/// For an op of `function` that is neither a terminator nor one end of a loop's edge.
pub fn read<'a>(op: &'a Op, function: &Op) -> Result<(Operation, Vec<Given<'a>>)> {
    let name =
        name_in_dialect(op).filter(|_| op.blocks.is_empty() && op.results.len() <= 1).ok_or_else(|| unsupported(op))?;
    let of_type = |given: &Type| scalar(&payload(given, function)).ok_or_else(|| unsupported_here(op));
    let mut operands: Vec<(Given, Scalar)> =
        op.operands.iter().map(|own| Ok((Given::Value(own), of_type(&own.value_type)?))).collect::<Result<_>>()?;
    let output = op.results.first().map(|own| of_type(&own.value_type)).transpose()?;
    // Passes change the type of a value and leave that of a constant which is folded beside it.
    let common = match name {
        "constant" | "grant_once" | "grant_always" => output,
        "add" | "sub" | "mul" | "div" | "rem" | "and" | "or" | "shl" | "icmp" => operands.first().map(|own| own.1),
        _ => None,
    };
    let mut variant = "";
    for (key, value) in op.attributes.iter().sorted_by_key(|(key, _)| folded_position(name, key)) {
        match (folded_position(name, key), value) {
            (Some(position), _) if position <= operands.len() => {
                operands.insert(position, folded(op, key, function, common).ok_or_else(|| unsupported_here(op))?);
            }
            (None, Attribute::String(text)) if variant_key(name) == Some(key) => variant = text,
            (None, _) if key == "is_volatile" && value.bits() == Some(0) || OTHER_ATTRIBUTES.contains(&&**key) => {}
            _ => {
                return Err(Error::unmodelled(
                    op.place(),
                    format!("the attribute {key} of {} is not modelled", op.name),
                ));
            }
        }
    }
    let positions = op.attributes.iter().filter_map(move |(key, _)| folded_position(name, key));
    // With a constant, this grant is one too.
    let name = if name == "grant_always" && op.operands.is_empty() { "constant" } else { name };
    let (given, inputs): (Vec<Given>, Vec<Scalar>) = operands.into_iter().unzip();
    let is_constant = |own: &Operation| own.name != "constant" || op.operands.is_empty();
    let operation = Operation::typed(name, variant, inputs, output)
        .filter(|own| is_constant(own) && positions.clone().all_unique());
    let is_on_array = |own: &Operation| {
        let base = given.get(usize::from(own.kind == Kind::Store)).and_then(|base| base.type_in(function));
        // An index into a memref counts its elements, and one into the array's memory counts words.
        let counts_words = |base: &Type| match base {
            Type::MemRef(memref) => [scalar(&memref.element), Some(own.output)]
                .iter()
                .all(|own| own.map(Scalar::width) == Some(WORD.width())),
            _ => true,
        };
        !matches!(own.kind, Kind::Address | Kind::Load | Kind::Store | Kind::Fill)
            || base.is_some_and(|base| is_array(&base) && counts_words(&base))
    };
    Ok((operation.filter(is_on_array).ok_or_else(|| unsupported_here(op))?, given))
}

fn folded<'a>(op: &Op, key: &str, function: &Op, common: Option<Scalar>) -> Option<(Given<'a>, Scalar)> {
    Some(match op.attribute(key)? {
        Attribute::String(name) => {
            let position: usize = name.strip_prefix("%arg")?.parse().ok()?;
            (Given::Argument(position), scalar(&payload(function.argument_types().get(position)?, function))?)
        }
        &Attribute::Integer(number) => {
            let own = Scalar::Integer(op.width_of_integer(key).filter(|&width| width <= 64)?);
            let own = common.filter(|common| common.format().is_none()).unwrap_or(own);
            (Given::Number(number as u64 & mask(own.width())), own)
        }
        number @ Attribute::Bits(_, Type::Float(format)) => (Given::Number(number.bits()?), Scalar::Float(*format)),
        _ => return None,
    })
}

impl Given<'_> {
    /// A number has that of its operation.
    pub fn type_in(&self, function: &Op) -> Option<Type> {
        match *self {
            Self::Value(value) => Some(payload(&value.value_type, function)),
            Self::Argument(position) => Some(payload(function.argument_types()[position], function)),
            Self::Number(_) => None,
        }
    }
}
