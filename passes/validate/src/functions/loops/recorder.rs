//! Runs a function with one iteration for each loop, and keeps its accesses and hazards as a `Program`.

use std::rc::Rc;
use std::time::Instant;

use cgra_tv_dialects::arith::Signal;
use cgra_tv_dialects::ir::Op;
use cgra_tv_dialects::semantics::{Buffer, Cell, Guard, Interface, Machine, View};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::{Term, Terms};
use itertools::Itertools;

use super::order::{Chain, Mark, Order};
use super::trace::{Access, Carried, Hazard, Loop, Memory, Program, Start, any_signal};
use super::unmatched;
use crate::functions::unroll::OUT_OF_TIME;

/// Calls are followed into their bodies, so a small program can be a large trace.
const MAX_STEPS: usize = 200_000;

pub struct Recorder<'a> {
    t: &'a Terms,
    program: Program,
    chain: Option<Chain<'a>>,
    within: usize,
    steps: usize,
    deadline: Instant,
}

impl<'a> Recorder<'a> {
    pub fn new(t: &'a Terms, interface: &Interface, order: Option<&Order>, deadline: Instant) -> Self {
        let memory = |(_, view): (_, &Rc<View>)| Memory { buffer: Some(view.buffer.clone()), within: 0 };
        let memories = interface.memrefs().map(memory).collect();
        let mut program = Program { loops: vec![Loop::default()], memories, ..Program::default() };
        let chain = order.map(|order| Chain::new(t, order.clone(), &mut program));
        Self { t, program, chain, within: 0, steps: 0, deadline }
    }

    pub fn into_program(self) -> Program {
        self.program
    }

    /// At each boundary of a loop. `mark` is for one whose order is not defined.
    fn cross(&mut self, guard: &[Term], mark: Option<Mark>) {
        let Some(chain) = &mut self.chain else { return };
        chain.forget();
        mark.into_iter().for_each(|mark| chain.mark(&mut self.program, self.within, guard, mark));
    }

    fn access(&mut self, guard: &Guard, cell: &Cell, signal: Signal, is_store: bool) -> Result<Signal> {
        let (t, memory, sizes) = (self.t, self.program.memory_of(cell.buffer)?, &cell.buffer.sizes);
        let is_static =
            cell.buffer.is_dense && sizes.iter().skip(1).all(|&size| t.as_number(size).is_some_and(|size| size > 0));
        let coordinates = match cell.subscripts {
            Some(subscripts) => subscripts.into(),
            None if is_static => {
                let (mut rest, mut digits) = (cell.address, Vec::new());
                for &size in sizes.iter().skip(1).rev() {
                    digits.push(t.binary(cgra_tv_ir::term::Op::Urem, rest, size));
                    rest = t.binary(cgra_tv_ir::term::Op::Udiv, rest, size);
                }
                digits.into_iter().chain([rest]).take(sizes.len()).collect_vec().into_iter().rev().collect()
            }
            None => return unmatched("a view of a buffer with a dynamic layout has no affine subscripts"),
        };
        let (within, guard) = (self.within, guard.literals.clone());
        self.program.accesses.push(Access {
            within,
            guard,
            memory,
            coordinates,
            open: Vec::new(),
            signal,
            is_store,
            is_conditional: false,
        });
        Ok(signal)
    }
}

