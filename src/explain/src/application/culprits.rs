//! Which of the failures of a step have one cause. This decides only how they are sorted.

use cgra_tv_check::application::{DelayLine, Failure, Meaning, Network, Violation};
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::netlist::CellId;
use cgra_tv_ir::program::flow::Flow;
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Context;

/// What is to blame, unless the failures say so themselves, and their positions with the most telling first.
pub type Culprit = (Option<Label>, Vec<usize>);

/// Each failure belongs to at least one.
pub fn culprits(failures: &[Failure], context: Context) -> Vec<Culprit> {
    let mut found = match (context.later, context.network) {
        (_, Some(network)) => Ways::new(network).culprits(failures),
        (Meaning::Flow(flow), _) => statements(flow, failures),
        _ => Vec::new(),
    };
    let others = (0..failures.len()).filter(|at| found.iter().all(|(_, own)| !own.contains(at))).collect_vec();
    found.extend(others.into_iter().map(|at| (None, vec![at])));
    found.sort_by_key(|(_, own)| own[0]);
    found
}

fn violations(failures: &[Failure]) -> impl Iterator<Item = (usize, &Violation)> {
    failures
        .iter()
        .enumerate()
        .filter_map(|(at, own)| if let Failure::Violation(own) = own { Some((at, &**own)) } else { None })
}

/// A statement that is early fails all its reads, and one that is late fails its readers. The fewest are blamed.
fn statements(flow: &Flow, failures: &[Failure]) -> Vec<Culprit> {
    let early_read = |(at, violation): (usize, &Violation)| {
        let &Violation::EarlyRead { channel, .. } = violation else { return None };
        let (read, _, buffer) = flow.plan.channels().nth(channel)?;
        Some((at, [read.statement, flow.plan.buffers[buffer].statement]))
    };
    let (mut open, mut found) = (violations(failures).filter_map(early_read).collect_vec(), Vec::new());
    while !open.is_empty() {
        let reach = |&(side, statement): &(usize, _)| {
            let others = open.iter().filter(|(_, ends)| ends[side] == statement).map(|(_, ends)| ends[1 - side]);
            (others.unique().count(), side == 0)
        };
        let suspects = open.iter().flat_map(|(_, ends)| ends.iter().copied().enumerate());
        let (side, statement) = suspects.max_by_key(reach).expect("a failure is open");
        let own = open.extract_if(.., |(_, ends)| ends[side] == statement).map(|(at, _)| at).collect();
        let blamed = &flow.plan.statements[statement];
        found.push((Some(Label { text: blamed.name.clone(), place: blamed.place.clone(), tile: None }), own));
    }
    found
}

/// The ways from the producers to the taps, which form a tree for each producer.
///
/// Where a tap always wants a word of one age, it asks an age of each delay line on its way. A wrong line makes all taps
/// behind it fail, so each line is held to what the taps before it ask, and not to what it gets.
struct Ways<'a> {
    network: &'a Network<'a>,
    /// For a producer or a memory: the taps and memories that it feeds, each with the registers between.
    branches: IndexMap<CellId, IndexSet<(Int, CellId)>>,
    ages: FxHashMap<CellId, Int>,
    /// The faulty taps and memories, each with the first one that is off by as much beside it.
    faulty: FxHashMap<CellId, CellId>,
}

impl<'a> Ways<'a> {
    fn new(network: &'a Network) -> Self {
        let mut ways =
            Self { network, branches: IndexMap::new(), ages: FxHashMap::default(), faulty: FxHashMap::default() };
        for (read, port, buffer) in network.flow.plan.channels() {
            let Some(tap) = network.tap(port) else { continue };
            let age = network.flow.age(read, port, buffer).and_then(|age| age.as_constant());
            ways.ages.extend(age.zip(network.lead(tap, buffer)).map(|(age, lead)| (tap, age + lead)));
            network.way_back(tap).into_iter().fold(tap, |next, link| {
                ways.branches.entry(link.cell).or_default().insert((link.delay, next));
                link.cell
            });
        }
        ways.branches.values_mut().for_each(IndexSet::sort);
        let producers = ways.branches.keys().copied().filter(|&cell| network.netlist.two_port(cell).is_none());
        producers.collect_vec().into_iter().for_each(|producer| ways.descend(producer, Some(0)));
        ways
    }

    /// How long a word stays in a tap or a delay line. `None` for any other memory.
    fn latency(&self, cell: CellId) -> Option<Int> {
        self.network.netlist.two_port(cell).map_or(Some(0), |memory| Some(DelayLine::of(memory)?.latency))
    }

    /// The ages that are asked of what `cell` shows, by the nearest first.
    fn asked(&self, cell: CellId) -> Vec<Int> {
        let branches = self.branches.get(&cell).into_iter().flatten();
        let of_branch = |&(delay, next): &(Int, CellId)| Some(self.asked(next).first()? - self.latency(next)? - delay);
        self.ages.get(&cell).copied().into_iter().chain(branches.filter_map(of_branch)).collect()
    }

    /// `age` is what `cell` shows once it is mended, if that is known.
    fn descend(&mut self, cell: CellId, age: Option<Int>) {
        let mut by_slip = FxHashMap::default();
        for (delay, next) in self.branches.get(&cell).cloned().unwrap_or_default() {
            let (asked, latency) = (self.asked(next), self.latency(next));
            let given = age.zip(latency).map(|(age, latency)| age + delay + latency);
            let meant = given.filter(|given| asked.contains(given)).or(asked.first().copied()).or(given);
            match (given, meant) {
                (Some(given), Some(meant)) if given != meant => {
                    self.faulty.insert(next, *by_slip.entry(given - meant).or_insert(next));
                }
                _ if latency.is_none() && !asked.is_empty() => _ = self.faulty.insert(next, next),
                _ => {}
            }
            self.descend(next, meant);
        }
    }

    fn culprits(&self, failures: &[Failure]) -> Vec<Culprit> {
        let (cells, mut found) = (&self.network.netlist.cells, IndexMap::<CellId, Vec<(usize, usize)>>::new());
        for (at, violation) in violations(failures) {
            let &Violation::Undelivered { tap, cell, .. } = violation else { continue };
            let way = std::iter::once(tap).chain(self.network.way_back(tap).into_iter().map(|link| link.cell));
            let mut blamed =
                way.enumerate().filter_map(|(far, own)| Some((*self.faulty.get(&own)?, far))).collect_vec();
            blamed.extend(blamed.is_empty().then_some((cell, 0)));
            blamed.into_iter().for_each(|(culprit, far)| found.entry(culprit).or_default().push((far, at)));
        }
        let nearest_first = |own: Vec<(usize, usize)>| own.into_iter().sorted().map(|(_, at)| at).collect();
        found.into_iter().map(|(culprit, own)| (Some(cells[culprit].label.clone()), nearest_first(own))).collect()
    }
}
