//! Runs a function with its loops unrolled as far as a bound, and keeps what it does as an [`Unrolled`] run.

use std::time::Instant;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{
    Address, Buffer, BufferId, Cell, Contents, FirstContents, Guard, Interface, OrderedStore, Scalar, Signal, Stop,
    StoreOrder, Trace, UnrollLimits, Unrolled, defined, either,
};
use cgra_tv_ir::term::{Term, Terms, Uninterpreted};
use cgra_tv_solve::OUT_OF_TIME;
use rustc_hash::FxHashMap;

use super::{Execution, Machine};
use crate::ir::Op;

const MAX_DEPTH: usize = 2000;
/// Responses are read like the first contents of a buffer for each width. Their numbers begin here.
const FIRST_RESPONSES: usize = 1 << 40;
const STEPS_BETWEEN_LOOKS: usize = 64;

impl Execution<'_> {
    /// Both sides of a comparison share `first`.
    pub fn unroll(
        &self,
        t: &Terms,
        interface: &Interface,
        order: &StoreOrder,
        first: &mut FirstContents,
        limits: UnrollLimits,
    ) -> std::result::Result<Unrolled, Stop> {
        let (freed, has_stored_poison, is_exhausted, steps, next_look) = Default::default();
        let run = Unrolled::new(t);
        let mut unroller =
            Unroller { t, run, first, order, limits, freed, has_stored_poison, is_exhausted, steps, next_look };
        let finish = match self.run(t, &mut unroller, interface) {
            Err(error) if unroller.is_exhausted => return Err(Stop::Exhausted(error)),
            finish => finish?,
        };
        for view in &finish.buffers {
            unroller.touch(&Guard::always(t), &view.buffer, self.function);
        }
        Ok(Unrolled { finish, ..unroller.run })
    }
}

struct Unroller<'a> {
    t: &'a Terms,
    run: Unrolled,
    first: &'a mut FirstContents,
    order: &'a StoreOrder,
    limits: UnrollLimits,
    /// For each buffer that may be freed, the bit that is 1 where it is.
    freed: FxHashMap<BufferId, Term>,
    /// Whether a buffer of `order` may hold poison by now.
    has_stored_poison: bool,
    is_exhausted: bool,
    steps: usize,
    /// The step at which the clock is next looked at, which costs a system call.
    next_look: usize,
}

/// Makes `bit` 1 under `guard` too.
fn include(t: &Terms, bit: &mut Term, guard: &Guard) {
    if *bit != guard.holds {
        *bit = t.or(*bit, guard.holds);
    }
}

impl Unroller<'_> {
    fn read(&mut self, buffer: &Buffer, address: Address) -> Signal {
        let (signal, effort) = self.run.read(self.t, self.first, buffer, address);
        self.steps += effort;
        signal
    }

    /// After each store, nothing is known of a buffer that may overlap. But it is the same on both sides as long as they
    /// have made the same stores, so it is read like the first contents of a buffer that is named by their count.
    fn read_in_order(&mut self, cell: &Cell) -> Signal {
        let (t, version) = (self.t, self.run.ordered.len() + 1);
        let value = self.first.of_version(t, cell.buffer, version, Address::of(t, cell.address));
        if !self.has_stored_poison {
            return defined(t, value);
        }
        let name = t.number(64, (usize::from(cell.buffer.number) + (version << 32)) as u64);
        Signal { value, poison: t.uninterpreted(Uninterpreted::LoadIsPoison, 1, &[name, cell.address]) }
    }

    /// Using a buffer that was freed is undefined behaviour.
    fn touch(&mut self, guard: &Guard, buffer: &Buffer, op: &Op) {
        if let Some(&freed) = self.freed.get(&buffer.number) {
            self.undefined(guard, freed, freed, op);
        }
    }
}

