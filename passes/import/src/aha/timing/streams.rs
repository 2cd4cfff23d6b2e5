//! What pins the schedules of a rescheduled design to each other, where nothing says what it should compute.
//!
//! It is already proved that no output depends on a port while that is idle. If each word of a port is also taken,
//! then its takers can be neither early nor late.

use cgra_tv_fabric::{Linear, Sequence};
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::aha::{Design, Link, Role, Source, firings};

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

impl Design {
    fn stream(&self, cell: usize) -> Option<&Sequence> {
        match &self.cells[cell].role {
            Role::Input(port) => Some(&port.sequence),
            Role::Read { memory, port, .. } => Some(&self.memories[*memory].reads[*port].sequence),
            _ => None,
        }
    }

    /// The streams that reach `link`, each with a delay. All branches from one must have got the same registers.
    fn taps(&self, link: Link, taker: &Label) -> Result<Vec<(usize, Int)>> {
        let (mut pending, mut seen, mut added) = (vec![link], indexmap::IndexSet::new(), FxHashMap::default());
        while let Some(link) = pending.pop() {
            let (own, first) = (&self.cells[link.cell], *added.entry(link.cell).or_insert(link.added));
            if first != link.added && (self.stream(link.cell).is_some() || own.role.links().next().is_some()) {
                let (from, to) = (&own.label.text, &taker.text);
                let rule = format!("the branches from {from} to {to} got {first} and {} more registers", link.added);
                return Err(Error::broken_rule(&own.label.place, rule));
            } else if seen.len() > MAX_TAPS {
                return Err(Error::unmodelled(&taker.place, format!("{} is behind a loop of registers", taker.text)));
            } else if seen.insert((link.cell, link.delay)) {
                let behind = |next: Link| Link {
                    cell: next.cell,
                    delay: link.delay + next.delay,
                    added: link.added + next.added,
                };
                pending.extend(own.role.links().map(behind));
            }
        }
        Ok(seen.into_iter().filter(|&(cell, _)| self.stream(cell).is_some()).collect())
    }

    pub(super) fn require_pinned(&self) -> Result<()> {
        let writes = self.memories.iter().flat_map(|memory| {
            memory.banks.iter().flat_map(|bank| &bank.writes).filter_map(move |write| match write.source {
                Source::Pin(pin) => Some((&write.sequence, memory.inputs[pin], &memory.label)),
                Source::Row { .. } => None,
            })
        });
        let mut takers = IndexMap::<usize, Vec<(Sequence, &Label)>>::new();
        for (sequence, link, label) in
            writes.chain(self.outputs.iter().map(|(port, link)| (&port.sequence, *link, &port.label)))
        {
            for (cell, delay) in self.taps(link, label)? {
                takers.entry(cell).or_default().push((cycles(sequence).delayed(-delay), label));
            }
        }
        let verdicts = takers.iter().filter_map(|(&cell, takers)| self.require_taken(cell, takers).err());
        let worst = verdicts.min_by_key(|error| error.kind != cgra_tv_ir::error::ErrorKind::BrokenRule);
        worst.map_or(Ok(()), Err)
    }

    /// Each taker takes all the words of the stream, or else those that do not share them out exactly.
    fn require_taken(&self, cell: usize, takers: &[(Sequence, &Label)]) -> Result<()> {
        let ((words, held), from) = (words(self.stream(cell).expect("a stream")), &self.cells[cell].label);
        let takes_all = |taker: &Sequence| {
            let takes =
                |(shown, _): (Int, Int)| taker.latest(shown + held).is_some_and(|at| taker.cycle.at(&at) >= shown);
            *taker == words || count(&words) <= MAX_WORDS && firings(&words).all(takes)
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
        let taken: FxHashSet<Int> =
            sharers.iter().flat_map(|(taker, _)| firings(taker)).map(|(cycle, _)| cycle).collect();
        match firings(&words).find(|(cycle, _)| !taken.contains(cycle)) {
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
}
