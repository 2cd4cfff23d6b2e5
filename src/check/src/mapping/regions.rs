//! Arrays that do not overlap, as buffers of their own.
//!
//! A mapping's access is given to the array whose address it is computed from. That is a guess, which the automaton then checks:
//! outside that array a store is undefined, and a load gives poison.
//!
//! `llvm.noalias` promises less than that arrays lie apart: one may lie among the words of another that the source leaves alone.
//! So each region then has a *hole*, at any address that the source does not access there, which counts as outside.
//! Words that the source only loads may be shared too, so there is a second hole for stores.

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::automaton::{Action, Automaton, Effect, PointId};
use cgra_tv_ir::program::{BufferId, Signal};
use cgra_tv_ir::term::{Op, Term, Terms, recurse};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::host::{Host, MEMORY, WORD_BITS, act, memory};
use super::{Ordered, Race};

#[derive(Clone, PartialEq, Eq)]
pub struct Regions {
    /// For each parameter, the part of memory that it lies in. Two arrays may overlap if they lie in the same.
    homes: Vec<Option<BufferId>>,
    /// For each region, an address that the source does not access, and one that it does not store to.
    holes: Vec<(BufferId, [Term; 2])>,
}

/// The arrays whose addresses a word may be computed from, by their positions in increasing order.
type Bases = Vec<usize>;

/// Among bases, that the word may also be computed from no array's address.
const NO_ARRAY: usize = usize::MAX;

struct Provenance<'a> {
    host: &'a Host<'a>,
    states: FxHashSet<(PointId, Term)>,
    /// For the words of each state, and the terms that were asked about since one of those changed.
    of_words: FxHashMap<(PointId, Term), Bases>,
    of_terms: FxHashMap<(PointId, Term), Bases>,
}

impl<'a> Provenance<'a> {
    fn new(host: &'a Host, automaton: &Automaton) -> Self {
        let points = automaton.points.iter_enumerated();
        let states = points.flat_map(|(number, own)| own.state.iter().map(move |word| (number, word.value))).collect();
        let mut found = Self { host, states, of_words: FxHashMap::default(), of_terms: FxHashMap::default() };
        loop {
            let before = found.of_words.clone();
            for (number, point) in automaton.points.iter_enumerated() {
                for edge in &point.edges {
                    for (word, next) in automaton.points[edge.target].state.iter().zip(&edge.next) {
                        let given = found.bases(number, next.value);
                        let known = found.of_words.entry((edge.target, word.value)).or_default();
                        *known = known.iter().copied().merge(given).dedup().collect();
                    }
                }
            }
            if found.of_words == before {
                return found;
            }
            found.of_terms.clear();
        }
    }

    fn bases(&mut self, point: PointId, term: Term) -> Bases {
        let (t, key) = (self.host.t, (point, term));
        if let Some(known) = self.of_words.get(&key).or(self.of_terms.get(&key)) {
            return known.clone();
        } else if let Some((position, ..)) = self.host.arrays().find(|(_, own, _)| own.word == term) {
            return vec![position];
        }
        let node = t.node(term);
        let operands = match node.op {
            Op::Add | Op::Or | Op::Zext | Op::Sext | Op::Extract { low: 0 } => node.operands(),
            Op::Sub => &node.operands()[..1],
            Op::Ite => &node.operands()[1..],
            _ => &[],
        };
        let parts = operands.iter().map(|&own| recurse(|| self.bases(point, own))).collect_vec();
        let is_offset = node.op != Op::Ite && parts.iter().any(|own| !own.is_empty() && !own.contains(&NO_ARRAY));
        let mut bases: Bases =
            parts.into_iter().kmerge().dedup().filter(|&own| !is_offset || own != NO_ARRAY).collect();
        // A word of the state has no bases until an edge gives it some.
        if operands.is_empty() && !t.is_constant(term) && !self.states.contains(&(point, term)) {
            bases.push(NO_ARRAY);
        }
        self.of_terms.insert(key, bases.clone());
        bases
    }
}

impl Regions {
    /// Any two arrays may overlap.
    pub fn one(host: &Host) -> Self {
        Self::new(host, |_| false)
    }

    /// As the source states. With `noalias`, no two arrays overlap. Arrays at fixed addresses overlap as those say.
    pub fn granted(host: &Host, noalias: bool) -> Self {
        let is_fixed = host.arrays().any(|(_, own, _)| host.t.is_constant(own.word));
        let mut regions = Self::new(host, |is_alone| !is_fixed && (is_alone || noalias));
        if !noalias && regions.all().count() > 1 {
            // A run leaves the variable at 0, which puts the hole at the end of memory.
            let hole = |()| host.t.not(host.t.variable(WORD_BITS));
            regions.holes = regions.all().map(|region| (region, [(); 2].map(hole))).collect();
        }
        regions
    }

