//! One side of a counterexample as a picture.

use cgra_tv_check::graph::Vertex;
use itertools::Itertools;
use maud::{Markup, html};

use super::{clipped, layout};

const BOX: [usize; 2] = [138, 54];
const PITCH: [usize; 2] = [150, 80];
const MARGIN: usize = 20;
/// How many characters fit into a box, in the large type and in the small.
const LETTERS: [usize; 2] = [17, 21];

/// `first` is the vertex at which the sides part.
pub fn picture(vertices: &[Vertex], first: Option<usize>) -> Markup {
    let shown = layout::choose(vertices, first);
    let direct = |at: usize| vertices[at].operands.iter().filter_map(|own| shown.binary_search(own).ok()).collect_vec();
    let mut operands = shown.iter().map(|&at| direct(at)).collect_vec();
    // What leads to the result through vertices that are left out.
    let (result, used) = (shown.len() - 1, operands.concat());
    let loose = (0..result).filter(|at| !used.contains(at)).collect_vec();
    operands[result].extend(&loose);
    let rows = layout::rows(&operands);
    let columns = rows.iter().map(Vec::len).max().unwrap_or(1);
    let mut corners = vec![[0; 2]; shown.len()];
    for (y, row) in rows.iter().enumerate() {
        for (x, &at) in row.iter().enumerate() {
            corners[at] = [MARGIN + (2 * x + columns - row.len()) * PITCH[0] / 2, MARGIN + y * PITCH[1]];
        }
    }
    let [width, height] =
        [(columns, 0), (rows.len(), 1)].map(|(count, axis)| 2 * MARGIN + (count - 1) * PITCH[axis] + BOX[axis]);
    let has_cycles = vertices.iter().any(|vertex| vertex.probe.cycle.is_some_and(|cycle| cycle != 0));
    html! {
        svg.graph viewBox={ "0 0 " (width) " " (height) } width=(width) role="img" {
            @for (user, own) in operands.iter().enumerate() {
                @for (pin, &operand) in own.iter().sorted_by_key(|&&operand| corners[operand][0]).enumerate() {
                    path.edge.stray[vertices[shown[operand]].diverges].far[user == result && loose.contains(&operand)]
                        d=(edge(corners[operand], corners[user], (pin + 1) as f64 / (own.len() + 1) as f64)) {}
                }
            }
            @for (&at, [x, y]) in shown.iter().zip(corners) {
                @let vertex = &vertices[at];
                @let (name, detail) = captions(vertex, has_cycles);
                g.vertex.stray[vertex.diverges].first[first == Some(at)].result[at + 1 == vertices.len()]
                    transform={ "translate(" (x) " " (y) ")" } {
                    title { (tooltip(vertex)) }
                    rect width=(BOX[0]) height=(BOX[1]) rx=(if vertex.operands.is_empty() { 18 } else { 6 }) {}
                    text x=(BOX[0] / 2) y="16" { (hollowed(name, LETTERS[0])) }
                    text.value x=(BOX[0] / 2) y=(if detail.is_empty() { 38 } else { 32 }) { (clipped(&vertex.value, LETTERS[0])) }
                    text.detail x=(BOX[0] / 2) y="47" { (clipped(&detail, LETTERS[1])) }
                    @if direct(at).len() < vertex.operands.len() { text.detail.more x="14" y="-3" { "⋯" } }
                }
            }
        }
        @if shown.len() < vertices.len() {
            p.faint { (shown.len()) " of " (vertices.len()) " signals are shown. ⋯ and dashed lines stand for the others." }
        }
    }
}

/// Without its middle if it is too long, since generated names often differ only at the end.
fn hollowed(name: &str, length: usize) -> String {
    let letters = name.chars().collect_vec();
    match letters.len() <= length {
        true => name.into(),
        false => {
            letters[..length / 2].iter().chain(&['…']).chain(&letters[letters.len() - (length - 1) / 2..]).collect()
        }
    }
}

/// It enters the box at `to` at `share` of its width.
fn edge(from: [usize; 2], to: [usize; 2], share: f64) -> String {
    let (x0, y0) = (from[0] + BOX[0] / 2, from[1] + BOX[1]);
    let (x1, y1) = (to[0] + (share * BOX[0] as f64) as usize, to[1]);
    // A long edge swings out, or it would hide behind the boxes in between.
    let is_hidden = y1 - y0 > PITCH[1] && x0.abs_diff(x1) < BOX[0] / 2;
    let swing = if is_hidden { (BOX[0] as isize * 3 / 4) * if x1 < x0 { -1 } else { 1 } } else { 0 };
    let bend = if is_hidden { PITCH[1] / 4 } else { (y1 - y0) / 2 };
    format!("M{x0} {y0}C{} {} {} {} {x1} {y1}", x0 as isize + swing, y0 + bend, x1 as isize + swing, y1 - bend)
}

/// The line above the value, and the one below.
fn captions(Vertex { probe, .. }: &Vertex, has_cycles: bool) -> (&str, String) {
    let tile = probe.label.tile.map(|tile| tile.to_string());
    let cycle = probe.cycle.filter(|_| has_cycles).map(|cycle| format!("cycle {cycle}"));
    let line = (tile.is_none() && probe.label.place.line > 0).then(|| format!("line {}", probe.label.place.line));
    (probe.name.trim_start_matches("the "), [tile, line, cycle].into_iter().flatten().join(" "))
}

fn tooltip(Vertex { probe, value, bits, .. }: &Vertex) -> String {
    let label = &probe.label;
    let lines = [
        Some(format!("{} = {value} (0x{bits:x})", probe.name)),
        Some(label.text.clone()).filter(|text| !text.is_empty() && *text != probe.name),
        label.tile.map(|tile| format!("on tile {tile}")),
        (label.place.line > 0).then(|| label.place.to_string()),
    ];
    lines.into_iter().flatten().join("\n")
}
