//! Where the earlier side stands whenever the later one is at the top of a loop.
//!
//! A mapper keeps the loops of its source, and goes round each as often. So each loop of the later side follows one of the
//! earlier side's, and it only remains to say how many iterations the earlier side has done when the later first gets there.

use cgra_tv_ir::program::Side::{Earlier, Later};
use cgra_tv_ir::program::automaton::interpreter::{Log, Visit};
use cgra_tv_ir::program::automaton::{Automaton, ENTRY, EXIT, PointId};
use indexmap::IndexMap;
use itertools::Itertools;
use petgraph::algo::dominators::{Dominators, simple_fast};
use petgraph::graphmap::DiGraphMap;

use super::Trace;

/// How many alignments are kept while the loops are taken in turn.
const BEAM: usize = 6;
const MAX_HEAD_START: usize = 2;
const MISSED: usize = 1_000_000;
const STORE_AHEAD: usize = 30;
const STORE_BEHIND: usize = 100;

#[derive(Clone, Copy, Debug)]
pub struct Anchor {
    pub point: PointId,
    /// How many iterations the earlier side does on entering its loop.
    head_start: usize,
}

#[derive(Clone, Debug)]
pub struct Alignment<'a> {
    /// By the point of the later side.
    pub anchors: IndexMap<PointId, Anchor>,
    dominators: &'a Dominators<PointId>,
}

/// The earlier side on its way to an anchor.
pub struct Walk<'a> {
    alignment: &'a Alignment<'a>,
    target: PointId,
    is_inside: bool,
    arrivals_left: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Underway,
    Arrived,
    /// It has left the loop, or has returned.
    Missed,
}

pub fn dominators(automaton: &Automaton) -> Dominators<PointId> {
    let edges = automaton
        .points
        .iter_enumerated()
        .flat_map(|(from, own)| own.edges.iter().map(move |edge| (from, edge.target)));
    let mut graph: DiGraphMap<PointId, ()> = edges.collect();
    graph.add_node(ENTRY);
    simple_fast(&graph, ENTRY)
}

impl Walk<'_> {
    pub fn step_to(&mut self, point: PointId) -> Progress {
        let is_inside = self.alignment.dominates(self.target, point);
        let has_left = std::mem::replace(&mut self.is_inside, is_inside) && !is_inside;
        self.arrivals_left -= usize::from(point == self.target);
        match self.arrivals_left {
            0 => Progress::Arrived,
            _ if has_left || point == EXIT => Progress::Missed,
            _ => Progress::Underway,
        }
    }
}

impl<'a> Alignment<'a> {
    /// The likeliest first.
    pub fn candidates(earlier: &Automaton, dominators: &'a Dominators<PointId>, traces: &[Trace]) -> Vec<Self> {
        let visited = traces.iter().flat_map(|trace| &trace.logs[Later].visits).map(|visit| visit.point);
        let mut beam = vec![Self { anchors: IndexMap::new(), dominators }];
        for later in visited.filter(|&point| point > EXIT).unique() {
            let anchors = earlier.points.indices().skip(2).cartesian_product((0..=MAX_HEAD_START).rev());
            let longer = beam.iter().cartesian_product(anchors).map(|(known, (point, head_start))| {
                let mut longer = known.clone();
                longer.anchors.insert(later, Anchor { point, head_start });
                (traces.iter().map(|trace| longer.cost(trace)).sum::<usize>(), longer)
            });
            let possible = longer.filter(|&(cost, _)| cost < MISSED).sorted_by_key(|&(cost, _)| cost);
            beam = possible.take(BEAM).map(|(_, own)| own).collect();
        }
        beam
    }

    fn dominates(&self, top: PointId, point: PointId) -> bool {
        self.dominators.dominators(point).is_some_and(|mut all| all.contains(&top))
    }

    /// From where the earlier side is, for a step of the later side to `target`.
    pub fn walk(&self, from: PointId, target: PointId) -> Option<Walk<'_>> {
        let anchor = if target == EXIT { Anchor { point: EXIT, head_start: 0 } } else { *self.anchors.get(&target)? };
        let is_inside = self.dominates(anchor.point, from);
        Some(Walk {
            alignment: self,
            target: anchor.point,
            is_inside,
            arrivals_left: 1 + if is_inside { 0 } else { anchor.head_start },
        })
    }

    /// For each visit of the later side, as far as both logs go, that of the earlier side. `None` if that misses an anchor.
    pub fn visits(&self, [earlier, later]: &[Log; 2]) -> Option<Vec<usize>> {
        let (mut aligned, mut present) = (vec![0], 0);
        for Visit { point, .. } in &later.visits[1..] {
            let Some(mut walk) = self.walk(earlier.visits[present].point, *point) else { break };
            let mut steps =
                earlier.visits.iter().enumerate().skip(present + 1).map(|(at, own)| (at, walk.step_to(own.point)));
            match steps.find(|&(_, progress)| progress != Progress::Underway) {
                Some((at, Progress::Arrived)) => present = at,
                Some(_) => return None,
                None => break,
            }
            aligned.push(present);
        }
        Some(aligned)
    }

    /// It is higher the more the two sides differ in their stores so far, and the less evenly they advance.
    fn cost(&self, trace: &Trace) -> usize {
        let Some(aligned) = self.visits(&trace.logs) else { return MISSED };
        let of_stores = aligned.iter().enumerate().map(|(later, &earlier)| {
            let [old, new] = [trace.stores[Earlier][earlier], trace.stores[Later][later]];
            STORE_AHEAD * new.saturating_sub(old) + STORE_BEHIND * old.saturating_sub(new)
        });
        let of_steps = aligned.iter().tuple_windows().map(|(from, to)| (to - from - 1).pow(2));
        (of_stores.sum::<usize>() / aligned.len() + of_steps.sum::<usize>()).min(MISSED / 1000)
    }
}
