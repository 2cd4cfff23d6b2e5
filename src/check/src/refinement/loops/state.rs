//! What two stores write, on a set of pairs of their instances, as terms over the loads that are not yet opened.

use std::cell::LazyCell;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{AccessId, MemoryId, Side, Signal, defined};
use cgra_tv_ir::term::{Copier, Term, Terms};
use cgra_tv_solve::presburger::isl::{Map, Set};
use itertools::Itertools;

use super::model::{Effect, Source};
use super::{Models, projection};

/// One side of a goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Writer {
    Source(Source),
    /// It has one instance.
    Constant(Term),
}

/// A load at the instance that each pair leads to.
#[derive(Clone)]
pub struct Leaf {
    pub side: Side,
    pub memory: MemoryId,
    /// Whether it reads the state of a chain, whose stores are paired one to one and never opened.
    pub is_state: bool,
    /// `None` for the first contents that a goal begins with.
    pub load: Option<AccessId>,
    pub signal: Signal,
    pub open: Vec<(usize, Term)>,
    pub subscripts: Vec<Term>,
    /// Where the load runs, until it is known to run everywhere.
    pub runs: Option<Set>,
    /// These maps are from a pair, and an element for each open axis.
    pub cells: Map,
    pub sources: Vec<(Source, Map)>,
    /// How many stores were opened before it appeared.
    pub age: usize,
    class: Option<Class>,
}

/// Leaves of one class read the same cell at all pairs, of one buffer if it is the caller's.
#[derive(Clone)]
struct Class {
    /// The bounds of the cell at one pair, which tell most classes apart cheaply.
    sample: Vec<Option<[i128; 2]>>,
    /// The variable of the first leaf that had it.
    name: Term,
}

/// An affine part of an effect, as a variable with a value at each pair.
#[derive(Clone)]
pub struct Index {
    pub stand_in: Term,
    pub value: Map,
    /// Whether the stand-in is the term itself, which depends on the arguments alone.
    pub is_invariant: bool,
    /// Known once it has been compared with the others.
    pub bounds: Option<Option<[i128; 2]>>,
}

#[derive(Clone)]
pub struct State {
    pub pairs: Set,
    pub effects: [Effect; 2],
    pub leaves: Vec<Leaf>,
    pub indices: Vec<Index>,
    /// The stores that were opened, with their instances.
    pub opened: Vec<(Side, AccessId, Map)>,
    pub age: usize,
    /// Whether the values of its indices were listed in vain.
    pub was_tabulated: bool,
}

impl Leaf {
    pub fn class(&self) -> Option<Term> {
        self.class.as_ref().map(|class| class.name)
    }

    /// Whether it reads only what memory held at first.
    pub fn is_first(&self) -> bool {
        self.sources.iter().all(|(source, _)| matches!(source, Source::First(_)))
    }

    pub fn can_open(&self) -> bool {
        self.open.is_empty() && !self.is_first() && !self.is_state
    }
}

impl Models<'_> {
    /// Whether a leaf reads a buffer of the caller's.
    pub fn is_shared(&self, leaf: &Leaf) -> bool {
        self.sides[leaf.side].memories[leaf.memory].shared().is_some()
    }

    /// `at` leads from a pair to the loops around the load.
    pub(super) fn leaf(&self, side: Side, number: AccessId, at: &Map, age: usize) -> Leaf {
        let load = &self.sides[side].loads[&number];
        let instance = at.product(&projection(load.open.len(), 0..load.open.len()));
        Leaf {
            side,
            memory: load.memory,
            is_state: self.sides[side].memories[load.memory].is_state(),
            load: Some(number),
            signal: Signal::any(self.t, self.t.width(load.signal.value)),
            open: load.open.clone(),
            subscripts: Vec::new(),
            runs: Some(at.onto(&load.domain).domain()),
            cells: instance.then(&load.cells),
            sources: load.sources.iter().map(|(source, map)| (*source, instance.then(map))).collect(),
            age,
            class: None,
        }
    }
}

