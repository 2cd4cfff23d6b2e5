//! Runs a marked graph, cycle by cycle. A FIFO is ready unless it is full and valid unless it is empty, as the cycle begins.

use std::collections::VecDeque;

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::term::Tape;
use cgra_tv_ir::tokens::run::mixed;
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;

use super::{ActorId, FifoId, MarkedGraph, Role};

pub struct Machine<'a> {
    pub graph: &'a MarkedGraph,
    queues: IndexVec<FifoId, VecDeque<u64>>,
    /// The FIFOs that each actor consumes, and those that it produces for.
    ends: IndexVec<ActorId, [Vec<FifoId>; 2]>,
    tapes: IndexVec<ActorId, Option<Tape>>,
    pub counts: IndexVec<ActorId, Int>,
    pub cycle: usize,
}

impl<'a> Machine<'a> {
    /// After a flush. What is left open is 0.
    pub fn new(graph: &'a MarkedGraph) -> Self {
        let mut ends: IndexVec<ActorId, [Vec<FifoId>; 2]> = index_vec![Default::default(); graph.actors.len()];
        for (id, own) in graph.fifos.iter_enumerated() {
            ends[own.consumer][0].push(id);
            ends[own.producer][1].push(id);
        }
        let tape = |own: &super::Actor| match &own.role {
            Role::Compute(function, _) => Some(Tape::new(&function.terms, &function.pins, &[function.result])),
            _ => None,
        };
        let (queues, tapes) = (
            graph.fifos.iter().map(|own| vec![0; own.initial].into()).collect(),
            graph.actors.iter().map(tape).collect(),
        );
        Self { graph, queues, ends, tapes, counts: index_vec![0; graph.actors.len()], cycle: 0 }
    }

    /// A FIFO that keeps the actor from firing, and whether it is full.
    pub fn obstacle(&self, actor: ActorId) -> Option<(FifoId, bool)> {
        let [takes, gives] = &self.ends[actor];
        let full =
            || gives.iter().find(|&&own| self.queues[own].len() >= self.graph.fifos[own].depth).map(|&own| (own, true));
        takes.iter().find(|&&own| self.queues[own].is_empty()).map(|&own| (own, false)).or_else(full)
    }

    pub fn outputs_of(&self, actor: ActorId) -> &[FifoId] {
        &self.ends[actor][1]
    }

    /// The word that an output or a copy would take.
    pub fn offered(&self, actor: ActorId) -> Option<u64> {
        self.queues[*self.ends[actor][0].first()?].front().copied()
    }

    /// One cycle. `host` gives the word that it offers to an input, and anything for an output that it is ready for. The result is
    /// the actors that fire, each with its word.
    pub fn step(&mut self, mut host: impl FnMut(&Self, ActorId) -> Option<u64>) -> Vec<(ActorId, u64)> {
        let mut fired = Vec::new();
        for (id, own) in self.graph.actors.iter_enumerated() {
            let word = match &own.role {
                _ if self.obstacle(id).is_some() => None,
                Role::Input(_) => host(self, id),
                Role::Output(_) => host(self, id).and(self.offered(id)),
                Role::Copy => self.offered(id),
                Role::Compute(_, pins) => self.tapes[id].as_mut().map(|tape| {
                    pins.iter()
                        .enumerate()
                        .for_each(|(at, pin)| tape.set(at, pin.map_or(0, |own| self.queues[own][0])));
                    tape.run();
                    tape.get(0)
                }),
            };
            fired.extend(word.map(|word| (id, word)));
        }
        for &(id, word) in &fired {
            self.ends[id][0].iter().for_each(|&own| _ = self.queues[own].pop_front());
            self.ends[id][1].iter().for_each(|&own| self.queues[own].push_back(word));
            self.counts[id] += 1;
        }
        self.cycle += 1;
        fired
    }

    /// Streams `arrays` in and out, with a host that stalls by a seed or else never. `watch` sees each cycle, and may end the run.
    /// The result is an output that still lacks words.
    pub fn run(
        &mut self,
        arrays: &mut [Vec<u64>],
        stalls: Option<u64>,
        mut watch: impl FnMut(&Self, &[(ActorId, u64)]) -> bool,
    ) -> Option<ActorId> {
        let actors = &self.graph.actors;
        let words: IndexVec<ActorId, Int> = actors.iter().map(|own| own.role.words().unwrap_or(0)).collect();
        let outputs = actors.indices().filter(|&own| matches!(actors[own].role, Role::Output(_))).collect_vec();
        let element = |id: ActorId, count: Int| {
            let (Role::Input(stream) | Role::Output(stream)) = &actors[id].role else { return None };
            let (array, sequence) = (stream.transfer().array, &stream.transfer().sequence);
            Some((array, sequence.value.at(&sequence.in_cycle(count)?) as usize))
        };
        // An actor without inputs may fire for ever, so only the ports show that something still happens.
        let (patience, mut idle, mut is_over) =
            (self.graph.fifos.iter().map(|own| own.depth + 1).sum::<usize>(), 0, false);
        loop {
            let lacking = outputs.iter().copied().find(|&own| self.counts[own] < words[own])?;
            if is_over {
                return Some(lacking);
            }
            let mut is_stalled = false;
            let fired = self.step(|machine, id| {
                let word = if outputs.contains(&id) {
                    0
                } else {
                    element(id, machine.counts[id]).map(|(array, at)| arrays[array][at])?
                };
                let stalls = stalls
                    .is_some_and(|seed| mixed(mixed(seed, id.raw().into()), machine.cycle as u64).is_multiple_of(3));
                is_stalled |= stalls && machine.counts[id] < words[id];
                (!stalls).then_some(word)
            });
            for &(id, word) in fired.iter().filter(|own| outputs.contains(&own.0)) {
                element(id, self.counts[id] - 1).into_iter().for_each(|(array, at)| arrays[array][at] = word);
            }
            idle = if is_stalled || fired.iter().any(|own| self.counts[own.0] <= words[own.0]) { 0 } else { idle + 1 };
            is_over = !watch(self, &fired) || idle > 0 && fired.is_empty() || idle > patience;
        }
    }
}
