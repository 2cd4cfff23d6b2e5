//! The ops of `tosa`, after version 1.0 of the TOSA specification.
//!
//! A broken `REQUIRE` makes its element poison, since MLIR takes these ops to be pure. Only a division and a subscript are
//! undefined behaviour, and so are sizes that break an `ERROR_IF`. Where several float results are allowed, `forms` picks one
//! for a proof, and `accuracy` keeps a counterexample outside the rest.

mod accuracy;
mod broadcast;
mod control;
mod convolution;
mod element;
mod elementwise;
mod extrema;
mod fixed_point;
mod forms;
mod layout;
mod pooling;
mod resize;
mod sums;

use std::fmt::Display;
use std::rc::Rc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Scalar, Signal, Tensor, Value, defined};
use cgra_tv_ir::term::{Term, Terms};
use itertools::{Itertools, izip};

use super::Executor;
use super::scalar::constants;
use crate::arith::unsupported;
use crate::ir::{self, Attribute, Op, Type};

/// The ops that mean something for `ui8` and its like, which the specification does not have.
const TAKE_UNSIGNED: &str = "const identity cond_if while_loop reshape transpose concat pad slice tile reverse select \
    cast clamp rescale equal bitwise_and bitwise_or bitwise_xor bitwise_not";

/// `form` follows the op's name.
fn unmodelled(op: &Op, form: impl Display) -> Error {
    Error::unmodelled(op.place(), format!("{} {form} is not supported", op.name))
}

fn element_type(value: &ir::Value) -> &Type {
    match &value.value_type {
        Type::Tensor(tensor) => &tensor.element,
        Type::Vector(vector) => &vector.element,
        scalar => scalar,
    }
}

fn is_unsigned(value: &ir::Value) -> bool {
    element_type(value).printed().is_some_and(|name| name.starts_with("ui"))
}

/// The result may have no rank yet, and then has no sort.
fn result_element(op: &Op) -> Result<Scalar> {
    Ok(element_type(op.results.first().ok_or_else(|| unsupported(op))?).sort(op.place())?.element)
}

/// Whether an attribute such as `#tosa.nan_mode<IGNORE>` has this case.
fn has_case(op: &Op, attribute: &str, case: &str) -> bool {
    matches!(op.attribute(attribute), Some(Attribute::Other(text)) if text.ends_with(&format!("<{case}>")))
}

fn axis_of(op: &Op, tensor: &Tensor) -> Result<usize> {
    let axis = op.integer("axis", i64::MIN..=i64::MAX)?;
    let inside = usize::try_from(axis).ok().filter(|&axis| axis < tensor.sizes().len());
    inside.ok_or_else(|| unmodelled(op, format!("along axis {axis}, which its operand does not have,")))
}

/// `count` numbers, none of them below `least`, and small enough for arithmetic on sizes not to wrap.
fn bounded(op: &Op, name: &str, numbers: Vec<i64>, count: usize, least: i64) -> Result<Vec<i64>> {
    match numbers.len() == count && numbers.iter().all(|number| (least..=i32::MAX.into()).contains(number)) {
        true => Ok(numbers),
        false => Err(unmodelled(op, format!("with the {name} {numbers:?}"))),
    }
}

fn numbers_of(op: &Op, attribute: &str, count: usize, least: i64) -> Result<Vec<i64>> {
    bounded(op, attribute, op.integers(attribute)?.into_iter().map(|number| number as i64).collect(), count, least)
}

/// Of a `!tosa.shape`.
fn shape_of(t: &Terms, shape: &Value) -> Vec<i64> {
    shape.lanes().iter().filter_map(|lane| t.as_number(lane.value)).map(|number| number as i64).collect()
}

fn index(t: &Terms, number: i64) -> Term {
    t.number(64, number as u64)
}

/// Types without a rank let an operand have any.
fn sizes_of<const RANK: usize>(op: &Op, tensor: &Tensor) -> Result<[Term; RANK]> {
    tensor.sizes().try_into().map_err(|_| unmodelled(op, format!("on an operand of rank {}", tensor.sizes().len())))
}

fn replaced(indices: &[Term], axis: usize, index: Term) -> Vec<Term> {
    [&indices[..axis], &[index], &indices[axis + 1..]].concat()
}

fn require_known_types(name: &str, op: &Op) -> Result<()> {
    for value in op.values().filter(|value| !value.value_type.printed().is_some_and(|it| it.starts_with("!tosa.shape")))
    {
        let element = element_type(value);
        let is_plain = !matches!(&value.value_type, Type::Tensor(tensor) if tensor.encoding.is_some())
            && element.sort(op.place()).is_ok_and(|sort| sort.element.width() <= 64)
            // The other ops compute on the integers that a quantised type stores.
            && (name != "cast" || !element.printed().is_some_and(|name| name.starts_with("!quant")))
            && (!is_unsigned(value) || TAKE_UNSIGNED.split_whitespace().contains(&name));
        if !is_plain {
            return Err(unmodelled(op, format!("on the type {}", value.value_type)));
        }
    }
    Ok(())
}

