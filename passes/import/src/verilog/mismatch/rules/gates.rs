//! A gated clock must have its edge before any register changes, and its enable must not change before that edge.
//!
//! Continuous assignments settle before non-blocking ones take effect, so a gate of them is on time. Which operand is
//! the clock, and whether the enable holds still, is decided in the netlist.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::Graph;
use crate::verilog::mismatch::diagnostic::{Result, Span};
use crate::verilog::mismatch::model::{Id, Process, ProcessKind, SignalKind, Step};
use crate::verilog::mismatch::syntax::tree::Binary;
use crate::verilog::mismatch::term::{Node, Term};

/// What lies between a signal and the gate.
#[derive(Clone, Copy)]
enum Way {
    Continuous,
    /// With the assignment.
    Procedure(Span),
    Latch,
}

pub fn is_gate(term: &Term) -> bool {
    matches!(*term.node, Node::Binary(Binary::And | Binary::Or | Binary::LogicalAnd | Binary::LogicalOr, ..))
}

/// Gives the conditions of the latches in front of `gate`, which are clocks too.
pub fn check<'a>(graph: &Graph<'a>, gate: &Term) -> Result<Vec<&'a Term>> {
    // Each goes with the last gate on its way, since gates may nest.
    let mut pending: Vec<_> = reads(gate).map(|(signal, bits)| (signal, bits, Way::Continuous, gate)).collect();
    let (mut conditions, mut seen) = (Vec::new(), FxHashSet::default());
    while let Some((signal, bits, way, gate)) = pending.pop() {
        graph.budget.spend(gate.span)?;
        if let (Way::Procedure(span), SignalKind::Input { is_of_top: true }) = (way, graph.model.signals[&signal].kind)
        {
            return Err(span.diagnostic("a clock is derived here, so in a simulator its edge can glitch or come late"));
        }
        for (writer, write) in graph.writers_of(signal, &bits) {
            let process = &graph.model.processes[writer];
            if process.is_clocked() && write.is_blocking {
                let name = graph.name(signal);
                let cause =
                    format!("{name} is assigned with = at an edge, so in a simulator it races with a clock gate");
                return Err(write.span.diagnostic(cause));
            } else if process.is_clocked() || process.is_initial() {
                continue;
            }
            let onward = match (way, latch_condition(process)) {
                (Way::Latch, _) => way,
                (_, Some(condition)) => {
                    require_opening_last(graph, gate, condition)?;
                    conditions.push(condition);
                    Way::Latch
                }
                (Way::Continuous, None) if process.trigger().is_some() => Way::Procedure(write.span),
                _ => way,
            };
            let value = process.as_assignment().map(|(_, value)| value);
            let gate = value.filter(|value| value.subterms().any(is_gate)).unwrap_or(gate);
            if seen.insert((writer, std::mem::discriminant(&onward), std::ptr::from_ref(gate))) {
                let earlier = graph.accesses[writer].reads.iter();
                pending.extend(earlier.map(|read| (read.signal, read.bits.clone(), onward, gate)));
            }
        }
    }
    Ok(conditions)
}

fn reads(term: &Term) -> impl Iterator<Item = (Id, Range<u64>)> {
    term.subterms().filter_map(Term::as_read)
}

/// What `term` reads, and what that comes from through the assignments for which `is_followed` holds.
fn sources(graph: &Graph, term: &Term, is_followed: impl Fn(&Process, &Term) -> bool) -> FxHashSet<(Id, Range<u64>)> {
    let (mut pending, mut found): (Vec<_>, _) = (reads(term).collect(), FxHashSet::default());
    while let Some((signal, bits)) = pending.pop() {
        if found.insert((signal, bits.clone())) {
            for process in graph.writers_of(signal, &bits).map(|(writer, _)| &graph.model.processes[writer]) {
                let value = process.as_assignment().map(|(_, value)| value);
                pending.extend(value.filter(|value| is_followed(process, value)).into_iter().flat_map(reads));
            }
        }
    }
    found
}

/// A latch that opens before the gate has seen its clock fall lets a new enable make a pulse. So the latch's clock must
/// come from the gate's. A plain connection to a port joins two nets into one.
fn require_opening_last(graph: &Graph, gate: &Term, condition: &Term) -> Result<()> {
    let is_joined =
        |process: &Process, value: &Term| process.kind != ProcessKind::Continuous && value.as_read().is_some();
    if sources(graph, gate, is_joined).is_disjoint(&sources(graph, condition, |_, _| true)) {
        return Err(condition
            .span
            .diagnostic("in a simulator this latch may open before its gate sees the clock fall"));
    }
    Ok(())
}

/// If the process is one `if` without an `else`, around one assignment.
fn latch_condition(process: &Process) -> Option<&Term> {
    match &process.steps[..] {
        [Step::Branch { arms, otherwise: Some(otherwise) }] if otherwise.is_empty() && process.trigger().is_some() => {
            let [arm] = &arms[..] else { return None };
            matches!(arm.steps[..], [Step::Assign { .. }]).then_some(&arm.condition)
        }
        _ => None,
    }
}
