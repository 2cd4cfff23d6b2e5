//! A witness from what the samples suggest, and its revision when the checker refuses it.

use std::collections::BTreeSet;

use cgra_tv_check::correspondence::{Broken, Effort, Invariant, Pair, Systems, Witness};
use cgra_tv_ir::system::{State, TransitionSystem};
use cgra_tv_ir::term::{Term, Terms};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::express::Expressing;
use super::samples::Samples;
use super::{bus, invariants, memories};

/// For one register.
const MAX_CANDIDATES: usize = 6;

pub struct Pairing<'a> {
    systems: Systems<'a>,
    samples: &'a Samples<'a>,
    effort: Effort,
    /// For each register and memory of the specification, the terms that may have its value, the likeliest first.
    /// Registers that were seen to move come first, so that those that were not choose among what is left.
    candidates: IndexMap<Term, Vec<Term>>,
    moving: FxHashSet<Term>,
    /// Registers of the implementation that hold a setting in another code.
    encodings: Vec<Pair>,
    /// The memories whose views have failed.
    unviewed: FxHashSet<Term>,
    refused: Vec<Invariant>,
}

/// For each state, the outputs that it reaches in some cycle.
fn reach(system: &TransitionSystem) -> FxHashMap<Term, BTreeSet<&str>> {
    let t = &system.terms;
    let read = system.states.iter().map(|state| (state.variable, t.variables(state.next)));
    let (read, mut reach) = (FxHashMap::from_iter(read), FxHashMap::<_, BTreeSet<_>>::default());
    for (name, &output) in &system.outputs {
        let mut pending = t.variables([output]);
        while let Some(variable) = pending.pop() {
            if reach.entry(variable).or_default().insert(name.as_str()) {
                pending.extend(read.get(&variable).into_iter().flatten());
            }
        }
    }
    reach
}

/// How many letters two names share at their starts and their ends.
pub fn likeness(one: &str, other: &str) -> usize {
    let start = one.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    start + one.bytes().rev().zip(other.bytes().rev()).take_while(|(a, b)| a == b).count()
}

impl<'a> Pairing<'a> {
    pub fn new(
        systems @ Systems { specification, implementation }: Systems<'a>,
        samples: &'a Samples,
        effort: Effort,
    ) -> Self {
        let (ours, t) = (&specification.terms, &implementation.terms);
        let (our_reach, their_reach) = (reach(specification), reach(implementation));
        let names: FxHashMap<Term, &str> = implementation.states.iter().map(|own| (own.variable, &*own.name)).collect();
        // Values do not tell apart two registers that load the same, or nothing. Where they lead to does, or their names.
        let rank = |state: &State, register: Term| {
            let name = names.get(&register).copied().unwrap_or_default();
            let leads_elsewhere = our_reach.get(&state.variable) != their_reach.get(&register);
            (leads_elsewhere, usize::MAX - likeness(&state.name, name))
        };
        let (words, memories): (Vec<_>, Vec<_>) =
            specification.states.iter().partition(|state| ours.node(state.variable).is_narrow());
        let seen = words.into_iter().map(|state| (state, samples.defined(state.variable)));
        let seen = seen.sorted_by_key(|(_, seen)| seen.distinct < 2).collect_vec();
        let over = &samples.implementation;
        let mut candidates = IndexMap::new();
        for (state, seen) in &seen {
            let alike = over.registers.iter().filter_map(|&own| Some((own, Expressing { seen, over }.alike(own)?)));
            let ranked = alike.sorted_by_cached_key(|&(own, term)| (rank(state, own), own != term));
            candidates.insert(state.variable, ranked.map(|(_, term)| term).collect_vec());
        }
        let moving: FxHashSet<_> = seen.iter().filter(|own| own.1.distinct > 1).map(|own| own.0.variable).collect();
        let taken = t.variables(moving.iter().flat_map(|state| candidates[state].first().copied()).collect_vec());
        let is_free = |register: &Term| t.variables([*register]).iter().any(|own| !taken.contains(own));
        let left = implementation.states.iter().filter(|state| is_free(&state.variable)).collect_vec();
        let encodings = bus::encodings(systems, &left);
        let encoded = ours.variables(encodings.iter().map(|pair| pair.specification));
        let free = over.registers.iter().copied().filter(is_free).collect_vec();
        for (state, seen) in seen.iter().filter(|(state, _)| !encoded.contains(&state.variable)) {
            let (own, expressing) = (&mut candidates[&state.variable], Expressing { seen, over });
            let has_register = !own.is_empty();
            if seen.distinct > 1 {
                own.extend(expressing.decoded());
            }
            if seen.distinct > 1 && !has_register {
                own.extend(expressing.joined(&free));
                // Its low bits alone are the last resort.
                let whole = own.iter().take_while(|&&term| t.width(term) == seen.width).count();
                own.splice(whole..whole, (whole == 0).then(|| expressing.computed()).flatten());
            }
            *own = own
                .iter()
                .copied()
                .unique()
                .take(if seen.distinct > 1 { MAX_CANDIDATES } else { usize::MAX })
                .collect();
        }
        for state in memories {
            let sort = |t: &Terms, term| (t.node(term).index_width, t.width(term));
            let alike = implementation.states.iter().map(|own| own.variable);
            let alike = alike.filter(|&own| sort(t, own) == sort(ours, state.variable));
            candidates.insert(state.variable, alike.sorted_by_cached_key(|&own| rank(state, own)).collect());
        }
        let (unviewed, refused) = Default::default();
        Self { systems, samples, effort, candidates, moving, encodings, unviewed, refused }
    }

