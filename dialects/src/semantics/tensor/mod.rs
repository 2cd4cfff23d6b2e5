//! Tensors.

mod build;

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
    pub(super) fn with_tensors(&mut self, _op: &Op, _operands: &[Value]) -> Result<Option<Vec<Value>>> {
        Ok(None)
    }

    /// Runs a loop by `repeat`, with each tensor that it carries kept in one buffer.
    pub(super) fn carrying_tensors(
        &mut self,
        op: &Op,
        first: Vec<Value>,
        turn: &mut dyn FnMut(&mut Self, Vec<Value>) -> Result<Turn>,
    ) -> Result<Paths> {
        self.repeat_in_place(op, first, turn)
    }
}
