//! The runs from one pair of cut points, in any states that its relation allows, and what must hold where they arrive.

use std::rc::Rc;

use cgra_tv_ir::program::Side::{self, Earlier, Later};
use cgra_tv_ir::program::automaton::{EXIT, PointId};
use cgra_tv_ir::program::{BufferId, Contents, Role, STATE, Signal, defined};
use cgra_tv_ir::term::{Copier, Term, Terms};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Product;
use super::memory::{Access, Memory, poison, unknown};
use super::run::Trail;
use super::step::Machine;
use super::witness::{Definition, Meaning, NamedCell, PairId, Relation, START, Witness};

pub struct Segment<'a> {
    product: &'a Product<'a>,
    /// For each side, the paths that were followed, by their edges.
    trails: [FxHashMap<Vec<usize>, Rc<Trail<'a>>>; 2],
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

pub struct Obligations<'a> {
    /// The bit that is 1 on the runs that count.
    pub assumed: Term,
    /// For each move, the bit that is 1 where it is the first to fit, and where it leaves the two sides.
    pub moves: Vec<(Term, Ends<'a>)>,
    /// None may be 1 where `assumed` is.
    pub failures: Vec<Failure>,
}

pub type Ends<'a> = [Rc<Trail<'a>>; 2];

/// A relation, applied to two states.
struct Instance<'a> {
    /// From the words of the two points to `states`.
    copier: Copier<'a>,
    /// With each defined word replaced by its meaning.
    states: [Vec<Signal>; 2],
    facts: Vec<Term>,
}

pub(crate) fn refines(t: &Terms, old: Signal, new: Signal) -> Term {
    if old == new {
        return t.truth(true);
    }
    let is_defined = if old.poison == new.poison { t.truth(true) } else { t.not(new.poison) };
    t.or(old.poison, t.and(is_defined, t.eq(old.value, new.value)))
}

