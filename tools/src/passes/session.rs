//! What the passes of one process share, and what they write and print of their checks.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock};

use cgra_tv_check::Status;
use cgra_tv_dialects::ir::Op;
use cgra_tv_dialects::mlir::opt::Target;
use cgra_tv_explain::report::{self, Check};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::text::Text;
use cgra_tv_validate::unchecked::Unchecked;
use itertools::Itertools;

use super::options::{Defaults, Settings};
use crate::baseline::{Baseline, Entry, Steps};
use crate::waveform::{self, Destination};
use crate::{cli, html, outcome, reproducer, terminal, unchecked};

/// The passes are registered before any command line is read.
#[derive(Default)]
pub struct Session {
    /// In `cgra-opt`, with the file that it parsed.
    pub command: OnceLock<(Defaults, Text)>,
    /// By the operation that they are copies of.
    pub(super) snapshots: Mutex<HashMap<usize, Op>>,
    pub(super) pipeline: Mutex<Pipeline>,
    records: Mutex<Records>,
    pub failures: Mutex<Failures>,
}

/// Why passes have failed, for the exit status.
#[derive(Clone, Copy, Default)]
pub struct Failures {
    pub worst: Option<Status>,
    pub has_bad_input: bool,
}

impl Failures {
    pub fn add(&mut self, status: Status) {
        self.worst = self.worst.max(Some(status));
    }
}

pub static SESSION: LazyLock<Session> = LazyLock::new(Session::default);

pub fn held<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Our passes in the pipeline that runs. MLIR initialises them all, in their order, before it runs the first.
#[derive(Default)]
pub(super) struct Pipeline {
    /// The `tv-snapshot`s that no validator follows.
    pub open_snapshots: usize,
    /// The passes that prove something, and that `--skip` has not switched off so far.
    pub validators: usize,
    steps: Steps,
}

#[derive(Default)]
struct Records {
    /// Each file holds all that was sent to it so far.
    reports: HashMap<PathBuf, Report>,
    /// Each is read once, so that it can be written anew in its place. A validator without one has `None`.
    baselines: BTreeMap<Option<PathBuf>, Baseline>,
    /// For each baseline that is to be written.
    entries: HashMap<PathBuf, Vec<Entry>>,
    skips_given: Vec<String>,
    skips_used: HashSet<String>,
    /// The notes that have been printed, since each is printed once.
    notes: HashSet<String>,
}

#[derive(Default)]
struct Report {
    checks: Vec<Check>,
    unchecked: Vec<Unchecked>,
}

impl Session {
    /// Call it before a validator does anything else.
    pub(super) fn admit(&self, settings: &Settings) -> Result<()> {
        let mut records = held(&self.records);
        records.skips_given.extend(settings.skip_items.iter().cloned());
        records.skips_given = records.skips_given.drain(..).unique().collect();
        if !records.baselines.contains_key(&settings.baseline) {
            records.baselines.insert(settings.baseline.clone(), Baseline::read(settings.baseline.as_deref())?);
        }
        Ok(())
    }

    pub fn has_validated(&self) -> bool {
        !held(&self.records).baselines.is_empty()
    }

    /// Reports the checks. Gives the worst verdict that is not accepted.
    pub(super) fn conclude(&self, target: &Target, settings: &Settings, mut checks: Vec<Check>) -> Result<Status> {
        let (mut records, mut worst) = (held(&self.records), Status::Proved);
        for check in &mut checks {
            if let Some(entry) = held(&self.pipeline).steps.entry(check) {
                records.apply_baseline(settings, entry, check);
            }
            reproducer::keep(check, settings.reproducer.as_deref());
            if check.verdict.is_proved() {
                records.print_scope(check, settings);
            } else if check.accepted {
                terminal::complain(&format!("warning: {}", failure_with_notes(check)));
            } else {
                target.emit_error(&check.verdict.place().cloned().unwrap_or_default(), &failure_with_notes(check));
                worst = worst.max(check.verdict.status());
            }
        }
        if worst != Status::Proved {
            held(&self.failures).add(worst);
            // Another function, or a later pass, may yet use it.
            let unused = settings.validator().explaining.waivers.unused();
            unused.for_each(|unused| terminal::complain(&format!("warning: {unused}")));
        }
        outcome::despite(worst.exit_status(), records.write_reports(settings, &checks, None)).map(|_| worst)
    }

