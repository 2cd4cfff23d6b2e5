//! Transition systems: what every source, stage and bitstream means.
//!
//! A circuit handles one *sample* in each cycle. A port whose `cycle` is c carries sample s in cycle s + c.

mod approximate;
mod builder;
mod port_type;
mod run;
pub mod unroll;

use rustc_hash::FxHashMap;

use crate::error::Place;
use crate::term::{Bits, Term, Terms, recurse};
use crate::tile::Tile;

pub use builder::{Builder, Netlist};
pub use port_type::PortType;

/// The latest cycle that a port may state.
pub const MAX_CYCLE: u32 = 4096;

#[derive(Clone, Debug)]
pub struct Port {
    pub name: String,
    pub port_type: PortType,
    pub cycle: u32,
    pub place: Place,
    pub value: Term,
}

/// How a signal is shown to the user.
#[derive(Clone, Debug, Default)]
pub struct Label {
    pub text: String,
    pub place: Place,
    pub tile: Option<Tile>,
}

impl Label {
    /// One word, for formulas.
    pub fn name(&self) -> String {
        let mut words = self.text.split(' ');
        match (words.clone().find(|word| word.starts_with('%')), self.tile) {
            (Some(value), _) => value.into(),
            (None, Some(tile)) if self.text.contains(" (") => {
                format!("{}[{}, {}]", words.next().unwrap_or_default(), tile.x, tile.y)
            }
            _ => self.text.clone(),
        }
    }
}

