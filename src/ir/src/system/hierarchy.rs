//! A system that keeps its hierarchy: a top level, and instances of a few modules.
//!
//! An array of tiles has combinational loops until it is configured, so it is no one system before that.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{State, Undefined};
use crate::error::Place;
use crate::term::{Term, Terms};

/// The position of the top level among the instances.
pub const TOP: usize = 0;

#[derive(Serialize, Deserialize)]
pub struct Hierarchy {
    pub modules: Vec<Module>,
    pub instances: Vec<Instance>,
}

/// Every state has a next value, and no variable is wider than 64 bits. An initial value is a constant, or else the state's
/// own variable, which says only that the Verilog gives it one.
#[derive(Default, Serialize, Deserialize)]
pub struct Module {
    pub name: String,
    pub terms: Terms,
    pub inputs: IndexMap<String, Term>,
    pub outputs: IndexMap<String, Term>,
    pub states: Vec<State>,
    pub undefined: Undefined,
    pub gates: Vec<Gate>,
    /// For explanations, by their paths: the ports of its children, and a name for each other signal.
    pub signals: IndexMap<String, Signal>,
}

#[derive(Serialize, Deserialize)]
pub struct Instance {
    pub name: String,
    pub module: usize,
    /// For variables of its module: its inputs, and in the top level the outputs of the other instances.
    pub drivers: Vec<(Term, Wire)>,
}

/// A term of one instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Wire {
    pub instance: usize,
    pub term: Term,
}

/// A clock gate without a latch. Where one of `causes` changes, `states` may get a further edge.
#[derive(Serialize, Deserialize)]
pub struct Gate {
    pub causes: Vec<Term>,
    /// Their variables.
    pub states: Vec<Term>,
    pub place: Place,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Signal {
    pub term: Term,
    /// The module in whose text it stands.
    pub module: String,
    /// Where it gets its value, if that is in the same module, and otherwise where it is declared.
    pub place: Place,
}

impl Hierarchy {
    pub fn module_of(&self, instance: usize) -> &Module {
        &self.modules[self.instances[instance].module]
    }

    pub fn top(&self) -> &Module {
        self.module_of(TOP)
    }
}
