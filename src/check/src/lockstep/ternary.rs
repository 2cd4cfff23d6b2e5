//! A hierarchy cycle by cycle, with bits that may be unknown. A bit that comes out as known has that value in every run.
//!
//! Only what a register needs is computed. A combinational loop is unknown, and so does no harm where it is not selected.

use cgra_tv_ir::system::State;
use cgra_tv_ir::system::hierarchy::{Hierarchy, TOP, Wire};
use cgra_tv_ir::term::{Node, Op, Term, mask, recurse};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::logic::{Leaf, Logic};
use super::trits::{MAX_LISTED_BITS, Trits};

/// What one state holds.
#[derive(Clone, PartialEq)]
pub(super) struct Stored {
    /// A register's value, or that of each word of a memory that `words` lacks.
    pub value: Trits,
    pub words: FxHashMap<u64, Trits>,
    /// For a narrow register, those of the numbers of `value` that it can be. Otherwise all are set.
    numbers: u8,
}

/// By instance, and then by state.
pub(super) type Snapshot = Vec<Vec<Stored>>;

/// A change to a state.
struct Update {
    instance: usize,
    state: usize,
    /// `None` for a register, and for any word of a memory.
    index: Option<u64>,
    value: Trits,
    numbers: u8,
    /// Otherwise it may not happen.
    is_certain: bool,
}

struct Instance {
    drivers: FxHashMap<Term, Wire>,
    /// By term: its value, and the pass that computed it.
    values: Vec<(Trits, u32)>,
    /// The inputs that this cycle has asked for.
    asked: Vec<(Term, Trits)>,
    /// Inputs under which no state changes, if any are known.
    rests_on: Option<Vec<(Term, Trits)>>,
}

/// What was otherwise in the cycle before.
#[derive(Default)]
struct Past {
    inputs: FxHashMap<Term, Trits>,
    /// By instance and state.
    registers: FxHashMap<(usize, usize), Trits>,
}

pub(super) struct Ternary<'a> {
    hierarchy: &'a Hierarchy,
    /// By module.
    logic: Vec<Logic>,
    instances: Vec<Instance>,
    pub states: Snapshot,
    inputs: FxHashMap<Term, Trits>,
    /// Whether an input that is not set is 0, and not unknown.
    is_concrete: bool,
    past: Past,
    /// Whether each signal stands for all its values from the cycle before to this one.
    spans_edge: bool,
    pass: u32,
}

impl Stored {
    pub fn word(&self, index: u64) -> Trits {
        self.words.get(&index).copied().unwrap_or(self.value)
    }

    /// Whether that changes anything.
    fn take(&mut self, Update { index, value, numbers, is_certain, .. }: &Update) -> bool {
        let earlier = self.numbers;
        self.numbers = if *is_certain { *numbers } else { earlier | numbers };
        let update = |own: &mut Trits| {
            let new = if *is_certain { *value } else { own.join(*value) };
            std::mem::replace(own, new) != new
        };
        let is_new = match *index {
            Some(index) => update(self.words.entry(index).or_insert(self.value)),
            None => self.words.values_mut().chain([&mut self.value]).map(update).filter(|&is_new| is_new).count() > 0,
        };
        is_new || self.numbers != earlier
    }
}

impl<'a> Ternary<'a> {
    /// Each register and each word of a memory starts as unknown. With `power_on`, it has its initial value,
    /// or else the low bits of that.
    pub fn new(hierarchy: &'a Hierarchy, power_on: Option<u64>) -> Self {
        let logic = hierarchy.modules.iter().map(Logic::of).collect_vec();
        let (mut instances, mut states) = (Vec::new(), Vec::new());
        for instance in &hierarchy.instances {
            let module = &hierarchy.modules[instance.module];
            instances.push(Instance {
                drivers: instance.drivers.iter().copied().collect(),
                values: vec![(Trits::UNKNOWN, 0); logic[instance.module].nodes.len()],
                asked: Vec::new(),
                rests_on: None,
            });
            let first = |state: &State| {
                let bits =
                    power_on.and_then(|bits| state.initial.map_or(Some(bits), |own| module.terms.as_number(own)));
                bits.map_or(Trits::UNKNOWN, |bits| Trits::new(module.terms.width(state.variable), bits))
            };
            let stored = module.states.iter().map(|state| Stored {
                value: first(state),
                words: Default::default(),
                numbers: u8::MAX,
            });
            states.push(stored.collect());
        }
        let (inputs, past, is_concrete) = (FxHashMap::default(), Past::default(), power_on.is_some());
        Self { hierarchy, logic, instances, states, inputs, is_concrete, past, spans_edge: false, pass: 1 }
    }

