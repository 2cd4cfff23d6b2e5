//! The induction: for each pair of stores, the pairs of instances that must write the same, until nothing is added.
//!
//! A goal is shown from goals whose instances ran earlier, so assuming them all is sound. The set of a recurrence would
//! grow by one iteration at a time, and is widened to its affine hull. The witness says which loads to pair and which to
//! replace by the stores that they read. Every such step covers all instances, so it can only make a goal fail.

use std::collections::BTreeMap;
use std::time::Duration;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::Side::{Earlier, Later};
use cgra_tv_ir::program::{AccessId, HazardId};
use cgra_tv_ir::term::recurse;
use cgra_tv_solve::Prover;
use cgra_tv_solve::presburger::isl::{Map, Set};
use itertools::Itertools;

use super::model::{Source, Store};
use super::{Leaf, Models, Pairing, State, dimensions, projection, unmatched};
use crate::refinement::Witness;
use crate::{Obligation, Proof, Proved};

/// How often the induction starts again without a pair of loads that led to a failure.
const MAX_ATTEMPTS: usize = 6;
/// How many stores are opened for one goal, and how many steps may be guesses.
const MAX_OPENED: usize = 400;
const MAX_GUESSES: usize = 40;

/// The loads of two leaves that were paired.
pub type Loads = [Option<AccessId>; 2];

/// How to go on with a state whose effects are not shown to agree.
#[derive(Clone, Copy)]
pub enum Step {
    /// Replaces the leaf at this position by what each of its sources writes.
    Open { leaf: usize, is_guess: bool },
    /// Takes both values of the one-bit index at this position in turn.
    Split { index: usize },
}

struct Goal {
    pairs: Set,
    /// Those that are not yet shown.
    open: Option<Set>,
    width: u32,
    /// The loads that added to it last, unless the outputs did.
    origin: Option<Loads>,
}

enum Ending {
    Shown(Proved),
    /// With the origin of the goal that failed.
    Failed(Option<Loads>),
}

struct Induction<'a> {
    models: &'a Models<'a>,
    witness: &'a dyn Witness,
    failed: &'a [Loads],
    proof: Proof,
    /// The time for one pairing.
    patience: Duration,
    may_load_poison: bool,
    goals: BTreeMap<[Source; 2], Goal>,
    /// For each hazard of the later program, the iterations in which it is shown to strike only with one of the earlier.
    covered: BTreeMap<HazardId, Set>,
}

/// That the later program's outputs refine the earlier one's, and that data makes it no less defined. `premises` is what
/// was shown of the indices.
pub fn prove(models: &Models, premises: &Proved, witness: &dyn Witness, prover: &Prover) -> Result<Proved> {
    let (patience, may_load_poison) = (prover.timeout() / 4, models.sides[Earlier].may_load_poison(models.t));
    let mut failed = Vec::new();
    loop {
        let (proof, goals, covered) = (Proof::new(prover), BTreeMap::new(), BTreeMap::new());
        proof.include(premises);
        match (Induction { models, witness, failed: &failed, proof, patience, may_load_poison, goals, covered })
            .run()?
        {
            Ending::Shown(proved) => return Ok(proved),
            Ending::Failed(Some(origin)) if failed.len() + 1 < MAX_ATTEMPTS => failed.push(origin),
            Ending::Failed(_) => return unmatched("two stores are not shown to write the same"),
        }
    }
}

/// The pairs of instances of two stores that keep every equation that all of `pairs` keep.
fn widened(pairs: &Set, old: &Store, new: &Store) -> Set {
    let both = old.depth + new.depth;
    let with_any_old = Map::parse(&format!("{{ [{}] -> [{}] }}", dimensions(old.depth..both), dimensions(0..both)));
    pairs.affine_hull().and(&old.domain.with_dimensions(new.depth)).and(&new.domain.apply(&with_any_old)).simplified()
}

