//! The ops of `affine`. An expression is exact, and poison where an intermediate value does not fit 64 bits.

use cgra_tv_core::error::Result;
use cgra_tv_core::term::{Op as Word, Term, Terms, recurse};
use itertools::Itertools;

use super::control::Range;
use super::value::defined;
use super::{Executor, Value};
use crate::arith::{Signal, unsupported};
use crate::ir::{Attribute, Formula, Op, Operator};

fn operate(t: &Terms, operator: Operator, left: Signal, right: Signal) -> Signal {
    let (a, b, zero, one) = (left.value, right.value, t.number(64, 0), t.number(64, 1));
    let (quotient, is_not_positive) = (|dividend| t.binary(Word::Sdiv, dividend, b), || t.slt(b, one));
    let (value, poison) = match operator {
        Operator::Add => (t.add(a, b), t.xor(t.slt(t.add(a, b), a), t.slt(b, zero))),
        Operator::Mul => (t.mul(a, b), product_overflows(t, a, b)),
        Operator::Mod => {
            let remainder = t.binary(Word::Srem, a, b);
            (t.ite(t.slt(remainder, zero), t.add(remainder, b), remainder), is_not_positive())
        }
        Operator::FloorDiv => {
            (t.ite(t.slt(a, zero), t.sub(quotient(t.add(a, one)), one), quotient(a)), is_not_positive())
        }
        Operator::CeilDiv => {
            (t.ite(t.slt(zero, a), t.add(quotient(t.sub(a, one)), one), quotient(a)), is_not_positive())
        }
        Operator::Equal => (t.eq(a, b), t.truth(false)),
        Operator::AtLeast => (t.at_most(true, b, a), t.truth(false)),
    };
    Signal { value, poison: t.any([left.poison, right.poison, poison]) }
}

fn product_overflows(t: &Terms, a: Term, b: Term) -> Term {
    match t.as_number(b).map(|factor| i128::from(factor as i64)) {
        Some(factor) if factor != 0 => {
            let ends =
                [i64::MIN, i64::MAX].map(|end| (i128::from(end) / factor).clamp(i64::MIN.into(), i64::MAX.into()));
            let [low, high] = [ends[0].min(ends[1]), ends[0].max(ends[1])].map(|end| t.number(64, end as u64));
            t.or(t.slt(a, low), t.slt(high, a))
        }
        _ => t.ne(t.sext(t.mul(a, b), 128), t.mul(t.sext(a, 128), t.sext(b, 128))),
    }
}

fn evaluate(t: &Terms, formula: &Formula, inputs: &[Value]) -> Signal {
    match formula {
        Formula::Input(position) => inputs[*position].lanes()[0],
        Formula::Constant(value) => defined(t, t.number(64, *value as u64)),
        Formula::Binary(operator, sides) => {
            let [left, right] = sides.each_ref().map(|side| recurse(|| evaluate(t, side, inputs)));
            operate(t, *operator, left, right)
        }
    }
}

/// The results of the map `name`, whose inputs are taken off `operands`.
fn results(t: &Terms, op: &Op, name: &str, operands: &mut &[Value]) -> Result<Vec<Signal>> {
    let written = op.written(name)?;
    let inputs = operands.split_off(..written.inputs).ok_or_else(|| unsupported(op))?;
    Ok(written.formulas.iter().map(|formula| evaluate(t, formula, inputs)).collect())
}

fn combined(t: &Terms, op: &Op, word: Word, signals: &[Signal]) -> Result<Signal> {
    let both =
        |a: Signal, b: Signal| Signal { value: t.binary(word, a.value, b.value), poison: t.or(a.poison, b.poison) };
    signals.iter().copied().reduce(both).ok_or_else(|| unsupported(op))
}

