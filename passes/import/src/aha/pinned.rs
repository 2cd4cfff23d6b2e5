//! What pins the schedules of a rescheduled design to each other, where nothing says what it should compute.
//!
//! It is already proved that no output depends on a port while that is idle. If each word of a port is also taken,
//! then its takers can be neither early nor late.

use cgra_tv_check::{Proof, Proved};
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, ErrorKind, Result};
use cgra_tv_ir::netlist::{CellId, Linear, Link, Role, ScheduledNetlist, Sequence, Source};
use cgra_tv_solve::Prover;
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::rule;

/// The most delays of cells behind one write, and the most words of a stream that are looked at one by one.
const MAX_TAPS: usize = 100_000;
const MAX_WORDS: Int = 1 << 22;

fn count(sequence: &Sequence) -> Int {
    sequence.extents.iter().product()
}

/// With the fewest loops, and no values.
fn cycles(sequence: &Sequence) -> Sequence {
    Sequence { value: Linear { first: 0, strides: vec![0; sequence.extents.len()] }, ..sequence.clone() }.normalised()
}

/// The cycle in which each word is first shown, and for how many more cycles it may be shown again.
fn words(sequence: &Sequence) -> (Sequence, Int) {
    let (mut words, mut held) = (sequence.clone(), 0);
    for level in (0..words.extents.len()).rev().take_while(|&level| sequence.value.strides[level] == 0) {
        held += (std::mem::replace(&mut words.extents[level], 1) - 1) * words.cycle.strides[level];
    }
    (cycles(&words), held)
}

fn stream(netlist: &ScheduledNetlist, cell: CellId) -> Option<&Sequence> {
    match &netlist.cells[cell].role {
        Role::Input(port) => Some(&port.transfer().sequence),
        Role::Read { memory, port } => Some(&netlist.memories[*memory].reads[*port].sequence),
        _ => None,
    }
}

/// The streams that reach `link`, each with a delay. All branches from one must have got the same registers.
fn taps(netlist: &ScheduledNetlist, link: Link, taker: &Label) -> Result<Vec<(CellId, Int)>> {
    let (mut pending, mut seen, mut added) = (vec![link], IndexSet::new(), FxHashMap::default());
    while let Some(link) = pending.pop() {
        let (own, first) = (&netlist.cells[link.cell], *added.entry(link.cell).or_insert(link.added));
        if first != link.added && (stream(netlist, link.cell).is_some() || own.links.iter().any(Option::is_some)) {
            let (from, to) = (&own.label.text, &taker.text);
            let rule = format!("the branches from {from} to {to} got {first} and {} more registers", link.added);
            return Err(Error::broken_rule(&own.label.place, rule));
        } else if seen.len() > MAX_TAPS {
            return Err(Error::unmodelled(&taker.place, format!("{} is behind a loop of registers", taker.text)));
        } else if seen.insert((link.cell, link.delay)) {
            let behind =
                |next: Link| Link { cell: next.cell, delay: link.delay + next.delay, added: link.added + next.added };
            pending.extend(own.links.iter().flatten().copied().map(behind));
        }
    }
    Ok(seen.into_iter().filter(|&(cell, _)| stream(netlist, cell).is_some()).collect())
}

pub fn prove_pinned(netlist: &ScheduledNetlist, prover: &Prover) -> Result<Proved> {
    let proof = Proof::new(prover);
    let takers = rule(&proof, "all branches from a port got the same registers", || takers(netlist))?;
    rule(&proof, "each word of a port is taken", || {
        let failures = takers.iter().filter_map(|(&cell, takers)| require_taken(netlist, cell, takers).err());
        failures.min_by_key(|error| error.kind != ErrorKind::BrokenRule).map_or(Ok(()), Err)
    })?;
    proof.conclude()
}

/// For each stream, the memories and outputs that take its words, each with the cycles of the stream in which it does.
fn takers(netlist: &ScheduledNetlist) -> Result<IndexMap<CellId, Vec<(Sequence, &Label)>>> {
    let writes = netlist.memories.iter().flat_map(|memory| {
        memory.banks.iter().flat_map(|bank| &bank.writes).filter_map(move |write| match write.source {
            Source::Pin(pin) => Some((&write.sequence, memory.inputs[pin], &memory.label)),
            Source::Row { .. } => None,
        })
    });
    let outputs = netlist
        .outputs()
        .map(|(cell, port)| (&port.transfer().sequence, netlist.cells[cell].only_link(), &netlist.cells[cell].label));
    let mut takers = IndexMap::<_, Vec<_>>::new();
    for (sequence, link, label) in writes.chain(outputs) {
        for (cell, delay) in taps(netlist, link, label)? {
            takers.entry(cell).or_default().push((cycles(sequence).delayed(-delay), label));
        }
    }
    Ok(takers)
}

/// Each taker takes all the words of the stream, or else those that do not share them out exactly.
fn require_taken(netlist: &ScheduledNetlist, cell: CellId, takers: &[(Sequence, &Label)]) -> Result<()> {
    let ((words, held), from) = (words(stream(netlist, cell).expect("a stream")), &netlist.cells[cell].label);
    let takes_all = |taker: &Sequence| {
        let takes = |(shown, _): (Int, Int)| taker.latest(shown + held).is_some_and(|at| taker.cycle.at(&at) >= shown);
        *taker == words || count(&words) <= MAX_WORDS && words.firings().all(takes)
    };
    let sharers = takers.iter().unique_by(|(taker, _)| taker).filter(|(taker, _)| !takes_all(taker)).collect_vec();
    let Some((_, sharer)) = sharers.first() else { return Ok(()) };
    if held > 0
        || count(&words) > MAX_WORDS
        || sharers.iter().map(|(taker, _)| count(taker)).sum::<Int>() != count(&words)
    {
        let reason = format!(
            "{} takes only some words of {}, so only a source can show that they are the right ones",
            sharer.text, from.text
        );
        return Err(Error::unmodelled(&sharer.place, reason));
    }
    let taken: FxHashSet<Int> = sharers.iter().flat_map(|(taker, _)| taker.firings()).map(|(cycle, _)| cycle).collect();
    match words.firings().find(|(cycle, _)| !taken.contains(cycle)) {
        Some((cycle, _)) => {
            let rule = format!(
                "{} ports share out the words of {}, but none takes that of cycle {cycle}",
                sharers.len(),
                from.text
            );
            Err(Error::broken_rule(&from.place, rule))
        }
        None => Ok(()),
    }
}
