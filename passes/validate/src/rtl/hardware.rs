//! What holds of the Verilog whatever is loaded into it.

use std::rc::Rc;

use cgra_tv_fabric::Core;
use cgra_tv_fabric::rtl::{self as model, TOP, TileModel};
use cgra_tv_import::verilog::{Bit, Clock, Instance, Netlist, Source};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::system::TransitionSystem;
use cgra_tv_ir::tile::Tile;
use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::array::{Array, all_tiles};
use super::units::Units;
use super::{Rtl, correspondence};

/// Each takes a proof.
const MAX_KINDS: usize = 32;
/// How many wrong wires are named.
const MAX_LISTED: usize = 4;

pub struct Hardware {
    pub model: Array,
    pub verilog: Array,
    /// By the Verilog's module and the core that it stands for: a signal that is not proved for all configurations.
    kinds: IndexMap<(String, Core), Option<String>>,
    tiles: IndexMap<Tile, (String, Core)>,
    /// By core: the module that declares each signal.
    modules: [FxHashMap<String, String>; 3],
    pub units: Units,
    /// By the Verilog's module: why, in some configuration, its outputs rest on an `x` or on something without a model.
    indefinite: IndexMap<String, Error>,
}

/// One of the Verilog's modules for a tile.
struct Kind {
    system: TransitionSystem,
    /// The port that clocks its registers.
    clock: Option<String>,
}

impl Kind {
    /// Its clock is `clk` if that clocks anything. The top level shows whether any other name is wired to `clk`.
    fn new(netlist: &Netlist, units: &Units) -> Result<Self> {
        let clocking = netlist.clocking_bits();
        let bit_of = |name: &String| netlist.signals[name].bits.iter().exactly_one().ok().copied();
        let clocks = |name: &&String| {
            let is_input =
                |bit: &Bit| matches!(netlist.source_of(*bit), Some(Source::Input { name: own, .. }) if own == *name);
            bit_of(name).is_some_and(|bit| clocking.contains(&bit) && is_input(&bit))
        };
        let name = netlist.ports.iter().filter(clocks).min_by_key(|name| *name != "clk");
        let clock = name.and_then(bit_of).map(|bit| Clock { bit, is_rising: true });
        let clock = clock.ok_or_else(|| Error::unmodelled(&netlist.top.place, "a cycle is the rising edge of clk"));
        Ok(Self { system: netlist.system(&clock, &|instance| units.function_of(instance))?, clock: name.cloned() })
    }
}

impl Hardware {
    pub fn read(rtl: &Rtl) -> Result<Self> {
        let Rtl { folder, architecture, assumptions, prover, .. } = rtl;
        let design = rtl.sources.clone().elaborate(prover.deadline())?;
        let version = design.attribute("cgra_version").map_or(1, |digits| digits.parse().unwrap_or(0));
        architecture.accept(version, design.attribute("cgra_architecture"), &Place::in_file(folder))?;
        let top = design.netlist(design.top(), &|_| true)?;
        let instances = top.sources.iter().filter_map(|source| match source {
            Source::Instance(instance) => Some((&*instance.name, instance)),
            _ => None,
        });
        let instances: FxHashMap<&str, &Instance> = instances.collect();
        let cells: IndexMap<Tile, &Instance> = all_tiles(architecture)
            .filter_map(|tile| Some((tile, *instances.get(&*model::instance_name(tile))?)))
            .collect();
        let names = cells.values().map(|cell| cell.module.as_str()).unique().collect_vec();
        if names.len() > MAX_KINDS {
            return Err(Error::in_file(folder, format!("has {} kinds of tile; the limit is {MAX_KINDS}", names.len())));
        }
        let flattened = |name: &&str| design.netlist(name, &|module| Units::is_unit(&design, module));
        let netlists: Vec<Netlist> = names.par_iter().map(flattened).collect::<Vec<_>>().into_iter().try_collect()?;
        design.require_agreed(assumptions, prover.deadline())?;

        let units = Units::read(&design)?;
        let (mut systems, mut indefinite) = (FxHashMap::default(), IndexMap::new());
        for (&name, netlist) in names.iter().zip(&netlists) {
            let Kind { system, clock } = Kind::new(netlist, &units)?;
            indefinite.extend(
                cgra_tv_check::definedness::require_definite(&system, assumptions, prover)
                    .err()
                    .map(|error| (name.to_string(), error)),
            );
            systems.insert(name, (Rc::new(system), clock));
        }
        let mut modules: [FxHashMap<String, String>; 3] = Default::default();
        let models = [Core::Io, Core::Pe, Core::Memory].map(|core| {
            let model = TileModel::new(architecture, core);
            modules[core as usize] = model.modules;
            Rc::new(model.system)
        });
        let kind = |(&tile, cell): (&Tile, &&Instance)| {
            (tile, (cell.module.clone(), architecture.core(tile).expect("a tile of the array")))
        };
        let tiles: IndexMap<Tile, (String, Core)> = cells.iter().map(kind).collect();
        // Half of the time is kept for the tiles as they are configured.
        let prover = &prover.within(prover.timeout() / 2).started();
        let prove = |(name, core): &(String, Core)| {
            correspondence::prove_general(&models[*core as usize], &systems[&**name].0, prover)
        };
        Ok(Self {
            model: Array::of_model(architecture, &models),
            verilog: Array::of_netlist(&top, &cells, |module| systems[module].clone()),
            kinds: tiles.values().unique().map(|kind| (kind.clone(), prove(kind))).collect(),
            tiles,
            modules,
            units,
            indefinite,
        })
    }

