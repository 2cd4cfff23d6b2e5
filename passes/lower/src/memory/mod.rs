//! Puts each buffer into registers and memories. Reads at a fixed age share one delay line; any other has a memory
//! of its own, in the smallest bank that holds what is waiting.

mod controllers;

use cgra_tv_dialects::Stage;
use cgra_tv_dialects::design::{Design, Kind, Port, Value};
use cgra_tv_dialects::ir::Origin;
use cgra_tv_fabric::{Architecture, Bank, Core, Network, Storage};
use cgra_tv_ir::affine::{self, Expr, Int, Span};
use cgra_tv_ir::array::Array;
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::netlist::{Sequence, Transfer};
use cgra_tv_ir::program::plan::{BufferId, Plan, Producer};
use cgra_tv_solve::Prover;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::channel::{Channel, MAX_REGISTERS, Ports, address};
use crate::map;
use crate::masks::Mask;
use crate::unfold::unfold;
use controllers::controller;

/// A longer gap between two taps goes through a memory.
const MAX_REGISTER_GAP: Int = 4;
/// A delay that needs more memory tiles goes to the global buffer.
const MAX_CHAINED_TILES: Int = 8;

struct Mapper<'a> {
    plan: &'a Plan,
    /// In words.
    arrays: Vec<Array>,
    ports: Ports<'a>,
    schedules: Vec<Expr>,
    architecture: &'a Architecture,
    /// For the PEs that clear the bits above narrow elements. Without it, the host must.
    masking: Option<&'a map::Mapper>,
    prover: &'a Prover,
    design: Design,
    known: FxHashMap<(Kind, Vec<Value>), Value>,
}

/// The end of a buffer's delay line so far.
#[derive(Clone, Copy)]
struct Line {
    end: Value,
    age: Int,
    registers: Int,
}

pub fn map_memories(
    design: &Design,
    plan: &Plan,
    architecture: &Architecture,
    masking: Option<&map::Mapper>,
    prover: &Prover,
) -> Result<Design> {
    let mut mapper = Mapper {
        plan,
        arrays: design.arrays_in_words(architecture.word_bits()),
        ports: Ports::of(design, plan)?,
        schedules: plan.statements.iter().filter_map(|statement| statement.schedule.clone()).collect(),
        architecture,
        masking,
        prover,
        design: Design { stage: Stage::Memory, plan: None, ..design.clone() },
        known: FxHashMap::default(),
    };
    let sources: Vec<Value> = plan.buffers.indices().map(|buffer| mapper.source(buffer, design)).try_collect()?;
    let (channels, mut drivers) = (Channel::all(plan, &mapper.ports), FxHashMap::default());
    for (buffer, &source) in plan.buffers.indices().zip(&sources) {
        let own = channels.iter().filter(|channel| channel.buffer == buffer);
        let aged: Vec<_> =
            own.map(|channel| channel.least_age(&mapper.schedules, prover).map(|age| (age, channel))).try_collect()?;
        let mut line = Line { end: source, age: 0, registers: 0 };
        for ((age, is_constant), channel) in aged.into_iter().sorted_by_key(|&(age, _)| age) {
            drivers.insert(channel.port, mapper.deliver(channel, source, &mut line, is_constant.then_some(age))?);
        }
    }
    for (position, node) in design.nodes.iter().enumerate() {
        match &node.kind {
            Kind::Input(port) => {
                let driver = drivers
                    .get(&*port.name)
                    .map_or_else(|| mapper.generator(&port.name, node.network), |&driver| Ok(driver))?;
                (mapper.design.nodes[position].kind, mapper.design.nodes[position].operands) =
                    (Kind::Enter(port.clone()), vec![driver]);
            }
            Kind::Output(port) => mapper.design.nodes[position].kind = Kind::Leave(port.clone()),
            _ => {}
        }
    }
    for export in &plan.exports {
        let port = mapper.host_port(
            &export.name,
            export.buffer,
            &export.iterations,
            (export.array, &export.element),
            export.delay,
            &export.place,
        )?;
        let mut line = Line { end: sources[export.buffer.index()], age: 0, registers: 0 };
        mapper.extend(&mut line, export.delay, export.buffer, &export.place)?;
        mapper.add(Kind::Output(port), vec![line.end], &export.place);
    }
    Ok(mapper.design)
}

