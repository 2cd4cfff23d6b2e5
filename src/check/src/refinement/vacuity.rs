//! Whether the earlier function computes nothing, so that any later one would pass.
//!
//! That is so if its behaviour is undefined wherever it would compute anything, or if all its results are poison. Unrolled runs
//! show both exactly. The models of loops show them where they hold whatever the data is.

use cgra_tv_ir::error::Place;
use cgra_tv_ir::program::Side::Earlier;
use cgra_tv_ir::program::{AccessId, UnrollLimits};
use cgra_tv_ir::term::{Copier, Op, Term, Terms};
use cgra_tv_solve::{Claim, Outcome, Prover};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Pair;
use super::loops::{Load, Model, Models, Source};
use super::runs::Runs;
use crate::{Cause, Verdict};

pub const SOME_POISON: &str = "a result is always poison, so any value passes";

/// How many ops are unrolled only to see whether a proof is vacuous.
const BRIEF_STEPS: usize = 2000;
/// How many iterations are followed, in turn, to find one run that computes something.
const BOUNDS: [usize; 3] = [2, 8, 32];

pub fn is_vacuous(verdict: &Verdict) -> bool {
    verdict.undecided().is_some_and(|undecided| matches!(undecided.cause, Cause::Vacuous | Cause::Undefined))
}

pub fn always_undefined(place: &Place) -> Verdict {
    let reason =
        "the earlier function's behaviour is always undefined where it computes anything, so a proof would say nothing";
    Verdict::unknown_because(Cause::Undefined, reason.into()).at(place.clone())
}

pub fn never_returns(place: &Place) -> Verdict {
    let reason = "no run of the earlier function that is defined gets to its return, so a proof would say nothing";
    Verdict::unknown_because(Cause::Undefined, reason.into()).at(place.clone())
}

pub fn always_poison(place: &Place) -> Verdict {
    let reason = "every result of the earlier function is always poison, so a proof would say nothing";
    Verdict::unknown_because(Cause::Vacuous, reason.into()).at(place.clone())
}

/// Whether the bit is proved to be 1.
pub fn is_always(prover: &Prover, t: &Terms, bit: Term) -> bool {
    bit != t.truth(false)
        && !is_clear_for_small_words(prover, t, bit)
        && prover.prove(t, &[Claim::always(t, t.not(bit), t.truth(false))]).is_proved()
}

/// Products of wide words hide such a case from a solver.
fn is_clear_for_small_words(prover: &Prover, t: &Terms, bit: Term) -> bool {
    let (cone, mut small) = (t.cone([bit]), Copier::new(t, t));
    let is_product =
        |&term: &Term| t.op(term) == Op::Mul && t.width(term) >= 64 && !t.is_constant(t.node(term).operands()[1]);
    if !cone.iter().any(is_product) {
        return false;
    }
    for &word in cone.iter().filter(|&&term| t.is_variable(term) && t.width(term) > 32) {
        // Sizes and strides have fewer bits than an index.
        let width = t.width(word);
        small.bind(word, if width < 64 { t.number(width, 16) } else { t.zext(t.variable(1), width) });
    }
    let claims = [Claim::always(t, small.copy(bit), t.truth(true))];
    matches!(prover.unrecorded().within(prover.timeout() / 8).prove_cases(t, &claims), Outcome::Refuted { .. })
}

impl Pair<'_> {
    /// The *unknown* that the earlier function gets against itself, if that is vacuous.
    pub(super) fn vacuity(&self) -> Option<Verdict> {
        let alone = self.functions.earlier_alone();
        let (verdict, _) = Pair::new(&self.query.only_to_prove(), &*alone).apart().ok()?;
        is_vacuous(&verdict).then_some(verdict)
    }

    /// The models of loops do not follow values through memory, so they miss some vacuous proofs that a short run shows.
    pub(super) fn unless_briefly_vacuous(&self, verdict: Verdict) -> Verdict {
        if !verdict.is_proved() {
            return verdict;
        }
        let alone = self.functions.earlier_alone();
        let mut pair = Pair::new(&self.query.only_to_prove(), &*alone).with_share_of_time(32);
        pair.query.prover = pair.query.prover.unrecorded();
        pair.unrolled_once(BRIEF_STEPS).filter(is_vacuous).unwrap_or(verdict)
    }

    /// A relation need not show that the earlier function goes wrong in some iteration of every run. So `proof` is taken back
    /// if there are short runs, and none of them computes anything.
    pub(super) fn unless_vacuous_when_short(&self, proof: Verdict) -> Verdict {
        let alone = self.functions.earlier_alone();
        let pair = Pair::new(&self.query.only_to_prove(), &*alone).with_share_of_time(16);
        let (prover, mut vacuous) = (&pair.query.prover.unrecorded(), None);
        for bound in BOUNDS {
            let (t, limits) =
                (&Terms::default(), UnrollLimits { bound, max_steps: 4 * BRIEF_STEPS, deadline: prover.deadline() });
            let Ok(interface) = &pair.interface(t) else { break };
            let Ok(runs) = Runs::new(&pair, t, interface, limits) else { break };
            let waived = pair.waived_arguments(t, interface).when;
            let is_left_out = t.or(waived, runs.exceeds);
            let verdict = runs.unless_vacuous(proof.clone(), prover, is_left_out);
            if !is_vacuous(&verdict) {
                return proof;
            } else if runs.exceeds == t.truth(false) || is_always(prover, t, t.or(waived, runs.undefined)) {
                return verdict;
            } else if !is_always(prover, t, is_left_out) {
                vacuous = Some(verdict);
            }
        }
        vacuous.unwrap_or(proof)
    }
}

