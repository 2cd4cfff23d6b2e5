//! Lake's memory tile and the Pond, from their configurations.
//!
//! A memory tile takes words into an aggregator for each input, copies them four at a time to an SRAM with a single
//! port, and from there to a transpose buffer for each output. A Pond is one register file.

use cgra_tv_ir::affine::Int;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::{Bank, BankId, Memory, ReadPort, Rival, Sequence, Source, WritePort};
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use serde_json::Value;

use super::schedule::{Address, CYCLE_PERIOD, ENDLESS, Registers, Start, has_endless_loop};
use super::{Draft, older, reduced};
use crate::coreir::{Tile, TileKind};

pub const PORTS: usize = 2;
pub const ROW_WORDS: Int = 4;
pub const SRAM_ROWS: Int = 512;
pub const SRAM_WORDS: usize = (ROW_WORDS * SRAM_ROWS) as usize;
const POND_WORDS: Int = 32;
/// The SRAM of a memory tile, or the register file of a Pond.
pub const MAIN_BANK: BankId = BankId::from_raw_unchecked(0);

/// Garnet's Pond has one controller to write and one to read. Each holds these two configurations.
const POND_REGISTERS: [Registers; PORTS] = [
    Registers { of: "a Pond's first configuration", levels: 4, range_bits: 16 },
    Registers { of: "a Pond's second configuration", levels: 2, range_bits: 16 },
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Pond,
    Wide,
    /// See [`reduced`].
    Reduced,
}

/// What the tiles of a design tell of the hardware that it is for.
#[derive(Clone, Copy)]
pub struct Revision {
    /// Some `agg2sram` has a mode, which only the area-reduced tile has.
    has_modes: bool,
    lacks_modes: bool,
    /// Only the mapper for Amber reads these.
    pub has_named_pes: bool,
}

/// For each `agg2sram`, whether it has a mode.
fn modes(config: &Value) -> impl Iterator<Item = bool> {
    let copies = ["agg2sram", "agg2sram_0", "agg2sram_1"].into_iter().filter_map(|name| config.get(name));
    copies.map(|copy| copy.get("mode").is_some())
}

impl Revision {
    pub fn of(tiles: &[(&str, &Tile)]) -> Self {
        let all = || tiles.iter().flat_map(|(_, tile)| &tile.configs).flat_map(modes);
        let has_named_pes = tiles.iter().any(|(_, tile)| tile.kind == TileKind::NamedPe);
        Self { has_modes: all().contains(&true), lacks_modes: all().contains(&false), has_named_pes }
    }

    /// A tile without `agg2sram` is of the kind of the others. If none tells, one that is mapped is Garnet's default.
    pub fn kind(self, tile: TileKind, config: &Value) -> Kind {
        let is_reduced = match (tile, modes(config).max()) {
            (TileKind::Memory { .. }, Some(has_mode)) => has_mode,
            (TileKind::Memory { is_amber }, None) => !is_amber && (self.has_modes || !self.lacks_modes),
            _ => return Kind::Pond,
        };
        if is_reduced { Kind::Reduced } else { Kind::Wide }
    }
}

/// The controllers whose names are one of `kinds` and a port are known, and so are `others`.
pub fn require_known(config: &Value, kinds: &[&str], others: &[&str], at: &Label) -> Result<()> {
    let is_known = |key: &str| {
        others.contains(&key)
            || kinds.iter().cartesian_product(0..PORTS).any(|(kind, port)| key == format!("{kind}_{port}"))
    };
    let settings =
        config.as_object().ok_or_else(|| Error::bad_input(&at.place, format!("{} has no config", at.text)))?;
    match settings.keys().find(|key| !is_known(key)) {
        Some(key) => Err(Error::unmodelled(&at.place, format!("the setting {key} of {} is not modelled", at.text))),
        None => Ok(()),
    }
}

/// Of a buffer or a Pond.
pub fn require_settings(kind: Kind, config: &Value, at: &Label) -> Result<()> {
    match kind {
        Kind::Pond => require_known(config, &["in2regfile", "regfile2out"], &["ID", "mode", "stencil_valid"], at),
        _ => {
            let controllers = ["in2agg", "agg2sram", "sram2tb", "tb2out"];
            require_known(config, &controllers, &["ID", "mode", "stencil_valid", "chain_en", "init"], at)
        }
    }
}