/// Moves register files to idle memory tiles while the PE tiles are nearly all taken. A larger bank holds whatever a smaller does.
pub fn relieve_pe_tiles(design: &mut Design, architecture: &Architecture) {
    let core = |kind: &Kind| match kind {
        Kind::Pe { .. } | Kind::Generator(_) => Some(Core::Pe),
        Kind::Rom(_) => Some(Core::Memory),
        Kind::Storage(storage) => Some(storage.bank.core()),
        _ => None,
    };
    let taken = |wanted: Core| design.nodes.iter().filter(|node| core(&node.kind) == Some(wanted)).count();
    let present = |core: Core| architecture.tiles(core).count();
    let excess = taken(Core::Pe).saturating_sub(present(Core::Pe) - present(Core::Pe) / 8);
    let is_larger = architecture.words(Bank::MemoryTile) >= architecture.words(Bank::RegisterFile);
    let count = if is_larger { excess.min(present(Core::Memory).saturating_sub(taken(Core::Memory))) } else { 0 };
    let storages = design
        .nodes
        .iter_mut()
        .filter_map(|node| if let Kind::Storage(storage) = &mut node.kind { Some(storage) } else { None });
    storages
        .filter(|storage| storage.bank == Bank::RegisterFile)
        .take(count)
        .for_each(|storage| storage.bank = Bank::MemoryTile);
}

