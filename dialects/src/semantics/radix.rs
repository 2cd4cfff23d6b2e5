//! `affine.linearize_index` and `affine.delinearize_index`: numbers in a mixed radix.
//!
//! The terms have the form of upstream's expansion, since a solver hardly relates two forms of a division.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Scalar, Signal, Value, scalars};
use cgra_tv_ir::term::Terms;
use itertools::Itertools;

use super::memref::mixed;
use super::vector::selected;
use super::{Executor, OpenPoint};
use crate::arith::{Operation, is_set, unsupported};
use crate::ir::{Op, Operator};

struct Basis {
    /// The bound of the first digit, which takes no part in the computation.
    outer: Option<Signal>,
    inner: Vec<Signal>,
}

impl Basis {
    /// Of an op with `digits` digits.
    fn of(t: &Terms, op: &Op, digits: usize, mut dynamic: &[Value]) -> Result<Self> {
        let mut inner = mixed(t, op, "static_basis", &mut dynamic)?;
        let outer = (digits > 0 && inner.len() == digits).then(|| inner.remove(0));
        if inner.len() + 1 == digits { Ok(Self { outer, inner }) } else { Err(unsupported(op)) }
    }
}

impl Executor<'_> {
    /// What one unit of each digit but the last is worth. The constants are multiplied first.
    fn weights(&mut self, op: &Op, basis: &Basis) -> Vec<Signal> {
        let (mut constant, mut dynamic, mut weights) = (None, None, Vec::new());
        for &size in basis.inner.iter().rev() {
            let factor = if self.t.is_constant(size.value) { &mut constant } else { &mut dynamic };
            *factor = Some(factor.map_or(size, |inner| self.operate(op, Operator::Mul, inner, size)));
            let factors = dynamic.into_iter().chain(constant);
            weights.extend(factors.reduce(|dynamic, constant| self.operate(op, Operator::Mul, dynamic, constant)));
        }
        weights.reverse();
        weights
    }

    /// A broken `disjoint` gives poison.
    pub(super) fn linearize(&mut self, op: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        let t = self.t;
        let dynamic = op.integers("static_basis")?.iter().filter(|&&size| size == i64::MIN.into()).count();
        let (digits, sizes) = operands.split_at(operands.len() - dynamic);
        let (digits, basis) = (scalars(digits), Basis::of(t, op, digits.len(), sizes)?);
        let weighted = digits.iter().zip(self.weights(op, &basis));
        let mut terms = weighted.map(|(&digit, weight)| self.operate(op, Operator::Mul, digit, weight)).collect_vec();
        terms.extend(digits.last());
        let mut sum = terms[1..].iter().fold(terms[0], |sum, &term| self.operate(op, Operator::Add, sum, term));
        if is_set(op, "disjoint") {
            let is_negative = |signal: Signal| t.slt(signal.value, t.number(64, 0));
            let exceeds = |digit: Signal, size: Signal| t.or(size.poison, t.not(t.slt(digit.value, size.value)));
            for (&digit, &size) in digits[1..].iter().zip(&basis.inner) {
                sum.poison = t.any([sum.poison, is_negative(digit), exceeds(digit, size)]);
            }
            if let Some(outer) = basis.outer {
                sum.poison = t.any([sum.poison, is_negative(outer), exceeds(digits[0], outer)]);
                if self.takes_alternative(OpenPoint::NegativeOuterIndex, is_negative(digits[0]), op) {
                    sum.poison = t.or(sum.poison, is_negative(digits[0]));
                }
            }
        }
        Ok(vec![sum.into()])
    }

    /// An index outside an outer bound gives poison. A size that is not positive is undefined behaviour.
    pub(super) fn delinearize(&mut self, op: &Op, operands: &[Value]) -> Result<Vec<Value>> {
        let (t, index) = (self.t, operands[0].lanes()[0]);
        let basis = Basis::of(t, op, op.results.len(), &operands[1..])?;
        let weights = self.weights(op, &basis);
        let is_not_positive = |size: &Signal| t.or(size.poison, t.slt(size.value, t.number(64, 1)));
        let is_invalid = t.any(basis.outer.iter().chain(&basis.inner).map(is_not_positive));
        let mut poison = self.undefined_though_pure(is_invalid, index.value, op);
        let mut digits = match weights.first() {
            Some(&weight) => vec![self.arithmetic(op, "floordivsi", [index, weight])?],
            None => vec![index],
        };
        for (position, &weight) in weights.iter().enumerate() {
            let rest = self.positive_remainder(op, index, weight)?;
            digits.push(match weights.get(position + 1) {
                Some(&inner) => self.arithmetic(op, "divsi", [rest, inner])?,
                None => rest,
            });
        }
        if let Some(outer) = basis.outer {
            poison = t.or(poison, t.not(t.ult(digits[0].value, outer.value)));
        }
        Ok(digits.into_iter().map(|digit| Signal { poison: t.or(digit.poison, poison), ..digit }.into()).collect())
    }

    fn arithmetic(&mut self, op: &Op, name: &str, operands: [Signal; 2]) -> Result<Signal> {
        Ok(self.scalar(op, &Operation { name, ..Operation::default() }, &operands, [Scalar::Index; 2])?[0])
    }

    fn positive_remainder(&mut self, op: &Op, dividend: Signal, divisor: Signal) -> Result<Signal> {
        let (t, remainder) = (self.t, self.arithmetic(op, "remsi", [dividend, divisor])?);
        let is_negative = Signal { value: t.slt(remainder.value, t.number(64, 0)), ..remainder };
        let sum = Operation { name: "addi", never_wraps: vec![true], ..Operation::default() };
        let raised = self.scalar(op, &sum, &[remainder, divisor], [Scalar::Index; 2])?[0];
        Ok(selected(t, is_negative, raised, remainder))
    }
}
