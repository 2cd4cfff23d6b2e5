//! Which of the allowed ways to compute an op is taken.
//!
//! Each way is right by the specification, so the choice cannot give a wrong proof. A proof needs the way that the later
//! function has taken, which a look at its text tells. Both sides take the same.

use std::sync::Arc;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Side, Signal, Tensor, TensorForm, Value, defined};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::result_element;
use crate::ir::{Attribute, Elements, Op, Type};
use crate::semantics::Executor;

/// The ops whose error is that of a dot product, and so may stand for each other.
const DOT_PRODUCTS: &str = "tosa.conv2d tosa.conv3d tosa.depthwise_conv2d tosa.transpose_conv2d tosa.matmul \
    tosa.reduce_sum tosa.avg_pool2d";

/// Gives an element from those of the operands.
pub type Compute<'a, E> = &'a dyn Fn(&mut E, &[Signal]) -> Result<Signal>;

/// Of an addition or a subtraction of floats, whose other operand is a constant zero.
#[derive(Clone, Copy)]
pub struct AddedZero {
    kept: usize,
    is_dropped: bool,
}

struct Constant<'a> {
    op: &'a Op,
    attribute: &'static str,
    elements: &'a Elements,
}

/// Those of `function` that something uses, and that have the type of `model`.
fn constants_like<'a>(function: &'a Op, model: &crate::ir::Value) -> Vec<Constant<'a>> {
    let mut found = Vec::new();
    for symbol in function.with_symbols() {
        let used: FxHashSet<usize> = symbol.walk().flat_map(|op| &op.operands).map(|value| value.number).collect();
        for op in symbol.walk() {
            let attribute = match &*op.name {
                "tosa.const" => "values",
                "arith.constant" => "value",
                _ => continue,
            };
            if let (Some(Attribute::Elements(elements)), [result]) = (op.attribute(attribute), &op.results[..])
                && result.value_type == model.value_type
                && used.contains(&result.number)
            {
                found.push(Constant { op, attribute, elements });
            }
        }
    }
    found
}

/// Whether a convolution of `linalg` starts from +0.
fn convolves_from_zero(function: &Op) -> bool {
    let definitions: FxHashMap<usize, &Op> =
        function.walk().filter_map(|op| Some((op.results.first()?.number, op))).collect();
    let start = |convolution: &Op| {
        let fill = definitions.get(&convolution.operands.last()?.number).filter(|op| op.name == "linalg.fill")?;
        definitions.get(&fill.operands.first()?.number)?.attribute("value")?.bits()
    };
    function.walk().any(|op| op.name.starts_with("linalg.conv_") && start(op) == Some(0))
}

fn gives_floats(op: &Op) -> bool {
    result_element(op).is_ok_and(|element| element.format().is_some())
}

fn is_dot_product(op: &Op) -> bool {
    DOT_PRODUCTS.split_whitespace().contains(&&*op.name)
}

/// What tells an op that a pass keeps from one of the same name that it folds: its types, and a constant input.
fn outline<'a>(function: &Op, op: &'a Op) -> (Vec<&'a Type>, bool) {
    let gives_input =
        |source: &Op| source.results.iter().zip(&op.operands).any(|(own, input)| own.number == input.number);
    let is_on_constant = function.walk().any(|source| source.name == "tosa.const" && gives_input(source));
    (op.values().map(|value| &value.value_type).collect(), is_on_constant)
}

