//! Pointers, structs and arrays of the `llvm` dialect.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::Value;

use super::Executor;
use crate::ir::Op;

pub struct State {}

impl State {
    pub fn new(_function: &Op) -> Self {
        Self {}
    }
}

impl Executor<'_> {
    /// `None` for an op that is not of this kind.
    pub(super) fn with_pointers(&mut self, _op: &Op, _operands: &[Value]) -> Result<Option<Vec<Value>>> {
        Ok(None)
    }
}
