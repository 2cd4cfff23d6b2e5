//! Operators that fire on tokens, and channels of a stated depth.
//!
//! An operator is a small state machine. In each mode, what it has seen on its inputs decides which of its rules fires next, and it
//! then waits for that rule's tokens. It never asks whether a channel is empty, so a network is a Kahn process network, but for
//! its merges and its memory.
//!
//! An operator that fires *offers* its tokens, and keeps those that it took in their channels until every offer has found room.
//! A channel of depth 0 is thus a wire, and an operator with several outputs an eager fork.

pub mod run;
mod state;

use index_vec::{IndexVec, define_index_type};
use itertools::Itertools;

use crate::error::Place;
use crate::program::{Scalar, Signal, defined};
use crate::term::{Term, Terms};

pub use state::{Depths, State};

define_index_type! { pub struct ChannelId = u32; }
define_index_type! { pub struct OperatorId = u32; }
define_index_type! { pub struct LocalId = u32; }

/// Of the words of the host's memory, and of their addresses, which count words.
pub const WORD_BITS: u32 = 32;

#[derive(Default)]
pub struct TokenNetwork {
    pub place: Place,
    /// No term has a variable but those of parameters, heads, registers and loads. All have at most 64 bits.
    pub terms: Terms,
    pub parameters: Vec<Parameter>,
    /// The types of the first of `outputs`. The others only signal the end.
    pub results: Vec<Scalar>,
    /// The host waits for one token on each. With none, it waits until nothing can fire.
    pub outputs: Vec<ChannelId>,
    pub channels: IndexVec<ChannelId, Channel>,
    pub operators: IndexVec<OperatorId, Operator>,
    /// Memories of its own, by the width of their words. They start as poison.
    pub locals: IndexVec<LocalId, u32>,
    pub live_reads: Vec<LiveRead>,
}

/// A load whose word follows the memory for as long as it is on offer, which may be after the load has signalled that it is done.
#[derive(Clone)]
pub struct LiveRead {
    pub port: OperatorId,
    /// The buffer that keeps the word, and the wires to it. It starts empty, and has room unless it holds two tokens.
    pub latch: Option<(OperatorId, Vec<ChannelId>)>,
}

#[derive(Clone)]
pub struct Parameter {
    pub name: String,
    /// A scalar, or the address of an array.
    pub variable: Term,
    /// `None` for an array.
    pub scalar: Option<Scalar>,
    /// Of an array, where the format states it.
    pub length: Option<u64>,
}

#[derive(Clone)]
pub struct Channel {
    pub name: String,
    /// Two variables, which stand for its first token in the rules of its consumer.
    pub head: Signal,
    /// `None` where the format states none.
    pub depth: Option<usize>,
    /// How many more tokens than that some hardware for it holds. Neither a proof nor a refutation may rest on them.
    pub spare: usize,
    /// The tokens that it has after a reset.
    pub initial: Vec<u64>,
    /// A token that the host gives for each call, over the parameters.
    pub supplied: Option<Term>,
    pub producer: Option<OperatorId>,
    pub consumer: Option<OperatorId>,
}

#[derive(Clone, Default)]
pub struct Operator {
    pub name: String,
    pub place: Place,
    /// Pairs of variables. They start at 0.
    pub registers: Vec<Signal>,
    /// It starts in mode 0. Of a mode's rules, the first whose condition holds is the one to fire.
    pub rules: Vec<Rule>,
    /// Whether instead any rule may fire that has its tokens. Each rule then takes one.
    pub is_merge: bool,
    /// Whether it offers nothing until all its outputs have room.
    pub is_lazy: bool,
}

#[derive(Clone)]
pub struct Rule {
    pub mode: usize,
    /// The channels whose heads the condition needs. The operator waits for them.
    pub peeks: Vec<ChannelId>,
    /// Behaviour is undefined if it is poison.
    pub condition: Signal,
    pub takes: Vec<ChannelId>,
    /// The bit that is 1 where behaviour is undefined.
    pub undefined: Term,
    pub access: Option<Access>,
    pub gives: Vec<(ChannelId, Signal)>,
    /// Their next values. If it is empty, they stay.
    pub registers: Vec<Signal>,
    pub next_mode: usize,
    /// Only the search for a firing order reads it.
    pub header: Option<Header>,
}

#[derive(Clone, Copy)]
pub struct Access {
    /// `None` for the host's memory.
    pub local: Option<LocalId>,
    pub address: Term,
    /// What is stored, or two variables for what is loaded.
    pub word: Signal,
    pub is_store: bool,
}

/// Marks a rule that seems to start an iteration of a loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Header {
    /// The same for all operators of one loop.
    pub of_loop: usize,
    /// Whether it is known to start the first.
    pub enters: bool,
}

