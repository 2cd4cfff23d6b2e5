//! The claims that two unrolled runs have one trace.
//!
//! A word's position depends on which words before it run. Wherever two words have one position they must agree, and neither
//! trace may go on past the other's end. The world answers both sides alike up to the first difference, so that is the first
//! that a real run shows. Nothing counts once the earlier run has stopped.

use cgra_tv_ir::error::Place;
use cgra_tv_ir::program::{Observation, Trace, Traced};
use cgra_tv_ir::term::Term;

use super::question::{Question, Subject};

const NOTHING: &str = "nothing more";
/// How many pairs of words may have one position.
const MAX_PAIRS: usize = 1 << 18;

fn are_alike(old: &Observation, new: &Observation) -> bool {
    let element = |word: &Observation| (word.kind, word.element.width(), word.element.format());
    element(old) == element(new)
}

/// Whether each word has its twin at the same place in the other list.
fn are_in_step(earlier: &Trace, later: &Trace) -> bool {
    let is_twin =
        |(old, new): (&Traced, &Traced)| old.runs == new.runs && are_alike(&old.observation, &new.observation);
    earlier.words.len() == later.words.len() && earlier.words.iter().zip(&later.words).all(is_twin)
}

/// The later words that may have the position of `old`. Both ends of their ranges only grow.
fn candidates<'a>(old: &Traced, later: &'a Trace) -> &'a [Traced] {
    let start = later.words.partition_point(|new| new.positions.end() < old.positions.start());
    let end = later.words.partition_point(|new| new.positions.start() <= old.positions.end());
    &later.words[start..end.max(start)]
}

pub(super) fn can_be_compared(earlier: &Trace, later: &Trace) -> bool {
    are_in_step(earlier, later)
        || earlier.words.iter().map(|old| candidates(old, later).len()).sum::<usize>() <= MAX_PAIRS
}

impl Question<'_> {
    /// The claims come in the order of the earlier trace.
    pub(super) fn compare_traces(&mut self, earlier: &Trace, later: &Trace) {
        let (t, in_step) = (self.names.t, are_in_step(earlier, later));
        let (end, later_length) = (self.finishes[1].place.clone(), later.length(t));
        for (number, old) in earlier.words.iter().enumerate() {
            let counts = t.and(old.runs, t.not(old.is_too_late));
            if in_step {
                self.compare_words(counts, &old.observation, &later.words[number].observation);
                continue;
            }
            for new in candidates(old, later) {
                let meet = t.all([counts, new.runs, t.eq(old.position, new.position)]);
                self.compare_words(meet, &old.observation, &new.observation);
            }
            let is_missing = t.and(counts, t.eq(old.position, later_length));
            self.forbid_effect(is_missing, [&old.observation.name, NOTHING], &end);
        }
        for new in later.words.iter().filter(|_| !in_step) {
            let is_extra = t.all([new.runs, t.not(earlier.stops), t.eq(new.position, earlier.length(t))]);
            self.forbid_effect(is_extra, [NOTHING, &new.observation.name], &new.observation.place);
        }
    }

    fn compare_words(&mut self, when: Term, old: &Observation, new: &Observation) {
        if !are_alike(old, new) {
            return self.forbid_effect(when, [&old.name, &new.name], &new.place);
        }
        let subject = Subject::Observed(old.name.clone(), old.element, new.place.clone());
        self.compare_where(when, subject, [old.signal, new.signal]);
    }

    fn forbid_effect(&mut self, bit: Term, names: [&str; 2], place: &Place) {
        self.forbid(Subject::Effect(names.map(String::from), place.clone()), bit);
    }
}
