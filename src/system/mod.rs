//! Hardware as it comes from Verilog or BTOR2: a transition system whose signals have names.

pub(crate) mod btor2;
pub mod hazards;
mod run;
#[cfg(test)]
mod tests;
mod unroll;
pub mod yosys;

use indexmap::IndexMap;

use crate::term::{Term, Terms};

pub use run::Runner;
pub use unroll::Unrolling;

#[derive(Clone)]
pub struct State {
    pub name: String,
    pub variable: Term,
    /// For a memory it may be one word, which every cell then holds.
    pub initial: Option<Term>,
    /// Without one, it has any value in every cycle.
    pub next: Option<Term>,
}

#[derive(Clone, Default)]
pub struct System {
    pub terms: Terms,
    /// An `x` or an undriven wire is an input too, with a name that begins with `$`.
    pub inputs: IndexMap<String, Term>,
    pub states: Vec<State>,
    pub outputs: IndexMap<String, Term>,
    /// Everything that has a name, ports and states included.
    pub signals: IndexMap<String, Term>,
    pub properties: Vec<(Property, Vec<Term>)>,
}

/// The lines of BTOR2 that speak of behaviour. Only `Justice` has more than one condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    Constraint,
    Bad,
    Fair,
    Justice,
}

impl System {
    /// The state that has this name, among others perhaps.
    pub fn state(&self, name: &str) -> Option<&State> {
        let variable = self.signals.get(name)?;
        self.states.iter().find(|state| state.variable == *variable)
    }
}
