//! What lies outside the kernels at the memory stage, against the scheduled plan: each tap gets its word or its
//! index in its cycle, and the host's ports keep to the schedule.

use cgra_tv_check::Verdict;
use cgra_tv_check::evidence::WrongElement;
use cgra_tv_explain::condition;
use cgra_tv_fabric::Sequence;
use cgra_tv_fabric::frame::{Cell, Counter, Export, Flow, Machine, Producer, Role, Transfer};
use cgra_tv_ir::affine::{self, Expr, Int, Span, System};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::term::{mask, to_signed};
use cgra_tv_solve::Prover;
use itertools::Itertools;

use super::schedule::pixel;
use super::{Doubt, Proof, violation};

/// A machine whose ports without a transfer are the taps. Its controllers have been checked.
pub struct Network<'a> {
    pub flow: &'a Flow,
    pub machine: &'a Machine,
    pub prover: &'a Prover,
    pub explaining: &'a condition::Options,
}

pub fn prove(flow: &Flow, machine: &Machine, prover: &Prover, explaining: &condition::Options) -> Proof {
    let network = Network { flow, machine, prover, explaining };
    // The kernels are proved without a tap that is missing.
    let tap = |name: &str| {
        machine
            .outputs()
            .find(|(_, port)| port.transfer.is_none() && port.name == name)
            .map(|(cell, _)| &machine.cells[cell])
    };
    for (read, port, buffer) in flow.plan.channels() {
        tap(port).map_or(Ok(()), |tap| network.deliver(read, port, buffer, tap))?;
    }
    for counter in &flow.plan.counters {
        tap(&counter.port).map_or(Ok(()), |tap| network.count(counter, tap))?;
    }
    let outputs = machine.outputs().filter(|(_, port)| port.transfer.is_some()).collect_vec();
    if outputs.len() != flow.plan.exports.len() {
        let reason = format!("there are {} output ports for {} exports", outputs.len(), flow.plan.exports.len());
        return Err(Doubt::new(&machine.place, reason).rule().into());
    }
    for ((cell, port), export) in outputs.into_iter().zip(&flow.plan.exports) {
        let cell = &machine.cells[cell];
        if !network.carries(cell, &port.timed(), export)? {
            return Err(Doubt::about(cell, "does not carry its export, in the scheduled cycles").rule().into());
        }
    }
    Ok(())
}

impl Network<'_> {
    /// The words of `buffer` from these iterations, as elements of `array`.
    fn transfer(&self, buffer: usize, iterations: &[Span], array: usize, element: &[Expr]) -> Option<Transfer> {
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
    fn carries(&self, cell: &Cell, sent: &Transfer, export: &Export) -> Result<bool> {
        let made = self.transfer(export.buffer, &export.iterations, export.array, &export.element);
        let Some(delay) = made.and_then(|made| delay_between(&made, sent)).filter(|&delay| delay >= export.delay)
        else {
            return Ok(false);
        };
        let written = self.flow.written(export.buffer).expect("scheduled");
        let iterations = System { spans: export.iterations.clone(), constraints: Vec::new() };
        Ok(self.stray(cell, &iterations, &written + delay, export.buffer, &written)?.is_none())
    }

    /// How many cycles before it is written `cell` shows each word of `buffer`, if it does. Only the host may be early.
    pub fn source_lead(&self, cell: &Cell, buffer: usize) -> Option<Int> {
        let (own, Role::Input(port)) = (&self.flow.plan.buffers[buffer], &cell.role) else { return None };
        match (own.producer, &port.transfer) {
            (Producer::Port { .. }, None) => (port.name == own.name).then_some(0),
            (Producer::Host { array }, Some(_)) => {
                let all = affine::spans(&self.flow.plan.producer(buffer).extents);
                let scheduled = self.transfer(buffer, &all, array, &own.element)?;
                delay_between(&port.timed(), &scheduled).filter(|&lead| lead >= 0)
            }
            _ => None,
        }
    }

    fn count(&self, counter: &Counter, tap: &Cell) -> Proof {
        let (link, domain) = (tap.only_link(), self.flow.plan.statements[counter.statement].domain());
        let (cell, taken) =
            (&self.machine.cells[link.cell], self.flow.taken(counter.statement, &counter.port).expect("scheduled"));
        let Role::Generator { controller, width } = &cell.role else {
            return Err(Doubt::about(tap, "is not driven by a generator").into());
        };
        let (sequence, cycle) = (controller.closed_form(), &taken - i128::from(link.delay));
        let (iteration, mut bounds) = sequence.solve(&cycle, &domain.spans);
        let difference = sequence.value.of(&iteration) - &counter.value;
        bounds.extend([-&difference, difference]);
        let Some(point) = violation(self.prover, &domain, bounds.clone())? else { return Ok(()) };
        let carried = |value: i128| {
            if *width == 1 { (value >= 0).into() } else { to_signed(value as u64 & mask(*width), *width) }
        };
        let values =
            |at: &[i128]| (carried(sequence.value.at(&sequence.pending(cycle.at(at)))), carried(counter.value.at(at)));
        let (arrived, expected) = values(&point);
        if arrived == expected {
            return Err(Doubt::about(cell, &format!("is not shown to give the index {}", counter.port))
                .near([point])
                .into());
        }
        let incident = WrongElement {
            pixel: pixel(self.flow, counter.statement, &point),
            cycle: Some(taken.at(&point)),
            unit: Some(format!("{}, for the port {}", cell.describe(), counter.port)),
            arrived: arrived.to_string(),
            expected: expected.to_string(),
            ..WrongElement::default()
        };
        let wrong = super::iterations::WrongPort {
            flow: self.flow,
            statement: counter.statement,
            port: &counter.port,
            fails: &|iteration| Some(values(iteration).0 != values(iteration).1),
            search: &|fails, system| {
                if fails { violation(self.prover, system, bounds.clone()) } else { self.prover.point(system) }
            },
        };
        let mut check = Verdict::wrong_element("a generator must give its index in its cycle".into(), incident);
        check = check.with_explanation(wrong.explain("gets a wrong index", &point, self.explaining));
        Err(check.at(cell.label.place.clone()).into())
    }
}

/// By how many cycles `later` follows `earlier`, if that is all that they differ in.
fn delay_between(earlier: &Transfer, later: &Transfer) -> Option<Int> {
    let delay = later.sequence.cycle.first - earlier.sequence.cycle.first;
    let is_same = earlier.sequence.delayed(delay).normalised() == later.sequence.normalised();
    (is_same && earlier.array == later.array).then_some(delay)
}
