//! Runs a network on numbers. A firing takes a cycle, and more where the operator stalls.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use index_vec::{IndexVec, index_vec};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{ChannelId, Depths, LocalId, OperatorId, State, TokenNetwork};
use crate::program::Signal;
use crate::program::automaton::interpreter::Word;
use crate::term::{Tape, Term};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stalls {
    None,
    /// By a seed.
    Random(u64),
    /// This operator goes on only when no other can.
    Slow(OperatorId),
}

pub struct Call<'a> {
    /// A scalar or an address for each parameter.
    pub arguments: &'a [u64],
    pub memory: &'a dyn Fn(u64) -> Word,
    pub depths: &'a Depths,
    pub stalls: Stalls,
    pub max_firings: usize,
    pub keeps_firings: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// Nothing can fire.
    Quiet,
    Undefined(OperatorId),
    Unfinished,
}

/// A load or a store that happened.
#[derive(Clone, Copy)]
pub struct Touch {
    pub operator: OperatorId,
    pub cycle: usize,
    pub place: (Option<LocalId>, u64),
    pub word: Word,
    pub is_store: bool,
}

#[derive(Clone)]
pub struct Firing {
    pub operator: OperatorId,
    pub rule: usize,
    pub cycle: usize,
    pub given: Vec<Word>,
}

pub struct Trace {
    pub state: State<Word>,
    pub end: End,
    pub cycles: usize,
    pub count: usize,
    /// Empty unless the call keeps them.
    pub firings: Vec<Firing>,
    pub touches: Vec<Touch>,
    /// How many of those came before the host had all outputs, if it has them.
    touches_before_end: Option<usize>,
    pub stored: IndexMap<(Option<LocalId>, u64), Word, FxBuildHasher>,
}

impl Trace {
    /// The first to the host's memory after the host had all outputs.
    pub fn late_store(&self) -> Option<Touch> {
        self.touches[self.touches_before_end?..].iter().find(|own| own.place.0.is_none() && own.is_store).copied()
    }
}

/// What an operator does next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Fires(usize),
    /// For a token on this channel.
    Starves(ChannelId),
    /// For room on this one.
    Blocked(ChannelId),
    Undefined,
    Idle,
}

/// The terms of one operator. Its tape takes the parameters, and then pairs of variables: heads, registers and a loaded word.
struct Compiled {
    tape: Tape,
    inputs: Vec<ChannelId>,
    results: FxHashMap<Term, usize>,
    neighbours: Vec<OperatorId>,
}

impl Compiled {
    fn number(&self, term: Term) -> u64 {
        self.tape.get(self.results[&term])
    }

    fn get(&self, signal: Signal) -> Word {
        if self.number(signal.poison) == 1 { Word::POISON } else { Word::defined(self.number(signal.value)) }
    }

    fn set(&mut self, parameters: usize, pair: usize, word: Word) {
        self.tape.set(parameters + 2 * pair, word.value);
        self.tape.set(parameters + 2 * pair + 1, word.is_poison.into());
    }
}

pub struct Simulator<'a> {
    pub network: &'a TokenNetwork,
    operators: IndexVec<OperatorId, Compiled>,
    pub reset: State<Word>,
}

