//! Exact integers in as few words as their ranges allow, and arithmetic on them with carries.

use cgra_tv_dialects::design::Primitive::{self, *};
use cgra_tv_dialects::design::Value;
use cgra_tv_fabric::Network;
use cgra_tv_ir::affine::{Int, Span};
use itertools::Itertools;

use super::narrow::Narrow;
use super::ranges::{MAX_SPAN_BITS, bits_for, by_corners, hull, point, whole_range};
use crate::graph::Dataflow;

#[derive(Clone)]
pub struct Number {
    /// The lowest first. There is at least one.
    pub words: Vec<Value>,
    /// Whether the last word has a sign.
    pub is_signed: bool,
    /// `None` if it is too large to keep.
    pub span: Option<Span>,
}

impl Number {
    pub fn as_constant(&self) -> Option<Int> {
        self.span.filter(|span| span.count() == 1).map(|span| span.low)
    }

    fn span_with(&self, other: &Self, function: impl Fn(Int, Int) -> Option<Int>) -> Option<Span> {
        by_corners(self.span?, other.span?, function)
    }
}

/// An operation that takes a `limit` gives its result modulo so many words, and so exactly if they hold it.
impl Dataflow {
    pub fn words_for(&self, bits: u32) -> usize {
        bits.div_ceil(self.word_bits) as usize
    }

    pub fn number(&mut self, words: Vec<Value>, is_signed: bool) -> Number {
        let (base, top) = (point(1 << self.word_bits), self.span(words[words.len() - 1], is_signed));
        let span = words.iter().rev().skip(1).try_fold(top, |upper, &word| {
            by_corners(by_corners(upper, base, Int::checked_mul)?, self.span(word, false), Int::checked_add)
        });
        let count = span.map_or(words.len(), |span| self.words_for(bits_for(span)));
        Number { words: words[..count].into(), is_signed: span.map_or(is_signed, |span| span.low < 0), span }
    }

    pub fn constant_number(&mut self, value: Int) -> Number {
        let words = (0..self.words_for(bits_for(point(value))))
            .map(|position| self.word((value >> (position as u32 * self.word_bits)) as u64));
        Number { words: words.collect(), is_signed: value < 0, span: Some(point(value)) }
    }

    /// How many words are computed of a result in `span`.
    fn count_for(&self, span: Option<Span>, limit: usize) -> usize {
        span.map_or(limit, |span| self.words_for(bits_for(span)).min(limit))
    }

    /// The result in `span` whose low words these are.
    pub fn sized(&mut self, words: Vec<Value>, span: Option<Span>) -> Number {
        match span.filter(|&span| self.words_for(bits_for(span)) == words.len()) {
            Some(span) => Number { words, is_signed: span.low < 0, span: Some(span) },
            None => self.number(words, false),
        }
    }

    /// `number` is right in its low `limit` words, and the result lies in `span`.
    pub fn within(&mut self, number: &Number, span: Option<Span>, limit: usize) -> Number {
        let words = self.low_words(number, self.count_for(span, limit));
        self.sized(words, span)
    }

    /// In two's complement, at any position.
    pub fn word_at(&mut self, number: &Number, position: usize) -> Value {
        match number.words.get(position) {
            Some(&word) => word,
            None if number.is_signed => {
                self.with(Ashr, number.words[number.words.len() - 1], (self.word_bits - 1).into())
            }
            None => self.word(0),
        }
    }

    pub fn low_words(&mut self, number: &Number, count: usize) -> Vec<Value> {
        (0..count).map(|position| self.word_at(number, position)).collect()
    }

    /// `primitive` is `Add` or `Sub`.
    pub fn sum(&mut self, primitive: Primitive, a: &Number, b: &Number, limit: usize) -> Number {
        let span = a.span_with(b, if primitive == Add { Int::checked_add } else { Int::checked_sub });
        let (mut words, mut carried) = (Vec::new(), self.word(0));
        for position in 0..self.count_for(span, limit) {
            let (left, right) = (self.word_at(a, position), self.word_at(b, position));
            let (partial, first) = self.with_carry(primitive, left, right);
            let (word, second) = self.with_carry(primitive, partial, carried);
            // They never come together. Their sum takes as many PEs as their disjunction, and algebra needs no lemma for it.
            let [first, second] = [first, second].map(|carry| self.extended(false, Narrow::bit(carry)));
            carried = self.binary(Add, first, second);
            words.push(word);
        }
        self.sized(words, span)
    }

    /// A sum and its carry, or a difference and its borrow.
    fn with_carry(&mut self, primitive: Primitive, a: Value, b: Value) -> (Value, Value) {
        let (result, left, right) = (self.binary(primitive, a, b), self.span(a, false), self.span(b, false));
        let carry = match primitive {
            Add if (left.high + right.high) >> self.word_bits != 0 => self.binary(Ult, result, b),
            Sub if left.low < right.high => self.binary(Ult, a, b),
            _ => self.constant(Network::Bit, 0),
        };
        (result, carry)
    }

