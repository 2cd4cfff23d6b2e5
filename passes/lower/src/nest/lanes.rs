//! Chooses how many copies each loop gets, and the order in which each statement runs its loops.
//!
//! The copies of a loop that carries nothing are lanes. Those of a reduction are its body, unrolled. Among the ways to make
//! as many as are asked for, it takes the fastest that is likely to fit, and of those the smallest.

use cgra_tv_ir::affine::{self, Atom, Expr, Int};
use itertools::Itertools;
use num_integer::{Integer, div_ceil};
use rustc_hash::FxHashMap;

use super::estimate::{Capacity, Dependences, Estimate};
use super::layout::{Digit, Layout, Split};
use super::model::{LoopKind, Nests};
use super::needed::Needed;
use super::writers::{Case, Writer};

/// The lanes of a scan, unless the user asks for a count.
pub const SCAN_LANES: Int = 16;
/// A choice that takes so many hundredths longer than the fastest counts as just as fast.
const TOLERANCE: Int = 4;
/// The most lanes that a reader takes over from what it reads.
const MAX_INHERITED: Int = 64;
/// With fewer iterations, hiding a recurrence saves too few cycles for the tiles and ports that it costs.
const MIN_REARRANGED: Int = 100;
/// The same on an array with so many PE tiles that it can spare those.
const MIN_REARRANGED_WITH_ROOM: Int = 24;
const ROOMY: Int = 100;

pub struct Request<'a> {
    /// The copies of the busiest statement, if the user asks for any.
    pub count: Option<Int>,
    pub capacity: Capacity,
    /// By segment, the lanes that were rolled into a loop.
    pub rerolled: &'a FxHashMap<usize, Int>,
    /// Whether a loop of the source, by its position, may still be unrolled.
    pub may_unroll: &'a dyn Fn(usize) -> bool,
}

#[derive(Default)]
pub struct Choice {
    /// The lanes of each loop. Those that are given at the start stay.
    pub lanes: FxHashMap<LoopKind, Int>,
    /// Loops of the source, by position, with the factor that a plan gives them. The source is then to be read anew.
    pub unrolled: Vec<(usize, Int)>,
    /// By segment.
    pub layouts: FxHashMap<usize, Layout>,
}

struct Chooser<'a> {
    nests: &'a Nests,
    needed: &'a Needed,
    request: &'a Request<'a>,
    estimates: Vec<Estimate>,
    choice: Choice,
    inner: FxHashMap<LoopKind, Int>,
}

pub fn choose(
    nests: &Nests,
    needed: &Needed,
    dependences: &Dependences,
    request: &Request,
    lanes: FxHashMap<LoopKind, Int>,
) -> Choice {
    let estimates =
        needed.segments.iter().map(|segment| Estimate::of(nests, needed, dependences, segment)).collect_vec();
    let outermost = |segment: &usize| estimates[*segment].loops.first().map(|own| own.id).ok_or(*segment);
    let groups =
        (0..estimates.len()).chunk_by(outermost).into_iter().map(|(_, group)| group.collect_vec()).collect_vec();
    let mut chooser = Chooser {
        nests,
        needed,
        request,
        estimates,
        choice: Choice { lanes, ..Choice::default() },
        inner: FxHashMap::default(),
    };
    for group in groups {
        // The busiest segment of a nest decides for the loops that it shares.
        for &segment in
            group.iter().sorted_by_key(|&&segment| std::cmp::Reverse(chooser.estimates[segment].iterations()))
        {
            chooser.decide(segment);
        }
        for &segment in &group {
            let layout = chooser.layout(segment, group.len() == 1);
            chooser.choice.layouts.insert(segment, layout);
        }
    }
    chooser.choice
}

