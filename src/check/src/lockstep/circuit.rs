//! A folded system, cycle by cycle on symbolic values.
//!
//! Control does not depend on the data, so it is computed as numbers, and a word that it steers only moves. The logic
//! between two such moves is one function, so a PE adds one word in each cycle, however many gates it has.

use cgra_tv_ir::error::{Error, Place};
use cgra_tv_ir::term::{Op, Term, Terms, apply_narrow, mask, recurse};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::configured::{Folded, Start};
use super::words::{Free, FunctionId, Value, Words};

/// A position among the steps.
type Slot = u32;

#[derive(Clone, Copy)]
enum Step {
    /// A constant, an input or a register.
    Given,
    /// Anything, in each cycle anew.
    Arbitrary,
    /// Of operands that hold no data.
    Control {
        op: Op,
        width: u32,
        first_width: u32,
        operands: [Slot; 2],
    },
    Select {
        condition: Slot,
        arms: [Slot; 2],
    },
    /// A conjunction or a disjunction, which a mask may settle or let the word through.
    Masked {
        mask: Slot,
        word: Slot,
        absorbing: u64,
        neutral: u64,
        function: Option<FunctionId>,
    },
    Read {
        memory: usize,
        index: Slot,
    },
    /// With the position of its operands in [`Circuit::operands`].
    Logic {
        function: FunctionId,
        first: usize,
        count: usize,
    },
}

/// The next value of a memory.
#[derive(Clone, Copy)]
enum Writes {
    None,
    Select { condition: Slot, arms: [usize; 2] },
    After { earlier: usize, index: Slot, word: Slot },
}

#[derive(Clone)]
struct Memory {
    words: FxHashMap<u64, Value>,
    /// What the other words hold. `None` is a leftover of its own for each.
    others: Option<Value>,
    /// By its position in [`Circuit::writes`].
    next: usize,
    /// What it gives once data decides an address.
    lost: Value,
}

#[derive(Clone)]
pub(super) struct Circuit {
    steps: Vec<Step>,
    operands: Vec<Slot>,
    writes: Vec<Writes>,
    slots: FxHashMap<Term, Slot>,
    /// By slot: the value, and the cycle up to which it holds, counted from 1.
    values: Vec<(Value, u64)>,
    cycle: u64,
    /// Each with the slot of its next value.
    registers: Vec<(Slot, Slot)>,
    memories: Vec<Memory>,
}

struct Builder<'a> {
    circuit: Circuit,
    folded: &'a Folded,
    t: &'a Terms,
    words: &'a mut Words,
    /// By term: whether it may be a word.
    is_data: Vec<bool>,
    memories: FxHashMap<Term, usize>,
    writes: FxHashMap<Term, usize>,
}

/// By term, whether it depends in any cycle on one of `variables`.
fn dependents(folded: &Folded, mut variables: FxHashSet<usize>) -> Vec<bool> {
    let nodes = folded.terms.nodes();
    loop {
        let mut depends: Vec<bool> = Vec::new();
        for (index, node) in nodes.iter().enumerate() {
            depends.push(variables.contains(&index) || node.operands().iter().any(|operand| depends[operand.index()]));
        }
        let count = variables.len();
        variables.extend(folded.states.iter().filter(|own| depends[own.next.index()]).map(|own| own.variable.index()));
        if variables.len() == count {
            return depends;
        }
    }
}

