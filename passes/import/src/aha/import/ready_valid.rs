//! A dense ready-valid design as a [`MarkedGraph`].
//!
//! Each word port of a PE or an IO tile has a FIFO, and so has each register. A PE fires when all its wired inputs have a word, and
//! a net is a lazy fork between FIFOs. Traces of the RTL confirm this cycle by cycle.

use cgra_tv_check::marked::{Actor, ActorId, Fifo, FifoId, MarkedGraph, Role};
use cgra_tv_fabric::Network;
use cgra_tv_fabric::pe::{Operand, Pin};
use cgra_tv_ir::affine;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::{self, Linear};
use cgra_tv_ir::term::Bits;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::cells::Wire;
use super::{Top, View};
use crate::aha::WORD_BITS;
use crate::aha::schedule::long_wait;
use crate::coreir::{Cell, Instance, Module, Owner, Primitive, TileKind};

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

fn unmodelled(instance: &Instance, problem: &str) -> Error {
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
    pub to: &'a Instance,
    pub pin: &'a str,
    pub registers: Vec<Stage>,
}

fn tile_kind(instance: &Instance) -> Option<TileKind> {
    if let Cell::Primitive(Primitive { tile: Some(tile), .. }, _) = &instance.cell { Some(tile.kind) } else { None }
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
    /// Fails for what is not modelled. An output's valid signal is left out, since its words have a handshake of their own.
    pub(crate) fn streams(&self) -> Result<Vec<Stream<'_>>> {
        let module = self.module();
        let positions: FxHashMap<&str, usize> = module.instances.iter().map(|own| &*own.name).zip(0..).collect();
        let mut streams = Vec::new();
        for connection in self.connections()? {
            let [from, to] = [connection.from.0, connection.to.0].map(|own| &module.instances[positions[own]]);
            let is_valid_signal =
                connection.from.1 == "stencil_valid" && tile_kind(to) == Some(TileKind::Io { width: 1 });
            let is_core = |own: &Instance| {
                matches!(own.cell, Cell::Pe(..)) || matches!(tile_kind(own), Some(TileKind::Io { .. }))
            };
            let is_flush = connection.to.1 == "flush" && is_core(from);
            if is_valid_signal || is_flush {
                continue;
            } else if let Some(other) = [from, to].into_iter().find(|own| !is_core(own)) {
                return Err(unmodelled(other, "is a memory of a ready-valid design, which is not modelled"));
            } else if connection.is_bit
                || !["O0", "out"].contains(&connection.from.1)
                || !connection.to.1.starts_with("data") && connection.to.1 != "in"
            {
                return Err(unmodelled(to, "takes a bit or a PE's further output, whose handshake is not modelled"));
            }
            let pin = connection.to.1;
            streams.push(Stream {
                from,
                to,
                pin,
                registers: registers_before(module, positions[connection.to.0], pin)?,
            });
        }
        Ok(streams)
    }

    pub(crate) fn instruction(&self, pe: &Instance) -> Result<Bits> {
        let (view, position) = (View::default(), self.module().instances.iter().position(|own| own.name == pe.name));
        let (mut importer, owner) = (self.importer(&view), Owner::Instance(position.expect("it is the design's")));
        let link =
            importer.pin(Wire { scope: 0, owner, leaf: 0 }, "inst").map(|pin| importer.follow(pin)).transpose()?;
        link.and_then(|link| importer.constant(link)).ok_or_else(|| unmodelled(pe, "has no constant instruction"))
    }

    /// With the registers of a route, if there is one. `arrays` is how many a source has.
    pub fn marked_graph(&self, route: Option<&Stages>, arrays: Option<usize>) -> Result<MarkedGraph> {
        let (streams, mut builder) = (self.streams()?, Builder::new(self, false)?);
        if arrays.is_some_and(|count| builder.graph.arrays.len() < count) {
            builder = Builder::new(self, true)?;
        }
        for stream in &streams {
            let stages = match route {
                Some(route) => &route[&(stream.to.name.clone(), stream.pin.into())],
                None => &stream.registers,
            };
            builder.connect(stream, stages)?;
        }
        let Builder { graph, .. } = builder;
        let is_fed = |id: ActorId| graph.fifos.iter().any(|own| own.consumer == id);
        match graph.actors.iter_enumerated().find(|(id, own)| matches!(own.role, Role::Output(_)) && !is_fed(*id)) {
            Some((_, Actor { label, .. })) => {
                Err(Error::broken_rule(&label.place, format!("nothing drives {}", label.text)))
            }
            None if let Some(idle) = graph.actors.iter_enumerated().find(|(id, own)| {
                matches!(own.role, Role::Input(_)) && graph.fifos.iter().all(|own| own.producer != *id)
            }) =>
            {
                Err(Error::unmodelled(
                    &idle.1.label.place,
                    format!("{} drives nothing, so it is not known to take its words", idle.1.label.text),
                ))
            }
            None => Ok(graph),
        }
    }
}

