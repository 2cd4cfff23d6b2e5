//! Guesses which loads of the two sides read the same, and which to replace by the stores that they read.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use cgra_tv_check::refinement::loops::{Guide, Leaf, Loads, Models, Pairing, Reordering, Source, State, Step};
use cgra_tv_ir::program::{AccessId, BufferId, Side};
use cgra_tv_ir::term::Op;
use cgra_tv_solve::presburger::isl::Set;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Search, invariants, reordering};

const MAX_PAIRINGS: usize = 24;
/// Indices are listed only if none has more values.
const MAX_TABULATED: i128 = 1 << 17;

impl Guide for Search {
    fn pairings(&self, models: &Models, state: &State, failed: &[Loads]) -> Vec<Pairing> {
        pairings(models, &state.leaves, failed)
    }

    fn step(&self, models: &Models, state: &State, tried: &[Pairing]) -> Option<Step> {
        step(models, state, tried.first()?)
    }

    fn invariant(&self, models: &Models, stores: [AccessId; 2], pairs: &Set) -> Option<Set> {
        invariants::invariant(models, stores, pairs).ok()?
    }

    fn reordering(&self, models: &Models, roots: [AccessId; 2], pairs: &Set) -> Option<Reordering> {
        reordering::reordering(models, roots, pairs).ok()?
    }

    fn counterparts(&self, models: &Models, probe: AccessId, instances: &Set) -> Vec<(AccessId, Set)> {
        reordering::counterparts(models, probe, instances).unwrap_or_default()
    }
}

/// The positions of leaves that may be paired with each other.
struct Group {
    old: Vec<usize>,
    new: Vec<usize>,
    reads_one_cell: bool,
}

/// The result of a reduction counts too, since opening it would hide the reduction.
fn is_recurrent(models: &Models, leaf: &Leaf) -> bool {
    let model = &models.sides[leaf.side];
    let is_total = |source: Source| source.store().is_some_and(|store| model.totals.contains_key(&store));
    leaf.sources.iter().any(|&(source, _)| model.is_recurrent(source) || is_total(source))
}

/// The buffers of the caller's that a leaf depends on, and `None` if it depends on a recurrence.
fn provenance(models: &Models, leaf: &Leaf) -> FxHashSet<Option<BufferId>> {
    let (model, mut seen, mut found) = (&models.sides[leaf.side], BTreeSet::new(), FxHashSet::default());
    let mut pending = leaf.sources.iter().map(|&(source, _)| source).collect_vec();
    while let Some(source) = pending.pop() {
        match source {
            _ if !seen.insert(source) => {}
            Source::First(memory) => found.extend(model.memories[memory].shared().map(|buffer| Some(buffer.number))),
            Source::Store(store) => {
                found.extend(model.is_recurrent(source).then_some(None));
                let sources = model.stores[&store].loads.iter().flat_map(|(load, _)| &model.loads[load].sources);
                pending.extend(sources.map(|&(source, _)| source));
            }
        }
    }
    found
}

/// Leaves without a key are in no group.
fn grouped<K: Ord + std::hash::Hash>(
    leaves: &[Leaf],
    order: &[usize],
    reads_one_cell: bool,
    key: impl Fn(&Leaf) -> Option<K>,
) -> Vec<Group> {
    let by_key = order.iter().filter_map(|&at| Some((key(&leaves[at])?, at))).into_group_map();
    let group = |(_, members): (K, Vec<usize>)| {
        let (old, new) = members.into_iter().partition(|&at| leaves[at].side == Side::Earlier);
        Group { old, new, reads_one_cell }
    };
    by_key.into_iter().sorted().map(group).collect()
}

/// Loads of one cell pair up, the oldest first. So do recurrences that a side keeps in a buffer of its own.
fn pairings(models: &Models, leaves: &[Leaf], failed: &[Loads]) -> Vec<Pairing> {
    let order = (0..leaves.len()).sorted_by_key(|&at| (leaves[at].memory, Reverse(leaves[at].age), leaves[at].load));
    let order = order.filter(|&at| models.is_shared(&leaves[at]) || !leaves[at].is_first()).collect_vec();
    let has_both_sides = |group: &Group| !group.old.is_empty() && !group.new.is_empty();
    let (mut groups, one_sided): (Vec<_>, Vec<_>) =
        grouped(leaves, &order, true, Leaf::class).into_iter().partition(has_both_sides);
    let is_lone = |at: &usize| one_sided.iter().any(|group| group.old.contains(at) || group.new.contains(at));
    let width =
        |leaf: &Leaf| (leaf.can_open() && is_recurrent(models, leaf)).then(|| models.t.width(leaf.signal.value));
    groups.extend(grouped(leaves, &order.into_iter().filter(is_lone).collect_vec(), false, width));
    let choices = groups.iter().map(|group| group.pairings(models, leaves, failed));
    choices.multi_cartesian_product().take(MAX_PAIRINGS).map(|parts| parts.concat()).collect()
}

