//! What an operation that touches no memory computes.

use cgra_tv_check::mapping::WORD_BITS;
use cgra_tv_ir::program::{Signal, defined, either};
use cgra_tv_ir::term::{Op, Term, Terms};

use super::instruction::Opcode::{self, *};

/// Of `FXPMUL`.
const FRACTION_BITS: u32 = 15;

/// The bit that is 1 where a branch or a jump asks to be taken.
pub fn condition(t: &Terms, opcode: Opcode, [a, b]: [Term; 2]) -> Option<Term> {
    Some(match opcode {
        Beq => t.eq(a, b),
        Bne => t.ne(a, b),
        Blt => t.slt(a, b),
        Bge => t.not(t.slt(a, b)),
        Jump => t.truth(true),
        _ => return None,
    })
}

/// `flags` are the sign and the zero flag that a selection reads.
pub fn result(t: &Terms, opcode: Opcode, [first, second]: [Signal; 2], flags: [Signal; 2]) -> Signal {
    let [a, b] = [first.value, second.value];
    let shifted = |op| t.binary(op, a, t.and(b, t.number(WORD_BITS, u64::from(WORD_BITS) - 1)));
    let value = match opcode {
        Sadd | Jump => cgra_tv_ir::program::plus(t, a, b),
        Ssub if t.as_number(b) == Some(0) => a,
        Ssub => t.sub(a, b),
        Smul => t.mul(a, b),
        Fxpmul => t.slice(t.mul(t.sext(a, 64), t.sext(b, 64)), FRACTION_BITS, WORD_BITS),
        Slt => shifted(Op::Shl),
        Srt => shifted(Op::Lshr),
        Sra => shifted(Op::Ashr),
        Land => t.and(a, b),
        Lor => t.or(a, b),
        Lxor => t.xor(a, b),
        Lnand => t.not(t.and(a, b)),
        Lnor => t.not(t.or(a, b)),
        Lxnor => t.not(t.xor(a, b)),
        Bsfa | Bzfa => {
            let flag = flags[usize::from(opcode == Bzfa)];
            let chosen = either(t, flag.value, first, second);
            return Signal { poison: t.or(flag.poison, chosen.poison), ..chosen };
        }
        _ if let Some(is_taken) = condition(t, opcode, [a, b]) => t.zext(is_taken, WORD_BITS),
        _ => return defined(t, t.number(WORD_BITS, 0)),
    };
    Signal { value, poison: t.or(first.poison, second.poison) }
}

/// Those that a result sets: its sign, and whether it is zero.
pub fn flags(t: &Terms, result: Signal) -> [Signal; 2] {
    [t.sign(result.value), t.equals(result.value, 0)].map(|value| Signal { value, ..result })
}