/// What a variable of a circuit stands for.
#[derive(Clone, Debug)]
pub enum Variable {
    Input(usize),
    Register {
        name: String,
        next: Term,
        reset: Option<Bits>,
    },
    /// Any value, in each cycle anew.
    Open(String),
    /// Any value, but the same in all cycles.
    Fixed(String),
    /// Picks an unspecified value, in each cycle anew. 0 picks the usual one.
    Choice(&'static str),
    /// `value`, but the language leaves it undefined where the bit `undefined` is 1.
    Guarded {
        value: Term,
        undefined: Term,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Timing {
    /// The cycles of the ports are part of the design.
    #[default]
    Stated,
    /// The file does not say when its ports carry data.
    Unstated,
    /// Nor does this one, but its toolchain delivers all inputs in one cycle.
    Aligned,
}

#[derive(Clone, Default)]
pub struct Circuit {
    pub name: String,
    pub place: Place,
    pub terms: Terms,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    pub timing: Timing,
    /// Whether ports are told apart by name, and not by position.
    pub has_named_ports: bool,
    /// Conventions and assumptions that the meaning of the outputs relies on.
    pub notes: Vec<String>,
    /// What the report says of each table approximation in it.
    pub approximations: Vec<String>,
    /// What to tell the user if a check fails under inferred timing.
    pub timing_hint: Option<String>,
    /// Whether its undefined values are unspecified, and not poison.
    pub leaves_choices: bool,
    pub variables: FxHashMap<Term, Variable>,
    pub signals: Vec<(Term, Label)>,
    /// The bits with which operations add poison or undefined behaviour.
    pub hazards: Vec<(Term, Label)>,
}

impl Circuit {
    pub fn new(name: &str, place: &Place) -> Self {
        Self { name: name.into(), place: place.clone(), ..Self::default() }
    }

    fn variable(&mut self, width: u32, meaning: Variable) -> Term {
        let variable = self.terms.variable(width);
        self.variables.insert(variable, meaning);
        variable
    }

    pub fn add_input(&mut self, name: &str, port_type: PortType, cycle: u32, place: &Place) -> Term {
        let value = self.variable(port_type.width(), Variable::Input(self.inputs.len()));
        self.inputs.push(Port { name: name.into(), port_type, cycle, place: place.clone(), value });
        value
    }

    /// The port carries the low bits of `value`.
    pub fn add_output(&mut self, name: &str, port_type: PortType, cycle: u32, place: &Place, value: Term) {
        let value = self.terms.slice(value, 0, port_type.width());
        self.outputs.push(Port { name: name.into(), port_type, cycle, place: place.clone(), value });
    }

    /// A register that holds its value until [`Self::set_next`] says otherwise.
    pub fn register(&mut self, name: &str, width: u32, reset: Option<Bits>) -> Term {
        let register = self.terms.variable(width);
        self.variables.insert(register, Variable::Register { name: name.into(), next: register, reset });
        register
    }

    pub fn set_next(&mut self, register: Term, value: Term) {
        let Some(Variable::Register { next, .. }) = self.variables.get_mut(&register) else { panic!("not a register") };
        *next = value;
    }

    /// `value` one cycle later, from any initial contents.
    pub fn delayed(&mut self, name: &str, value: Term) -> Term {
        let register = self.register(name, self.terms.width(value), None);
        self.set_next(register, value);
        register
    }

    /// A signal that may have any value in any cycle.
    pub fn open(&mut self, name: &str, width: u32) -> Term {
        self.variable(width, Variable::Open(name.into()))
    }

    /// A memory that is never written and may hold anything.
    pub fn unknown_memory(&mut self, name: &str, index_width: u8, width: u32) -> Term {
        let memory = self.terms.array_variable(index_width, width);
        self.variables.insert(memory, Variable::Fixed(name.into()));
        memory
    }

    /// `value`, which the source language leaves undefined where the bit `undefined` is 1.
    pub fn undefined_if(&mut self, undefined: Term, value: Term) -> Term {
        match self.terms.as_number(undefined) {
            Some(0) => value,
            _ => self.variable(self.terms.width(value), Variable::Guarded { value, undefined }),
        }
    }

    /// `usual`, but where `condition` is 1 it may also be `other`, or without one any value at all.
    /// Unlike poison, such a value does no harm to what masks it out.
    pub fn unspecified_if(&mut self, condition: Term, what: &'static str, usual: Term, other: Option<Term>) -> Term {
        self.leaves_choices = true;
        let departs = self.variable(1, Variable::Choice(what));
        let other = other.unwrap_or_else(|| {
            let offset = self.variable(self.terms.width(usual), Variable::Choice(what));
            self.terms.add(usual, offset)
        });
        self.undefined_if(condition, self.terms.ite(self.terms.and(condition, departs), other, usual))
    }

    /// Times the ports so that an output depends on input i as it was `latencies[i]` cycles earlier.
    pub fn set_latencies(&mut self, latencies: &[u32]) {
        let longest = latencies.iter().copied().max().unwrap_or(0);
        self.inputs.iter_mut().zip(latencies).for_each(|(port, latency)| port.cycle = longest - latency);
        self.outputs.iter_mut().for_each(|port| port.cycle = longest);
        self.timing = Timing::Stated;
    }

    pub fn label(&mut self, signal: Term, label: Label) {
        self.signals.push((signal, label));
    }

    pub fn label_hazard(&mut self, hazard: Term, label: Label) {
        self.hazards.extend((!self.terms.is_constant(hazard)).then_some((hazard, label)));
    }

    pub fn note(&mut self, text: &str) {
        if !self.notes.iter().any(|note| note == text) {
            self.notes.push(text.into());
        }
    }

    /// The most registers on a path to an output, or `None` if there is feedback.
    pub fn depth(&self) -> Option<u32> {
        let mut depths = FxHashMap::default();
        self.outputs.iter().try_fold(0, |deepest, port| Some(self.depth_of(port.value, &mut depths)?.max(deepest)))
    }

    pub fn depth_of(&self, term: Term, depths: &mut FxHashMap<Term, Option<u32>>) -> Option<u32> {
        if let Some(&known) = depths.get(&term) {
            return known;
        }
        depths.insert(term, None);
        let mut below = |term| recurse(|| self.depth_of(term, depths));
        let depth = match self.variables.get(&term) {
            Some(&Variable::Register { next, .. }) if next != term => below(next)? + 1,
            Some(&Variable::Guarded { value, undefined }) => below(value)?.max(below(undefined)?),
            _ => {
                self.terms.node(term).operands().iter().try_fold(0, |deepest, &term| Some(below(term)?.max(deepest)))?
            }
        };
        depths.insert(term, Some(depth));
        Some(depth)
    }

    /// The variables that the outputs depend on in any cycle, in order.
    pub fn live_variables(&self) -> Vec<Term> {
        let mut seen = rustc_hash::FxHashSet::default();
        let mut pending: Vec<Term> = self.outputs.iter().map(|port| port.value).collect();
        while let Some(term) = pending.pop() {
            match self.variables.get(&term) {
                _ if !seen.insert(term) => {}
                Some(&Variable::Register { next, .. }) => pending.push(next),
                Some(&Variable::Guarded { value, undefined }) => pending.extend([value, undefined]),
                _ => pending.extend(self.terms.node(term).operands()),
            }
        }
        let mut live: Vec<Term> = seen.into_iter().filter(|term| self.variables.contains_key(term)).collect();
        live.sort_unstable();
        live
    }
}
