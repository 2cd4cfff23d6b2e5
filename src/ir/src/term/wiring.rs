//! Slices and concatenations that see through wiring: terms that only join, split or extend words.
//!
//! Readers build with these, so that a field of a word depends on that field alone, and is a constant if the field is.
//! The tests of the prover's rewriting prove each rule.

use rustc_hash::FxHashMap;

use super::{Op, Term, Terms, recurse};

/// There is at least one part.
pub fn join(t: &Terms, lowest_first: &[Term]) -> Term {
    let top = lowest_first[lowest_first.len() - 1];
    let copies = lowest_first[1..].iter().rev().take_while(|&&part| part == top && t.width(top) == 1).count();
    let (rest, copies) = lowest_first.split_at(lowest_first.len() - copies);
    match balanced(t, rest) {
        low if copies.is_empty() => low,
        low if top == part(t, low, t.width(low) - 1, 1) => extend(t, true, low, t.width(low) + copies.len() as u32),
        low => concat(t, balanced(t, copies), low),
    }
}

fn balanced(t: &Terms, lowest_first: &[Term]) -> Term {
    match lowest_first.split_at(lowest_first.len() / 2) {
        ([], only) => only[0],
        (low, high) => concat(t, balanced(t, high), balanced(t, low)),
    }
}

/// RTL spells an extension as a concatenation. Products of the same operands are only seen to be equal in one spelling.
pub fn concat(t: &Terms, high: Term, low: Term) -> Term {
    let width = t.width(high) + t.width(low);
    match t.as_constant(high) {
        Some(bits) if bits.is_zero() => extend(t, false, low, width),
        None if repeated_bit(t, high).is_some_and(|bit| bit == part(t, low, t.width(low) - 1, 1)) => {
            extend(t, true, low, width)
        }
        _ => t.concat(high, low),
    }
}

/// The bit of which `word` is only copies, if its wiring shows that.
fn repeated_bit(t: &Terms, word: Term) -> Option<Term> {
    let of = |part| recurse(|| repeated_bit(t, part));
    match (t.op(word), t.node(word).operands()) {
        _ if t.width(word) == 1 => Some(word),
        (Op::Sext, &[inner]) => of(inner),
        (Op::Concat, &[high, low]) => of(high).filter(|&bit| high == low || of(low) == Some(bit)),
        _ => None,
    }
}

/// [`concat()`] for a sign that comes a bit at a time, as Yosys writes it. The hash of a PE depends on exactly these terms.
pub fn concat_extending(t: &Terms, high: Term, low: Term) -> Term {
    let (width, node) = (t.width(high) + t.width(low), t.node(low));
    let unextended = if node.op == Op::Sext { node.operands()[0] } else { low };
    match t.as_number(high) {
        Some(0) => t.zext(low, width),
        _ if high == t.sign(unextended) && t.width(unextended) > 1 => t.sext(unextended, width),
        _ => t.concat(high, low),
    }
}

pub fn extend(t: &Terms, is_signed: bool, word: Term, width: u32) -> Term {
    match (t.op(word), t.node(word).operands()) {
        (Op::Zext, &[inner]) => t.zext(inner, width),
        (Op::Sext, &[inner]) if is_signed => t.sext(inner, width),
        _ => t.extend(is_signed, word, width),
    }
}

/// The bit that is 1 where `word` is not 0. It is built part by part, so that one part that is known to be set settles it.
pub fn any_bit(t: &Terms, word: Term) -> Term {
    match t.op(word) {
        Op::Concat => t.any(t.node(word).operands().iter().map(|&part| recurse(|| any_bit(t, part)))),
        _ if t.width(word) == 1 => word,
        _ => t.not(t.equals(word, 0)),
    }
}

/// `a == b`. The store would fold `a == a`, which a simulator makes `x` for an `x`.
pub fn equal_unless_x(t: &Terms, a: Term, b: Term) -> Term {
    if a == b { t.equals(t.xor(a, b), 0) } else { t.eq(a, b) }
}

/// The bit that is 1 where more than one of `bits` is.
pub fn several(t: &Terms, bits: &[Term]) -> Term {
    let none = (t.truth(false), t.truth(false));
    bits.iter().fold(none, |(some, several), &bit| (t.or(some, bit), t.or(several, t.and(some, bit)))).1
}

/// `width` bits of `whole`, from bit `low` up.
pub fn part(t: &Terms, whole: Term, low: u32, width: u32) -> Term {
    through_wiring(t, whole, low, width, &mut |whole, low, width| part(t, whole, low, width))
        .unwrap_or_else(|| t.slice(whole, low, width))
}

