//! The meaning of a function over `arith`, poison and undefined behaviour included.

use cgra_tv_ir::circuit::{Circuit, Label, PortType};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::float::{self, Float};
use cgra_tv_ir::term::{BlackBox, Op as Operator, Term, Terms};
use rustc_hash::FxHashMap;

use crate::ir::{Attribute, Block, Op, Value};

/// The body of a function that has one block.
pub fn body(function: &Op) -> Result<&Block> {
    match &function.blocks[..] {
        [only] if function.name == "func.func" => Ok(only),
        [first, ..] if function.name == "func.func" => Err(unsupported(first.ops.last().unwrap_or(function))),
        _ => Err(unsupported(function)),
    }
}

pub fn unsupported(op: &Op) -> Error {
    Error::unmodelled(op.place(), format!("{} is not supported", op.name))
}

pub fn scalar(value: &Value, place: &Place) -> Result<PortType> {
    value
        .value_type
        .scalar()
        .ok_or_else(|| Error::unmodelled(place, format!("the type {} is not supported", value.value_type)))
}

pub fn result_name(position: usize, count: usize) -> String {
    if count == 1 { "result".into() } else { format!("result{position}") }
}

/// The bits of an `arith.constant`.
pub fn constant_bits(op: &Op) -> Result<u64> {
    op.attribute("value").and_then(Attribute::bits).ok_or_else(|| unsupported(op))
}

/// The flags in an attribute such as `#arith.overflow<nsw, nuw>`.
pub(crate) fn flags<'a>(op: &'a Op, attribute: &str) -> impl Iterator<Item = &'a str> {
    let text = match op.attribute(attribute) {
        Some(Attribute::Other(text)) => text.split_once('<').map_or("", |(_, flags)| flags),
        _ => "",
    };
    text.split([',', ' ', '>']).filter(|flag| !["", "none"].contains(flag))
}

/// Whether a unit or a boolean attribute is set.
pub(crate) fn is_set(op: &Op, attribute: &str) -> bool {
    op.attribute(attribute).is_some_and(|value| *value != Attribute::Integer(0))
}

/// Whether some op has fast-math flags. They are given no meaning, which is safe only in the earlier program.
pub fn fast_math_op(function: &Op) -> Option<&Op> {
    function.walk().find(|op| crate::semantics::fast_math_flags(op).next().is_some())
}

pub use cgra_tv_ir::program::Signal;

/// With `shows_behaviour`, one more output is undefined exactly where the function's behaviour is.
pub fn circuit(name: &str, function: &Op, shows_behaviour: bool) -> Result<Circuit> {
    let (body, mut circuit) = (body(function)?, Circuit::new(name, function.place()));
    let never = circuit.terms.truth(false);
    let (mut signals, mut undefined_behaviour) = (FxHashMap::<usize, Signal>::default(), never);
    for (argument, origin) in &body.arguments {
        let place = if origin.place.is_known() { &origin.place } else { function.place() };
        let value = circuit.add_input(origin.name.as_deref().unwrap_or_default(), scalar(argument, place)?, 0, place);
        signals.insert(argument.number, Signal { value, poison: never });
    }
    for op in &body.ops {
        let operands: Vec<Signal> = op.operands.iter().map(|operand| signals[&operand.number]).collect();
        if op.name == "func.return" {
            for (position, (signal, operand)) in operands.iter().zip(&op.operands).enumerate() {
                let value = circuit.undefined_if(circuit.terms.or(signal.poison, undefined_behaviour), signal.value);
                circuit.add_output(
                    &result_name(position, operands.len()),
                    scalar(operand, op.place())?,
                    0,
                    op.place(),
                    value,
                );
            }
            continue;
        }
        let first_result = op.results.first().filter(|_| op.blocks.is_empty()).ok_or_else(|| unsupported(op))?;
        let t = &circuit.terms;
        let width = scalar(first_result, op.place())?.width();
        let effect = evaluate(t, op, &operands, width)?;
        undefined_behaviour = t.or(undefined_behaviour, effect.undefined_behaviour);
        let own = evaluate(
            t,
            op,
            &operands.iter().map(|&operand| Signal { poison: never, ..operand }).collect::<Vec<_>>(),
            width,
        )?;
        let label = Label { text: op.result_name.clone(), place: op.place().clone(), tile: None };
        circuit.label_hazard(circuit.terms.or(own.poison, own.undefined_behaviour), label.clone());
        for (position, (result, &value)) in op.results.iter().zip(&effect.values).enumerate() {
            signals.insert(result.number, Signal { value, poison: effect.poison });
            circuit.label(value, Label { text: op.name_of_result(position), ..label.clone() });
        }
    }
    crate::semantics::require_plain(function)?;
    if circuit.outputs.is_empty() {
        circuit.note("returns nothing, so there is nothing to compare");
    } else if undefined_behaviour != never || signals.values().any(|signal| signal.poison != never) {
        circuit.note("a result may be anything where the source has poison or undefined behaviour");
    }
    if shows_behaviour {
        let value = circuit.undefined_if(undefined_behaviour, never);
        circuit.add_output("behaviour", PortType::Integer(1), 0, function.place(), value);
    }
    Ok(circuit)
}

