//! A top level: its tiles, and what drives each bit of their inputs and of its own outputs.

use std::rc::Rc;

use cgra_tv_core::fabric::rtl::{self as model, Driver};
use cgra_tv_core::fabric::{Architecture, IoMode, Tile};
use cgra_tv_core::system::System;
use cgra_tv_core::system::yosys::{Bit, Cell, Netlist};
use cgra_tv_core::term::{Term, Terms};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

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
    /// A cell that is no tile, or several drivers at once.
    Other,
}

pub struct Instance {
    pub system: Rc<System>,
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
    pub fn of_model(architecture: &Architecture, kinds: &[Rc<System>; 3]) -> Self {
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

    /// `kind` gives the system of a tile's cell, and the name of its clock.
    pub fn of_netlist(
        top: &Netlist,
        cells: &IndexMap<Tile, &Cell>,
        kind: impl Fn(&Cell) -> (Rc<System>, Option<String>),
    ) -> Self {
        let tiles: FxHashMap<String, Tile> = cells.keys().map(|&tile| (model::instance_name(tile), tile)).collect();
        let mut drivers = FxHashMap::<Bit, Source>::default();
        let mut drive = |bits: &[Bit], sources: &mut dyn Iterator<Item = Source>| {
            bits.iter().zip(sources).for_each(|(&bit, source)| {
                _ = drivers.entry(bit).and_modify(|known| *known = Source::Other).or_insert(source)
            });
        };
        top.ports.iter().filter(|(_, port)| port.direction != "output").for_each(|(name, port)| {
            // Nothing is known of the bits that a port has beyond a word, or beyond its part of the bus.
            let known = model::BUS.iter().find(|(own, _)| own == name).map_or(16, |&(_, width)| width as usize);
            drive(&port.bits, &mut port_bits(None, name).take(known).chain(std::iter::repeat(Source::Floating)));
        });
        for (name, cell) in &top.cells {
            for (port, bits) in cell
                .connections
                .iter()
                .filter(|(port, _)| cell.port_directions.get(*port).is_none_or(|way| way != "input"))
            {
                match tiles.get(name) {
                    Some(&tile) => drive(bits, &mut port_bits(Some(tile), port)),
                    None => drive(bits, &mut std::iter::repeat(Source::Other)),
                }
            }
        }
        let source = |bit: &Bit| match bit {
            Bit::Fixed(digit @ ('0' | '1')) => Source::Fixed(*digit == '1'),
            Bit::Fixed(_) => Source::Floating,
            Bit::Net(_) => drivers.get(bit).cloned().unwrap_or(Source::Floating),
        };
        let instance = |cell: &Cell| {
            let (system, clock) = kind(cell);
            let sources = |name: &str, width: u32| {
                let bits = cell.connections.get(name).into_iter().flatten().map(source);
                bits.chain(std::iter::repeat(Source::Floating)).take(width as usize).collect_vec()
            };
            let ports = system.inputs.iter().filter(|(name, _)| !name.starts_with('$'));
            let mut inputs: IndexMap<_, _> =
                ports.map(|(name, &term)| (name.clone(), sources(name, system.terms.width(term)))).collect();
            inputs.extend(clock.map(|clock| ("clk".to_string(), sources(&clock, 1))));
            Instance { system, inputs }
        };
        let outputs = top.ports.iter().filter(|(_, port)| port.direction == "output");
        Self {
            tiles: cells.iter().map(|(&tile, cell)| (tile, instance(cell))).collect(),
            outputs: outputs.map(|(name, port)| (name.clone(), port.bits.iter().map(source).collect())).collect(),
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