impl Relation {
    /// The buffer that stands for this one. Of two that are the same, that is the later side's, unless it is ahead.
    pub fn representative(&self, product: &Product, side: Side, buffer: BufferId) -> (Side, BufferId) {
        match self.locals.iter().find(|numbers| numbers[side] == buffer) {
            Some(numbers) => (Later, numbers[Later]),
            None if product.is_local(side, buffer) => (side, buffer),
            None => (self.creditor_and_debtor()[1], buffer),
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
        given.for_each(|(&word, &signal)| copier.bind_signal(word, signal));
        let mut named = FxHashSet::default();
        let mut name = |copier: &mut Copier, cells: &[NamedCell]| {
            for cell in cells.iter().filter(|cell| named.insert(cell.word.value)) {
                let (side, buffer) = relation.representative(product, cell.side, cell.buffer);
                let held = read(side, buffer, copier.copy(cell.address));
                copier.bind_signal(cell.word, held);
            }
        };
        for &Definition { side, position, meaning } in &relation.definitions {
            name(&mut copier, &relation.cells_in(t, meaning.terms()));
            states[side][position] = match meaning {
                Meaning::Defined => defined(t, states[side][position].value),
                Meaning::Is(signal) => copier.signal(signal),
                Meaning::Cell(side, buffer, address) => {
                    let (side, buffer) = relation.representative(product, side, buffer);
                    read(side, buffer, copier.copy(address))
                }
            };
            copier.bind_signal(words[side][position], states[side][position]);
        }
        name(&mut copier, &relation.cells);
        let facts = relation.facts.iter().map(|&fact| copier.copy(fact)).collect();
        Self { copier, states, facts }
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
            signal: self.copier.signal(owed.signal),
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
                let may_be_poison =
                    relation.may_hold_poison && (relation.is_later_ahead || self.changed.contains(&buffer));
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
        let literals = instance.holds(self, points).into_iter().chain(instance.facts.iter().copied());
        let premise = t.all(literals.chain([t.not(self.waived)]).unique());
        let trails = Side::BOTH.map(|side| {
            let (automaton, memory) = (&self.sides[side], memories[side].clone());
            let machine = Machine { t, automaton, memory, marks_copies: self.marks_copies };
            let stores =
                if side == relation.creditor_and_debtor()[0] { instance.owed(t, relation) } else { Vec::new() };
            let start = Trail::new(machine, points[side], instance.states[side].clone(), stores);
            [(Vec::new(), Rc::new(start))].into_iter().collect()
        });
        Segment { product: self, trails, premise }
    }

    /// The goals that `relation` holds after a move, and the stores that each side then owes.
    fn kept(&self, ends: &Ends, relation: &Relation) -> (Vec<(Goal, Term)>, [Vec<Access>; 2]) {
        let (t, points) = (self.t, ends.each_ref().map(|end| end.point));
        let read = |side: Side, buffer, address| ends[side].read(buffer, address);
        let mut instance = Instance::new(self, points, relation, ends.each_ref().map(|end| end.state.clone()), &read);
        let mut goals = instance.holds(self, points).into_iter().map(|holds| (Goal::Holds, holds)).collect_vec();
        for (number, &Definition { side, position, meaning }) in relation.definitions.iter().enumerate() {
            let (actual, claimed) = (ends[side].state[position], instance.states[side][position]);
            let holds = match side {
                _ if meaning == Meaning::Defined => t.not(actual.poison),
                Earlier => refines(t, actual, claimed),
                Later => refines(t, claimed, actual),
            };
            goals.push((Goal::Definition(number), holds));
        }
        goals.extend(instance.facts.iter().enumerate().map(|(number, &fact)| (Goal::Fact(number), fact)));
        let locals = relation.locals.iter().enumerate();
        goals.extend(locals.map(|(number, &buffers)| (Goal::Local(number), self.agree(ends, buffers))));
        // The memory that the next move starts from is that of the side which owes.
        let [_, debtor] = relation.creditor_and_debtor();
        let buffers = self.shared.keys().filter(|&buffer| debtor == Earlier || self.written.contains(buffer));
        for &buffer in buffers.filter(|_| !relation.may_hold_poison) {
            goals.push((Goal::NoPoison, t.not(read(debtor, buffer, self.probe).poison)));
        }
        (goals, Side::BOTH.map(|side| if side == debtor { instance.owed(t, relation) } else { Vec::new() }))
    }

    fn agree(&self, ends: &Ends, buffers: [BufferId; 2]) -> Term {
        let [old, new] = Side::BOTH.map(|side| ends[side].read(buffers[side], self.probe));
        refines(self.t, old, new)
    }

    fn returned(&self, ends: &Ends) -> Vec<(Goal, Term)> {
        let (t, [earlier, later]) = (self.t, self.sides.each_ref().map(|side| &side.finish));
        let [old, new] = ends.each_ref().map(|end| &end.state);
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
        let elements = buffers.map(|buffers| self.agree(ends, buffers.map(|buffer| buffer.number)));
        words.chain(elements).map(|holds| (Goal::Results, holds)).collect()
    }

    /// The goals about the caller's buffers. A byte that either side changes lies in a buffer that it stores to, so the other
    /// buffers need no look, however they overlap. `foreseen` are the earlier side's stores, as far as it is followed.
    fn of_caller(&self, ends: &Ends, owed: &[Vec<Access>; 2], foreseen: &[Access]) -> Vec<(Goal, Term)> {
        let (t, [old, new]) = (self.t, Side::BOTH.map(|side| [&ends[side].stores[..], &owed[side]].concat()));
        let written = old.iter().chain(&new).map(|store| store.buffer).unique();
        let mut goals = Vec::new();
        for buffer in written.filter(|buffer| *buffer == STATE || self.shared.contains_key(buffer)) {
            let [before, after] = [(Earlier, &old), (Later, &new)]
                .map(|(side, stores)| ends[side].machine.memory.read(t, stores, buffer, self.probe));
            goals.push((Goal::Memory, refines(t, before, after)));
            if self.shared.get(&buffer).is_some_and(|own| self.interface.is_argument(own)) {
                let guards = |stores: &[Access]| {
                    stores.iter().filter(|store| store.buffer == buffer).map(|store| store.guard).unique().collect_vec()
                };
                let known = guards(foreseen);
                let added = t.any(guards(&new).into_iter().filter(|guard| !known.contains(guard)));
                goals.push((Goal::NoNewWrite, t.or(t.not(added), t.any(known))));
            }
        }
        goals
    }

    /// The bit that is 1 where the earlier side returns or leaves something other than poison on this path. `None` if it has
    /// nothing to return or leave there.
    pub(super) fn computes(&self, trail: &Trail) -> Option<Term> {
        let (t, automaton) = (self.t, &self.sides[Earlier]);
        let is_seen = |store: &&Access| {
            automaton.finish.buffers.iter().any(|view| view.buffer.number == store.buffer)
                || automaton.buffers.get(&store.buffer).is_some_and(|own| own.contents == Contents::Shared)
        };
        let stored = trail.stores.iter().filter(is_seen).map(|store| t.and(store.guard, t.not(store.signal.poison)));
        let results = trail.state.iter().zip(&automaton.finish.words);
        let results = results.filter(|(_, word)| trail.point == EXIT && word.role == Role::Value);
        stored.chain(results.map(|(result, _)| t.not(result.poison))).reduce(|a, b| t.or(a, b))
    }
}

impl<'a> Segment<'a> {
    /// `path` has the position of each edge.
    pub fn trail(&mut self, side: Side, path: &[usize]) -> Rc<Trail<'a>> {
        let trails = &mut self.trails[side];
        for (length, &edge) in path.iter().enumerate() {
            if !trails.contains_key(&path[..=length]) {
                let longer = trails[&path[..length]].along(edge);
                trails.insert(path[..=length].into(), longer.into());
            }
        }
        trails[path].clone()
    }