    pub(super) fn skip(&self, settings: &Settings, skipped: &Unchecked) -> Result<()> {
        let mut records = held(&self.records);
        records.skips_used.insert(skipped.stage.clone());
        records.note(skipped.to_string());
        records.write_reports(settings, &[], Some(skipped))
    }

    pub(super) fn write_baseline(&self, settings: &Settings) -> Result<()> {
        let Some(path) = &settings.write_baseline else { return Ok(()) };
        let Records { baselines, entries, .. } = &mut *held(&self.records);
        let text = baselines
            .entry(settings.baseline.clone())
            .or_default()
            .renewed(entries.entry(path.clone()).or_default(), None);
        cli::write_whole(path, text.as_bytes())
    }

    /// When the last of our passes is destroyed. `cgra-opt` may have further parts of a file to come.
    pub(super) fn end_pipeline(&self) {
        *held(&self.pipeline) = Pipeline::default();
        if self.command.get().is_none() {
            self.warn_of_unused();
        }
    }

    /// Of the skips and the baselines' entries.
    pub fn warn_of_unused(&self) {
        let mut records = held(&self.records);
        let mut given = std::mem::take(&mut records.skips_given);
        given.extend(self.command.get().iter().flat_map(|(defaults, _)| defaults.skip.clone()));
        unchecked::warn_of_unused(&given, records.skips_used.iter().map(String::as_str));
        std::mem::take(&mut records.baselines).values().for_each(|baseline| baseline.warn_of_unmatched(None));
    }
}

fn failure_with_notes(check: &Check) -> String {
    let notes = check.notes().iter().map(|note| format!("\n  note    {}", terminal::one_line(note)));
    outcome::failure(check, None) + &notes.collect::<String>()
}

impl Records {
    fn note(&mut self, note: String) {
        if self.notes.insert(note.clone()) {
            terminal::complain(&format!("note: {}", terminal::one_line(&note)));
        }
    }

    /// Marks `check`, whose entry is `entry`, as accepted if the options say so.
    fn apply_baseline(&mut self, settings: &Settings, entry: Entry, check: &mut Check) {
        check.accepted = settings.allows_unknown;
        self.baselines.entry(settings.baseline.clone()).or_default().apply(&entry, check);
        if let Some(path) = &settings.write_baseline {
            self.entries.entry(path.clone()).or_default().push(entry);
        }
    }

    /// A proof prints nothing but what narrows it.
    fn print_scope(&mut self, check: &Check, settings: &Settings) {
        if !check.assumptions.is_empty() {
            self.note(format!("the proofs assume {}", check.assumptions.join(", ")));
        }
        for formula in &check.verdict.remarks().waivers {
            self.note(format!("@{} is proved outside the waiver {formula}", check.name));
        }
        // What an approximation costs must be seen. The other notes are for the report.
        for note in check.notes().iter().filter(|_| settings.approximate) {
            self.note(format!("@{}: {note}", check.name));
        }
    }

    fn report(&mut self, path: &Path, skipped: Option<&Unchecked>) -> &mut Report {
        let report = self.reports.entry(path.into()).or_default();
        report.unchecked.extend(skipped.filter(|&skipped| !report.unchecked.contains(skipped)).cloned());
        report
    }

    fn write_reports(&mut self, settings: &Settings, new: &[Check], skipped: Option<&Unchecked>) -> Result<()> {
        if let Some(path) = &settings.report {
            let Report { checks, unchecked } = self.report(path, skipped);
            checks.extend_from_slice(new);
            let mut json = report::to_json(checks);
            let assumptions = checks.iter().flat_map(|check| &check.assumptions).unique().cloned().collect_vec();
            unchecked::add_scope(&mut json, &assumptions, unchecked);
            cli::write_whole(path, format!("{json:#}\n").as_bytes())?;
        }
        if let Some(path) = &settings.html {
            let Report { checks, unchecked } = self.report(path, skipped);
            for mut check in new.iter().cloned() {
                let earlier = || checks.iter().filter(|check| check.saved.vcd.is_some()).count();
                waveform::keep(&mut check, |text| waveform::write(Destination::BesidePage(path), earlier(), text))?;
                checks.push(check);
            }
            let page = html::of_pipeline(checks, &[unchecked::remarks(unchecked)], &settings.architecture);
            cli::write_whole(path, page.as_bytes())?;
        }
        Ok(())
    }
}
