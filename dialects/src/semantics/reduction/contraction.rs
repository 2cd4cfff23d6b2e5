//! `vector.contract` and `vector.outerproduct`.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Scalar, Signal, Value, lane_at, positions};
use itertools::{Itertools, izip};

use super::combiner_of;
use crate::arith::{Operation, unsupported};
use crate::ir::{Attribute, Formula, Op};
use crate::semantics::Executor;
use crate::semantics::reading::Contraction;
use crate::semantics::vector::selected;

/// For each axis of each operand, its loop.
fn loops_of_axes(op: &Op) -> Option<Vec<Vec<usize>>> {
    let level = |formula: &Formula| if let Formula::Input(level) = formula { Some(*level) } else { None };
    let levels = |map: &Attribute| match map {
        Attribute::Map(map) => map.written.formulas.iter().map(level).collect(),
        _ => None,
    };
    op.attribute("indexing_maps")?.items()?.iter().map(levels).collect()
}

/// How a product joins a total.
#[derive(Clone, Copy)]
struct Accumulation<'a> {
    combiner: &'a str,
    element: Scalar,
    is_fused: bool,
}

impl Executor<'_> {
    pub(in crate::semantics) fn contracted(
        &mut self,
        op: &Op,
        operands: &[Value],
        mask: Option<&[Signal]>,
    ) -> Result<Vec<Signal>> {
        let sorts: Vec<_> = op.operands.iter().map(|operand| self.sort(operand, op)).try_collect()?;
        let maps = loops_of_axes(op).filter(|maps| maps.len() == 3).ok_or_else(|| unsupported(op))?;
        let axes = || izip!(&maps, &sorts).flat_map(|(map, sort)| izip!(map, &sort.shape));
        let extents = axes().sorted().dedup().map(|(_, &extent)| extent).collect_vec();
        if axes().any(|(&level, extent)| extents.get(level) != Some(extent)) {
            return Err(unsupported(op));
        }
        let (element, accumulator) = (sorts[2].element, operands[2].lanes());
        let left = self.promoted(op, operands[0].lanes(), sorts[0].element, element)?;
        let right = self.promoted(op, operands[1].lanes(), sorts[1].element, element)?;
        let combiner = combiner_of(op, element)?;
        let form = if ["addf", "mulf"].contains(&combiner) { self.reading.contraction } else { Contraction::InOrder };
        let how = Accumulation { combiner, element, is_fused: form == Contraction::Fused && combiner == "addf" };
        let mut totals = match form {
            Contraction::SumFirst => {
                vec![self.implicit_start(op, combiner, element, mask.is_some())?; accumulator.len()]
            }
            _ => accumulator.iter().copied().map(Some).collect(),
        };
        for (point, at) in positions(&extents).enumerate() {
            if point % accumulator.len() == 0 {
                self.machine.step(op)?;
                self.charge(op, accumulator.len())?;
            }
            let lane = |which: usize| lane_at(&sorts[which].shape, maps[which].iter().map(|&level| at[level]));
            let (factors, total) = ([left[lane(0)], right[lane(1)]], &mut totals[lane(2)]);
            *total = Some(self.accumulated(op, how, factors, *total, mask.map(|mask| mask[point]))?);
        }
        let finish = |(total, &first): (Signal, &Signal)| match form {
            Contraction::SumFirst => self.plainly(op, combiner, &[first, total], element),
            _ => Ok(total),
        };
        totals.into_iter().flatten().zip(accumulator).map(finish).collect()
    }

    /// Its definition guarantees a fused multiply-add.
    pub(in crate::semantics) fn outer_product(
        &mut self,
        op: &Op,
        operands: &[Value],
        mask: Option<&[Signal]>,
    ) -> Result<Vec<Signal>> {
        let (element, accumulator) = (self.result_sort(op)?.element, operands.get(2).map(Value::lanes));
        if mask.is_some() && accumulator.is_none() {
            return Err(Error::unmodelled(
                op.place(),
                "a masked vector.outerproduct needs an accumulator to have a meaning",
            ));
        }
        let combiner = combiner_of(op, element)?;
        let how = Accumulation { combiner, element, is_fused: combiner == "addf" };
        let lane = |(lane, (&left, &right)): (usize, (&Signal, &Signal))| {
            self.accumulated(op, how, [left, right], accumulator.map(|all| all[lane]), mask.map(|mask| mask[lane]))
        };
        operands[0].lanes().iter().cartesian_product(operands[1].lanes()).enumerate().map(lane).collect()
    }

    /// Where the mask is not set, the total stays.
    fn accumulated(
        &mut self,
        op: &Op,
        Accumulation { combiner, element, is_fused }: Accumulation,
        factors: [Signal; 2],
        total: Option<Signal>,
        mask: Option<Signal>,
    ) -> Result<Signal> {
        let multiplier = if element.format().is_some() { "mulf" } else { "muli" };
        let Some(total) = total else { return self.plainly(op, multiplier, &factors, element) };
        let next = if is_fused {
            self.plainly(op, "fma", &[factors[0], factors[1], total], element)?
        } else {
            let product = self.plainly(op, multiplier, &factors, element)?;
            self.plainly(op, combiner, &[total, product], element)?
        };
        Ok(mask.map_or(next, |mask| selected(self.t, mask, next, total)))
    }

    /// Integers are extended by their sign.
    fn promoted(&mut self, op: &Op, lanes: &[Signal], from: Scalar, to: Scalar) -> Result<Vec<Signal>> {
        let name = match (from, to) {
            _ if from == to => return Ok(lanes.into()),
            (Scalar::Integer(narrow), Scalar::Integer(wide)) if narrow < wide => "extsi",
            (Scalar::Float(narrow), Scalar::Float(wide)) if narrow.width() < wide.width() => "extf",
            _ => {
                return Err(Error::unmodelled(
                    op.place(),
                    format!("vector.contract of {from} into {to} is not supported"),
                ));
            }
        };
        let operation = Operation { name, ..Operation::default() };
        lanes.iter().map(|&lane| Ok(self.scalar(op, &operation, &[lane], [from, to])?[0])).collect()
    }
}
