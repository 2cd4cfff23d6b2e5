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
use super::wide::Lowered;
use crate::graph::Dataflow;

pub fn from_function(function: &Op, word_bits: u32, approximate: bool) -> Result<Design> {
    let (body, mut graph) = (source::body(function)?, Dataflow::new(word_bits, function.place()));
    let mut values = FxHashMap::<usize, Lowered>::default();
    for (argument, origin) in &body.arguments {
        let place = if origin.place.is_known() { &origin.place } else { function.place() };
        graph.origin = Origin { name: None, place: place.clone() };
        let input =
            input(&mut graph, origin.name.as_deref().unwrap_or_default(), source::scalar_type(argument, place)?)?;
        values.insert(argument.number, input);
    }
    for op in &body.ops {
        graph.origin = Origin { name: op.results.first().map(|_| op.result_name.clone()), place: op.place().clone() };
        let operands: Vec<Lowered> = op.operands.iter().map(|operand| values[&operand.number].clone()).collect();
        if op.name != "func.return" {
            let results = lower(&mut graph, op, &operands, approximate)?;
            values.extend(op.results.iter().map(|result| result.number).zip(results));
            continue;
        }
        for (position, (operand, lowered)) in op.operands.iter().zip(&operands).enumerate() {
            let name = arith::result_name(position, operands.len());
            output(&mut graph, &name, source::scalar_type(operand, op.place())?, lowered)?;
        }
    }
    graph.finish()
}

/// The name and the width of the port for each word of a wide integer.
fn word_ports(graph: &Dataflow, name: &str, width: u32) -> Result<Vec<(String, u32)>> {
    if width > u64::BITS {
        return Err(Error::bad_input(
            &graph.origin.place,
            format!("{name} is i{width}, but a port has at most 64 bits"),
        ));
    }
    let lows = (0..width).step_by(graph.word_bits as usize).enumerate();
    Ok(lows.map(|(position, low)| (format!("{name}.word{position}"), graph.word_bits.min(width - low))).collect())
}

fn input(graph: &mut Dataflow, name: &str, port_type: PortType) -> Result<Lowered> {
    if port_type == PortType::Bfloat || port_type.width() <= graph.word_bits {
        return graph.input(name, port_type).map(Lowered::Narrow);
    }
    let mut words = Vec::new();
    for (name, width) in word_ports(graph, name, port_type.width())? {
        let word = graph.input(&name, PortType::Integer(width))?;
        words.push(graph.low_bits(word));
    }
    Ok(graph.joined(words, port_type.width()))
}

fn output(graph: &mut Dataflow, name: &str, port_type: PortType, result: &Lowered) -> Result<()> {
    if let Lowered::Narrow(narrow) = *result {
        return graph.output(name, port_type, narrow);
    }
    for (position, (name, width)) in word_ports(graph, name, port_type.width())?.into_iter().enumerate() {
        let word = graph.word_of(result, position);
        let word = graph.truncated(word, width);
        // A float that is wider than a word is refused by its port.
        graph.output(&name, if port_type == PortType::Bfloat { port_type } else { PortType::Integer(width) }, word)?;
    }
    Ok(())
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
    let result_type = source::scalar_type(result, op.place())?;
    let width = result_type.width();
    let is_float = |value: &cgra_tv_dialects::ir::Value| value.value_type.scalar() == Some(PortType::Bfloat);
    if !["constant", "select", "bitcast"].contains(&name) && op.operands.iter().chain([result]).any(is_float) {
        graph.require_floats(&op.name)?;
    }
    Ok(vec![match (name, operands) {
        ("constant", _) => graph.integer_constant(width, constant_bits(op)?),
        ("bitcast", [same]) => same.clone(),
        ("extsi" | "extui" | "trunci" | "index_cast" | "index_castui", [value]) => {
            graph.resized(value, matches!(name, "extsi" | "index_cast"), width)
        }
        ("sitofp" | "uitofp", [integer]) => {
            Lowered::Narrow(Narrow::new(graph.float_of(integer, name == "sitofp")?, width))
        }
        ("fptosi" | "fptoui", [Lowered::Narrow(float)]) => graph.integer_of(float.value, name == "fptosi", width),
        (_, []) => return Err(arith::unsupported(op)),
        _ => {
            let narrow = |operand: &Lowered| if let Lowered::Narrow(narrow) = *operand { Some(narrow) } else { None };
            let Some(narrow) = operands.iter().map(narrow).collect::<Option<Vec<_>>>() else {
                return lower_wide(graph, op, name, operands);
            };
            return Ok(lower_narrow(graph, op, name, &narrow, width, approximate)?
                .into_iter()
                .map(Lowered::Narrow)
                .collect());
        }
    }])
}

/// The primitive of an `arith.cmpi`, and whether it takes the operands the other way round.
fn comparison(op: &Op) -> Result<(Primitive, bool)> {
    let predicate = op.integer("predicate", 0..=9)? as usize;
    Ok(([Eq, Ne, Slt, Sle, Slt, Sle, Ult, Ule, Ult, Ule][predicate], matches!(predicate, 4 | 5 | 8 | 9)))
}

fn lower_wide(graph: &mut Dataflow, op: &Op, name: &str, operands: &[Lowered]) -> Result<Vec<Lowered>> {
    let (first, last, word_bits) =
        (&operands[usize::from(name == "select")], &operands[operands.len() - 1], graph.word_bits);
    let (Lowered::Wide(a), Lowered::Wide(b)) = (first, last) else { return Err(arith::unsupported(op)) };
    let too_wide = || {
        let rule = format!("only by a constant, unless both operands always fit the {word_bits} bits of a word");
        Error::bad_input(op.place(), format!("{} can be compiled {rule}", op.name))
    };
    if let Some(primitive) = integer_primitive(name) {
        return Ok(vec![graph.wide_integer(primitive, a, b).ok_or_else(too_wide)?]);
    }
    let (width, is_signed) = (first.width(), name.contains("si"));
    let [left, right] = [first, last].map(|operand| graph.read(operand, is_signed));
    let number = match (name, &operands[0]) {
        ("select", Lowered::Narrow(condition)) => return Ok(vec![graph.wide_choice(condition.value, a, b)]),
        ("cmpi", _) => {
            let (primitive, is_swapped) = comparison(op)?;
            let (a, b) = if is_swapped { (b, a) } else { (a, b) };
            return Ok(graph.wide_integer(primitive, a, b).into_iter().collect());
        }
        ("math.absi", _) => graph.magnitude(&left),
        ("ceildivui" | "ceildivsi" | "floordivsi", _) => {
            graph.rounded(name.starts_with("ceil"), &left, &right).ok_or_else(too_wide)?
        }
        ("addui_extended" | "mulsi_extended" | "mului_extended", _) => {
            let (limit, is_sum) = (graph.words_for(2 * width), name.starts_with("add"));
            let whole = if is_sum { graph.sum(Add, &left, &right, limit) } else { graph.product(&left, &right, limit) };
            let upper = graph.shifted_right(&whole, width);
            return Ok(vec![graph.of_number(whole, width), graph.of_number(upper, if is_sum { 1 } else { width })]);
        }
        _ => return Err(arith::unsupported(op)),
    };
    Ok(vec![graph.of_number(number, width)])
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
        "math.absi" => graph.absolute(a),
        "ceildivui" | "ceildivsi" | "floordivsi" => {
            graph.rounded_quotient(name.ends_with("si"), name.starts_with("ceil"), a, b)
        }
        "cmpi" => match comparison(op)? {
            (primitive, true) => graph.integer(primitive, b, a),
            (primitive, false) => graph.integer(primitive, a, b),
        },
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
