//! What the lowering to the `llvm` dialect makes of memrefs and vectors, and LLVM's intrinsics.

mod copy;
mod descriptors;
mod integers;
mod lanes;
mod masked;
mod shapes;
mod types;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Value, defined};

use super::Executor;
use super::scalar::constants;
use crate::ir::{Op, Type};

pub use descriptors::Descriptor;
pub use shapes::Shapes;
pub use types::{can_be_bare, descriptor_rank, is_lowered, sort_of, unpacked};

const COPY: &str = "memrefCopy";

impl Executor<'_> {
    /// `None` for an op that is not of this kind.
    pub(super) fn lowered(&mut self, op: &Op, operands: &[Value]) -> Result<Option<Vec<Value>>> {
        let result = op.results.first().map(|result| &result.value_type);
        let Some(name) = op.name.strip_prefix("llvm.") else { return self.cast(op, operands) };
        let only = match (name.trim_start_matches("intr."), operands) {
            ("call", [Value::Data(bytes), Value::Pointer(from), Value::Pointer(to)]) if self.is_run_time_copy(op) => {
                return self.copy_at_run_time(op, bytes[0], [from, to]).map(Some);
            }
            ("getelementptr", _) if matches!(result, Some(Type::Vector(_))) => Some(self.spread_pointer(op, operands)?),
            ("mlir.constant", []) => result.and_then(|result| self.constant_rows(op, result)),
            (name, _) if let Some(name) = name.strip_prefix("masked.") => {
                return self.under_mask(name, op, operands).map(Some);
            }
            (name, _) if integers::NAMES.contains(&name) => Some(self.integer_intrinsic(name, op, operands)?),
            (name, _) => self.on_lanes(name, op, operands)?,
        };
        Ok(only.map(|value| vec![value]))
    }

    fn is_run_time_copy(&self, call: &Op) -> bool {
        let is_declared = || self.scope.and_then(|module| module.symbol(COPY)).is_some_and(|own| own.blocks.is_empty());
        call.string("callee").is_ok_and(|name| name == COPY) && call.results.is_empty() && is_declared()
    }

    /// The casts that a partial lowering leaves between a type and what it becomes.
    fn cast(&mut self, op: &Op, operands: &[Value]) -> Result<Option<Vec<Value>>> {
        let ("builtin.unrealized_conversion_cast", [value], [from], [to]) =
            (op.name.as_str(), operands, &op.operands[..], &op.results[..])
        else {
            return Ok(None);
        };
        let (from, to) = (&from.value_type, &to.value_type);
        Ok(if !from.is_tensor() && is_lowered(from, to) {
            Some(vec![self.lowered_to(value, &from.sort(op.place())?, to)])
        } else if !to.is_tensor() && is_lowered(to, from) {
            Some(vec![self.raised_to(op, value, &to.sort(op.place())?)?])
        } else {
            None
        })
    }

    /// A constant vector of several axes, as arrays of its rows.
    fn constant_rows(&self, op: &Op, given: &Type) -> Option<Value> {
        let (mut row, mut count) = (given, 1_usize);
        while let Some(rows) = row.members() {
            (row, count) =
                (*rows.first().filter(|first| rows.iter().all(|own| own == *first))?, count.checked_mul(rows.len())?);
        }
        let sort = sort_of(row).filter(|_| row != given && matches!(row, Type::Vector(_)))?;
        let words = constants(self.t, op.attribute("value")?, sort.element.width())?;
        let lanes: Vec<_> = words.into_iter().map(|word| defined(self.t, word)).collect();
        (Some(lanes.len()) == count.checked_mul(sort.lanes())).then(|| descriptors::in_rows(&lanes, given))
    }
}
