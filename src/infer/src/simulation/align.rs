//! Where one side should stop, when the other has taken one step.
//!
//! The follower is run on. Its k-th arrival at each point is an option, which costs more the more the two sides then differ in
//! what they have stored and loaded, in their words, and in what they access next.

use std::hash::BuildHasher;
use std::time::Instant;

use cgra_tv_check::simulation::{Access, Product, Run};
use cgra_tv_ir::program::automaton::{EXIT, PointId};
use cgra_tv_ir::program::{Side, Signal};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::lanes::{LANES, Lanes, members};

/// How many steps the follower may take, and how many it takes past the best option so far.
const MAX_STEPS: usize = 70;
const PATIENCE: usize = 8;
/// Each load is compared with the accesses before it, so the follower stops after so many.
const MAX_ACCESSES: usize = 300;

const STORE: f64 = 8.0;
const LOAD: f64 = 2.0;
const LEADER_WORD: f64 = 3.0;
const FOLLOWER_WORD: f64 = 1.0;
const NEXT_ACCESS: f64 = 2.0;
const STANDING_STILL: f64 = 1.0;
const RETURNING_FIRST: f64 = 4.0;
/// For each lane that never has this arrival.
const MISSING: f64 = 10.0;
/// Taken off an option that other lanes have taken, so that moves agree.
const PRECEDENT: f64 = 3.0;

/// A point, and which arrival at it. The 0th is where the follower starts.
pub type Stop = (PointId, usize);

/// The accesses of one side, each with the lanes that make it and a hash for each lane.
#[derive(Default)]
struct Log {
    stores: Vec<(u64, Vec<u64>)>,
    loads: Vec<(u64, Vec<u64>)>,
}

/// What a side has done in one lane.
struct Footprint {
    stores: FxHashSet<u64>,
    loads: FxHashSet<u64>,
    /// Of its next step.
    first_load: Option<u64>,
    words: Vec<u64>,
}

pub struct Aligner<'s, 'a> {
    pub product: &'a Product<'a>,
    pub runs: &'s mut [Run<'a>; 2],
    pub lanes: &'s mut Lanes<'a>,
    pub leader: Side,
    pub deadline: Instant,
}

impl Log {
    fn catch_up(&mut self, product: &Product, side: Side, run: &Run, steps: usize, lanes: &mut Lanes) {
        let mut entry = |access: &Access, has_value: bool| {
            let buffer = (!product.is_local(side, access.buffer)).then_some(access.buffer);
            let [addresses, values] = [access.address, has_value.then_some(access.signal.value)]
                .map(|term| term.map_or(vec![0; LANES], |term| lanes.words(term)));
            let hashes = addresses.into_iter().zip(values).map(|place| FxBuildHasher.hash_one((buffer, place)));
            (if access.address.is_some() { lanes.set(access.guard) } else { 0 }, hashes.collect())
        };
        self.stores.extend(run.stores(steps).iter().skip(self.stores.len()).map(|store| entry(store, true)));
        self.loads.extend(run.loads(steps).iter().skip(self.loads.len()).map(|load| entry(load, false)));
    }
}

fn in_lane(entries: &[(u64, Vec<u64>)], lane: usize) -> impl Iterator<Item = u64> {
    entries.iter().filter(move |(set, _)| set >> lane & 1 == 1).map(move |(_, hashes)| hashes[lane])
}

impl Footprint {
    fn distance(&self, follower: &Self) -> f64 {
        let unmatched =
            |own: &Self, other: &Self| own.words.iter().filter(|word| !other.words.contains(word)).count() as f64;
        STORE * self.stores.symmetric_difference(&follower.stores).count() as f64
            + LOAD * self.loads.symmetric_difference(&follower.loads).count() as f64
            + LEADER_WORD * unmatched(self, follower)
            + FOLLOWER_WORD * unmatched(follower, self)
            + if self.first_load == follower.first_load { 0.0 } else { NEXT_ACCESS }
    }
}

