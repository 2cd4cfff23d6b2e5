//! What a process writes, and what it reads from outside its own run.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::verilog::mismatch::bits::Bits;
use crate::verilog::mismatch::diagnostic::{Budget, Result, Span};
use crate::verilog::mismatch::model::{BlockKind, Id, Process, Step, targets};
use crate::verilog::mismatch::term::Term;

pub struct Access {
    pub signal: Id,
    pub bits: Range<u64>,
    pub span: Span,
    /// The number of assignments before it in the process.
    pub order: usize,
    /// The outermost function or task whose body holds it.
    pub call: Option<BlockKind>,
    /// Of a write.
    pub is_blocking: bool,
}

#[derive(Default)]
pub struct Accesses {
    /// Those of bits that no blocking assignment is certain to have written before.
    pub reads: Vec<Access>,
    pub writes: Vec<Access>,
}

/// The bits that are certainly written. `None` where control cannot be.
type Written = Option<FxHashMap<Id, Bits>>;

fn join(a: Written, b: Written) -> Written {
    match (a, b) {
        (Some(a), Some(b)) => Some(
            a.into_iter().filter_map(|(signal, bits)| Some((signal, bits.intersection(b.get(&signal)?)))).collect(),
        ),
        (a, b) => a.or(b),
    }
}

struct Walk<'a> {
    budget: &'a Budget,
    found: Accesses,
    written: Written,
    /// For each label, what is written wherever its block is left.
    left_with: FxHashMap<usize, Written>,
    call: Option<BlockKind>,
}

impl Accesses {
    pub fn of(process: &Process, budget: &Budget) -> Result<Self> {
        let written = Some(FxHashMap::default());
        let mut walk = Walk { budget, found: Self::default(), written, left_with: FxHashMap::default(), call: None };
        walk.steps(&process.steps)?;
        Ok(walk.found)
    }
}

impl Walk<'_> {
    fn access(&self, signal: Id, bits: Range<u64>, span: Span, is_blocking: bool) -> Access {
        Access { signal, bits, span, order: self.found.writes.len(), call: self.call, is_blocking }
    }

    fn read(&mut self, term: &Term) -> Result<()> {
        for part in term.subterms() {
            self.budget.spend(part.span)?;
            let Some((signal, bits)) = part.as_read() else { continue };
            let written = self.written.as_ref().and_then(|written| written.get(&signal));
            for gap in written.map_or(vec![bits.clone()], |written| written.missing(&bits)) {
                self.found.reads.push(self.access(signal, gap, part.span, false));
            }
        }
        Ok(())
    }

    fn assign(&mut self, target: &Term, value: &Term, is_blocking: bool) -> Result<()> {
        let parts = targets(target).unwrap_or_default();
        self.read(value)?;
        parts.iter().flat_map(|part| &part.indices).try_for_each(|index| self.read(index))?;
        for part in parts {
            if let Some(written) = self.written.as_mut().filter(|_| is_blocking && part.indices.is_empty()) {
                written.entry(part.signal).or_default().insert(part.bits.clone());
            }
            self.found.writes.push(self.access(part.signal, part.bits, part.span, is_blocking));
        }
        Ok(())
    }

    fn steps(&mut self, steps: &[Step]) -> Result<()> {
        for step in steps {
            match step {
                Step::Assign { target, value, is_blocking } => self.assign(target, value, *is_blocking)?,
                Step::Branch { arms, .. } => {
                    arms.iter().try_for_each(|arm| self.read(&arm.condition))?;
                    let (before, mut after) = (self.written.take(), None);
                    for body in step.bodies() {
                        self.written.clone_from(&before);
                        self.steps(body)?;
                        after = join(after, self.written.take());
                    }
                    self.written = after;
                }
                Step::Block { label, kind, steps } => {
                    let outer = self.call;
                    self.call = outer.or(matches!(kind, BlockKind::Function | BlockKind::Task).then_some(*kind));
                    self.steps(steps)?;
                    self.call = outer;
                    self.written = join(self.written.take(), self.left_with.remove(label).flatten());
                }
                Step::Leave(label) => {
                    let joined = join(self.left_with.remove(label).flatten(), self.written.take());
                    self.left_with.insert(*label, joined);
                }
            }
        }
        Ok(())
    }
}
