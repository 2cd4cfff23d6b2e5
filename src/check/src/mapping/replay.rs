//! Runs the source and the array on one input, and compares what they leave.

use std::collections::BTreeMap;
use std::rc::Rc;

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::automaton::Automaton;
use cgra_tv_ir::program::automaton::interpreter::{End, Interpreter, Log, Moment, Start, Word};
use cgra_tv_ir::term::{Assignment, Bits, Evaluator, Term, Terms, Value};
use rustc_hash::FxHashMap;

use super::{Host, MEMORY, Pair, Timed};

/// The array may take so many times the length of its program for each step of the source.
const PASSES: usize = 4;
/// It is refuted for being slow only if it takes this many times as long again.
pub const PATIENCE: usize = 100;

#[derive(Clone)]
pub struct Input {
    /// The scalars, and the addresses and extents of the arrays.
    pub variables: FxHashMap<Term, u64>,
    /// By address.
    pub words: BTreeMap<u64, u64>,
    /// Gives the other words of memory.
    pub filler: Rc<dyn Fn(u64) -> u64>,
}

/// Of a term over the variables of an input.
pub fn value(t: &Terms, variables: &FxHashMap<Term, u64>, term: Term) -> u64 {
    let bits = |(&own, &value): (&Term, &u64)| (own, Value::Bits(Bits::new(t.width(own), value)));
    Evaluator::once(t, [term], &variables.iter().map(bits).collect::<Assignment>()).words(term)[0]
}

impl Input {
    pub fn word(&self, address: u64) -> u64 {
        self.words.get(&address).copied().unwrap_or_else(|| (self.filler)(address))
    }

    /// Of a term over its variables.
    pub fn value(&self, t: &Terms, term: Term) -> u64 {
        value(t, &self.variables, term)
    }

    pub fn start(&self) -> Start {
        let input = self.clone();
        Start { variables: self.variables.clone(), memory: Rc::new(move |address| Word::defined(input.word(address))) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// By its position.
    Result(usize),
    /// By its address.
    Word(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// With what the source and the array leave there.
    Wrong(Output, [Word; 2]),
    /// The array does something that is undefined, or has a race.
    Fault(Moment),
    /// The array is still running, long after the source has returned.
    Overrun,
}

pub struct Runs {
    pub source: Log,
    /// Only where the source returns.
    pub array: Option<Log>,
    pub failure: Option<Failure>,
}

/// Runs a source and some fabric on one input.
pub trait Trial<'a> {
    fn host(&self) -> &'a Host<'a>;

    fn earlier(&self) -> &'a Automaton;

    /// The source may take `max_steps`.
    fn run(&mut self, input: &Input, max_steps: usize) -> Runs;

    /// Whether the fabric fails on `input`. If it only overruns, it must also do so when it is given much longer.
    fn confirms(&mut self, input: &Input, max_steps: usize) -> bool;
}

pub struct Replay<'a> {
    pub pair: &'a Pair<'a>,
    pub earlier: &'a Automaton,
    pub timed: &'a Timed,
    interpreters: [Interpreter<'a>; 2],
}

impl Pair<'_> {
    /// What a [`Replay`] runs.
    pub fn runnable(&self) -> Result<(Automaton, Timed)> {
        Ok((self.specification.runnable()?, self.mapping.timed(&self.host)?))
    }
}

impl<'a> Replay<'a> {
    pub fn new(pair: &'a Pair<'a>, (earlier, timed): &'a (Automaton, Timed)) -> Result<Self> {
        let [Some(old), Some(new)] = [earlier, &timed.automaton].map(|own| Interpreter::new(pair.t, own)) else {
            return Err(Error::unmodelled(&Place::default(), "a mapping cannot have words of more than 64 bits"));
        };
        Ok(Self { pair, earlier, timed, interpreters: [old, new] })
    }
}

impl<'a> Trial<'a> for Replay<'a> {
    fn host(&self) -> &'a Host<'a> {
        &self.pair.host
    }

    fn earlier(&self) -> &'a Automaton {
        self.earlier
    }

    fn run(&mut self, input: &Input, max_steps: usize) -> Runs {
        let start = input.start();
        let source = self.interpreters[0].run(&start, max_steps, true);
        if !source.has_returned() {
            return Runs { source, array: None, failure: None };
        }
        let cycles = PASSES * self.timed.automaton.points.len() * (source.steps + PASSES);
        let array = self.interpreters[1].run(&start, cycles, true);
        // A fault without a description is a limit of the model.
        let is_described = |moment: &Moment| self.timed.faults.contains_key(&(moment.point, moment.action));
        let failure = match array.end {
            _ if array.unmodelled.is_some_and(|moment| !is_described(&moment)) => None,
            End::Undefined(moment) => Some(Failure::Fault(moment)),
            End::Unfinished => Some(Failure::Overrun),
            End::Returned => difference(self.host(), self.earlier, input, [&source, &array])
                .map(|(output, words)| Failure::Wrong(output, words))
                .or(array.unmodelled.map(Failure::Fault)),
        };
        Runs { source, array: Some(array), failure }
    }

    fn confirms(&mut self, input: &Input, max_steps: usize) -> bool {
        match self.run(input, max_steps) {
            Runs { array: Some(log), failure: Some(Failure::Overrun), .. } => {
                self.interpreters[1].run(&input.start(), PATIENCE * log.steps, false).end != End::Returned
            }
            runs => runs.failure.is_some(),
        }
    }
}

/// The first output that is wrong, with what the source and the array leave there.
pub(crate) fn difference(
    host: &Host,
    earlier: &Automaton,
    input: &Input,
    logs: [&Log; 2],
) -> Option<(Output, [Word; 2])> {
    let results = (0..host.results.len()).map(|at| (Output::Result(at), logs.map(|log| log.last_state()[at])));
    let stored = logs.into_iter().flat_map(|log| log.stored.keys()).filter(|(buffer, _)| *buffer == MEMORY);
    let words = stored.map(|place| {
        let last = |log: &Log| log.stored.get(place).copied().unwrap_or(Word::defined(input.word(place.1)));
        (Output::Word(place.1), logs.map(last))
    });
    // The source may choose the payload of a NaN, and the sign of a zero. What type a word has is not known here.
    let may_choose = earlier.finish.has_choices;
    let class = |word: Word| Some(f32::from_bits(word.value as u32).classify()).filter(|_| word.value >> 32 == 0);
    let is_chosen = |[old, new]: [Word; 2]| {
        let is_open = matches!(class(old), Some(std::num::FpCategory::Nan | std::num::FpCategory::Zero));
        let are_nans = [old, new].iter().all(|word| f64::from_bits(word.value).is_nan());
        may_choose && (is_open && class(old) == class(new) || are_nans)
    };
    let differs = |&(_, words @ [old, new]): &(Output, [Word; 2])| {
        !old.is_poison && (new.is_poison || old != new && !is_chosen(words))
    };
    results.chain(words).find(differs)
}
