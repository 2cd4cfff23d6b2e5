//! From one counterexample to the bug behind it: a short formula for the inputs that fail.
//!
//! Formulas are guessed from simulation and labelled by the prover. Nothing here can change a verdict, except that a
//! waiver narrows what is asked.

mod align;
mod cases;
mod causes;
mod formula;
mod iterations;
mod learn;
mod meaning;
mod optimise;
mod parse;
mod predicates;
mod problem;
mod samples;
#[cfg(test)]
mod tests;
mod triage;
mod waivers;

use std::fmt;
use std::time::{Duration, Instant};

use serde::Serialize;

pub use iterations::{Iterations, Search};
pub use meaning::{Kind, Word};
pub use problem::{Column, Goal, Origin, Problem, Signal};
pub use triage::{Class, Triage, Triaged};
pub use waivers::{Waived, Waivers};

/// How formulas are chosen. The best one maximises failing samples covered - w x benign ones covered - p x predicates.
pub struct Options {
    pub benign_weight: f64,
    pub predicate_cost: f64,
    /// Whether to spend seconds, and not a fraction of one.
    pub is_thorough: bool,
    pub waivers: Waivers,
    /// Whether a check keeps its problem, for triage.
    pub keeps_problem: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            benign_weight: 8.0,
            predicate_cost: 4.0,
            is_thorough: false,
            waivers: Waivers::default(),
            keeps_problem: false,
        }
    }
}

/// What may be spent on one explanation. The counts usually end it, so that it does not depend on the machine.
#[derive(Clone, Copy)]
struct Effort {
    benign_weight: f64,
    predicate_cost: f64,
    deadline: Instant,
    signals: usize,
    rounds: usize,
    conjunctions: usize,
}

impl Options {
    fn effort(&self) -> Effort {
        let (seconds, signals, rounds, conjunctions) =
            if self.is_thorough { (20.0, 160, 24, 8) } else { (0.6, 40, 6, 3) };
        let Self { benign_weight, predicate_cost, .. } = *self;
        let deadline = Instant::now() + Duration::from_secs_f64(seconds);
        Effort { benign_weight, predicate_cost, deadline, signals, rounds, conjunctions }
    }
}

impl Effort {
    fn left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    fn is_spent(&self) -> bool {
        self.left().is_zero()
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
    pub start: Option<crate::report::Parting>,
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
