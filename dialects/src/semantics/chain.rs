//! Buffers that may overlap, as one memory whose state passes from store to store.
//!
//! The state is one word. A store makes the next state an uninterpreted function of the state, the place and the word, and
//! a load is another such function of the state and the place. Every real memory, however its buffers overlap, gives such
//! functions, so what is proved for all of them holds for any overlap.
//!
//! The states of two programs can be equal only if both make the same stores in the same order. The loads between two
//! stores may differ in number and order. The state is a recurrence like any other, so the checker proves it equal by
//! induction, at any size. Addresses are only compared, so they need not be affine.
//!
//! "Equal" here also stands for "refines": the later memory may hold a value where the earlier holds poison. Such a word
//! passes through a memory of its own, where the checker asks only that it be refined.

use std::collections::BTreeMap;
use std::rc::Rc;

use cgra_tv_ir::program::{
    Address, Buffer, BufferId, Cell, Contents, FUNCTION, Guard, Interface, LoopId, Memory, MemoryId, Program, STATE,
    Scalar, Signal, StoreOrder, defined,
};
use cgra_tv_ir::term::{Op, Term, Terms, Uninterpreted};

/// An address is taken apart into no more than this.
const MAX_SUMMANDS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Fork,
    Iteration,
    Join,
    Copy,
}

/// A store since which nothing has happened but further stores to its buffer, under one guard.
struct Recent {
    address: Address,
    signal: Signal,
    state_before: Term,
}

pub struct Chain<'a> {
    t: &'a Terms,
    pub order: &'a StoreOrder,
    /// The dynamic sizes, strides and offsets of the arguments.
    layouts: Vec<Term>,
    memory: MemoryId,
    /// The state as it was last loaded, with the guard of that load, while it is still current.
    known: Option<(Vec<Term>, Term)>,
    recent: Vec<Recent>,
    /// The buffer and the guard of `recent`.
    recent_scope: (Option<BufferId>, Vec<Term>),
}

impl<'a> Chain<'a> {
    pub fn new(t: &'a Terms, interface: &Interface, order: &'a StoreOrder, program: &mut Program) -> Self {
        let buffer = Buffer {
            number: STATE,
            name: "memory".into(),
            element: Scalar::Integer(64),
            sizes: Vec::new(),
            contents: Contents::Shared,
            length: None,
            is_dense: true,
        };
        let memory = program.memories.push(Memory { buffer: Some(Rc::new(buffer)), within: FUNCTION });
        let layouts = interface.choices.iter().filter(|choice| choice.is_layout).map(|choice| choice.value).collect();
        let (known, recent, recent_scope) = Default::default();
        Self { t, order, layouts, memory, known, recent, recent_scope }
    }

    /// At the start and the end of a loop's body, what is known of the state is of another iteration.
    pub fn forget(&mut self) {
        self.known = None;
        self.recent.clear();
    }

    fn state(&mut self, program: &mut Program, within: LoopId, guard: &[Term]) -> Term {
        match &self.known {
            Some((outer, state)) if guard.starts_with(outer) => *state,
            _ => {
                let state = program.load_word(self.t, within, guard, self.memory, 64).value;
                self.known = Some((guard.into(), state));
                state
            }
        }
    }

    fn advance(&mut self, program: &mut Program, within: LoopId, guard: &[Term], operands: [Term; 3]) {
        let next = self.t.uninterpreted(Uninterpreted::Store, 64, &operands);
        program.store_word(within, guard, self.memory, defined(self.t, next));
        self.known = None;
    }

    fn is_stride(&self, term: Term) -> bool {
        let node = self.t.node(term);
        let is_factor = |&operand: &Term| self.t.is_constant(operand) || self.is_stride(operand);
        self.layouts.contains(&term) || node.op == Op::Mul && node.operands().iter().all(is_factor)
    }

