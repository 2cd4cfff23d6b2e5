//! What a check holds for all values of: the oracle's operands, and whatever the implementation is not given.

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::time::Instant;

use cgra_tv_check::problem::{Origin, Signal};
use cgra_tv_check::waiver::{Kind, Word};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::{Term, Terms, wiring};
use indexmap::IndexMap;
use itertools::Itertools;

use super::expression::{Expression, Memo, Names, Scope};
use super::file::Instruction;
use crate::verilog::MAX_WIDTH;

/// Two bridges that are checked against each other share these.
#[derive(Default)]
pub struct Unknowns {
    operands: RefCell<IndexMap<String, Term>>,
    pub signals: RefCell<Vec<Signal>>,
    /// What a second bridge fixes of operands that the first already has.
    pub conditions: RefCell<Vec<Term>>,
}

pub struct Operands<'a> {
    pub t: &'a Terms,
    pub instruction: &'a Instruction,
    pub unknowns: &'a Unknowns,
    pub memo: Memo,
    /// When the work on this instruction must end.
    pub deadline: Instant,
    /// Those of this bridge's oracle.
    own: RefCell<IndexMap<String, Term>>,
}

/// A list for a message.
pub fn some_of<'a>(names: impl Iterator<Item = &'a String>) -> String {
    const MOST: usize = 24;
    let names = names.map(|name| name.split('[').next().unwrap_or(name)).unique().collect_vec();
    format!("{}{}", names.iter().take(MOST).format(", "), if names.len() > MOST { " and more" } else { "" })
}

impl<'a> Operands<'a> {
    pub fn new(t: &'a Terms, instruction: &'a Instruction, unknowns: &'a Unknowns, deadline: Instant) -> Self {
        Self { t, instruction, unknowns, deadline, memo: Memo::default(), own: RefCell::default() }
    }

    pub fn scope(&self) -> Scope<'_> {
        Scope { t: self.t, definitions: &self.instruction.define, names: self, memo: &self.memo }
    }

    pub fn count(&self, expression: &Option<Expression>, key: &str, range: RangeInclusive<u32>) -> Result<u32> {
        let missing = || Error::bad_input(&self.instruction.place, format!("this kind of oracle needs `{key}`"));
        self.scope().count(expression.as_ref().ok_or_else(missing)?, range)
    }

    pub fn get(&self, name: &str) -> Option<Term> {
        self.own.borrow().get(name).copied()
    }

    pub fn listed(&self) -> String {
        some_of(self.own.borrow().keys())
    }

    fn fixed(&self, name: &str, width: u32) -> Result<Option<Term>> {
        self.instruction.fix.get(name).map(|value| self.scope().word(value, 0, width)).transpose()
    }

    pub fn word(&self, name: &str, width: u32, kind: Kind) -> Result<Term> {
        self.get(name).map_or_else(|| self.declare(name, width, kind, self.fixed(name, width)?), Ok)
    }

    fn declare(&self, name: &str, width: u32, kind: Kind, fixed: Option<Term>) -> Result<Term> {
        let (t, shared) = (self.t, self.unknowns.operands.borrow().get(name).copied());
        let term = match shared {
            Some(shared) if t.width(shared) != width => {
                let problem = format!("{name} has {width} bits here, and {} in the other bridge", t.width(shared));
                return Err(Error::bad_input(&self.instruction.place, problem));
            }
            Some(shared) => {
                self.unknowns.conditions.borrow_mut().extend(fixed.map(|fixed| t.eq(shared, fixed)));
                shared
            }
            None => {
                let term = fixed.unwrap_or_else(|| t.variable(width));
                self.unknowns.operands.borrow_mut().insert(name.into(), term);
                self.unknowns.signals.borrow_mut().push(Signal::new(name.into(), Word { term, kind }, Origin::Input));
                term
            }
        };
        self.own.borrow_mut().insert(name.into(), term);
        Ok(term)
    }

    /// Its elements are `name[0]` and so on, and `name` is all of them, the first lowest.
    pub fn vector(&self, name: &str, count: u32, width: u32, kind: Kind) -> Result<Vec<Term>> {
        let Some(whole) = count.checked_mul(width).filter(|&whole| whole <= MAX_WIDTH) else {
            let problem = format!("{name} is wider than the limit of {MAX_WIDTH} bits");
            return Err(Error::bad_input(&self.instruction.place, problem));
        };
        let fixed = self.fixed(name, whole)?;
        let element = |number: u32| {
            let name = format!("{name}[{number}]");
            let part = fixed.map(|whole| wiring::part(self.t, whole, number * width, width));
            self.declare(&name, width, kind, self.fixed(&name, width)?.or(part))
        };
        let elements: Vec<Term> = (0..count).map(element).try_collect()?;
        self.own.borrow_mut().insert(name.into(), wiring::join(self.t, &elements));
        Ok(elements)
    }

    /// A value that may be anything.
    pub fn open(&self, name: &str, width: u32, cycle: u32) -> Term {
        let (term, mut signals) = (self.t.variable(width), self.unknowns.signals.borrow_mut());
        let name = if ["any", "x"].contains(&name) { format!("{name}.{}", signals.len()) } else { name.into() };
        signals.push(Signal::new(timed(&name, cycle), Word { term, kind: Kind::Signed }, Origin::State));
        term
    }

    /// Once the oracle has asked for all its operands.
    pub fn require_fixes_used(&self) -> Result<()> {
        let unused = self.instruction.fix.iter().find(|(name, _)| self.get(name).is_none());
        unused.map_or(Ok(()), |(name, value)| Err(Error::bad_input(&value.place, self.missing(name))))
    }
}

pub fn timed(name: &str, cycle: u32) -> String {
    if cycle == 0 { name.into() } else { format!("{name}@{cycle}") }
}

impl Names for Operands<'_> {
    fn word(&self, name: &str, _: u32) -> Result<Option<Term>> {
        Ok(self.get(name))
    }

    fn any(&self, width: u32, cycle: u32) -> Term {
        self.open("any", width, cycle)
    }

    fn missing(&self, name: &str) -> String {
        format!("{name} is no definition, and no operand of the oracle ({})", self.listed())
    }
}
