//! At an edge, every clocked process must see the values from before it.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Direction, Entered, Graph, gates};
use crate::verilog::mismatch::diagnostic::Result;
use crate::verilog::mismatch::model::{Id, Process, SignalKind, Step, all_steps};
use crate::verilog::mismatch::syntax::tree::{Binary, Edge, Trigger, Unary};
use crate::verilog::mismatch::term::{Node, Term};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Control {
    Clock,
    Reset { is_active_high: bool },
}

impl Control {
    fn inverted(self) -> Self {
        match self {
            Self::Clock => Self::Clock,
            Self::Reset { is_active_high } => Self::Reset { is_active_high: !is_active_high },
        }
    }
}

pub fn check(graph: &Graph) -> Result<()> {
    let mut controls = Vec::new();
    for process in &graph.model.processes {
        if let Some(Trigger::Edges(edges)) = process.trigger() {
            let reset = reset_edge(process, edges)?;
            for (position, edge) in edges.iter().enumerate() {
                let as_reset = Control::Reset { is_active_high: edge.is_rising };
                controls.push((edge.signal.clone(), if Some(position) == reset { as_reset } else { Control::Clock }));
            }
        }
    }
    let mut passed = FxHashSet::default();
    for (signal, bits) in clock_inputs(graph, controls)? {
        let reached = graph.reached(signal, &bits, &mut passed)?;
        if let Some(sampled) = reached.iter().find(|it| graph.model.processes[it.process].is_clocked()) {
            let name = graph.name(sampled.read.signal);
            return Err(sampled
                .read
                .span
                .diagnostic(format!("{name} changes with the clock, so in a simulator it races with the edge")));
        }
    }
    require_no_race(graph)
}

/// The position of the asynchronous reset, if the block has one. It must follow IEEE 1364.1 5.2.2.1.
fn reset_edge(process: &Process, edges: &[Edge<Term>]) -> Result<Option<usize>> {
    let off_template =
        |what| process.span.diagnostic(format!("this block {what}, and a simulator runs it only at its edges"));
    let arm = match (edges.len(), &process.steps[..]) {
        (1, _) | (_, []) => return Ok(None),
        (2, [Step::Branch { arms, .. }]) if arms.len() == 1 => &arms[0],
        (2, _) => return Err(off_template("has two edges but is not one `if` on its reset")),
        _ => return Err(off_template("has several asynchronous controls")),
    };
    let tested = level_tested(&arm.condition, true);
    let reset = edges.iter().position(|edge| edge.signal.as_read().map(|read| (read, edge.is_rising)) == tested);
    let is_constant = |step: &Step| match step {
        Step::Assign { value, .. } => value.value().is_some(),
        _ => matches!(step, Step::Block { .. }),
    };
    match reset.filter(|_| tested.is_some()) {
        None => Err(off_template("does not first test the level that its reset's edge gives")),
        Some(_) if !all_steps(&arm.steps).all(is_constant) => {
            Err(off_template("resets to a value that is not constant"))
        }
        reset => Ok(reset),
    }
}

/// The one bit that `condition` tests, and its level when `condition` is `truth`.
fn level_tested(condition: &Term, truth: bool) -> Option<((Id, Range<u64>), bool)> {
    match &*condition.node {
        Node::Read { .. } if condition.width == 1 => Some((condition.as_read()?, truth)),
        Node::Resize(operand) if operand.width == 1 && !operand.is_signed => level_tested(operand, truth),
        Node::Unary(Unary::LogicalNot | Unary::Not, operand) if condition.width == 1 => level_tested(operand, !truth),
        &Node::Binary(operator @ (Binary::Equal | Binary::Unequal), ref a, ref b) => {
            let (level, operand) = b.number().map(|level| (level, a)).or(a.number().map(|level| (level, b)))?;
            let is_high = u8::try_from(level).ok().filter(|&level| level <= 1)? == 1;
            level_tested(operand, (is_high == (operator == Binary::Equal)) == truth)
        }
        _ => None,
    }
}