    pub fn product(&mut self, a: &Number, b: &Number, limit: usize) -> Number {
        let span = a.span_with(b, Int::checked_mul);
        let (count, mut total) = (self.count_for(span, limit), None);
        let (left, right) = (self.digits(a), self.digits(b));
        for ((i, a), (j, b)) in left.iter().enumerate().cartesian_product(right.iter().enumerate()) {
            if i + j < count && a.as_constant() != Some(0) && b.as_constant() != Some(0) {
                let part = self.digit_product(a, b, count - i - j);
                let part = self.raised(part, i + j);
                total = Some(total.map_or_else(|| part.clone(), |total| self.sum(Add, &total, &part, count)));
            }
        }
        let total = total.unwrap_or_else(|| self.constant_number(0));
        self.within(&total, span, limit)
    }

    /// Each word as a number.
    fn digits(&mut self, number: &Number) -> Vec<Number> {
        let (last, word_bits) = (number.words.len() - 1, self.word_bits);
        let mut digits = number.words[..last].iter().map(|&word| self.number(vec![word], false)).collect_vec();
        let top = match number.span {
            Some(span) => {
                Span { low: span.low >> (last as u32 * word_bits), high: span.high >> (last as u32 * word_bits) }
            }
            None => whole_range(number.is_signed, word_bits),
        };
        digits.push(Number { words: vec![number.words[last]], is_signed: top.low < 0, span: Some(top) });
        digits
    }

    /// Whether both are one word that the PE's unsigned, or else its signed, instructions can take.
    pub fn common_sign(&self, a: &Number, b: &Number) -> Option<bool> {
        let fits = |number: &Number, is_signed| number.span.is_some_and(|span| span.fits(is_signed, self.word_bits));
        [false, true].into_iter().find(|&is_signed| fits(a, is_signed) && fits(b, is_signed))
    }

    fn digit_product(&mut self, a: &Number, b: &Number, limit: usize) -> Number {
        let (span, factors) = (a.span_with(b, Int::checked_mul), [a.words[0], b.words[0]]);
        let mut words = vec![self.apply(Mul, &factors)];
        if self.count_for(span, limit) == 1 {
            return self.sized(words, span);
        }
        words.push(match self.common_sign(a, b) {
            Some(is_signed) => self.apply(if is_signed { SmulHigh } else { UmulHigh }, &factors),
            None => {
                // Read as unsigned, a negative factor is too large by one in the upper word.
                let (signed, unsigned) = if a.is_signed { (a, b) } else { (b, a) };
                let (high, sign) = (self.apply(UmulHigh, &factors), self.word_at(signed, 1));
                let correction = self.binary(Mul, sign, unsigned.words[0]);
                self.binary(Add, high, correction)
            }
        });
        if span.is_some() { self.sized(words, span) } else { self.number(words, a.is_signed || b.is_signed) }
    }

    /// With `count` words of zeros below it.
    fn raised(&mut self, number: Number, count: usize) -> Number {
        let bits = count as u32 * self.word_bits;
        let span = number
            .span
            .filter(|_| bits < MAX_SPAN_BITS)
            .and_then(|span| by_corners(span, point(1 << bits), Int::checked_mul));
        Number { words: [vec![self.word(0); count], number.words].concat(), span, ..number }
    }

    pub fn shifted_left(&mut self, number: &Number, distance: u32, limit: usize) -> Number {
        let (whole_words, factor) =
            ((distance / self.word_bits) as usize, self.constant_number(1 << (distance % self.word_bits)));
        let product = self.product(number, &factor, limit.saturating_sub(whole_words).max(1));
        self.raised(product, whole_words)
    }

    /// The word from bit `low` of `number` up.
    pub fn word_from(&mut self, number: &Number, low: u32) -> Value {
        let (position, offset, last) = ((low / self.word_bits) as usize, low % self.word_bits, number.words.len() - 1);
        let lower = self.word_at(number, position);
        if position > last || offset == 0 {
            return lower;
        } else if position == last {
            return self.with(if number.is_signed { Ashr } else { Lshr }, lower, offset.into());
        }
        // As a sum of a product, it takes one multiply-add.
        let (lower, upper) = (
            self.with(Lshr, lower, offset.into()),
            self.with(Mul, number.words[position + 1], 1 << (self.word_bits - offset)),
        );
        self.binary(Add, lower, upper)
    }

