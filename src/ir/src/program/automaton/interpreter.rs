//! Runs an automaton on numbers.

use std::rc::Rc;

use index_vec::IndexVec;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{Automaton, ENTRY, EXIT, Effect, Point, PointId};
use crate::program::{BufferId, Contents, Signal};
use crate::term::{Evaluator, Term, Terms};

/// What a [`Signal`] is in one run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Word {
    pub value: u64,
    pub is_poison: bool,
}

impl Word {
    pub const POISON: Self = Self { value: 0, is_poison: true };

    pub fn defined(value: u64) -> Self {
        Self { value, is_poison: false }
    }
}

#[derive(Clone)]
pub struct Start {
    /// The variables that keep their value for the whole run. One that is left out is 0.
    pub variables: FxHashMap<Term, u64>,
    /// What the caller's buffers hold, by address. They are parts of one memory.
    pub memory: Rc<dyn Fn(u64) -> Word>,
}

/// A load or a store that happened.
#[derive(Clone, Copy)]
pub struct Touch {
    /// Its position among the actions of its point.
    pub action: usize,
    pub buffer: BufferId,
    pub address: u64,
    pub word: Word,
    pub is_store: bool,
}

/// An arrival at a point, and the step from there.
#[derive(Clone)]
pub struct Visit {
    pub point: PointId,
    pub state: Vec<Word>,
    pub touches: Vec<Touch>,
    /// The position of the edge that it takes. The last visit has none.
    pub edge: Option<usize>,
}

/// An action of one visit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    pub visit: usize,
    pub point: PointId,
    pub action: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Returned,
    Undefined(Moment),
    /// It has used up its steps, or no edge fits.
    Unfinished,
}

#[derive(Clone)]
pub struct Log {
    /// All of them, or only the last.
    pub visits: Vec<Visit>,
    pub steps: usize,
    pub end: End,
    /// The first [`Effect::Unmodelled`]. The run went on past it.
    pub unmodelled: Option<Moment>,
    /// The last word that was stored to each place.
    pub stored: IndexMap<(BufferId, u64), Word, FxBuildHasher>,
}

impl Log {
    /// With nothing on the way that is not modelled.
    pub fn has_returned(&self) -> bool {
        self.end == End::Returned && self.unmodelled.is_none()
    }

    /// Where it has returned, its results.
    pub fn last_state(&self) -> &[Word] {
        self.visits.last().map_or(&[], |visit| &visit.state)
    }

    /// Each with the number of its visit.
    pub fn touches(&self) -> impl DoubleEndedIterator<Item = (usize, &Touch)> {
        self.visits.iter().enumerate().flat_map(|(number, visit)| visit.touches.iter().map(move |own| (number, own)))
    }
}

/// The terms of one point, in the order in which its actions need them.
struct Compiled {
    values: Evaluator,
    /// For each action, how many steps of `values` it needs.
    stages: Vec<usize>,
    inputs: Vec<Term>,
}

pub struct Interpreter<'a> {
    automaton: &'a Automaton,
    points: IndexVec<PointId, Compiled>,
}

impl Compiled {
    fn new(t: &Terms, point: &Point) -> Option<Self> {
        let (mut values, mut stages, mut inputs) = (Evaluator::new(1), Vec::new(), Vec::new());
        let loaded = point.actions.iter().filter_map(|action| action.effect.loaded());
        let words = point.state.iter().copied().chain(loaded);
        let own: FxHashSet<Term> = words.flat_map(|word| [word.value, word.poison]).collect();
        values.include(t, own.iter().copied());
        for action in &point.actions {
            inputs.extend(values.include(t, action.effect.operands().into_iter().chain([action.guard])));
            stages.push(values.steps());
        }
        inputs.extend(values.include(t, point.terms()));
        let mut ends = own.iter().chain(&inputs).copied().chain(point.terms());
        ends.all(|term| t.node(term).is_narrow()).then_some(Self { values, stages, inputs })
    }

    fn number(&self, term: Term) -> u64 {
        self.values.words(term)[0]
    }

