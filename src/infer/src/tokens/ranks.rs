//! Where in the source each operator belongs.

use cgra_tv_check::mapping::Input;
use cgra_tv_check::tokens::{Replay, Setting};
use cgra_tv_ir::program::automaton::PointId;
use cgra_tv_ir::tokens::run::Stalls;
use cgra_tv_ir::tokens::{OperatorId, TokenNetwork};
use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// A point of the source, and a position among its actions.
type Position = (PointId, usize);

/// An access in one of the runs: its number, whether it stores, the address and the word.
type Sighting = (usize, bool, u64, u64);

/// For each operator, the first access of the source that cannot happen without it.
pub struct Ranks(IndexVec<OperatorId, Option<Position>>);

/// The operators that `start` feeds within one iteration of the loops around it, and itself.
fn descendants(network: &TokenNetwork, start: OperatorId) -> FxHashSet<OperatorId> {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![start]);
    while let Some(operator) = pending.pop() {
        for channel in seen.insert(operator).then(|| network.operators[operator].outputs()).into_iter().flatten() {
            let goes_on = |&own: &OperatorId| {
                let mut headers =
                    network.operators[own].rules.iter().filter_map(|rule| Some((rule, rule.header?))).peekable();
                headers.peek().is_none() || headers.any(|(rule, header)| header.enters && rule.takes.contains(&channel))
            };
            pending.extend(network.channels[channel].consumer.filter(goes_on));
        }
    }
    seen
}

impl Ranks {
    /// Accesses come first, and otherwise the order is that of the file.
    pub fn plain(network: &TokenNetwork) -> Self {
        Self(network.operators.iter().map(|own| own.access().map(|_| (PointId::new(0), 0))).collect())
    }

    /// Pairs each access with the one of the source that touches the same words on `inputs`.
    pub fn learnt(replay: &mut Replay, inputs: &[Input], max_steps: usize) -> Self {
        let network = replay.simulator.network;
        let setting = &Setting { stalls: Stalls::None, repeats: false, ..replay.setting.clone() };
        let mut theirs: FxHashMap<Position, FxHashSet<Sighting>> = FxHashMap::default();
        let mut ours: FxHashMap<OperatorId, FxHashSet<Sighting>> = FxHashMap::default();
        for (run, input) in inputs.iter().enumerate() {
            let Some(source) = replay.source(input, max_steps) else { continue };
            let value =
                |word: cgra_tv_ir::program::automaton::interpreter::Word| if word.is_poison { 0 } else { word.value };
            for (visit, own) in source.touches() {
                let position = (source.visits[visit].point, own.action);
                theirs.entry(position).or_default().insert((run, own.is_store, own.address, value(own.word)));
            }
            for own in replay.outcome(input, &source, setting).trace.touches {
                ours.entry(own.operator).or_default().insert((run, own.is_store, own.place.1, value(own.word)));
            }
        }
        let position = |seen: &FxHashSet<Sighting>| {
            let likeness = |other: &FxHashSet<Sighting>| {
                let common = seen.intersection(other).count();
                1000 * common / (seen.len() + other.len() - common)
            };
            let best = theirs.iter().map(|(&position, other)| (std::cmp::Reverse(likeness(other)), position)).min();
            best.filter(|own| own.0.0 > 0).map(|own| own.1)
        };
        let own: FxHashMap<OperatorId, Position> =
            ours.iter().filter_map(|(&id, seen)| Some((id, position(seen)?))).collect();
        if own.is_empty() {
            return Self::plain(network);
        }
        let rank = |id: OperatorId| {
            let below = || descendants(network, id).iter().filter_map(|other| own.get(other)).min().copied();
            own.get(&id).copied().or_else(|| network.operators[id].only_input().is_none().then(below).flatten())
        };
        Self(network.operators.indices().map(rank).collect_vec().into())
    }

    /// The least comes first.
    pub(super) fn of(&self, operator: OperatorId) -> (bool, Option<Position>) {
        (self.0[operator].is_none(), self.0[operator])
    }
}
