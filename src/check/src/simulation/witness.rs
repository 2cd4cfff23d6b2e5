//! What is claimed of two automata, and which claims are well formed.

use cgra_tv_ir::program::automaton::{ENTRY, PointId};
use cgra_tv_ir::program::{BufferId, Contents, Side, Signal};
use cgra_tv_ir::term::{Term, Terms};
use index_vec::{IndexVec, define_index_type};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Product;
use super::memory::is_contents;

define_index_type! { pub struct PairId = u32; }

/// Both sides are at their entries. Its relation says nothing.
pub const START: PairId = PairId::from_raw_unchecked(0);

#[derive(Clone)]
pub struct Witness {
    pub pairs: IndexVec<PairId, CutPair>,
}

/// A cut point of each side. Two pairs may have the same points.
#[derive(Clone)]
pub struct CutPair {
    pub points: [PointId; 2],
    pub relation: Relation,
    /// A run takes the first that fits it.
    pub moves: Vec<Move>,
    /// For how many steps past each move the earlier side is followed, to see it become undefined or write an argument.
    pub lookahead: usize,
}

/// It fits a run that takes both paths, if they lead to the points of `target`. If they do not, it only shows where the earlier
/// side becomes undefined.
#[derive(Clone, PartialEq, Eq)]
pub struct Move {
    /// For each side, the position of the edge that it takes in each step. Either may be empty.
    pub paths: [Vec<usize>; 2],
    /// `None` where both have returned.
    pub target: Option<PairId>,
}

/// Its terms are over the states of both points, and the arguments. The caller's buffers are always the same on both sides,
/// but for `owed`.
#[derive(Clone, Default, PartialEq)]
pub struct Relation {
    /// None uses a word that it or a later one defines, not even through the address of a cell.
    pub definitions: Vec<Definition>,
    /// Words of memory that the other parts may use. An address may use those before it.
    pub cells: Vec<NamedCell>,
    /// Bits that are 1.
    pub facts: Vec<Term>,
    /// Whether the caller's buffers may hold poison.
    pub may_hold_poison: bool,
    /// Buffers of their own in which the two sides hold the same.
    pub locals: Vec<[BufferId; 2]>,
    /// Stores to the caller's buffers that one side has made, and the other has not yet. The cells are those of the other.
    pub owed: Vec<Owed>,
    /// Whether it is the later side that has made them, as a software pipeline does. Otherwise it has put them off. All
    /// pairs after the first must agree on that.
    pub is_later_ahead: bool,
}

/// A word of the earlier side is refined by its meaning, and a word of the later side refines it.
#[derive(Clone, Copy, PartialEq)]
pub struct Definition {
    pub side: Side,
    /// In the state of the point.
    pub position: usize,
    pub meaning: Meaning,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    /// Any value, but not poison.
    Defined,
    Is(Signal),
    /// What a buffer of this side holds at an address.
    Cell(Side, BufferId, Term),
}

#[derive(Clone, Copy, PartialEq)]
pub struct NamedCell {
    /// Two variables.
    pub word: Signal,
    pub side: Side,
    pub buffer: BufferId,
    pub address: Term,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Owed {
    pub buffer: BufferId,
    pub address: Term,
    pub signal: Signal,
}

impl Relation {
    /// The side that has made the stores which are owed, and the other.
    pub(super) fn creditor_and_debtor(&self) -> [Side; 2] {
        if self.is_later_ahead { [Side::Later, Side::Earlier] } else { Side::BOTH }
    }