impl Runs<'_> {
    /// `proof`, unless it is vacuous where the bit `waived` is 0.
    pub fn unless_vacuous(&self, proof: Verdict, prover: &Prover, waived: Term) -> Verdict {
        let (t, earlier, never) = (self.t, &self.sides[Earlier], self.t.truth(false));
        let is_excused = t.or(self.undefined, waived);
        let is_always_excused_or = |bit: Term| bit != never && is_always(prover, t, t.or(is_excused, bit));
        // A function that returns nothing is idle on the runs on which it writes nothing, if it writes on others.
        let may_idle = earlier.finish.words.is_empty() && !earlier.writes.is_empty();
        let is_idle = t.and(t.truth(may_idle), t.not(t.any(earlier.writes.values().copied())));
        if is_always(prover, t, is_excused) || self.undefined != never && is_always_excused_or(is_idle) {
            let certain = earlier.hazards.iter().find(|&&(hazard, _)| hazard == t.truth(true));
            return always_undefined(
                certain.or(earlier.hazards.first()).map_or(&earlier.finish.place, |(_, place)| place),
            );
        } else if is_always_excused_or(self.poisons.iter().copied().reduce(|a, b| t.and(a, b)).unwrap_or(never)) {
            return always_poison(&earlier.finish.place);
        }
        let poisons = earlier.finish.words.iter().map(|word| word.signal.poison);
        let poisons = poisons.filter(|&poison| poison != never).unique().collect_vec();
        let notes = [
            (self.undefined != never || !poisons.is_empty())
                .then_some("a result may be anything where the source has poison or undefined behaviour"),
            poisons.iter().any(|&poison| is_always(prover, t, poison)).then_some(SOME_POISON),
        ];
        proof.with_notes(notes.into_iter().flatten().map(String::from))
    }
}

/// A set of stores that write only poison.
struct Poisoned<'a> {
    model: &'a Model,
    stores: FxHashSet<AccessId>,
}

impl Poisoned<'_> {
    fn contains(&self, source: Source) -> bool {
        match source {
            Source::First(memory) => self.model.memories[memory].shared().is_none(),
            Source::Store(store) => self.stores.contains(&store),
        }
    }

    fn feeds(&self, load: &Load) -> bool {
        load.sources.iter().all(|&(source, _)| self.contains(source))
    }
}

impl Models<'_> {
    /// Whether some result is always poison. It fails with the *unknown* of a vacuous proof.
    pub(super) fn has_poison_result(&self, prover: &Prover) -> Result<bool, Verdict> {
        let (model, finish) = (&self.sides[Earlier], &self.finishes[Earlier]);
        let poisoned = self.poisoned(prover);
        let written = |loads: &[AccessId]| {
            let sources = loads.iter().flat_map(|load| &model.loads[load].sources).map(|&(source, _)| source);
            sources.filter(|source| source.store().is_some()).collect_vec()
        };
        let is_left_idle = self.has_undefined_writes && written(&model.outputs).is_empty();
        if is_left_idle || self.is_always(prover, self.unavoidable(&poisoned)) {
            return Err(always_undefined(&finish.place));
        }
        let results = written(&model.results);
        let poisons = results.iter().filter(|&&source| poisoned.contains(source)).count();
        let has_results = !results.is_empty() || !finish.buffers.is_empty();
        if has_results && poisons == results.len() { Err(always_poison(&finish.place)) } else { Ok(poisons > 0) }
    }

    fn is_always(&self, prover: &Prover, bit: Term) -> bool {
        let claim = || Claim { before: bit, after: self.t.truth(true), when: self.t.not(self.waived) };
        self.t.as_number(bit).map_or_else(|| prover.prove(self.t, &[claim()]).is_proved(), |value| value == 1)
    }

    /// The greatest set of stores that write poison if they all do.
    fn poisoned(&self, prover: &Prover) -> Poisoned<'_> {
        let (t, model) = (self.t, &self.sides[Earlier]);
        let mut poisoned = Poisoned { model, stores: model.stores.keys().copied().collect() };
        loop {
            let count = poisoned.stores.len();
            for (number, store) in &model.stores {
                let mut copier = Copier::new(t, t);
                for load in store.loads.iter().map(|(load, _)| &model.loads[load]) {
                    copier.bind(load.signal.poison, t.truth(poisoned.feeds(load)));
                }
                if poisoned.stores.contains(number) && !self.is_always(prover, copier.copy(store.effect.signal.poison))
                {
                    poisoned.stores.remove(number);
                }
            }
            if poisoned.stores.len() == count {
                return poisoned;
            }
        }
    }

    /// The bit that is 1 where a hazard strikes that every run gets to, with the loads that are known filled in.
    fn unavoidable(&self, poisoned: &Poisoned) -> Term {
        let (t, model, mut copier) = (self.t, &self.sides[Earlier], Copier::new(self.t, self.t));
        let certain = model.loads.values().filter(|load| poisoned.feeds(load)).map(|load| load.signal.poison);
        certain.chain(model.uninitialised.iter().copied()).for_each(|poison| copier.bind(poison, t.truth(true)));
        let constant = |source: Source| {
            Some(model.stores[&source.store()?].effect.signal.value).filter(|&word| t.is_constant(word))
        };
        for load in model.loads.values() {
            if let Ok(Some(word)) = load.sources.iter().map(|&(source, _)| constant(source)).all_equal_value() {
                copier.bind(load.signal.value, word);
            }
        }
        t.any(model.unavoidable.iter().map(|&hazard| copier.copy(hazard)))
    }
}
