//! What tells the instances of a store apart, whatever the loops around it are: the cells of the arguments that each depends on.

use std::collections::BTreeMap;
use std::rc::Rc;

use cgra_tv_check::refinement::loops::{Load, Model, Models, Source, Store, projection};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{AccessId, BufferId, Side};
use cgra_tv_ir::term::{Copier, Op, Term, recurse};
use cgra_tv_solve::presburger::isl::{Map, Set};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// How many cases of one store are told apart in the search for constants.
const MAX_CASES: usize = 64;

/// For each buffer of the caller's, the last of its cells that an instance depends on, if there is any.
pub type Footprint = BTreeMap<BufferId, Map>;

/// Constants, each with the instances that give it.
type Constants = Vec<(Term, Set)>;

pub struct Footprints<'a> {
    models: &'a Models<'a>,
    pub model: &'a Model,
    footprints: FxHashMap<(AccessId, usize), Rc<Footprint>>,
    constants: FxHashMap<AccessId, Constants>,
}

/// From an instance of a store to those of one of its loads.
pub fn load_at(store: &Store, load: &Load) -> Map {
    let elements = projection(load.depth + load.open.len(), 0..load.depth).reversed();
    projection(store.depth, 0..load.depth).on(&store.domain).then(&elements)
}

impl<'a> Footprints<'a> {
    pub fn new(models: &'a Models, side: Side) -> Self {
        Self { models, model: &models.sides[side], footprints: FxHashMap::default(), constants: FxHashMap::default() }
    }

    /// It looks through no more stores of recurrences than `crossings`.
    pub fn of(&mut self, number: AccessId, crossings: usize) -> Result<Rc<Footprint>> {
        if let Some(known) = self.footprints.get(&(number, crossings)) {
            return Ok(known.clone());
        }
        let (model, mut footprint) = (self.model, Footprint::new());
        let store = &model.stores[&number];
        for load in store.loads.iter().map(|(load, _)| &model.loads[load]) {
            for (source, read) in &load.sources {
                let read = || load_at(store, load).then(read);
                let cells = match (*source, crossings.checked_sub(model.is_recurrent(*source).into())) {
                    (Source::First(memory), _) => {
                        model.memories[memory].shared().map(|buffer| (buffer.number, read())).into_iter().collect()
                    }
                    (Source::Store(source), Some(left)) => {
                        let inner = recurse(|| self.of(source, left))?;
                        inner.iter().map(|(&buffer, cells)| (buffer, read().then(cells))).collect()
                    }
                    (Source::Store(_), None) => Vec::new(),
                };
                for (buffer, cells) in cells {
                    footprint.entry(buffer).and_modify(|all| *all = all.or(&cells)).or_insert(cells);
                }
            }
        }
        for cells in footprint.values_mut() {
            *cells = if cells.is_function()? { cells.simplified() } else { cells.last().simplified() };
        }
        Ok(self.footprints.entry((number, crossings)).or_insert(footprint.into()).clone())
    }

    /// The operators, constants and arguments that a store's effect is made of.
    pub fn signature(&self, number: AccessId) -> FxHashSet<Op> {
        let (t, mut ops, mut seen, mut pending) =
            (self.models.t, FxHashSet::default(), FxHashSet::default(), vec![number]);
        while let Some(number) = pending.pop() {
            if seen.insert(number) {
                let Store { effect, loads, .. } = &self.model.stores[&number];
                let terms = t.cone([effect.signal.value, effect.hazard]).into_iter();
                ops.extend(
                    terms.filter(|&term| !t.is_variable(term) || self.models.is_argument(term)).map(|term| t.op(term)),
                );
                let sources = loads.iter().flat_map(|(load, _)| &self.model.loads[load].sources);
                pending.extend(sources.filter_map(|(source, _)| source.store()));
            }
        }
        ops
    }

    /// Where a store writes a constant, as it does for a lane that is masked off and for padding.
    pub fn constants(&mut self, number: AccessId) -> Result<Constants> {
        if let Some(known) = self.constants.get(&number) {
            return Ok(known.clone());
        }
        let (t, store) = (self.models.t, &self.model.stores[&number]);
        let (mut cases, mut found) = (vec![(store.effect.signal.value, store.domain.clone())], Vec::new());
        for (variable, values) in self.known_values(store)? {
            let mut split = Vec::new();
            for (term, mut rest) in cases {
                let matters = !t.is_constant(term) && t.cone([term]).contains(&variable);
                for (value, instances) in values.iter().filter(|_| matters) {
                    let mut copier = Copier::new(t, t);
                    copier.bind(variable, *value);
                    split.push((copier.copy(term), rest.and(instances)));
                    rest = rest.without(instances);
                }
                split.push((term, rest));
            }
            cases = Vec::new();
            for (term, instances) in split.into_iter().take(MAX_CASES) {
                if !instances.is_empty()? {
                    if t.is_constant(term) { &mut found } else { &mut cases }.push((term, instances));
                }
            }
        }
        found.extend(cases.into_iter().filter(|&(term, _)| t.is_constant(term)));
        let mut merged = BTreeMap::<Term, Set>::new();
        for (value, instances) in found {
            merged.entry(value).and_modify(|all| *all = all.or(&instances)).or_insert(instances);
        }
        let merged = merged.into_iter().map(|(value, instances)| (value, instances.simplified())).collect_vec();
        Ok(self.constants.entry(number).or_insert(merged).clone())
    }

    /// The indices and loads of a store that are constant somewhere.
    fn known_values(&mut self, store: &Store) -> Result<Vec<(Term, Constants)>> {
        let (t, model) = (self.models.t, self.model);
        let bit = |(stand_in, value): &(Term, Map)| {
            let case = |holds: bool| {
                (t.truth(holds), value.onto(&Set::parse(if holds { "{ [-1] }" } else { "{ [0] }" })).domain())
            };
            (*stand_in, vec![case(true), case(false)])
        };
        let mut known = store.indices.iter().filter(|(stand_in, _)| t.width(*stand_in) == 1).map(bit).collect_vec();
        for load in store.loads.iter().map(|(load, _)| &model.loads[load]).filter(|load| load.open.is_empty()) {
            let mut values = Vec::new();
            for (source, read) in load.sources.iter().filter(|(source, _)| !model.is_recurrent(*source)) {
                let written = source.store().map_or(Ok(Vec::new()), |source| recurse(|| self.constants(source)))?;
                let readers = |instances: &Set| load_at(store, load).then(&read.onto(instances)).domain();
                values.extend(written.iter().map(|(value, instances)| (*value, readers(instances))));
            }
            known.extend((!values.is_empty()).then_some((load.signal.value, values)));
        }
        Ok(known)
    }
}
