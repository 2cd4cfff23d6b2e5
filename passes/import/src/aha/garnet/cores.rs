//! A list of memories, each with Clockwork's schedule and the registers that Lake makes of it. Each is checked on one core.

use cgra_tv_check::lockstep::{Host, Settings};
use cgra_tv_ir::affine::{Expr, Int};
use cgra_tv_ir::array::Array;
use cgra_tv_ir::circuit::{Label, PortType};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::{Cell, CellId, Function, Link, Role, ScheduledNetlist, Sequence, Source, Stream, Transfer};
use cgra_tv_ir::text::Text;
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::bitstream::hexadecimal;
use super::host::{setting, setup};
use crate::aha::lake::{self, ROW_WORDS, SRAM_WORDS};
use crate::aha::schedule::{Address, Start};
use crate::aha::{Draft, WORD_BITS};

/// The rows of the SRAM that one of its windows on the bus has.
const WINDOW_ROWS: usize = 256;
/// A table has no schedule. From its second cycle on, one cycle is like another.
const TABLE_CYCLES: Int = 8;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
enum Kind {
    MemCore,
    PondCore,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Metadata {
    config: Value,
    #[serde(rename = "mode")]
    _mode: Option<String>,
    /// Only a table may have contents, and it has them in its `config`.
    #[serde(rename = "init")]
    _init: Option<()>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    instance: String,
    core: Kind,
    metadata: Metadata,
    registers: IndexMap<u8, String>,
}

pub struct Core {
    entry: Entry,
    label: Label,
    writes: Vec<Settings>,
}

/// Whether the file is such a list. No other that is read is a JSON array.
pub fn lists_cores(text: &Text) -> bool {
    text.contents().trim_start().starts_with('[') && text.contents().contains("\"registers\"")
}

pub fn cores(text: &Text) -> Result<Vec<Core>> {
    let core = |raw: &RawValue| {
        let (entry, place): (Entry, _) = (text.json(raw.get())?, text.place_of(raw.get()));
        let write = |(&register, word): (&u8, &String)| {
            let problem = || Error::bad_input(&place, format!("register {register} is not 32 bits in hexadecimal"));
            Ok(write("config", register.into(), hexadecimal(word).ok_or_else(problem)?.into()))
        };
        let writes = entry.registers.iter().map(write).collect::<Result<_>>()?;
        Ok(Core { label: Label { text: entry.instance.clone(), place, tile: None }, entry, writes })
    };
    text.json::<Vec<&RawValue>>(text.contents())?.into_iter().map(core).collect()
}

fn write(bus: &str, address: u64, data: u64) -> Settings {
    let ports = [("config_addr", address), ("config_data", data), ("write", 1)];
    ports.into_iter().map(|(port, value)| (format!("{bus}_{port}"), value)).collect()
}

/// The model of one core, while its ports are added.
struct Bench<'a> {
    draft: Draft,
    host: Host,
    label: &'a Label,
}

impl Bench<'_> {
    fn cell(&mut self, role: Role, links: Vec<Option<Link>>) -> CellId {
        self.draft.netlist.cells.push(Cell { role, width: WORD_BITS, links, label: self.label.clone() })
    }

    /// An array of its own, with an element for each of `cycles`.
    fn stream(&mut self, port: &str, cycles: &Sequence, is_output: bool) -> Stream {
        let (arrays, element) = (&mut self.draft.netlist.arrays, PortType::Integer(WORD_BITS));
        arrays.push(Array::new(port, cycles.extents.clone(), element, is_output));
        let position = Expr::rank(&cycles.extents, &Expr::indices(cycles.extents.len()));
        let sequence = Sequence::new(&cycles.extents, &cycles.cycle.expr(), &position);
        Stream::new(port, element, 0, Some(&Transfer { array: arrays.len() - 1, sequence }))
    }

    fn input(&mut self, port: String, cycles: &Sequence) -> Link {
        let role = Role::Input(self.stream(&port, cycles, false));
        let cell = self.cell(role, Vec::new());
        self.host.inputs.push((cell, port));
        Link::to(cell, 0)
    }

    fn output(&mut self, port: String, cycles: &Sequence, link: Link) {
        let role = Role::Output(self.stream(&port, cycles, true));
        let cell = self.cell(role, vec![Some(link)]);
        self.host.outputs.push((cell, port));
    }
}

fn every_cycle(count: Int) -> Sequence {
    Sequence::new(&[count], &Expr::index(0), &Expr::index(0))
}

impl Core {
    pub fn name(&self) -> &str {
        &self.label.text
    }

