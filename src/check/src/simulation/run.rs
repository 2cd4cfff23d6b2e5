//! Some steps of one automaton from one state, along all its paths at once.

use cgra_tv_ir::program::automaton::{Action, Automaton, EXIT, Effect, PointId};
use cgra_tv_ir::program::{BufferId, STATE, Signal, defined, either};
use cgra_tv_ir::term::{Copier, Term, Terms, Uninterpreted};
use indexmap::IndexMap;

use super::memory::{Access, Memory, poison};

pub struct Run<'a> {
    t: &'a Terms,
    automaton: &'a Automaton,
    pub(super) memory: Memory<'a>,
    /// Whether the ends of each copy are stores to [`STATE`].
    marks_copies: bool,
    /// After each number of steps, from 0.
    moments: Vec<Moment>,
    stores: Vec<Access>,
    loads: Vec<Access>,
    /// Each bit that is 1 where behaviour is undefined.
    hazards: Vec<Term>,
    /// The bit that is 1 where the run has left what the automaton models.
    is_unmodelled: Term,
}

/// Control is at a point where `guard` is 1.
#[derive(Clone)]
pub struct Arrival {
    pub guard: Term,
    pub state: Vec<Signal>,
}

struct Moment {
    arrivals: IndexMap<PointId, Arrival>,
    /// How many of each there were so far.
    stores: usize,
    loads: usize,
    hazards: usize,
    is_unmodelled: Term,
}

pub(super) fn bind(copier: &mut Copier, word: Signal, signal: Signal) {
    copier.bind(word.value, signal.value);
    copier.bind(word.poison, signal.poison);
}

pub(super) fn copied(copier: &mut Copier, Signal { value, poison }: Signal) -> Signal {
    Signal { value: copier.copy(value), poison: copier.copy(poison) }
}

impl<'a> Run<'a> {
    pub fn new(t: &'a Terms, automaton: &'a Automaton, memory: Memory<'a>, point: PointId, state: Vec<Signal>) -> Self {
        let arrivals = [(point, Arrival { guard: t.truth(true), state })].into();
        let is_unmodelled = t.truth(false);
        let moments = vec![Moment { arrivals, stores: 0, loads: 0, hazards: 0, is_unmodelled }];
        let (marks_copies, stores, loads, hazards) = Default::default();
        Self { t, automaton, memory, marks_copies, moments, stores, loads, hazards, is_unmodelled }
    }

    /// For a run that has made no step, with `stores` behind it.
    pub(super) fn after(mut self, stores: Vec<Access>, marks_copies: bool) -> Self {
        self.moments[0].stores = stores.len();
        Self { stores, marks_copies, ..self }
    }

    /// The other methods take no more steps than were made by this.
    pub fn advance(&mut self, steps: usize) {
        while self.moments.len() <= steps {
            let (last, mut arrivals) = (self.moments.len() - 1, IndexMap::new());
            for (point, arrival) in self.moments[last].arrivals.clone() {
                match point {
                    EXIT => self.arrive(&mut arrivals, EXIT, arrival),
                    _ => self.step(point, &arrival, self.moments[last].stores, &mut arrivals),
                }
            }
            let (stores, loads, hazards) = (self.stores.len(), self.loads.len(), self.hazards.len());
            self.moments.push(Moment { arrivals, stores, loads, hazards, is_unmodelled: self.is_unmodelled });
        }
    }

    pub fn arrivals(&self, steps: usize) -> &IndexMap<PointId, Arrival> {
        &self.moments[steps].arrivals
    }

    pub fn stores(&self, steps: usize) -> &[Access] {
        &self.stores[..self.moments[steps].stores]
    }

    pub fn loads(&self, steps: usize) -> &[Access] {
        &self.loads[..self.moments[steps].loads]
    }

    pub fn hazards(&self, steps: usize) -> &[Term] {
        &self.hazards[..self.moments[steps].hazards]
    }

    pub fn is_unmodelled(&self, steps: usize) -> Term {
        self.moments[steps].is_unmodelled
    }

    pub fn read(&self, steps: usize, buffer: BufferId, address: Term) -> Signal {
        self.memory.read(self.t, self.stores(steps), buffer, address)
    }

    fn arrive(&self, arrivals: &mut IndexMap<PointId, Arrival>, point: PointId, arrival: Arrival) {
        let Some(known) = arrivals.get_mut(&point) else {
            arrivals.insert(point, arrival);
            return;
        };
        for (old, new) in known.state.iter_mut().zip(arrival.state) {
            *old = either(self.t, known.guard, *old, new);
        }
        known.guard = self.t.or(known.guard, arrival.guard);
    }

    /// Of the stores so far, only the first `earlier` are on its path.
    fn step(&mut self, point: PointId, arrival: &Arrival, earlier: usize, arrivals: &mut IndexMap<PointId, Arrival>) {
        let (t, point, own) = (self.t, &self.automaton.points[point], self.stores.len());
        let mut copier = Copier::new(t, t);
        point.state.iter().zip(&arrival.state).for_each(|(&word, &signal)| bind(&mut copier, word, signal));
        for &Action { guard, effect } in &point.actions {
            let guard = t.and(arrival.guard, copier.copy(guard));
            let read = |buffer, address| {
                self.memory.read(t, self.stores[..earlier].iter().chain(&self.stores[own..]), buffer, address)
            };
            let store = match effect {
                Effect::Load { signal, .. } if guard == t.truth(false) => {
                    bind(&mut copier, signal, defined(t, t.number_like(signal.value, 0)));
                    continue;
                }
                _ if guard == t.truth(false) => continue,
                Effect::Load { buffer, address, signal: word } => {
                    let address = copier.copy(address);
                    let signal = read(buffer, address);
                    bind(&mut copier, word, signal);
                    self.loads.push(Access { guard, buffer, address: Some(address), signal });
                    continue;
                }
                Effect::Undefined => {
                    self.hazards.push(t.and(guard, t.not(self.is_unmodelled)));
                    continue;
                }
                Effect::Unmodelled => {
                    self.is_unmodelled = t.or(self.is_unmodelled, guard);
                    continue;
                }
                Effect::Store { buffer, address, signal } => {
                    Access { guard, buffer, address: Some(copier.copy(address)), signal: copied(&mut copier, signal) }
                }
                Effect::Clear(buffer) => {
                    let signal = poison(t, self.automaton.buffers[&buffer].element.width());
                    Access { guard, buffer, address: None, signal }
                }
                Effect::Copy if self.marks_copies => {
                    let address = t.number(64, 0);
                    let marked =
                        t.uninterpreted(Uninterpreted::Pair, 64, &[read(STATE, address).value, t.number(63, 0)]);
                    Access { guard, buffer: STATE, address: Some(address), signal: defined(t, marked) }
                }
                Effect::Copy => continue,
            };
            self.stores.push(store);
        }
        for edge in &point.edges {
            let guard = t.and(arrival.guard, copier.copy(edge.guard));
            if guard != t.truth(false) {
                let state = edge.next.iter().map(|&signal| copied(&mut copier, signal)).collect();
                self.arrive(arrivals, edge.target, Arrival { guard, state });
            }
        }
    }
}