impl Group {
    /// The ways to give each leaf of the side that has fewer a partner, those first with the most pairs, and with the most alike.
    fn pairings(&self, models: &Models, leaves: &[Leaf], failed: &[Loads]) -> Vec<Pairing> {
        let is_allowed = |pair: &[usize; 2]| {
            let are_both_shared = pair.iter().all(|&at| models.is_shared(&leaves[at]));
            !failed.contains(&pair.map(|at| leaves[at].load)) && (self.reads_one_cell || !are_both_shared)
        };
        let (old, new) = (&self.old, &self.new);
        let (is_old_longer, count) = (old.len() > new.len(), old.len().min(new.len()));
        let chosen = if is_old_longer { old } else { new }.iter().copied().permutations(count).take(MAX_PAIRINGS);
        let pairs = |chosen: Vec<usize>| {
            let [old, new] = if is_old_longer { [&chosen, new] } else { [old, &chosen] };
            old.iter().zip(new).map(|(&a, &b)| [a, b]).filter(is_allowed).collect_vec()
        };
        let all = chosen.map(pairs).unique().collect_vec();
        if all.len() < 2 {
            return all;
        }
        let origins: FxHashMap<_, _> = old.iter().chain(new).map(|&at| (at, provenance(models, &leaves[at]))).collect();
        let distance = |[a, b]: &[usize; 2]| origins[a].symmetric_difference(&origins[b]).count();
        all.into_iter()
            .sorted_by_cached_key(|pairs| (Reverse(pairs.len()), pairs.iter().map(distance).sum::<usize>()))
            .collect()
    }
}

/// `pairing` is the likeliest, and does not hold.
fn step(models: &Models, state: &State, pairing: &Pairing) -> Option<Step> {
    if let Some(leaf) = left_over(models, state, pairing) {
        Some(Step::Open { leaf, is_guess: is_recurrent(models, &state.leaves[leaf]) })
    } else if let Some(index) = state.indices.iter().position(|index| models.t.width(index.stand_in) == 1) {
        Some(Step::Split { index })
    } else if !state.was_tabulated && has_unrelated_tables(models, state) {
        Some(Step::Tabulate)
    } else {
        lagging(models, state, pairing).map(|leaf| Step::Open { leaf, is_guess: true })
    }
}

fn has_unrelated_tables(models: &Models, State { indices, effects, .. }: &State) -> bool {
    let is_short = |bounds: Option<[i128; 2]>| bounds.is_some_and(|[low, high]| high - low < MAX_TABULATED);
    let cone = || models.t.cone(effects.map(|effect| effect.signal.value));
    let varying = indices.iter().filter(|index| !index.is_invariant).collect_vec();
    varying.len() > 1
        && varying.iter().all(|index| is_short(index.bounds.flatten()))
        && cone().into_iter().any(|term| matches!(models.t.op(term), Op::Lookup(_)))
}

/// The leaf that the other side seems to have opened already: a mere copy, or one that is left over.
fn left_over(models: &Models, State { leaves, effects, .. }: &State, pairing: &Pairing) -> Option<usize> {
    let is_copy = |leaf: &Leaf| effects[leaf.side].signal.value == leaf.signal.value;
    let is_paired = |at: usize| pairing.as_flattened().contains(&at);
    // A step of a recurrence is rather missing on the other side, if nothing is left over there and it has no such cell.
    let is_ahead = |leaf: &Leaf| {
        let others = || (0..leaves.len()).filter(|&at| leaves[at].side != leaf.side);
        is_recurrent(models, leaf)
            && others().all(|at| is_paired(at) && leaves[at].class() != leaf.class())
            && others().any(|at| leaves[at].can_open())
    };
    let is_wanted =
        |&at: &usize| leaves[at].can_open() && (is_copy(&leaves[at]) || !is_paired(at) && !is_ahead(&leaves[at]));
    let rank = |leaf: &Leaf| (is_copy(leaf), !is_recurrent(models, leaf), Reverse(leaf.age), leaf.load);
    (0..leaves.len()).filter(is_wanted).max_by_key(|&at| rank(&leaves[at]))
}

/// The leaf from the innermost store, on the side that has done less of the work.
fn lagging(models: &Models, State { leaves, effects, .. }: &State, pairing: &Pairing) -> Option<usize> {
    let work = Side::BOTH.map(|side| {
        let unpaired = (0..leaves.len()).filter(|at| leaves[*at].side == side && !pairing.as_flattened().contains(at));
        (unpaired.count(), models.t.cone([effects[side].signal.value]).len())
    });
    let depth = |leaf: &Leaf| {
        let stores = leaf.sources.iter().map(|&(source, _)| source).filter(|source| source.store().is_some());
        stores.map(|source| models.sides[leaf.side].depth_of(source)).max()
    };
    let rank = |leaf: &Leaf| (work[leaf.side], !is_recurrent(models, leaf), Reverse(depth(leaf)), leaf.age);
    (0..leaves.len()).filter(|&at| leaves[at].can_open()).min_by_key(|&at| rank(&leaves[at]))
}
