//! What a segment would take of the array, and how long it would run, with some copies of each of its loops.

use cgra_tv_fabric::{Architecture, Bank, Core};
use cgra_tv_ir::affine::{Expr, Int, System};
use cgra_tv_ir::error::Result;
use cgra_tv_solve::Prover;
use itertools::Itertools;
use num_integer::div_ceil;
use rustc_hash::FxHashSet;

use super::model::{Loop, LoopKind, Nests};
use super::needed::{Needed, Segment};
use super::writers::Writer;

/// A delay of no more cycles takes only the registers of tracks.
const FREE_DELAY: Int = 4;

/// Tiles, of an array or of a design.
#[derive(Clone, Copy, Default)]
pub struct Tiles {
    pub pes: Int,
    /// Each takes a PE tile, or else a memory tile.
    pub register_files: Int,
    pub memories: Int,
    /// Output ports, and banks of the global buffer.
    pub ports: Int,
}

#[derive(Clone, Copy)]
pub struct Capacity {
    pub tiles: Tiles,
    register_file_words: Int,
    memory_words: Int,
    /// The input ports that one array may take.
    pub feed_ports: Int,
}

pub struct Estimate {
    pub loops: Vec<Loop>,
    /// For each loop: whether some iteration needs what an earlier one stores.
    pub is_carried: Vec<bool>,
    /// The loops that carry the segment's own recurrence, and how many cycles that takes.
    recurrent: Vec<bool>,
    latency: Int,
    /// Whether that stays so if an iteration has more terms.
    is_reduction: bool,
    pes: Int,
    /// The selects of the loads that are carried, and how many those are.
    selects: Int,
    carried_loads: Int,
    /// The subscripts of its other loads.
    operands: Vec<Vec<Expr>>,
    stores: Int,
    /// The words of the largest array that it reads from the host.
    fed_words: Int,
}

impl Capacity {
    pub fn of(architecture: &Architecture, arrays_read: usize) -> Self {
        let [pes, memories, ports] =
            [Core::Pe, Core::Memory, Core::Io].map(|core| architecture.tiles(core).count() as Int);
        Self {
            tiles: Tiles { pes, register_files: 0, memories, ports },
            register_file_words: architecture.words(Bank::RegisterFile),
            memory_words: architecture.words(Bank::MemoryTile),
            feed_ports: ((ports - ports / 8) / arrays_read.max(1) as Int).max(1),
        }
    }
}

impl Tiles {
    /// The greatest share of `all` that it takes, in thousandths. Tiles count for more, since some must be left to route past.
    pub fn load_on(self, all: Tiles) -> Int {
        let share = |own: Int, all: Int, scale: Int| if own == 0 { 0 } else { div_ceil(own * scale, all.max(1)) };
        let together = share(self.pes + self.register_files + self.memories, all.pes + all.memories, 1150);
        share(self.pes, all.pes, 1100).max(share(self.memories, all.memories, 1050)).max(together)
    }
}

pub struct Dependences {
    /// The loops in which some load sees a store of an earlier iteration.
    pub carried: FxHashSet<LoopKind>,
    /// Each such load and store, and the level of the loop.
    levels: Vec<(usize, usize, usize)>,
}

impl Dependences {
    pub fn of(nests: &Nests, needed: &Needed, prover: &Prover) -> Result<Self> {
        let mut found = Self { carried: FxHashSet::default(), levels: Vec::new() };
        for (&load, case) in needed.cases.iter().flat_map(|(load, cases)| cases.iter().map(move |case| (load, case))) {
            let (Writer::Store(store), access) = (case.writer, &nests.accesses[load]) else { continue };
            let moves = |level: &usize| case.iteration[*level] != Expr::index(*level);
            for level in (0..access.shared_depth(&nests.accesses[store])).filter(moves) {
                let same_outside =
                    System::over(&access.extents()).and_equal(&case.iteration[..level], &Expr::indices(level));
                let parts = case.when.parts(&same_outside.and([Expr::index(level) - &case.iteration[level] - 1]));
                if parts.iter().map(|part| prover.point(part)).flatten_ok().next().transpose()?.is_some() {
                    found.carried.insert(access.loops[level].kind);
                    found.levels.push((load, store, level));
                }
            }
        }
        Ok(found)
    }
}

impl Estimate {
    pub fn of(nests: &Nests, needed: &Needed, dependences: &Dependences, Segment { stores, sketch }: &Segment) -> Self {
        let loops = nests.accesses[stores[0]].loops.clone();
        let (loads, selects_of) =
            (sketch.loads().collect_vec(), |load: usize| needed.cases[&load].len().saturating_sub(1));
        let own = dependences
            .levels
            .iter()
            .filter(|(load, store, _)| loads.contains(load) && stores.contains(store))
            .collect_vec();
        let (carried, others): (Vec<usize>, Vec<usize>) =
            loads.iter().partition(|&&load| own.iter().any(|own| own.0 == load));
        let latency = |&&(load, store, _): &&(usize, usize, usize)| {
            Some(sketch.depth(load, stores.iter().position(|&own| own == store)?)? + selects_of(load))
        };
        let fed =
            |&load: &usize| nests.memories[nests.accesses[load].memory].first.map(|array| nests.arrays[array].len());
        let operands =
            others.iter().map(|&load| (nests.accesses[load].memory, nests.accesses[load].index.clone())).unique();
        Self {
            is_carried: loops.iter().map(|own| dependences.carried.contains(&own.kind)).collect(),
            recurrent: (0..loops.len()).map(|level| own.iter().any(|own| own.2 == level)).collect(),
            latency: own.iter().filter_map(latency).max().unwrap_or(0) as Int,
            is_reduction: own.iter().all(|(_, store, _)| needed.reductions.contains(store)),
            pes: (sketch.pes() + sketch.leaves.len() - loads.len()
                + others.iter().map(|&load| selects_of(load)).sum::<usize>()) as Int,
            selects: carried.iter().map(|&load| selects_of(load)).sum::<usize>() as Int,
            carried_loads: carried.len() as Int,
            operands: operands.map(|(_, index)| index).collect(),
            stores: stores.len() as Int,
            fed_words: others.iter().filter_map(fed).max().unwrap_or(0),
            loops,
        }
    }

