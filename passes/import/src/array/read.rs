//! The top level as tiles and wires, each kind of tile as a transition system, and the modules of the float units.

use std::rc::Rc;

use cgra_tv_fabric::rtl::proof::{self, Array, FloatUnit, Implementation, Kind};
use cgra_tv_fabric::rtl::{BUS, FLOAT_UNITS, instance_name};
use cgra_tv_ir::error::{Error, ErrorKind, Place, Result};
use cgra_tv_ir::tile::Tile;
use cgra_tv_solve::Prover;
use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Folder;
use crate::verilog::{Bit, Clock, Design, Instance, Netlist, Source};

/// Each takes a proof.
const MAX_KINDS: usize = 32;

/// By module.
type Units = IndexMap<String, FloatUnit>;

struct ClockedKind {
    kind: Rc<Kind>,
    /// The port that clocks its registers.
    clock: Option<String>,
}

impl Folder<'_> {
    pub(super) fn read(&self, prover: &Prover) -> Result<Implementation> {
        let Self { path, architecture, .. } = self;
        let design = self.sources.clone().elaborate(prover.deadline())?;
        let version = design.attribute("cgra_version").map_or(1, |digits| digits.parse().unwrap_or(0));
        architecture.accept(version, design.attribute("cgra_architecture"), &Place::in_file(path))?;
        let top = design.netlist(design.top(), &|_| true)?;
        let tiles = tiles_of(&top, architecture.all_tiles());
        let names = tiles.values().map(|tile| tile.module.as_str()).unique().collect_vec();
        if names.len() > MAX_KINDS {
            return Err(Error::in_file(path, format!("has {} kinds of tile; the limit is {MAX_KINDS}", names.len())));
        }
        let is_unit = |module: &str| FLOAT_UNITS.iter().any(|unit| unit.name() == design.declared_name(module));
        let netlists: Vec<Result<Netlist>> = names.par_iter().map(|name| design.netlist(name, &is_unit)).collect();
        let netlists: Vec<Netlist> = netlists.into_iter().try_collect()?;
        design.require_agreed(self.assumptions, prover.deadline())?;

        let (units, mut kinds) = (float_units(&design)?, FxHashMap::default());
        for (&name, netlist) in names.iter().zip(&netlists) {
            kinds.insert(name, clocked_kind(name, netlist, &units)?);
        }
        let array = wiring(&top, &tiles, &kinds, architecture.word_bits());
        Ok(Implementation { array, units: units.into_values().collect() })
    }
}

/// The instances that are named after one of `places`.
fn tiles_of(top: &Netlist, places: impl Iterator<Item = Tile>) -> IndexMap<Tile, &Instance> {
    let instances = top.sources.iter().filter_map(|source| match source {
        Source::Instance(instance) => Some((&*instance.name, instance)),
        _ => None,
    });
    let instances: FxHashMap<&str, &Instance> = instances.collect();
    places.filter_map(|tile| Some((tile, *instances.get(&*instance_name(tile))?))).collect()
}

/// Fails only on bad input.
fn float_units(design: &Design) -> Result<Units> {
    let mut units = Units::new();
    for function in FLOAT_UNITS {
        for module in design.variants(function.name()) {
            let netlist = design.netlist(module, &|_| false);
            let body = match netlist.and_then(|netlist| netlist.plain_system(&netlist.inferred_clock(|_| false))) {
                Err(error) if error.kind == ErrorKind::BadInput => return Err(error),
                body => body,
            };
            units.insert(module.into(), FloatUnit { function, body, place: design.place_of_module(module) });
        }
    }
    Ok(units)
}

/// Its clock is `clk` if that clocks anything. The top level shows whether any other name is wired to `clk`.
fn clocked_kind(name: &str, netlist: &Netlist, units: &Units) -> Result<ClockedKind> {
    let clocking = netlist.clocking_bits();
    let bit_of = |port: &String| netlist.signals[port].bits.iter().exactly_one().ok().copied();
    let is_clock = |port: &&String| {
        let is_input = |bit| matches!(netlist.source_of(bit), Some(Source::Input { name, .. }) if name == *port);
        bit_of(port).is_some_and(|bit| clocking.contains(&bit) && is_input(bit))
    };
    let port = netlist.ports.iter().filter(is_clock).min_by_key(|port| *port != "clk");
    let clock = port.and_then(bit_of).map(|bit| Clock { bit, is_rising: true });
    let clock = clock.ok_or_else(|| Error::unmodelled(&netlist.top.place, "a cycle is the rising edge of clk"));
    // Any instance that is left, but for a float unit, is a black box without a model.
    let function_of = |instance: &Instance| {
        units.get(&instance.module).map(|unit| unit.function).ok_or_else(|| instance.as_black_box().unmodelled())
    };
    let unit_instances = netlist.sources.iter().filter_map(|source| match source {
        Source::Instance(instance) => function_of(instance).ok(),
        _ => None,
    });
    let kind = Kind {
        name: name.into(),
        system: netlist.system(&clock, &function_of)?,
        unit_instances: unit_instances.collect(),
    };
    Ok(ClockedKind { kind: kind.into(), clock: port.cloned() })
}

fn wiring(
    top: &Netlist,
    tiles: &IndexMap<Tile, &Instance>,
    kinds: &FxHashMap<&str, ClockedKind>,
    word_bits: u32,
) -> Array {
    let places: FxHashMap<&str, Tile> = tiles.iter().map(|(&tile, instance)| (&*instance.name, tile)).collect();
    let drivers = top.sources.iter().map(|source| bits_of(source, &places, word_bits)).collect_vec();
    let driver = |&bit: &Bit| match bit {
        Bit::Fixed(value) => proof::Source::Fixed(value),
        Bit::Of { source, offset } => drivers[source].get(offset as usize).cloned().unwrap_or(proof::Source::Other),
    };
    let word = |bits: &[Bit]| bits.iter().map(driver).collect_vec();
    let wired = |instance: &Instance| {
        let ClockedKind { kind, clock } = &kinds[&*instance.module];
        let mut inputs: IndexMap<_, _> =
            instance.inputs.iter().map(|(name, bits)| (name.clone(), word(bits))).collect();
        if let Some(clock) = clock {
            inputs.insert("clk".into(), inputs.get(clock).cloned().unwrap_or(vec![proof::Source::Other]));
        }
        proof::Instance { kind: kind.clone(), inputs }
    };
    Array {
        tiles: tiles.iter().map(|(&tile, instance)| (tile, wired(instance))).collect(),
        outputs: top.outputs.iter().map(|name| (name.clone(), word(&top.signals[name].bits))).collect(),
        word_bits,
    }
}

/// None for anything but a port of the top level, an undriven wire or a tile.
fn bits_of(source: &Source, tiles: &FxHashMap<&str, Tile>, word_bits: u32) -> Vec<proof::Source> {
    match source {
        // Nothing is known of the bits that a port has beyond a word, or beyond its part of the bus.
        Source::Input { name, width } => {
            let known = BUS.iter().find(|(own, _)| own == name).map_or(word_bits, |&(_, width)| width);
            let bits = proof::Source::bits_of(None, name).take(known as usize);
            bits.pad_using(*width as usize, |_| proof::Source::Floating).collect()
        }
        Source::Undefined { width, .. } => vec![proof::Source::Floating; *width as usize],
        Source::Instance(instance) if let Some(&tile) = tiles.get(&*instance.name) => {
            let ports = instance.outputs.iter();
            ports.flat_map(|(name, &width)| proof::Source::bits_of(Some(tile), name).take(width as usize)).collect()
        }
        _ => Vec::new(),
    }
}
