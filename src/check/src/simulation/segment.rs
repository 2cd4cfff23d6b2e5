//! The runs from one pair of cut points, in any states that its relation allows, and what must hold where they arrive.

use std::rc::Rc;

use cgra_tv_ir::program::Side::{self, Earlier, Later};
use cgra_tv_ir::program::automaton::{EXIT, PointId};
use cgra_tv_ir::program::{BufferId, Contents, Role, STATE, Signal, defined};
use cgra_tv_ir::term::{Copier, Term, Terms};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Product;
use super::memory::{Access, Memory, poison, unknown};
use super::run::{Run, bind, copied};
use super::witness::{Definition, Meaning, Move, PairId, Relation, START, Witness};

pub struct Segment<'a> {
    product: &'a Product<'a>,
    pub runs: [Run<'a>; 2],
    /// The bit that is 1 in the states that the relation allows.
    pub premise: Term,
}

/// What must hold of a move. A number is a position in the relation of its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// Some move fits.
    Covered,
    Modelled,
    NoHazard,
    NoNewWrite,
    Memory,
    Results,
    /// What the steps from the target rely on.
    Holds,
    Definition(usize),
    Fact(usize),
    Local(usize),
    NoPoison,
}

#[derive(Clone, Copy)]
pub struct Failure {
    pub goal: Goal,
    /// The position of the move. The first two goals have none.
    pub of_move: Option<usize>,
    /// The bit that is 1 where the move is taken, and the goal is false.
    pub bit: Term,
}

pub struct Obligations {
    /// The bit that is 1 on the runs that count.
    pub assumed: Term,
    /// For each move, the bit that is 1 where it is the first to fit.
    pub taken: Vec<Term>,
    /// None may be 1 where `assumed` is.
    pub failures: Vec<Failure>,
}

/// A relation, applied to two states.
struct Instance<'a> {
    /// From the words of the two points to `states`.
    copier: Copier<'a>,
    /// With each defined word replaced by its meaning.
    states: [Vec<Signal>; 2],
}

pub(super) fn refines(t: &Terms, old: Signal, new: Signal) -> Term {
    if old == new {
        return t.truth(true);
    }
    let is_defined = if old.poison == new.poison { t.truth(true) } else { t.not(new.poison) };
    t.or(old.poison, t.and(is_defined, t.eq(old.value, new.value)))
}

impl Relation {
    /// The buffer that stands for this one. Of two that are the same, that is the later side's.
    pub fn representative(&self, product: &Product, side: Side, buffer: BufferId) -> (Side, BufferId) {
        match self.locals.iter().find(|numbers| numbers[side] == buffer) {
            Some(numbers) => (Later, numbers[Later]),
            None if product.is_local(side, buffer) => (side, buffer),
            None => (Later, buffer),
        }
    }
}

impl<'a> Instance<'a> {
    fn new(
        product: &Product<'a>,
        points: [PointId; 2],
        relation: &Relation,
        mut states: [Vec<Signal>; 2],
        read: &dyn Fn(Side, BufferId, Term) -> Signal,
    ) -> Self {
        let (t, words) = (product.t, Side::BOTH.map(|side| &product.sides[side].points[points[side]].state));
        let mut copier = Copier::new(t, t);
        let given = words.iter().copied().flatten().zip(states.iter().flatten());
        given.for_each(|(&word, &signal)| bind(&mut copier, word, signal));
        for &Definition { side, position, meaning } in &relation.definitions {
            states[side][position] = match meaning {
                Meaning::Defined => defined(t, states[side][position].value),
                Meaning::Is(signal) => copied(&mut copier, signal),
                Meaning::Cell(side, buffer, address) => {
                    let (side, buffer) = relation.representative(product, side, buffer);
                    read(side, buffer, copier.copy(address))
                }
            };
            bind(&mut copier, words[side][position], states[side][position]);
        }
        Self { copier, states }
    }

    fn holds(&mut self, product: &Product, points: [PointId; 2]) -> Vec<Term> {
        let literals = Side::BOTH.into_iter().flat_map(|side| &product.sides[side].points[points[side]].holds);
        literals.map(|&literal| self.copier.copy(literal)).unique().collect()
    }

    fn owed(&mut self, t: &Terms, relation: &Relation) -> Vec<Access> {
        let store = |owed: &super::Owed| Access {
            guard: t.truth(true),
            buffer: owed.buffer,
            address: Some(self.copier.copy(owed.address)),
            signal: copied(&mut self.copier, owed.signal),
        };
        relation.owed.iter().map(store).collect()
    }
}