impl Builder<'_> {
    fn add(&mut self, term: Term, step: Step, value: Value) -> Slot {
        let Circuit { steps, values, slots, .. } = &mut self.circuit;
        values.push((value, if matches!(step, Step::Given) { u64::MAX } else { 0 }));
        steps.push(step);
        slots.insert(term, steps.len() as Slot - 1);
        steps.len() as Slot - 1
    }

    fn is_control(&self, term: Term) -> bool {
        !self.is_data[term.index()] && self.t.node(term).is_narrow()
    }

    /// Whether it gets a step of its own, and so ends the logic of any function that uses it.
    fn is_apart(&self, term: Term) -> bool {
        let node = self.t.node(term);
        match (node.op, node.operands()) {
            _ if !node.is_narrow() => false,
            (Op::Var(_) | Op::Read, _) => true,
            (Op::Const(_) | Op::Lookup(_) | Op::Apply(_), _) => false,
            (Op::Ite, &[condition, ..]) => self.is_control(condition),
            (Op::And | Op::Or, operands) => {
                operands.iter().any(|&own| self.is_control(own) && !self.t.is_constant(own))
            }
            (_, operands) => operands.iter().all(|&operand| self.is_control(operand)),
        }
    }

    fn slot(&mut self, term: Term) -> Slot {
        if let Some(&known) = self.circuit.slots.get(&term) {
            return known;
        }
        let (step, value) = match (self.t.as_number(term), self.folded.undefined.error(term)) {
            (Some(number), _) => (Step::Given, Value::Number(number)),
            (_, Some(cause)) => (Step::Given, self.words.lost(cause)),
            _ => (recurse(|| self.step(term)), Value::Number(0)),
        };
        self.add(term, step, value)
    }

    fn step(&mut self, term: Term) -> Step {
        let (t, node) = (self.t, self.t.node(term));
        match (node.op, node.operands()) {
            _ if !self.is_apart(term) => self.logic(term),
            (Op::Var(_), _) => Step::Arbitrary,
            (Op::Read, &[memory, index]) => Step::Read { memory: self.memories[&memory], index: self.slot(index) },
            (Op::Ite, &[condition, then, otherwise]) => {
                Step::Select { condition: self.slot(condition), arms: [self.slot(otherwise), self.slot(then)] }
            }
            (Op::And | Op::Or, &[a, b]) => {
                let (control, word) = if self.is_control(a) { (a, b) } else { (b, a) };
                let function = (node.width > 1).then(|| self.words.define(t, &[control, word], term));
                let absorbing = if node.op == Op::And { 0 } else { mask(node.width) };
                let neutral = absorbing ^ mask(node.width);
                Step::Masked { mask: self.slot(control), word: self.slot(word), absorbing, neutral, function }
            }
            (op, operands) => {
                let slots = [operands[0], operands[operands.len() - 1]].map(|operand| self.slot(operand));
                Step::Control { op, width: node.width, first_width: t.width(operands[0]), operands: slots }
            }
        }
    }

    fn logic(&mut self, result: Term) -> Step {
        let t = self.t;
        let inner = t.cone_until([result], |term| self.is_apart(term));
        let operands = inner.iter().flat_map(|&term| t.node(term).operands().to_vec());
        let pins = operands.filter(|&term| self.is_apart(term)).unique().collect_vec();
        let (function, slots) =
            (self.words.define(t, &pins, result), pins.iter().map(|&pin| self.slot(pin)).collect_vec());
        self.circuit.operands.extend(slots);
        Step::Logic { function, first: self.circuit.operands.len() - pins.len(), count: pins.len() }
    }

    fn writes(&mut self, memory: Term) -> usize {
        if let Some(&known) = self.writes.get(&memory) {
            return known;
        }
        let node = self.t.node(memory);
        let writes = recurse(|| match (node.op, node.operands()) {
            (Op::Ite, &[condition, then, otherwise]) => {
                Writes::Select { condition: self.slot(condition), arms: [self.writes(otherwise), self.writes(then)] }
            }
            (Op::Write, &[earlier, index, word]) => {
                Writes::After { earlier: self.writes(earlier), index: self.slot(index), word: self.slot(word) }
            }
            _ => Writes::None,
        });
        self.circuit.writes.push(writes);
        *self.writes.entry(memory).or_insert(self.circuit.writes.len() - 1)
    }
}

impl Circuit {
    /// Only `watched`, which have at most 64 bits, can be asked for.
    pub fn new(folded: &Folded, Start(start): &Start, watched: &[Term], words: &mut Words) -> Self {
        let t = &folded.terms;
        let first = |at: usize| start[folded.states[at].instance][folded.states[at].state].value;
        let is_control = |&at: &usize| {
            let node = t.node(folded.states[at].variable);
            node.index_width == 0 && first(at).number(node.width).is_some()
        };
        let control = (0..folded.states.len()).filter(is_control).map(|at| folded.states[at].variable);
        let mut data: FxHashSet<usize> = t.nodes().iter().positions(|node| matches!(node.op, Op::Var(_))).collect();
        control.chain(folded.undefined.variables()).for_each(|variable| _ = data.remove(&variable.index()));

        let (steps, operands, writes, slots, values, registers, memories) = Default::default();
        let circuit = Self { steps, operands, writes, slots, values, cycle: 1, registers, memories };
        let (memories, writes) = Default::default();
        let mut builder = Builder { circuit, folded, t, words, is_data: dependents(folded, data), memories, writes };
        folded.inputs.keys().for_each(|&input| _ = builder.add(input, Step::Given, Value::Number(0)));
        for own in &folded.states {
            let (node, stored) = (t.node(own.variable), &start[own.instance][own.state]);
            let first = stored.value.number(node.width).map(Value::Number);
            let mut or_leftover = |value: Option<Value>| value.unwrap_or_else(|| builder.words.free(Free::Leftover));
            if node.index_width == 0 {
                let first = or_leftover(first);
                builder.add(own.variable, Step::Given, first);
                continue;
            }
            let words = stored.words.iter().sorted_by_key(|(index, _)| **index);
            let words =
                words.map(|(&index, word)| (index, or_leftover(word.number(node.width).map(Value::Number)))).collect();
            let problem = format!("a result depends on {}, and data decides when or where that is accessed", own.name);
            let lost = builder.words.lost(Error::unmodelled(&Place::default(), problem));
            builder.memories.insert(own.variable, builder.circuit.memories.len());
            builder.circuit.memories.push(Memory { words, others: first, next: 0, lost });
        }
        for own in &folded.states {
            match builder.memories.get(&own.variable) {
                Some(&memory) => builder.circuit.memories[memory].next = builder.writes(own.next),
                None => {
                    let register = (builder.slot(own.variable), builder.slot(own.next));
                    builder.circuit.registers.push(register);
                }
            }
        }
        watched.iter().for_each(|&term| _ = builder.slot(term));
        builder.circuit
    }

