//! What holds of the Verilog whatever is loaded into it: each kind of tile against the model's, and the top level's wires.

use std::rc::Rc;

use cgra_tv_check::correspondence::{self, Doubt, Effort, Systems};
use cgra_tv_check::definedness::require_definite;
use cgra_tv_check::{Obligation, Proof, Proved};
use cgra_tv_ir::error::{Error, Place};
use cgra_tv_ir::system::TransitionSystem;
use cgra_tv_ir::tile::Tile;
use cgra_tv_solve::Prover;
use indexmap::IndexMap;
use itertools::Itertools;

use super::loading::after_reset;
use super::{Array, Checker, FloatUnit, Instance, Kind, Model, Source};
use crate::rtl::{TOP, instance_name};
use crate::{Architecture, Core};

/// How many wrong wires are named.
const MAX_LISTED: usize = 4;

/// The Verilog, as it was read.
#[derive(Clone)]
pub struct Implementation {
    pub array: Array,
    pub units: Vec<FloatUnit>,
    /// Where its top level begins.
    pub place: Place,
}

/// A module of the Verilog, and the core that it stands for.
type KindKey = (String, Core);

pub struct Comparison {
    pub model: Model,
    pub verilog: Implementation,
    architecture: Architecture,
    /// Its proof for all configurations, or why there is none.
    kinds: IndexMap<KindKey, Result<Proved, Doubt>>,
    /// By the Verilog's module: why, in some configuration, its outputs rest on an `x` or on something without a model.
    indefinite: IndexMap<String, Error>,
}

