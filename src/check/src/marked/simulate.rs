//! Runs a marked graph, cycle by cycle. A FIFO is ready unless it is full and valid unless it is empty, as the cycle begins.

use std::collections::VecDeque;

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::term::{Tape, mask};
use cgra_tv_ir::tokens::run::mixed;
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;

use super::storage::{Block, Storage};
use super::{ActorId, FifoId, MarkedGraph, MemoryId, Role, WRITER};

pub struct Machine<'a> {
    pub graph: &'a MarkedGraph,
    queues: IndexVec<FifoId, VecDeque<u64>>,
    /// The FIFOs that each actor consumes, and those that it produces for.
    ends: IndexVec<ActorId, [Vec<FifoId>; 2]>,
    tapes: IndexVec<ActorId, Option<Tape>>,
    storages: IndexVec<MemoryId, Storage<'a>>,
    /// The actors that may be able to fire once each has.
    neighbours: IndexVec<ActorId, Vec<ActorId>>,
    ports: Vec<ActorId>,
    /// Only these can fire in this cycle.
    awake: Vec<ActorId>,
    /// The last cycle for which each actor was woken.
    woken: IndexVec<ActorId, usize>,
    /// Whether a memory has made a step in the last cycle.
    has_stepped: bool,
    pub counts: IndexVec<ActorId, Int>,
    pub cycle: usize,
}

/// What keeps an actor from firing.
#[derive(Clone, Copy)]
pub enum Obstacle {
    Empty(FifoId),
    Full(FifoId),
    /// Its comparison with this port of its memory.
    Gate(MemoryId, usize),
    /// It is a port of a memory that has made all its steps.
    Ended,
}

/// What the host does. Unless it never stalls, memories start with noise.
#[derive(Clone, PartialEq)]
pub enum Stalls {
    Never,
    Seeded(u64),
    /// These ports go on only when nothing else does.
    Slow(Vec<ActorId>),
}

impl<'a> Machine<'a> {
    /// After a flush. What is left open is 0.
    pub fn new(graph: &'a MarkedGraph) -> Self {
        let mut ends: IndexVec<ActorId, [Vec<FifoId>; 2]> = index_vec![Default::default(); graph.actors.len()];
        let mut neighbours: IndexVec<ActorId, _> = graph.actors.indices().map(|own| vec![own]).collect();
        for (id, own) in graph.fifos.iter_enumerated() {
            ends[own.consumer][0].push(id);
            ends[own.producer][1].push(id);
            neighbours[own.consumer].push(own.producer);
            neighbours[own.producer].push(own.consumer);
        }
        for (one, other) in graph.memories.iter().flat_map(|own| own.ports.iter().cartesian_product(&own.ports)) {
            neighbours[one.actor].push(other.actor);
        }
        let tape = |own: &super::Actor| match &own.role {
            Role::Compute(function, _) => Some(Tape::new(&function.terms, &function.pins, &[function.result])),
            _ => None,
        };
        Self {
            graph,
            queues: graph.fifos.iter().map(|own| vec![0; own.initial].into()).collect(),
            ends,
            tapes: graph.actors.iter().map(tape).collect(),
            storages: graph.memories.iter().map(Storage::new).collect(),
            neighbours,
            ports: graph.actors.indices().filter(|&own| graph.actors[own].role.words().is_some()).collect(),
            awake: graph.actors.indices().collect(),
            woken: index_vec![0; graph.actors.len()],
            has_stepped: false,
            counts: index_vec![0; graph.actors.len()],
            cycle: 0,
        }
    }

