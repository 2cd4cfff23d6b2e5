//! A system cycle by cycle, on numbers. It shares only the meaning of the operators with the proofs.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{State, TransitionSystem};
use crate::term::{Bits, Node, Op, Term, Value, apply_general, apply_narrow, mask, recurse};

/// A position in the order of evaluation.
type Slot = usize;

struct Step {
    node: Node,
    first_width: u32,
    operands: [Slot; 3],
    table: Option<Arc<[u64]>>,
    /// Whether the result or an operand has more than 64 bits.
    is_wide: bool,
}

struct Memory {
    written: FxHashMap<u64, u64>,
    /// What all other cells hold.
    others: u64,
}

/// A guard gives its value even where that is poison, and each choice is the usual one.
#[derive(Default)]
pub struct Runner {
    slots: FxHashMap<Term, Slot>,
    steps: Vec<Step>,
    /// The slots that are computed, in order.
    operators: Vec<Slot>,
    /// The low 64 bits of each slot.
    values: Vec<u64>,
    /// All bits of the slots that have more.
    wide_values: FxHashMap<Slot, Bits>,
    /// Each state's slot, and that of its next value.
    states: Vec<(Slot, Slot)>,
    memories: FxHashMap<Slot, Memory>,
}

impl Runner {
    /// What has no initial value starts as the low bits of `noise`, and an input is 0 until it is set.
    ///
    /// `None` if an initial value is no constant, if a memory becomes another, or if cells of more than 64 bits are written.
    pub fn new(system: &TransitionSystem, noise: u64) -> Option<Self> {
        let mut runner = Self::default();
        let watched = system.signals.values().filter(|&&signal| system.terms.width(signal) <= 64);
        for &signal in system.inputs.values().chain(system.outputs.values()).chain(watched) {
            runner.slot(system, signal);
        }
        for state in &system.states {
            runner.add_state(system, state, noise)?;
        }
        runner.steps.iter().all(|step| step.node.op != Op::Write || !step.is_wide).then_some(runner)
    }

    /// Gives `term` a slot, after all that it is computed from.
    fn slot(&mut self, system: &TransitionSystem, term: Term) -> Slot {
        let slot = match (self.slots.get(&term), system.guards.get(&term)) {
            (Some(&known), _) => return known,
            (_, Some(guard)) => recurse(|| self.slot(system, guard.value)),
            _ => recurse(|| self.add_step(system, term)),
        };
        self.slots.insert(term, slot);
        slot
    }

    fn add_step(&mut self, system: &TransitionSystem, term: Term) -> Slot {
        let (t, node) = (&system.terms, system.terms.node(term));
        let operands = std::array::from_fn(|at| node.operands().get(at).map_or(0, |&own| self.slot(system, own)));
        let slot = self.steps.len();
        self.steps.push(Step {
            node,
            first_width: t.width(*node.operands().first().unwrap_or(&term)),
            operands,
            table: if let Op::Lookup(table) = node.op { Some(t.table(table)) } else { None },
            is_wide: node.width > 64 || node.operands().iter().any(|&operand| t.width(operand) > 64),
        });
        self.values.push(0);
        if node.op.arity() == 0 {
            self.store(slot, t.as_constant(term).unwrap_or(Bits::new(node.width, 0)));
        } else if node.index_width == 0 {
            self.operators.push(slot);
        }
        slot
    }

    fn add_state(&mut self, system: &TransitionSystem, state: &State, noise: u64) -> Option<()> {
        let (t, node, slot) = (&system.terms, system.terms.node(state.variable), self.slot(system, state.variable));
        let first = state.initial.map_or(Some(Bits::new(node.width, noise)), |initial| t.as_constant(initial))?;
        if node.index_width > 0 {
            let arrays = t.cone_until(state.next, |term| t.node(term).index_width == 0);
            arrays.iter().all(|&array| !t.is_variable(array) || array == state.variable).then_some(())?;
            (first == Bits::new(node.width, first.low_u64())).then_some(())?;
            self.memories.insert(slot, Memory { written: FxHashMap::default(), others: first.low_u64() });
        }
        self.store(slot, first);
        if let Some(next) = state.update() {
            let next = self.slot(system, next);
            self.states.push((slot, next));
        }
        Some(())
    }

