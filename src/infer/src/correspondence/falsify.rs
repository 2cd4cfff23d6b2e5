//! Looks for inputs on which the loaded Verilog gives a wrong output: by running it beside the model, and then by
//! asking the prover about the first outputs.

use std::hash::BuildHasher;
use std::time::Instant;

use cgra_tv_fabric::rtl::pad;
use cgra_tv_fabric::{Interface, IoMode, IoPort};
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::array::Array;
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::system::{Runner, TransitionSystem, Unrolling};
use cgra_tv_ir::term::{Term, Terms, mask};
use cgra_tv_solve::{Claim, Outcome, Prover};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// How many samples of a kernel are run.
pub const SAMPLES: Int = 2048;
/// How long the runs are that come before a whole frame.
const SHORT_RUN: Int = 1 << 16;
/// The prover sees this many outputs of each port, as far as they come in so many cycles.
const SYMBOLIC_OUTPUTS: usize = 3;
const MAX_SYMBOLIC_CYCLES: Int = 5000;

/// Two loaded arrays, side by side.
pub struct Sides<'a> {
    pub interface: &'a Interface,
    pub word_bits: u32,
    /// The model, and then the Verilog.
    pub systems: [&'a TransitionSystem; 2],
    pub prover: &'a Prover,
}

/// An element of an array, or a sample of a kernel's input.
type Element = (usize, Int);

#[derive(Clone)]
pub enum Stimulus {
    /// Only the bits of `bits` vary. What is unknown holds `noise`.
    Random { bits: u64, noise: u64 },
    /// Any other element is 0.
    Chosen(FxHashMap<Element, u64>),
}

pub struct Failure {
    pub stimulus: Stimulus,
    pub cycle: Int,
    /// Its position among the outputs.
    pub port: usize,
    pub values: [u64; 2],
}

impl Stimulus {
    pub fn value(&self, element: Element, port_type: PortType) -> u64 {
        let value = match self {
            Self::Random { bits, .. } => {
                std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default().hash_one(element) & bits
            }
            Self::Chosen(values) => *values.get(&element).unwrap_or(&0),
        };
        value & mask(port_type.width())
    }
}

