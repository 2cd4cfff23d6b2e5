//! A check that is not proved: why, on which input, and where the sides part.

use cgra_tv_check::evidence::{Observation, Parting};
use cgra_tv_explain::report::Check;
use cgra_tv_ir::tile::Tile;
use maud::{Markup, html};

use super::{backends, badge, class, graph};

fn parting(check: &Check) -> Option<&Parting> {
    check.verdict.counterexample()?.parting.as_ref()
}

/// The tile of the first signal that differs.
pub fn tile(check: &Check) -> Option<Tile> {
    let of_parting = parting(check).and_then(|parting| parting.after.tile.or_else(|| parting.before.as_ref()?.tile));
    of_parting.or(check.verdict.element().and_then(|incident| incident.tile))
}

pub fn card(check: &Check, headline: &str) -> Markup {
    let signal = check.verdict.element().and_then(|incident| incident.module.as_ref().zip(incident.signal.as_ref()));
    html! {
        section.failure.(class(check)) {
            h2 { (badge(Some(check))) " " (headline) }
            @if let Some(place) = check.verdict.place() { pre.place { (crate::cli::pointer(place)) } }
            @if let Some(explanation) = check.explanation() { p.explanation { (explanation) } }
            dl.facts {
                @for (heading, text) in check.facts().into_iter().chain(check.commands()) { dt { (heading) } dd { (text) } }
                @if let Some((module, signal)) = signal { dt { "signal" } dd { (signal) " in module " (module) } }
                @if check.verdict.remarks().backends.len() > 1 { dt { "back ends" } dd { (backends(check)) } }
            }
            @if let Some(graphs) = check.verdict.refutation().and_then(|refutation| refutation.graphs.as_ref()) {
                div.sides {
                    @for (side, vertices) in graphs.0.iter().enumerate() {
                        figure {
                            figcaption { (if check.bridge.is_some() { ["Oracle", "Implementation"] } else { ["Before", "After"] }[side]) }
                            (graph::picture(vertices, first_difference(check, side, vertices)))
                        }
                    }
                }
                p.legend {
                    span.key.first {} "the first signal that differs"
                    span.key.stray {} "has no equal on the other side"
                    span.key.plain {} "the other signals that the result depends on"
                }
            }
        }
    }
}

/// The vertex that the check names, or failing that the earliest one of the later side that is astray.
fn first_difference(check: &Check, side: usize, vertices: &[cgra_tv_check::graph::Vertex]) -> Option<usize> {
    let named = |signal: &str, cycle: Option<u32>| {
        let namesakes =
            vertices.iter().enumerate().filter(|(_, own)| own.probe.label.text == signal || own.probe.name == signal);
        namesakes.min_by_key(|(_, own)| (own.probe.cycle != cycle.map(i128::from), !own.diverges)).map(|(at, _)| at)
    };
    let observed = |Observation { signal, cycle, .. }: &Observation| named(signal, Some(*cycle));
    match (parting(check), side) {
        (Some(parting), 0) => parting.before.as_ref().and_then(observed),
        (None, 0) => None,
        (parting, _) => parting
            .and_then(|parting| observed(&parting.after))
            .or_else(|| named(check.verdict.element()?.unit.as_ref()?, None))
            .or_else(|| vertices.iter().position(|vertex| vertex.diverges)),
    }
}
