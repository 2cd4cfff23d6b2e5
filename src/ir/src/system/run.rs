//! A system cycle by cycle, on numbers.

use rustc_hash::FxHashMap;

use super::TransitionSystem;
use crate::term::{Node, Op, Term, apply_narrow, mask};

struct Step {
    node: Node,
    first_width: u32,
    operands: [usize; 3],
    table: Option<std::sync::Arc<[u64]>>,
}

pub struct Runner {
    slots: FxHashMap<Term, usize>,
    steps: Vec<Step>,
    /// The slots that are computed, in order.
    operators: Vec<usize>,
    values: Vec<u64>,
    /// Each state's slot, and that of its next value.
    states: Vec<(usize, usize)>,
    /// By slot: the cells that were written, and what all others hold.
    memories: FxHashMap<usize, (FxHashMap<u64, u64>, u64)>,
}

impl Runner {
    /// What has no initial value starts as the low bits of `noise`, and an input is 0 until it is set.
    /// `None` for a system with a word of more than 64 bits, or with a memory that becomes another.
    pub fn new(system: &TransitionSystem, noise: u64) -> Option<Self> {
        let t = &system.terms;
        let states = system.states.iter().flat_map(|state| [Some(state.variable), state.next]).flatten();
        let watched = system.signals.values().filter(|&&signal| t.width(signal) <= 64);
        let cone = t.cone(states.chain(system.inputs.values().chain(system.outputs.values()).chain(watched).copied()));
        let slots: FxHashMap<Term, usize> = cone.iter().enumerate().map(|(slot, &term)| (term, slot)).collect();
        let step = |&term: &Term| {
            let node = Some(t.node(term)).filter(|node| node.width <= 64)?;
            let operand = |at: usize| node.operands().get(at).copied().unwrap_or(term);
            let table = if let Op::Lookup(table) = node.op { Some(t.table(table)) } else { None };
            Some(Step {
                node,
                first_width: t.width(operand(0)),
                operands: std::array::from_fn(|at| slots[&operand(at)]),
                table,
            })
        };
        let steps: Vec<Step> = cone.iter().map(step).collect::<Option<_>>()?;
        let operators = (0..steps.len())
            .filter(|&slot| steps[slot].node.op.arity() > 0 && steps[slot].node.index_width == 0)
            .collect();
        let (mut values, mut memories): (Vec<_>, FxHashMap<_, _>) =
            (cone.iter().map(|&term| t.as_number(term).unwrap_or(0)).collect(), Default::default());
        for state in &system.states {
            let first =
                state.initial.map_or(Some(noise & mask(t.width(state.variable))), |initial| t.as_number(initial))?;
            values[slots[&state.variable]] = first;
            if t.node(state.variable).index_width > 0 {
                let arrays = t.cone_until(state.next, |term| t.node(term).index_width == 0);
                arrays.iter().all(|&array| !t.is_variable(array) || array == state.variable).then_some(())?;
                memories.insert(slots[&state.variable], (FxHashMap::default(), first));
            }
        }
        let states =
            system.states.iter().filter_map(|state| Some((slots[&state.variable], slots[&state.next?]))).collect();
        Some(Self { slots, steps, operators, values, states, memories })
    }

    /// `value` fits the input.
    pub fn set(&mut self, input: Term, value: u64) {
        self.values[self.slots[&input]] = value;
    }

    /// After [`Self::settle`].
    pub fn get(&self, signal: Term) -> u64 {
        self.values[self.slots[&signal]]
    }

    pub fn settle(&mut self) {
        for &slot in &self.operators {
            let Step { node, first_width, operands, table } = &self.steps[slot];
            let values = operands.map(|operand| self.values[operand]);
            self.values[slot] = match table {
                Some(table) => table[values[0] as usize],
                None if node.op == Op::Read => self.read(operands[0], values[1]),
                None => apply_narrow(node.op, node.width, *first_width, values),
            };
        }
    }

    /// The writes that `array` has beyond its memory, the latest first, and that memory.
    fn pending(&self, mut array: usize) -> (Vec<(u64, u64)>, usize) {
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

    fn read(&self, array: usize, index: u64) -> u64 {
        let (writes, memory) = self.pending(array);
        let stored = || self.memories.get(&memory).map_or(0, |(cells, others)| *cells.get(&index).unwrap_or(others));
        writes.iter().find(|(written, _)| *written == index).map_or_else(stored, |&(_, value)| value)
    }

    /// After [`Self::settle`].
    pub fn clock(&mut self) {
        for &(state, next) in self.states.iter().filter(|&&(state, _)| self.steps[state].node.index_width > 0) {
            let (writes, _) = self.pending(next);
            self.memories.get_mut(&state).expect("a memory").0.extend(writes.into_iter().rev());
        }
        let loaded: Vec<u64> = self.states.iter().map(|&(_, next)| self.values[next]).collect();
        self.states.iter().zip(loaded).for_each(|(&(state, _), value)| self.values[state] = value);
    }
}
