//! The bugs that triage tells apart in a design's memories and schedules. They explain a refutation, and change no verdict.

use cgra_tv_ir::circuit::Label;

use crate::Verdict;

#[derive(Clone, Debug, Default)]
pub struct Bugs {
    pub found: Vec<Bug>,
    /// How often the design was asked for another failure.
    pub rounds: usize,
    /// Why it is not proved that nothing else fails.
    pub incomplete: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Bug {
    /// The memory, port or statement that is blamed.
    pub at: Label,
    /// What the bug leads to.
    pub verdict: Verdict,
    /// A change that removes it, as the end of a sentence.
    pub mend: Option<String>,
}

impl Bug {
    /// Blames what `verdict` names.
    pub fn of(verdict: Verdict) -> Self {
        let (text, tile) = verdict.element().map_or((None, None), |element| (element.unit.clone(), element.tile));
        let at = Label { text: text.unwrap_or_default(), place: verdict.place().cloned().unwrap_or_default(), tile };
        Self { at, verdict, mend: None }
    }
}

impl Verdict {
    /// Only a refutation keeps them.
    pub fn with_bugs(mut self, bugs: Bugs) -> Self {
        if let Some(refutation) = self.refutation_mut() {
            refutation.bugs = Some(bugs);
        }
        self
    }
}
