//! A whole run as terms, with its loops unrolled as far as a bound.

use std::rc::Rc;
use std::time::Instant;

use cgra_tv_dialects::arith::Signal;
use cgra_tv_dialects::ir::Op;
use cgra_tv_dialects::semantics::{Buffer, Cell, Contents, Guard, Machine, defined, either};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::term::{Term, Terms};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::memory::{Address, FirstContents, Stores};
use super::runs::Effort;
use super::sequence::Sequence;

const MAX_DEPTH: usize = 2000;
const STEPS_BETWEEN_LOOKS: usize = 64;
pub const OUT_OF_TIME: &str = "the time limit was reached";

pub struct Unroller<'a> {
    t: &'a Terms,
    pub first: FirstContents,
    pub stores: FxHashMap<usize, Stores>,
    /// It takes the place of `stores` for the buffers that it covers.
    pub sequence: Sequence,
    /// By the number of a shared buffer, where it is written.
    pub writes: IndexMap<usize, Term>,
    freed: FxHashMap<usize, Term>,
    /// Each place where behaviour may become undefined, in order.
    pub hazards: Vec<(Term, Place)>,
    /// Where the run was cut short.
    pub exceeds: Term,
    /// A loop that ran in one of its orders.
    pub parallel: Option<Place>,
    pub is_exhausted: bool,
    /// Each word of each value, by the value's number.
    pub words: Vec<(usize, Term)>,
    effort: Effort,
    steps: usize,
    /// The step at which the clock is next looked at.
    next_look: usize,
}

impl<'a> Unroller<'a> {
    pub fn new(t: &'a Terms, first: FirstContents, effort: Effort) -> Self {
        let (stores, sequence, writes, freed, hazards) = Default::default();
        let exceeds = t.truth(false);
        Self {
            t,
            first,
            stores,
            sequence,
            writes,
            freed,
            hazards,
            exceeds,
            parallel: None,
            is_exhausted: false,
            words: Vec::new(),
            effort,
            steps: 0,
            next_look: 0,
        }
    }

    pub fn read(&mut self, buffer: &Buffer, address: Address) -> Signal {
        let t = self.t;
        let first = || match buffer.contents {
            Contents::Shared => defined(t, self.first.at(t, buffer, address)),
            _ => Signal { value: t.number(buffer.element.width(), 0), poison: t.truth(true) },
        };
        let (signal, effort) = self.stores.entry(buffer.number).or_default().read(t, address, first);
        self.steps += effort;
        signal
    }

    /// Fails once the time is up. It costs a system call only after every few steps.
    pub fn look_at_clock(&mut self, op: &Op) -> Result<()> {
        if self.steps >= self.next_look {
            self.next_look = self.steps + STEPS_BETWEEN_LOOKS;
            self.is_exhausted |= Instant::now() > self.effort.deadline;
        }
        if self.is_exhausted { Err(Error::unmodelled(op.place(), OUT_OF_TIME)) } else { Ok(()) }
    }

    /// Using a buffer that was freed is undefined behaviour.
    pub fn touch(&mut self, guard: &Guard, buffer: &Buffer, op: &Op) {
        if let Some(&freed) = self.freed.get(&buffer.number) {
            self.undefined(guard, freed, freed, op);
        }
    }
}

impl Machine for Unroller<'_> {
    fn allocate(&mut self, _: &Rc<Buffer>) {}

    fn free(&mut self, guard: &Guard, buffer: &Buffer, op: &Op) -> Result<()> {
        self.touch(guard, buffer, op);
        let freed = self.freed.entry(buffer.number).or_insert(guard.holds);
        *freed = if *freed == guard.holds { *freed } else { self.t.or(*freed, guard.holds) };
        Ok(())
    }

    fn load(&mut self, guard: &Guard, cell: &Cell, op: &Op) -> Result<Signal> {
        if self.sequence.covers(cell.buffer) {
            return Ok(self.sequence.load(self.t, &mut self.first, cell));
        }
        self.touch(guard, cell.buffer, op);
        Ok(self.read(cell.buffer, Address::of(self.t, cell.address)))
    }

    fn store(&mut self, guard: &Guard, cell: &Cell, mut signal: Signal, op: &Op) -> Result<()> {
        if cell.buffer.contents == Contents::Shared {
            let is_written = self.writes.entry(cell.buffer.number).or_insert(guard.holds);
            *is_written = if *is_written == guard.holds { guard.holds } else { self.t.or(*is_written, guard.holds) };
        }
        if self.sequence.covers(cell.buffer) {
            self.sequence.store(self.t, guard, cell, signal);
            return Ok(());
        }
        let address = Address::of(self.t, cell.address);
        self.touch(guard, cell.buffer, op);
        if self.t.as_number(guard.holds) != Some(1) {
            signal = either(self.t, guard.holds, signal, self.read(cell.buffer, address));
        }
        self.stores.entry(cell.buffer.number).or_default().add(address, signal);
        Ok(())
    }

    fn undefined(&mut self, guard: &Guard, condition: Term, _: Term, op: &Op) {
        // What follows a cut is not what the program does.
        self.hazards.push((self.t.all([guard.holds, condition, self.t.not(self.exceeds)]), op.place().clone()));
    }

    fn name(&mut self, number: usize, word: Term) {
        self.words.push((number, word));
    }

    fn copy_may_overlap(&mut self, _: &Guard) {
        self.sequence.copy();
    }

    fn step(&mut self, op: &Op) -> Result<()> {
        self.steps += 1;
        if self.steps + self.first.effort > self.effort.max_steps {
            self.is_exhausted = true;
            return Err(Error::unmodelled(op.place(), "the loops are too long to unroll"));
        }
        self.look_at_clock(op)
    }

    fn may_repeat(&mut self, guard: &Guard, turns: usize, op: &Op) -> Result<bool> {
        if turns > MAX_DEPTH.max(self.effort.bound + 1) {
            return Err(Error::unmodelled(op.place(), format!("calls go more than {MAX_DEPTH} deep")));
        }
        let is_cut = turns > self.effort.bound && !guard.literals.is_empty();
        self.exceeds = self.t.or(self.exceeds, self.t.and(self.t.truth(is_cut), guard.holds));
        Ok(!is_cut)
    }

    fn enter(&mut self, _: &Guard, _: &[Signal], op: &Op) -> Option<Vec<Signal>> {
        if op.name.ends_with(".parallel") {
            self.parallel = Some(op.place().clone());
        }
        None
    }

    fn leave(&mut self, _: &Guard, _: &[Signal], _: &[Signal]) -> Vec<Signal> {
        unreachable!("every loop is unrolled")
    }
}
