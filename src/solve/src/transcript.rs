//! A record of the questions that a prover is asked, so that another solver can answer them again.

use std::sync::{Arc, Mutex, MutexGuard};

use indexmap::IndexSet;

use crate::Prover;

/// The answer to a question, in the words of SMT-LIB. An obligation holds if its question is *unsat*.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Status {
    Unsat,
    Sat,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Question {
    /// The name of the obligation that it serves.
    pub obligation: &'static str,
    /// A whole SMT-LIB script. It is only comments where no formula was needed.
    pub script: String,
    pub status: Status,
}

/// A clone shares the questions.
#[derive(Clone, Default)]
pub struct Transcript(Arc<Mutex<IndexSet<Question>>>);

impl Transcript {
    /// Each question once. They are sorted, since threads ask them in no fixed order.
    pub fn take(&self) -> Vec<Question> {
        itertools::sorted(std::mem::take(&mut *self.questions())).collect()
    }

    fn questions(&self) -> MutexGuard<'_, IndexSet<Question>> {
        self.0.lock().expect("no holder panics")
    }
}

impl Prover {
    /// This prover, which adds every question to `transcript`.
    pub fn recording(&self, transcript: &Transcript) -> Self {
        Self { transcript: Some(transcript.clone()), ..self.clone() }
    }

    /// This prover, for a search on whose answers no verdict rests.
    pub fn unrecorded(&self) -> Self {
        Self { transcript: None, ..self.clone() }
    }

    pub fn is_recording(&self) -> bool {
        self.transcript.is_some()
    }

    /// This prover, whose questions are recorded under the name of `obligation`.
    pub fn serving(&self, obligation: &'static str) -> Self {
        Self { obligation, ..self.clone() }
    }

    /// `script` is called only if a transcript is kept.
    pub fn record(&self, status: Status, script: impl FnOnce() -> String) {
        if let Some(transcript) = &self.transcript {
            let question = Question { obligation: self.obligation, script: script(), status };
            transcript.questions().insert(question);
        }
    }
}
