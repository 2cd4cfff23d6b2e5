//! The ops of `memref` that give another view of one buffer.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Layout, SlicedAxis, Sort, Value, View, dense_strides, scalars, times};
use cgra_tv_ir::term::{Term, Terms};
use itertools::{Itertools, izip};

use super::Executor;
use super::memref::{mixed, words};
use crate::arith::unsupported;
use crate::ir::{Attribute, Formula, Op};

/// What a subview takes of one axis of its source.
#[derive(Clone, Copy)]
pub(super) struct Slice {
    pub offset: Term,
    pub size: Term,
    pub step: Term,
}

impl Slice {
    /// Whether it leaves an axis of `extent` elements. An empty slice may start at the end.
    pub fn is_outside(self, t: &Terms, extent: Term) -> Term {
        let Self { offset, size, step } = self;
        let zero = t.number(64, 0);
        let is_contiguous = t.as_number(step) == Some(1);
        if is_contiguous && (offset, size) == (zero, extent) {
            return t.truth(false);
        }
        let overruns = if is_contiguous {
            t.slt(t.sub(extent, offset), size)
        } else {
            let wide = |word: Term| t.sext(word, 128);
            let last = t.add(wide(offset), t.mul(t.sub(wide(size), t.number(128, 1)), wide(step)));
            let ends_outside = [t.eq(offset, extent), t.slt(last, wide(zero)), t.at_most(true, wide(extent), last)];
            t.and(t.slt(zero, size), t.any(ends_outside))
        };
        t.any([t.slt(offset, zero), t.slt(size, zero), t.slt(extent, offset), overruns])
    }
}

pub(super) fn groups(op: &Op) -> Result<Vec<Vec<usize>>> {
    let items = |list: &Attribute| if let Attribute::List(items) = list { Some(items.clone()) } else { None };
    let group = |list: &Attribute| items(list)?.iter().map(|axis| Some(axis.bits()? as usize)).collect();
    let all = op.attribute("reassociation").and_then(items);
    all.and_then(|all| all.iter().map(group).collect()).ok_or_else(|| unsupported(op))
}

/// The three lists of `subview` and `reinterpret_cast`.
pub(super) fn offsets_sizes_and_strides(t: &Terms, op: &Op, mut operands: &[Value]) -> Result<[Vec<Term>; 3]> {
    let mut list = |name: &str| mixed(t, op, name, &mut operands).map(|signals| words(&signals));
    Ok([list("static_offsets")?, list("static_sizes")?, list("static_strides")?])
}