impl Executor<'_> {
    pub(super) fn tosa(&mut self, name: &str, op: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        require_known_types(name, op)?;
        let t = self.t;
        let tensors = operands.iter().filter_map(|operand| match operand {
            Value::Tensor(tensor) => Some(&**tensor),
            _ => None,
        });
        let shapes = operands.iter().filter(|operand| matches!(operand, Value::Data(_))).map(|it| shape_of(t, it));
        let (tensors, shapes) = (tensors.collect_vec(), shapes.collect_vec());
        let result = match (name, &tensors[..], &shapes[..]) {
            ("cond_if", [condition, ..], _) => return self.conditional(op, condition, &operands[1..]),
            ("while_loop", ..) => return self.while_loop(op, operands),
            ("const", ..) => self.constant_tensor(op, "values")?,
            ("const_shape", ..) => {
                let numbers = op.attribute("values").and_then(|values| constants(t, values, 64));
                Value::Data(numbers.ok_or_else(|| unsupported(op))?.into_iter().map(|it| defined(t, it)).collect())
            }
            ("apply_scale", [], _) => self.scaled_lanes(op, operands)?,
            ("identity", [input], _) => self.declared(op, input.sizes()).map(|_| operands[0].clone())?,
            ("reshape", [input], [shape]) => self.tosa_reshape(op, input, shape)?,
            ("transpose", [input], _) => self.tosa_transpose(op, input)?,
            ("concat", [first, ..], _) => self.tosa_concat(op, axis_of(op, first)?, &tensors)?,
            ("pad", [input, filling], [padding]) => self.tosa_pad(op, input, padding, filling)?,
            ("slice", [input], [start, size]) => self.tosa_slice(op, input, start, size)?,
            ("tile", [input], [multiples]) => self.tosa_tile(op, input, multiples)?,
            ("reverse", [input], _) => self.tosa_reverse(op, input)?,
            ("gather", [values, indices], _) => self.tosa_gather(op, values, indices)?,
            ("scatter", [values, indices, input], _) => self.tosa_scatter(op, values, indices, input)?,
            ("resize", [input], [scale, offset, border]) => self.tosa_resize(op, input, [scale, offset, border])?,
            ("rescale", &[input, multiplier, shift, before, after], _) => {
                self.tosa_rescale(op, input, [multiplier, shift], [before, after])?
            }
            ("table", [input, table], _) => self.tosa_table(op, input, table)?,
            ("argmax", [input], _) => self.tosa_argmax(op, input)?,
            ("reduce_max" | "reduce_min", [input], _) => self.extremum_along(op, input, name == "reduce_max")?,
            ("reduce_sum", [input], _) => self.sum_along(op, input)?,
            ("reduce_product" | "reduce_all" | "reduce_any", [input], _) => self.product_along(op, name, input)?,
            ("matmul", &[left, right, left_zero, right_zero], _) => {
                self.tosa_matmul(op, [left, right], [left_zero, right_zero])?
            }
            ("conv2d" | "conv3d" | "depthwise_conv2d" | "transpose_conv2d", [_, _, _, _, _], _) => {
                self.tosa_convolution(op, name, &tensors)?
            }
            ("avg_pool2d", &[input, before, after], _) => self.average_pool(op, input, [before, after])?,
            ("max_pool2d", [input], _) => self.max_pool(op, input)?,
            _ => self.tosa_elementwise(op, name, &tensors)?,
        };
        Ok(vec![result])
    }

    /// A graph that breaks an `ERROR_IF` has no result.
    fn error_if(&mut self, op: &Op, condition: Term, size: Term) {
        self.undefined(condition, size, op);
    }

    /// The size that two operands must both have.
    fn common_size(&mut self, op: &Op, first: Term, second: Term) -> Term {
        self.error_if(op, self.t.ne(first, second), first);
        if self.t.is_constant(second) { second } else { first }
    }

    /// The sizes of the result, which must be those that its type shows.
    fn declared(&mut self, op: &Op, sizes: &[Term]) -> Result<Vec<Term>> {
        let Some(Type::Tensor(tensor)) = op.results.first().map(|result| &result.value_type) else {
            return Err(unsupported(op));
        };
        let Some(shown) = &tensor.sizes else { return Ok(sizes.into()) };
        if shown.len() != sizes.len() {
            return Err(unmodelled(op, format!("with a result of rank {}, and not {},", shown.len(), sizes.len())));
        }
        let size = |(&size, shown): (&Term, &Option<i64>)| {
            shown.map_or(size, |shown| self.common_size(op, size, index(self.t, shown)))
        };
        Ok(izip!(sizes, shown).map(size).collect())
    }

    /// The element of a tensor that must have only one.
    fn only_element(&mut self, op: &Op, tensor: &Tensor) -> Result<Signal> {
        let t = self.t;
        tensor.sizes().iter().for_each(|&size| self.error_if(op, t.not(t.equals(size, 1)), size));
        self.element_at(op, tensor, &vec![index(t, 0); tensor.sizes().len()])
    }

    /// A zero point, which must be 0 for any type but `i8`.
    fn zero_point(&mut self, op: &Op, tensor: &Tensor) -> Result<Signal> {
        let (t, zero) = (self.t, self.only_element(op, tensor)?);
        let magnitude = match tensor.element() {
            Scalar::Integer(8) => return Ok(zero),
            Scalar::Float(format) => t.slice(zero.value, 0, format.width() - 1),
            _ => zero.value,
        };
        let poison = t.or(zero.poison, t.not(t.equals(magnitude, 0)));
        Ok(Signal { value: t.number_like(zero.value, 0), poison })
    }
}

/// The tensor that `generated` or `finished` gave.
fn tensor_in(op: &Op, value: Value) -> Result<Rc<Tensor>> {
    if let Value::Tensor(tensor) = value { Ok(tensor) } else { Err(unsupported(op)) }
}
