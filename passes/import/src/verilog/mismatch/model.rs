//! An elaborated design: signals, and the processes that assign them, with loops unrolled and calls inlined.
//!
//! A module is there once for each set of parameters, however many instances it has.

use std::ops::Range;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::verilog::mismatch::bits::overlap;
use crate::verilog::mismatch::diagnostic::{Name, Span};
use crate::verilog::mismatch::syntax::tree::Trigger;
use crate::verilog::mismatch::term::{Node, Term};

/// A scope, an instance or a signal. It is the same in each tool's reading of the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(usize);

/// Each id's parent, its name, and its number among those with that name.
#[derive(Default)]
pub struct Ids(IndexSet<(Option<Id>, Name, usize), FxBuildHasher>);

impl Ids {
    pub fn get(&mut self, parent: Option<Id>, name: &Name, number: usize) -> Id {
        Id(self.0.insert_full((parent, name.clone(), number)).0)
    }
}

#[derive(Default)]
pub struct Model {
    pub signals: FxHashMap<Id, Signal>,
    pub processes: Vec<Process>,
}

pub struct Signal {
    pub name: Name,
    pub width: u64,
    pub kind: SignalKind,
    pub is_two_valued: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignalKind {
    Input {
        is_of_top: bool,
    },
    Output,
    /// A variable of one call of a function or task, or an automatic one.
    Local,
    Other,
}

#[derive(Debug, PartialEq)]
pub struct Process {
    pub span: Span,
    pub end: Span,
    pub kind: ProcessKind,
    /// The signals in operands such as `0 && signal`. They change nothing, but do wake an `always @*`.
    pub folded_away: Vec<Id>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ProcessKind {
    Continuous,
    /// The connection to an input of that instance.
    Input(Id),
    Output(Id),
    Procedure(Trigger<Term>),
}

#[derive(Debug, PartialEq)]
pub enum Step {
    Assign {
        target: Term,
        value: Term,
        is_blocking: bool,
    },
    /// The first arm whose condition holds is taken. There is no `otherwise` if one always does.
    Branch {
        arms: Vec<Arm>,
        otherwise: Option<Vec<Step>>,
    },
    Block {
        label: usize,
        kind: BlockKind,
        steps: Vec<Step>,
    },
    /// Goes on after the enclosing block of that label.
    Leave(usize),
}

#[derive(Debug, PartialEq)]
pub struct Arm {
    pub condition: Term,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockKind {
    Function,
    Task,
    Loop,
    Iteration,
}

/// A part of an assignment's left side.
pub struct Target<'a> {
    pub signal: Id,
    pub bits: Range<u64>,
    pub span: Span,
    /// With any of these, only some of `bits` are written.
    pub indices: Vec<&'a Term>,
}

impl Target<'_> {
    /// Whether writing this can change what `other` holds, or where it lies.
    pub fn interferes_with(&self, other: &Self) -> bool {
        let indexed_by = other.indices.iter().flat_map(|index| index.subterms()).filter_map(Term::as_read);
        let mut used = indexed_by.chain([(other.signal, other.bits.clone())]);
        used.any(|(signal, bits)| signal == self.signal && overlap(&bits, &self.bits))
    }
}

/// `None` if `term` cannot be assigned.
pub fn targets(term: &Term) -> Option<Vec<Target<'_>>> {
    match &*term.node {
        Node::Concatenation(parts) => parts.iter().try_fold(Vec::new(), |mut all, part| {
            all.extend(targets(part)?);
            Some(all)
        }),
        _ => Some(vec![target(term)?]),
    }
}

fn target(term: &Term) -> Option<Target<'_>> {
    match &*term.node {
        Node::Slice { base, .. } => target(base),
        Node::Select(select) => {
            let mut target = target(&select.base)?;
            target.indices.push(&select.index);
            Some(target)
        }
        _ => term.as_read().map(|(signal, bits)| Target { signal, bits, span: term.span, indices: Vec::new() }),
    }
}

impl Step {
    /// The lists of steps directly inside this one.
    pub fn bodies(&self) -> Vec<&Vec<Self>> {
        match self {
            Self::Branch { arms, otherwise } => arms.iter().map(|arm| &arm.steps).chain(otherwise).collect(),
            Self::Block { steps, .. } => vec![steps],
            Self::Assign { .. } | Self::Leave(_) => Vec::new(),
        }
    }

    /// The terms of this step alone.
    pub fn terms(&self) -> Vec<&Term> {
        match self {
            Self::Assign { target, value, .. } => vec![target, value],
            Self::Branch { arms, .. } => arms.iter().map(|arm| &arm.condition).collect(),
            Self::Block { .. } | Self::Leave(_) => Vec::new(),
        }
    }
}

/// `steps`, and all that are inside them.
pub fn all_steps(steps: &[Step]) -> impl Iterator<Item = &Step> {
    let mut pending: Vec<_> = steps.iter().rev().collect();
    std::iter::from_fn(move || {
        let step = pending.pop()?;
        pending.extend(step.bodies().into_iter().flatten().rev());
        Some(step)
    })
}

impl Process {
    pub fn trigger(&self) -> Option<&Trigger<Term>> {
        match &self.kind {
            ProcessKind::Procedure(trigger) => Some(trigger),
            _ => None,
        }
    }

    pub fn is_clocked(&self) -> bool {
        matches!(self.trigger(), Some(Trigger::Edges(_)))
    }

    pub fn is_initial(&self) -> bool {
        matches!(self.trigger(), Some(Trigger::Start))
    }

    /// The two sides, if the process is one continuous assignment or connection.
    pub fn as_assignment(&self) -> Option<(&Term, &Term)> {
        match &self.steps[..] {
            [Step::Assign { target, value, .. }] if self.trigger().is_none() => Some((target, value)),
            _ => None,
        }
    }

    pub fn targets(&self) -> impl Iterator<Item = Target<'_>> {
        all_steps(&self.steps).flat_map(|step| match step {
            Step::Assign { target, .. } => targets(target).unwrap_or_default(),
            _ => Vec::new(),
        })
    }
}
