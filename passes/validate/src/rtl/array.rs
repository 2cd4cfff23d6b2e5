//! A top level: its tiles, and what drives each bit of their inputs and of its own outputs.

use std::rc::Rc;

use cgra_tv_fabric::rtl::{self as model, Driver};
use cgra_tv_fabric::{Architecture, IoMode};
use cgra_tv_import::verilog::{self, Bit, Netlist};
use cgra_tv_ir::system::TransitionSystem;
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_ir::tile::Tile;
use indexmap::IndexMap;
use itertools::Itertools;

#[derive(Clone, PartialEq, Eq)]
pub enum Source {
    Fixed(bool),
    Floating,
    /// A bit of an input of the top level, or of an output of a tile.
    Port {
        tile: Option<Tile>,
        name: Rc<str>,
        bit: u32,
    },
    /// Something that is no tile.
    Other,
}

pub struct Instance {
    pub system: Rc<TransitionSystem>,
    /// The port that clocks it is called `clk` here, whatever its name.
    pub inputs: IndexMap<String, Vec<Source>>,
}

pub struct Array {
    pub tiles: IndexMap<Tile, Instance>,
    pub outputs: IndexMap<String, Vec<Source>>,
}

pub fn all_tiles(architecture: &Architecture) -> impl Iterator<Item = Tile> {
    (0..architecture.height()).cartesian_product(0..architecture.columns()).map(|(y, x)| Tile { x, y })
}

fn port_bits(tile: Option<Tile>, name: &str) -> impl Iterator<Item = Source> + use<> {
    let name: Rc<str> = name.into();
    (0..).map(move |bit| Source::Port { tile, name: name.clone(), bit })
}

impl Array {
    /// `kinds` has a system for each kind of core.
    pub fn of_model(architecture: &Architecture, kinds: &[Rc<TransitionSystem>; 3]) -> Self {
        let bits = |driver: Driver, width: u32| match driver {
            Driver::Constant(value) => (0..width).map(|bit| Source::Fixed(value >> bit & 1 == 1)).collect(),
            Driver::Port(name) => port_bits(None, &name).take(width as usize).collect(),
            Driver::Tile(tile, name) => port_bits(Some(tile), &name).take(width as usize).collect(),
        };
        let instance = |tile: Tile| Instance {
            system: kinds[architecture.core(tile).expect("a tile of the array") as usize].clone(),
            inputs: model::connections(architecture, tile)
                .into_iter()
                .map(|(name, width, driver)| (name, bits(driver, width)))
                .collect(),
        };
        let output = |(tile, network)| {
            (model::pad(tile, network, IoMode::Output), bits(model::pad_driver(tile, network), network.width()))
        };
        Self {
            tiles: all_tiles(architecture).map(|tile| (tile, instance(tile))).collect(),
            outputs: model::pads(architecture).map(output).collect(),
        }
    }

    /// `kind` gives the system of a tile's module, and the name of its clock.
    pub fn of_netlist(
        top: &Netlist,
        instances: &IndexMap<Tile, &verilog::Instance>,
        kind: impl Fn(&str) -> (Rc<TransitionSystem>, Option<String>),
    ) -> Self {
        let tiles: IndexMap<&str, Tile> = instances.iter().map(|(&tile, instance)| (&*instance.name, tile)).collect();
        let bits_of = |source: &verilog::Source| match source {
            // Nothing is known of the bits that a port has beyond a word, or beyond its part of the bus.
            verilog::Source::Input { name, width } => {
                let known = model::BUS.iter().find(|(own, _)| own == name).map_or(16, |&(_, width)| width as usize);
                port_bits(None, name).take(known).pad_using(*width as usize, |_| Source::Floating).collect()
            }
            verilog::Source::Undefined { width, .. } => vec![Source::Floating; *width as usize],
            verilog::Source::Instance(instance) if let Some(&tile) = tiles.get(&*instance.name) => {
                let ports = instance.outputs.iter();
                ports.flat_map(|(name, &width)| port_bits(Some(tile), name).take(width as usize)).collect()
            }
            _ => Vec::new(),
        };
        let drivers: Vec<Vec<Source>> = top.sources.iter().map(bits_of).collect();
        let source = |&bit: &Bit| match bit {
            Bit::Fixed(value) => Source::Fixed(value),
            Bit::Of { source, offset } => drivers[source].get(offset as usize).cloned().unwrap_or(Source::Other),
        };
        let sources = |bits: &Vec<Bit>| bits.iter().map(source).collect_vec();
        let instance = |instance: &verilog::Instance| {
            let (system, clock) = kind(&instance.module);
            let mut inputs: IndexMap<_, _> =
                instance.inputs.iter().map(|(name, bits)| (name.clone(), sources(bits))).collect();
            if let Some(clock) = clock {
                inputs.insert("clk".into(), inputs.get(&clock).cloned().unwrap_or(vec![Source::Other]));
            }
            Instance { system, inputs }
        };
        Self {
            tiles: instances.iter().map(|(&tile, own)| (tile, instance(own))).collect(),
            outputs: top.outputs.iter().map(|name| (name.clone(), sources(&top.signals[name].bits))).collect(),
        }
    }
}

/// The word that `sources` make up. `whole` gives all of the port that a bit is in, or else that one bit.
pub fn joined<E>(t: &Terms, sources: &[Source], mut whole: impl FnMut(&Source) -> Result<Term, E>) -> Result<Term, E> {
    let continues = |low: &Source, high: &Source| match (low, high) {
        (Source::Port { tile, name, bit }, next) => {
            *next == Source::Port { tile: *tile, name: name.clone(), bit: bit + 1 }
        }
        _ => false,
    };
    let part = |run: &[Source]| match run[0] {
        Source::Fixed(value) => Ok(t.truth(value)),
        Source::Port { bit, .. } => {
            let (port, width) = (whole(&run[0])?, run.len() as u32);
            Ok(t.slice(t.zext(port, t.width(port).max(bit + width)), bit, width))
        }
        _ => whole(&run[0]),
    };
    sources
        .chunk_by(continues)
        .map(part)
        .process_results(|parts| parts.reduce(|low, high| t.concat(high, low)))
        .map(|word| word.expect("a port has bits"))
}