impl Executor<'_> {
    pub(super) fn affine(&mut self, name: &str, op: &Op, mut operands: &[Value]) -> Result<Vec<Value>> {
        let (t, rest) = (self.t, &mut operands);
        match name {
            "apply" | "min" | "max" => {
                let word = if name == "min" { Word::Smin } else { Word::Smax };
                Ok(vec![combined(t, op, word, &results(t, op, "map", rest)?)?.into()])
            }
            "load" | "store" | "vector_load" | "vector_store" => {
                let front =
                    rest.split_off(..1 + usize::from(name.ends_with("store"))).ok_or_else(|| unsupported(op))?;
                let subscripts = results(t, op, "map", rest)?.into_iter().map(Value::from);
                let operands = front.iter().cloned().chain(subscripts).collect_vec();
                match name.strip_prefix("vector_") {
                    Some(name) => self.vector(name, op, &operands, None),
                    None => self.memref(name, op, &operands),
                }
            }
            "prefetch" => Ok(Vec::new()),
            "if" => {
                let constraints = [vec![defined(t, t.truth(true))], results(t, op, "condition", rest)?].concat();
                let holds = self.steering(combined(t, op, Word::And, &constraints)?, op);
                self.choose(op, &[holds, t.not(holds)])
            }
            "for" => {
                let low = self.steering(combined(t, op, Word::Smax, &results(t, op, "lowerBoundMap", rest)?)?, op);
                let high = self.steering(combined(t, op, Word::Smin, &results(t, op, "upperBoundMap", rest)?)?, op);
                let range = Range {
                    low,
                    high,
                    step: t.number(64, op.integer("step", i64::MIN..=i64::MAX)? as u64),
                    is_signed: true,
                };
                self.counted(op, range, rest, &mut |executor, values| executor.region(op, 0, values))
            }
            "parallel" if op.results.is_empty() => {
                let (lows, highs) =
                    (self.grouped(op, "lower", Word::Smax, rest)?, self.grouped(op, "upper", Word::Smin, rest)?);
                let steps = op
                    .attribute("steps")
                    .and_then(|steps| super::scalar::constants(t, steps, 64))
                    .ok_or_else(|| unsupported(op))?;
                let ranges = itertools::izip!(lows, highs, steps).map(<[Term; 3]>::from).collect_vec();
                self.nest(op, &ranges, &[], &mut |executor, indices| executor.region(op, 0, indices))
            }
            "delinearize_index" | "linearize_index" => self.mixed_radix(op, name == "linearize_index", rest),
            _ => Err(unsupported(op)),
        }
    }

    fn grouped(&mut self, op: &Op, end: &str, word: Word, operands: &mut &[Value]) -> Result<Vec<Term>> {
        let (t, bounds) = (self.t, results(self.t, op, &format!("{end}BoundsMap"), operands)?);
        let Some(Attribute::List(groups)) = op.attribute(&format!("{end}BoundsGroups")) else {
            return Err(unsupported(op));
        };
        let mut rest = &bounds[..];
        let bound = |count: &Attribute| {
            let group =
                count.bits().and_then(|count| rest.split_off(..count as usize)).ok_or_else(|| unsupported(op))?;
            Ok(self.steering(combined(t, op, word, group)?, op))
        };
        groups.iter().map(bound).collect()
    }

    /// An index that is outside a basis which it is promised to be inside gives poison.
    fn mixed_radix(&mut self, op: &Op, joins: bool, operands: &[Value]) -> Result<Vec<Value>> {
        let (t, dynamic) =
            (self.t, op.integers("static_basis")?.iter().filter(|&&size| size == i64::MIN.into()).count());
        let (indices, mut given) = operands.split_at(operands.len() - dynamic);
        let (basis, count) =
            (super::memref::mixed(t, op, "static_basis", &mut given)?, indices.len().max(op.results.len()));
        let (outer, inner) = basis.split_at(basis.len() + 1 - count);
        let is_outside = |index: Signal, size: &Signal| t.or(size.poison, t.not(t.ult(index.value, size.value)));
        if joins {
            let digits = indices.iter().map(|index| index.lanes()[0]).collect_vec();
            let sum = digits[1..].iter().zip(inner).fold(digits[0], |sum, (&digit, &size)| {
                operate(t, Operator::Add, operate(t, Operator::Mul, sum, size), digit)
            });
            let promised = digits
                .iter()
                .rev()
                .zip(basis.iter().rev())
                .filter(|_| op.attribute("disjoint").is_some_and(|flag| *flag != Attribute::Integer(0)));
            let poison = t.or(sum.poison, t.any(promised.map(|(&digit, size)| is_outside(digit, size))));
            return Ok(vec![Signal { poison, ..sum }.into()]);
        }
        let (mut rest, mut digits) = (indices[0].lanes()[0], Vec::new());
        for &size in inner.iter().rev() {
            digits.insert(0, operate(t, Operator::Mod, rest, size));
            rest = operate(t, Operator::FloorDiv, rest, size);
        }
        let is_beyond = t.any(outer.iter().map(|size| is_outside(rest, size)));
        Ok([rest]
            .into_iter()
            .chain(digits)
            .map(|digit| Signal { poison: t.or(digit.poison, is_beyond), ..digit }.into())
            .collect())
    }
}
