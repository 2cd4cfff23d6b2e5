//! Runs a function with one iteration for each loop, and keeps its accesses and hazards as a [`Program`].

mod outline;
mod registers;
mod steps;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Instant;

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::{
    Access, Buffer, Carried, Cell, FUNCTION, Guard, Hazard, Interface, LoopId, Memory, MemoryId, Program, Signal,
    Start, StoreOrder,
};
use cgra_tv_ir::term::{Op as Operator, Term, Terms};
use cgra_tv_solve::OUT_OF_TIME;
use itertools::Itertools;

use super::chain::{Chain, Mark};
use super::coordinates::{Coordinates, coordinates};
use super::{Execution, Machine};
use crate::ir::Op;

/// Calls are followed into their bodies, so a small function can be a large program.
const MAX_STEPS: usize = 200_000;

impl Execution<'_> {
    pub fn record(
        &self,
        t: &Terms,
        interface: &Interface,
        order: Option<&StoreOrder>,
        deadline: Instant,
    ) -> Result<Program> {
        let mut program = Program::new(t, interface);
        let chain = order.map(|order| Chain::new(t, interface, order, &mut program));
        let frees = BTreeMap::new();
        let mut recorder = Recorder { t, interface, program, chain, within: FUNCTION, frees, steps: 0, deadline };
        let finish = self.run(t, &mut recorder, interface)?;
        Ok(Program { finish, freed: recorder.frees.into_keys().collect(), ..recorder.program })
    }
}

struct Recorder<'a> {
    t: &'a Terms,
    interface: &'a Interface,
    program: Program,
    chain: Option<Chain<'a>>,
    within: LoopId,
    /// For each buffer that may be freed so far, the bit that is 1 where it is.
    frees: BTreeMap<MemoryId, Term>,
    steps: usize,
    deadline: Instant,
}

fn unrecordable<T>(reason: &str) -> Result<T> {
    Err(Error::unmodelled(&Place::default(), reason))
}

impl Recorder<'_> {
    /// At each boundary of a loop. `mark` is for one whose order is not defined.
    fn cross(&mut self, guard: &[Term], mark: Option<Mark>) {
        let Some(chain) = &mut self.chain else { return };
        chain.forget();
        if let Some(mark) = mark {
            chain.mark(&mut self.program, self.within, guard, mark);
        }
    }

    /// Using a buffer that was freed is undefined behaviour.
    fn require_live(&mut self, guard: &Guard, memory: MemoryId, subject: Term) {
        if let Some(&condition) = self.frees.get(&memory) {
            self.program.hazards.push(Hazard {
                within: self.within,
                guard: guard.literals.clone(),
                condition,
                subject,
            });
        }
    }

    fn access(&mut self, guard: &Guard, cell: &Cell, signal: Signal, is_store: bool) -> Result<()> {
        let (memory, coordinates) = (self.program.memory_of(cell.buffer)?, coordinates(self.t, self.interface, cell)?);
        let Coordinates { subscripts: coordinates, unless } = coordinates;
        let wrong =
            |condition| Hazard { within: self.within, guard: guard.literals.clone(), condition, subject: condition };
        self.program.stores_outside.extend(unless.into_iter().map(wrong));
        self.require_live(guard, memory, signal.value);
        let plain = Access::load(self.within, &guard.literals, memory, signal);
        self.program.accesses.push(Access { coordinates, is_store, ..plain });
        Ok(())
    }

    /// The memory through which `signal` leaves the loop `inner`, or `None` if it was computed before the loop. `last` is
    /// the guard of the iteration that leaves.
    fn exit_memory(&mut self, inner: LoopId, last: &[Term], signal: Signal) -> Option<MemoryId> {
        let carried = &self.program.loops[inner].carried;
        // Variables are numbered in the order in which they are made.
        let variables = || self.t.variables([signal.value, signal.poison]);
        if carried.first().is_some_and(|first| variables().iter().all(|&variable| variable < first.present.value)) {
            return None;
        } else if let Some(same) = carried.iter().find(|carried| carried.present == signal) {
            return Some(same.memory);
        }
        let memory = self.program.memories.push(Memory::WORD);
        self.program.store_word(inner, last, memory, signal);
        Some(memory)
    }
}

