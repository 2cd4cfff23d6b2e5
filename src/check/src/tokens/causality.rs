//! Which firings of a schedule wait for which: the happens-before relation, by vector clocks.
//!
//! Only accesses, merges and the latches of loads are counted. A token, and an operator, has a clock that says how many firings
//! of each it has waited for, through tokens or through an operator's own order. Room in a channel orders nothing here.
//!
//! Within a step the counts are exact. At a cut point a count only says whether it includes the operator's last firing, and it
//! does so only if that is true on every way there. So a race may be reported that no run has, but none is missed.

use std::collections::{BTreeMap, BTreeSet};

use cgra_tv_ir::program::automaton::{ENTRY, EXIT, PointId};
use cgra_tv_ir::term::recurse;
use cgra_tv_ir::tokens::{Depths, Operator, OperatorId, State, TokenNetwork};
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;

use super::serial::{Firings, Replayed, Sequel};

#[derive(Default)]
pub struct Races {
    pub accesses: BTreeSet<Race>,
    /// Merges that may be given a token before they have taken the last.
    pub merges: BTreeSet<OperatorId>,
    /// Operators that may fire after the host has all outputs.
    pub late: BTreeSet<OperatorId>,
    /// Each live read, and a store that may come while its word is on offer.
    pub overwrites: BTreeSet<[OperatorId; 2]>,
    /// All accesses of each operator.
    pub sites: BTreeMap<OperatorId, BTreeSet<(PointId, usize)>>,
}

/// An access that does not wait for an earlier one to the same memory, where one of them is a store.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Race {
    pub point: PointId,
    /// Among the accesses of the point.
    pub position: usize,
    /// That of the earlier one, if it is in the same step.
    pub rival: Option<usize>,
    /// The earlier, and the later.
    pub operators: [OperatorId; 2],
}

/// For each counted operator: 0 if some firing of an earlier step may be missing, and otherwise 1 more than the number of those
/// of this step.
type Clock = Vec<usize>;

#[derive(Clone, PartialEq)]
struct Clocks {
    /// Its registers mean nothing.
    tokens: State<Clock>,
    operators: IndexVec<OperatorId, Clock>,
    /// The live reads, by their positions, that may have found their latch full on some way here.
    delayed: BTreeSet<usize>,
}

impl Clocks {
    fn all(&mut self) -> impl Iterator<Item = &mut Clock> {
        self.tokens.queues.iter_mut().flatten().chain(&mut self.operators)
    }
}

fn is_ordered(operator: &Operator) -> bool {
    operator.is_merge || operator.access().is_some()
}

fn include(clock: &mut Clock, other: &Clock) {
    clock.iter_mut().zip(other).for_each(|(own, &other)| *own = other.max(*own));
}

struct Analysis<'a> {
    network: &'a TokenNetwork,
    depths: Depths,
    counted: Vec<OperatorId>,
    points: IndexVec<PointId, Option<Clocks>>,
    pending: BTreeSet<PointId>,
    races: Races,
}

pub fn races(network: &TokenNetwork, replayed: &Replayed) -> Races {
    let counted = network.operators.iter_enumerated().filter(|(_, own)| is_ordered(own));
    let latches = network.live_reads.iter().filter_map(|own| Some(own.latch.as_ref()?.0));
    let counted: Vec<OperatorId> = counted.map(|own| own.0).chain(latches).sorted().dedup().collect();
    let complete = vec![1; counted.len()];
    let mut tokens = State::reset(network, |_| complete.clone());
    tokens.call(network, |_| complete.clone());
    let mut points = index_vec![None; replayed.firings.len()];
    let operators = index_vec![complete; network.operators.len()];
    points[ENTRY] = Some(Clocks { tokens, operators, delayed: BTreeSet::new() });
    let (depths, pending) = (network.unbounded(), [ENTRY].into());
    let mut analysis = Analysis { network, depths, counted, points, pending, races: Races::default() };
    while let Some(point) = analysis.pending.pop_first() {
        let clocks = analysis.points[point].clone().expect("it was reached");
        analysis.follow(point, &replayed.firings[point], clocks, vec![Vec::new(); analysis.counted.len()]);
    }
    analysis.races
}

