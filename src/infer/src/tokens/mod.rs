//! Finds the firing order that the checker of token networks verifies.
//!
//! Any order would do for confluence. But the simulation checker needs one that keeps in step with the source, so `policy` fires
//! the network as a sequential program would, and `ranks` learns from runs of both sides which access comes first. `explore`
//! follows that policy on terms until no new state turns up.

mod explore;
mod policy;
mod ranks;
mod rare;

use cgra_tv_ir::tokens::run::Stalls;
use cgra_tv_ir::tokens::{OperatorId, TokenNetwork};
use itertools::Itertools;

pub use explore::schedule;
pub use ranks::Ranks;
pub use rare::rare_values;

/// Under which a race is likely to show: each access, and each way into a merge, as late as it can be.
pub fn stalls(network: &TokenNetwork) -> Vec<Stalls> {
    const SEEDS: u64 = 6;
    let slow = |(id, own): (OperatorId, &cgra_tv_ir::tokens::Operator)| {
        let feeders = own.inputs().filter(|_| own.is_merge).filter_map(|channel| network.channels[channel].producer);
        feeders.chain(own.access().map(|_| id)).collect_vec()
    };
    let slow = network.operators.iter_enumerated().flat_map(slow).unique().map(Stalls::Slow);
    [Stalls::None].into_iter().chain(slow).chain((0..SEEDS).map(Stalls::Random)).collect()
}
