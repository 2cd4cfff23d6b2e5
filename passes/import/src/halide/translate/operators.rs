//! Halide's rules for its operators and intrinsics, on exact integers.

use cgra_tv_ir::affine::{Int, Span};
use cgra_tv_ir::error::Result;
use itertools::Itertools;

use super::Translator;
use crate::halide::graph::Operator::*;
use crate::halide::graph::{Graph, NodeId};
use crate::halide::syntax::{Expression, Type};

/// A shift by so much leaves nothing of any type.
const FAR: Int = 64;

impl<'a> Translator<'a> {
    pub(super) fn result_type(&self, call: &Expression<'a>, operands: &[Type]) -> Result<Type> {
        let name = call.token;
        let of = match (name, operands) {
            ("+" | "-" | "*" | "/" | "%" | "&" | "|" | "^" | "min" | "max", &[a, b]) => (a == b).then_some(a),
            ("~", &[a]) => Some(a),
            ("<" | "<=" | ">" | ">=" | "==" | "!=", &[a, b]) => (a == b).then_some(Type::BOOL),
            ("&&" | "||" | "!", _) => operands.iter().all(|&own| own == Type::BOOL).then_some(Type::BOOL),
            ("select" | "if_then_else", &[condition, a, b]) => (condition == Type::BOOL && a == b).then_some(a),
            (_, [_]) if Type::named(name).is_some() || name.trim_start_matches('b').starts_with("float") => {
                Some(self.named_type(name)?)
            }
            _ => Some(self.stated_type(call)?),
        };
        of.ok_or_else(|| self.invalid(name, format!("`{name}` cannot take {}", operands.iter().format(" and "))))
    }
}

