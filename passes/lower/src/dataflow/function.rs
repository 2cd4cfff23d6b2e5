//! An MLIR function over `arith`, op by op.

use cgra_tv_dialects::design::Primitive::{self, *};
use cgra_tv_dialects::design::{Design, Value};
use cgra_tv_dialects::ir::{Attribute, Op, Origin};
use cgra_tv_dialects::{arith, source};
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::float;
use cgra_tv_ir::term::BlackBox;
use rustc_hash::FxHashMap;

use super::floats::{EQUAL, GREATER, LESS, UNORDERED};
use super::narrow::Narrow;
use super::wide::Wide;
use crate::graph::Dataflow;

#[derive(Clone, Copy)]
pub enum Lowered {
    Narrow(Narrow),
    Wide(Wide),
}

pub fn from_function(function: &Op, word_bits: u32, approximate: bool) -> Result<Design> {
    let (body, mut graph) = (source::body(function)?, Dataflow::new(word_bits, function.place()));
    let mut values = FxHashMap::<usize, Lowered>::default();
    for (argument, origin) in &body.arguments {
        let place = if origin.place.is_known() { &origin.place } else { function.place() };
        graph.origin = Origin { name: None, place: place.clone() };
        let input = graph.input(origin.name.as_deref().unwrap_or_default(), source::scalar_type(argument, place)?)?;
        values.insert(argument.number, Lowered::Narrow(input));
    }
    for op in &body.ops {
        graph.origin = Origin { name: op.results.first().map(|_| op.result_name.clone()), place: op.place().clone() };
        let operands: Vec<Lowered> = op.operands.iter().map(|operand| values[&operand.number]).collect();
        if op.name != "func.return" {
            values.extend(op.results.iter().map(|result| result.number).zip(lower(
                &mut graph,
                op,
                &operands,
                approximate,
            )?));
            continue;
        }
        for (position, (operand, lowered)) in op.operands.iter().zip(&operands).enumerate() {
            let result = match *lowered {
                Lowered::Narrow(narrow) => narrow,
                Lowered::Wide(wide) => Narrow::new(wide.low_word, word_bits),
            };
            graph.output(
                &arith::result_name(position, operands.len()),
                source::scalar_type(operand, op.place())?,
                result,
            )?;
        }
    }
    graph.finish()
}

fn constant_bits(op: &Op) -> Result<u64> {
    op.attribute("value").and_then(Attribute::bits).ok_or_else(|| arith::unsupported(op))
}

fn integer_primitive(name: &str) -> Option<Primitive> {
    let known = [
        ("addi", Add),
        ("subi", Sub),
        ("muli", Mul),
        ("andi", And),
        ("ori", Or),
        ("xori", Xor),
        ("shli", Shl),
        ("shrui", Lshr),
        ("shrsi", Ashr),
        ("divui", Udiv),
        ("divsi", Sdiv),
        ("remui", Urem),
        ("remsi", Srem),
        ("minui", Umin),
        ("maxui", Umax),
        ("minsi", Smin),
        ("maxsi", Smax),
    ];
    known.into_iter().find(|&(known, _)| known == name).map(|(_, primitive)| primitive)
}

pub fn lower(graph: &mut Dataflow, op: &Op, operands: &[Lowered], approximate: bool) -> Result<Vec<Lowered>> {
    let name = op.name.strip_prefix("arith.").unwrap_or(&op.name);
    let result = op.results.first().filter(|_| op.blocks.is_empty()).ok_or_else(|| arith::unsupported(op))?;
    let width = source::scalar_type(result, op.place())?.width();
    let word_bits = graph.word_bits;
    let too_wide = || {
        let message = format!(
            "{} needs more than the {word_bits} bits of a word; of wider values, only low bits and widening multiplies can be compiled",
            op.name
        );
        Error::bad_input(op.place(), message)
    };
    let is_widening =
        op.operands.first().and_then(|operand| operand.value_type.scalar()).is_some_and(|from| from.width() < width);
    let name = match name {
        "index_cast" if is_widening => "extsi",
        "index_castui" if is_widening => "extui",
        "index_cast" | "index_castui" => "trunci",
        _ => name,
    };
    let signed = name == "extsi";
    let lowered = match (name, operands) {
        ("cmpi", &[Lowered::Wide(left), Lowered::Wide(right)]) => {
            let signed = [true, false]
                .into_iter()
                .find(|&signed| left.is_extension(signed) && right.is_extension(signed))
                .ok_or_else(too_wide)?;
            // Zero extensions are ordered as unsigned words are.
            let predicate = op.integer("predicate", 0..=9)? as usize;
            let predicate = if !signed && (2..6).contains(&predicate) { predicate + 4 } else { predicate };
            let [left, right] = [left, right].map(|wide| Narrow::new(wide.low_word, word_bits));
            Lowered::Narrow(compare(graph, predicate, left, right))
        }
        ("constant", _) if width > word_bits => Lowered::Wide(graph.wide_constant(width, constant_bits(op)?)),
        ("constant", _) => Lowered::Narrow(graph.narrow_constant(width, constant_bits(op)?)),
        ("extsi" | "extui", &[Lowered::Narrow(narrow)]) if width > word_bits => {
            Lowered::Wide(graph.wide_extension(signed, narrow, width))
        }
        ("extsi" | "extui" | "trunci", &[Lowered::Wide(wide)]) if width > word_bits => {
            Lowered::Wide(wide.resized(signed, width))
        }
        ("trunci", &[Lowered::Wide(wide)]) => Lowered::Narrow(graph.truncated(wide.low_word, width)),
        (_, &[Lowered::Wide(left), Lowered::Wide(right)]) => Lowered::Wide(
            integer_primitive(name)
                .and_then(|primitive| graph.wide_integer(primitive, left, right))
                .ok_or_else(too_wide)?,
        ),
        _ => {
            let narrow =
                |operand: &Lowered| if let Lowered::Narrow(narrow) = *operand { Ok(narrow) } else { Err(too_wide()) };
            let operands: Vec<Narrow> = operands.iter().map(narrow).collect::<Result<_>>()?;
            if operands.is_empty() {
                return Err(arith::unsupported(op));
            }
            return Ok(lower_narrow(graph, op, name, &operands, width, approximate)?
                .into_iter()
                .map(Lowered::Narrow)
                .collect());
        }
    };
    Ok(vec![lowered])
}

