//! Every output element that the source writes is exported from its last store, and no other is exported.

use cgra_tv_ir::affine::{self, Expr, Region, Span, System};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::MemoryId;
use cgra_tv_ir::program::plan::Export;
use itertools::Itertools;

use super::loads::attempt;
use super::{Held, Pair};
use crate::application::{OpenStep, Step};
use crate::dependence::{Encoding, Point, Read, Time, Witness, equal, require};
use crate::{Obligation, Proof};

const EXPORTED: &str = "each output element that the source writes is exported";
const IS_STORED: &str = "each word of an export holds a store to its array";
const SAME_ELEMENT: &str = "an export writes the element of its store";

pub fn prove(pair: &Pair, proof: &Proof) -> Step {
    let (program, plan) = (pair.program, &pair.flow.plan);
    for (memory, array) in program.memories.iter_enumerated().filter_map(|(memory, own)| Some((memory, own.last?))) {
        let exports = plan.exports.iter().filter(|export| export.array == array).collect_vec();
        let stores = program.stores_to(memory).map(|(_, store)| store);
        for store in stores.unique_by(|store| (store.extents(), store.index.clone())) {
            for piece in store.all_pieces().iter() {
                let domain = System::over(&store.extents()).and(&piece.when);
                let exported = written_by(&exports, &store.index, &domain.spans);
                if let Some(point) = proof.discharge(Obligation::covered(EXPORTED, &domain, exported))? {
                    let (own, element) = (&program.arrays[array], affine::all_at(&store.index, &point));
                    let reason = format!("{} is never exported", own.show(affine::rank_of(&own.shape, &element)));
                    return Err(OpenStep::new(&store.place, reason).near([element]).into());
                }
            }
        }
        for (number, export) in exports.iter().enumerate() {
            if let Some((problem, point)) = check_export(pair, memory, export, &exports[number + 1..], proof)? {
                let element = affine::all_at(&export.element, &point);
                return Err(OpenStep::new(&export.place, format!("{} {problem}", export.name)).near([element]).into());
            }
        }
    }
    Ok(())
}

/// What is wrong with `export`, and in which iteration, unless each of its words is the last store to its element of `memory`.
fn check_export(
    pair: &Pair,
    memory: MemoryId,
    export: &Export,
    later: &[&Export],
    proof: &Proof,
) -> Result<Option<(String, Point)>> {
    let whole = System { spans: export.iterations.clone(), constraints: Vec::new() };
    let held = pair.held[export.buffer].iter().filter(|held| held.store.access.memory == memory).collect_vec();
    let parts = held.iter().map(|held| held.conditions.clone()).collect();
    if let Some(point) = proof.discharge(Obligation::covered(IS_STORED, &whole, parts))? {
        return Ok(Some((format!("is no store to {}", pair.program.arrays[export.array].name), point)));
    }
    for held in held {
        let Some(domain) = whole.and(&held.conditions).tightened() else { continue };
        let element = pair.over(&held.store.access.index, held.iteration, &domain)?;
        if let Some(point) = require(proof, SAME_ELEMENT, &domain, equal(&element, &export.element))? {
            return Ok(Some(("writes another element than its store".into(), point)));
        } else if let Some(point) = check_last(pair, held, &element, &domain, later, proof)? {
            return Ok(Some(("writes a value that the source overwrites".into(), point)));
        }
    }
    Ok(None)
}

/// The parts of a nest in which one of `exports` writes `element`.
fn written_by(exports: &[&Export], element: &[Expr], nest: &[Span]) -> Vec<Vec<Expr>> {
    exports.iter().filter_map(|export| export.writer(element, nest)).map(|(_, conditions)| conditions).collect()
}

/// An iteration of `domain` in which the store is not the last to `element`, and no `later` export replaces the word.
fn check_last(
    pair: &Pair,
    held: &Held,
    element: &[Expr],
    domain: &System,
    later: &[&Export],
    proof: &Proof,
) -> Result<Option<Point>> {
    let memory = &pair.memories[held.store.access.memory];
    let itself = Witness::Write { write: held.store.write, iteration: held.iteration.into() };
    let is_last = |proof: &Proof, domain: &System| {
        memory.check(proof, &Read { domain, address: element, time: Time::end() }, &itself, Encoding::Absolute)
    };
    // Exports seldom overlap, and then nothing needs to be subtracted.
    if attempt(proof, |lemma| is_last(lemma, domain))?.is_none() {
        return Ok(None);
    }
    let mut kept = Region(vec![Vec::new()]);
    for replaced in written_by(later, element, &domain.spans) {
        kept = proof.prover().subtract(domain, kept, &replaced)?;
    }
    kept.parts(domain).iter().find_map(|part| is_last(proof, part).transpose()).transpose()
}
