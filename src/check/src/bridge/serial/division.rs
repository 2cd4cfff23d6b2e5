//! Long division, as lemmas. A *position* counts the bits of the dividend that are not brought down yet.

use cgra_tv_ir::term::{Op, Term, Terms, wiring};
use itertools::Itertools;

use super::Lemma;

/// Of the magnitudes of two words. Dividing by 0 gives all ones, and leaves the dividend.
#[derive(Clone, Copy)]
pub struct Division<'a> {
    t: &'a Terms,
    operands: [Term; 2],
    is_signed: bool,
}

impl<'a> Division<'a> {
    /// `None` unless `term` is a quotient or a remainder.
    pub fn of(t: &'a Terms, term: Term) -> Option<Self> {
        let node = t.node(term);
        let (Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem, &[a, b]) = (node.op, node.operands()) else { return None };
        Some(Self { t, operands: [a, b], is_signed: matches!(node.op, Op::Sdiv | Op::Srem) })
    }

    pub fn width(&self) -> u32 {
        self.t.width(self.operands[0])
    }

    pub fn operands(&self) -> [Term; 2] {
        self.operands
    }

    pub fn is_signed(&self) -> bool {
        self.is_signed
    }

    pub fn dividend(&self) -> Term {
        self.magnitude(self.operands[0])
    }

    pub fn divisor(&self) -> Term {
        self.magnitude(self.operands[1])
    }

    fn magnitude(&self, word: Term) -> Term {
        if self.is_signed { self.t.abs(word) } else { word }
    }

    /// The terms that divide, of which the other words here are made.
    pub fn atoms(&self) -> impl Iterator<Item = Term> {
        (0..self.width()).map(|position| self.remainder_atom(position)).chain([self.quotient_atom()])
    }

    fn brought_down(&self, position: u32) -> Term {
        self.t.zext(self.t.slice(self.dividend(), position, self.width() - position), self.width())
    }

    fn remainder_atom(&self, position: u32) -> Term {
        self.t.binary(Op::Urem, self.brought_down(position), self.divisor())
    }

    fn quotient_atom(&self) -> Term {
        self.t.binary(Op::Udiv, self.dividend(), self.divisor())
    }

    pub fn quotient_bit(&self, position: u32) -> Term {
        self.t.bit(self.quotient_atom(), position)
    }

    fn quotient_from(&self, position: u32) -> Term {
        wiring::join(self.t, &(position..self.width()).map(|bit| self.quotient_bit(bit)).collect_vec())
    }

    /// Of the bits that are brought down. It shows by its form that it has no more bits than they.
    pub fn remainder(&self, position: u32) -> Term {
        let (t, width) = (self.t, self.width());
        match width - position {
            0 => t.number(width, 0),
            bits => t.zext(t.slice(self.remainder_atom(position), 0, bits), width),
        }
    }

    /// The remainder before `position`, with that bit brought down.
    pub fn trial(&self, position: u32) -> Term {
        let t = self.t;
        wiring::part(t, t.concat(self.remainder(position + 1), t.bit(self.dividend(), position)), 0, self.width())
    }

    /// The quotient's bit and the remainder at `position`, from the remainder before.
    pub fn step(&self, position: u32) -> [Lemma<'a>; 2] {
        let (t, trial, divisor) = (self.t, self.trial(position), self.divisor());
        let fits = t.at_most(false, divisor, trial);
        [
            Lemma::equal(t, self.quotient_bit(position), fits),
            Lemma::equal(t, self.remainder_atom(position), t.ite(fits, t.sub(trial, divisor), trial)),
        ]
    }

    /// A remainder is less than the divisor.
    pub fn bound(&self, position: u32) -> Lemma<'a> {
        let (t, divisor) = (self.t, self.divisor());
        Lemma::holds(t, t.or(t.equals(divisor, 0), t.ult(self.remainder(position), divisor)))
    }

    /// Nothing is subtracted until the divisor fits.
    pub fn skip(&self, position: u32) -> Lemma<'a> {
        let (t, brought_down) = (self.t, self.brought_down(position));
        let is_idle = t.and(t.eq(self.remainder(position), brought_down), t.equals(self.quotient_from(position), 0));
        Lemma::holds(t, t.or(t.at_most(false, self.divisor(), brought_down), is_idle))
    }

    /// What dividing by 0 and by 1 gives.
    pub fn trivial_divisors(&self) -> Lemma<'a> {
        let (t, dividend, width) = (self.t, self.dividend(), self.width());
        let gives = |divisor, quotient, remainder| {
            let results = t.and(t.eq(self.quotient_from(0), quotient), t.eq(self.remainder(0), remainder));
            t.or(t.not(t.equals(self.divisor(), divisor)), results)
        };
        Lemma::holds(t, t.and(gives(0, t.ones(width), dividend), gives(1, dividend, t.number(width, 0))))
    }

    /// The quotient and the remainder of the operands, from the last step.
    pub fn results(&self) -> Vec<Lemma<'a>> {
        let (t, [a, b], quotient) = (self.t, self.operands, self.quotient_from(0));
        if !self.is_signed {
            return vec![Lemma::equal(t, self.quotient_atom(), quotient)];
        }
        let negated_if = |condition, word| t.ite(condition, t.neg(word), word);
        vec![
            Lemma::equal(t, t.binary(Op::Sdiv, a, b), negated_if(t.xor(t.sign(a), t.sign(b)), quotient)),
            Lemma::equal(t, t.binary(Op::Srem, a, b), negated_if(t.sign(a), self.remainder(0))),
        ]
    }
}