    /// Why the module of one of `tiles` may give values that mean nothing.
    pub fn indefinite_among<'a>(&self, mut tiles: impl Iterator<Item = &'a Tile>) -> Option<&Error> {
        tiles.find_map(|tile| self.indefinite.get(&self.tiles.get(tile)?.0))
    }

    pub fn is_unproved(&self, tile: Tile) -> bool {
        self.tiles.get(&tile).is_none_or(|kind| self.kinds[kind].is_some())
    }

    /// The inputs of a tile that are not wired as in the model. A tile that is missing has none.
    pub fn miswired(&self, tile: Tile) -> Vec<String> {
        let Some(given) = self.verilog.tiles.get(&tile) else { return Vec::new() };
        let wanted = self.model.tiles[&tile].inputs.iter();
        wanted
            .filter(|(name, sources)| given.inputs.get(*name) != Some(sources))
            .map(|(name, _)| name.clone())
            .collect()
    }

    pub fn is_pad_miswired(&self, pad: &str) -> bool {
        self.verilog.outputs.get(pad) != self.model.outputs.get(pad)
    }

    pub fn module_of(&self, tile: Tile, signal: &str) -> &str {
        self.tiles.get(&tile).map_or(TOP, |(name, core)| self.modules[*core as usize].get(signal).unwrap_or(name))
    }

    /// Everything that keeps the Verilog from being the model for all configurations.
    pub fn differences(&self) -> Vec<String> {
        let kinds = self.kinds.iter().filter_map(|((name, core), signal)| {
            let signal = signal.as_ref()?;
            let module = self.modules[*core as usize].get(signal).unwrap_or(name);
            Some(format!(
                "in module {module}, {name}.{signal} is not proved to follow the model in every configuration"
            ))
        });
        let tiles = self.model.tiles.keys().flat_map(|&tile| match self.tiles.contains_key(&tile) {
            true => self.miswired(tile).iter().map(|port| format!("{}.{port}", model::instance_name(tile))).collect(),
            false => vec![model::instance_name(tile)],
        });
        let wires =
            tiles.chain(self.model.outputs.keys().filter(|pad| self.is_pad_miswired(pad)).cloned()).collect_vec();
        let more =
            if wires.len() > MAX_LISTED { format!(" and {} more", wires.len() - MAX_LISTED) } else { String::new() };
        let wiring = (!wires.is_empty()).then(|| {
            format!("in module {TOP}, the wiring differs at {}{more}", wires.iter().take(MAX_LISTED).format(", "))
        });
        let indefinite = self.indefinite.iter().map(|(name, Error { place, .. })| {
            format!("in module {name}, what stands at {place} has no definite value")
        });
        indefinite.chain(kinds).chain(wiring).collect()
    }

    pub fn systems(&self) -> Vec<(String, String)> {
        let both = |(tile, (name, _)): (&Tile, &(String, Core))| {
            [(name.clone(), &self.verilog), (format!("{name}.model"), &self.model)]
                .map(|(name, array)| (name, array.tiles[tile].system.to_btor2()))
        };
        self.tiles.iter().unique_by(|(_, (name, _))| name).flat_map(both).collect()
    }
}
