//! A system cycle by cycle, as terms. Reads are pushed through writes, so that constant addresses leave no arrays.

use rustc_hash::FxHashMap;

use super::TransitionSystem;
use crate::term::{Op, Term, Terms, recurse};

pub struct Unrolling<'a> {
    system: &'a TransitionSystem,
    terms: &'a Terms,
    /// Of this cycle.
    copies: FxHashMap<Term, Term>,
    /// The arrays that hold one word in every cell.
    filled: FxHashMap<Term, Term>,
    reads: FxHashMap<(Term, Term), Term>,
}

impl<'a> Unrolling<'a> {
    /// Everything may have any value until it is set.
    pub fn new(system: &'a TransitionSystem, terms: &'a Terms) -> Self {
        Self { system, terms, copies: FxHashMap::default(), filled: FxHashMap::default(), reads: FxHashMap::default() }
    }

    /// Sets an input or a state for this cycle. A memory may be given one word for every cell.
    pub fn set(&mut self, variable: Term, mut value: Term) {
        let node = self.system.terms.node(variable);
        if node.index_width != self.terms.node(value).index_width {
            let word = std::mem::replace(&mut value, self.terms.variable_like(node));
            self.filled.insert(value, word);
        }
        self.copies.insert(variable, value);
    }

    /// Sets a memory, whose other cells are 0.
    pub fn set_cells(&mut self, memory: Term, cells: &std::collections::BTreeMap<u64, crate::term::Bits>) {
        let (t, node) = (self.terms, self.system.terms.node(memory));
        self.set(memory, t.number(node.width, 0));
        let written = cells.iter().fold(self.copies[&memory], |array, (&index, value)| {
            t.write(array, t.number(node.index_width.into(), index), t.constant(value))
        });
        self.set(memory, written);
    }

    /// Gives the states their initial values, where they have them and are not set yet.
    pub fn initialise(&mut self) {
        for state in &self.system.states {
            if let Some(initial) = state.initial.filter(|_| !self.copies.contains_key(&state.variable)) {
                let value = self.value(initial);
                self.set(state.variable, value);
            }
        }
    }

    pub fn value(&mut self, term: Term) -> Term {
        if let Some(&known) = self.copies.get(&term) {
            return known;
        }
        let (from, to, node) = (&self.system.terms, self.terms, self.system.terms.node(term));
        let copy = match *node.operands() {
            [] if from.is_variable(term) => to.variable_like(node),
            [array, index] if node.op == Op::Read => {
                let (array, index) = recurse(|| (self.value(array), self.value(index)));
                self.read(array, index)
            }
            _ => to.rebuild_with(from, term, |operand| self.value(operand)),
        };
        self.copies.insert(term, copy);
        copy
    }

    fn read(&mut self, array: Term, index: Term) -> Term {
        let (t, node) = (self.terms, self.terms.node(array));
        if let Some(&known) = self.reads.get(&(array, index)).or(self.filled.get(&array)) {
            return known;
        }
        let value = recurse(|| match (node.op, node.operands()) {
            (Op::Write, &[before, written, value]) => match t.as_number(t.eq(written, index)) {
                Some(1) => value,
                Some(_) => self.read(before, index),
                None => t.ite(t.eq(written, index), value, self.read(before, index)),
            },
            (Op::Ite, &[condition, then, otherwise]) => {
                t.ite(condition, self.read(then, index), self.read(otherwise, index))
            }
            _ => t.read(array, index),
        });
        if node.op == Op::Ite {
            self.reads.insert((array, index), value);
        }
        value
    }

    pub fn advance(&mut self) {
        let system = self.system;
        self.copies =
            system.states.iter().filter_map(|state| Some((state.variable, self.value(state.next?)))).collect();
    }
}