    pub fn obligations(&mut self, witness: &Witness, pair: PairId) -> Obligations<'a> {
        let (product, t, own) = (self.product, self.product.t, &witness.pairs[pair]);
        let (mut rest, mut moves, mut failures) = (t.truth(true), Vec::new(), Vec::new());
        let (mut excuses, mut unmodelled) = (Vec::new(), Vec::new());
        for (position, step) in own.moves.iter().enumerate() {
            let ends = Side::BOTH.map(|side| self.trail(side, &step.paths[side]));
            let ([earlier, later], mut ahead) = (&ends, ends[Earlier].onward());
            ahead.advance(own.lookahead);
            let is_ahead = t.and(earlier.guard, t.not(earlier.is_unmodelled));
            excuses.extend(&earlier.hazards);
            excuses.extend(ahead.hazards(own.lookahead).iter().map(|&hazard| t.and(is_ahead, hazard)));
            unmodelled.extend([earlier.is_unmodelled, later.is_unmodelled]);
            unmodelled.push(t.and(earlier.guard, ahead.is_unmodelled(own.lookahead)));
            if [earlier.point, later.point] != step.target.map_or([EXIT; 2], |target| witness.pairs[target].points) {
                moves.push((t.truth(false), ends));
                continue;
            }
            let fits = t.all([earlier.guard, later.guard].into_iter().unique());
            let (mut goals, owed) = match step.target {
                Some(target) => product.kept(&ends, &witness.pairs[target].relation),
                None => (product.returned(&ends), Default::default()),
            };
            let known: FxHashSet<Term> = earlier.hazards_on_path.iter().copied().collect();
            let added = later.hazards_on_path.iter().filter(|hazard| !known.contains(hazard));
            goals.extend(added.unique().map(|&hazard| (Goal::NoHazard, t.not(hazard))));
            goals.extend(product.of_caller(&ends, &owed, ahead.stores(own.lookahead)));
            let (open, is_taken) = (goals.into_iter().filter(|&(_, holds)| holds != t.truth(true)), t.and(rest, fits));
            let failure = |(goal, holds)| Failure { goal, of_move: Some(position), bit: t.and(is_taken, t.not(holds)) };
            failures.extend(open.map(failure));
            moves.push((is_taken, ends));
            rest = t.and(rest, t.not(fits));
        }
        failures.push(Failure { goal: Goal::Covered, of_move: None, bit: rest });
        failures.push(Failure { goal: Goal::Modelled, of_move: None, bit: t.any(unmodelled.into_iter().unique()) });
        Obligations { assumed: t.and(self.premise, t.not(t.any(excuses.into_iter().unique()))), moves, failures }
    }
}
