//! `llvm.range`, `llvm.noundef` and what is promised of a pointer, on the arguments and results of functions and calls.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Signal, Value};
use cgra_tv_ir::term::{Bits, Term, Terms};

use super::unmodelled;
use crate::ir::{Attribute, Op};
use crate::semantics::Executor;

impl Executor<'_> {
    /// `values` as they are passed. One outside its range is poison, and poison under `noundef` is undefined behaviour.
    pub(in crate::semantics) fn promised(&mut self, op: &Op, list: &str, mut values: Vec<Value>) -> Result<Vec<Value>> {
        let t = self.t;
        for (position, value) in values.iter_mut().enumerate().filter(|(_, value)| **value != Value::Absent) {
            if let Some(range) = op.parameter_attribute(list, position, "llvm.range") {
                let limited = |lane: &Signal| {
                    Some(Signal { poison: t.or(lane.poison, is_outside(t, range, lane.value)?), ..*lane })
                };
                let lanes = if let Value::Data(lanes) = value { lanes.iter().map(limited).collect() } else { None };
                *value = Value::Data(lanes.ok_or_else(|| unmodelled(op, "this llvm.range"))?);
            }
            if let Value::Pointer(pointer) = value {
                *pointer = self.promised_pointer(op, list, position, pointer)?.into();
            }
            if op.parameter_attribute(list, position, "llvm.noundef").is_some() {
                value.words().iter().for_each(|lane| self.undefined(lane.poison, lane.value, op));
                if let Value::View(view) = value {
                    self.undefined(view.poison, view.offset, op);
                }
            }
        }
        Ok(values)
    }
}

/// `range` is such as `#llvm.constant_range<i8, -3, 5>`: from the first bound up to the second, wrapping around.
fn is_outside(t: &Terms, range: &Attribute, value: Term) -> Option<Term> {
    let (Attribute::Other(text), width) = (range, t.width(value)) else { return None };
    let bounds = text.strip_prefix(&format!("#llvm.constant_range<i{width}, "))?.strip_suffix('>')?;
    let bound = |digits: &str| {
        let magnitude = t.constant(&Bits::parse(width, digits.trim_start_matches('-'), 10)?);
        Some(if digits.starts_with('-') { t.sub(t.number(width, 0), magnitude) } else { magnitude })
    };
    let (low, high) = bounds.split_once(", ").filter(|(low, high)| low != high)?;
    let (low, high) = (bound(low)?, bound(high)?);
    Some(t.not(t.ult(t.sub(value, low), t.sub(high, low))))
}