    fn node(&self, wire: Wire) -> Node {
        self.logic[self.hierarchy.instances[wire.instance].module].nodes[wire.term.index()]
    }

    fn forget_values(&mut self) {
        self.pass += 1;
        self.instances.iter_mut().for_each(|instance| instance.asked.clear());
    }

    /// Begins a cycle in which these inputs of the top level have these values.
    pub fn begin(&mut self, inputs: impl Iterator<Item = (Term, u64)>) {
        let width = |input| self.hierarchy.top().terms.width(input);
        let inputs = inputs.map(|(input, value)| (input, Trits::new(width(input), value))).collect();
        self.past.inputs = std::mem::replace(&mut self.inputs, inputs);
        // Before the first cycle, any state is as good as another.
        if !self.past.inputs.is_empty() {
            self.glitch();
        }
        self.forget_values();
    }

    /// A gate without a latch may give a second edge while its enable changes. The registers behind it then load what
    /// they see at that moment, when each signal may be old or new.
    fn glitch(&mut self) {
        self.spans_edge = true;
        self.forget_values();
        loop {
            let mut updates = Vec::new();
            for instance in 0..self.instances.len() {
                for gate in &self.hierarchy.module_of(instance).gates {
                    if gate.causes.iter().all(|&term| self.value(Wire { instance, term }).number(1).is_some()) {
                        continue;
                    }
                    for &term in &gate.states {
                        if let Leaf::State(state) = self.leaf(Wire { instance, term }) {
                            self.find_updates(instance, state, false, &mut updates);
                        }
                    }
                }
            }
            if !self.apply(updates) {
                break;
            }
        }
        self.spans_edge = false;
    }

    /// Ends the cycle. With `keeps_past`, each state then stands for its earlier values too. Tells whether any changed.
    pub fn clock(&mut self, keeps_past: bool) -> bool {
        let (mut updates, mut awake) = (Vec::new(), Vec::new());
        for instance in 0..self.instances.len() {
            let inputs = self.instances[instance].rests_on.take();
            if inputs
                .as_ref()
                .is_some_and(|own| own.iter().all(|&(term, value)| self.value(Wire { instance, term }) == value))
            {
                self.instances[instance].rests_on = inputs;
                continue;
            }
            (0..self.states[instance].len())
                .for_each(|state| self.find_updates(instance, state, !keeps_past, &mut updates));
            awake.push(instance);
        }
        for instance in awake {
            self.instances[instance].rests_on = Some(self.instances[instance].asked.clone());
        }
        self.past.registers.clear();
        self.apply(updates)
    }

    fn apply(&mut self, updates: Vec<Update>) -> bool {
        let mut is_changed = false;
        for update @ &Update { instance, state, .. } in &updates {
            let earlier = self.states[instance][state].value;
            if self.states[instance][state].take(update) {
                // Otherwise the state still stands for what it held.
                self.past.registers.extend(update.is_certain.then_some(((instance, state), earlier)));
                (self.instances[instance].rests_on, is_changed) = (None, true);
            }
        }
        self.forget_values();
        is_changed
    }

