//! The induction: for each pair of stores, the pairs of instances that must write the same, until nothing is added.
//!
//! A goal is shown from goals whose instances ran earlier, so assuming them all is sound. The set of a recurrence would
//! grow by one iteration at a time, and is widened to its affine hull.

use std::collections::BTreeMap;
use std::time::Duration;

use cgra_tv_check::Verdict;
use cgra_tv_dialects::mlir::isl::{Map, Set};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::term::{Copier, recurse};
use cgra_tv_solve::Prover;
use itertools::Itertools;

use super::model::Source;
use super::state::{Leaf, State};
use super::{Models, dimensions, projection, unmatched};

/// How often the search starts again without a pair of loads that led to a failure.
const MAX_ATTEMPTS: usize = 6;
/// How many stores are opened for one goal, and how many of them only because nothing else is left to try.
const MAX_OPENED: usize = 400;
const MAX_GUESSES: usize = 40;

type Loads = [Option<usize>; 2];

struct Goal {
    pairs: Set,
    /// Those that are not yet shown.
    open: Option<Set>,
    width: u32,
    /// What added to it last.
    origin: Option<Loads>,
}

pub struct Search<'a> {
    pub models: &'a Models<'a>,
    pub refused: &'a [Loads],
    /// Whether a load of the earlier program may give poison.
    pub has_poison: bool,
    patience: Duration,
    prover: &'a Prover,
    goals: BTreeMap<[Source; 2], Goal>,
    /// For each hazard of the later program, the iterations in which it is shown to strike only with one of the earlier.
    covered: BTreeMap<usize, Set>,
}

impl Models<'_> {
    /// An error says why the statements were not matched.
    pub fn prove(&self, prover: &Prover) -> Result<Verdict> {
        if self.context.is_empty()? {
            return Ok(self.vacuous(crate::functions::ALWAYS_UNDEFINED));
        }
        let has_poison = match self.vacuity(&prover.within(prover.timeout() / 8).started()) {
            Ok(has_poison) => has_poison,
            Err(reason) => return Ok(self.vacuous(reason)),
        };
        if let Some(argument) = &self.newly_written {
            return unmatched(crate::functions::new_write(argument));
        } else if !self.sides[1].is_defined {
            return unmatched("an index of the later program may be out of range");
        }
        let (patience, mut refused) = (prover.timeout() / 4, Vec::new());
        let notes = [
            has_poison.then(|| crate::functions::SOME_POISON.into()),
            self.sides[0].outputs.is_empty().then(|| crate::functions::NO_EFFECT.into()),
            self.are_loops_limited.then(|| {
                format!(
                    "a run in which a loop repeats 2^{} times counts as one that never ends",
                    super::nests::ENDLESS_BITS
                )
            }),
        ];
        loop {
            let (goals, covered) = Default::default();
            let search = Search {
                models: self,
                refused: &refused,
                has_poison: self.has_poison(),
                patience,
                prover,
                goals,
                covered,
            };
            match search.run()? {
                Ok(()) => {
                    return Ok(
                        Verdict::from(cgra_tv_check::Proved::unchecked()).with_notes(notes.into_iter().flatten())
                    );
                }
                Err(Some(origin)) if refused.len() + 1 < MAX_ATTEMPTS => refused.push(origin),
                Err(_) => return unmatched("two stores are not shown to write the same"),
            }
        }
    }

    fn vacuous(&self, reason: &str) -> Verdict {
        Verdict::unknown(reason.into()).at(self.finishes[0].place.clone())
    }

    fn has_poison(&self) -> bool {
        let (t, model) = (self.t, &self.sides[0]);
        let mut without = Copier::new(t, t);
        model.loads.values().for_each(|load| without.bind(load.signal.poison, t.truth(false)));
        let mut sources = model.loads.values().flat_map(|load| &load.sources);
        sources.any(|(source, _)| matches!(source, &Source::First(memory) if model.memories[memory].shared().is_none()))
            || model.stores.values().any(|store| without.copy(store.effect.signal.poison) != t.truth(false))
    }
}

