//! Why the proof of an application's step stopped.

use std::cell::RefCell;

use cgra_tv_ir::affine::{Int, System};
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, ErrorKind, Place};
use cgra_tv_ir::netlist::{Cell, CellId};

use super::cells::Pair;
use crate::dependence::Point;

pub type Step<T = ()> = Result<T, Failure>;

#[derive(Clone, Debug)]
pub enum Failure {
    Error(Error),
    Open(Box<OpenStep>),
    Violation(Box<Violation>),
}

/// A step that did not go through. Only a replay can tell whether a result is wrong.
#[derive(Clone, Debug, Default)]
pub struct OpenStep {
    pub reason: String,
    pub at: Label,
    /// Whether it breaks a rule of the stage even if every result is right.
    pub is_rule: bool,
    /// Iterations at which the step failed.
    pub near: Vec<Point>,
}

/// An obligation that fails, with what an explanation starts from. A channel is counted among those of its plan.
#[derive(Clone, Debug)]
pub enum Violation {
    /// The later schedule takes a word before it is written.
    EarlyRead {
        channel: usize,
        iteration: Point,
    },
    /// An element of an array leaves no later than it enters.
    OverwrittenInput(Hazard),
    /// Of two values of an element, the one that should stay does not leave last.
    LateDeadValue(Hazard),
    /// In `iteration`, which is in `part`, the way to the tap is not shown to be right at `cell`.
    Undelivered {
        channel: usize,
        tap: CellId,
        cell: CellId,
        part: System,
        iteration: Point,
    },
    /// The generator behind the tap is not shown to give the value of this counter of the plan.
    WrongIndex {
        counter: usize,
        tap: CellId,
        iteration: Point,
    },
    CellsDiffer(Pair),
}

/// An element that passes the second of two ports no later than the first.
#[derive(Clone, Debug)]
pub struct Hazard {
    pub array: usize,
    pub position: Int,
    pub ports: [Label; 2],
    pub cycles: [Int; 2],
}

/// Decides whether a proof goes on after a failure. The failed obligation stays open either way.
pub(super) struct Failures(Option<RefCell<Vec<Failure>>>);

impl Failures {
    pub fn first() -> Self {
        Self(None)
    }

    pub fn collected() -> Self {
        Self(Some(RefCell::default()))
    }

    /// Keeps a failure of `step`, or else passes it on. What is not modelled or not decided always ends the proof.
    pub fn go_on(&self, step: Step) -> Step {
        match (step, &self.0) {
            (Err(Failure::Error(error)), _) if error.kind != ErrorKind::BrokenRule => Err(error.into()),
            (Err(failure), Some(kept)) => {
                kept.borrow_mut().push(failure);
                Ok(())
            }
            (step, _) => step,
        }
    }

    pub fn into_kept(self) -> Vec<Failure> {
        self.0.map(RefCell::into_inner).unwrap_or_default()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<OpenStep> for Failure {
    fn from(step: OpenStep) -> Self {
        Self::Open(step.into())
    }
}

impl From<Violation> for Failure {
    fn from(violation: Violation) -> Self {
        Self::Violation(violation.into())
    }
}

impl OpenStep {
    pub fn new(place: &Place, reason: String) -> Self {
        Self { reason, at: Label { place: place.clone(), ..Label::default() }, ..Self::default() }
    }

    /// `problem` continues a sentence that begins with the cell.
    pub fn about(cell: &Cell, problem: &str) -> Self {
        Self { reason: format!("{} {problem}", cell.describe()), at: cell.label.clone(), ..Self::default() }
    }

    #[must_use]
    pub fn rule(self) -> Self {
        Self { is_rule: true, ..self }
    }

    #[must_use]
    pub fn near(self, points: impl IntoIterator<Item = Point>) -> Self {
        Self { near: points.into_iter().collect(), ..self }
    }
}
