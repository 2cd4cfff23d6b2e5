//! The outputs of a whole design's tiles: memories, ROMs and `stencil_valid`.

use serde_json::Value;

use super::cells::Importer;
use super::cells::Wire;
use crate::schedule::{Address, Start};
use crate::{Source, lake};
use cgra_tv_core::coreir::Role;
use cgra_tv_core::coreir::{Tile, TileKind};
use cgra_tv_core::error::Result;

/// Whether its memory follows access maps and handshakes, whatever its cycles say.
pub fn is_ready_valid(tile: &Tile) -> bool {
    tile.configs.iter().any(|config| config.get("access_map").is_some())
}

pub fn is_rom(tile: &Tile) -> bool {
    ["rom", "sram"].contains(&tile.mode.to_lowercase().as_str()) || tile.configs[0]["init"].is_array()
}

impl Importer<'_> {
    pub fn tile(&mut self, wire: Wire, tile: &Tile) -> Result<()> {
        let (name, config) = (self.leaf(wire).name.as_str(), &tile.configs[usize::from(self.view.takes_metadata)]);
        if let TileKind::Io { .. } = tile.kind {
            return self.global(wire, &self.owner(wire).text);
        } else if tile.kind == TileKind::NamedPe {
            return self.named_pe(wire, config);
        } else if is_ready_valid(tile) {
            return Err(self.unmodelled(wire, "belongs to a ready-valid memory, whose timing is not modelled"));
        } else if is_rom(tile) && name == "data_out_0" {
            let word = |word: &Value| {
                word.as_i64().filter(|word| (-0x8000..=0xffff).contains(word)).map(|word| Some(word as u64 & 0xffff))
            };
            let words = tile.contents.as_array().filter(|words| words.len() <= lake::SRAM_WORDS);
            let words: Option<Vec<_>> = words.and_then(|words| words.iter().map(word).collect());
            let mut words =
                words.ok_or_else(|| self.unmodelled(wire, "is a ROM without one table of at most 2048 words"))?;
            words.resize(lake::SRAM_WORDS, None);
            return self.rom(wire, "addr_in_0", &words);
        } else if is_rom(tile)
            || name == "valid_out_pond"
            || !["lake", "pond", "ub", ""].contains(&tile.mode.to_lowercase().as_str())
        {
            return Err(self.unmodelled(wire, &format!("is not modelled in the mode {}", tile.mode)));
        }
        let own = self.cell(wire, 0).cell;
        self.require_running(wire)?;
        let start = self.start(wire)?;
        self.design.cells[own].role = if name == "stencil_valid" {
            let Some(settings) = config.get(name) else { return Err(self.unmodelled(wire, "has no schedule")) };
            crate::Role::Pulse(self.design.controller(name, settings, Address::None, &start, &self.owner(wire))?)
        } else {
            let (memory, number) = (self.memory(wire, tile.kind, config, &start)?, &name[name.len() - 1..]);
            let is_chained = lake::number(&config["chain_en"]).is_some_and(|enabled| enabled != 0);
            let chained = self.pin(wire, &format!("chain_data_in_{number}")).filter(|_| is_chained);
            let chained = chained.map(|pin| self.follow(pin)).transpose()?;
            match self.design.memories[memory].reads.iter().position(|read| read.name.ends_with(number)) {
                Some(port) => crate::Role::Read { memory, port, chained },
                None if chained.is_some() => {
                    crate::Role::Logic(cgra_tv_core::frame::Function::new([16], |_, pins| pins[0]), vec![chained])
                }
                None => crate::Role::Open,
            }
        };
        Ok(())
    }

    fn start(&mut self, wire: Wire) -> Result<Start> {
        let routing = self.view.routing.as_ref().filter(|_| self.view.takes_metadata);
        let start = routing.and_then(|routing| routing.starts.get(&self.owner(wire).text)).copied().unwrap_or(0);
        let Some(pin) = self.pin(wire, "flush") else { return Ok(Start::At(start)) };
        let link = self.follow(pin)?;
        match &self.design.cells[link.cell].role {
            crate::Role::Pulse(flushes) => Ok(Start::Flushed(flushes.delayed(link.delay))),
            _ if self.globals.get(&link.cell) == Some(&Role::Reset) => Ok(Start::At(start + link.delay)),
            _ if self.constant(link).is_some_and(|value| value.is_zero()) => Ok(Start::At(start)),
            _ => Err(self.unmodelled(pin, "is neither the reset nor a stencil_valid, which is not modelled")),
        }
    }

    fn memory(&mut self, wire: Wire, kind: TileKind, config: &Value, start: &Start) -> Result<usize> {
        if let Some(&known) = self.memories.get(&(wire.scope, wire.owner)) {
            return Ok(known);
        }
        let (label, number) = (self.owner(wire), self.design.memories.len());
        let (mut memory, prefix) = match kind {
            TileKind::Memory { is_amber } => (self.design.lake(config, is_amber, start, &label)?, "data_in"),
            _ => (self.design.pond(config, start, &label)?, "data_in_pond"),
        };
        if kind == (TileKind::Memory { is_amber: false }) {
            self.design.reduce(&mut memory, config, self.view.derives_copies);
        }
        let writes = memory.banks.iter().flat_map(|bank| &bank.writes);
        let pins =
            writes.filter_map(|write| if let Source::Pin(pin) = write.source { Some(pin + 1) } else { None }).max();
        self.design.memories.push(memory);
        self.memories.insert((wire.scope, wire.owner), number);
        for pin in 0..pins.unwrap_or(0) {
            let leaves = self.module(wire).leaves(wire.owner);
            let leaf =
                leaves.iter().position(|leaf| leaf.name == format!("{prefix}_{pin}")).expect("a tile has two inputs");
            let link = self.follow(Wire { leaf, ..wire })?;
            self.design.memories[number].inputs.push(link);
        }
        Ok(number)
    }
}
