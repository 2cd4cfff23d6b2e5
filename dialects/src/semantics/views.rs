//! The ops of `memref` that give another view of one buffer.

use cgra_tv_core::error::Result;
use cgra_tv_core::term::{Term, Terms};
use itertools::Itertools;

use super::memref::{mixed, words};
use super::value::{dense_strides, scalars, times};
use super::{Executor, Sort, Value, View};
use crate::arith::unsupported;
use crate::ir::{Attribute, Op};

fn groups(op: &Op) -> Option<Vec<Vec<usize>>> {
    let items = |list: &Attribute| if let Attribute::List(items) = list { Some(items.clone()) } else { None };
    let group = |list: &Attribute| items(list)?.iter().map(|axis| Some(axis.bits()? as usize)).collect();
    items(op.attribute("reassociation")?)?.iter().map(group).collect()
}

impl Executor<'_> {
    /// A view whose type promises another size or layout than it has is poison.
    pub(super) fn as_declared(&self, mut view: View, sort: &Sort, op: &Op) -> Result<View> {
        let (t, layout) = (
            self.t,
            sort.layout
                .as_ref()
                .filter(|layout| layout.sizes.len() == view.sizes.len())
                .ok_or_else(|| unsupported(op))?,
        );
        let known = |extents: &[Option<i64>]| {
            extents.iter().map(|extent| extent.map(|extent| t.number(64, extent as u64))).collect_vec()
        };
        let (strides, offset) = match &layout.strided {
            Some((strides, offset)) => (known(strides), known(&[*offset])[0]),
            None => (dense_strides(t, &view.sizes).0.into_iter().map(Some).collect(), Some(t.number(64, 0))),
        };
        let differs =
            |actual: Term, promised: Option<Term>| promised.map_or(t.truth(false), |promised| t.ne(actual, promised));
        let sizes = view.sizes.iter().zip(known(&layout.sizes)).map(|(&size, promised)| differs(size, promised));
        let steps = itertools::izip!(&view.sizes, &view.strides, strides)
            .map(|(&size, &stride, promised)| t.and(differs(stride, promised), t.not(t.equals(size, 1))));
        // Where arguments may alias, an offset counts from the start of all of them.
        let start = differs(view.offset, offset.filter(|_| view.buffer.length.is_some()));
        view.poison = t.any(sizes.chain(steps).chain([start, view.poison]));
        Ok(view)
    }

    pub(super) fn reshaped(
        &mut self,
        name: &str,
        op: &Op,
        source: &View,
        mut rest: &[Value],
        sort: &Sort,
    ) -> Result<View> {
        let (t, mut view) = (self.t, View { is_whole: false, ..source.clone() });
        view.poison = t.or(view.poison, t.any(scalars(rest).iter().map(|operand| operand.poison)));
        let mut list = |name: &str| mixed(t, op, name, &mut rest).map(|signals| words(&signals));
        match name {
            "cast" | "memory_space_cast" | "assume_alignment" => return Ok(source.clone()),
            "reinterpret_cast" if source.buffer.length.is_some() || source.is_whole => {
                (view.offset, view.sizes, view.strides) =
                    (list("static_offsets")?[0], list("static_sizes")?, list("static_strides")?);
            }
            "subview" => {
                let (offsets, sizes, steps) = (list("static_offsets")?, list("static_sizes")?, list("static_strides")?);
                let strides =
                    steps.iter().zip(&source.strides).map(|(&step, &stride)| times(t, step, stride)).collect_vec();
                let kept =
                    kept_axes(t, &op.integers("static_sizes")?, &strides, sort).ok_or_else(|| unsupported(op))?;
                view.offset = source.address(t, &offsets);
                (view.sizes, view.strides) = kept.into_iter().map(|axis| (sizes[axis], strides[axis])).unzip();
            }
            "transpose" => {
                let axis = |formula: &crate::ir::Formula| {
                    if let crate::ir::Formula::Input(axis) = formula { Some(*axis) } else { None }
                };
                let axes = op.written("permutation")?.formulas.iter().filter_map(axis);
                (view.sizes, view.strides) = axes.map(|axis| (source.sizes[axis], source.strides[axis])).unzip();
            }
            "expand_shape" => {
                view.sizes = list("static_output_shape")?;
                view.strides = vec![t.number(64, 1); view.sizes.len()];
                for (group, (&stride, &size)) in
                    groups(op).ok_or_else(|| unsupported(op))?.iter().zip(source.strides.iter().zip(&source.sizes))
                {
                    let (inner, whole) = dense_strides(t, &group.iter().map(|&axis| view.sizes[axis]).collect_vec());
                    group.iter().zip(inner).for_each(|(&axis, step)| view.strides[axis] = times(t, step, stride));
                    view.poison = t.or(view.poison, t.ne(whole, size));
                }
            }
            "collapse_shape" => {
                (view.sizes, view.strides) = Default::default();
                for group in groups(op).ok_or_else(|| unsupported(op))? {
                    let (inner, size) = dense_strides(t, &group.iter().map(|&axis| source.sizes[axis]).collect_vec());
                    let is_unit = |axis: usize| t.equals(source.sizes[axis], 1);
                    let stride = group.iter().fold(source.strides[group[0]], |outer, &axis| {
                        if t.as_number(is_unit(axis)) == Some(1) { outer } else { source.strides[axis] }
                    });
                    let gaps = group.iter().zip(inner).map(|(&axis, step)| {
                        t.and(t.not(is_unit(axis)), t.ne(source.strides[axis], times(t, step, stride)))
                    });
                    view.poison = t.or(view.poison, t.any(gaps));
                    view.sizes.push(size);
                    view.strides.push(stride);
                }
            }
            _ => return Err(unsupported(op)),
        }
        view.is_whole = source.is_whole
            && (source.offset, &source.sizes, &source.strides) == (view.offset, &view.sizes, &view.strides);
        Ok(view)
    }
}

/// The axes of a subview that its type still has. Among those of size 1, the strides tell which were dropped.
fn kept_axes(t: &Terms, sizes: &[i128], strides: &[Term], sort: &Sort) -> Option<Vec<usize>> {
    let layout = sort.layout.as_ref()?;
    let fits = |kept: &Vec<usize>, is_strict: bool| {
        let is_alike = |(position, &axis): (usize, &usize)| {
            let stride = layout.strided.as_ref().and_then(|(strides, _)| strides[position]).filter(|_| is_strict);
            sizes[axis] == layout.sizes[position].unwrap_or(i64::MIN).into()
                && stride.is_none_or(|stride| t.as_number(strides[axis]) == Some(stride as u64))
        };
        kept.iter().enumerate().all(is_alike) && (0..sizes.len()).all(|axis| kept.contains(&axis) || sizes[axis] == 1)
    };
    [true, false]
        .into_iter()
        .find_map(|is_strict| (0..sizes.len()).combinations(layout.sizes.len()).find(|kept| fits(kept, is_strict)))
}
