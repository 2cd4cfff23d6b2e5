//! The arithmetic on one element that the ops share, in terms of that of `arith` and `math`.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Scalar, Signal, defined, either};
use cgra_tv_ir::term::{Op as Word, Term, Terms};

use super::unmodelled;
use crate::arith::Operation;
use crate::ir::Op;
use crate::semantics::Executor;

pub const BIT: Scalar = Scalar::Integer(1);
pub const WORD: Scalar = Scalar::Integer(32);

/// With the codes of `arith.cmpf`. Integers are signed, and have only the first three.
#[derive(Clone, Copy)]
pub enum Test {
    Equal = 1,
    Greater = 2,
    AtLeast = 3,
    Ordered = 7,
    GreaterOrUnordered = 9,
    Unordered = 14,
}

/// `signal`, and poison where a `REQUIRE` is `broken`.
pub fn unless(t: &Terms, broken: Term, signal: Signal) -> Signal {
    Signal { poison: t.or(signal.poison, broken), ..signal }
}

pub fn computed_from(t: &Terms, operands: &[Signal], value: Term) -> Signal {
    Signal { value, poison: t.any(operands.iter().map(|operand| operand.poison)) }
}

pub fn selected(t: &Terms, condition: Signal, then: Signal, otherwise: Signal) -> Signal {
    unless(t, condition.poison, either(t, condition.value, then, otherwise))
}

/// Extended, or cut.
pub fn resized(t: &Terms, is_signed: bool, value: Term, width: u32) -> Term {
    if width > t.width(value) { t.extend(is_signed, value, width) } else { t.slice(value, 0, width) }
}

pub fn signed(t: &Terms, width: u32, number: i64) -> Term {
    t.slice(t.number(64, number as u64), 0, width)
}

/// Whether a signed number needs more than `width` bits.
pub fn exceeds(t: &Terms, value: Term, width: u32) -> Term {
    t.ne(value, resized(t, true, resized(t, true, value, width), t.width(value)))
}

/// The nearest number of `width` bits to the signed `value`, which is at least as wide, and wider for an unsigned result.
pub fn saturated(t: &Terms, is_signed: bool, value: Term, width: u32) -> Term {
    let range =
        if is_signed { [t.signed_min(width), t.not(t.signed_min(width))] } else { [t.number(width, 0), t.ones(width)] };
    let [least, greatest] = range.map(|bound| t.extend(is_signed, bound, t.width(value)));
    t.slice(t.binary(Word::Smin, t.binary(Word::Smax, value, least), greatest), 0, width)
}

impl Executor<'_> {
    /// The op of `arith` or `math` with this name, from and to the types of `elements`.
    pub(super) fn across(&mut self, op: &Op, name: &str, operands: &[Signal], elements: [Scalar; 2]) -> Result<Signal> {
        Ok(self.scalar(op, &Operation { name, ..Operation::default() }, operands, elements)?[0])
    }

    pub(super) fn like(&mut self, op: &Op, name: &str, operands: &[Signal], element: Scalar) -> Result<Signal> {
        self.across(op, name, operands, [element; 2])
    }

    /// `addi` or `subi`, which the specification does not let overflow.
    pub(super) fn checked(&mut self, op: &Op, name: &str, operands: [Signal; 2]) -> Result<Signal> {
        let operation = Operation { name, never_wraps: vec![true], ..Operation::default() };
        Ok(self.scalar(op, &operation, &operands, [Scalar::Integer(self.t.width(operands[0].value)); 2])?[0])
    }

    pub(super) fn sum_of(&mut self, op: &Op, operands: [Signal; 2], element: Scalar) -> Result<Signal> {
        if element.format().is_some() {
            self.like(op, "addf", &operands, element)
        } else {
            self.checked(op, "addi", operands)
        }
    }

    /// A product of integers wraps.
    pub(super) fn product_of(&mut self, op: &Op, operands: [Signal; 2], element: Scalar) -> Result<Signal> {
        self.like(op, if element.format().is_some() { "mulf" } else { "muli" }, &operands, element)
    }

    pub(super) fn tested(&mut self, op: &Op, test: Test, operands: [Signal; 2], element: Scalar) -> Result<Signal> {
        let (name, code) = match (element, test) {
            (Scalar::Float(_), _) => ("cmpf", test as i64),
            (_, Test::Equal) => ("cmpi", 0),
            (_, Test::Greater) => ("cmpi", 4),
            _ => ("cmpi", 5),
        };
        let operation = Operation { name, predicate: Some(code), ..Operation::default() };
        Ok(self.scalar(op, &operation, &operands, [element, BIT])?[0])
    }

    /// For an integer type, `number` is whole.
    pub(super) fn literal(&self, op: &Op, element: Scalar, number: f64) -> Result<Signal> {
        let bits = match element {
            Scalar::Float(format) => format.encode(number).map(|bits| self.t.number(format.width(), bits)),
            _ => Some(signed(self.t, element.width(), number as i64)),
        };
        bits.map(|bits| defined(self.t, bits)).ok_or_else(|| unmodelled(op, format!("with arithmetic in {element}")))
    }

    /// Between signed integers, between floats, or from a signed integer to a float.
    pub(super) fn converted(&mut self, op: &Op, signal: Signal, elements @ [from, to]: [Scalar; 2]) -> Result<Signal> {
        let name = match (from.format(), to.format()) {
            _ if from == to => return Ok(signal),
            (None, None) => return Ok(Signal { value: resized(self.t, true, signal.value, to.width()), ..signal }),
            (None, Some(_)) => "sitofp",
            (Some(_), None) => return Err(unmodelled(op, format!("from {from} to {to}"))),
            _ if from.width() < to.width() => "extf",
            _ => "truncf",
        };
        self.across(op, name, &[signal], elements)
    }

    /// Of two opposite zeros, the specification lets it be either.
    pub(super) fn extremum_of(
        &mut self,
        op: &Op,
        is_max: bool,
        operands: [Signal; 2],
        element: Scalar,
    ) -> Result<Signal> {
        let (t, [a, b], width) = (self.t, operands.map(|operand| operand.value), element.width());
        if element.format().is_none() {
            return self.like(op, if is_max { "maxsi" } else { "minsi" }, &operands, element);
        }
        self.is_open_where(t.and(t.ne(a, b), t.equals(t.slice(t.or(a, b), 0, width - 1), 0)));
        self.like(op, if is_max { "maximumf" } else { "minimumf" }, &operands, element)
    }

    /// `otherwise`, unless `probed` is a NaN.
    pub(super) fn if_nan(
        &mut self,
        op: &Op,
        probed: Signal,
        [then, otherwise]: [Signal; 2],
        element: Scalar,
    ) -> Result<Signal> {
        let is_nan = self.tested(op, Test::Unordered, [probed; 2], element)?;
        Ok(selected(self.t, is_nan, then, otherwise))
    }
}
