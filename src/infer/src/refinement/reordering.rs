//! Guesses which terms of two reductions are equal, and which hazards strike together: those that depend on the same cells.

use cgra_tv_check::refinement::loops::{
    Constant, Contribution, Match, Models, Reordering, Store, determines, projection, selection,
};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::Side::{self, Earlier, Later};
use cgra_tv_ir::program::{AccessId, Combiner};
use cgra_tv_solve::presburger::isl::{Map, Set};
use itertools::{Itertools, iproduct};

use super::footprints::{Footprints, load_at};
use super::trees::tree;

/// How far a footprint looks into recurrences, where the cells that are read directly do not tell instances apart.
const CROSSINGS: usize = 3;

struct Matcher<'a> {
    models: &'a Models<'a>,
    sides: [Footprints<'a>; 2],
}

/// The pairs of instances that have the same key, or both none.
fn agreeing(keys: [Option<&Map>; 2], instances: &[Set; 2]) -> Set {
    let [old, new] =
        [0, 1].map(|side| keys[side].map_or(instances[side].clone(), |key| instances[side].without(&key.domain())));
    match keys {
        [Some(a), Some(b)] => a.on(&instances[0]).then(&b.on(&instances[1]).reversed()).pairs().or(&old.product(&new)),
        _ => old.product(&new),
    }
}

fn is_empty(map: &Map) -> Result<bool> {
    map.wrapped().is_empty()
}

impl<'a> Matcher<'a> {
    fn new(models: &'a Models) -> Self {
        Self { models, sides: Side::BOTH.map(|side| Footprints::new(models, side)) }
    }

    /// The positions of a store of each side, those first whose effects are most alike.
    fn by_likeness(&self, stores: [Vec<AccessId>; 2]) -> Vec<[usize; 2]> {
        let [old, new] =
            Side::BOTH.map(|side| stores[side].iter().map(|&store| self.sides[side].signature(store)).collect_vec());
        let pairs = iproduct!(0..old.len(), 0..new.len()).map(<[usize; 2]>::from);
        pairs.sorted_by_cached_key(|&[a, b]| old[a].symmetric_difference(&new[b]).count()).collect()
    }

    /// Other functions of an instance that may be the same on both sides.
    fn features(&self, side: Side, store: &Store) -> [Vec<Map>; 3] {
        let model = self.sides[side].model;
        let loads = store.loads.iter().map(|(load, _)| &model.loads[load]);
        let cells = loads.filter(|load| load.open.is_empty()).map(|load| load_at(store, load).then(&load.cells));
        let indices = store.indices.iter().filter(|(stand_in, _)| self.models.t.width(*stand_in) > 1);
        let counters = (0..store.depth).rev().map(|level| selection(store.depth, [level]));
        [cells.collect(), indices.map(|(_, value)| value.clone()).collect(), counters.collect()]
    }

    /// Relates the `instances` that two stores have for each pair. It gives whether that is one to one.
    fn relate(&mut self, stores: [AccessId; 2], instances: [&Map; 2]) -> Result<Option<(Map, bool)>> {
        let ranges = instances.map(|own| own.range().simplified());
        let mut footprints = |crossings: usize| -> Result<_> {
            Ok([self.sides[Earlier].of(stores[Earlier], crossings)?, self.sides[Later].of(stores[Later], crossings)?])
        };
        let (direct, deep) = (footprints(0)?, footprints(CROSSINGS)?);
        let mut alike = ranges[0].product(&ranges[1]);
        for buffer in direct.iter().flat_map(|footprint| footprint.keys()).unique() {
            // One side may have unrolled a recurrence.
            if (0..2).all(|side| direct[side].contains_key(buffer) || !deep[side].contains_key(buffer)) {
                alike = alike.and(&agreeing(direct.each_ref().map(|footprint| footprint.get(buffer)), &ranges));
            }
        }
        if alike.is_empty()? {
            return Ok(None);
        }
        let mut related = instances[0].beside(instances[1]).onto(&alike).simplified();
        if is_empty(&related)? {
            return Ok(None);
        }
        let [old, new] = Side::BOTH.map(|side| &self.sides[side].model.stores[&stores[side]]);
        let (both, halves) = (old.depth + new.depth, [0..old.depth, old.depth..old.depth + new.depth]);
        let is_one_to_one = |related: &Map| -> Result<bool> {
            Ok(determines(related, halves[0].clone())? && determines(related, halves[1].clone())?)
        };
        if is_one_to_one(&related)? {
            return Ok(Some((related, true)));
        }
        let of_buffers =
            deep[0].iter().filter_map(|(buffer, cells)| Some((cells.clone(), deep[1].get(buffer)?.clone())));
        let features = self.features(Earlier, old).into_iter().zip(self.features(Later, new));
        for (a, b) in of_buffers.chain(features.flat_map(|(a, b)| a.into_iter().cartesian_product(b))) {
            if a.dimensions()[1] != b.dimensions()[1] {
                continue;
            }
            let narrower = related.onto(&agreeing([Some(&a), Some(&b)], &ranges)).simplified();
            let keeps = |side: usize| {
                let [wide, narrow] =
                    [&related, &narrower].map(|own| own.then(&projection(both, halves[side].clone())).wrapped());
                wide.is_inside(&narrow)
            };
            if keeps(0)? || keeps(1)? {
                related = narrower;
                if is_one_to_one(&related)? {
                    return Ok(Some((related, true)));
                }
            }
        }
        Ok(Some((related, false)))
    }