impl State {
    /// On the pairs of instances of two writers, whose words have `width` bits.
    pub(super) fn new(models: &Models, writers: [Writer; 2], pairs: Set, width: u32) -> Self {
        let depth = |side: Side| match writers[side] {
            Writer::Source(source) => models.sides[side].depth_of(source),
            Writer::Constant(_) => 0,
        };
        let (t, [old, new]) = (models.t, Side::BOTH.map(depth));
        let effect = || Effect { signal: Signal::any(t, width), hazard: t.truth(false) };
        let mut state = Self {
            pairs,
            effects: [effect(), effect()],
            leaves: Vec::new(),
            indices: Vec::new(),
            opened: Vec::new(),
            age: 0,
            was_tabulated: false,
        };
        for (side, kept) in [(Side::Earlier, 0..old), (Side::Later, old..old + new)] {
            let (at, signal) = (projection(old + new, kept).on(&state.pairs), state.effects[side].signal);
            match writers[side] {
                Writer::Constant(value) => state.effects[side].signal = defined(t, value),
                Writer::Source(Source::Store(store)) => state.open(models, side, signal, store, &at),
                Writer::Source(first @ Source::First(memory)) => {
                    let (is_state, load, open, subscripts, runs, age, class) = Default::default();
                    state.leaves.push(Leaf {
                        side,
                        memory,
                        is_state,
                        load,
                        signal,
                        open,
                        subscripts,
                        runs,
                        cells: at.clone(),
                        sources: vec![(first, at)],
                        age,
                        class,
                    });
                }
            }
        }
        state
    }

    /// Puts what a store writes in its instance `at` in place of `signal`.
    pub(super) fn open(&mut self, models: &Models, side: Side, signal: Signal, number: AccessId, at: &Map) {
        let (t, store, first_new) = (models.t, &models.sides[side].stores[&number], self.leaves.len());
        let mut copier = Copier::new(t, t);
        self.age += 1;
        for (stand_in, value) in &store.indices {
            let is_invariant = !t.is_variable(*stand_in) || models.is_argument(*stand_in);
            let own = if is_invariant { *stand_in } else { t.variable(t.width(*stand_in)) };
            copier.bind(*stand_in, own);
            self.indices.push(Index { stand_in: own, value: at.then(value), is_invariant, bounds: None });
        }
        for (number, _) in &store.loads {
            let load = &models.sides[side].loads[number];
            let leaf = models.leaf(side, *number, &at.then(&projection(store.depth, 0..load.depth)), self.age);
            copier.bind(load.signal.value, leaf.signal.value);
            copier.bind(load.signal.poison, leaf.signal.poison);
            self.leaves.push(leaf);
        }
        for (leaf, (_, subscripts)) in self.leaves[first_new..].iter_mut().zip(&store.loads) {
            leaf.subscripts = subscripts.iter().map(|&subscript| copier.copy(subscript)).collect();
        }
        let Effect { signal: written, hazard } = store.effect;
        self.substitute(t, [(signal.value, copier.copy(written.value)), (signal.poison, copier.copy(written.poison))]);
        self.effects[side].hazard = t.or(self.effects[side].hazard, copier.copy(hazard));
        self.opened.push((side, number, at.clone()));
    }

    pub(super) fn substitute(&mut self, t: &Terms, bindings: impl IntoIterator<Item = (Term, Term)>) {
        let mut copier = Copier::new(t, t);
        bindings.into_iter().for_each(|(old, new)| copier.bind(old, new));
        let of_effects = self
            .effects
            .iter_mut()
            .flat_map(|Effect { signal, hazard }| [&mut signal.value, &mut signal.poison, hazard]);
        of_effects
            .chain(self.leaves.iter_mut().flat_map(|leaf| &mut leaf.subscripts))
            .for_each(|term| *term = copier.copy(*term));
    }

    /// `None` if no pair is left.
    pub(super) fn restricted(&self, part: &Set) -> Result<Option<Self>> {
        let mut state = self.clone();
        if !self.pairs.is_inside(part)? {
            state.pairs = self.pairs.and(part).simplified();
            state.leaves.iter_mut().for_each(|leaf| leaf.class = None);
            state.indices.iter_mut().for_each(|index| index.bounds = None);
        }
        Ok((!state.pairs.is_empty()?).then_some(state))
    }

    pub(super) fn drop_unused(&mut self, t: &Terms) {
        let mut roots = self
            .effects
            .iter()
            .flat_map(|effect| [effect.signal.value, effect.signal.poison, effect.hazard])
            .collect_vec();
        let is_used = |cone: &[Term], leaf: &Leaf| {
            [leaf.signal.value, leaf.signal.poison].iter().any(|term| cone.binary_search(term).is_ok())
        };
        let cone = loop {
            let cone = t.cone(roots.iter().copied());
            let subscripts = self.leaves.iter().filter(|leaf| is_used(&cone, leaf)).flat_map(|leaf| &leaf.subscripts);
            match subscripts.copied().filter(|subscript| cone.binary_search(subscript).is_err()).collect_vec() {
                more if more.is_empty() => break cone,
                more => roots.extend(more),
            }
        };
        self.leaves.retain(|leaf| is_used(&cone, leaf));
        self.indices.retain(|index| cone.binary_search(&index.stand_in).is_ok());
    }

