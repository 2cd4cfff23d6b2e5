//! The outputs of a whole design's tiles: memories, ROMs and `stencil_valid`.

use cgra_tv_check::elements::require_time;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::{self, Function, Link, MemoryId, Sequence, Source};
use serde_json::{Value, json};

use super::cells::{Importer, Wire};
use crate::aha::lake::Kind;
use crate::aha::schedule::{Address, Start};
use crate::aha::settings::{Configured, edited};
use crate::aha::{WORD_BITS, lake, older, reduced};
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
        ("lake", "pond") if tile.kind == TileKind::Pond => "pond".into(),
        (_, own) if own == outer || outer.is_empty() && !own.is_empty() => own.into(),
        _ => format!("{outer} or {inner}"),
    }
}

pub fn is_rom(tile: &Tile) -> bool {
    tile.kind != TileKind::Pond
        && tile.configs.iter().all(|config| ["rom", "sram"].contains(&mode(tile, config).as_str()))
}

/// The words of a ROM, or the first contents of a buffer.
fn words(tile: &Tile) -> Option<Vec<u64>> {
    let word =
        |word: &Value| word.as_i64().filter(|word| (-0x8000..=0xffff).contains(word)).map(|word| word as u64 & 0xffff);
    tile.contents.as_array().filter(|words| words.len() <= lake::SRAM_WORDS)?.iter().map(word).collect()
}

/// The words of a ready-valid ROM. The bus writes a row when it has all its words, so those of a last, short one are left out.
pub fn whole_rows(tile: &Tile) -> Option<Vec<u64>> {
    let mut words = words(tile)?;
    words.truncate(words.len() - words.len() % lake::ROW_WORDS as usize);
    Some(words)
}

