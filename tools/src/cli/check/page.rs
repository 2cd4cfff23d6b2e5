//! The page of `check --html`.

use cgra_tv_dialects::Stage;
use cgra_tv_explain::report::Check;
use cgra_tv_fabric::Architecture;
use cgra_tv_import::Body;
use cgra_tv_validate::chain;
use cgra_tv_validate::request::{Report, Side, Subject};
use itertools::Itertools;

use super::Options;
use crate::cli::bridge;
use crate::cli::usage::Usage;
use crate::html::{self, Family, Placed, Remarks};

pub fn of(options: &Options, report: &Report, remarks: &[Remarks], architecture: &Architecture) -> String {
    if bridge::is_bridge(&options.before) {
        return html::dashboard(&report.checks);
    }
    let groups = html::by_name(&report.checks);
    let pictures = groups.iter().map(|(name, _)| placed(report.subjects.get(*name)?, architecture)).collect_vec();
    let subjects = groups.into_iter().zip(&pictures).map(|((name, checks), placed)| html::Subject {
        figures: placed.iter().flat_map(|own| Usage::default().after(&own.design, architecture).figures()).collect(),
        placed: placed.as_ref(),
        ..chain_of(name, checks, report.subjects.get(name))
    });
    let files = [&options.before].into_iter().chain(&options.after).map(|path| path.display()).join(" ");
    html::report(&format!("check {files}"), remarks, &subjects.collect_vec(), architecture)
}

fn chain_of<'a>(name: &'a str, checks: Vec<&'a Check>, subject: Option<&'a Subject>) -> html::Subject<'a> {
    let mut shown = html::Subject { name, start: "before".into(), checks, ..html::Subject::default() };
    match subject {
        Some(Subject::Pair { before, unchecked_stages, .. }) => {
            if shown.checks[0].stage != Stage::Source.to_string() {
                shown.start = before.artefact.stage().to_string();
            }
            shown.family = Family::of(before.artefact.is_application());
            shown.unchecked = unchecked_stages.iter().map(Stage::to_string).collect();
        }
        Some(Subject::Aha) => shown.family = Family::Aha,
        Some(Subject::Mapping(schedule)) => shown.schedule = schedule.as_ref(),
        None => {}
    }
    shown
}

/// What to draw: the later side if it has tiles, or else the stage that a bitstream was made from.
fn placed(subject: &Subject, architecture: &Architecture) -> Option<Placed> {
    let Subject::Pair { before, after, .. } = subject else { return None };
    with_tiles(after).or_else(|| with_tiles(before)).or_else(|| with_tiles(&retimed_beside(after, architecture)?))
}

fn with_tiles(side: &Side) -> Option<Placed> {
    let Body::Design(design) = &side.artefact.body else { return None };
    design.stage.is_placed().then(|| Placed { design: design.clone(), file: side.file.display().to_string() })
}

fn retimed_beside(Side { artefact, file }: &Side, architecture: &Architecture) -> Option<Side> {
    if artefact.stage() != Stage::Bitstream {
        return None;
    }
    let retimed = chain::stored_beside(file, &artefact.name, Stage::Retimed, architecture).ok()??;
    Some(Side { artefact: retimed.into(), file: file.with_file_name("retimed.mlir") })
}
