//! Tensors as values.
//!
//! An op that computes elements fills a buffer in a loop nest, and one that only rearranges them notes where they come
//! from. An op that updates a tensor takes over its buffer if no value that is still needed reads it.

mod build;
mod elementwise;
mod indexed;
mod lease;
mod liveness;
mod loops;
mod ops;
mod read;
mod reshape;
mod slices;
mod sparse;

use std::rc::Rc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{BufferId, Tensor, Value};
use cgra_tv_ir::term::{Term, recurse};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Executor;
use crate::ir::Op;
use liveness::Liveness;

pub struct State {
    liveness: Liveness,
    leases: lease::Leases,
    /// The buffers that were made for tensors, which no memref can reach, and may be updated.
    drafts: FxHashSet<BufferId>,
    /// Those that the running loops update from one iteration to the next.
    carried: Vec<BufferId>,
    /// For an elementwise op on tensors, the same op on scalars. Sorts are cached by address, so it must outlive its use.
    scalar_ops: FxHashMap<*const Op, Rc<Op>>,
    /// While an op of `tensor` runs, the bit that is 1 where it has so far been found to give poison.
    spoilt: Option<Term>,
}

impl State {
    pub fn new(function: &Op) -> Self {
        let (leases, drafts, carried, scalar_ops, spoilt) = Default::default();
        Self { liveness: Liveness::of(function), leases, drafts, carried, scalar_ops, spoilt }
    }
}

fn value_of(tensor: Tensor) -> Value {
    Value::Tensor(tensor.into())
}

fn tensors_among(values: &[Value]) -> impl Iterator<Item = &Tensor> {
    values.iter().filter_map(|value| if let Value::Tensor(tensor) = value { Some(&**tensor) } else { None })
}

/// `form` completes "tensor.pad ... is not supported".
pub fn unsupported_form(op: &Op, form: &str) -> Error {
    Error::unmodelled(op.place(), format!("{} {form} is not supported", op.name))
}

impl Executor<'_> {
    /// `None` for an op that is not of this kind.
    pub(super) fn with_tensors(&mut self, op: &Op, operands: &[Value]) -> Result<Option<Vec<Value>>> {
        let gives_tensor = op.results.first().is_some_and(|result| result.value_type.is_tensor());
        Ok(Some(match op.name.split_once('.').unwrap_or_default() {
            ("sparse_tensor", "convert") | ("tensor", "cast") if let Some(encoding) = sparse::new_encoding(op) => {
                vec![self.made_sparse(op, operands, encoding)?]
            }
            ("tensor", name) => vec![recurse(|| self.pure_op(name, op, operands))?],
            ("bufferization", name) => self.bufferization(name, op, operands)?,
            ("shape", name) => vec![self.shape(name, op, operands)?],
            ("sparse_tensor", "convert") => vec![self.tensor("cast", op, operands)?],
            ("scf", "forall") => recurse(|| self.forall(op, operands))?,
            ("arith" | "math", _) | ("ub", "poison") if gives_tensor => self.on_each_element(op, operands)?,
            _ => return Ok(None),
        }))
    }
}
