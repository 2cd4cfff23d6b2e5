//! Shows that no output depends on a fault, one memory at a time.
//!
//! An input of a memory is *sound* if no word that is written from it depends on a fault. A word is read in a later cycle
//! than it is written, so by induction over the cycles each input may be proved with all the sound ones taken as given.
//! A cone then ends at the nearest memory, and does not grow with the length of a sum or the number of layers.
//!
//! An input that stores junk beside its words is not sound. The cones go on through it.

use std::collections::hash_map::Entry;

use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::{MemoryId, Source};
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::scope::{Stop, ill_formed, require_time};
use super::{Comparison, Examined, Goal, Pass, Piece};
use crate::{Proof, Proved};

/// A memory, and one of its inputs.
pub(super) type Inlet = (MemoryId, usize);

#[derive(Default)]
pub(super) struct Cuts {
    pub unsound: FxHashSet<Inlet>,
    /// Those at which a cone has ended.
    pub given: IndexSet<Inlet>,
}

/// The proof for one input, or for the outputs.
struct Lemma {
    proved: Vec<Proved>,
    given: IndexSet<Inlet>,
}

impl Comparison<'_> {
    /// Adds the proof to `proof`, or else gives a piece of an output that may depend on a fault.
    pub(super) fn prove_by_memories(&self, proof: &Proof, pass: &mut Pass) -> Result<Option<(Goal, Piece)>> {
        let (mut cuts, mut lemmas) = (Cuts::default(), FxHashMap::<Option<Inlet>, Lemma>::default());
        'anew: loop {
            // `None` stands for the outputs.
            let (mut needed, mut done) = (IndexSet::from([None]), 0);
            while let Some(&inlet) = needed.get_index(done) {
                if let Entry::Vacant(open) = lemmas.entry(inlet) {
                    match (self.lemma(inlet, &mut cuts, pass)?, inlet) {
                        (Ok(lemma), _) => _ = open.insert(lemma),
                        (Err(suspect), None) => return Ok(Some(suspect)),
                        (Err(_), Some(inlet)) => {
                            cuts.unsound.insert(inlet);
                            lemmas.retain(|_, lemma| !lemma.given.contains(&inlet));
                            continue 'anew;
                        }
                    }
                }
                needed.extend(lemmas[&inlet].given.iter().copied().map(Some));
                done += 1;
            }
            needed.iter().flat_map(|inlet| &lemmas[inlet].proved).for_each(|proved| proof.include(proved));
            return Ok(None);
        }
    }

    fn lemma(
        &self,
        inlet: Option<Inlet>,
        cuts: &mut Cuts,
        pass: &mut Pass,
    ) -> Result<std::result::Result<Lemma, (Goal, Piece)>> {
        let (mut pending, mut proved) = (inlet.map_or_else(|| self.outputs(), |inlet| self.writes(inlet)), Vec::new());
        cuts.given.clear();
        while let Some((goal, piece)) = pending.pop() {
            require_time(pass.deadline)?;
            match self.examine(goal, &piece, Some(cuts), pass) {
                Ok(Examined::Right(own)) => proved.push(own),
                Ok(Examined::Suspect(_) | Examined::Wrong(_)) => return Ok(Err((goal, piece))),
                Err(Stop::Split(split)) => {
                    pending
                        .extend(piece.parts(split).ok_or_else(ill_formed)?.into_iter().rev().map(|part| (goal, part)));
                }
                Err(Stop::Error(error)) => return Err(error),
            }
        }
        Ok(Ok(Lemma { proved, given: std::mem::take(&mut cuts.given) }))
    }

    /// The cycles in which a word is written from `inlet`.
    fn writes(&self, (memory, pin): Inlet) -> Vec<(Goal, Piece)> {
        let memory = &self.netlist().memories[memory];
        let ports = memory.banks.iter().flat_map(|bank| &bank.writes);
        let own = ports.filter(|port| matches!(port.source, Source::Pin(own) if own == pin));
        let cycles = own.map(|port| Piece::new(port.sequence.extents.clone(), &port.sequence.cycle.expr()));
        cycles.map(|piece| (Goal::Shown(memory.inputs[pin]), piece)).collect()
    }
}