    /// Rounds down.
    pub fn shifted_right(&mut self, number: &Number, distance: u32) -> Number {
        let span = number.span.map(|span| Span {
            low: span.low >> distance.min(MAX_SPAN_BITS),
            high: span.high >> distance.min(MAX_SPAN_BITS),
        });
        let lows = (0..self.count_for(span, number.words.len()) as u32)
            .map(|position| distance + position * self.word_bits)
            .collect_vec();
        let words = lows.into_iter().map(|low| self.word_from(number, low)).collect();
        if span.is_some() { self.sized(words, span) } else { self.number(words, number.is_signed) }
    }

    /// The words of both in a type that holds them, and whether that is signed.
    fn aligned(&mut self, a: &Number, b: &Number) -> (Vec<(Value, Value)>, bool) {
        let is_signed = a.is_signed || b.is_signed;
        let count = match a.span.zip(b.span) {
            Some((a, b)) => self.words_for(bits_for(hull(a, b))),
            None => [a, b]
                .map(|own| own.words.len() + usize::from(is_signed && !own.is_signed))
                .into_iter()
                .fold(0, usize::max),
        };
        (self.low_words(a, count).into_iter().zip(self.low_words(b, count)).collect(), is_signed)
    }

    pub fn are_equal(&mut self, a: &Number, b: &Number) -> Value {
        let (pairs, _) = self.aligned(a, b);
        pairs.into_iter().fold(self.constant(Network::Bit, 1), |all, (a, b)| {
            let is_same = self.binary(Eq, a, b);
            self.binary(And, all, is_same)
        })
    }

    pub fn is_less(&mut self, a: &Number, b: &Number) -> Value {
        let ((pairs, is_signed), mut is_less) = (self.aligned(a, b), self.constant(Network::Bit, 0));
        for (position, &(a, b)) in pairs.iter().enumerate() {
            let [less, at_most] = if is_signed && position + 1 == pairs.len() { [Slt, Sle] } else { [Ult, Ule] };
            let (if_lower_is, otherwise) = (self.binary(at_most, a, b), self.binary(less, a, b));
            is_less = self.select(is_less, if_lower_is, otherwise);
        }
        is_less
    }

    pub fn is_negative(&mut self, number: &Number) -> Value {
        if number.is_signed {
            self.with(Slt, number.words[number.words.len() - 1], 0)
        } else {
            self.constant(Network::Bit, 0)
        }
    }

    pub fn either(&mut self, condition: Value, if_set: &Number, if_clear: &Number) -> Number {
        let (pairs, is_signed) = self.aligned(if_set, if_clear);
        let words = pairs.into_iter().map(|(a, b)| self.select(condition, a, b)).collect();
        Number { words, is_signed, span: if_set.span.zip(if_clear.span).map(|(a, b)| hull(a, b)) }
    }

    pub fn extremum(&mut self, is_greatest: bool, a: &Number, b: &Number) -> Number {
        let span = a.span_with(b, |a, b| Some(if is_greatest { a.max(b) } else { a.min(b) }));
        let chosen = match self.common_sign(a, b) {
            Some(is_signed) => {
                let primitive = [[Umin, Umax], [Smin, Smax]][usize::from(is_signed)][usize::from(is_greatest)];
                let word = self.binary(primitive, a.words[0], b.words[0]);
                self.number(vec![word], is_signed)
            }
            None => {
                let is_less = self.is_less(a, b);
                if is_greatest { self.either(is_less, b, a) } else { self.either(is_less, a, b) }
            }
        };
        if span.is_some() { self.within(&chosen, span, usize::MAX) } else { chosen }
    }

    /// `primitive` is `And`, `Or` or `Xor`.
    pub fn bitwise(&mut self, primitive: Primitive, a: &Number, b: &Number) -> Number {
        let (pairs, is_signed) = self.aligned(a, b);
        let words = pairs.into_iter().map(|(a, b)| self.binary(primitive, a, b)).collect();
        self.number(words, is_signed)
    }

    /// Negated where `condition` holds.
    pub fn with_sign(&mut self, condition: Value, number: &Number) -> Number {
        if self.as_constant(condition) == Some(0) {
            return number.clone();
        }
        let zero = self.constant_number(0);
        let negated = self.sum(Sub, &zero, number, number.words.len() + 1);
        self.either(condition, &negated, number)
    }

    pub fn magnitude(&mut self, number: &Number) -> Number {
        let span =
            number.span.map(|span| Span { low: span.low.max(-span.high).max(0), high: span.high.max(-span.low) });
        let magnitude = match number.words[..] {
            _ if !number.is_signed => return number.clone(),
            [word] => Number { words: vec![self.apply(Abs, &[word])], is_signed: false, span },
            _ => {
                let is_negative = self.is_negative(number);
                self.with_sign(is_negative, number)
            }
        };
        self.within(&magnitude, span, number.words.len())
    }
}