impl Sides<'_> {
    /// As the ports carry it. A kernel has none.
    pub fn array(&self, number: usize) -> Option<Array> {
        self.interface.arrays.get(number).map(|array| array.in_words(self.word_bits))
    }

    fn word_of(&self, array: &Array) -> PortType {
        if array.element.width() > self.word_bits { PortType::Integer(self.word_bits) } else { array.element }
    }

    pub fn port_type(&self, port: &IoPort) -> PortType {
        port.transfer.as_ref().map_or(port.port_type, |transfer| self.word_of(&self.interface.arrays[transfer.array]))
    }

    /// That of what the host drives for an element of an array, or of a kernel's input: all of a word, if it may put
    /// anything above a narrow value.
    pub fn driven_type(&self, stream: usize) -> PortType {
        let (port_type, is_whole) = match self.interface.arrays.get(stream) {
            Some(array) => (self.word_of(array), self.interface.ignores_upper_bits),
            None => (self.interface.inputs[stream].port_type, true),
        };
        if is_whole && (2..self.word_bits).contains(&port_type.width()) {
            PortType::Integer(self.word_bits)
        } else {
            port_type
        }
    }

    /// For each input: its port of the top level, its type, and what it carries in `cycle`.
    fn inputs(&self, cycle: Int) -> impl Iterator<Item = (String, PortType, Option<Element>)> {
        self.interface.inputs.iter().enumerate().map(move |(number, port)| {
            let stream = port.transfer.as_ref().map_or(number, |transfer| transfer.array);
            (
                pad(port.tile, port.network(), IoMode::Input),
                self.driven_type(stream),
                port.position_in(cycle).map(|position| (stream, position)),
            )
        })
    }

    /// The outputs that carry something in `cycle`.
    fn outputs(&self, cycle: Int) -> impl Iterator<Item = (usize, &IoPort)> {
        self.interface.outputs.iter().enumerate().filter(move |(_, port)| port.position_in(cycle).is_some())
    }

    /// How many cycles it takes to give all outputs.
    fn frame(&self) -> Option<Int> {
        let end = |port: &IoPort| {
            Int::from(port.cycle)
                + port.transfer.as_ref().map_or(SAMPLES, |transfer| transfer.sequence.cycles().high + 1)
        };
        self.interface.outputs.iter().map(end).max()
    }

    /// One on the prover's choice of inputs for the first outputs.
    pub fn solved_failure(&self) -> Option<Failure> {
        self.run(&self.solved()?, self.frame()?.min(MAX_SYMBOLIC_CYCLES), |_, _| true)
    }

    pub fn random_failure(&self) -> Option<Failure> {
        let (frame, deadline) = (self.frame()?, Instant::now() + self.prover.timeout());
        let attempt = |stimulus: Stimulus, cycles: Int| {
            self.run(&stimulus, cycles, |cycle, _| cycle % 1024 != 0 || Instant::now() < deadline)
        };
        let mut short =
            [(u64::MAX, 0), (0xff, 0), (0x3, 0), (u64::MAX, u64::MAX), (0x8181_8181_8181_8181, 0x5a5a_5a5a_5a5a_5a5a)]
                .into_iter();
        short.find_map(|(bits, noise)| attempt(Stimulus::Random { bits, noise }, frame.min(SHORT_RUN))).or_else(|| {
            attempt(Stimulus::Random { bits: u64::MAX, noise: 0 }, Some(frame).filter(|&frame| frame > SHORT_RUN)?)
        })
    }

    /// Until the first wrong output, or until `observe`, which sees each cycle, gives `false`.
    pub fn run(
        &self,
        stimulus: &Stimulus,
        cycles: Int,
        observe: impl FnMut(Int, &[Runner; 2]) -> bool,
    ) -> Option<Failure> {
        self.run_while(stimulus, cycles, observe, |_, _| false)
    }

    /// The same, but past each wrong output for whose port and cycle `goes_on` holds.
    pub fn run_while(
        &self,
        stimulus: &Stimulus,
        cycles: Int,
        mut observe: impl FnMut(Int, &[Runner; 2]) -> bool,
        mut goes_on: impl FnMut(usize, Int) -> bool,
    ) -> Option<Failure> {
        let noise = if let Stimulus::Random { noise, .. } = stimulus { *noise } else { 0 };
        // The design holds whatever the model starts with. Starting alike, the sides diverge only where they differ.
        let mut runners = [Runner::new(self.systems[0], noise)?, Runner::new(self.systems[1], noise)?];
        for (_, &open) in self.systems[1].inputs.iter().filter(|(name, _)| name.starts_with('$')) {
            runners[1].set(open, noise & mask(self.systems[1].terms.width(open).min(64)));
        }
        for cycle in 0..cycles {
            for ((name, port_type, element), side) in self.inputs(cycle).cartesian_product(0..2) {
                let value = element.map_or(0, |element| stimulus.value(element, port_type));
                self.systems[side].inputs.get(&name).into_iter().for_each(|&input| runners[side].set(input, value));
            }
            runners.iter_mut().for_each(Runner::settle);
            observe(cycle, &runners).then_some(())?;
            for (number, port) in self.outputs(cycle) {
                let values = [0, 1].map(|side| {
                    runners[side].get(self.systems[side].outputs[number]) & mask(self.port_type(port).width())
                });
                if values[0] != values[1] && !goes_on(number, cycle) {
                    return Some(Failure { stimulus: stimulus.clone(), cycle, port: number, values });
                }
            }
            runners.iter_mut().for_each(Runner::clock);
        }
        None
    }

    fn solved(&self) -> Option<Stimulus> {
        let (t, mut left) = (&Terms::default(), vec![SYMBOLIC_OUTPUTS; self.interface.outputs.len()]);
        let wanted = |port: usize, _| left[port].checked_sub(1).map(|fewer| left[port] = fewer).is_some();
        let (claims, elements) = self.unrolled(t, 0, SYMBOLIC_OUTPUTS * self.interface.outputs.len(), wanted);
        let Outcome::Refuted { assignment, .. } = self.prover.prove(t, &claims) else { return None };
        let chosen =
            elements.into_iter().filter_map(|(element, term)| Some((element, assignment.get(&term)?.bits().low_u64())));
        Some(Stimulus::Chosen(chosen.collect()))
    }

    /// A claim for each of the first `count` outputs whose port and cycle are wanted, and a variable for each element.
    pub fn unrolled(
        &self,
        t: &Terms,
        noise: u64,
        count: usize,
        mut is_wanted: impl FnMut(usize, Int) -> bool,
    ) -> (Vec<Claim>, FxHashMap<Element, Term>) {
        let (mut elements, mut claims) = (FxHashMap::default(), Vec::new());
        let mut sides = self.systems.map(|system| Unrolling::new(system, t));
        for ((side, system), noise) in sides.iter_mut().zip(self.systems).zip([0, noise]) {
            let unknown = system.states.iter().filter(|state| state.initial.is_none());
            unknown.for_each(|state| side.set(state.variable, t.number(system.terms.width(state.variable), noise)));
            side.initialise();
        }
        for cycle in 0..MAX_SYMBOLIC_CYCLES {
            for ((side, system), noise) in sides.iter_mut().zip(self.systems).zip([0, noise]) {
                for (name, &input) in &system.inputs {
                    side.set(input, t.number(system.terms.width(input), if name.starts_with('$') { noise } else { 0 }));
                }
                for (name, port_type, element) in self.inputs(cycle) {
                    let Some((&input, element)) = system.inputs.get(&name).zip(element) else { continue };
                    side.set(
                        input,
                        t.zext(
                            *elements.entry(element).or_insert_with(|| t.variable(port_type.width())),
                            self.word_bits,
                        ),
                    );
                }
            }
            for (number, port) in self.outputs(cycle).filter(|&(number, _)| is_wanted(number, cycle)) {
                let [before, after] = [0, 1].map(|side| {
                    let word = sides[side].value(self.systems[side].outputs[number]);
                    t.slice(t.zext(word, t.width(word).max(self.word_bits)), 0, self.port_type(port).width())
                });
                claims.push(Claim::always(t, before, after));
            }
            if claims.len() >= count {
                break;
            }
            sides.iter_mut().for_each(Unrolling::advance);
        }
        (claims, elements)
    }
}
