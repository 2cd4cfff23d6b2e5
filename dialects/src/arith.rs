//! The meanings of the integer ops of `arith`, poison and undefined behaviour included.
//!
//! [`crate::semantics`] gives these meanings to their namesakes in `index` and `llvm` too.

use cgra_tv_ir::error::Error;
use cgra_tv_ir::program::Signal;
use cgra_tv_ir::term::{Op as Operator, Term, Terms};

use crate::ir::{Attribute, Op};

pub fn unsupported(op: &Op) -> Error {
    Error::unmodelled(op.place(), format!("{} is not supported", op.name))
}

/// For an op that has a meaning, but not in this `form`.
pub(crate) fn unsupported_form(op: &Op, form: impl std::fmt::Display) -> Error {
    Error::unmodelled(op.place(), format!("{} is not supported {form}", op.name))
}

pub fn result_name(position: usize, count: usize) -> String {
    if count == 1 { "result".into() } else { format!("result{position}") }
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

/// Some op that has fast-math flags, for a model that has no place for them.
pub fn fast_math_op(function: &Op) -> Option<&Op> {
    function.walk().find(|op| !crate::semantics::fast_math(op).is_empty())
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
        _ => vec![integer(t, operation, a, b, width)?],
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

fn signs_differ(t: &Terms, a: Term, b: Term) -> Term {
    t.xor(t.sign(a), t.sign(b))
}

/// The signed quotient, rounded down.
pub(crate) fn floor_division(t: &Terms, a: Term, b: Term) -> Term {
    let quotient = t.binary(Operator::Sdiv, a, b);
    let is_inexact = t.not(t.equals(t.binary(Operator::Srem, a, b), 0));
    t.sub(quotient, t.zext(t.and(is_inexact, signs_differ(t, a, b)), t.width(a)))
}

fn integer(t: &Terms, &Operation { name, predicate, .. }: &Operation, a: Term, b: Term, width: u32) -> Option<Term> {
    let binary = |operator| t.binary(operator, a, b);
    let is_inexact = |remainder| t.not(t.equals(binary(remainder), 0));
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
        "ceildivsi" => t.add(
            binary(Operator::Sdiv),
            t.zext(t.and(is_inexact(Operator::Srem), t.not(signs_differ(t, a, b))), width),
        ),
        "floordivsi" => floor_division(t, a, b),
        "extui" => t.zext(a, width),
        "extsi" => t.sext(a, width),
        "index_cast" | "index_castui" if width > t.width(a) => t.extend(name == "index_cast", a, width),
        "trunci" | "bitcast" | "index_cast" | "index_castui" => t.slice(a, 0, width),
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
