//! Storing floats as a sparse tensor. That leaves out the elements which compare equal to zero, so -0.0 may not survive it.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Signal, Value};

use crate::arith::unsupported;
use crate::ir::{Op, Type};
use crate::semantics::Executor;
use crate::semantics::effects::kind_of;

fn encoding_of_floats(given: &Type) -> Option<&str> {
    let Type::Tensor(tensor) = given else { return None };
    tensor.encoding.as_deref().filter(|_| matches!(tensor.element, Type::Float(_)))
}

/// The encoding of the floats that a conversion gives, unless its operand has it already.
pub(super) fn new_encoding(op: &Op) -> Option<&str> {
    let old = encoding_of_floats(&op.operands.first()?.value_type);
    encoding_of_floats(&op.results.first()?.value_type).filter(|&new| old != Some(new))
}

impl Executor<'_> {
    /// What becomes of -0.0 depends only on the encoding. It is usually +0.0.
    pub(super) fn made_sparse(&mut self, op: &Op, operands: &[Value], encoding: &str) -> Result<Value> {
        let Value::Tensor(source) = self.tensor("cast", op, operands)? else { return Err(unsupported(op)) };
        let (t, width) = (self.t, source.element().width());
        let key = [t.number(64, kind_of(encoding)), t.truth(false)];
        let draft = self.draft(op, source.element(), source.sizes())?;
        self.for_each_point(op, source.sizes(), &mut |executor, indices| {
            let Signal { value, poison } = executor.element_inside(op, &source, indices)?;
            let is_lost = t.eq(value, t.signed_min(width));
            let value = executor.any_word(is_lost, t.ite(is_lost, t.number(width, 0), value), key);
            executor.write_inside(op, &draft, indices, Signal { value, poison })
        })?;
        Ok(self.finished(draft))
    }
}
