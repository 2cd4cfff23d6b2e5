//! The greatest or least element of an axis or a window, and its position.
//!
//! A search among floats starts from an infinity. Under `--assume finite-extrema` it may as well start from the last finite
//! number, as upstream's lowering does.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Scalar, Signal, Tensor, Value, defined};
use cgra_tv_ir::term::Term;

use super::element::{BIT, Test, exceeds, resized, selected, unless};
use super::sums::{Reduction, Subscripts, along};
use super::{axis_of, has_case, result_element, unmodelled};
use crate::ir::Op;
use crate::semantics::Executor;

#[derive(Clone, Copy)]
pub struct Search {
    is_max: bool,
    element: Scalar,
    ignores_nan: bool,
    /// Whether it is granted that some element beats `start`.
    is_granted: bool,
    start: Signal,
    /// An element that changes nothing.
    pub neutral: Signal,
}

impl Executor<'_> {
    pub(super) fn search(&self, op: &Op, element: Scalar, is_max: bool) -> Result<Search> {
        let (t, is_float) = (self.t, element.format().is_some());
        let is_granted = is_float && self.interface.caller.has_finite_extrema;
        let ignores_nan = is_float && has_case(op, "nan_mode", "IGNORE");
        let start = if is_float {
            let infinity = self.literal(op, element, if is_max { f64::NEG_INFINITY } else { f64::INFINITY })?.value;
            t.sub(infinity, t.number_like(infinity, is_granted.into()))
        } else {
            let least = t.signed_min(element.width());
            if is_max { least } else { t.not(least) }
        };
        let start = defined(t, start);
        let neutral = if ignores_nan && !is_granted { self.literal(op, element, f64::NAN)? } else { start };
        Ok(Search { is_max, element, ignores_nan, is_granted, start, neutral })
    }

    /// `result`, which is not asked for where the search ended at `best` against the grant.
    fn as_granted(&self, search: Search, best: Signal, result: Signal) -> Signal {
        let t = self.t;
        unless(t, t.and(t.truth(search.is_granted && !self.is_later()), t.eq(best.value, search.start.value)), result)
    }

    pub(super) fn extrema(
        &mut self,
        op: &Op,
        nest: Reduction,
        input: &Tensor,
        at: Subscripts,
        search: Search,
    ) -> Result<Value> {
        let (t, Search { is_max, element, ignores_nan, start, .. }) = (self.t, search);
        let is_pool = op.name == "tosa.max_pool2d";
        // Gives the better of the two, and whether the element is a NaN that does not count.
        let compared = |executor: &mut Self, point: &[Term], best: Signal| -> Result<[Signal; 2]> {
            let next = executor.element_at(op, input, &at(point))?;
            // The order decides which of two NaNs is handed on, and each lowering has its own.
            let better =
                executor.extremum_of(op, is_max, if is_pool { [best, next] } else { [next, best] }, element)?;
            if !ignores_nan {
                return Ok([better, defined(t, t.truth(false))]);
            }
            let is_nan = executor.tested(op, Test::Unordered, [next; 2], element)?;
            Ok([selected(t, is_nan, best, better), is_nan])
        };
        // The grant excludes a window of NaNs. Only the lowering of a pool needs that.
        let found = if ignores_nan && !(is_pool && search.is_granted) {
            let mut step = |executor: &mut Self, point: &[Term], [best, has_only_nans]: [Signal; 2]| {
                let [best, is_nan] = compared(executor, point, best)?;
                Ok([best, executor.like(op, "andi", &[has_only_nans, is_nan], BIT)?])
            };
            self.swept(op, nest, [element, BIT], &mut |_, _| Ok([start, defined(t, t.truth(true))]), &mut step)?
        } else {
            let mut step =
                |executor: &mut Self, point: &[Term], [best]: [Signal; 1]| Ok([compared(executor, point, best)?[0]]);
            self.swept(op, nest, [element], &mut |_, _| Ok([start]), &mut step)?
        };
        if !ignores_nan && !search.is_granted {
            return Ok(Value::Tensor(found[0].clone()));
        }
        self.generated(op, element, nest.sizes, &mut |executor, at| {
            let best = executor.element_at(op, &found[0], at)?;
            let Some(flags) = found.get(1) else { return Ok(executor.as_granted(search, best, best)) };
            let (has_only_nans, nan) = (executor.element_at(op, flags, at)?, executor.literal(op, element, f64::NAN)?);
            let result = selected(t, has_only_nans, nan, best);
            Ok(executor.as_granted(search, selected(t, has_only_nans, start, best), result))
        })
    }

    pub(super) fn extremum_along(&mut self, op: &Op, input: &Tensor, is_max: bool) -> Result<Value> {
        if result_element(op)? != input.element() {
            return Err(unmodelled(op, format!("from {} to {}", input.element(), result_element(op)?)));
        }
        let (sizes, window, at) = along(self.t, input, axis_of(op, input)?);
        let (sizes, search) = (self.declared(op, &sizes)?, self.search(op, input.element(), is_max)?);
        self.extrema(op, Reduction { sizes: &sizes, window: &window }, input, &at, search)
    }

    /// The first of equal elements wins. A NaN is greater than every number, or less if it is ignored.
    pub(super) fn tosa_argmax(&mut self, op: &Op, input: &Tensor) -> Result<Value> {
        let (t, element, axis) = (self.t, input.element(), axis_of(op, input)?);
        let (result @ Scalar::Integer(width), mut sizes) = (result_element(op)?, input.sizes().to_vec()) else {
            return Err(unmodelled(op, "with a result that is no integer"));
        };
        let (window, search) = ([sizes.remove(axis)], self.search(op, element, true)?);
        let sizes = self.declared(op, &sizes)?;
        let may_exceed = t.as_number(exceeds(t, window[0], width)) != Some(0);
        let mut step = |executor: &mut Self, point: &[Term], [position, best]: [Signal; 2]| {
            let at = point[sizes.len()];
            let next = executor.element_at(op, input, &[&point[..axis], &[at], &point[axis..sizes.len()]].concat())?;
            let wins = if element.format().is_none() || search.ignores_nan && search.is_granted {
                executor.tested(op, Test::Greater, [next, best], element)?
            } else {
                let number = if search.ignores_nan { next } else { best };
                let is_number = executor.tested(op, Test::Ordered, [number; 2], element)?;
                let is_greater = executor.tested(op, Test::GreaterOrUnordered, [next, best], element)?;
                executor.like(op, "andi", &[is_greater, is_number], BIT)?
            };
            let own =
                unless(t, t.and(t.truth(may_exceed), exceeds(t, at, width)), defined(t, resized(t, true, at, width)));
            Ok([selected(t, wins, own, position), selected(t, wins, next, best)])
        };
        let (nest, first) =
            (Reduction { sizes: &sizes, window: &window }, [defined(t, t.number(width, 0)), search.neutral]);
        let found = self.swept(op, nest, [result, element], &mut |_, _| Ok(first), &mut step)?;
        if !search.is_granted {
            return Ok(Value::Tensor(found[0].clone()));
        }
        self.generated(op, result, &sizes, &mut |executor, at| {
            let (position, best) = (executor.element_at(op, &found[0], at)?, executor.element_at(op, &found[1], at)?);
            Ok(executor.as_granted(search, best, position))
        })
    }
}
