//! What the scheduler and the memory mapper both need to know of a read.

use cgra_tv_dialects::design::{Design, Kind};
use cgra_tv_ir::affine::{self, Expr, Int, Span, System};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::plan::{BufferId, Plan, Producer, Read};
use cgra_tv_solve::Prover;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::unfold::{Unfolded, unfold};

/// A write lands at the end of its cycle, and a read shows in the cycle after its own.
pub const MEMORY_LATENCY: Int = 2;
/// The most registers in a row on the way to a port.
pub const MAX_REGISTERS: Int = 8;

/// The cycles of the kernels' ports.
pub struct Ports<'a> {
    plan: &'a Plan,
    /// By whether it is an output, and name.
    cycles: FxHashMap<(bool, &'a str), Int>,
}

impl<'a> Ports<'a> {
    pub fn of(design: &'a Design, plan: &'a Plan) -> Result<Self> {
        let cycles = design.nodes.iter().filter_map(|node| match &node.kind {
            Kind::Input(port) | Kind::Output(port) => {
                Some(((!node.operands.is_empty(), &*port.name), port.cycle.into()))
            }
            _ => None,
        });
        let ports = Self { plan, cycles: cycles.collect() };
        let inputs = plan.channels().map(|(_, port, _)| port).chain(plan.counters.iter().map(|counter| &*counter.port));
        let outputs = plan.buffers.iter().filter(|buffer| matches!(buffer.producer, Producer::Port(_)));
        let wanted = inputs.map(|name| (false, name)).chain(outputs.map(|buffer| (true, &*buffer.name)));
        match wanted.sorted().eq(ports.cycles.keys().copied().sorted()) {
            true => Ok(ports),
            false => Err(Error::bad_input(
                &design.place,
                "each port of the kernels needs one read, index or write of its name",
            )),
        }
    }

    pub fn taken(&self, port: &str) -> Int {
        self.cycles[&(false, port)]
    }

    pub fn written(&self, buffer: BufferId) -> Int {
        let buffer = &self.plan.buffers[buffer];
        if let Producer::Port(_) = buffer.producer { self.cycles[&(true, &*buffer.name)] } else { 0 }
    }
}

pub struct Channel<'a> {
    pub read: &'a Read,
    pub port: &'a str,
    pub buffer: BufferId,
    /// The positions of the statements that write and that read the words.
    pub producer: usize,
    pub reader: usize,
    /// Where the read matters.
    pub parts: Vec<System>,
    /// The producer's iterations that a memory would keep, at consecutive addresses.
    pub kept: Vec<Span>,
    /// The addresses that it would read.
    pub addresses: Option<Unfolded>,
    latency: Int,
}

impl<'a> Channel<'a> {
    pub fn all(plan: &'a Plan, ports: &Ports) -> Vec<Self> {
        let channel = |(read, port, buffer): (&'a Read, &'a str, BufferId)| {
            let domain = plan.statements[read.statement].domain();
            let clamped = |(index, all): (&Expr, Span)| {
                let Span { low, high } = index.span(&domain.spans);
                Span { low: low.clamp(all.low, all.high), high: high.clamp(all.low, all.high) }
            };
            let kept =
                read.iteration.iter().zip(affine::spans(&plan.producer(buffer).extents)).map(clamped).collect_vec();
            let addresses = unfold(&plan.statements[read.statement].extents, &address(&kept, &read.iteration));
            let (producer, latency) =
                (plan.buffers[buffer].statement.index(), ports.written(buffer) - ports.taken(port));
            Self {
                read,
                port,
                buffer,
                producer,
                reader: read.statement.index(),
                parts: read.when.parts(&domain),
                kept,
                addresses,
                latency,
            }
        };
        plan.channels().map(channel).collect()
    }

    /// How many cycles a word has waited when it is taken, given the schedule of each statement.
    pub fn age(&self, schedules: &[Expr]) -> Expr {
        &schedules[self.reader] - schedules[self.producer].of(&self.read.iteration) - self.latency
    }

    /// The least value of `objective` where the read matters, if it ever does.
    pub fn least(&self, objective: &Expr, prover: &Prover) -> Result<Option<Int>> {
        let points = self.parts.iter().map(|part| prover.least(part, objective)).flatten_ok();
        points.process_results(|points| points.map(|point| objective.at(&point)).min())
    }

    /// The least age, and whether it is the only one.
    pub fn least_age(&self, schedules: &[Expr], prover: &Prover) -> Result<(Int, bool)> {
        let age = self.age(schedules);
        let Some(least) = self.least(&age, prover)? else { return Ok((0, true)) };
        let older = self.parts.iter().map(|part| prover.point(&part.and([&age - least - 1]))).flatten_ok().next();
        Ok((least, older.transpose()?.is_none()))
    }
}

pub fn address(kept: &[Span], iteration: &[Expr]) -> Expr {
    let offsets = iteration.iter().zip(kept).map(|(index, span)| index - span.low).collect_vec();
    Expr::rank(&kept.iter().map(|span| span.count()).collect_vec(), &offsets)
}
