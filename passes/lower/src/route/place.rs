//! Simulated annealing on the half-perimeters of the nets.

use cgra_tv_fabric::Architecture;
use cgra_tv_ir::tile::Tile;
use itertools::Itertools;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rustc_hash::FxHashMap;

use super::{Nets, Site};

/// Moves at each temperature, for each core.
const EFFORT: f64 = 6.0;
const COOLING: f64 = 0.92;
const FINAL_TEMPERATURE: f64 = 0.08;
/// The share of accepted moves at which annealing is most productive.
const TARGET_ACCEPTANCE: f64 = 0.44;
/// Beyond this many cores, the moves for each core grow no further.
const MANY_CORES: usize = 512;
/// On its first attempt, a wider region cools so much faster that the time stays linear in the cores. With 5,000 of them, that
/// costs 30% more tracks.
const WIDE: f64 = 32.0;
/// A design keeps to a part of a larger array, at least this many rows high and twice as wide.
const LEAST_ROWS: u8 = 16;

struct Placement<'a> {
    sites: &'a [Site],
    tiles: Vec<Tile>,
    /// The places that may be used.
    occupants: FxHashMap<(Site, Tile), Option<usize>>,
    nets: Vec<Net>,
    nets_of: Vec<Vec<usize>>,
}

struct Net {
    cores: Vec<usize>,
    /// The length that its registers give it in any case.
    delay: i32,
    cost: i32,
}

/// The columns and rows, from the north-west corner, that hold twice the tiles that the design needs.
/// On all of a large array, its clusters would freeze far apart.
fn region(architecture: &Architecture, sites: &[Site], attempt: u64) -> (u8, u8) {
    let (columns, height) = (architecture.columns(), architecture.height());
    let needs = sites.iter().copied().counts();
    let banks = needs.get(&Site::GlobalBuffer).unwrap_or(&0);
    let is_enough = |&(columns, height): &(u8, u8)| {
        needs.iter().all(|(site, needed)| {
            let inside = architecture.tiles(site.core()).filter(|tile| tile.x < columns && tile.y < height);
            inside.count() >= (2 + attempt as usize) * (needed + banks)
        })
    };
    let mut regions =
        (LEAST_ROWS..u8::MAX).step_by(2).map(|rows| (columns.min(rows.saturating_mul(2)), height.min(rows + 1)));
    regions.find(is_enough).filter(|_| attempt + 1 < super::ATTEMPTS).unwrap_or((columns, height))
}

/// A tile for each core. From the second `attempt` on, some tiles stay empty to leave room for tracks.
pub fn anneal(architecture: &Architecture, sites: &[Site], nets: &Nets, attempt: u64) -> Vec<Tile> {
    let mut random = Pcg64::seed_from_u64(attempt);
    let (columns, height) = region(architecture, sites, attempt);
    let mut allowed = FxHashMap::<Site, Vec<Tile>>::default();
    for (site, needed) in sites.iter().copied().counts().into_iter().sorted() {
        let mut tiles =
            architecture.tiles(site.core()).filter(|tile| tile.x < columns && tile.y < height).collect_vec();
        if site == Site::GlobalBuffer || site.yields_to_global_buffer() {
            let (banks, columns) = (sites.iter().filter(|&&site| site == Site::GlobalBuffer).count(), tiles.len());
            let is_bank =
                |tile: &Tile| (0..banks).any(|bank| (2 * bank + 1) * columns / (2 * banks) == usize::from(tile.x));
            tiles.retain(|tile| is_bank(tile) == (site == Site::GlobalBuffer));
        }
        tiles.shuffle(&mut random);
        tiles.truncate(needed.max(tiles.len() * 2 / (2 + attempt as usize)));
        allowed.insert(site, tiles);
    }
    let mut placement = Placement::new(sites, nets, allowed);
    let (columns, height) = (i32::from(columns), i32::from(height));
    let widest = f64::from(columns.max(height));
    let moves = (EFFORT * sites.len() as f64 * (sites.len().min(MANY_CORES) as f64).cbrt()) as usize;
    let (mut temperature, mut reach) = (widest / 2.0, widest);
    let heat = (temperature / FINAL_TEMPERATURE).ln() / (WIDE / 2.0 / FINAL_TEMPERATURE).ln();
    let cooling = if attempt == 0 { COOLING.powf(heat.max(1.0).powi(5)) } else { COOLING };
    while temperature > FINAL_TEMPERATURE {
        let (mut tried, mut accepted) = (1, 0);
        for _ in 0..moves {
            let core = random.random_range(0..sites.len());
            let (from, radius) = (placement.tiles[core], reach as i32);
            let mut near = |centre: u8, limit: i32| {
                random.random_range((i32::from(centre) - radius).max(0)..(i32::from(centre) + radius + 1).min(limit))
                    as u8
            };
            let to = Tile { x: near(from.x, columns), y: if from.y == 0 { 0 } else { near(from.y, height) } };
            if to != from && placement.occupants.contains_key(&(sites[core], to)) {
                let tolerance = -temperature * random.random::<f64>().ln();
                tried += 1;
                accepted += usize::from(placement.try_move(core, to, tolerance));
            }
        }
        // Memory columns lie several tiles apart.
        reach = (reach * (1.0 - TARGET_ACCEPTANCE + accepted as f64 / f64::from(tried))).min(widest).max(4.0);
        temperature *= cooling;
    }
    placement.tiles
}

