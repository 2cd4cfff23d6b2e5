//! The signals of a system in any cycle, as terms.
//!
//! Only what is asked for is built, and constants fold on the way: an arm that a constant condition rules out is never
//! visited. Reads are pushed through writes, so that constant addresses leave no arrays.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ops::Deref;

use rustc_hash::FxHashMap;

use super::{Role, Roles, TransitionSystem};
use crate::term::{Bits, Node, Op, Term, Terms, recurse};

/// What drives a system from outside.
pub trait Stimulus {
    type Error;

    /// Is asked first for each term that is not built yet, and may call [`Unrolling::at`] in turn.
    ///
    /// `None` leaves it to the system. A state then has its next value of the cycle before. An input, a choice, and a
    /// state in cycle 0 become new variables.
    fn value(&self, term: Term, cycle: u32) -> Result<Option<Term>, Self::Error>;
}

struct Arbitrary;

impl Stimulus for Arbitrary {
    type Error = Infallible;

    fn value(&self, _: Term, _: u32) -> Result<Option<Term>, Infallible> {
        Ok(None)
    }
}

/// It is either pulled, through [`Self::at`], or stepped, through [`Self::set`], [`Self::value`] and [`Self::advance`].
/// Stepping keeps only one cycle in memory.
pub struct Unrolling<'a, T = &'a Terms> {
    pub system: &'a TransitionSystem,
    pub roles: Roles<'a>,
    /// Where the copies are made.
    terms: T,
    /// The cycle that stepping has reached.
    now: u32,
    /// By cycle: the copy of each term that was built.
    frames: RefCell<Vec<FxHashMap<Term, Term>>>,
    /// By term and cycle: the bit that is 1 where it is poison, unless it plainly never is.
    poisons: RefCell<FxHashMap<(Term, u32), Term>>,
    /// The arrays that hold one word in every cell.
    filled: FxHashMap<Term, Term>,
    /// By array and index.
    reads: RefCell<FxHashMap<(Term, Term), Term>>,
}

impl<'a, T: Deref<Target = Terms>> Unrolling<'a, T> {
    pub fn new(system: &'a TransitionSystem, terms: T) -> Self {
        let (frames, poisons, filled, reads) = Default::default();
        Self { system, roles: Roles::of(system), terms, now: 0, frames, poisons, filled, reads }
    }

    pub fn at<S: Stimulus + ?Sized>(&self, term: Term, cycle: u32, stimulus: &S) -> Result<Term, S::Error> {
        if let Some(known) = self.built(term, cycle) {
            return Ok(known);
        }
        let copy = recurse(|| stimulus.value(term, cycle)?.map_or_else(|| self.build(term, cycle, stimulus), Ok))?;
        self.keep(term, cycle, copy);
        Ok(copy)
    }

    pub fn built(&self, term: Term, cycle: u32) -> Option<Term> {
        self.frames.borrow().get(cycle as usize)?.get(&term).copied()
    }

    /// The cycles in which `term` was built, from the first, each with its copy.
    pub fn copies(&self, term: Term) -> impl Iterator<Item = (u32, Term)> {
        let cycles = 0..self.frames.borrow().len() as u32;
        cycles.filter_map(move |cycle| Some((cycle, self.built(term, cycle)?)))
    }

    /// How many terms were built, over all cycles.
    pub fn count(&self) -> usize {
        self.frames.borrow().iter().map(FxHashMap::len).sum()
    }

    /// For a term that was built: the bit that is 1 where it is poison.
    pub fn poison(&self, term: Term, cycle: u32) -> Term {
        self.poisons.borrow().get(&(term, cycle)).copied().unwrap_or_else(|| self.terms.truth(false))
    }

    /// Makes `term` poison where the bit `is_poison` is 1.
    pub fn set_poison(&self, term: Term, cycle: u32, is_poison: Term) {
        if self.terms.as_number(is_poison) != Some(0) {
            self.poisons.borrow_mut().insert((term, cycle), is_poison);
        }
    }

    fn keep(&self, term: Term, cycle: u32, copy: Term) {
        let mut frames = self.frames.borrow_mut();
        if frames.len() <= cycle as usize {
            frames.resize_with(cycle as usize + 1, FxHashMap::default);
        }
        frames[cycle as usize].insert(term, copy);
    }

    fn may_have_poison(&self) -> bool {
        !self.poisons.borrow().is_empty()
    }

