//! The ops that give the same elements, in row-major order, under other sizes.

use std::rc::Rc;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Signal, Tensor, TensorForm, Value, dense_strides, plus, times};
use cgra_tv_ir::term::{Op as Word, Term, Terms};
use itertools::Itertools;

use super::{unsupported_form, value_of};
use crate::ir::Op;
use crate::semantics::Executor;
use crate::semantics::memref::mixed;
use crate::semantics::views::groups;

/// As in [`TensorForm::Reshaped`].
type Cuts = Vec<[usize; 2]>;

fn product(t: &Terms, sizes: &[Term]) -> Term {
    dense_strides(t, sizes).1
}

/// The row-major position of the element at `indices`.
pub fn linear(t: &Terms, indices: &[Term], sizes: &[Term]) -> Term {
    let weighted = indices.iter().zip(dense_strides(t, sizes).0).map(|(&index, stride)| times(t, index, stride));
    let counted = weighted.zip(sizes).filter(|&(_, &size)| t.as_number(size) != Some(1));
    counted.fold(t.number(64, 0), |sum, (term, _)| plus(t, sum, term))
}

/// The indices of the element at a row-major position. It divides by no unit size, and not by the outermost other one.
fn digits(t: &Terms, mut position: Term, sizes: &[Term]) -> Vec<Term> {
    let mut digits = vec![t.number(64, 0); sizes.len()];
    let axes = sizes.iter().positions(|&size| t.as_number(size) != Some(1)).collect_vec();
    if let Some((&outermost, inner)) = axes.split_first() {
        for &axis in inner.iter().rev() {
            digits[axis] = t.binary(Word::Urem, position, sizes[axis]);
            position = t.binary(Word::Udiv, position, sizes[axis]);
        }
        digits[outermost] = position;
    }
    digits
}

/// The indices in the source of a reshape, from those in its result.
pub fn regrouped(t: &Terms, cuts: &[[usize; 2]], indices: &[Term], [own, source]: [&[Term]; 2]) -> Vec<Term> {
    let group = |(&[start, from], &[end, to]): (&[usize; 2], &[usize; 2])| match own[start..end] == source[from..to] {
        true => indices[start..end].to_vec(),
        false => digits(t, linear(t, &indices[start..end], &own[start..end]), &source[from..to]),
    };
    cuts.iter().tuple_windows().flat_map(group).collect()
}

/// From the reassociation of `op`, as counts of the axes of the lower rank and of the higher.
fn cuts_of(op: &Op, higher_rank: usize) -> Result<Cuts> {
    let (groups, mut cuts) = (groups(op)?, vec![[0, 0]]);
    for group in &groups {
        let [lower, higher] = cuts[cuts.len() - 1];
        cuts.push([lower + 1, higher + group.len()]);
    }
    // A tensor without axes has no group for the unit axes of the other.
    cuts.extend(groups.is_empty().then_some([0, higher_rank]));
    Ok(cuts)
}

/// Where two shapes of as many elements part alike: before trailing axes with one static product.
fn common_cuts(t: &Terms, [own, source]: [&[Term]; 2]) -> Cuts {
    let known = |sizes: &[Term]| sizes.iter().try_fold(1, |all, &size| t.as_number(size)?.checked_mul(all));
    let mut cuts = vec![[0, 0]];
    for start in 1..own.len() {
        let count = known(&own[start..]).filter(|&count| count > 0);
        let from = (cuts[cuts.len() - 1][1] + 1..source.len())
            .find(|&from| count.is_some() && known(&source[from..]) == count);
        cuts.extend(from.map(|from| [start, from]));
    }
    cuts.into_iter().chain([[own.len(), source.len()]]).dedup().collect()
}

