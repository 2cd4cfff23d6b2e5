//! What the operators of BTOR2 mean.

use cgra_tv_ir::term::wiring::any_bit;
use cgra_tv_ir::term::{Op, Term, Terms};

/// `None` for a name that is no such operator.
pub fn unary(t: &Terms, name: &str, a: Term) -> Option<Term> {
    Some(match name {
        "not" => t.not(a),
        "inc" => t.add(a, t.number_like(a, 1)),
        "dec" => t.sub(a, t.number_like(a, 1)),
        "neg" => t.neg(a),
        "redand" => t.eq(a, t.ones(t.width(a))),
        "redor" => any_bit(t, a),
        "redxor" => (1..t.width(a)).fold(t.bit(a, 0), |parity, position| t.xor(parity, t.bit(a, position))),
        _ => return None,
    })
}

/// The operands have one width. `None` for a name that is no such operator.
pub fn binary(t: &Terms, name: &str, a: Term, b: Term) -> Option<Term> {
    let (width, signed, is_bit) = (t.width(a), name.starts_with('s'), t.width(a) == 1);
    let overflows = |op: Op| {
        let doubled = |value| t.extend(signed, value, 2 * width);
        t.ne(doubled(t.binary(op, a, b)), t.binary(op, doubled(a), doubled(b)))
    };
    let rotated = |forwards: Op, backwards: Op| {
        let size = t.number(width + 1, width.into());
        let distance = t.binary(Op::Urem, t.zext(b, width + 1), size);
        t.or(
            t.binary(forwards, a, t.slice(distance, 0, width)),
            t.binary(backwards, a, t.slice(t.sub(size, distance), 0, width)),
        )
    };
    Some(match name {
        "iff" if is_bit => t.eq(a, b),
        "implies" if is_bit => t.or(t.not(a), b),
        "eq" => t.eq(a, b),
        "neq" => t.ne(a, b),
        "slt" | "ult" => t.less(signed, a, b),
        "sgt" | "ugt" => t.less(signed, b, a),
        "slte" | "ulte" => t.at_most(signed, a, b),
        "sgte" | "ugte" => t.at_most(signed, b, a),
        "and" => t.and(a, b),
        "or" => t.or(a, b),
        "xor" => t.xor(a, b),
        "nand" => t.not(t.and(a, b)),
        "nor" => t.not(t.or(a, b)),
        "xnor" => t.not(t.xor(a, b)),
        "rol" => rotated(Op::Shl, Op::Lshr),
        "ror" => rotated(Op::Lshr, Op::Shl),
        "sll" => t.shl(a, b),
        "srl" => t.lshr(a, b),
        "sra" => t.ashr(a, b),
        "add" => t.add(a, b),
        "sub" => t.sub(a, b),
        "mul" => t.mul(a, b),
        "udiv" => t.binary(Op::Udiv, a, b),
        "sdiv" => t.binary(Op::Sdiv, a, b),
        "urem" => t.binary(Op::Urem, a, b),
        "srem" => t.binary(Op::Srem, a, b),
        "smod" => {
            let remainder = t.binary(Op::Srem, a, b);
            t.ite(t.or(t.equals(remainder, 0), t.eq(t.sign(a), t.sign(b))), remainder, t.add(remainder, b))
        }
        "saddo" | "uaddo" => overflows(Op::Add),
        "ssubo" | "usubo" => overflows(Op::Sub),
        "smulo" | "umulo" => overflows(Op::Mul),
        "sdivo" => t.and(t.eq(a, t.signed_min(width)), t.eq(b, t.ones(width))),
        "udivo" => t.truth(false),
        _ => return None,
    })
}
