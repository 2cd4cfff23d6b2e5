//! What the form of a term of 64 bits shows of its value. Offsets stay plain sums of products wherever that is exact.

use cgra_tv_ir::program::{plus, times};
use cgra_tv_ir::term::{Op, Term, Terms};

/// How many operators are looked through.
const DEPTH: u32 = 10;

/// How many of its lowest bits are 0.
pub fn zeros(t: &Terms, term: Term) -> u32 {
    zeros_within(t, term, DEPTH)
}

fn zeros_within(t: &Terms, term: Term, depth: u32) -> u32 {
    let node = t.node(term);
    let of = |position: usize| zeros_within(t, node.operands()[position], depth - 1);
    let zeros = match node.op {
        Op::Const(number) => number.trailing_zeros(),
        _ if depth == 0 => 0,
        Op::Mul => of(0) + of(1),
        Op::Shl => of(0) + t.as_number(node.operands()[1]).map_or(0, |distance| distance.min(64) as u32),
        Op::Add | Op::Sub | Op::Or => of(0).min(of(1)),
        Op::And => of(0).max(of(1)),
        Op::Ite => of(1).min(of(2)),
        Op::Sext | Op::Zext | Op::Extract { low: 0 } => of(0),
        _ => 0,
    };
    zeros.min(64)
}

/// Its magnitude is at most 2 to this. Below 63, none of its sums and products wraps.
pub fn magnitude(t: &Terms, term: Term) -> u32 {
    magnitude_within(t, term, DEPTH)
}

fn magnitude_within(t: &Terms, term: Term, depth: u32) -> u32 {
    let node = t.node(term);
    let of = |position: usize| magnitude_within(t, node.operands()[position], depth - 1);
    let bits = match node.op {
        Op::Const(number) => (number as i64).unsigned_abs().next_power_of_two().ilog2(),
        _ if depth == 0 => 64,
        Op::Sext | Op::Zext => t.width(node.operands()[0]),
        Op::Mul => of(0) + of(1),
        Op::Shl => of(0) + t.as_number(node.operands()[1]).map_or(64, |distance| distance.min(64) as u32),
        Op::Add | Op::Sub => of(0).max(of(1)) + 1,
        Op::Ite => of(1).max(of(2)),
        _ => 64,
    };
    bits.min(64)
}

/// A term that gives `term` when it is multiplied by `unit`. It is the quotient only if nothing wraps.
pub fn factor(t: &Terms, term: Term, unit: u64) -> Option<Term> {
    factor_within(t, term, unit, DEPTH)
}

fn factor_within(t: &Terms, term: Term, unit: u64, depth: u32) -> Option<Term> {
    let node = t.node(term);
    let of = |term: Term| factor_within(t, term, unit, depth.checked_sub(1)?);
    match (node.op, node.operands()) {
        _ if unit == 1 => Some(term),
        (Op::Const(number), _) => {
            number.is_multiple_of(unit).then(|| t.number(64, (number as i64 >> unit.ilog2()) as u64))
        }
        (Op::Mul, &[a, b]) => of(b).map(|b| times(t, a, b)).or_else(|| Some(times(t, of(a)?, b))),
        (Op::Shl, &[a, b]) => {
            Some(times(t, a, of(t.number(64, 1_u64.checked_shl(t.as_number(b)?.try_into().ok()?)?))?))
        }
        (Op::Add, &[a, b]) => Some(plus(t, of(a)?, of(b)?)),
        (Op::Sub, &[a, b]) => Some(t.sub(of(a)?, of(b)?)),
        _ => None,
    }
}

/// Rounded down. `bytes` has a sign, so a length that is 2^63 or more gives one that is larger than any object.
pub fn divided(t: &Terms, bytes: Term, unit: u64) -> Term {
    let exact = factor(t, bytes, unit).filter(|_| unit == 1 || magnitude(t, bytes) < 63);
    exact.unwrap_or_else(|| t.ashr(bytes, t.number(64, unit.ilog2().into())))
}

/// `None` unless it is seen to be a multiple.
pub fn in_units(t: &Terms, bytes: Term, unit: u64) -> Option<Term> {
    (zeros(t, bytes) >= unit.ilog2()).then(|| divided(t, bytes, unit))
}

pub fn scaled(t: &Terms, count: Term, factor: u64) -> Term {
    times(t, count, t.number(64, factor))
}
