//! Hardware as it comes from Verilog or BTOR2: a transition system whose signals have names.

pub mod btor2;
mod run;
#[cfg(test)]
mod tests;
mod undefined;
mod unroll;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use crate::term::{Term, Terms};

pub use run::Runner;
pub use undefined::{Origin, Undefined};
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
pub struct TransitionSystem {
    pub terms: Terms,
    /// An `x` or an undriven wire is an input too, with a name that begins with `$`.
    pub inputs: IndexMap<String, Term>,
    pub states: Vec<State>,
    pub outputs: IndexMap<String, Term>,
    /// Everything that has a name, ports and states included.
    pub signals: IndexMap<String, Term>,
    pub properties: Vec<(Property, Vec<Term>)>,
    /// Those of the inputs that stand for an `x` in Verilog, or for something without a model.
    pub undefined: Undefined,
}

/// The lines of BTOR2 that speak of behaviour. Only `Justice` has more than one condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    Constraint,
    Bad,
    Fair,
    Justice,
}

impl TransitionSystem {
    /// The state that has this name, among others perhaps.
    pub fn state(&self, name: &str) -> Option<&State> {
        let variable = self.signals.get(name)?;
        self.states.iter().find(|state| state.variable == *variable || state.name == name)
    }

    /// The outputs, and the next value of each state that they depend on in some cycle.
    pub fn live_values(&self) -> IndexSet<Term> {
        let mut nexts: FxHashMap<Term, Term> =
            self.states.iter().filter_map(|state| Some((state.variable, state.next?))).collect();
        let (mut live, mut followed) = (self.outputs.values().copied().collect::<IndexSet<_>>(), 0);
        while followed < live.len() {
            let variables = self.terms.variables(live[followed..].iter().copied());
            followed = live.len();
            live.extend(variables.iter().filter_map(|variable| nexts.remove(variable)));
        }
        live
    }
}