pub(crate) struct Effect {
    pub values: Vec<Term>,
    pub poison: Term,
    pub undefined_behaviour: Term,
}

/// An operation under the name that it has in `arith`.
#[derive(Default)]
pub(crate) struct Operation<'a> {
    pub name: &'a str,
    pub predicate: Option<i64>,
    /// For each of `nsw` and `nuw` that it has, whether that is `nsw`.
    pub never_wraps: Vec<bool>,
    pub is_exact: bool,
}

impl<'a> Operation<'a> {
    pub fn of(op: &Op, name: &'a str) -> Self {
        let never_wraps = match op.attribute("overflowFlags") {
            Some(&Attribute::Integer(bits)) => {
                [true, false].into_iter().filter(|&signed| bits & [2, 1][usize::from(signed)] != 0).collect()
            }
            _ => flags(op, "overflowFlags").map(|flag| flag == "nsw").collect(),
        };
        let predicate = op.attribute("predicate").and_then(Attribute::bits).map(|code| code as i64);
        Self { name, predicate, never_wraps, is_exact: is_set(op, "isExact") }
    }
}

pub(crate) fn evaluate(t: &Terms, op: &Op, operands: &[Signal], width: u32) -> Result<Effect> {
    if operands.is_empty() {
        let is_poison = op.name == "ub.poison";
        let bits = if op.name == "arith.constant" {
            constant_bits(op)?
        } else {
            is_poison.then_some(0).ok_or_else(|| unsupported(op))?
        };
        return Ok(Effect {
            values: vec![t.number(width, bits)],
            poison: t.truth(is_poison),
            undefined_behaviour: t.truth(false),
        });
    }
    let operation = Operation::of(op, op.name.strip_prefix("arith.").unwrap_or(&op.name));
    apply(t, &operation, operands, width).ok_or_else(|| unsupported(op))
}

