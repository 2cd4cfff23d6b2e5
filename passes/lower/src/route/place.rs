//! Simulated annealing on the half-perimeters of the nets.

use cgra_tv_core::fabric::{Architecture, Tile};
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

struct Placement<'a> {
    sites: &'a [Site],
    tiles: Vec<Tile>,
    occupants: FxHashMap<(Site, Tile), usize>,
    /// The cores of each net, and the length that its registers give it in any case.
    nets: Vec<(Vec<usize>, i32)>,
    nets_of: Vec<Vec<usize>>,
}

/// A tile for each core. From the second `attempt` on, some tiles stay empty to leave room for tracks.
pub fn anneal(architecture: &Architecture, sites: &[Site], nets: &Nets, attempt: u64) -> Vec<Tile> {
    let mut random = Pcg64::seed_from_u64(attempt);
    let mut allowed = FxHashMap::<Site, Vec<Tile>>::default();
    for (site, needed) in sites.iter().copied().counts().into_iter().sorted() {
        let mut tiles = architecture.tiles(site.core()).collect_vec();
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
    let mut placement = Placement::new(sites, nets, allowed.clone());
    let is_allowed: rustc_hash::FxHashSet<(Site, Tile)> =
        allowed.iter().flat_map(|(&site, tiles)| tiles.iter().map(move |&tile| (site, tile))).collect();
    let (columns, height) = (i32::from(architecture.columns()), i32::from(architecture.height()));
    let widest = f64::from(columns.max(height));
    let moves = (EFFORT * (sites.len() as f64).powf(4.0 / 3.0)) as usize;
    let (mut temperature, mut reach) = (widest / 2.0, widest);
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
            if to != from && is_allowed.contains(&(sites[core], to)) {
                let tolerance = -temperature * random.random::<f64>().ln();
                tried += 1;
                accepted += usize::from(placement.try_move(core, to, tolerance));
            }
        }
        // Memory columns lie several tiles apart.
        reach = (reach * (1.0 - TARGET_ACCEPTANCE + accepted as f64 / f64::from(tried))).min(widest).max(4.0);
        temperature *= COOLING;
    }
    placement.tiles
}

impl<'a> Placement<'a> {
    fn new(sites: &'a [Site], nets: &Nets, mut free: FxHashMap<Site, Vec<Tile>>) -> Self {
        let tiles =
            sites.iter().map(|site| free.get_mut(site).and_then(Vec::pop).expect("the design fits")).collect_vec();
        let occupants =
            sites.iter().zip(&tiles).enumerate().map(|(core, (&site, &tile))| ((site, tile), core)).collect();
        let nets = nets.iter().map(|(source, sinks)| {
            let cores = sinks.iter().map(|sink| sink.core).chain([source.node]).unique().collect_vec();
            (cores, sinks.iter().map(|sink| sink.delay as i32).max().unwrap_or(0))
        });
        let (nets, mut nets_of) = (nets.collect_vec(), vec![Vec::new(); sites.len()]);
        for (net, (cores, _)) in nets.iter().enumerate() {
            cores.iter().for_each(|&core| nets_of[core].push(net));
        }
        Self { sites, tiles, occupants, nets, nets_of }
    }

    /// Twice the length of the nets of `core`. Length that registers need anyway counts half.
    fn cost(&self, core: usize) -> i32 {
        let length = |&net: &usize| {
            let (cores, delay) = &self.nets[net];
            let (mut low, mut high) = (self.tiles[core], self.tiles[core]);
            for tile in cores.iter().map(|&core| self.tiles[core]) {
                (low.x, low.y, high.x, high.y) =
                    (low.x.min(tile.x), low.y.min(tile.y), high.x.max(tile.x), high.y.max(tile.y));
            }
            let half_perimeter = i32::from(high.x - low.x) + i32::from(high.y - low.y);
            half_perimeter + half_perimeter.max(*delay)
        };
        self.nets_of[core].iter().map(length).sum()
    }

    /// Moves `core`, swapping with whatever is there, unless the nets grow by more than `tolerance`.
    fn try_move(&mut self, core: usize, to: Tile, tolerance: f64) -> bool {
        let (site, from) = (self.sites[core], self.tiles[core]);
        let other = self.occupants.get(&(site, to)).copied();
        let cost = |placement: &Self| placement.cost(core) + other.map_or(0, |other| placement.cost(other));
        let put = |placement: &mut Self, here: Tile, there: Tile| {
            placement.tiles[core] = here;
            other.into_iter().for_each(|other| placement.tiles[other] = there);
        };
        let before = cost(self);
        put(self, to, from);
        if f64::from(cost(self) - before) > 2.0 * tolerance {
            put(self, from, to);
            return false;
        }
        self.occupants.insert((site, to), core);
        match other {
            Some(other) => self.occupants.insert((site, from), other),
            None => self.occupants.remove(&(site, from)),
        };
        true
    }
}
