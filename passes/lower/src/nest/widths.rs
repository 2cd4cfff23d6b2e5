//! Keeps a wide allocation in as few words as the range of its stores allows.

use cgra_tv_ir::affine::{Int, Span};
use cgra_tv_ir::error::{Place, Result};
use itertools::Itertools;

use super::model::{Item, Nests};
use super::values::{Leaf, Values, trial_input};
use crate::graph::Dataflow;

/// The hints of a plan, given that `nests` was read with `widths`. A range that is found narrows those of later stores.
pub fn narrowed(nests: &Nests, widths: &[Int]) -> Result<Vec<Int>> {
    let mut widths = widths.to_vec();
    let wide = nests.allocations.iter().filter(|(_, (_, bits))| *bits > nests.word_bits);
    for ((position, bits), memories) in wide.map(|(&memory, &own)| (own, memory)).into_group_map() {
        let is_returned = memories.iter().any(|&memory| nests.memories[memory].last.is_some());
        let stores = nests.accesses.iter().positions(|own| own.as_store().is_some() && memories.contains(&own.memory));
        let spans: Option<Vec<Span>> =
            stores.map(|store| stored_span(nests, store)).try_collect::<_, Vec<_>, _>()?.into_iter().collect();
        let span = spans.and_then(|spans| {
            spans.into_iter().reduce(|a, b| Span { low: a.low.min(b.low), high: a.high.max(b.high) })
        });
        let Some(span) = span.filter(|_| !is_returned) else { continue };
        // A signed element that does not fill its words would have to be extended at each load.
        let step = if span.low < 0 { nests.word_bits } else { 1 };
        let kept = (step.max(2)..bits).step_by(step as usize).find(|&kept| span.fits(span.low < 0, kept));
        if let Some(kept) = kept.filter(|kept| kept.div_ceil(nests.word_bits) < bits.div_ceil(nests.word_bits)) {
            widths.resize(widths.len().max(position + 1), 0);
            widths[position] = if span.low < 0 { -Int::from(kept) } else { kept.into() };
        }
    }
    Ok(widths)
}

/// Of the whole element that `store` writes a word of.
fn stored_span(nests: &Nests, store: usize) -> Result<Option<Span>> {
    let Item::Data(word, _) = nests.store(store).value else { return Ok(None) };
    let mut graph = Dataflow::new(nests.word_bits, &Place::default());
    let mut input = |graph: &mut Dataflow, leaf: Leaf| trial_input(graph, leaf.network());
    let mut values = Values::new(nests, &mut graph, nests.accesses[store].spans(), &mut input);
    let whole = values.lowered(&nests.definitions[word].operands[0])?;
    Ok(graph.span_of(&whole))
}
