//! The program that Neura's code generator writes, as YAML or as assembly.

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::text::Text;
use cgra_tv_ir::tile::Tile;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_saphyr::Spanned;

use super::graph::Fixed;
use super::operation::{Kind, Operation};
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    opcode: Spanned<String>,
    invalid_iterations: u16,
    #[serde(default)]
    src_operands: Vec<Port>,
    #[serde(default)]
    dst_operands: Vec<Port>,
    id: Option<i64>,
    time_step: Option<usize>,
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
    id: Option<i64>,
    time_step: Option<usize>,
    place: Place,
}

/// The groups so far, in the order of their file.
#[derive(Default)]
struct Listing {
    instructions: Vec<Instruction>,
    /// Of each tile's latest group.
    slots: FxHashMap<Tile, usize>,
    /// Of the operations that note whether they have run.
    ids: FxHashSet<(Tile, Kind, i64)>,
    doubt: Option<Error>,
}

impl Listing {
    /// Zeonica takes a tile's groups in their order, may wait for `time_step`, and notes by `id` that an operation has run. The
    /// model reads none of those, so they must agree with it.
    fn add(&mut self, group: &[Line], slot: usize, interval: usize) -> Result<()> {
        let Some(first) = group.first() else { return Ok(()) };
        let is_in_order = self.slots.insert(first.tile, slot).is_none_or(|before| before < slot);
        for line in group {
            let own = line.instruction(slot, interval)?;
            let id = line.id.filter(|_| matches!(own.operation.kind, Kind::Once | Kind::PhiStart));
            let problem = if !is_in_order {
                Some(format!("the groups of PE {} are not in the order of their slots, one for each", own.tile))
            } else if let Some(time) = line.time_step.filter(|time| time % interval != slot) {
                Some(format!("time_step {time} is not in slot {slot}"))
            } else {
                id.filter(|&id| !self.ids.insert((own.tile, own.operation.kind, id)))
                    .map(|id| format!("PE {} has two of {} with the id {id}", own.tile, own.name))
            };
            self.doubt = self.doubt.take().or(problem.map(|problem| Error::unmodelled(&own.place, problem)));
            self.instructions.push(own);
        }
        Ok(())
    }

    fn program(self, interval: usize, text: &Text) -> Result<Program> {
        Program::new(interval, self.instructions, self.doubt, text.whole())
    }
}

fn is_yaml(text: &Text) -> bool {
    text.contents().lines().any(|line| line.trim_start_matches(['"', '\'']).starts_with("array_config"))
}

pub fn is_program(text: &Text) -> bool {
    is_yaml(text) || text.contents().split(['\n', '\r']).any(|line| line.trim_start().starts_with("PE("))
}

pub fn parse(text: &Text) -> Result<Program> {
    if !is_yaml(text) {
        return assembly(text);
    }
    let File { array_config: array } = super::yaml(text)?;
    let (interval, mut listing) = (Program::require_interval(array.compiled_ii, &text.whole())?, Listing::default());
    if let Some(twice) = array.cores.iter().duplicates_by(|core| (core.column, core.row)).next() {
        return Err(Error::bad_input(
            &text.whole(),
            format!("the core ({}, {}) is given twice", twice.column, twice.row),
        ));
    }
    for Core { column, row, entries: [entry], .. } in &array.cores {
        for group in &entry.instructions {
            let lines = group.operations.iter().map(|own| Line {
                tile: Tile { x: *column, y: *row },
                opcode: &own.opcode.value,
                ports: [&own.src_operands, &own.dst_operands]
                    .map(|all| all.iter().map(|own| (&*own.operand, own.color.as_deref())).collect()),
                prologue: own.invalid_iterations,
                id: own.id,
                time_step: own.time_step,
                place: super::yaml_place(text, own.opcode.referenced),
            });
            listing.add(&lines.collect_vec(), group.index_per_ii, interval)?;
        }
    }
    listing.program(interval, text)
}

/// The number in `field`, if that is `key` and nothing more.
fn number_after<T: std::str::FromStr>(field: &str, key: &str) -> Option<T> {
    field.trim().strip_prefix(key)?.trim().parse().ok()
}

fn assembly(text: &Text) -> Result<Program> {
    let lines = || text.contents().split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    let interval = lines().filter_map(|line| number_after(line.strip_prefix('#')?, "Compiled II:")).exactly_one();
    let interval =
        interval.map_err(|_| Error::bad_input(&text.whole(), "there must be one line `# Compiled II: N`"))?;
    let interval = Program::require_interval(interval, &text.whole())?;
    let (mut tiles, mut group, mut listing) = (Vec::new(), None::<Vec<Line>>, Listing::default());
    for line in lines().filter(|line| !line.starts_with('#')) {
        let expected = |what: &str| Error::bad_input(&text.place_of(line), format!("expected {what}"));
        match (&mut group, tiles.last().copied()) {
            (None, Some(_)) if line == "{" => group = Some(Vec::new()),
            (None, _) => {
                let inside = line.strip_prefix("PE(").and_then(|rest| rest.strip_suffix("):")?.split_once(','));
                let own = inside.and_then(|(x, y)| Some(Tile { x: x.trim().parse().ok()?, y: y.trim().parse().ok()? }));
                let own = own.ok_or_else(|| expected("PE(X,Y):"))?;
                if tiles.contains(&own) {
                    return Err(Error::bad_input(&text.place_of(line), format!("PE {own} is given twice")));
                }
                tiles.push(own);
            }
            (Some(open), _) if let Some(rest) = line.strip_prefix('}') => {
                let slot = rest.strip_suffix(')').and_then(|rest| number_after(rest, "(idx_per_ii="));
                listing.add(open, slot.ok_or_else(|| expected("} (idx_per_ii=N)"))?, interval)?;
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
        None => listing.program(interval, text),
    }
}

impl<'a> Line<'a> {
    fn parse(line: &'a str, tile: Tile, place: Place) -> Option<Self> {
        let (body, timing) = line.strip_suffix(')')?.rsplit_once('(')?;
        let (time_step, prologue) = match timing.split_once(',') {
            Some((time, prologue)) => (Some(number_after(time, "t=")?), prologue),
            None => (None, timing),
        };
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
            prologue: number_after(prologue, "inv_iters=")?,
            id: None,
            time_step,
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
        if matches!(operation.kind, Kind::Store | Kind::Fill | Kind::Return) && !destinations.is_empty() {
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