    /// Before anything is asked for in this cycle.
    pub fn set(&mut self, input: Term, value: Value) {
        self.values[self.slots[&input] as usize].0 = value;
    }

    pub fn get(&mut self, watched: Term, words: &mut Words) -> Value {
        self.value(self.slots[&watched], words)
    }

    #[inline]
    fn value(&mut self, slot: Slot, words: &mut Words) -> Value {
        match self.values[slot as usize] {
            (value, until) if until >= self.cycle => value,
            _ => {
                let value = recurse(|| self.computed(self.steps[slot as usize], words));
                self.values[slot as usize] = (value, self.cycle);
                value
            }
        }
    }

    fn computed(&mut self, step: Step, words: &mut Words) -> Value {
        match step {
            Step::Given => unreachable!("it always has a value"),
            Step::Arbitrary => words.free(Free::Leftover),
            Step::Control { op, width, first_width, operands } => match operands.map(|slot| self.value(slot, words)) {
                [Value::Number(a), Value::Number(b)] => Value::Number(apply_narrow(op, width, first_width, [a, b, 0])),
                [lost @ Value::Lost(_), _] | [_, lost @ Value::Lost(_)] => lost,
                _ => unreachable!("control holds no word"),
            },
            Step::Select { condition, arms } => match self.value(condition, words) {
                Value::Number(holds) => self.value(arms[holds as usize], words),
                lost => arms.map(|arm| self.value(arm, words)).into_iter().all_equal_value().unwrap_or(lost),
            },
            Step::Masked { mask, word, absorbing, neutral, function } => match self.value(mask, words) {
                mask if mask == Value::Number(absorbing) => mask,
                mask => match self.value(word, words) {
                    word if mask == Value::Number(neutral) || word == Value::Number(absorbing) => word,
                    // A mask of one bit that is neither is lost.
                    word => function.map_or(mask, |function| words.apply(function, &[mask, word])),
                },
            },
            Step::Read { memory, index } => {
                let index = self.value(index, words);
                let Memory { words: stored, others, lost, .. } = &mut self.memories[memory];
                match index {
                    Value::Number(index) => {
                        *stored.entry(index).or_insert_with(|| others.unwrap_or_else(|| words.free(Free::Leftover)))
                    }
                    Value::Word(_) => *lost,
                    lost => lost,
                }
            }
            Step::Logic { function, first, count } => {
                let operands = (first..first + count).map(|at| self.value(self.operands[at], words)).collect_vec();
                words.apply(function, &operands)
            }
        }
    }

    /// The writes of this cycle, the latest first, or else the value that leaves them open.
    fn pending(&mut self, memory: usize, words: &mut Words) -> Result<Vec<(u64, Value)>, Value> {
        let (mut at, mut pending) = (self.memories[memory].next, Vec::new());
        let number = |value: Value| value.number().ok_or(value);
        loop {
            at = match self.writes[at] {
                Writes::None => return Ok(pending),
                Writes::Select { condition, arms } => arms[number(self.value(condition, words))? as usize],
                Writes::After { earlier, index, word } => {
                    pending.push((number(self.value(index, words))?, self.value(word, words)));
                    earlier
                }
            };
        }
    }

    pub fn clock(&mut self, words: &mut Words) {
        let writes = (0..self.memories.len()).map(|memory| self.pending(memory, words)).collect_vec();
        let nexts = (0..self.registers.len()).map(|at| self.value(self.registers[at].1, words)).collect_vec();
        for (memory, writes) in self.memories.iter_mut().zip(writes) {
            match writes {
                Ok(writes) => memory.words.extend(writes.into_iter().rev()),
                Err(open) => memory.lose(if let Value::Lost(_) = open { open } else { memory.lost }),
            }
        }
        self.registers.iter().zip(nexts).for_each(|(&(slot, _), next)| self.values[slot as usize].0 = next);
        self.cycle += 1;
    }

    /// What holds in this cycle and in all later ones: all else is `lost`, as are the inputs.
    pub fn steady(&self, inputs: impl Iterator<Item = Term>, lost: Value, words: &mut Words) -> Self {
        let mut steady = self.clone();
        inputs.for_each(|input| steady.set(input, lost));
        steady.memories.iter_mut().for_each(|memory| memory.lose(lost));
        loop {
            steady.cycle += 1;
            let changes = |&(slot, next): &(Slot, Slot)| {
                let present = steady.value(slot, words);
                (present != lost && steady.value(next, words) != present).then_some(slot)
            };
            let changing = self.registers.iter().filter_map(changes).collect_vec();
            if changing.is_empty() {
                return steady;
            }
            changing.into_iter().for_each(|slot| steady.values[slot as usize].0 = lost);
        }
    }
}

impl Memory {
    fn lose(&mut self, lost: Value) {
        self.words.clear();
        self.others = Some(lost);
    }
}