/// `None` for an operation that has no meaning here.
pub(crate) fn apply(t: &Terms, operation: &Operation, operands: &[Signal], width: u32) -> Option<Effect> {
    let (never, name) = (t.truth(false), operation.name);
    let mut effect = Effect {
        values: Vec::new(),
        poison: t.any(operands.iter().map(|operand| operand.poison)),
        undefined_behaviour: never,
    };
    let (first, last) = operands.first().zip(operands.last())?;
    let (a, b) = (first.value, last.value);
    let doubled = |signed, value| t.extend(signed, value, 2 * width);
    effect.values = match name {
        "select" => {
            effect.poison = t.or(first.poison, t.ite(a, operands[1].poison, last.poison));
            vec![t.ite(a, operands[1].value, b)]
        }
        "mulsi_extended" | "mului_extended" => {
            let signed = name == "mulsi_extended";
            vec![t.mul(a, b), t.slice(t.mul(doubled(signed, a), doubled(signed, b)), width, width)]
        }
        "addui_extended" => vec![t.add(a, b), t.ult(t.add(a, b), a)],
        _ => vec![integer(t, operation, a, b, width).or_else(|| floating(t, operation, a, b))?],
    };
    let result = effect.values[0];
    if ["divui", "remui", "ceildivui", "divsi", "remsi", "ceildivsi", "floordivsi"].contains(&name) {
        let may_overflow = t.and(t.eq(b, t.ones(width)), t.or(first.poison, t.eq(a, t.signed_min(width))));
        effect.undefined_behaviour =
            t.any([last.poison, t.equals(b, 0), if name.ends_with("si") { may_overflow } else { never }]);
    } else if ["shli", "shrui", "shrsi"].contains(&name) {
        effect.poison = t.or(effect.poison, t.ult(t.number(width, (width - 1).into()), b));
    }
    for &signed in &operation.never_wraps {
        let wraps =
            |operator| t.ne(doubled(signed, result), t.binary(operator, doubled(signed, a), doubled(signed, b)));
        let overflows = match name {
            "addi" if signed && width == 64 => sum_overflows(t, a, b),
            "addi" => wraps(Operator::Add),
            "subi" => wraps(Operator::Sub),
            "muli" if signed && width == 64 => product_overflows(t, a, b),
            "muli" => wraps(Operator::Mul),
            "shli" => t.ne(a, if signed { t.ashr(result, b) } else { t.lshr(result, b) }),
            "trunci" => t.ne(a, t.extend(signed, result, t.width(a))),
            _ => return None,
        };
        effect.poison = t.or(effect.poison, overflows);
    }
    if operation.is_exact && ["divsi", "divui", "shrsi", "shrui"].contains(&name) {
        let undone = if name.starts_with("sh") { t.shl(result, b) } else { t.mul(result, b) };
        effect.poison = t.or(effect.poison, t.ne(undone, a));
    }
    Some(effect)
}

/// Whether the sum of two signed words does not fit.
pub(crate) fn sum_overflows(t: &Terms, a: Term, b: Term) -> Term {
    t.xor(t.slt(t.add(a, b), a), t.slt(b, t.number_like(b, 0)))
}

/// Whether the product of two signed words of 64 bits does not fit. With a constant factor, that is a range of the other.
pub(crate) fn product_overflows(t: &Terms, a: Term, b: Term) -> Term {
    let (a, b) = if t.is_constant(a) { (b, a) } else { (a, b) };
    match t.as_number(b).map(|factor| i128::from(factor as i64)) {
        Some(0 | 1) => t.truth(false),
        Some(factor) => {
            let ends =
                [i64::MIN, i64::MAX].map(|end| (i128::from(end) / factor).clamp(i64::MIN.into(), i64::MAX.into()));
            let [low, high] = [ends[0].min(ends[1]), ends[0].max(ends[1])].map(|end| t.number(64, end as u64));
            t.or(t.slt(a, low), t.slt(high, a))
        }
        None => t.ne(t.sext(t.mul(a, b), 128), t.mul(t.sext(a, 128), t.sext(b, 128))),
    }
}