impl Analysis<'_> {
    /// `fired` has the access of each firing of each counted operator in this step.
    fn follow(&mut self, point: PointId, firings: &Firings, mut clocks: Clocks, mut fired: Vec<Vec<Option<usize>>>) {
        for &(operator, rule, access) in &firings.steps {
            let (own, mut clock) = (&self.network.operators[operator], clocks.operators[operator].clone());
            let taken = own.rules[rule].takes.iter().map(|&channel| &clocks.tokens.queues[channel][0]);
            taken.clone().for_each(|token| include(&mut clock, token));
            if let Ok(number) = self.counted.binary_search(&operator) {
                if own.is_merge && taken.clone().any(|token| token[number] <= fired[number].len()) {
                    self.races.merges.insert(operator);
                }
                access.into_iter().for_each(|position| self.note_access((point, position), operator, &clock, &fired));
                self.note_live_reads(operator, &clock, &mut clocks, &fired);
                fired[number].push(access);
                clock[number] = 1 + fired[number].len();
            }
            let given = std::iter::repeat_n(clock.clone(), own.rules[rule].gives.len());
            clocks.tokens.fire(self.network, &self.depths, (operator, rule), given);
            clocks.operators[operator] = clock;
        }
        match &firings.sequel {
            Sequel::Either(both) => {
                both.iter().for_each(|own| recurse(|| self.follow(point, own, clocks.clone(), fired.clone())))
            }
            Sequel::Goto(EXIT) => {
                // Another order may have taken a token that this one leaves at a merge.
                let left = self.network.channels.iter().zip(&clocks.tokens.queues).filter(|own| !own.1.is_empty());
                self.races
                    .merges
                    .extend(left.filter_map(|own| own.0.consumer).filter(|&own| self.network.operators[own].is_merge));
                let mut end = vec![0; fired.len()];
                self.network.outputs.iter().for_each(|&own| include(&mut end, &clocks.tokens.queues[own][0]));
                let late = itertools::izip!(&self.counted, end, &fired).filter(|(_, seen, all)| *seen <= all.len());
                let matters = |&own: &OperatorId| is_ordered(&self.network.operators[own]);
                self.races
                    .late
                    .extend(late.map(|own| *own.0).filter(matters).filter(|_| !self.network.outputs.is_empty()));
                // A host may read its memory as soon as it has the token that signals the end.
                if let Some(&last) = self.network.outputs[self.network.results.len()..].last() {
                    let all = itertools::izip!(&self.counted, &clocks.tokens.queues[last][0], &fired);
                    let late = all.filter(|(_, seen, all)| **seen <= all.len()).map(|own| *own.0);
                    let is_hosts =
                        |&own: &OperatorId| self.network.operators[own].access().is_some_and(|own| own.local.is_none());
                    self.races.late.extend(late.filter(is_hosts));
                }
            }
            Sequel::DeadEnd => {}
            &Sequel::Goto(target) => self.arrive(target, clocks, &fired),
        }
    }

    fn note_access(
        &mut self,
        (point, position): (PointId, usize),
        later: OperatorId,
        clock: &Clock,
        fired: &[Vec<Option<usize>>],
    ) {
        self.races.sites.entry(later).or_default().insert((point, position));
        let access = |own: OperatorId| self.network.operators[own].access();
        for (&earlier, &seen, all) in itertools::izip!(&self.counted, clock, fired) {
            let both = access(earlier).zip(access(later));
            if both.is_some_and(|(one, other)| one.local == other.local && (one.is_store || other.is_store)) {
                let rivals = [None].into_iter().chain(all.iter().copied()).skip(seen);
                self.races.accesses.extend(rivals.map(|rival| Race {
                    point,
                    position,
                    rival,
                    operators: [earlier, later],
                }));
            }
        }
    }

    /// A firing that waits for the last token of a latch knows that the latch has all words so far, and holds at most one.
    fn note_live_reads(
        &mut self,
        operator: OperatorId,
        clock: &Clock,
        clocks: &mut Clocks,
        fired: &[Vec<Option<usize>>],
    ) {
        let access = |own: OperatorId| self.network.operators[own].access();
        let stored = access(operator).filter(|own| own.is_store).map(|own| own.local);
        for (position, read) in self.network.live_reads.iter().enumerate() {
            let is_latched = read.latch.as_ref().is_some_and(|(latch, wires)| {
                let number = self.counted.binary_search(latch).expect("it is counted");
                clock[number] > fired[number].len() && wires.iter().all(|&own| clocks.tokens.queues[own].is_empty())
            });
            if !is_latched && operator == read.port {
                clocks.delayed.insert(position);
            } else if !is_latched
                && clocks.delayed.contains(&position)
                && stored == access(read.port).map(|own| own.local)
            {
                self.races.overwrites.insert([read.port, operator]);
            }
        }
    }

    fn arrive(&mut self, target: PointId, mut clocks: Clocks, fired: &[Vec<Option<usize>>]) {
        for clock in clocks.all() {
            clock.iter_mut().zip(fired).for_each(|(seen, all)| *seen = usize::from(*seen > all.len()));
        }
        let mut has_changed = self.points[target].is_none();
        let known = self.points[target].get_or_insert_with(|| clocks.clone());
        has_changed |= !clocks.delayed.is_subset(&known.delayed);
        known.delayed.append(&mut clocks.delayed);
        for (old, new) in known.all().flatten().zip(clocks.all().flatten()).filter(|(old, new)| **new < **old) {
            (*old, has_changed) = (*new, true);
        }
        self.pending.extend(has_changed.then_some(target));
    }
}
