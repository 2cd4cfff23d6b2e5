//! The operators that wait for each other, on a ring.

use std::f64::consts::TAU;

use cgra_tv_check::evidence::Order;
use maud::{Markup, html};

use super::clipped;

/// Half the width and half the height of an operator's box.
const BOX: [f64; 2] = [78.0, 13.0];
/// Between the boxes of a short ring.
const SPACING: f64 = 30.0;

pub fn figure(order: &Order) -> Markup {
    let count = order.waits.len();
    // An open chain leaves a gap, where what it waits for would be.
    let places = (count + usize::from(!order.is_cycle)).max(2) as f64;
    let radii = [(SPACING * places).max(190.0), (SPACING * places * 0.6).max(80.0)];
    let size = [0, 1].map(|axis| 2.0 * (radii[axis] + BOX[axis] + SPACING));
    let at = |position: f64| {
        let (sine, cosine) = (TAU * position / places).sin_cos();
        [size[0] / 2.0 + radii[0] * sine, size[1] / 2.0 - radii[1] * cosine]
    };
    let arc = |position: usize| {
        let end = if count == 1 && order.is_cycle { 2 } else { position + 1 };
        let is_inside = |point: [f64; 2], own: usize| {
            (0..2).all(|axis| (point[axis] - at(own as f64)[axis]).abs() < BOX[axis] + 4.0)
        };
        let points = (0..=40).map(|step| at(position as f64 + (end - position) as f64 * f64::from(step) / 40.0));
        let points = points.filter(|&own| !is_inside(own, position) && !is_inside(own, end));
        itertools::join(points.map(|[x, y]| format!("{x:.0},{y:.0}")), " ")
    };
    html! {
        @if count > 0 {
            figure.waits {
                figcaption { @if order.is_cycle { "The operators that wait for each other" } @else { "The operators that wait in vain" } }
                div.scroll { svg role="img" aria-label="who waits for whom" width=(format!("{:.0}", size[0])) height=(format!("{:.0}", size[1])) {
                    marker #waits-for viewBox="0 0 8 8" refX="7" refY="4" markerWidth="6" markerHeight="6" orient="auto" { path d="M0,0 8,4 0,8z" {} }
                    @for (position, wait) in order.waits.iter().enumerate() {
                        @let [x, y] = at(position as f64);
                        g {
                            title { (wait) }
                            polyline.full[wait.is_full] points=(arc(position)) marker-end="url(#waits-for)" {}
                            rect x=(format!("{:.0}", x - BOX[0])) y=(format!("{:.0}", y - BOX[1])) width=(2.0 * BOX[0]) height=(2.0 * BOX[1]) rx="4" {}
                            text x=(format!("{x:.0}")) y=(format!("{:.0}", y + 4.0)) { (clipped(&wait.operator, 20)) }
                        }
                    }
                } }
                p.faint { "An arrow leads to the operator that would have to act. A solid one waits for room, and a dashed one for a token." }
            }
        }
    }
}
