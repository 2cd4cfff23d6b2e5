//! Grows a witness from the pair of entries, and weakens its relations until every move keeps them, as Houdini does.
//!
//! A relation is the strongest that the samples of its pair allow. Each pair is first run from its samples, then from states near
//! them, and only then given to the solver. Any state in which a move breaks a relation becomes a sample of its target.

use std::collections::BTreeSet;
use std::rc::Rc;

use cgra_tv_check::simulation::{
    CutPair, Failure, Goal, Meaning, Obligations, Open, Owed, PairId, Product, Reduction, START, Segment, Witness,
};
use cgra_tv_ir::program::Side::{self, Earlier, Later};
use cgra_tv_ir::program::automaton::PointId;
use cgra_tv_ir::term::Term;
use cgra_tv_solve::{OUT_OF_TIME, Prover};
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::align::Stop;
use super::definitions::{Banned, fitted, key};
use super::lanes::{Dictionary, Lanes, Seed, members};
use super::samples::{Arrived, Samples, Vocabulary, state};
use super::{Relations, Strategy, facts};

/// How often every pair is run from its samples, before any state is guessed.
const REPLAYS: usize = 3;
/// How many lanes of one move become samples at a time, after the first.
const ROWS: usize = 10;
const MAX_LOOKAHEAD: usize = 3;
const MAX_VISITS_OF_PAIR: usize = 400;

/// Why a search has failed.
pub type Outcome<T> = Result<T, String>;

#[derive(Default)]
pub(super) struct Notes {
    pub samples: Samples,
    pub banned: Banned,
    pub facts: facts::Candidates,
    /// Where the follower stops, by where the leader goes.
    pub stops: FxHashMap<PointId, Vec<Stop>>,
}

pub struct Search<'a> {
    pub(super) product: &'a Product<'a>,
    pub(super) vocabulary: Rc<Vocabulary>,
    dictionary: Rc<Dictionary>,
    pub(super) prover: Prover,
    pub(super) strategy: Strategy,
    pub(super) witness: Witness,
    pub(super) notes: IndexVec<PairId, Notes>,
    /// The pairs that have not been run since their relation changed, and those whose obligations are not shown.
    unrun: BTreeSet<PairId>,
    pub(super) unproved: BTreeSet<PairId>,
    /// The failures that are worth asking with real arithmetic.
    doubted: FxHashSet<Term>,
    visits: usize,
}

impl<'a> Search<'a> {
    pub fn new(
        product: &'a Product<'a>,
        (vocabulary, dictionary): (Rc<Vocabulary>, Rc<Dictionary>),
        strategy: Strategy,
        prover: Prover,
    ) -> Self {
        let (witness, notes) = (Witness::default(), index_vec![Notes::default()]);
        let (unrun, unproved) = ([START].into(), [START].into());
        Self {
            product,
            vocabulary,
            dictionary,
            prover,
            strategy,
            witness,
            notes,
            unrun,
            unproved,
            doubted: FxHashSet::default(),
            visits: 0,
        }
    }

    pub fn witness(mut self) -> Outcome<Witness> {
        for _ in 0..if self.strategy.is_thorough() { REPLAYS } else { 0 } {
            let mut pair = START;
            while pair < self.witness.pairs.next_idx() {
                self.run(pair, false)?;
                pair += 1;
            }
        }
        loop {
            if let Some(pair) = self.unrun.pop_first() {
                self.run(pair, true)?;
            } else if let Some(pair) = self.unproved.pop_first() {
                self.solve(pair)?;
            } else {
                log::debug!("a witness of {} pairs after {} visits", self.witness.pairs.len(), self.visits);
                return Ok(self.witness);
            }
        }
    }

