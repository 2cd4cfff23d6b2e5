//! The top level: which instance is which tile, what drives each of their inputs, and the logic that is left.

use cgra_tv_fabric::Architecture;
use cgra_tv_fabric::rtl::proof::{self, Array, CLOCK_ENABLE, Part};
use cgra_tv_fabric::rtl::{BUS, TOP, instance_name};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::tile::Tile;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::read::{Reader, TileModule, clock_at};
use crate::verilog::{Bit, Clock, Design, Instance, Netlist, Signal, Source};

/// Begins the name of the input that holds a tile's outputs. No port can have a space in its name.
const FROM_TILE: &str = "from ";

/// Flattened down to the tiles, each of which has become one input that holds all its outputs.
pub(super) struct TopLevel {
    netlist: Netlist,
    tiles: IndexMap<Tile, Instance>,
    /// By source: the bits of an input, a tile or an undriven wire. Any other source is logic, and has none.
    drivers: Vec<Vec<proof::Source>>,
    /// The name of each word that the logic drives.
    glued: IndexMap<Vec<Bit>, String>,
    word_bits: u32,
}

fn local_name(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

/// Where the instance is told that it is.
fn position(instance: &Instance) -> Option<Tile> {
    let number = |port: &str| {
        instance.inputs.get(port)?.iter().rev().try_fold(0_u8, |high, bit| match bit {
            Bit::Fixed(value) => high.checked_mul(2)?.checked_add(u8::from(*value)),
            _ => None,
        })
    };
    Some(Tile { x: number("x")?, y: number("y")? })
}

/// The source of each tile. An instance is placed by its `x` and `y` if those of all tiles are right, and otherwise by
/// its name first. The choice is not trusted: a wrong one shows as wrong wires.
fn placed(netlist: &Netlist, names: &FxHashMap<String, Tile>) -> FxHashMap<Tile, usize> {
    let instances = netlist.sources.iter().enumerate().filter_map(|(number, source)| match source {
        Source::Instance(instance) => {
            Some((number, names.get(local_name(&instance.name)).copied(), position(instance)))
        }
        _ => None,
    });
    let instances = instances.collect_vec();
    let positioned: FxHashMap<_, _> = instances.iter().filter_map(|&(number, _, at)| Some((at?, number))).collect();
    if names.values().all(|tile| positioned.contains_key(tile)) {
        return positioned;
    }
    let unnamed = instances.iter().filter_map(|&(number, name, at)| Some((at.filter(|_| name.is_none())?, number)));
    unnamed.chain(instances.iter().filter_map(|&(number, name, _)| Some((name?, number)))).collect()
}

impl TopLevel {
    pub fn new(design: &Design, architecture: &Architecture) -> Result<Self> {
        let names: FxHashMap<_, _> = architecture.all_tiles().map(|tile| (instance_name(tile), tile)).collect();
        let is_tile = |&(name, module): &(&str, &str)| {
            names.contains_key(local_name(name))
                || ["x", "y", "config_address"].iter().all(|port| design.has_input(module, port))
        };
        let modules: FxHashSet<&str> = design.instances().filter(is_tile).map(|(_, module)| module).collect();
        let mut netlist = design.netlist(design.top(), &|module| modules.contains(module))?;
        let (placed, word_bits) = (placed(&netlist, &names), architecture.word_bits());
        let mut drivers = netlist.sources.iter().map(|source| bits_of(source, word_bits)).collect_vec();
        let mut tiles = IndexMap::new();
        for (tile, &source) in architecture.all_tiles().filter_map(|tile| Some((tile, placed.get(&tile)?))) {
            let outputs =
                Source::Input { name: format!("{FROM_TILE}{}", instance_name(tile)), width: netlist.width_of(source) };
            let Source::Instance(instance) = std::mem::replace(&mut netlist.sources[source], outputs) else {
                unreachable!("an instance has one place")
            };
            for (name, &width) in &instance.outputs {
                drivers[source].extend(proof::Source::bits_of(Some(Part::Tile(tile)), name).take(width as usize));
            }
            tiles.insert(tile, instance);
        }
        Ok(Self { netlist, tiles, drivers, glued: IndexMap::new(), word_bits })
    }

    pub fn modules(&self) -> Vec<String> {
        self.tiles.values().map(|tile| &tile.module).unique().cloned().collect()
    }

    pub fn array(mut self, reader: &Reader, mut modules: FxHashMap<String, TileModule>) -> Result<Array> {
        let (clock, mut tiles, mut outputs) = (clock_at(&self.netlist, Some("clk")), IndexMap::new(), IndexMap::new());
        for (tile, instance) in std::mem::take(&mut self.tiles) {
            let module = modules.get_mut(&instance.module).expect("each tile's module is read");
            let wired = |(port, bits): (&String, &Vec<Bit>)| {
                let is_clock = module.clock.as_ref() == Some(port);
                (!is_clock).then(|| (port.clone(), self.word(bits, || format!("{}.{port}", instance.name))))
            };
            let mut inputs: IndexMap<_, _> = instance.inputs.iter().filter_map(wired).collect();
            let clocked = module.clock.as_ref().map(|port| self.clock(&clock, &instance, port, &mut inputs));
            let flaw = clocked.and_then(Result::err).or_else(|| self.pulsing_reset(&instance, &module.resets));
            let kind = module.kind(inputs.contains_key(CLOCK_ENABLE), reader)?;
            tiles.insert(tile, proof::Instance { name: instance.name, kind, inputs, flaw });
        }
        for name in self.netlist.outputs.clone() {
            let bits = self.netlist.signals[&name].bits.clone();
            outputs.insert(name.clone(), self.word(&bits, || name));
        }
        let word_bits = self.word_bits;
        Ok(Array { tiles, glue: self.glue(reader, &clock)?, outputs, word_bits })
    }

    /// Adds `clk` to the inputs of a tile, and the enable of any gates in front of it.
    fn clock(
        &mut self,
        wanted: &Result<Clock>,
        instance: &Instance,
        port: &str,
        inputs: &mut IndexMap<String, Vec<proof::Source>>,
    ) -> Result<()> {
        let bit = instance.inputs[port][0];
        if let Some(plain) = self.driver(bit) {
            inputs.insert("clk".into(), vec![plain]);
            return Ok(());
        }
        if let Some(enable) = self.netlist.add_enable(wanted, Clock { bit, is_rising: true }, &instance.place)? {
            inputs.insert(CLOCK_ENABLE.into(), self.word(&[enable], || format!("{}.{CLOCK_ENABLE}", instance.name)));
        }
        inputs.insert("clk".into(), proof::Source::bits_of(None, "clk").take(1).collect());
        Ok(())
    }

    /// Logic can give a pulse between two edges of the clock, which an asynchronous reset would act on.
    fn pulsing_reset(&self, instance: &Instance, ports: &[String]) -> Option<Error> {
        let bits = ports.iter().filter_map(|port| instance.inputs.get(port)).flatten().collect_vec();
        let is_clean = |&&bit: &&Bit| match self.netlist.plain_source(bit) {
            None => true,
            Some(Source::Input { name, .. }) => !name.starts_with(FROM_TILE),
            // It changes at another time than the inputs do, which logic in the tile may join it with.
            Some(Source::Register(register)) => register.is_synchronous() && bits.len() == 1,
            Some(_) => false,
        };
        let reason = "an asynchronous reset that comes through logic has no model";
        (!bits.iter().all(is_clean)).then(|| Error::unmodelled(&instance.place, reason))
    }

    /// `None` for a bit of the logic.
    fn driver(&self, bit: Bit) -> Option<proof::Source> {
        match bit {
            Bit::Fixed(value) => Some(proof::Source::Fixed(value)),
            Bit::Of { source, offset } => self.drivers.get(source)?.get(offset as usize).cloned(),
        }
    }

    /// A word with a bit of the logic becomes an output of the glue, under `name` unless it is one already.
    fn word(&mut self, bits: &[Bit], name: impl FnOnce() -> String) -> Vec<proof::Source> {
        bits.iter().map(|&bit| self.driver(bit)).collect::<Option<_>>().unwrap_or_else(|| {
            let name = self.glued.entry(bits.to_vec()).or_insert_with(|| format!("to {}", name()));
            proof::Source::bits_of(Some(Part::Glue), name).take(bits.len()).collect()
        })
    }

    fn glue(mut self, reader: &Reader, clock: &Result<Clock>) -> Result<Option<proof::Instance>> {
        if self.glued.is_empty() {
            return Ok(None);
        }
        let mut signals = std::mem::take(&mut self.netlist.signals);
        signals.retain(|_, signal| signal.bits.iter().any(|&bit| self.driver(bit).is_none()));
        self.netlist.outputs = self.glued.values().cloned().collect();
        signals.extend(self.glued.into_iter().map(|(bits, name)| (name, Signal { bits, lowest: Some(0) })));
        self.netlist.signals = signals;
        let inputs = self.netlist.sources.iter().zip(self.drivers).filter_map(|(source, drivers)| match source {
            Source::Input { name, .. } => Some((name.clone(), drivers)),
            _ => None,
        });
        let kind = reader.kind(reader.design.top(), &self.netlist, clock)?.into();
        Ok(Some(proof::Instance { name: TOP.into(), kind, inputs: inputs.collect(), flaw: None }))
    }
}

/// None for anything but a port of the top level or an undriven wire.
fn bits_of(source: &Source, word_bits: u32) -> Vec<proof::Source> {
    match source {
        // Nothing is known of the bits that a port has beyond a word, or beyond its part of the bus.
        Source::Input { name, width } => {
            let known = BUS.iter().find(|(own, _)| own == name).map_or(word_bits, |&(_, width)| width);
            let bits = proof::Source::bits_of(None, name).take(known.min(*width) as usize);
            bits.pad_using(*width as usize, |_| proof::Source::Floating).collect()
        }
        Source::Undefined { width, .. } => vec![proof::Source::Floating; *width as usize],
        _ => Vec::new(),
    }
}
