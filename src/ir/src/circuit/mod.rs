//! A kernel, at any stage: a [`TransitionSystem`] whose ports have types and times.
//!
//! A circuit handles one *sample* in each cycle. A port whose `cycle` is c carries sample s in cycle s + c.

mod approximate;
mod builder;
mod port_type;
mod run;

use std::ops::Deref;

use indexmap::IndexMap;

use crate::error::Place;
use crate::system::{Guard, State, TransitionSystem};
use crate::term::{Bits, Term};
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

/// The inputs for which a file of latencies has no entry. They are taken to have no latency.
#[derive(Clone)]
pub struct OmittedLatencies {
    pub file: Place,
    pub inputs: Vec<usize>,
}

#[derive(Clone, Default)]
pub struct Circuit {
    pub name: String,
    pub place: Place,
    pub system: TransitionSystem,
    /// One for each input of the system, in the same order, and likewise for the outputs.
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    pub timing: Timing,
    pub omitted_latencies: Option<OmittedLatencies>,
    /// Whether ports are told apart by name, and not by position.
    pub has_named_ports: bool,
    /// Conventions and assumptions that the meaning of the outputs relies on.
    pub notes: Vec<String>,
    /// What the report says of each table approximation in it.
    pub approximations: Vec<String>,
    /// Whether its undefined values are unspecified, and not poison.
    pub leaves_choices: bool,
    /// The signals that a failure may point at, and that a waiver may name.
    pub labels: Vec<(Term, Label)>,
    /// The bits with which operations add poison or undefined behaviour.
    pub hazards: Vec<(Term, Label)>,
}

impl Deref for Circuit {
    type Target = TransitionSystem;

    fn deref(&self) -> &TransitionSystem {
        &self.system
    }
}

/// Ports may share a name, or have none. The system's own names for them differ.
fn add_port(ports: &mut IndexMap<String, Term>, name: &str, value: Term) {
    let mut name = name.to_string();
    while ports.contains_key(&name) {
        name = format!("{name}#{}", ports.len());
    }
    ports.insert(name, value);
}

impl Circuit {
    pub fn new(name: &str, place: &Place) -> Self {
        Self { name: name.into(), place: place.clone(), ..Self::default() }
    }

    pub fn add_input(&mut self, name: &str, port_type: PortType, cycle: u32, place: &Place) -> Term {
        let value = self.terms.variable(port_type.width());
        add_port(&mut self.system.inputs, name, value);
        self.inputs.push(Port { name: name.into(), port_type, cycle, place: place.clone(), value });
        value
    }

    /// The port carries the low bits of `value`.
    pub fn add_output(&mut self, name: &str, port_type: PortType, cycle: u32, place: &Place, value: Term) {
        let value = self.terms.slice(value, 0, port_type.width());
        add_port(&mut self.system.outputs, name, value);
        self.outputs.push(Port { name: name.into(), port_type, cycle, place: place.clone(), value });
    }

    /// `variable` is new, so the states stay sorted by their variables.
    fn add_state(&mut self, name: &str, variable: Term, initial: Option<Term>, next: Option<Term>) -> Term {
        self.system.states.push(State { name: name.into(), variable, initial, next });
        variable
    }

    fn position_of_state(&self, variable: Term) -> Option<usize> {
        self.states.binary_search_by_key(&variable, |state| state.variable).ok()
    }

    /// A register that holds its value until [`Self::set_next`] says otherwise.
    pub fn register(&mut self, name: &str, width: u32, reset: Option<Bits>) -> Term {
        let register = self.terms.variable(width);
        self.add_state(name, register, reset.map(|value| self.terms.constant(&value)), Some(register))
    }

    pub fn set_next(&mut self, register: Term, value: Term) {
        let position = self.position_of_state(register).expect("a register of this circuit");
        self.system.states[position].next = Some(value);
    }

    /// `value` one cycle later, from any initial contents.
    pub fn delayed(&mut self, name: &str, value: Term) -> Term {
        let register = self.register(name, self.terms.width(value), None);
        self.set_next(register, value);
        register
    }

    /// A signal that may have any value in any cycle.
    pub fn open(&mut self, name: &str, width: u32) -> Term {
        self.add_state(name, self.terms.variable(width), None, None)
    }

    /// A memory that is never written and may hold anything.
    pub fn unknown_memory(&mut self, name: &str, index_width: u8, width: u32) -> Term {
        let memory = self.terms.array_variable(index_width, width);
        self.add_state(name, memory, None, Some(memory))
    }

    /// `value`, which the source language leaves undefined where the bit `undefined` is 1.
    pub fn undefined_if(&mut self, undefined: Term, value: Term) -> Term {
        if self.terms.as_number(undefined) == Some(0) {
            return value;
        }
        let guarded = self.terms.variable(self.terms.width(value));
        self.system.guards.insert(guarded, Guard { value, is_poison: undefined });
        guarded
    }

    fn choice(&mut self, what: &'static str, width: u32) -> Term {
        let choice = self.terms.variable(width);
        self.system.choices.insert(choice, what);
        choice
    }

    /// `usual`, but where `condition` is 1 it may also be `other`, or without one any value at all.
    /// Unlike poison, such a value does no harm to what masks it out.
    pub fn unspecified_if(&mut self, condition: Term, what: &'static str, usual: Term, other: Option<Term>) -> Term {
        self.leaves_choices = true;
        let departs = self.choice(what, 1);
        let other = other.unwrap_or_else(|| {
            let offset = self.choice(what, self.terms.width(usual));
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
        self.labels.push((signal, label));
    }

    pub fn label_hazard(&mut self, hazard: Term, label: Label) {
        self.hazards.extend((!self.terms.is_constant(hazard)).then_some((hazard, label)));
    }

    pub fn note(&mut self, text: &str) {
        if !self.notes.iter().any(|note| note == text) {
            self.notes.push(text.into());
        }
    }
}
