//! Notes the associative ops that run, so that the checker can match a reduction whose order has changed.

use cgra_tv_ir::program::{Combination, Combiner, Scalar, Signal};
use cgra_tv_ir::term::{Op as Word, Term, Terms};

use super::{Executor, fast_math_flags};
use crate::ir::Op;

/// The fast-math flags that may change what one op gives.
const FLAGS: [&str; 6] = ["nnan", "ninf", "nsz", "arcp", "contract", "afn"];

fn combiner(name: &str, element: Scalar) -> Option<Combiner> {
    let extremum = |format, is_max, prefers_numbers| Combiner::Extremum { format, is_max, prefers_numbers };
    Some(match (name, element.format()) {
        ("addi" | "subi", None) => Combiner::Add,
        ("muli", None) => Combiner::Mul,
        ("andi", None) => Combiner::And,
        ("ori", None) => Combiner::Or,
        ("xori", None) => Combiner::Xor,
        ("minsi", None) => Combiner::Smin,
        ("maxsi", None) => Combiner::Smax,
        ("minui", None) => Combiner::Umin,
        ("maxui", None) => Combiner::Umax,
        ("addf" | "subf", Some(format)) => Combiner::Sum(format),
        ("mulf", Some(format)) => Combiner::Product(format),
        ("minimumf", Some(format)) => extremum(format, false, false),
        ("maximumf", Some(format)) => extremum(format, true, false),
        ("minnumf", Some(format)) => extremum(format, false, true),
        ("maxnumf", Some(format)) => extremum(format, true, true),
        _ => return None,
    })
}

/// The extremum of integers that a choice by `condition` between `arms` is, if it is one.
fn selection(t: &Terms, condition: Term, [then, otherwise]: [Term; 2]) -> Option<Combiner> {
    let node = t.node(condition);
    let [least, greatest] = match node.op {
        Word::Not => return selection(t, node.operands()[0], [otherwise, then]),
        Word::Slt => [Combiner::Smin, Combiner::Smax],
        Word::Ult => [Combiner::Umin, Combiner::Umax],
        _ => return None,
    };
    if node.operands() == [then, otherwise] {
        Some(least)
    } else {
        (node.operands() == [otherwise, then]).then_some(greatest)
    }
}

impl Executor<'_> {
    /// `name` is the one that `arith` has for the operation, and `element` is of its results.
    pub(super) fn note_combination(
        &mut self,
        op: &Op,
        name: &str,
        operands: &[Signal],
        element: Scalar,
        results: &[Signal],
    ) {
        let (t, width) = (self.t, element.width());
        // The order of a reduction decides which NaN it hands on.
        if self.machine.unrolls()
            || element.format().is_some_and(|format| self.can_see_payloads || format.nan().is_none())
        {
            return;
        }
        // A result that is older than an operand was folded, as `a + b - b` may be.
        if results.iter().any(|result| operands.iter().any(|operand| result.value <= operand.value)) {
            return;
        }
        let (combiner, operands) = match (name, operands) {
            ("select", &[condition, a, b]) => (selection(t, condition.value, [a.value, b.value]), [a, b]),
            ("subi", &[a, b]) => (combiner(name, element), [a, Signal { value: t.neg(b.value), ..b }]),
            ("subf", &[a, b]) => {
                (combiner(name, element), [a, Signal { value: t.xor(b.value, t.signed_min(width)), ..b }])
            }
            (_, &[a, b]) => (combiner(name, element), [a, b]),
            _ => return,
        };
        if let (Some(combiner), &[Signal { value, poison }]) = (combiner, results) {
            let has = |flag: &str| fast_math_flags(op).any(|own| own == flag || own == "fast");
            let flags = FLAGS.into_iter().fold(0, |bits, flag| bits << 1 | u8::from(has(flag)));
            self.finish.combinations.note(t, value, Combination { combiner, operands, poison, flags });
        }
    }
}
