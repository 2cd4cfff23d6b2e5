//! The ops of `affine`. An expression is exact, and poison where an intermediate value does not fit 64 bits.
//! A divisor that is not positive is undefined behaviour.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Signal, Value, defined};
use cgra_tv_ir::term::{Op as Word, Term, Terms, recurse};
use itertools::Itertools;

use super::control::Range;
use super::{Executor, OpenPoint};
use crate::arith::{product_overflows, sum_overflows, unsupported};
use crate::ir::{Attribute, Formula, Op, Operator};

/// `b` is positive. This is the form of upstream's lowering, since a solver hardly relates two forms of a division.
pub(crate) fn floor_quotient(t: &Terms, a: Term, b: Term) -> Term {
    let is_negative = t.slt(a, t.number(64, 0));
    let mirrored = |value: Term| t.ite(is_negative, t.sub(t.ones(64), value), value);
    mirrored(t.binary(Word::Sdiv, mirrored(a), b))
}

/// `b` is positive. A constant gives the form with the fewest cases, and any other that of upstream's lowering.
pub(crate) fn ceiling_quotient(t: &Terms, a: Term, b: Term) -> Term {
    let (zero, one) = (t.number(64, 0), t.number(64, 1));
    let quotient = |dividend: Term| t.binary(Word::Sdiv, dividend, b);
    if t.is_constant(b) {
        return t.ite(t.slt(zero, a), t.add(quotient(t.sub(a, one)), one), quotient(a));
    }
    let is_not_positive = t.at_most(true, a, zero);
    let magnitude = quotient(t.ite(is_not_positive, t.sub(zero, a), t.sub(a, one)));
    let lowered = t.ite(is_not_positive, t.sub(zero, magnitude), t.add(magnitude, one));
    // The least index is its own negation, so its quotient has its sign already.
    t.ite(t.eq(a, t.signed_min(64)), magnitude, lowered)
}

/// `b` is positive.
pub(crate) fn modulo(t: &Terms, a: Term, b: Term) -> Term {
    let remainder = t.binary(Word::Srem, a, b);
    t.ite(t.slt(remainder, t.number(64, 0)), t.add(remainder, b), remainder)
}

fn combined(t: &Terms, op: &Op, word: Word, signals: &[Signal]) -> Result<Signal> {
    let both =
        |a: Signal, b: Signal| Signal { value: t.binary(word, a.value, b.value), poison: t.or(a.poison, b.poison) };
    signals.iter().copied().reduce(both).ok_or_else(|| unsupported(op))
}

