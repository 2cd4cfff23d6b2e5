//! A gated clock must have its edge before any register changes, and its enable must not change before that edge.
//!
//! Continuous assignments settle before non-blocking ones take effect, so a gate of them is on time. Which operand is
//! the clock, and whether the enable holds still, is decided in the netlist.

use rustc_hash::FxHashSet;

use super::Graph;
use crate::verilog::mismatch::diagnostic::{Result, Span};
use crate::verilog::mismatch::model::{Process, SignalKind, Step};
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
    let reads = gate.subterms().filter_map(Term::as_read);
    let mut pending: Vec<_> = reads.map(|(signal, bits)| (signal, bits, Way::Continuous)).collect();
    let (mut conditions, mut seen) = (Vec::new(), FxHashSet::default());
    while let Some((signal, bits, way)) = pending.pop() {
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
                    conditions.push(condition);
                    Way::Latch
                }
                (Way::Continuous, None) if process.trigger().is_some() => Way::Procedure(write.span),
                _ => way,
            };
            if seen.insert((writer, std::mem::discriminant(&onward))) {
                pending
                    .extend(graph.accesses[writer].reads.iter().map(|read| (read.signal, read.bits.clone(), onward)));
            }
        }
    }
    Ok(conditions)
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
