//! The logic behind a wire as a state machine, where it depends on nothing but the reset.

use cgra_tv_ir::term::{Term, Terms, recurse};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::cells::{Driver, Importer, Wire};
use crate::coreir::Role;

/// Of a register.
pub const MAX_WIDTH: u32 = 32;

pub struct Machine {
    pub terms: Terms,
    pub reset: Term,
    /// By their states.
    pub registers: IndexMap<Term, Register>,
    /// The results of its tests for equality.
    pub tests: Vec<(Wire, Term)>,
    /// Whether the reset pin of a controller is open, and so 0.
    pub has_open_reset: bool,
}

pub struct Register {
    pub wire: Wire,
    pub next: Term,
    pub starts_at_zero: bool,
    /// The register in whose logic it was first met.
    user: Option<Term>,
}

struct Elaboration<'i, 'a> {
    importer: &'i mut Importer<'a>,
    terms: &'i Terms,
    reset: Term,
    values: FxHashMap<Wire, Term>,
    registers: IndexMap<Term, Register>,
    tests: Vec<(Wire, Term)>,
    has_open_reset: bool,
    /// The register whose logic is being followed, and those whose logic is still to be.
    present: Option<Term>,
    pending: Vec<Term>,
}

impl Importer<'_> {
    /// `None` if `wire` depends on more. The wires on the way to that are settled, so that no search repeats this one.
    pub fn machine(&mut self, wire: Wire) -> Option<Machine> {
        let terms = Terms::default();
        let (reset, (values, registers, tests, has_open_reset, present, pending)) =
            (terms.variable(1), Default::default());
        let mut own = Elaboration {
            importer: self,
            terms: &terms,
            reset,
            values,
            registers,
            tests,
            has_open_reset,
            present,
            pending,
        };
        own.value(wire)?;
        while let Some(state) = own.pending.pop() {
            own.present = Some(state);
            let Some(next) = own.next(state) else {
                let users = std::iter::successors(Some(state), |state| own.registers[state].user);
                own.importer.settled.extend(users.map(|state| own.registers[&state].wire));
                return None;
            };
            own.registers[&state].next = next;
        }
        let Elaboration { registers, tests, has_open_reset, .. } = own;
        Some(Machine { terms, reset, registers, tests, has_open_reset })
    }
}

impl Elaboration<'_, '_> {
    fn value(&mut self, wire: Wire) -> Option<Term> {
        if let Some(&known) = self.values.get(&wire) {
            return Some(known);
        } else if !self.importer.settled.insert(wire) {
            // It is known to depend on more, or it is on a loop without a register.
            return None;
        }
        let (driver, t) = (self.importer.driver(wire).ok()?, self.terms);
        let (is_test, width) = (driver.is_equality(), self.importer.leaf(wire).width);
        let value = match driver {
            Driver::Wire(from) => recurse(|| self.value(from))?,
            Driver::Outside(name) if self.importer.global_role(wire, &name)? == Role::Reset && width == 1 => self.reset,
            Driver::Nothing if self.importer.leaf(wire).name == "rst_n" && width == 1 => {
                self.has_open_reset = true;
                t.truth(false)
            }
            Driver::Logic(function, pins) => {
                let operand = |pin: Option<usize>, _| pin.and_then(|pin| recurse(|| self.value(pins[pin]?))).ok_or(());
                function.apply(t, operand).ok()?
            }
            Driver::Register(register) if width <= MAX_WIDTH => {
                let (state, starts_at_zero) =
                    (t.variable(width), register.value.as_ref().is_some_and(|own| own.is_zero()));
                self.registers.insert(state, Register { wire, next: state, starts_at_zero, user: self.present });
                self.pending.push(state);
                state
            }
            _ => return None,
        };
        self.importer.settled.remove(&wire);
        self.values.insert(wire, value);
        self.tests.extend(is_test.then_some((wire, value)));
        Some(value)
    }

    fn next(&mut self, state: Term) -> Option<Term> {
        let (t, wire) = (self.terms, self.registers[&state].wire);
        let leaves = self.importer.module(wire).leaves(wire.owner);
        if leaves.iter().any(|leaf| leaf.role == Role::Reset) {
            return None;
        }
        let mut input = |name: &str, absent: bool| match leaves.iter().position(|leaf| leaf.name == name) {
            Some(leaf) => self.value(Wire { leaf, ..wire }),
            None => Some(t.truth(absent)),
        };
        let (word, enable, clear) = (input("in", false)?, input("en", true)?, input("clr", false)?);
        // The clear lies behind the enable.
        Some(t.ite(enable, t.ite(clear, t.number_like(word, 0), word), state))
    }
}
