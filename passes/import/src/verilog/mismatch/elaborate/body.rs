//! The process that is being built, and the variables whose values are constant at that point of it.
//!
//! Those values unroll loops and evaluate constant functions.

use std::ops::Range;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Elaborator;
use super::reference::Object;
use crate::verilog::mismatch::bits::Bits;
use crate::verilog::mismatch::diagnostic::{Result, Span};
use crate::verilog::mismatch::model::{Arm, BlockKind, Id, Step, targets};
use crate::verilog::mismatch::term::{Node, Term};
use crate::verilog::mismatch::value::Value;

/// The values of wider variables are not followed.
const MAX_KNOWN_WIDTH: u64 = 1 << 16;

#[derive(Clone, PartialEq)]
struct PartlyKnown {
    value: Value,
    bits: Bits,
}

/// `None` where control cannot be.
#[derive(Clone)]
pub struct Known(Option<FxHashMap<Id, Rc<PartlyKnown>>>);

impl Default for Known {
    fn default() -> Self {
        Self(Some(FxHashMap::default()))
    }
}

impl Known {
    const UNREACHABLE: Self = Self(None);

    fn join(&mut self, other: Self) {
        match (&mut self.0, other.0) {
            (Some(own), Some(other)) => own.retain(|signal, known| other.get(signal) == Some(known)),
            (own @ None, other) => *own = other,
            (_, None) => {}
        }
    }
}

/// A block that a `return`, `break` or `continue` can leave.
struct Frame {
    kind: BlockKind,
    left_with: Known,
}

/// A subroutine that is being inlined.
pub struct Call {
    pub declared_at: Span,
    pub result: Option<Object>,
    /// All its arguments are constants, so `read_verilog` runs it in an interpreter of its own.
    pub is_constant: bool,
}

#[derive(Default)]
pub struct Body {
    pub steps: Vec<Step>,
    pub folded_away: Vec<Id>,
    known: Known,
    frames: Vec<Frame>,
    pub calls: Vec<Call>,
    /// Of the loops that are being unrolled, each with the number of calls around it.
    pub counters: Vec<(Id, usize)>,
    pub is_initial: bool,
    /// In the arm of a `?:` that is not chosen, only widths matter.
    pub is_dead: bool,
}

impl Body {
    pub fn is_in_constant_call(&self) -> bool {
        self.calls.iter().any(|call| call.is_constant)
    }

    pub fn is_reachable(&self) -> bool {
        self.known.0.is_some()
    }

    /// `term` itself, unless it reads bits whose values are known.
    pub fn propagated(&self, term: Term) -> Term {
        let known = term.as_read().and_then(|(signal, bits)| {
            let known = self.known.0.as_ref()?.get(&signal)?;
            known.bits.covers(&bits).then(|| known.value.slice(bits))
        });
        known.map_or(term.clone(), |value| Term::of(term.span, value, term.is_signed))
    }

    pub fn forget(&mut self, signal: Id) {
        self.known.0.as_mut().map(|known| known.remove(&signal));
    }

    fn learn(&mut self, signal: Id, width: u64, bits: Range<u64>, value: &Value) {
        if let Some(known) = self.known.0.as_mut().filter(|_| width <= MAX_KNOWN_WIDTH) {
            let unknown = || Rc::new(PartlyKnown { value: Value::of(0, width), bits: Bits::default() });
            let entry = Rc::make_mut(known.entry(signal).or_insert_with(unknown));
            entry.value = entry.value.spliced(bits.start, value);
            entry.bits.insert(bits);
        }
    }
}

