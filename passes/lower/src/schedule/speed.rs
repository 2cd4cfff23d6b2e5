//! Why a scheduled application takes the cycles that it does.

use cgra_tv_dialects::design::{Design, Kind};
use cgra_tv_ir::affine::{self, Int};
use cgra_tv_ir::error::Place;
use cgra_tv_ir::program::plan::{Plan, Producer, Statement};
use itertools::Itertools;

use super::rates::Rates;
use crate::channel::{Channel, Ports};

pub struct Speed {
    /// If all statements ran at once, each with an iteration in every cycle.
    pub ideal_cycles: Int,
    /// How often a PE computes something in a frame, over all PEs.
    pub operations: Int,
    /// What most stands in the way of fewer cycles.
    pub limit: String,
    pub place: Place,
}

/// `None` unless `design` is a scheduled application.
pub fn speed(design: &Design) -> Option<Speed> {
    let plan = design.plan.as_ref()?;
    let cycles = |own: &Statement| Some(own.schedule.as_ref()?.span(&affine::spans(&own.extents)));
    let spans: Vec<_> = plan.statements.iter().map(cycles).collect::<Option<_>>()?;
    let busiest = plan.statements.iter().position_max_by_key(|own| own.len())?;
    let (ideal_cycles, end) = (plan.statements[busiest].len(), spans.iter().map(|span| span.high + 1).max()?);
    let longest = spans.iter().position_max_by_key(|span| span.count())?;
    let is_much_more = |cycles: Int, than: Int| cycles > than + than / 4 + 32;
    let (limit, place) = if is_much_more(spans[longest].count(), ideal_cycles) {
        slowed(design, plan, longest, spans[longest].count())?
    } else if is_much_more(end, spans[longest].count()) {
        let last = spans.iter().position_max_by_key(|span| span.low)?;
        let limit = format!("{} waits until cycle {} for what it reads", named(plan, last), spans[last].low);
        (limit, plan.statements[last].place.clone())
    } else {
        let unit = if fed_array(plan, busiest).is_some() { "words" } else { "iterations" };
        let limit = format!("{} has {ideal_cycles} {unit}, and takes one a cycle", named(plan, busiest));
        (limit, plan.statements[busiest].place.clone())
    };
    Some(Speed { ideal_cycles, operations: operations(design, plan), limit, place })
}

fn fed_array(plan: &Plan, statement: usize) -> Option<&str> {
    let buffer = plan.buffers.iter().find(|buffer| buffer.statement.index() == statement)?;
    matches!(buffer.producer, Producer::Host { .. }).then_some(&buffer.memref)
}

fn named(plan: &Plan, statement: usize) -> String {
    let buffers = plan.buffers.iter().filter(|buffer| buffer.statement.index() == statement);
    match fed_array(plan, statement) {
        Some(array) => format!("the port that feeds {array}"),
        None => format!("the statement that writes {}", buffers.map(|buffer| &buffer.memref).unique().join(" and ")),
    }
}

/// For a statement that idles between its iterations. Without recurrences, it would have the strides of its paces.
fn slowed(design: &Design, plan: &Plan, statement: usize, cycles: Int) -> Option<(String, Place)> {
    let ports = Ports::of(design, plan).ok()?;
    let channels = Channel::all(plan, &ports);
    let unhindered = Rates::new(plan, &channels, &super::reach(plan, &channels), false).strides()?;
    let is_slowed = |statement: usize| {
        let schedule = plan.statements[statement].schedule.as_ref();
        let mut strides = unhindered[statement].iter().enumerate();
        schedule.is_some_and(|schedule| strides.any(|(level, &stride)| schedule.coefficient(level) > stride))
    };
    let recurrence = channels.iter().find(|channel| channel.producer >= channel.reader && is_slowed(channel.reader));
    let (subject, iterations) = (named(plan, statement), plan.statements[statement].len());
    let pace = format!("{subject} takes {cycles} cycles for {iterations} iterations");
    Some(match recurrence {
        Some(channel) => {
            let limit = format!("a recurrence through {}: {pace}", plan.buffers[channel.buffer].memref);
            (limit, channel.read.place.clone())
        }
        None => (format!("{pace}, to keep pace with its neighbours"), plan.statements[statement].place.clone()),
    })
}

/// A PE works once for each iteration of the statement whose result it goes into.
fn operations(design: &Design, plan: &Plan) -> Int {
    let (mut is_counted, mut operations) = (vec![false; design.nodes.len()], 0);
    for buffer in &plan.buffers {
        let is_port = |kind: &Kind| matches!(kind, Kind::Output(port) if port.name == buffer.name);
        let mut pending = design.nodes.iter().positions(|node| is_port(&node.kind)).collect_vec();
        while let Some(at) = pending.pop() {
            if !std::mem::replace(&mut is_counted[at], true) {
                let is_pe = matches!(design.nodes[at].kind, Kind::Pe { .. });
                operations += Int::from(is_pe) * plan.statements[buffer.statement].len();
                pending.extend(design.nodes[at].operands.iter().map(|operand| operand.node));
            }
        }
    }
    operations
}