impl Machine for Recorder<'_> {
    fn allocate(&mut self, buffer: &Rc<Buffer>) {
        self.program.memories.push(Memory { buffer: Some(buffer.clone()), within: self.within });
    }

    fn free(&mut self, _: &Guard, buffer: &Buffer, _: &Op) -> Result<()> {
        let memory = self.program.memory_of(buffer)?;
        self.program.freed.push(memory);
        if self.program.memories[memory].within == self.within {
            Ok(())
        } else {
            unmatched("a buffer may be freed twice")
        }
    }

    fn load(&mut self, guard: &Guard, cell: &Cell, _: &Op) -> Result<Signal> {
        match self.chain.as_mut().filter(|chain| chain.covers(cell.buffer)) {
            Some(chain) => Ok(chain.load(&mut self.program, self.within, guard, cell)),
            None => self.access(guard, cell, any_signal(self.t, cell.buffer.element.width()), false),
        }
    }

    fn store(&mut self, guard: &Guard, cell: &Cell, signal: Signal, _: &Op) -> Result<()> {
        let Some(chain) = self.chain.as_mut().filter(|chain| chain.covers(cell.buffer)) else {
            return self.access(guard, cell, signal, true).map(drop);
        };
        chain.store(&mut self.program, self.within, guard, cell, signal);
        Ok(())
    }

    fn undefined(&mut self, guard: &Guard, condition: Term, subject: Term, _: &Op) {
        let is_or = |term: &Term| self.t.op(*term) == cgra_tv_ir::term::Op::Or;
        let ors = self.t.cone_until([condition], |term| !is_or(&term));
        let parts = ors
            .into_iter()
            .flat_map(|or| self.t.node(or).operands().to_vec())
            .chain([condition])
            .filter(|part| !is_or(part));
        let hazard = |condition| Hazard { within: self.within, guard: guard.literals.clone(), condition, subject };
        self.program.hazards.extend(parts.unique().map(hazard));
    }

    fn stored_outside(&mut self, guard: &Guard, buffer: &Buffer, condition: Term) {
        // A chain compares addresses, wherever they lie.
        if !self.chain.as_ref().is_some_and(|chain| chain.covers(buffer)) {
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
        unmatched("a function calls itself")
    }

    fn enter(&mut self, guard: &Guard, first: &[Signal], op: &Op) -> Option<Vec<Signal>> {
        let is_parallel = op.name.ends_with(".parallel");
        self.cross(&guard.literals, is_parallel.then_some(Mark::Fork));
        let (program, outer) = (&mut self.program, self.within);
        self.within = program.inner_loop(outer, &guard.literals);
        let memories = first.iter().map(|_| program.word_memory()).collect_vec();
        first
            .iter()
            .zip(&memories)
            .for_each(|(&first, &memory)| _ = program.pass(outer, &guard.literals, memory, first, true));
        let carried = |(&first, memory): (&Signal, usize)| {
            let present = program.pass(
                self.within,
                &guard.literals,
                memory,
                any_signal(self.t, self.t.width(first.value)),
                false,
            );
            Carried { first, present, next: present, memory }
        };
        let carried = first.iter().zip(memories).map(carried).collect_vec();
        let present = carried.iter().map(|carried| carried.present).collect();
        let own = &mut program.loops[self.within];
        (own.carried, own.is_parallel, own.start) = (carried, is_parallel, Start::Certain);
        self.cross(&guard.literals, is_parallel.then_some(Mark::Iteration));
        Some(present)
    }

    fn leave(&mut self, continues: &Guard, next: &[Signal], leaving: &[Signal]) -> Vec<Signal> {
        let (t, program, inner) = (self.t, &mut self.program, self.within);
        let own = &mut program.loops[inner];
        (own.continues, self.within) = (continues.literals[own.entry.len()..].into(), own.parent);
        own.carried.iter_mut().zip(next).for_each(|(carried, &next)| carried.next = next);
        let (entry, carried) =
            (own.entry.clone(), own.carried.iter().map(|carried| (carried.present, carried.memory)).collect_vec());
        let last = [&entry[..], &[t.not(t.all(own.continues.iter().copied()))]].concat();
        carried
            .iter()
            .zip(next)
            .filter(|((present, _), next)| present != *next)
            .for_each(|(&(_, memory), &next)| _ = program.pass(inner, &continues.literals, memory, next, true));
        let is_outer = |signal: &Signal| {
            carried.first().is_some_and(|(first, _)| {
                t.variables([signal.value, signal.poison]).iter().all(|&variable| variable < first.value)
            })
        };
        let memory = |signal: &Signal| {
            (!is_outer(signal)).then(|| {
                carried.iter().find(|(present, _)| present == signal).map(|&(_, memory)| memory).unwrap_or_else(|| {
                    let memory = program.word_memory();
                    program.pass(inner, &last, memory, *signal, true);
                    memory
                })
            })
        };
        let memories = leaving.iter().map(memory).collect_vec();
        let seen = |(&signal, memory): (&Signal, Option<usize>)| {
            memory.map_or(signal, |memory| {
                program.pass(self.within, &entry, memory, any_signal(t, t.width(signal.value)), false)
            })
        };
        let seen = leaving.iter().zip(memories).map(seen).collect();
        self.cross(&entry, self.program.loops[inner].is_parallel.then_some(Mark::Join));
        seen
    }
}
