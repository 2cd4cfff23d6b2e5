//! The ops of `tensor` that make a tensor, or ask about one, and those of `shape` on extent tensors.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{
    Scalar, Signal, Tensor, TensorForm, Value, View, defined, dense_strides, positions, scalars,
};
use cgra_tv_ir::term::Term;
use itertools::Itertools;

use super::{unsupported_form, value_of};
use crate::arith::unsupported;
use crate::ir::{Op, Type};
use crate::semantics::Executor;
use crate::semantics::memref::{is_impossible_size, outside, words};

/// More elements than this go in a buffer, since a read at an unknown position tests each.
const MAX_LISTED: usize = 16;

impl Executor<'_> {
    /// Most ops on tensors are `Pure`, and yet mean nothing where `condition` holds.
    pub(in crate::semantics) fn invalid(&mut self, condition: Term, op: &Op) {
        let poison = self.undefined_though_pure(condition, condition, op);
        self.tensors.spoilt = self.tensors.spoilt.map(|known| self.t.or(known, poison));
    }

    /// Runs an op of `tensor`. Under the reading in which an invalid one is defined, its result is poison.
    pub(super) fn pure_op(&mut self, name: &str, op: &Op, operands: &[Value]) -> Result<Value> {
        let (t, never) = (self.t, self.t.truth(false));
        let outer = self.tensors.spoilt.replace(never);
        let result = self.tensor(name, op, operands);
        let poison = std::mem::replace(&mut self.tensors.spoilt, outer).unwrap_or(never);
        Ok(match result? {
            Value::Tensor(tensor) if poison != never => {
                let form =
                    TensorForm::Chosen(Signal { value: t.truth(true), poison }, [tensor.clone(), tensor.clone()]);
                value_of(Tensor::new(tensor.element(), tensor.sizes().into(), form))
            }
            other => other,
        })
    }

    pub(in crate::semantics) fn require_sizes(&mut self, op: &Op, sizes: &[Term], wanted: &[Term]) {
        let t = self.t;
        self.invalid(t.any(sizes.iter().zip(wanted).map(|(&size, &wanted)| t.ne(size, wanted))), op);
    }

    /// The sizes that the result's type states, and for each dynamic one the next of `dynamic`.
    fn stated_sizes(&mut self, op: &Op, dynamic: &mut dyn FnMut(usize) -> Option<Term>) -> Result<Vec<Term>> {
        let (t, sort) = (self.t, self.result_sort(op)?);
        let stated = sort.layout.iter().flat_map(|layout| &layout.sizes).enumerate();
        let sizes = stated.map(|(axis, size)| size.map(|size| t.number(64, size as u64)).or_else(|| dynamic(axis)));
        sizes.collect::<Option<_>>().ok_or_else(|| unsupported_form(op, "of a dynamic shape"))
    }

    /// `sizes` must be those that the result's type states.
    pub(in crate::semantics) fn as_typed(&mut self, op: &Op, sizes: &[Term]) -> Result<Vec<Term>> {
        let stated = self.stated_sizes(op, &mut |axis| sizes.get(axis).copied())?;
        if stated.len() != sizes.len() {
            return Err(unsupported_form(op, "to another rank"));
        }
        self.require_sizes(op, sizes, &stated);
        Ok(stated)
    }

    /// For sizes that the op computes, which must also be possible.
    pub(super) fn result_sizes(&mut self, op: &Op, sizes: &[Signal]) -> Result<Vec<Term>> {
        let t = self.t;
        self.invalid(t.any(sizes.iter().map(|&size| is_impossible_size(t, size))), op);
        self.as_typed(op, &words(sizes))
    }

    /// For an op with an operand for each dynamic size.
    pub(super) fn given_sizes(&mut self, op: &Op, dynamic: &[Value]) -> Result<Vec<Term>> {
        let (t, dynamic) = (self.t, scalars(dynamic));
        self.invalid(t.any(dynamic.iter().map(|&size| is_impossible_size(t, size))), op);
        let mut dynamic = dynamic.iter();
        self.stated_sizes(op, &mut |_| dynamic.next().map(|size| size.value))
    }

    /// Without `signal`, every element is poison.
    pub(in crate::semantics) fn splat(&mut self, op: &Op, signal: Option<Signal>, dynamic: &[Value]) -> Result<Value> {
        let (t, element) = (self.t, self.result_sort(op)?.element);
        let signal = signal.unwrap_or(Signal { value: t.number(element.width(), 0), poison: t.truth(true) });
        Ok(value_of(Tensor::new(element, self.given_sizes(op, dynamic)?, TensorForm::Splat(signal))))
    }

    /// `signals` are in row-major order.
    fn listed(&mut self, op: &Op, element: Scalar, shape: &[usize], signals: &[Signal]) -> Result<Value> {
        let t = self.t;
        let numbers = |list: &[usize]| list.iter().map(|&number| t.number(64, number as u64)).collect_vec();
        if (1..=MAX_LISTED).contains(&signals.len()) {
            return Ok(value_of(Tensor::new(element, numbers(shape), TensorForm::Listed(signals.into()))));
        }
        let draft = self.draft(op, element, &numbers(shape))?;
        for (position, &signal) in positions(shape).zip(signals) {
            self.write_inside(op, &draft, &numbers(&position), signal)?;
        }
        Ok(self.finished(draft))
    }

    /// The region of `generate` and of `pad` runs at its points in no stated order, so it must have no effect.
    pub(super) fn require_order_free(&self, op: &Op) -> Result<()> {
        let is_free = |inner: &Op| match inner.name.split_once('.').unwrap_or_default() {
            ("arith" | "math" | "index" | "tensor" | "scf" | "ub", _) | ("memref" | "affine", "load" | "dim") => true,
            ("affine" | "linalg" | "vector", name) => {
                name != "print" && !inner.operands.iter().any(|operand| operand.value_type.is_memref())
            }
            _ => false,
        };
        op.walk().find(|inner| !is_free(inner)).map_or(Ok(()), |inner| {
            Err(unsupported_form(op, &format!("with {} in its region, whose order is not defined,", inner.name)))
        })
    }

    /// Writes what the region of `op` gives at this point.
    pub(super) fn yield_into(&mut self, op: &Op, draft: &View, indices: &[Term]) -> Result<()> {
        let arguments = self.subscripts(indices).into_iter().map(Value::from).collect();
        match self.region(op, 0, arguments)?.as_deref().map(scalars).as_deref() {
            Some(&[signal]) => self.write_inside(op, draft, indices, signal),
            _ => Ok(()),
        }
    }

    /// The conditions under which subscripts name no element.
    fn misses(&self, sizes: &[Term], subscripts: &[Signal]) -> Vec<Term> {
        subscripts.iter().map(|index| index.poison).chain(outside(self.t, &words(subscripts), sizes)).collect()
    }

    pub(super) fn extracted(&mut self, op: &Op, tensor: &Tensor, subscripts: &[Signal]) -> Result<Signal> {
        let mut signal = self.element_inside(op, tensor, &words(subscripts))?;
        for condition in self.misses(tensor.sizes(), subscripts) {
            signal.poison = self.t.or(signal.poison, self.undefined_though_pure(condition, signal.value, op));
        }
        Ok(signal)
    }

    pub(super) fn insert_into(&mut self, op: &Op, draft: &View, subscripts: &[Signal], signal: Signal) -> Result<()> {
        self.write_inside(op, draft, &words(subscripts), signal)?;
        for condition in self.misses(&draft.sizes, subscripts) {
            let poison = self.undefined_though_pure(condition, signal.value, op);
            self.tensors.spoilt = self.tensors.spoilt.map(|known| self.t.or(known, poison));
        }
        Ok(())
    }

    pub(super) fn tensor(&mut self, name: &str, op: &Op, operands: &[Value]) -> Result<Value> {
        let t = self.t;
        let is_ranked = !matches!(op.results.first().map(|result| &result.value_type), Some(Type::Tensor(result)) if result.sizes.is_none());
        match (name, operands) {
            ("empty", sizes) => self.splat(op, None, sizes),
            ("splat", [Value::Data(signal), sizes @ ..]) => self.splat(op, Some(signal[0]), sizes),
            ("from_elements", _) => {
                let sort = self.result_sort(op)?;
                let shape = sort.layout.iter().flat_map(|layout| layout.sizes.iter().flatten());
                self.listed(op, sort.element, &shape.map(|&size| size as usize).collect_vec(), &scalars(operands))
            }
            ("generate", sizes) => {
                let (element, sizes) = (self.result_sort(op)?.element, self.given_sizes(op, sizes)?);
                let draft = self.draft(op, element, &sizes)?;
                self.require_order_free(op)?;
                self.for_each_point(op, &sizes, &mut |executor, indices| executor.yield_into(op, &draft, indices))?;
                Ok(self.finished(draft))
            }
            ("extract", [Value::Tensor(tensor), subscripts @ ..]) => {
                self.extracted(op, tensor, &scalars(subscripts)).map(Value::from)
            }
            ("insert", [Value::Data(signal), Value::Tensor(tensor), subscripts @ ..]) => {
                let draft = self.draft_from(op, 1, tensor)?;
                self.insert_into(op, &draft, &scalars(subscripts), signal[0])?;
                Ok(self.finished(draft))
            }
            ("dim", [Value::Tensor(tensor), Value::Data(axis)]) => {
                Ok(defined(t, self.size_along(op, tensor.sizes(), axis[0])).into())
            }
            ("rank", [Value::Tensor(tensor)]) => Ok(defined(t, t.number(64, tensor.sizes().len() as u64)).into()),
            // A tensor keeps its rank, whatever its type shows.
            ("cast", [tensor]) if !is_ranked => Ok(tensor.clone()),
            ("cast", [Value::Tensor(tensor)]) if self.result_sort(op)?.element != tensor.element() => {
                Err(unsupported_form(op, "to another type of element"))
            }
            ("cast", [Value::Tensor(tensor)]) => Ok(value_of(tensor.with_sizes(self.as_typed(op, tensor.sizes())?))),
            ("bitcast", [Value::Tensor(tensor)]) => {
                let cast = value_of(tensor.with_sizes(self.as_typed(op, tensor.sizes())?));
                Ok(self.on_each_element(op, &[cast])?.swap_remove(0))
            }
            ("extract_slice", [Value::Tensor(source), rest @ ..]) => self.extract_slice(op, source, rest),
            ("insert_slice", [Value::Tensor(part), Value::Tensor(whole), rest @ ..]) => {
                self.insert_slice(op, part, whole, rest)
            }
            ("pad", [Value::Tensor(source), widths @ ..]) => self.pad(op, source, widths),
            ("concat", [Value::Tensor(_), ..]) => self.concat(op, &super::tensors_among(operands).collect_vec()),
            ("collapse_shape", [Value::Tensor(source)]) => self.collapse_shape(op, source),
            ("expand_shape", [Value::Tensor(source), sizes @ ..]) => self.expand_shape(op, source, sizes),
            ("reshape", [Value::Tensor(source), Value::Tensor(shape)]) => self.reshape(op, source, shape),
            ("gather", [Value::Tensor(source), Value::Tensor(indices)]) => self.gather_slices(op, source, indices),
            ("scatter", [Value::Tensor(source), Value::Tensor(whole), Value::Tensor(indices)]) => {
                self.scatter_slices(op, source, whole, indices)
            }
            _ => Err(unsupported(op)),
        }
    }

    pub(super) fn shape(&mut self, name: &str, op: &Op, operands: &[Value]) -> Result<Value> {
        let t = self.t;
        // This refuses `!shape.shape` and `!shape.size`, which may hold an error.
        self.result_sort(op)?;
        let sizes = match (name, operands) {
            ("shape_of", [Value::Tensor(tensor)]) => self.subscripts(tensor.sizes()),
            ("shape_of", [Value::View(view)]) => {
                view.sizes.iter().map(|&value| Signal { value, poison: view.poison }).collect()
            }
            ("const_shape", []) => {
                let sizes = op.attribute("shape").and_then(|shape| shape.items()).ok_or_else(|| unsupported(op))?;
                sizes.iter().filter_map(|size| Some(defined(t, t.number(64, size.bits()?)))).collect()
            }
            ("to_extent_tensor", _) => return self.tensor("cast", op, operands),
            ("get_extent", _) => return self.tensor("extract", op, operands),
            ("dim", _) => return self.tensor("dim", op, operands),
            ("rank", [Value::Tensor(shape)]) => return Ok(defined(t, dense_strides(t, shape.sizes()).1).into()),
            _ => return Err(unsupported(op)),
        };
        self.as_typed(op, &[t.number(64, sizes.len() as u64)])?;
        self.listed(op, Scalar::Index, &[sizes.len()], &sizes)
    }
}
