//! The ops that only move elements.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Signal, Tensor, Value, View, defined, plus, times};
use cgra_tv_ir::term::{Op as Word, Term};
use itertools::{Itertools, izip};

use super::element::{BIT, unless};
use super::{axis_of, bounded, index, numbers_of, replaced, result_element, sizes_of, unmodelled};
use crate::ir::Op;
use crate::semantics::Executor;

/// In a shape, the size that follows from the others.
const INFERRED: i64 = -1;

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

fn require_one_element_type(op: &Op, inputs: &[&Tensor]) -> Result<()> {
    let result = result_element(op)?;
    match inputs.iter().find(|input| input.element() != result) {
        Some(other) => Err(unmodelled(op, format!("from {} to {result}", other.element()))),
        None => Ok(()),
    }
}

impl Executor<'_> {
    /// The result of these sizes that has at each point the element of `input` at `source(point)`.
    fn gathered_from(
        &mut self,
        op: &Op,
        input: &Tensor,
        sizes: &[Term],
        source: impl Fn(&[Term]) -> Vec<Term>,
    ) -> Result<Value> {
        require_one_element_type(op, &[input])?;
        let sizes = self.declared(op, sizes)?;
        self.generated(op, input.element(), &sizes, &mut |executor, point| {
            executor.element_at(op, input, &source(point))
        })
    }

    fn paste(&mut self, op: &Op, input: &Tensor, draft: &View, corner: &[Term]) -> Result<()> {
        let t = self.t;
        self.for_each_point(op, input.sizes(), &mut |executor, point| {
            let element = executor.element_at(op, input, point)?;
            let moved = izip!(point, corner).map(|(&at, &start)| plus(t, at, start)).collect_vec();
            executor.write_draft(op, draft, &moved, element)
        })
    }

    pub(super) fn tosa_reshape(&mut self, op: &Op, input: &Tensor, shape: &[i64]) -> Result<Value> {
        require_one_element_type(op, &[input])?;
        let t = self.t;
        let (known, dynamic): (Vec<Term>, Vec<Term>) = input.sizes().iter().partition(|&&size| t.is_constant(size));
        let had = known.iter().try_fold(1_u64, |count, &size| count.checked_mul(t.as_number(size)?));
        let mut stated = shape.iter().filter(|&&size| size != INFERRED);
        let wanted =
            stated.try_fold(1_u64, |count, &size| count.checked_mul(size.try_into().ok().filter(|&size| size > 0)?));
        let inferred = shape.iter().filter(|&&size| size == INFERRED).count();
        let Some((had, wanted)) = had.zip(wanted).filter(|_| inferred <= 1) else {
            return Err(unmodelled(op, format!("to the shape {shape:?}")));
        };
        // With the common factor cancelled, a batch size stays the term that it was.
        let common = greatest_common_divisor(had, wanted);
        let count = dynamic.into_iter().fold(t.number(64, had / common), |count, size| times(t, count, size));
        let divisor = t.number(64, wanted / common);
        let rest = if wanted == common { count } else { t.binary(Word::Udiv, count, divisor) };
        self.error_if(op, t.ne(count, if inferred == 0 { divisor } else { times(t, rest, divisor) }), count);
        let sizes = shape.iter().map(|&size| if size == INFERRED { rest } else { index(t, size) }).collect_vec();
        let sizes = self.declared(op, &sizes)?;
        self.reshaped_to(op, &input.clone().into(), sizes)
    }

    pub(super) fn tosa_transpose(&mut self, op: &Op, input: &Tensor) -> Result<Value> {
        let rank = input.sizes().len();
        let axes = numbers_of(op, "perms", rank, 0)?.into_iter().map(|axis| axis as usize).collect_vec();
        if !axes.iter().copied().sorted().eq(0..rank) {
            return Err(unmodelled(op, format!("with the perms {axes:?}")));
        }
        require_one_element_type(op, &[input])?;
        let sizes = self.declared(op, &axes.iter().map(|&axis| input.sizes()[axis]).collect_vec())?;
        if let Some(folded) = self.folded_transpose(op, input, &axes)? {
            return Ok(folded);
        }
        let inverse = (0..rank).sorted_by_key(|&position| axes[position]).collect_vec();
        self.gathered_from(op, input, &sizes, |point| inverse.iter().map(|&position| point[position]).collect())
    }

    pub(super) fn tosa_concat(&mut self, op: &Op, axis: usize, inputs: &[&Tensor]) -> Result<Value> {
        require_one_element_type(op, inputs)?;
        let (t, mut sizes) = (self.t, inputs[0].sizes().to_vec());
        let mut starts = vec![index(t, 0)];
        for input in &inputs[1..] {
            if input.sizes().len() != sizes.len() {
                return Err(unmodelled(op, "on operands of different ranks"));
            }
            starts.push(sizes[axis]);
            for (position, (size, &own)) in izip!(&mut sizes, input.sizes()).enumerate() {
                *size = if position == axis { plus(t, *size, own) } else { self.common_size(op, *size, own) };
            }
        }
        let sizes = self.declared(op, &sizes)?;
        let (draft, origin) = (self.draft(op, inputs[0].element(), &sizes)?, vec![index(t, 0); sizes.len()]);
        for (input, start) in izip!(inputs, starts) {
            self.paste(op, input, &draft, &replaced(&origin, axis, start))?;
        }
        Ok(self.finished(draft))
    }

    pub(super) fn tosa_pad(&mut self, op: &Op, input: &Tensor, padding: &[i64], filling: &Tensor) -> Result<Value> {
        require_one_element_type(op, &[input, filling])?;
        let t = self.t;
        let padding = bounded(op, "padding", padding.into(), 2 * input.sizes().len(), 0)?;
        let margins = padding.iter().tuples().map(|(&low, &high)| [index(t, low), index(t, high)]).collect_vec();
        let filling = self.only_element(op, filling)?;
        let sizes = izip!(input.sizes(), &margins).map(|(&size, &[low, high])| plus(t, size, t.add(low, high)));
        let sizes = self.declared(op, &sizes.collect_vec())?;
        self.bordered(op, input, &margins.iter().map(|&[low, _]| low).collect_vec(), &sizes, filling)
    }

    /// A tensor of these sizes that has `input` at `corner`, and `filling` around it.
    pub(super) fn bordered(
        &mut self,
        op: &Op,
        input: &Tensor,
        corner: &[Term],
        sizes: &[Term],
        filling: Signal,
    ) -> Result<Value> {
        if sizes == input.sizes() {
            return Ok(Value::Tensor(input.clone().into()));
        }
        let draft = self.draft(op, input.element(), sizes)?;
        self.for_each_point(op, sizes, &mut |executor, point| executor.write_draft(op, &draft, point, filling))?;
        self.paste(op, input, &draft, corner)?;
        Ok(self.finished(draft))
    }

    pub(super) fn tosa_slice(&mut self, op: &Op, input: &Tensor, start: &[i64], size: &[i64]) -> Result<Value> {
        let (t, rank) = (self.t, input.sizes().len());
        let corner =
            bounded(op, "start", start.into(), rank, 0)?.into_iter().map(|start| index(t, start)).collect_vec();
        let mut sizes = Vec::new();
        for (&whole, &start, size) in izip!(input.sizes(), &corner, bounded(op, "size", size.into(), rank, INFERRED)?) {
            let end = t.add(start, index(t, size.max(0)));
            self.error_if(op, t.ult(whole, end), whole);
            sizes.push(if size == INFERRED { plus(t, whole, t.neg(start)) } else { index(t, size) });
        }
        self.gathered_from(op, input, &sizes, |point| {
            izip!(point, &corner).map(|(&at, &start)| plus(t, at, start)).collect()
        })
    }

    pub(super) fn tosa_tile(&mut self, op: &Op, input: &Tensor, multiples: &[i64]) -> Result<Value> {
        let (t, multiples) = (self.t, bounded(op, "multiples", multiples.into(), input.sizes().len(), 1)?);
        let sizes =
            izip!(input.sizes(), &multiples).map(|(&size, &count)| times(t, size, index(t, count))).collect_vec();
        let source =
            |(&at, &size, &count): (&Term, &Term, &i64)| if count == 1 { at } else { t.binary(Word::Urem, at, size) };
        self.gathered_from(op, input, &sizes, |point| izip!(point, input.sizes(), &multiples).map(source).collect())
    }

    pub(super) fn tosa_reverse(&mut self, op: &Op, input: &Tensor) -> Result<Value> {
        let (t, axis) = (self.t, axis_of(op, input)?);
        let last = t.sub(input.sizes()[axis], index(t, 1));
        self.gathered_from(op, input, input.sizes(), |point| replaced(point, axis, t.sub(last, point[axis])))
    }

    /// `point`, with its middle index taken from `indices`.
    fn indirect(&mut self, op: &Op, indices: &Tensor, point: &[Term]) -> Result<Vec<Term>> {
        let chosen = self.element_at(op, indices, &point[..2])?;
        let chosen = self.steering(chosen, op);
        Ok(replaced(point, 1, self.t.sext(chosen, 64)))
    }

    pub(super) fn tosa_gather(&mut self, op: &Op, values: &Tensor, indices: &Tensor) -> Result<Value> {
        require_one_element_type(op, &[values])?;
        let ([batches, _, channels], [own_batches, count]) = (sizes_of(op, values)?, sizes_of(op, indices)?);
        let batches = self.common_size(op, batches, own_batches);
        let sizes = self.declared(op, &[batches, count, channels])?;
        self.generated(op, values.element(), &sizes, &mut |executor, point| {
            let source = executor.indirect(op, indices, point)?;
            executor.element_at(op, values, &source)
        })
    }

    /// An element that is written twice is poison.
    pub(super) fn tosa_scatter(&mut self, op: &Op, values: &Tensor, indices: &Tensor, input: &Tensor) -> Result<Value> {
        require_one_element_type(op, &[values, input])?;
        let (t, [batches, _, channels]) = (self.t, sizes_of(op, values)?);
        let ([index_batches, count], sizes) = (sizes_of(op, indices)?, sizes_of::<3>(op, input)?);
        for (size, own) in izip!([batches, batches, count, channels], [index_batches, sizes[0], sizes[1], sizes[2]]) {
            self.common_size(op, size, own);
        }
        let whole = self.declared(op, values.sizes())?;
        let (draft, written) = (self.draft_from(op, 0, values)?, self.draft(op, BIT, &whole)?);
        let [no, yes] = [false, true].map(|bit| defined(t, t.truth(bit)));
        self.for_each_point(op, &whole, &mut |executor, point| executor.write_draft(op, &written, point, no))?;
        self.for_each_point(op, &sizes, &mut |executor, point| {
            let (target, element) = (executor.indirect(op, indices, point)?, executor.element_at(op, input, point)?);
            let is_repeated = executor.read_draft(op, &written, &target)?.value;
            executor.write_draft(op, &draft, &target, unless(t, is_repeated, element))?;
            executor.write_draft(op, &written, &target, yes)
        })?;
        Ok(self.finished(draft))
    }
}
