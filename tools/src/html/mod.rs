//! Reports as one HTML file, with no script and nothing to fetch. `maud` escapes all text that is not markup.

mod array;
mod chain;
mod claims;
mod dashboard;
mod failure;
mod graph;
mod layout;
pub mod misfit;
mod schedule;
mod waits;

use cgra_tv_check::Status;
use cgra_tv_explain::report::Check;
use maud::{DOCTYPE, Markup, PreEscaped, html};

pub use array::Placed;
pub use chain::{Remarks, Subject, by_name, of_pipeline, report};
pub use claims::Family;
pub use dashboard::dashboard;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

/// `figures` are each a value and what it is.
fn page(title: &str, context: &str, checks: &[&Check], figures: &[(String, &str)], body: Markup) -> String {
    let worst = worst(checks);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { (worst.map_or("not validated", word)) ": " (title) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header class=(worst.map_or("unchecked", class)) {
                    p.context { "cgra-tv " (env!("CARGO_PKG_VERSION")) " · " (context) }
                    h1 { (badge(worst)) " " (title) }
                    (self::figures(figures))
                }
                main { (body) }
            }
        }
    };
    page.into_string() + "\n"
}

fn figures(figures: &[(String, &str)]) -> Markup {
    html! { dl.figures { @for (value, what) in figures { div { dt { (what) } dd { (value) } } } } }
}

/// How the checks came out, and the time that they took.
fn tally(checks: &[&Check]) -> Vec<(String, &'static str)> {
    let outcomes = ["proved", "refuted", "bounded", "unknown", "disputed"].into_iter().filter_map(|outcome| {
        let count = checks.iter().filter(|check| word(check) == outcome).count();
        (count > 0).then(|| (format!("{count} of {}", checks.len()), outcome))
    });
    let time = (!checks.is_empty()).then(|| (duration(checks.iter().map(|check| check.seconds).sum()), "checking"));
    outcomes.chain(time).collect()
}

fn worst<'a>(checks: &[&'a Check]) -> Option<&'a Check> {
    checks.iter().copied().max_by_key(|check| (check.verdict.is_disputed(), check.verdict.status()))
}

fn word(check: &Check) -> &'static str {
    if check.verdict.is_disputed() { "disputed" } else { name(check.verdict.status()) }
}

fn class(check: &Check) -> &'static str {
    if check.verdict.is_disputed() { "refuted" } else { name(check.verdict.status()) }
}

fn name(verdict: Status) -> &'static str {
    ["proved", "bounded", "unknown", "refuted"][verdict as usize]
}

/// So that no verdict is told by its colour alone.
fn sign(verdict: Status) -> char {
    ['✓', '≤', '?', '✗'][verdict as usize]
}

fn badge(check: Option<&Check>) -> Markup {
    match check {
        Some(check) => html! { span.badge.(class(check)) { (sign(check.verdict.status())) " " (word(check)) } },
        None => html! { span.badge.unchecked { "not validated" } },
    }
}

fn duration(seconds: f64) -> String {
    match seconds * 1000.0 {
        milliseconds @ ..9.95 => format!("{milliseconds:.1} ms"),
        milliseconds @ ..999.5 => format!("{milliseconds:.0} ms"),
        _ => format!("{seconds:.2} s"),
    }
}

/// What each back end made of a check.
fn backends(check: &Check) -> Markup {
    html! {
        ul.backends {
            @for own in &check.verdict.remarks().backends {
                li {
                    span.sign.(name(own.verdict)) { (sign(own.verdict)) } " " code { (own.name) } " "
                    span.faint { (duration(own.seconds)) ", " (crate::outcome::questions(own.questions)) }
                }
            }
        }
    }
}

/// What a verdict relies on, beyond what all do.
fn notes(check: &Check) -> impl Iterator<Item = String> {
    let waivers = check.verdict.remarks().waivers.iter().map(|formula| format!("nothing is asked where {formula}"));
    let latencies = crate::outcome::latencies(check).map(|listed| format!("inferred latency: {listed}"));
    let accepted = check.accepted.then(|| "the baseline accepts that this is not decided".into());
    let granted = check.assumptions.iter().map(|assumption| format!("granted by --assume: {assumption}"));
    granted.chain(waivers).chain(latencies).chain(accepted).chain(check.notes().iter().cloned())
}

/// At most `length` characters of `text`, for where a picture has room for no more.
fn clipped(text: &str, length: usize) -> String {
    match text.chars().count() <= length {
        true => text.into(),
        false => text.chars().take(length - 1).chain(['…']).collect(),
    }
}
