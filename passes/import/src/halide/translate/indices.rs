//! Subscripts, bounds and tests as affine expressions. Where one is so only piece by piece, its loop is split.

use cgra_tv_ir::affine::{Expr, Int, Span};
use cgra_tv_ir::term::recurse;

use super::{Stop, Translated, Translator};
use crate::halide::graph::{NodeId, Operation, Operator};
use crate::halide::program::MemoryId;

/// The longest loop that is taken apart into its iterations, where no one split helps.
const MAX_UNROLLED: Int = 16;
const MAX_UNROLLED_FOR_EXTENT: Int = 1024;

impl Translator<'_> {
    /// Ends a trial at an access that is sure to happen, and to leave its memory.
    pub(super) fn require_inside(&self, memory: MemoryId, position: &Expr) -> Translated<()> {
        if !self.is_trial || self.guard.is_some() || self.conditions > 0 {
            return Ok(());
        }
        let loops = &self.graph.loops;
        // The bounds of a quotient need not be reached, but its first and last values are.
        let [first, last] =
            [vec![0; loops.len()], loops.iter().map(|own| own.high).collect()].map(|at| position.at(&at));
        let reached = if position.is_linear() {
            position.span(loops)
        } else {
            Span { low: first.min(last), high: first.max(last) }
        };
        if reached.is_inside(0, self.memories[memory].size() - 1) { Ok(()) } else { Err(Stop::OutOfBounds) }
    }

    /// Whether a condition holds in all iterations of the loops, or in none.
    pub(super) fn decide(&mut self, condition: NodeId) -> Translated<Option<bool>> {
        Ok(self.affine(condition)?.and_then(|truth| truth.as_constant()).map(|truth| truth != 0))
    }

    /// `None` if it is not the same in all iterations, and cannot be made so.
    pub(super) fn loop_invariant(&mut self, id: NodeId) -> Translated<Option<Int>> {
        match self.affine(id)? {
            Some(expr) if let Some(number) = expr.as_constant() => Ok(Some(number)),
            Some(expr) => self.unroll(&expr).map(|()| None),
            None => Ok(None),
        }
    }

    /// [`Self::loop_invariant`] for the extent of a loop, which is worth taking longer loops apart for. A sliding window
    /// has such extents, since its first step computes more rows than the others.
    pub(super) fn extent(&mut self, id: NodeId) -> Translated<Option<Int>> {
        let known = self.loop_invariant(id)?;
        let (expr, loops) = (self.affine(id)?, &self.graph.loops);
        let may_matter = |level: usize| expr.as_ref().is_none_or(|expr| expr.uses(level));
        match (0..loops.len()).find(|&level| may_matter(level) && loops[level].count() <= MAX_UNROLLED_FOR_EXTENT) {
            Some(level) if known.is_none() => Err(Stop::Split { level, at: 1 }),
            _ => Ok(known),
        }
    }

    /// `None` if it depends on data, or is too irregular.
    pub(super) fn affine(&mut self, id: NodeId) -> Translated<Option<Expr>> {
        self.step(self.graph.token)?;
        recurse(|| match self.graph[id].operation {
            Operation::Index(_) => Ok(self.graph.as_index(id).cloned()),
            Operation::Load { .. } | Operation::Lookup { .. } | Operation::Gather { .. } => Ok(None),
            Operation::Float(..) | Operation::ToFloat(_) | Operation::ToInteger(..) => Ok(None),
            Operation::Wrap(to, value) => Ok(self.affine(value)?.filter(|expr| to.holds(expr.span(&self.graph.loops)))),
            Operation::Select(condition, if_set, if_clear) => match self.decide(condition)? {
                Some(holds) => self.affine(if holds { if_set } else { if_clear }),
                None => Ok(None),
            },
            Operation::Abs(value) => match self.affine(value)? {
                Some(expr) => Ok(self.sign_test(&expr)?.map(|holds| if holds { expr } else { -&expr })),
                None => Ok(None),
            },
            Operation::Binary(operator, a, b) => match (self.affine(a)?, self.affine(b)?) {
                (Some(a), Some(b)) => self.combined(operator, a, b),
                _ => Ok(None),
            },
        })
    }

    fn combined(&mut self, operator: Operator, a: Expr, b: Expr) -> Translated<Option<Expr>> {
        let truth = |holds: bool| Expr::from(Int::from(holds));
        Ok(match (operator, a.as_constant().zip(b.as_constant())) {
            (Operator::Min, _) => self.sign_test(&(&a - &b))?.map(|holds| if holds { b } else { a }),
            (Operator::Max, _) => self.sign_test(&(&a - &b))?.map(|holds| if holds { a } else { b }),
            (Operator::Less, _) => self.sign_test(&(a - b))?.map(|holds| truth(!holds)),
            (Operator::Equal, _) => match self.sign_test(&(&a - &b))? {
                Some(true) => self.sign_test(&(b - a))?.map(truth),
                other => other.map(truth),
            },
            (Operator::And, Some((a, b))) => Some((a & b).into()),
            (Operator::Or, Some((a, b))) => Some((a | b).into()),
            (Operator::Xor, Some((a, b))) => Some((a ^ b).into()),
            _ => self.graph.affine(operator, &a, &b),
        })
    }

    /// Whether it is at least 0 in all iterations, or in none. If neither, a loop is split where that would help.
    fn sign_test(&self, expr: &Expr) -> Translated<Option<bool>> {
        let loops = &self.graph.loops;
        let verdict = |loops: &[Span]| {
            let Span { low, high } = expr.within(loops).span(loops);
            (low >= 0 || high < 0).then_some(low >= 0)
        };
        if let known @ Some(_) = verdict(loops) {
            return Ok(known);
        }
        for level in (0..loops.len()).filter(|&level| expr.is_linear() && expr.uses(level)) {
            let is_decided = |part: Span| verdict(&[&loops[..level], &[part], &loops[level + 1..]].concat()).is_some();
            let last = loops[level].high;
            let from_first = longest(last, |count| is_decided(Span { low: 0, high: count - 1 }));
            let to_last = longest(last, |count| is_decided(Span { low: last + 1 - count, high: last }));
            if from_first + to_last > 0 {
                return Err(Stop::Split { level, at: if from_first > 0 { from_first } else { last + 1 - to_last } });
            }
        }
        self.unroll(expr).map(|()| None)
    }

    /// Peels an iteration off the outermost short loop that `expr` depends on, if there is one.
    fn unroll(&self, expr: &Expr) -> Translated<()> {
        let loops = &self.graph.loops;
        let short = (0..loops.len()).find(|&level| expr.uses(level) && loops[level].count() <= MAX_UNROLLED);
        short.map_or(Ok(()), |level| Err(Stop::Split { level, at: 1 }))
    }
}

/// The greatest count up to `most` that passes a test which all lesser ones pass too, or 0.
fn longest(most: Int, passes: impl Fn(Int) -> bool) -> Int {
    let (mut low, mut high) = (0, most);
    while low < high {
        let middle = (low + high + 1) / 2;
        (low, high) = if passes(middle) { (middle, high) } else { (low, middle - 1) };
    }
    low
}