impl Net {
    /// Twice its length. Length that registers need anyway counts half.
    fn cost_on(&self, tiles: &[Tile]) -> i32 {
        let (mut low, mut high) = (tiles[self.cores[0]], tiles[self.cores[0]]);
        for &core in &self.cores[1..] {
            let Tile { x, y } = tiles[core];
            (low.x, low.y, high.x, high.y) = (low.x.min(x), low.y.min(y), high.x.max(x), high.y.max(y));
        }
        let half_perimeter = i32::from(high.x - low.x) + i32::from(high.y - low.y);
        half_perimeter + half_perimeter.max(self.delay)
    }
}

impl<'a> Placement<'a> {
    fn new(sites: &'a [Site], nets: &Nets, mut free: FxHashMap<Site, Vec<Tile>>) -> Self {
        let tiles =
            sites.iter().map(|site| free.get_mut(site).and_then(Vec::pop).expect("the design fits")).collect_vec();
        let taken = sites.iter().zip(&tiles).enumerate().map(|(core, (&site, &tile))| ((site, tile), Some(core)));
        let empty = free.iter().flat_map(|(&site, tiles)| tiles.iter().map(move |&tile| ((site, tile), None)));
        let occupants = taken.chain(empty).collect();
        let nets = nets.iter().map(|(source, sinks)| {
            let cores = sinks.iter().map(|sink| sink.core).chain([source.node]).unique().collect_vec();
            let net = Net { cores, delay: sinks.iter().map(|sink| sink.delay as i32).max().unwrap_or(0), cost: 0 };
            Net { cost: net.cost_on(&tiles), ..net }
        });
        let (nets, mut nets_of) = (nets.collect_vec(), vec![Vec::new(); sites.len()]);
        for (number, net) in nets.iter().enumerate() {
            net.cores.iter().for_each(|&core| nets_of[core].push(number));
        }
        Self { sites, tiles, occupants, nets, nets_of }
    }

    /// Moves `core`, swapping with whatever is there, unless the nets grow by more than `tolerance`.
    fn try_move(&mut self, core: usize, to: Tile, tolerance: f64) -> bool {
        let Self { sites, tiles, occupants, nets, nets_of } = self;
        let (site, from) = (sites[core], tiles[core]);
        let other = occupants[&(site, to)];
        let put = |tiles: &mut [Tile], here: Tile, there: Tile| {
            tiles[core] = here;
            other.into_iter().for_each(|other| tiles[other] = there);
        };
        let touched = || nets_of[core].iter().chain(other.map_or(&[][..], |other| &nets_of[other]));
        put(tiles, to, from);
        let growth: i32 = touched().map(|&net| nets[net].cost_on(tiles) - nets[net].cost).sum();
        if f64::from(growth) > 2.0 * tolerance {
            put(tiles, from, to);
            return false;
        }
        touched().for_each(|&net| nets[net].cost = nets[net].cost_on(tiles));
        occupants.extend([((site, to), Some(core)), ((site, from), other)]);
        true
    }
}