impl Machine for Unroller<'_> {
    fn is_live(&self, buffer: &Buffer) -> Option<Term> {
        Some(self.freed.get(&buffer.number).map_or(self.t.truth(true), |&freed| self.t.not(freed)))
    }

    fn trace(&mut self) -> Option<&mut Trace> {
        Some(&mut self.run.trace)
    }

    fn response(&mut self, key: usize, index: Term, element: Scalar) -> Option<Term> {
        let (t, number) = (self.t, BufferId::from(FIRST_RESPONSES + element.width() as usize));
        let (name, sizes, contents) = (String::new(), Vec::new(), Contents::Shared);
        let responses = Buffer { number, name, element, sizes, contents, length: None, is_dense: true };
        // An index counts steps of the run, so it fits.
        let place = t.concat(self.run.trace.length(t), t.slice(index, 0, 32));
        Some(self.first.of_version(t, &responses, key, Address::of(t, place)))
    }

    fn free(&mut self, guard: &Guard, buffer: &Buffer, op: &Op) -> Result<()> {
        self.touch(guard, buffer, op);
        include(self.t, self.freed.entry(buffer.number).or_insert(guard.holds), guard);
        Ok(())
    }

    fn load(&mut self, guard: &Guard, cell: &Cell, op: &Op) -> Result<Signal> {
        if self.order.covers(cell.buffer) {
            return Ok(self.read_in_order(cell));
        }
        self.touch(guard, cell.buffer, op);
        Ok(self.read(cell.buffer, Address::of(self.t, cell.address)))
    }

    fn store(&mut self, guard: &Guard, cell: &Cell, mut signal: Signal, op: &Op) -> Result<()> {
        let (t, buffer) = (self.t, cell.buffer.number);
        if cell.buffer.contents == Contents::Shared {
            include(t, self.run.writes.entry(buffer).or_insert(guard.holds), guard);
        }
        if self.order.covers(cell.buffer) {
            self.has_stored_poison |= signal.poison != t.truth(false);
            self.run.ordered.push(OrderedStore { buffer, runs: guard.holds, address: cell.address, signal });
            return Ok(());
        }
        let address = Address::of(t, cell.address);
        self.touch(guard, cell.buffer, op);
        if t.as_number(guard.holds) != Some(1) {
            signal = either(t, guard.holds, signal, self.read(cell.buffer, address));
        }
        self.run.stores.entry(buffer).or_default().add(address, signal);
        Ok(())
    }

    fn undefined(&mut self, guard: &Guard, condition: Term, _: Term, op: &Op) {
        // What follows a cut or a stop is not what the program does.
        let is_over = self.t.or(self.run.exceeds, self.run.trace.stops);
        let strikes = self.t.all([guard.holds, condition, self.t.not(is_over)]);
        self.run.hazards.push((strikes, op.place().clone()));
    }

    fn name(&mut self, number: usize, word: Term) {
        self.run.words.push((number, word));
    }

    fn copy_may_overlap(&mut self, _: &Guard) {
        if !self.order.buffers.is_empty() {
            self.run.copies.push(self.run.ordered.len());
        }
    }

    fn step(&mut self, op: &Op) -> Result<()> {
        self.steps += 1;
        if self.steps + self.first.effort > self.limits.max_steps {
            self.is_exhausted = true;
            return Err(Error::unmodelled(op.place(), "the loops are too long to unroll"));
        } else if self.steps >= self.next_look {
            self.next_look = self.steps + STEPS_BETWEEN_LOOKS;
            self.is_exhausted |= Instant::now() > self.limits.deadline;
        }
        if self.is_exhausted { Err(Error::unmodelled(op.place(), OUT_OF_TIME)) } else { Ok(()) }
    }

    fn may_repeat(&mut self, guard: &Guard, turns: usize, op: &Op) -> Result<bool> {
        if turns > MAX_DEPTH.max(self.limits.bound + 1) {
            return Err(Error::unmodelled(op.place(), format!("calls go more than {MAX_DEPTH} deep")));
        }
        let (t, is_cut) = (self.t, turns > self.limits.bound && !guard.literals.is_empty());
        self.run.exceeds = t.or(self.run.exceeds, t.all([t.truth(is_cut), guard.holds, t.not(self.run.trace.stops)]));
        Ok(!is_cut)
    }

    fn enter(&mut self, _: &Guard, _: &[Signal], op: &Op) -> Option<Vec<Signal>> {
        if op.is_parallel_loop() {
            self.run.parallel = Some(op.place().clone());
        }
        None
    }
}
