//! Reductions that add or multiply, and the dot product that `matmul`, the convolutions and the average share.

use std::rc::Rc;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::float::Format;
use cgra_tv_ir::program::{Scalar, Signal, Tensor, Value, View, defined, either};
use cgra_tv_ir::term::{Term, Terms};
use itertools::{Itertools, izip};

use super::element::{BIT, unless};
use super::{axis_of, index, replaced, result_element, sizes_of, tensor_in, unmodelled};
use crate::ir::Op;
use crate::semantics::Executor;

/// From a point of a nest to subscripts.
pub type Subscripts<'a> = &'a dyn Fn(&[Term]) -> Vec<Term>;

/// For each point below `sizes`, a loop over `window`. A point of the whole nest has the indices of both.
#[derive(Clone, Copy)]
pub struct Reduction<'a> {
    pub sizes: &'a [Term],
    pub window: &'a [Term],
}

#[derive(Clone, Copy)]
pub struct Factor<'a> {
    pub tensor: &'a Tensor,
    pub at: Subscripts<'a>,
    pub zero: Option<Signal>,
}

#[derive(Clone, Copy)]
pub struct Bias<'a> {
    pub tensor: &'a Tensor,
    /// Of a point of the result.
    pub at: Subscripts<'a>,
    /// Whether the sum starts from it, or it is added to the finished sum.
    pub is_first: bool,
}

/// A function of the subscripts of a point.
type AtPoint<'a, T> = dyn Fn(&[Term]) -> T + 'a;

/// A sum of products of one or two factors, of which the first is the input.
pub struct DotProduct<'a> {
    pub nest: Reduction<'a>,
    pub factors: &'a [Factor<'a>],
    pub bias: Option<Bias<'a>>,
    /// The bit that is 1 at the points whose product is left out.
    pub skips: Option<&'a AtPoint<'a, Term>>,
    pub accumulator: Scalar,
    pub result: Scalar,
}

/// The next values of some accumulators, from their present ones at a point.
type Step<'a, E, const N: usize> = &'a mut dyn FnMut(&mut E, &[Term], [Signal; N]) -> Result<[Signal; N]>;

impl Reduction<'_> {
    /// How many points the window has, if that is known.
    pub fn length(&self, t: &Terms) -> Option<u64> {
        self.window.iter().try_fold(1_u64, |count, &size| count.checked_mul(t.as_number(size)?))
    }
}

impl DotProduct<'_> {
    /// Whether a sum of some of its products may not fit an integer accumulator. If none can, their order does not matter.
    pub fn may_overflow(&self, t: &Terms) -> bool {
        let bits: u32 = self.factors.iter().map(|factor| factor.tensor.element().width()).sum();
        let spare = (self.accumulator.width() - 1).checked_sub(bits);
        let fits = spare.zip(self.nest.length(t)).is_some_and(|(spare, length)| length >> spare == 0);
        self.accumulator.format().is_none() && !fits
    }
}

/// The sizes of a reduction along `axis`, which stays with size 1, and where each point of it reads the input.
pub fn along(t: &Terms, input: &Tensor, axis: usize) -> (Vec<Term>, [Term; 1], Box<AtPoint<'static, Vec<Term>>>) {
    let rank = input.sizes().len();
    let source = move |point: &[Term]| replaced(&point[..rank], axis, point[rank]);
    (replaced(input.sizes(), axis, index(t, 1)), [input.sizes()[axis]], Box::new(source))
}