    fn find_updates(&mut self, instance: usize, state: usize, is_certain: bool, updates: &mut Vec<Update>) {
        let own = &self.hierarchy.module_of(instance).states[state];
        let next = Wire { instance, term: own.next.unwrap_or(own.variable) };
        if self.node(next).index_width > 0 {
            return self.find_writes(next, state, is_certain, &mut FxHashSet::default(), updates);
        }
        let width = self.node(next).width;
        let (value, numbers) = match self.value(next) {
            value if !(2..=MAX_LISTED_BITS).contains(&width) => (value, u8::MAX),
            value if value.number(width).is_some() => (value, value.numbers(width)),
            _ => {
                let numbers = self.next_numbers(next, state);
                let each = (0..u8::BITS).filter(|number| numbers >> number & 1 == 1);
                (each.map(|number| Trits::new(width, number.into())).reduce(Trits::join).unwrap_or_default(), numbers)
            }
        };
        let stored = &self.states[instance][state];
        if (value, numbers) != (stored.value, stored.numbers) {
            updates.push(Update { instance, state, index: None, value, numbers, is_certain });
        }
    }

    /// What `next` can be, for each number that its own narrow register can be. A state machine that has lost its way
    /// among a few states thus finds it again.
    fn next_numbers(&mut self, next: Wire, state: usize) -> u8 {
        let (width, Stored { value, numbers, .. }) = (self.node(next).width, self.states[next.instance][state].clone());
        let (present, all) = (value.numbers(width) & numbers, Trits::UNKNOWN.numbers(width));
        if present == all || present.count_ones() == 1 {
            return self.numbers(next, &mut FxHashMap::default());
        }
        let mut found = 0;
        for number in (0..u8::BITS).filter(|number| present >> number & 1 == 1) {
            self.states[next.instance][state].value = Trits::new(width, number.into());
            self.pass += 1;
            found |= self.numbers(next, &mut FxHashMap::default());
        }
        self.states[next.instance][state].value = value;
        self.pass += 1;
        found
    }

    /// As [`Trits::numbers`], but the arms of an open selection are kept apart.
    fn numbers(&mut self, wire: Wire, known: &mut FxHashMap<Term, u8>) -> u8 {
        let (node, of) = (self.node(wire), |term| Wire { term, ..wire });
        let numbers = match (known.get(&wire.term), node.op, node.operands()) {
            (Some(&numbers), ..) => numbers,
            (_, Op::Ite, &[condition, then, otherwise]) => {
                let holds = self.value(of(condition)).number(1);
                let arms = [(then, 0), (otherwise, 1)].into_iter().filter(|&(_, excluded)| holds != Some(excluded));
                arms.fold(0, |all, (arm, _)| all | recurse(|| self.numbers(of(arm), known)))
            }
            _ => self.value(wire).numbers(node.width),
        };
        *known.entry(wire.term).or_insert(numbers)
    }

    /// Those that `memory` has beyond the state, the earliest first.
    fn find_writes(
        &mut self,
        memory @ Wire { instance, .. }: Wire,
        state: usize,
        is_certain: bool,
        seen: &mut FxHashSet<Term>,
        updates: &mut Vec<Update>,
    ) {
        let (node, wire) = (self.node(memory), |term| Wire { instance, term });
        recurse(|| match (node.op, node.operands()) {
            _ if !seen.insert(memory.term) => {}
            (Op::Ite, &[condition, then, otherwise]) => match self.value(wire(condition)).number(1) {
                Some(holds) => {
                    self.find_writes(wire(if holds == 1 { then } else { otherwise }), state, is_certain, seen, updates)
                }
                None => [then, otherwise]
                    .into_iter()
                    .for_each(|arm| self.find_writes(wire(arm), state, false, seen, updates)),
            },
            (Op::Write, &[before, index, word]) => {
                self.find_writes(wire(before), state, is_certain, seen, updates);
                let (index, value) = (self.value(wire(index)).number(node.index_width.into()), self.value(wire(word)));
                updates.push(Update {
                    instance,
                    state,
                    index,
                    value,
                    numbers: u8::MAX,
                    is_certain: is_certain && index.is_some(),
                });
            }
            _ => {}
        });
    }

    /// Whether the coming edge may write to a memory.
    pub fn may_write(&mut self, instance: usize, state: usize) -> bool {
        let mut updates = Vec::new();
        self.find_updates(instance, state, false, &mut updates);
        !updates.is_empty()
    }