fn integer(t: &Terms, &Operation { name, predicate, .. }: &Operation, a: Term, b: Term, width: u32) -> Option<Term> {
    let binary = |operator| t.binary(operator, a, b);
    let is_inexact = |remainder| t.not(t.equals(binary(remainder), 0));
    let signs_differ = || t.xor(t.sign(a), t.sign(b));
    Some(match name {
        "addi" => t.add(a, b),
        "subi" => t.sub(a, b),
        "muli" => t.mul(a, b),
        "andi" => t.and(a, b),
        "ori" => t.or(a, b),
        "xori" => t.xor(a, b),
        "shli" => t.shl(a, b),
        "shrui" => t.lshr(a, b),
        "shrsi" => t.ashr(a, b),
        "minui" => binary(Operator::Umin),
        "maxui" => binary(Operator::Umax),
        "minsi" => binary(Operator::Smin),
        "maxsi" => binary(Operator::Smax),
        "divui" => binary(Operator::Udiv),
        "remui" => binary(Operator::Urem),
        "divsi" => binary(Operator::Sdiv),
        "remsi" => binary(Operator::Srem),
        "ceildivui" => t.add(binary(Operator::Udiv), t.zext(is_inexact(Operator::Urem), width)),
        "ceildivsi" => {
            t.add(binary(Operator::Sdiv), t.zext(t.and(is_inexact(Operator::Srem), t.not(signs_differ())), width))
        }
        "floordivsi" => t.sub(binary(Operator::Sdiv), t.zext(t.and(is_inexact(Operator::Srem), signs_differ()), width)),
        "extui" => t.zext(a, width),
        "extsi" => t.sext(a, width),
        "index_cast" | "index_castui" if width > t.width(a) => t.extend(name == "index_cast", a, width),
        "trunci" | "bitcast" | "index_cast" | "index_castui" => t.slice(a, 0, width),
        "math.absi" => t.abs(a),
        "cmpi" => match predicate? {
            0 => t.eq(a, b),
            1 => t.ne(a, b),
            code @ (2 | 6) => t.less(code < 6, a, b),
            code @ (3 | 7) => t.at_most(code < 6, a, b),
            code @ (4 | 8) => t.less(code < 6, b, a),
            code => t.at_most(code < 6, b, a),
        },
        _ => return None,
    })
}

/// The operands are bfloat16, since no other float type gets this far.
fn floating(t: &Terms, &Operation { name, predicate, .. }: &Operation, a: Term, b: Term) -> Option<Term> {
    let f = Float(t);
    let unless_nan = |value| t.ite(f.unordered(a, b), t.number(16, float::NAN), value);
    Some(match name {
        "addf" => t.apply(BlackBox::Add, &[a, b]),
        "mulf" => t.apply(BlackBox::Mul, &[a, b]),
        "divf" => t.apply(BlackBox::Div, &[a, b]),
        "math.exp" => t.apply(BlackBox::Exp, &[a]),
        "math.sqrt" => t.apply(BlackBox::Sqrt, &[a]),
        "subf" => f.sub(a, b),
        "negf" => f.neg(a),
        "math.absf" => f.abs(a),
        "maximumf" => unless_nan(f.max(a, b)),
        "minimumf" => unless_nan(f.min(a, b)),
        "maxnumf" => unless_both_nan(t, a, b, f.max(a, b)),
        "minnumf" => unless_both_nan(t, a, b, f.min(a, b)),
        "cmpf" => {
            let (equal, greater, less, unordered) = (f.equal(a, b), f.less(b, a), f.less(a, b), f.unordered(a, b));
            let ordered = |code| {
                [
                    t.truth(false),
                    equal,
                    greater,
                    t.or(greater, equal),
                    less,
                    t.or(less, equal),
                    t.or(less, greater),
                    t.not(unordered),
                ][code as usize]
            };
            match predicate? {
                code @ ..=7 => ordered(code),
                code @ ..=13 => t.or(unordered, ordered(code - 7)),
                14 => unordered,
                _ => t.truth(true),
            }
        }
        _ => return None,
    })
}

/// `extremum` gives `a` if either is a NaN. This gives the number among them, or the canonical NaN.
fn unless_both_nan(t: &Terms, a: Term, b: Term, extremum: Term) -> Term {
    let f = Float(t);
    t.ite(f.is_nan(a), t.ite(f.is_nan(b), t.number(16, float::NAN), b), extremum)
}
