//! Some steps of one automaton from one state: along all its paths at once, or along one.

use cgra_tv_ir::program::automaton::{Automaton, EXIT, PointId};
use cgra_tv_ir::program::{BufferId, Signal, either};
use cgra_tv_ir::term::{Term, Terms};
use indexmap::IndexMap;

use super::memory::{Access, Memory};
use super::step::{Arrival, Machine};

/// Along all paths. A run that has returned stays at the exit.
pub struct Run<'a> {
    machine: Machine<'a>,
    /// After each number of steps, from 0.
    moments: Vec<Moment>,
    stores: Vec<Access>,
    loads: Vec<Access>,
    hazards: Vec<Term>,
}

struct Moment {
    arrivals: IndexMap<PointId, Arrival>,
    /// How many of each there were so far.
    stores: usize,
    loads: usize,
    hazards: usize,
    is_unmodelled: Term,
}

/// Along one path.
#[derive(Clone)]
pub struct Trail<'a> {
    pub(super) machine: Machine<'a>,
    pub point: PointId,
    /// The bit that is 1 where the run takes this path. `state`, `stores` and `hazards_on_path` are right only there, which
    /// keeps their terms free of it.
    pub guard: Term,
    pub state: Vec<Signal>,
    pub stores: Vec<Access>,
    pub(super) hazards_on_path: Vec<Term>,
    /// Also those of a run that leaves the path, as far as the step in which it does.
    pub(super) hazards: Vec<Term>,
    pub(super) is_unmodelled: Term,
}

impl<'a> Run<'a> {
    pub fn new(t: &'a Terms, automaton: &'a Automaton, memory: Memory<'a>, point: PointId, state: Vec<Signal>) -> Self {
        Trail::at(t, automaton, memory, point, state).onward()
    }

    /// The other methods take no more steps than were made by this.
    pub fn advance(&mut self, steps: usize) {
        let t = self.machine.t;
        while self.moments.len() <= steps {
            let (last, mut arrivals) = (&self.moments[self.moments.len() - 1], IndexMap::new());
            let mut is_unmodelled = last.is_unmodelled;
            for (&point, arrival) in &last.arrivals {
                if point == EXIT {
                    arrive(t, &mut arrivals, EXIT, arrival.clone());
                    continue;
                }
                let mut step = self.machine.step(point, arrival, &self.stores[..last.stores], t.truth(true));
                for edge in &self.machine.automaton.points[point].edges {
                    let guard = t.and(arrival.guard, step.copier.copy(edge.guard));
                    if guard != t.truth(false) {
                        let state = edge.next.iter().map(|&signal| step.copier.signal(signal)).collect();
                        arrive(t, &mut arrivals, edge.target, Arrival { guard, state });
                    }
                }
                self.stores.extend(step.stores);
                self.loads.extend(step.loads);
                self.hazards.extend(step.hazards.into_iter().map(|bit| t.and(bit, t.not(last.is_unmodelled))));
                is_unmodelled = t.or(is_unmodelled, step.is_unmodelled);
            }
            let (stores, loads, hazards) = (self.stores.len(), self.loads.len(), self.hazards.len());
            self.moments.push(Moment { arrivals, stores, loads, hazards, is_unmodelled });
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

    /// Each bit that is 1 where behaviour is undefined.
    pub fn hazards(&self, steps: usize) -> &[Term] {
        &self.hazards[..self.moments[steps].hazards]
    }

    /// The bit that is 1 where the run has left what the automaton models.
    pub fn is_unmodelled(&self, steps: usize) -> Term {
        self.moments[steps].is_unmodelled
    }

    pub fn read(&self, steps: usize, buffer: BufferId, address: Term) -> Signal {
        self.machine.memory.read(self.machine.t, self.stores(steps), buffer, address)
    }
}

fn arrive(t: &Terms, arrivals: &mut IndexMap<PointId, Arrival>, point: PointId, arrival: Arrival) {
    let Some(known) = arrivals.get_mut(&point) else {
        arrivals.insert(point, arrival);
        return;
    };
    for (old, new) in known.state.iter_mut().zip(arrival.state) {
        *old = either(t, known.guard, *old, new);
    }
    known.guard = t.or(known.guard, arrival.guard);
}

impl<'a> Trail<'a> {
    /// With no step yet, and `stores` behind it.
    pub(super) fn new(machine: Machine<'a>, point: PointId, state: Vec<Signal>, stores: Vec<Access>) -> Self {
        let [guard, is_unmodelled] = [true, false].map(|value| machine.t.truth(value));
        Self { machine, point, guard, state, stores, hazards_on_path: Vec::new(), hazards: Vec::new(), is_unmodelled }
    }

    /// From any memory, with no step yet.
    pub fn at(t: &'a Terms, automaton: &'a Automaton, memory: Memory<'a>, point: PointId, state: Vec<Signal>) -> Self {
        Self::new(Machine { t, automaton, memory, marks_copies: false }, point, state, Vec::new())
    }

    /// The bit that is 1 where behaviour is undefined on this path, or in the step that leaves it.
    pub fn is_undefined(&self) -> Term {
        self.machine.t.any(self.hazards.iter().copied())
    }

    /// One step longer, by the edge at this position.
    #[must_use]
    pub fn along(&self, edge: usize) -> Self {
        let (t, edge) = (self.machine.t, &self.machine.automaton.points[self.point].edges[edge]);
        let arrival = Arrival { guard: t.truth(true), state: self.state.clone() };
        let [mut any, mut taken] =
            [t.truth(true), edge.guard].map(|known| self.machine.step(self.point, &arrival, &self.stores, known));
        let counts = t.and(self.guard, t.not(self.is_unmodelled));
        Self {
            machine: self.machine.clone(),
            point: edge.target,
            guard: t.and(self.guard, any.copier.copy(edge.guard)),
            state: edge.next.iter().map(|&signal| taken.copier.signal(signal)).collect(),
            stores: [&self.stores[..], &taken.stores].concat(),
            hazards_on_path: [&self.hazards_on_path[..], &taken.hazards].concat(),
            hazards: self.hazards.iter().copied().chain(any.hazards.iter().map(|&bit| t.and(counts, bit))).collect(),
            is_unmodelled: t.or(self.is_unmodelled, t.and(self.guard, any.is_unmodelled)),
        }
    }

    pub fn read(&self, buffer: BufferId, address: Term) -> Signal {
        self.machine.memory.read(self.machine.t, &self.stores, buffer, address)
    }

    /// What may follow, where the path is taken.
    pub fn onward(&self) -> Run<'a> {
        let (t, stores) = (self.machine.t, self.stores.clone());
        let arrivals = [(self.point, Arrival { guard: t.truth(true), state: self.state.clone() })].into();
        let start = Moment { arrivals, stores: stores.len(), loads: 0, hazards: 0, is_unmodelled: t.truth(false) };
        Run { machine: self.machine.clone(), moments: vec![start], stores, loads: Vec::new(), hazards: Vec::new() }
    }
}
