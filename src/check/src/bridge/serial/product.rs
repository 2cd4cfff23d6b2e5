//! Multiplication by shifts and sums, as lemmas. A *count* is the number of the multiplier's bits that are taken.

use cgra_tv_ir::term::{Op, Term, Terms};

use super::Lemma;

/// A word, as an integer.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Factor {
    pub word: Term,
    pub is_signed: bool,
}

impl Factor {
    /// The two of a product, without their extensions. `None` unless `term` is one.
    pub fn both_of(t: &Terms, term: Term) -> Option<[Self; 2]> {
        let node = t.node(term);
        let (Op::Mul, &[a, b]) = (node.op, node.operands()) else { return None };
        Some([a, b].map(|word| match (t.op(word), t.node(word).operands()) {
            (op @ (Op::Zext | Op::Sext), &[word]) => Self { word, is_signed: op == Op::Sext },
            _ => Self { word, is_signed: false },
        }))
    }

    pub fn magnitude(self, t: &Terms) -> Self {
        Self { word: if self.is_signed { t.abs(self.word) } else { self.word }, is_signed: false }
    }

    /// Modulo 2 to the power of `width`.
    pub fn resized(self, t: &Terms, width: u32) -> Term {
        if width < t.width(self.word) {
            t.slice(self.word, 0, width)
        } else {
            t.extend(self.is_signed, self.word, width)
        }
    }

    fn is_negative(self, t: &Terms) -> Term {
        if self.is_signed { t.sign(self.word) } else { t.truth(false) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Order {
    LowFirst,
    HighFirst,
}

/// The multiplier's bits that are taken are signed if it is. From the lowest up, that is Booth's recoding.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Product {
    pub multiplicand: Factor,
    pub multiplier: Factor,
    pub order: Order,
}

impl Product {
    pub fn steps(&self, t: &Terms) -> u32 {
        t.width(self.multiplier.word)
    }

    /// The multiplicand times the bits that are taken, in just the width that this needs.
    pub fn partial(&self, t: &Terms, count: u32) -> Factor {
        let width = t.width(self.multiplicand.word) + count;
        let low = if self.order == Order::LowFirst { 0 } else { self.steps(t) - count };
        let taken = || Factor { word: t.slice(self.multiplier.word, low, count), ..self.multiplier };
        let word = match count {
            0 => t.number(width, 0),
            _ => t.mul(self.multiplicand.resized(t, width), taken().resized(t, width)),
        };
        Factor { word, is_signed: self.multiplicand.is_signed || self.multiplier.is_signed }
    }

    /// The partial product of one more bit than `count`.
    pub fn step<'t>(&self, t: &'t Terms, count: u32) -> Lemma<'t> {
        let left = self.partial(t, count + 1).word;
        let (width, Factor { word: multiplier, is_signed }) = (t.width(left), self.multiplier);
        let before = self.partial(t, count).resized(t, width);
        let row = |bit, shift| self.row(t, t.bit(multiplier, bit), shift, width);
        let right = match self.order {
            Order::LowFirst if !is_signed => t.add(before, row(count, count)),
            Order::LowFirst if count == 0 => t.neg(row(0, 0)),
            Order::LowFirst => {
                let [last, bit] = [count - 1, count].map(|position| t.bit(multiplier, position));
                let row = self.row(t, t.xor(last, bit), count, width);
                t.ite(bit, t.sub(before, row), t.add(before, row))
            }
            Order::HighFirst if is_signed && count == 0 => t.neg(row(self.steps(t) - 1, 0)),
            Order::HighFirst => t.add(shifted(t, before, 1), row(self.steps(t) - 1 - count, 0)),
        };
        Lemma::equal(t, left, right)
    }

    fn row(&self, t: &Terms, bit: Term, shift: u32, width: u32) -> Term {
        t.ite(bit, shifted(t, self.multiplicand.resized(t, width), shift), t.number(width, 0))
    }

    /// The product is complete once the bits that are taken have the multiplier's value.
    pub fn early_end<'t>(&self, t: &'t Terms, count: u32) -> Lemma<'t> {
        let (steps, whole) = (self.steps(t), self.partial(t, self.steps(t)).word);
        let taken = match count {
            _ if self.order == Order::HighFirst => return Lemma::holds(t, t.truth(true)),
            0 => t.number(steps, 0),
            _ => t.extend(self.multiplier.is_signed, t.slice(self.multiplier.word, 0, count), steps),
        };
        let is_complete = t.eq(whole, self.partial(t, count).resized(t, t.width(whole)));
        Lemma::holds(t, t.or(t.ne(taken, self.multiplier.word), is_complete))
    }

    /// `term` from the last step, if it is a product of the same words with any signs, or this is of their magnitudes.
    pub fn result<'t>(&self, t: &'t Terms, term: Term) -> Option<Lemma<'t>> {
        let ([a, b], width) = (Factor::both_of(t, term)?, t.width(term));
        let (own, whole) = ([self.multiplicand, self.multiplier], self.partial(t, self.steps(t)).resized(t, width));
        // `sum` has `from` times `other`, and is to have the same word with the sign of `to` in its place.
        let corrected = |sum: Term, from: Factor, to: Factor, other: Factor| {
            let row = shifted(t, other.resized(t, width), t.width(from.word));
            let row = t.ite(t.sign(from.word), row, t.number(width, 0));
            match (from.is_signed, to.is_signed) {
                (false, true) => t.sub(sum, row),
                (true, false) => t.add(sum, row),
                _ => sum,
            }
        };
        let right = [[a, b], [b, a]].into_iter().find_map(|[x, y]| {
            if own.map(|factor| factor.word) == [x.word, y.word] {
                return Some(corrected(corrected(whole, own[0], x, own[1]), own[1], y, x));
            }
            // A word that is not extended may be read with a sign or without.
            let reading = |factor: Factor, magnitude: Factor| {
                let signed = Factor { is_signed: factor.is_signed || t.width(factor.word) == width, ..factor };
                [factor, signed].into_iter().find(|reading| reading.magnitude(t) == magnitude)
            };
            let is_negative = t.xor(reading(x, own[0])?.is_negative(t), reading(y, own[1])?.is_negative(t));
            Some(t.ite(is_negative, t.neg(whole), whole))
        })?;
        Some(Lemma::equal(t, term, right))
    }
}

fn shifted(t: &Terms, word: Term, distance: u32) -> Term {
    match t.width(word).saturating_sub(distance) {
        _ if distance == 0 => word,
        0 => t.number_like(word, 0),
        kept => t.concat(t.slice(word, 0, kept), t.number(distance, 0)),
    }
}
