//! Integers that fit a word. One bit travels as a bit, and anything wider in the low bits of a word.

use cgra_tv_dialects::design::Primitive::{self, *};
use cgra_tv_dialects::design::{Kind, Port, Value};
use cgra_tv_fabric::Network;
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::{mask, to_signed};

use crate::graph::Dataflow;

#[derive(Clone, Copy)]
pub struct Narrow {
    pub value: Value,
    pub width: u32,
    /// Whether the word is known to be the zero extension, and whether the sign extension. A whole word is both anyway.
    is_extension: [bool; 2],
}

impl Narrow {
    /// With anything above its `width` bits.
    pub fn new(value: Value, width: u32) -> Self {
        Self { value, width, is_extension: [false; 2] }
    }

    pub fn bit(value: Value) -> Self {
        Self::new(value, 1)
    }
}

impl Dataflow {
    fn port(&self, name: &str, port_type: PortType) -> Result<Port> {
        if port_type.width() > self.word_bits {
            let message = format!("{name} is {port_type}, but the fabric's ports have at most {} bits", self.word_bits);
            return Err(Error::bad_input(&self.origin.place, message));
        }
        Ok(Port { name: name.into(), port_type, cycle: 0, transfer: None })
    }

    pub fn input(&mut self, name: &str, port_type: PortType) -> Result<Narrow> {
        let width = port_type.width();
        let value = self.node(Kind::Input(self.port(name, port_type)?), Vec::new(), Network::carrying(width));
        self.design.ignores_upper_bits |= width < value.network.bits(self.word_bits);
        Ok(Narrow::new(value, width))
    }

    pub fn output(&mut self, name: &str, port_type: PortType, result: Narrow) -> Result<()> {
        self.node(Kind::Output(self.port(name, port_type)?), vec![result.value], result.value.network);
        Ok(())
    }

    pub fn narrow_constant(&mut self, width: u32, bits: u64) -> Narrow {
        Narrow::new(self.constant(Network::carrying(width), bits & mask(width)), width)
    }

    pub fn extended(&mut self, signed: bool, narrow: Narrow) -> Value {
        let Narrow { value, width, .. } = narrow;
        if let Some(bits) = self.as_constant(value) {
            return self.word(if signed { to_signed(bits, width) as u64 } else { bits & mask(width) });
        } else if width == 1 {
            let (set, clear) = (self.word(if signed { u64::MAX } else { 1 }), self.word(0));
            return self.select(value, set, clear);
        }
        let spare_bits = self.word_bits - width;
        match (spare_bits == 0 || narrow.is_extension[usize::from(signed)], signed) {
            (true, _) => value,
            (false, false) => self.with(And, value, mask(width)),
            (false, true) => {
                let raised = self.with(Shl, value, spare_bits.into());
                self.with(Ashr, raised, spare_bits.into())
            }
        }
    }

    pub fn widened(&mut self, signed: bool, narrow: Narrow, width: u32) -> Narrow {
        if width == narrow.width {
            return narrow;
        }
        Narrow { value: self.extended(signed, narrow), width, is_extension: [!signed, true] }
    }

    /// The low bits of a word.
    pub fn truncated(&mut self, word: Value, width: u32) -> Narrow {
        if width > 1 {
            return Narrow::new(word, width);
        }
        let lowest = self.with(And, word, 1);
        Narrow::bit(self.with(Ne, lowest, 0))
    }

    pub fn unpacked(&mut self, zero_extended: Value, width: u32) -> Narrow {
        if width == 1 {
            return Narrow::bit(self.with(Ne, zero_extended, 0));
        }
        self.assume_bits(zero_extended, width);
        Narrow { value: zero_extended, width, is_extension: [true, false] }
    }

    /// A word whose low bits are right.
    pub fn low_bits(&mut self, narrow: Narrow) -> Value {
        if narrow.width == 1 { self.extended(false, narrow) } else { narrow.value }
    }

    /// `primitive` at the width of its operands.
    pub fn integer(&mut self, primitive: Primitive, left: Narrow, right: Narrow) -> Narrow {
        if left.width == 1 && matches!(primitive, And | Or | Xor) {
            return Narrow::bit(self.binary(primitive, left.value, right.value));
        }
        let signed = matches!(primitive, Ashr | Sdiv | Srem | Smin | Smax | Slt | Sle);
        let operands = match primitive {
            Add | Sub | Mul | And | Or | Xor => [self.low_bits(left), self.low_bits(right)],
            Shl => [self.low_bits(left), self.extended(false, right)],
            Ashr => [self.extended(true, left), self.extended(false, right)],
            _ => [self.extended(signed, left), self.extended(signed, right)],
        };
        let result = self.apply(primitive, &operands);
        if result.network == Network::Bit {
            return Narrow::bit(result);
        }
        let mut narrow = self.truncated(result, left.width);
        narrow.is_extension[usize::from(signed)] |= matches!(primitive, Lshr | Ashr | Umin | Umax | Smin | Smax);
        narrow
    }

    pub fn choose(&mut self, condition: Narrow, if_set: Narrow, if_clear: Narrow) -> Narrow {
        let is_extension = [0, 1].map(|kind| if_set.is_extension[kind] && if_clear.is_extension[kind]);
        Narrow { value: self.select(condition.value, if_set.value, if_clear.value), width: if_set.width, is_extension }
    }

    pub fn absolute(&mut self, narrow: Narrow) -> Narrow {
        let word = self.extended(true, narrow);
        let magnitude = self.apply(Abs, &[word]);
        self.truncated(magnitude, narrow.width)
    }

    /// A quotient that is rounded up, or else down.
    pub fn rounded_quotient(&mut self, signed: bool, up: bool, left: Narrow, right: Narrow) -> Narrow {
        let (a, b) = (self.extended(signed, left), self.extended(signed, right));
        let [quotient, remainder] =
            if signed { [Sdiv, Srem] } else { [Udiv, Urem] }.map(|primitive| self.binary(primitive, a, b));
        let mut moves = self.with(Ne, remainder, 0);
        if signed {
            let [a_is_negative, b_is_negative] = [a, b].map(|operand| self.with(Slt, operand, 0));
            let signs_differ = self.binary(Xor, a_is_negative, b_is_negative);
            let was_rounded_the_other_way = if up { self.not(signs_differ) } else { signs_differ };
            moves = self.binary(And, moves, was_rounded_the_other_way);
        }
        let step = self.extended(!up, Narrow::bit(moves));
        let rounded = self.binary(Add, quotient, step);
        self.truncated(rounded, left.width)
    }

    /// The bits from `low` up of the full product, as a word. `low` is below twice the width of a word.
    pub fn product_bits(&mut self, signed: bool, [a, b]: [Value; 2], low: u64) -> Value {
        let [middle, high, shift] = if signed { [SmulMiddle, SmulHigh, Ashr] } else { [UmulMiddle, UmulHigh, Lshr] };
        let (half, whole) = (u64::from(self.word_bits / 2), u64::from(self.word_bits));
        if low >= whole {
            let top = self.binary(high, a, b);
            return self.with(shift, top, low - whole);
        }
        let ([lower, upper], [start, upper_start]) =
            if low < half { ([Mul, middle], [0, half]) } else { ([middle, high], [half, whole]) };
        let lower = self.binary(lower, a, b);
        if low == start {
            return lower;
        }
        // The two words overlap by half, where they agree.
        let upper = self.binary(upper, a, b);
        let (lower, upper) = (self.with(Lshr, lower, low - start), self.with(Shl, upper, upper_start - low));
        self.binary(Or, lower, upper)
    }
}
