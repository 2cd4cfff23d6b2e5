//! From verified MLIR to the typed view, with the checks that IRDL cannot express.

use std::ops::RangeInclusive;
use std::sync::Arc;

use cgra_tv_fabric::{Architecture, Bitstream, Interface, IoPort, Network, Side, Write, word_types};
use cgra_tv_ir::array::Array;
use cgra_tv_ir::circuit::{MAX_CYCLE, PortType};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::{Bits, mask};
use cgra_tv_ir::tile::Tile;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Design, Kind, Node, Port, Primitive, Value, plan, timed};
use crate::Stage;
use crate::ir::{self, Attribute, Op, Type};

/// What a module with a `cgra.stage` holds.
pub enum Lowered {
    Design(Design),
    Bitstream(Bitstream),
}

pub fn read(module: &Op, architecture: &Architecture) -> Result<Lowered> {
    let version = module.attribute("cgra.version").map(|_| module.integer("cgra.version", 0..=i64::MAX)).transpose()?;
    let hash = module.attribute("cgra.architecture").map(|_| module.string("cgra.architecture")).transpose()?;
    architecture.accept(version.unwrap_or(1) as u64, hash, module.place())?;
    let name = module.string("sym_name")?;
    let spelling = module.string("cgra.stage")?;
    let stage = Stage::LOWERED.into_iter().find(|stage| stage.to_string() == spelling);
    let stage = stage
        .ok_or_else(|| module.malformed("cgra.stage", format!("one of {}", itertools::join(Stage::LOWERED, ", "))))?;
    let arrays: Vec<Array> = module
        .children()
        .filter(|op| op.name == "cgra.array")
        .map(|op| timed::array(op, architecture.word_bits()))
        .collect::<Result<_>>()?;
    let has_plan = !arrays.is_empty() && stage <= Stage::Scheduled;
    if let Some(op) = module.children().find(|op| !belongs(&op.name, stage, !arrays.is_empty())) {
        return Err(Error::bad_input(op.place(), format!("{} does not belong in the {stage} stage", op.name)));
    } else if let Some(name) = arrays.iter().map(|array| &array.name).duplicates().next() {
        return Err(Error::bad_input(module.place(), format!("there are two arrays called {name}")));
    } else if stage.needs_loops() && arrays.is_empty() {
        return Err(Error::bad_input(module.place(), format!("the {stage} stage needs a cgra.array")));
    }
    super::keys::require_known(module)?;
    if stage == Stage::Bitstream {
        return Ok(Lowered::Bitstream(bitstream(module, name, arrays, architecture)?));
    }
    let ops = || module.children().filter(|op| op.name != "cgra.array" && !op.name.starts_with("stream."));
    let carried = if has_plan { &[] } else { &arrays[..] };
    let results = ops().enumerate().flat_map(|(node, op)| {
        op.results.iter().map(move |result| (result.number, Value { node, network: network(result) }))
    });
    let values: FxHashMap<usize, Value> = results.collect();
    let node = |op: &Op| {
        require_carried_types(op, architecture.word_bits())?;
        let network = op.results.first().or(op.operands.first()).map_or(Network::Word, network);
        Ok(Node {
            kind: kind(op, network, carried, architecture)?,
            operands: op.operands.iter().map(|operand| values[&operand.number]).collect(),
            network,
            tile: stage.is_placed().then(|| tile(op)).transpose()?,
            origin: op.origin.clone(),
            name: op.result_name.clone(),
        })
    };
    let nodes = ops().map(node).collect::<Result<_>>()?;
    let in_words = arrays.iter().map(|array| array.in_words(architecture.word_bits())).collect_vec();
    let plan = has_plan.then(|| plan::read(module, stage, &in_words)).transpose()?;
    Ok(Lowered::Design(Design { nodes, arrays, plan, ..super::header::design(module, stage)? }))
}

fn belongs(name: &str, stage: Stage, is_application: bool) -> bool {
    match name {
        "cgra.array" => true,
        "cgra.input" | "cgra.output" => stage != Stage::Bitstream,
        "dataflow.lookup" => stage <= Stage::Mapped,
        "fabric.pe" => (Stage::Mapped..Stage::Bitstream).contains(&stage),
        "fabric.rom" => (Stage::Pipelined..Stage::Bitstream).contains(&stage),
        "fabric.register" => (Stage::Pipelined..Stage::Routed).contains(&stage),
        "fabric.track" => (Stage::Routed..Stage::Bitstream).contains(&stage),
        "fabric.enter" | "fabric.leave" => stage == Stage::Memory,
        "fabric.storage" | "fabric.generator" => is_application && (Stage::Memory..Stage::Bitstream).contains(&stage),
        _ if name.starts_with("stream.") => is_application && stage <= Stage::Scheduled,
        _ if name.starts_with("bitstream.") => stage == Stage::Bitstream,
        _ => name.starts_with("dataflow.") && stage == Stage::Dataflow,
    }
}