impl Search<'_> {
    pub fn prover(&self) -> Prover {
        self.prover.within(self.patience)
    }

    /// A failure comes with the loads that asked for the goal, unless the outputs did.
    fn run(mut self) -> Result<std::result::Result<(), Option<Loads>>> {
        let (models, once) = (self.models, Set::parse("{ [] }").with_parameters(&self.models.context));
        for (&old, &new) in models.sides[0].outputs.iter().zip(&models.sides[1].outputs) {
            let [old, new] = [(0, old), (1, new)].map(|(side, load)| models.leaf(side, load, &projection(0, 0..0), 0));
            self.require(&once, [&old, &new], None)?;
        }
        while let Some((&sources, goal)) = self.goals.iter_mut().rfind(|(_, goal)| goal.open.is_some()) {
            let (pairs, origin, width) = (goal.open.take().expect("it is open"), goal.origin, goal.width);
            log::debug!("goal {sources:?}: {pairs}");
            if !self.show(State::new(models, sources, pairs, width), 0)? {
                return Ok(Err(origin));
            }
        }
        for (hazard, (_, exposed)) in &models.sides[1].hazards {
            if !self.covered.get(hazard).map_or(Ok(false), |covered| exposed.is_inside(covered))? {
                return unmatched("an op that no result depends on may have undefined behaviour");
            }
        }
        Ok(Ok(()))
    }

    /// That the later leaf reads what the earlier does, at all of `pairs`.
    fn require(&mut self, pairs: &Set, [old, new]: [&Leaf; 2], origin: Option<Loads>) -> Result<()> {
        let (sides, instances) = (&self.models.sides, pairs.with_dimensions(old.open.len()));
        for ((first, from), (second, to)) in old.sources.iter().cartesian_product(&new.sources) {
            let (sources, wanted) = ([*first, *second], instances.apply(&from.beside(to)).simplified());
            // Anything refines poison.
            if matches!(*first, Source::First(memory) if sides[0].memories[memory].shared().is_none())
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
                [Source::Store(a), Source::Store(b)]
                    if sides[0].is_recurrent(*first) && sides[1].is_recurrent(*second) =>
                {
                    let (a, b) = (&sides[0].stores[&a], &sides[1].stores[&b]);
                    let later = Map::parse(&format!(
                        "{{ [{}] -> [{}] }}",
                        dimensions(a.depth..a.depth + b.depth),
                        dimensions(0..a.depth + b.depth)
                    ));
                    goal.pairs = goal
                        .pairs
                        .affine_hull()
                        .and(&a.domain.with_dimensions(b.depth))
                        .and(&b.domain.apply(&later))
                        .simplified();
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

    fn show(&mut self, mut state: State, guesses: usize) -> Result<bool> {
        let (models, t) = (self.models, self.models.t);

        state.relate_indices(t);
        state.drop_unused(t);
        for at in 0..state.leaves.len() {
            let Some(runs) = state.leaves[at].runs.take() else { continue };
            if !state.pairs.is_inside(&runs)? {
                // Where a load does not run, its variables stand for anything.
                return Ok(self.show_part(&state, &runs, guesses, |_| ())?
                    && self.show_part(&state, &state.pairs.without(&runs), guesses, |state| {
                        drop(state.leaves.remove(at))
                    })?);
            }
        }
        state.classify(models)?;
        let pairings = self.pairings(&state);
        if let Some(pairing) = pairings.iter().find(|pairing| self.holds(&state, pairing)) {
            return self.accept(&state, pairing).map(|()| true);
        }
        let (left_over, test) =
            (self.left_over(&state, &pairings[0]), state.indices.iter().find(|index| t.width(index.stand_in) == 1));
        let is_guess = |at: usize| {
            state.leaves[at].sources.iter().any(|&(source, _)| models.sides[state.leaves[at].side].is_recurrent(source))
        };
        let guesses = guesses + usize::from(left_over.is_none_or(is_guess));
        if guesses > MAX_GUESSES || state.age > MAX_OPENED {
            return Ok(false);
        } else if let Some(test) = test.filter(|_| left_over.is_none()) {
            let clear = test.value.onto(&Set::parse("{ [0] }")).domain();
            return Ok(self.show_part(&state, &clear, guesses, |_| ())?
                && self.show_part(&state, &state.pairs.without(&clear), guesses, |_| ())?);
        }
        let Some(at) = left_over.or_else(|| self.lagging(&state, &pairings[0])) else { return Ok(false) };
        for (source, instance) in &state.leaves[at].sources {
            let open = |state: &mut State| match *source {
                Source::First(_) => state.leaves[at].sources.retain(|(other, _)| other == source),
                Source::Store(store) => {
                    let Leaf { side, signal, .. } = state.leaves.remove(at);
                    state.open(models, side, signal, store, instance);
                }
            };
            if !self.show_part(&state, &instance.domain(), guesses, open)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn accept(&mut self, state: &State, pairing: &[[usize; 2]]) -> Result<()> {
        // Two first contents are paired only where they are one cell of one argument.
        for leaves in pairing
            .iter()
            .map(|pair| pair.map(|at| &state.leaves[at]))
            .filter(|leaves| !leaves.iter().all(|leaf| leaf.is_first()))
        {
            self.require(&state.pairs, leaves, Some(leaves.map(|leaf| leaf.load)))?;
        }
        let later = &self.models.sides[1];
        for (store, at) in state.opened.iter().map(|(store, at)| (&later.stores[store], at)) {
            for &hazard in &store.hazards {
                let shown = state.pairs.apply(at).apply(&projection(store.depth, 0..later.hazards[&hazard].0));
                let covered =
                    self.covered.get(&hazard).map_or(shown.clone(), |covered| covered.or(&shown).simplified());
                self.covered.insert(hazard, covered);
            }
        }
        Ok(())
    }
}
