//! Why nothing can fire, and which depths would help.

use std::hash::Hash;

use cgra_tv_check::evidence::{Need, Order, Wait};
use cgra_tv_check::mapping::Input;
use cgra_tv_check::tokens::{Outcome, Replay, Setting};
use cgra_tv_ir::program::automaton::interpreter::{Log, Word};
use cgra_tv_ir::tokens::run::{Next, Simulator};
use cgra_tv_ir::tokens::{ChannelId, Depths, OperatorId, State, TokenNetwork};
use indexmap::IndexMap;
use itertools::Itertools;

/// How often a channel is made deeper before the search gives up.
const MAX_GROWTH: usize = 256;

/// Follows who waits for whom from `start`. `next` gives what one waits for, and who would have to act. The result is only the
/// cycle, if there is one, and says whether there is.
pub fn chain<N: Copy + Eq + Hash, W>(
    start: N,
    mut next: impl FnMut(N) -> Option<(W, Option<N>)>,
) -> (Vec<(N, W)>, bool) {
    let (mut waits, mut waiting) = (IndexMap::new(), Some(start));
    while let Some(own) = waiting {
        if let Some(position) = waits.get_index_of(&own) {
            return (waits.into_iter().skip(position).collect(), true);
        }
        let Some((wait, other)) = next(own) else { break };
        waits.insert(own, wait);
        waiting = other;
    }
    (waits.into_iter().collect(), false)
}

/// Each operator with its channel, and whether that is full.
type Waits = Vec<(OperatorId, (ChannelId, bool))>;

/// A cycle is preferred. It starts at an output that has no token, or else at an operator that has some.
fn stuck(simulator: &mut Simulator, state: &State<Word>, depths: &Depths) -> (Waits, bool) {
    let channels = &simulator.network.channels;
    let missing = simulator
        .network
        .outputs
        .iter()
        .filter(|&&own| state.queues[own].is_empty())
        .filter_map(|&own| channels[own].producer);
    let holding = channels
        .iter_enumerated()
        .filter(|(id, own)| state.queues[*id].len() > own.initial.len())
        .filter_map(|own| own.1.consumer);
    let mut next = |operator| match simulator.next(state, depths, operator, 0) {
        Next::Starves(own) => Some(((own, false), channels[own].producer)),
        Next::Blocked(own) => Some(((own, true), channels[own].consumer)),
        _ => None,
    };
    let chains = missing.chain(holding).unique().map(|start| chain(start, &mut next));
    chains.min_by_key(|(waits, is_cycle)| (!waits.iter().any(|own| own.1.1), !is_cycle)).unwrap_or_default()
}

/// Notes them in `order`, and gives the first operator that waits.
pub fn waits(simulator: &mut Simulator, state: &State<Word>, depths: &Depths, order: &mut Order) -> Option<OperatorId> {
    let ((waits, is_cycle), network) = (stuck(simulator, state, depths), simulator.network);
    let wait = |&(operator, (channel, is_full)): &(OperatorId, (ChannelId, bool))| Wait {
        operator: network.operators[operator].name.clone(),
        channel: network.channels[channel].name.clone(),
        is_full,
    };
    (order.waits, order.is_cycle) = (waits.iter().map(wait).collect(), is_cycle);
    waits.first().map(|own| own.0)
}

/// What is not as in `rest`, apart from one token on each output.
pub fn left_behind(network: &TokenNetwork, state: &State<Word>, rest: &State<Word>) -> Vec<String> {
    const MAX_LISTED: usize = 6;
    let channels = network.channels.iter_enumerated().filter_map(|(id, own)| {
        let tokens = state.queues[id].iter().skip(network.outputs.contains(&id).into());
        let count = if tokens.len() == 1 { "1 token".into() } else { format!("{} tokens", tokens.len()) };
        (!tokens.eq(&rest.queues[id])).then(|| format!("{count} on {}", own.name))
    });
    let operators = network
        .operators
        .iter_enumerated()
        .filter(|own| state.modes[own.0] != rest.modes[own.0])
        .map(|own| format!("{} in a loop", own.1.name));
    channels.chain(operators).take(MAX_LISTED).collect()
}

/// Parks's algorithm: a full channel among those that wait gets another slot, until the run is right. What turns out not to be
/// needed is taken back.
pub fn needs(replay: &mut Replay, input: &Input, source: &Log, setting: &Setting) -> Vec<Need> {
    let (network, mut deeper) = (replay.simulator.network, Setting { keeps_firings: false, ..setting.clone() });
    for _ in 0..MAX_GROWTH {
        let Outcome { trace, fault: Some(_), .. } = replay.outcome(input, source, &deeper) else {
            let grown =
                network.channels.indices().filter(|&own| deeper.depths[own] != setting.depths[own]).collect_vec();
            let need = |own: ChannelId| {
                let (slots, has) =
                    (std::mem::replace(&mut deeper.depths[own], setting.depths[own])?, setting.depths[own]?);
                replay.outcome(input, source, &deeper).fault?;
                deeper.depths[own] = Some(slots);
                Some(Need { channel: network.channels[own].name.clone(), slots, has })
            };
            return grown.into_iter().filter_map(need).collect();
        };
        let full = stuck(&mut replay.simulator, &trace.state, &deeper.depths).0.into_iter().filter(|own| own.1.1);
        // A buffer is the natural place for more slots.
        let Some(channel) = full.map(|own| own.1.0).max_by_key(|&own| deeper.depths[own]) else { break };
        deeper.depths[channel] = deeper.depths[channel].map(|depth| depth + 1);
    }
    Vec::new()
}
