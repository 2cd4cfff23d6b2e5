//! Guesses all the pairs of instances of two recurrences at once, which widening would find one dimension at a time.

use cgra_tv_check::refinement::loops::{Models, determines, projection};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{AccessId, MemoryId, Side};
use cgra_tv_solve::presburger::isl::Set;
use itertools::Itertools;

use super::footprints::load_at;

/// Stores with more loads than this have too many pairs of them.
const MAX_LOADS: usize = 12;

/// The pairs in which loads read the same cell wherever they do in all of `pairs`, if that is one to one.
pub fn invariant(models: &Models, stores: [AccessId; 2], pairs: &Set) -> Result<Option<Set>> {
    let [old, new] = Side::BOTH.map(|side| &models.sides[side].stores[&stores[side]]);
    if old.loads.len().max(new.loads.len()) > MAX_LOADS {
        return Ok(None);
    }
    let [old_cells, new_cells] = Side::BOTH.map(|side| {
        let (model, store) = (&models.sides[side], [old, new][side]);
        let loads = store.loads.iter().map(|(load, _)| &model.loads[load]).filter(|load| load.open.is_empty());
        let buffer = |memory: MemoryId| model.memories[memory].shared().map(|buffer| buffer.number);
        loads
            .map(|load| ((buffer(load.memory), model.ranks[load.memory]), load_at(store, load).then(&load.cells)))
            .collect_vec()
    });
    let mut invariant = old.domain.product(&new.domain);
    for ((kind, a), (_, b)) in old_cells.iter().cartesian_product(&new_cells).filter(|(a, b)| a.0 == b.0) {
        let alike = a.then(&b.reversed()).pairs();
        if kind.1 > 0 && pairs.is_inside(&alike)? {
            invariant = invariant.and(&alike);
        }
    }
    let both = old.depth + new.depth;
    let related = projection(both, 0..0).on(&invariant).reversed();
    Ok((determines(&related, 0..old.depth)? && determines(&related, old.depth..both)?).then_some(invariant))
}
