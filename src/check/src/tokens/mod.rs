//! Whether a [`TokenNetwork`] computes what its source does, in every firing order, and never deadlocks.
//!
//! The witness is a [`Schedule`]: one firing order for each input, as cut points with the tokens in flight, and a tree of firings
//! from each. The proof has three parts.
//!
//! 1. `serial` replays the schedule on terms, with unbounded channels. That gives an automaton, which the
//!    [simulation checker](crate::simulation) compares with the source. It ends only where the network is as after a reset, but
//!    for one token on each output.
//! 2. `causality` shows that this order has no race: of two accesses that may meet in a word, one being a store, the later waits
//!    for the earlier through a chain of tokens. So does each token of a merge for the merge's last firing. Any other order then
//!    only exchanges firings that commute, and gives the same tokens and the same memory.
//! 3. Bounds on channels only delay firings, and no firing disables another. So with the real depths, either all orders deadlock
//!    or none does. A second schedule shows one that does not. It has the firings of the first, so it ends when that does.
//!
//! Nothing is claimed of a run on which the source never returns, nor of a call that starts before the last has ended.

mod causality;
mod path;
mod replay;
mod schedule;
mod serial;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::Scalar;
use cgra_tv_ir::tokens::{TokenNetwork, WORD_BITS};
use cgra_tv_solve::Prover;

use crate::mapping::{Convention, Host, Regions, Search, Signature, Specification};
use crate::{Obligation, Proof, Verdict};

pub use path::{Choice, Path};
pub use replay::{Fault, Outcome, Replay, Setting, log, rest};
pub use schedule::{CutPoint, Plan, Schedule, Step, Then};
pub use serial::Serial;

/// Addresses count words.
pub fn convention() -> Convention {
    Convention { word_stride: 1, ..Convention::default() }
}

/// For a network that is the earlier side.
pub fn signature(network: &TokenNetwork) -> Signature {
    let parameters = network.parameters.iter().enumerate().map(|(at, own)| (format!("arg{at}"), own.scalar)).collect();
    Signature { parameters, alone: Vec::new(), results: network.results.clone(), place: network.place.clone() }
}

/// Fails unless the network takes and returns what the source does.
pub fn require_signature(network: &TokenNetwork, host: &Host) -> Result<()> {
    let differs = |what: String| Err(Error::unmodelled(&network.place, what));
    let is_like = |ours: Scalar, theirs: Scalar| (ours.width(), ours.format()) == (theirs.width(), theirs.format());
    if network.parameters.len() != host.parameters.len() {
        let [ours, theirs] = [network.parameters.len(), host.parameters.len()];
        return differs(format!("the source has {theirs} arguments, and the graph {ours}"));
    }
    for (ours, theirs) in network.parameters.iter().zip(&host.parameters) {
        let fits = match (ours.scalar, theirs.array) {
            (Some(scalar), None) => is_like(scalar, theirs.element),
            (None, Some(array)) => ours.length.is_none_or(|length| {
                length <= 1 << host.address_bits
                    && theirs.element.width() == WORD_BITS
                    && host.t.as_number(array.length).is_none_or(|own| own == length)
            }),
            _ => false,
        };
        if !fits {
            return differs(format!("the argument {} has another type than the source's {}", ours.name, theirs.name));
        }
    }
    let (ours, theirs) = (&network.results, &host.results);
    if network.outputs.is_empty() && !theirs.is_empty() {
        return differs(
            "the source returns a value, but the graph has no output, so it is not known where that is".into(),
        );
    } else if ours.len() != theirs.len() || !ours.iter().zip(theirs).all(|(&ours, &theirs)| is_like(ours, theirs)) {
        return differs("the results have other types than the source's".into());
    }
    Ok(())
}

/// Evidence that some firing order, with the real depths, goes on until the network has ended.
pub struct Live(());

impl Live {
    pub fn check(network: &TokenNetwork, schedule: &Schedule) -> Result<Self> {
        match serial::replay(network, &network.depths(), schedule)?.has_dead_end {
            true => Err(Error::unmodelled(&network.place, "it is not shown that the stated depths are enough")),
            false => Ok(Self(())),
        }
    }
}

/// A proof for a caller whose arrays overlap only within `regions`, or the *unknown* of one that would be vacuous. Without `live`,
/// it is for unbounded channels. An error says why there is none.
pub fn prove(
    specification: &Specification,
    (serial, live): (&Serial, Option<&Live>),
    regions: &Regions,
    prover: &Prover,
    search: &Search,
) -> Result<Verdict> {
    let (proof, later) = (Proof::new(prover), serial.automaton(&specification.host, regions, false)?);
    proof.discharge(Obligation::structural("the schedule is a firing order of the network", true));
    proof.discharge(Obligation::structural(
        "accesses that may meet, and the tokens of a merge, wait for each other",
        true,
    ));
    if live.is_some() {
        serial.require_latched()?;
        proof.discharge(Obligation::structural("with the real depths, a firing order goes on to the end", true));
    }
    specification.prove(regions, later, proof, search)
}
