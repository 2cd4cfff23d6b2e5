//! LLVM's ops that move the lanes of vectors, or reduce them.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Scalar, Signal, Value, defined, either};
use cgra_tv_ir::term::{Term, Terms};
use itertools::Itertools;

use crate::arith::{Operation, unsupported};
use crate::ir::Op;
use crate::semantics::Executor;
use crate::semantics::vector::selected;

/// The op of `arith` with which a reduction combines.
fn combiner(kind: &str) -> Option<&'static str> {
    const KINDS: &str = "add=addi mul=muli and=andi or=ori xor=xori smax=maxsi smin=minsi umax=maxui umin=minui fadd=addf \
        fmul=mulf fmax=maxnumf fmin=minnumf fmaximum=maximumf fminimum=minimumf";
    KINDS.split_whitespace().find_map(|pair| pair.strip_prefix(kind)?.strip_prefix('='))
}

/// For each lane, whether the unsigned `index` is its number; and whether it is that of none, or poison.
fn hits(t: &Terms, index: Signal, count: usize) -> (Vec<Term>, Term) {
    let wide = t.zext(index.value, t.width(index.value).max(64));
    let is_outside = t.not(t.ult(wide, t.number_like(wide, count as u64)));
    ((0..count as u64).map(|lane| t.equals(wide, lane)).collect(), t.or(index.poison, is_outside))
}

fn count(op: &Op, name: &str) -> Result<usize> {
    op.integer(name, 0..=u32::MAX.into()).map(|number| number as usize).map_err(|_| unsupported(op))
}

