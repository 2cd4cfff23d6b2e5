//! The mean and the maximum of a sliding window. Padding counts for neither.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Scalar, Signal, Tensor, Value, defined};
use cgra_tv_ir::term::{Op as Word, Term, Terms};
use itertools::izip;

use super::convolution::{Slide, accumulator_of};
use super::element::{WORD, computed_from, saturated, unless};
use super::sums::{DotProduct, Factor, Reduction};
use super::{index, numbers_of, result_element, sizes_of, unmodelled};
use crate::ir::Op;
use crate::semantics::Executor;

/// No sum of fewer bytes overflows 32 bits, with or without their zero points.
const MAX_AREA: i64 = 1 << 23;

fn slides_of(t: &Terms, op: &Op, input: &Tensor) -> Result<Vec<Slide>> {
    let (kernel, result) = (numbers_of(op, "kernel", 2, 1)?, result_element(op)?);
    let slides = Slide::all_of(op, &[index(t, kernel[0]), index(t, kernel[1])])?;
    let meets_input = izip!(&slides, &kernel).all(|(slide, length)| slide.padding.iter().all(|margin| margin < length));
    if !meets_input || kernel[0] * kernel[1] >= MAX_AREA {
        Err(unmodelled(op, format!("with the kernel {kernel:?} and this padding")))
    } else if input.element() == result {
        Ok(slides)
    } else {
        Err(unmodelled(op, format!("from {} to {result}", input.element())))
    }
}

/// A point has the batch, the row, the column, the channel and the tap.
fn source(t: &Terms, slides: &[Slide], at: &[Term]) -> Vec<Term> {
    vec![at[0], slides[0].position(t, at[1], at[4]), slides[1].position(t, at[2], at[5]), at[3]]
}

/// How many taps of the window at place `step` lie in an input of this size.
fn taps_inside(t: &Terms, slide: &Slide, size: Term, step: Term) -> Term {
    if slide.padding == [0; 2] {
        return slide.length;
    }
    let start = t.sub(slide.position(t, step, index(t, 0)), index(t, slide.padding[0]));
    t.sub(t.binary(Word::Smin, t.add(start, slide.length), size), t.binary(Word::Smax, start, index(t, 0)))
}

impl Executor<'_> {
    pub(super) fn average_pool(&mut self, op: &Op, input: &Tensor, zeros: [&Tensor; 2]) -> Result<Value> {
        let (t, element, accumulator) = (self.t, input.element(), accumulator_of(op)?);
        let (slides, [_, height, width, channels]) = (slides_of(t, op, input)?, sizes_of(op, input)?);
        if element.format().is_none() && (accumulator != WORD || !matches!(element, Scalar::Integer(..=16))) {
            return Err(unmodelled(op, format!("on {element} with an accumulator of {accumulator}")));
        }
        let [before, after] = [self.zero_point(op, zeros[0])?, self.zero_point(op, zeros[1])?];
        let (padded, places) = self.slid(op, input, &slides, defined(t, t.number(element.width(), 0)))?;
        let sizes = self.declared(op, &[&places[..], &[channels]].concat())?;
        let nest = Reduction { sizes: &sizes, window: &[slides[0].length, slides[1].length] };
        let factors = &[Factor { tensor: &padded, at: &|at| source(t, &slides, at), zero: None }];
        let dot = DotProduct { nest, factors, bias: None, skips: None, accumulator, result: accumulator };
        let sums = self.dot_product(op, &dot)?;
        self.generated(op, element, &sizes, &mut |executor, at| {
            let count = t.mul(taps_inside(t, &slides[0], height, at[1]), taps_inside(t, &slides[1], width, at[2]));
            let (count, sum) = (t.slice(count, 0, 32), executor.element_at(op, &sums, at)?);
            let sum = unless(t, t.or(before.poison, after.poison), sum);
            if element.format().is_some() {
                let count = executor.converted(op, defined(t, count), [WORD, accumulator])?;
                let mean = executor.like(op, "divf", &[sum, count], accumulator)?;
                let mean = executor.converted(op, mean, [accumulator, element])?;
                return executor.with_error_of_rounding(op, mean, element);
            }
            let centred = Signal { value: t.sub(sum.value, t.mul(count, t.sext(before.value, 32))), ..sum };
            let mean = executor.integer_mean(op, centred, count)?;
            let moved = t.add(mean.value, t.sext(after.value, 32));
            Ok(computed_from(t, &[mean], saturated(t, true, moved, element.width())))
        })
    }

    pub(super) fn max_pool(&mut self, op: &Op, input: &Tensor) -> Result<Value> {
        let (t, [.., channels]) = (self.t, sizes_of::<4>(op, input)?);
        let (slides, search) = (slides_of(t, op, input)?, self.search(op, input.element(), true)?);
        let (padded, places) = self.slid(op, input, &slides, search.neutral)?;
        let sizes = self.declared(op, &[&places[..], &[channels]].concat())?;
        let nest = Reduction { sizes: &sizes, window: &[slides[0].length, slides[1].length] };
        self.extrema(op, nest, &padded, &|at| source(t, &slides, at), search)
    }
}