    /// The constants among the contributions of one side, and for each contribution the instances that need a counterpart.
    fn constants(&mut self, side: Side, all: &[Contribution], combiner: Combiner) -> Result<(Vec<Constant>, Vec<Map>)> {
        let (mut constants, mut counted) = (Vec::new(), Vec::new());
        for (contribution, own) in all.iter().enumerate() {
            let mut rest = own.instances.clone();
            for (value, instances) in self.sides[side].constants(own.store)? {
                let instances = own.instances.onto(&instances);
                if combiner.absorbs(self.models.t, value, value) {
                    rest = rest.without(&instances);
                }
                constants.extend((!is_empty(&instances)?).then_some(Constant { contribution, instances, value }));
            }
            counted.push(rest.simplified());
        }
        Ok((constants, counted))
    }
}

pub fn reordering(models: &Models, roots: [AccessId; 2], pairs: &Set) -> Result<Option<Reordering>> {
    let applied = |side: Side| models.sides[side].folds.get(&roots[side])?.combiner;
    let mut totals = Side::BOTH.into_iter().filter_map(|side| models.sides[side].totals.get(&roots[side]).copied());
    let Some(combiner) = totals.find(|&total| Side::BOTH.map(applied).contains(&Some(total))) else { return Ok(None) };
    let [before, after] = Side::BOTH.map(|side| models.sides[side].stores[&roots[side]].depth);
    let [old, new] = [(Earlier, 0..before), (Later, before..before + after)]
        .map(|(side, own)| tree(&models.sides[side], roots[side], projection(before + after, own).on(pairs), combiner));
    let (trees, mut matcher) = ([old?, new?], Matcher::new(models));
    let [old, new] = Side::BOTH.map(|side| trees[side].contributions(&models.sides[side], combiner));
    let contributions = [old?, new?];
    let [old, new] = Side::BOTH.map(|side| matcher.constants(side, &contributions[side], combiner));
    let ((old_constants, old_counted), (new_constants, new_counted)) = (old?, new?);
    let counted = [old_counted, new_counted];
    let (mut rest, mut matches) = (counted.clone(), Vec::new());
    for positions in matcher.by_likeness(contributions.each_ref().map(|all| all.iter().map(|own| own.store).collect()))
    {
        let left = Side::BOTH.map(|side| &rest[side][positions[side]]);
        let available =
            if combiner.is_idempotent() { Side::BOTH.map(|side| &counted[side][positions[side]]) } else { left };
        if is_empty(available[0])? || is_empty(available[1])? || is_empty(left[0])? && is_empty(left[1])? {
            continue;
        }
        let related = matcher.relate(Side::BOTH.map(|side| contributions[side][positions[side]].store), available)?;
        let Some((instances, _)) = related.filter(|&(_, is_one_to_one)| is_one_to_one || combiner.is_idempotent())
        else {
            continue;
        };
        let [first, second] = available.map(|own| own.dimensions()[1]);
        for (side, own) in [(Earlier, 0..first), (Later, first..first + second)] {
            let rest = &mut rest[side][positions[side]];
            *rest = rest.without(&instances.then(&projection(first + second, own))).simplified();
        }
        matches.push(Match { contributions: positions, instances });
    }
    Ok(Some(Reordering { combiner, trees, constants: [old_constants, new_constants], matches }))
}

pub fn counterparts(models: &Models, probe: AccessId, instances: &Set) -> Result<Vec<(AccessId, Set)>> {
    let (earlier, mut matcher, mut found) = (&models.sides[Earlier], Matcher::new(models), Vec::new());
    let all = |store: &Store, instances: &Set| projection(store.depth, 0..0).on(instances).reversed();
    let later = all(&models.sides[Later].stores[&probe], instances);
    for [position, _] in matcher.by_likeness([earlier.probes.clone(), vec![probe]]) {
        let (other, store) = (earlier.probes[position], &earlier.stores[&earlier.probes[position]]);
        let related = matcher.relate([other, probe], [&all(store, &store.domain), &later])?;
        found.extend(related.map(|(pairs, _)| (other, pairs.range())));
    }
    Ok(found)
}
