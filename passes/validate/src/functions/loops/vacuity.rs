//! Whether the earlier program computes nothing, so that any later one would pass.
//!
//! This can only turn a proof into *unknown*. It finds undefined behaviour that strikes whatever the data is, and results
//! that are all poison.

use cgra_tv_ir::term::{Copier, Term};
use cgra_tv_solve::{Claim, Prover};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Models;
use super::model::{Load, Source};
use crate::functions::{ALWAYS_POISON, ALWAYS_UNDEFINED};

impl Models<'_> {
    /// The reason for *unknown*, or else whether some result is always poison.
    pub(super) fn vacuity(&self, prover: &Prover) -> Result<bool, &'static str> {
        let (t, model) = (self.t, &self.sides[0]);
        let always = |bit: Term| match t.as_number(bit) {
            Some(value) => value == 1,
            None => {
                prover.prove(t, &[Claim { before: bit, after: t.truth(true), when: t.not(self.waived) }]).is_proved()
            }
        };
        // The greatest set of stores that write poison if they all do.
        let mut poisoned: FxHashSet<usize> = model.stores.keys().copied().collect();
        let is_poison = |source: Source, poisoned: &FxHashSet<usize>| match source {
            Source::First(memory) => model.memories[memory].shared().is_none(),
            Source::Store(store) => poisoned.contains(&store),
        };
        let reads_poison = |load: &Load, poisoned: &FxHashSet<usize>| {
            load.sources.iter().all(|&(source, _)| is_poison(source, poisoned))
        };
        loop {
            let count = poisoned.len();
            for (number, store) in &model.stores {
                let mut copier = Copier::new(t, t);
                for load in store.loads.iter().map(|(load, _)| &model.loads[load]) {
                    copier.bind(load.signal.poison, t.truth(reads_poison(load, &poisoned)));
                }
                if poisoned.contains(number) && !always(copier.copy(store.effect.signal.poison)) {
                    poisoned.remove(number);
                }
            }
            if poisoned.len() == count {
                break;
            }
        }
        let mut copier = Copier::new(t, t);
        let certain = model.loads.values().filter(|load| reads_poison(load, &poisoned)).map(|load| load.signal.poison);
        certain.chain(model.uninitialised.iter().copied()).for_each(|poison| copier.bind(poison, t.truth(true)));
        for load in model.loads.values() {
            let constant = |&(source, _): &(Source, _)| match source {
                Source::Store(store) => {
                    Some(model.stores[&store].effect.signal.value).filter(|&word| t.is_constant(word))
                }
                Source::First(_) => None,
            };
            if let Ok(Some(word)) = load.sources.iter().map(constant).all_equal_value() {
                copier.bind(load.signal.value, word);
            }
        }
        let written = |loads: &[usize]| {
            let sources = loads.iter().flat_map(|load| &model.loads[load].sources).map(|&(source, _)| source);
            sources.filter(|source| matches!(source, Source::Store(_))).collect::<Vec<_>>()
        };
        let is_left_idle = self.has_undefined_writes && written(&model.outputs).is_empty();
        if is_left_idle || always(t.any(model.unavoidable.iter().map(|&hazard| copier.copy(hazard)))) {
            return Err(ALWAYS_UNDEFINED);
        }
        let results = written(&model.results);
        let poisons = results.iter().filter(|&&source| is_poison(source, &poisoned)).count();
        let has_results = !results.is_empty() || !self.finishes[0].buffers.is_empty();
        if has_results && poisons == results.len() { Err(ALWAYS_POISON) } else { Ok(poisons > 0) }
    }
}
