//! Runs the source and the network on one input, under some stalls, and compares what they leave.

use std::time::Instant;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::Signal;
use cgra_tv_ir::program::automaton::interpreter::{self, Interpreter, Log, Moment, Visit, Word};
use cgra_tv_ir::program::automaton::{Automaton, ENTRY, EXIT};
use cgra_tv_ir::tokens::run::{Call, End, Simulator, Stalls, Touch, Trace};
use cgra_tv_ir::tokens::{Depths, OperatorId, State, TokenNetwork};

use super::Path;
use crate::mapping::{Failure, Host, Input, MEMORY, Output, Runs, Trial, difference};

/// Each operator may fire so many times for each step of the source.
const PASSES: usize = 4;
/// A network is refuted for being slow only after this many times as many firings, and at least the second number.
const PATIENCE: [usize; 2] = [4, 500_000];

/// How the network is run.
#[derive(Clone)]
pub struct Setting {
    pub stalls: Stalls,
    pub depths: Depths,
    /// Whether a call that leaves tokens behind is followed by another, with the same arguments and memory.
    pub repeats: bool,
    /// Whether it is given long to end.
    pub is_patient: bool,
    pub keeps_firings: bool,
}

#[derive(Clone, Copy)]
pub enum Fault {
    /// With what the source and the network leave there.
    Wrong(Output, [Word; 2]),
    /// Nothing can fire, and an output has no token.
    Stuck,
    Undefined(OperatorId),
    /// It stores to the host's memory after the host has all outputs.
    Late(Touch),
    Overrun,
}

pub struct Outcome {
    pub trace: Trace,
    pub fault: Option<Fault>,
    /// That of the call before, if this is the second.
    pub first: Option<Box<Trace>>,
}

pub struct Replay<'a> {
    pub host: &'a Host<'a>,
    earlier: &'a Automaton,
    interpreter: Interpreter<'a>,
    pub simulator: Simulator<'a>,
    /// What a call must leave.
    pub rest: State<Word>,
    pub setting: Setting,
    /// Those to try in turn. The first that shows a fault is left in `setting`.
    pub candidates: Vec<Stalls>,
    /// After it, no further candidate is tried.
    pub deadline: Option<Instant>,
}

/// [`Path::rest`], in numbers.
pub fn rest(network: &TokenNetwork, depths: &Depths) -> State<Word> {
    let State { queues, registers, modes, offers } = Path::rest(network, depths);
    let word = |own: &Signal| Word::defined(network.terms.as_number(own.value).expect("it is a constant"));
    let queues = queues.iter().map(|own| own.iter().map(word).collect()).collect();
    State { queues, registers: registers.iter().map(|own| own.iter().map(word).collect()).collect(), modes, offers }
}

/// With only its accesses to the host's memory.
pub fn log(network: &TokenNetwork, trace: &Trace) -> Log {
    let touch = |own: &Touch| {
        let Touch { operator, place: (_, address), word, is_store, .. } = *own;
        interpreter::Touch { action: operator.index(), buffer: MEMORY, address, word, is_store }
    };
    let touches = trace.touches.iter().filter(|own| own.place.0.is_none()).map(touch).collect();
    let state = network.outputs[..network.results.len()]
        .iter()
        .map(|&own| trace.state.queues[own].front().copied().unwrap_or(Word::POISON))
        .collect();
    let stored = trace.stored.iter().filter(|(place, _)| place.0.is_none());
    Log {
        visits: vec![Visit { point: EXIT, state, touches, edge: None }],
        steps: trace.count / PASSES,
        end: interpreter::End::Returned,
        unmodelled: None,
        stored: stored.map(|(&(_, address), &word)| ((MEMORY, address), word)).collect(),
    }
}

impl<'a> Replay<'a> {
    pub fn new(host: &'a Host<'a>, earlier: &'a Automaton, network: &'a TokenNetwork, depths: Depths) -> Result<Self> {
        super::require_signature(network, host)?;
        let wide = || Error::unmodelled(&earlier.finish.place, "words of more than 64 bits are not modelled here");
        let interpreter = Interpreter::new(host.t, earlier).ok_or_else(wide)?;
        let rest = rest(network, &depths);
        let setting = Setting { stalls: Stalls::None, depths, repeats: true, is_patient: false, keeps_firings: false };
        Ok(Self {
            host,
            earlier,
            interpreter,
            simulator: Simulator::new(network),
            rest,
            setting,
            candidates: vec![Stalls::None],
            deadline: None,
        })
    }