impl Checker<'_> {
    pub fn compare(&self, verilog: Implementation) -> Comparison {
        // Half of the time is kept for the tiles as they are configured.
        let prover = self.prover.within(self.prover.timeout() / 2);
        self.compare_by(
            verilog,
            |_, [specification, implementation], prover| {
                let [specification, implementation] = &[specification, implementation].map(after_reset);
                correspondence::prove_by(
                    self.search,
                    Effort::General,
                    Systems { specification, implementation },
                    prover,
                )
            },
            &prover,
        )
    }

    /// For a changed copy of the Verilog of `earlier`. A kind of tile that has changed is proved only as it is configured.
    pub fn compare_again(&self, earlier: &Comparison, verilog: Implementation) -> Comparison {
        let kinds = earlier.verilog.array.tiles.values().map(|tile| &tile.kind);
        let is_kept = |kind: &Rc<Kind>| verilog.array.tiles.values().any(|tile| Rc::ptr_eq(&tile.kind, kind));
        let kept = kinds.unique_by(|kind| &kind.name).filter(|kind| is_kept(kind)).map(|kind| &kind.name).collect_vec();
        let untried = || Err(Doubt { signal: "some signal".into(), is_likely_difference: false });
        let recalled = |key: &KindKey, _: [&TransitionSystem; 2], _: &Prover| {
            earlier.kinds.get(key).filter(|_| kept.contains(&&key.0)).cloned().unwrap_or_else(untried)
        };
        self.compare_by(verilog, recalled, self.prover)
    }

    /// `prove` gets the model's tile, the Verilog's, and `prover` with one time limit for all kinds.
    fn compare_by(
        &self,
        verilog: Implementation,
        prove: impl Fn(&KindKey, [&TransitionSystem; 2], &Prover) -> Result<Proved, Doubt>,
        prover: &Prover,
    ) -> Comparison {
        let (model, tiles) = (Model::new(self.architecture), &verilog.array.tiles);
        let mut indefinite = IndexMap::new();
        for kind in
            tiles.values().chain(&verilog.array.glue).map(|instance| &instance.kind).unique_by(|kind| &kind.name)
        {
            if let Err(error) = require_definite(&kind.system, self.assumptions, self.prover) {
                indefinite.insert(kind.name.clone(), error);
            }
        }
        let (prover, mut kinds) = (prover.started(), IndexMap::new());
        for (tile, instance) in tiles {
            let key = (instance.kind.name.clone(), self.architecture.core(*tile).expect("a tile of the array"));
            let systems = [&model.array.tiles[tile].kind.system, &instance.kind.system];
            kinds.entry(key).or_insert_with_key(|key| prove(key, systems, &prover));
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
        let is_clocked = self.verilog.array.tiles.values().all(|tile| tile.flaw.is_none());
        proof.discharge(Obligation::structural("the clock and the reset of every tile have a model", is_clocked));
        proof.discharge(Obligation::structural("every kind of tile gives definite values", self.indefinite.is_empty()));
        let is_wired = self.wrong_wires().is_empty();
        proof.discharge(Obligation::structural("the top level wires all tiles as the model does", is_wired));
        proof.conclude().ok()
    }

    fn kind_at(&self, tile: Tile) -> Option<KindKey> {
        Some((self.verilog.array.tiles.get(&tile)?.kind.name.clone(), self.architecture.core(tile)?))
    }

    /// That the tile's module follows the model in every configuration.
    pub(super) fn proof_of_kind(&self, tile: Tile) -> Option<&Proved> {
        self.kinds[&self.kind_at(tile)?].as_ref().ok().filter(|_| self.verilog.array.tiles[&tile].flaw.is_none())
    }

    /// Why the tile's module, or the top level's logic, may give values that mean nothing.
    pub fn indefinite(&self, tile: Tile) -> Option<&Error> {
        let glue = || self.indefinite.get(&self.verilog.array.glue.as_ref()?.kind.name);
        self.indefinite.get(&self.kind_at(tile)?.0).or_else(glue)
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

    fn module_in<'a>(&'a self, (name, core): &'a KindKey, signal: &str) -> &'a str {
        self.model.modules[*core as usize].get(signal).unwrap_or(name)
    }

    /// The tiles that are missing, and the inputs of tiles and the outputs that are not wired as in the model. With each
    /// name goes whether it is a plain wire from elsewhere, and not one that passes through logic.
    fn wrong_wires(&self) -> Vec<(String, bool)> {
        let (Array { tiles, outputs, .. }, given) = (&self.model.array, &self.verilog.array);
        let is_plain = |sources: Option<&Vec<Source>>| sources.is_some_and(|own| !own.iter().any(Source::is_glue));
        let of_tiles = tiles.keys().flat_map(|&tile| match given.tiles.get(&tile) {
            Some(Instance { name, inputs, .. }) => {
                self.miswired(tile).iter().map(|&port| (format!("{name}.{port}"), is_plain(inputs.get(port)))).collect()
            }
            None => vec![(instance_name(tile), true)],
        });
        let pads = outputs.keys().filter(|pad| self.is_pad_miswired(pad));
        of_tiles.chain(pads.map(|pad| (pad.clone(), is_plain(given.outputs.get(pad))))).collect()
    }

    /// Everything that keeps the Verilog from being the model for all configurations, each with whether it seems to
    /// behave otherwise. The rest is merely built in a way for which no general proof was found.
    pub(super) fn differences(&self) -> Vec<(String, bool)> {
        let indefinite = self.indefinite.iter().map(|(name, Error { place, .. })| {
            (format!("in module {name}, what stands at {place} has no definite value"), true)
        });
        let kinds = self.kinds.iter().filter_map(|(kind @ (name, _), proof)| {
            let Doubt { signal, is_likely_difference } = proof.as_ref().err()?;
            let what = match is_likely_difference {
                true => format!("in module {}, {name}.{signal}", self.module_in(kind, signal)),
                false => name.clone(),
            };
            Some((format!("{what} is not proved to follow the model in every configuration"), *is_likely_difference))
        });
        let wires = self.wrong_wires();
        let wiring = [true, false].into_iter().filter_map(|is_plain| {
            let names = wires.iter().filter(|wire| wire.1 == is_plain).map(|(name, _)| name).collect_vec();
            let more = names.len().checked_sub(MAX_LISTED + 1).map(|more| format!(" and {} more", more + 1));
            let listed = format!("{}{}", names.iter().take(MAX_LISTED).format(", "), more.unwrap_or_default());
            let what = if is_plain { "the wiring differs at" } else { "logic of its own drives" };
            (!names.is_empty()).then(|| (format!("in module {TOP}, {what} {listed}"), is_plain))
        });
        indefinite.chain(kinds).chain(wiring).collect()
    }
}
