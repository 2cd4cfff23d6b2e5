//! A model in which reductions stand out: each tree of one associative op is a store of its own, and so is each operand.
//!
//! Those stores are derived from one of the program, and have its instances. They write to no memory.

use std::collections::BTreeSet;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{AccessId, Combiner, Memory, Side, Signal};
use cgra_tv_ir::term::{Copier, Term, Terms, recurse};
use cgra_tv_solve::presburger::isl::Set;
use cgra_tv_solve::{Claim, Prover};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::model::{Effect, Load, Model, Source, Store};
use super::pairing::disjuncts;
use super::parts::{Part, Parts, top_combiner};
use super::projection;
use crate::{Obligation, Proof, Proved};

/// A tree with so many operands counts as a reduction, though it has no loop.
const MANY_OPERANDS: usize = 4;

#[derive(Clone)]
pub struct Operand {
    /// It writes the operand.
    pub store: AccessId,
    /// The instances that have this operand.
    pub domain: Set,
    /// The load whose word the operand is, if it is no more than that.
    pub link: Option<AccessId>,
}

/// What a store writes is the combination of these operands. The earlier program's is poison if one of them is, and the later
/// program's only then, or as its flags say.
#[derive(Clone)]
pub struct Fold {
    /// `None` if each instance has one operand.
    pub combiner: Option<Combiner>,
    pub operands: Vec<Operand>,
    /// The fast-math flags that all its ops have, and those that some have.
    pub(super) flags_of_all: u8,
    pub(super) flags_of_some: u8,
    /// Whether each instance runs one of its ops.
    pub(super) always_combines: bool,
    pub(super) lemma: Proved,
}

impl Model {
    /// The load without open axes whose variable `value` is.
    fn load_of(&self, store: &Store, value: Term) -> Option<AccessId> {
        let is_it = |load: &AccessId| self.loads[load].signal.value == value && self.loads[load].open.is_empty();
        store.loads.iter().map(|&(load, _)| load).find(is_it)
    }

    /// The stores that the parts which are mere loads read.
    fn linked(&self, store: &Store, parts: &[Part]) -> Vec<AccessId> {
        let loads = parts.iter().filter_map(|part| self.load_of(store, part.signal.value));
        loads.flat_map(|load| &self.loads[&load].sources).filter_map(|(source, _)| source.store()).collect()
    }

    /// The stores that combine something with a word of their own recurrence.
    pub(super) fn accumulators(&self, t: &Terms, prover: &Prover) -> Vec<(AccessId, Combiner)> {
        let is_recurrent = |store: AccessId| self.is_recurrent(Source::Store(store));
        let accumulator = |(&number, store): (&AccessId, &Store)| {
            let signal = store.effect.signal;
            let combiner = top_combiner(t, store, signal.value, &|combiner| prover.may_regroup(combiner))?;
            let parts = Parts::new(t, store, Some(combiner)).of(signal);
            self.linked(store, &parts).into_iter().any(is_recurrent).then_some((number, combiner))
        };
        self.stores.iter().filter(|&(&number, _)| is_recurrent(number)).filter_map(accumulator).collect()
    }

    /// Only trees of `combiners` stand out.
    pub(super) fn with_folds(&self, t: &Terms, side: Side, combiners: &[Combiner], prover: &Prover) -> Result<Self> {
        let (mut model, has_poison) = (self.clone(), side == Side::Later || self.may_load_poison(t));
        model.totals = self.accumulators(t, prover).into_iter().collect();
        let mut splitter = Splitter { t, model, side, combiners, prover, has_poison };
        splitter.find_totals();
        self.stores.keys().try_for_each(|&store| splitter.split(store))?;
        let mut model = splitter.model;
        model.find_recurrences();
        Ok(model)
    }
}

struct Splitter<'a> {
    t: &'a Terms,
    model: Model,
    side: Side,
    combiners: &'a [Combiner],
    prover: &'a Prover,
    /// Whether a load may give poison.
    has_poison: bool,
}

