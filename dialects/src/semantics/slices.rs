//! Where each subview lies in its whole buffer.
//!
//! An access through a subview is then one at `offset + index * step` along each axis, as it is once the subview is folded
//! away. An address alone would leave a solver to find that out, by multiplying words.

use std::rc::Rc;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{BufferId, Side, Signal, SlicedAxis, View, defined, plus, times};
use cgra_tv_ir::term::{Term, Terms};
use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use super::Executor;
use crate::arith::{product_overflows, sum_overflows};
use crate::ir::Op;

/// What decides the addresses of a view: its buffer, its offset, and each size with its stride unless the size is 1.
type Outline = (BufferId, Term, Vec<(Term, Option<Term>)>);

struct Origin {
    whole: View,
    axes: Vec<SlicedAxis>,
    /// The guard under which the subview is known to lie inside the whole.
    literals: Vec<Term>,
}

#[derive(Default)]
pub struct Slices(FxHashMap<Outline, Rc<Origin>>);

fn outline(t: &Terms, view: &View) -> Outline {
    let axis = |(&size, &stride): (&Term, &Term)| (size, (t.as_number(size) != Some(1)).then_some(stride));
    (view.buffer.number, view.offset, view.sizes.iter().zip(&view.strides).map(axis).collect())
}

impl Executor<'_> {
    fn origin(&self, view: &View) -> Option<Rc<Origin>> {
        let origin = (!view.is_whole).then(|| self.slices.0.get(&outline(self.t, view)))??;
        self.guard.literals.starts_with(&origin.literals).then(|| origin.clone())
    }

    /// `axes` are those of `source`. Behaviour must be undefined unless `part` lies inside it.
    pub(super) fn note_slice(&mut self, source: &View, part: &View, axes: Vec<SlicedAxis>) {
        let t = self.t;
        let (whole, axes) = match self.origin(source) {
            Some(outer) => {
                let mut inner = axes.into_iter();
                let composed = |outer: &SlicedAxis| match outer.is_kept.then(|| inner.next()).flatten() {
                    Some(SlicedAxis { offset, step, is_kept }) => SlicedAxis {
                        offset: plus(t, outer.offset, times(t, offset, outer.step)),
                        step: times(t, step, outer.step),
                        is_kept,
                    },
                    None => SlicedAxis { offset: outer.offset, step: outer.step, is_kept: false },
                };
                (outer.whole.clone(), outer.axes.iter().map(composed).collect())
            }
            None if source.is_whole => (source.clone(), axes),
            None => return,
        };
        self.slices.0.insert(outline(t, part), Origin { whole, axes, literals: self.guard.literals.clone() }.into());
    }

    /// Loads, or else stores `stored`. Subscripts outside `view` must be undefined behaviour.
    pub(super) fn through_slice(
        &mut self,
        op: &Op,
        view: &View,
        subscripts: &[Signal],
        stored: Option<Signal>,
    ) -> Result<Signal> {
        let Some(origin) = self.origin(view) else { return self.access_unchecked(op, view, subscripts, stored) };
        let (t, mut own) = (self.t, subscripts.iter());
        let index = |axis: &SlicedAxis| axis.is_kept.then(|| own.next()).flatten().map(|index| index.value);
        let indices = origin.axes.iter().map(index).map(|index| index.unwrap_or(t.number(64, 0))).collect_vec();
        let subscript =
            |(axis, &index): (&SlicedAxis, &Term)| defined(t, plus(t, axis.offset, times(t, index, axis.step)));
        let in_whole = origin.axes.iter().zip(&indices).map(subscript).collect_vec();
        let signal = self.access_unchecked(op, &origin.whole, &in_whole, stored)?;
        // These follow from the bounds of the subview and of the access, and have the forms that a folded access gives them.
        // They spare the solver that proof, which isl does not need for a constant step.
        for (axis, index, subscript, &extent) in izip!(&origin.axes, indices, in_whole, &origin.whole.sizes) {
            if self.side() == Side::Earlier && (self.machine.unrolls() || !t.is_constant(axis.step)) {
                let (distance, is_far) = (times(t, index, axis.step), product_overflows(t, index, axis.step));
                for (a, b) in [(axis.offset, distance), (distance, axis.offset)] {
                    self.undefined(t.or(is_far, sum_overflows(t, a, b)), signal.value, op);
                }
                self.undefined(t.not(t.ult(subscript.value, extent)), signal.value, op);
            }
        }
        Ok(signal)
    }
}