impl Aligner<'_, '_> {
    /// Of `side` after `steps`, in each lane of `set`, where it has this state.
    fn footprints(
        &mut self,
        side: Side,
        log: &mut Log,
        steps: usize,
        state: &[Signal],
        set: u64,
    ) -> Vec<(usize, Footprint)> {
        self.runs[side].advance(steps + 1);
        let run = &self.runs[side];
        log.catch_up(self.product, side, run, steps + 1, self.lanes);
        let words = state.iter().map(|word| (self.lanes.set(word.poison), self.lanes.words(word.value))).collect_vec();
        let (stores, loads) = (run.stores(steps).len(), run.loads(steps).len());
        let footprint = |lane: usize| Footprint {
            stores: in_lane(&log.stores[..stores], lane).collect(),
            loads: in_lane(&log.loads[..loads], lane).collect(),
            first_load: in_lane(&log.loads[loads..run.loads(steps + 1).len()], lane).next(),
            words: words
                .iter()
                .filter(|(poison, _)| poison >> lane & 1 == 0)
                .map(|(_, own)| own[lane] & 0xffff_ffff)
                .collect(),
        };
        members(set).map(|lane| (lane, footprint(lane))).collect()
    }

    /// The best stop for the lanes in `set`, in which the leader goes to `target`, and the points on each way there. If the
    /// follower becomes undefined in all of them, there is no stop, and the ways lead to where it does.
    pub fn stop(
        &mut self,
        target: PointId,
        set: u64,
        precedents: &[Stop],
    ) -> Option<(Option<Stop>, Vec<Vec<PointId>>)> {
        let follower = if self.leader == Side::Later { Side::Earlier } else { Side::Later };
        let state = self.runs[self.leader].arrivals(1).get(&target)?.state.clone();
        let led: FxHashMap<_, _> =
            self.footprints(self.leader, &mut Log::default(), 1, &state, set).into_iter().collect();
        let (mut log, mut visits) = (Log::default(), FxHashMap::<(usize, PointId), usize>::default());
        // For each option, the lanes that have it, with their steps and costs.
        let mut options = IndexMap::<Stop, Vec<(usize, usize, f64)>>::new();
        let (mut running, mut undefined, mut hazards, mut best) = (set, 0, 0, None);
        let mut ways = vec![Vec::new(); LANES];
        for steps in 0..=MAX_STEPS {
            self.runs[follower].advance(steps);
            let known = self.runs[follower].hazards(steps);
            for &hazard in known[hazards..].iter().filter(|_| follower == Side::Earlier) {
                undefined |= self.lanes.set(hazard) & running;
            }
            let started = running;
            (hazards, running) = (known.len(), running & !undefined);
            for (point, arrival) in self.runs[follower].arrivals(steps).clone() {
                let here = started & self.lanes.set(arrival.guard);
                members(here).filter(|_| steps > 0).for_each(|lane| ways[lane].push(point));
                let here = here & running;
                running &= !if point == EXIT { here } else { 0 };
                if here == 0 || target == EXIT && point != EXIT {
                    continue;
                }
                let extra = match point {
                    EXIT if target != EXIT => RETURNING_FIRST,
                    _ if steps == 0 => STANDING_STILL,
                    _ => 0.0,
                };
                for (lane, footprint) in self.footprints(follower, &mut log, steps, &arrival.state, here) {
                    let count = visits.entry((lane, point)).or_default();
                    *count += usize::from(steps > 0);
                    options.entry((point, *count)).or_default().push((
                        lane,
                        steps,
                        extra + led[&lane].distance(&footprint),
                    ));
                }
            }
            let cost = |(stop, lanes): (&Stop, &Vec<(usize, usize, f64)>)| {
                let missing = lanes.iter().fold(set & !undefined, |missing, (lane, ..)| missing & !(1 << lane));
                let (arrived, missed) = (lanes.len() as f64, f64::from(missing.count_ones()));
                let mean = lanes.iter().map(|&(.., cost)| cost).sum::<f64>() / arrived;
                let bonus = if precedents.contains(stop) { PRECEDENT } else { 0.0 };
                (mean + MISSING * missed / (arrived + missed) - bonus, *stop, missing & running)
            };
            best = options.iter().map(cost).min_by(|a, b| a.0.total_cmp(&b.0));
            let is_settled = best.is_some_and(|(cost, stop, pending)| {
                let last = options[&stop].iter().map(|&(_, steps, _)| steps).max().unwrap_or(0);
                pending == 0 && cost < STANDING_STILL || steps >= last + PATIENCE
            });
            let accesses = self.runs[follower].stores(steps).len() + self.runs[follower].loads(steps).len();
            if running == 0 || is_settled || accesses > MAX_ACCESSES || Instant::now() > self.deadline {
                break;
            }
        }
        let Some((_, stop, _)) = best else {
            return Some((None, members(undefined).map(|lane| ways[lane].clone()).unique().collect()));
        };
        Some((Some(stop), options[&stop].iter().map(|&(lane, steps, _)| ways[lane][..steps].into()).unique().collect()))
    }
}
