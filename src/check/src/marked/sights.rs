//! Which written word each read of a memory sees, if that is the same in every order of firings.
//!
//! A line buffer starts with reads of words that nothing has written, so only the reads that can reach an output must be settled.

use std::time::Instant;

use cgra_tv_ir::affine::{self, Int};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::Linear;
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::FxHashMap;

use super::lags::Lags;
use super::{ActorId, MarkedGraph, MemoryId, Role, WRITER};
use crate::elements::require_time;

/// The number of a word in the writer's stream, or why it is not settled.
type Sight = std::result::Result<usize, Doubt>;

#[derive(Clone, Copy)]
pub enum Doubt {
    Unwritten,
    /// The read may come before or after this word is stored.
    Races(usize),
    /// Its row was last stored without it.
    Clobbered,
}

/// A read that can reach an output, and whose word is not settled.
pub struct Hazard {
    pub reader: ActorId,
    pub step: usize,
    pub doubt: Doubt,
}

/// For each reader whose words matter, the word that it sees, as a function of its loops.
pub(super) type Sights = FxHashMap<ActorId, Linear>;

/// A row goes into the memory.
struct Store {
    /// The step of the writer that sets it off. That of the last row of a wide memory is one past the end.
    trigger: usize,
    words: Vec<Option<usize>>,
}

impl Hazard {
    pub fn error(&self, graph: &MarkedGraph) -> Error {
        let (label, step) = (&graph.actors[self.reader].label, self.step);
        let problem = match self.doubt {
            Doubt::Unwritten => "reads an address that nothing has written".into(),
            Doubt::Races(word) => format!("may be read before or after word {word} of the writer is stored in its row"),
            Doubt::Clobbered => "reads a word that the last store of its row did not have".into(),
        };
        Error::unmodelled(&label.place, format!("word {step} of {} can reach an output, and {problem}", label.text))
    }
}

/// For each row, in their order.
fn stores(memory: &super::Memory) -> Vec<Vec<Store>> {
    let (width, mut step) = (memory.row_words, 0);
    let mut stores = (0..memory.words / width).map(|_| Vec::new()).collect_vec();
    let writes = memory.ports[WRITER].steps.firings().map(|(word, value)| (word as usize, memory.address(value)));
    for ((row, _), run) in &writes.chunk_by(|&(word, address)| (address / width, (width == 1).then_some(word))) {
        let mut words = vec![None; width];
        for (word, address) in run {
            (words[address % width], step) = (Some(word), step + 1);
        }
        stores[row].push(Store { trigger: step - usize::from(width == 1), words });
    }
    stores
}

fn of_reader(graph: &MarkedGraph, lags: &Lags, (id, port): (MemoryId, usize)) -> Vec<Sight> {
    let (memory, fewest, words) = (&graph.memories[id], lags.fewest((id, port), WRITER), &lags.words[id][WRITER]);
    let (width, stores, mut fetch) = (memory.row_words, stores(memory), None);
    let wait = if width == 1 { 0 } else { memory.opposite(WRITER).len() };
    // Each step of either port takes a cycle, and so makes up for one that the store may wait.
    let is_stored = |store: &Store, step: usize| {
        (0..=step.min(wait + 1)).any(|back| {
            fewest[step - back] > store.trigger.min(words.len() - 1)
                && fewest[step - back] + back > store.trigger + wait
        })
    };
    let sight = |(step, (_, value))| {
        let (row, lane) = (memory.address(value) / width, memory.address(value) % width);
        let (_, fetched) = *fetch.insert(fetch.filter(|&(last, _)| last == row && width > 1).unwrap_or((row, step)));
        let (past, coming) = stores[row].split_at(stores[row].partition_point(|own| is_stored(own, fetched)));
        match coming.first() {
            Some(next) if next.trigger.min(words.len() - 1) < lags.most((id, port), WRITER, fetched) => Err(
                Doubt::Races(next.words[lane].or(next.words.iter().flatten().copied().next()).expect("it has a word")),
            ),
            _ => past.last().ok_or(Doubt::Unwritten)?.words[lane].ok_or(Doubt::Clobbered),
        }
    };
    memory.ports[port].steps.firings().enumerate().map(sight).collect()
}

/// For each actor, those whose words it uses, each with how many words come before the first of those.
fn sources(graph: &MarkedGraph) -> IndexVec<ActorId, Vec<(ActorId, usize)>> {
    let mut sources = index_vec![Vec::new(); graph.actors.len()];
    for (id, own) in graph.fifos.iter_enumerated() {
        let is_live = match &graph.actors[own.consumer].role {
            Role::Compute(function, pins) => pins.iter().zip(function.live_pins()).any(|own| own == (&Some(id), true)),
            _ => true,
        };
        sources[own.consumer].extend(is_live.then_some((own.producer, own.initial)));
    }
    for memory in &graph.memories {
        memory.opposite(WRITER).for_each(|own| sources[memory.ports[own].actor].push((memory.ports[WRITER].actor, 0)));
    }
    sources
}

