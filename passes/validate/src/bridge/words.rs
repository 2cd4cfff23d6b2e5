//! Parts of words, without the wiring that only joins and splits them.

pub use cgra_tv_import::verilog::{MAX_WIDTH, several};
use cgra_tv_ir::term::{Op, Term, Terms, recurse};
use rustc_hash::FxHashMap;

pub const MAX_CYCLE: u32 = 1024;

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
fn concat(t: &Terms, high: Term, low: Term) -> Term {
    let width = t.width(high) + t.width(low);
    match t.as_constant(high) {
        Some(bits) if bits.is_zero() => extend(t, false, low, width),
        None if t.width(high) == 1 && high == part(t, low, t.width(low) - 1, 1) => extend(t, true, low, width),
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

#[cfg(test)]
mod tests {
    use cgra_tv_solve::{Claim, Prover};

    use super::*;

    #[test]
    fn every_part_keeps_its_meaning() {
        for (width, is_signed) in itertools::iproduct!(1..=4, [false, true]) {
            let t = &Terms::default();
            let (condition, wide) = (t.variable(1), width + 3);
            let [a, b] = [(); 2].map(|()| t.extend(is_signed, t.variable(width), wide));
            let mixed = t.concat(t.slice(a, 1, 2), t.slice(t.not(b), 1, wide - 2));
            let divided = t.binary(Op::Sdiv, a, b);
            let wholes = [
                divided,
                t.sub(a, t.mul(divided, b)),
                t.sub(b, t.mul(divided, b)),
                t.binary(Op::Sdiv, a, t.extend(!is_signed, t.variable(width), wide)),
                t.ite(condition, t.add(mixed, a), t.xor(t.lshr(mixed, b), t.and(a, t.or(b, mixed)))),
                extend(t, true, extend(t, is_signed, t.variable(width), width + 1), wide),
                mixed,
            ];
            let (mut narrower, mut claims) = (Narrower::new(t), Vec::new());
            for (whole, low, high) in itertools::iproduct!(wholes, 0..wide, 1..=wide).filter(|own| own.1 < own.2) {
                let parts = [narrower.part(whole, low, high - low), part(t, whole, low, high - low)];
                claims.extend(parts.map(|part| Claim::always(t, t.slice(whole, low, high - low), part)));
            }
            for (high, low) in itertools::iproduct!([t.sign(a), t.sign(b), t.number(2, 0)], [a, mixed]) {
                claims.push(Claim::always(t, t.concat(high, low), join(t, &[low, high])));
                claims.push(Claim::always(t, t.concat(high, t.concat(high, low)), join(t, &[low, high, high])));
            }
            assert!(Prover::default().prove_whole(t, &claims).is_proved(), "{width} bits, signed: {is_signed}");
        }
    }
}
