//! Which signal of the implementation stands for which of the specification, even where it is wrong now and then.

use cgra_tv_check::correspondence::{Effort, Invariant, Pair, Systems, Witness};
use cgra_tv_ir::term::{Term, mask};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::express::Expressing;
use super::names;
use super::pairing::{Pairing, likeness};
use super::samples::{Samples, Seen};

/// Two signals are taken for one if they agree in this share of the samples in which either is not 0.
const MIN_AGREEMENT: f64 = 0.4;

pub struct Counterpart {
    pub pair: Pair,
    /// In the implementation.
    pub name: String,
}

/// The registers come first, and then the wires, in the specification's order.
pub fn counterparts(systems: Systems) -> Vec<Counterpart> {
    let Systems { specification, implementation } = systems;
    let samples = (!names::explain_registers(systems)).then(|| Samples::new(systems)).flatten();
    let mut found = Vec::new();
    if let Some(samples) = &samples {
        let pairing = Pairing::new(systems, samples, Effort::General);
        let witness = pairing.witness();
        let matcher = Matcher::new(systems, samples, &witness);
        found = matcher.registers(&witness, pairing.unexplained(&witness).collect());
        found.extend(matcher.wires(&found, true));
    } else {
        let named = names::named_wires(systems).map(|(name, pair)| Counterpart { pair, name: name.clone() });
        found.extend(names::registers(systems).into_iter().map(|pair| named_register(systems, pair)).chain(named));
    }
    let is_word = |Counterpart { pair, .. }: &Counterpart| {
        specification.terms.node(pair.specification).is_narrow()
            && implementation.terms.node(pair.implementation).is_narrow()
    };
    let is_memory = |own: &Counterpart| specification.terms.node(own.pair.specification).index_width > 0;
    let found = found.into_iter().filter(|own| is_word(own) || is_memory(own));
    found.unique_by(|own| (own.pair.specification, own.pair.implementation)).collect()
}

/// Candidates for cut points, from the inputs up.
pub(super) fn equal_wires(systems: Systems, samples: &Samples, witness: &Witness) -> Vec<Pair> {
    let pairs = Matcher::new(systems, samples, witness).wires(&[], false).into_iter().map(|own| own.pair);
    pairs.filter(|pair| !systems.specification.terms.is_variable(pair.specification)).sorted().dedup().collect()
}

fn named_register(Systems { implementation, .. }: Systems, pair: Pair) -> Counterpart {
    let read = implementation.terms.variables([pair.implementation]);
    let state = implementation.states.iter().find(|state| read.contains(&state.variable));
    Counterpart { pair, name: state.map(|state| state.name.clone()).unwrap_or_default() }
}

/// The path of its instance, with the last dot, and its own name.
fn split(name: &str) -> (&str, &str) {
    name.split_at(name.rfind('.').map_or(0, |dot| dot + 1))
}

fn agreement(seen: &Seen, value: impl Fn(usize) -> u64) -> f64 {
    let telling = seen.values.iter().map(|&(sample, own)| (own, value(sample))).filter(|&values| values != (0, 0));
    let (equal, all) = telling.fold((0, 0), |(equal, all), (own, other)| (equal + u32::from(own == other), all + 1));
    f64::from(equal) / f64::from(all.max(1))
}

struct Matcher<'a> {
    systems: Systems<'a>,
    samples: &'a Samples<'a>,
    /// For an instance of the specification, those of the implementation that hold its registers.
    instances: FxHashMap<&'a str, Vec<String>>,
}

impl<'a> Matcher<'a> {
    fn new(systems: Systems<'a>, samples: &'a Samples, witness: &Witness) -> Self {
        let homes = systems.specification.states.iter().filter_map(|state| {
            let pair = pairs_of(witness).find(|pair| {
                pair.specification == state.variable
                    || systems.specification.terms.variables([pair.specification]) == [state.variable]
            })?;
            Some((split(&state.name).0, split(&named_register(systems, pair).name).0.to_string()))
        });
        Self { systems, samples, instances: homes.unique().into_group_map().into_iter().collect() }
    }

    /// The signal that has the same name within its instance.
    fn namesake(&self, name: &str) -> Option<(&'a String, &'a Term)> {
        let ((path, local), signals) = (split(name), &self.systems.implementation.signals);
        let homes = self.instances.get(path).into_iter().flatten().map(|home| format!("{home}{local}"));
        homes.chain([name.into()]).find_map(|name| signals.get_key_value(&name))
    }