impl Induction<'_> {
    fn run(mut self) -> Result<Ending> {
        let (models, once) = (self.models, Set::parse("{ [] }").with_parameters(&self.models.context));
        for (&old, &new) in models.sides[Earlier].outputs.iter().zip(&models.sides[Later].outputs) {
            let [old, new] =
                [(Earlier, old), (Later, new)].map(|(side, load)| models.leaf(side, load, &projection(0, 0..0), 0));
            self.require(&once, [&old, &new], None)?;
        }
        while let Some((&sources, goal)) = self.goals.iter_mut().rfind(|(_, goal)| goal.open.is_some()) {
            let (pairs, origin, width) = (goal.open.take().expect("it is open"), goal.origin, goal.width);
            log::debug!("goal {sources:?}: {pairs}");
            if !self.show(State::new(models, sources, pairs, width), 0)? {
                return Ok(Ending::Failed(origin));
            }
        }
        for (hazard, exposure) in &models.sides[Later].hazards {
            let name = "data makes the later function undefined only where it does the earlier";
            let is_covered = |covered| self.proof.discharge(Obligation::subset(name, &exposure.iterations, covered));
            if !self.covered.get(hazard).map_or(Ok(false), is_covered)? {
                return unmatched("an op that no result depends on may have undefined behaviour");
            }
        }
        self.proof.conclude().map(Ending::Shown)
    }

    /// Adds the goals that make the later leaf read what the earlier does, at all of `pairs`.
    fn require(&mut self, pairs: &Set, [old, new]: [&Leaf; 2], origin: Option<Loads>) -> Result<()> {
        let ([earlier, later], instances) = (&self.models.sides, pairs.with_dimensions(old.open.len()));
        for ((first, from), (second, to)) in old.sources.iter().cartesian_product(&new.sources) {
            let (sources, wanted) = ([*first, *second], instances.apply(&from.beside(to)).simplified());
            // Anything refines poison.
            if matches!(*first, Source::First(memory) if earlier.memories[memory].shared().is_none())
                || wanted.is_empty()?
            {
                continue;
            }
            let Some(goal) = self.goals.get_mut(&sources) else {
                let width = self.models.t.width(old.signal.value);
                self.goals.insert(sources, Goal { pairs: wanted.clone(), open: Some(wanted), width, origin });
                continue;
            };
            if wanted.is_inside(&goal.pairs)? {
                continue;
            }
            (goal.pairs, goal.origin) = (goal.pairs.or(&wanted).simplified(), origin);
            goal.open = Some(match sources {
                [Source::Store(a), Source::Store(b)] if earlier.is_recurrent(*first) && later.is_recurrent(*second) => {
                    goal.pairs = widened(&goal.pairs, &earlier.stores[&a], &later.stores[&b]);
                    goal.pairs.clone()
                }
                _ => goal.open.as_ref().map_or(wanted.clone(), |open| open.or(&wanted).simplified()),
            });
        }
        Ok(())
    }

    fn show_part(
        &mut self,
        state: &State,
        part: &Set,
        guesses: usize,
        change: impl FnOnce(&mut State),
    ) -> Result<bool> {
        let Some(mut state) = state.restricted(part)? else { return Ok(true) };
        change(&mut state);
        recurse(|| self.show(state, guesses))
    }

    /// Whether the later effect refines the earlier at all pairs of the state, given the goals that this adds.
    fn show(&mut self, mut state: State, guesses: usize) -> Result<bool> {
        let (models, t) = (self.models, self.models.t);
        state.relate_indices(t);
        state.drop_unused(t);
        for at in 0..state.leaves.len() {
            let Some(runs) = state.leaves[at].runs.take() else { continue };
            if !state.pairs.is_inside(&runs)? {
                // Where a load does not run, its variables stand for anything.
                let forget = |state: &mut State| drop(state.leaves.remove(at));
                return Ok(self.show_part(&state, &runs, guesses, |_| ())?
                    && self.show_part(&state, &state.pairs.without(&runs), guesses, forget)?);
            }
        }
        state.classify(models)?;
        let pairings = self.witness.pairings(models, &state, self.failed);
        for pairing in &pairings {
            let prover = self.proof.prover().within(self.patience);
            if let Some(lemma) = state.prove_under(pairing, models, self.may_load_poison, &prover) {
                self.proof.include(&lemma);
                return self.accept(&state, pairing).map(|()| true);
            }
        }
        let step = self.witness.step(models, &state, &pairings);
        let guesses = guesses + usize::from(!matches!(step, Some(Step::Open { is_guess: false, .. })));
        match step.filter(|_| guesses <= MAX_GUESSES && state.age <= MAX_OPENED) {
            Some(Step::Open { leaf, .. }) if state.leaves.get(leaf).is_some_and(Leaf::can_open) => {
                self.show_opened(&state, leaf, guesses)
            }
            Some(Step::Split { index }) if let Some(test) = state.indices.get(index) => {
                let clear = test.value.onto(&Set::parse("{ [0] }")).domain();
                Ok(self.show_part(&state, &clear, guesses, |_| ())?
                    && self.show_part(&state, &state.pairs.without(&clear), guesses, |_| ())?)
            }
            _ => Ok(false),
        }
    }

    /// One case for each source of the leaf at `at`. It runs at all pairs, so they cover them all.
    fn show_opened(&mut self, state: &State, at: usize, guesses: usize) -> Result<bool> {
        let models = self.models;
        for (source, instance) in &state.leaves[at].sources {
            let open = |state: &mut State| match *source {
                Source::First(_) => state.leaves[at].sources.retain(|(other, _)| other == source),
                Source::Store(store) => {
                    let Leaf { side, signal, .. } = state.leaves.remove(at);
                    state.open(models, side, signal, store, instance);
                }
            };
            if !self.show_part(state, &instance.domain(), guesses, open)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Makes goals of what a proof under `pairing` assumed, and notes the hazards that it covered.
    fn accept(&mut self, state: &State, pairing: &Pairing) -> Result<()> {
        for leaves in pairing.iter().map(|pair| pair.map(|at| &state.leaves[at])) {
            // Two first contents are paired only where they are one cell of one argument.
            if !leaves.iter().all(|leaf| leaf.is_first()) {
                self.require(&state.pairs, leaves, Some(leaves.map(|leaf| leaf.load)))?;
            }
        }
        let later = &self.models.sides[Later];
        for (store, at) in state.opened.iter().map(|(store, at)| (&later.stores[store], at)) {
            for &hazard in &store.hazards {
                let shown = state.pairs.apply(at).apply(&projection(store.depth, 0..later.hazards[&hazard].depth));
                let covered =
                    self.covered.get(&hazard).map_or(shown.clone(), |covered| covered.or(&shown).simplified());
                self.covered.insert(hazard, covered);
            }
        }
        Ok(())
    }
}
