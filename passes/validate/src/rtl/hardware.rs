//! What holds of the Verilog whatever is loaded into it.

use std::path::Path;
use std::rc::Rc;

use cgra_tv_core::error::{Error, Place, Result};
use cgra_tv_core::fabric::rtl::{self as model, FLOAT_UNITS, TOP, TileModel};
use cgra_tv_core::fabric::{Architecture, Core, Tile};
use cgra_tv_core::prover::Prover;
use cgra_tv_core::system::yosys::{Cell, Verilog};
use cgra_tv_core::term::BlackBox;
use cgra_tv_core::text::Text;
use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::array::{Array, all_tiles};
use super::{correspondence, floats};

/// Each takes a run of Yosys.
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
    pub float_faults: Vec<(BlackBox, String)>,
    /// Warnings of what the proofs cannot see, such as a float unit that has no body.
    pub doubts: Vec<String>,
}

impl Hardware {
    pub fn read(folder: &Path, files: &[(String, Text)], architecture: &Architecture, prover: &Prover) -> Result<Self> {
        let verilog = Verilog::read(folder, files, TOP, true)?;
        let top = verilog.top()?;
        // Yosys puts a space after a string that could be read as bits.
        let attribute = |name: &str| top.attributes.get(name).map(|value| value.trim());
        let version = attribute("cgra_version").map_or(1, |digits| digits.parse().unwrap_or(0));
        architecture.accept(version, attribute("cgra_architecture"), &Place::in_file(folder))?;
        let cells: IndexMap<Tile, &Cell> = all_tiles(architecture)
            .filter_map(|tile| Some((tile, top.cells.get(&model::instance_name(tile))?)))
            .collect();
        let names = cells.values().map(|cell| cell.module.as_str()).unique().collect_vec();
        if names.len() > MAX_KINDS {
            return Err(Error::in_file(folder, format!("has {} kinds of tile; the limit is {MAX_KINDS}", names.len())));
        }
        let read = || {
            names.par_iter().map(|&name| Ok((name, verilog.system(name, &FLOAT_UNITS)?))).collect::<Vec<Result<_>>>()
        };
        let (systems, float_faults) = rayon::join(read, || floats::faults(&verilog));
        let systems: FxHashMap<&str, _> =
            systems.into_iter().map_ok(|(name, (system, clock))| (name, (Rc::new(system), clock))).try_collect()?;
        let mut modules: [FxHashMap<String, String>; 3] = Default::default();
        let models = [Core::Io, Core::Pe, Core::Memory].map(|core| {
            let model = TileModel::new(architecture, core);
            modules[core as usize] = model.modules;
            Rc::new(model.system)
        });
        let kind = |(&tile, cell): (&Tile, &&Cell)| {
            (tile, (cell.module.clone(), architecture.core(tile).expect("a tile of the array")))
        };
        let tiles: IndexMap<Tile, (String, Core)> = cells.iter().map(kind).collect();
        let prove = |(name, core): &(String, Core)| {
            correspondence::prove_general(&models[*core as usize], &systems[&**name].0, prover)
        };
        let is_hidden = |unit: &&BlackBox| {
            !verilog.has_body(unit.name()) && files.iter().any(|(_, text)| text.contents().contains(unit.name()))
        };
        let untested = FLOAT_UNITS
            .iter()
            .filter(is_hidden)
            .map(|unit| format!("warning: {} has no body, and is taken to be right", unit.name()));
        Ok(Self {
            doubts: untested.chain(verilog.wrapped_indices()?).collect(),
            model: Array::of_model(architecture, &models),
            verilog: Array::of_netlist(&top, &cells, |cell| systems[&*cell.module].clone()),
            kinds: tiles.values().unique().map(|kind| (kind.clone(), prove(kind))).collect(),
            tiles,
            modules,
            float_faults: float_faults?,
        })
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
        kinds.chain(wiring).chain(self.float_faults.iter().map(|(_, fault)| fault.clone())).collect()
    }

    pub fn systems(&self) -> Vec<(String, String)> {
        let both = |(tile, (name, _)): (&Tile, &(String, Core))| {
            [(name.clone(), &self.verilog), (format!("{name}.model"), &self.model)]
                .map(|(name, array)| (name, array.tiles[tile].system.to_btor2()))
        };
        self.tiles.iter().unique_by(|(_, (name, _))| name).flat_map(both).collect()
    }
}
