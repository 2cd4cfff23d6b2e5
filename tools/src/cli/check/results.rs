//! What a check prints and writes.

use std::path::Path;

use cgra_tv_core::circuit::Obligation;
use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::fabric::Architecture;
use cgra_tv_core::report;
use itertools::Itertools;

use super::{Finding, Options};
use crate::baseline::Baseline;
use crate::cli::usage::Usage;
use crate::cli::{bridge, file_name, summary, write_whole};
use crate::html::{self, Remarks, Step, Subject};
use crate::{step, terminal, waveform};

pub fn conclude(
    options: &Options,
    architecture: &Architecture,
    mut findings: Vec<Finding>,
    baseline: &Baseline,
    added: serde_json::Map<String, serde_json::Value>,
    remarks: &[Remarks],
) -> Result<u8> {
    for Finding { check, .. } in &mut findings {
        check.accepted = baseline.accepts(check);
        step::keep_reproducer(check, options.reproducer.as_deref())?;
    }
    keep_waveforms(options, &mut findings)?;
    options
        .html
        .iter()
        .try_for_each(|path| write_whole(path, page(options, architecture, &findings, remarks).as_bytes()))?;
    let checks = findings.iter().map(|finding| finding.check.clone()).collect_vec();
    let mut json = report::to_json(&checks);
    added.into_iter().for_each(|(key, value)| json[key] = value);
    options.json.iter().try_for_each(|path| write_whole(path, format!("{json:#}\n").as_bytes()))?;
    options.write_baseline.iter().try_for_each(|path| write_whole(path, Baseline::text_for(&checks).as_bytes()))?;
    for Finding { check, pass, .. } in &findings {
        let (step, accepted) = (
            check.pass.as_ref().or(check.bridge.as_ref()).unwrap_or(&check.stage),
            if check.accepted { "; in the baseline" } else { "" },
        );
        terminal::say(&format!(
            "{:8}{} ({step}, {:.3} s{accepted})",
            check.verdict.to_string(),
            check.name,
            check.seconds
        ));
        summary::print_notes([check]);
        summary::print_failure(check, pass);
    }
    Ok(report::exit_status(&checks))
}

fn keep_waveforms(options: &Options, findings: &mut [Finding]) -> Result<()> {
    let first = options.vcd.clone().or(options.html.as_deref().map(waveform::beside));
    let mut earlier = 0;
    for Finding { check, .. } in findings.iter_mut().filter(|own| first.is_some() || own.check.stage == "rtl") {
        waveform::keep(check, |text| waveform::write(first.as_deref(), earlier, text))?;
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
pub fn emit(folder: &Path, findings: &[Finding], systems: &[(String, String)]) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(|error| Error::in_file(folder, error))?;
    for finding in findings {
        let Some(Obligation { smtlib, btor2 }) = &finding.obligation else { continue };
        let path =
            |extension: &str| folder.join(format!("{}{}.{extension}", file_name(&finding.check.name), finding.suffix));
        write_whole(&path("smt2"), smtlib.as_bytes())?;
        btor2.iter().try_for_each(|text| write_whole(&path("btor2"), text.as_bytes()))?;
    }
    systems.iter().try_for_each(|(name, text)| {
        write_whole(&folder.join(format!("rtl.{}.btor2", file_name(name))), text.as_bytes())
    })
}
