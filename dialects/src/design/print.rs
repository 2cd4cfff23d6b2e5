//! Designs and bitstreams as MLIR text, in the generic form that IRDL dialects have.

use std::fmt::{self, Display, Write};

use cgra_tv_fabric::{Architecture, Bitstream, FORMAT_VERSION, Network};
use cgra_tv_ir::affine::{Expr, Int};
use cgra_tv_ir::array::Array;
use cgra_tv_ir::error::Place;
use cgra_tv_ir::term::to_signed;
use cgra_tv_ir::tile::Tile;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::header::IGNORES_UPPER_BITS;
use super::{Design, Kind, Port, Value, plan, timed};
use crate::Stage;

pub fn print_design(name: &str, design: &Design, architecture: &Architecture) -> String {
    let Design { stage, arrays, plan, place, ignores_upper_bits, .. } = design;
    let header = Header { name, stage: *stage, arrays, place, ignores_upper_bits: *ignores_upper_bits };
    let plan = plan.iter().flat_map(|plan| plan::lines(plan, place));
    module(&header, plan.chain(design_lines(design, architecture)), architecture)
}

pub fn print_bitstream(name: &str, bitstream: &Bitstream, architecture: &Architecture) -> String {
    let (arrays, ignores_upper_bits) = (&bitstream.interface.arrays, bitstream.interface.ignores_upper_bits);
    let header = Header { name, stage: Stage::Bitstream, arrays, place: &bitstream.place, ignores_upper_bits };
    module(&header, bitstream_lines(bitstream), architecture)
}

struct Header<'a> {
    name: &'a str,
    stage: Stage,
    arrays: &'a [Array],
    place: &'a Place,
    ignores_upper_bits: bool,
}

fn module(header: &Header, ops: impl IntoIterator<Item = String>, architecture: &Architecture) -> String {
    let Header { name, stage, arrays, place, ignores_upper_bits } = *header;
    let (name, hash) = (Quoted(name), architecture.hash());
    let arrays = arrays.iter().map(|array| plain_line("cgra.array", &timed::array_attributes(array), place));
    let lines = arrays.chain(ops).collect_vec();
    let upper_bits = if ignores_upper_bits { format!("{IGNORES_UPPER_BITS} = true, ") } else { String::new() };
    let attributes = format!(
        "cgra.architecture = \"{hash}\", {upper_bits}cgra.stage = \"{stage}\", cgra.version = {FORMAT_VERSION}"
    );
    let body: String = lines.iter().flat_map(|line| ["  ", line, "\n"]).collect();
    format!("module @{name} attributes {{{attributes}}} {{\n{body}}} {}\n", location(None, place))
}

/// A string literal, whatever the text holds.
pub(super) struct Quoted<'a>(pub &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_char('"')?;
        for byte in self.0.bytes() {
            match byte {
                b' '..=b'~' if !b"\"\\".contains(&byte) => out.write_char(byte.into())?,
                _ => write!(out, "\\{byte:02X}")?,
            }
        }
        out.write_char('"')
    }
}

fn location(name: Option<&str>, place: &Place) -> String {
    let position = format!("{}:{}:{}", Quoted(&place.file), place.line, place.column);
    match name {
        Some(name) => format!("loc({}({position}))", Quoted(name)),
        None => format!("loc({position})"),
    }
}

/// An op without operands and results.
pub(super) fn plain_line(name: &str, attributes: &str, place: &Place) -> String {
    format!("\"{name}\"() {{{attributes}}} : () -> () {}", location(None, place))
}

pub(super) fn integers(numbers: &[Int]) -> String {
    format!("array<i64{}{}>", if numbers.is_empty() { "" } else { ": " }, numbers.iter().format(", "))
}

pub(super) fn dimensions(count: usize) -> String {
    format!("({})", Expr::indices(count).iter().format(", "))
}

pub(super) fn map(inputs: usize, results: &[Expr]) -> String {
    format!("affine_map<{} -> ({})>", dimensions(inputs), results.iter().format(", "))
}

fn port_attributes(Port { name, port_type, cycle, transfer }: &Port) -> String {
    let own = format!("name = {}, type = {port_type}, cycle = {cycle}", Quoted(name));
    [own].into_iter().chain(transfer.as_ref().map(timed::transfer_attributes)).join(", ")
}

fn tile_attribute(Tile { x, y }: Tile) -> String {
    format!("tile = array<i64: {x}, {y}>")
}

fn contents_attribute(words: &[u64], word_bits: u32) -> String {
    // The narrowest of the dense arrays of 16, 32 and 64 bits that holds a word.
    let element_bits = word_bits.next_power_of_two().max(16);
    let numbers = words.iter().map(|&word| to_signed(word, word_bits));
    format!("contents = array<i{element_bits}: {}>", numbers.format(", "))
}