impl Executor<'_> {
    /// A reshape of a reshape reads the first source, so that it does not divide what it has just multiplied.
    fn reshaped_tensor(&mut self, op: &Op, source: &Rc<Tensor>, mut sizes: Vec<Term>, cuts: Cuts) -> Result<Value> {
        let (source, cuts) = match source.form() {
            splat @ TensorForm::Splat(_) => return Ok(value_of(Tensor::new(source.element(), sizes, splat.clone()))),
            TensorForm::Reshaped(first, inner) => {
                let both = cuts.iter().cartesian_product(inner).filter(|(outer, inner)| outer[1] == inner[0]);
                let mut both = both.map(|(outer, inner)| [outer[0], inner[1]]).collect_vec();
                if source.sizes().is_empty() {
                    both = vec![[0, 0], [sizes.len(), first.sizes().len()]];
                }
                (first.clone(), both)
            }
            _ => (self.shallow(op, source)?, cuts),
        };
        for (&[start, from], &[end, to]) in cuts.iter().tuple_windows() {
            if end == start + 1 && !self.t.is_constant(sizes[start]) {
                sizes[start] = product(self.t, &source.sizes()[from..to]);
            }
        }
        Ok(match sizes == source.sizes() {
            true => Value::Tensor(source),
            false => value_of(Tensor::new(source.element(), sizes, TensorForm::Reshaped(source, cuts))),
        })
    }

    /// Makes it undefined that `sizes` do not multiply to `count`.
    pub(in crate::semantics) fn require_count(&mut self, op: &Op, sizes: &[Term], count: Term) {
        let t = self.t;
        self.invalid(t.ne(product(t, sizes), count), op);
        // A product that wraps could be right by chance.
        if let Ok(&size) = sizes.iter().filter(|&&size| !t.is_constant(size)).exactly_one()
            && let Some(factor @ 2..) = sizes.iter().filter_map(|&size| t.as_number(size)).try_fold(1, u64::checked_mul)
        {
            self.invalid(t.ult(t.number(64, i64::MAX as u64 / factor), size), op);
        }
    }

    pub(super) fn collapse_shape(&mut self, op: &Op, source: &Rc<Tensor>) -> Result<Value> {
        let (t, cuts) = (self.t, cuts_of(op, source.sizes().len())?);
        let groups = cuts.iter().tuple_windows().filter(|(start, end)| start[0] < end[0]);
        let sizes = groups.map(|(start, end)| product(t, &source.sizes()[start[1]..end[1]])).collect_vec();
        let sizes = self.as_typed(op, &sizes)?;
        self.reshaped_tensor(op, source, sizes, cuts)
    }

    pub(super) fn expand_shape(&mut self, op: &Op, source: &Rc<Tensor>, mut operands: &[Value]) -> Result<Value> {
        let (t, sizes) = (self.t, mixed(self.t, op, "static_output_shape", &mut operands)?);
        self.invalid(t.any(sizes.iter().map(|size| t.or(size.poison, t.slt(size.value, t.number(64, 0))))), op);
        let sizes = self.as_typed(op, &sizes.iter().map(|size| size.value).collect_vec())?;
        let cuts = cuts_of(op, sizes.len())?.into_iter().map(|[lower, higher]| [higher, lower]).collect_vec();
        for (&[start, from], &[end, to]) in cuts.iter().tuple_windows() {
            self.require_count(op, &sizes[start..end], product(t, &source.sizes()[from..to]));
        }
        self.reshaped_tensor(op, source, sizes, cuts)
    }

    pub(super) fn reshape(&mut self, op: &Op, source: &Rc<Tensor>, shape: &Tensor) -> Result<Value> {
        let t = self.t;
        let rank = self.result_sort(op)?.layout.as_ref().map(|layout| layout.sizes.len());
        let rank = rank.ok_or_else(|| unsupported_form(op, "to an unknown rank"))?;
        let mut sizes = Vec::new();
        for axis in 0..rank {
            let size = self.element_at(op, shape, &[t.number(64, axis as u64)])?;
            let value = self.as_index(op, size.value)?;
            sizes.push(Signal { value, ..size });
        }
        let sizes = self.result_sizes(op, &sizes)?;
        self.reshaped_to(op, source, sizes)
    }

    /// Sizes that make up another number of elements are undefined behaviour.
    pub(in crate::semantics) fn reshaped_to(
        &mut self,
        op: &Op,
        source: &Rc<Tensor>,
        sizes: Vec<Term>,
    ) -> Result<Value> {
        self.require_count(op, &sizes, product(self.t, source.sizes()));
        let cuts = common_cuts(self.t, [&sizes, source.sizes()]);
        self.reshaped_tensor(op, source, sizes, cuts)
    }

    /// A size or a subscript that a tensor of integers holds. No definition says whether a narrow one has a sign, which
    /// for 32 bits matters only beyond 2^31.
    pub(in crate::semantics) fn as_index(&self, op: &Op, word: Term) -> Result<Term> {
        let t = self.t;
        match t.width(word) {
            width if width > 64 || width < 32 && t.as_number(t.sign(word)) != Some(0) => {
                Err(unsupported_form(op, &format!("with positions of {width} bits")))
            }
            _ => Ok(t.sext(word, 64)),
        }
    }
}
