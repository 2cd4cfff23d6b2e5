//! The `stream` dialect, to and from a plan.

use cgra_tv_ir::affine::{self, Expr, Int, Region, Span};
use cgra_tv_ir::array::Array;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::netlist::is_nest;
use cgra_tv_ir::program::plan::{
    Buffer, BufferId, Contents, Counter, Export, Holding, Plan, Producer, Read, Reading, Source, Statement, StatementId,
};
use index_vec::Idx;
use itertools::Itertools;

use super::print::{Quoted, dimensions, integers, map, plain_line};
use crate::Stage;
use crate::ir::{Attribute, Op};

/// The position of the item that the attribute `key` names.
fn named<'a, I: Idx>(op: &Op, key: &str, mut names: impl Iterator<Item = &'a String>) -> Result<I> {
    let wanted = op.string(key)?;
    names
        .position(|name| name == wanted)
        .map(I::from_usize)
        .ok_or_else(|| op.malformed(key, format!("the name of a {key} above")))
}

fn number(op: &Op, key: &str) -> Result<usize> {
    Ok(op.integer(key, 0..=i32::MAX.into())? as usize)
}

pub(super) fn array_number(op: &Op, arrays: &[Array]) -> Result<usize> {
    Ok(op.integer("array", 0..=arrays.len() as i64 - 1)? as usize)
}

pub(super) fn extents(op: &Op, key: &str) -> Result<Vec<Int>> {
    Some(op.integers(key)?)
        .filter(|extents| is_nest(extents))
        .ok_or_else(|| op.malformed(key, "at most 16 positive numbers, with a product of at most 2^32"))
}

/// A map of the loops to `count` results, if that is given.
fn expressions(op: &Op, key: &str, extents: &[Int], count: Option<usize>) -> Result<Vec<Expr>> {
    match op.attribute(key) {
        Some(Attribute::Map(map)) if map.is_over(extents) && count.is_none_or(|count| count == map.results.len()) => {
            Ok(map.results.clone())
        }
        _ => {
            let results = count.map_or(String::new(), |count| format!(" to {count} results"));
            Err(op.malformed(key, format!("an affine map of {} loops{results}, below 2^40", extents.len())))
        }
    }
}

pub(super) fn linear(op: &Op, key: &str, extents: &[Int]) -> Result<Expr> {
    expressions(op, key, extents, Some(1))?.pop().filter(Expr::is_linear).ok_or_else(|| op.malformed(key, "linear"))
}

/// They serve messages only, so what is malformed is left out.
fn indices(op: &Op) -> Vec<(String, Int)> {
    let Some(Attribute::List(items)) = op.attribute("indices") else { return Vec::new() };
    let index = |pair: &[Attribute]| match pair {
        [Attribute::String(name), Attribute::Integer(first)] if first.unsigned_abs() < 1 << 40 => {
            (name.clone(), Int::from(*first))
        }
        _ => Default::default(),
    };
    items.chunks(2).map(index).collect()
}

fn region(op: &Op, extents: &[Int]) -> Result<Region> {
    let part = |part: &Attribute| match part {
        Attribute::Set(set) if set.is_over(extents) => Some(set.results.clone()),
        _ => None,
    };
    let parts = match op.attribute("when") {
        None => Some(vec![Vec::new()]),
        Some(Attribute::List(parts)) => parts.iter().map(part).collect(),
        _ => None,
    };
    parts.map(Region).ok_or_else(|| op.malformed("when", format!("a list of affine sets of {} loops", extents.len())))
}

pub(super) fn read(module: &Op, stage: Stage, arrays: &[Array]) -> Result<Plan> {
    let mut plan = Plan::default();
    for op in module.children() {
        let Some(kind) = op.name.strip_prefix("stream.") else { continue };
        match kind {
            "loops" => {
                let widths = op.attribute("widths").map(|_| op.integers("widths")).transpose()?;
                let lanes = op.attribute("scan_lanes").map(|_| op.integer("scan_lanes", 1..=1024)).transpose()?;
                let (widths, scan_lanes) = (widths.unwrap_or_default(), lanes.map_or(0, Int::from));
                plan.reading = Reading { loop_factors: op.integers("factors")?, widths, scan_lanes };
            }
            "holds" => read_holdings(op, &mut plan)?,
            "statement" => {
                let (name, extents, place) = (op.string("name")?.into(), extents(op, "extents")?, op.place().clone());
                let schedule = (stage == Stage::Scheduled).then(|| linear(op, "schedule", &extents)).transpose()?;
                plan.statements.push(Statement { name, indices: indices(op), extents, schedule, place });
            }
            "export" => plan.exports.push(export(op, stage, &plan, arrays)?),
            _ => read_part_of_statement(op, kind, &mut plan, arrays)?,
        }
    }
    let statements = plan.statements.iter().map(|statement| ("statements", &statement.name, &statement.place));
    let buffers = plan.buffers.iter().map(|buffer| ("buffers", &buffer.name, &buffer.place));
    let twice = statements.chain(buffers).duplicates_by(|&(kind, name, _)| (kind, name)).next();
    twice
        .map_or(Ok(()), |(kind, name, place)| Err(Error::bad_input(place, format!("two {kind} are called {name}"))))?;
    Ok(plan)
}

