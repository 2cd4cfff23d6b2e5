//! bfloat16 operations that are no single primitive.

use cgra_tv_dialects::design::Primitive::{self, *};
use cgra_tv_dialects::design::{Kind, Value};
use cgra_tv_fabric::Network;
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::float::{self, approximation};
use cgra_tv_ir::term::{BlackBox, Op, Term, Terms};
use rustc_hash::FxHashMap;

use crate::graph::Dataflow;

/// The ways in which two floats can compare.
pub const EQUAL: u8 = 1;
pub const GREATER: u8 = 2;
pub const LESS: u8 = 4;
pub const UNORDERED: u8 = 8;

impl Dataflow {
    /// The float operations of `dataflow`, and the tables, take a whole word as a bfloat16.
    pub fn require_floats(&self, operation: &str) -> Result<()> {
        let (float_bits, word_bits) = (PortType::Bfloat.width(), self.word_bits);
        if word_bits == float_bits {
            return Ok(());
        }
        let message = format!("{operation} on bf16 needs words of {float_bits} bits, but word_bits is {word_bits}");
        Err(Error::bad_input(&self.origin.place, message))
    }

    fn is_nan(&mut self, value: Value) -> Value {
        let (magnitude, infinity) = (self.with(And, value, !float::SIGN), self.word(float::INFINITY));
        self.binary(Ult, infinity, magnitude)
    }

    /// Whether `a` compares with `b` in one of `ways`.
    pub fn compare_floats(&mut self, ways: u8, a: Value, b: Value) -> Value {
        if ways & UNORDERED != 0 {
            let opposite = self.compare_floats(!ways & 7, a, b);
            return self.not(opposite);
        }
        let tests =
            [(EQUAL, Feq, a, b), (GREATER, Flt, b, a), (LESS, Flt, a, b)].into_iter().filter(|test| ways & test.0 != 0);
        tests.fold(self.constant(Network::Bit, 0), |any, (_, primitive, left, right)| {
            let holds = self.binary(primitive, left, right);
            self.binary(Or, any, holds)
        })
    }

    /// The PE's extremum gives its first operand if either is a NaN. This gives a NaN then.
    pub fn extremum_or_nan(&mut self, primitive: Primitive, a: Value, b: Value) -> Value {
        let (a_is_nan, b_is_nan, nan) = (self.is_nan(a), self.is_nan(b), self.word(float::NAN));
        let (unordered, extremum) = (self.binary(Or, a_is_nan, b_is_nan), self.binary(primitive, a, b));
        self.select(unordered, nan, extremum)
    }

    /// The same, but gives a NaN only if both are.
    pub fn extremum_of_numbers(&mut self, primitive: Primitive, a: Value, b: Value) -> Value {
        let (a_is_nan, b_is_nan, nan) = (self.is_nan(a), self.is_nan(b), self.word(float::NAN));
        let (only_b, extremum) = (self.select(b_is_nan, nan, b), self.binary(primitive, a, b));
        self.select(a_is_nan, only_b, extremum)
    }

    pub fn approximation(&mut self, is_allowed: bool, function: BlackBox, operands: &[Value]) -> Result<Value> {
        if !is_allowed {
            let message = format!("the fabric has no exact {}; --approximate compiles it to tables", function.name());
            return Err(Error::bad_input(&self.origin.place, message));
        }
        let terms = Terms::default();
        let variables: Vec<Term> = operands.iter().map(|_| terms.variable(PortType::Bfloat.width())).collect();
        let result = approximation::term(&terms, function, &variables);
        let mut values: FxHashMap<Term, Value> = variables.into_iter().zip(operands.iter().copied()).collect();
        for term in terms.cone([result]) {
            let node = terms.node(term);
            let operands: Vec<Value> = node.operands().iter().map(|operand| values[operand]).collect();
            let value = match node.op {
                Op::Var(_) => continue,
                Op::Const(number) => self.word(number),
                // A look-up takes the low bits by itself.
                Op::Extract { low: 0 } => operands[0],
                Op::Lookup(table) => self.node(Kind::Lookup(terms.table(table)), operands, Network::Word),
                Op::Ite => self.apply(Select, &operands),
                Op::Apply(BlackBox::Mul) => self.apply(Fmul, &operands),
                op => self.apply(
                    Primitive::named(&format!("{op:?}").to_lowercase()).expect("an operator of dataflow"),
                    &operands,
                ),
            };
            values.insert(term, value);
        }
        Ok(values[&result])
    }
}
