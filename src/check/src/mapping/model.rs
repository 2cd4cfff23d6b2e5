//! What the reader of a fabric gives the checker.

use cgra_tv_ir::error::{Place, Result};
use cgra_tv_ir::program::Scalar;
use cgra_tv_ir::program::automaton::{Automaton, PointId};
use cgra_tv_ir::term::Term;
use cgra_tv_ir::tile::Tile;
use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{Host, Schedule};
use crate::evidence::{Evidence, WrongValue};
use crate::{Refutation, Verdict};

/// A program for a time-multiplexed array. Its automata use [`super::MEMORY`] alone, and return the host's results.
pub trait Mapping {
    fn convention(&self) -> Convention;

    /// With a point for each cycle. It is what is run.
    fn timed(&self, host: &Host) -> Result<Timed>;

    /// With a point for each loop. It is what is proved.
    fn ordered(&self, host: &Host) -> Result<Ordered>;

    /// The structural rules that the reader has checked.
    fn rules(&self) -> &'static [&'static str];

    /// The first that is broken.
    fn breach(&self) -> Option<&Breach>;

    /// Unless it has no PEs yet.
    fn schedule(&self) -> Option<Schedule>;

    /// Where it has types, so that it can also be an earlier side.
    fn signature(&self) -> Option<&Signature> {
        None
    }
}

/// How the host calls the array.
#[derive(Clone, Default)]
pub struct Convention {
    /// By how much the addresses of two neighbouring words differ.
    pub word_stride: u64,
    /// Of arrays that always lie in one place, each by a name that [`Host::position`] takes.
    pub addresses: Vec<(String, u64, Place)>,
    /// Whether the host never looks at what the function returns.
    pub drops_results: bool,
}

#[derive(Clone)]
pub struct Signature {
    /// Each name, with the type of a scalar.
    pub parameters: Vec<(String, Option<Scalar>)>,
    /// The positions of the arrays that overlap no other.
    pub alone: Vec<usize>,
    pub results: Vec<Scalar>,
    pub place: Place,
}

/// It makes its accesses in an order that the array may not keep. Unless a race strikes, that makes no difference.
pub struct Ordered {
    pub automaton: Automaton,
    pub races: Vec<Race>,
}

/// Two accesses, at least one of them a store, that the array may make in the other order. Its terms are those of a step.
#[derive(Clone, Copy)]
pub struct Race {
    pub point: PointId,
    /// The bit that is 1 where both happen.
    pub guard: Term,
    pub addresses: [Term; 2],
}

pub struct Timed {
    pub automaton: Automaton,
    /// What happens in the step from each point.
    pub units: IndexVec<PointId, Vec<Unit>>,
    /// What is wrong where an action is undefined, or is a race and so not modelled. Each is by its point and its position there,
    /// and names a position among the units. An [`Effect::Unmodelled`](cgra_tv_ir::program::automaton::Effect) that is not here refutes nothing.
    pub faults: FxHashMap<(PointId, usize), (String, Option<usize>)>,
    /// How many steps come before cycle 0.
    pub lead: usize,
}

/// One operation in one step.
#[derive(Clone)]
pub struct Unit {
    pub name: String,
    pub place: Place,
    pub slot: Option<Slot>,
    /// What it computes or stores.
    pub value: Term,
    /// The variables of the words of the state that it writes.
    pub writes: Vec<Term>,
    /// The positions of its loads and stores among the actions.
    pub actions: std::ops::Range<usize>,
    /// The cycle in which it runs for iteration 0, and the initiation interval, where it has them.
    pub cadence: Option<[usize; 2]>,
}

/// A PE in one row of the schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Slot {
    pub tile: Tile,
    pub slot: usize,
}

/// A structural rule that is broken.
#[derive(Clone, Debug)]
pub struct Breach {
    pub place: Place,
    pub evidence: WrongValue,
}

impl From<Breach> for Verdict {
    fn from(Breach { place, evidence }: Breach) -> Self {
        Self::from(Refutation::new(Evidence::Value(evidence))).at(place)
    }
}