    /// The cells that `terms` use, also through the addresses of others, in their order.
    pub fn cells_in(&self, t: &Terms, terms: impl IntoIterator<Item = Term>) -> Vec<NamedCell> {
        if self.cells.is_empty() {
            return Vec::new();
        }
        let (mut variables, mut used) = (t.variables(terms), Vec::new());
        for &cell in self.cells.iter().rev() {
            if variables.contains(&cell.word.value) || variables.contains(&cell.word.poison) {
                variables.extend(t.variables([cell.address]));
                used.push(cell);
            }
        }
        used.reverse();
        used
    }
}

impl Meaning {
    pub fn terms(self) -> Vec<Term> {
        match self {
            Self::Defined => Vec::new(),
            Self::Is(signal) => vec![signal.value, signal.poison],
            Self::Cell(_, _, address) => vec![address],
        }
    }
}

impl CutPair {
    pub fn new(points: [PointId; 2], relation: Relation) -> Self {
        Self { points, relation, moves: Vec::new(), lookahead: 0 }
    }
}

impl Default for Witness {
    fn default() -> Self {
        Self { pairs: [CutPair::new([ENTRY; 2], Relation::default())].into_iter().collect() }
    }
}

impl Product<'_> {
    pub(super) fn is_well_formed(&self, Witness { pairs }: &Witness) -> bool {
        let is_sound = |pair: &CutPair| {
            let is_path = |side: Side, path: &[usize]| {
                let points = &self.sides[side].points;
                path.iter()
                    .try_fold(pair.points[side], |point, &edge| Some(points[point].edges.get(edge)?.target))
                    .is_some()
            };
            Side::BOTH.iter().all(|&side| pair.points[side] < self.sides[side].points.next_idx())
                && pair.moves.iter().all(|step| Side::BOTH.iter().all(|&side| is_path(side, &step.paths[side])))
                && pair
                    .moves
                    .iter()
                    .filter_map(|step| step.target)
                    .all(|target| target < pairs.next_idx() && target != START)
                && self.is_relation(pair.points, &pair.relation)
        };
        pairs.first().is_some_and(|start| start.points == [ENTRY; 2] && start.relation == Relation::default())
            && pairs.iter().all(is_sound)
            && pairs.iter().skip(1).map(|pair| pair.relation.is_later_ahead).all_equal()
    }

    fn is_relation(&self, points: [PointId; 2], relation: &Relation) -> bool {
        let (t, none) = (self.t, FxHashSet::default());
        // A term must mean the same after a move as it does before the next, so it names neither memory nor the probe.
        let fits = |term: Term, width: u32, barred: &FxHashSet<Term>| {
            let is_barred = |part: Term| barred.contains(&part) || part == self.probe || is_contents(t, part);
            t.contains(term)
                && (t.width(term), t.node(term).index_width) == (width, 0)
                && !t.cone([term]).into_iter().any(is_barred)
        };
        let fits_word =
            |signal: Signal, width, barred: &_| fits(signal.value, width, barred) && fits(signal.poison, 1, barred);
        let buffer = |side: Side, number: BufferId| self.sides[side].buffers.get(&number);
        let mut pending = FxHashSet::default();
        let is_definition = |&Definition { side, position, meaning }: &Definition| {
            let Some(word) = self.sides[side].points[points[side]].state.get(position) else { return false };
            let width = t.width(word.value);
            pending.insert(word.value)
                && pending.insert(word.poison)
                && meaning.terms().iter().all(|&term| t.contains(term))
                && relation.cells_in(t, meaning.terms()).iter().all(|cell| fits(cell.address, 64, &pending))
                && match meaning {
                    Meaning::Defined => true,
                    Meaning::Is(signal) => fits_word(signal, width, &pending),
                    Meaning::Cell(side, number, address) => {
                        buffer(side, number).is_some_and(|own| own.element.width() == width)
                            && fits(address, 64, &pending)
                    }
                }
        };
        let mut unnamed = FxHashSet::default();
        let own = Side::BOTH.map(|side| &self.sides[side].points[points[side]]);
        let used = own.iter().flat_map(|point| point.positions().into_keys().chain(t.variables(point.holds.clone())));
        let used: FxHashSet<Term> = used.collect();
        let is_new = |part: Term| t.is_variable(part) && !used.contains(&part);
        let is_cell = |&NamedCell { word, side, buffer: number, address }: &NamedCell| {
            buffer(side, number).is_some_and(|own| fits_word(word, own.element.width(), &none))
                && [word.value, word.poison].into_iter().all(|part| is_new(part) && unnamed.insert(part))
                && fits(address, 64, &unnamed)
        };
        let are_alike = |numbers: &[BufferId; 2]| {
            let own = Side::BOTH.map(|side| buffer(side, numbers[side]).filter(|own| own.contents == Contents::Local));
            matches!(own, [Some(old), Some(new)] if old.element.width() == new.element.width())
        };
        let is_owed = |owed: &Owed| {
            buffer(Side::Earlier, owed.buffer).is_some_and(|own| {
                (self.interface.is_argument(own) || relation.is_later_ahead && own.contents == Contents::Shared)
                    && fits(owed.address, 64, &none)
                    && fits_word(owed.signal, own.element.width(), &none)
            })
        };
        relation.cells.iter().rev().all(is_cell)
            && relation.definitions.iter().rev().all(is_definition)
            && !(relation.is_later_ahead && self.overlaps)
            && relation.facts.iter().all(|&fact| fits(fact, 1, &none))
            && relation.locals.iter().all(are_alike)
            && Side::BOTH.iter().all(|&side| relation.locals.iter().map(|numbers| numbers[side]).all_unique())
            && relation.owed.iter().all(is_owed)
    }
}