/// Which words of each reader can reach an output.
fn used(
    graph: &MarkedGraph,
    seen: &FxHashMap<ActorId, Vec<Sight>>,
    deadline: Instant,
) -> Result<IndexVec<ActorId, Vec<bool>>> {
    let (sources, length) = (sources(graph), graph.longest() as usize);
    let (mut used, mut flow) = (index_vec![Vec::new(); graph.actors.len()], DiGraphMap::<ActorId, ()>::new());
    for (id, own) in graph.actors.iter_enumerated() {
        flow.extend(sources[id].iter().map(|own| (own.0, id)));
        if let Role::Output(stream) = &own.role {
            used[id].resize(length, false);
            stream.transfer().sequence.firings().for_each(|own| used[id][own.0 as usize] = true);
        }
    }
    // Consumers come before their producers.
    for cycle in petgraph::algo::kosaraju_scc(&flow) {
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            require_time(deadline)?;
            for &actor in &cycle {
                let own = used[actor].clone();
                for &(source, initial) in &sources[actor] {
                    let (theirs, mut is_new) = (&mut used[source], false);
                    theirs.resize(length, false);
                    let mut mark = |word: usize| is_new |= !std::mem::replace(&mut theirs[word], true);
                    let words = own.iter().skip(initial).positions(|&own| own);
                    match seen.get(&actor) {
                        Some(seen) => words.filter_map(|own| seen.get(own)?.ok()).for_each(&mut mark),
                        None => words.for_each(&mut mark),
                    }
                    has_grown |= is_new && cycle.contains(&source);
                }
            }
        }
        cycle.into_iter().filter(|own| !seen.contains_key(own)).for_each(|own| used[own] = Vec::new());
    }
    Ok(used)
}

/// The function of a nest that has these values, where there are any. It is a mere shift if that fits.
fn fit(extents: &[Int], values: &[Option<usize>]) -> Option<Linear> {
    let (ranks, known) = (affine::row_major(extents), |at: usize| Some((*values.get(at)?)? as Int));
    let start = values.iter().position(Option::is_some)?;
    let stride = |(&rank, &extent): (&Int, &Int)| {
        let has_next = |at: &usize| *at as Int / rank % extent + 1 < extent;
        (start..values.len()).filter(has_next).find_map(|at| Some(known(at + rank as usize)? - known(at)?)).unwrap_or(0)
    };
    let through_start = |strides: Vec<Int>| {
        let (mut own, mut point) = (Linear { first: 0, strides }, affine::unrank(extents, start as Int));
        own.first = known(start)? - own.at(&point);
        let fits = (start..values.len()).all(|at| {
            let is_right = known(at).is_none_or(|value| value == own.at(&point));
            affine::advance(extents, &mut point);
            is_right
        });
        fits.then_some(own)
    };
    through_start(ranks.clone()).or_else(|| through_start(ranks.iter().zip(extents).map(stride).collect()))
}

pub(super) fn settle(
    graph: &MarkedGraph,
    lags: &Lags,
    deadline: Instant,
) -> Result<std::result::Result<Sights, Hazard>> {
    let readers =
        graph.memories.iter_enumerated().flat_map(|(id, own)| own.opposite(WRITER).map(move |port| (id, port)));
    let readers = readers.map(|own| (own, &graph.memories[own.0].ports[own.1])).collect_vec();
    if readers.is_empty() {
        return Ok(Ok(Sights::default()));
    }
    let seen = readers.iter().map(|&(id, own)| (own.actor, of_reader(graph, lags, id))).collect();
    let (used, mut sights, mut irregular) = (used(graph, &seen, deadline)?, Sights::default(), None);
    for (_, port) in readers {
        let (reader, mut words) = (port.actor, Vec::new());
        for (step, (&sight, &is_used)) in seen[&reader].iter().zip(&used[reader]).enumerate() {
            match is_used.then_some(sight).transpose() {
                Ok(word) => words.push(word),
                Err(doubt) => return Ok(Err(Hazard { reader, step, doubt })),
            }
        }
        match fit(&port.steps.extents, &words) {
            Some(own) => _ = sights.insert(reader, own),
            None if words.iter().any(Option::is_some) => irregular = Some(&graph.actors[reader].label),
            None => {}
        }
    }
    irregular.map_or(Ok(Ok(sights)), |own| {
        Err(Error::unmodelled(
            &own.place,
            format!("the words that {} sees are no affine function of its loops", own.text),
        ))
    })
}
