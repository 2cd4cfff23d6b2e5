//! The streams of a dense ready-valid design, and the words that their FIFOs start with.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::Bits;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::cells::Wire;
use super::memories::is_rom;
use super::{Connection, Top, View};
use crate::coreir::{Cell, Instance, Module, Owner, Primitive, Tile, TileKind};

/// Of every FIFO, in the build that upstream's regression uses.
pub const DEPTH: usize = 2;

/// A register of the design or of its route.
#[derive(Clone, PartialEq)]
pub struct Stage {
    pub name: String,
    pub initial: usize,
}

/// The registers that a route has before each pin of an instance, from the driver on.
pub type Stages = FxHashMap<(String, String), Vec<Stage>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Prefill {
    num_input_fifo: usize,
    num_output_fifo: usize,
}

pub(in crate::aha) fn unmodelled(instance: &Instance, problem: &str) -> Error {
    Error::unmodelled(&instance.place, format!("{} {problem}", instance.name))
}

fn fitting(instance: &Instance, count: Option<usize>) -> Result<usize> {
    let problem =
        || Error::bad_input(&instance.place, format!("a FIFO of {} must start with 0 to {DEPTH} words", instance.name));
    count.filter(|&count| count <= DEPTH).ok_or_else(problem)
}

/// How many words a FIFO of an instance starts with: a register's own, or that of a PE's `pin`.
pub fn initial_words(instance: &Instance, pin: &str) -> Result<usize> {
    let mut counts = Vec::new();
    for (key, value) in &instance.prefill {
        let given = Prefill::deserialize(value).ok();
        counts.extend(match (&instance.cell, key.strip_prefix('.')) {
            (Cell::Primitive(own, _), None) if own.operator == "reg" => Some(usize::deserialize(value).ok()),
            (Cell::Pe(..), Some(own)) if own.starts_with("data") && pin == "O0" => {
                Some(given.map(|own| own.num_output_fifo))
            }
            (Cell::Pe(..), Some(own)) if own.starts_with("data") => {
                (own == pin).then(|| given.map(|own| own.num_input_fifo))
            }
            _ => return Err(unmodelled(instance, &format!("has the metadata {key}, which is not modelled there"))),
        });
    }
    match counts.into_iter().all_equal_value() {
        Ok(count) => fitting(instance, count),
        Err(own) if own.0.is_none() => Ok(0),
        Err(_) => Err(unmodelled(instance, "has two numbers of words for its output FIFO")),
    }
}

/// A connection on the network for words.
pub struct Stream<'a> {
    pub from: &'a Instance,
    /// The pin of `from`.
    pub output: &'a str,
    pub to: &'a Instance,
    pub pin: &'a str,
    pub registers: Vec<Stage>,
}

