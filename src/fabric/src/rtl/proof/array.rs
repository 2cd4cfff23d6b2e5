//! A top level: its tiles, and what drives each bit of their inputs and of its own outputs.

use std::rc::Rc;

use cgra_tv_ir::system::TransitionSystem;
use cgra_tv_ir::term::{BlackBox, Term, Terms};
use cgra_tv_ir::tile::Tile;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::rtl::{Driver, TileModel, connections, pad, pad_driver, pads};
use crate::{Architecture, Core, IoMode};

/// What drives one bit.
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

/// A module that serves as a tile, flattened.
pub struct Kind {
    pub name: String,
    pub system: TransitionSystem,
    /// The function of each instance of a float unit in its Verilog. The model has none: it applies the functions themselves.
    pub unit_instances: Vec<BlackBox>,
}

pub struct Instance {
    pub kind: Rc<Kind>,
    /// The port that clocks it is called `clk` here, whatever its name.
    pub inputs: IndexMap<String, Vec<Source>>,
}

pub struct Array {
    pub tiles: IndexMap<Tile, Instance>,
    pub outputs: IndexMap<String, Vec<Source>>,
    pub word_bits: u32,
}

impl Source {
    /// The bits of a port, from the lowest up and without end.
    pub fn bits_of(tile: Option<Tile>, name: &str) -> impl Iterator<Item = Self> + use<> {
        let name: Rc<str> = name.into();
        (0..).map(move |bit| Self::Port { tile, name: name.clone(), bit })
    }
}

/// The array as `cgra-tv rtl` prints it.
pub struct Model {
    pub array: Array,
    /// By core: for each signal of the tile, the module that declares it.
    pub(super) modules: [FxHashMap<String, String>; 3],
}

impl Model {
    pub fn new(architecture: &Architecture) -> Self {
        let mut tiles = [Core::Io, Core::Pe, Core::Memory].map(|core| TileModel::new(architecture, core));
        let modules = tiles.each_mut().map(|tile| std::mem::take(&mut tile.modules));
        let kinds =
            tiles.map(|TileModel { name, system, .. }| Rc::new(Kind { name, system, unit_instances: Vec::new() }));
        let bits = |driver: Driver, width: u32| match driver {
            Driver::Constant(value) => (0..width).map(|bit| Source::Fixed(value >> bit & 1 == 1)).collect(),
            Driver::Port(name) => Source::bits_of(None, &name).take(width as usize).collect(),
            Driver::Tile(tile, name) => Source::bits_of(Some(tile), &name).take(width as usize).collect(),
        };
        let instance = |tile: Tile| Instance {
            kind: kinds[architecture.core(tile).expect("a tile of the array") as usize].clone(),
            inputs: connections(architecture, tile)
                .into_iter()
                .map(|(name, width, driver)| (name, bits(driver, width)))
                .collect(),
        };
        let output = |(tile, network)| {
            (pad(tile, network, IoMode::Output), bits(pad_driver(tile, network), architecture.width(network)))
        };
        let array = Array {
            tiles: architecture.all_tiles().map(|tile| (tile, instance(tile))).collect(),
            outputs: pads(architecture).map(output).collect(),
            word_bits: architecture.word_bits(),
        };
        Self { array, modules }
    }
}

/// The word that `sources` make up. `whole` gives all of the port that a bit is in, or else that one bit.
pub(super) fn joined<E>(
    t: &Terms,
    sources: &[Source],
    mut whole: impl FnMut(&Source) -> Result<Term, E>,
) -> Result<Term, E> {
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
