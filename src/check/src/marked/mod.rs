//! Ready-valid streams that no data steers: a marked graph of FIFOs, and of actors that pop and push several at once.
//!
//! Each FIFO has one producer and one consumer, so no firing disables another. Stalls therefore change neither the words that pass
//! nor how often each actor can fire in the end. That leaves two questions:
//!
//! - Do all the words pass? An actor fires at most as often as each of its producers, plus the initial words between them, and at
//!   most as often as each of its consumers, plus the free slots. The greatest counts within these bounds are reached, except on a
//!   cycle with neither a word nor a slot, which never fires. So they are shortest paths.
//! - Are they right? Word k of a FIFO with n initial words is word k - n of its producer. That is a [`ScheduledNetlist`] in which
//!   "cycles" count words, and which the [checker of elements](crate::elements) compares with a source.
//!
//! A [`Memory`] adds actors that wait for each other's counters, and whose words may depend on the order. `lags` bounds how far
//! they can be apart in any order, and `sights` shows from that which write each read sees.

mod lags;
mod meaning;
mod memory;
mod sights;
mod simulate;
mod storage;
mod tables;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Instant;

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::array::Array;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::netlist::{Function, ScheduledNetlist, Stream};
use cgra_tv_solve::Prover;
use index_vec::{IndexVec, define_index_type, index_vec};
use petgraph::graphmap::DiGraphMap;

use crate::{Obligation, Proof, Proved};
use lags::Lags;

pub use memory::{Comparator, Gate, Memory, Port, WRITER};
pub use sights::{Doubt, Hazard};
pub use simulate::{Machine, Obstacle, Stalls};

/// The longest stream of a design with memories, whose steps are gone through one by one.
const MAX_WORDS: Int = 1 << 23;

define_index_type! { pub struct ActorId = u32; }
define_index_type! { pub struct FifoId = u32; }
define_index_type! { pub struct MemoryId = u32; }

/// A number for each actor. `Int::MAX` is no bound.
type Counts = IndexVec<ActorId, Int>;
/// For each actor, others that fire at most so many times more.
type Slack = IndexVec<ActorId, Vec<(ActorId, Int)>>;

#[derive(Clone, Default)]
pub struct MarkedGraph {
    pub place: Place,
    pub word_bits: u32,
    pub arrays: Vec<Array>,
    pub actors: IndexVec<ActorId, Actor>,
    pub fifos: IndexVec<FifoId, Fifo>,
    pub memories: IndexVec<MemoryId, Memory>,
    /// Why the hardware may do worse than this. The graph can then be refuted, but not proved.
    pub caveat: Option<Error>,
    /// How it was read.
    pub notes: Vec<String>,
}

/// It fires in a cycle that begins with a word in each FIFO that it consumes, and with room in each that it produces for.
#[derive(Clone)]
pub struct Actor {
    pub label: Label,
    pub role: Role,
}

#[derive(Clone)]
pub enum Role {
    /// The cycles of a stream count its words. An input has one in each.
    Input(Stream),
    /// It drops the words between those of its stream.
    Output(Stream),
    /// A lazy fork, or a mere wire.
    Copy,
    /// With the FIFO of each pin that has one.
    Compute(Function, Vec<Option<FifoId>>),
    /// Of a memory. Its writer is also a copy.
    Port(MemoryId, usize),
}

#[derive(Clone)]
pub struct Fifo {
    pub name: String,
    pub producer: ActorId,
    pub consumer: ActorId,
    pub depth: usize,
    /// How many more slots it may have at times.
    pub spare: usize,
    /// How many zeros it has after a flush. They fit.
    pub initial: usize,
}

/// Why not all words are shown to pass.
pub enum Shortfall {
    /// This output is not sure to get its words, even if the host takes all that come.
    Starves(ActorId),
    /// This port does not finish if the host stops taking an output after its last word.
    Surplus(ActorId),
}

impl Role {
    /// How many words pass a port.
    pub fn words(&self) -> Option<Int> {
        if let Self::Input(own) | Self::Output(own) = self {
            Some(own.transfer().sequence.cycles().high + 1)
        } else {
            None
        }
    }
}

/// What holds of a graph in every order of firings.
pub struct Analysis<'a> {
    pub graph: &'a MarkedGraph,
    pub shortfall: Option<Shortfall>,
    sights: std::result::Result<sights::Sights, Hazard>,
}

/// The greatest counts within `slack`, given the most that some actors fire.
fn shortest(slack: &Slack, limits: impl IntoIterator<Item = (Int, ActorId)>) -> Counts {
    let mut pending: BinaryHeap<_> = limits.into_iter().map(Reverse).collect();
    let mut counts = index_vec![Int::MAX; slack.len()];
    while let Some(Reverse((count, actor))) = pending.pop() {
        if count < counts[actor] {
            counts[actor] = count;
            pending.extend(slack[actor].iter().map(|&(other, more)| Reverse((count + more, other))));
        }
    }
    counts
}

