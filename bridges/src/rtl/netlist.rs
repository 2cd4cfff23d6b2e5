//! Yosys's JSON, with every bit traced to what drives it.

use std::path::PathBuf;

use cgra_tv_core::error::{Place, Result};
use cgra_tv_core::system::hazards;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::Sources;
use super::yosys::PROBE;
use crate::locate::Spelt;
use crate::words::MAX_WIDTH;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bit {
    Fixed(bool),
    Of { source: usize, offset: u32 },
}

pub enum Source {
    Input(String, u32),
    /// An `x`, a `z`, or what nothing drives.
    Open(String, u32),
    Cell(Cell),
    /// Why it has no meaning.
    Unmodelled(String),
}

pub struct Cell {
    pub kind: String,
    pub width: u32,
    /// The parameters that are 1.
    flags: Vec<String>,
    /// With the value of an asynchronous reset.
    inputs: Vec<(String, Vec<Bit>)>,
    source: String,
}

pub struct Signal {
    pub bits: Vec<Bit>,
    /// `None` if its bits are numbered from the top.
    pub lowest: Option<i128>,
}

pub struct Netlist {
    pub sources: Vec<Source>,
    pub signals: IndexMap<String, Signal>,
    pub ports: Vec<String>,
    pub outputs: Vec<String>,
    pub warnings: Vec<String>,
    pub top: Spelt,
    paths: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct File {
    modules: IndexMap<String, Module>,
}

#[derive(Deserialize)]
struct Module {
    ports: IndexMap<String, Wire>,
    #[serde(default)]
    cells: IndexMap<String, RawCell>,
    netnames: IndexMap<String, Wire>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attributes {
    src: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire {
    direction: String,
    hide_name: u8,
    bits: Vec<RawBit>,
    offset: i64,
    upto: u8,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawCell {
    r#type: String,
    parameters: IndexMap<String, serde_json::Value>,
    attributes: Attributes,
    port_directions: IndexMap<String, String>,
    connections: IndexMap<String, Vec<RawBit>>,
}

type RawBit = cgra_tv_core::system::yosys::Bit;

#[derive(Clone, Copy)]
enum Driven {
    By(Bit),
    Like(RawBit),
}

#[derive(Default)]
struct Tracer {
    sources: Vec<Source>,
    nets: FxHashMap<u32, Driven>,
    /// A net with two drivers.
    contested: Option<RawBit>,
}

impl Tracer {
    fn drive(&mut self, bit: RawBit, driven: Driven) {
        if let RawBit::Net(net) = bit
            && self.nets.insert(net, driven).is_some()
        {
            self.contested = Some(bit);
        }
    }

    fn add(&mut self, source: Source, bits: &[RawBit]) -> usize {
        let number = self.sources.len();
        self.sources.push(source);
        bits.iter().zip(0..).for_each(|(&bit, offset)| self.drive(bit, Driven::By(Bit::Of { source: number, offset })));
        number
    }

    /// `owner` names the bits that are open.
    fn trace(&mut self, bits: &[RawBit], owner: &str) -> Vec<Bit> {
        let mut open = None;
        let mut trace = |(mut bit, offset): (RawBit, u32)| {
            let mut chain = Vec::new();
            let found = loop {
                let driven = match bit {
                    RawBit::Fixed(digit @ ('0' | '1')) => break Bit::Fixed(digit == '1'),
                    RawBit::Fixed(_) => None,
                    RawBit::Net(net) => {
                        chain.push(net);
                        self.nets.get(&net).copied()
                    }
                };
                match driven {
                    Some(Driven::By(found)) => break found,
                    Some(_) if chain.len() > self.nets.len() => {
                        let source = self.add(Source::Unmodelled(format!("{owner} is assigned to itself")), &[]);
                        break Bit::Of { source, offset: 0 };
                    }
                    Some(Driven::Like(other)) => bit = other,
                    None => {
                        let source =
                            *open.get_or_insert_with(|| self.add(Source::Open(owner.into(), bits.len() as u32), &[]));
                        break Bit::Of { source, offset };
                    }
                }
            };
            self.nets.extend(chain.into_iter().map(|net| (net, Driven::By(found))));
            found
        };
        bits.iter().copied().zip(0..).map(&mut trace).collect()
    }

    /// Its source, if it is one that has a model and inputs.
    fn add_cell(&mut self, cell: &RawCell) -> Option<usize> {
        let port = |name: &str| cell.connections.get(name).map_or(&[][..], Vec::as_slice);
        if ["$buf", "$_BUF_"].contains(&&*cell.r#type) {
            port("Y").iter().zip(port("A")).for_each(|(&to, &from)| self.drive(to, Driven::Like(from)));
            return None;
        }
        let is_input = |name: &str| cell.port_directions.get(name).is_some_and(|direction| direction == "input");
        let outputs = cell
            .connections
            .iter()
            .filter(|(name, _)| !is_input(name))
            .flat_map(|(_, bits)| bits.clone())
            .collect_vec();
        let flags = cell
            .parameters
            .iter()
            .filter(|(_, value)| value.as_str().is_some_and(|digits| digits.ends_with('1')) || **value == 1);
        let modelled = Cell {
            kind: cell.r#type.clone(),
            width: outputs.len() as u32,
            flags: flags.map(|(name, _)| name.clone()).collect(),
            inputs: Vec::new(),
            source: cell.attributes.src.clone(),
        };
        Some(self.add(Source::Cell(modelled), &outputs))
    }

    fn connect(&mut self, source: usize, cell: &RawCell) {
        let inputs = cell
            .connections
            .iter()
            .filter(|(name, _)| cell.port_directions.get(*name).is_some_and(|direction| direction == "input"));
        let reset = cell.parameters.get("ARST_VALUE").and_then(|value| value.as_str());
        let reset =
            reset.map(|digits| ("ARST_VALUE".to_string(), digits.chars().rev().map(RawBit::Fixed).collect_vec()));
        let inputs = inputs.chain(reset.iter().map(|(name, bits)| (name, bits)));
        let traced = inputs.map(|(name, bits)| (name.clone(), self.trace(bits, "x"))).collect();
        if let Source::Cell(cell) = &mut self.sources[source] {
            cell.inputs = traced;
        }
    }
}

impl Netlist {
    pub(super) fn parse(json: &[u8], paths: Vec<PathBuf>, probes: &[String], top: &Spelt) -> Result<Self> {
        let mut file: File = serde_json::from_slice(json)
            .map_err(|error| top.error(format!("Yosys's netlist cannot be read: {error}")))?;
        let module =
            file.modules.swap_remove(&top.text).ok_or_else(|| top.error(format!("there is no module {}", top.text)))?;
        if let Some((name, _)) =
            module.netnames.iter().find(|(_, wire)| wire.hide_name == 0 && wire.bits.len() > MAX_WIDTH as usize)
        {
            return Err(top.error(format!("{name} is wider than the limit of {MAX_WIDTH} bits")));
        }
        let mut tracer = Tracer::default();
        for (name, port) in module.ports.iter().filter(|(_, port)| port.direction != "output") {
            tracer.add(Source::Input(name.clone(), port.bits.len() as u32), &port.bits);
        }
        let cells = module.cells.values().filter_map(|cell| Some((tracer.add_cell(cell)?, cell))).collect_vec();
        let named = module.netnames.iter().filter(|(_, wire)| wire.hide_name == 0 && !wire.bits.is_empty());
        // Yosys takes the two drivers for one signal, and may have put either in place of the other anywhere.
        if let Some(bit) = tracer.contested {
            let name = named.clone().find(|(_, wire)| wire.bits.contains(&bit)).map_or("a wire", |own| own.0);
            return Err(top.error(format!("{name} has a bit with two drivers")));
        }
        let signal = |(name, wire): (&String, &Wire)| {
            let probe =
                name.strip_prefix(PROBE).and_then(|rest| probes.get(rest.strip_suffix(".v")?.parse::<usize>().ok()?));
            let name = probe.unwrap_or(name);
            let lowest = (wire.upto == 0).then_some(wire.offset.into());
            (name.clone(), Signal { bits: tracer.trace(&wire.bits, name), lowest })
        };
        let signals = named.map(signal).collect();
        cells.into_iter().for_each(|(source, cell)| tracer.connect(source, cell));
        let wrapped = module.netnames.keys().filter_map(|name| hazards::wrapped_index(name)).min();
        let wrapped = wrapped.and_then(|(file, line)| Sources::place(&paths, &format!("{file}:{line}")));
        let outputs = module.ports.iter().filter(|(_, port)| port.direction == "output");
        Ok(Self {
            sources: tracer.sources,
            signals,
            outputs: outputs.map(|(name, _)| name.clone()).collect(),
            warnings: Vec::from_iter(wrapped.map(|at| hazards::warning(at.file, at.line, hazards::WRAPPED_INDEX))),
            ports: module.ports.into_keys().collect(),
            top: top.clone(),
            paths,
        })
    }

    pub fn width(&self, name: &str) -> Option<u32> {
        self.signals.get(name).map(|signal| signal.bits.len() as u32)
    }

    pub fn place_of(&self, cell: &Cell) -> Place {
        Sources::place(&self.paths, &cell.source).unwrap_or(self.top.place.clone())
    }

    /// That of the cell that gives its lowest bit.
    pub fn place_of_signal(&self, name: &str) -> Place {
        match self.signals[name].bits[0] {
            Bit::Of { source, .. } if let Source::Cell(cell) = &self.sources[source] => {
                Sources::place(&self.paths, &cell.source).unwrap_or_default()
            }
            _ => Place::default(),
        }
    }
}

impl Cell {
    pub fn port(&self, name: &str) -> &[Bit] {
        self.inputs.iter().find(|(own, _)| own == name).map_or(&[], |(_, bits)| bits)
    }

    pub fn input_bits(&self) -> impl Iterator<Item = Bit> {
        self.inputs.iter().flat_map(|(_, bits)| bits.iter().copied())
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|own| own == flag)
    }

    pub fn is_register(&self) -> bool {
        ["$dff", "$dffe", "$adff", "$adffe", "$aldff", "$aldffe"].contains(&&*self.kind)
    }
}