    pub fn obstacle(&self, actor: ActorId) -> Option<Obstacle> {
        let [takes, gives] = &self.ends[actor];
        let empty = || takes.iter().copied().find(|&own| self.queues[own].is_empty()).map(Obstacle::Empty);
        let full = || {
            gives.iter().copied().find(|&own| self.queues[own].len() >= self.graph.fifos[own].depth).map(Obstacle::Full)
        };
        empty().or_else(full).or_else(|| {
            let Role::Port(memory, port) = self.graph.actors[actor].role else { return None };
            Some(match self.storages[memory].block(port, self.counts[actor])? {
                Block::Ended => Obstacle::Ended,
                Block::Gate(other) => Obstacle::Gate(memory, other),
            })
        })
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
        let (mut awake, mut fired) = (std::mem::take(&mut self.awake), Vec::new());
        for id in awake.drain(..) {
            let word = match &self.graph.actors[id].role {
                _ if self.obstacle(id).is_some() => None,
                Role::Input(_) => host(self, id),
                Role::Output(_) => host(self, id).and(self.offered(id)),
                Role::Copy | Role::Port(_, WRITER) => self.offered(id),
                &Role::Port(memory, port) => Some(self.storages[memory].read(port)),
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
        (self.cycle, self.has_stepped) = (self.cycle + 1, false);
        for &(id, word) in &fired {
            self.ends[id][0].iter().for_each(|&own| _ = self.queues[own].pop_front());
            self.ends[id][1].iter().for_each(|&own| self.queues[own].push_back(word));
            if let Role::Port(memory, port) = self.graph.actors[id].role {
                self.has_stepped |= self.storages[memory].pass(port, self.counts[id], word);
            }
            self.counts[id] += 1;
        }
        let near = fired.iter().flat_map(|own| &self.neighbours[own.0]).chain(&self.ports);
        awake.extend(near.filter(|&&own| std::mem::replace(&mut self.woken[own], self.cycle) != self.cycle));
        self.awake = awake;
        fired
    }

    fn fill_with_noise(&mut self) {
        let words = self.storages.iter_mut().flat_map(|own| own.cells());
        words.zip(1..).for_each(|(word, at)| *word = mixed(at, at) & mask(self.graph.word_bits));
    }

    /// Streams `arrays` in and out. `watch` sees each cycle, and may end the run. The result is an output that still lacks words.
    pub fn run(
        &mut self,
        arrays: &mut [Vec<u64>],
        stalls: &Stalls,
        mut watch: impl FnMut(&Self, &[(ActorId, u64)]) -> bool,
    ) -> Option<ActorId> {
        let (graph, actors) = (self.graph, &self.graph.actors);
        let words: IndexVec<ActorId, Int> = actors.iter().map(|own| own.role.words().unwrap_or(0)).collect();
        let outputs = actors.indices().filter(|&own| matches!(actors[own].role, Role::Output(_))).collect_vec();
        if *stalls != Stalls::Never {
            self.fill_with_noise();
        }
        // An actor without inputs may fire for ever, so only the ports and the memories show that something still happens.
        let patience = graph.fifos.iter().map(|own| own.depth + 1).sum::<usize>();
        let (mut idle, mut is_quiet, mut is_cut_short) = (0, false, false);
        loop {
            let lacking = outputs.iter().copied().find(|&own| self.counts[own] < words[own])?;
            if is_cut_short {
                return Some(lacking);
            }
            let mut is_stalled = false;
            let fired = self.step(|machine, id| {
                let (count, is_output) = (machine.counts[id], outputs.contains(&id));
                let stalls = match stalls {
                    Stalls::Never => false,
                    Stalls::Seeded(seed) => {
                        mixed(mixed(*seed, id.raw().into()), machine.cycle as u64).is_multiple_of(3)
                    }
                    Stalls::Slow(ports) => !is_quiet && ports.contains(&id),
                };
                is_stalled |= stalls && (is_output || count < words[id]);
                let word = || graph.element(id, count).map(|(array, at)| arrays[array][at]);
                if stalls {
                    None
                } else if is_output {
                    Some(0)
                } else {
                    word()
                }
            });
            for &(id, word) in fired.iter().filter(|own| outputs.contains(&own.0)) {
                graph.element(id, self.counts[id] - 1).into_iter().for_each(|(array, at)| arrays[array][at] = word);
            }
            let has_moved = self.has_stepped || fired.iter().any(|own| self.counts[own.0] <= words[own.0]);
            idle = if has_moved { 0 } else { idle + 1 };
            is_quiet = fired.is_empty() || idle > patience;
            is_cut_short = !watch(self, &fired) || fired.is_empty() && !is_stalled || idle > 4 * patience + 256;
        }
    }
}
