//! Other forms of an automaton, with the same runs.

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Action, Automaton, ENTRY, EXIT, Edge, Effect, Point, PointId};
use crate::program::Signal;
use crate::term::{Copier, Term, Terms, recurse};

/// How many steps, on all paths together, may be joined into one.
const MAX_JOINED: usize = 4096;

impl Copier<'_> {
    pub fn signal(&mut self, Signal { value, poison }: Signal) -> Signal {
        Signal { value: self.copy(value), poison: self.copy(poison) }
    }

    pub fn bind_signal(&mut self, word: Signal, signal: Signal) {
        self.bind(word.value, signal.value);
        self.bind(word.poison, signal.poison);
    }

    /// A load keeps its variables.
    fn action(&mut self, Action { guard, effect }: Action) -> Action {
        let effect = match effect {
            Effect::Load { buffer, address, signal } => Effect::Load { buffer, address: self.copy(address), signal },
            Effect::Store { buffer, address, signal } => {
                Effect::Store { buffer, address: self.copy(address), signal: self.signal(signal) }
            }
            Effect::Clear(_) | Effect::Copy | Effect::Undefined | Effect::Unmodelled => effect,
        };
        Action { guard: self.copy(guard), effect }
    }

    fn edge(&mut self, edge: &Edge) -> Edge {
        let next = edge.next.iter().map(|&signal| self.signal(signal)).collect();
        Edge { guard: self.copy(edge.guard), target: edge.target, next }
    }
}

impl Automaton {
    /// With the second term of each pair of `bindings` in place of the first, and what `replace` adds in place of each action.
    /// For a load, that may give the word that stands for the loaded one.
    #[must_use]
    pub fn rewritten(
        &self,
        t: &Terms,
        bindings: &[(Term, Term)],
        mut replace: impl FnMut(PointId, Action, &mut Vec<Action>) -> Option<Signal>,
    ) -> Self {
        let rewrite = |(number, point): (PointId, &Point)| {
            let (mut copier, mut actions) = (Copier::new(t, t), Vec::new());
            bindings.iter().for_each(|&(old, new)| copier.bind(old, new));
            for &action in &point.actions {
                let given = replace(number, copier.action(action), &mut actions);
                action.effect.loaded().zip(given).into_iter().for_each(|(old, new)| copier.bind_signal(old, new));
            }
            let edges = point.edges.iter().map(|edge| copier.edge(edge)).collect();
            let holds = point.holds.iter().map(|&bit| copier.copy(bit)).collect();
            Point { state: point.state.clone(), holds, actions, edges, ends: point.ends }
        };
        self.with_points(self.points.iter_enumerated().map(rewrite).collect())
    }

    fn with_points(&self, points: IndexVec<PointId, Point>) -> Self {
        let (buffers, finish) = (self.buffers.clone(), self.finish.clone());
        Self { points, buffers, finish, has_parallel_loop: self.has_parallel_loop }
    }

    /// Takes the words that no run can use out of each state.
    pub fn drop_dead_words(&mut self, t: &Terms) {
        let mut incoming: IndexVec<PointId, Vec<(PointId, usize)>> = index_vec![Vec::new(); self.points.len()];
        let mut pending: Vec<(PointId, Term)> = Vec::new();
        for (number, point) in self.points.iter_enumerated() {
            point.edges.iter().enumerate().for_each(|(edge, own)| incoming[own.target].push((number, edge)));
            let of_actions = point.actions.iter().flat_map(|own| [vec![own.guard], own.effect.operands()].concat());
            let used = of_actions.chain(point.edges.iter().map(|edge| edge.guard)).chain(point.holds.iter().copied());
            pending.extend(used.map(|term| (number, term)));
        }
        pending.extend(self.points[EXIT].state.iter().map(|word| (EXIT, word.value)));
        let positions: IndexVec<PointId, FxHashMap<Term, usize>> = self.points.iter().map(Point::positions).collect();
        let (mut seen, mut live) = (FxHashSet::default(), FxHashSet::default());
        while let Some((point, term)) = pending.pop() {
            if !seen.insert((point, term)) {
                continue;
            }
            pending.extend(t.node(term).operands().iter().map(|&operand| (point, operand)));
            if let Some(&position) = positions[point].get(&term)
                && live.insert((point, position))
            {
                for &(source, edge) in &incoming[point] {
                    let Signal { value, poison } = self.points[source].edges[edge].next[position];
                    pending.extend([(source, value), (source, poison)]);
                }
            }
        }
        let keep = |point: PointId, words: &mut Vec<Signal>| {
            let mut positions = 0..;
            words.retain(|_| positions.next().is_some_and(|position| live.contains(&(point, position))));
        };
        for (number, point) in self.points.iter_mut_enumerated() {
            keep(number, &mut point.state);
            point.edges.iter_mut().for_each(|edge| keep(edge.target, &mut edge.next));
        }
    }

