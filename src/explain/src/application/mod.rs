//! Why a step of an application fails: which element is wrong, in which cycle, and where.

mod cone;
pub mod culprits;
mod delivery;
mod iterations;
pub mod mends;
mod outline;
mod replay;
mod violation;
pub mod whole_design;

use cgra_tv_check::Verdict;
use cgra_tv_check::application::{Failure, Meaning, Network, OpenStep};
use cgra_tv_ir::affine::{self, Expr, Int};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::flow::Flow;
use cgra_tv_ir::program::plan::StatementId;
use cgra_tv_solve::Prover;

use crate::condition::Options;

/// The step that has failed.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub earlier: &'a Meaning,
    pub later: &'a Meaning,
    /// What lies outside the later side's kernels, if the proof is about that.
    pub network: Option<&'a Network<'a>>,
    pub prover: &'a Prover,
    pub options: &'a Options,
}

/// What an obligation that fails turns out to be.
enum Diagnosis {
    Wrong(Box<Verdict>),
    Open(OpenStep),
}

/// A refutation, or else the error that says why the step is *unknown* or which rule it breaks.
pub fn verdict(failure: Failure, context: Context) -> Result<Verdict> {
    let context = Context { prover: &context.prover.unrecorded(), ..context };
    let diagnosis = match failure {
        Failure::Error(error) => return Err(error),
        Failure::Open(step) => Diagnosis::Open(*step),
        Failure::Violation(violation) => violation::diagnose(*violation, context)?,
    };
    match diagnosis {
        Diagnosis::Wrong(verdict) => Ok(*verdict),
        Diagnosis::Open(step) => replay::resolve(step, context),
    }
}

/// Names for the axes of an array.
pub fn axes(count: usize) -> Vec<(String, Expr)> {
    let name = |axis: usize| "ijkl".get(axis..=axis).map_or(format!("i{axis}"), String::from);
    (0..count).map(|axis| (name(axis), Expr::index(axis))).collect()
}

/// The element that an iteration computes.
fn pixel(flow: &Flow, statement: StatementId, iteration: &[Int]) -> String {
    match flow.plan.buffers.iter().rfind(|buffer| buffer.statement == statement) {
        Some(buffer) if affine::all_at(&buffer.element, iteration) == iteration => buffer.show(iteration),
        Some(buffer) => format!("{}, in iteration {iteration:?}", buffer.show(iteration)),
        None => format!("iteration {iteration:?}"),
    }
}

/// What follows a value, given the names of the leaves that only its side depends on.
fn origins(mut names: impl Iterator<Item = String>) -> String {
    match (names.next(), names.count()) {
        (None, _) => String::new(),
        (Some(first), 0) => format!(" (from {first})"),
        (Some(first), more) => format!(" (from {first} and {more} more)"),
    }
}