fn through_wiring(
    t: &Terms,
    whole: Term,
    low: u32,
    width: u32,
    part: &mut dyn FnMut(Term, u32, u32) -> Term,
) -> Option<Term> {
    let node = t.node(whole);
    let last = *node.operands().last()?;
    let border = t.width(last);
    let mut part = |whole, low, width| recurse(|| part(whole, low, width));
    Some(match node.op {
        Op::Extract { low: lowest } => part(last, lowest + low, width),
        Op::Concat | Op::Zext | Op::Sext if low + width <= border => part(last, low, width),
        Op::Concat if low >= border => part(node.operands()[0], low - border, width),
        Op::Concat => t.concat(part(node.operands()[0], 0, low + width - border), part(last, low, border - low)),
        Op::Zext if low >= border => t.number(width, 0),
        Op::Zext | Op::Sext => {
            let low = low.min(border - 1);
            extend(t, node.op == Op::Sext, part(last, low, border - low), width)
        }
        _ => return None,
    })
}

/// Takes parts through logic as well, so that a part's cone holds only the bits that can reach it.
pub struct Narrower<'a> {
    t: &'a Terms,
    parts: FxHashMap<(Term, u32, u32), Term>,
}

impl<'a> Narrower<'a> {
    pub fn new(t: &'a Terms) -> Self {
        Self { t, parts: FxHashMap::default() }
    }

    pub fn whole(&mut self, term: Term) -> Term {
        self.part(term, 0, self.t.width(term))
    }

    pub fn part(&mut self, whole: Term, low: u32, width: u32) -> Term {
        if let Some(&known) = self.parts.get(&(whole, low, width)) {
            return known;
        }
        let t = self.t;
        let wired = through_wiring(t, whole, low, width, &mut |whole, low, width| self.part(whole, low, width));
        let part = wired.unwrap_or_else(|| recurse(|| self.through_logic(whole, low, width)));
        self.parts.insert((whole, low, width), part);
        part
    }

    fn through_logic(&mut self, whole: Term, low: u32, width: u32) -> Term {
        let (t, node) = (self.t, self.t.node(whole));
        match (node.op, node.operands()) {
            (_, []) => t.slice(whole, low, width),
            (Op::Not, &[only]) => t.not(self.part(only, low, width)),
            (Op::And | Op::Or | Op::Xor, &[a, b]) => {
                t.binary(node.op, self.part(a, low, width), self.part(b, low, width))
            }
            (Op::Ite, &[condition, a, b]) => {
                t.ite(self.whole(condition), self.part(a, low, width), self.part(b, low, width))
            }
            (Op::Add | Op::Sub | Op::Mul, &[a, b]) => {
                let [a, b] = [a, b].map(|operand| self.part(operand, 0, low + width));
                let remainder = (node.op == Op::Sub).then(|| remainder(t, a, b)).flatten();
                t.slice(remainder.unwrap_or_else(|| t.binary(node.op, a, b)), low, width)
            }
            (Op::Sdiv, &[a, b]) if let Some(quotient) = quotient(t, a, b) => self.part(quotient, low, width),
            _ => t.slice(t.rebuild_with(t, whole, |operand| self.whole(operand)), low, width),
        }
    }
}

/// Sail divides integers, which Isla writes with 128 bits. No solver relates that to a narrower division.
fn quotient(t: &Terms, dividend: Term, divisor: Term) -> Option<Term> {
    let (wide, op) = (t.width(dividend), t.op(dividend));
    let (&[a], &[b]) = (t.node(dividend).operands(), t.node(divisor).operands()) else { return None };
    let (top, divided) = match op {
        _ if op != t.op(divisor) || t.width(a) != t.width(b) => return None,
        Op::Zext => (t.equals(b, 0), t.binary(Op::Udiv, a, b)),
        Op::Sext => {
            let (divided, width) = (t.binary(Op::Sdiv, a, b), t.width(a));
            let overflows = t.and(t.eq(a, t.signed_min(width)), t.eq(b, t.ones(width)));
            (t.and(t.sign(divided), t.not(overflows)), divided)
        }
        _ => return None,
    };
    (t.width(a) > 1).then(|| t.sext(t.concat(top, divided), wide))
}

/// For `a - (a / b) * b`.
fn remainder(t: &Terms, a: Term, product: Term) -> Option<Term> {
    let node = t.node(product);
    let (Op::Mul, &[x, y]) = (node.op, node.operands()) else { return None };
    [(x, y), (y, x)].into_iter().find_map(|(quotient, b)| match t.op(quotient) {
        _ if t.node(quotient).operands() != [a, b] => None,
        Op::Udiv => Some(t.binary(Op::Urem, a, b)),
        Op::Sdiv => Some(t.binary(Op::Srem, a, b)),
        _ => None,
    })
}