impl Executor<'_> {
    pub(super) fn is_later(&self) -> bool {
        self.side() == Side::Later
    }

    fn later_has(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.pair[Side::Later].all_ops().any(|op| is_wanted(&op.name))
    }

    pub(super) fn is_lowered_later(&self) -> bool {
        self.later_has(|name| ["linalg.generic", "scf.for", "affine.for"].contains(&name))
    }

    /// Whether a proof must leave the error of `op` open. A later op may stand for a more exact computation, so its error
    /// always is. An earlier op that the later function seems to keep follows suit, so that the two still agree.
    pub(super) fn has_open_error(&self, op: &Op) -> bool {
        self.is_later() || self.seems_kept(op)
    }

    /// Whether a dot product narrows its sums as a `cast` may. The lowering of a convolution leaves one for that.
    pub(super) fn narrows_by_cast(&self) -> bool {
        self.later_has(|name| name == "tosa.cast")
    }

    /// Whether an earlier op takes only the room that its products give, since the later function adds the bias apart.
    pub(super) fn adds_bias_apart(&self, op: &Op) -> bool {
        !self.is_later() && !self.later_has(|name| name == op.name)
    }

    /// A wrong guess costs only a proof.
    fn seems_kept(&self, op: &Op) -> bool {
        let named = |side: Side, name: &str| {
            self.pair[side].all_ops().filter(|other| other.name == name && gives_floats(other)).collect_vec()
        };
        let [earlier, later] = Side::BOTH.map(|side| named(side, &op.name));
        if later.is_empty() {
            let is_new = |name: &str| named(Side::Earlier, name).len() < named(Side::Later, name).len();
            let is_decomposed = op.name == "tosa.depthwise_conv2d" && self.later_has(|name| name == "tosa.mul");
            return is_dot_product(op) && !is_decomposed && DOT_PRODUCTS.split_whitespace().any(is_new);
        }
        let own = outline(self.pair[Side::Earlier], op);
        later.len() >= earlier.len() || later.iter().any(|other| outline(self.pair[Side::Later], other) == own)
    }

    /// Whether a convolution's sums start from its bias.
    pub(super) fn starts_from_bias(&self, op: &Op) -> bool {
        if op.name == "tosa.depthwise_conv2d" {
            self.later_has(|name| name == "tosa.conv2d") && !self.later_has(|name| name.contains("depthwise"))
        } else {
            !self.pair[Side::Later].with_symbols().any(convolves_from_zero)
        }
    }

    /// Whether a sum of one term is that term, without the zero that it starts from.
    pub(super) fn drops_lone_sums(&self, op: &Op) -> bool {
        op.name == "tosa.reduce_sum" || !self.later_has(|name| ["arith.addf", "arith.addi"].contains(&name))
    }

    pub(super) fn added_zero(&self, op: &Op, name: &str, inputs: &[&Tensor]) -> Option<AddedZero> {
        let (t, format) = (self.t, inputs[0].element().format()?);
        let is_zero = |&position: &usize| match inputs.get(position).map(|input| input.form()) {
            Some(TensorForm::Splat(only)) if only.poison == t.truth(false) => {
                t.as_number(only.value).and_then(|bits| format.decode(bits)) == Some(0.0)
            }
            _ => false,
        };
        let positions: &[usize] = match name {
            "add" => &[1, 0],
            "sub" => &[1],
            _ => &[],
        };
        let zero = positions.iter().copied().find(is_zero)?;
        let is_same = |constant: &Constant| {
            constant.elements.is_splat() && format.decode(constant.elements.word(0, 0)) == Some(0.0)
        };
        let has_constant = |side: Side| constants_like(self.pair[side], &op.operands[zero]).iter().any(is_same);
        let count = |side: Side| self.pair[side].all_ops().filter(|other| other.name == op.name).count();
        // The later function may not count on room that the earlier one does not have.
        let is_dropped = !self.is_later()
            && !has_constant(Side::Later)
            && (has_constant(Side::Earlier) || count(Side::Later) < count(Side::Earlier));
        Some(AddedZero { kept: 1 - zero, is_dropped })
    }

    /// The sign of a sum that is zero is not checked, so to add a zero may be to do nothing.
    pub(super) fn beside_zero(
        &mut self,
        zero: AddedZero,
        operands: &[Signal],
        compute: Compute<Self>,
    ) -> Result<Signal> {
        let (t, kept) = (self.t, operands[zero.kept]);
        self.is_open_where(t.equals(t.slice(kept.value, 0, t.width(kept.value) - 1), 0));
        if zero.is_dropped { Ok(kept) } else { compute(self, operands) }
    }

    /// In row-major order, if `tensor` is a constant that is no splat.
    fn entries_of(&self, mut tensor: &Tensor) -> Option<Arc<Elements>> {
        while let TensorForm::Reshaped(source, _) = tensor.form() {
            tensor = source;
        }
        let view = tensor.whole_view().filter(|view| view.buffer.is_dense)?;
        self.tables.get(&view.buffer.number).map(|table| table.elements.clone())
    }

    /// The result of `op` as a constant of the later function, if that has one with `entry(position)` at each position.
    /// Two constants are then compared once, and not wherever a loop reads them.
    fn as_later_constant(
        &mut self,
        op: &Op,
        count: u64,
        entry: &mut dyn FnMut(&mut Self, u64) -> Result<Option<u64>>,
    ) -> Result<Option<Value>> {
        let mut candidates = constants_like(self.pair[Side::Later], &op.results[0]);
        candidates.retain(|candidate| candidate.elements.count() == count);
        for position in 0..count {
            if candidates.is_empty() {
                break;
            }
            let wanted = entry(self, position)?;
            candidates.retain(|candidate| Some(candidate.elements.word(position, 0)) == wanted);
        }
        candidates.first().map(|found| self.constant_tensor(found.op, found.attribute)).transpose()
    }

    pub(super) fn folded_transpose(&mut self, op: &Op, input: &Tensor, axes: &[usize]) -> Result<Option<Value>> {
        let sizes: Option<Vec<u64>> = input.sizes().iter().map(|&size| self.t.as_number(size)).collect();
        let Some((entries, sizes)) = self.entries_of(input).zip(sizes) else { return Ok(None) };
        let steps =
            axes.iter().rev().map(|&axis| (sizes[axis], sizes[axis + 1..].iter().product::<u64>())).collect_vec();
        self.as_later_constant(op, entries.count(), &mut |_, position| {
            let digit =
                |(rest, source): (u64, u64), &(size, stride): &(u64, u64)| (rest / size, source + rest % size * stride);
            Ok(Some(entries.word(steps.iter().fold((position, 0), digit).1, 0)))
        })
    }

    pub(super) fn folded_elementwise(
        &mut self,
        op: &Op,
        input: &Tensor,
        compute: Compute<Self>,
    ) -> Result<Option<Value>> {
        let (t, Some(entries)) = (self.t, self.entries_of(input)) else { return Ok(None) };
        self.as_later_constant(op, entries.count(), &mut |executor, position| {
            let result = compute(executor, &[defined(t, t.constant(&entries.get(position)))])?;
            Ok(t.as_number(result.value).filter(|_| result.poison == t.truth(false)))
        })
    }
}
