//! The verdict on two kernels, with all that explains a failure.

mod divergence;
mod outline;
mod problem;
mod product;
mod text;
mod trace;

use cgra_tv_check::Verdict;
use cgra_tv_check::streams::{Attempt, FEEDBACK_BOUND, Failure, Miter, Point, Unknown};
use cgra_tv_ir::term::{Assignment, Copier, Term};
use cgra_tv_solve::{Claim, Prover};
use itertools::Itertools;

pub use text::whole_miter;

pub fn verdict(Attempt { result, miter, points }: Attempt, prover: &Prover) -> Verdict {
    let mut verdict = match result {
        Ok(proved) => proved.into(),
        Err(failure) => of_failure(failure, &miter, &points, &prover.unrecorded()),
    };
    let (before, after) = (miter.comparison.before(), miter.comparison.after());
    if !verdict.is_refuted() {
        verdict = verdict.with_notes(before.notes.iter().chain(&after.notes).unique().cloned());
    }
    if miter.comparison.witness().latencies[1].is_some() {
        let output_cycle = after.outputs.first().map_or(0, |port| port.cycle);
        let latencies = after.inputs.iter().map(|port| (port.name.clone(), output_cycle.saturating_sub(port.cycle)));
        verdict.remarks_mut().inferred_latencies = Some(Box::new(latencies.collect()));
    }
    verdict.remarks_mut().waivers = miter.waivers;
    verdict
}

fn of_failure(failure: Failure, miter: &Miter, points: &[Point], prover: &Prover) -> Verdict {
    match failure {
        Failure::NotInductive => {
            Verdict::bounded(format!("holds for the first {FEEDBACK_BOUND} samples, but induction fails"))
        }
        Failure::Vacuous => {
            let reason = "every output of the earlier design is always undefined, so a proof would say nothing";
            Verdict::unknown(reason.into()).at(miter.comparison.before().outputs[0].place.clone())
        }
        Failure::Undecided(reason) => {
            let sample = miter.comparison.steady_sample().unwrap_or(0);
            Verdict::unknown(reason).with_problem(problem::of_sample(miter, points, sample, Assignment::default()))
        }
        Failure::Mismatch { point, assignment } => match own_unknown(miter, points[point], prover) {
            Some(name) => {
                Verdict::unknown(format!("the earlier design's own output depends on the unknown value of {name}"))
            }
            None => {
                let refutation = trace::refutation(miter, points[point], &assignment);
                refutation.with_problem(problem::of_sample(miter, points, points[point].sample, assignment))
            }
        },
    }
}

/// An unknown of the earlier kernel on which its output really depends, other than an input or a choice.
fn own_unknown(miter: &Miter, point: Point, prover: &Prover) -> Option<String> {
    let (t, value) = (miter.terms(), point.sides[0].value);
    let matters = |variable: Term| {
        let mut copier = Copier::new(t, t);
        copier.bind(variable, t.variable_like(t.node(variable)));
        !prover.prove(t, &[Claim::always(t, value, copier.copy(value))]).is_proved()
    };
    let is_own = |unknown: Unknown| matches!(unknown, Unknown::Initial { .. } | Unknown::Open { .. });
    let mut unknowns = miter.unknowns_under([value]).into_iter();
    unknowns.find(|&(unknown, variable)| is_own(unknown) && matters(variable)).map(|(own, _)| describe(miter, own))
}

fn describe(miter: &Miter, unknown: Unknown) -> String {
    match unknown {
        Unknown::Sample { stream, sample } => {
            format!("sample {sample} of {}", miter.comparison.before().inputs[stream].name)
        }
        Unknown::Initial { name } => format!("{name} at the start"),
        Unknown::Open { name, cycle } => format!("{name} in cycle {cycle}"),
        Unknown::Choice { name, number } => format!("choice {number} for {name}"),
    }
}