/// The setting `key` of the controller `name`, which is a list of one number.
pub fn setting(config: &Value, name: &str, key: &str, at: &Label) -> Result<Option<Int>> {
    let Some(given) = config[name].get(key) else { return Ok(None) };
    let malformed = || Error::bad_input(&at.place, format!("{key} in {name} of {} must list one integer", at.text));
    let [number] = given.as_array().map_or(&[][..], Vec::as_slice) else { return Err(malformed()) };
    Ok(Some(number.as_i64().ok_or_else(malformed)?.into()))
}

/// Whether port 0 borrows the transpose buffer of port 1.
fn shares_buffers(config: &Value, label: &Label) -> Result<bool> {
    let [first, second] = ["tb2out_0", "tb2out_1"].map(|name| setting(config, name, "tb_share", label));
    let is_unused = ["sram2tb_1", "tb2out_1"].iter().all(|name| config.get(name).is_none());
    match (first?.unwrap_or(0), second?.unwrap_or(0)) {
        (0, 0) => Ok(false),
        (1, 0) if is_unused => Ok(true),
        _ => {
            let reason = format!("tb_share of {} is modelled only as 0, or as 1 where port 1 is unused", label.text);
            Err(Error::unmodelled(&label.place, reason))
        }
    }
}

/// Moves the controllers of `memory` from the cycles of its tile to those of the whole design.
fn start(memory: &mut Memory, start: &Start) -> Result<()> {
    for WritePort { name, sequence, source } in memory.banks.iter_mut().flat_map(|bank| &mut bank.writes) {
        *sequence = start.applied(sequence, name, &memory.label)?;
        if let Source::Row { read, .. } = source {
            *read = start.applied(read, name, &memory.label)?;
        }
    }
    let reads = memory.reads.iter_mut().map(|ReadPort { name, sequence, .. }| (&*name, sequence));
    let rivals = memory.rivals.iter_mut().flatten().map(|Rival { name, sequence }| (&*name, sequence));
    for (name, sequence) in reads.chain(rivals) {
        *sequence = start.applied(sequence, name, &memory.label)?;
    }
    Ok(())
}

fn rival(name: &str, sequence: &Sequence) -> Rival {
    Rival { name: name.into(), sequence: sequence.clone() }
}

/// Every copy of a row goes through the SRAM's one port.
pub fn share_sram(memory: &mut Memory) {
    let writes = memory.banks.iter().flat_map(|bank| &bank.writes);
    let copies = writes.filter(|write| matches!(write.source, Source::Row { .. }));
    let users = copies.map(|write| rival(&write.name, &write.sequence));
    // By port, and then in the order in which a word passes them.
    let users = users.sorted_by_key(|user| (user.name.chars().last(), user.name.clone()));
    memory.rivals = users.array_combinations().filter(|[first, second]| first.name != second.name).collect();
}

impl Draft {
    /// Its inputs and its first contents are still to be added.
    pub(crate) fn memory(&mut self, kind: Kind, config: &Value, begins: &Start, label: &Label) -> Result<Memory> {
        if older::shares_copies(config) {
            self.repeats_from(CYCLE_PERIOD, label);
        }
        let config = &*older::by_port(config, label)?;
        require_settings(kind, config, label)?;
        let mut memory = if kind == Kind::Pond { self.pond(config, label)? } else { self.lake(config, kind, label)? };
        if kind == Kind::Reduced {
            self.reduce(&mut memory, config)?;
        }
        start(&mut memory, begins).map(|()| memory)
    }

