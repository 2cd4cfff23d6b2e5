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

mod meaning;
mod simulate;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::array::Array;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Place, Result};
#[cfg(doc)]
use cgra_tv_ir::netlist::ScheduledNetlist;
use cgra_tv_ir::netlist::{Function, Stream};
use cgra_tv_solve::Prover;
use index_vec::{IndexVec, define_index_type, index_vec};
use petgraph::graphmap::DiGraphMap;

use crate::{Obligation, Proof, Proved};

pub use simulate::Machine;

define_index_type! { pub struct ActorId = u32; }
define_index_type! { pub struct FifoId = u32; }

#[derive(Clone, Default)]
pub struct MarkedGraph {
    pub place: Place,
    pub word_bits: u32,
    pub arrays: Vec<Array>,
    pub actors: IndexVec<ActorId, Actor>,
    pub fifos: IndexVec<FifoId, Fifo>,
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
}

#[derive(Clone)]
pub struct Fifo {
    pub name: String,
    pub producer: ActorId,
    pub consumer: ActorId,
    pub depth: usize,
    /// How many zeros it has after a flush. They fit.
    pub initial: usize,
}

/// Why not all words are shown to pass.
pub enum Shortfall {
    /// This output gets only so many words, even if the host takes all that come.
    Starves(ActorId, Int),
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

impl MarkedGraph {
    /// How often each actor fires in the end. With `stops`, an output takes no more words than it needs.
    fn counts(&self, stops: bool) -> IndexVec<ActorId, Int> {
        let (mut slack, mut tight) = (index_vec![Vec::new(); self.actors.len()], DiGraphMap::<ActorId, ()>::new());
        for own in &self.fifos {
            for (from, to, more) in
                [(own.producer, own.consumer, own.initial), (own.consumer, own.producer, own.depth - own.initial)]
            {
                slack[from].push((to, more as Int));
                tight.extend((more == 0).then_some((from, to)));
            }
        }
        let cycles = petgraph::algo::kosaraju_scc(&tight)
            .into_iter()
            .filter(|own| own.len() > 1 || tight.contains_edge(own[0], own[0]));
        let ports = self.actors.iter_enumerated().filter(|own| stops || matches!(own.1.role, Role::Input(_)));
        let bounds =
            ports.filter_map(|(id, own)| Some((own.role.words()?, id))).chain(cycles.flatten().map(|own| (0, own)));
        let (mut pending, mut counts) =
            (bounds.map(Reverse).collect::<BinaryHeap<_>>(), index_vec![Int::MAX; self.actors.len()]);
        while let Some(Reverse((count, actor))) = pending.pop() {
            if count < counts[actor] {
                counts[actor] = count;
                pending.extend(slack[actor].iter().map(|&(other, more)| Reverse((count + more, other))));
            }
        }
        counts
    }

    pub fn shortfall(&self) -> Option<Shortfall> {
        let short = |stops: bool| {
            let (counts, ports) = (self.counts(stops), self.actors.iter_enumerated());
            let mut ports = ports.filter(|own| stops || matches!(own.1.role, Role::Output(_)));
            ports
                .find(|(id, own)| own.role.words().is_some_and(|words| counts[*id] < words))
                .map(|own| (own.0, counts[own.0]))
        };
        short(false)
            .map(|(own, count)| Shortfall::Starves(own, count))
            .or_else(|| Some(Shortfall::Surplus(short(true)?.0)))
    }

    /// That under any stalls every input is taken, and every output gets its words.
    pub fn prove_live(&self, prover: &Prover) -> Result<Proved> {
        let (proof, shortfall) = (Proof::new(prover), self.shortfall());
        proof.discharge(Obligation::structural("all words of each port pass, under any stalls", shortfall.is_none()));
        if let Some(Shortfall::Surplus(port)) = shortfall {
            let label = &self.actors[port].label;
            let problem =
                format!("{} finishes only if the host takes more words of an output than its schedule has", label.text);
            return Err(Error::unmodelled(&label.place, problem));
        }
        proof.conclude()
    }
}
