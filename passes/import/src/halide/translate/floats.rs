//! Halide's `bfloat16`. Each operation rounds to the nearest, as those of `arith` do.

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::Result;
use itertools::Itertools;

use super::{Translator, Value};
use crate::halide::graph::{NodeId, Operation};
use crate::halide::syntax::Type;

/// Halide converts through `float32`, which would round a greater integer twice.
const MAX_EXACT: Int = 1 << 24;
const EXACT_ZEROS: &str = "// float zeros: exact";
const INFINITY: u32 = 0x7f80;
const SIGN: u32 = 0x8000;

impl Translator<'_> {
    /// Halide prints six decimals, which do not tell small numbers apart. All zeros may be any of thousands, so they
    /// are 0 only where the file says so.
    pub(super) fn float_literal(&mut self, digits: &str, is_negative: bool) -> Result<Value> {
        let number = digits.strip_suffix('h').and_then(|digits| digits.parse::<f64>().ok());
        let number = number.ok_or_else(|| self.unsupported(digits, "of the floats, only bfloat16 is supported"))?;
        let is_printed_so = |bits: &u32| (f64::from(f32::from_bits(bits << 16)) - number).abs() <= 0.500_001e-6;
        if number == 0.0 && !self.text.contents().lines().any(|line| line.trim() == EXACT_ZEROS) {
            let problem = format!(
                "Halide prints each bfloat16 below 0.0000005 like this; if all such constants are 0, add the line `{EXACT_ZEROS}`"
            );
            return Err(self.unsupported(digits, problem));
        }
        let bits = if number == 0.0 { Some(0) } else { (0..INFINITY).filter(is_printed_so).exactly_one().ok() };
        let bits = bits.ok_or_else(|| self.unsupported(digits, "these digits do not tell which bfloat16 is meant"))?;
        Ok(self.constant(Type::BFLOAT16, (if is_negative { bits | SIGN } else { bits }).into()))
    }

    /// One lane of the operation `name`, whose result or one of whose operands is a float.
    pub(super) fn on_floats(
        &mut self,
        name: &str,
        token: &str,
        of: Type,
        types: &[Type],
        operands: &[NodeId],
    ) -> Result<NodeId> {
        let is_cast = Type::named(name).is_some();
        let operation = match (name, operands) {
            ("select" | "if_then_else", &[condition, a, b]) => return Ok(self.graph.select(condition, a, b)),
            ("reinterpret", &[a]) if types[0].bits == of.bits => return Ok(self.graph.wrap(a, of)),
            ("+", &[a, b]) => Operation::Float("addf", a, b),
            ("-", &[a, b]) => Operation::Float("subf", a, b),
            ("*", &[a, b]) => Operation::Float("mulf", a, b),
            (_, &[a]) if is_cast && types[0] == of => return Ok(a),
            (_, &[a]) if is_cast && of.is_float && self.graph[a].span.is_inside(-MAX_EXACT, MAX_EXACT) => {
                Operation::ToFloat(a)
            }
            (_, &[a]) if is_cast && !of.is_float && of != Type::BOOL => Operation::ToInteger(of, a),
            _ => {
                let types = types.iter().format(", ");
                return Err(self.unsupported(token, format!("{name}({types}) is not supported")));
            }
        };
        Ok(self.graph.derived(operation))
    }
}
