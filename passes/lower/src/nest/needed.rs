//! The stores that the outputs depend on, and which store each of their loads sees.

use std::collections::BTreeSet;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::plan::Export;
use cgra_tv_solve::Prover;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::model::Nests;
use super::values::Sketch;
use super::writers::{self, Case, Writer};
use super::{exports, sums};

pub struct Needed {
    /// In the order of the text.
    pub segments: Vec<Segment>,
    /// By load.
    pub cases: FxHashMap<usize, Vec<Case>>,
    /// Each with its store.
    pub exports: Vec<(usize, Export)>,
    /// The stores that combine what they carry with the rest in one last operation.
    pub reductions: FxHashSet<usize>,
}

/// Stores with no loop between them, which become one statement.
pub struct Segment {
    pub stores: Vec<usize>,
    pub sketch: Sketch,
}

impl Needed {
    /// It regroups the reductions that it meets.
    pub fn of(nests: &mut Nests, prover: &Prover) -> Result<Self> {
        let exports = exports::last_stores(nests, prover)?;
        let (mut pending, mut stores) = (exports.iter().map(|(store, _)| *store).collect_vec(), BTreeSet::new());
        let mut needed =
            Self { segments: Vec::new(), cases: FxHashMap::default(), exports, reductions: FxHashSet::default() };
        while let Some(store) = pending.pop() {
            if !stores.insert(store) {
                continue;
            }
            let mut loads = needed.loads_of(nests, store, prover)?;
            let carried = loads.iter().copied().filter(|&load| needed.writers(load).contains(&store)).collect_vec();
            if !carried.is_empty() && !nests.as_written && sums::regroup(nests, store, &carried) {
                needed.reductions.insert(store);
                loads = needed.loads_of(nests, store, prover)?;
            }
            pending.extend(loads.into_iter().flat_map(|load| needed.writers(load)));
        }
        let segment = |stores: Vec<usize>| Sketch::of(nests, &stores).map(|sketch| Segment { stores, sketch });
        needed.segments = nests.by_segment(stores).into_iter().map(segment).try_collect()?;
        Ok(needed)
    }

    /// It finds their cases.
    fn loads_of(&mut self, nests: &Nests, store: usize, prover: &Prover) -> Result<Vec<usize>> {
        let loads = Sketch::of(nests, &[store])?.loads().collect_vec();
        for &load in &loads {
            if let std::collections::hash_map::Entry::Vacant(entry) = self.cases.entry(load) {
                entry.insert(writers::cases(nests, load, prover)?);
            }
        }
        Ok(loads)
    }

    /// The stores that `load` sees, but for those of constants.
    pub fn writers(&self, load: usize) -> impl Iterator<Item = usize> {
        self.cases[&load]
            .iter()
            .filter_map(|case| if let Writer::Store(store) = case.writer { Some(store) } else { None })
    }

    pub fn segment_of(&self, store: usize) -> usize {
        self.segments.iter().position(|segment| segment.stores.contains(&store)).expect("a store that is needed")
    }
}
