//! The design and the hardware side by side, with a host that feeds both the same words.

use std::collections::VecDeque;

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::netlist::{CellId, Counter, Link};
use cgra_tv_ir::system::hierarchy::{TOP, Wire};
use cgra_tv_ir::term::{Term, mask};
use itertools::Itertools;

use super::circuit::Circuit;
use super::configured::{Folded, Start};
use super::design::Design;
use super::words::{Free, Value, Words};
use super::{Pair, shapes};

/// What the host sends.
#[derive(Clone, Copy)]
pub enum Stimulus<'a> {
    Symbolic,
    Concrete(&'a dyn Fn(Free) -> u64),
}

/// An output of the hardware in one cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// By its position among the host's outputs, with the position of the element in its array.
    Word { output: usize, position: Int },
    /// By its position among the host's valid signals.
    Valid(usize),
}

#[derive(Clone, Copy)]
pub struct Sample {
    pub output: Output,
    /// The design's.
    pub cycle: Int,
    pub width: u32,
    pub expected: Value,
    pub arrived: Value,
}

struct Input {
    variable: Term,
    width: u32,
    /// Among the top level's.
    position: usize,
    /// Whose words it carries.
    cell: Option<CellId>,
    tap: Option<Link>,
}

pub struct Run<'a> {
    pair: Pair<'a>,
    stimulus: Stimulus<'a>,
    pub(super) words: Words,
    circuit: Circuit,
    design: Design<'a>,
    inputs: Vec<Input>,
    outputs: Vec<Term>,
    valids: Vec<(Term, Counter<'a>)>,
    /// What the design has given, and the hardware not yet.
    due: VecDeque<(Int, Output, Value)>,
    /// The hardware's. It is -1 before the first step.
    pub cycle: Int,
}

impl Stimulus<'_> {
    pub(super) fn value(self, free: Free, width: u32, words: &mut Words) -> Value {
        match self {
            Self::Symbolic => words.free(free),
            Self::Concrete(number) => Value::Number(number(free) & mask(width.min(u64::BITS))),
        }
    }
}

impl<'a> Run<'a> {
    /// `folded` has the wires of [`Pair::outputs`], and the terms `watched`.
    pub fn new(
        pair: Pair<'a>,
        folded: &Folded,
        start: &Start,
        watched: &[Term],
        stimulus: Stimulus<'a>,
    ) -> Result<Self> {
        let (host, mut words) = (pair.host, Words::default());
        let copy = |port: &str| folded.copies[&Wire { instance: TOP, term: pair.hierarchy.top().outputs[port] }];
        let outputs = host.outputs.iter().map(|(_, port)| copy(port)).collect_vec();
        let valids = host.valids.iter().map(|(cycles, port)| (copy(port), Counter::new(cycles))).collect_vec();
        let watched = watched.iter().chain(&outputs).chain(valids.iter().map(|(term, _)| term)).copied().collect_vec();
        let (circuit, design) = (
            Circuit::new(folded, start, &watched, &mut words),
            Design::new(pair.netlist, host.taps.iter().map(|(link, _)| *link), &mut words)?,
        );
        let inputs = folded.inputs.iter().map(|(&variable, &position)| {
            let is_own = |port: &String| pair.hierarchy.top().inputs.get_index_of(port) == Some(position);
            let cell = host.inputs.iter().find(|(_, port)| is_own(port)).map(|(cell, _)| *cell);
            let tap = host.taps.iter().find(|(_, port)| is_own(port)).map(|(link, _)| *link);
            Input { variable, width: folded.terms.width(variable), position, cell, tap }
        });
        let inputs = inputs.collect();
        Ok(Self { pair, stimulus, words, circuit, design, inputs, outputs, valids, due: VecDeque::new(), cycle: -1 })
    }

    /// Whether the last output has left the hardware.
    pub fn is_finished(&self) -> bool {
        self.cycle + 1 >= self.pair.duration() + self.pair.host.output_cycle
    }

    /// Runs the next cycle, and gives the outputs that the host looks at.
    pub fn step(&mut self) -> Vec<Sample> {
        let Self { pair: Pair { host, netlist, .. }, stimulus, words, circuit, design, .. } = self;
        if self.cycle >= 0 {
            circuit.clock(words);
        }
        self.cycle += 1;
        if self.cycle >= host.input_cycle {
            design.step(*stimulus, words);
            for (output, &(cell, _)) in host.outputs.iter().enumerate() {
                let given = design.fired[cell].zip(design.shown(Link::to(cell, 0)));
                self.due.extend(given.map(|(position, word)| (design.cycle, Output::Word { output, position }, word)));
            }
        }
        for &Input { variable, width, position: input, cell, tap } in &self.inputs {
            let fed = cell.filter(|&cell| design.fired[cell].is_some()).map(|cell| Link::to(cell, 0));
            let sent = fed.or(tap).and_then(|link| design.shown(link));
            circuit.set(
                variable,
                sent.unwrap_or_else(|| stimulus.value(Free::Idle { input, cycle: self.cycle }, width, words)),
            );
        }

        let (cycle, mut samples) = (self.cycle - host.output_cycle, Vec::new());
        for (valid, (term, counter)) in self.valids.iter_mut().enumerate() {
            let (expected, arrived) = (Value::Number(counter.tick(cycle).is_some().into()), circuit.get(*term, words));
            samples.push(Sample { output: Output::Valid(valid), cycle, width: 1, expected, arrived });
        }
        while let Some((_, output @ Output::Word { output: port, .. }, expected)) =
            self.due.pop_front_if(|own| own.0 <= cycle)
        {
            let (width, arrived) = (netlist.cells[host.outputs[port].0].width, circuit.get(self.outputs[port], words));
            samples.push(Sample { output, cycle, width, expected, arrived });
        }
        samples
    }

    /// Whether every valid signal is 0 from this cycle on, for ever.
    pub fn is_silent(&mut self) -> bool {
        let lost = self.words.lost(Error::unmodelled(&Place::default(), "it may change"));
        let mut steady = self.circuit.steady(self.inputs.iter().map(|input| input.variable), lost, &mut self.words);
        self.valids.iter().all(|(term, _)| steady.get(*term, &mut self.words) == Value::Number(0))
    }

    /// The number that a value of `width` bits is, if it plainly is one.
    pub fn number(&self, value: Value, width: u32) -> Option<u64> {
        shapes::folded(&self.words, value, width)
    }

    /// In this cycle.
    pub fn signal(&mut self, watched: Term) -> Value {
        self.circuit.get(watched, &mut self.words)
    }

    /// In the design's cycle, which is [`Host::input_cycle`](super::Host::input_cycle) behind.
    pub fn shown(&self, cell: CellId) -> Option<Value> {
        self.design.shown(Link::to(cell, 0))
    }
}