impl Graph<'_> {
    /// The result before it is wrapped to its type `of`.
    pub(super) fn operation(&mut self, name: &str, of: Type, types: &[Type], operands: &[NodeId]) -> Option<NodeId> {
        Some(match (name, operands) {
            ("select" | "if_then_else", &[condition, a, b]) => self.select(condition, a, b),
            ("mux", [index, choices @ .., last]) => {
                choices.iter().enumerate().rfold(*last, |other, (position, &choice)| {
                    let is_chosen = self.with(Equal, *index, position as Int);
                    self.select(is_chosen, choice, other)
                })
            }
            ("lerp", &[a, b, weight])
                if types[2] == (Type { is_signed: false, ..of }) && (8..=16).contains(&of.bits) =>
            {
                self.lerp(of, a, b, weight)
            }
            ("mul_shift_right" | "rounding_mul_shift_right", &[a, b, distance]) if of.bits < 64 => {
                let (product, distance) = (self.binary(Mul, a, b), self.clamp(distance, Span { low: 0, high: FAR }));
                let shifted = self.shifted(product, distance, false, name.starts_with("rounding"));
                self.clamp(shifted, of.span())
            }
            (_, &[a]) => self.of_one(name, of, types[0], a)?,
            (_, &[a, b]) => self.of_two(name, of, a, b)?,
            _ => return None,
        })
    }

    /// The weight is unsigned, and as wide as the result.
    fn lerp(&mut self, of: Type, a: NodeId, b: NodeId, weight: NodeId) -> NodeId {
        let full = Type { is_signed: false, ..of }.span().high;
        let gap = self.binary(Sub, b, a);
        let part = self.binary(Mul, gap, weight);
        let start = self.with(Mul, a, full);
        // This is a x (full - weight) + b x weight, which lies between a x full and b x full.
        let sum = self.binary(Add, start, part);
        let rounded = self.with(Add, sum, full / 2);
        let bounded = self.wrap(rounded, Type { bits: 2 * of.bits, ..of });
        self.with(Quotient, bounded, full)
    }

    fn of_one(&mut self, name: &str, of: Type, from: Type, a: NodeId) -> Option<NodeId> {
        let mut count = |test: fn(&mut Self, NodeId, u32) -> NodeId| {
            let (unsigned, zero) = (self.wrap(a, Type { is_signed: false, ..from }), self.constant(0));
            (0..from.bits).fold(zero, |sum, bit| {
                let term = test(self, unsigned, bit);
                self.binary(Add, sum, term)
            })
        };
        Some(match name {
            "popcount" => count(|graph, a, bit| {
                let shifted = graph.with(Quotient, a, 1 << bit);
                graph.with(Remainder, shifted, 2)
            }),
            "count_leading_zeros" => count(|graph, a, bit| graph.with(Less, a, 1 << bit)),
            "count_trailing_zeros" => count(|graph, a, bit| {
                let low_bits = graph.with(Remainder, a, 2 << bit);
                graph.with(Equal, low_bits, 0)
            }),
            "!" => self.not(a),
            "~" | "bitwise_not" => self.with(Xor, a, of.wrapped(-1)),
            "abs" => self.abs(a),
            "saturating_cast" => self.clamp(a, of.span()),
            "reinterpret" if from.bits == of.bits => a,
            _ => Type::named(name).map(|_| a)?,
        })
    }

    fn of_two(&mut self, name: &str, of: Type, a: NodeId, b: NodeId) -> Option<NodeId> {
        Some(match name {
            "+" | "widening_add" | "widen_right_add" => self.binary(Add, a, b),
            "-" | "widening_sub" | "widen_right_sub" => self.binary(Sub, a, b),
            "*" | "widening_mul" | "widen_right_mul" => self.binary(Mul, a, b),
            "/" => self.euclidean_quotient(a, b),
            "%" => {
                let divisor = self.positive(b);
                self.binary(Remainder, a, divisor)
            }
            "div_round_to_zero" | "mod_round_to_zero" => {
                let (magnitude, is_negative) = (self.abs(a), self.with(Less, a, 0));
                let result = self.of_two(if name.starts_with("div") { "/" } else { "%" }, of, magnitude, b)?;
                let negated = self.negated(result);
                self.select(is_negative, negated, result)
            }
            "min" => self.binary(Min, a, b),
            "max" => self.binary(Max, a, b),
            "&&" | "&" | "bitwise_and" => self.binary(And, a, b),
            "||" | "|" | "bitwise_or" => self.binary(Or, a, b),
            "^" | "bitwise_xor" => self.binary(Xor, a, b),
            "==" => self.binary(Equal, a, b),
            "<" => self.binary(Less, a, b),
            ">" => self.binary(Less, b, a),
            "!=" => self.of_two("==", of, a, b).map(|opposite| self.not(opposite))?,
            "<=" => self.of_two(">", of, a, b).map(|opposite| self.not(opposite))?,
            ">=" => self.of_two("<", of, a, b).map(|opposite| self.not(opposite))?,
            "absd" => self.absolute_difference(of, a, b),
            "saturating_add" => self.of_two("+", of, a, b).map(|sum| self.clamp(sum, of.span()))?,
            "saturating_sub" => self.of_two("-", of, a, b).map(|difference| self.clamp(difference, of.span()))?,
            "halving_add" | "sorted_avg" => self.of_two("+", of, a, b).map(|sum| self.with(Quotient, sum, 2))?,
            "halving_sub" => self.of_two("-", of, a, b).map(|difference| self.with(Quotient, difference, 2))?,
            "rounding_halving_add" => {
                let raised = self.with(Add, b, 1);
                self.of_two("halving_add", of, a, raised)?
            }
            "shift_left" | "widening_shift_left" => self.shifted(a, b, true, false),
            "shift_right" | "widening_shift_right" => self.shifted(a, b, false, false),
            "rounding_shift_left" => self.shifted(a, b, true, true),
            "rounding_shift_right" => self.shifted(a, b, false, true),
            _ => return None,
        })
    }

    fn absolute_difference(&mut self, of: Type, a: NodeId, b: NodeId) -> NodeId {
        let (word, difference) = (Type { bits: self.word_bits, ..of }, self.binary(Sub, a, b));
        let span = self[difference].span;
        if of.bits < word.bits || span.fits(true, word.bits) {
            return self.abs(difference);
        }
        // The difference of two words may not fit one, but its magnitude does.
        let (greater, lesser) = (self.binary(Max, a, b), self.binary(Min, a, b));
        let magnitude = self.binary(Sub, greater, lesser);
        self.wrap(magnitude, if span.high.max(-span.low) >> word.bits == 0 { word } else { of })
    }

    /// The magnitude of a divisor, with 1 for 0.
    fn positive(&mut self, divisor: NodeId) -> NodeId {
        let magnitude = self.abs(divisor);
        self.with(Max, magnitude, 1)
    }

    /// The remainder is never negative, and a division by 0 gives 0.
    fn euclidean_quotient(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let (divisor, is_negative, is_zero) = (self.positive(b), self.with(Less, b, 0), self.with(Equal, b, 0));
        let quotient = self.binary(Quotient, a, divisor);
        let (negated, zero) = (self.negated(quotient), self.constant(0));
        let signed = self.select(is_negative, negated, quotient);
        self.select(is_zero, zero, signed)
    }

    /// A negative distance shifts the other way.
    fn shifted(&mut self, value: NodeId, distance: NodeId, is_left: bool, rounds: bool) -> NodeId {
        let (magnitude, is_reversed) = (self.abs(distance), self.with(Less, distance, 0));
        let magnitude = self.with(Min, magnitude, FAR);
        let (left, mut right) = (self.binary(ShiftLeft, value, magnitude), self.binary(ShiftRight, value, magnitude));
        if rounds {
            // Adding the last bit that was lost needs no wider type, as adding a half first would.
            let (shorter, is_still) = (self.with(Sub, magnitude, 1), self.with(Equal, magnitude, 0));
            let shorter = self.with(Max, shorter, 0);
            let nearly = self.binary(ShiftRight, value, shorter);
            let lost = self.with(Remainder, nearly, 2);
            let rounded = self.binary(Add, right, lost);
            right = self.select(is_still, value, rounded);
        }
        if is_left { self.select(is_reversed, right, left) } else { self.select(is_reversed, left, right) }
    }
}
