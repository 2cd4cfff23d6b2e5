//! The undecided checks that a team accepts, so that only new ones fail.
//!
//! An entry accepts one reason at one step. Its fingerprint ties it to the two sides as they were, since an unknown
//! says nothing of the rest of a function, which may go wrong while the reason stays the same.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use cgra_tv_dialects::Stage;
use cgra_tv_explain::report::Check;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use cgra_tv_validate::unchecked;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::terminal;

const VERSION: u32 = 2;
const RENEWAL: &str = "if that is acceptable, write the baseline anew with --write-baseline";

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: Option<u32>,
    #[serde(default)]
    accept: Vec<Entry>,
}

#[derive(Clone, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    function: String,
    /// Where a whole pipeline is checked.
    pass: Option<String>,
    /// Elsewhere: the stage of the later side, or the bridge.
    stage: Option<String>,
    /// Which of the function's checks with this pass or stage it is, counted from 1.
    occurrence: Option<u32>,
    reason: Option<String>,
    fingerprint: Option<String>,
    /// For the reader.
    note: Option<String>,
}

/// Counts the checks of a run, in their order, and so tells one occurrence of a pass from the next.
#[derive(Default)]
pub struct Steps(HashMap<[String; 2], u32>);

impl Steps {
    /// Call it for every check. Gives the entry that would accept it, unless none can or need to.
    pub fn entry(&mut self, check: &Check) -> Option<Entry> {
        let count = self.0.entry([check.name.clone(), check.step().into()]).or_default();
        *count += 1;
        // What was left out has `--skip`.
        (check.is_undecided() && check.stage != unchecked::STAGE).then(|| Entry {
            function: check.name.clone(),
            pass: check.pass.clone(),
            stage: check.pass.is_none().then(|| check.step().into()),
            occurrence: Some(*count),
            reason: Some(without_places(check.verdict.reason().unwrap_or_default())),
            fingerprint: check.fingerprint.clone(),
            note: None,
        })
    }
}

/// A reason may point at a second place, which moves with the file and its lines.
fn without_places(reason: &str) -> String {
    let is_place = |word: &str| {
        let position = word.trim_end_matches([',', ';', ':', ')']).rsplitn(3, ':').collect_vec();
        matches!(position[..], [last, before, ..] if last.parse::<u32>().is_ok() && (before.contains('.') || position.len() == 3))
    };
    reason.split(' ').map(|word| if is_place(word) { "..." } else { word }).join(" ")
}

impl Entry {
    fn is_at_step_of(&self, found: &Self) -> bool {
        self.pass == found.pass
            && (self.stage.is_none() || self.stage == found.stage)
            && (self.occurrence.is_none() || self.occurrence == found.occurrence)
    }

    /// Why it does not accept `found`, which is about the same function.
    fn objection(&self, found: &Self, check: &Check) -> Option<&'static str> {
        if !self.is_at_step_of(found) {
            return Some("at another step");
        } else if self.reason.as_deref().map(without_places) != found.reason {
            return Some("for another reason");
        }
        match (&self.fingerprint, &found.fingerprint) {
            (Some(_), now) if *now != self.fingerprint => Some("as it was before one of its sides changed"),
            // Any other design could take the place of the one that was accepted.
            (None, Some(_)) if check.stage != Stage::Source.to_string() => {
                Some("without the fingerprint of the design")
            }
            _ => None,
        }
    }

    fn describe(&self) -> String {
        let step = self.pass.as_ref().or(self.stage.as_ref()).map(|step| format!(" at {step}"));
        let occurrence = self.occurrence.filter(|&count| count > 1).map(|count| format!(" (occurrence {count})"));
        format!("@{}{}{}", self.function, step.unwrap_or_default(), occurrence.unwrap_or_default())
    }
}

#[derive(Default)]
pub struct Baseline {
    path: PathBuf,
    entries: Vec<Listed>,
    /// The positions in `entries` for each function.
    positions: HashMap<String, Vec<usize>>,
}

