//! The induction: for each pair of stores, the pairs of instances that must write the same, until nothing is added.
//!
//! A goal is shown from goals whose instances ran earlier, so assuming them all is sound. The set of a recurrence would
//! grow by one iteration at a time, and is widened to its affine hull. The witness says which loads to pair and which to
//! replace by the stores that they read. Every such step covers all instances, so it can only make a goal fail.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::Side::{Earlier, Later};
use cgra_tv_ir::program::{AccessId, HazardId, Side};
use cgra_tv_ir::term::recurse;
use cgra_tv_solve::Prover;
use cgra_tv_solve::presburger::isl::{Map, Set};
use itertools::Itertools;

use super::groupings::Groupings;
use super::model::{Source, Store};
use super::state::Writer;
use super::{Guide, Leaf, Loads, Models, Pairing, State, Step, dimensions, projection, unmatched};
use crate::{Obligation, Proof, Proved};

/// How often the induction starts again without a pair of loads that led to a failure.
const MAX_ATTEMPTS: usize = 6;
/// How many stores are opened for one goal, and how many steps may be guesses.
const MAX_OPENED: usize = 400;
const MAX_GUESSES: usize = 40;
/// How many may be guesses before reductions are taken to have changed their order.
const FEW_GUESSES: usize = 1;

#[derive(Clone)]
struct Goal {
    pairs: Set,
    /// Those that are not yet shown.
    open: Option<Set>,
    width: u32,
    /// The loads that added to it last, unless the outputs did.
    origin: Option<Loads>,
}

enum Ending {
    Shown,
    /// With the origin of the goal that failed.
    Failed(Option<Loads>),
}

struct Induction<'a> {
    models: &'a Models<'a>,
    witness: &'a dyn Guide,
    failed: &'a [Loads],
    proof: Proof,
    /// The time for one pairing.
    patience: Duration,
    effort: Effort,
    may_load_poison: bool,
    progress: Progress,
    /// The pairs of stores for which no reordering was found.
    in_order: BTreeSet<[AccessId; 2]>,
    /// Whether a goal was widened to an invariant of the witness.
    has_leapt: bool,
}

#[derive(Clone, Default)]
struct Progress {
    goals: BTreeMap<[Writer; 2], Goal>,
    /// For each hazard of the later program, the iterations in which it is shown to strike only with one of the earlier.
    covered: BTreeMap<HazardId, Set>,
    groupings: Groupings,
}

/// How hard the induction tries.
#[derive(Clone, Copy)]
struct Effort {
    attempts: usize,
    guesses: usize,
    /// Whether the first attempt takes the witness's invariants.
    leaps: bool,
}

/// That the later program's outputs refine the earlier one's, and that data makes it no less defined. `premises` is what
/// was shown of the indices.
pub fn prove(models: &Models, premises: &Proved, witness: &dyn Guide, prover: &Prover) -> Result<Proved> {
    let attempt = |models: &Models, prover: &Prover, mut effort: Effort| {
        let (patience, may_load_poison) = (prover.timeout() / 4, models.sides[Earlier].may_load_poison(models.t));
        let mut failures = Vec::new();
        loop {
            let (proof, failed, (progress, in_order, has_leapt)) =
                (Proof::new(prover), &failures[..], Default::default());
            proof.include(premises);
            let mut induction = Induction {
                models,
                witness,
                failed,
                proof,
                patience,
                effort,
                may_load_poison,
                progress,
                in_order,
                has_leapt,
            };
            match prover.using_isl(|| induction.run())? {
                Ending::Shown => return induction.proof.conclude(),
                Ending::Failed(_) if induction.has_leapt && effort.attempts > 1 => effort.leaps = false,
                Ending::Failed(Some(origin)) if failures.len() + 1 < effort.attempts => failures.push(origin),
                Ending::Failed(_) => return unmatched("two stores are not shown to write the same"),
            }
        }
    };
    let (combiners, full) =
        (models.combiners(prover), Effort { attempts: MAX_ATTEMPTS, guesses: MAX_GUESSES, leaps: true });
    if !combiners.is_empty() {
        let half = || prover.share(2);
        let reordered = |_| attempt(&models.with_folds(&combiners, prover)?, &half(), Effort { leaps: false, ..full });
        if let Ok(proved) =
            attempt(models, &half(), Effort { attempts: 1, guesses: FEW_GUESSES, ..full }).or_else(reordered)
        {
            return Ok(proved);
        }
    }
    attempt(models, prover, full)
}

/// The pairs of instances of two stores that keep every equation that all of `pairs` keep.
fn widened(pairs: &Set, old: &Store, new: &Store) -> Set {
    let both = old.depth + new.depth;
    let with_any_old = Map::parse(&format!("{{ [{}] -> [{}] }}", dimensions(old.depth..both), dimensions(0..both)));
    pairs.affine_hull().and(&old.domain.with_dimensions(new.depth)).and(&new.domain.apply(&with_any_old)).simplified()
}