    /// `left` are the registers of the implementation that `witness` has in no pair.
    fn registers(&self, witness: &Witness, mut left: Vec<Term>) -> Vec<Counterpart> {
        let (specification, theirs) = (self.systems.specification, &self.samples.implementation);
        let (ours, t) = (&specification.terms, &theirs.system.terms);
        let mut pairs = pairs_of(witness).filter(|pair| !ours.is_constant(pair.specification)).collect_vec();
        for state in specification.states.iter().filter(|state| ours.node(state.variable).is_narrow()) {
            let seen = self.samples.defined(state.variable);
            let is_paired = pairs.iter().any(|pair| ours.variables([pair.specification]).contains(&state.variable));
            // One that is merely too narrow would pass for another code.
            let is_cut_short = |own: &Term| {
                let low_bits = mask(t.width(*own));
                seen.values.iter().all(|&(sample, value)| theirs.values[own][sample] == value & low_bits)
            };
            let namesake =
                self.namesake(&state.name).map(|(_, &own)| own).filter(|own| theirs.values.contains_key(own));
            let nearest = || {
                let peers = left.iter().filter(|own| theirs.values.contains_key(*own) && t.width(**own) == seen.width);
                let scored = peers.cartesian_product([0, mask(seen.width)]).map(|(&own, flipped)| {
                    (agreement(&seen, |sample| theirs.values[&own][sample] ^ flipped), own, flipped)
                });
                let (score, own, flipped) = scored.max_by(|one, other| one.0.total_cmp(&other.0))?;
                (score >= MIN_AGREEMENT).then(|| if flipped == 0 { own } else { t.not(own) })
            };
            let partner = if is_paired { namesake.filter(is_cut_short) } else { namesake.or_else(nearest) };
            if let Some(implementation) = partner {
                let read = t.variables([implementation]);
                left.retain(|own| !read.contains(own));
                pairs.retain(|pair| pair.implementation != implementation || ours.is_variable(pair.specification));
                pairs.push(Pair { specification: state.variable, implementation });
            }
        }
        pairs.into_iter().map(|pair| named_register(self.systems, pair)).collect()
    }

    /// By name, or else by equal values, or, if `is_lenient`, by mostly equal ones.
    fn wires(&self, registers: &[Counterpart], is_lenient: bool) -> Vec<Counterpart> {
        let (ours, theirs) = (&self.samples.specification, &self.samples.implementation);
        let t = &theirs.system.terms;
        let others = theirs
            .system
            .signals
            .iter()
            .filter(|(_, term)| theirs.values.contains_key(*term) && !t.is_constant(**term));
        let others = others.map(|(name, &term)| (name, term, &theirs.values[&term])).collect_vec();
        let (mut found, mut unmatched) = (Vec::new(), Vec::new());
        for (position, (name, &wire)) in
            ours.system.signals.iter().enumerate().filter(|(_, own)| ours.values.contains_key(own.1))
        {
            let seen = self.samples.defined(wire);
            let is_recoded = |term: Term| {
                let is_register = ours.system.terms.is_variable(wire)
                    && registers.iter().any(|own| t.variables([own.pair.implementation]) == [term]);
                let alike = Expressing { seen: &seen, over: theirs }.alike(term);
                alike.map_or(is_register, |alike| alike != term && seen.distinct > 1)
            };
            let peers = others.iter().filter(|(_, term, _)| seen.distinct > 1 && t.width(*term) == seen.width);
            let equal = || peers.filter(|own| seen.is(|sample| own.2[sample])).max_by_key(|own| likeness(name, own.0));
            let namesake = self.namesake(name).map(|(name, &term)| (name, term)).filter(|own| !is_recoded(own.1));
            match namesake.or_else(|| equal().map(|&(name, term, _)| (name, term))) {
                Some((name, term)) => found.push((position, wire, name, term)),
                None if is_lenient && !ours.system.terms.is_variable(wire) => unmatched.push((position, wire, seen)),
                None => {}
            }
        }
        let mut taken: FxHashSet<Term> = found.iter().map(|own| own.3).collect();
        let mut placed: FxHashSet<Term> = found.iter().map(|own| own.1).collect();
        let left = others.iter().filter(|own| !taken.contains(&own.1)).unique_by(|own| own.1).collect_vec();
        let scored = unmatched.iter().unique_by(|own| own.1).cartesian_product(left).filter_map(
            |((position, wire, seen), &(name, term, values))| {
                let score = (t.width(term) == seen.width).then(|| agreement(seen, |sample| values[sample]))?;
                (score >= MIN_AGREEMENT).then_some((score, (*position, *wire, name, term)))
            },
        );
        for (_, own) in scored.sorted_by(|one, other| other.0.total_cmp(&one.0)) {
            if !placed.contains(&own.1) && taken.insert(own.3) {
                placed.insert(own.1);
                found.push(own);
            }
        }
        let counterpart = |(_, specification, name, implementation): (usize, Term, &String, Term)| Counterpart {
            pair: Pair { specification, implementation },
            name: name.clone(),
        };
        found.into_iter().sorted_by_key(|own| own.0).map(counterpart).collect()
    }
}

fn pairs_of(witness: &Witness) -> impl Iterator<Item = Pair> {
    let equal =
        witness.invariants.iter().filter_map(|own| if let Invariant::Equal(pair) = own { Some(*pair) } else { None });
    witness.registers.iter().copied().chain(equal)
}