    fn lanes(&mut self, pair: PairId, reduction: Reduction<'a>, seed: Seed) -> Outcome<Lanes<'a>> {
        self.visits += 1;
        if self.visits > MAX_VISITS_OF_PAIR * self.witness.pairs.len() {
            return Err("the relations do not settle".into());
        }
        Ok(Lanes::new(
            self.product,
            self.dictionary.clone(),
            reduction,
            (seed, &self.notes[pair].samples),
            self.visits as u64,
        ))
    }

    fn run(&mut self, pair: PairId, mutates: bool) -> Outcome<()> {
        if pair == START || !self.notes[pair].samples.is_empty() {
            let mut lanes = self.lanes(pair, Reduction::of_memory(self.product.t), Seed::Samples { mutates })?;
            self.mend(pair, &mut self.product.segment(&self.witness, pair), &mut lanes, !mutates)?;
        }
        Ok(())
    }

    fn solve(&mut self, pair: PairId) -> Outcome<()> {
        let (mut segment, mut reduction) =
            (self.product.segment(&self.witness, pair), Reduction::exact(self.product.t));
        let Obligations { assumed, failures, .. } = segment.obligations(&self.witness, pair);
        let needs_solver = |failure: &&Failure| {
            self.strategy.relations == Relations::Evident
                && matches!(failure.goal, Goal::Definition(_) | Goal::NoPoison)
                && self.product.normal(failure.bit) != self.product.t.truth(false)
        };
        if failures.iter().find(needs_solver).is_some_and(|&failure| self.give_up(pair, &[failure])) {
            return Ok(());
        }
        let bits = failures.iter().map(|failure| (failure.bit, self.doubted.contains(&failure.bit))).collect_vec();
        let has_changed = match self.product.never("", &self.prover, &mut reduction, assumed, &bits) {
            Ok(_) => return Ok(()),
            Err(Open::OutOfTime) => return Err(OUT_OF_TIME.into()),
            Err(Open::Hard(position)) => self.give_up(pair, &[failures[position]]),
            // States near a model of looser arithmetic often break the goal in earnest. A fact is not worth more than that.
            Err(Open::Doubtful(position, model)) => {
                let (mut lanes, failure) = (self.lanes(pair, reduction, Seed::Model(model))?, failures[position]);
                self.mend(pair, &mut segment, &mut lanes, false)?
                    || matches!(failure.goal, Goal::Fact(_)) && self.give_up(pair, &[failure])
                    || self.doubted.insert(failure.bit)
            }
            Err(Open::Example(model)) => {
                let mut lanes = self.lanes(pair, reduction, Seed::Model(model))?;
                self.mend(pair, &mut segment, &mut lanes, false)?
            }
        };
        self.unproved.insert(pair);
        if has_changed { Ok(()) } else { Err("an obligation is too hard".into()) }
    }

    /// Changes the witness until these lanes break nothing, and tells whether it had to. With `collects`, every move gives samples.
    fn mend(
        &mut self,
        pair: PairId,
        segment: &mut Segment<'a>,
        lanes: &mut Lanes<'a>,
        collects: bool,
    ) -> Outcome<bool> {
        let mut collected = 0;
        for round in 0.. {
            if self.prover.timeout().is_zero() {
                return Err(OUT_OF_TIME.into());
            }
            let Obligations { assumed, moves, failures } = segment.obligations(&self.witness, pair);
            let valid = lanes.set(assumed);
            let uncovered = failures.iter().find(|failure| failure.goal == Goal::Covered);
            let uncovered = uncovered.map_or(0, |failure| valid & lanes.set(failure.bit));
            if uncovered != 0 {
                self.add_moves(pair, segment, lanes, uncovered)?;
                continue;
            }
            let stores = moves.iter().flat_map(|(_, ends)| ends).flat_map(|end| &end.stores);
            lanes.aim(self.product.probe, &stores.filter_map(|store| store.address).unique().collect_vec());
            let broken = failures.iter().map(|&failure| (failure, valid & lanes.set(failure.bit)));
            let broken = broken.filter(|&(_, set)| set != 0).collect_vec();
            let mut has_changed = false;
            for (position, (taken, ends)) in moves.iter().enumerate() {
                let target = self.witness.pairs[pair].moves[position].target;
                let (Some(target), taken @ 1..) = (target, valid & lanes.set(*taken)) else { continue };
                let own = broken.iter().filter(|(failure, _)| failure.of_move == Some(position)).copied().collect_vec();
                let points = self.witness.pairs[target].points;
                let arrived = Arrived { product: self.product, ends, points };
                let is_wanted = collects && position >= collected;
                collected = collected.max(position + 1);
                // The failures of another move to the same target are of the relation as it was.
                if self.weaken(pair, target, &arrived, lanes, (taken, &own), is_wanted) {
                    has_changed = true;
                    break;
                }
            }
            let Some(&(Failure { goal, .. }, _)) = broken.first().filter(|_| !has_changed) else {
                if has_changed {
                    continue;
                }
                return Ok(round > 0);
            };
            let lookahead = &mut self.witness.pairs[pair].lookahead;
            if !self.strategy.is_thorough() || *lookahead == MAX_LOOKAHEAD {
                return Err(format!("it is not shown that {}", goal.obligation(pair)));
            }
            *lookahead += 1;
            self.unproved.insert(pair);
        }
        unreachable!("the rounds have no end")
    }

    /// Whether it has changed the relation of `target`, for a move that is taken in some lanes and has failures in some of those.
    fn weaken(
        &mut self,
        source: PairId,
        target: PairId,
        arrived: &Arrived<'_, 'a>,
        lanes: &mut Lanes<'a>,
        (taken, broken): (u64, &[(Failure, u64)]),
        collects: bool,
    ) -> bool {
        let (product, notes, before) =
            (self.product, &mut self.notes[target], self.witness.pairs[target].relation.clone());
        let relation = &mut self.witness.pairs[target].relation;
        let wrong = broken.iter().filter(|(failure, _)| matches!(failure.goal, Goal::Definition(_))).collect_vec();
        let telling = wrong.iter().flat_map(|&&(_, set)| members(set).take(2));
        let mut chosen = telling.chain(members(taken).rev().step_by(3).take(ROWS)).unique().collect_vec();
        if notes.samples.is_empty() {
            chosen = members(taken).collect();
            if self.strategy.is_thorough() {
                (relation.cells, notes.facts) = facts::candidates(product, arrived.points, &notes.samples.available);
            }
            (relation.facts, relation.locals) = (notes.facts.strongest(), facts::locals(product));
        }
        if notes.samples.is_empty() || !wrong.is_empty() || collects {
            notes.samples.add(arrived, lanes, &chosen);
            relation.definitions = fitted(product, &self.vocabulary, arrived.points, &notes.samples, &notes.banned);
        }
        if *relation != before {
            self.note_change(target);
            return true;
        }
        // A relation whose definitions are wrong says nothing of its other parts.
        let failures = if wrong.is_empty() { broken.iter().collect() } else { wrong };
        let lost_memory = failures.iter().any(|(failure, _)| failure.goal == Goal::Memory);
        self.give_up(source, &failures.iter().map(|&&(failure, _)| failure).collect_vec())
            || lost_memory && self.owe(target, arrived, lanes, taken)
    }

    /// Takes the goals of these failures of one move out of its target's relation. `false` if none of them can go.
    fn give_up(&mut self, source: PairId, failures: &[Failure]) -> bool {
        let of_move = failures.first().and_then(|failure| failure.of_move);
        let Some(target) = of_move.and_then(|position| self.witness.pairs[source].moves[position].target) else {
            return false;
        };
        let (CutPair { points, relation, .. }, notes) = (&mut self.witness.pairs[target], &mut self.notes[target]);
        let (before, fails) = (relation.clone(), |goal: Goal| failures.iter().any(|failure| failure.goal == goal));
        fn kept<T: Copy>(all: &[T], is_lost: impl Fn(usize) -> bool) -> Vec<T> {
            all.iter().enumerate().filter(|&(number, _)| !is_lost(number)).map(|(_, &own)| own).collect()
        }
        if notes.samples.is_empty() {
            return false;
        }
        notes.facts.remove(&kept(&before.facts, |number| !fails(Goal::Fact(number))));
        relation.facts = notes.facts.strongest();
        relation.locals = kept(&before.locals, |number| fails(Goal::Local(number)));
        relation.may_hold_poison |= fails(Goal::NoPoison);
        // Those after the first may fail only since they use it.
        if let Some((_, wrong)) =
            before.definitions.iter().enumerate().find(|&(number, _)| fails(Goal::Definition(number)))
        {
            notes.banned.insert(key(state(self.product, *points, wrong.side)[wrong.position], wrong.meaning));
            relation.definitions = fitted(self.product, &self.vocabulary, *points, &notes.samples, &notes.banned);
        }
        let has_changed = *relation != before;
        if has_changed {
            self.note_change(target);
        }
        has_changed
    }

    /// Looks for cells that the later side keeps in a word, and has not stored yet.
    fn owe(&mut self, target: PairId, arrived: &Arrived<'_, 'a>, lanes: &mut Lanes<'a>, taken: u64) -> bool {
        let (product, mut copier) = (self.product, arrived.copier());
        let (relation, mut has_changed) = (&mut self.witness.pairs[target].relation, false);
        for &(cell, own) in &self.notes[target].samples.cells {
            let Meaning::Cell(Earlier, buffer, address) = cell else { continue };
            let (place, t) = (copier.copy(address), product.t);
            let [old, new] = Side::BOTH.map(|side| arrived.ends[side].read(buffer, place));
            let mut differs = |value| taken & lanes.set(t.and(t.not(old.poison), t.ne(old.value, value))) != 0;
            let is_open = product.interface.is_argument(&product.sides[Earlier].buffers[&buffer])
                && !relation.owed.iter().any(|owed| (owed.buffer, owed.address) == (buffer, address));
            let mut words =
                state(product, arrived.points, Later).iter().filter(|word| t.width(word.value) == t.width(own.value));
            if is_open
                && differs(new.value)
                && let Some(&signal) = words.find(|word| !differs(copier.copy(word.value)))
            {
                relation.owed.push(Owed { buffer, address, signal });
                has_changed = true;
            }
        }
        if has_changed {
            self.note_change(target);
        }
        has_changed
    }

    fn note_change(&mut self, target: PairId) {
        let leads_there = |(_, pair): &(PairId, &CutPair)| pair.moves.iter().any(|step| step.target == Some(target));
        self.unproved.extend(self.witness.pairs.iter_enumerated().filter(leads_there).map(|(source, _)| source));
        self.unproved.insert(target);
        self.unrun.insert(target);
    }
}
