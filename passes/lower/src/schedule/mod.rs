//! Gives each statement a linear schedule. Statements overlap, and each runs at the pace of those that it reads.

mod host;
mod rates;
mod speed;
mod starts;

use cgra_tv_dialects::Stage;
use cgra_tv_dialects::design::Design;
use cgra_tv_ir::affine::{self, Expr, Int, Span};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::plan::{Plan, Producer};
use cgra_tv_solve::Prover;
use itertools::Itertools;

use crate::Lowering;
use crate::channel::{Channel, MAX_REGISTERS, MEMORY_LATENCY, Ports};
use crate::masks::MASK_LATENCY;
use crate::unfold::unfold;
use host::HostOrder;
use rates::Rates;
pub use speed::{Speed, speed};
use starts::{Wait, starts};

/// How often loops are slowed down for their recurrences before the search is given up.
const MAX_ROUNDS: usize = 200;

/// If the lowering masks its inputs, it leaves time to clear the upper bits of narrow feeds.
pub fn schedule(design: &Design, plan: &Plan, lowering: &Lowering) -> Result<Design> {
    let &Lowering { architecture, masks_inputs, as_written, ref prover, .. } = lowering;
    let word_bits = architecture.word_bits();
    let ports = Ports::of(design, plan)?;
    let channels = Channel::all(plan, &ports);
    let reach = reach(plan, &channels);
    let mut rates = Rates::new(plan, &channels, &reach, as_written);
    let mut culprit = design.place.clone();
    for _ in 0..MAX_ROUNDS {
        let Some(strides) = rates.strides() else { break };
        let schedules =
            strides.iter().map(|strides| Expr::weighted(strides, &Expr::indices(strides.len()))).collect_vec();
        let edge = |channel| {
            let (least, is_constant) = Channel::least_age(channel, &schedules, prover)?;
            Ok(Edge { channel, least, gap: if is_constant { 0 } else { MEMORY_LATENCY } - least })
        };
        let edges: Vec<Edge> = channels.iter().map(edge).collect::<Result<_>>()?;
        // A controller that overshoots must not begin before cycle 0, nor a port before its registers are loaded.
        let earliest = |(statement, reach): (usize, &Vec<Span>)| {
            let is_conditional = |channel: &Channel| channel.reader == statement && !channel.read.when.is_everywhere();
            -schedules[statement].span(reach).low + if channels.iter().any(is_conditional) { MAX_REGISTERS } else { 0 }
        };
        let mut earliest = reach.iter().enumerate().map(earliest).collect_vec();
        for statement in narrow_feeds(design, plan, word_bits).filter(|_| masks_inputs) {
            earliest[statement] += Int::from(MASK_LATENCY);
        }
        let waits = edges.iter().map(Edge::wait).collect_vec();
        match starts(&waits, &earliest) {
            Ok(starts) => {
                let order = HostOrder::new(plan, &design.arrays_in_words(word_bits), &ports, &schedules, prover)?;
                let starts = order.postponed(starts, waits, &earliest);
                let mut plan = plan.clone();
                plan.exports.iter_mut().zip(order.delays(&starts)).for_each(|(export, delay)| export.delay = delay);
                itertools::izip!(&mut plan.statements, schedules, starts)
                    .for_each(|(own, cycle, start)| own.schedule = Some(cycle + start));
                return Ok(Design { stage: Stage::Scheduled, plan: Some(plan), ..design.clone() });
            }
            Err(cycle) => {
                let cycle = cycle.into_iter().map(|wait| &edges[wait]).collect_vec();
                culprit = cycle[0].channel.read.place.clone();
                if !slow_down(&cycle, &strides, &schedules, &mut rates, prover)? {
                    break;
                }
            }
        }
    }
    Err(Error::bad_input(&culprit, "no linear schedule was found in which this is read after it is written"))
}

/// The statements by which the host feeds elements that are narrower than a word.
fn narrow_feeds(design: &Design, plan: &Plan, word_bits: u32) -> impl Iterator<Item = usize> {
    plan.buffers.iter().filter_map(move |buffer| match buffer.producer {
        Producer::Host { array } if design.arrays[array].element.width() < word_bits => Some(buffer.statement.index()),
        _ => None,
    })
}

/// How far the controllers of each statement run its indices.
fn reach(plan: &Plan, channels: &[Channel]) -> Vec<Vec<Span>> {
    let mut reach = plan.statements.iter().map(|statement| affine::spans(&statement.extents)).collect_vec();
    let reads = channels.iter().filter_map(|channel| Some((channel.reader, channel.addresses.as_ref()?.reach())));
    let counters = plan.counters.iter().filter_map(|own| {
        Some((own.statement.index(), unfold(&plan.statements[own.statement].extents, &own.value)?.reach()))
    });
    for (statement, wider) in reads.chain(counters) {
        for (span, wider) in reach[statement].iter_mut().zip(wider) {
            *span = Span { low: span.low.min(wider.low), high: span.high.max(wider.high) };
        }
    }
    reach
}

/// The reader starts at least `gap` cycles after the producer.
struct Edge<'a> {
    channel: &'a Channel<'a>,
    /// The least age if both started together.
    least: Int,
    gap: Int,
}

impl Edge<'_> {
    fn wait(&self) -> Wait {
        Wait { earlier: self.channel.producer, later: self.channel.reader, gap: self.gap, is_read: true }
    }
}

/// Gives the loop that carries the recurrence more cycles for each iteration. Fails if none does.
fn slow_down(
    cycle: &[&Edge],
    strides: &[Vec<Int>],
    schedules: &[Expr],
    rates: &mut Rates,
    prover: &Prover,
) -> Result<bool> {
    let (mut carriers, excess) = (Vec::new(), cycle.iter().map(|edge| edge.gap).sum::<Int>());
    for Edge { channel, least, .. } in cycle.iter().filter(|edge| edge.channel.producer >= edge.channel.reader) {
        let (iteration, is_tightest) = (&channel.read.iteration, -&channel.age(schedules) + *least);
        for (level, part) in (0..iteration.len().min(strides[channel.reader].len())).cartesian_product(&channel.parts) {
            let distance = Expr::index(level) - &iteration[level];
            let carried =
                part.and_equal(&iteration[..level], &Expr::indices(level)).and([&distance - 1, is_tightest.clone()]);
            carriers.extend(prover.point(&carried)?.map(|point| (level, distance.at(&point), *channel)));
        }
    }
    let Some(&(level, distance, channel)) = carriers.iter().max_by_key(|(level, ..)| level) else { return Ok(false) };
    let (more, ends) = ((excess + distance - 1) / distance, [channel.producer, channel.reader]);
    let [producer, reader] = ends.map(|statement| strides[statement][level]);
    let slower = if producer == reader { producer + more } else { producer.max(reader) };
    ends.into_iter().for_each(|statement| rates.require(statement, level, slower));
    Ok(true)
}
