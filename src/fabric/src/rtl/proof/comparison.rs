//! What holds of the Verilog whatever is loaded into it: each kind of tile against the model's, and the top level's wires.

use cgra_tv_check::correspondence::{self, Effort, Systems};
use cgra_tv_check::definedness::require_definite;
use cgra_tv_check::{Obligation, Proof, Proved};
use cgra_tv_ir::error::Error;
use cgra_tv_ir::tile::Tile;
use cgra_tv_solve::Prover;
use indexmap::IndexMap;
use itertools::Itertools;

use super::{Array, Checker, FloatUnit, Model};
use crate::rtl::{TOP, instance_name};
use crate::{Architecture, Core};

/// How many wrong wires are named.
const MAX_LISTED: usize = 4;

/// The Verilog, as it was read.
pub struct Implementation {
    pub array: Array,
    pub units: Vec<FloatUnit>,
}

pub struct Comparison {
    pub model: Model,
    pub verilog: Implementation,
    architecture: Architecture,
    /// By the Verilog's module and the core that it stands for: its proof for all configurations, or the signal to blame.
    kinds: IndexMap<(String, Core), Result<Proved, String>>,
    /// By the Verilog's module: why, in some configuration, its outputs rest on an `x` or on something without a model.
    indefinite: IndexMap<String, Error>,
}

impl Checker<'_> {
    pub fn compare(&self, verilog: Implementation) -> Comparison {
        let (model, tiles) = (Model::new(self.architecture), &verilog.array.tiles);
        let mut indefinite = IndexMap::new();
        for kind in tiles.values().map(|instance| &instance.kind).unique_by(|kind| &kind.name) {
            if let Err(error) = require_definite(&kind.system, self.assumptions, self.prover) {
                indefinite.insert(kind.name.clone(), error);
            }
        }
        // Half of the time is kept for the tiles as they are configured.
        let (prover, mut kinds) = (self.prover.within(self.prover.timeout() / 2).started(), IndexMap::new());
        for (tile, instance) in tiles {
            let core = self.architecture.core(*tile).expect("a tile of the array");
            let systems =
                Systems { specification: &model.array.tiles[tile].kind.system, implementation: &instance.kind.system };
            kinds
                .entry((instance.kind.name.clone(), core))
                .or_insert_with(|| correspondence::prove_by(self.search, Effort::Single, systems, &prover));
        }
        Comparison { model, verilog, architecture: self.architecture.clone(), kinds, indefinite }
    }
}

impl Comparison {
    /// That the Verilog is the model for all configurations, given that the float units are right.
    pub(super) fn proof_for_all_bitstreams(&self, prover: &Prover) -> Option<Proved> {
        let proof = Proof::new(prover);
        for kind in self.kinds.values() {
            proof.include(kind.as_ref().ok()?);
        }
        proof.discharge(Obligation::structural("every kind of tile gives definite values", self.indefinite.is_empty()));
        let is_wired = self.wrong_wires().is_empty();
        proof.discharge(Obligation::structural("the top level wires all tiles as the model does", is_wired));
        proof.conclude().ok()
    }

    fn kind_at(&self, tile: Tile) -> Option<(String, Core)> {
        Some((self.verilog.array.tiles.get(&tile)?.kind.name.clone(), self.architecture.core(tile)?))
    }

    /// That the tile's module follows the model in every configuration.
    pub(super) fn proof_of_kind(&self, tile: Tile) -> Option<&Proved> {
        self.kinds[&self.kind_at(tile)?].as_ref().ok()
    }

    /// Why the tile's module may give values that mean nothing.
    pub fn indefinite(&self, tile: Tile) -> Option<&Error> {
        self.indefinite.get(&self.kind_at(tile)?.0)
    }

    /// The inputs of a tile that are not wired as in the model. A tile that is missing has none.
    pub fn miswired(&self, tile: Tile) -> Vec<&String> {
        let Some(given) = self.verilog.array.tiles.get(&tile) else { return Vec::new() };
        let wanted = self.model.array.tiles[&tile].inputs.iter();
        wanted.filter(|(name, sources)| given.inputs.get(*name) != Some(sources)).map(|(name, _)| name).collect()
    }

    pub(super) fn is_pad_miswired(&self, pad: &str) -> bool {
        self.verilog.array.outputs.get(pad) != self.model.array.outputs.get(pad)
    }

    /// The module that declares a signal of a tile.
    pub fn module_of(&self, tile: Tile, signal: &str) -> String {
        self.kind_at(tile).map_or(TOP.into(), |kind| self.module_in(&kind, signal).into())
    }

    fn module_in<'a>(&'a self, (name, core): &'a (String, Core), signal: &str) -> &'a str {
        self.model.modules[*core as usize].get(signal).unwrap_or(name)
    }

    /// The names of the tiles that are missing, and of the inputs of tiles and the outputs that are miswired.
    fn wrong_wires(&self) -> Vec<String> {
        let Array { tiles, outputs, .. } = &self.model.array;
        let of_tiles = tiles.keys().flat_map(|&tile| match self.verilog.array.tiles.contains_key(&tile) {
            true => self.miswired(tile).iter().map(|port| format!("{}.{port}", instance_name(tile))).collect(),
            false => vec![instance_name(tile)],
        });
        of_tiles.chain(outputs.keys().filter(|pad| self.is_pad_miswired(pad)).cloned()).collect()
    }

    /// Everything that keeps the Verilog from being the model for all configurations.
    pub(super) fn differences(&self) -> Vec<String> {
        let indefinite = self.indefinite.iter().map(|(name, Error { place, .. })| {
            format!("in module {name}, what stands at {place} has no definite value")
        });
        let kinds = self.kinds.iter().filter_map(|(kind @ (name, _), proof)| {
            let signal = proof.as_ref().err()?;
            let module = self.module_in(kind, signal);
            Some(format!(
                "in module {module}, {name}.{signal} is not proved to follow the model in every configuration"
            ))
        });
        let wires = self.wrong_wires();
        let more =
            if wires.len() > MAX_LISTED { format!(" and {} more", wires.len() - MAX_LISTED) } else { String::new() };
        let wiring = (!wires.is_empty()).then(|| {
            format!("in module {TOP}, the wiring differs at {}{more}", wires.iter().take(MAX_LISTED).format(", "))
        });
        indefinite.chain(kinds).chain(wiring).collect()
    }
}