/// What an instance is to a stream.
#[derive(Clone, Copy)]
pub enum Unit<'a> {
    Pe,
    Io {
        width: u32,
    },
    Rom(&'a Tile),
    /// A memory tile that is no ROM, or a Pond.
    Buffer(&'a Tile),
    Other,
}

impl<'a> Unit<'a> {
    pub fn of(instance: &'a Instance) -> Self {
        match &instance.cell {
            Cell::Pe(..) => Self::Pe,
            Cell::Primitive(Primitive { tile: Some(tile), .. }, _) => match tile.kind {
                TileKind::Io { width } => Self::Io { width },
                TileKind::Memory { is_amber: false } if is_rom(tile) => Self::Rom(tile),
                TileKind::Memory { is_amber: false } | TileKind::Pond => Self::Buffer(tile),
                _ => Self::Other,
            },
            _ => Self::Other,
        }
    }

    /// Whether the handshake of this pin is modelled. A buffer's configuration says which of its own it uses.
    fn has_stream(self, pin: &str) -> bool {
        match self {
            Self::Pe => ["data0", "data1", "data2", "O0"].contains(&pin),
            Self::Io { .. } => ["in", "out"].contains(&pin),
            Self::Rom(_) => ["addr_in_0", "data_out_0"].contains(&pin),
            Self::Buffer(_) => pin.starts_with("data_"),
            Self::Other => false,
        }
    }
}

/// Whether `connection` cannot hold up a word. An output's words have a handshake of their own, and a ROM does not wait for its
/// enable, which must then come from a PE that does nothing else.
fn is_idle(connection: &Connection, ends: [Unit; 2], all: &[Connection]) -> bool {
    let Connection { from, to, .. } = *connection;
    let is_enable = |own: &Connection| own.to.0 != from.0 && (own.from.0 != from.0 || own.to.1 == "ren_in_0");
    match (ends, from.1, to.1) {
        ([_, Unit::Io { width: 1 }], "stencil_valid", _) | ([Unit::Io { width: 1 }, _], _, "flush") => true,
        ([Unit::Pe, Unit::Rom(_)], _, "ren_in_0") => all.iter().all(is_enable),
        _ => false,
    }
}

/// A register that leads to no tile is never emptied, and so stops the net that it is on.
fn refuse_dead_ends(module: &Module, streams: &[Stream]) -> Result<()> {
    let passed: FxHashSet<&str> = streams.iter().flat_map(|own| &own.registers).map(|own| &*own.name).collect();
    let is_dead_end = |&(at, own): &(usize, &Instance)| {
        let holds_up = |owner: Owner| {
            let is_word = module.leaves(Owner::Instance(at))[0].width > 1;
            matches!(owner, Owner::Instance(from) if is_word || matches!(module.instances[from].cell, Cell::Pe(..)))
        };
        matches!(&own.cell, Cell::Primitive(own, _) if own.operator == "reg")
            && !passed.contains(&*own.name)
            && module.drivers(Owner::Instance(at), 0).iter().any(|piece| holds_up(piece.owner))
    };
    let dead_end = module.instances.iter().enumerate().find(is_dead_end);
    dead_end.map_or(Ok(()), |own| Err(unmodelled(own.1, "leads to no tile, so it is not known to take its words")))
}

/// The registers before a pin, whose way [`Top::connections`] has checked.
fn registers_before(module: &Module, at: usize, pin: &str) -> Result<Vec<Stage>> {
    let leaf = module.leaves(Owner::Instance(at)).iter().position(|own| own.name == pin).expect("it is connected");
    let (mut owner, mut stages) = (module.drivers(Owner::Instance(at), leaf)[0].owner, Vec::new());
    while let Owner::Instance(from) = owner
        && let instance @ Instance { cell: Cell::Primitive(Primitive { tile: None, .. }, _), .. } =
            &module.instances[from]
    {
        stages.insert(0, Stage { name: instance.name.clone(), initial: initial_words(instance, "")? });
        owner = module.drivers(owner, 0)[0].owner;
    }
    Ok(stages)
}

impl Top {
    /// Fails for what is not modelled.
    pub(crate) fn streams(&self) -> Result<Vec<Stream<'_>>> {
        let (module, connections, mut streams) = (self.module(), self.connections()?, Vec::new());
        let positions: FxHashMap<&str, usize> = module.instances.iter().map(|own| &*own.name).zip(0..).collect();
        for connection in &connections {
            let [from, to] = [connection.from.0, connection.to.0].map(|own| &module.instances[positions[own]]);
            let (ends, output, pin) = ([from, to].map(Unit::of), connection.from.1, connection.to.1);
            if is_idle(connection, ends, &connections) {
                continue;
            } else if connection.is_bit || !ends[0].has_stream(output) || !ends[1].has_stream(pin) {
                return Err(unmodelled(
                    to,
                    &format!("takes {}.{output} on {pin}, whose handshake is not modelled", from.name),
                ));
            }
            let registers = registers_before(module, positions[connection.to.0], pin)?;
            streams.push(Stream { from, output, to, pin, registers });
        }
        refuse_dead_ends(module, &streams).map(|()| streams)
    }

    pub(crate) fn instruction(&self, pe: &Instance) -> Result<Bits> {
        let (view, position) = (View::default(), self.module().instances.iter().position(|own| own.name == pe.name));
        let (mut importer, owner) = (self.importer(&view), Owner::Instance(position.expect("it is the design's")));
        let link =
            importer.pin(Wire { scope: 0, owner, leaf: 0 }, "inst").map(|pin| importer.follow(pin)).transpose()?;
        link.and_then(|link| importer.constant(link)).ok_or_else(|| unmodelled(pe, "has no constant instruction"))
    }
}