impl Machine for Recorder<'_> {
    fn unrolls(&self) -> bool {
        false
    }

    fn is_live(&self, buffer: &Buffer) -> Option<Term> {
        let Ok(memory) = self.program.memory_of(buffer) else { return Some(self.t.truth(false)) };
        let home = &self.program.loops[self.program.memories[memory].within].path;
        self.program.loops[self.within]
            .path
            .starts_with(home)
            .then(|| self.frees.get(&memory).map_or(self.t.truth(true), |&freed| self.t.not(freed)))
    }

    fn outermost_loop(&self) -> Option<LoopId> {
        self.program.loops[self.within].path.first().copied()
    }

    fn allocate(&mut self, buffer: &Rc<Buffer>) {
        self.program.memories.push(Memory { buffer: Some(buffer.clone()), within: self.within });
    }

    fn free(&mut self, guard: &Guard, buffer: &Buffer, _: &Op) -> Result<()> {
        let memory = self.program.memory_of(buffer)?;
        self.require_live(guard, memory, guard.holds);
        self.frees.entry(memory).and_modify(|freed| *freed = self.t.or(*freed, guard.holds)).or_insert(guard.holds);
        if self.program.memories[memory].within == self.within {
            Ok(())
        } else {
            unrecordable("a buffer may be freed twice")
        }
    }

    fn load(&mut self, guard: &Guard, cell: &Cell, _: &Op) -> Result<Signal> {
        if let Some(chain) = self.chain.as_mut().filter(|chain| chain.order.covers(cell.buffer)) {
            return Ok(chain.load(&mut self.program, self.within, guard, cell));
        }
        let signal = Signal::any(self.t, cell.buffer.element.width());
        self.access(guard, cell, signal, false).map(|()| signal)
    }

    fn store(&mut self, guard: &Guard, cell: &Cell, signal: Signal, _: &Op) -> Result<()> {
        let Some(chain) = self.chain.as_mut().filter(|chain| chain.order.covers(cell.buffer)) else {
            return self.access(guard, cell, signal, true);
        };
        chain.store(&mut self.program, self.within, guard, cell, signal);
        Ok(())
    }

    /// Each disjunct is a hazard of its own, since some may be affine where others depend on data.
    fn undefined(&mut self, guard: &Guard, condition: Term, subject: Term, _: &Op) {
        let is_or = |term: &Term| self.t.op(*term) == Operator::Or;
        let ors = self.t.cone_until([condition], |term| !is_or(&term));
        let operands = ors.into_iter().flat_map(|or| self.t.node(or).operands().to_vec());
        let disjuncts = operands.chain([condition]).filter(|part| !is_or(part)).unique();
        let hazard = |condition| Hazard { within: self.within, guard: guard.literals.clone(), condition, subject };
        self.program.hazards.extend(disjuncts.map(hazard));
    }

    fn stored_outside(&mut self, guard: &Guard, buffer: &Buffer, condition: Term) {
        // A chain compares addresses, wherever they lie.
        if !self.chain.as_ref().is_some_and(|chain| chain.order.covers(buffer)) {
            let (within, guard) = (self.within, guard.literals.clone());
            self.program.stores_outside.push(Hazard { within, guard, condition, subject: condition });
        }
    }

    fn copy_may_overlap(&mut self, guard: &Guard) {
        self.program.has_overlapping_copy = true;
        self.cross(&guard.literals, Some(Mark::Copy));
    }

    fn step(&mut self, op: &Op) -> Result<()> {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            Err(Error::unmodelled(op.place(), format!("there are more than {MAX_STEPS} ops")))
        } else if Instant::now() > self.deadline {
            Err(Error::unmodelled(op.place(), OUT_OF_TIME))
        } else {
            Ok(())
        }
    }

    fn may_repeat(&mut self, _: &Guard, _: usize, _: &Op) -> Result<bool> {
        unrecordable("a function calls itself")
    }

    fn enter(&mut self, guard: &Guard, first: &[Signal], op: &Op) -> Option<Vec<Signal>> {
        let (t, entry, is_parallel) = (self.t, &guard.literals, op.is_parallel_loop());
        self.cross(entry, is_parallel.then_some(Mark::Fork));
        let (program, outer) = (&mut self.program, self.within);
        self.within = program.add_loop(outer, entry);
        let memories = first.iter().map(|_| program.memories.push(Memory::WORD)).collect_vec();
        for (&first, &memory) in first.iter().zip(&memories) {
            program.store_word(outer, entry, memory, first);
        }
        for (&first, memory) in first.iter().zip(memories) {
            let present = program.load_word(t, self.within, entry, memory, t.width(first.value));
            program.loops[self.within].carried.push(Carried { first, present, next: present, memory });
        }
        let own = &mut program.loops[self.within];
        (own.is_parallel, own.start) = (is_parallel, Start::Certain);
        let present = own.carried.iter().map(|carried| carried.present).collect();
        self.cross(entry, is_parallel.then_some(Mark::Iteration));
        Some(present)
    }

    fn leave(&mut self, continues: &Guard, next: &[Signal], leaving: &[Signal]) -> Vec<Signal> {
        let (t, inner) = (self.t, self.within);
        let own = &mut self.program.loops[inner];
        (own.continues, self.within) = (continues.literals[own.entry.len()..].into(), own.parent);
        own.carried.iter_mut().zip(next).for_each(|(carried, &next)| carried.next = next);
        let (entry, is_parallel) = (own.entry.clone(), own.is_parallel);
        let last = [&entry[..], &[t.not(t.all(own.continues.iter().copied()))]].concat();
        for changed in own.carried.clone().into_iter().filter(|carried| carried.present != carried.next) {
            self.program.store_word(inner, &continues.literals, changed.memory, changed.next);
        }
        let memories = leaving.iter().map(|&signal| self.exit_memory(inner, &last, signal)).collect_vec();
        let seen = |(&signal, memory): (&Signal, Option<MemoryId>)| match memory {
            Some(memory) => self.program.load_word(t, self.within, &entry, memory, t.width(signal.value)),
            None => signal,
        };
        let seen = leaving.iter().zip(memories).map(seen).collect();
        self.cross(&entry, is_parallel.then_some(Mark::Join));
        seen
    }
}
