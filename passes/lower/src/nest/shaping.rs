//! Settles the form in which a source is read, and how its statements are laid out. Some choices need a first reading, so it
//! is read several times.

use cgra_tv_dialects::ir::Op;
use cgra_tv_dialects::source;
use cgra_tv_fabric::Architecture;
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::plan::Reading;
use cgra_tv_solve::Prover;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::estimate::{Capacity, Dependences, Estimate};
use super::lanes::{self, Request, SCAN_LANES};
use super::layout::Layout;
use super::model::{LoopKind, Nests};
use super::needed::Needed;
use super::{Options, edges, factors, reroll, walk, widths};

/// How many allocations in a row may each be narrowed by the one before.
const MAX_NARROWINGS: usize = 8;
/// About how many tiles a lane of a load's scan takes, and as many again for the rest of the design.
const TILES_PER_SCAN_LANE: Int = 10;

pub struct Shaped {
    pub nests: Nests,
    pub needed: Needed,
    pub reading: Reading,
    /// By segment.
    pub layouts: FxHashMap<usize, Layout>,
    pub capacity: Capacity,
}

struct Shaper<'a> {
    function: &'a Op,
    options: Options,
    architecture: &'a Architecture,
    prover: &'a Prover,
    reading: Reading,
}

pub fn shape(function: &Op, options: Options, architecture: &Architecture, prover: &Prover) -> Result<Shaped> {
    let reading = Reading { loop_factors: factors::unrolling(function), ..Reading::default() };
    let mut shaper = Shaper { function, options, architecture, prover, reading };
    let mut nests = shaper.first_reading()?;
    if nests.arrays.is_empty() {
        return Err(Error::bad_input(function.place(), "an application needs an argument or a result"));
    }
    let (mut lanes, mut is_final) = (FxHashMap::default(), false);
    loop {
        let mut needed = Needed::of(&mut nests, prover)?;
        if !options.as_written && edges::merge(&mut nests, &needed, prover) {
            needed = Needed::of(&mut nests, prover)?;
        }
        let fed = needed.cases.keys().filter_map(|&load| nests.memories[nests.accesses[load].memory].first);
        let capacity = Capacity::of(architecture, fed.unique().count());
        let mut dependences = Dependences::of(&nests, &needed, prover)?;
        let rerolled = match options.as_written {
            true => FxHashMap::default(),
            false => reroll_oversized(&mut nests, &needed, &dependences, &capacity),
        };
        if !rerolled.is_empty() {
            needed = Needed::of(&mut nests, prover)?;
            dependences = Dependences::of(&nests, &needed, prover)?;
        }
        let may_unroll = |position: usize| !is_final && shaper.reading.loop_factors[position] == 1;
        let count = options.parallel.map(Int::from);
        let request = Request { count, capacity, rerolled: &rerolled, may_unroll: &may_unroll };
        let choice = lanes::choose(&nests, &needed, &dependences, &request, lanes);
        if choice.unrolled.is_empty() {
            return Ok(Shaped { nests, needed, reading: shaper.reading, layouts: choice.layouts, capacity });
        }
        choice.unrolled.iter().for_each(|&(position, factor)| shaper.reading.loop_factors[position] = factor);
        (nests, lanes, is_final) = (shaper.read()?, choice.lanes, true);
    }
}

impl Shaper<'_> {
    fn read(&self) -> Result<Nests> {
        let word_bits = self.architecture.word_bits();
        // A source that no validator could read is refused here. Nothing that the reader finds is used.
        source::application(self.function, &self.reading, word_bits)?;
        walk::walk(self.function, &self.reading, Nests::new(word_bits, self.options), self.prover)
    }

    /// With the loops split that need it, the lanes of the scans, and the allocations as narrow as they can be.
    fn first_reading(&mut self) -> Result<Nests> {
        let (mut nests, mut read_with) = (self.read()?, self.reading.clone());
        factors::split_for_stores(&nests, &mut self.reading.loop_factors);
        let scans = nests
            .accesses
            .iter()
            .filter_map(|access| access.loops.last().filter(|own| matches!(own.kind, LoopKind::Scan(_))));
        if let count @ 1.. = scans.unique_by(|own| own.id).count() as Int {
            let room = Capacity::of(self.architecture, 1).tiles.pes / (TILES_PER_SCAN_LANE * count);
            self.reading.scan_lanes = self.options.parallel.map_or(SCAN_LANES, Int::from).min(room).max(1);
        }
        for _ in 0..MAX_NARROWINGS {
            self.reading.widths = widths::narrowed(&nests, &self.reading.widths)?;
            if self.reading == read_with {
                break;
            }
            (nests, read_with) = (self.read()?, self.reading.clone());
        }
        Ok(nests)
    }
}

/// Rolls up each segment whose lanes have more operands than the array has memories for. Gives, by new segment, their number.
fn reroll_oversized(
    nests: &mut Nests,
    needed: &Needed,
    dependences: &Dependences,
    capacity: &Capacity,
) -> FxHashMap<usize, Int> {
    let mut rerolled = FxHashMap::default();
    for segment in needed.segments.iter().filter(|segment| segment.stores.len() > 1) {
        let estimate = Estimate::of(nests, needed, dependences, segment);
        let (tiles, all) = (estimate.tiles(&vec![1; estimate.loops.len()], capacity), capacity.tiles);
        let is_too_large =
            tiles.pes > all.pes || tiles.memories > all.memories || estimate.size(capacity) > all.pes + all.memories;
        if is_too_large && let Some(store) = reroll::reroll(nests, &segment.stores) {
            rerolled.insert(nests.accesses[store].segment, segment.stores.len() as Int);
        }
    }
    rerolled
}
