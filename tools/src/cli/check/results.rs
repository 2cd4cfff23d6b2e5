//! What a check prints and writes.

use std::path::Path;

use cgra_tv_check::streams::Obligation;
use cgra_tv_explain::report;
use cgra_tv_fabric::Architecture;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_validate::Validator;
use itertools::Itertools;
use serde_json::{Map, Value};

use super::{Finding, Findings, Options};
use crate::baseline::{self, Baseline, Steps};
use crate::cli::usage::Usage;
use crate::cli::{Comment, bridge, file_name, summary, write_sealed, write_whole};
use crate::html::{self, Remarks, Step, Subject};
use crate::waveform::{self, Destination};
use crate::{outcome, step, terminal, unchecked};

/// What `triage` adds.
pub struct Additions {
    pub report: Map<String, Value>,
    pub classes: Vec<String>,
}

/// The verdicts are printed even if a file cannot be written.
pub fn conclude(
    options: &Options,
    validator: Validator,
    found: Findings,
    mut baseline: Baseline,
    additions: Additions,
) -> Result<u8> {
    let Findings { mut findings, unchecked, systems } = found;
    let chosen = options.common.kernel.as_deref();
    let entries = apply(&mut baseline, &mut findings);
    let mut saved: Vec<Result<()>> = Vec::new();
    for Finding { check, .. } in &mut findings {
        step::keep_reproducer(check, options.reproducer.as_deref());
    }
    saved.push(keep_waveforms(options, &mut findings));
    if let Some(folder) = &options.emit {
        saved.push(systems.unwrap_or(Ok(Vec::new())).and_then(|systems| emit(folder, &findings, &systems)));
    }
    let remarks =
        [unchecked::remarks(&unchecked), Remarks { heading: "Classes of failures", lines: additions.classes }];
    if let Some(path) = &options.html {
        saved.push(write_whole(path, page(options, validator.architecture, &findings, &remarks).as_bytes()));
    }
    let checks = findings.iter().map(|finding| finding.check.clone()).collect_vec();
    if let Some(path) = &options.json {
        let mut json = report::to_json(&checks);
        additions.report.into_iter().for_each(|(key, value)| json[key] = value);
        unchecked::add_scope(&mut json, &validator.assumptions.list(), &unchecked);
        if options.baseline.is_some() {
            json["unmatched_baseline_entries"] = baseline.unmatched(chosen).into();
        }
        saved.push(write_whole(path, format!("{json:#}\n").as_bytes()));
    }
    if let Some(path) = &options.write_baseline {
        saved.push(write_whole(path, baseline.renewed(&entries, chosen).as_bytes()));
    }

    findings.iter().for_each(print);
    remarks.iter().flat_map(|own| &own.lines).for_each(|line| terminal::say(line));
    baseline.warn_of_unmatched(chosen);
    options.proving.solving.granting.warn_of_unused(&unchecked);
    outcome::despite(report::exit_status(&checks), saved.into_iter().collect())
}

/// Marks the findings that `baseline` accepts. Gives the entries that would accept all that are undecided.
fn apply(baseline: &mut Baseline, findings: &mut [Finding]) -> Vec<baseline::Entry> {
    let (mut steps, mut entries) = (Steps::default(), Vec::new());
    for Finding { check, fingerprint, .. } in findings {
        if let Some(entry) = steps.entry(check, fingerprint.take()) {
            baseline.apply(&entry, check);
            entries.push(entry);
        }
    }
    entries
}

fn print(Finding { check, pass, .. }: &Finding) {
    let step = check.pass.as_ref().or(check.bridge.as_ref()).unwrap_or(&check.stage);
    let accepted = if check.accepted { "; in the baseline" } else { "" };
    terminal::say(&format!(
        "{:8}{} ({step}, {:.3} s{accepted})",
        check.verdict.status().to_string(),
        check.name,
        check.seconds
    ));
    summary::print_grants([check]);
    summary::print_notes([check]);
    summary::print_failure(check, pass);
}

fn keep_waveforms(options: &Options, findings: &mut [Finding]) -> Result<()> {
    let asked = options.vcd.as_deref().map(Destination::File).or(options.html.as_deref().map(Destination::BesidePage));
    let mut earlier = 0;
    for Finding { check, .. } in findings.iter_mut().filter(|own| asked.is_some() || own.check.stage == "rtl") {
        waveform::keep(check, |text| waveform::write(asked.unwrap_or(Destination::Temporary), earlier, text))?;
        earlier += usize::from(check.vcd.is_some());
    }
    Ok(())
}

fn page(options: &Options, architecture: &Architecture, findings: &[Finding], remarks: &[Remarks]) -> String {
    if bridge::is_bridge(&options.before) {
        return html::dashboard(&findings.iter().map(|finding| finding.check.clone()).collect_vec());
    }
    let groups = findings.iter().into_group_map_by(|finding| &finding.check.name);
    let subjects = findings.iter().unique_by(|first| &first.check.name).map(|Finding { check, setting, .. }| Subject {
        name: &check.name,
        family: setting.family,
        start: setting.start.filter(|_| check.stage != "source").map_or("before".into(), |stage| stage.to_string()),
        steps: groups[&check.name].iter().map(|Finding { check, pass, .. }| Step { check, pass }).collect(),
        unchecked: setting.unchecked.clone(),
        figures: setting
            .placed
            .iter()
            .flat_map(|own| Usage::default().after(&own.design, architecture).figures())
            .collect(),
        placed: setting.placed.as_ref(),
    });
    let files = [&options.before].into_iter().chain(&options.after).map(|path| path.display()).join(" ");
    html::report(&format!("check {files}"), remarks, &subjects.collect_vec(), architecture)
}

/// `systems` are the tiles of the Verilog, by name.
fn emit(folder: &Path, findings: &[Finding], systems: &[(String, String)]) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(|error| Error::in_file(folder, error))?;
    for finding in findings {
        let Some(Obligation { smtlib, btor2 }) = &finding.obligation else { continue };
        let path =
            |extension: &str| folder.join(format!("{}{}.{extension}", file_name(&finding.check.name), finding.suffix));
        write_sealed(&path("smt2"), smtlib, Comment::Semicolon)?;
        btor2.iter().try_for_each(|text| write_sealed(&path("btor2"), text, Comment::Semicolon))?;
    }
    if systems.is_empty() && findings.iter().all(|finding| finding.obligation.is_none()) {
        terminal::complain(
            "warning: --emit wrote nothing, since these checks have no obligation that can be written out",
        );
    }
    systems.iter().try_for_each(|(name, text)| {
        write_sealed(&folder.join(format!("rtl.{}.btor2", file_name(name))), text, Comment::Semicolon)
    })
}
