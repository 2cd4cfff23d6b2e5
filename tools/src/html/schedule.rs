//! A mapping as a table of PEs by slots.

use cgra_tv_check::mapping::{Schedule, Slot};
use itertools::Itertools;
use maud::{Markup, html};

/// The last of `route` is where a failure shows.
pub fn section(schedule: &Schedule, route: &[Slot]) -> Markup {
    let cells = schedule.cells.iter().into_group_map_by(|own| own.slot);
    let is_shown = |tile| cells.keys().chain(route).any(|own: &Slot| own.tile == tile);
    let tiles =
        schedule.tiles.iter().copied().filter(|&tile| is_shown(tile)).sorted_by_key(|own| (own.y, own.x)).collect_vec();
    let is_kernel = |slot: usize| schedule.interval.as_ref().is_some_and(|own| own.kernel.contains(&slot));
    let of_interval = schedule.interval.iter().flat_map(|own| {
        [
            (own.kernel.len(), "II"),
            (own.resource_bound, "its bound by PEs"),
            (own.recurrence_bound, "its bound by recurrences"),
        ]
    });
    let used = (format!("{} of {}", tiles.len(), schedule.tiles.len()), "PEs in use");
    let figures = of_interval.map(|(number, what)| (number.to_string(), what)).chain([used]).collect_vec();
    html! {
        section {
            h2 { "The schedule" }
            (super::figures(&figures))
            div.scroll { table.schedule {
                thead { tr { th { "PE" } @for slot in 0..schedule.slots { th.kernel[is_kernel(slot)] { "slot " (slot) } } } }
                tbody {
                    @for &tile in &tiles {
                        tr {
                            th { (tile) }
                            @for slot in (0..schedule.slots).map(|slot| Slot { tile, slot }) {
                                td.route[route.contains(&slot)].failing[route.last() == Some(&slot)] {
                                    @if route.last() == Some(&slot) { b { "✗ " } } @else if route.contains(&slot) { b { "→ " } }
                                    @for cell in cells.get(&slot).into_iter().flatten() { div.faint[cell.is_move] { (cell.text) } }
                                }
                            }
                        }
                    }
                }
            } }
            p.faint {
                "The underlined slots repeat. Moves are grey."
                @if !route.is_empty() { " The wrong value comes by →, and arrives at ✗." }
            }
        }
    }
}
