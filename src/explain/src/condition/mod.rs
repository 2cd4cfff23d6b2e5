//! From one counterexample to the bug behind it: a short formula for the inputs that fail.
//!
//! Formulas are guessed from simulation and labelled by the prover. Nothing here can change a verdict, except that a
//! waiver narrows what is asked.

mod align;
mod cases;
mod causes;
mod iterations;
mod learn;
mod optimise;
mod predicates;
mod problem;
mod samples;
#[cfg(test)]
mod tests;
mod triage;

use cgra_tv_check::evidence::Certainty;
use std::time::{Duration, Instant};

use cgra_tv_check::Verdict;
use cgra_tv_check::waiver::Waivers;

pub use iterations::{Iterations, Search};
pub use problem::explain;
pub use triage::{Class, Triage, Triaged};

/// How formulas are chosen. The best one maximises failing samples covered - w x benign ones covered - p x predicates.
pub struct Options {
    pub benign_weight: f64,
    pub predicate_cost: f64,
    /// Whether to spend seconds, and not a fraction of one.
    pub is_thorough: bool,
    pub waivers: Waivers,
    /// Whether a check keeps its problem, for triage.
    pub keeps_problem: bool,
    /// Under triage, until when a refuted check of memories or schedules looks for its other bugs.
    pub triage_ends: Option<Instant>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            benign_weight: 8.0,
            predicate_cost: 4.0,
            is_thorough: false,
            waivers: Waivers::default(),
            keeps_problem: false,
            triage_ends: None,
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

/// `verdict` with the graphs and the formula of its failure.
pub fn explained(mut verdict: Verdict, options: &Options) -> Verdict {
    verdict.remarks_mut().waivers.retain(|formula| !options.waivers.is_assumed(formula));
    let Some(problem) = verdict.take_problem() else { return verdict };
    if let Some(example) = verdict.counterexample()
        && verdict.refutation().is_some_and(|refutation| refutation.graphs.is_none())
    {
        let graphs = crate::graph::of_problem(&problem, Some(&example.output));
        verdict = verdict.with_graphs(graphs);
    }
    if verdict.is_refuted()
        && let Some(mut explanation) = explain(&problem, options)
    {
        // Where the sides part is only guessed until the operations are paired.
        if let (Some(start), Some(shown)) = (explanation.start.take(), verdict.counterexample_mut())
            && shown.cycle == 0
            && shown.divergence.as_ref().is_none_or(|guess| guess.before.is_none())
        {
            let places = start.before.iter().chain([&start.after]).map(|signal| &signal.place);
            let place = places.rev().find(|place| place.line > 0).cloned();
            shown.divergence = Some(start);
            verdict = place.into_iter().fold(verdict, Verdict::at);
        }
        let is_guess = explanation.label == Certainty::Likely;
        verdict = verdict.with_explanation((options.is_thorough || !is_guess).then_some(explanation));
    }
    if options.keeps_problem { verdict.with_problem(problem) } else { verdict }
}
