//! Which buffers unknown code can reach. Both sides know one by its rank among those, in the order in which they escaped.

use std::rc::Rc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Buffer, Contents, Owner, Signal, View, WORLD, defined, either};
use cgra_tv_ir::term::Term;
use itertools::Itertools;

use super::calls::Passing;
use super::trace::kind_of;
use crate::ir::Op;
use crate::semantics::Executor;

#[derive(Clone)]
pub struct Escaped {
    /// All of a buffer.
    pub view: Rc<View>,
    /// The bit that is 1 where unknown code has it, and got it at this place in the order.
    when: Term,
    /// A guard under which it surely has it.
    literals: Vec<Term>,
    pub may_write: bool,
    pub is_kept: bool,
    /// Tells it from the others that were kept, since a free changes the ranks. It is poison for a buffer that unknown code has
    /// not kept before, since an old one may stand in for that. A run that is not unrolled numbers them once and for all.
    pub label: Signal,
}

/// Where a buffer stands among those that unknown code can reach.
#[derive(Clone, Copy)]
pub struct Slot {
    /// Among those of any run. It depends on the order in which a function spells the arms of a branch.
    pub position: usize,
    /// Among those of this run.
    pub rank: Term,
}

/// Whether the text suggests that the step has freed a buffer, or put one in another kind of memory.
pub fn changes_lifetimes(pair: [&Op; 2]) -> bool {
    let differ = |names: &[&str]| {
        let is_named = |op: &&Op| names.contains(&op.string("callee").unwrap_or(op.name.as_str()));
        !pair.iter().map(|function| function.all_ops().filter(is_named).count()).all_equal()
    };
    differ(&["memref.dealloc", "bufferization.dealloc", "free"])
        || differ(&["bufferization.to_buffer"])
        || differ(&["memref.alloca", "llvm.alloca"]) && differ(&["memref.alloc", "malloc", "calloc", "aligned_alloc"])
}