    /// The points at which a search from the entry closes a cycle. Every cycle has one.
    fn loop_tops(&self) -> Vec<PointId> {
        let (mut path, mut seen, mut tops) = (vec![(ENTRY, 0)], FxHashSet::default(), Vec::new());
        while let Some((point, edge)) = path.pop() {
            let Some(Edge { target, .. }) = self.points[point].edges.get(edge) else { continue };
            path.push((point, edge + 1));
            if seen.insert(*target) {
                path.push((*target, 0));
            } else if path.iter().any(|(open, _)| open == target) {
                tops.push(*target);
            }
        }
        tops.into_iter().sorted().dedup().collect()
    }

    /// With only the tops of its loops as cut points, and an edge for each path between them. `None` if there are too many paths.
    pub fn joined(&self, t: &Terms) -> Option<Self> {
        let kept = [vec![ENTRY, EXIT], self.loop_tops()].concat();
        let join = |&start: &PointId| {
            let Point { state, holds, ends, .. } = &self.points[start];
            let point = Point { state: state.clone(), holds: holds.clone(), ends: *ends, ..Point::default() };
            let mut joining = Joining { t, automaton: self, kept: &kept, point, steps: 0 };
            joining.follow(start, t.truth(true), state).map(|()| joining.point)
        };
        let mut joined = self.with_points(kept.iter().map(join).collect::<Option<_>>()?);
        joined.drop_dead_words(t);
        Some(joined)
    }
}

/// One step of [`Automaton::joined`], as far as it is made.
struct Joining<'a> {
    t: &'a Terms,
    automaton: &'a Automaton,
    kept: &'a [PointId],
    point: Point,
    steps: usize,
}

impl Joining<'_> {
    /// Adds the step from `point`, where control gets there under `guard` and in `state`.
    fn follow(&mut self, point: PointId, guard: Term, state: &[Signal]) -> Option<()> {
        self.steps = Some(self.steps + 1).filter(|&steps| steps <= MAX_JOINED)?;
        let (t, point, mut copier) = (self.t, &self.automaton.points[point], Copier::new(self.t, self.t));
        point.state.iter().zip(state).for_each(|(&word, &signal)| copier.bind_signal(word, signal));
        for &action in &point.actions {
            let Action { guard: own, mut effect } = copier.action(action);
            // Another path may come through the same load.
            if let Effect::Load { signal, .. } = &mut effect {
                let fresh = Signal::any(t, t.width(signal.value));
                copier.bind_signal(std::mem::replace(signal, fresh), fresh);
            } else if own == t.truth(false) {
                continue;
            }
            self.point.actions.push(Action { guard: t.and(guard, own), effect });
        }
        for edge in &point.edges {
            let Edge { guard: own, target, next } = copier.edge(edge);
            let guard = t.and(guard, own);
            match self.kept.iter().position(|&kept| kept == target) {
                _ if guard == t.truth(false) => {}
                Some(number) => self.point.edges.push(Edge { guard, target: number.into(), next }),
                None => recurse(|| self.follow(target, guard, &next))?,
            }
        }
        Some(())
    }
}
