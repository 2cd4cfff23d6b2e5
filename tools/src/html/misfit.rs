//! The page of a design that does not fit: what it needs of the array, and which lines of its source need that.

use cgra_tv_ir::error::{Error, Place};
use cgra_tv_ir::text::Text;
use cgra_tv_lower::Need;
use maud::{Markup, html};

use super::clipped;

const MAX_LINES: usize = 20;
const MAX_LINE_LENGTH: usize = 110;

pub struct Misfit {
    pub name: String,
    pub error: Error,
    /// Of the last stage that it reached.
    pub needs: Vec<Need>,
}

/// `context` says what was asked.
pub fn page(context: &str, Misfit { name, error, needs }: &Misfit, source: &Text) -> String {
    let figures: Vec<_> = needs.iter().map(|own| (format!("{} of {}", own.needed, own.present), &*own.what)).collect();
    let body = html! {
        section.remarks { h2 { "Why" } pre { (error.to_string().lines().next().unwrap_or_default()) } }
        @for need in needs.iter().filter(|own| own.is_short()) { (section(need, source)) }
        @for need in needs.iter().filter(|own| !own.is_short()) { (section(need, source)) }
    };
    super::page(&format!("{name} does not fit"), context, &[], &figures, body)
}

fn section(need: &Need, source: &Text) -> Markup {
    let text = |place: &Place| {
        let line = source.contents().lines().nth((place.line as usize).checked_sub(1)?)?;
        (*place.file == *source.name()).then(|| clipped(line.trim(), MAX_LINE_LENGTH))
    };
    let rest: usize = need.lines.iter().skip(MAX_LINES).map(|(_, count)| count).sum();
    html! {
        section {
            h2 {
                (need.what) ": " (need.needed) " of " (need.present)
                @if need.is_short() { span.note { ", " (need.needed - need.present) " too many" } }
            }
            div.scroll { table.stages {
                thead { tr { th.number { "Needs" } th { "Place" } th { "Source" } } }
                tbody {
                    @for (place, count) in need.lines.iter().take(MAX_LINES) {
                        tr { td.number { (count) } td { (place.file) ":" (place.line) } td { code { (text(place).unwrap_or_default()) } } }
                    }
                    @if rest > 0 { tr { td.number { (rest) } td { "other lines" } td {} } }
                }
            } }
        }
    }
}