impl Elaborator<'_> {
    /// Runs `work` outside the process that is being built, and gives its steps too.
    pub(super) fn isolated<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Vec<Step>)> {
        let outer = std::mem::take(&mut self.body);
        let result = work(self);
        let inner = std::mem::replace(&mut self.body, outer);
        Ok((result?, inner.steps))
    }

    /// The steps of `work`, which are not added to the process.
    pub(super) fn collected(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<Vec<Step>> {
        let outer = std::mem::take(&mut self.body.steps);
        let result = work(self);
        let steps = std::mem::replace(&mut self.body.steps, outer);
        result.map(|()| steps)
    }

    /// `value` has the width of `target`.
    pub(super) fn assign(&mut self, target: Term, value: Term, is_blocking: bool) -> Result<()> {
        let parts = targets(&target).ok_or_else(|| target.span.unlisted("an assignment to this"))?;
        if parts.iter().array_combinations().any(|[a, b]| a.interferes_with(b) || b.interferes_with(a)) {
            return Err(target.span.diagnostic(
                "the parts of this concatenation overlap or index each other, and tools differ on their order",
            ));
        }
        if is_blocking {
            self.remember(&target, value.value());
        }
        self.body.steps.push(Step::Assign { target, value, is_blocking });
        Ok(())
    }

    fn remember(&mut self, target: &Term, value: Option<&Value>) {
        match (&*target.node, target.as_read().zip(value)) {
            (Node::Concatenation(parts), _) => {
                let mut end = target.width;
                for part in parts {
                    self.remember(part, value.map(|value| value.slice(end - part.width..end)).as_ref());
                    end -= part.width;
                }
            }
            (_, Some(((signal, bits), value))) if value.is_two_valued() => {
                self.body.learn(signal, self.model.signals[&signal].width, bits, value);
            }
            _ => targets(target).into_iter().flatten().for_each(|part| self.body.forget(part.signal)),
        }
    }

    /// `fill` gives the steps of the arm at a position, or with `None` those for when no condition holds.
    pub(super) fn branch(
        &mut self,
        conditions: Vec<Term>,
        is_exhaustive: bool,
        mut fill: impl FnMut(&mut Self, Option<usize>) -> Result<()>,
    ) -> Result<()> {
        let certain = conditions.iter().position(|condition| condition.truth() == Some(true));
        let candidates = conditions.into_iter().enumerate().take(certain.unwrap_or(usize::MAX));
        let open: Vec<_> = candidates.filter(|(_, condition)| condition.truth().is_none()).collect();
        if open.is_empty() {
            return fill(self, certain);
        }
        let (before, mut after) = (self.body.known.clone(), Known::UNREACHABLE);
        let mut arm = |position| {
            self.body.known = before.clone();
            let steps = self.collected(|this| fill(this, position))?;
            after.join(std::mem::replace(&mut self.body.known, Known::UNREACHABLE));
            Ok(steps)
        };
        let arms = open.into_iter().map(|(position, condition)| Ok(Arm { condition, steps: arm(Some(position))? }));
        let arms = arms.collect::<Result<_>>()?;
        let otherwise = (!is_exhaustive || certain.is_some()).then(|| arm(certain)).transpose()?;
        self.body.known = after;
        let branch = Step::Branch { arms, otherwise };
        // What only guards assertions and messages has no part in the design.
        self.body.steps.extend(branch.bodies().iter().any(|body| !body.is_empty()).then_some(branch));
        Ok(())
    }

    pub(super) fn leavable(&mut self, kind: BlockKind, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let label = self.body.frames.len();
        self.body.frames.push(Frame { kind, left_with: Known::UNREACHABLE });
        let steps = self.collected(fill);
        let left_with = self.body.frames.pop().map_or(Known::UNREACHABLE, |frame| frame.left_with);
        if left_with.0.is_none() && matches!(kind, BlockKind::Loop | BlockKind::Iteration) {
            self.body.steps.extend(steps?);
        } else {
            self.body.steps.push(Step::Block { label, kind, steps: steps? });
        }
        self.body.known.join(left_with);
        Ok(())
    }

    /// Leaves the innermost block of one of these kinds.
    pub(super) fn leave(&mut self, span: Span, kinds: &[BlockKind]) -> Result<()> {
        let label = self.body.frames.iter().rposition(|frame| kinds.contains(&frame.kind));
        let label = label.ok_or_else(|| span.unlisted("this jump"))?;
        self.body.frames[label].left_with.join(std::mem::replace(&mut self.body.known, Known::UNREACHABLE));
        self.body.steps.push(Step::Leave(label));
        Ok(())
    }
}
