//! Convolutions, and the sliding window that they share with pooling.

use std::rc::Rc;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Scalar, Signal, Tensor, Value, either, plus, times};
use cgra_tv_ir::term::{Op as Word, Term, Terms};
use itertools::{Itertools, izip};

use super::sums::{Bias, DotProduct, Factor, Reduction};
use super::{index, numbers_of, result_element, sizes_of, tensor_in, unmodelled};
use crate::arith::{is_set, unsupported};
use crate::ir::{Attribute, Op};
use crate::semantics::Executor;

/// How a window moves along one axis. The first and the last axis of a tensor have none.
#[derive(Clone, Copy)]
pub struct Slide {
    pub length: Term,
    pub stride: i64,
    pub dilation: i64,
    pub padding: [i64; 2],
}

impl Slide {
    /// From the attributes of `op`, for a window of these lengths.
    pub fn all_of(op: &Op, lengths: &[Term]) -> Result<Vec<Self>> {
        let count = lengths.len();
        let (padding, strides) = (numbers_of(op, "pad", 2 * count, 0)?, numbers_of(op, "stride", count, 1)?);
        let dilations =
            op.attribute("dilation").map_or(Ok(vec![1; count]), |_| numbers_of(op, "dilation", count, 1))?;
        let slide = |(&length, stride, dilation, (low, high))| Self { length, stride, dilation, padding: [low, high] };
        Ok(izip!(lengths, strides, dilations, padding.into_iter().tuples()).map(slide).collect())
    }

    /// In the padded input.
    pub fn position(&self, t: &Terms, step: Term, tap: Term) -> Term {
        plus(t, times(t, step, index(t, self.stride)), times(t, tap, index(t, self.dilation)))
    }
}

pub fn accumulator_of(op: &Op) -> Result<Scalar> {
    match op.attribute("acc_type") {
        Some(Attribute::Type(given)) => Ok(given.sort(op.place())?.element),
        _ => Err(unsupported(op)),
    }
}

/// The operands of a convolution.
struct Convolution<'a> {
    input: &'a Tensor,
    weights: &'a Tensor,
    bias: &'a Tensor,
    zeros: [Signal; 2],
    accumulator: Scalar,
    result: Scalar,
}

impl Convolution<'_> {
    fn bias_subscript(&self, t: &Terms, channel: Term) -> Vec<Term> {
        vec![t.ite(t.equals(self.bias.sizes()[0], 1), index(t, 0), channel)]
    }
}

