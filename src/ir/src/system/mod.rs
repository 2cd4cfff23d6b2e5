//! Hardware, cycle by cycle: named state, and the logic that gives its next value.
//!
//! This is the one model of Verilog, of BTOR2, of our fabric, and of a kernel at any stage. Each variable of its terms has
//! a [`Role`]. An [`Unrolling`] gives its signals as terms, and a [`Runner`] as numbers.
//!
//! A value can fail to be defined in three ways. An `x` of Verilog is an input that [`Undefined`] lists. Poison arises at a
//! [`Guard`], and spreads to all that uses it. An unspecified value depends on a choice, and does no harm where it is masked.

pub mod configuration;
pub mod hierarchy;
mod rewrite;
mod roles;
mod run;
mod undefined;
mod unroll;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::term::{Term, Terms};

pub use roles::{Role, Roles};
pub use run::Runner;
pub use undefined::{Origin, Undefined};
pub use unroll::{Stimulus, Unrolling};

#[derive(Clone, Serialize, Deserialize)]
pub struct State {
    pub name: String,
    pub variable: Term,
    /// For a memory it may be one word, which every cell then holds.
    pub initial: Option<Term>,
    /// Without one, it has any value in every cycle.
    pub next: Option<Term>,
}

impl State {
    /// Its next value, unless it never changes or is free in every cycle.
    pub fn update(&self) -> Option<Term> {
        self.next.filter(|&next| next != self.variable)
    }
}

/// `value`, which is poison where the bit `is_poison` is 1.
#[derive(Clone, Copy, Debug)]
pub struct Guard {
    pub value: Term,
    pub is_poison: Term,
}

#[derive(Clone, Default)]
pub struct TransitionSystem {
    pub terms: Terms,
    /// An `x` or an undriven wire is an input too, with a name that begins with `$`.
    pub inputs: IndexMap<String, Term>,
    pub states: Vec<State>,
    pub outputs: IndexMap<String, Term>,
    /// The signals that can be looked up by name.
    pub signals: IndexMap<String, Term>,
    pub properties: Vec<(Property, Vec<Term>)>,
    /// Those of the inputs that stand for an `x` in Verilog, or for something without a model.
    pub undefined: Undefined,
    /// By the variable that stands for the guarded value.
    pub guards: IndexMap<Term, Guard>,
    /// The variables that pick an unspecified value, in each cycle anew, and what each picks. 0 picks the usual value.
    pub choices: IndexMap<Term, &'static str>,
}

/// The lines of BTOR2 that speak of behaviour. A `Constraint` is an assumption. Only `Justice` has more than one condition.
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

    /// The outputs, and the next value of each state that they depend on in some cycle. Guards are not followed.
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

    /// For each output, the most registers on a path to it. `None` if one depends on feedback.
    pub fn output_depths(&self) -> Option<Vec<u32>> {
        let (roles, mut depths) = (Roles::of(self), FxHashMap::default());
        self.outputs.values().map(|&output| roles.depth(output, &mut depths)).collect()
    }

    /// The most registers on a path to any output. `None` if one depends on feedback.
    pub fn depth(&self) -> Option<u32> {
        Some(self.output_depths()?.into_iter().max().unwrap_or(0))
    }
}
