//! Casts to and from types without a rank. The value keeps its own rank, which a later cast or a callee finds.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::Value;

use crate::ir::{Op, Type};
use crate::semantics::Executor;

fn is_unranked(given: &Type) -> bool {
    match given {
        Type::MemRef(memref) => memref.layout.is_none() && memref.printed.starts_with("memref<*"),
        Type::Tensor(tensor) => tensor.sizes.is_none(),
        _ => false,
    }
}

impl Executor<'_> {
    /// `None` for a cast that is like any other.
    pub(in crate::semantics) fn unranked_cast(&mut self, op: &Op, operands: &[Value]) -> Option<Result<Value>> {
        let ([source], [result], [value]) = (&op.operands[..], &op.results[..], operands) else { return None };
        if is_unranked(&result.value_type) {
            return Some(Ok(value.clone()));
        } else if !is_unranked(&source.value_type) {
            return None;
        }
        let rank = match value {
            Value::View(view) => view.sizes.len(),
            Value::Tensor(tensor) => tensor.sizes().len(),
            _ => return None,
        };
        let wanted = self.result_sort(op).ok()?.layout.as_ref()?.sizes.len();
        let reason = || format!("this casts a value of rank {rank} to rank {wanted}");
        (rank != wanted).then(|| Err(Error::unmodelled(op.place(), reason())))
    }
}