    /// Without wires.
    pub fn witness(&self) -> Witness {
        let (ours, t) = (&self.systems.specification.terms, &self.systems.implementation.terms);
        let (mut witness, mut used) = (Witness::default(), FxHashSet::default());
        used.extend(self.encodings.iter().map(|pair| pair.implementation));
        for (&state, candidates) in &self.candidates {
            let is_free = |term: &&Term| t.variables([**term]).iter().all(|own| !used.contains(own));
            // One register may serve for two that were seen to be equal.
            let mut chosen = candidates
                .iter()
                .find(is_free)
                .or(candidates.first().filter(|_| self.moving.contains(&state)))
                .copied();
            if ours.node(state).index_width > 0
                && !self.unviewed.contains(&state)
                && let Some(view) = memories::view(self.systems, self.samples, &witness.registers, state)
            {
                chosen = memories::plain(self.systems, view);
                witness.views.extend(chosen.is_none().then_some(view));
            }
            used.extend(t.variables(chosen));
            witness.registers.extend(chosen.map(|implementation| Pair { specification: state, implementation }));
        }
        let equalities = self.unexplained(&witness).filter_map(|register| self.equality(register)).collect_vec();
        witness.invariants.extend(equalities.into_iter().map(Invariant::Equal));
        if self.effort == Effort::Configured {
            witness.invariants.extend(invariants::for_pairs(self.systems, &witness.registers));
        }
        witness.invariants.retain(|invariant| !self.refused.contains(invariant));
        witness
    }

    /// The registers of the implementation that matter, and are in no pair and no view of `witness`.
    pub fn unexplained(&self, witness: &Witness) -> impl Iterator<Item = Term> {
        let (system, t) = (self.systems.implementation, &self.systems.implementation.terms);
        let paired = witness.registers.iter().map(|pair| pair.implementation);
        let used = t.variables(paired.chain(witness.views.iter().map(|view| view.word)));
        let live = t.variables(system.live_values());
        let states = system.states.iter().map(|state| state.variable);
        states.filter(move |state| live.binary_search(state).is_ok() && used.binary_search(state).is_err())
    }

    /// A register of the implementation, over those of the specification.
    fn equality(&self, register: Term) -> Option<Pair> {
        if let Some(&encoding) = self.encodings.iter().find(|pair| pair.implementation == register) {
            return Some(encoding);
        }
        let (over, own) = (&self.samples.specification, &self.samples.implementation);
        let seen = &own.values.contains_key(&register).then(|| own.seen(register))?;
        let (t, expressing) = (&over.system.terms, Expressing { seen, over });
        let specification = match seen.values[..] {
            [(_, value), ..] if seen.distinct == 1 => t.number(seen.width, value),
            _ => (over.registers.iter().find_map(|&own| expressing.alike(own)))
                .or_else(|| expressing.joined(&over.registers).into_iter().find(|&own| t.width(own) == seen.width))
                .or_else(|| expressing.computed())
                .or_else(|| expressing.decoded().first().copied())?,
        };
        Some(Pair { specification, implementation: register })
    }

    /// Whether `witness` plainly accounts for all the state of both sides, so that its failure lies in the logic.
    pub fn is_complete(&self, witness: &Witness) -> bool {
        let encoded = self.systems.specification.terms.variables(self.encodings.iter().map(|pair| pair.specification));
        witness.registers.iter().all(|pair| self.is_register(pair.implementation))
            && witness.registers.len() + witness.views.len() + encoded.len() >= self.candidates.len()
            && self.unexplained(witness).all(|own| self.encodings.iter().any(|pair| pair.implementation == own))
    }

    /// Gives up what is most likely to have caused `broken`. False if there is nothing to give up.
    pub fn revise(&mut self, witness: &Witness, broken: &Broken) -> bool {
        let system = self.systems.specification;
        let (own, root) = match broken {
            &Broken::Invariant(invariant) => {
                self.refused.push(invariant);
                return true;
            }
            Broken::View(view) => return self.unviewed.insert(view.memory),
            Broken::Register(pair) => {
                let state = system.states.iter().find(|state| state.variable == pair.specification);
                (Some(*pair), state.and_then(|state| state.next))
            }
            Broken::Output(name) => (None, system.outputs.get(name).copied()),
            Broken::IllFormed | Broken::Undecided => return false,
        };
        // A wrong choice for one register also breaks those that read it.
        let read = system.terms.variables(root);
        let has_choice = |pair: &Pair| self.candidates[&pair.specification].len() > 1;
        let feeding = witness.registers.iter().copied().filter(|pair| read.contains(&pair.specification));
        let unsure = own.into_iter().chain(feeding.filter(|pair| self.is_unsure(*pair))).find(has_choice);
        let Some(pair) = unsure.or(own.filter(|_| self.effort == Effort::Configured)) else { return false };
        self.candidates[&pair.specification].retain(|&candidate| candidate != pair.implementation);
        self.unviewed.insert(pair.specification);
        true
    }

    /// Whether `term` is a register, its inverse or a slice of it.
    fn is_register(&self, term: Term) -> bool {
        self.systems.implementation.terms.cone([term]).len() <= 2
    }

    /// Whether anything but a register that was seen to be the only one of its kind is behind `pair`.
    fn is_unsure(&self, pair: Pair) -> bool {
        let registers = self.candidates[&pair.specification].iter().filter(|&&own| self.is_register(own));
        !self.is_register(pair.implementation) || registers.count() > 1
    }
}