/// IRDL does not know the architecture. It lets any integer type pass for a word, if all words of the op have that type.
fn require_carried_types(op: &Op, word_bits: u32) -> Result<()> {
    let must_be_word = match op.name.as_str() {
        "dataflow.select" | "dataflow.and" | "dataflow.or" | "dataflow.xor" => None,
        "fabric.pe" | "fabric.rom" | "fabric.storage" => op.results.first(),
        name => op.operands.first().filter(|_| name.starts_with("dataflow.")),
    };
    let bit_for_word = must_be_word.filter(|value| network(value) == Network::Bit);
    let is_carried = |value: &ir::Value| value.value_type == Type::Integer(network(value).bits(word_bits));
    match bit_for_word.or(op.operands.iter().chain(&op.results).find(|value| !is_carried(value))) {
        Some(ir::Value { value_type, .. }) => Err(Error::bad_input(
            op.place(),
            format!("{} has a value of type {value_type}, but the array's words are i{word_bits}", op.name),
        )),
        None => Ok(()),
    }
}

fn network(value: &ir::Value) -> Network {
    if value.value_type == Type::Integer(1) { Network::Bit } else { Network::Word }
}

/// `carried` are the arrays, if the ports carry them.
fn kind(op: &Op, network: Network, carried: &[Array], architecture: &Architecture) -> Result<Kind> {
    let word_bits = architecture.word_bits();
    Ok(match op.name.as_str() {
        "cgra.input" => Kind::Input(port(op, Some(network), carried, word_bits)?),
        "cgra.output" => Kind::Output(port(op, Some(network), carried, word_bits)?),
        "fabric.enter" => Kind::Enter(port(op, Some(network), &[], word_bits)?),
        "fabric.leave" => Kind::Leave(port(op, Some(network), &[], word_bits)?),
        "fabric.storage" => Kind::Storage(timed::storage(op)?.into()),
        "fabric.generator" => Kind::Generator(timed::controller(op, "")?.into()),
        "dataflow.constant" if network == Network::Bit => Kind::Constant(op.integer("value", 0..=1)? as u64),
        "dataflow.constant" => Kind::Constant(op.integer("value", word_range(word_bits))? as u64 & mask(word_bits)),
        "dataflow.lookup" => Kind::Lookup(contents(op, word_bits)?),
        "fabric.rom" => Kind::Rom(rom_contents(op, architecture)?),
        "fabric.register" => Kind::Register,
        "fabric.pe" => pe(op, architecture)?,
        "fabric.track" => {
            let spelling = op.string("side")?;
            let side = Side::ALL
                .into_iter()
                .find(|side| side.name() == spelling)
                .ok_or_else(|| op.malformed("side", "east, south, west or north"))?;
            Kind::Track {
                side,
                track: op.integer("track", 0..=255)? as u8,
                registered: op.integer("registered", 0..=1)? == 1,
            }
        }
        _ => Kind::Primitive(primitive(op, word_bits)?),
    })
}

fn primitive(op: &Op, word_bits: u32) -> Result<Primitive> {
    let refuse = |problem: String| Err(Error::bad_input(op.place(), format!("{} {problem}", op.name)));
    match op.name.strip_prefix("dataflow.").and_then(Primitive::named) {
        None => refuse("is not defined".into()),
        Some(primitive) if primitive.is_float() && word_bits != PortType::Bfloat.width() => {
            refuse(format!("works on bf16, but the array's words have {word_bits} bits"))
        }
        Some(primitive) => Ok(primitive),
    }
}

/// A word may be written signed or unsigned.
fn word_range(word_bits: u32) -> RangeInclusive<i64> {
    i64::MIN >> (64 - word_bits)..=i64::try_from(mask(word_bits)).unwrap_or(i64::MAX)
}

