//! An array after its reset and its configuration, and the one flat system that then remains of it.

use std::time::Instant;

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::system::Undefined;
use cgra_tv_ir::system::hierarchy::{Hierarchy, TOP, Wire};
use cgra_tv_ir::term::{Op, Rejoiner, Term, Terms, recurse, wiring};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::logic::Leaf;
use super::ternary::{Snapshot, Ternary};
use super::{Host, require_time};

/// A larger memory that is never written is not made a table.
const MAX_TABLE_BITS: u8 = 16;

/// What each state holds in cycle 0.
pub struct Start(pub(super) Snapshot);

pub struct Configured<'a> {
    hierarchy: &'a Hierarchy,
    /// From any state at power-on.
    pub start: Start,
    /// What it knows holds in every cycle from 0 on.
    steady: Ternary<'a>,
}

/// The logic that some wires depend on, with all that never changes folded into it.
#[derive(Default)]
pub struct Folded {
    pub terms: Terms,
    /// What each wire became, in the order in which that was found: operands come before their users.
    pub copies: IndexMap<Wire, Term>,
    pub states: Vec<FoldedState>,
    /// The top level's that the host does not hold still, by their variables here, each with its position there.
    pub(super) inputs: IndexMap<Term, usize>,
    pub(super) undefined: Undefined,
}

pub struct FoldedState {
    pub instance: usize,
    /// Its position among the states of its module.
    pub state: usize,
    pub variable: Term,
    pub(super) next: Term,
    pub(super) name: String,
}

/// Takes the array up to cycle 0.
fn loaded<'a>(hierarchy: &'a Hierarchy, host: &Host, power_on: Option<u64>, deadline: Instant) -> Result<Ternary<'a>> {
    let mut array = Ternary::new(hierarchy, power_on);
    let begin = |array: &mut Ternary, changes: &[(String, u64)]| {
        let given = host.running.iter().chain(changes).map(|(port, value)| Ok((host.input(hierarchy, port)?, *value)));
        given.process_results(|inputs| array.begin(inputs))
    };
    for changes in &host.setup {
        require_time(deadline)?;
        begin(&mut array, changes)?;
        array.clock(false);
    }
    begin(&mut array, &[]).map(|()| array)
}

impl Start {
    /// Where every register and word holds the low bits of `power_on` at first, or its initial value, and what the host leaves open is 0.
    pub fn concrete(hierarchy: &Hierarchy, host: &Host, power_on: u64, deadline: Instant) -> Result<Self> {
        Ok(Self(loaded(hierarchy, host, Some(power_on), deadline)?.states))
    }
}

impl<'a> Configured<'a> {
    pub fn new(hierarchy: &'a Hierarchy, host: &Host, deadline: Instant) -> Result<Self> {
        let mut steady = loaded(hierarchy, host, None, deadline)?;
        let start = Start(steady.states.clone());
        // Each round only forgets bits, so this ends, at an inductive invariant.
        while steady.clock(true) {
            require_time(deadline)?;
        }
        require_steady_gates(hierarchy, &mut steady)?;
        Ok(Self { hierarchy, start, steady })
    }

    /// `wires` are no memories.
    pub fn fold(&mut self, wires: impl IntoIterator<Item = Wire>) -> Folded {
        let t = Terms::default();
        let (folded, entered, pending) = Default::default();
        let mut folder = Folder { array: self, t: &t, rejoiner: Rejoiner::new(&t), folded, entered, pending };
        wires.into_iter().for_each(|wire| _ = folder.copy(wire));
        while let Some((instance, state, variable)) = folder.pending.pop() {
            let own = &folder.array.hierarchy.module_of(instance).states[state];
            let name = format!("{}.{}", folder.array.hierarchy.instances[instance].name, own.name);
            let next = folder.copy(Wire { instance, term: own.next.unwrap_or(own.variable) });
            folder.folded.states.push(FoldedState { instance, state, variable, next, name });
        }
        let folded = folder.folded;
        Folded { terms: t, ..folded }
    }
}

/// While the design runs, a gate is taken for an enable.
fn require_steady_gates(hierarchy: &Hierarchy, steady: &mut Ternary) -> Result<()> {
    for (instance, own) in hierarchy.instances.iter().enumerate() {
        for gate in &hierarchy.module_of(instance).gates {
            if gate.causes.iter().any(|&term| steady.value(Wire { instance, term }).number(1).is_none()) {
                let name = if instance == TOP { &hierarchy.top().name } else { &own.name };
                let problem = "has no latch, and glitches if its enable changes while the design runs";
                return Err(Error::unmodelled(&gate.place, format!("a clock gate in {name} {problem}")));
            }
        }
    }
    Ok(())
}

