//! What each operator computes, once on host words and once at any width.

use std::sync::Arc;

use num_bigint::{BigInt, BigUint};

use super::bits::big_mask;
use super::{Bits, Op, Value, mask, to_signed};
use crate::float;

/// For results and operands of at most 64 bits. `first_width` is the width of the first operand.
#[inline(always)]
pub fn apply_narrow(op: Op, width: u32, first_width: u32, [a, b, c]: [u64; 3]) -> u64 {
    let signed = |value| to_signed(value, first_width);
    let pick = |first: bool| if first { a } else { b };
    let result = match op {
        Op::Not => !a,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::Udiv => a.checked_div(b).unwrap_or(u64::MAX),
        Op::Urem => a.checked_rem(b).unwrap_or(a),
        Op::Sdiv if b == 0 && signed(a) < 0 => 1,
        Op::Sdiv if b == 0 => u64::MAX,
        Op::Sdiv => signed(a).wrapping_div(signed(b)) as u64,
        Op::Srem if b == 0 => a,
        Op::Srem => signed(a).wrapping_rem(signed(b)) as u64,
        Op::Shl | Op::Lshr if b >= 64 => 0,
        Op::Shl => a << b,
        Op::Lshr => a >> b,
        Op::Ashr => (signed(a) >> b.min(63)) as u64,
        Op::Umin => a.min(b),
        Op::Umax => a.max(b),
        Op::Smin => pick(signed(a) < signed(b)),
        Op::Smax => pick(signed(a) > signed(b)),
        Op::Eq => (a == b).into(),
        Op::Ult => (a < b).into(),
        Op::Slt => (signed(a) < signed(b)).into(),
        Op::Ite if a == 1 => b,
        Op::Ite => c,
        Op::Concat => a << (width - first_width) | b,
        Op::Extract { low } => a >> low,
        Op::Zext => a,
        Op::Sext => signed(a) as u64,
        Op::Apply(super::BlackBox::Any(function)) => function.evaluate(width, first_width, [a, b, c]),
        Op::Apply(super::BlackBox::Uninterpreted(function)) => function.evaluate([a, b, c]),
        Op::Apply(function) => float::evaluate(function, a as u16, b as u16).into(),
        Op::Const(_) | Op::WideConst(_) | Op::Var(_) | Op::Lookup(_) | Op::Read | Op::Write => {
            unreachable!("{op:?} is not a function of host words")
        }
    };
    result & mask(width)
}

pub(crate) fn apply_general(op: Op, width: u32, operands: &[Value]) -> Value {
    let bits = |position: usize| operands[position].bits();
    let low_words = || std::array::from_fn(|at| operands.get(at).map_or(0, |operand| operand.bits().low_u64()));
    Value::Bits(match op {
        Op::Ite => return operands[if bits(0).is_zero() { 2 } else { 1 }].clone(),
        Op::Write => {
            let mut cells = operands[0].cells().clone();
            cells.insert(bits(1).low_u64(), bits(2).clone());
            return Value::Array(Arc::new(cells));
        }
        Op::Read => operands[0].cells().get(&bits(1).low_u64()).cloned().unwrap_or(Bits::new(width, 0)),
        Op::Apply(super::BlackBox::Any(function)) => {
            Bits::new(width, function.evaluate(width, bits(0).width(), low_words()))
        }
        Op::Apply(super::BlackBox::Uninterpreted(function)) => Bits::new(width, function.evaluate(low_words())),
        Op::Extract { low } if width <= 64 => Bits::new(width, bits(0).field(low, width)),
        _ => Bits::from_big(width, apply_wide(op, width, bits(0), bits(operands.len() - 1))),
    })
}

fn apply_wide(op: Op, width: u32, first: &Bits, second: &Bits) -> BigUint {
    let (a, b) = (first.to_big(), second.to_big());
    let signed = |bits: &Bits| {
        let sign = BigInt::from(bits.field(bits.width() - 1, 1)) << bits.width();
        BigInt::from(bits.to_big()) - sign
    };
    let wrap = |value: BigInt| (value & BigInt::from(big_mask(width))).into_parts().1;
    let distance = || u32::try_from(&b).map_or(width, |distance| distance.min(width));
    match op {
        Op::Not => a ^ big_mask(width),
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Add => a + b,
        Op::Sub => wrap(BigInt::from(a) - BigInt::from(b)),
        Op::Mul => a * b,
        Op::Sdiv if second.is_zero() && signed(first) < BigInt::ZERO => 1u8.into(),
        Op::Udiv | Op::Sdiv if second.is_zero() => big_mask(width),
        Op::Urem | Op::Srem if second.is_zero() => a,
        Op::Udiv => a / b,
        Op::Urem => a % b,
        Op::Sdiv => wrap(signed(first) / signed(second)),
        Op::Srem => wrap(signed(first) % signed(second)),
        Op::Shl => a << distance(),
        Op::Lshr => a >> distance(),
        Op::Ashr => wrap(signed(first) >> distance()),
        Op::Umin => a.min(b),
        Op::Umax => a.max(b),
        Op::Smin => wrap(signed(first).min(signed(second))),
        Op::Smax => wrap(signed(first).max(signed(second))),
        Op::Eq => u8::from(a == b).into(),
        Op::Ult => u8::from(a < b).into(),
        Op::Slt => u8::from(signed(first) < signed(second)).into(),
        Op::Concat => a << second.width() | b,
        Op::Extract { low } => a >> low,
        Op::Zext => a,
        Op::Sext => wrap(signed(first)),
        _ => unreachable!("{op:?} has no wide form"),
    }
}