impl Executor<'_> {
    /// `name` is without `llvm.` and `intr.`. `None` for an op that is not of this kind.
    pub(super) fn on_lanes(&mut self, name: &str, op: &Op, operands: &[Value]) -> Result<Option<Value>> {
        let (t, lanes) = (self.t, operands.iter().map(Value::lanes).collect_vec());
        let spoilt = |lane: Signal, poison: Term| Signal { poison: t.or(lane.poison, poison), ..lane };
        let moved = match (name, &lanes[..]) {
            ("extractelement", &[all @ [first, ..], &[index]]) => {
                let (hits, is_missed) = hits(t, index, all.len());
                let found = all.iter().zip(hits).fold(*first, |other, (&lane, hit)| either(t, hit, lane, other));
                vec![spoilt(found, is_missed)]
            }
            ("insertelement", &[all, &[new], &[index]]) => {
                let (hits, is_missed) = hits(t, index, all.len());
                all.iter().zip(hits).map(|(&lane, hit)| spoilt(either(t, hit, new, lane), is_missed)).collect()
            }
            ("shufflevector", &[low @ [first, ..], high]) => {
                let (all, poison) = ([low, high].concat(), Signal { poison: t.truth(true), ..*first });
                let lane = |at: i128| usize::try_from(at).ok().and_then(|at| all.get(at)).copied().unwrap_or(poison);
                op.integers("mask")?.into_iter().map(lane).collect()
            }
            ("vector.extract", &[all]) => {
                let (first, length) = (count(op, "pos")?, self.result_sort(op)?.lanes());
                all.get(first..first + length).ok_or_else(|| unsupported(op))?.to_vec()
            }
            ("vector.insert", &[all, part]) => {
                let (first, mut all) = (count(op, "pos")?, all.to_vec());
                all.get_mut(first..first + part.len()).ok_or_else(|| unsupported(op))?.copy_from_slice(part);
                all
            }
            ("vector.interleave2", &[even, odd]) => even.iter().interleave(odd).copied().collect(),
            ("vector.deinterleave2", &[all @ [_, ..]]) => {
                let half = |first: usize| Value::Data(all.iter().skip(first).step_by(2).copied().collect());
                return Ok(Some(Value::Aggregate([half(0), half(1)].into())));
            }
            ("stepvector", []) => {
                let (sort, mut steps) = (self.result_sort(op)?, Vec::new());
                for lane in 0..sort.lanes() as u64 {
                    let step = t.number(sort.element.width(), lane);
                    steps.push(defined(t, step));
                    if t.as_number(step).is_some_and(|kept| kept != lane) {
                        return Err(unsupported(op));
                    }
                }
                steps
            }
            ("matrix.transpose", &[all]) => {
                let (rows, columns) = (count(op, "rows")?, count(op, "columns")?);
                let lanes = (0..rows).cartesian_product(0..columns).map(|(row, column)| all.get(column * rows + row));
                lanes.map(Option::<&Signal>::copied).collect::<Option<_>>().ok_or_else(|| unsupported(op))?
            }
            ("matrix.multiply", &[left, right]) => self.matrix_product(op, left, right)?,
            _ if let Some(combiner) = name.strip_prefix("vector.reduce.").and_then(combiner) => {
                vec![self.folded(op, combiner, &lanes.concat(), None)?]
            }
            (_, &[start, all, mask, &[length]])
                if let Some(combiner) = name.strip_prefix("vp.reduce.").and_then(combiner) =>
            {
                let length = t.as_number(length.value).filter(|_| length.poison == t.truth(false));
                let active = length.and_then(|length| all.get(..length as usize)).ok_or_else(|| {
                    Error::unmodelled(op.place(), format!("{} is supported only with a constant length", op.name))
                })?;
                vec![self.folded(op, combiner, &[start, active].concat(), Some(mask))?]
            }
            _ => return Ok(None),
        };
        self.charge(op, moved.len())?;
        let fits = moved.len() == self.result_sort(op)?.lanes();
        if fits { Ok(Some(Value::Data(moved.into()))) } else { Err(unsupported(op)) }
    }

    fn combined(&mut self, op: &Op, name: &str, operands: [Signal; 2], element: Scalar) -> Result<Signal> {
        Ok(self.scalar(op, &Operation { name, ..Operation::default() }, &operands, [element; 2])?[0])
    }

    /// In order. `mask` is for the lanes after the first.
    fn folded(&mut self, op: &Op, combiner: &str, lanes: &[Signal], mask: Option<&[Signal]>) -> Result<Signal> {
        let (element, (&first, rest)) =
            (self.result_sort(op)?.element, lanes.split_first().ok_or_else(|| unsupported(op))?);
        self.charge(op, lanes.len())?;
        if let (Some(format), []) = (element.format(), rest) {
            return self.passed_under_flags(op, "select", format, first).ok_or_else(|| unsupported(op));
        }
        rest.iter().enumerate().try_fold(first, |before, (position, &lane)| {
            let after = self.combined(op, combiner, [before, lane], element)?;
            Ok(mask.and_then(|mask| mask.get(position)).map_or(after, |&on| selected(self.t, on, after, before)))
        })
    }

    /// All three matrices are in column-major order.
    fn matrix_product(&mut self, op: &Op, left: &[Signal], right: &[Signal]) -> Result<Vec<Signal>> {
        let (rows, inner, columns) = (count(op, "lhs_rows")?, count(op, "lhs_columns")?, count(op, "rhs_columns")?);
        let element = self.result_sort(op)?.element;
        if element.format().is_some() {
            let reason =
                "llvm.intr.matrix.multiply of floats is not supported, since the order of its sums is not defined";
            return Err(Error::unmodelled(op.place(), reason));
        } else if (left.len(), right.len()) != (rows * inner, inner * columns) || left.is_empty() {
            return Err(unsupported(op));
        }
        let entry = |(column, row): (usize, usize)| {
            self.machine.step(op)?;
            let factors = (0..inner).map(|at| [left[at * rows + row], right[column * inner + at]]);
            let products: Vec<_> = factors.map(|factors| self.combined(op, "muli", factors, element)).try_collect()?;
            self.folded(op, "addi", &products, None)
        };
        (0..columns).cartesian_product(0..rows).map(entry).collect()
    }
}
