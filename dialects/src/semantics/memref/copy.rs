//! `memref.copy`, which is a loop nest unless its two sides overlap.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{View, plus, scalars, times};
use cgra_tv_ir::term::{Op as Word, Term, Terms};
use itertools::Itertools;

use crate::ir::Op;
use crate::semantics::Executor;
use crate::semantics::tensor::unsupported_form;

/// A bit that is 1 only where two views of one buffer have no element in common: one ends before the other starts, in
/// the buffer or in each stretch as long as some stride.
fn are_disjoint(t: &Terms, views: [&View; 2]) -> Term {
    let [zero, one] = [0, 1].map(|number| t.number(64, number));
    let strides = || views.iter().flat_map(|view| view.strides.iter().copied());
    let reach = |view: &View, period: Option<u64>| {
        let repeats = |stride: Term| {
            t.as_number(stride).zip(period).is_some_and(|(stride, period)| stride.is_multiple_of(period))
        };
        let axes = view.sizes.iter().zip(&view.strides).filter(|&(_, &stride)| !repeats(stride));
        axes.fold(one, |reach, (&size, &stride)| plus(t, reach, times(t, t.sub(size, one), stride)))
    };
    let ends_before = |[low, high]: [&View; 2]| {
        let distance = t.sub(high.offset, low.offset);
        let periods = strides().filter_map(|stride| t.as_number(stride)).filter(|&period| period > 1).unique();
        let in_stretch = periods.map(|period| {
            let (length, [below, above]) = (t.number(64, period), [low, high].map(|view| reach(view, Some(period))));
            let gap = t.binary(Word::Urem, distance, length);
            t.all([
                t.at_most(true, zero, distance),
                t.at_most(true, below, gap),
                t.at_most(true, t.add(gap, above), length),
            ])
        });
        t.any(in_stretch.chain([t.at_most(true, reach(low, None), distance)]))
    };
    let is_empty = t.any(views[0].sizes.iter().map(|&size| t.eq(size, zero)));
    let ascends = t.all(strides().map(|stride| t.at_most(true, zero, stride)));
    t.or(is_empty, t.and(ascends, t.or(ends_before(views), ends_before([views[1], views[0]]))))
}

impl Executor<'_> {
    /// Those below `sizes`, in row-major order.
    pub(in crate::semantics) fn copy_elements(
        &mut self,
        op: &Op,
        sizes: &[Term],
        from: &View,
        to: &View,
    ) -> Result<()> {
        let t = self.t;
        let ranges = sizes.iter().map(|&size| [t.number(64, 0), size, t.number(64, 1)]).collect_vec();
        self.nest(op, &ranges, &[], &mut |executor, indices| {
            executor.machine.step(op)?;
            let loaded = executor.access(op, from, &scalars(&indices), None)?;
            executor.access(op, to, &scalars(&indices), Some(loaded)).map(|_| Some(Vec::new()))
        })
        .map(drop)
    }

    pub(super) fn copy(&mut self, op: &Op, from: &View, to: &View) -> Result<()> {
        let t = self.t;
        if from == to {
            return Ok(());
        } else if from.sizes.len() != to.sizes.len() {
            return Err(unsupported_form(op, "between two ranks"));
        }
        from.sizes.iter().zip(&to.sizes).for_each(|(&a, &b)| self.undefined(t.ne(a, b), a, op));
        let pairs = self.candidates(&from.buffer).into_iter().cartesian_product(self.candidates(&to.buffer));
        let mut may_overlap = false;
        for ((is_source, source), (is_target, target)) in pairs {
            if source.number != target.number {
                may_overlap |= self.interface.may_share(&source, &target);
                continue;
            }
            let strides = from.strides.iter().zip(&to.strides).map(|(&a, &b)| t.eq(a, b));
            let are_same = t.all(strides.chain([t.eq(from.offset, to.offset)]));
            let meet = t.all([is_source, is_target, t.not(t.or(are_same, are_disjoint(t, [from, to])))]);
            if t.as_number(meet) == Some(0) {
                continue;
            } else if self.machine.unrolls() {
                return Err(unsupported_form(op, "between views of one buffer that may overlap"));
            }
            // A proof must show that they never do, or else that both sides make the same copy.
            self.machine.stored_outside(&self.guard, &target, meet);
            may_overlap = true;
        }
        if may_overlap {
            self.machine.copy_may_overlap(&self.guard);
        }
        self.copy_elements(op, &from.sizes, from, to)?;
        if may_overlap {
            self.machine.copy_may_overlap(&self.guard);
        }
        Ok(())
    }
}
