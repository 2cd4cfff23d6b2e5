//! The program that Neura's code generator writes, as YAML or as assembly.

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::text::Text;
use cgra_tv_ir::tile::Tile;
use itertools::Itertools;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_saphyr::Spanned;

use super::graph::Fixed;
use super::operation::Operation;
use super::program::{DIRECTIONS, Instruction, Location, Program, Source, neighbour};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    array_config: Array,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Array {
    compiled_ii: usize,
    cores: Vec<Core>,
    // Each tile that is used is looked up in the architecture.
    #[serde(default, rename = "columns")]
    _columns: IgnoredAny,
    #[serde(default, rename = "rows")]
    _rows: IgnoredAny,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Core {
    column: u8,
    row: u8,
    entries: [Entry; 1],
    #[serde(default, rename = "core_id")]
    _name: IgnoredAny,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    instructions: Vec<Group>,
    #[serde(default, rename = "entry_id")]
    _name: IgnoredAny,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Group {
    index_per_ii: usize,
    operations: Vec<Written>,
}

/// A tile reads neither `id` nor `time_step`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    opcode: Spanned<String>,
    invalid_iterations: u16,
    #[serde(default)]
    src_operands: Vec<Port>,
    #[serde(default)]
    dst_operands: Vec<Port>,
    #[serde(default, rename = "id")]
    _name: IgnoredAny,
    #[serde(default, rename = "time_step")]
    _time: IgnoredAny,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Port {
    operand: String,
    color: Option<String>,
}

/// An operation of either form.
struct Line<'a> {
    tile: Tile,
    opcode: &'a str,
    /// Its sources and its destinations, each with its colour.
    ports: [Vec<(&'a str, Option<&'a str>)>; 2],
    prologue: u16,
    place: Place,
}

fn is_yaml(text: &Text) -> bool {
    text.contents().lines().any(|line| line.trim_start_matches(['"', '\'']).starts_with("array_config"))
}

pub fn is_program(text: &Text) -> bool {
    is_yaml(text) || text.contents().lines().any(|line| line.trim_start().starts_with("PE("))
}

pub fn parse(text: &Text) -> Result<Program> {
    if !is_yaml(text) {
        return assembly(text);
    }
    let File { array_config: array } = super::yaml(text)?;
    let (interval, mut instructions) = (Program::require_interval(array.compiled_ii, &text.whole())?, Vec::new());
    if let Some(twice) = array.cores.iter().duplicates_by(|core| (core.column, core.row)).next() {
        return Err(Error::bad_input(
            &text.whole(),
            format!("the core ({}, {}) is given twice", twice.column, twice.row),
        ));
    }
    for Core { column, row, entries: [entry], .. } in &array.cores {
        for (group, own) in
            entry.instructions.iter().flat_map(|group| group.operations.iter().map(move |own| (group, own)))
        {
            let ports = [&own.src_operands, &own.dst_operands]
                .map(|all| all.iter().map(|own| (&*own.operand, own.color.as_deref())).collect());
            let place = super::yaml_place(text, own.opcode.referenced);
            let line = Line {
                tile: Tile { x: *column, y: *row },
                opcode: &own.opcode.value,
                ports,
                prologue: own.invalid_iterations,
                place,
            };
            instructions.push(line.instruction(group.index_per_ii, interval)?);
        }
    }
    Program::new(interval, instructions, text.whole())
}

/// The number after `key` in `line`, such as `inv_iters=`.
fn number_after<T: std::str::FromStr>(line: &str, key: &str) -> Option<T> {
    line.split_once(key)?.1.split([',', ')']).next()?.trim().parse().ok()
}

fn assembly(text: &Text) -> Result<Program> {
    let lines = || text.contents().split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    let interval = lines().find_map(|line| number_after(line, "Compiled II:"));
    let interval = interval.ok_or_else(|| Error::bad_input(&text.whole(), "the line `# Compiled II: N` is missing"))?;
    let interval = Program::require_interval(interval, &text.whole())?;
    let (mut tile, mut group, mut instructions) = (None, None::<Vec<Line>>, Vec::new());
    for line in lines().filter(|line| !line.starts_with('#')) {
        let expected = |what: &str| Error::bad_input(&text.place_of(line), format!("expected {what}"));
        match (&mut group, tile) {
            (None, Some(_)) if line == "{" => group = Some(Vec::new()),
            (None, _) => {
                let inside = line.strip_prefix("PE(").and_then(|rest| rest.strip_suffix("):")?.split_once(','));
                let own = inside.and_then(|(x, y)| Some(Tile { x: x.trim().parse().ok()?, y: y.trim().parse().ok()? }));
                tile = Some(own.ok_or_else(|| expected("PE(X,Y):"))?);
            }
            (Some(open), _) if line.starts_with('}') => {
                let slot = number_after(line, "idx_per_ii=").ok_or_else(|| expected("} (idx_per_ii=N)"))?;
                open.iter().try_for_each(|own| own.instruction(slot, interval).map(|own| instructions.push(own)))?;
                group = None;
            }
            (Some(open), tile) => {
                let own = tile.and_then(|tile| Line::parse(line, tile, text.place_of(line)));
                open.push(
                    own.ok_or_else(|| expected("OPCODE, [SOURCE], ... -> [DESTINATION], ... (t=N, inv_iters=N)"))?,
                );
            }
        }
    }
    match group {
        Some(_) => Err(Error::bad_input(&text.whole(), "the last group is not closed")),
        None => Program::new(interval, instructions, text.whole()),
    }
}

impl<'a> Line<'a> {
    fn parse(line: &'a str, tile: Tile, place: Place) -> Option<Self> {
        let (body, timing) = line.strip_suffix(')')?.rsplit_once('(')?;
        let (opcode, rest) = body.split_at(body.find([',', ' ']).unwrap_or(body.len()));
        let (sources, destinations) = rest.split_once("->").unwrap_or((rest, ""));
        let ports = |list: &'a str| {
            let items =
                list.split(']').map(|item| item.trim_start_matches([',', ' ', '\t'])).filter(|item| !item.is_empty());
            let port = |inside: &'a str| {
                inside.split_once(',').map_or((inside.trim(), None), |(own, colour)| (own.trim(), Some(colour.trim())))
            };
            items.map(|item| item.strip_prefix('[').map(port)).collect::<Option<Vec<_>>>()
        };
        Some(Self {
            tile,
            opcode,
            ports: [ports(sources)?, ports(destinations)?],
            prologue: number_after(timing, "inv_iters=")?,
            place,
        })
    }

    fn instruction(&self, slot: usize, interval: usize) -> Result<Instruction> {
        let Self { tile, opcode, ports: [sources, destinations], place, .. } = self;
        if slot >= interval {
            return Err(Error::bad_input(place, format!("index_per_ii is {slot}, and must be below compiled_ii")));
        } else if let Some(colour) =
            self.ports.iter().flatten().filter_map(|own| own.1).find(|own| !own.eq_ignore_ascii_case("RED"))
        {
            return Err(Error::unmodelled(place, format!("the colour {colour} is not supported")));
        }
        let unknown = || Error::unmodelled(place, format!("{opcode} with {} operands is not supported", sources.len()));
        let mut operation = Operation::of_opcode(opcode, sources.len()).ok_or_else(unknown)?;
        let location = |name: &str, is_read: bool| {
            let register =
                name.strip_prefix('$').and_then(|number| number.parse().ok()).map(|own| Location::Register(*tile, own));
            let other =
                DIRECTIONS.iter().find(|own| own.0.eq_ignore_ascii_case(name)).map(|own| neighbour(*tile, own.1));
            register
                .or(other
                    .map(|other| if is_read { Location::Link(other, *tile) } else { Location::Link(*tile, other) }))
        };
        let odd = |name: &str| Error::bad_input(place, format!("{name} is no operand here"));
        let source = |&(name, _): &(&str, _)| {
            location(name, true).map(Source::At).or(fixed(name).map(Source::Fixed)).ok_or_else(|| odd(name))
        };
        let sources: Vec<Source> = sources.iter().map(source).try_collect()?;
        let destinations: Vec<Location> =
            destinations.iter().map(|&(name, _)| location(name, false).ok_or_else(|| odd(name))).try_collect()?;
        use super::operation::Kind::{Fill, Return, Store};
        if matches!(operation.kind, Store | Fill | Return) && !destinations.is_empty() {
            return Err(Error::unmodelled(place, format!("{opcode} with a destination is not supported")));
        } else if operation.is_move() && matches!(sources[0], Source::Fixed(_)) {
            operation = Operation::of_opcode("CONSTANT", 1).expect("it is in the table");
        }
        let (name, time) = (opcode.to_ascii_uppercase(), usize::from(self.prologue) * interval + slot);
        Ok(Instruction { operation, tile: *tile, time, sources, destinations, name, place: place.clone() })
    }
}

/// A whole number is cut to 32 bits, and one with a point is an `f32`.
fn fixed(name: &str) -> Option<Fixed> {
    if let Some(position) = name.strip_prefix("arg") {
        return position.parse().ok().map(Fixed::Argument);
    }
    let literal = name.strip_prefix('#')?;
    let whole = literal.parse::<i64>().ok().or_else(|| i64::from_str_radix(literal.strip_prefix("0x")?, 16).ok());
    let is_float = literal.contains('.') || literal.ends_with("inf") || literal.ends_with("nan");
    let bits = whole.map(|own| own as u32).or(literal.parse::<f32>().ok().filter(|_| is_float).map(f32::to_bits))?;
    Some(Fixed::Number(bits.into()))
}
