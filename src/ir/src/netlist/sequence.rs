//! When something happens and with which number, in closed form over a nest of loops.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::affine::{self, Expr, Int, Span};

/// The most loops in a nest, and the most iterations.
pub const MAX_LEVELS: usize = 16;
pub const MAX_ITERATIONS: Int = 1 << 32;

/// Whether these are the extents of a nest within the limits.
pub fn is_nest(extents: &[Int]) -> bool {
    let times =
        |count: Int, &extent: &Int| count.checked_mul(extent).filter(|count| (1..=MAX_ITERATIONS).contains(count));
    extents.len() <= MAX_LEVELS && extents.iter().try_fold(1, times).is_some()
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Linear {
    pub first: Int,
    pub strides: Vec<Int>,
}

impl Linear {
    /// `expr` is linear in the first `levels` indices.
    pub fn from_expr(expr: &Expr, levels: usize) -> Self {
        assert!(expr.is_linear());
        Self { first: expr.offset(), strides: (0..levels).map(|level| expr.coefficient(level)).collect() }
    }

    pub fn of(&self, iteration: &[Expr]) -> Expr {
        Expr::weighted(&self.strides, iteration) + self.first
    }

    pub fn expr(&self) -> Expr {
        self.of(&Expr::indices(self.strides.len()))
    }

    pub fn at(&self, iteration: &[Int]) -> Int {
        self.strides.iter().zip(iteration).fold(self.first, |sum, (stride, index)| sum + stride * index)
    }
}

/// Loops are listed from the outermost.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sequence {
    pub extents: Vec<Int>,
    pub cycle: Linear,
    /// An address, a position in an array, or a number for a PE.
    pub value: Linear,
}

impl Sequence {
    pub fn new(extents: &[Int], cycle: &Expr, value: &Expr) -> Self {
        let [cycle, value] = [cycle, value].map(|expr| Linear::from_expr(expr, extents.len()));
        Self { extents: extents.to_vec(), cycle, value }
    }

    pub fn is_well_formed(&self) -> bool {
        let fits = |linear: &Linear| {
            let mut numbers = linear.strides.iter().chain([&linear.first]);
            linear.strides.len() == self.extents.len()
                && numbers.all(|number| (-affine::MAX_MAGNITUDE..=affine::MAX_MAGNITUDE).contains(number))
                && linear.expr().fits(&affine::spans(&self.extents))
        };
        is_nest(&self.extents) && fits(&self.cycle) && fits(&self.value)
    }

    pub fn cycles(&self) -> Span {
        self.cycle.expr().span(&affine::spans(&self.extents))
    }

    pub fn values(&self) -> Span {
        self.value.expr().span(&affine::spans(&self.extents))
    }

    pub fn delayed(&self, cycles: Int) -> Self {
        Self { cycle: Linear { first: self.cycle.first + cycles, ..self.cycle.clone() }, ..self.clone() }
    }

    /// The same events, with the fewest loops. Sequences of the same events are then equal.
    pub fn normalised(&self) -> Self {
        let levels = itertools::izip!(&self.extents, &self.cycle.strides, &self.value.strides);
        let levels = levels.map(|(&extent, &cycles, &values)| (extent, cycles, values)).filter(|level| level.0 > 1);
        let merged =
            levels.coalesce(|outer, inner| match (outer.1, outer.2) == (inner.0 * inner.1, inner.0 * inner.2) {
                true => Ok((outer.0 * inner.0, inner.1, inner.2)),
                false => Err((outer, inner)),
            });
        let (extents, cycles, values) = merged.multiunzip();
        Self {
            extents,
            cycle: Linear { first: self.cycle.first, strides: cycles },
            value: Linear { first: self.value.first, strides: values },
        }
    }

    /// Two consecutive iterations of which the second does not come in a later cycle.
    pub fn collision(&self) -> Option<[Vec<Int>; 2]> {
        let carry_into = |level: usize| {
            let around = |inner: &dyn Fn(Int) -> Int, own: Int| {
                let rest = self.extents[level + 1..].iter().map(|&extent| inner(extent));
                std::iter::repeat_n(0, level).chain([own]).chain(rest).collect_vec()
            };
            [around(&|extent| extent - 1, 0), around(&|_| 0, 1)]
        };
        let carries = (0..self.extents.len()).rev().filter(|&level| self.extents[level] > 1).map(carry_into);
        carries.into_iter().find(|[before, after]| self.cycle.at(after) <= self.cycle.at(before))
    }

