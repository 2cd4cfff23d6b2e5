//! What a check finds, with its evidence.

use std::fmt;
use std::sync::Arc;

use cgra_tv_ir::assume::Assumption;
use cgra_tv_ir::error::{Error, ErrorKind, Place, Result};
use indexmap::IndexMap;
use serde::Serialize;

use crate::evidence::{Counterexample, Evidence, Explanation, WrongElement, WrongValue};
use crate::graph::Graphs;
use crate::problem::Problem;
use crate::{BackendResult, Proved};

#[derive(Clone, Debug)]
pub enum Verdict {
    Proved(Proved),
    /// It holds up to the bound that the reason states.
    Bounded(Box<Undecided>),
    Unknown(Box<Undecided>),
    Refuted(Box<Refutation>),
}

#[derive(Clone, Debug, Default)]
pub struct Undecided {
    pub cause: Cause,
    pub reason: String,
    pub place: Option<Place>,
    /// What was too hard to decide, for triage.
    pub problem: Option<Problem>,
    pub remarks: Remarks,
}

/// Why a check is undecided, where something depends on that.
#[derive(Clone, Debug, Default)]
pub enum Cause {
    #[default]
    Other,
    /// The earlier side asks nothing, so that any later one would pass.
    Vacuous,
    /// It asks nothing because its behaviour is always undefined, which may be otherwise on another target.
    Undefined,
    /// It is proved under this assumption, which is not granted.
    Needs(Assumption),
    /// The sides differ for some meaning of the functions that have none, so the difference does not replay.
    Unconfirmed,
    /// One back end claims a proof, and another a counterexample. That is kept if it was replayed.
    Disputed(Option<Box<Refutation>>),
}

#[derive(Clone, Debug)]
pub struct Refutation {
    pub evidence: Evidence,
    pub place: Option<Place>,
    /// What an explanation is sought from.
    pub problem: Option<Problem>,
    pub explanation: Option<Explanation>,
    pub graphs: Option<Arc<Graphs>>,
    /// The files of a reproducer, by name.
    pub reproducer: Vec<(&'static str, String)>,
    /// The VCD of a failure in Verilog.
    pub waveform: Option<String>,
    /// Only under triage.
    pub bugs: Option<crate::bugs::Bugs>,
    pub remarks: Remarks,
}

/// What any verdict may carry.
#[derive(Clone, Debug, Default)]
pub struct Remarks {
    /// These never narrow the verdict.
    pub notes: Vec<String>,
    /// The formulas of the inputs that the verdict is not about.
    pub waivers: Vec<String>,
    /// By input, where the later side does not state its timing.
    pub inferred_latencies: Option<Box<IndexMap<String, u32>>>,
    pub backends: Vec<BackendResult>,
}

/// A verdict without its evidence, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Proved,
    Bounded,
    Unknown,
    Refuted,
}

impl Status {
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Proved => 0,
            Self::Refuted => 1,
            Self::Bounded | Self::Unknown => 3,
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl From<Proved> for Verdict {
    fn from(proved: Proved) -> Self {
        Self::Proved(proved)
    }
}

impl From<Refutation> for Verdict {
    fn from(refutation: Refutation) -> Self {
        Self::Refuted(refutation.into())
    }
}

impl Refutation {
    pub fn new(evidence: Evidence) -> Self {
        let (place, problem, explanation, graphs, reproducer, waveform, bugs, remarks) = Default::default();
        Self { evidence, place, problem, explanation, graphs, reproducer, waveform, bugs, remarks }
    }
}

impl Verdict {
    /// `reason` states the bound.
    pub fn bounded(reason: String) -> Self {
        Self::Bounded(Undecided { reason, ..Undecided::default() }.into())
    }

    pub fn unknown(reason: String) -> Self {
        Self::unknown_because(Cause::Other, reason)
    }

    pub fn unknown_because(cause: Cause, reason: String) -> Self {
        Self::Unknown(Undecided { cause, reason, ..Undecided::default() }.into())
    }

    pub fn refuted(counterexample: Counterexample) -> Self {
        Refutation::new(Evidence::Trace(counterexample)).into()
    }

    /// `rule` says what should have held.
    pub fn wrong_element(rule: String, element: WrongElement) -> Self {
        Refutation::new(Evidence::Element { rule, element }).into()
    }

    /// The verdict that an error amounts to. Bad input has none.
    pub fn from_error(error: Error) -> Result<Self> {
        let verdict = match error.kind {
            ErrorKind::BadInput => return Err(error),
            ErrorKind::Unmodelled | ErrorKind::Undecided => Self::unknown(error.message),
            ErrorKind::BrokenRule => Refutation::new(Evidence::BrokenRule(error.message)).into(),
        };
        Ok(verdict.at(error.place))
    }

    /// Takes back whatever this verdict says. Its place and its remarks stay.
    #[must_use]
    pub fn into_unknown(mut self, cause: Cause, reason: String) -> Self {
        let (place, remarks) = (self.place().cloned(), std::mem::take(self.remarks_mut()));
        Self::Unknown(Undecided { cause, reason, place, problem: self.take_problem(), remarks }.into())
    }

    #[must_use]
    pub fn at(mut self, place: Place) -> Self {
        let place = place.is_known().then_some(place);
        match &mut self {
            Self::Proved(_) => {}
            Self::Bounded(undecided) | Self::Unknown(undecided) => undecided.place = place,
            Self::Refuted(refutation) => refutation.place = place,
        }
        self
    }