    fn new(host: &Host, is_apart: impl Fn(bool) -> bool) -> Self {
        let region = |position: usize, is_alone| if is_apart(is_alone) { MEMORY + 1 + position } else { MEMORY };
        let own = host.parameters.iter().enumerate().map(|(at, own)| Some(region(at, own.array?.is_alone)));
        let mut regions = Self { homes: own.collect(), holes: Vec::new() };
        if regions.all().count() == 1 {
            regions.homes.iter_mut().flatten().for_each(|home| *home = MEMORY);
        }
        regions
    }

    pub fn of(&self, position: usize) -> BufferId {
        self.homes[position].unwrap_or(MEMORY)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = BufferId> {
        self.homes.iter().flatten().copied().unique()
    }

    /// `address` has 64 bits.
    pub(super) fn is_hole(&self, t: &Terms, region: BufferId, address: Term, is_store: bool) -> Term {
        let own = self.holes.iter().filter(|(own, _)| *own == region);
        t.any(
            own.flat_map(|(_, holes)| &holes[..=usize::from(is_store)])
                .map(|&hole| t.eq(t.slice(address, 0, WORD_BITS), hole)),
        )
    }

    /// The automaton with each access in its region, and undefined where a race strikes. On an earlier side, a load outside its
    /// array is undefined too.
    pub(crate) fn separate(&self, host: &Host, ordered: &Ordered, is_earlier: bool) -> Result<Automaton> {
        let (t, is_one) = (host.t, self.all().all(|region| region == MEMORY));
        let (mut provenance, mut is_lost) = (Provenance::new(host, &ordered.automaton), false);
        let mut home = |point: PointId, address: Term| {
            // A wrong guess costs a later side its proof, but would excuse an earlier one.
            let bases = provenance.bases(point, address).into_iter().filter(|&own| is_earlier || own != NO_ARRAY);
            let found = bases.exactly_one().ok().filter(|&own| own != NO_ARRAY);
            let found = found.filter(|&position| host.parameters[position].element.width() == WORD_BITS);
            is_lost |= found.is_none() && !is_one;
            found.filter(|_| !is_one)
        };
        let mut automaton = ordered.automaton.clone();
        for &Race { point, guard, addresses } in &ordered.races {
            if addresses.iter().map(|&address| home(point, address).map(|own| self.of(own))).all_equal() {
                let meet = t.and(guard, t.eq(addresses[0], addresses[1]));
                act(t, &mut automaton.points[point].actions, meet, Effect::Undefined);
            }
        }
        let mut stored = Vec::new();
        for (number, point) in automaton.points.iter_enumerated() {
            for action in &point.actions {
                if let Effect::Store { buffer: MEMORY, address, .. } = action.effect {
                    stored.extend(home(number, address).map(|own| self.of(own)));
                }
            }
        }
        let mut separated = automaton.rewritten(t, &[], |point, mut action, actions| {
            let (loaded, guard) = (action.effect.loaded(), action.guard);
            let mut given = None;
            if let Effect::Load { buffer, address, signal } | Effect::Store { buffer, address, signal } =
                &mut action.effect
                && *buffer == MEMORY
                && let Some(position) = home(point, *address)
            {
                *buffer = self.of(position);
                let is_outside =
                    t.or(is_outside(host, position, *address), self.is_hole(t, *buffer, *address, loaded.is_none()));
                if loaded.is_none() || is_earlier {
                    act(t, actions, t.and(guard, is_outside), Effect::Undefined);
                // Where no other region changes, this one may as well reach over all of memory.
                } else if stored.iter().any(|other| other != buffer) {
                    *signal = Signal::any(t, WORD_BITS);
                    given = Some(Signal { poison: t.or(signal.poison, is_outside), ..*signal });
                }
            }
            actions.push(Action { guard, ..action });
            given
        });
        separated.buffers.extend(self.all().map(memory));
        let lost = || Error::unmodelled(&Place::default(), "an access is not seen to belong to one array of words");
        if is_lost { Err(lost()) } else { Ok(separated) }
    }
}

/// `address` has 64 bits.
pub(super) fn is_outside(host: &Host, position: usize, address: Term) -> Term {
    let (t, own) = (host.t, &host.parameters[position]);
    let array = own.array.expect("an array has the address");
    let start = host.address(own.word, t.neg(array.origin));
    let offset = t.zext(host.wrapped(t.sub(t.slice(address, 0, WORD_BITS), start)), 64);
    t.not(t.ult(offset, cgra_tv_ir::program::times(t, array.length, t.number(64, host.word_stride))))
}