impl<'a> Product<'a> {
    /// What one side finds in memory at a pair with this relation.
    fn memory(&'a self, side: Side, relation: &Relation, is_start: bool) -> Memory<'a> {
        let (t, relation) = (self.t, relation.clone());
        let first = move |buffer: BufferId, address: Term| {
            let width = self.sides[side]
                .buffers
                .get(&buffer)
                .or(self.shared.get(&buffer))
                .map_or(64, |own| own.element.width());
            if !self.is_local(side, buffer) {
                let word = unknown(t, None, buffer, width, address);
                let may_be_poison = relation.may_hold_poison && self.changed.contains(&buffer);
                return if may_be_poison { word } else { defined(t, word.value) };
            }
            let (owner, buffer) = relation.representative(self, side, buffer);
            if is_start { poison(t, width) } else { unknown(t, Some(owner), buffer, width, address) }
        };
        let overlaps = move |own, other| t.and(t.truth(self.is_changed_by(own, other)), self.some_overlap);
        Memory { first: Rc::new(first), overlaps: Rc::new(overlaps) }
    }

    /// `witness` must be well formed.
    pub fn segment(&'a self, witness: &Witness, pair: PairId) -> Segment<'a> {
        let (t, points, relation) = (self.t, witness.pairs[pair].points, &witness.pairs[pair].relation);
        let memories = Side::BOTH.map(|side| self.memory(side, relation, pair == START));
        let words = Side::BOTH.map(|side| self.sides[side].points[points[side]].state.clone());
        let read = |side: Side, buffer, address| (memories[side].first)(buffer, address);
        let mut instance = Instance::new(self, points, relation, words, &read);
        let facts = relation.facts.iter().map(|&fact| instance.copier.copy(fact)).collect_vec();
        let premise = t.all(instance.holds(self, points).into_iter().chain(facts).chain([t.not(self.waived)]).unique());
        let runs = Side::BOTH.map(|side| {
            let stores = if side == Earlier { instance.owed(t, relation) } else { Vec::new() };
            Run::new(t, &self.sides[side], memories[side].clone(), points[side], instance.states[side].clone())
                .after(stores, self.marks_copies)
        });
        Segment { product: self, runs, premise }
    }
}

impl Segment<'_> {
    pub fn obligations(&mut self, witness: &Witness, pair: PairId) -> Obligations {
        let (t, own) = (self.product.t, &witness.pairs[pair]);
        let [old, new] = Side::BOTH.map(|side| own.moves.iter().map(|step| step.steps[side]).max().unwrap_or(1));
        let horizon = old + own.lookahead;
        self.runs[Earlier].advance(horizon);
        self.runs[Later].advance(new);
        let excuses: FxHashSet<Term> = self.runs[Earlier].hazards(horizon).iter().copied().collect();
        let is_undefined = t.any(self.runs[Earlier].hazards(horizon).iter().copied().unique());
        let (mut rest, mut taken, mut failures) = (t.truth(true), Vec::new(), Vec::new());
        for (position, &step) in own.moves.iter().enumerate() {
            let points = step.target.map_or([EXIT; 2], |target| witness.pairs[target].points);
            let [Some(old), Some(new)] =
                Side::BOTH.map(|side| self.runs[side].arrivals(step.steps[side]).get(&points[side]))
            else {
                taken.push(t.truth(false));
                continue;
            };
            let fits = t.all([old.guard, new.guard].into_iter().unique());
            let (is_taken, states) = (t.and(rest, fits), [old.state.clone(), new.state.clone()]);
            let (mut goals, owed) = match step.target {
                Some(target) => self.kept(step, points, &witness.pairs[target].relation, states),
                None => (self.returned(step, &states), Vec::new()),
            };
            let hazards = self.runs[Later].hazards(step.steps[Later]).iter().filter(|bit| !excuses.contains(bit));
            goals.extend(hazards.unique().map(|&hazard| (Goal::NoHazard, t.not(hazard))));
            goals.extend(self.of_caller(step, &owed, horizon));
            let open = goals.into_iter().filter(|&(_, holds)| holds != t.truth(true));
            let failure = |(goal, holds)| Failure { goal, of_move: Some(position), bit: t.and(is_taken, t.not(holds)) };
            failures.extend(open.map(failure));
            taken.push(is_taken);
            rest = t.and(rest, t.not(fits));
        }
        let is_unmodelled = t.or(self.runs[Earlier].is_unmodelled(horizon), self.runs[Later].is_unmodelled(new));
        failures.push(Failure { goal: Goal::Covered, of_move: None, bit: rest });
        failures.push(Failure { goal: Goal::Modelled, of_move: None, bit: is_unmodelled });
        Obligations { assumed: t.and(self.premise, t.not(is_undefined)), taken, failures }
    }

    /// The goals that `relation` holds after a move, and the stores that are then owed.
    fn kept(
        &self,
        Move { steps, .. }: Move,
        points: [PointId; 2],
        relation: &Relation,
        states: [Vec<Signal>; 2],
    ) -> (Vec<(Goal, Term)>, Vec<Access>) {
        let (product, t) = (self.product, self.product.t);
        let read = |side: Side, buffer, address| self.runs[side].read(steps[side], buffer, address);
        let mut instance = Instance::new(product, points, relation, states.clone(), &read);
        let mut goals = instance.holds(product, points).into_iter().map(|holds| (Goal::Holds, holds)).collect_vec();
        for (number, &Definition { side, position, meaning }) in relation.definitions.iter().enumerate() {
            let (actual, claimed) = (states[side][position], instance.states[side][position]);
            let holds = match side {
                _ if meaning == Meaning::Defined => t.not(actual.poison),
                Earlier => refines(t, actual, claimed),
                Later => refines(t, claimed, actual),
            };
            goals.push((Goal::Definition(number), holds));
        }
        let facts = relation.facts.iter().enumerate();
        goals.extend(facts.map(|(number, &fact)| (Goal::Fact(number), instance.copier.copy(fact))));
        let locals = relation.locals.iter().enumerate();
        goals.extend(locals.map(|(number, &buffers)| (Goal::Local(number), self.agree(steps, buffers))));
        for &buffer in product.written.iter().filter(|_| !relation.may_hold_poison) {
            goals.push((Goal::NoPoison, t.not(read(Later, buffer, product.probe).poison)));
        }
        (goals, instance.owed(t, relation))
    }

    fn agree(&self, steps: [usize; 2], buffers: [BufferId; 2]) -> Term {
        let [old, new] = Side::BOTH.map(|side| self.runs[side].read(steps[side], buffers[side], self.product.probe));
        refines(self.product.t, old, new)
    }

    fn returned(&self, Move { steps, .. }: Move, [old, new]: &[Vec<Signal>; 2]) -> Vec<(Goal, Term)> {
        let (t, [earlier, later]) = (self.product.t, self.product.sides.each_ref().map(|side| &side.finish));
        let buffers = earlier.buffers.iter().zip(&later.buffers).map(|(old, new)| [&old.buffer, &new.buffer]);
        let widths = |state: &[Signal]| state.iter().map(|word| t.width(word.value)).collect_vec();
        if widths(old) != widths(new)
            || earlier.buffers.len() != later.buffers.len()
            || buffers.clone().any(|[old, new]| old.element.width() != new.element.width())
        {
            return vec![(Goal::Results, t.truth(false))];
        }
        // Any NaN is as good as another.
        let words = itertools::izip!(&earlier.words, old, new).map(|(word, &old, &new)| {
            let plain = |own: Signal| Signal { value: word.element.with_one_nan(t, own.value), ..own };
            if old.value == new.value { refines(t, old, new) } else { refines(t, plain(old), plain(new)) }
        });
        let elements = buffers.map(|buffers| self.agree(steps, buffers.map(|buffer| buffer.number)));
        words.chain(elements).map(|holds| (Goal::Results, holds)).collect()
    }

    /// The goals about the caller's buffers. A byte that either side changes lies in a buffer that it stores to, so the other
    /// buffers need no look, however they overlap.
    fn of_caller(&self, Move { steps, .. }: Move, owed: &[Access], horizon: usize) -> Vec<(Goal, Term)> {
        let (product, t, [earlier, later]) = (self.product, self.product.t, &self.runs);
        let (old, new) = (earlier.stores(steps[Earlier]), [later.stores(steps[Later]), owed].concat());
        let written = old.iter().chain(&new).map(|store| store.buffer).unique();
        let mut goals = Vec::new();
        for buffer in written.filter(|buffer| *buffer == STATE || product.shared.contains_key(buffer)) {
            let before = earlier.memory.read(t, old, buffer, product.probe);
            goals.push((Goal::Memory, refines(t, before, later.memory.read(t, &new, buffer, product.probe))));
            if product.shared.get(&buffer).is_some_and(|own| product.interface.is_argument(own)) {
                let guards = |stores: &[Access]| {
                    stores.iter().filter(|store| store.buffer == buffer).map(|store| store.guard).unique().collect_vec()
                };
                let known = guards(earlier.stores(horizon));
                let added = t.any(guards(&new).into_iter().filter(|guard| !known.contains(guard)));
                goals.push((Goal::NoNewWrite, t.or(t.not(added), t.any(known))));
            }
        }
        goals
    }

    /// The bit that is 1 where the earlier side returns or leaves something other than poison in this move, which it takes.
    /// `None` if it has nothing to return or leave there.
    pub(super) fn computes(&self, Move { steps, target }: Move) -> Option<Term> {
        let (t, automaton, run) = (self.product.t, &self.product.sides[Earlier], &self.runs[Earlier]);
        let is_seen = |store: &&Access| {
            automaton.finish.buffers.iter().any(|view| view.buffer.number == store.buffer)
                || automaton.buffers.get(&store.buffer).is_some_and(|own| own.contents == Contents::Shared)
        };
        let stored = run.stores(steps[Earlier]).iter().filter(is_seen);
        let stored = stored.map(|store| t.and(store.guard, t.not(store.signal.poison)));
        let state = run.arrivals(steps[Earlier]).get(&EXIT).filter(|_| target.is_none()).map(|end| &end.state);
        let results =
            state.into_iter().flatten().zip(&automaton.finish.words).filter(|(_, word)| word.role == Role::Value);
        stored.chain(results.map(|(result, _)| t.not(result.poison))).reduce(|a, b| t.or(a, b))
    }
}