    pub fn iterations(&self) -> Int {
        self.loops.iter().map(|own| own.extent).product()
    }

    /// About how many tiles one copy takes.
    pub fn size(&self, capacity: &Capacity) -> Int {
        let Tiles { pes, register_files, memories, .. } = self.tiles(&vec![1; self.loops.len()], capacity);
        (pes + register_files + memories).max(1)
    }

    /// The iterations that are left of each loop.
    fn turns(&self, copies: &[Int]) -> Vec<Int> {
        self.loops.iter().zip(copies).map(|(own, &copies)| div_ceil(own.extent, copies)).collect()
    }

    /// The copies of the loops that carry something, which are unrolled, and of the others, which are lanes.
    fn unrolled_and_lanes(&self, copies: &[Int]) -> [Int; 2] {
        [true, false].map(|kind| {
            copies.iter().zip(&self.is_carried).filter(|(_, own)| **own == kind).map(|(copies, _)| copies).product()
        })
    }

    /// The innermost loop that still carries the recurrence, the iterations between its two ends, and the cycles it takes.
    fn recurrence(&self, copies: &[Int]) -> Option<(usize, Int, Int)> {
        let (turns, [unrolled, _]) = (self.turns(copies), self.unrolled_and_lanes(copies));
        let level = (0..turns.len()).rfind(|&level| self.recurrent[level] && turns[level] > 1)?;
        Some((level, turns[level + 1..].iter().product(), self.latency * if self.is_reduction { 1 } else { unrolled }))
    }

    /// The loop whose iterations should take turns inside a recurrence that is too tight, and how many of them.
    pub fn interleaving(&self, copies: &[Int]) -> Option<(usize, Int)> {
        let ((carrier, distance, latency), turns) = (self.recurrence(copies)?, self.turns(copies));
        let wanted = Some(div_ceil(latency, distance)).filter(|&wanted| wanted > 1)?;
        let share = |level: usize| (wanted..=2 * wanted + FREE_DELAY).find(|share| turns[level] % share == 0);
        let free = || (0..carrier).rev().filter(|&level| !self.is_carried[level] && turns[level] > 1);
        let longest = || free().max_by_key(|&level| turns[level]).map(|level| (level, wanted.min(turns[level])));
        free().find_map(|level| Some((level, share(level)?))).or_else(longest)
    }

    /// The cycles of one iteration.
    pub fn interval(&self, copies: &[Int]) -> Int {
        let interleaved = self.interleaving(copies).map_or(1, |(_, count)| count);
        self.recurrence(copies).map_or(1, |(_, distance, latency)| div_ceil(latency, distance * interleaved).max(1))
    }

    pub fn cycles(&self, copies: &[Int], capacity: &Capacity) -> Int {
        (self.turns(copies).iter().product::<Int>() * self.interval(copies)).max(self.fed_words / capacity.feed_ports)
    }

    pub fn tiles(&self, copies: &[Int], capacity: &Capacity) -> Tiles {
        let (turns, [unrolled, lanes]) = (self.turns(copies), self.unrolled_and_lanes(copies));
        let recurrence = self.recurrence(copies);
        // The last sum of an unrolled reduction is a PE of its own.
        let carrying = recurrence.map_or(0, |_| self.selects + if unrolled > 1 { self.carried_loads } else { 0 });
        let mut tiles =
            Tiles { pes: (self.pes * unrolled + carrying) * lanes, ports: self.stores * lanes, ..Tiles::default() };
        let mut store = |words: Int, count: Int| match words {
            0 => {}
            _ if 2 * words <= capacity.register_file_words => tiles.register_files += count,
            _ if words <= capacity.memory_words => tiles.memories += count,
            _ => tiles.ports += count,
        };
        if let Some((_, distance, latency)) =
            recurrence.filter(|(_, distance, latency)| distance - latency > FREE_DELAY)
        {
            store(distance - latency, self.carried_loads * lanes);
        }
        for index in &self.operands {
            let uses = |level: &usize| index.iter().any(|subscript| subscript.uses(*level));
            store(waiting(index, &turns, capacity), (0..turns.len()).filter(uses).map(|level| copies[level]).product());
        }
        tiles
    }
}

/// About how many words a read keeps in a memory of its own. A read that takes each word once, as it comes, keeps none.
fn waiting(index: &[Expr], turns: &[Int], capacity: &Capacity) -> Int {
    let long = || (0..turns.len()).filter(|&level| turns[level] > 1);
    let uses = |level: &usize| index.iter().any(|subscript| subscript.uses(*level));
    let reused = long()
        .find(|level| !uses(level))
        .map_or(0, |outer| long().filter(|level| *level > outer && uses(level)).map(|level| turns[level]).product());
    // A window slides if two loops move one subscript by steps that are as short as its own.
    let is_window = |subscript: &Expr| {
        let steps = long()
            .filter(|&level| subscript.uses(level))
            .map(|level| (subscript.coefficient(level).abs(), turns[level]))
            .sorted();
        steps.tuple_windows().any(|((inner, turns), (outer, _))| inner * turns > outer)
    };
    if index.iter().any(is_window) { reused.max(capacity.register_file_words) } else { reused }
}