    pub fn leaf(&self, variable: Wire) -> Leaf {
        self.logic[self.hierarchy.instances[variable.instance].module].leaves[variable.term.index()]
    }

    pub fn driver(&self, input: Wire) -> Option<Wire> {
        self.instances[input.instance].drivers.get(&input.term).copied()
    }

    pub fn value(&mut self, wire: Wire) -> Trits {
        let slot = &mut self.instances[wire.instance].values[wire.term.index()];
        if slot.1 == self.pass {
            return slot.0;
        }
        // This is what a loop finds.
        *slot = (Trits::UNKNOWN, self.pass);
        let node = self.node(wire);
        let value = match node.op {
            _ if node.width > 64 => Trits::UNKNOWN,
            Op::Const(value) => Trits::new(node.width, value),
            Op::Var(_) => self.variable(wire, node.width),
            _ => recurse(|| self.operator(wire, node)),
        };
        self.instances[wire.instance].values[wire.term.index()].0 = value;
        value
    }

    fn variable(&mut self, wire @ Wire { instance, term }: Wire, width: u32) -> Trits {
        let value = match (self.leaf(wire), self.driver(wire)) {
            (Leaf::Undefined, _) => return Trits::UNKNOWN,
            (Leaf::State(state), _) => {
                let (value, earlier) = (self.states[instance][state].value, self.spans_edge.then_some(&self.past));
                return earlier
                    .and_then(|past| past.registers.get(&(instance, state)))
                    .map_or(value, |own| own.join(value));
            }
            (Leaf::Input, Some(driver)) => recurse(|| self.value(driver)),
            (Leaf::Input, None) if instance == TOP => {
                let unset = if self.is_concrete { Trits::new(width, 0) } else { Trits::UNKNOWN };
                let [now, earlier] =
                    [&self.inputs, &self.past.inputs].map(|own| own.get(&term).copied().unwrap_or(unset));
                if self.spans_edge { now.join(earlier) } else { now }
            }
            (Leaf::Input, None) => Trits::UNKNOWN,
        };
        self.instances[instance].asked.push((term, value));
        value
    }

    fn operator(&mut self, wire @ Wire { instance, term }: Wire, node: Node) -> Trits {
        let of = |term| Wire { instance, term };
        match (node.op, node.operands()) {
            (Op::Ite, &[condition, then, otherwise]) => match self.value(of(condition)).number(1) {
                Some(holds) => self.value(of(if holds == 1 { then } else { otherwise })),
                None => self.value(of(then)).join(self.value(of(otherwise))),
            },
            (Op::Read, &[memory, index]) => {
                let index = self.value(of(index)).number(self.node(of(index)).width).filter(|_| !self.spans_edge);
                match (self.leaf(of(memory)), index) {
                    (Leaf::State(state), Some(index)) => self.states[instance][state].word(index),
                    _ => Trits::UNKNOWN,
                }
            }
            (Op::And | Op::Or, &[a, b]) => {
                let logic = &self.logic[self.hierarchy.instances[instance].module];
                let (first, second) = if logic.starts_with_second[term.index()] { (b, a) } else { (a, b) };
                let (first, absorbing) = (self.value(of(first)), if node.op == Op::And { 0 } else { mask(node.width) });
                if first.number(node.width) == Some(absorbing) {
                    return first;
                }
                Trits::apply(node.op, node.width, [node.width; 2], [first, self.value(of(second))])
            }
            (Op::Lookup(_) | Op::Apply(_), _) => Trits::UNKNOWN,
            (op, operands) => {
                let operands = [operands[0], operands[operands.len() - 1]].map(of);
                let widths = operands.map(|operand| self.node(operand).width);
                match widths.iter().all(|&width| width <= 64) {
                    true => {
                        Trits::apply(op, self.node(wire).width, widths, operands.map(|operand| self.value(operand)))
                    }
                    false => Trits::UNKNOWN,
                }
            }
        }
    }
}
