//! Proves that Verilog for the array, once loaded with a bitstream, gives the outputs of the bitstream's own proof.
//!
//! The argument is a chain of two links, each of which is a register correspondence.
//!
//! 1. **The model against the cells.** The reset and the bitstream's writes are run through the bus of the model's tiles
//!    (`loading`), which are then composed along the top level's wires (`compose`). The result is proved to give the
//!    outputs of the cells and wires that the bitstream's proof reads from the same writes (`cells`).
//! 2. **The Verilog against the model.** Each kind of tile is proved once for all configurations, from the reset on, and the top level's
//!    wires are compared (`comparison`). Tiles that correspond, and are wired alike, compose to arrays that correspond.
//!    Where something differs, the Verilog is loaded too, and each tile that the outputs depend on is proved again as it
//!    is configured, for the outputs that are used.
//!
//! Both links take the float units as uninterpreted functions, so each unit that is used is proved apart (`floats`).
//!
//! What is left after that is a [`Suspect`]. It refutes nothing, since the difference may never reach an output. The loaded
//! arrays can then still be proved as wholes (`whole`), and a bare kernel without any correspondence (`kernel`).

mod array;
mod cache;
mod cells;
mod comparison;
mod compose;
mod controls;
mod floats;
mod kernel;
mod loading;
#[cfg(test)]
mod tests;
mod whole;

use std::collections::{BTreeMap, BTreeSet};

use cgra_tv_check::correspondence::{self, Doubt, Effort, Search, Systems};
use cgra_tv_check::definedness::require_definite;
use cgra_tv_check::{Obligation, Proof, Proved};
use cgra_tv_ir::assume::Assumptions;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::system::TransitionSystem;
use cgra_tv_ir::term::BlackBox;
use cgra_tv_ir::tile::Tile;
use cgra_tv_solve::Prover;
use itertools::Itertools;

use super::pad;
use crate::{Architecture, Bitstream, IoMode};
use cache::Scope;
use compose::Used;

pub use array::{Array, CLOCK_ENABLE, Instance, Kind, Model, Part, Provenance, Source, Written};
pub use cache::Cache;
pub use comparison::{Comparison, Implementation};
pub use compose::{Configured, Probed};
pub use floats::FloatUnit;

/// For the Verilog that `cache` was made for.
#[derive(Clone, Copy)]
pub struct Checker<'a> {
    pub architecture: &'a Architecture,
    pub assumptions: &'a Assumptions,
    pub cache: &'a Cache,
    pub search: &'a dyn Search,
    pub prover: &'a Prover,
}

pub enum Attempt<'a> {
    Proved(Proved),
    Unproved(Box<Unproved<'a>>),
}

/// Verilog that differs from the model where the design may exercise it.
pub struct Unproved<'a> {
    pub comparison: &'a Comparison,
    /// Both arrays as they are loaded, from cycle 0 on.
    pub model: TransitionSystem,
    pub verilog: TransitionSystem,
    /// What they were composed from.
    pub configured: [Configured<'a>; 2],
    /// The tiles that the outputs of the Verilog depend on.
    pub tiles: Vec<Tile>,
    /// At least one.
    pub suspects: Vec<Suspect>,
    checker: Checker<'a>,
    pub bitstream: &'a Bitstream,
    /// The first link, and the float units.
    lemmas: Proved,
}

pub struct Suspect {
    pub tile: Tile,
    pub difference: Difference,
}

pub enum Difference {
    /// This output of the top level is not driven by its tile.
    Pad(String),
    /// This input of the tile is wired wrongly.
    Input(String),
    /// As it is configured, the tile is not shown to follow the model at this signal.
    Signal(String),
}

impl<'a> Checker<'a> {
    /// A proof for which the Verilog need not be read again.
    pub fn recall(&self, bitstream: &Bitstream) -> Result<Option<Proved>> {
        let earlier = |scope| self.cache.proof(scope, self.prover);
        let tiles = earlier(Scope::Tiles);
        // A warning that a time limit caused is out of date once the tiles are proved.
        let is_current = |proved: &Proved| tiles.is_none() || proved.remarks.notes.is_empty();
        if let Some(proved) = earlier(Scope::Loaded(bitstream)).filter(is_current) {
            return Ok(Some(proved));
        }
        let Some(tiles) = tiles else { return Ok(None) };
        let model = Model::new(self.architecture);
        let (loaded, used) = Configured::of_model(&model, &bitstream.writes).whole(&output_pads(bitstream))?;
        let units = units_in(&used).into_iter().map(|unit| earlier(Scope::Unit(unit)));
        let Some(units) = units.collect::<Option<Vec<_>>>() else { return Ok(None) };
        let cells = cells::prove(bitstream, self.architecture, &loaded, self.prover)?;
        let proved = units.into_iter().fold(tiles.and(cells), Proved::and);
        self.cache.keep(Scope::Loaded(bitstream), &proved);
        Ok(Some(proved))
    }

