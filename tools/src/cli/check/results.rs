//! What a check prints and writes.

use cgra_tv_explain::report::{self, Check};
use cgra_tv_ir::error::Result;
use cgra_tv_validate::request::Report;
use serde_json::{Value, json};

use super::{Session, page};
use crate::baseline::{self, Steps};
use crate::cli::{summary, write_whole};
use crate::html::Remarks;
use crate::waveform::{self, Destination};
use crate::{outcome, reproducer, terminal, unchecked};

/// What `triage` adds.
#[derive(Default)]
pub struct Additions {
    /// To the top of the JSON report.
    pub keys: Vec<(&'static str, Value)>,
    /// The lines that describe its classes.
    pub classes: Vec<String>,
}

impl Session<'_> {
    /// Gives the exit status. The verdicts are printed even if a file cannot be written.
    pub fn conclude(mut self, mut report: Report, Additions { keys, classes }: Additions) -> Result<u8> {
        let (options, solving) = (self.options, &self.options.proving.solving);
        let chosen = options.common.kernel.as_deref();
        let entries = self.apply_baseline(&mut report.checks);
        report.checks.iter_mut().for_each(|check| reproducer::keep(check, options.reproducer.as_deref()));
        let remarks =
            [unchecked::remarks(&report.unchecked), Remarks { heading: "Classes of failures", lines: classes }];

        let mut saved = vec![self.keep_waveforms(&mut report.checks), solving.emitting.write(&report.checks)];
        if let Some(path) = &options.html {
            saved.push(write_whole(path, page::of(options, &report, &remarks, &self.architecture).as_bytes()));
        }
        if let Some(path) = &options.json {
            saved.push(write_whole(path, format!("{:#}\n", self.json(&report, keys)).as_bytes()));
        }
        if let Some(path) = &options.write_baseline {
            saved.push(write_whole(path, self.baseline.renewed(&entries, chosen).as_bytes()));
        }

        report.checks.iter().for_each(print);
        remarks.iter().flat_map(|own| &own.lines).for_each(|line| terminal::say(line));
        self.baseline.warn_of_unmatched(chosen);
        solving.granting.warn_of_unused(&report.unchecked);
        outcome::despite(report::exit_status(&report.checks), saved.into_iter().collect())
    }

    /// Marks the checks that the baseline accepts. Gives the entries that would accept all that are undecided.
    fn apply_baseline(&mut self, checks: &mut [Check]) -> Vec<baseline::Entry> {
        let (mut steps, mut entries) = (Steps::default(), Vec::new());
        for check in checks {
            if let Some(entry) = steps.entry(check) {
                self.baseline.apply(&entry, check);
                entries.push(entry);
            }
        }
        entries
    }

    fn keep_waveforms(&self, checks: &mut [Check]) -> Result<()> {
        let beside_page = self.options.html.as_deref().map(Destination::BesidePage);
        let asked = self.options.vcd.as_deref().map(Destination::File).or(beside_page);
        let mut earlier = 0;
        for check in checks.iter_mut().filter(|check| asked.is_some() || check.stage == "rtl") {
            waveform::keep(check, |text| waveform::write(asked.unwrap_or(Destination::Temporary), earlier, text))?;
            earlier += usize::from(check.saved.vcd.is_some());
        }
        Ok(())
    }

    fn json(&self, report: &Report, further_keys: Vec<(&str, Value)>) -> Value {
        let mut json = report::to_json(&report.checks);
        further_keys.into_iter().for_each(|(key, value)| json[key] = value);
        // The report of a build folder has this key even if it is empty.
        if self.build.is_some() {
            json["unchecked"] = json!([]);
        }
        unchecked::add_scope(&mut json, &self.assumptions.list(), &report.unchecked);
        if self.options.baseline.is_some() {
            json["unmatched_baseline_entries"] = self.baseline.unmatched(self.options.common.kernel.as_deref()).into();
        }
        json
    }
}

fn print(check: &Check) {
    summary::print_verdict(check);
    summary::print_grants([check]);
    summary::print_notes([check]);
    summary::print_failure(check);
}
