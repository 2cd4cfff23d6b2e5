//! What lies outside the kernels at the memory stage, against the scheduled plan.
//!
//! The kernels are compared apart, between the *taps* at which words enter and leave them. So it is enough that each tap
//! gets its word or its index in its cycle, and that the host's ports carry what the plan says, and keep to its schedule.

use cgra_tv_ir::affine::{self, Expr, Int, Span, System};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::{CellId, Role, ScheduledNetlist, Sequence, Transfer};
use cgra_tv_ir::program::flow::Flow;
use cgra_tv_ir::program::plan::{BufferId, Counter, Export, Producer};
use cgra_tv_solve::Prover;
use itertools::Itertools;

use super::{Failures, Itinerary, OpenStep, Step, Violation, holds, upper_bits};
use crate::dependence::require;
use crate::{Proof, Proved};

pub struct Network<'a> {
    pub flow: &'a Flow,
    /// Its ports without a transfer are the taps.
    pub netlist: ScheduledNetlist,
    pub(super) itinerary: &'a dyn Itinerary,
    masks: Vec<Proved>,
}

impl<'a> Network<'a> {
    pub fn new(flow: &'a Flow, mut netlist: ScheduledNetlist, itinerary: &'a dyn Itinerary, prover: &Prover) -> Self {
        let masks = upper_bits::make_ports_of_masks(&mut netlist, prover);
        Self { flow, netlist, itinerary, masks }
    }

    /// The tap of a kernel's input port.
    pub fn tap(&self, name: &str) -> Option<CellId> {
        self.netlist.outputs().find(|(_, port)| port.transfer.is_none() && port.name == name).map(|(tap, _)| tap)
    }

    /// The flow's schedule is sound.
    pub(super) fn prove(&self, proof: &Proof, failures: &Failures) -> Step {
        let plan = &self.flow.plan;
        self.masks.iter().for_each(|mask| proof.include(mask));
        // The kernels are proved without a tap that is missing.
        for (channel, (read, port, buffer)) in plan.channels().enumerate() {
            failures
                .go_on(self.tap(port).map_or(Ok(()), |tap| self.deliver(channel, (read, port, buffer), tap, proof)))?;
        }
        for (number, counter) in plan.counters.iter().enumerate() {
            failures.go_on(self.tap(&counter.port).map_or(Ok(()), |tap| self.count(number, tap, proof)))?;
        }
        let outputs = self.netlist.outputs().filter(|(_, port)| port.transfer.is_some()).collect_vec();
        if !holds(proof, "each export has an output port", outputs.len() == plan.exports.len()) {
            let reason = format!("there are {} output ports for {} exports", outputs.len(), plan.exports.len());
            return Err(OpenStep::new(&self.netlist.place, reason).rule().into());
        }
        for ((cell, port), export) in outputs.into_iter().zip(&plan.exports) {
            if !self.carries(cell, port.transfer(), export, proof)? {
                let problem = "does not carry its export, in the scheduled cycles";
                failures.go_on(Err(OpenStep::about(&self.netlist.cells[cell], problem).rule().into()))?;
            }
        }
        Ok(())
    }

    /// The words of `buffer` from these iterations, as elements of `array`.
    fn transfer(&self, buffer: BufferId, iterations: &[Span], array: usize, element: &[Expr]) -> Option<Transfer> {
        let shifted = iterations.iter().enumerate().map(|(level, span)| Expr::index(level) + span.low).collect_vec();
        let extents = iterations.iter().map(|span| span.count()).collect_vec();
        let position =
            Expr::rank(&self.flow.arrays[array].shape, element).of(&shifted).within(&affine::spans(&extents));
        let cycle = self.flow.written(buffer)?.of(&shifted);
        position
            .is_linear()
            .then(|| Transfer { array, sequence: Sequence::new(&extents, &cycle, &position).normalised() })
    }

    /// Whether the output `cell` gets the words of `export` as `sent` says, and none before its scheduled cycle.
    fn carries(&self, cell: CellId, sent: &Transfer, export: &Export, proof: &Proof) -> Result<bool> {
        let made = self.transfer(export.buffer, &export.iterations, export.array, &export.element);
        let delay = made.and_then(|made| delay_between(&made, sent)).filter(|&delay| delay >= export.delay);
        holds(proof, "each output port has the elements and the pace of its export", delay.is_some());
        let Some(delay) = delay else { return Ok(false) };
        let written = self.flow.written(export.buffer).expect("scheduled");
        let iterations = System { spans: export.iterations.clone(), constraints: Vec::new() };
        Ok(self.undelivered(cell, &iterations, &(&written + delay), (export.buffer, &written), proof)?.is_none())
    }

    /// How many cycles before it is written `cell` shows each word of `buffer`, if it does. Only the host may be early.
    pub(super) fn source_lead(&self, cell: CellId, buffer: BufferId) -> Option<Int> {
        let (own, Role::Input(port)) = (&self.flow.plan.buffers[buffer], &self.netlist.cells[cell].role) else {
            return None;
        };
        match (&own.producer, &port.transfer) {
            (Producer::Port(_), None) => (port.name == own.name).then_some(0),
            (&Producer::Host { array }, Some(sent)) => {
                let all = affine::spans(&self.flow.plan.producer(buffer).extents);
                delay_between(sent, &self.transfer(buffer, &all, array, &own.element)?).filter(|&lead| lead >= 0)
            }
            _ => None,
        }
    }

    /// All are at least 0 where the generator behind `tap` fires with the value of `counter`. `None` if there is none.
    pub fn index_bounds(&self, counter: &Counter, tap: CellId) -> Option<Vec<Expr>> {
        let link = self.netlist.cells[tap].only_link();
        let Role::Generator(sequence) = &self.netlist.cells[link.cell].role else { return None };
        let cycle = self.flow.taken(counter.statement, &counter.port).expect("scheduled") - link.delay;
        let spans = affine::spans(&self.flow.plan.statements[counter.statement].extents);
        let (iteration, mut bounds) = sequence.solve(&cycle, &spans);
        let difference = sequence.value.of(&iteration) - &counter.value;
        bounds.extend([-&difference, difference]);
        Some(bounds)
    }

    fn count(&self, counter: usize, tap: CellId, proof: &Proof) -> Step {
        let own = &self.flow.plan.counters[counter];
        let Some(bounds) = self.index_bounds(own, tap) else {
            return Err(OpenStep::about(&self.netlist.cells[tap], "is not driven by a generator").into());
        };
        let domain = self.flow.plan.statements[own.statement].domain();
        match require(proof, "each generator gives its index in its cycle", &domain, bounds)? {
            Some(iteration) => Err(Violation::WrongIndex { counter, tap, iteration }.into()),
            None => Ok(()),
        }
    }
}

/// By how many cycles `later` follows `earlier`, if that is all that they differ in.
fn delay_between(earlier: &Transfer, later: &Transfer) -> Option<Int> {
    let delay = later.sequence.cycle.first - earlier.sequence.cycle.first;
    let is_same = earlier.sequence.delayed(delay).normalised() == later.sequence.normalised();
    (is_same && earlier.array == later.array).then_some(delay)
}