impl Splitter<'_> {
    fn combiner(&self, store: &Store, value: Term) -> Option<Combiner> {
        top_combiner(self.t, store, value, &|combiner| self.combiners.contains(&combiner))
    }

    /// The combiner of the reduction whose result `signal` is, or a part of it, if it seems to be one.
    fn total(&self, store: &Store, signal: Signal) -> Option<Combiner> {
        let combiner = self.combiner(store, signal.value);
        let parts = Parts::new(self.t, store, combiner).of(signal);
        let mut fed = self.model.linked(store, &parts).into_iter().filter_map(|source| self.model.totals.get(&source));
        let fed = fed.find(|&&own| combiner.is_none_or(|combiner| combiner == own)).copied();
        fed.or(combiner.filter(|_| parts.len() >= MANY_OPERANDS))
    }

    fn find_totals(&mut self) {
        let mut others =
            self.model.stores.keys().copied().filter(|own| !self.model.totals.contains_key(own)).collect_vec();
        loop {
            let count = others.len();
            others.retain(|number| {
                let store = &self.model.stores[number];
                let total = self.total(store, store.effect.signal);
                self.model.totals.extend(total.map(|combiner| (*number, combiner)));
                total.is_none()
            });
            if others.len() == count {
                return;
            }
        }
    }

    fn split(&mut self, number: AccessId) -> Result<()> {
        let store = self.model.stores[&number].clone();
        match self.fold(number, &store)? {
            Some(fold) => drop(self.model.folds.insert(number, fold)),
            None => self.cut(number, store)?,
        }
        Ok(())
    }

    /// A store that writes `signal` of `parent`, at the instances of `domain`.
    fn derived(&mut self, parent: &Store, domain: Set, signal: Signal) -> Result<AccessId> {
        let (effect, cells) =
            (Effect { signal, hazard: self.t.truth(false) }, projection(parent.depth, 0..0).on(&domain));
        let mut store = Store { domain, effect, cells, hazards: Vec::new(), ..parent.clone() };
        self.drop_unused(&mut store);
        let (number, total) = (self.model.next_access(), self.total(&store, signal));
        self.model.totals.extend(total.map(|combiner| (number, combiner)));
        self.model.stores.insert(number, store);
        recurse(|| self.split(number)).map(|()| number)
    }

    fn drop_unused(&self, store: &mut Store) {
        let Effect { signal, hazard } = store.effect;
        let mut used: FxHashSet<Term> = self.t.cone([signal.value, signal.poison, hazard]).into_iter().collect();
        let is_used = |used: &FxHashSet<Term>, load: &AccessId| {
            let Signal { value, poison } = self.model.loads[load].signal;
            used.contains(&value) || used.contains(&poison)
        };
        // A load stands after those of its subscripts.
        for (load, subscripts) in store.loads.iter().rev() {
            if is_used(&used, load) {
                used.extend(self.t.cone(subscripts.iter().copied()));
            }
        }
        store.loads.retain(|(load, _)| is_used(&used, load));
        store.indices.retain(|(stand_in, _)| used.contains(stand_in));
    }

    /// That `conclusion` is 1 wherever `premise` is.
    fn implication(&self, store: &Store, premise: Term, conclusion: Term) -> Option<Proved> {
        let (t, proof, mut copier) = (self.t, Proof::new(self.prover), Copier::new(self.t, self.t));
        for (load, _) in store.loads.iter().filter(|_| !self.has_poison) {
            copier.bind(self.model.loads[load].signal.poison, t.truth(false));
        }
        let [when, after] = [premise, conclusion].map(|bit| copier.copy(bit));
        let claims = [Claim { before: t.truth(true), after: if when == after { t.truth(true) } else { after }, when }];
        proof.discharge(Obligation::equal("a reduction hands on the poison of its terms", t, &claims));
        proof.conclude().ok()
    }

    /// The signal of an operand, which is neutral where data rules the part out.
    fn operand(&self, store: &Store, part: &Part, combiner: Option<Combiner>) -> Option<Signal> {
        let t = self.t;
        let signal =
            self.model.load_of(store, part.signal.value).map_or(part.signal, |load| self.model.loads[&load].signal);
        let holds = literals(t, part.guard.iter().filter(|(bit, _)| store.index(*bit).is_none()));
        if holds == t.truth(true) {
            return Some(signal);
        }
        // A `select` hands on the poison of its condition, and a branch does not.
        let (disjuncts, tested) = (disjuncts(t, store.effect.signal.poison), t.variables([holds]));
        let loads = store.loads.iter().map(|(load, _)| self.model.loads[load].signal);
        let of_condition = loads.filter(|load| tested.contains(&load.value) && disjuncts.contains(&load.poison));
        Some(Signal {
            value: t.ite(holds, signal.value, combiner?.neutral(t, t.width(signal.value))?),
            poison: t.or(t.any(of_condition.map(|load| load.poison)), t.and(holds, signal.poison)),
        })
    }

    fn fold(&mut self, number: AccessId, store: &Store) -> Result<Option<Fold>> {
        let (t, whole) = (self.t, store.effect.signal);
        let mut combiner = self.combiner(store, whole.value);
        let mut splitting = Parts::new(t, store, combiner);
        let parts = splitting.of(whole);
        let is_whole = matches!(&parts[..], [only] if only.guard.is_empty());
        let signals: Option<Vec<Signal>> = parts.iter().map(|part| self.operand(store, part, combiner)).collect();
        // Only a copy is its own operand.
        let is_copy = is_whole && self.model.load_of(store, whole.value).is_some();
        let is_split = |signals: &Vec<Signal>| !is_whole && signals.iter().all(|signal| signal.value != whole.value);
        let Some(signals) = signals.filter(|signals| is_copy || is_split(signals)) else { return Ok(None) };
        combiner.take_if(|_| is_whole);
        // What fast-math flags add to the poison is a matter of the whole reduction.
        let mut unflagged = Copier::new(t, t);
        for flagged in
            splitting.used.iter().filter(|combination| combination.flags != 0 && !t.is_constant(combination.poison))
        {
            let handed_on = unflagged.copy(t.any(flagged.operands.map(|operand| operand.poison)));
            unflagged.bind(flagged.poison, handed_on);
        }
        let by_indices = |part: &Part| literals(t, part.guard.iter().filter(|(bit, _)| store.index(*bit).is_some()));
        let of_operands =
            t.any(parts.iter().zip(&signals).map(|(part, signal)| t.and(by_indices(part), signal.poison)));
        let lemma = match (self.side, unflagged.copy(whole.poison)) {
            (Side::Earlier, poison) => self.implication(store, of_operands, t.or(poison, whole.poison)),
            (Side::Later, poison) => self.implication(store, poison, of_operands),
        };
        let Some(lemma) = lemma else { return Ok(None) };
        let mut operands = Vec::new();
        for (part, signal) in parts.iter().zip(signals) {
            let narrowed = |domain: Set, &(bit, holds): &(Term, bool)| match store.index(bit) {
                Some(value) => {
                    domain.and(&value.onto(&Set::parse(if holds { "{ [-1] }" } else { "{ [0] }" })).domain())
                }
                None => domain,
            };
            let domain = part.guard.iter().fold(store.domain.clone(), narrowed).simplified();
            if !domain.is_empty()? {
                let link = self.model.load_of(store, signal.value);
                let store = if is_whole { number } else { self.derived(store, domain.clone(), signal)? };
                operands.push(Operand { store, domain, link });
            }
        }
        let flags = splitting.used.iter().map(|combination| combination.flags);
        // Where data rules a part out, no op sees the neutral element that stands for it, so no flag rules that out.
        let is_ruled_out = |part: &Part| part.guard.iter().any(|&(bit, _)| store.index(bit).is_none());
        let is_finite =
            |own: Combiner| own.neutral(t, t.width(whole.value)).is_some_and(|neutral| own.is_finite(t, neutral));
        let keeps_flags = !parts.iter().any(is_ruled_out) || combiner.is_some_and(is_finite);
        Ok(Some(Fold {
            combiner,
            operands,
            flags_of_all: if keeps_flags { flags.clone().fold(u8::MAX, |all, own| all & own) } else { 0 },
            flags_of_some: flags.fold(0, |some, own| some | own),
            always_combines: !splitting.used.is_empty()
                && parts.iter().filter(|part| part.guard.is_empty()).count() > 1,
            lemma,
        }))
    }

    /// Has `store` load each greatest reduction inside its terms from a derived store.
    fn cut(&mut self, number: AccessId, mut store: Store) -> Result<()> {
        let (t, Effect { signal: whole, hazard }) = (self.t, store.effect);
        let subscripts = store.loads.iter().flat_map(|(_, subscripts)| subscripts).copied();
        let mut pending: BTreeSet<Term> = subscripts.chain([whole.value, hazard]).collect();
        let (mut copier, mut loads) = (Copier::new(t, t), Vec::new());
        while let Some(value) = pending.pop_last() {
            let tree = store
                .combinations
                .get(value)
                .filter(|own| value != whole.value && self.combiners.contains(&own.combiner));
            // The earlier store must not show a word that counts as poison.
            let is_strict = |poison| {
                self.side == Side::Later || self.implication(&store, poison, t.or(whole.poison, hazard)).is_some()
            };
            let tree = tree.map(|combination| Signal { value, poison: combination.poison });
            let Some(tree) = tree.filter(|&tree| self.total(&store, tree).is_some() && is_strict(tree.poison)) else {
                pending.extend(t.node(value).operands());
                continue;
            };
            let (source, signal) = (self.derived(&store, store.domain.clone(), tree)?, Signal::any(t, t.width(value)));
            let load = Load {
                memory: self.model.memories.push(Memory::WORD),
                signal,
                depth: store.depth,
                domain: store.domain.clone(),
                open: Vec::new(),
                cells: self.model.stores[&source].cells.clone(),
                sources: vec![(Source::Store(source), store.domain.identity())],
            };
            self.model.ranks.push(0);
            let own = self.model.next_access();
            self.model.loads.insert(own, load);
            loads.push((own, Vec::new()));
            copier.bind(value, signal.value);
            if !t.is_constant(tree.poison) {
                copier.bind(tree.poison, signal.poison);
            }
        }
        if !loads.is_empty() {
            let [value, poison, hazard] = [whole.value, whole.poison, hazard].map(|term| copier.copy(term));
            store.effect = Effect { signal: Signal { value, poison }, hazard };
            let subscripts = store.loads.iter_mut().flat_map(|(_, subscripts)| subscripts);
            subscripts.for_each(|subscript| *subscript = copier.copy(*subscript));
            store.loads.splice(..0, loads);
            self.drop_unused(&mut store);
            self.model.stores.insert(number, store);
        }
        Ok(())
    }
}

fn literals<'a>(t: &Terms, guard: impl Iterator<Item = &'a (Term, bool)>) -> Term {
    t.all(guard.map(|&(bit, holds)| if holds { bit } else { t.not(bit) }))
}
