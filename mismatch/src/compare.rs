//! Whether two tools, which are given different text, still elaborate the same design.
//!
//! Assertions and messages are not in a model. Nor does it matter what one tool assigns to signals that the other lacks:
//! if those reached a signal that both have, its process would differ.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::finding::{Finding, Span};
use crate::model::{Arm, Id, Model, Process, Step, targets};

/// `forks` are the places where the two texts may part.
pub fn difference(yosys: &Model, simulator: &Model, forks: &[Finding]) -> Option<Finding> {
    let (ours, theirs) = (shared_processes(yosys, simulator), shared_processes(simulator, yosys));
    let pair = ours.iter().zip_longest(&theirs).find(|pair| pair.as_ref().both().is_none_or(|(a, b)| a != b))?;
    let process = pair.reduce(|a, b| std::cmp::min_by_key(a, b, |process| process.span.position()));
    Some(blame(forks, process.span, process.end))
}

/// The first fork inside a process, or else the last before it.
fn blame(forks: &[Finding], start: Span, end: Span) -> Finding {
    let in_file = forks.iter().filter(|fork| fork.span.file == start.file);
    let inside = in_file.clone().find(|fork| (start.position()..=end.position()).contains(&fork.span.position()));
    let before = in_file.filter(|fork| fork.span.position() < start.position()).max_by_key(|fork| fork.span.position());
    let (span, what) =
        inside.or(before).or(forks.first()).map_or((start, "this text"), |fork| (fork.span, &fork.cause));
    span.finding(format!("{what} gives a simulator another design than Yosys"))
}

fn shared_processes(own: &Model, other: &Model) -> Vec<Process> {
    let shared: FxHashSet<Id> =
        own.signals.keys().copied().filter(|signal| other.signals.contains_key(signal)).collect();
    // A proof holds for any first value of a register.
    let mut constants = shared.clone();
    for target in own.processes.iter().filter(|process| !process.is_initial()).flat_map(Process::targets) {
        constants.remove(&target.signal);
    }
    let pruned = own.processes.iter().map(|process| {
        let steps = assignments_to(if process.is_initial() { &constants } else { &shared }, &process.steps);
        Process { steps, kind: process.kind.clone(), folded_away: Vec::new(), ..*process }
    });
    pruned.filter(|process| !process.steps.is_empty()).collect()
}

fn assignments_to(signals: &FxHashSet<Id>, steps: &[Step]) -> Vec<Step> {
    let kept = |steps: &Vec<Step>| assignments_to(signals, steps);
    let pruned = steps.iter().filter_map(|step| match step {
        Step::Assign { target, value, is_blocking } => {
            let is_kept = targets(target)?.iter().any(|part| signals.contains(&part.signal));
            is_kept.then(|| Step::Assign { target: target.clone(), value: value.clone(), is_blocking: *is_blocking })
        }
        Step::Branch { arms, otherwise } => {
            let arms = arms.iter().map(|arm| Arm { condition: arm.condition.clone(), steps: kept(&arm.steps) });
            Some(Step::Branch { arms: arms.collect(), otherwise: otherwise.as_ref().map(kept) })
        }
        Step::Block { label, kind, steps } => Some(Step::Block { label: *label, kind: *kind, steps: kept(steps) }),
        Step::Leave(label) => Some(Step::Leave(*label)),
    });
    let is_empty = |step: &Step| !step.bodies().is_empty() && step.bodies().iter().all(|body| body.is_empty());
    pruned.filter(|step| !is_empty(step)).collect()
}
