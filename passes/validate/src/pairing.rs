//! Which function of an earlier module is compared with which of a later one, and which need no check.

use std::collections::HashSet;

use cgra_tv_check::Verdict;
use cgra_tv_dialects::{Loss, Stage};
use cgra_tv_explain::report::Check;
use cgra_tv_fabric::Architecture;
use cgra_tv_import::Artefact;
use cgra_tv_ir::error::Result;

use crate::fingerprint;

/// What the later side may call a kernel, apart from its own name.
#[derive(Clone, Copy)]
pub enum Renaming {
    None,
    /// MetaMapper's `<name>_mapped`. Where a file holds both, the plain name is still unmapped.
    Mapped,
    /// The designs `@before` and `@after` are a pair.
    BeforeToAfter,
}

pub struct Pairing<'a> {
    later_names: HashSet<&'a str>,
    renaming: Renaming,
    /// A pass may fit a private function to its callers, so it is checked as a part of them.
    parts_of_callers: HashSet<&'a str>,
}

impl<'a> Pairing<'a> {
    /// `callers` are functions that will all be checked.
    pub fn new(callers: &'a [Artefact], later_names: impl IntoIterator<Item = &'a str>, renaming: Renaming) -> Self {
        let parts_of_callers = Artefact::only_called_by_others(callers).map(|callee| &*callee.name).collect();
        Self { later_names: later_names.into_iter().collect(), renaming, parts_of_callers }
    }

    /// The name on the later side.
    pub fn counterpart(&self, name: &str) -> Option<&'a str> {
        let later = |name: &str| self.later_names.get(name).copied();
        match self.renaming {
            Renaming::Mapped => later(&format!("{name}_mapped")).or(later(name)),
            Renaming::BeforeToAfter if name == "before" => later(name).or(later("after")),
            Renaming::BeforeToAfter | Renaming::None => later(name),
        }
    }

    /// Whether `before` needs no check of its own. `after` is its counterpart, if it has one.
    pub fn exempts(&self, before: &Artefact, after: Option<&Artefact>) -> bool {
        match after {
            Some(after) => after.stage() == Stage::Source && self.parts_of_callers.contains(&*before.name),
            None => before.may_vanish(),
        }
    }
}

/// For a kernel that has no counterpart at `stage`.
pub fn missing(before: &Artefact, stage: Stage, architecture: &Architecture) -> Check {
    let verdict = Verdict::unknown("it is missing afterwards".into());
    Check { fingerprint: fingerprint::of_sides([before], architecture), ..Check::new(&before.name, stage, verdict) }
}

/// A failure for each public global, or the like, that the later module does not keep.
pub fn missing_exports(earlier: &[Artefact], later: &[Artefact]) -> Result<Vec<Check>> {
    let failure = |Loss { name, error }| Ok(Check::new(&name, Stage::Source, Verdict::from_error(error)?));
    Artefact::missing_exports(earlier, later).into_iter().map(failure).collect()
}