    pub fn prove(self, comparison: &'a Comparison, bitstream: &'a Bitstream) -> Result<Attempt<'a>> {
        let (pads, units, lemmas) = (output_pads(bitstream), &comparison.verilog.units, Proof::new(self.prover));
        let mut kinds = comparison.verilog.array.tiles.values().map(|tile| &tile.kind).unique_by(|kind| &kind.name);
        kinds.try_for_each(|kind| self.prove_instances(kind, units, &lemmas))?;
        let for_all = comparison.proof_for_all_bitstreams(self.prover);
        for_all.iter().for_each(|tiles| self.cache.keep(Scope::Tiles, tiles));

        let wanted = Configured::of_model(&comparison.model, &bitstream.writes);
        let (model, used) = wanted.whole(&pads)?;
        units_in(&used).into_iter().try_for_each(|unit| self.prove_units(units, unit, &lemmas))?;
        lemmas.include(&cells::prove(bitstream, self.architecture, &model, self.prover)?);
        if let Some(tiles) = for_all {
            return Ok(Attempt::Proved(self.keep(comparison, bitstream, tiles.and(lemmas.conclude()?), true)));
        }

        let (given, tiles) = (Configured::new(&comparison.verilog.array, &bitstream.writes), Proof::new(self.prover));
        let mut suspects = miswired_pads(comparison, bitstream);
        suspects.extend(self.prove_configured(comparison, [&wanted, &given], &used, &tiles)?);
        let (verilog, really_used) = given.whole(&pads)?;
        require_definite(&verilog, self.assumptions, self.prover)?;
        for unit in units_in(&really_used) {
            // A unit that only the Verilog uses may be wrong where that does not show.
            self.prove_units(units, unit, &lemmas).map_err(|error| Error::unmodelled(&error.place, error.message))?;
        }
        let (lemmas, name) = (lemmas.conclude()?, "each tile and wire that the outputs depend on follows the model");
        if tiles.discharge(Obligation::structural(name, suspects.is_empty())) {
            return Ok(Attempt::Proved(self.keep(comparison, bitstream, tiles.conclude()?.and(lemmas), true)));
        }
        let (tiles, configured) = (really_used.into_keys().collect(), [wanted, given]);
        let unproved =
            Unproved { comparison, model, verilog, configured, tiles, suspects, checker: self, bitstream, lemmas };
        Ok(Attempt::Unproved(unproved.into()))
    }

    /// Adds to `proof` each used tile that follows the model, in general or as it is configured. Gives the others.
    fn prove_configured(
        &self,
        comparison: &Comparison,
        [wanted, given]: [&Configured; 2],
        used: &BTreeMap<Tile, Used>,
        proof: &Proof,
    ) -> Result<Vec<Suspect>> {
        let (prover, mut suspects) = (self.prover.started(), Vec::new());
        for (&tile, ports) in used {
            let miswired = comparison.miswired(tile);
            if let Some(&port) = miswired.iter().find(|port| ports.inputs.contains(**port)) {
                suspects.push(Suspect { tile, difference: Difference::Input(port.clone()) });
            } else if let Some(general) = comparison.proof_of_kind(tile).filter(|_| miswired.is_empty()) {
                proof.include(general);
            } else {
                // Whether what is wrong with this tile matters shows in the whole array.
                let Ok(verilog) = given.tile(tile, &ports.outputs) else {
                    suspects.push(Suspect { tile, difference: Difference::Signal("some signal".into()) });
                    continue;
                };
                let model = wanted.tile(tile, &ports.outputs)?;
                let systems = Systems { specification: &model, implementation: &verilog };
                match correspondence::prove_by(self.search, Effort::Configured, systems, &prover) {
                    Ok(configured) => proof.include(&configured),
                    Err(Doubt { signal, .. }) => {
                        suspects.push(Suspect { tile, difference: Difference::Signal(signal) })
                    }
                }
            }
        }
        Ok(suspects)
    }

    /// Notes each difference, and keeps the proof in the cache. Only a proof that goes `by_tiles` shows that the design
    /// avoids a difference, which is then a warning. Otherwise one difference may make up for another.
    fn keep(&self, comparison: &Comparison, bitstream: &Bitstream, mut proved: Proved, by_tiles: bool) -> Proved {
        let note = |(difference, is_likely)| match is_likely && by_tiles {
            true => format!("warning: {difference}, but this design does not exercise that"),
            false => format!("{difference}, so the proof is for this bitstream only"),
        };
        proved.remarks.notes = comparison.differences().into_iter().map(note).collect();
        self.cache.keep(Scope::Loaded(bitstream), &proved);
        proved
    }
}

pub fn output_pads(bitstream: &Bitstream) -> Vec<String> {
    bitstream.interface.outputs.iter().map(|port| pad(port.tile, port.network(), IoMode::Output)).collect()
}

fn miswired_pads(comparison: &Comparison, bitstream: &Bitstream) -> Vec<Suspect> {
    let pads = bitstream.interface.outputs.iter().zip(output_pads(bitstream));
    pads.filter(|(_, pad)| comparison.is_pad_miswired(pad))
        .map(|(port, pad)| Suspect { tile: port.tile, difference: Difference::Pad(pad) })
        .collect()
}

fn units_in(used: &BTreeMap<Tile, Used>) -> BTreeSet<BlackBox> {
    used.values().flat_map(|tile| tile.units.iter().copied()).collect()
}
