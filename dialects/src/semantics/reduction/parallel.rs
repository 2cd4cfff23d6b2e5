//! The results of `affine.parallel` and `scf.parallel`, combined in the order of the iterations.
//!
//! Any order is allowed. That is one of them, so it serves for the earlier function. The later one must have only
//! reductions for which the order makes no difference, and [`Order`] tells which those are.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Value, defined, scalars};
use cgra_tv_ir::term::{Term, recurse};
use itertools::{Itertools, izip};

use super::neutral;
use crate::arith::{Operation, unsupported};
use crate::ir::{Block, Op};
use crate::semantics::control::Range;
use crate::semantics::{Executor, fast_math_flags};

/// The op of `arith` for each `AtomicRMWKind`.
const KINDS: [&str; 16] = [
    "addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxsi", "maxui", "minimumf", "minnumf", "minsi", "minui",
    "mulf", "muli", "ori", "xori",
];

/// How much the order of a parallel loop's iterations matters to its results.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Order {
    Irrelevant,
    /// It only regroups float sums or products.
    Regroups,
    MayMatter,
}

/// Takes the totals so far, and what an iteration yields.
type Combine<'a, E> = &'a mut dyn FnMut(&mut E, Vec<Value>, Vec<Value>) -> Result<Option<Vec<Value>>>;

fn affine_kinds(op: &Op) -> Option<Vec<&'static str>> {
    op.attribute("reductions")?.items()?.iter().map(|kind| KINDS.get(kind.bits()? as usize).copied()).collect()
}

fn scf_reduce(op: &Op) -> Option<&Op> {
    op.children().last().filter(|end| end.name == "scf.reduce")
}

/// The op of `arith` that a region of `scf.reduce` applies to its two arguments, if it is no more than that.
fn only_combiner(block: &Block) -> Option<&str> {
    let [combiner, end] = &block.ops[..] else { return None };
    let numbers = |values: &[crate::ir::Value]| values.iter().map(|value| value.number).sorted().collect_vec();
    let is_plain =
        Operation::of(combiner, "").never_wraps.is_empty() && fast_math_flags(combiner).all(|flag| flag == "reassoc");
    let takes_both =
        block.arguments.iter().map(|(argument, _)| argument.number).sorted().eq(numbers(&combiner.operands));
    let is_returned = numbers(&combiner.results) == numbers(&end.operands);
    combiner.name.strip_prefix("arith.").filter(|_| is_plain && takes_both && is_returned)
}

impl Order {
    pub fn of(op: &Op) -> Self {
        let of_combiner = |name: Option<&str>| match name {
            Some("addf" | "mulf") => Self::Regroups,
            Some(name) if name != "assign" && KINDS.contains(&name) => Self::Irrelevant,
            _ => Self::MayMatter,
        };
        let worst = match op.name.as_str() {
            "affine.parallel" => affine_kinds(op).into_iter().flatten().map(Some).map(of_combiner).max(),
            "scf.parallel" => {
                scf_reduce(op).into_iter().flat_map(|end| &end.blocks).map(only_combiner).map(of_combiner).max()
            }
            _ => None,
        };
        worst.unwrap_or(Self::Irrelevant)
    }
}

impl Executor<'_> {
    pub(in crate::semantics) fn affine_parallel(&mut self, op: &Op, ranges: &[[Term; 3]]) -> Result<Vec<Value>> {
        let (t, kinds) = (self.t, affine_kinds(op).ok_or_else(|| unsupported(op))?);
        let (mut first, mut elements) = (Vec::new(), Vec::new());
        for (&kind, result) in izip!(&kinds, &op.results) {
            let sort = self.sort(result, op)?;
            let start =
                if kind == "addf" { Some(t.number(sort.element.width(), 0)) } else { neutral(t, kind, sort.element) };
            let Some(start) = start.filter(|_| kind != "assign" && sort.layout.is_none()) else {
                let reason =
                    format!("the reduction {kind} of {} in affine.parallel is not supported", result.value_type);
                return Err(Error::unmodelled(op.place(), reason));
            };
            first.push(Value::Data(vec![defined(t, start); sort.lanes()].into()));
            elements.push(sort.element);
        }
        self.reduced_in_order(op, ranges, &first, &mut |executor, totals, yielded| {
            let combine = |(kind, &element, total, own): (&&str, _, Value, Value)| {
                let lanes =
                    izip!(total.lanes(), own.lanes()).map(|(&a, &b)| executor.plainly(op, kind, &[a, b], element));
                lanes.collect::<Result<_>>().map(Value::Data)
            };
            izip!(&kinds, &elements, totals, yielded).map(combine).collect::<Result<_>>().map(Some)
        })
    }

    pub(in crate::semantics) fn scf_parallel_reduction(&mut self, op: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        let (bounds, first) = operands.split_at(operands.len() - op.results.len());
        let bounds = scalars(bounds).into_iter().map(|bound| self.steering(bound, op)).collect_vec();
        let (rank, reduce) = (bounds.len() / 3, scf_reduce(op).ok_or_else(|| unsupported(op))?);
        let ranges = (0..rank).map(|axis| [0, 1, 2].map(|part| bounds[part * rank + axis])).collect_vec();
        self.reduced_in_order(op, &ranges, first, &mut |executor, totals, yielded| {
            let combine = |(region, (total, own))| executor.region(reduce, region, vec![total, own]);
            let combined: Option<Vec<_>> = izip!(totals, yielded).enumerate().map(combine).collect::<Result<_>>()?;
            Ok(combined.map(|all| all.concat()))
        })
    }

    fn reduced_in_order(
        &mut self,
        op: &Op,
        ranges: &[[Term; 3]],
        first: &[Value],
        combine: Combine<Self>,
    ) -> Result<Vec<Value>> {
        if Order::of(op) != Order::Irrelevant {
            self.finish.nondeterministic = self.t.or(self.finish.nondeterministic, self.guard.holds);
        }
        Ok(self.reducing_nest(op, ranges, Vec::new(), first.into(), combine)?.unwrap_or_default())
    }

    /// `None` if control does not get through.
    fn reducing_nest(
        &mut self,
        op: &Op,
        ranges: &[[Term; 3]],
        indices: Vec<Value>,
        totals: Vec<Value>,
        combine: Combine<Self>,
    ) -> Result<Option<Vec<Value>>> {
        let Some((&[low, high, step], inner)) = ranges.split_first() else {
            let yielded = self.region(op, 0, indices)?;
            return match yielded {
                Some(yielded) => combine(self, totals, yielded),
                None => Ok(totals.is_empty().then_some(totals)),
            };
        };
        let last =
            self.counted(op, Range { low, high, step, is_signed: true }, &totals, &mut |executor, mut values| {
                let totals = values.split_off(1);
                recurse(|| executor.reducing_nest(op, inner, [&indices[..], &values].concat(), totals, combine))
            })?;
        Ok((last.len() == totals.len()).then_some(last))
    }
}
