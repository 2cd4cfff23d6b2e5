//! A top level: its tiles, any logic between them, and what drives each bit of their inputs and of its own outputs.

use std::rc::Rc;

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::system::TransitionSystem;
use cgra_tv_ir::term::{BlackBox, Term, Terms};
use cgra_tv_ir::tile::Tile;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::rtl::{Driver, TOP, TileModel, connections, instance_name, pad, pad_driver, pads};
use crate::{Architecture, Core, IoMode};

/// The input of a tile that is 1 where the top level's gates let the clock's edge pass. No port can have this name.
pub const CLOCK_ENABLE: &str = "clock enable";

/// What a top level is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// All its logic and registers outside the tiles.
    Glue,
    Tile(Tile),
}

/// What drives one bit.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Source {
    Fixed(bool),
    Floating,
    /// A bit of an input of the top level, or of an output of a part.
    Port {
        part: Option<Part>,
        name: Rc<str>,
        bit: u32,
    },
}

/// A module that serves as a tile, flattened, or else the glue.
pub struct Kind {
    pub name: String,
    pub system: TransitionSystem,
    /// The function of each instance of a float unit in its Verilog. The model has none: it applies the functions themselves.
    pub unit_instances: Vec<BlackBox>,
    pub provenance: Provenance,
}

/// Where the parts of a system are written, for blame.
#[derive(Clone, Default)]
pub struct Provenance {
    /// The operators and registers that one line gives.
    pub terms: FxHashMap<Term, Written>,
    /// For each signal, the start of the module that drives it. An input port is driven by the module outside.
    pub signals: FxHashMap<String, Written>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Written {
    pub module: String,
    pub place: Place,
}

#[derive(Clone)]
pub struct Instance {
    /// Its path in the text.
    pub name: String,
    pub kind: Rc<Kind>,
    /// The port that clocks it is called `clk` here, whatever its name.
    pub inputs: IndexMap<String, Vec<Source>>,
    /// Why its clock or its reset has no model.
    pub flaw: Option<Error>,
}

#[derive(Clone)]
pub struct Array {
    pub tiles: IndexMap<Tile, Instance>,
    /// `None` if the top level has only tiles and wires.
    pub glue: Option<Instance>,
    pub outputs: IndexMap<String, Vec<Source>>,
    pub word_bits: u32,
}

impl Part {
    pub fn name(self) -> String {
        match self {
            Self::Glue => TOP.into(),
            Self::Tile(tile) => instance_name(tile),
        }
    }
}

impl Source {
    /// The bits of a port, from the lowest up and without end.
    pub fn bits_of(part: Option<Part>, name: &str) -> impl Iterator<Item = Self> + use<> {
        let name: Rc<str> = name.into();
        (0..).map(move |bit| Self::Port { part, name: name.clone(), bit })
    }

    pub fn is_glue(&self) -> bool {
        matches!(self, Self::Port { part: Some(Part::Glue), .. })
    }
}

impl Kind {
    pub fn of_model(name: String, system: TransitionSystem) -> Self {
        Self { name, system, unit_instances: Vec::new(), provenance: Provenance::default() }
    }
}

impl Provenance {
    /// For a system in which each term has become its `image`.
    pub fn rewritten(&self, image: impl Fn(Term) -> Option<Term>) -> Self {
        let terms = self.terms.iter().sorted_by_key(|(term, _)| **term);
        let terms = terms.filter_map(|(&term, written)| Some((image(term)?, written.clone())));
        Self { terms: terms.collect(), signals: self.signals.clone() }
    }
}

impl Array {
    pub fn part(&self, part: Part) -> Option<&Instance> {
        match part {
            Part::Glue => self.glue.as_ref(),
            Part::Tile(tile) => self.tiles.get(&tile),
        }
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
        let kinds = tiles.map(|TileModel { name, system, .. }| Rc::new(Kind::of_model(name, system)));
        let bits = |driver: Driver, width: u32| match driver {
            Driver::Constant(value) => (0..width).map(|bit| Source::Fixed(value >> bit & 1 == 1)).collect(),
            Driver::Port(name) => Source::bits_of(None, &name).take(width as usize).collect(),
            Driver::Tile(tile, name) => Source::bits_of(Some(Part::Tile(tile)), &name).take(width as usize).collect(),
        };
        let instance = |tile: Tile| Instance {
            name: instance_name(tile),
            flaw: None,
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
            glue: None,
            outputs: pads(architecture).map(output).collect(),
            word_bits: architecture.word_bits(),
        };
        Self { array, modules }
    }
}

/// The word that `sources` make up. `whole` gives all of the port that a bit is in, or else that one bit.
pub(super) fn joined(t: &Terms, sources: &[Source], mut whole: impl FnMut(&Source) -> Result<Term>) -> Result<Term> {
    let continues = |low: &Source, high: &Source| match (low, high) {
        (Source::Port { part, name, bit }, next) => {
            *next == Source::Port { part: *part, name: name.clone(), bit: bit + 1 }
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