    /// The last iteration up to `cycle`. There is no collision.
    pub fn latest(&self, cycle: Int) -> Option<Vec<Int>> {
        let mut rest = Some(cycle - self.cycle.first).filter(|&rest| rest >= 0)?;
        let index = |(&extent, &stride): (&Int, &Int)| {
            let index = if extent == 1 { 0 } else { (rest / stride).min(extent - 1) };
            rest -= index * stride;
            index
        };
        Some(self.extents.iter().zip(&self.cycle.strides).map(index).collect())
    }

    /// The iteration in exactly this cycle. There is no collision.
    pub fn in_cycle(&self, cycle: Int) -> Option<Vec<Int>> {
        self.latest(cycle).filter(|iteration| self.cycle.at(iteration) == cycle)
    }

    /// The first iteration from `cycle` on, or else the last. There is no collision.
    pub fn pending(&self, cycle: Int) -> Vec<Int> {
        let Some(past) = self.latest(cycle - 1) else { return vec![0; self.extents.len()] };
        let mut next = past.clone();
        if affine::advance(&self.extents, &mut next) { next } else { past }
    }

    /// The iteration in `cycle`, which ranges over `outer`, and the conditions for there being one.
    /// There is no collision.
    pub fn solve(&self, cycle: &Expr, outer: &[Span]) -> (Vec<Expr>, Vec<Expr>) {
        let (ranges, open) = (affine::spans(&self.extents), vec![None; self.extents.len()]);
        let inverse = affine::invert(&[self.cycle.expr()], &ranges, std::slice::from_ref(cycle), open, outer);
        let inverse = inverse.expect("rising cycles are a mixed radix");
        (inverse.iteration.into_iter().map(|index| index.expect("every loop takes time")).collect(), inverse.conditions)
    }

    /// The iteration whose value is `value`, if there is one. The outer `None` is for values that may repeat.
    pub fn with_value(&self, value: Int) -> Option<Option<Vec<Int>>> {
        let (ranges, open) = (affine::spans(&self.extents), vec![None; self.extents.len()]);
        let inverse = affine::invert(&[self.value.expr()], &ranges, &[value.into()], open, &[])?;
        let iteration: Vec<Int> =
            inverse.iteration.iter().map(|index| index.as_ref()?.as_constant()).collect::<Option<_>>()?;
        Some(inverse.conditions.is_empty().then_some(iteration))
    }

    pub fn firings(&self) -> Firings<'_> {
        Firings::new(self, Some(vec![0; self.extents.len()]), 1)
    }

    /// The firings up to `cycle`, from the latest back. There is no collision.
    pub fn past(&self, cycle: Int) -> Firings<'_> {
        Firings::new(self, self.latest(cycle), -1)
    }
}

/// The cycle and the value of one iteration after another.
pub struct Firings<'a> {
    sequence: &'a Sequence,
    iteration: Vec<Int>,
    next: Option<(Int, Int)>,
    /// 1 or -1.
    direction: Int,
}

impl<'a> Firings<'a> {
    fn new(sequence: &'a Sequence, first: Option<Vec<Int>>, direction: Int) -> Self {
        let next = first.as_ref().map(|first| (sequence.cycle.at(first), sequence.value.at(first)));
        Self { sequence, iteration: first.unwrap_or_default(), next, direction }
    }

    pub fn peek(&self) -> Option<(Int, Int)> {
        self.next
    }
}

impl Iterator for Firings<'_> {
    type Item = (Int, Int);

    fn next(&mut self) -> Option<(Int, Int)> {
        let present = self.next.take()?;
        let (mut cycle, mut value) = present;
        for (level, &extent) in self.sequence.extents.iter().enumerate().rev() {
            let advances = (0..extent).contains(&(self.iteration[level] + self.direction));
            let step = if advances { self.direction } else { -self.direction * (extent - 1) };
            self.iteration[level] += step;
            cycle += step * self.sequence.cycle.strides[level];
            value += step * self.sequence.value.strides[level];
            if advances {
                self.next = Some((cycle, value));
                break;
            }
        }
        Some(present)
    }
}
