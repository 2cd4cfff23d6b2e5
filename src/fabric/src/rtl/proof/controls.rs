//! What the protocol drives, cycle by cycle from the reset on: the bus, and what the top level's logic makes of it.

use std::rc::Rc;

use cgra_tv_ir::system::{State, TransitionSystem};
use cgra_tv_ir::term::{Term, mask};
use cgra_tv_ir::tile::Tile;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::array::{Array, Instance, Part, Source};
use super::loading::{Contents, wave_of};
use crate::Write;
use crate::rtl::BUS;

/// The ports of [`BUS`] in the first cycle, and from cycle 0 on.
pub(super) const RESETTING: [u64; 5] = [1, 0, 0, 0, 0];
const RUNNING: [u64; 5] = [0, 1, 0, 0, 0];

/// A word in each cycle from the reset on, where it is known.
#[derive(Clone)]
pub struct Wave {
    pub(super) values: Rc<[Option<u64>]>,
    /// Whether the last value holds for ever.
    pub(super) is_steady: bool,
}

impl Wave {
    pub(super) fn constant(value: u64) -> Self {
        Self { values: [Some(value)].into(), is_steady: true }
    }

    pub fn at(&self, cycle: usize) -> Option<u64> {
        self.values.get(cycle).or(self.values.last().filter(|_| self.is_steady)).copied().flatten()
    }

    /// Its value, if that is the same in every cycle from `first` on.
    pub(super) fn steady_from(&self, first: usize) -> Option<u64> {
        let value = self.at(first).filter(|_| self.is_steady)?;
        self.values.iter().skip(first).all(|&later| later == Some(value)).then_some(value)
    }
}

/// By the variable of an input or a register.
pub(super) type Waves = FxHashMap<Term, Wave>;

pub struct Controls<'a> {
    writes: &'a [Write],
    /// By how many cycles registers delay the bus, at most. It only says where loading must look closely.
    pub(super) lag: usize,
    /// The inputs of the top level, and the outputs of its logic, that follow from the protocol.
    ports: FxHashMap<(Option<Part>, Rc<str>), Wave>,
    /// By module: the registers that only delay the bus, each after those that it reads.
    followers: FxHashMap<&'a str, Vec<&'a State>>,
}

impl<'a> Controls<'a> {
    /// Also gives the contents of the top level's logic.
    pub(super) fn new(array: &'a Array, writes: &'a [Write]) -> (Self, Option<Contents>) {
        let written = writes.iter().map(|write| [0, 0, 1, write.address.into(), write.data.into()]);
        let cycles = [RESETTING].into_iter().chain(written).chain([[0; 5], RUNNING]).collect_vec();
        let port = |(position, &(name, _)): (usize, &(&str, u32))| {
            let values = cycles.iter().map(|bus| Some(bus[position])).collect();
            ((None, name.into()), Wave { values, is_steady: true })
        };
        let ports = BUS.iter().enumerate().map(port).collect();
        let mut controls = Self { writes, lag: 0, ports, followers: FxHashMap::default() };
        for kind in array.tiles.values().map(|tile| &tile.kind).unique_by(|kind| &kind.name) {
            let (states, depth) = followers(&kind.system);
            controls.lag = controls.lag.max(depth);
            controls.followers.insert(&kind.name, states);
        }
        let Some(glue) = &array.glue else { return (controls, None) };
        controls.lag += followers(&glue.kind.system).1;
        let (contents, outputs) = Contents::load_watching(&glue.kind.system, &controls.inputs(glue), &controls);
        controls.ports.extend(outputs.into_iter().map(|(name, wave)| ((Some(Part::Glue), name.into()), wave)));
        (controls, Some(contents))
    }

    /// How many cycles come before cycle 0.
    pub fn start(&self) -> usize {
        self.writes.len() + 2
    }

    /// How many cycles it takes until the last write has landed.
    pub(super) fn settled(&self) -> usize {
        self.start() + self.lag
    }

    /// The first cycle from `first` on in which a write for `tile` may land, or else the idle cycle.
    pub(super) fn next_write(&self, tile: Tile, first: usize) -> usize {
        let is_own = |write: &Write| write.address.to_be_bytes()[2..] == [tile.x, tile.y];
        let earliest = first.saturating_sub(self.lag + 1);
        let found = self.writes.iter().skip(earliest).position(is_own);
        found.map_or(self.start() - 1, |position| first.max(earliest + position + 1))
    }

    /// `None` unless each bit is a constant or follows from the protocol.
    pub fn wave(&self, sources: &[Source]) -> Option<Wave> {
        let (mut fixed, mut bits) = (0, Vec::new());
        for (position, source) in sources.iter().enumerate() {
            match source {
                _ if position >= 64 => return None,
                Source::Port { part, name, bit } => {
                    bits.push((self.ports.get(&(*part, name.clone()))?, *bit, position))
                }
                Source::Floating => return None,
                Source::Fixed(value) => fixed |= u64::from(*value) << position,
            }
        }
        // One entry for each run of bits, so that a whole port costs one step in a cycle.
        let runs = bits.chunk_by(|low, high| std::ptr::eq(low.0, high.0) && (low.1 + 1, low.2 + 1) == (high.1, high.2));
        let runs = runs.map(|run| (run[0], mask(run.len() as u32))).collect_vec();
        let value = |cycle: usize| {
            runs.iter().try_fold(fixed, |word, &((wave, bit, position), mask)| {
                Some(word | (wave.at(cycle)?.checked_shr(bit).unwrap_or(0) & mask) << position)
            })
        };
        let cycles = runs.iter().map(|((wave, ..), _)| wave.values.len()).max().unwrap_or(1);
        Some(Wave { values: (0..cycles).map(value).collect(), is_steady: runs.iter().all(|run| run.0.0.is_steady) })
    }

    pub(super) fn inputs(&self, instance: &Instance) -> Waves {
        let inputs = instance.kind.system.inputs.iter();
        inputs.filter_map(|(name, &input)| Some((input, self.wave(instance.inputs.get(name)?)?))).collect()
    }

    /// Those of the inputs of a tile, and of its registers that only delay them.
    pub(super) fn waves(&self, tile: &Instance) -> Waves {
        let (t, mut waves) = (&tile.kind.system.terms, self.inputs(tile));
        for state in &self.followers[&*tile.kind.name] {
            let next = wave_of(t, state.next.expect("a follower has a next value"), &waves, 0..self.settled());
            waves.insert(state.variable, Wave { values: [None].into_iter().chain(next).collect(), is_steady: false });
        }
        waves
    }
}

/// The registers whose next values need nothing but the bus, the tile's position and earlier ones of them. Also gives the
/// length of the longest chain.
fn followers(system: &TransitionSystem) -> (Vec<&State>, usize) {
    let t = &system.terms;
    let names = BUS.iter().map(|(name, _)| *name).chain(["x", "y"]);
    let mut known = names.filter_map(|name| system.inputs.get(name).copied()).collect_vec();
    let narrow = system.states.iter().filter(|state| t.node(state.variable).is_narrow());
    let mut others = narrow.filter_map(|state| Some((state, t.variables([state.next?])))).collect_vec();
    let (mut found, mut depth) = (Vec::new(), 0);
    loop {
        let layer = others.extract_if(.., |(_, read)| read.iter().all(|variable| known.contains(variable)));
        let layer = layer.map(|(state, _)| state).collect_vec();
        if layer.is_empty() {
            return (found, depth);
        }
        known.extend(layer.iter().map(|state| state.variable));
        found.extend(layer);
        depth += 1;
    }
}
