//! A check that is not proved: why, on which input, and where the sides diverge.

use cgra_tv_check::evidence::Observation;
use cgra_tv_check::graph::{Graphs, Vertex};
use cgra_tv_explain::report::Check;
use cgra_tv_ir::tile::Tile;
use maud::{Markup, html};

use super::{backends, badge, class, graph, waits};
use crate::cli;

/// The first signal that differs, as the earlier and the later side have it.
fn divergence(check: &Check) -> [Option<&Observation>; 2] {
    let found = check.verdict.counterexample().and_then(|example| example.divergence.as_ref());
    [found.and_then(|found| found.before.as_ref()), found.map(|found| &found.after)]
}

/// The tile of the first signal that differs.
pub fn tile(check: &Check) -> Option<Tile> {
    let [before, after] = divergence(check).map(|signal| signal?.tile);
    after.or(before).or_else(|| check.verdict.element()?.tile)
}

pub fn card(check: &Check, headline: &str) -> Markup {
    let signal = check.verdict.element().and_then(|element| element.module.as_ref().zip(element.signal.as_ref()));
    let graphs = check.verdict.refutation().and_then(|refutation| refutation.graphs.as_ref());
    html! {
        section.failure.(class(check)) {
            h2 { (badge(Some(check))) " " (headline) }
            @if let Some(place) = check.verdict.place() { pre.place { (cli::pointer(place)) } }
            @if let Some(explanation) = check.explanation() { p.explanation { (explanation) } }
            dl.facts {
                @for (heading, text) in check.facts().into_iter().chain(check.commands()) { dt { (heading) } dd { (text) } }
                @if let Some((module, signal)) = signal { dt { "signal" } dd { (signal) " in module " (module) } }
                @if check.verdict.remarks().backends.len() > 1 { dt { "back ends" } dd { (backends(check)) } }
            }
            @if let Some(order) = check.verdict.wrong_value().and_then(|value| value.order.as_ref()) { (waits::figure(order)) }
            @if let Some(graphs) = graphs { (both_sides(check, graphs)) }
        }
    }
}

fn both_sides(check: &Check, Graphs([earlier, later]): &Graphs) -> Markup {
    let captions = if check.bridge.is_some() { ["Oracle", "Implementation"] } else { ["Before", "After"] };
    let [before, after] = divergence(check);
    let first_earlier = before.and_then(|observed| vertex_of(earlier, &observed.signal, Some(observed.cycle)));
    let first_later = after
        .and_then(|observed| vertex_of(later, &observed.signal, Some(observed.cycle)))
        .or_else(|| vertex_of(later, check.verdict.element()?.unit.as_ref()?, None))
        .or_else(|| later.iter().position(|vertex| vertex.diverges));
    html! {
        div.sides {
            figure { figcaption { (captions[0]) } (graph::picture(earlier, first_earlier)) }
            figure { figcaption { (captions[1]) } (graph::picture(later, first_later)) }
        }
        p.legend {
            span.key.first {} "the first signal that differs"
            span.key.stray {} "has no equal on the other side"
            span.key.plain {} "the other signals that the result depends on"
        }
    }
}

/// Of several vertices called `signal`, one in `cycle` is preferred, and then one that diverges.
fn vertex_of(vertices: &[Vertex], signal: &str, cycle: Option<u32>) -> Option<usize> {
    let is_named = |vertex: &Vertex| vertex.probe.label.text == signal || vertex.probe.name == signal;
    let namesakes = (0..vertices.len()).filter(|&at| is_named(&vertices[at]));
    namesakes.min_by_key(|&at| (vertices[at].probe.cycle != cycle.map(i128::from), !vertices[at].diverges))
}
