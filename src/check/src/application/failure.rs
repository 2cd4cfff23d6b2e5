//! Why the proof of an application's step stopped.

use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Place};

use crate::dependence::Point;

pub type Step<T = ()> = Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    Error(Error),
    Open(Box<OpenStep>),
}

/// A step that did not go through. Only a replay can tell whether a result is wrong.
#[derive(Debug, Default)]
pub struct OpenStep {
    pub reason: String,
    pub at: Label,
    /// Whether it breaks a rule of the stage even if every result is right.
    pub is_rule: bool,
    /// Iterations at which the step failed.
    pub near: Vec<Point>,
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

impl OpenStep {
    pub fn new(place: &Place, reason: String) -> Self {
        Self { reason, at: Label { place: place.clone(), ..Label::default() }, ..Self::default() }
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