struct Folder<'a, 'b> {
    array: &'b mut Configured<'a>,
    t: &'b Terms,
    rejoiner: Rejoiner<'b>,
    folded: Folded,
    entered: FxHashSet<Wire>,
    /// The states whose next values are still to be copied: the instance, the position and the variable.
    pending: Vec<(usize, usize, Term)>,
}

impl Folder<'_, '_> {
    fn copy(&mut self, wire: Wire) -> Term {
        if let Some(&known) = self.folded.copies.get(&wire) {
            return known;
        }
        let node = self.array.hierarchy.module_of(wire.instance).terms.node(wire.term);
        let number = (node.index_width == 0).then(|| self.array.steady.value(wire).number(node.width)).flatten();
        let copy = match number {
            Some(number) => self.t.number(node.width, number),
            None if self.entered.insert(wire) => recurse(|| self.build(wire)),
            None => return self.on_loop(wire, node.width),
        };
        self.folded.copies.insert(wire, copy);
        copy
    }

    fn on_loop(&mut self, wire: Wire, width: u32) -> Term {
        let Hierarchy { instances, .. } = self.array.hierarchy;
        let tile = self.array.steady.driver(wire).filter(|_| wire.instance == TOP).unwrap_or(wire).instance;
        // It may be a loop only of whole words, so it refutes nothing.
        let problem =
            format!("as configured, a result depends on a combinational loop through {}", instances[tile].name);
        self.folded.undefined.add_unmodelled(self.t.variable(width), Error::unmodelled(&Place::default(), problem))
    }

    fn build(&mut self, wire @ Wire { instance, term }: Wire) -> Term {
        let (t, from) = (self.t, &self.array.hierarchy.module_of(instance).terms);
        let (node, of) = (from.node(term), |term| Wire { instance, term });
        match (node.op, node.operands()) {
            (Op::Var(_), _) => self.variable(wire),
            (Op::Read, &[memory, index]) if let Some(word) = self.looked_up(of(memory), of(index)) => word,
            (Op::Concat | Op::Extract { .. }, operands) => {
                let operands = operands.iter().map(|&operand| self.copy(of(operand))).collect_vec();
                self.rejoiner.make(node.op, node.width, &operands)
            }
            (Op::Eq, &[a, b]) => wiring::equal_unless_x(t, self.copy(of(a)), self.copy(of(b))),
            _ => t.rebuild_with(from, term, |operand| self.copy(of(operand))),
        }
    }

    fn variable(&mut self, wire @ Wire { instance, term }: Wire) -> Term {
        if let Some(driver) = self.array.steady.driver(wire) {
            return self.copy(driver);
        }
        let module = self.array.hierarchy.module_of(instance);
        let variable = self.t.variable_like(module.terms.node(term));
        match self.array.steady.leaf(wire) {
            Leaf::State(state) => self.pending.push((instance, state, variable)),
            Leaf::Undefined => self.folded.undefined.add_copy(variable, &module.undefined, term),
            Leaf::Input => {
                let port = module.inputs.values().position(|&own| instance == TOP && own == term);
                self.folded.inputs.extend(port.map(|port| (variable, port)));
            }
        }
        variable
    }

    /// The word of a memory that is only written while the array is configured. One that never was may be anything.
    fn looked_up(&mut self, memory: Wire, index: Wire) -> Option<Term> {
        let (t, node) = (self.t, self.array.hierarchy.module_of(memory.instance).terms.node(memory.term));
        let Leaf::State(state) = self.array.steady.leaf(memory) else { return None };
        if node.index_width > MAX_TABLE_BITS || self.array.steady.may_write(memory.instance, state) {
            return None;
        }
        let stored = &self.array.steady.states[memory.instance][state];
        let words = (0..1 << node.index_width).map(|index| stored.word(index).number(node.width)).collect_vec();
        if words.iter().all(Option::is_none) {
            return None;
        }
        let index = self.copy(index);
        let word = t.lookup(words.iter().map(|word| word.unwrap_or(0)).collect(), node.width, index);
        if words.iter().all(Option::is_some) {
            return Some(word);
        }
        let is_known = t.lookup(words.iter().map(|word| word.is_some().into()).collect(), 1, index);
        Some(t.ite(is_known, word, t.variable(node.width)))
    }
}
