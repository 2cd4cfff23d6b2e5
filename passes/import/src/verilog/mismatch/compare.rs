//! Whether two tools, which are given different text, still elaborate the same design.
//!
//! Assertions and messages are not in a model. Nor does it matter what one tool assigns to signals that the other lacks:
//! if those reached a signal that both have, its process would differ.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::verilog::mismatch::bits::Bits;
use crate::verilog::mismatch::diagnostic::{Diagnostic, Span};
use crate::verilog::mismatch::model::{Arm, Id, Model, Process, Step, targets};

/// `forks` are the places where the two texts may part.
pub fn difference(
    yosys: &Model,
    simulator: &Model,
    forks: &[Diagnostic],
    starts_at_power_on: bool,
) -> Option<Diagnostic> {
    let (ours, theirs) = (
        shared_processes(yosys, simulator, starts_at_power_on),
        shared_processes(simulator, yosys, starts_at_power_on),
    );
    let pair = ours.iter().zip_longest(&theirs).find(|pair| pair.as_ref().both().is_none_or(|(a, b)| a != b))?;
    let process = pair.reduce(|a, b| std::cmp::min_by_key(a, b, |process| process.span.position()));
    Some(blame(forks, process.span, process.end))
}

/// The first fork inside a process, or else the last before it.
fn blame(forks: &[Diagnostic], start: Span, end: Span) -> Diagnostic {
    let in_file = forks.iter().filter(|fork| fork.span.file == start.file);
    let inside = in_file.clone().find(|fork| (start.position()..=end.position()).contains(&fork.span.position()));
    let before = in_file.filter(|fork| fork.span.position() < start.position()).max_by_key(|fork| fork.span.position());
    let (span, what) =
        inside.or(before).or(forks.first()).map_or((start, "this text"), |fork| (fork.span, &fork.cause));
    span.diagnostic(format!("{what} gives a simulator another design than Yosys"))
}

/// The signals of which every bit is written after the start. A proof from any state ignores their first values.
fn registers(model: &Model) -> FxHashSet<Id> {
    let mut written = FxHashMap::<Id, Bits>::default();
    for target in model.processes.iter().filter(|process| !process.is_initial()).flat_map(Process::targets) {
        written.entry(target.signal).or_default().insert(target.bits);
    }
    let whole = written.into_iter().filter(|(signal, bits)| bits.covers(&(0..model.signals[signal].width)));
    whole.map(|(signal, _)| signal).collect()
}

fn shared_processes(own: &Model, other: &Model, starts_at_power_on: bool) -> Vec<Process> {
    let shared: FxHashSet<Id> =
        own.signals.keys().copied().filter(|signal| other.signals.contains_key(signal)).collect();
    let initialised = if starts_at_power_on { shared.clone() } else { &shared - &registers(own) };
    let pruned = own.processes.iter().map(|process| {
        let steps = assignments_to(if process.is_initial() { &initialised } else { &shared }, &process.steps);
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
