//! What a refutation holds, in the user's names. The keys of the JSON report are these fields.

use std::fmt;

use cgra_tv_ir::error::Place;
use cgra_tv_ir::tile::Tile;
use indexmap::IndexMap;
use serde::Serialize;

#[derive(Clone, Debug)]
pub enum Evidence {
    /// A structural rule, such as "no track is used twice".
    BrokenRule(String),
    /// Inputs on which an output differs, replayed on both sides.
    Trace(Counterexample),
    /// `rule` says what should have held.
    Element { rule: String, element: WrongElement },
    /// A failure of a time-multiplexed array, or of a ready-valid design.
    Value(WrongValue),
}

/// Where a mapping goes wrong. It has a rule, or an input that was replayed, or both.
#[derive(Clone, Debug, Default, Serialize)]
pub struct WrongValue {
    /// What should have held.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The scalars, and the words of memory that are not 0.
    pub inputs: Option<IndexMap<String, String>>,
    pub iteration: Option<usize>,
    pub cycle: Option<usize>,
    pub tile: Option<Tile>,
    /// The operation at which it shows.
    pub unit: Option<String>,
    pub arrived: Option<String>,
    pub expected: Option<String>,
    /// The output that is wrong, with the source's value and the array's.
    pub output: Option<String>,
    pub before: Option<String>,
    pub after: Option<String>,
    /// The PEs that the value came through, and the one at which it shows.
    pub route: Vec<crate::mapping::Slot>,
    /// The input as `run` takes it.
    #[serde(skip)]
    pub arguments: Option<Vec<String>>,
    /// Further options of `run`, each as one word.
    #[serde(skip)]
    pub options: Vec<String>,
    pub replay: Option<String>,
    #[serde(flatten)]
    pub order: Option<Box<Order>>,
}

/// What a failure of a ready-valid design has to do with the order of firings.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Order {
    /// Under which it shows. Without any, it shows when nothing stalls.
    pub stalls: Option<String>,
    /// Two firings that come in this order here, and in the other where the result is right.
    pub race: Option<[String; 2]>,
    /// Each operator waits for the next. The last waits for the first if `is_cycle`, and otherwise for nothing that will come.
    pub waits: Vec<Wait>,
    pub is_cycle: bool,
    /// Depths with which this run does not deadlock.
    pub needs: Vec<Need>,
    /// The channels and operators that the call before has not left as it found them.
    pub left_behind: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Wait {
    pub operator: String,
    pub channel: String,
    /// Whether it waits for room there, and not for a token.
    pub is_full: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Need {
    pub channel: String,
    pub slots: usize,
    pub has: usize,
}

impl fmt::Display for Wait {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}, for {} {}", self.operator, if self.is_full { "room in" } else { "a token on" }, self.channel)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Counterexample {
    pub inputs: Vec<InputTrace>,
    /// Initial contents and open signals.
    pub state: IndexMap<String, String>,
    pub output: String,
    /// Which sample of the input traces the wrong result belongs to.
    pub position: usize,
    pub cycle: u32,
    pub before: String,
    pub after: String,
    #[serde(rename = "parting")]
    pub divergence: Option<Divergence>,
    pub replay: Option<String>,
    /// Whether the inputs alone, from reset, give this result.
    #[serde(skip)]
    pub is_replayable: bool,
    /// For each input of the later side, its position in `inputs`.
    #[serde(skip)]
    pub later_inputs: Vec<usize>,
}

/// The counterexample of an application: one element that is not what it should be.
#[derive(Clone, Debug, Default, Serialize)]
pub struct WrongElement {
    /// The element that is being computed.
    pub pixel: String,
    pub cycle: Option<cgra_tv_ir::affine::Int>,
    pub tile: Option<Tile>,
    /// The port or memory at which it shows.
    pub unit: Option<String>,
    pub arrived: String,
    pub expected: String,
    /// The elements and unknown values that show it. Any others may be 0.
    pub inputs: IndexMap<String, String>,
    /// In the Verilog: where it first parts from the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct InputTrace {
    pub name: String,
    /// Consecutive samples.
    pub values: Vec<String>,
    pub matters: bool,
}

/// The first signal at which the sides diverge.
#[derive(Clone, Debug, Serialize)]
pub struct Divergence {
    pub before: Option<Observation>,
    pub after: Observation,
}

#[derive(Clone, Debug, Serialize)]
pub struct Observation {
    pub signal: String,
    pub value: String,
    pub cycle: u32,
    pub tile: Option<Tile>,
    pub place: Place,
}

impl fmt::Display for Observation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} = {}", self.signal, self.value)?;
        self.tile.map_or(Ok(()), |tile| write!(out, " on tile {tile}"))?;
        if self.cycle > 0 { write!(out, " in cycle {}", self.cycle) } else { Ok(()) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Certainty {
    /// It is proved that the formula implies the failure, and the failure the formula.
    Exact,
    /// Only the first is proved.
    Sufficient,
    Likely,
}

#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    pub label: Certainty,
    /// As a waiver would spell it.
    pub formula: String,
    /// A script that declares the signals and asserts the formula.
    pub smtlib: String,
    /// Whether the failure is proved to imply the formula.
    pub necessary: bool,
    /// What goes wrong, where the formula is about one port's iterations and not about the check's inputs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// The part of the check for which a sufficient formula is also necessary.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exact_for: Option<String>,
    /// The operation that goes wrong in the counterexample although its operands are right.
    #[serde(skip)]
    pub start: Option<Divergence>,
}

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (link, label) = match self.label {
            Certainty::Exact => ("exactly when", "exact"),
            Certainty::Sufficient => ("whenever", "sufficient"),
            Certainty::Likely if self.necessary => ("only when", "likely; proved necessary"),
            Certainty::Likely => ("mostly when", "likely"),
        };
        write!(out, "{} ", self.failure.as_deref().unwrap_or("fails"))?;
        match &*self.formula {
            "true" if self.label == Certainty::Likely => write!(out, "for most inputs  ({label}")?,
            "true" => write!(out, "always  ({label}")?,
            formula => write!(out, "{link}  {formula}  ({label}")?,
        }
        self.exact_for.iter().try_for_each(|part| write!(out, "; exact for {part}"))?;
        out.write_str(")")
    }
}
