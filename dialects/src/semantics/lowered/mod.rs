//! What only the lowering to the `llvm` dialect makes.

mod shapes;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::Value;

use super::Executor;
use crate::ir::Op;

pub use shapes::Shapes;

impl Executor<'_> {
    /// `None` for an op that is not of this kind.
    pub(super) fn lowered(&mut self, _op: &Op, _operands: &[Value]) -> Result<Option<Vec<Value>>> {
        Ok(None)
    }
}