impl MarkedGraph {
    /// The most words that pass a port of the host, or up to the last step of a memory's.
    pub fn longest(&self) -> Int {
        let ports = self.memories.iter().flat_map(|own| &own.ports).map(|own| own.steps.cycles().high + 1);
        self.actors.iter().filter_map(|own| own.role.words()).chain(ports).max().unwrap_or(0)
    }

    /// The array and the position of the word of this number at a port of the host.
    pub fn element(&self, port: ActorId, number: Int) -> Option<(usize, usize)> {
        let (Role::Input(stream) | Role::Output(stream)) = &self.actors[port].role else { return None };
        let (array, sequence) = (stream.transfer().array, &stream.transfer().sequence);
        Some((array, sequence.value.at(&sequence.in_cycle(number)?) as usize))
    }

    fn slack(&self, has_spare: bool) -> Slack {
        let mut slack = index_vec![Vec::new(); self.actors.len()];
        for own in &self.fifos {
            let free = own.depth - own.initial + if has_spare { own.spare } else { 0 };
            slack[own.producer].push((own.consumer, own.initial as Int));
            slack[own.consumer].push((own.producer, free as Int));
        }
        slack
    }

    /// The actors that end. With `stops`, an output takes no more words than it needs.
    fn limits(&self, stops: bool) -> Vec<(Int, ActorId)> {
        let limit = |role: &Role| match *role {
            Role::Port(memory, port) if port != WRITER || !self.memories[memory].drops_surplus => {
                Some(self.memories[memory].ports[port].steps.cycles().high + 1)
            }
            Role::Output(_) if !stops => None,
            _ => role.words(),
        };
        self.actors.iter_enumerated().filter_map(|(id, own)| Some((limit(&own.role)?, id))).collect()
    }

    fn shortfall(&self, lags: &Lags) -> Result<Option<Shortfall>> {
        let slack = self.slack(false);
        let edges = slack.iter_enumerated().flat_map(|(from, own)| own.iter().map(move |&(to, more)| (from, to, more)));
        let tight: DiGraphMap<ActorId, ()> = edges.filter(|own| own.2 == 0).map(|own| (own.0, own.1)).collect();
        let cycles = petgraph::algo::kosaraju_scc(&tight).into_iter();
        let stuck = cycles.filter(|own| own.len() > 1 || tight.contains_edge(own[0], own[0])).flatten();
        let stuck: Vec<(Int, ActorId)> = stuck.map(|own| (0, own)).collect();
        let short = |stops: bool| {
            let counts = lags.reached(&slack, [self.limits(stops), stuck.clone()].concat())?;
            let mut ports = self.actors.iter_enumerated().filter(|own| stops || matches!(own.1.role, Role::Output(_)));
            Result::Ok(
                ports.find(|(id, own)| own.role.words().is_some_and(|words| counts[*id] < words)).map(|own| own.0),
            )
        };
        let Some(port) = short(true)? else { return Ok(None) };
        Ok(Some(short(false)?.map_or(Shortfall::Surplus(port), Shortfall::Starves)))
    }

    pub fn analyse(&self, deadline: Instant) -> Result<Analysis<'_>> {
        if !self.memories.is_empty() && self.longest() > MAX_WORDS {
            let problem = format!("a design with memories is modelled only for streams of up to {MAX_WORDS} words");
            return Err(Error::unmodelled(&self.place, problem));
        }
        let lags = &Lags::new(self, deadline)?;
        Ok(Analysis { graph: self, shortfall: self.shortfall(lags)?, sights: sights::settle(self, lags, deadline)? })
    }
}

impl Analysis<'_> {
    pub fn hazard(&self) -> Option<&Hazard> {
        self.sights.as_ref().err()
    }

    /// Fails unless each output gets its words, and the same ones in every order.
    pub fn netlist(&self, prover: &Prover) -> Result<ScheduledNetlist> {
        if let Some(Shortfall::Starves(port)) = self.shortfall {
            let label = &self.graph.actors[port].label;
            let problem = format!("{} is not shown to get all its words under any stalls", label.text);
            return Err(Error::unmodelled(&label.place, problem));
        }
        let mut netlist = self.graph.netlist(self.sights.as_ref().map_err(|own| own.error(self.graph))?)?;
        tables::close(&mut netlist, prover);
        Ok(netlist)
    }

    /// That under any stalls every input is taken, and every output gets the words of [`Self::netlist`].
    pub fn prove(&self, prover: &Prover) -> Result<Proved> {
        let proof = Proof::new(prover);
        proof.discharge(Obligation::structural(
            "all words of each port pass, under any stalls",
            self.shortfall.is_none(),
        ));
        if !self.graph.memories.is_empty() {
            let claim = "each read that can reach an output sees one write, under any stalls";
            proof.discharge(Obligation::structural(claim, self.sights.is_ok()));
        }
        if let Some(Shortfall::Surplus(port)) = self.shortfall {
            let label = &self.graph.actors[port].label;
            let problem =
                format!("{} finishes only if the host takes more words of an output than its schedule has", label.text);
            return Err(Error::unmodelled(&label.place, problem));
        }
        self.graph.caveat.clone().map_or_else(|| proof.conclude(), Err)
    }
}
