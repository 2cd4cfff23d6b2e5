//! The stores whose values stay in the outputs.

use cgra_tv_ir::affine::{self, Expr, Int, Span, System};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::plan::{BufferId, Export};
use cgra_tv_solve::Prover;
use itertools::Itertools;

use super::model::Nests;

/// Each box of a store takes a port of the host.
const MAX_BOXES: usize = 16;

/// Each with its store, and still without its name and buffer. One that overwrites another comes after it.
pub fn last_stores(nests: &Nests, prover: &Prover) -> Result<Vec<(usize, Export)>> {
    let mut exports = Vec::new();
    for (memory, array) in nests.memories.iter().enumerate().filter_map(|(memory, own)| Some((memory, own.last?))) {
        let mut left = nests
            .live_stores(memory)
            .into_iter()
            .map(|store| (store, final_iterations(nests, store, array)))
            .collect_vec();
        let mut kept: Vec<(usize, Export)> = Vec::new();
        while !left.is_empty() {
            let is_last = |own: usize| {
                left.iter()
                    .map(|other| overwrites(nests, other, &left[own], prover))
                    .process_results(|mut all| !all.any(|does| does))
            };
            let last =
                (0..left.len()).rev().find_map(|own| is_last(own).map(|is_last| is_last.then_some(own)).transpose());
            let (store, export) = left.remove(last.unwrap_or_else(|| {
                Err(Error::bad_input(&left[0].1.place, "this store and another overwrite each other's elements"))
            })?);
            let covered = kept
                .iter()
                .filter_map(|(_, later)| later.writer(&export.element, &export.iterations))
                .map(|(_, bounds)| bounds);
            if prover.point_outside(&domain(&export), &covered.collect_vec())?.is_none() {
                continue;
            } else if export.writer(&export.element, &export.iterations).is_none() {
                return Err(Error::bad_input(
                    &export.place,
                    "the subscripts of a store must be linear, and must not overlap as those of i + j do",
                ));
            }
            kept.push((store, export));
        }
        exports.extend(kept.into_iter().rev());
    }
    Ok(exports)
}

/// A loop that the subscripts ignore is at its end.
fn final_iterations(nests: &Nests, store: usize, array: usize) -> Export {
    let access = &nests.accesses[store];
    let span = |(level, span): (usize, Span)| {
        if access.index.iter().any(|index| index.uses(level)) { span } else { Span { low: span.high, ..span } }
    };
    let iterations = affine::spans(&access.extents()).into_iter().enumerate().map(span).collect();
    Export {
        name: String::new(),
        buffer: BufferId::new(0),
        array,
        iterations,
        element: access.index.clone(),
        delay: 0,
        place: access.origin.place.clone(),
    }
}

/// `system` as boxes, or `None` if that takes too many.
pub fn boxes(system: &System) -> Option<Vec<Vec<Span>>> {
    let (mut pending, mut boxes) = (vec![system.clone()], Vec::new());
    while let Some(system) = pending.pop() {
        let Some(system) = system.tightened() else { continue };
        let is_cut = |level: &usize| system.constraints.iter().any(|bound| bound.uses(*level));
        let Some(level) = (0..system.spans.len()).find(is_cut) else {
            boxes.push(system.spans);
            continue;
        };
        // As much of the outermost loop as has all of the others, or else its first iteration.
        let (index, Span { low, high }) = (Expr::index(level), system.spans[level]);
        let up_to = |last: Int| system.and([-&index + last]);
        let is_box = |last: Int| up_to(last).tightened().is_none_or(|part| part.constraints.is_empty());
        let (mut last, mut too_far) = (low, high);
        while too_far - last > 1 {
            let middle = (last + too_far).div_euclid(2);
            if is_box(middle) { last = middle } else { too_far = middle }
        }
        pending.extend([system.and([&index - last - 1]), up_to(last)]);
        (boxes.len() + pending.len() <= MAX_BOXES).then_some(())?;
    }
    Some(boxes)
}

fn domain(export: &Export) -> System {
    System { spans: export.iterations.clone(), constraints: Vec::new() }
}

fn overwrites(
    nests: &Nests,
    (first, late): &(usize, Export),
    (second, early): &(usize, Export),
    prover: &Prover,
) -> Result<bool> {
    let (system, own) = domain(early).with_nest(&nests.accesses[*first].extents());
    let is_later = nests.is_later((*first, &own), (*second, &Expr::indices(early.iterations.len())));
    Ok(first != second
        && prover
            .point(&system.and_equal(&affine::all_of(&late.element, &own), &early.element).and([is_later]))?
            .is_some())
}