impl Mapper<'_> {
    fn add(&mut self, kind: Kind, operands: Vec<Value>, place: &Place) -> Value {
        let origin = Origin { name: None, place: place.clone() };
        *self
            .known
            .entry((kind.clone(), operands.clone()))
            .or_insert_with(|| self.design.add(kind, operands, Network::Word, &origin))
    }

    fn written(&self, buffer: BufferId) -> Expr {
        &self.schedules[self.plan.buffers[buffer].statement.index()] + self.ports.written(buffer)
    }

    /// When a box of a buffer is written, each word with `value` of its iteration.
    fn writes(&self, buffer: BufferId, iterations: &[Span], value: &Expr) -> Option<Sequence> {
        let extents = iterations.iter().map(|span| span.count()).collect_vec();
        let indices = iterations.iter().enumerate().map(|(level, span)| Expr::index(level) + span.low).collect_vec();
        let value = Some(value.of(&indices).within(&affine::spans(&extents))).filter(Expr::is_linear)?;
        Some(Sequence::new(&extents, &self.written(buffer).of(&indices), &value).normalised())
    }

    /// Each word passes it `delay` cycles after it is written.
    fn host_port(
        &self,
        name: &str,
        buffer: BufferId,
        iterations: &[Span],
        (array, element): (usize, &[Expr]),
        delay: Int,
        place: &Place,
    ) -> Result<Port> {
        let sequence = self.writes(buffer, iterations, &Expr::rank(&self.arrays[array].shape, element));
        let sequence = sequence
            .ok_or_else(|| Error::bad_input(place, format!("the elements of {name} are not linear in its loops")))?
            .delayed(delay);
        let (last, bits) = (sequence.cycles().high, self.architecture.cycle_bits());
        if last >> bits != 0 {
            return Err(Error::bad_input(
                place,
                format!("{name} does not fit: it ends in cycle {last}, and cycles have {bits} bits"),
            ));
        }
        Ok(Port {
            name: name.into(),
            port_type: PortType::Integer(self.architecture.word_bits()),
            cycle: 0,
            transfer: Some(Transfer { array, sequence }),
        })
    }

    fn source(&mut self, buffer: BufferId, kernels: &Design) -> Result<Value> {
        let own = &self.plan.buffers[buffer];
        let Producer::Host { array } = own.producer else {
            let node =
                kernels.nodes.iter().position(|node| matches!(&node.kind, Kind::Output(port) if port.name == own.name));
            return Ok(Value { node: node.expect("a buffer has its port"), network: Network::Word });
        };
        let all = affine::spans(&self.plan.producer(buffer).extents);
        let width = self.arrays[array].element.width();
        let spare_cycles = self.written(buffer).span(&all).low.clamp(0, u32::MAX.into()) as u32;
        let masking = self.masking.filter(|_| width < self.architecture.word_bits());
        let mask = masking.map(|mapper| Mask::new(width, spare_cycles, mapper, self.architecture.pe(), &own.place));
        let mask = mask.transpose()?;
        let lead = mask.as_ref().map_or(0, |mask| Int::from(mask.latency));
        let port = self.host_port(&own.name, buffer, &all, (array, &own.element), -lead, &own.place)?;
        let word = self.add(Kind::Input(port), Vec::new(), &own.place);
        self.design.ignores_upper_bits |= mask.is_some();
        Ok(mask.map_or(word, |mask| mask.apply(&mut self.design, word)))
    }

    fn generator(&mut self, port: &str, network: Network) -> Result<Value> {
        let counter = self.plan.counters.iter().find(|counter| counter.port == port).expect("a port has its role");
        let unfolded = unfold(&self.plan.statements[counter.statement].extents, &counter.value);
        let unfolded = unfolded.ok_or_else(|| Error::bad_input(&counter.place, "no generator can give this index"))?;
        let sequence = unfolded.sequence(&(&self.schedules[counter.statement.index()] + self.ports.taken(port)));
        let kind = Kind::Generator(controller(&sequence, self.architecture, &counter.place)?.into());
        Ok(self.design.add(kind, Vec::new(), network, &Origin { name: None, place: counter.place.clone() }))
    }

    fn storage(
        &mut self,
        bank: Bank,
        [write, read]: [&Sequence; 2],
        from: Value,
        buffer: BufferId,
        place: &Place,
    ) -> Result<Value> {
        let (write, read) = (controller(write, self.architecture, place)?, controller(read, self.architecture, place)?);
        let stored = self.add(Kind::Storage(Storage { bank, write, read }.into()), vec![from], place);
        self.design.nodes[stored.node].origin.name = Some(self.plan.buffers[buffer].memref.as_str().into());
        Ok(stored)
    }

    fn banks(&self) -> Vec<Bank> {
        Bank::ALL.into_iter().filter(|bank| self.architecture.tiles(bank.core()).next().is_some()).collect()
    }

    /// `age` is given if it is constant.
    fn deliver(&mut self, channel: &Channel, source: Value, line: &mut Line, age: Option<Int>) -> Result<Value> {
        let (place, tile) = (&channel.read.place, self.architecture.words(Bank::MemoryTile));
        // A line holds a word for every cycle, which is a waste where few cycles have one.
        let tiles_in_line = age.map_or(Int::MAX, |age| (age - line.age) / tile);
        let is_worth_it =
            |bank: &Bank| tiles_in_line >= if *bank == Bank::GlobalBuffer { MAX_CHAINED_TILES } else { 2 };
        if let Some(unfolded) = &channel.addresses {
            let write =
                self.writes(channel.buffer, &channel.kept, &address(&channel.kept, &Expr::indices(channel.kept.len())));
            let (write, cycle) = (
                write.expect("addresses are linear"),
                &self.schedules[channel.read.statement.index()] + (self.ports.taken(channel.port) - 1),
            );
            for bank in self.banks().into_iter().filter(is_worth_it) {
                if self.holds(channel, &write, &cycle, self.architecture.words(bank))? {
                    return self.storage(bank, [&write, &unfolded.sequence(&cycle)], source, channel.buffer, place);
                }
            }
        }
        let name = &self.plan.buffers[channel.buffer].memref;
        match (age, &channel.addresses) {
            (Some(age), _) => self.extend(line, age, channel.buffer, place).map(|()| line.end),
            (None, None) => Err(Error::bad_input(
                place,
                format!("no address generator can read {name} like this: its subscripts divide too irregularly"),
            )),
            (None, Some(_)) => {
                let words = self.architecture.words(Bank::GlobalBuffer);
                Err(Error::bad_input(
                    place,
                    format!(
                        "{name} does not fit: more of it waits for this read than the {words} words of a bank of the global buffer"
                    ),
                ))
            }
        }
    }

    /// Whether no word is overwritten in a memory of `words` before it is read in `cycle`.
    fn holds(&self, channel: &Channel, write: &Sequence, cycle: &Expr, words: Int) -> Result<bool> {
        let overwritten = channel.parts.iter().map(|part| {
            let (system, other) = part.with_nest(&write.extents);
            let ahead = write.value.of(&other) - address(&channel.kept, &channel.read.iteration);
            self.prover.point(&system.and([cycle - write.cycle.of(&other) - 1, ahead - words]))
        });
        Ok(overwritten.flatten_ok().next().transpose()?.is_none())
    }

    fn extend(&mut self, line: &mut Line, age: Int, buffer: BufferId, place: &Place) -> Result<()> {
        let architecture = self.architecture;
        let written = self.written(buffer).span(&affine::spans(&self.plan.producer(buffer).extents));
        let capacity = Int::from(architecture.columns())
            * architecture.words(Bank::GlobalBuffer).max(MAX_CHAINED_TILES * architecture.words(Bank::MemoryTile));
        if !(0..=capacity).contains(&age) {
            return Err(Error::bad_input(place, format!("the memories cannot delay a word by {age} cycles")));
        }
        while line.age < age {
            let gap = age - line.age;
            if gap == 1 || gap <= MAX_REGISTER_GAP && line.registers + gap < MAX_REGISTERS {
                *line = Line {
                    end: self.add(Kind::Register, vec![line.end], place),
                    age: line.age + 1,
                    registers: line.registers + 1,
                };
                continue;
            }
            let chained = |bank: Bank| if bank == Bank::MemoryTile { MAX_CHAINED_TILES } else { 1 };
            let bank = self
                .banks()
                .into_iter()
                .find(|&bank| gap - 1 <= chained(bank) * architecture.words(bank))
                .unwrap_or(Bank::GlobalBuffer);
            let latency = gap.min(architecture.words(bank) + 1);
            let write = controllers::every_cycle(written, architecture).delayed(line.age);
            *line = Line {
                end: self.storage(bank, [&write, &write.delayed(latency - 1)], line.end, buffer, place)?,
                age: line.age + latency,
                registers: 0,
            };
        }
        Ok(())
    }
}