struct Builder<'a> {
    top: &'a Top,
    graph: MarkedGraph,
    /// By the name of an instance.
    cores: FxHashMap<String, ActorId>,
    /// By the name of a FIFO, the fork that consumes it.
    forks: FxHashMap<String, ActorId>,
}

impl<'a> Builder<'a> {
    /// With the ports. The global buffer counts the words of an output as it would cycles, and streams an input without a pause.
    fn new(top: &'a Top, splits_lanes: bool) -> Result<Self> {
        let view = View { only_ports: true, splits_lanes, ..View::default() };
        let mut importer = top.importer(&view);
        importer.ports()?;
        let netlist::ScheduledNetlist { arrays, place, cells, faults, caveat, notes, .. } = importer.draft.netlist;
        if let Some(error) = caveat.or_else(|| faults.first().map(|own| Error::unmodelled(&own.at.place, &own.rule))) {
            return Err(error);
        }
        let (mut graph, mut cores) = (
            MarkedGraph { place, word_bits: WORD_BITS, arrays, notes, ..MarkedGraph::default() },
            FxHashMap::default(),
        );
        for cell in cells {
            let (name, role) = match cell.role {
                netlist::Role::Output(stream) if let Some(problem) = long_wait(&stream.transfer().sequence) => {
                    return Err(Error::unmodelled(&cell.label.place, format!("{} {problem}", stream.name)));
                }
                netlist::Role::Output(stream) => (stream.name.clone(), Role::Output(stream)),
                netlist::Role::Input(mut stream) => {
                    let sequences = stream.transfer.iter_mut().map(|own| &mut own.sequence);
                    sequences.for_each(|own| own.cycle = Linear { first: 0, strides: affine::row_major(&own.extents) });
                    (stream.name.clone(), Role::Input(stream))
                }
                _ => continue,
            };
            cores.insert(name.clone(), graph.actors.push(Actor { label: Label { text: name, ..cell.label }, role }));
        }
        Ok(Self { top, graph, cores, forks: FxHashMap::default() })
    }

    fn core(&mut self, instance: &Instance) -> Result<ActorId> {
        if let Some(&known) = self.cores.get(&instance.name) {
            return Ok(known);
        }
        let Cell::Pe(pe, _) = instance.cell else { return Err(unmodelled(instance, "is no port of an array")) };
        let instruction = &self.top.instruction(instance)?;
        if pe.pins().any(|pin| matches!(pe.operand(instruction, pin), Operand::Delayed | Operand::Held)) {
            return Err(unmodelled(
                instance,
                "uses an operand's register, which follows the clock and not the handshake",
            ));
        }
        let role = Role::Compute(pe.function(instruction, Network::ALL[0]).0, vec![None; Pin::ALL.len()]);
        let id = self.graph.actors.push(Actor {
            label: Label { text: instance.name.clone(), place: instance.place.clone(), tile: None },
            role,
        });
        self.cores.insert(instance.name.clone(), id);
        Ok(id)
    }

    fn fifo(&mut self, Stage { name, initial }: &Stage, [producer, consumer]: [ActorId; 2]) -> FifoId {
        self.graph.fifos.push(Fifo { name: name.clone(), producer, consumer, depth: DEPTH, initial: *initial })
    }

    fn connect(&mut self, stream: &Stream, registers: &[Stage]) -> Result<()> {
        let (mut producer, consumer) = (self.core(stream.from)?, self.core(stream.to)?);
        if matches!(self.graph.actors[producer].role, Role::Output(_))
            || matches!(self.graph.actors[consumer].role, Role::Input(_))
        {
            return Err(unmodelled(stream.to, "is wired against the mode of an IO tile"));
        }
        let first = Stage {
            name: format!("the output FIFO of {}", stream.from.name),
            initial: initial_words(stream.from, "O0")?,
        };
        for stage in [&first].into_iter().chain(registers) {
            if !self.forks.contains_key(&stage.name) {
                let label = Label {
                    text: format!("the net after {}", stage.name),
                    place: stream.from.place.clone(),
                    tile: None,
                };
                let fork = self.graph.actors.push(Actor { label, role: Role::Copy });
                self.fifo(stage, [producer, fork]);
                self.forks.insert(stage.name.clone(), fork);
            }
            producer = self.forks[&stage.name];
        }
        let last = Stage {
            name: format!("the FIFO of {}.{}", stream.to.name, stream.pin),
            initial: initial_words(stream.to, stream.pin)?,
        };
        let fifo = self.fifo(&last, [producer, consumer]);
        if let Role::Compute(_, pins) = &mut self.graph.actors[consumer].role {
            let (position, _) = Pin::ALL
                .iter()
                .find_position(|own| own.name() == stream.pin)
                .ok_or_else(|| unmodelled(stream.to, "has a pin that is not modelled"))?;
            pins[position] = Some(fifo);
        }
        Ok(())
    }
}
