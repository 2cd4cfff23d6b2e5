//! A dense ready-valid design as a [`MarkedGraph`].
//!
//! Each word port of a PE, a memory tile or an IO tile has a FIFO, and so has each register. A PE fires when all its wired inputs
//! have a word, and a net is a lazy fork between FIFOs. Traces of the RTL confirm this cycle by cycle, for designs without memories.

use cgra_tv_check::marked::{Actor, ActorId, Fifo, FifoId, MarkedGraph, Role, WRITER};
use cgra_tv_fabric::Network;
use cgra_tv_fabric::pe::{Operand, Pin};
use cgra_tv_ir::affine;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::{self, Function, Linear};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::memories::whole_rows;
use super::ready_valid::{DEPTH, Stage, Stages, Stream, Unit, initial_words, unmodelled};
use super::{Top, View};
use crate::aha::counted::{Counted, QUEUE};
use crate::aha::schedule::long_wait;
use crate::aha::{WORD_BITS, lake};
use crate::coreir::{Cell, Instance, Tile, TileKind};

/// The words inside a ROM. It stops reading with three, and may have one more under way and four addresses.
const ROM_DEPTH: usize = 3;
const ROM_SPARE: usize = 5;

impl Top {
    /// With the registers of a route, if there is one. `arrays` is how many a source has.
    pub fn marked_graph(&self, route: Option<&Stages>, arrays: Option<usize>) -> Result<MarkedGraph> {
        let streams = &self.streams()?;
        let mut builder = Builder::new(self, streams, false)?;
        if arrays.is_some_and(|count| builder.graph.arrays.len() < count) {
            builder = Builder::new(self, streams, true)?;
        }
        for stream in streams {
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
    streams: &'a [Stream<'a>],
    graph: MarkedGraph,
    /// By the name of an instance, with that of the pin for a memory.
    cores: FxHashMap<String, ActorId>,
    /// By the name of a FIFO, the fork that consumes it.
    forks: FxHashMap<String, ActorId>,
}

impl<'a> Builder<'a> {
    /// With the ports. The global buffer counts the words of an output as it would cycles, and streams an input without a pause.
    fn new(top: &'a Top, streams: &'a [Stream<'a>], splits_lanes: bool) -> Result<Self> {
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
        Ok(Self { top, streams, graph, cores, forks: FxHashMap::default() })
    }

    fn actor(&mut self, text: String, instance: &Instance, role: Role) -> ActorId {
        self.graph.actors.push(Actor { label: Label { text, place: instance.place.clone(), tile: None }, role })
    }

    fn fifo(&mut self, Stage { name, initial }: &Stage, [producer, consumer]: [ActorId; 2]) -> FifoId {
        self.graph.fifos.push(Fifo {
            name: name.clone(),
            producer,
            consumer,
            depth: DEPTH,
            spare: 0,
            initial: *initial,
        })
    }

    /// Gives `producer` a queue inside its tile. The result takes from that.
    fn queue(&mut self, producer: ActorId, instance: &Instance, depth: usize, spare: usize) -> ActorId {
        let name = format!("the queue of {}", self.graph.actors[producer].label.text);
        let consumer = self.actor(format!("the end of {name}"), instance, Role::Copy);
        self.graph.fifos.push(Fifo { name, producer, consumer, depth, spare, initial: 0 });
        consumer
    }

    fn pe(&mut self, instance: &Instance) -> Result<()> {
        let Cell::Pe(pe, _) = instance.cell else { return Err(unmodelled(instance, "is no port of an array")) };
        let instruction = &self.top.instruction(instance)?;
        if pe.pins().any(|pin| matches!(pe.operand(instruction, pin), Operand::Delayed | Operand::Held)) {
            return Err(unmodelled(
                instance,
                "uses an operand's register, which follows the clock and not the handshake",
            ));
        }
        let role = Role::Compute(pe.function(instruction, Network::ALL[0]).0, vec![None; Pin::ALL.len()]);
        let id = self.actor(instance.name.clone(), instance, role);
        self.cores.insert(instance.name.clone(), id);
        Ok(())
    }

    fn rom(&mut self, instance: &Instance, tile: &Tile) -> Result<()> {
        let words =
            whole_rows(tile).ok_or_else(|| unmodelled(instance, "is a ROM without one table of at most 2048 words"))?;
        let table = Function::of_rom(&(0..lake::SRAM_WORDS).map(|at| words.get(at).copied()).collect_vec(), WORD_BITS);
        let id = self.actor(instance.name.clone(), instance, Role::Compute(table, vec![None]));
        for config in tile.configs.iter().filter(|config| !config.is_null()) {
            lake::require_known(config, &[], &["ID", "mode", "init"], &self.graph.actors[id].label)?;
        }
        let end = self.queue(id, instance, ROM_DEPTH, ROM_SPARE);
        self.add_pins(instance, vec![("addr_in_0".into(), id), ("data_out_0".into(), end)])
    }

    fn buffer(&mut self, instance: &Instance, tile: &Tile) -> Result<()> {
        let (mut counted, id, mut pins) = (Counted::read(instance, tile)?, self.graph.memories.next_idx(), Vec::new());
        for port in 0..counted.numbers.len() {
            let actor = self.actor(format!("{}.{}", instance.name, counted.pin(port)), instance, Role::Port(id, port));
            counted.memory.ports[port].actor = actor;
            let depth = (port != WRITER && !counted.is_pond).then(|| counted.sure_queue(port));
            pins.push((counted.pin(port), depth.map_or(actor, |own| self.queue(actor, instance, own, QUEUE - own))));
        }
        self.graph.caveat = self.graph.caveat.take().or(counted.caveat().map(|own| unmodelled(instance, own)));
        self.graph.memories.push(counted.memory);
        self.add_pins(instance, pins)
    }

    /// The pins that a memory uses must be just those that are wired.
    fn add_pins(&mut self, instance: &Instance, pins: Vec<(String, ActorId)>) -> Result<()> {
        let ends = self.streams.iter().flat_map(|own| [(own.from, own.output), (own.to, own.pin)]);
        let wired = ends.filter(|own| own.0.name == instance.name).map(|own| own.1).sorted().dedup();
        if !wired.eq(pins.iter().map(|own| &*own.0).sorted()) {
            return Err(unmodelled(
                instance,
                "has a port that is wired and not configured, or configured and not wired",
            ));
        }
        self.cores.extend(pins.into_iter().map(|(pin, actor)| (format!("{}.{pin}", instance.name), actor)));
        Ok(())
    }

    /// The actor behind a pin.
    fn core(&mut self, instance: &Instance, pin: &str) -> Result<ActorId> {
        let unit = Unit::of(instance);
        let key = if let Unit::Rom(_) | Unit::Buffer(_) = unit {
            format!("{}.{pin}", instance.name)
        } else {
            instance.name.clone()
        };
        match unit {
            _ if self.cores.contains_key(&key) => {}
            Unit::Rom(tile) => self.rom(instance, tile)?,
            Unit::Buffer(tile) => self.buffer(instance, tile)?,
            _ => self.pe(instance)?,
        }
        Ok(self.cores[&key])
    }

    fn connect(&mut self, stream: &Stream, registers: &[Stage]) -> Result<()> {
        let (mut producer, consumer) = (self.core(stream.from, stream.output)?, self.core(stream.to, stream.pin)?);
        if matches!(self.graph.actors[producer].role, Role::Output(_))
            || matches!(self.graph.actors[consumer].role, Role::Input(_))
        {
            return Err(unmodelled(stream.to, "is wired against the mode of an IO tile"));
        }
        let pin =
            if let Unit::Buffer(_) = Unit::of(stream.from) { format!(".{}", stream.output) } else { String::new() };
        let first = Stage {
            name: format!("the output FIFO of {}{pin}", stream.from.name),
            initial: initial_words(stream.from, "O0")?,
        };
        for stage in (!is_pond(stream.from)).then_some(&first).into_iter().chain(registers) {
            if !self.forks.contains_key(&stage.name) {
                let fork = self.actor(format!("the net after {}", stage.name), stream.from, Role::Copy);
                self.fifo(stage, [producer, fork]);
                self.forks.insert(stage.name.clone(), fork);
            }
            producer = self.forks[&stage.name];
        }
        let last = Stage {
            name: format!("the FIFO of {}.{}", stream.to.name, stream.pin),
            initial: initial_words(stream.to, stream.pin)?,
        };
        if is_pond(stream.to) {
            return self.join(producer, consumer, stream.to);
        }
        let fifo = self.fifo(&last, [producer, consumer]);
        if let Role::Compute(_, pins) = &mut self.graph.actors[consumer].role {
            pins[Pin::ALL.iter().position(|own| own.name() == stream.pin).unwrap_or(0)] = Some(fifo);
        }
        Ok(())
    }

    /// A Pond's writer fires together with the net before it, and so takes the place of that net's `fork`.
    fn join(&mut self, fork: ActorId, writer: ActorId, pond: &Instance) -> Result<()> {
        let (Role::Copy, &Role::Port(memory, _)) = (&self.graph.actors[fork].role, &self.graph.actors[writer].role)
        else {
            return Err(unmodelled(pond, "shares a net with another port of a Pond, with no FIFO between them"));
        };
        self.graph.actors.swap(fork, writer);
        self.graph.memories[memory].ports[WRITER].actor = fork;
        Ok(())
    }
}

/// Its ports have no FIFOs.
fn is_pond(instance: &Instance) -> bool {
    matches!(Unit::of(instance), Unit::Buffer(Tile { kind: TileKind::Pond, .. }))
}