fn port(op: &Op, carrier: Option<Network>, carried: &[Array], word_bits: u32) -> Result<Port> {
    let port_type = match op.attribute("type") {
        Some(Attribute::Type(given)) => given.scalar().filter(|port_type| port_type.width() <= word_bits),
        _ => None,
    };
    let port_type =
        port_type.filter(|port_type| carrier.is_none_or(|carrier| carrier == Network::carrying(port_type.width())));
    Ok(Port {
        name: op.string("name")?.into(),
        port_type: port_type.ok_or_else(|| {
            op.malformed("type", format!("i1 for a bit, and {} for a word", word_types(2, word_bits)))
        })?,
        cycle: op.integer("cycle", 0..=MAX_CYCLE.into())? as u32,
        transfer: (!carried.is_empty()).then(|| timed::transfer(op, carried)).transpose()?,
    })
}

fn tile(op: &Op) -> Result<Tile> {
    match op.attribute("tile") {
        Some(Attribute::Integers(numbers)) if let &[x @ 0..=255, y @ 0..=255] = &numbers[..] => {
            Ok(Tile { x: x as u8, y: y as u8 })
        }
        _ => Err(op.malformed("tile", "array<i64: x, y>, with both from 0 to 255")),
    }
}

fn contents(op: &Op, word_bits: u32) -> Result<Arc<[u64]>> {
    match op.attribute("contents") {
        Some(Attribute::Integers(words))
            if (2..=1 << 16).contains(&words.len())
                && words.len().is_power_of_two()
                && words.iter().all(|word| word_range(word_bits).contains(word)) =>
        {
            Ok(words.iter().map(|&word| word as u64 & mask(word_bits)).collect())
        }
        _ => Err(op.malformed("contents", format!("2 to 65536 words of {word_bits} bits, a power of two of them"))),
    }
}

fn rom_contents(op: &Op, architecture: &Architecture) -> Result<Arc<[u64]>> {
    let (words, bits) = (contents(op, architecture.word_bits())?, architecture.rom_word_bits());
    match words.iter().all(|&word| word <= mask(bits)) {
        true => Ok(words),
        false => Err(op.malformed("contents", format!("from 0 to {}, since a ROM holds {bits} bits", mask(bits)))),
    }
}

fn pe(op: &Op, architecture: &Architecture) -> Result<Kind> {
    let (pe, spelling) = (architecture.pe(), op.string("instruction")?);
    let instruction = spelling.strip_prefix("0x").and_then(|digits| Bits::parse(pe.instruction_width(), digits, 16));
    let instruction = instruction
        .ok_or_else(|| op.malformed("instruction", format!("\"0x\" and at most {} bits", pe.instruction_width())))?;
    let wrong_pins = || op.malformed("pins", "the names of distinct pins, one of the right width for each operand");
    let Some(Attribute::List(names)) = op.attribute("pins") else { return Err(wrong_pins()) };
    let pin = |(name, operand): (&Attribute, &ir::Value)| {
        pe.pins().find(|pin| {
            matches!(name, Attribute::String(name) if name == pin.name()) && pin.network() == network(operand)
        })
    };
    let pins: Vec<_> = names.iter().zip(&op.operands).map(pin).collect::<Option<_>>().ok_or_else(wrong_pins)?;
    if names.len() != op.operands.len() || !itertools::Itertools::all_unique(&mut pins.iter()) {
        return Err(wrong_pins());
    }
    Ok(Kind::Pe { instruction, pins })
}

fn bitstream(module: &Op, name: &str, arrays: Vec<Array>, architecture: &Architecture) -> Result<Bitstream> {
    let all = |name: &'static str| module.children().filter(move |op| op.name == name);
    let write = |op: &Op| {
        let word = |name| op.integer(name, 0..=u32::MAX.into());
        Ok(Write { address: word("address")? as u32, data: word("data")? as u32, place: op.place().clone() })
    };
    let io_port = |op: &Op| {
        let Port { name, port_type, cycle, transfer } = port(op, None, &arrays, architecture.word_bits())?;
        Ok(IoPort { name, port_type, cycle, transfer, tile: tile(op)? })
    };
    let interface = Interface {
        inputs: all("bitstream.input").map(io_port).collect::<Result<_>>()?,
        outputs: all("bitstream.output").map(io_port).collect::<Result<_>>()?,
        arrays,
        ..super::header::interface(module, name, architecture)?
    };
    Ok(Bitstream {
        writes: all("bitstream.write").map(write).collect::<Result<_>>()?,
        interface,
        place: module.place().clone(),
    })
}