impl Chooser<'_> {
    fn decide(&mut self, segment: usize) {
        let (inherited, estimate) = (self.inherited(segment), &self.estimates[segment]);
        let ones = vec![1; inherited.len()];
        let chosen = self.fastest(segment, &inherited).or_else(|| self.fastest(segment, &ones));
        let given = |level: usize| self.choice.lanes.get(&estimate.loops[level].kind).copied().unwrap_or(1);
        let copies = chosen.unwrap_or_else(|| (0..ones.len()).map(given).collect());
        for (own, &is_carried, &copies) in itertools::izip!(&estimate.loops, &estimate.is_carried, &copies) {
            self.choice.lanes.insert(own.kind, if is_carried { 1 } else { copies });
            if let (LoopKind::Source(position), true, 2..) = (own.kind, is_carried, copies) {
                self.choice.unrolled.push((position, if copies == own.extent { 0 } else { -copies }));
            }
        }
        if let Some((level, count)) = estimate.interleaving(&copies).filter(|_| self.hides_recurrence(segment)) {
            let inner = self.inner.entry(estimate.loops[level].kind).or_insert(count);
            *inner = count.max(*inner);
        }
    }

    fn hides_recurrence(&self, segment: usize) -> bool {
        let least = if self.request.capacity.tiles.pes >= ROOMY { MIN_REARRANGED_WITH_ROOM } else { MIN_REARRANGED };
        let is_worth_it = self.request.count.is_some() || self.estimates[segment].iterations() >= least;
        is_worth_it && !self.nests.as_written
    }

    /// How many copies `segment` may have: enough to keep up with the busiest.
    fn budget(&self, segment: usize) -> Int {
        let (estimate, request) = (&self.estimates[segment], self.request);
        let busiest = self.estimates.iter().map(Estimate::iterations).max().unwrap_or(1);
        let is_scatter = estimate
            .loops
            .iter()
            .zip(&estimate.is_carried)
            .any(|(own, carried)| matches!(own.kind, LoopKind::Scan(_)) && !carried);
        let count = request.count.unwrap_or(if is_scatter { SCAN_LANES } else { 1 });
        let rerolled = request.rerolled.get(&self.nests.accesses[self.needed.segments[segment].stores[0]].segment);
        // Where nothing can take turns with a recurrence, an iteration makes up for its cycles with as many steps.
        let interval =
            if self.hides_recurrence(segment) { estimate.interval(&vec![1; estimate.loops.len()]) } else { 1 };
        (div_ceil(count * estimate.iterations(), busiest) * interval).max(rerolled.copied().unwrap_or(1))
    }

    /// The cases of `segment` that read a statement which is laid out in a way of its own, each with that layout.
    fn laid_out_reads(&self, segment: usize) -> impl Iterator<Item = (&Case, &Layout)> {
        let cases = self.needed.segments[segment].sketch.loads().flat_map(|load| &self.needed.cases[&load]);
        cases.filter_map(|case| {
            let Writer::Store(store) = case.writer else { return None };
            Some((case, self.choice.layouts.get(&self.needed.segment_of(store)).filter(|layout| !layout.is_plain())?))
        })
    }

    /// For each loop, the fewest copies with which each of them always reads the same lane.
    fn inherited(&self, segment: usize) -> Vec<Int> {
        let levels = self.estimates[segment].loops.len();
        let mut copies = vec![1; levels];
        for (case, layout) in self.laid_out_reads(segment) {
            for ((index, lanes), level) in case.iteration.iter().zip(layout.lane_counts()).cartesian_product(0..levels)
            {
                let keeps_lane = |count: &Int| {
                    let mut indices = Expr::indices(levels);
                    indices[level] = Expr::index(level) * *count;
                    !index.of(&indices).modulo(lanes).uses(level)
                };
                copies[level] = (1..=MAX_INHERITED).find(keeps_lane).unwrap_or(1).lcm(&copies[level]);
            }
        }
        copies
    }

    /// The copies that the loop at `level` may have, given those of the loops inside it, from the innermost.
    fn options(&self, segment: usize, level: usize, inside: &[Int], most: Int) -> Vec<Int> {
        let estimate = &self.estimates[segment];
        let own = estimate.loops[level];
        let is_alone = || {
            self.estimates.iter().filter(|other| other.loops.iter().any(|other| other.kind == own.kind)).count() == 1
        };
        let is_innermost = || {
            (level + 1..estimate.loops.len())
                .rev()
                .zip(inside)
                .all(|(inner, &copies)| estimate.is_carried[inner] && copies == estimate.loops[inner].extent)
        };
        let all = 1..=most.min(own.extent);
        match (self.choice.lanes.get(&own.kind), own.kind) {
            (Some(&given), _) => vec![given],
            _ if !estimate.is_carried[level] => {
                all.filter(|&count| own.extent % count == 0 || count.count_ones() == 1 || count == most).collect()
            }
            (_, LoopKind::Source(position)) if (self.request.may_unroll)(position) && is_innermost() && is_alone() => {
                all.filter(|count| own.extent % count == 0).collect()
            }
            _ => vec![1],
        }
    }

    /// The best copies of each loop that are multiples of `least`, as far as a loop can have any. `None` if none fit.
    fn fastest(&self, segment: usize, least: &[Int]) -> Option<Vec<Int>> {
        let (estimate, capacity) = (&self.estimates[segment], &self.request.capacity);
        let budget = self.budget(segment).max(least.iter().product());
        let mut candidates = vec![Vec::new()];
        for level in (0..least.len()).rev() {
            let extended = |inside: &Vec<Int>| {
                let mut options =
                    self.options(segment, level, inside, (budget / inside.iter().product::<Int>()).max(1));
                if self.options(segment, level, inside, budget).len() > 1 {
                    options.extend((!estimate.is_carried[level]).then_some(least[level]));
                    options.retain(|count| count % least[level] == 0);
                }
                options.into_iter().unique().map(|count| [&inside[..], &[count]].concat()).collect_vec()
            };
            candidates = candidates.iter().flat_map(extended).collect();
        }
        // A segment may take of the array what it has of the work.
        let work: Int = self.estimates.iter().map(|own| own.iterations() * own.size(capacity)).sum();
        let share = 1000 * estimate.iterations() * estimate.size(capacity) / work.max(1);
        let room = share.max(if least.iter().any(|&count| count > 1) { 300 } else { 0 });
        let scored = candidates.into_iter().filter_map(|mut copies| {
            copies.reverse();
            let (tiles, is_least) = (estimate.tiles(&copies, capacity), copies.iter().all(|&count| count == 1));
            let load = tiles.load_on(capacity.tiles);
            let fits = load <= room && tiles.ports <= capacity.tiles.ports && copies.iter().product::<Int>() <= budget;
            (fits || is_least).then(|| (estimate.cycles(&copies, capacity), load, copies))
        });
        let scored = scored.collect_vec();
        let fewest = scored.iter().map(|(cycles, ..)| *cycles).min()?;
        let fast = scored.into_iter().filter(|(cycles, ..)| cycles * 100 <= fewest * (100 + TOLERANCE));
        fast.map(|(_, load, copies)| (load, copies)).min().map(|(_, copies)| copies)
    }

    /// A segment that is alone in its nest, and carries nothing, takes its words in the order in which they are written.
    fn layout(&self, segment: usize, is_alone: bool) -> Layout {
        let estimate = &self.estimates[segment];
        let split = |own: &super::model::Loop| Split {
            lanes: self.choice.lanes[&own.kind],
            inner: self.inner.get(&own.kind).copied().unwrap_or(1),
        };
        let (extents, mut splits) =
            (estimate.loops.iter().map(|own| own.extent).collect_vec(), estimate.loops.iter().map(split).collect_vec());
        let Some((case, producer)) =
            self.laid_out_reads(segment).next().filter(|_| is_alone && !estimate.is_carried.contains(&true))
        else {
            return Layout::new(extents, splits);
        };
        let written = |layout: &Layout| {
            producer.place(
                &affine::all_of(&case.iteration, &layout.lanes()[0].iteration),
                &affine::spans(&layout.extents()),
            )
        };
        let unsplit = Layout::new(extents.clone(), splits.clone());
        for (dividend, divisor) in written(&unsplit).iter().filter_map(Expr::innermost_quotient) {
            if let (&[(Atom::Index(digit), 1)], 0) = (dividend.terms(), dividend.offset()) {
                splits[unsplit.digits[digit].level].inner = divisor;
            }
        }
        let mut layout = Layout::new(extents, splits);
        let written = written(&layout);
        let first_use = |&(position, _): &(usize, &Digit)| {
            written.iter().position(|index| index.uses(position)).unwrap_or(usize::MAX)
        };
        layout.digits = layout.digits.iter().enumerate().sorted_by_key(first_use).map(|(_, digit)| *digit).collect();
        layout
    }
}