fn read_part_of_statement(op: &Op, kind: &str, plan: &mut Plan, arrays: &[Array]) -> Result<()> {
    let statement: StatementId = named(op, "statement", plan.statements.iter().map(|statement| &statement.name))?;
    let (extents, place) = (&plan.statements[statement].extents, op.place().clone());
    let name = || op.string("name").map(String::from);
    match kind {
        "feed" | "write" => {
            let (producer, memref, axes) = match kind {
                "write" => (Producer::Port(contents(op, extents.len())?), op.string("memref")?, None),
                _ => {
                    let array = array_number(op, arrays)?;
                    (Producer::Host { array }, &*arrays[array].name, Some(arrays[array].shape.len()))
                }
            };
            let element = expressions(op, "element", extents, axes)?;
            plan.buffers.push(Buffer { name: name()?, statement, producer, memref: memref.into(), element, place });
        }
        "index" => {
            let value = expressions(op, "value", extents, Some(1))?.remove(0);
            plan.counters.push(Counter { statement, port: name()?, value, place });
        }
        "constant" => {
            let (source, when) =
                (Source::Constant(op.integer("value", i64::MIN..=i64::MAX)? as u64), region(op, extents)?);
            plan.reads.push(Read { statement, source, iteration: Vec::new(), when, load: number(op, "load")?, place });
        }
        _ => {
            let (source, levels) = match kind {
                "known" => (Source::Known { store: number(op, "store")? }, None),
                _ => {
                    let buffer = named(op, "buffer", plan.buffers.iter().map(|buffer| &buffer.name))?;
                    (Source::Buffer { buffer, port: name()? }, Some(plan.producer(buffer).extents.len()))
                }
            };
            let (iteration, when) = (expressions(op, "iteration", extents, levels)?, region(op, extents)?);
            plan.reads.push(Read { statement, source, iteration, when, load: number(op, "load")?, place });
        }
    }
    Ok(())
}

fn contents(write: &Op, levels: usize) -> Result<Contents> {
    Ok(match [write.attribute("store"), write.attribute("load")] {
        [Some(_), Some(_)] => return Err(write.malformed("load", "left out where there is a store")),
        [Some(_), None] => Contents::Stores(vec![Holding::whole(number(write, "store")?, levels)]),
        [None, Some(_)] => Contents::Copy { load: number(write, "load")? },
        [None, None] => Contents::Stores(Vec::new()),
    })
}

fn read_holdings(op: &Op, plan: &mut Plan) -> Result<()> {
    let buffer: BufferId = named(op, "buffer", plan.buffers.iter().map(|buffer| &buffer.name))?;
    let (extents, store) = (&plan.producer(buffer).extents, number(op, "store")?);
    let (iteration, Region(parts)) = (expressions(op, "iteration", extents, None)?, region(op, extents)?);
    let Producer::Port(Contents::Stores(holdings)) = &mut plan.buffers[buffer].producer else {
        return Err(op.malformed("buffer", "a write that is no copy"));
    };
    holdings.extend(parts.into_iter().map(|when| Holding { store, iteration: iteration.clone(), when }));
    Ok(())
}

fn export(op: &Op, stage: Stage, plan: &Plan, arrays: &[Array]) -> Result<Export> {
    let buffer = named(op, "buffer", plan.buffers.iter().map(|buffer| &buffer.name))?;
    let (array, extents) = (array_number(op, arrays)?, &plan.producer(buffer).extents);
    let (first, last) = (op.integers("first")?, op.integers("last")?);
    let iterations = first.iter().zip(&last).map(|(&low, &high)| Span { low, high }).collect_vec();
    let is_inside = |(span, all): (&Span, Span)| span.count() > 0 && span.is_inside(all.low, all.high);
    if [first.len(), last.len()] != [extents.len(); 2] || !iterations.iter().zip(affine::spans(extents)).all(is_inside)
    {
        return Err(op.malformed("first and last", "iterations of the buffer, in order"));
    }
    let element = expressions(op, "element", extents, Some(arrays[array].shape.len()))?;
    let delay = match op.attribute("delay") {
        None => 0,
        Some(_) if stage == Stage::Scheduled => op.integer("delay", 0..=u32::MAX.into())?.into(),
        Some(_) => return Err(op.malformed("delay", "left out before the scheduled stage")),
    };
    let (name, place) = (op.string("name")?.into(), op.place().clone());
    Ok(Export { name, buffer, array, iterations, element, delay, place })
}

pub(super) fn lines(plan: &Plan, place: &Place) -> Vec<String> {
    let Reading { loop_factors, widths, scan_lanes } = &plan.reading;
    let mut hints = vec![format!("factors = {}", integers(loop_factors))];
    hints.extend((!widths.is_empty()).then(|| format!("widths = {}", integers(widths))));
    hints.extend((*scan_lanes > 1).then(|| format!("scan_lanes = {scan_lanes}")));
    let mut lines = vec![plain_line("stream.loops", &hints.join(", "), place)];
    lines.extend(plan.statements.iter().map(statement_line));
    lines.extend(plan.buffers.iter().flat_map(|buffer| buffer_lines(plan, buffer)));
    lines.extend(plan.reads.iter().map(|read| read_line(plan, read)));
    lines.extend(plan.counters.iter().map(|counter| counter_line(plan, counter)));
    lines.extend(plan.exports.iter().map(|export| export_line(plan, export)));
    lines
}

