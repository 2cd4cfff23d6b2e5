//! Gives each statement a linear schedule. Statements overlap, and each runs at the pace of those that it reads.

mod rates;

use cgra_tv_core::affine::{self, Expr, Int, Span};
use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::frame::Plan;
use cgra_tv_core::prover::Prover;
use cgra_tv_dialects::Stage;
use cgra_tv_dialects::design::Design;
use itertools::Itertools;

use crate::channel::{Channel, MAX_REGISTERS, MEMORY_LATENCY, Ports};
use crate::unfold::unfold;
use rates::Rates;

/// How often loops are slowed down for their recurrences before the search is given up.
const MAX_ROUNDS: usize = 200;

pub fn schedule(design: &Design, plan: &Plan, prover: &Prover) -> Result<Design> {
    let channels = Channel::all(plan, &Ports::of(design, plan)?);
    let reach = reach(plan, &channels);
    let mut rates = Rates::new(plan, &channels, &reach);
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
            let is_conditional =
                |channel: &Channel| channel.read.statement == statement && !channel.read.when.is_everywhere();
            -schedules[statement].span(reach).low + if channels.iter().any(is_conditional) { MAX_REGISTERS } else { 0 }
        };
        match starts(&edges, reach.iter().enumerate().map(earliest).collect()) {
            Ok(starts) => {
                let mut plan = plan.clone();
                itertools::izip!(&mut plan.statements, schedules, starts)
                    .for_each(|(own, cycle, start)| own.schedule = Some(cycle + start));
                return Ok(Design { stage: Stage::Scheduled, plan: Some(plan), ..design.clone() });
            }
            Err(cycle) => {
                culprit = cycle[0].channel.read.place.clone();
                if !slow_down(&cycle, &strides, &schedules, &mut rates, prover)? {
                    break;
                }
            }
        }
    }
    Err(Error::bad_input(&culprit, "no linear schedule was found in which this is read after it is written"))
}

/// How far the controllers of each statement run its indices.
fn reach(plan: &Plan, channels: &[Channel]) -> Vec<Vec<Span>> {
    let mut reach = plan.statements.iter().map(|statement| affine::spans(&statement.extents)).collect_vec();
    let reads =
        channels.iter().filter_map(|channel| Some((channel.read.statement, channel.addresses.as_ref()?.reach())));
    let counters = plan
        .counters
        .iter()
        .filter_map(|own| Some((own.statement, unfold(&plan.statements[own.statement].extents, &own.value)?.reach())));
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

/// Each producer starts as late as its readers allow. Fails with a recurrence that is too tight.
fn starts<'a>(edges: &'a [Edge<'a>], mut starts: Vec<Int>) -> std::result::Result<Vec<Int>, Vec<&'a Edge<'a>>> {
    let mut causes: Vec<Option<&Edge>> = vec![None; starts.len()];
    let mut moved = None;
    for _ in 0..=starts.len() {
        moved = None;
        for edge in edges {
            let (reader, needed) = (edge.channel.read.statement, starts[edge.channel.producer] + edge.gap);
            if starts[reader] < needed {
                (starts[reader], causes[reader], moved) = (needed, Some(edge), Some(reader));
            }
        }
    }
    if let Some(statement) = moved {
        let back = std::iter::successors(causes[statement], |edge| causes[edge.channel.producer]).skip(starts.len());
        return Err(back.take(starts.len()).unique_by(|edge| edge.channel.read.statement).collect());
    }
    for statement in (0..starts.len()).rev() {
        let readers =
            edges.iter().filter(|edge| edge.channel.producer == statement && edge.channel.read.statement != statement);
        starts[statement] =
            readers.map(|edge| starts[edge.channel.read.statement] - edge.gap).min().unwrap_or(starts[statement]);
    }
    Ok(starts)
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
    for Edge { channel, least, .. } in cycle.iter().filter(|edge| edge.channel.producer >= edge.channel.read.statement)
    {
        let (iteration, is_tightest) = (&channel.read.iteration, -&channel.age(schedules) + *least);
        for (level, part) in
            (0..iteration.len().min(strides[channel.read.statement].len())).cartesian_product(&channel.parts)
        {
            let distance = Expr::index(level) - &iteration[level];
            let carried =
                part.and_equal(&iteration[..level], &Expr::indices(level)).and([&distance - 1, is_tightest.clone()]);
            carriers.extend(prover.point(&carried)?.map(|point| (level, distance.at(&point), *channel)));
        }
    }
    let Some(&(level, distance, channel)) = carriers.iter().max_by_key(|(level, ..)| level) else { return Ok(false) };
    let (more, ends) = ((excess + distance - 1) / distance, [channel.producer, channel.read.statement]);
    let [producer, reader] = ends.map(|statement| strides[statement][level]);
    let slower = if producer == reader { producer + more } else { producer.max(reader) };
    ends.into_iter().for_each(|statement| rates.require(statement, level, slower));
    Ok(true)
}
