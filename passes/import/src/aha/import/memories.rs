//! The outputs of a whole design's tiles: memories, ROMs and `stencil_valid`.

use cgra_tv_check::elements::require_time;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::{self, Function, MemoryId, Sequence, Source};
use serde_json::Value;

use super::cells::{Importer, Wire};
use crate::aha::schedule::{Address, Start};
use crate::aha::{WORD_BITS, lake, reduced};
use crate::coreir::{Role, Tile, TileKind};

/// Whether its memory follows access maps and handshakes, whatever its cycles say.
pub fn is_ready_valid(tile: &Tile) -> bool {
    tile.configs.iter().any(|config| config.get("access_map").is_some())
}

/// Its mode, which may stand again in its configuration. Clockwork gives that of a ROM only there.
fn mode(tile: &Tile, config: &Value) -> String {
    let outer = tile.mode.to_lowercase();
    let Some(inner) = config.get("mode") else { return outer };
    match (outer.as_str(), inner.as_str().map(str::to_lowercase).unwrap_or_default().as_str()) {
        ("" | "lake" | "rom", "sram") => "sram".into(),
        (_, own) if own == outer || outer.is_empty() && !own.is_empty() => own.into(),
        _ => format!("{outer} or {inner}"),
    }
}

pub fn is_rom(tile: &Tile) -> bool {
    tile.kind != TileKind::Pond
        && tile.configs.iter().all(|config| ["rom", "sram"].contains(&mode(tile, config).as_str()))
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
            return self.rom_tile(wire, tile);
        }
        let mode = mode(tile, config);
        let modes = if tile.kind == TileKind::Pond { ["pond", "lake", ""] } else { ["lake", "ub", ""] };
        if name == "valid_out_pond" || !modes.contains(&mode.as_str()) {
            return Err(self.unmodelled(wire, &format!("is not modelled in the mode {mode}")));
        } else if tile.has_contents {
            return Err(self.unmodelled(wire, "belongs to a buffer with initial contents, which are not modelled"));
        }
        let own = self.cell(wire, 0).cell;
        self.require_running(wire)?;
        let start = self.start(wire)?;
        let (role, links) = if name == "stencil_valid" {
            (netlist::Role::Pulse(self.stencil_valid(wire, tile.kind, config, &start)?), Vec::new())
        } else {
            let (memory, number) = (self.memory(wire, tile.kind, config, &start)?, &name[name.len() - 1..]);
            // Lake asks only whether the key is there.
            let is_chained = config.get("chain_en").is_some();
            let chained = self.pin(wire, &format!("chain_data_in_{number}")).filter(|_| is_chained);
            let chained = chained.map(|pin| self.follow(pin)).transpose()?;
            match self.draft.netlist.memories[memory].reads.iter().position(|read| read.name.ends_with(number)) {
                Some(port) => (netlist::Role::Read { memory, port }, vec![chained]),
                None if chained.is_some() => {
                    (netlist::Role::Logic(Function::new([WORD_BITS], |_, pins| pins[0])), vec![chained])
                }
                None => (netlist::Role::Open, Vec::new()),
            }
        };
        let cell = &mut self.draft.netlist.cells[own];
        (cell.role, cell.links) = (role, links);
        Ok(())
    }

    fn rom_tile(&mut self, wire: Wire, tile: &Tile) -> Result<()> {
        for config in tile.configs.iter().filter(|config| !config.is_null()) {
            lake::require_known(config, &[], &["ID", "mode", "init"], &self.owner(wire))?;
        }
        let word = |word: &Value| {
            word.as_i64().filter(|word| (-0x8000..=0xffff).contains(word)).map(|word| Some(word as u64 & 0xffff))
        };
        let words = tile.contents.as_array().filter(|words| words.len() <= lake::SRAM_WORDS);
        let words: Option<Vec<_>> = words.and_then(|words| words.iter().map(word).collect());
        let mut words =
            words.ok_or_else(|| self.unmodelled(wire, "is a ROM without one table of at most 2048 words"))?;
        words.resize(lake::SRAM_WORDS, None);
        if self.pin(wire, "ren_in_0").is_none() {
            return Err(self.unmodelled(wire, "is a ROM whose ren_in_0 nothing drives"));
        }
        self.rom(wire, "addr_in_0", &words)
    }

    fn stencil_valid(&mut self, wire: Wire, kind: TileKind, config: &Value, start: &Start) -> Result<Sequence> {
        let (name, label) = ("stencil_valid", &self.owner(wire));
        let Some(settings) = config.get(name) else { return Err(self.unmodelled(wire, "has no schedule")) };
        lake::require_settings(kind, config, label)?;
        let pulses = self.draft.controller(name, settings, Address::None, label)?;
        let problem = match kind {
            TileKind::Pond => Some("is a controller that Garnet's Pond does not have".into()),
            _ if lake::may_be_reduced(kind, config) => reduced::REGISTERS.excess(&pulses),
            _ => None,
        };
        self.draft.withhold_proof(name, label, problem);
        start.applied(&pulses, name, label)
    }

    fn start(&mut self, wire: Wire) -> Result<Start> {
        let routing = self.view.routing.as_ref().filter(|_| self.view.takes_metadata);
        let start = routing.and_then(|routing| routing.starts.get(&self.owner(wire).text)).copied().unwrap_or(0);
        let Some(pin) = self.pin(wire, "flush") else { return Ok(Start::At(start)) };
        let link = self.follow(pin)?;
        match &self.draft.netlist.cells[link.cell].role {
            netlist::Role::Pulse(flushes) => Ok(Start::Flushed(flushes.delayed(link.delay))),
            _ if self.globals.get(&link.cell) == Some(&Role::Reset) => Ok(Start::At(start + link.delay)),
            _ if self.constant(link).is_some_and(|value| value.is_zero()) => Ok(Start::At(start)),
            _ => Err(self.unmodelled(pin, "is neither the reset nor a stencil_valid, which is not modelled")),
        }
    }

    fn memory(&mut self, wire: Wire, kind: TileKind, config: &Value, start: &Start) -> Result<MemoryId> {
        if let Some(&known) = self.memories.get(&(wire.scope, wire.owner)) {
            return Ok(known);
        }
        let (label, number) = (self.owner(wire), self.draft.netlist.memories.next_idx());
        self.view.deadline.map_or(Ok(()), require_time)?;
        lake::require_settings(kind, config, &label)?;
        let is_reduced = lake::may_be_reduced(kind, config);
        let (mut memory, prefix) = match kind {
            TileKind::Memory { .. } => (self.draft.lake(config, is_reduced, &label)?, "data_in"),
            _ => (self.draft.pond(config, &label)?, "data_in_pond"),
        };
        if is_reduced {
            self.draft.reduce(&mut memory, config, self.view.derives_copies)?;
        }
        lake::start(&mut memory, start)?;
        let writes = memory.banks.iter().flat_map(|bank| &bank.writes);
        let pins =
            writes.filter_map(|write| if let Source::Pin(pin) = write.source { Some(pin + 1) } else { None }).max();
        self.draft.netlist.memories.push(memory);
        self.memories.insert((wire.scope, wire.owner), number);
        for pin in 0..pins.unwrap_or(0) {
            let leaves = self.module(wire).leaves(wire.owner);
            let leaf =
                leaves.iter().position(|leaf| leaf.name == format!("{prefix}_{pin}")).expect("a tile has two inputs");
            let link = self.follow(Wire { leaf, ..wire })?;
            self.draft.netlist.memories[number].inputs.push(link);
        }
        Ok(number)
    }
}