impl Importer<'_> {
    pub fn tile(&mut self, wire: Wire, tile: &Tile) -> Result<()> {
        let (name, config) = (self.leaf(wire).name.as_str(), &tile.configs[usize::from(self.view.takes_metadata)]);
        if let TileKind::Global { .. } = tile.kind {
            return self.global_buffer(wire, tile);
        } else if is_ready_valid(tile) {
            return Err(self.unmodelled(wire, "belongs to a ready-valid memory, which has no static schedule"));
        } else if is_rom(tile) && name == "data_out_0" {
            return self.rom_tile(wire, tile);
        }
        let mode = mode(tile, config);
        let modes = if tile.kind == TileKind::Pond { ["pond", "lake", ""] } else { ["lake", "ub", ""] };
        if name == "valid_out_pond" || !modes.contains(&mode.as_str()) {
            return Err(self.unmodelled(wire, &format!("is not modelled in the mode {mode}")));
        }
        let own = self.cell(wire, 0).cell;
        self.require_running(wire)?;
        let start = self.start(wire)?;
        let (role, links) = if name == "stencil_valid" {
            (netlist::Role::Pulse(self.stencil_valid(wire, tile.kind, config, &start)?), Vec::new())
        } else {
            let (memory, number) = (self.memory(wire, tile, config, &start)?, &name[name.len() - 1..]);
            let chained = self.chained(wire, number, config, &start)?;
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

    /// What the output `number` shows while it is idle.
    fn chained(&mut self, wire: Wire, number: &str, config: &Value, start: &Start) -> Result<Option<Link>> {
        let Some(pin) = self.pin(wire, &format!("chain_data_in_{number}")) else { return Ok(None) };
        // Lake asks only whether the key is there. Before mapping, a pin may say the same.
        let is_chained = config.get("chain_en").is_some();
        self.require_tied(wire, "chain_chain_en", Some(is_chained.into()), Role::Input)?;
        if !is_chained {
            return Ok(None);
        }
        let link = self.follow(pin)?;
        if let Start::Flushed(_) = start {
            // Until its first flush a tile runs from the reset, and may hide what another one shows by then.
            let is_alike = |memory: MemoryId| {
                let mut memories = self.draft.configured.iter().filter_map(|tile| tile.memory.as_ref());
                memories.any(|(own, _, begins)| *own == memory && begins == start)
            };
            let role = &self.draft.netlist.cells[link.cell].role;
            let is_apart = !matches!(role, netlist::Role::Read { memory, .. } if is_alike(*memory));
            let problem = is_apart.then_some("comes from no memory that is flushed with this one");
            self.draft.withhold_proof(&self.leaf(pin).name, &self.owner(wire), problem);
        }
        Ok(Some(link))
    }

    fn rom_tile(&mut self, wire: Wire, tile: &Tile) -> Result<()> {
        for config in tile.configs.iter().filter(|config| !config.is_null()) {
            lake::require_known(config, &[], &["ID", "mode", "init"], &self.owner(wire))?;
        }
        let words =
            words(tile).ok_or_else(|| self.unmodelled(wire, "is a ROM without one table of at most 2048 words"))?;
        if self.pin(wire, "ren_in_0").is_none() {
            return Err(self.unmodelled(wire, "is a ROM whose ren_in_0 nothing drives"));
        }
        self.rom(wire, "addr_in_0", &(0..lake::SRAM_WORDS).map(|at| words.get(at).copied()).collect::<Vec<_>>(), 1)
    }

    fn stencil_valid(&mut self, wire: Wire, tile: TileKind, config: &Value, start: &Start) -> Result<Sequence> {
        let (name, label, kind) = ("stencil_valid", &self.owner(wire), self.revision.kind(tile, config));
        let Some(settings) = config.get(name) else { return Err(self.unmodelled(wire, "has no schedule")) };
        lake::require_settings(kind, &*older::by_port(config, label)?, label)?;
        self.draft.configured.push(Configured { label: label.clone(), config: json!({name: settings}), memory: None });
        let pulses = self.draft.controller(name, &edited(config, label, self.edits)[name], Address::None, label)?;
        let problem = match kind {
            Kind::Pond => Some("is a controller that Garnet's Pond does not have".into()),
            Kind::Reduced => reduced::REGISTERS.excess(&pulses),
            Kind::Wide => None,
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

    fn memory(&mut self, wire: Wire, tile: &Tile, config: &Value, start: &Start) -> Result<MemoryId> {
        if let Some(&known) = self.memories.get(&(wire.scope, wire.owner)) {
            return Ok(known);
        }
        let (label, number) = (self.owner(wire), self.draft.netlist.memories.next_idx());
        require_time(self.view.prover.deadline())?;
        let kind = self.revision.kind(tile.kind, config);
        let mut memory = self.draft.memory(kind, &edited(config, &label, self.edits), start, &label)?;
        if kind == Kind::Reduced && tile.kind == (TileKind::Memory { is_amber: false }) && !self.revision.has_named_pes
        {
            let shared = "shares its tile with a buffer, which Garnet then leaves unconfigured";
            self.draft.withhold_proof("stencil_valid", &label, config.get("stencil_valid").map(|_| shared));
        }
        // A table that only the other copy of the configuration has is not this one's.
        let has_table = |config: &Value| !config["init"].is_null();
        if has_table(config) || tile.has_contents && !tile.configs.iter().any(has_table) {
            let sram = &mut memory.banks[lake::MAIN_BANK];
            let problem = "belongs to a buffer with initial contents, which are modelled only as one table in an SRAM \
                           that nothing writes";
            let words = words(tile).filter(|_| kind != Kind::Pond && sram.writes.is_empty());
            sram.contents = words.ok_or_else(|| self.unmodelled(wire, problem))?;
            // The bus writes a row when it has all its words.
            sram.contents.truncate(sram.contents.len() - sram.contents.len() % lake::ROW_WORDS as usize);
        }
        let (config, prefix) = (config.clone(), if kind == Kind::Pond { "data_in_pond" } else { "data_in" });
        self.draft.configured.push(Configured { label, config, memory: Some((number, kind, start.clone())) });
        let writes = memory.banks.iter().flat_map(|bank| &bank.writes);
        let pins =
            writes.filter_map(|write| if let Source::Pin(pin) = write.source { Some(pin + 1) } else { None }).max();
        self.draft.netlist.memories.push(memory);
        self.memories.insert((wire.scope, wire.owner), number);
        for pin in 0..pins.unwrap_or(0) {
            let link = self.follow(self.leaf_named(wire, &format!("{prefix}_{pin}")))?;
            self.draft.netlist.memories[number].inputs.push(link);
        }
        Ok(number)
    }
}
