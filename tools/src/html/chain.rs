//! The report of `compile` and `check`: for each kernel or function, its chain of stages.

use cgra_tv_explain::report::Check;
use cgra_tv_fabric::Architecture;
use itertools::Itertools;
use maud::{Markup, html};

use super::{Placed, array, backends, badge, claims, class, duration, failure, notes, sign, tally, worst};
use crate::outcome;

/// A kernel, an application or a function.
#[derive(Default)]
pub struct Subject<'a> {
    pub name: &'a str,
    pub family: claims::Family,
    /// The stage that the first step starts from.
    pub start: String,
    pub checks: Vec<&'a Check>,
    /// The stages that are skipped, or come after the last step.
    pub unchecked: Vec<String>,
    /// Each a value and what it is.
    pub figures: Vec<(String, &'static str)>,
    pub placed: Option<&'a Placed>,
    pub schedule: Option<&'a cgra_tv_check::mapping::Schedule>,
}

/// What a command says of all its checks together.
pub struct Remarks {
    pub heading: &'static str,
    pub lines: Vec<String>,
}

impl Subject<'_> {
    fn failures(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().copied().filter(|check| !check.verdict.is_proved())
    }
}

/// `context` says what was asked.
pub fn report(context: &str, remarks: &[Remarks], subjects: &[Subject], architecture: &Architecture) -> String {
    /// More are folded, apart from those that fail.
    const FEW: usize = 3;
    let checks = subjects.iter().flat_map(|subject| subject.checks.clone()).collect_vec();
    let title = match subjects {
        [only] => only.name.into(),
        few if few.len() <= FEW => few.iter().map(|subject| subject.name).join(", "),
        [first, ..] => format!("{} and {} more", first.name, subjects.len() - 1),
        [] => String::new(),
    };
    let worst_first =
        subjects.iter().sorted_by_key(|own| std::cmp::Reverse(worst(&own.checks).map(|it| it.verdict.status())));
    let body = html! {
        @for Remarks { heading, lines } in remarks.iter().filter(|own| !own.lines.is_empty()) {
            section.remarks { h2 { (heading) } pre { (lines.join("\n")) } }
        }
        @for subject in worst_first {
            @if subjects.len() == 1 {
                (sections(subject, architecture))
            } @else {
                details.subject open[subjects.len() <= FEW || subject.failures().next().is_some()] {
                    summary {
                        (badge(worst(&subject.checks))) " " b { (subject.name) } " "
                        @if let Some((time, _)) = tally(&subject.checks).last() { span.faint { (time) } }
                    }
                    (sections(subject, architecture))
                }
            }
        }
        @if !checks.is_empty() { footer { (claims::IN_GENERAL) } }
    };
    super::page(&title, context, &checks, &tally(&checks), body)
}

/// Of checks that come with no files, as those of a pass do.
pub fn of_pipeline(checks: &[Check], remarks: &[Remarks], architecture: &Architecture) -> String {
    let subject = |(name, checks)| Subject { name, start: "before".into(), checks, ..Subject::default() };
    let subjects = by_name(checks).into_iter().map(subject);
    report("a pipeline of passes", remarks, &subjects.collect_vec(), architecture)
}

/// The checks of each name, with the names in the order in which they first occur.
pub fn by_name(checks: &[Check]) -> Vec<(&str, Vec<&Check>)> {
    let mut groups = checks.iter().into_group_map_by(|check| &*check.name);
    checks.iter().filter_map(|check| groups.remove_entry(&*check.name)).collect()
}

fn sections(subject: &Subject, architecture: &Architecture) -> Markup {
    let marked = subject.failures().filter_map(failure::tile).collect_vec();
    let has_array = subject.placed.is_some() || !marked.is_empty();
    let picture = html! {
        @if has_array || !subject.figures.is_empty() {
            section {
                h2 { "The array" }
                (super::figures(&subject.figures))
                @if has_array { (array::picture(subject.placed, &marked, architecture)) }
            }
        }
    };
    let table = html! { @if !subject.checks.is_empty() { section { h2 { "What each proof says" } (table(subject)) } } };
    html! {
        (chain(subject))
        @for check in subject.failures() { (failure::card(check, &outcome::headline(check))) }
        (picture)
        @if let Some(schedule) = subject.schedule {
            (super::schedule::section(schedule, subject.failures().find_map(|own| own.verdict.wrong_value()).map_or(&[], |own| &own.route)))
        }
        (table)
    }
}

fn title(check: &Check) -> &str {
    check.pass.as_deref().unwrap_or(if check.stage == "source" { "after" } else { &check.stage })
}

fn chain(subject: &Subject) -> Markup {
    html! {
        ol.chain {
            li.start { b { (subject.start) } span { "given" } }
            @for check in &subject.checks {
                li.(class(check)) { b { (title(check)) } span { (sign(check.verdict.status())) " " (duration(check.seconds)) } }
            }
            @for stage in &subject.unchecked { li.unchecked { b { (stage) } span { "not checked" } } }
        }
    }
}

fn table(subject: &Subject) -> Markup {
    html! {
        div.scroll { table.stages {
            thead { tr { th { "Stage" } th { "Verdict" } th { "Claim" } th { "Assumes" } th { "Back ends" } } }
            tbody {
                @for check in &subject.checks {
                    tr {
                        th { (title(check)) }
                        td { (badge(Some(check))) }
                        td { (claims::claim(&check.stage, subject.family)) }
                        td { ul {
                            @for assumed in claims::assumptions(&check.stage, subject.family) { li { (assumed) } }
                            @for note in notes(check) { li.note { (note) } }
                        } }
                        td { (backends(check)) }
                    }
                }
            }
        } }
    }
}