impl Rule {
    /// One that fires in mode 0 whenever it has its tokens.
    pub fn new(t: &Terms, takes: Vec<ChannelId>, gives: Vec<(ChannelId, Signal)>) -> Self {
        let (peeks, registers, access, header) = Default::default();
        let (condition, undefined) = (defined(t, t.truth(true)), t.truth(false));
        Self { mode: 0, peeks, condition, takes, undefined, access, gives, registers, next_mode: 0, header }
    }

    /// All that it computes.
    pub fn terms(&self) -> impl Iterator<Item = Term> {
        let words = self.gives.iter().map(|own| own.1).chain(self.registers.iter().copied());
        let words = words.chain([self.condition]).chain(self.access.map(|own| own.word));
        words.flat_map(|own| [own.value, own.poison]).chain([self.undefined]).chain(self.access.map(|own| own.address))
    }
}

impl Operator {
    pub fn new(name: String, place: &Place, rules: Vec<Rule>) -> Self {
        Self { name, place: place.clone(), rules, ..Self::default() }
    }

    pub fn inputs(&self) -> impl Iterator<Item = ChannelId> {
        self.rules.iter().flat_map(|rule| rule.peeks.iter().chain(&rule.takes)).copied().unique()
    }

    pub fn outputs(&self) -> impl Iterator<Item = ChannelId> {
        self.rules.iter().flat_map(|rule| &rule.gives).map(|own| own.0).unique()
    }

    /// No operator has more than one kind.
    pub fn access(&self) -> Option<Access> {
        self.rules.iter().find_map(|rule| rule.access)
    }

    /// Its input, if it only makes one token into others.
    pub fn only_input(&self) -> Option<ChannelId> {
        match &self.rules[..] {
            [Rule { takes, access: None, .. }] => takes.iter().copied().exactly_one().ok(),
            _ => None,
        }
    }
}

impl TokenNetwork {
    pub fn add_channel(&mut self, name: String, width: u32, depth: Option<usize>) -> ChannelId {
        let head = Signal::any(&self.terms, width);
        let (initial, supplied, producer, consumer) = Default::default();
        self.channels.push(Channel { name, head, depth, spare: 0, initial, supplied, producer, consumer })
    }

    /// No other operator may take from its inputs, or give to its outputs.
    pub fn add_operator(&mut self, operator: Operator) -> OperatorId {
        let id = self.operators.next_idx();
        operator.inputs().for_each(|own| assert!(self.channels[own].consumer.replace(id).is_none()));
        operator.outputs().for_each(|own| assert!(self.channels[own].producer.replace(id).is_none()));
        self.operators.push(operator)
    }

    pub fn width(&self, channel: ChannelId) -> u32 {
        self.terms.width(self.channels[channel].head.value)
    }

    pub fn depths(&self) -> Depths {
        self.channels.iter().map(|own| own.depth).collect()
    }

    pub fn unbounded(&self) -> Depths {
        self.channels.iter().map(|_| None).collect()
    }

    /// `depths` with the spare room.
    pub fn roomiest(&self, depths: &Depths) -> Depths {
        self.channels.iter().zip(depths).map(|(own, depth)| depth.map(|depth| depth + own.spare)).collect()
    }

    /// For a host whose memory has 2 to this many words.
    pub fn wrap_addresses(&mut self, bits: u32) {
        let accesses = self.operators.iter_mut().flat_map(|own| &mut own.rules).filter_map(|rule| rule.access.as_mut());
        for access in accesses.filter(|own| own.local.is_none()) {
            access.address = self.terms.zext(self.terms.slice(access.address, 0, bits), WORD_BITS);
        }
    }

    pub fn has_depths(&self) -> bool {
        self.channels.iter().any(|own| own.depth.is_some())
    }

    /// The operators that may be able to go on once `operator` has.
    pub fn neighbours(&self, operator: OperatorId) -> Vec<OperatorId> {
        let own = &self.operators[operator];
        let consumers = own.outputs().filter_map(|channel| self.channels[channel].consumer);
        let producers = own.inputs().filter_map(|channel| self.channels[channel].producer);
        consumers.chain(producers).chain([operator]).unique().collect()
    }

    /// `channel`, and then those that its tokens are made from one by one, up to one with initial tokens.
    pub fn upstream(&self, channel: ChannelId) -> impl Iterator<Item = ChannelId> {
        let earlier = |&own: &ChannelId| {
            let own = Some(&self.channels[own]).filter(|own| own.initial.is_empty())?;
            self.operators[own.producer?].only_input()
        };
        std::iter::successors(Some(channel), earlier).take(self.channels.len())
    }
}