impl Executor<'_> {
    pub(super) fn expose_globals(&mut self) {
        let interface = self.interface;
        if !interface.globals.contains_key(WORLD) {
            return;
        }
        for global in interface.globals.values().filter(|global| !global.is_outside()) {
            if let Some(view) = global.view()
                && interface.owners[view.buffer.number] == Owner::Global
            {
                self.effects.escaped.push(Escaped {
                    view: view.clone(),
                    when: self.t.truth(true),
                    literals: Vec::new(),
                    may_write: true,
                    is_kept: true,
                    label: self.no_label(),
                });
            }
        }
    }

    /// For buffers whose life ends.
    pub(in crate::semantics) fn forget_escaped(&mut self, op: &Op, ends: impl Fn(&Buffer) -> bool) -> Result<()> {
        let ended = self.effects.escaped.extract_if(.., |escaped| ends(&escaped.view.buffer)).collect_vec();
        for escaped in ended {
            self.liveness(op, &escaped.view.buffer)?;
            // The next iteration has another buffer under the same label.
            if self.machine.outermost_loop().is_some() {
                self.announce(
                    op,
                    kind_of("the end of a kept buffer"),
                    format!("the end of {}", escaped.view.buffer.name),
                )?;
            }
        }
        Ok(())
    }

    fn no_label(&self) -> Signal {
        Signal { value: self.t.number(64, 0), poison: self.t.truth(true) }
    }

    /// After unknown code has run, in a run that is unrolled.
    pub(super) fn label_by_rank(&mut self, op: &Op) -> Result<()> {
        let (t, mut rank) = (self.t, self.t.number(64, 0));
        for position in 0..self.effects.escaped.len() {
            let Escaped { when, label, view, .. } = &self.effects.escaped[position];
            let is_reachable = t.and(*when, self.liveness(op, &view.buffer)?);
            self.effects.escaped[position].label = either(t, t.and(self.guard.holds, *when), defined(t, rank), *label);
            rank = t.add(rank, t.zext(is_reachable, 64));
        }
        Ok(())
    }

    fn liveness(&self, op: &Op, buffer: &Buffer) -> Result<Term> {
        let reason = "unknown code may keep a buffer of an earlier iteration";
        let known =
            if buffer.contents == Contents::Local { self.machine.is_live(buffer) } else { Some(self.t.truth(true)) };
        known.ok_or_else(|| Error::unmodelled(op.place(), reason))
    }

    pub(super) fn is_writable(&self, buffer: &Buffer) -> bool {
        !self.is_constant(buffer) && !self.is_read_only(buffer)
    }

    /// The views that make up a buffer.
    fn wholes(&self, buffer: &Rc<Buffer>) -> Vec<Rc<View>> {
        let own = self.interface.memrefs().filter(|(_, view)| view.buffer.number == buffer.number);
        let mut wholes = own.map(|(_, view)| view.clone()).collect_vec();
        if wholes.is_empty() {
            let mut whole = View::dense(self.t, (**buffer).clone());
            // A layout puts the elements at other addresses.
            if let Some(length) = buffer.length.filter(|_| !buffer.is_dense) {
                let strides = vec![self.t.number(64, 1)];
                whole = View { buffer: buffer.clone(), sizes: vec![length], strides, is_whole: false, ..whole };
            }
            wholes.push(whole.into());
        }
        wholes
    }

    /// Gives unknown code a buffer, and a number by which both sides know it.
    pub(super) fn escape(&mut self, op: &Op, buffer: &Rc<Buffer>, passing: Passing) -> Result<Term> {
        let (t, wholes) = (self.t, self.wholes(buffer));
        // One iteration stands for all, so it cannot tell in which of them the buffer escaped.
        let when = if self.machine.unrolls() { self.guard.holds } else { t.truth(true) };
        let may_write = passing.may_write && self.is_writable(buffer);
        let is_kept = passing.may_keep && buffer.contents != Contents::Table;
        let is_numbered = is_kept && buffer.contents != Contents::Shared && !self.machine.unrolls();
        let label = if is_numbered { defined(t, t.number(64, self.effects.labels)) } else { self.no_label() };
        let (escaped, literals) = (&mut self.effects.escaped, &self.guard.literals);
        let is_same = |known: &Escaped| known.view.buffer.number == buffer.number;
        let was_kept = escaped.iter().any(|known| is_same(known) && known.is_kept && (known.may_write || !may_write));
        if is_kept
            && !was_kept
            && self.effects.last_loop.is_some()
            && self.effects.last_loop == self.machine.outermost_loop()
        {
            return Err(Error::unmodelled(
                op.place(),
                "a buffer escapes in a loop, after other unknown code has run in it",
            ));
        }
        for view in wholes {
            let is_alike =
                |known: &Escaped| known.view == view && (known.may_write, known.is_kept) == (may_write, is_kept);
            let is_certain = |known: &Escaped| known.when == t.truth(true) || literals.starts_with(&known.literals);
            if escaped.iter().any(|known| is_alike(known) && is_certain(known)) {
                continue;
            }
            let last = escaped.pop_if(|last| is_alike(last));
            let had = t.any(escaped.iter().filter(|known| is_alike(known)).map(|known| known.when));
            let when = t.and(when, t.not(had));
            escaped.push(match last {
                Some(last) => Escaped { when: t.or(last.when, when), ..last },
                None => Escaped { view, when, literals: literals.clone(), may_write, is_kept, label },
            });
            self.effects.labels += u64::from(is_numbered);
        }
        if buffer.contents == Contents::Shared {
            return Ok(t.number(64, usize::from(buffer.number) as u64));
        }
        let mut rank = None;
        for (position, known) in self.effects.escaped.iter().enumerate().rev().filter(|(_, known)| is_same(known)) {
            let own = self.rank_among_live(op, position)?;
            rank = Some(rank.map_or(own, |other| t.ite(known.when, own, other)));
        }
        Ok(t.not(rank.unwrap_or(t.number(64, 0))))
    }

    /// How many of the escaped buffers before this position unknown code can reach. The others may differ between the sides.
    fn rank_among_live(&self, op: &Op, position: usize) -> Result<Term> {
        let t = self.t;
        self.effects.escaped[..position].iter().try_fold(t.number(64, 0), |count, escaped| {
            Ok(t.add(count, t.zext(t.and(escaped.when, self.liveness(op, &escaped.view.buffer)?), 64)))
        })
    }

    /// Runs `work` on each escaped buffer, where unknown code can reach it.
    pub(super) fn for_each_reachable(
        &mut self,
        op: &Op,
        work: &mut dyn FnMut(&mut Self, Slot, &Escaped) -> Result<()>,
    ) -> Result<()> {
        let t = self.t;
        let mut slot = Slot { position: 0, rank: t.number(64, 0) };
        for escaped in std::mem::take(&mut self.effects.escaped) {
            let is_reachable = t.and(escaped.when, self.liveness(op, &escaped.view.buffer)?);
            if is_reachable == t.truth(false) {
                continue;
            }
            let is_reachable = if is_reachable == self.guard.holds { t.truth(true) } else { is_reachable };
            self.under(self.guard.and(t, is_reachable), |executor| work(executor, slot, &escaped))?;
            self.effects.escaped.push(escaped);
            slot = Slot { position: slot.position + 1, rank: t.add(slot.rank, t.zext(is_reachable, 64)) };
        }
        Ok(())
    }
}