/// Follows each control back through wires and inverters, and gives the inputs of the design that are clocks.
/// Logic other than a clock gate can glitch, and a procedure can deliver the edge after the data has changed.
fn clock_inputs(graph: &Graph, controls: Vec<(Term, Control)>) -> Result<Vec<(Id, Range<u64>)>> {
    let (mut inputs, mut seen) = (Vec::new(), FxHashSet::default());
    let mut pending = controls.into_iter().map(|(term, control)| (term, control, Entered::default())).collect_vec();
    while let Some((term, control, entered)) = pending.pop() {
        graph.budget.spend(term.span)?;
        let what = if control == Control::Clock { "a clock" } else { "an asynchronous reset" };
        let derived = |span: crate::verilog::mismatch::diagnostic::Span| {
            span.diagnostic(format!("{what} is derived here, so in a simulator its edge can glitch or come late"))
        };
        let (signal, bits) = match (&*term.node, term.as_read()) {
            _ if term.width != 1 => return Err(term.span.unlisted("an edge of several bits")),
            (_, Some(read)) => read,
            (Node::Constant(_), _)
                if term.truth().is_some_and(|level| control == Control::Reset { is_active_high: level }) =>
            {
                return Err(term.span.diagnostic(
                    "this asynchronous reset is active from the start, so a simulator sees no edge of it",
                ));
            }
            (Node::Constant(_), _) => continue,
            (Node::Unary(Unary::Not | Unary::LogicalNot, operand), _) if operand.width == 1 => {
                pending.push((operand.clone(), control.inverted(), entered));
                continue;
            }
            (Node::Unary(_, operand) | Node::Resize(operand), _) if operand.width == 1 => {
                pending.push((operand.clone(), control, entered));
                continue;
            }
            _ if control == Control::Clock && gates::is_gate(&term) => {
                for condition in gates::check(graph, &term)? {
                    let tested = level_tested(condition, true).ok_or_else(|| derived(condition.span))?;
                    let read = condition.subterms().find(|part| part.as_read().as_ref() == Some(&tested.0));
                    pending.extend(read.map(|read| (read.clone(), control, Entered::default())));
                }
                continue;
            }
            _ => return Err(derived(term.span)),
        };
        if !seen.insert((signal, bits.start, control, entered.clone())) {
            continue;
        } else if control == Control::Clock
            && graph.model.signals[&signal].kind == (SignalKind::Input { is_of_top: true })
        {
            inputs.push((signal, bits.clone()));
        }
        for (writer, write) in graph.writers_of(signal, &bits) {
            let process = &graph.model.processes[writer];
            let Some(entered) = entered.through(process, Direction::Backward) else { continue };
            match process.as_assignment().filter(|(target, _)| target.as_read().is_some()) {
                Some((_, value)) => pending.push((bit_of(value, bits.start - write.bits.start), control, entered)),
                None if process.is_initial() => {
                    pending.extend(first_value(process, signal, bits.start).map(|bit| (bit, control, entered)))
                }
                None if control != Control::Clock && process.is_clocked() && !write.is_blocking => {}
                None => return Err(derived(write.span)),
            }
        }
    }
    Ok(inputs)
}

/// The last constant that an initial block gives to that bit.
fn first_value(process: &Process, signal: Id, bit: u64) -> Option<Term> {
    let values = all_steps(&process.steps).filter_map(|step| {
        let Step::Assign { target, value, .. } = step else { return None };
        let (_, bits) = target.as_read().filter(|(written, bits)| *written == signal && bits.contains(&bit))?;
        value.value().map(|_| bit_of(value, bit - bits.start))
    });
    values.last()
}

fn bit_of(term: &Term, mut position: u64) -> Term {
    if let Node::Concatenation(parts) = &*term.node {
        for part in parts.iter().rev() {
            if position < part.width {
                return bit_of(part, position);
            }
            position -= part.width;
        }
    }
    if term.width == 1 { term.clone() } else { term.slice(position..position + 1) }
}

fn require_no_race(graph: &Graph) -> Result<()> {
    let (processes, mut passed) = (&graph.model.processes, FxHashSet::default());
    for writer in processes.iter().positions(Process::is_clocked) {
        let blocking = graph.accesses[writer].writes.iter().filter(|write| write.is_blocking);
        for write in blocking.unique_by(|write| (write.signal, &write.bits)) {
            let reached = graph.reached(write.signal, &write.bits, &mut passed)?;
            if reached.iter().any(|it| processes[it.process].is_clocked() && !(it.is_direct && it.process == writer)) {
                let name = graph.name(write.signal);
                return Err(write.span.diagnostic(format!(
                    "{name} is assigned with = at an edge, so in a simulator it races with a block that reads it at that edge"
                )));
            }
        }
    }
    Ok(())
}
