//! Pointers, structs and arrays of the `llvm` dialect.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::Value;

use super::Executor;
use super::control::{Paths, Turn};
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

    /// As `repeat`, with the cells that the loop writes among what it carries.
    pub(super) fn carrying_cells(
        &mut self,
        op: &Op,
        first: Vec<Value>,
        turn: &mut dyn FnMut(&mut Self, Vec<Value>) -> Result<Turn>,
    ) -> Result<Paths> {
        self.carrying_tensors(op, first, turn)
    }
}