/// A map from the loops of `statement`.
fn map_over(statement: &Statement, results: &[Expr]) -> String {
    map(statement.extents.len(), results)
}

fn statement_line(statement: &Statement) -> String {
    let mut attributes = format!("name = {}, extents = {}", Quoted(&statement.name), integers(&statement.extents));
    if let Some(cycle) = &statement.schedule {
        attributes += &format!(", schedule = {}", map_over(statement, std::slice::from_ref(cycle)));
    }
    if !statement.indices.is_empty() {
        let indices = statement.indices.iter().map(|(name, first)| format!("{}, {first}", Quoted(name)));
        attributes += &format!(", indices = [{}]", indices.format(", "));
    }
    plain_line("stream.statement", &attributes, &statement.place)
}

fn buffer_lines(plan: &Plan, buffer: &Buffer) -> Vec<String> {
    let (statement, memref) = (&plan.statements[buffer.statement], Quoted(&buffer.memref));
    let (op, source, holdings) = match &buffer.producer {
        Producer::Host { array } => ("stream.feed", format!("array = {array}"), &[][..]),
        Producer::Port(Contents::Copy { load }) => {
            ("stream.write", format!("load = {load}, memref = {memref}"), &[][..])
        }
        Producer::Port(Contents::Stores(holdings)) => match &holdings[..] {
            [only] if *only == Holding::whole(only.store, statement.extents.len()) => {
                ("stream.write", format!("store = {}, memref = {memref}", only.store), &[][..])
            }
            holdings => ("stream.write", format!("memref = {memref}"), holdings),
        },
    };
    let (name, owner, element) = (Quoted(&buffer.name), Quoted(&statement.name), map_over(statement, &buffer.element));
    let own = format!("name = {name}, statement = {owner}, {source}, element = {element}");
    let holds = |Holding { store, iteration, when }: &Holding| {
        let (iteration, when) =
            (map_over(statement, iteration), when_attribute(statement, &Region(vec![when.clone()])));
        let attributes = format!("buffer = {name}, store = {store}, iteration = {iteration}{when}");
        plain_line("stream.holds", &attributes, &buffer.place)
    };
    [plain_line(op, &own, &buffer.place)].into_iter().chain(holdings.iter().map(holds)).collect()
}

fn read_line(plan: &Plan, read: &Read) -> String {
    let statement = &plan.statements[read.statement];
    let (owner, iteration) = (Quoted(&statement.name), map_over(statement, &read.iteration));
    let reader = format!("statement = {owner}, iteration = {iteration}");
    let (op, source) = match &read.source {
        Source::Buffer { buffer, port } => {
            let (port, buffer) = (Quoted(port), Quoted(&plan.buffers[*buffer].name));
            ("stream.read", format!("name = {port}, buffer = {buffer}, {reader}"))
        }
        Source::Known { store } => ("stream.known", format!("store = {store}, {reader}")),
        Source::Constant(value) => ("stream.constant", format!("value = {}, statement = {owner}", *value as i64)),
    };
    plain_line(op, &format!("{source}{}, load = {}", when_attribute(statement, &read.when), read.load), &read.place)
}

/// With its comma, or else empty.
fn when_attribute(statement: &Statement, when: &Region) -> String {
    let sets = when.0.iter().map(|bounds| affine_set(statement.extents.len(), bounds));
    if when.is_everywhere() { String::new() } else { format!(", when = [{}]", sets.format(", ")) }
}

fn affine_set(inputs: usize, bounds: &[Expr]) -> String {
    let constraints = bounds.iter().map(|bound| format!("{bound} >= 0"));
    format!("affine_set<{} : ({})>", dimensions(inputs), constraints.format(", "))
}

fn counter_line(plan: &Plan, counter: &Counter) -> String {
    let statement = &plan.statements[counter.statement];
    let (name, owner) = (Quoted(&counter.port), Quoted(&statement.name));
    let value = map_over(statement, std::slice::from_ref(&counter.value));
    plain_line("stream.index", &format!("name = {name}, statement = {owner}, value = {value}"), &counter.place)
}

fn export_line(plan: &Plan, export: &Export) -> String {
    let (first, last): (Vec<_>, Vec<_>) = export.iterations.iter().map(|span| (span.low, span.high)).unzip();
    let mut attributes = format!(
        "name = {}, buffer = {}, first = {}, last = {}, array = {}, element = {}",
        Quoted(&export.name),
        Quoted(&plan.buffers[export.buffer].name),
        integers(&first),
        integers(&last),
        export.array,
        map_over(plan.producer(export.buffer), &export.element),
    );
    if export.delay != 0 {
        attributes += &format!(", delay = {}", export.delay);
    }
    plain_line("stream.export", &attributes, &export.place)
}