    fn build<S: Stimulus + ?Sized>(&self, term: Term, cycle: u32, stimulus: &S) -> Result<Term, S::Error> {
        let (from, t) = (&self.system.terms, &*self.terms);
        let (node, operand) = (from.node(term), |operand| self.at(operand, cycle, stimulus));
        let copy = match (node.op, node.operands()) {
            (Op::Var(_), _) => return self.variable(term, cycle, stimulus),
            (Op::Read, &[array, index]) => self.read(operand(array)?, operand(index)?),
            _ => t.rebuild(from, term, operand)?,
        };
        if self.may_have_poison() {
            self.set_poison(term, cycle, self.poison_of_operator(node, cycle));
        }
        Ok(copy)
    }

    fn variable<S: Stimulus + ?Sized>(&self, variable: Term, cycle: u32, stimulus: &S) -> Result<Term, S::Error> {
        match self.roles.get(variable) {
            Some(Role::State(state)) if let (Some(next), Some(earlier)) = (state.next, cycle.checked_sub(1)) => {
                let copy = self.at(next, earlier, stimulus)?;
                if self.may_have_poison() {
                    self.set_poison(variable, cycle, self.poison(next, earlier));
                }
                Ok(copy)
            }
            Some(Role::Guarded(guard)) => {
                let (copy, own) = (self.at(guard.value, cycle, stimulus)?, self.at(guard.is_poison, cycle, stimulus)?);
                let causes = [self.poison(guard.value, cycle), own, self.poison(guard.is_poison, cycle)];
                self.set_poison(variable, cycle, self.terms.any(causes));
                Ok(copy)
            }
            _ => Ok(self.terms.variable_like(self.system.terms.node(variable))),
        }
    }

    /// Poison in any operand makes the result poison, except in the arm that a selection does not take.
    fn poison_of_operator(&self, node: Node, cycle: u32) -> Term {
        let (t, poison) = (&*self.terms, |operand| self.poison(operand, cycle));
        match (node.op, node.operands()) {
            (Op::Ite, &[condition, then, otherwise]) => {
                let takes_first = self.built(condition, cycle).expect("a condition is built before its arms");
                t.or(poison(condition), t.ite(takes_first, poison(then), poison(otherwise)))
            }
            (_, operands) => t.any(operands.iter().map(|&operand| poison(operand))),
        }
    }

    fn read(&self, array: Term, index: Term) -> Term {
        let (t, node) = (&*self.terms, self.terms.node(array));
        if let Some(&known) = self.reads.borrow().get(&(array, index)).or(self.filled.get(&array)) {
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
            self.reads.borrow_mut().insert((array, index), value);
        }
        value
    }
}

/// Stepping. Everything may have any value until it is set.
impl<T: Deref<Target = Terms>> Unrolling<'_, T> {
    /// Sets an input or a state for this cycle. A memory may be given one word for every cell.
    pub fn set(&mut self, variable: Term, mut value: Term) {
        let node = self.system.terms.node(variable);
        if node.index_width != self.terms.node(value).index_width {
            let word = std::mem::replace(&mut value, self.terms.variable_like(node));
            self.filled.insert(value, word);
        }
        self.keep(variable, self.now, value);
    }

    /// Sets a memory, whose other cells are 0.
    pub fn set_cells(&mut self, memory: Term, cells: &BTreeMap<u64, Bits>) {
        let node = self.system.terms.node(memory);
        self.set(memory, self.terms.number(node.width, 0));
        let t = &*self.terms;
        let written = cells.iter().fold(self.value(memory), |array, (&index, value)| {
            t.write(array, t.number(node.index_width.into(), index), t.constant(value))
        });
        self.set(memory, written);
    }

    /// Gives the states their initial values, where they have them and are not set yet.
    pub fn initialise(&mut self) {
        for state in &self.system.states {
            if let Some(initial) = state.initial.filter(|_| self.built(state.variable, self.now).is_none()) {
                self.set(state.variable, self.value(initial));
            }
        }
    }

    pub fn value(&self, term: Term) -> Term {
        let Ok(copy) = self.at(term, self.now, &Arbitrary);
        copy
    }

    pub fn advance(&mut self) {
        self.now += 1;
        for state in self.system.states.iter().filter(|state| state.next.is_some()) {
            self.value(state.variable);
        }
        if let Some(past) = self.frames.get_mut().get_mut(self.now as usize - 1) {
            *past = FxHashMap::default();
        }
    }
}