fn compare(graph: &mut Dataflow, predicate: usize, a: Narrow, b: Narrow) -> Narrow {
    let (left, right) = if matches!(predicate, 4 | 5 | 8 | 9) { (b, a) } else { (a, b) };
    graph.integer([Eq, Ne, Slt, Sle, Slt, Sle, Ult, Ule, Ult, Ule][predicate], left, right)
}

fn lower_narrow(
    graph: &mut Dataflow,
    op: &Op,
    name: &str,
    operands: &[Narrow],
    width: u32,
    approximate: bool,
) -> Result<Vec<Narrow>> {
    let (a, b) = (operands[0], operands[operands.len() - 1]);
    if let Some(primitive) = integer_primitive(name) {
        return Ok(vec![graph.integer(primitive, a, b)]);
    }
    Ok(vec![match name {
        "select" => graph.choose(a, operands[1], b),
        "extsi" | "extui" => graph.widened(name == "extsi", a, width),
        "trunci" => graph.truncated(a.value, width),
        "bitcast" => a,
        "math.absi" => graph.absolute(a),
        "ceildivui" | "ceildivsi" | "floordivsi" => {
            graph.rounded_quotient(name.ends_with("si"), name.starts_with("ceil"), a, b)
        }
        "cmpi" => compare(graph, op.integer("predicate", 0..=9)? as usize, a, b),
        "addui_extended" => {
            let sum = graph.integer(Add, a, b);
            return Ok(vec![sum, graph.integer(Ult, sum, a)]);
        }
        "mulsi_extended" | "mului_extended" => {
            let signed = name == "mulsi_extended";
            let factors = [a, b].map(|factor| graph.extended(signed, factor));
            let high = graph.product_bits(signed, factors, width.into());
            return Ok(vec![graph.integer(Mul, a, b), graph.truncated(high, width)]);
        }
        _ if op.operands[0].value_type.scalar() == Some(PortType::Bfloat) => {
            graph.require_floats(&op.name)?;
            Narrow::new(lower_float(graph, op, name, [a.value, b.value], approximate)?, width)
        }
        _ => return Err(arith::unsupported(op)),
    }])
}

/// An operation of one operand has it as both `a` and `b`.
fn lower_float(graph: &mut Dataflow, op: &Op, name: &str, [a, b]: [Value; 2], approximate: bool) -> Result<Value> {
    Ok(match name {
        "addf" => graph.binary(Fadd, a, b),
        "subf" => graph.binary(Fsub, a, b),
        "mulf" => graph.binary(Fmul, a, b),
        "negf" => graph.with(Xor, a, float::SIGN),
        "math.absf" => graph.with(And, a, !float::SIGN),
        "maximumf" => graph.extremum_or_nan(Fmax, a, b),
        "minimumf" => graph.extremum_or_nan(Fmin, a, b),
        "maxnumf" => graph.extremum_of_numbers(Fmax, a, b),
        "minnumf" => graph.extremum_of_numbers(Fmin, a, b),
        "divf" => graph.approximation(approximate, BlackBox::Div, &[a, b])?,
        "math.exp" => graph.approximation(approximate, BlackBox::Exp, &[a])?,
        "math.sqrt" => graph.approximation(approximate, BlackBox::Sqrt, &[a])?,
        "cmpf" => graph.compare_floats(outcomes_of(op.integer("predicate", 0..=15)? as usize), a, b),
        _ => return Err(arith::unsupported(op)),
    })
}

/// The outcomes of a comparison for which a predicate of `arith.cmpf` holds.
fn outcomes_of(predicate: usize) -> u8 {
    let ordered = [0, EQUAL, GREATER, GREATER | EQUAL, LESS, LESS | EQUAL, LESS | GREATER, LESS | GREATER | EQUAL];
    match predicate {
        ..8 => ordered[predicate],
        14 => UNORDERED,
        _ => UNORDERED | ordered[(predicate - 7).min(7)],
    }
}
