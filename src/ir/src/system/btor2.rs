//! Two operators that BTOR2 and the cells of Yosys share.

use crate::term::{Op, Term, Terms};

/// Part by part, so that one part that is known to be set settles it.
pub fn any_bit(t: &Terms, a: Term) -> Term {
    match t.op(a) {
        Op::Concat => t.any(t.node(a).operands().iter().map(|&part| crate::term::recurse(|| any_bit(t, part)))),
        _ if t.width(a) == 1 => a,
        _ => t.not(t.equals(a, 0)),
    }
}

/// Yosys spells an extension as a concatenation, a sign bit at a time.
pub fn concat(t: &Terms, high: Term, low: Term) -> Term {
    let (width, node) = (t.width(high) + t.width(low), t.node(low));
    let unextended = if node.op == Op::Sext { node.operands()[0] } else { low };
    match t.as_number(high) {
        Some(0) => t.zext(low, width),
        _ if high == t.sign(unextended) && t.width(unextended) > 1 => t.sext(unextended, width),
        _ => t.concat(high, low),
    }
}
