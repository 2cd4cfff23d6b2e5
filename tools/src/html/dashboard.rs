//! The dashboard of `bridge`: bridges by instructions by back ends.

use std::collections::BTreeSet;

use cgra_tv_check::{BackendResult, Status};
use cgra_tv_explain::report::Check;
use itertools::Itertools;
use maud::{Markup, html};

use super::{badge, class, duration, failure, name, notes, sign, tally, worst};
use crate::outcome;

/// A check, and its position among all.
type Entry<'a> = (usize, &'a Check);

struct Bridge<'a> {
    name: &'a str,
    entries: Vec<Entry<'a>>,
}

impl Bridge<'_> {
    fn checks(&self) -> Vec<&Check> {
        self.entries.iter().map(|entry| entry.1).collect()
    }

    fn instructions(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| entry.1.name.as_str())
    }
}

fn bridge_of(check: &Check) -> &str {
    check.bridge.as_deref().unwrap_or_default()
}

pub fn dashboard(checks: &[Check]) -> String {
    let bridge =
        |name| Bridge { name, entries: checks.iter().enumerate().filter(|own| bridge_of(own.1) == name).collect() };
    let bridges = checks.iter().map(bridge_of).unique().map(bridge).collect_vec();
    let backends = checks
        .iter()
        .flat_map(|check| &check.verdict.remarks().backends)
        .map(|own| own.name.as_str())
        .unique()
        .collect_vec();
    let all = checks.iter().collect_vec();
    let mut figures = tally(&all);
    figures.push((
        format!("{} of {}", all.iter().filter(|check| is_cross_checked(check)).count(), all.len()),
        "cross-checked",
    ));
    let body = html! {
        section { h2 { "Bridges" } (overview(&bridges, &backends)) }
        section {
            h2 { "Instructions" }
            p.faint { "Each cell has a mark for each back end, in this order: " code { (backends.join(", ")) } ". A hollow mark had no question to answer: the two sides were one term as they were built." }
            div.matrices { @for family in families(&bridges) { (matrix(&family)) } }
        }
        @for (at, check) in checks.iter().enumerate().filter(|own| !own.1.verdict.is_proved()) {
            div id={ "check-" (at) } { (failure::card(check, &format!("{} on {}", check.name, bridge_of(check)))) }
        }
    };
    let title = if let [only] = &bridges[..] { only.name.into() } else { format!("{} bridges", bridges.len()) };
    super::page(&title, "bridge", &all, &figures, body)
}

fn is_cross_checked(check: &Check) -> bool {
    let is_decided = matches!(check.verdict.status(), Status::Proved | Status::Refuted);
    is_decided
        && check.verdict.remarks().backends.iter().filter(|own| own.verdict == check.verdict.status()).count() > 1
}

fn overview(bridges: &[Bridge], backends: &[&str]) -> Markup {
    let total = |bridge: &Bridge, backend: &str| {
        let own = bridge
            .entries
            .iter()
            .flat_map(|entry| &entry.1.verdict.remarks().backends)
            .filter(|own| own.name == backend);
        duration(own.map(|own| own.seconds).sum())
    };
    html! {
        div.scroll { table.stages {
            thead { tr {
                th { "Bridge" } th { "Verdict" } th.number { "Proved" }
                @for backend in backends { th.number { code { (backend) } } }
                th { "Assumes" }
            } }
            tbody {
                @for bridge in bridges {
                    @let checks = bridge.checks();
                    tr {
                        th { (bridge.name) }
                        td { (badge(worst(&checks))) }
                        td.number { (checks.iter().filter(|check| check.verdict.is_proved()).count()) " of " (checks.len()) }
                        @for backend in backends { td.number { (total(bridge, backend)) } }
                        td { (assumptions(&checks)) }
                    }
                }
            }
        } }
    }
}

/// Each note once, with its instructions unless all have it.
fn assumptions(checks: &[&Check]) -> Markup {
    const FEW: usize = 3;
    let all = checks.iter().flat_map(|check| notes(check).map(|note| (note, check.name.as_str()))).collect_vec();
    let items = all.iter().map(|own| &own.0).unique().map(|note| {
        let names = all.iter().filter(|own| own.0 == *note).map(|own| own.1).collect_vec();
        html! { li { (note) @if names.len() < checks.len() { " " span.faint { "(" (names.join(", ")) ")" } } } }
    });
    let items = items.collect_vec();
    let (first, rest) = items.split_at(items.len().min(FEW));
    html! {
        ul { @for item in first { (item) } }
        @if !rest.is_empty() { details { summary.faint { (rest.len()) " more" } ul { @for item in rest { (item) } } } }
    }
}

/// Bridges that share instructions share a table. One table for all would be mostly empty.
fn families<'a>(bridges: &'a [Bridge]) -> Vec<Vec<&'a Bridge<'a>>> {
    let mut families: Vec<Vec<&Bridge>> = Vec::new();
    for bridge in bridges {
        let own: BTreeSet<&str> = bridge.instructions().collect();
        let is_akin = |family: &&mut Vec<&Bridge>| {
            let theirs: BTreeSet<&str> = family.iter().flat_map(|other| other.instructions()).collect();
            2 * own.intersection(&theirs).count() >= own.len().min(theirs.len())
        };
        match families.iter_mut().find(is_akin) {
            Some(family) => family.push(bridge),
            None => families.push(vec![bridge]),
        }
    }
    families
}

fn matrix(family: &[&Bridge]) -> Markup {
    html! {
        div.scroll { table.matrix {
            thead { tr { td {} @for bridge in family { th { (bridge.name) } } } }
            tbody {
                @for instruction in family.iter().flat_map(|bridge| bridge.instructions()).unique() {
                    tr {
                        th { (instruction) }
                        @for bridge in family {
                            td { @for &entry in bridge.entries.iter().filter(|entry| entry.1.name == instruction) { (cell(entry)) } }
                        }
                    }
                }
            }
        } }
    }
}

fn cell((at, check): Entry) -> Markup {
    let line = |own: &BackendResult| {
        format!("{}: {}, {}, {}", own.name, own.verdict, duration(own.seconds), outcome::questions(own.questions))
    };
    let link = (!check.verdict.is_proved()).then(|| format!("#check-{at}"));
    html! {
        a.cell.(class(check)) href=[link] title=(check.verdict.remarks().backends.iter().map(line).join("\n")) {
            @for own in &check.verdict.remarks().backends { span.mark.(name(own.verdict)).hollow[own.questions == 0] { (sign(own.verdict)) } }
            @if check.verdict.remarks().backends.is_empty() { span.mark.hollow { (sign(check.verdict.status())) } }
            span.time { (duration(check.seconds)) }
        }
    }
}