    /// Takes as many bits of `value` as the input has.
    pub fn set(&mut self, input: Term, value: u64) {
        let slot = self.slots[&input];
        match self.steps[slot].node.width {
            width @ ..=64 => self.values[slot] = value & mask(width),
            width => self.store(slot, Bits::new(width, value)),
        }
    }

    /// Sets a register, as if it had been loaded.
    pub fn put(&mut self, register: Term, value: Bits) {
        self.store(self.slots[&register], value);
    }

    /// The low 64 bits, after [`Self::settle`].
    pub fn get(&self, signal: Term) -> u64 {
        self.values[self.slots[&signal]]
    }

    fn load(&self, slot: Slot) -> Bits {
        self.wide_values
            .get(&slot)
            .cloned()
            .unwrap_or_else(|| Bits::new(self.steps[slot].node.width, self.values[slot]))
    }

    fn store(&mut self, slot: Slot, value: Bits) {
        self.values[slot] = value.low_u64();
        if value.width() > 64 {
            self.wide_values.insert(slot, value);
        }
    }

    /// Computes every signal from the inputs and the states.
    pub fn settle(&mut self) {
        let operators = std::mem::take(&mut self.operators);
        for &slot in &operators {
            let step @ Step { node, first_width, operands, table, is_wide } = &self.steps[slot];
            if *is_wide {
                self.store(slot, self.wide_result(step));
                continue;
            }
            let values = operands.map(|operand| self.values[operand]);
            self.values[slot] = match table {
                Some(table) => table[values[0] as usize],
                None if node.op == Op::Read => self.read(operands[0], values[1]),
                None => apply_narrow(node.op, node.width, *first_width, values),
            };
        }
        self.operators = operators;
    }

    fn wide_result(&self, Step { node, operands, .. }: &Step) -> Bits {
        if node.op == Op::Read {
            return Bits::new(node.width, self.read(operands[0], self.values[operands[1]]));
        }
        let values = operands.map(|operand| Value::Bits(self.load(operand)));
        apply_general(node.op, node.width, &values[..node.op.arity()]).bits().clone()
    }

    /// The writes that `array` has beyond its memory, the latest first, and that memory.
    fn pending(&self, mut array: Slot) -> (Vec<(u64, u64)>, Slot) {
        let mut writes = Vec::new();
        loop {
            let Step { node, operands: [first, second, third], .. } = self.steps[array];
            array = match node.op {
                Op::Ite if self.values[first] == 1 => second,
                Op::Ite => third,
                Op::Write => {
                    writes.push((self.values[second], self.values[third]));
                    first
                }
                _ => return (writes, array),
            };
        }
    }

    fn read(&self, array: Slot, index: u64) -> u64 {
        let (writes, memory) = self.pending(array);
        let stored = || self.memories.get(&memory).map_or(0, |own| *own.written.get(&index).unwrap_or(&own.others));
        writes.iter().find(|(written, _)| *written == index).map_or_else(stored, |&(_, value)| value)
    }

    /// Loads every state with its next value, after [`Self::settle`].
    pub fn clock(&mut self) {
        let mut wide_loads = Vec::new();
        for &(state, next) in &self.states {
            if self.steps[state].node.index_width > 0 {
                let (writes, _) = self.pending(next);
                self.memories.get_mut(&state).expect("a memory").written.extend(writes.into_iter().rev());
            } else if self.steps[state].is_wide {
                wide_loads.push((state, self.load(next)));
            }
        }
        self.wide_values.extend(wide_loads);
        let loaded: Vec<u64> = self.states.iter().map(|&(_, next)| self.values[next]).collect();
        self.states.iter().zip(loaded).for_each(|(&(state, _), value)| self.values[state] = value);
    }
}