impl Executor<'_> {
    /// A tensor for each accumulator, with its last values.
    pub(super) fn swept<const N: usize>(
        &mut self,
        op: &Op,
        Reduction { sizes, window }: Reduction,
        elements: [Scalar; N],
        start: &mut impl FnMut(&mut Self, &[Term]) -> Result<[Signal; N]>,
        step: Step<Self, N>,
    ) -> Result<Vec<Rc<Tensor>>> {
        let drafts: Vec<View> = elements.iter().map(|&element| self.draft(op, element, sizes)).try_collect()?;
        let write = |executor: &mut Self, at: &[Term], signals: [Signal; N]| {
            izip!(&drafts, signals).try_for_each(|(draft, signal)| executor.write_draft(op, draft, at, signal))
        };
        self.for_each_point(op, sizes, &mut |executor, at| {
            let first = start(executor, at)?;
            write(executor, at, first)
        })?;
        self.for_each_point(op, &[sizes, window].concat(), &mut |executor, point| {
            let at = &point[..sizes.len()];
            let present: Vec<Signal> = drafts.iter().map(|draft| executor.read_draft(op, draft, at)).try_collect()?;
            let next = step(executor, point, std::array::from_fn(|position| present[position]))?;
            write(executor, at, next)
        })?;
        drafts.into_iter().map(|draft| tensor_in(op, self.finished(draft))).collect()
    }

    pub(super) fn factor_at(&mut self, op: &Op, factor: &Factor, point: &[Term], wide: Scalar) -> Result<Signal> {
        let (elements, element) =
            ([factor.tensor.element(), wide], self.element_at(op, factor.tensor, &(factor.at)(point))?);
        let element = self.converted(op, element, elements)?;
        match factor.zero {
            Some(zero) if wide.format().is_none() => {
                let zero = self.converted(op, zero, elements)?;
                self.like(op, "subi", &[element, zero], wide)
            }
            Some(zero) => Ok(unless(self.t, zero.poison, element)),
            None => Ok(element),
        }
    }

    fn product_at(&mut self, op: &Op, dot: &DotProduct, point: &[Term]) -> Result<Signal> {
        let first = self.factor_at(op, &dot.factors[0], point, dot.accumulator)?;
        let Some(second) = dot.factors.get(1) else { return Ok(first) };
        let second = self.factor_at(op, second, point, dot.accumulator)?;
        self.product_of(op, [first, second], dot.accumulator)
    }

    pub(super) fn bias_at(&mut self, op: &Op, bias: &Bias, at: &[Term], element: Scalar) -> Result<Signal> {
        let own = self.element_at(op, bias.tensor, &(bias.at)(at))?;
        self.converted(op, own, [bias.tensor.element(), element])
    }

    /// The sums in the accumulator's type, which start from `first`, or from 0.
    fn sums(&mut self, op: &Op, dot: &DotProduct, first: Option<Bias>) -> Result<Rc<Tensor>> {
        let (t, wide, rank) = (self.t, dot.accumulator, dot.nest.sizes.len());
        let (zero, may_overflow) = (self.literal(op, wide, 0.0)?, dot.may_overflow(t));
        if first.is_none() && dot.nest.length(t) == Some(1) && self.drops_lone_sums(op) {
            let origin = vec![index(t, 0); dot.nest.window.len()];
            let products = self.generated(op, wide, dot.nest.sizes, &mut |executor, at| {
                let point = [at, &origin].concat();
                let is_skipped = dot.skips.map_or(t.truth(false), |skips| skips(&point));
                Ok(either(t, is_skipped, zero, executor.product_at(op, dot, &point)?))
            })?;
            return tensor_in(op, products);
        }
        let start =
            |executor: &mut Self, at: &[Term]| first.map_or(Ok(zero), |bias| executor.bias_at(op, &bias, at, wide));
        let mut step = |executor: &mut Self, point: &[Term], [sum]: [Signal; 1]| {
            let product = executor.product_at(op, dot, point)?;
            let mut next =
                executor.like(op, if wide.format().is_some() { "addf" } else { "addi" }, &[sum, product], wide)?;
            if may_overflow {
                // What must fit is the specification's partial sum, which does not have the bias yet.
                let bias = start(executor, &point[..rank])?;
                let partial = executor.like(op, "subi", &[sum, bias], wide)?;
                next = unless(t, executor.checked(op, "addi", [partial, product])?.poison, next);
            }
            Ok([dot.skips.map_or(next, |skips| either(t, skips(point), sum, next))])
        };
        Ok(self.swept(op, dot.nest, [wide], &mut |executor, at| Ok([start(executor, at)?]), &mut step)?.remove(0))
    }

    pub(super) fn dot_product(&mut self, op: &Op, dot: &DotProduct) -> Result<Rc<Tensor>> {
        let (t, wide, result) = (self.t, dot.accumulator, dot.result);
        let inputs = dot.factors.iter().map(|factor| factor.tensor).chain(dot.bias.map(|bias| bias.tensor));
        let mut elements = inputs.map(Tensor::element).chain([result]);
        if let Some(other) = elements.find(|element| element.format().is_some() != wide.format().is_some()) {
            return Err(unmodelled(op, format!("on {other} with an accumulator of {wide}")));
        }
        let first = dot.bias.filter(|bias| bias.is_first && (wide.format().is_some() || wide == result));
        let sums = self.sums(op, dot, first)?;
        let sums = self.with_error_of_sums(op, dot, sums)?;
        let needs_more = wide != result || dot.bias.is_some() && (first.is_none() || wide.format().is_none());
        if !needs_more {
            return Ok(sums);
        }
        let is_cast = result.format().is_some() && result.width() < wide.width() && self.narrows_by_cast();
        let finished = self.generated(op, result, dot.nest.sizes, &mut |executor, at| {
            let sum = executor.element_at(op, &sums, at)?;
            let sum = executor.converted(op, sum, [wide, result])?;
            let sum = if is_cast { executor.rounded_as_by_cast(sum) } else { sum };
            match dot.bias {
                Some(bias) if first.is_none() => {
                    let bias = executor.bias_at(op, &bias, at, result)?;
                    executor.sum_of(op, [sum, bias], result)
                }
                Some(bias) if wide.format().is_none() => {
                    let bias = executor.bias_at(op, &bias, at, result)?;
                    let products = executor.like(op, "subi", &[sum, bias], result)?;
                    Ok(unless(t, executor.checked(op, "addi", [products, bias])?.poison, sum))
                }
                _ => Ok(sum),
            }
        })?;
        tensor_in(op, finished)
    }

    pub(super) fn tosa_matmul(&mut self, op: &Op, [left, right]: [&Tensor; 2], zeros: [&Tensor; 2]) -> Result<Value> {
        let ([batches, rows, depth], [own_batches, own_depth, columns]) = (sizes_of(op, left)?, sizes_of(op, right)?);
        let (batches, depth) = (self.common_size(op, batches, own_batches), self.common_size(op, depth, own_depth));
        let (sizes, result) = (self.declared(op, &[batches, rows, columns])?, result_element(op)?);
        let factors = [
            Factor { tensor: left, at: &|at| vec![at[0], at[1], at[3]], zero: Some(self.zero_point(op, zeros[0])?) },
            Factor { tensor: right, at: &|at| vec![at[0], at[3], at[2]], zero: Some(self.zero_point(op, zeros[1])?) },
        ];
        let nest = Reduction { sizes: &sizes, window: &[depth] };
        let dot = DotProduct { nest, factors: &factors, bias: None, skips: None, accumulator: result, result };
        self.dot_product(op, &dot).map(Value::Tensor)
    }

    pub(super) fn sum_along(&mut self, op: &Op, input: &Tensor) -> Result<Value> {
        let (sizes, window, at) = along(self.t, input, axis_of(op, input)?);
        let (sizes, result) = (self.declared(op, &sizes)?, result_element(op)?);
        let nest = Reduction { sizes: &sizes, window: &window };
        let is_widened = result.format() == Format::named("bf16") && nest.length(self.t) != Some(1);
        let accumulator = Format::named("f32").filter(|_| is_widened).map_or(result, Scalar::Float);
        let factors = &[Factor { tensor: input, at: &at, zero: None }];
        self.dot_product(op, &DotProduct { nest, factors, bias: None, skips: None, accumulator, result })
            .map(Value::Tensor)
    }

    /// A product of numbers or of truths, or a sum of truths.
    pub(super) fn product_along(&mut self, op: &Op, name: &str, input: &Tensor) -> Result<Value> {
        let (t, element) = (self.t, input.element());
        if result_element(op)? != element || name != "reduce_product" && element != BIT {
            return Err(unmodelled(op, format!("from {element} to {}", result_element(op)?)));
        }
        let (sizes, window, source) = along(t, input, axis_of(op, input)?);
        let sizes = self.declared(op, &sizes)?;
        let (operation, start) = match name {
            "reduce_all" => ("andi", defined(t, t.truth(true))),
            "reduce_any" => ("ori", defined(t, t.truth(false))),
            _ => (if element.format().is_some() { "mulf" } else { "muli" }, self.literal(op, element, 1.0)?),
        };
        let mut step = |executor: &mut Self, point: &[Term], [so_far]: [Signal; 1]| {
            let next = executor.element_at(op, input, &source(point))?;
            Ok([executor.like(op, operation, &[next, so_far], element)?])
        };
        let nest = Reduction { sizes: &sizes, window: &window };
        let products = self.swept(op, nest, [element], &mut |_, _| Ok([start]), &mut step)?.remove(0);
        self.with_error_of_products(op, products, window[0]).map(Value::Tensor)
    }
}