fn name_and_attributes(kind: &Kind, word_bits: u32) -> (String, String) {
    let (name, attributes) = match kind {
        Kind::Primitive(primitive) => return (format!("dataflow.{}", primitive.name()), String::new()),
        Kind::Input(port) => ("cgra.input", port_attributes(port)),
        Kind::Output(port) => ("cgra.output", port_attributes(port)),
        Kind::Enter(port) => ("fabric.enter", port_attributes(port)),
        Kind::Leave(port) => ("fabric.leave", port_attributes(port)),
        Kind::Storage(storage) => ("fabric.storage", timed::storage_attributes(storage)),
        Kind::Generator(controller) => ("fabric.generator", timed::controller_attributes(controller, "")),
        Kind::Constant(value) => ("dataflow.constant", format!("value = {}", to_signed(*value, word_bits))),
        Kind::Lookup(words) => ("dataflow.lookup", contents_attribute(words, word_bits)),
        Kind::Rom(words) => ("fabric.rom", contents_attribute(words, word_bits)),
        Kind::Register => ("fabric.register", String::new()),
        Kind::Track { side, track, registered } => {
            ("fabric.track", format!("side = \"{}\", track = {track}, registered = {registered}", side.name()))
        }
        Kind::Pe { instruction, pins } => {
            let [words, bits] = Network::ALL.map(|network| pins.iter().filter(|pin| pin.network() == network).count());
            let names = pins.iter().map(|pin| Quoted(pin.name())).format(", ");
            (
                "fabric.pe",
                format!(
                    "instruction = \"0x{instruction:x}\", pins = [{names}], operandSegmentSizes = array<i32: {words}, {bits}>"
                ),
            )
        }
    };
    (name.into(), attributes)
}

fn design_lines(design: &Design, architecture: &Architecture) -> Vec<String> {
    let printer = Printer::new(design, architecture);
    (0..design.nodes.len()).map(|position| printer.line(position)).collect()
}

struct Printer<'a> {
    design: &'a Design,
    architecture: &'a Architecture,
    /// By node. They are those that MLIR's printer gives, so that a name means the same after `cgra-opt`.
    numbers: Vec<usize>,
    used: FxHashSet<Value>,
}

impl<'a> Printer<'a> {
    fn new(design: &'a Design, architecture: &'a Architecture) -> Self {
        let (mut numbers, mut next) = (Vec::new(), 0);
        for node in &design.nodes {
            numbers.push(next);
            next += usize::from(!matches!(node.kind, Kind::Output(_)));
        }
        let used = design.nodes.iter().flat_map(|node| node.operands.iter().copied()).collect();
        Self { design, architecture, numbers, used }
    }

    fn type_name(&self, network: Network) -> String {
        format!("i{}", self.architecture.width(network))
    }

    fn operand(&self, value: Value) -> String {
        match self.design.nodes[value.node].kind {
            Kind::Pe { .. } => format!("%{}#{}", self.numbers[value.node], value.network as u8),
            _ => format!("%{}", self.numbers[value.node]),
        }
    }

    /// For a PE, what its instruction does.
    fn comment(&self, position: usize) -> String {
        let Kind::Pe { instruction, .. } = &self.design.nodes[position].kind else { return String::new() };
        let gives_bit = self.used.contains(&Value { node: position, network: Network::Bit });
        let network = if gives_bit { Network::Bit } else { Network::Word };
        format!(" // {}", self.architecture.pe().describe(instruction, network))
    }

    fn line(&self, position: usize) -> String {
        let (node, number) = (&self.design.nodes[position], self.numbers[position]);
        let (name, own) = name_and_attributes(&node.kind, self.architecture.word_bits());
        let attributes = node.tile.map(tile_attribute).into_iter().chain((!own.is_empty()).then_some(own)).join(", ");
        let attributes = if attributes.is_empty() { attributes } else { format!(" {{{attributes}}}") };
        let (results, types) = match node.kind {
            Kind::Output(_) => (String::new(), "()".into()),
            Kind::Pe { .. } => (format!("%{number}:2 = "), format!("({}, i1)", self.type_name(Network::Word))),
            _ => (format!("%{number} = "), self.type_name(node.network)),
        };
        let operands = node.operands.iter().map(|&value| self.operand(value)).format(", ");
        let operand_types = node.operands.iter().map(|value| self.type_name(value.network)).format(", ");
        let location = location(node.origin.name.as_deref(), &node.origin.place);
        let comment = self.comment(position);
        format!("{results}\"{name}\"({operands}){attributes} : ({operand_types}) -> {types} {location}{comment}")
    }
}

fn bitstream_lines(bitstream: &Bitstream) -> Vec<String> {
    let line = |name: &str, attributes: String, place| plain_line(&format!("bitstream.{name}"), &attributes, place);
    let ports = [("input", &bitstream.interface.inputs), ("output", &bitstream.interface.outputs)]
        .into_iter()
        .flat_map(|(name, ports)| {
            ports.iter().map(move |port| {
                let attributes = port_attributes(&Port {
                    name: port.name.clone(),
                    port_type: port.port_type,
                    cycle: port.cycle,
                    transfer: port.transfer.clone(),
                });
                line(name, format!("{}, {attributes}", tile_attribute(port.tile)), &bitstream.place)
            })
        });
    let writes = bitstream.writes.iter().map(|write| {
        line("write", format!("address = {:#010x}, data = {:#010x}", write.address, write.data), &write.place)
    });
    ports.chain(writes).collect()
}
