//! Guesses which loads of the two sides read the same, and whether the stores then write the same. A wrong guess
//! costs a proof, and never gives one.

use cgra_tv_ir::term::{Copier, Term};
use cgra_tv_solve::{Claim, Simulation, any_violation};
use itertools::Itertools;

use super::goals::Search;
use super::model::Source;
use super::state::{Leaf, State};

const MAX_PAIRINGS: usize = 24;

/// Positions among the leaves: the earlier program's, and the later one's.
pub type Pairing = Vec<[usize; 2]>;

/// A width, or a class of cells.
type Group = (u32, Option<Term>);

impl Search<'_> {
    fn is_recurrent(&self, leaf: &Leaf) -> bool {
        leaf.sources.iter().any(|&(source, _)| self.models.sides[leaf.side].is_recurrent(source))
    }

    fn is_shared(&self, leaf: &Leaf) -> bool {
        self.models.sides[leaf.side].memories[leaf.memory].shared().is_some()
    }

    /// Loads of one cell pair up, the oldest first. So do recurrences that a side keeps in a buffer of its own.
    pub fn pairings(&self, State { leaves, .. }: &State) -> Vec<Pairing> {
        let class = |&at: &usize| leaves[at].class.as_ref().map(|&(_, class)| class);
        let order = (0..leaves.len())
            .sorted_by_key(|&at| (leaves[at].memory, std::cmp::Reverse(leaves[at].age), leaves[at].load));
        let order = order.filter(|&at| self.is_shared(&leaves[at]) || !leaves[at].is_first()).collect_vec();
        let by_side =
            |group: Vec<usize>| -> (Vec<usize>, Vec<usize>) { group.into_iter().partition(|&at| leaves[at].side == 0) };
        let grouped = |order: &[usize], key: &dyn Fn(&usize) -> Option<Group>| {
            order
                .iter()
                .copied()
                .into_group_map_by(key)
                .into_iter()
                .sorted()
                .filter(|(key, _)| key.is_some())
                .map(|(_, group)| by_side(group))
                .collect_vec()
        };
        let (mut groups, lone): (Vec<_>, Vec<_>) = grouped(&order, &|at| Some((0, class(at))))
            .into_iter()
            .partition(|(old, new)| !old.is_empty() && !new.is_empty());
        let lone = order
            .iter()
            .copied()
            .filter(|at| lone.iter().any(|(old, new)| old.contains(at) || new.contains(at)))
            .collect_vec();
        let width = |&at: &usize| {
            (leaves[at].can_open() && self.is_recurrent(&leaves[at]))
                .then(|| (self.models.t.width(leaves[at].signal.value), None))
        };
        let by_cell = groups.len();
        groups.extend(grouped(&lone, &width));
        let choices = |(number, (old, new)): (usize, &(Vec<usize>, Vec<usize>))| {
            let is_allowed = |&[a, b]: &[usize; 2]| {
                !self.refused.contains(&[leaves[a].load, leaves[b].load])
                    && (number < by_cell || !self.is_shared(&leaves[a]) || !self.is_shared(&leaves[b]))
            };
            let (is_old_longer, count) = (old.len() > new.len(), old.len().min(new.len()));
            let chosen = if is_old_longer { old } else { new }.iter().copied().permutations(count).take(MAX_PAIRINGS);
            let pairs = |chosen: Vec<usize>| {
                let sides = if is_old_longer { [&chosen, new] } else { [old, &chosen] };
                sides[0].iter().zip(sides[1]).map(|(&a, &b)| [a, b]).filter(is_allowed).collect_vec()
            };
            chosen.map(pairs).unique().sorted_by_key(|pairs| std::cmp::Reverse(pairs.len())).collect_vec()
        };
        groups
            .iter()
            .enumerate()
            .map(choices)
            .multi_cartesian_product()
            .take(MAX_PAIRINGS)
            .map(|parts| parts.concat())
            .collect()
    }

    /// Whether the later effect refines the earlier one if the paired leaves are the same. Where the later leaf only
    /// refines the earlier, it still does, since no op gives more poison or undefined behaviour for less poison.
    pub fn holds(&self, state: &State, pairing: &Pairing) -> bool {
        let (t, leaves) = (self.models.t, &state.leaves);
        let (mut copier, mut when) = (Copier::new(t, t), t.truth(true));
        for leaf in leaves {
            let is_first = leaf.is_first();
            let known = if is_first {
                Some(!self.is_shared(leaf))
            } else {
                (leaf.side == 0 && !self.has_poison).then_some(false)
            };
            known.into_iter().for_each(|is_poison| copier.bind(leaf.signal.poison, t.truth(is_poison)));
        }
        for [old, new] in pairing.iter().map(|pair| pair.map(|at| leaves[at].signal)) {
            let poison = copier.copy(old.poison);
            copier.bind(new.value, old.value);
            copier.bind(new.poison, poison);
        }
        // Few free bits keep simulation inside an index's range.
        for index in state.indices.iter().filter(|index| t.width(index.stand_in) > 1) {
            let Some([low, high]) = index.bounds.flatten() else { continue };
            let (width, bits) = (t.width(index.stand_in), (high - low).ilog2() + 1);
            let above = t.variable(bits.min(width));
            when = t.and(when, t.at_most(false, above, t.number_like(above, (high - low) as u64)));
            copier.bind(index.stand_in, t.add(t.zext(above, width), t.number(width, low as u64)));
        }
        when = t.and(when, t.not(self.models.waived));
        let [[before, poison, hazard], [after, later_poison, later_hazard]] = state
            .effects
            .map(|effect| [effect.signal.value, effect.signal.poison, effect.hazard].map(|term| copier.copy(term)));
        let (never, is_defined) = (t.truth(false), t.and(when, t.not(hazard)));
        let (has_value, added) =
            (t.and(is_defined, t.not(poison)), |old: Term, new: Term| if old == new { never } else { new });
        let mut claims = vec![
            Claim { before, after, when: has_value },
            Claim { before: never, after: added(poison, later_poison), when: has_value },
            Claim { before: never, after: added(hazard, later_hazard), when: is_defined },
        ];
        let subscripts =
            pairing.iter().flat_map(|&[old, new]| leaves[old].subscripts.iter().zip(&leaves[new].subscripts));
        claims.extend(subscripts.map(|(&old, &new)| Claim {
            before: copier.copy(old),
            after: copier.copy(new),
            when: is_defined,
        }));
        claims.retain(|claim| claim.before != claim.after);
        let violation = any_violation(t, &claims);
        // Simulation is the quicker no, but it does not regroup.
        let prover = self.prover();
        let is_violated = || Simulation::new(t, &[violation], 32).words(violation).contains(&1);
        claims.is_empty() || (prover.regroups() || !is_violated()) && prover.prove(t, &claims).is_proved()
    }

    /// The leaf that the other side seems to have opened already: a mere copy, or one that is left over.
    pub fn left_over(&self, State { leaves, effects, .. }: &State, pairing: &Pairing) -> Option<usize> {
        let is_copy = |leaf: &Leaf| effects[leaf.side].signal.value == leaf.signal.value;
        let is_paired = |at: usize| pairing.as_flattened().contains(&at);
        // A step of a recurrence is rather missing on the other side, if nothing is left over there and it has no such cell.
        let is_ahead = |leaf: &Leaf| {
            let others = || (0..leaves.len()).filter(|&at| leaves[at].side != leaf.side);
            self.is_recurrent(leaf)
                && others().all(|at| is_paired(at) && leaves[at].class != leaf.class)
                && others().any(|at| leaves[at].can_open())
        };
        let is_wanted =
            |&at: &usize| leaves[at].can_open() && (is_copy(&leaves[at]) || !is_paired(at) && !is_ahead(&leaves[at]));
        (0..leaves.len()).filter(is_wanted).max_by_key(|&at| {
            (is_copy(&leaves[at]), !self.is_recurrent(&leaves[at]), std::cmp::Reverse(leaves[at].age), leaves[at].load)
        })
    }

    /// The leaf from the innermost store, on the side that has done less of the work.
    pub fn lagging(&self, State { leaves, effects, .. }: &State, pairing: &Pairing) -> Option<usize> {
        let work = |side: usize| {
            let unpaired =
                (0..leaves.len()).filter(|at| leaves[*at].side == side && !pairing.as_flattened().contains(at));
            (unpaired.count(), self.models.t.cone([effects[side].signal.value]).len())
        };
        let work = [0, 1].map(work);
        let depth = |leaf: &Leaf| {
            leaf.sources
                .iter()
                .filter(|(source, _)| matches!(source, Source::Store(_)))
                .map(|&(source, _)| self.models.sides[leaf.side].depth_of(source))
                .max()
        };
        let rank = |leaf: &Leaf| (work[leaf.side], !self.is_recurrent(leaf), std::cmp::Reverse(depth(leaf)), leaf.age);
        (0..leaves.len()).filter(|&at| leaves[at].can_open()).min_by_key(|&at| rank(&leaves[at]))
    }
}