/// SplitMix64, so that a seed means the same stalls in every release.
pub fn mixed(seed: u64, position: u64) -> u64 {
    let mut bits = seed.wrapping_add(position.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

/// The operators that are to be looked at, each with its cycle.
struct Agenda {
    stalls: Stalls,
    pending: BinaryHeap<Reverse<(bool, usize, OperatorId)>>,
    is_pending: IndexVec<OperatorId, bool>,
}

impl Agenda {
    fn wake(&mut self, operator: OperatorId, cycle: usize) {
        /// Each operator stalls for less than one of these, so that some are much slower than others.
        const LIMITS: [u64; 8] = [1, 1, 1, 2, 2, 4, 12, 60];
        if !std::mem::replace(&mut self.is_pending[operator], true) {
            let stall = if let Stalls::Random(seed) = self.stalls {
                let own = mixed(seed, operator.raw().into());
                mixed(own, cycle as u64) % LIMITS[own as usize % LIMITS.len()]
            } else {
                0
            };
            self.pending.push(Reverse((self.stalls == Stalls::Slow(operator), cycle + stall as usize, operator)));
        }
    }
}

impl<'a> Simulator<'a> {
    pub fn new(network: &'a TokenNetwork) -> Self {
        let t = &network.terms;
        let compile = |id: OperatorId| {
            let own = &network.operators[id];
            let (inputs, loaded) = (own.inputs().collect_vec(), own.access().filter(|own| !own.is_store));
            let heads = inputs.iter().map(|&own| network.channels[own].head);
            let pairs = heads.chain(own.registers.iter().copied()).chain(loaded.map(|own| own.word));
            let parameters = network.parameters.iter().map(|own| own.variable);
            let variables = parameters.chain(pairs.flat_map(|own| [own.value, own.poison])).collect_vec();
            let terms = own.rules.iter().flat_map(|rule| rule.terms()).unique().collect_vec();
            let (tape, results) = (Tape::new(t, &variables, &terms), terms.into_iter().zip(0..).collect());
            Compiled { tape, inputs, results, neighbours: network.neighbours(id) }
        };
        let reset = State::reset(network, |own| Word::defined(t.as_number(own).expect("it is a constant")));
        Self { network, operators: network.operators.indices().map(compile).collect(), reset }
    }

    /// With the arguments of the last call. A merge looks first at its input `preferred`, modulo their number.
    pub fn next(&mut self, state: &State<Word>, depths: &Depths, operator: OperatorId, preferred: usize) -> Next {
        let (network, own) = (self.network, &mut self.operators[operator]);
        let blocked = |rule| state.full_output(network, depths, operator, rule).map(Next::Blocked);
        if let Some(rule) = state.offers[operator] {
            return blocked(rule).unwrap_or(Next::Idle);
        }
        let heads = own.inputs.iter().map(|&own| state.queues[own].front().copied().unwrap_or_default());
        for (pair, word) in heads.chain(state.registers[operator].iter().copied()).enumerate() {
            own.tape.set(network.parameters.len() + 2 * pair, word.value);
            own.tape.set(network.parameters.len() + 2 * pair + 1, word.is_poison.into());
        }
        own.tape.run();
        let starves =
            |all: &[ChannelId]| all.iter().find(|&&own| state.queues[own].is_empty()).map(|&own| Next::Starves(own));
        let rules = &network.operators[operator].rules;
        if network.operators[operator].is_merge {
            let mut ready = (0..rules.len()).map(|own| (own + preferred) % rules.len());
            let ready = ready.find(|&own| state.has_tokens(&rules[own].takes));
            return ready.map(Next::Fires).or(starves(&rules[0].takes)).unwrap_or(Next::Idle);
        }
        for (position, rule) in state.rules(network, operator) {
            match (starves(&rule.peeks), own.get(rule.condition)) {
                (Some(waits), _) => return waits,
                (_, Word { is_poison: true, .. }) => return Next::Undefined,
                (_, Word { value: 0, .. }) => {}
                _ => return starves(&rule.takes).or(blocked(position)).unwrap_or(Next::Fires(position)),
            }
        }
        Next::Idle
    }

    /// `state` is [`Self::reset`], or what an earlier call has left.
    pub fn run(&mut self, mut state: State<Word>, call: &Call) -> Trace {
        let (network, variables) = (self.network, self.network.parameters.iter().map(|own| own.variable).collect_vec());
        let set = |tape: &mut Tape| call.arguments.iter().enumerate().for_each(|(at, &value)| tape.set(at, value));
        self.operators.iter_mut().for_each(|own| set(&mut own.tape));
        state.call(network, |term| {
            let mut tape = Tape::new(&network.terms, &variables, &[term]);
            set(&mut tape);
            tape.run();
            Word::defined(tape.get(0))
        });
        let (firings, touches, touches_before_end, stored) = Default::default();
        let mut trace =
            Trace { state, end: End::Quiet, cycles: 0, count: 0, firings, touches, touches_before_end, stored };
        let is_pending = index_vec![false; network.operators.len()];
        let mut agenda = Agenda { stalls: call.stalls, pending: BinaryHeap::new(), is_pending };
        network.operators.indices().for_each(|own| agenda.wake(own, 0));
        let mut now = 0;
        while trace.end == End::Quiet {
            if !network.outputs.is_empty() && trace.state.has_tokens(&network.outputs) {
                trace.touches_before_end.get_or_insert(trace.touches.len());
            }
            let Some(Reverse((is_slow, cycle, operator))) = agenda.pending.pop() else { break };
            (agenda.is_pending[operator], now) = (false, cycle.max(now + usize::from(is_slow)));
            if trace.state.release(network, call.depths, operator) || self.step(&mut trace, call, operator, now) {
                self.operators[operator].neighbours.iter().for_each(|&own| agenda.wake(own, now + 1));
            }
        }
        trace
    }

    /// Says whether the operator fires.
    fn step(&mut self, trace: &mut Trace, call: &Call, operator: OperatorId, cycle: usize) -> bool {
        let preferred = if let Stalls::Random(seed) = call.stalls { mixed(seed, cycle as u64) as u16 } else { 0 };
        let (network, next) = (self.network, self.next(&trace.state, call.depths, operator, preferred.into()));
        let (own, rules) = (&mut self.operators[operator], &network.operators[operator].rules);
        let position = match next {
            Next::Fires(_) if trace.count >= call.max_firings => Err(End::Unfinished),
            Next::Fires(position) if own.number(rules[position].undefined) == 0 => Ok(position),
            Next::Fires(_) | Next::Undefined => Err(End::Undefined(operator)),
            _ => return false,
        };
        trace.cycles = cycle + 1;
        let Ok(position) = position.map_err(|end| trace.end = end) else { return false };
        let rule = &rules[position];
        if let Some(access) = rule.access {
            let place = (access.local, own.number(access.address));
            if access.is_store {
                trace.stored.insert(place, own.get(access.word));
            }
            let first = || if access.local.is_some() { Word::POISON } else { (call.memory)(place.1) };
            let word = trace.stored.get(&place).copied().unwrap_or_else(first);
            trace.touches.push(Touch { operator, cycle, place, word, is_store: access.is_store });
            if !access.is_store {
                own.set(network.parameters.len(), own.inputs.len() + trace.state.registers[operator].len(), word);
                own.tape.run();
            }
        }
        let given = || rule.gives.iter().map(|given| own.get(given.1));
        trace.firings.extend(call.keeps_firings.then(|| Firing {
            operator,
            rule: position,
            cycle,
            given: given().collect(),
        }));
        let registers = rule.registers.iter().map(|&next| own.get(next));
        trace.state.fire(network, call.depths, (operator, position), given().chain(registers));
        trace.count += 1;
        true
    }
}