struct Listed {
    entry: Entry,
    has_matched: bool,
}

impl Baseline {
    pub fn read(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::default()) };
        let File { version, mut accept } = Text::read(path)?.toml()?;
        for entry in &mut accept {
            entry.function = entry.function.trim_start_matches('@').into();
            match version.unwrap_or(1) {
                // There, a reason may be the user's own words, which writing the file anew must not lose.
                1 => entry.note = entry.note.take().or(entry.reason.clone()),
                _ => _ = entry.occurrence.get_or_insert(1),
            }
        }
        if let Some(version) = version.filter(|version| !(1..=VERSION).contains(version)) {
            return Err(Error::in_file(path, format!("has version {version}, and this program reads up to {VERSION}")));
        }
        let positions = accept.iter().map(|entry| entry.function.clone()).zip(0..).into_group_map();
        let entries = accept.into_iter().map(|entry| Listed { entry, has_matched: false }).collect();
        Ok(Self { path: path.into(), entries, positions })
    }

    fn positions_for(&self, function: &str) -> Vec<usize> {
        self.positions.get(function).cloned().unwrap_or_default()
    }

    /// Marks `check` as accepted if `found`, its entry, is listed. If it nearly is, a note says what differs.
    pub fn apply(&mut self, found: &Entry, check: &mut Check) {
        let mut nearest = None;
        for position in self.positions_for(&found.function) {
            let Listed { entry, has_matched } = &mut self.entries[position];
            match entry.objection(found, check) {
                None => (*has_matched, check.accepted) = (true, true),
                Some(objection) if nearest.is_none() || entry.is_at_step_of(found) => nearest = Some(objection),
                Some(_) => {}
            }
        }
        if let Some(objection) = nearest.filter(|_| !check.accepted) {
            let note = format!("the baseline accepts @{} only {objection}; {RENEWAL}", found.function);
            check.verdict.remarks_mut().notes.push(note);
        }
    }

    /// The entries that accepted nothing, for the function `only` or for all.
    pub fn unmatched(&self, only: Option<&str>) -> Vec<String> {
        let unmatched = self.entries.iter().filter(|listed| !listed.has_matched).map(|listed| &listed.entry);
        unmatched
            .filter(|entry| only.is_none_or(|name| name == entry.function))
            .map(|entry| format!("the entry for {} in {} matches nothing", entry.describe(), self.path.display()))
            .collect()
    }

    pub fn warn_of_unmatched(&self, only: Option<&str>) {
        self.unmatched(only).iter().for_each(|line| terminal::complain(&format!("warning: {line}")));
    }

    /// A file that accepts `found`. It keeps this one's notes, and its entries for the functions other than `only`.
    pub fn renewed(&self, found: &[Entry], only: Option<&str>) -> String {
        let with_note = |found: &Entry| {
            let old = self.positions_for(&found.function).into_iter().map(|position| &self.entries[position].entry);
            let same_step = old.filter(|old| old.is_at_step_of(found) || old.pass.is_none() && old.stage.is_none());
            let note = same_step.filter_map(|old| old.note.clone()).find(|note| Some(note) != found.reason.as_ref());
            Entry { note, ..found.clone() }
        };
        let listed = self.entries.iter().map(|listed| listed.entry.clone());
        let others = listed.filter(|entry| only.is_some_and(|name| name != entry.function));
        // Functions may be checked side by side, in any order.
        let accept = found.iter().map(with_note).chain(others).unique().sorted_by_key(|entry| entry.function.clone());
        toml::to_string(&File { version: Some(VERSION), accept: accept.collect() }).expect("strings in tables")
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_reason_keeps_all_but_its_places() {
        let reason = "memref<4xi8> at /tmp/a/k.mlir:3:14, as in pe.v:7 and x[3:0]";
        assert_eq!(super::without_places(reason), "memref<4xi8> at ... as in ... and x[3:0]");
    }
}
