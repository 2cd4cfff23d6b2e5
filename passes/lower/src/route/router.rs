//! PathFinder: nets may share a track at first, at a price that rises until none does.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cgra_tv_fabric::{Architecture, Node, Side};
use cgra_tv_ir::tile::Tile;
use itertools::Itertools;
use rustc_hash::FxHashMap;

const MAX_ROUNDS: usize = 120;
/// Rounds without a new low in shared tracks, after which the placement is given up.
const PATIENCE: usize = 30;
const TRACK_COST: u64 = 100;
/// Slightly more than a track costs, which keeps the search narrow.
const ESTIMATE_PER_TRACK: u64 = 120;
const HISTORY_COST: u64 = 40;

pub struct Request {
    pub source: Node,
    /// Each with the number of registers on the way to it.
    pub sinks: Vec<(Tile, usize)>,
}

pub struct Hop {
    pub wire: Node,
    /// `None` is the source.
    pub parent: Option<usize>,
    pub registered: bool,
    /// The registers from the source up to and including this hop.
    delay: usize,
    track: usize,
}

#[derive(Default)]
pub struct Tree {
    pub hops: Vec<Hop>,
    /// For each sink, the hop that enters its tile.
    pub arrivals: Vec<usize>,
}

struct Track {
    wire: Node,
    enters: Tile,
    /// Found when first needed.
    successors: Option<Vec<usize>>,
    users: u64,
    history: u64,
}

/// A path under search. It takes its registers first, so that later sinks can branch off it with theirs.
#[derive(Clone, Copy)]
struct Step {
    track: usize,
    registers_left: usize,
    cost: u64,
    from: From,
}

#[derive(Clone, Copy)]
enum From {
    Tree(Option<usize>),
    Step(usize),
}

pub struct Router<'a> {
    architecture: &'a Architecture,
    tracks: Vec<Track>,
    numbers: FxHashMap<Node, usize>,
    /// What sharing a track costs, in percent of its price for each other user.
    pressure: u64,
}

impl<'a> Router<'a> {
    pub fn new(architecture: &'a Architecture) -> Self {
        Self { architecture, tracks: Vec::new(), numbers: FxHashMap::default(), pressure: 0 }
    }

    /// Fails with a wire at which the tracks ran out.
    pub fn route(&mut self, requests: &[Request]) -> Result<Vec<Tree>, Node> {
        self.tracks.iter_mut().for_each(|track| (track.users, track.history) = (0, 0));
        self.pressure = 50;
        let mut trees = requests.iter().map(|_| Tree::default()).collect_vec();
        let (mut fewest, mut best_round) = (usize::MAX, 0);
        for round in 0..MAX_ROUNDS {
            for (request, tree) in requests.iter().zip(&mut trees) {
                if round == 0 || tree.hops.iter().any(|hop| self.tracks[hop.track].users > 1) {
                    tree.hops.iter().for_each(|hop| self.tracks[hop.track].users -= 1);
                    *tree = self.route_net(request).ok_or(request.source)?;
                }
            }
            let shared = self.tracks.iter_mut().filter(|track| track.users > 1);
            match shared.map(|track| track.history += HISTORY_COST).count() {
                0 => return Ok(trees),
                count if count < fewest => (fewest, best_round) = (count, round),
                _ if round > best_round + PATIENCE => break,
                _ => {}
            }
            self.pressure = (self.pressure * 13 / 10).min(100_000);
        }
        Err(self.tracks.iter().max_by_key(|track| track.history).expect("a shared track").wire)
    }

    fn route_net(&mut self, request: &Request) -> Option<Tree> {
        let mut tree = Tree { hops: Vec::new(), arrivals: vec![0; request.sinks.len()] };
        let first_tracks = self.leaving(request.source, request.source.tile());
        let by_need = request
            .sinks
            .iter()
            .enumerate()
            .sorted_by_key(|(_, (tile, delay))| (*delay, distance(request.source.tile(), *tile)));
        for (sink, &(tile, delay)) in by_need {
            let present = tree.hops.iter().position(|hop| self.tracks[hop.track].enters == tile && hop.delay == delay);
            tree.arrivals[sink] = present.or_else(|| self.extend(&mut tree, &first_tracks, tile, delay))?;
        }
        Some(tree)
    }