impl Induction<'_> {
    fn run(&mut self) -> Result<Ending> {
        let (models, once) = (self.models, Set::parse("{ [] }").with_parameters(&self.models.context));
        for (&old, &new) in models.sides[Earlier].outputs.iter().zip(&models.sides[Later].outputs) {
            let [old, new] =
                [(Earlier, old), (Later, new)].map(|(side, load)| models.leaf(side, load, &projection(0, 0..0), 0));
            self.require(&once, [&old, &new], None)?;
        }
        if let Some(failure) = self.show_goals()? {
            return Ok(failure);
        }
        models.sides[Later].probes.iter().try_for_each(|&probe| self.cover(probe))?;
        if let Some(failure) = self.show_goals()? {
            return Ok(failure);
        }
        for (hazard, exposure) in &models.sides[Later].hazards {
            let name = "data makes the later function undefined only where it does the earlier";
            let is_covered = |covered| self.proof.discharge(Obligation::subset(name, &exposure.iterations, covered));
            if !self.progress.covered.get(hazard).map_or(Ok(false), is_covered)? {
                return unmatched("an op that no result depends on may have undefined behaviour");
            }
        }
        if !self.progress.groupings.are_unique(&self.proof)? {
            return unmatched("a float reduction is grouped in two ways");
        }
        Ok(Ending::Shown)
    }

    /// `None` once no goal is open.
    fn show_goals(&mut self) -> Result<Option<Ending>> {
        while let Some((&writers, goal)) = self.progress.goals.iter_mut().rfind(|(_, goal)| goal.open.is_some()) {
            let (pairs, origin, width) = (goal.open.take().expect("it is open"), goal.origin, goal.width);
            log::debug!("goal {writers:?}: {pairs}");
            if !self.show_reordered(writers, &pairs, width, origin)?
                && !self.show(State::new(self.models, writers, pairs, width), 0)?
            {
                return Ok(Some(Ending::Failed(origin)));
            }
        }
        Ok(None)
    }

    /// Whether both write a reduction of the same terms, given the goals that this adds.
    fn show_reordered(&mut self, writers: [Writer; 2], pairs: &Set, width: u32, origin: Option<Loads>) -> Result<bool> {
        let [Writer::Source(Source::Store(old)), Writer::Source(Source::Store(new))] = writers else {
            return Ok(false);
        };
        let (models, roots) = (self.models, [old, new]);
        if models.sides.iter().all(|model| model.folds.is_empty()) || self.in_order.contains(&roots) {
            return Ok(false);
        }
        let verified = self.witness.reordering(models, roots, pairs).and_then(|reordering| {
            let verified = reordering.verify(models, roots, pairs, self.proof.prover());
            Some((reordering, verified.inspect_err(|error| log::debug!("no reordering: {}", error.message)).ok()?))
        });
        let Some((reordering, reordered)) = verified else {
            self.in_order.insert(roots);
            return Ok(false);
        };
        self.proof.include(&reordered.lemma);
        self.progress.groupings.note_regrouped(models, &reordering, new);
        for (writers, wanted) in reordered.goals {
            self.add_goal(writers, &wanted, width, origin)?;
        }
        Ok(true)
    }

    /// The instances of a probe of the later program at which one of its hazards is not yet covered.
    fn uncovered(&self, probe: AccessId) -> Set {
        let later = &self.models.sides[Later];
        let left = |hazard: &HazardId| {
            let all = &later.hazards[hazard].iterations;
            self.progress.covered.get(hazard).map_or(all.clone(), |covered| all.without(covered))
        };
        let Store { hazards, domain, .. } = &later.stores[&probe];
        hazards.iter().map(left).fold(domain.without(domain), |all, own| all.or(&own)).simplified()
    }

    /// Tries to show that a probe strikes only with one of the earlier program, or never.
    fn cover(&mut self, probe: AccessId) -> Result<()> {
        let (models, instances) = (self.models, self.uncovered(probe));
        if instances.is_empty()? {
            return Ok(());
        }
        let (earlier, depth) = (&models.sides[Earlier], models.sides[Later].stores[&probe].depth);
        let counterparts = self.witness.counterparts(models, probe, &instances).into_iter();
        let counterparts = counterparts.filter(|(other, _)| earlier.probes.contains(other)).map(|(other, pairs)| {
            let Store { depth: before, domain, .. } = &earlier.stores[&other];
            (Writer::Source(Source::Store(other)), *before, pairs.and(&domain.with_dimensions(depth)))
        });
        for (writer, before, pairs) in counterparts.chain([(Writer::Constant(models.t.truth(false)), 0, instances)]) {
            let wanted = self.uncovered(probe).apply(&projection(before + depth, before..before + depth).reversed());
            let (pairs, so_far) = (pairs.and(&wanted).simplified(), self.progress.clone());
            let writers = [writer, Writer::Source(Source::Store(probe))];
            if !pairs.is_empty()? && !self.show(State::new(models, writers, pairs, 1), 0)? {
                self.progress = so_far;
            }
        }
        Ok(())
    }

    /// Adds the goals that make the later leaf read what the earlier does, at all of `pairs`.
    fn require(&mut self, pairs: &Set, [old, new]: [&Leaf; 2], origin: Option<Loads>) -> Result<()> {
        let (earlier, instances) = (&self.models.sides[Earlier], pairs.with_dimensions(old.open.len()));
        for ((first, from), (second, to)) in old.sources.iter().cartesian_product(&new.sources) {
            // Anything refines poison.
            if !matches!(*first, Source::First(memory) if earlier.memories[memory].shared().is_none()) {
                let (writers, width) = ([*first, *second].map(Writer::Source), self.models.t.width(old.signal.value));
                self.add_goal(writers, &instances.apply(&from.beside(to)), width, origin)?;
            }
        }
        Ok(())
    }

    fn add_goal(&mut self, writers: [Writer; 2], wanted: &Set, width: u32, origin: Option<Loads>) -> Result<()> {
        if wanted.is_empty()? {
            return Ok(());
        }
        let models = self.models;
        let recurrent = Side::BOTH.map(|side| match writers[side] {
            Writer::Source(source @ Source::Store(store)) if models.sides[side].is_recurrent(source) => Some(store),
            _ => None,
        });
        let recurrent = recurrent[Earlier].zip(recurrent[Later]).map(<[AccessId; 2]>::from);
        let widened = |pairs: &Set, stores: [AccessId; 2]| {
            widened(pairs, &models.sides[Earlier].stores[&stores[Earlier]], &models.sides[Later].stores[&stores[Later]])
        };
        let Some(goal) = self.progress.goals.get_mut(&writers) else {
            let leap = |stores| Some(widened(&self.witness.invariant(models, stores, wanted)?.or(wanted), stores));
            let invariant = recurrent.filter(|_| self.effort.leaps).and_then(leap);
            self.has_leapt |= invariant.is_some();
            let pairs = invariant.unwrap_or_else(|| wanted.simplified());
            self.progress.goals.insert(writers, Goal { open: Some(pairs.clone()), pairs, width, origin });
            return Ok(());
        };
        if wanted.is_inside(&goal.pairs)? {
            return Ok(());
        }
        goal.origin = origin;
        if let Some(stores) = recurrent {
            goal.pairs = widened(&goal.pairs.or(wanted), stores);
            goal.open = Some(goal.pairs.clone());
        } else {
            goal.pairs = goal.pairs.or(wanted).simplified();
            goal.open = Some(goal.open.as_ref().map_or(wanted.clone(), |open| open.or(wanted)).simplified());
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
        if self.show_paired(&state, &pairings)? {
            return Ok(true);
        }
        let mut step = self.witness.step(models, &state, &pairings);
        if matches!(step, Some(Step::Tabulate)) {
            if state.tabulated(t).map_or(Ok(false), |listed| self.show_paired(&listed, &pairings))? {
                return Ok(true);
            }
            state.was_tabulated = true;
            step = self.witness.step(models, &state, &pairings);
        }
        let guesses = guesses + usize::from(!matches!(step, Some(Step::Open { is_guess: false, .. })));
        match step.filter(|_| guesses <= self.effort.guesses && state.age <= MAX_OPENED) {
            Some(Step::Open { leaf, .. }) if state.leaves.get(leaf).is_some_and(Leaf::can_open) => {
                self.show_opened(&state, leaf, guesses)
            }
            Some(Step::Split { index }) if let Some(test) = state.indices.get(index) => {
                let clear = test.value.onto(&Set::parse("{ [0] }")).domain();
                Ok(self.show_part(&state, &clear, guesses, |_| ())?
                    && self.show_part(&state, &state.pairs.without(&clear), guesses, |_| ())?)
            }
            _ => {
                let leaves = state.leaves.iter().map(|leaf| (leaf.side, leaf.load, leaf.class()));
                let indices =
                    state.indices.iter().map(|index| format!("{:?} {}", index.bounds, state.pairs.apply(&index.value)));
                log::debug!(
                    "not shown, with the leaves {:?} and the indices {}",
                    leaves.format(" "),
                    indices.format(", ")
                );
                Ok(false)
            }
        }
    }

    fn show_paired(&mut self, state: &State, pairings: &[Pairing]) -> Result<bool> {
        for pairing in pairings {
            let prover = self.proof.prover().within(self.patience);
            if let Some(lemma) = state.prove_under(pairing, self.models, self.may_load_poison, &prover) {
                self.proof.include(&lemma);
                return self.accept(state, pairing).map(|()| true);
            }
        }
        Ok(false)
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
        let (later, Progress { covered, groupings, .. }) = (&self.models.sides[Later], &mut self.progress);
        for (side, number, at) in &state.opened {
            if *side == Earlier {
                groupings.note_kept(self.models, *number, || state.pairs.apply(at));
                continue;
            }
            let store = &later.stores[number];
            for &hazard in &store.hazards {
                let shown = state.pairs.apply(at).apply(&projection(store.depth, 0..later.hazards[&hazard].depth));
                covered.entry(hazard).and_modify(|all| *all = all.or(&shown).simplified()).or_insert(shown);
            }
        }
        Ok(())
    }
}