    /// Replaces each index that is constant, or at a constant distance from another.
    pub(super) fn relate_indices(&mut self, t: &Terms) {
        let only = |value: &Map| {
            self.pairs.apply(value).bounds(0).filter(|[low, high]| low == high).map(|[low, _]| low as u64)
        };
        let (difference, sum) = (Map::parse("{ [a, b] -> [a - b] }"), Map::parse("{ [a, b] -> [a + b] }"));
        let (mut kept, mut bindings): (Vec<Index>, Vec<(Term, Term)>) = Default::default();
        for mut index in std::mem::take(&mut self.indices)
            .into_iter()
            .sorted_by_key(|index| index.bounds.is_none())
            .unique_by(|index| index.stand_in)
        {
            let (width, is_new) = (t.width(index.stand_in), index.bounds.is_none());
            let bounds = *index.bounds.get_or_insert_with(|| self.pairs.apply(&index.value).bounds(0));
            let through = |other: &Index| {
                let both = index.value.beside(&other.value);
                let same = t.slice(t.sext(other.stand_in, width.max(t.width(other.stand_in))), 0, width);
                let near = only(&both.then(&difference))
                    .map(|distance| if distance == 0 { same } else { t.add(same, t.number(width, distance)) });
                near.or_else(|| (width == 1 && only(&both.then(&sum))? == u64::MAX).then(|| t.not(same)))
            };
            let constant = bounds.filter(|[low, high]| low == high).map(|[low, _]| t.number(width, low as u64));
            // A wide invariant keeps its relations to other terms, and any other index its bounds.
            let kind = |index: &Index| (t.width(index.stand_in) > 1).then_some(index.is_invariant);
            let alike = kept.iter().filter(|other| is_new && kind(other) == kind(&index));
            match constant.or_else(|| alike.clone().find_map(through)) {
                Some(term) => bindings.push((index.stand_in, term)),
                None => kept.push(index),
            }
        }
        self.indices = kept;
        self.substitute(t, bindings);
    }

    /// Sorts the leaves by the cells that they read, and makes one of those that read the same instances.
    pub(super) fn classify(&mut self, models: &Models) -> Result<()> {
        let (t, sample) = (models.t, LazyCell::new(|| self.pairs.sample()));
        let (mut kept, mut bindings): (Vec<Leaf>, Vec<(Term, Term)>) = Default::default();
        'leaves: for mut leaf in std::mem::take(&mut self.leaves).into_iter().sorted_by_key(|leaf| leaf.class.is_none())
        {
            if leaf.class.is_some() {
                kept.push(leaf);
                continue;
            }
            let (rank, instances) =
                (models.sides[leaf.side].ranks[leaf.memory], self.pairs.with_dimensions(leaf.open.len()));
            leaf.cells = leaf.cells.on(&instances);
            for (source, map) in std::mem::take(&mut leaf.sources) {
                let map = map.on(&instances);
                leaf.sources.extend((!map.domain().is_empty()?).then_some((source, map)));
            }
            let cell = sample.with_dimensions(leaf.open.len()).apply(&leaf.cells);
            let (key, mut class) = ((0..rank).map(|axis| cell.bounds(axis)).collect_vec(), None);
            let outline = |leaf: &Leaf| {
                let shared = models.sides[leaf.side].memories[leaf.memory].shared().map(|buffer| buffer.number);
                (shared, t.width(leaf.signal.value), leaf.open.clone())
            };
            for other in kept.iter().filter(|other| {
                other.class.as_ref().is_some_and(|class| class.sample == key) && outline(other) == outline(&leaf)
            }) {
                if other.cells.is_same(&leaf.cells)? {
                    class = other.class.clone();
                    if leaf.reads_the_same_as(other)? {
                        bindings.extend([
                            (leaf.signal.value, other.signal.value),
                            (leaf.signal.poison, other.signal.poison),
                        ]);
                        continue 'leaves;
                    }
                }
            }
            leaf.class = class.or(Some(Class { sample: key, name: leaf.signal.value }));
            kept.push(leaf);
        }
        self.leaves = kept;
        self.substitute(t, bindings);
        Ok(())
    }
}

impl Leaf {
    fn reads_the_same_as(&self, other: &Self) -> Result<bool> {
        let outline = |leaf: &Self| {
            (
                leaf.side,
                leaf.memory,
                leaf.subscripts.clone(),
                leaf.sources.iter().map(|&(source, _)| source).collect_vec(),
            )
        };
        let mut maps = self.sources.iter().zip(&other.sources);
        Ok(outline(self) == outline(other)
            && maps.try_fold(true, |so_far, ((_, ours), (_, theirs))| {
                ours.is_same(theirs).map(|is_same| so_far && is_same)
            })?)
    }
}