    /// The ports and the sequences of a Pond's writers, or of its readers.
    fn pond_side(
        &mut self,
        config: &Value,
        kind: &str,
        address: Address,
        at: &Label,
    ) -> Result<Vec<(usize, Sequence)>> {
        let mut side = Vec::new();
        for (port, registers) in POND_REGISTERS.into_iter().enumerate() {
            let name = format!("{kind}_{port}");
            let Some(settings) = config.get(&name) else { continue };
            let sequence = self.controller(&name, settings, address, at)?;
            self.withhold_proof(&name, at, registers.excess(&sequence));
            let blocks_other = has_endless_loop(settings) && config.get(format!("{kind}_{}", 1 - port)).is_some();
            self.withhold_proof(&name, at, blocks_other.then_some(ENDLESS));
            side.push((port, sequence));
        }
        if let [(_, first), (_, second)] = &mut side[..] {
            let (early, late) = if second.cycle.first < first.cycle.first { (second, first) } else { (first, second) };
            let missed = early.cycles().high - late.cycle.first;
            if missed >= 0 {
                // The later one waits until the cycle counter has come round.
                *late = late.delayed((missed / CYCLE_PERIOD + 1) * CYCLE_PERIOD);
                let problem =
                    format!("overlaps {kind}_0 in time, but Garnet's Pond starts one only when the other has finished");
                self.caution(format!("{kind}_1 of {} {problem}", at.text));
                self.withhold_proof(&format!("{kind}_1"), at, Some(problem));
            }
        }
        Ok(side)
    }

    fn pond(&mut self, config: &Value, label: &Label) -> Result<Memory> {
        let writes = self.pond_side(config, "in2regfile", Address::Write, label)?.into_iter();
        let writes = writes
            .map(|(port, sequence)| WritePort {
                name: format!("in2regfile_{port}"),
                sequence,
                source: Source::Pin(port),
            })
            .collect_vec();
        let reads = self.pond_side(config, "regfile2out", Address::Read, label)?.into_iter();
        let reads = reads
            .map(|(port, sequence)| ReadPort {
                name: format!("regfile2out_{port}"),
                bank: MAIN_BANK,
                sequence,
                is_registered: false,
            })
            .collect_vec();
        let writers = writes.iter().map(|write| rival(&write.name, &write.sequence));
        let readers = reads.iter().map(|read| rival(&read.name, &read.sequence));
        let rivals = writers.array_combinations().chain(readers.array_combinations()).collect();
        let banks = index_vec![Bank { writes, ..Bank::new("the register file", POND_WORDS, 1, 1) }];
        Ok(Memory { label: label.clone(), banks, inputs: Vec::new(), reads, rivals })
    }

    fn lake(&mut self, config: &Value, kind: Kind, label: &Label) -> Result<Memory> {
        let shares = shares_buffers(config, label)?;
        let sram = Bank::new("the SRAM", SRAM_ROWS, ROW_WORDS, 1);
        let (mut banks, mut reads) = (IndexVec::<BankId, _>::from(vec![sram]), Vec::new());
        for port in 0..PORTS {
            let aggregated = if kind == Kind::Reduced { reduced::AGGREGATOR_WORDS } else { 16 };
            let aggregator = banks.push(Bank::new(format!("aggregator {port}"), aggregated, 1, 1));
            let rows = if shares && port == 0 { 4 } else { 2 };
            let buffer = banks.push(Bank::new(format!("transpose buffer {port}"), rows, ROW_WORDS, 2));
            for kind in ["in2agg", "agg2sram", "sram2tb", "tb2out"] {
                let name = format!("{kind}_{port}");
                let Some(settings) = config.get(&name) else { continue };
                let mut sequence = |address| self.controller(&name, settings, address, label);
                let (from, to) = match kind {
                    "in2agg" => {
                        let sequence = sequence(Address::Write)?;
                        banks[aggregator].writes.push(WritePort { name, sequence, source: Source::Pin(port) });
                        continue;
                    }
                    "tb2out" => {
                        let sequence = sequence(Address::Read)?;
                        reads.push(ReadPort { name, bank: buffer, sequence, is_registered: false });
                        continue;
                    }
                    "agg2sram" => (aggregator, MAIN_BANK),
                    _ => (MAIN_BANK, buffer),
                };
                let (read, sequence) = (sequence(Address::Read)?, sequence(Address::Write)?);
                banks[to].writes.push(WritePort { name, sequence, source: Source::Row { bank: from, read } });
            }
        }
        let mut memory = Memory { label: label.clone(), banks, inputs: Vec::new(), reads, rivals: Vec::new() };
        share_sram(&mut memory);
        Ok(memory)
    }
}