    /// The tracks out of `tile` that can select `wire`.
    fn leaving(&mut self, wire: Node, tile: Tile) -> Vec<usize> {
        let architecture = self.architecture;
        let all = itertools::iproduct!(Side::ALL, 0..architecture.tracks()).filter_map(|(side, track)| {
            Some((Node::Track { tile, network: wire.network(), side, track }, architecture.neighbour(tile, side)?))
        });
        let number = |(wire, enters)| {
            *self.numbers.entry(wire).or_insert_with(|| {
                self.tracks.push(Track { wire, enters, successors: None, users: 0, history: 0 });
                self.tracks.len() - 1
            })
        };
        all.filter(|&(next, _)| architecture.selector(next, wire).is_some()).map(number).collect()
    }

    fn successors(&mut self, track: usize) -> Vec<usize> {
        if self.tracks[track].successors.is_none() {
            self.tracks[track].successors = Some(self.leaving(self.tracks[track].wire, self.tracks[track].enters));
        }
        self.tracks[track].successors.clone().unwrap_or_default()
    }

    /// A* from anywhere on `tree` into `target`, with `delay` registers since the source. Gives the last hop.
    fn extend(&mut self, tree: &mut Tree, first_tracks: &[usize], target: Tile, delay: usize) -> Option<usize> {
        let mut search = Search { target, steps: Vec::new(), queue: BinaryHeap::new(), cheapest: FxHashMap::default() };
        first_tracks.iter().for_each(|&track| search.offer(self, track, delay, 0, From::Tree(None)));
        for (number, hop) in tree.hops.iter().enumerate().filter(|(_, hop)| hop.delay <= delay) {
            self.successors(hop.track)
                .into_iter()
                .for_each(|track| search.offer(self, track, delay - hop.delay, 0, From::Tree(Some(number))));
        }
        while let Some((_, number)) = search.queue.pop() {
            let step = search.steps[number];
            if search.cheapest[&(step.track, step.registers_left)] < step.cost {
                continue;
            } else if step.registers_left == 0 && self.tracks[step.track].enters == target {
                return Some(self.graft(tree, &search.path(number).collect_vec(), delay));
            }
            for track in self.successors(step.track) {
                // Only a path that is longer than it needs to be can cross itself.
                if delay == 0 || search.path(number).all(|earlier| earlier.track != track) {
                    search.offer(self, track, step.registers_left, step.cost, From::Step(number));
                }
            }
        }
        None
    }

    /// `path` runs backwards.
    fn graft(&mut self, tree: &mut Tree, path: &[Step], delay: usize) -> usize {
        for step in path.iter().rev() {
            let parent = match step.from {
                From::Tree(hop) => hop,
                From::Step(_) => Some(tree.hops.len() - 1),
            };
            let (reached, track) = (delay - step.registers_left, step.track);
            let registered = reached > parent.map_or(0, |parent| tree.hops[parent].delay);
            tree.hops.push(Hop { wire: self.tracks[track].wire, parent, registered, delay: reached, track });
            self.tracks[track].users += 1;
        }
        tree.hops.len() - 1
    }
}

fn distance(from: Tile, to: Tile) -> usize {
    usize::from(from.x.abs_diff(to.x)) + usize::from(from.y.abs_diff(to.y))
}

struct Search {
    target: Tile,
    steps: Vec<Step>,
    queue: BinaryHeap<(Reverse<u64>, usize)>,
    cheapest: FxHashMap<(usize, usize), u64>,
}

impl Search {
    /// Considers going on to `track`, with `registers` still to take.
    fn offer(&mut self, router: &Router, track: usize, registers: usize, cost: u64, from: From) {
        let Track { enters, users, history, .. } = router.tracks[track];
        let cost = cost + (TRACK_COST + history) * (100 + router.pressure * users) / 100;
        let registers_left = registers.saturating_sub(1);
        let cheapest = self.cheapest.entry((track, registers_left)).or_insert(u64::MAX);
        if cost < *cheapest {
            *cheapest = cost;
            let estimate = ESTIMATE_PER_TRACK * distance(enters, self.target).max(registers_left) as u64;
            self.queue.push((Reverse(cost + estimate), self.steps.len()));
            self.steps.push(Step { track, registers_left, cost, from });
        }
    }

    /// From step `last` back to the tree.
    fn path(&self, last: usize) -> impl Iterator<Item = Step> {
        std::iter::successors(Some(self.steps[last]), |step| match step.from {
            From::Step(earlier) => Some(self.steps[earlier]),
            From::Tree(_) => None,
        })
    }
}
