//! The ops of `linalg`.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::Value;

use super::Executor;
use crate::arith::unsupported;
use crate::ir::Op;

impl Executor<'_> {
    pub(super) fn linalg(&mut self, _name: &str, op: &Op, _operands: &[Value]) -> Result<Vec<Value>> {
        Err(unsupported(op))
    }
}