    /// The address with one product for each dynamic stride. Its other factor is then a subscript of the whole buffer,
    /// whichever views led to it, and the checker can relate that to the other side's.
    fn by_strides(&self, address: Term) -> Term {
        let (t, mut pending, mut factors) = (self.t, vec![address], BTreeMap::<Option<Term>, Term>::new());
        for _ in 0..MAX_SUMMANDS {
            let Some(summand) = pending.pop() else { break };
            let node = t.node(summand);
            let (stride, factor) = match (node.op, node.operands()) {
                (Op::Add, operands) => {
                    pending.extend(operands);
                    continue;
                }
                _ if self.is_stride(summand) => match (node.op, node.operands()) {
                    (Op::Mul, &[stride, factor]) if t.is_constant(factor) => (Some(stride), factor),
                    _ => (Some(summand), t.number(64, 1)),
                },
                (Op::Mul, &[stride, factor] | &[factor, stride]) if self.is_stride(stride) => (Some(stride), factor),
                _ => (None, summand),
            };
            factors.entry(stride).and_modify(|sum| *sum = t.add(*sum, factor)).or_insert(factor);
        }
        let products =
            factors.into_iter().map(|(stride, factor)| stride.map_or(factor, |stride| t.mul(factor, stride)));
        products.chain(pending).reduce(|a, b| t.add(a, b)).unwrap_or(address)
    }

    fn place(&self, cell: &Cell) -> Term {
        let address = if self.layouts.is_empty() { cell.address } else { self.by_strides(cell.address) };
        self.t.uninterpreted(
            Uninterpreted::Pair,
            64,
            &[self.t.number(64, usize::from(cell.buffer.number) as u64), address],
        )
    }

    /// The stores that an access to `cell` may look past, the oldest first.
    fn recent(&self, guard: &Guard, cell: &Cell) -> &[Recent] {
        let (buffer, outer) = &self.recent_scope;
        if *buffer == Some(cell.buffer.number) && guard.literals.starts_with(outer) { &self.recent } else { &[] }
    }

    pub fn load(&mut self, program: &mut Program, within: LoopId, guard: &Guard, cell: &Cell) -> Signal {
        let (t, address, mut older) = (self.t, Address::of(self.t, cell.address), None);
        for store in self.recent(guard, cell).iter().rev().take_while(|store| store.address.base == address.base) {
            program.has_forwarded = true;
            if store.address == address {
                return store.signal;
            }
            older = Some(store.state_before);
        }
        let state = older.unwrap_or_else(|| self.state(program, within, &guard.literals));
        let operands = [state, self.place(cell)];
        let value = t.uninterpreted(Uninterpreted::Load, cell.buffer.element.width(), &operands);
        match self.order.may_hold_poison {
            true => Signal { value, poison: t.uninterpreted(Uninterpreted::LoadIsPoison, 1, &operands) },
            false => defined(t, value),
        }
    }

    pub fn store(&mut self, program: &mut Program, within: LoopId, guard: &Guard, cell: &Cell, signal: Signal) {
        let (t, address, literals) = (self.t, Address::of(self.t, cell.address), &guard.literals);
        if self.recent_scope != (Some(cell.buffer.number), literals.clone()) {
            (self.recent, self.recent_scope) = (Vec::new(), (Some(cell.buffer.number), literals.clone()));
        }
        let overwritten = self.recent.pop_if(|store| store.address == address).map(|store| store.state_before);
        program.has_forwarded |= overwritten.is_some();
        let state = overwritten.unwrap_or_else(|| self.state(program, within, literals));
        self.recent.extend(self.order.forwards.then_some(Recent { address, signal, state_before: state }));
        program.stored.push(signal);
        let word = if self.order.may_hold_poison {
            let memory = program.memories.push(Memory::WORD);
            program.visible.push(memory);
            program.store_word(within, literals, memory, signal);
            program.load_word(t, within, literals, memory, t.width(signal.value))
        } else {
            signal
        };
        let place = t.uninterpreted(Uninterpreted::Pair, 64, &[self.place(cell), word.poison]);
        self.advance(
            program,
            within,
            literals,
            [state, place, t.ite(word.poison, t.number_like(word.value, 0), word.value)],
        );
    }

    pub fn mark(&mut self, program: &mut Program, within: LoopId, guard: &[Term], mark: Mark) {
        if mark == Mark::Copy && self.order.marks_copies || mark != Mark::Copy && self.order.marks_parallel_loops {
            let (t, state) = (self.t, self.state(program, within, guard));
            // No place has two bits, so this is another function than any store's.
            self.advance(program, within, guard, [state, t.number(2, mark as u64), t.truth(false)]);
            self.forget();
        }
    }
}