    fn get(&self, signal: Signal) -> Word {
        Word { value: self.number(signal.value), is_poison: self.number(signal.poison) == 1 }
    }

    fn set(&mut self, signal: Signal, word: Word) {
        self.values.words_mut(signal.value)[0] = word.value;
        self.values.words_mut(signal.poison)[0] = word.is_poison.into();
    }
}

impl<'a> Interpreter<'a> {
    /// `None` if a word of the state or of memory has more than 64 bits.
    pub fn new(t: &Terms, automaton: &'a Automaton) -> Option<Self> {
        let points = automaton.points.iter().map(|point| Compiled::new(t, point)).collect::<Option<_>>()?;
        Some(Self { automaton, points })
    }

    /// Takes at most `max_steps`. Without `keeps_visits`, the log has only the last.
    pub fn run(&mut self, start: &Start, max_steps: usize, keeps_visits: bool) -> Log {
        for own in &mut self.points {
            for &input in &own.inputs {
                own.values.words_mut(input)[0] = start.variables.get(&input).copied().unwrap_or(0);
            }
        }
        let (visits, stored) = Default::default();
        let mut log = Log { visits, steps: 0, end: End::Unfinished, unmodelled: None, stored };
        let mut visit = Visit { point: ENTRY, state: Vec::new(), touches: Vec::new(), edge: None };
        while visit.point != EXIT && log.steps < max_steps {
            let Some(next) = self.step(start, &mut log, &mut visit) else { break };
            let done = std::mem::replace(&mut visit, next);
            log.visits.extend(keeps_visits.then_some(done));
            log.steps += 1;
        }
        if visit.point == EXIT {
            log.end = End::Returned;
        }
        log.visits.push(visit);
        log
    }

    fn step(&mut self, start: &Start, log: &mut Log, visit: &mut Visit) -> Option<Visit> {
        let (point, own) = (&self.automaton.points[visit.point], &mut self.points[visit.point]);
        point.state.iter().zip(&visit.state).for_each(|(&signal, &word)| own.set(signal, word));
        let mut done = 0;
        for (position, action) in point.actions.iter().enumerate() {
            own.values.run_steps(done..own.stages[position]);
            done = own.stages[position];
            let moment = Moment { visit: log.steps, point: visit.point, action: position };
            match action.effect {
                Effect::Load { signal, .. } if own.number(action.guard) == 0 => own.set(signal, Word::default()),
                _ if own.number(action.guard) == 0 => {}
                Effect::Load { buffer, address, signal } => {
                    let address = own.number(address);
                    let first = || self.automaton.first_word(start, buffer, address);
                    let word = log.stored.get(&(buffer, address)).copied().unwrap_or_else(first);
                    own.set(signal, word);
                    visit.touches.push(Touch { action: position, buffer, address, word, is_store: false });
                }
                Effect::Store { buffer, address, signal } => {
                    let (address, word) = (own.number(address), own.get(signal));
                    log.stored.insert((buffer, address), word);
                    visit.touches.push(Touch { action: position, buffer, address, word, is_store: true });
                }
                Effect::Clear(buffer) => log.stored.retain(|&(own, _), _| own != buffer),
                Effect::Copy => {}
                Effect::Undefined => {
                    log.end = End::Undefined(moment);
                    return None;
                }
                Effect::Unmodelled => log.unmodelled = log.unmodelled.or(Some(moment)),
            }
        }
        own.values.run_steps(done..own.values.steps());
        visit.edge = point.edges.iter().position(|edge| own.number(edge.guard) == 1);
        let edge = &point.edges[visit.edge?];
        let state = edge.next.iter().map(|&signal| own.get(signal)).collect();
        Some(Visit { point: edge.target, state, touches: Vec::new(), edge: None })
    }
}

impl Automaton {
    /// What a place holds before any store.
    pub fn first_word(&self, start: &Start, buffer: BufferId, address: u64) -> Word {
        let is_local = self.buffers.get(&buffer).is_some_and(|own| own.contents == Contents::Local);
        if is_local { Word::POISON } else { (start.memory)(address) }
    }
}