    /// `None` unless it returns within `max_steps`.
    pub fn source(&mut self, input: &Input, max_steps: usize) -> Option<Log> {
        Some(self.interpreter.run(&input.start(), max_steps, true)).filter(Log::has_returned)
    }

    /// `source` is the run of the source on `input`.
    pub fn outcome(&mut self, input: &Input, source: &Log, setting: &Setting) -> Outcome {
        let network = self.simulator.network;
        let arguments: Vec<u64> = self.host.parameters.iter().map(|own| input.value(self.host.t, own.word)).collect();
        let usual = PASSES * network.operators.len() * (source.steps + PASSES);
        let call = &Call {
            arguments: &arguments,
            memory: &|address| Word::defined(input.word(address)),
            depths: &setting.depths,
            stalls: setting.stalls,
            max_firings: if setting.is_patient { PATIENCE[1].max(PATIENCE[0] * usual) } else { usual },
            keeps_firings: setting.keeps_firings,
        };
        let trace = self.simulator.run(self.simulator.reset.clone(), call);
        let fault = self.fault(input, source, &trace);
        let is_clean = trace.end != End::Quiet || trace.state.clean_end(network, &self.rest).is_some();
        if fault.is_some() || is_clean || !setting.repeats {
            return Outcome { trace, fault, first: None };
        }
        let second = self.simulator.run(trace.state.clone(), call);
        Outcome { fault: self.fault(input, source, &second), trace: second, first: Some(trace.into()) }
    }

    fn fault(&self, input: &Input, source: &Log, trace: &Trace) -> Option<Fault> {
        let network = self.simulator.network;
        match trace.end {
            End::Undefined(operator) => Some(Fault::Undefined(operator)),
            // A source without loops may be the closed form of one that takes very long.
            End::Unfinished => self.earlier.has_loops().then_some(Fault::Overrun),
            End::Quiet if !trace.state.has_tokens(&network.outputs) => Some(Fault::Stuck),
            End::Quiet => match difference(self.host, self.earlier, input, [source, &log(network, trace)]) {
                Some((output, words)) => Some(Fault::Wrong(output, words)),
                None => trace.late_store().map(Fault::Late),
            },
        }
    }

    /// For an input that fails with the stated depths.
    fn fails_with_spare_room(&mut self, input: &Input, source: &Log) -> bool {
        let depths = self.simulator.network.roomiest(&self.setting.depths);
        if depths == self.setting.depths {
            return true;
        }
        let stated = std::mem::replace(&mut self.rest, rest(self.simulator.network, &depths));
        let fails = self.outcome(input, source, &Setting { depths, ..self.setting.clone() }).fault.is_some();
        self.rest = stated;
        fails
    }

    pub fn log(&self, trace: &Trace) -> Log {
        log(self.simulator.network, trace)
    }
}

impl<'a> Trial<'a> for Replay<'a> {
    fn host(&self) -> &'a Host<'a> {
        self.host
    }

    fn earlier(&self) -> &'a Automaton {
        self.earlier
    }

    fn run(&mut self, input: &Input, max_steps: usize) -> Runs {
        let mut runs =
            Runs { source: self.interpreter.run(&input.start(), max_steps, true), array: None, failure: None };
        for stalls in self.candidates.clone().into_iter().filter(|_| runs.source.has_returned()) {
            self.setting.stalls = stalls;
            let Outcome { trace, fault, .. } = self.outcome(input, &runs.source, &self.setting.clone());
            let fault = fault.filter(|_| self.fails_with_spare_room(input, &runs.source));
            let spent = runs.array.as_ref().map_or(0, |own| own.steps);
            runs.array = Some(self.log(&trace)).map(|log| Log { steps: log.steps + spent, ..log });
            runs.failure = fault.map(|fault| match fault {
                Fault::Wrong(output, words) => Failure::Wrong(output, words),
                Fault::Overrun => Failure::Overrun,
                _ => Failure::Fault(Moment { visit: trace.cycles, point: ENTRY, action: 0 }),
            });
            if fault.is_some() || self.deadline.is_some_and(|own| Instant::now() > own) {
                break;
            }
        }
        runs
    }

    fn confirms(&mut self, input: &Input, max_steps: usize) -> bool {
        self.setting.is_patient = true;
        let fails = self.run(input, max_steps).failure.is_some();
        self.setting.is_patient = false;
        fails
    }
}
