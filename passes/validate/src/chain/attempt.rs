//! One chain that was tried, and what its failures say about the later side.

use std::sync::Arc;

use cgra_tv_check::Verdict;
use cgra_tv_check::chain::Conclusion;
use cgra_tv_dialects::Stage;
use cgra_tv_explain::report::Check;
use cgra_tv_fabric::Architecture;
use cgra_tv_import::Artefact;
use itertools::Itertools;

use crate::fingerprint;
use crate::unchecked::Unchecked;

pub struct Link {
    pub(super) before: Arc<Artefact>,
    pub(super) after: Arc<Artefact>,
    pub check: Check,
}

impl Link {
    pub fn stages(&self) -> [Stage; 2] {
        [self.before.stage(), self.after.stage()]
    }
}

pub struct Attempt {
    pub links: Vec<Link>,
    pub skipped: Vec<Unchecked>,
    /// The stages that came from files.
    pub(super) stored: Vec<Stage>,
    pub(super) conclusion: Conclusion,
}

impl Attempt {
    pub(super) fn through(stored: Vec<Stage>) -> Self {
        Self { links: Vec::new(), skipped: Vec::new(), stored, conclusion: Conclusion::Nothing }
    }

    /// Whether some link leads to `stage`, or over it.
    pub fn checks_stage(&self, stage: Stage) -> bool {
        self.links.iter().any(|link| link.before.stage() < stage && stage <= link.after.stage())
    }

    /// Of all that is not skipped.
    pub(super) fn is_proof(&self) -> bool {
        !matches!(self.conclusion, Conclusion::Nothing)
    }

    fn is_guessed(&self) -> bool {
        self.stored.is_empty()
    }

    pub(super) fn failures(&self) -> impl Iterator<Item = &Link> {
        self.links.iter().filter(|link| !link.check.verdict.is_proved())
    }

    /// Its refuted link, if everything after that is proved and nothing before it is refuted.
    pub(super) fn fault(&self) -> Option<&Link> {
        let refuted = self.failures().filter(|link| link.check.verdict.is_refuted()).exactly_one().ok()?;
        self.failures().all(|link| link.after.stage() <= refuted.after.stage()).then_some(refuted)
    }

    /// Whether its stages lead to the later side, and at most their link with the stage `first` is undecided.
    pub(super) fn leads_to_later_side(&self, first: Stage) -> bool {
        self.failures().all(|link| link.before.stage() == first && link.check.is_undecided())
    }

    /// Whether its one failure is the later side's own, and no misfit between the stages of two compiles.
    pub(super) fn refutes_later_side(&self, attempts: &[Self]) -> bool {
        let Some(fault) = self.fault().filter(|_| self.failures().count() == 1 && self.skipped.is_empty()) else {
            return false;
        };
        // A wrong element counts, unless it is wrong only by a guessed schedule.
        if fault.check.verdict.element().is_some() && (!self.is_guessed() || fault.after.stage() > Stage::Memory) {
            return true;
        }
        // So does a failure that the guessed stages show too.
        let is_the_same = |other: &Link| {
            other.stages() == fault.stages() && other.check.verdict.reason() == fault.check.verdict.reason()
        };
        !self.is_guessed()
            && attempts.iter().filter(|other| other.is_guessed()).filter_map(Self::fault).any(is_the_same)
    }

    /// What follows a fault is proved only against that fault.
    pub(super) fn up_to_fault(mut self) -> Self {
        if let Some(fault) = self.links.iter().position(|link| link.check.verdict.is_refuted()) {
            self.links.truncate(fault + 1);
        }
        self
    }

    /// Two stages that do not fit say nothing against the later side.
    pub(super) fn without_refutations(mut self, architecture: &Architecture) -> Self {
        for Link { before, after, check } in self.links.iter_mut().filter(|link| link.check.verdict.is_refuted()) {
            let reason = format!(
                "this stage does not follow from the {} stage, which may be of another compile, and no wrong element was \
                 found",
                before.stage()
            );
            check.verdict = Verdict::unknown(reason).with_notes(check.verdict.reason().map(String::from));
            check.fingerprint = fingerprint::of_sides([&**before, &**after], architecture);
        }
        self
    }

    pub(super) fn unless_disjoint(mut self) -> Self {
        super::withdraw_unless_joined(&self.conclusion, self.links.iter_mut().map(|link| &mut link.check).collect());
        self
    }
}
