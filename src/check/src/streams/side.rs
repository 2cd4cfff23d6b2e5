//! One kernel of a miter, driven by the unknowns that both share.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::rc::Rc;

use cgra_tv_ir::circuit::Circuit;
use cgra_tv_ir::system::{Role, State, Stimulus, Unrolling};
use cgra_tv_ir::term::{Term, Terms};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Something that the kernels do not decide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unknown<'a> {
    /// A stream is an input of the earlier kernel. A sample below 0 is what the port carried before its stream began.
    Sample {
        stream: usize,
        sample: i64,
    },
    Initial {
        name: &'a str,
    },
    Open {
        name: &'a str,
        cycle: u32,
    },
    /// Numbered in the order of use, so that two kernels with different timing can choose alike.
    Choice {
        name: &'a str,
        number: usize,
    },
}

/// Unknowns with one key are one variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key<'a> {
    pub unknown: Unknown<'a>,
    width: u32,
    index_width: u8,
    /// Keeps apart the states of one side that have one name.
    rank: usize,
    is_shared: bool,
}

#[derive(Clone, Default)]
pub(super) struct Unknowns<'a> {
    pub terms: Rc<Terms>,
    pub variables: Rc<RefCell<IndexMap<Key<'a>, Term, FxBuildHasher>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// Registers that have a reset value hold it.
    Reset,
    Anything,
}

/// What becomes of an unspecified value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choices {
    Usual,
    Free,
    /// It is taken as poison. That asks less, but needs no quantifier.
    Poison,
}

#[derive(Clone, Copy)]
pub struct Mode {
    pub start: Start,
    pub choices: Choices,
    /// Whether its states and choices are those of the other side that have the same names. Inputs always are.
    pub shares_unknowns: bool,
}

impl Mode {
    pub fn new(start: Start, choices: Choices) -> Self {
        Self { start, choices, shares_unknowns: true }
    }
}

pub struct Side<'a> {
    pub circuit: &'a Circuit,
    pub unrolling: Unrolling<'a, Rc<Terms>>,
    unknowns: Unknowns<'a>,
    /// For each input, the stream that it carries.
    streams: Vec<usize>,
    mode: Mode,
    /// By name and width.
    choice_counts: RefCell<FxHashMap<(&'a str, u32), usize>>,
    /// By name: the rank of each state, in the order of first use.
    ranks: RefCell<FxHashMap<&'a str, FxHashMap<Term, usize>>>,
    has_met_reset_value: Cell<bool>,
}

impl<'a> Side<'a> {
    pub(super) fn new(circuit: &'a Circuit, streams: Vec<usize>, mode: Mode, unknowns: &Unknowns<'a>) -> Self {
        let (unrolling, unknowns) = (Unrolling::new(&circuit.system, unknowns.terms.clone()), unknowns.clone());
        let (choice_counts, ranks, has_met_reset_value) = Default::default();
        Self { circuit, unrolling, unknowns, streams, mode, choice_counts, ranks, has_met_reset_value }
    }

    /// Whether a register with a reset value was read before it was loaded.
    pub(super) fn has_met_reset_value(&self) -> bool {
        self.has_met_reset_value.get()
    }

    pub(super) fn at(&self, term: Term, cycle: u32) -> Term {
        let Ok(value) = self.unrolling.at(term, cycle, self);
        value
    }

    fn unknown(&self, unknown: Unknown<'a>, variable: Term, rank: usize) -> Term {
        let node = self.circuit.terms.node(variable);
        let is_shared = self.mode.shares_unknowns || matches!(unknown, Unknown::Sample { .. });
        let key = Key { unknown, width: node.width, index_width: node.index_width, rank, is_shared };
        *self.unknowns.variables.borrow_mut().entry(key).or_insert_with(|| self.unknowns.terms.variable_like(node))
    }

    /// For a state that was not loaded in the cycle before.
    fn unloaded(&self, state: &'a State, cycle: u32) -> Term {
        let (from, name) = (&self.circuit.terms, state.name.as_str());
        let is_register = state.next.is_some() && from.node(state.variable).index_width == 0;
        if let Some(reset) = state.initial.filter(|_| is_register).and_then(|initial| from.as_constant(initial)) {
            self.has_met_reset_value.set(true);
            if self.mode.start == Start::Reset {
                return self.unknowns.terms.constant(&reset);
            }
        }
        let mut ranks = self.ranks.borrow_mut();
        let namesakes = ranks.entry(name).or_default();
        let count = namesakes.len();
        let unknown = if state.next.is_some() { Unknown::Initial { name } } else { Unknown::Open { name, cycle } };
        self.unknown(unknown, state.variable, *namesakes.entry(state.variable).or_insert(count))
    }

    fn choice(&self, variable: Term, name: &'a str) -> Term {
        let width = self.circuit.terms.width(variable);
        if self.mode.choices != Choices::Free {
            return self.unknowns.terms.number(width, 0);
        }
        let number = *self.choice_counts.borrow_mut().entry((name, width)).and_modify(|count| *count += 1).or_insert(1);
        self.unknown(Unknown::Choice { name, number }, variable, 0)
    }
}

impl Stimulus for Side<'_> {
    type Error = Infallible;

    fn value(&self, term: Term, cycle: u32) -> Result<Option<Term>, Infallible> {
        Ok(match self.unrolling.roles.get(term) {
            Some(Role::Input(position)) => {
                let sample = i64::from(cycle) - i64::from(self.circuit.inputs[position].cycle);
                Some(self.unknown(Unknown::Sample { stream: self.streams[position], sample }, term, 0))
            }
            Some(Role::State(state)) if cycle == 0 || state.update().is_none() => Some(self.unloaded(state, cycle)),
            Some(Role::Choice(name)) => Some(self.choice(term, name)),
            // The guards of such a kernel only mark where its choices count.
            Some(Role::Guarded(guard)) if self.circuit.leaves_choices && self.mode.choices != Choices::Poison => {
                Some(self.at(guard.value, cycle))
            }
            _ => None,
        })
    }
}
