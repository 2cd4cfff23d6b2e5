//! The variables of one reduction, what each stands for, and the work that it may still do.
//!
//! A method that gives `None` has run out of that work.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Instant;

use cgra_tv_ir::term::Term;
use num_bigint::BigInt;
use rustc_hash::FxHashMap;

use super::bounds::Fact;
use super::gates::{Bit, Cut, Gates};
use super::polynomial::{Polynomial, Range, Value, Variable};

pub enum Definition {
    /// This bit of a word about which nothing is known.
    Input(Term, u32),
    /// ⌊`dividend` / `divisor`⌋: a carry, what a truncation drops, or a quotient by a constant.
    Floor { dividend: Rc<Polynomial>, divisor: BigInt, remainder: Variable },
    /// What a floor or a carry leaves over. Only its range is known.
    Remainder,
    /// ⌊`dividend` / `divisor`⌋, or 0 where the divisor is. Neither is ever negative.
    Quotient { dividend: Rc<Polynomial>, divisor: Rc<Polynomial> },
    /// A name for a polynomial. It and the kinds below are *lazy*: expansion replaces them.
    Name(Rc<Polynomial>),
    /// A function of up to three bits, in each of the ways that were found to write it.
    Gate(Vec<Cut>),
    /// ⌊`value` / 2^`distance`⌋, where `name` names the value. Most cancel before anyone works them out.
    Shifted { name: Variable, value: Rc<Value>, distance: u32 },
}

pub struct Ring<'a> {
    variables: Vec<(Definition, Range)>,
    pub gates: Gates,
    /// Floors by digests of their definitions. A match is only a proposal.
    pub floors: FxHashMap<u64, Variable>,
    pub quotients: Vec<Variable>,
    pub facts: Vec<Fact>,
    /// In monomials, roughly.
    work: &'a Cell<usize>,
    deadline: Instant,
}

impl<'a> Ring<'a> {
    pub fn new(work: &'a Cell<usize>, deadline: Instant) -> Self {
        let (variables, gates, floors, quotients, facts) = Default::default();
        let mut ring = Self { variables, gates, floors, quotients, facts, work, deadline };
        let zero = ring.define_bit(Definition::Name(Rc::default()));
        assert_eq!(zero, Bit::constant(false));
        ring
    }

    pub fn spend(&self, work: usize) -> Option<()> {
        // A product that is too large is refused, and costs nothing.
        let left = self.work.get().checked_sub(work)?;
        let reads_clock = left >> 16 != self.work.get() >> 16;
        (!reads_clock || Instant::now() < self.deadline).then(|| self.work.set(left))
    }

    /// Runs `step` on no more than `most` of the work. If that is not enough, the rest is still there.
    pub fn attempt<T>(&mut self, most: usize, step: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let reserve = self.work.get().saturating_sub(most);
        self.work.set(self.work.get() - reserve);
        let outcome = step(self);
        self.work.set(self.work.get() + reserve);
        outcome
    }

    pub fn define(&mut self, definition: Definition, range: Range) -> Variable {
        let variable = Variable::new(self.variables.len(), range == Range::new(0, 1));
        self.variables.push((definition, range));
        variable
    }

    /// With another definition of the same number.
    pub fn redefine(&mut self, variable: Variable, definition: Definition) {
        self.variables[variable.index()].0 = definition;
    }

    pub fn define_bit(&mut self, definition: Definition) -> Bit {
        Bit::from(self.define(definition, Range::new(0, 1)))
    }

    pub fn definition(&self, variable: Variable) -> &Definition {
        &self.variables[variable.index()].0
    }

    /// The bit of a term that `variable` is, if it is an input.
    pub fn place(&self, variable: Variable) -> Option<(Term, u32)> {
        match *self.definition(variable) {
            Definition::Input(word, position) => Some((word, position)),
            _ => None,
        }
    }

    pub fn range(&self, variable: Variable) -> &Range {
        &self.variables[variable.index()].1
    }

    pub fn is_lazy(&self, variable: Variable) -> bool {
        matches!(self.definition(variable), Definition::Name(_) | Definition::Gate(_) | Definition::Shifted { .. })
    }

    pub fn multiply(&self, left: &Polynomial, right: &Polynomial) -> Option<Polynomial> {
        let size = |own: &Polynomial| own.iter().map(|(_, factor)| 1 + factor.bits() as usize / 256).sum::<usize>();
        self.spend(size(left).saturating_mul(size(right)))?;
        Some(left.times(right))
    }

    /// `polynomial`, which is known to lie in `range`.
    pub fn within(&self, polynomial: Polynomial, range: Range) -> Value {
        Value { range: self.interval(&polynomial).meet(range), polynomial }
    }

    /// The input bits that `polynomial` depends on. It has no lazy variable.
    pub fn support(&self, polynomial: &Polynomial) -> Vec<(Term, u32)> {
        let (mut pending, mut seen) = (polynomial.variables().collect::<Vec<_>>(), vec![false; self.variables.len()]);
        let mut inputs = Vec::new();
        while let Some(variable) = pending.pop() {
            match self.definition(variable) {
                _ if std::mem::replace(&mut seen[variable.index()], true) => {}
                &Definition::Input(word, position) => inputs.push((word, position)),
                Definition::Floor { dividend, .. } => pending.extend(dividend.variables()),
                Definition::Quotient { dividend, divisor } => {
                    pending.extend(dividend.variables().chain(divisor.variables()))
                }
                _ => {}
            }
        }
        inputs
    }
}