impl Executor<'_> {
    /// A view whose type promises another size or layout than it has is poison, and a `cast` asserts that it does not.
    pub(super) fn as_declared(&mut self, mut view: View, sort: &Sort, op: &Op) -> Result<View> {
        let t = self.t;
        let layout = sort.layout.as_ref().filter(|layout| layout.sizes.len() == view.sizes.len());
        let layout = layout.ok_or_else(|| unsupported(op))?;
        let known = |extent: &Option<i64>| extent.map(|extent| t.number(64, extent as u64));
        let (strides, offset) = match &layout.strided {
            Some((strides, offset)) => (strides.iter().map(known).collect_vec(), known(offset)),
            None => (dense_strides(t, &view.sizes).0.into_iter().map(Some).collect(), Some(t.number(64, 0))),
        };
        let differs =
            |actual: Term, promised: Option<Term>| promised.map_or(t.truth(false), |promised| t.ne(actual, promised));
        // Where arguments may alias, an offset counts from the start of all of them.
        let mut is_broken = differs(view.offset, offset.filter(|_| view.buffer.length.is_some()));
        for (&size, stride, promised_size, promised_stride) in
            izip!(&view.sizes, &mut view.strides, &layout.sizes, strides)
        {
            let is_unit = t.equals(size, 1);
            let is_misplaced = t.and(differs(*stride, promised_stride), t.not(is_unit));
            is_broken = t.any([is_broken, differs(size, known(promised_size)), is_misplaced]);
            // No address depends on the stride of a unit axis, and upstream reads it off the type.
            if t.as_number(is_unit) == Some(1) {
                *stride = promised_stride.unwrap_or(*stride);
            }
        }
        if op.name == "memref.cast" {
            is_broken = self.undefined_though_pure(is_broken, view.offset, op);
        }
        view.poison = t.or(view.poison, is_broken);
        Ok(view)
    }

    pub(super) fn reshaped(&mut self, name: &str, op: &Op, source: &View, rest: &[Value], sort: &Sort) -> Result<View> {
        let (t, mut view) = (self.t, source.clone());
        let mut sliced = None;
        let is_invalid = match name {
            "cast" | "memory_space_cast" | "assume_alignment" => return Ok(view),
            "reinterpret_cast" if source.buffer.length.is_some() || source.is_whole => {
                let [offsets, sizes, strides] = offsets_sizes_and_strides(t, op, rest)?;
                (view.offset, view.sizes, view.strides) = (offsets[0], sizes, strides);
                t.truth(false)
            }
            "transpose" => {
                let axis = |formula: &Formula| if let Formula::Input(axis) = formula { Some(*axis) } else { None };
                let axes = op.written("permutation")?.formulas.iter().filter_map(axis);
                (view.sizes, view.strides) = axes.map(|axis| (source.sizes[axis], source.strides[axis])).unzip();
                t.truth(false)
            }
            "subview" => {
                let (is_outside, axes) = self.slice(op, &mut view, rest, sort)?;
                sliced = Some(axes);
                is_outside
            }
            "expand_shape" => expand(t, op, &mut view, rest)?,
            "collapse_shape" => {
                let has_gaps = collapse(t, op, &mut view)?;
                let source_sort = self.sort(&op.operands[0], op)?;
                t.and(has_gaps, t.truth(source_sort.layout.as_ref().is_some_and(|layout| layout.strided.is_some())))
            }
            _ => return Err(unsupported(op)),
        };
        let invalid_poison = self.undefined_though_pure(is_invalid, view.offset, op);
        view.poison = t.any(scalars(rest).iter().map(|operand| operand.poison).chain([view.poison, invalid_poison]));
        view.is_whole = source.is_whole
            && (source.offset, &source.sizes, &source.strides) == (view.offset, &view.sizes, &view.strides);
        // The product of dynamic sizes may wrap.
        let may_leave =
            name == "reinterpret_cast" || name == "expand_shape" && !view.sizes.iter().all(|&size| t.is_constant(size));
        view.is_inside = view.is_whole || source.is_inside && !may_leave;
        if let Some(axes) = sliced.filter(|_| invalid_poison == t.truth(false)) {
            self.note_slice(source, &view, axes);
        }
        Ok(view)
    }

    /// Makes `view` its subview. Gives whether that reaches outside it, and where it lies.
    fn slice(&mut self, op: &Op, view: &mut View, operands: &[Value], sort: &Sort) -> Result<(Term, Vec<SlicedAxis>)> {
        let t = self.t;
        let [offsets, sizes, steps] = offsets_sizes_and_strides(t, op, operands)?;
        let slices = izip!(&offsets, &sizes, &steps).map(|(&offset, &size, &step)| Slice { offset, size, step });
        let is_outside = t.any(slices.zip(&view.sizes).map(|(slice, &extent)| slice.is_outside(t, extent)));
        let static_size = |size: i128| i64::try_from(size).ok().filter(|&size| size != i64::MIN);
        let static_sizes = op.integers("static_sizes")?.into_iter().map(static_size).collect_vec();
        let source_sort = self.sort(&op.operands[0], op)?;
        let layouts = source_sort.layout.as_ref().zip(sort.layout.as_ref());
        let kept = layouts.and_then(|(source, result)| kept_axes(&static_sizes, source, result));
        let kept = kept.ok_or_else(|| unsupported(op))?;
        view.offset = view.address(t, &offsets);
        view.strides = kept.iter().map(|&axis| times(t, steps[axis], view.strides[axis])).collect();
        view.sizes = kept.iter().map(|&axis| sizes[axis]).collect();
        let axis = |axis: usize| SlicedAxis { offset: offsets[axis], step: steps[axis], is_kept: kept.contains(&axis) };
        Ok((is_outside, (0..offsets.len()).map(axis).collect()))
    }
}