    #[must_use]
    pub fn with_notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.remarks_mut().notes.extend(notes);
        self
    }

    #[must_use]
    pub fn with_problem(mut self, problem: Problem) -> Self {
        self.problem_slot().into_iter().zip([problem]).for_each(|(slot, problem)| *slot = Some(problem));
        self
    }

    #[must_use]
    pub fn with_explanation(mut self, explanation: Option<Explanation>) -> Self {
        if let Self::Refuted(refutation) = &mut self {
            refutation.explanation = explanation;
        }
        self
    }

    #[must_use]
    pub fn with_graphs(mut self, mut graphs: Option<Graphs>) -> Self {
        if let Some(example) = self.counterexample() {
            graphs = graphs.map(|graphs| graphs.with_results(&example.output, [&example.before, &example.after]));
        }
        if let Self::Refuted(refutation) = &mut self {
            refutation.graphs = graphs.map(Arc::new);
        }
        self
    }

    pub fn status(&self) -> Status {
        match self {
            Self::Proved(_) => Status::Proved,
            Self::Bounded(_) => Status::Bounded,
            Self::Unknown(_) => Status::Unknown,
            Self::Refuted(_) => Status::Refuted,
        }
    }

    pub fn is_proved(&self) -> bool {
        matches!(self, Self::Proved(_))
    }

    pub fn is_refuted(&self) -> bool {
        matches!(self, Self::Refuted(_))
    }

    pub fn undecided(&self) -> Option<&Undecided> {
        if let Self::Bounded(undecided) | Self::Unknown(undecided) = self { Some(undecided) } else { None }
    }

    pub fn undecided_mut(&mut self) -> Option<&mut Undecided> {
        if let Self::Bounded(undecided) | Self::Unknown(undecided) = self { Some(undecided) } else { None }
    }

    /// Whether `assumption` is all that it lacks for a proof.
    pub fn needs(&self, assumption: Assumption) -> bool {
        self.undecided()
            .is_some_and(|undecided| matches!(undecided.cause, Cause::Needs(needed) if needed == assumption))
    }

    pub fn is_disputed(&self) -> bool {
        self.undecided().is_some_and(|undecided| matches!(undecided.cause, Cause::Disputed(_)))
    }

    /// Also the one that another back end disputes.
    pub fn refutation(&self) -> Option<&Refutation> {
        match self {
            Self::Refuted(refutation) => Some(refutation),
            Self::Unknown(undecided) if let Cause::Disputed(refutation) = &undecided.cause => refutation.as_deref(),
            _ => None,
        }
    }

    pub fn refutation_mut(&mut self) -> Option<&mut Refutation> {
        match self {
            Self::Refuted(refutation) => Some(refutation),
            Self::Unknown(undecided) => match &mut undecided.cause {
                Cause::Disputed(refutation) => refutation.as_deref_mut(),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn counterexample(&self) -> Option<&Counterexample> {
        if let Evidence::Trace(example) = &self.refutation()?.evidence { Some(example) } else { None }
    }

    pub fn counterexample_mut(&mut self) -> Option<&mut Counterexample> {
        if let Evidence::Trace(example) = &mut self.refutation_mut()?.evidence { Some(example) } else { None }
    }

    pub fn element(&self) -> Option<&WrongElement> {
        if let Evidence::Element { element, .. } = &self.refutation()?.evidence { Some(element) } else { None }
    }

    pub fn wrong_value(&self) -> Option<&WrongValue> {
        if let Evidence::Value(value) = &self.refutation()?.evidence { Some(value) } else { None }
    }

    /// Why the verdict is unknown or bounded, or which rule is broken.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Proved(_) => None,
            Self::Bounded(undecided) | Self::Unknown(undecided) => Some(&undecided.reason),
            Self::Refuted(refutation) => match &refutation.evidence {
                Evidence::BrokenRule(rule) | Evidence::Element { rule, .. } => Some(rule),
                Evidence::Value(value) => value.rule.as_deref(),
                Evidence::Trace(_) => None,
            },
        }
    }

    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::Proved(_) => None,
            Self::Bounded(undecided) | Self::Unknown(undecided) => undecided.place.as_ref(),
            Self::Refuted(refutation) => refutation.place.as_ref(),
        }
    }

    pub fn remarks(&self) -> &Remarks {
        match self {
            Self::Proved(proved) => &proved.remarks,
            Self::Bounded(undecided) | Self::Unknown(undecided) => &undecided.remarks,
            Self::Refuted(refutation) => &refutation.remarks,
        }
    }

    pub fn remarks_mut(&mut self) -> &mut Remarks {
        match self {
            Self::Proved(proved) => &mut proved.remarks,
            Self::Bounded(undecided) | Self::Unknown(undecided) => &mut undecided.remarks,
            Self::Refuted(refutation) => &mut refutation.remarks,
        }
    }

    pub fn problem_mut(&mut self) -> Option<&mut Problem> {
        self.problem_slot()?.as_mut()
    }

    pub fn take_problem(&mut self) -> Option<Problem> {
        self.problem_slot()?.take()
    }

    fn problem_slot(&mut self) -> Option<&mut Option<Problem>> {
        match self {
            Self::Proved(_) => None,
            Self::Bounded(undecided) | Self::Unknown(undecided) => Some(&mut undecided.problem),
            Self::Refuted(refutation) => Some(&mut refutation.problem),
        }
    }
}