impl Executor<'_> {
    pub(super) fn operate(&mut self, op: &Op, operator: Operator, left: Signal, right: Signal) -> Signal {
        let (t, a, b) = (self.t, left.value, right.value);
        let value = match operator {
            Operator::Add => t.add(a, b),
            Operator::Mul => t.mul(a, b),
            Operator::Mod => modulo(t, a, b),
            Operator::FloorDiv => floor_quotient(t, a, b),
            Operator::CeilDiv => ceiling_quotient(t, a, b),
            Operator::Equal => t.eq(a, b),
            Operator::AtLeast => t.at_most(true, b, a),
        };
        let mut poison = match operator {
            Operator::Add => self.overflow(op, sum_overflows(t, a, b)),
            Operator::Mul => self.overflow(op, product_overflows(t, a, b)),
            Operator::Mod | Operator::FloorDiv | Operator::CeilDiv => self.require_positive(op, right, value),
            Operator::Equal | Operator::AtLeast => t.truth(false),
        };
        if operator == Operator::CeilDiv {
            let is_least = t.eq(a, t.signed_min(64));
            if self.takes_alternative(OpenPoint::LeastDividend, is_least, op) {
                poison = t.or(poison, is_least);
            }
        }
        Signal { value, poison: t.any([left.poison, right.poison, poison]) }
    }

    /// The poison of a sum or a product.
    fn overflow(&self, op: &Op, overflows: Term) -> Term {
        if self.takes_alternative(OpenPoint::AffineOverflow, overflows, op) { self.t.truth(false) } else { overflows }
    }

    /// Gives the poison of a division. One by zero traps once it is lowered, whether its result is used or not.
    fn require_positive(&mut self, op: &Op, divisor: Signal, result: Term) -> Term {
        let t = self.t;
        self.undefined(t.or(divisor.poison, t.equals(divisor.value, 0)), result, op);
        self.undefined_though_pure(t.slt(divisor.value, t.number(64, 0)), result, op)
    }

    pub(super) fn evaluate(&mut self, op: &Op, formula: &Formula, inputs: &[Value]) -> Signal {
        match formula {
            Formula::Input(position) => inputs[*position].lanes()[0],
            Formula::Constant(value) => defined(self.t, self.t.number(64, *value as u64)),
            Formula::Binary(operator, sides) => {
                let [left, right] = sides.each_ref().map(|side| recurse(|| self.evaluate(op, side, inputs)));
                self.operate(op, *operator, left, right)
            }
        }
    }

    /// The results of the map `name`, whose inputs are taken off `operands`.
    fn mapped(&mut self, op: &Op, name: &str, operands: &mut &[Value]) -> Result<Vec<Signal>> {
        let written = op.written(name)?;
        let inputs = operands.split_off(..written.inputs).ok_or_else(|| unsupported(op))?;
        Ok(written.formulas.iter().map(|formula| self.evaluate(op, formula, inputs)).collect())
    }

    /// The greatest or the least result of the map `name`, as the bound of a loop.
    fn bound(&mut self, op: &Op, name: &str, word: Word, operands: &mut &[Value]) -> Result<Term> {
        let bound = combined(self.t, op, word, &self.mapped(op, name, operands)?)?;
        Ok(self.steering(bound, op))
    }

    pub(super) fn affine(&mut self, name: &str, op: &Op, mut operands: &[Value]) -> Result<Vec<Value>> {
        let (t, rest) = (self.t, &mut operands);
        match name {
            "apply" | "min" | "max" => {
                let word = if name == "min" { Word::Smin } else { Word::Smax };
                Ok(vec![combined(t, op, word, &self.mapped(op, "map", rest)?)?.into()])
            }
            "load" | "store" | "vector_load" | "vector_store" => {
                let front =
                    rest.split_off(..1 + usize::from(name.ends_with("store"))).ok_or_else(|| unsupported(op))?;
                let subscripts = self.mapped(op, "map", rest)?.into_iter().map(Value::from);
                let operands = front.iter().cloned().chain(subscripts).collect_vec();
                match name.strip_prefix("vector_") {
                    Some(name) => self.vector(name, op, &operands, None),
                    None => self.memref(name, op, &operands),
                }
            }
            "prefetch" => Ok(Vec::new()),
            "if" => {
                let constraints = [vec![defined(t, t.truth(true))], self.mapped(op, "condition", rest)?].concat();
                let holds = self.steering(combined(t, op, Word::And, &constraints)?, op);
                let holds = self.machine.branch(holds, op);
                self.choose(op, &[holds, t.not(holds)])
            }
            "for" => {
                let low = self.bound(op, "lowerBoundMap", Word::Smax, rest)?;
                let high = self.bound(op, "upperBoundMap", Word::Smin, rest)?;
                let range = Range {
                    low,
                    high,
                    step: t.number(64, op.integer("step", i64::MIN..=i64::MAX)? as u64),
                    is_signed: true,
                };
                self.counted(op, range, rest, &mut |executor, values| executor.region(op, 0, values))
            }
            "parallel" => {
                let (lows, highs) =
                    (self.grouped(op, "lower", Word::Smax, rest)?, self.grouped(op, "upper", Word::Smin, rest)?);
                let steps = op
                    .attribute("steps")
                    .and_then(|steps| super::scalar::constants(t, steps, 64))
                    .ok_or_else(|| unsupported(op))?;
                let ranges = itertools::izip!(lows, highs, steps).map(<[Term; 3]>::from).collect_vec();
                self.affine_parallel(op, &ranges)
            }
            "linearize_index" => self.linearize(op, rest),
            "delinearize_index" => self.delinearize(op, rest),
            _ => Err(unsupported(op)),
        }
    }

    fn grouped(&mut self, op: &Op, end: &str, word: Word, operands: &mut &[Value]) -> Result<Vec<Term>> {
        let (t, bounds) = (self.t, self.mapped(op, &format!("{end}BoundsMap"), operands)?);
        let Some(groups) = op.attribute(&format!("{end}BoundsGroups")).and_then(Attribute::items) else {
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
}
