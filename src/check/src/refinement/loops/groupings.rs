//! A float reduction may have any grouping, but has only one. So the later program must not compute it in two ways.

use std::collections::BTreeMap;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::AccessId;
use cgra_tv_ir::program::Side::{Earlier, Later};
use cgra_tv_ir::term::Term;
use cgra_tv_solve::presburger::isl::{Map, Set};
use itertools::Itertools;

use super::{Models, Reordering, projection};
use crate::{Obligation, Proof};

/// What stands for each instance of the earlier program's stores with an inexact op.
#[derive(Clone, Default)]
pub struct Groupings {
    /// By the term that a later root writes: the iteration that decides its loads.
    regrouped: BTreeMap<AccessId, BTreeMap<Term, Map>>,
    /// Those that are matched as they stand.
    kept: BTreeMap<AccessId, Set>,
}

fn is_inexact(models: &Models, store: AccessId) -> bool {
    models.sides[Earlier].folds.get(&store).and_then(|fold| fold.combiner).is_some_and(|combiner| !combiner.is_exact())
}

impl Groupings {
    pub fn note_kept(&mut self, models: &Models, store: AccessId, instances: impl FnOnce() -> Set) {
        if is_inexact(models, store) {
            let instances = instances();
            self.kept.entry(store).and_modify(|all| *all = all.or(&instances)).or_insert(instances);
        }
    }

    pub fn note_regrouped(&mut self, models: &Models, reordering: &Reordering, later_root: AccessId) {
        let (later, root) = (&models.sides[Later], &models.sides[Later].stores[&later_root]);
        let of_loads = root.loads.iter().map(|(load, _)| later.loads[load].depth).max().unwrap_or(0);
        let (value, depth) = (root.effect.signal.value, if root.indices.is_empty() { of_loads } else { root.depth });
        let nodes = reordering.trees[Earlier].nodes.iter();
        for (&node, instances) in
            nodes.filter(|&(&node, _)| !reordering.combiner.is_exact() && is_inexact(models, node))
        {
            let [both, _] = instances.dimensions();
            let users = instances.reversed().then(&projection(both, both - root.depth..both - root.depth + depth));
            self.regrouped
                .entry(node)
                .or_default()
                .entry(value)
                .and_modify(|all| *all = all.or(&users))
                .or_insert(users);
        }
    }

    pub fn are_unique(&self, proof: &Proof) -> Result<bool> {
        let name = "a float reduction is grouped in one way";
        for (node, users) in &self.regrouped {
            let parts = users.values().map(Map::domain).chain(self.kept.get(node).cloned()).collect_vec();
            for [a, b] in parts.iter().array_combinations() {
                if !proof.discharge(Obligation::empty_set(name, &a.and(b)))? {
                    return Ok(false);
                }
            }
            for users in users.values() {
                if !proof.discharge(Obligation::structural(name, users.is_function()?)) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}