impl Executor<'_> {
    /// The padded input, and its batches followed by the number of places of the window along each axis.
    pub(super) fn slid(
        &mut self,
        op: &Op,
        input: &Tensor,
        slides: &[Slide],
        filling: Signal,
    ) -> Result<(Rc<Tensor>, Vec<Term>)> {
        let (t, mut sizes) = (self.t, input.sizes().to_vec());
        if sizes.len() != slides.len() + 2 {
            return Err(unmodelled(op, format!("on an operand of rank {}", sizes.len())));
        }
        let (mut corner, mut places) = (vec![index(t, 0); sizes.len()], vec![sizes[0]]);
        for (size, start, slide) in izip!(&mut sizes[1..], &mut corner[1..], slides) {
            let ([low, high], stride) = (slide.padding, index(t, slide.stride));
            (*start, *size) = (index(t, low), plus(t, *size, index(t, low + high)));
            let span = t.add(slide.position(t, index(t, 0), t.sub(slide.length, index(t, 1))), index(t, 1));
            let travel = t.sub(*size, span);
            let steps = if slide.stride == 1 { travel } else { t.binary(Word::Udiv, travel, stride) };
            self.error_if(op, t.or(t.slt(*size, span), t.ne(travel, times(t, steps, stride))), *size);
            // A negative number of places would be taken for a huge one.
            places.push(if t.as_number(t.slt(*size, span)) == Some(1) {
                index(t, 0)
            } else {
                t.add(steps, index(t, 1))
            });
        }
        Ok((tensor_in(op, self.bordered(op, input, &corner, &sizes, filling)?)?, places))
    }

    pub(super) fn tosa_convolution(&mut self, op: &Op, name: &str, tensors: &[&Tensor]) -> Result<Value> {
        let &[input, weights, bias, input_zero, weight_zero] = tensors else { return Err(unsupported(op)) };
        let rank = if name == "conv3d" { 5 } else { 4 };
        if [input, weights, bias].map(|tensor| tensor.sizes().len()) != [rank, rank, 1] {
            return Err(unmodelled(op, "on operands of these ranks"));
        } else if (input_zero.element(), weight_zero.element()) != (input.element(), weights.element()) {
            return Err(unmodelled(op, "with zero points of another type"));
        }
        let zeros = [self.zero_point(op, input_zero)?, self.zero_point(op, weight_zero)?];
        let (accumulator, result) = (accumulator_of(op)?, result_element(op)?);
        let operands = &Convolution { input, weights, bias, zeros, accumulator, result };
        match name {
            "depthwise_conv2d" => self.depthwise(op, operands),
            "transpose_conv2d" => self.transposed_convolution(op, operands),
            _ => self.convolved(op, operands, &Slide::all_of(op, &weights.sizes()[1..rank - 1])?, false),
        }
    }

    fn require_bias(&mut self, op: &Op, bias: &Tensor, channels: Term) {
        let (t, count) = (self.t, bias.sizes()[0]);
        self.error_if(op, t.and(t.not(t.equals(count, 1)), t.ne(count, channels)), count);
    }

    /// A point has the batch, the window's place, the output channel, the tap and the input channel.
    fn convolved(&mut self, op: &Op, operands: &Convolution, slides: &[Slide], is_mirrored: bool) -> Result<Value> {
        let (t, &Convolution { input, weights, bias, zeros, accumulator, result }) = (self.t, operands);
        let (count, channels) = (slides.len(), weights.sizes()[0]);
        let depth = self.common_size(op, input.sizes()[count + 1], weights.sizes()[count + 1]);
        self.require_bias(op, bias, channels);
        let (padded, places) = self.slid(op, input, slides, zeros[0])?;
        let sizes = self.declared(op, &[&places[..], &[channels]].concat())?;
        let window = slides.iter().map(|slide| slide.length).chain([depth]).collect_vec();
        let of_input = |point: &[Term]| {
            let moved =
                izip!(slides, &point[1..], &point[count + 2..]).map(|(slide, &at, &tap)| slide.position(t, at, tap));
            [point[0]].into_iter().chain(moved).chain([point[2 * count + 2]]).collect()
        };
        let of_weights = |point: &[Term]| {
            let mut at = point[count + 1..].to_vec();
            for (tap, slide) in izip!(&mut at[1..], slides).filter(|_| is_mirrored) {
                *tap = t.sub(t.sub(slide.length, index(t, 1)), *tap);
            }
            at
        };
        let factors = &[
            Factor { tensor: &padded, at: &of_input, zero: Some(zeros[0]) },
            Factor { tensor: weights, at: &of_weights, zero: Some(zeros[1]) },
        ];
        let of_bias = |at: &[Term]| operands.bias_subscript(t, at[count + 1]);
        let bias = Some(Bias { tensor: bias, at: &of_bias, is_first: self.starts_from_bias(op) });
        let nest = Reduction { sizes: &sizes, window: &window };
        let dot = DotProduct { nest, factors, bias, skips: None, accumulator, result };
        if is_mirrored { self.reordered_dot_product(op, &dot) } else { self.dot_product(op, &dot) }.map(Value::Tensor)
    }

    /// For taps in another order than the specification's, which shows if a partial sum overflows.
    fn reordered_dot_product(&mut self, op: &Op, dot: &DotProduct) -> Result<Rc<Tensor>> {
        if dot.may_overflow(self.t) {
            return Err(unmodelled(op, "with so many taps that its accumulator may overflow"));
        }
        self.dot_product(op, dot)
    }

    /// A point has the batch, the row, the column, the input channel, its multiple, and the tap.
    fn depthwise(&mut self, op: &Op, operands: &Convolution) -> Result<Value> {
        let (t, &Convolution { input, weights, bias, zeros, accumulator, result }) = (self.t, operands);
        let [height, width, depth, multiples] = sizes_of(op, weights)?;
        let (slides, depth) = (Slide::all_of(op, &[height, width])?, self.common_size(op, input.sizes()[3], depth));
        let channels = times(t, depth, multiples);
        self.require_bias(op, bias, channels);
        let (padded, places) = self.slid(op, input, &slides, zeros[0])?;
        let sizes = self.declared(op, &[&places[..], &[channels]].concat())?;
        let of_input =
            |at: &[Term]| vec![at[0], slides[0].position(t, at[1], at[5]), slides[1].position(t, at[2], at[6]), at[3]];
        let factors = &[
            Factor { tensor: &padded, at: &of_input, zero: Some(zeros[0]) },
            Factor { tensor: weights, at: &|at| vec![at[5], at[6], at[3], at[4]], zero: Some(zeros[1]) },
        ];
        let of_bias = |at: &[Term]| operands.bias_subscript(t, plus(t, times(t, at[3], multiples), at[4]));
        let bias = Some(Bias { tensor: bias, at: &of_bias, is_first: self.starts_from_bias(op) });
        let nest = Reduction { sizes: &[sizes[0], sizes[1], sizes[2], depth, multiples], window: &[height, width] };
        let sums = self.dot_product(op, &DotProduct { nest, factors, bias, skips: None, accumulator, result })?;
        self.reshaped_to(op, &sums, sizes)
    }

    fn transposed_convolution(&mut self, op: &Op, operands: &Convolution) -> Result<Value> {
        let (t, strides) = (self.t, numbers_of(op, "stride", 2, 1)?);
        let margins = numbers_of(op, "out_pad", 4, i32::MIN.into())?;
        let mut axes = Vec::new();
        for (&length, stride, (low, high)) in
            izip!(&operands.weights.sizes()[1..], strides, margins.into_iter().tuples())
        {
            let known = t.as_number(length).and_then(|length| i32::try_from(length).ok()).map(i64::from);
            let Some(length) = known.filter(|&length| length > 0 && low.min(high) > -length) else {
                return Err(unmodelled(op, "with a kernel that is dynamic, or that out_pad cuts off,"));
            };
            axes.push(Spread { length, stride, margins: [low, high] });
        }
        if axes.iter().any(|axis| axis.stride > 1) {
            return self.phase_by_phase(op, operands, [axes[0], axes[1]]);
        }
        let slide = |axis: &Spread| Slide {
            length: index(t, axis.length),
            stride: 1,
            dilation: 1,
            padding: axis.margins.map(|margin| axis.length - 1 + margin),
        };
        self.convolved(op, operands, &axes.iter().map(slide).collect_vec(), true)
    }

    /// Each remainder of a position by the stride meets only some taps, and is a convolution with those. A point has the
    /// batch, the quotients, the remainders, the output channel, the tap and the input channel.
    fn phase_by_phase(&mut self, op: &Op, operands: &Convolution, axes: [Spread; 2]) -> Result<Value> {
        let (t, &Convolution { input, weights, bias, zeros, accumulator, result }) = (self.t, operands);
        let ([batches, height, width, depth], [channels, .., own_depth]) =
            (sizes_of(op, input)?, sizes_of::<4>(op, weights)?);
        let depth = self.common_size(op, depth, own_depth);
        self.require_bias(op, bias, channels);
        let sizes = self.declared(op, &[batches, axes[0].size(t, height), axes[1].size(t, width), channels])?;
        let (taps, strides) = (axes.map(|axis| index(t, axis.taps())), axes.map(|axis| index(t, axis.stride)));
        let slide = |axis: Spread| Slide {
            length: index(t, axis.taps()),
            stride: 1,
            dilation: 1,
            padding: [axis.taps() - 1; 2],
        };
        let (padded, places) = self.slid(op, input, &axes.map(slide), zeros[0])?;
        let filled = [channels, t.mul(taps[0], strides[0]), t.mul(taps[1], strides[1]), weights.sizes()[3]];
        let weights = tensor_in(op, self.bordered(op, weights, &[index(t, 0); 4], &filled, zeros[1])?)?;
        let tap = |at: &[Term], axis: usize| {
            plus(t, at[3 + axis], times(t, t.sub(t.sub(taps[axis], index(t, 1)), at[6 + axis]), strides[axis]))
        };
        let of_input = |at: &[Term]| vec![at[0], plus(t, at[1], at[6]), plus(t, at[2], at[7]), at[8]];
        let of_weights = |at: &[Term]| vec![at[5], tap(at, 0), tap(at, 1), at[8]];
        let factors = &[
            Factor { tensor: &padded, at: &of_input, zero: Some(zeros[0]) },
            Factor { tensor: &weights, at: &of_weights, zero: Some(zeros[1]) },
        ];
        // A tap that was filled in makes a NaN of an infinity, which only the bound over the whole input excuses.
        let is_filled_in =
            |at: &[Term]| t.any([0, 1].map(|axis| t.not(t.slt(tap(at, axis), index(t, axes[axis].length)))));
        let is_strict = accumulator.format().is_some() && is_set(op, "local_bound");
        let of_bias = |at: &[Term]| operands.bias_subscript(t, at[5]);
        let nest = Reduction {
            sizes: &[batches, places[1], places[2], strides[0], strides[1], channels],
            window: &[taps[0], taps[1], depth],
        };
        let dot = DotProduct {
            nest,
            factors,
            bias: Some(Bias { tensor: bias, at: &of_bias, is_first: false }),
            skips: if is_strict { Some(&is_filled_in) } else { None },
            accumulator,
            result,
        };
        let phases = self.reordered_dot_product(op, &dot)?;
        self.generated(op, result, &sizes, &mut |executor, at| {
            let [y, x] = [0, 1].map(|axis| plus(t, at[1 + axis], index(t, -axes[axis].margins[0])));
            let is_reached = t.and(t.ult(y, t.mul(places[1], strides[0])), t.ult(x, t.mul(places[2], strides[1])));
            let digits =
                [Word::Udiv, Word::Urem].map(|part| [t.binary(part, y, strides[0]), t.binary(part, x, strides[1])]);
            let source = [&at[..1], digits.as_flattened(), &at[3..]].concat();
            let own = executor.element_at(op, bias, &operands.bias_subscript(t, at[3]))?;
            let own = executor.converted(op, own, [bias.element(), result])?;
            let unreached = executor.sum_of(op, [executor.literal(op, result, 0.0)?, own], result)?;
            if t.as_number(is_reached) == Some(0) {
                return Ok(unreached);
            }
            let guard = executor.guard.and(t, is_reached);
            Ok(either(t, is_reached, executor.under(guard, |inner| inner.element_at(op, &phases, &source))?, unreached))
        })
    }
}

/// How a transposed convolution spreads its input along one axis.
#[derive(Clone, Copy)]
struct Spread {
    length: i64,
    stride: i64,
    margins: [i64; 2],
}

impl Spread {
    /// The most taps that meet one position.
    fn taps(self) -> i64 {
        (self.length + self.stride - 1) / self.stride
    }

    fn size(self, t: &Terms, input: Term) -> Term {
        let rest = self.length + self.margins[0] + self.margins[1] - self.stride;
        plus(t, times(t, input, index(t, self.stride)), index(t, rest))
    }
}
