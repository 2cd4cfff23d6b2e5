//! How far the ports of each memory can be apart, in any order of firings, and how far they are sure to get.
//!
//! A port is held back by its gates, and by the FIFOs and the gates on every other way between it and its opposite. The latter are
//! bounds of the form "this actor fires at most n times more than that one", so they add up along shortest paths. Lake's line
//! buffers need both: their gates alone let a reader run off.

use std::time::Instant;

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::Result;
use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{ActorId, Counts, MarkedGraph, MemoryId, Slack, WRITER, shortest};
use crate::elements::require_time;

/// How often what is known of one memory is passed on to the others. Each round is sound by itself.
const ROUNDS: usize = 4;

/// A memory and one of its ports.
type PortId = (MemoryId, usize);

pub(super) struct Lags<'a> {
    graph: &'a MarkedGraph,
    deadline: Instant,
    /// For each port, the number of the word of each step.
    pub words: IndexVec<MemoryId, Vec<Vec<usize>>>,
    /// For a port and an opposite one, the fewest steps that the latter has made at each step of the former. It never falls.
    fewest: FxHashMap<(PortId, usize), Vec<usize>>,
}

impl<'a> Lags<'a> {
    pub fn new(graph: &'a MarkedGraph, deadline: Instant) -> Result<Self> {
        let words = |own: &super::Port| own.steps.firings().map(|own| own.0 as usize).collect();
        let words = graph.memories.iter().map(|own| own.ports.iter().map(words).collect()).collect();
        let mut lags = Self { graph, deadline, words, fewest: FxHashMap::default() };
        let (mut slack, mut leads) = (graph.slack(true), FxHashMap::default());
        let totals = shortest(&slack, graph.limits(false));
        for _ in 0..ROUNDS {
            let mut has_changed = false;
            for (port, other) in lags.pairs() {
                let (actor, opposite) = (lags.actor(port), lags.actor((port.0, other)));
                let known = shortest(&slack, [(0, opposite)])[actor];
                if leads.get(&(port, other)) != Some(&known) {
                    let lead = lags.tighten(port, other, known, totals[actor])?.min(known);
                    slack[opposite].extend((lead < known).then_some((actor, lead)));
                    leads.insert((port, other), lead);
                    has_changed |= lead < known;
                }
            }
            if !has_changed {
                break;
            }
        }
        Ok(lags)
    }

    fn actor(&self, (memory, port): PortId) -> ActorId {
        self.graph.memories[memory].ports[port].actor
    }

    fn ports(&self) -> impl Iterator<Item = PortId> + use<'a> {
        self.graph.memories.iter_enumerated().flat_map(|(id, own)| (0..own.ports.len()).map(move |port| (id, port)))
    }

    fn pairs(&self) -> Vec<(PortId, usize)> {
        self.ports().flat_map(|own| self.graph.memories[own.0].opposite(own.1).map(move |other| (own, other))).collect()
    }

    /// `port` passes at most `lead` words more than `other`, and `total` in all. The result is the lead that its gate leaves it.
    fn tighten(&mut self, port: PortId, other: usize, lead: Int, total: Int) -> Result<Int> {
        let comparator = self.graph.memories[port.0].comparator(port.1, other);
        let (own, theirs) = (&self.words[port.0][port.1], &self.words[port.0][other]);
        let passed = |steps: usize| steps.checked_sub(1).map_or(0, |last| theirs[last] as Int + 1);
        let (mut fewest, mut steps, mut widest) = (Vec::with_capacity(own.len()), 0, 0);
        for (step, &word) in own.iter().enumerate() {
            if step % 1024 == 0 {
                require_time(self.deadline)?;
            }
            widest = widest.max(word as Int - passed(steps));
            while theirs.get(steps).is_some_and(|&next| next as Int <= word as Int - lead) {
                steps += 1;
            }
            steps = comparator.map_or(steps, |own| own.first_open(step, steps));
            fewest.push(steps);
        }
        self.fewest.insert((port, other), fewest);
        Ok(if total == Int::MAX { total } else { widest.max(total - passed(steps)) })
    }

    pub fn fewest(&self, port: PortId, other: usize) -> &[usize] {
        &self.fewest[&(port, other)]
    }

    /// The most steps that `other` can make before `port` makes `step`.
    pub fn most(&self, port: PortId, other: usize, step: usize) -> usize {
        self.fewest((port.0, other), port.1).partition_point(|&own| own <= step)
    }

    /// For each gate of `port`, the other port and how many steps of it let each step go for good.
    fn needs(&self, port: PortId) -> Result<Vec<(usize, Vec<usize>)>> {
        let memory = &self.graph.memories[port.0];
        let gates = memory.opposite(port.1).filter_map(|other| Some((other, memory.comparator(port.1, other)?)));
        let needs = |(other, comparator): (usize, super::Comparator)| {
            let need = |(step, &least): (usize, &usize)| {
                if step % 1024 == 0 {
                    require_time(self.deadline)?;
                }
                Ok(comparator.stays_open(step, least..=self.most(port, other, step)))
            };
            Ok((other, self.fewest(port, other).iter().enumerate().map(need).collect::<Result<_>>()?))
        };
        gates.map(needs).collect()
    }

    /// How often each actor is sure to fire, if none fires more often than `limits` say.
    ///
    /// A gate can shut again, so this takes one that opens only when it stays open. Then no firing disables another, and one run
    /// tells the counts. A real run cannot stop short of that one: the first firing that it lacked would be enabled.
    pub fn reached(&self, slack: &Slack, limits: Vec<(Int, ActorId)>) -> Result<Counts> {
        let (graph, ports, totals) = (self.graph, self.ports().collect_vec(), shortest(slack, limits.clone()));
        // A writer may drop a constant for ever, which helps no port beyond this.
        let enough = graph.longest() + graph.fifos.iter().map(|own| own.depth as Int).sum::<Int>();
        let distances = ports.iter().map(|&own| shortest(slack, [(0, self.actor(own))])).collect_vec();
        let rivals = |at: usize| {
            let leads = distances.iter().map(|own| own[self.actor(ports[at])]).enumerate();
            leads.filter(|&(other, lead)| other != at && lead < Int::MAX).collect_vec()
        };
        let rivals = (0..ports.len()).map(rivals).collect_vec();
        let needs: Vec<_> = ports.iter().map(|&own| self.needs(own)).try_collect()?;
        let (mut counts, mut steps, mut has_moved) = (vec![0; ports.len()], vec![0; ports.len()], true);
        while std::mem::take(&mut has_moved) {
            require_time(self.deadline)?;
            for (at, &(memory, port)) in ports.iter().enumerate() {
                let (words, writer) = (&self.words[memory][port], at - (port - WRITER));
                let bounds = rivals[at].iter().map(|&(other, lead)| counts[other] + lead);
                let room = bounds.fold(totals[self.actor((memory, port))].min(enough), Int::min);
                while words.get(steps[at]).is_some_and(|&word| (word as Int) < room)
                    && needs[at].iter().all(|(other, own)| steps[writer + other] >= own[steps[at]])
                {
                    steps[at] += 1;
                }
                let count = words.get(steps[at]).map_or(room, |&word| room.min(word as Int));
                has_moved |= std::mem::replace(&mut counts[at], count) != count;
            }
        }
        Ok(shortest(slack, counts.into_iter().zip(ports.iter().map(|&own| self.actor(own))).chain(limits)))
    }
}