/// Splits the axes of `view`. Gives whether the new sizes do not make up the old.
fn expand(t: &Terms, op: &Op, view: &mut View, mut operands: &[Value]) -> Result<Term> {
    let sizes = words(&mixed(t, op, "static_output_shape", &mut operands)?);
    let mut strides = vec![t.number(64, 1); sizes.len()];
    let mut is_invalid = t.any(sizes.iter().map(|&size| t.slt(size, t.number(64, 0))));
    for (group, &stride, &size) in izip!(groups(op)?, &view.strides, &view.sizes) {
        let (steps, product) = dense_strides(t, &group.iter().map(|&axis| sizes[axis]).collect_vec());
        for (axis, step) in group.into_iter().zip(steps) {
            strides[axis] = times(t, step, stride);
        }
        is_invalid = t.or(is_invalid, t.ne(product, size));
    }
    (view.sizes, view.strides) = (sizes, strides);
    Ok(is_invalid)
}

/// Merges the axes of `view`. Gives whether the elements of some group are not evenly spaced.
fn collapse(t: &Terms, op: &Op, view: &mut View) -> Result<Term> {
    let (sizes, strides) = (std::mem::take(&mut view.sizes), std::mem::take(&mut view.strides));
    let is_unit = |axis: usize| t.equals(sizes[axis], 1);
    let mut has_gaps = t.truth(false);
    for group in groups(op)? {
        let (steps, size) = dense_strides(t, &group.iter().map(|&axis| sizes[axis]).collect_vec());
        let innermost = group.iter().rfind(|&&axis| t.as_number(is_unit(axis)) != Some(1)).or(group.first());
        let stride = strides[*innermost.ok_or_else(|| unsupported(op))?];
        for (axis, step) in group.into_iter().zip(steps) {
            let is_misplaced = t.ne(strides[axis], times(t, step, stride));
            has_gaps = t.or(has_gaps, t.all([is_misplaced, t.not(is_unit(axis)), t.not(t.equals(size, 0))]));
        }
        view.sizes.push(size);
        view.strides.push(stride);
    }
    Ok(has_gaps)
}

/// The axes of a subview that its type still has. Only the metadata shows which of several unit axes those are.
fn kept_axes(sizes: &[Option<i64>], source: &Layout, result: &Layout) -> Option<Vec<usize>> {
    let fits = |kept: &Vec<usize>| kept.iter().map(|&axis| sizes[axis]).eq(result.sizes.iter().copied());
    // Upstream's rule does not look at the result's sizes, and may contradict them.
    Some(kept_by_strides(sizes, source, result)).filter(fits).or_else(|| kept_by_sizes(sizes, &result.sizes))
}

/// As `SubViewOp::getDroppedDims`: from the outermost on, a unit axis is dropped while its stride is more frequent in the
/// source's type than in the result's. All dynamic strides count as one.
fn kept_by_strides(sizes: &[Option<i64>], source: &Layout, result: &Layout) -> Vec<usize> {
    let (strides, wanted) = (source.strides(), result.strides().into_iter().counts());
    let mut left = strides.iter().copied().counts();
    let is_kept = |&axis: &usize| {
        let count = left.entry(strides[axis]).or_default();
        let is_dropped = sizes[axis] == Some(1) && *count > wanted.get(&strides[axis]).copied().unwrap_or(0);
        *count -= usize::from(is_dropped);
        !is_dropped
    };
    (0..sizes.len()).filter(is_kept).collect()
}

/// Of several unit axes in a row, the innermost are kept.
pub(super) fn kept_by_sizes(sizes: &[Option<i64>], mut wanted: &[Option<i64>]) -> Option<Vec<usize>> {
    let mut kept = Vec::new();
    for (axis, size) in sizes.iter().enumerate().rev() {
        if wanted.last() == Some(size) {
            wanted.split_off_last();
            kept.push(axis);
        } else if *size != Some(1) {
            return None;
        }
    }
    kept.reverse();
    wanted.is_empty().then_some(kept)
}
