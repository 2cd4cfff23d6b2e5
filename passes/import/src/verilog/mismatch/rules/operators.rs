//! Operators and system functions that tell a simulator from hardware.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Graph;
use crate::verilog::mismatch::diagnostic::{Diagnostic, Result};
use crate::verilog::mismatch::model::{Process, Step, all_steps};
use crate::verilog::mismatch::syntax::tree::Binary;
use crate::verilog::mismatch::term::{Node, Term};

pub fn check(graph: &Graph) -> Result<()> {
    let mut identities = Vec::new();
    for process in &graph.model.processes {
        for step in all_steps(&process.steps).filter(|step| matches!(step, Step::Branch { .. })) {
            step.terms()
                .into_iter()
                .find(|condition| condition.value().is_some())
                .map_or(Ok(()), |it| Err(on_x(it)))?;
        }
        for term in all_steps(&process.steps).flat_map(Step::terms).flat_map(Term::subterms) {
            let span = term.span;
            match &*term.node {
                Node::Simulated(name) => return Err(span.diagnostic(format!("{name} has a value only in a simulator"))),
                Node::Binary(Binary::Identical, ..) if term.has_x_or_z() => {
                    return Err(span.diagnostic("a simulator compares with x or z here, and hardware has only 0 and 1"));
                }
                // Any other operation on constants is folded by now. Yosys folds these too, so the netlist loses the x.
                Node::Unary(..) | Node::Binary(..) if term.operands().iter().all(|it| it.value().is_some()) => {
                    return Err(span.unlisted("an operation on constants that takes or may give x"));
                }
                Node::Conditional(condition, ..) if condition.value().is_some() => return Err(on_x(condition)),
                Node::Binary(Binary::Identical, ..) => identities.push(term),
                _ => {}
            }
        }
    }
    if identities.is_empty() { Ok(()) } else { require_no_register(graph, &identities) }
}

/// A constant condition that is still there is x or z.
fn on_x(condition: &Term) -> Diagnostic {
    condition.span.unlisted("a condition that is a constant x or z")
}

/// A register is x in a simulator until it is written, and `===` tells that from both 0 and 1.
fn require_no_register(graph: &Graph, identities: &[&Term]) -> Result<()> {
    let clocked = graph.model.processes.iter().positions(Process::is_clocked);
    let (mut stateful, mut passed) = (clocked.clone().collect::<FxHashSet<_>>(), FxHashSet::default());
    for write in clocked.flat_map(|process| &graph.accesses[process].writes) {
        stateful.extend(graph.reached(write.signal, &write.bits, &mut passed)?.iter().map(|reached| reached.process));
    }
    for identity in identities {
        for (signal, bits) in identity.subterms().filter_map(Term::as_read) {
            if graph.writers_of(signal, &bits).any(|(writer, _)| stateful.contains(&writer)) {
                let name = graph.name(signal);
                let cause =
                    format!("=== or !== sees {name}, which is x in a simulator until its registers are written");
                return Err(identity.span.diagnostic(cause));
            }
        }
    }
    Ok(())
}