    /// In `garnet.v`.
    pub fn module(&self) -> &'static str {
        if self.entry.core == Kind::MemCore { "MemCore" } else { "PondCore" }
    }

    /// Our model of the core by its schedule, and a host that gives it its registers.
    pub fn model(&self) -> Result<(ScheduledNetlist, Host)> {
        let buses = if self.entry.core == Kind::MemCore {
            &["config", "config_1", "config_2"][..]
        } else {
            &["config", "config_1"]
        };
        // A core joins the addresses and the words of its buses by an OR.
        let idle = buses.iter().cartesian_product(["config_addr", "config_data", "read", "write"]);
        let idle = idle
            .map(|(bus, port)| format!("{bus}_{port}"))
            .chain((1..buses.len()).map(|bus| format!("config_en_{}", bus - 1)));
        let running =
            idle.chain(["reset", "stall", "flush", "flush_core"].map(String::from)).map(|port| (port, 0)).collect();
        let (setup, inputs, outputs, valids) =
            (setup(self.writes.clone(), "flush_core"), Vec::new(), Vec::new(), Vec::new());
        let host = Host { running, setup, inputs, taps: Vec::new(), outputs, valids, input_cycle: 0, output_cycle: 0 };
        let netlist = ScheduledNetlist { place: self.label.place.clone(), word_bits: WORD_BITS, ..Default::default() };
        let mut bench = Bench { draft: Draft { netlist, ..Draft::default() }, host, label: &self.label };
        match self.entry.metadata.config.get("init") {
            Some(words) if self.entry.core == Kind::MemCore => self.table(&mut bench, words)?,
            _ => self.buffer(&mut bench)?,
        }
        Ok((bench.draft.netlist, bench.host))
    }

    /// The host fills the whole SRAM, with 0 after the table.
    fn table(&self, bench: &mut Bench, words: &Value) -> Result<()> {
        lake::require_known(&self.entry.metadata.config, &[], &["mode", "init"], &self.label)?;
        let words = Vec::<i32>::deserialize(words).ok().filter(|words| words.len() <= SRAM_WORDS);
        let problem =
            || Error::bad_input(&self.label.place, format!("a table is a list of at most {SRAM_WORDS} words"));
        let mut words = words.ok_or_else(problem)?.into_iter().map(|word| Some((word as u16).into())).collect_vec();
        words.resize(SRAM_WORDS, Some(0));
        let fills = words.iter().flatten().enumerate().map(|(address, &word)| {
            let (window, row) =
                (address / ROW_WORDS as usize / WINDOW_ROWS, address / ROW_WORDS as usize % WINDOW_ROWS);
            let enable = (format!("config_en_{window}"), 1);
            write(&format!("config_{}", window + 1), row as u64, word).into_iter().chain([enable]).collect()
        });
        // The core's clock starts with the last write, and needs a quiet cycle for that.
        bench.host.setup = setup(self.writes.iter().cloned().chain([Vec::new()]).chain(fills), "flush_core");
        bench.host.running.extend([setting("MEM_input_width_1_num_0", 1), setting("MEM_input_width_1_num_1", 0)]);
        let address = bench.input("MEM_input_width_16_num_2".into(), &every_cycle(TABLE_CYCLES));
        let word = bench.cell(Role::Logic(Function::of_rom(&words, WORD_BITS)), vec![Some(address)]);
        bench.output("MEM_output_width_16_num_0".into(), &every_cycle(TABLE_CYCLES).delayed(1), Link::to(word, 1));
        Ok(())
    }

    fn buffer(&self, bench: &mut Bench) -> Result<()> {
        let (config, label, is_pond) = (&self.entry.metadata.config, &self.label, self.entry.core == Kind::PondCore);
        let kind = if is_pond { lake::Kind::Pond } else { lake::Kind::Reduced };
        let mut memory = bench.draft.memory(kind, config, &Start::At(0), label)?;
        if let Some(settings) = config.get("stencil_valid").filter(|_| !is_pond) {
            let pulses = bench.draft.controller("stencil_valid", settings, Address::None, label)?;
            bench.host.valids.push((pulses, "MEM_output_width_1_num_2".into()));
        }
        if memory.reads.is_empty() {
            return Ok(());
        }
        let (unit, first_pin) = if is_pond { ("PondTop", 0) } else { ("MEM", lake::PORTS) };
        let port = |direction: &str, number: usize| format!("{unit}_{direction}_width_16_num_{number}");
        let frame = every_cycle(memory.reads.iter().map(|read| read.sequence.cycles().high + 1).max().unwrap_or(1));
        let writes = memory.banks.iter().flat_map(|bank| &bank.writes);
        let pins =
            writes.filter_map(|write| if let Source::Pin(pin) = write.source { Some(pin + 1) } else { None }).max();
        memory.inputs = (0..pins.unwrap_or(0)).map(|pin| bench.input(port("input", first_pin + pin), &frame)).collect();
        for (position, read) in memory.reads.iter().enumerate() {
            let number = usize::from(read.name.ends_with('1'));
            let chained = config.get("chain_en").map(|_| bench.input(port("input", number), &frame));
            let role = Role::Read { memory: bench.draft.netlist.memories.next_idx(), port: position };
            let (word, cycles) =
                (bench.cell(role, vec![chained]), if chained.is_some() { &frame } else { &read.sequence });
            bench.output(port("output", number), cycles, Link::to(word, 0));
        }
        bench.draft.netlist.memories.push(memory);
        Ok(())
    }
}
