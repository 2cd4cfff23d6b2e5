//! Constants, and the ops of `arith` and `math` on tensors.

use std::rc::Rc;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Signal, Tensor, Value, defined};
use itertools::Itertools;

use super::{tensors_among, unsupported_form, value_of};
use crate::arith::unsupported;
use crate::ir::{Attribute, Op, Type};
use crate::semantics::Executor;

/// `op` with each tensor replaced by an element of it.
fn on_scalars(op: &Op) -> Op {
    let mut scalar = op.clone();
    for value in scalar.operands.iter_mut().chain(&mut scalar.results) {
        if let Type::Tensor(tensor) = &value.value_type {
            value.value_type = tensor.element.clone();
        }
    }
    if scalar.name == "tensor.bitcast" {
        scalar.name = "arith.bitcast".into();
    }
    scalar
}

impl Executor<'_> {
    pub(super) fn on_each_element(&mut self, op: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        Ok(match (&*op.name, operands) {
            ("arith.constant", []) => vec![self.constant_tensor(op, "value")?],
            ("ub.poison", []) => vec![self.splat(op, None, &[])?],
            ("arith.select", [Value::Data(condition), Value::Tensor(then), Value::Tensor(otherwise)]) => {
                vec![self.select_tensor(op, condition[0], [then, otherwise])?]
            }
            _ => self.pointwise(op, operands)?,
        })
    }

    /// The result of `op`, whose attribute of this name has its elements.
    pub(in crate::semantics) fn constant_tensor(&mut self, op: &Op, attribute: &str) -> Result<Value> {
        match op.attribute(attribute) {
            Some(Attribute::Elements(elements)) if elements.is_splat() => {
                let only = defined(self.t, self.t.constant(&elements.get(0)));
                self.splat(op, Some(only), &[])
            }
            Some(Attribute::Elements(elements)) => {
                let table = self.table(op, op, op.result_name.clone(), elements)?;
                Ok(self.finished(table))
            }
            _ => Err(unsupported_form(op, "whose elements are not in the file, or are no numbers,")),
        }
    }

    fn select_tensor(&mut self, op: &Op, condition: Signal, [then, otherwise]: [&Rc<Tensor>; 2]) -> Result<Value> {
        let t = self.t;
        if condition.poison == t.truth(false) {
            if let Some(known) = t.as_number(condition.value) {
                return Ok(Value::Tensor(if known == 1 { then } else { otherwise }.clone()));
            }
        } else if then.sizes() != otherwise.sizes() {
            return Err(unsupported_form(op, "between tensors of two shapes, by a condition that may be poison,"));
        }
        let (then, otherwise) = (self.shallow(op, then)?, self.shallow(op, otherwise)?);
        let chosen = Tensor::chosen(t, condition, &then, &otherwise);
        chosen.map(value_of).ok_or_else(|| unsupported_form(op, "between tensors of two ranks"))
    }

    fn pointwise(&mut self, op: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        let first = tensors_among(operands).next().ok_or_else(|| unsupported(op))?;
        let sizes = self.as_typed(op, first.sizes())?;
        tensors_among(operands).for_each(|other| self.require_sizes(op, other.sizes(), &sizes));
        let scalar = self.tensors.scalar_ops.entry(op).or_insert_with(|| on_scalars(op).into()).clone();
        let mut drafts = Vec::new();
        for result in &op.results {
            let element = self.sort(result, op)?.element;
            drafts.push(self.draft(op, element, &sizes)?);
        }
        self.for_each_point(op, &sizes, &mut |executor, indices| {
            let element = |operand: &Value| match operand {
                Value::Tensor(tensor) => executor.element_inside(op, tensor, indices).map(Value::from),
                other => Ok(other.clone()),
            };
            let elements: Vec<_> = operands.iter().map(element).try_collect()?;
            let results = executor.op(&scalar, &elements)?;
            let mut written = drafts.iter().zip(results.iter().flat_map(Value::lanes));
            written.try_for_each(|(draft, &signal)| executor.write_inside(op, draft, indices, signal))
        })?;
        Ok(drafts.into_iter().map(|draft| self.finished(draft)).collect())
    }
}
