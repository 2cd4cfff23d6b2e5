//! Hardware as it comes from Verilog or BTOR2: a transition system whose signals have names.

pub(crate) mod btor2;
mod run;
#[cfg(test)]
mod tests;
mod unroll;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use crate::assume::{Assumption, Assumptions};
use crate::error::Result;
use crate::prover::Prover;
use crate::term::{Term, Terms};
use crate::verilog::{Undefined, Use};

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

impl System {
    /// The state that has this name, among others perhaps.
    pub fn state(&self, name: &str) -> Option<&State> {
        let variable = self.signals.get(name)?;
        self.states.iter().find(|state| state.variable == *variable || state.name == name)
    }

    /// The outputs, and the next value of each state that they depend on in some cycle.
    fn live_values(&self) -> IndexSet<Term> {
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

    /// Fails as *unknown* if, from some state, something without a model reaches an output or a state that matters.
    /// So it does for an `x`, unless `--assume synthesis` is granted.
    pub fn require_definite(&self, assumptions: &Assumptions, prover: &Prover) -> Result<()> {
        let (t, live) = (&self.terms, self.live_values());
        self.undefined.require_modelled(t, live.iter().copied())?;
        if assumptions.grants(Assumption::Synthesis) {
            return Ok(());
        }
        let as_use = |&term: &Term| {
            let bits = t.node(term).index_width;
            Use { value: if bits == 0 { term } else { t.read(term, t.variable(bits.into())) }, when: t.truth(true) }
        };
        self.undefined.require_no_x(t, &live.iter().map(as_use).collect::<Vec<_>>(), prover)
    }
}
