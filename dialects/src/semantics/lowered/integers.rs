//! LLVM's intrinsics on integers, lane by lane.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Signal, Value};
use cgra_tv_ir::term::{Op as Operator, Term, Terms};
use itertools::Itertools;

use crate::arith::unsupported;
use crate::ir::Op;
use crate::semantics::Executor;

/// Reversing more bits than this costs memory in the square of the width.
const MAX_REVERSED: u32 = 512;

pub const NAMES: [&str; 18] = [
    "sadd.with.overflow",
    "uadd.with.overflow",
    "ssub.with.overflow",
    "usub.with.overflow",
    "smul.with.overflow",
    "umul.with.overflow",
    "sadd.sat",
    "uadd.sat",
    "ssub.sat",
    "usub.sat",
    "sshl.sat",
    "ushl.sat",
    "fshl",
    "fshr",
    "bswap",
    "bitreverse",
    "scmp",
    "ucmp",
];

impl Executor<'_> {
    /// `name` is one of [`NAMES`].
    pub(super) fn integer_intrinsic(&mut self, name: &str, op: &Op, operands: &[Value]) -> Result<Value> {
        let (t, source) = (self.t, self.sort(op.operands.first().ok_or_else(|| unsupported(op))?, op)?);
        let has_flag = name.ends_with("overflow");
        let width = if has_flag { source.element.width() } else { self.result_sort(op)?.element.width() };
        if operands.iter().any(|operand| operand.lanes().len() != source.lanes()) {
            return Err(unsupported(op));
        }
        self.charge(op, source.lanes() * source.element.width() as usize / 8)?;
        let (mut lanes, mut flags) = (Vec::new(), Vec::new());
        for lane in 0..source.lanes() {
            let words = operands.iter().map(|operand| operand.lanes()[lane].value).collect_vec();
            let mut poison = t.any(operands.iter().map(|operand| operand.lanes()[lane].poison));
            if let ("sshl.sat" | "ushl.sat", &[_, distance]) = (name, &words[..]) {
                poison = t.or(poison, t.ult(t.number(width, (width - 1).into()), distance));
            }
            let (value, overflows) = applied(t, name, &words, width).ok_or_else(|| unsupported(op))?;
            lanes.push(Signal { value, poison });
            flags.push(Signal { value: overflows, poison });
        }
        let [lanes, flags] = [lanes, flags].map(|signals| Value::Data(signals.into()));
        Ok(if has_flag { Value::Aggregate([lanes, flags].into()) } else { lanes })
    }
}

/// The result of `width` bits, and whether it overflowed.
fn applied(t: &Terms, name: &str, words: &[Term], width: u32) -> Option<(Term, Term)> {
    let (is_signed, never) = (name.starts_with('s'), t.truth(false));
    let reversed = |word: Term, step: u32| {
        let parts = (0..width / step).map(|part| t.slice(word, part * step, step));
        parts.reduce(|high, low| t.concat(high, low)).filter(|_| width.is_multiple_of(step))
    };
    let value = match (name, words) {
        ("bswap", &[a]) if width <= 8 * MAX_REVERSED => reversed(a, 8)?,
        ("bitreverse", &[a]) if width <= MAX_REVERSED => reversed(a, 1)?,
        ("scmp" | "ucmp", &[a, b]) => {
            t.ite(t.less(is_signed, a, b), t.ones(width), t.zext(t.less(is_signed, b, a), width))
        }
        ("fshl" | "fshr", &[high, low, distance]) if width > 1 => {
            let all = t.number(width, width.into());
            let distance = t.binary(Operator::Urem, distance, all);
            let rest = t.sub(all, distance);
            // A shift by the whole width leaves nothing.
            let [left, right] = if name == "fshl" { [distance, rest] } else { [rest, distance] };
            t.or(t.shl(high, left), t.lshr(low, right))
        }
        ("fshl", &[high, _, _]) => high,
        ("fshr", &[_, low, _]) => low,
        (_, &[a, b]) => {
            let (operation, kind) = name.get(1..)?.split_once('.')?;
            let (wrapped, overflows) = checked(t, operation, is_signed, a, b)?;
            let limit = match (is_signed, operation) {
                (true, _) => t.ite(t.sign(a), t.signed_min(width), t.not(t.signed_min(width))),
                (false, "sub") => t.number(width, 0),
                (false, _) => t.ones(width),
            };
            return Some((if kind == "sat" { t.ite(overflows, limit, wrapped) } else { wrapped }, overflows));
        }
        _ => return None,
    };
    Some((value, never))
}

/// The wrapped result, and whether it is not the exact one.
fn checked(t: &Terms, operation: &str, is_signed: bool, a: Term, b: Term) -> Option<(Term, Term)> {
    let operator = match operation {
        "add" if !is_signed => return Some((t.add(a, b), t.ult(t.add(a, b), a))),
        "sub" if !is_signed => return Some((t.sub(a, b), t.ult(a, b))),
        "shl" => {
            let shifted = t.shl(a, b);
            return Some((shifted, t.ne(a, if is_signed { t.ashr(shifted, b) } else { t.lshr(shifted, b) })));
        }
        "add" => Operator::Add,
        "sub" => Operator::Sub,
        "mul" => Operator::Mul,
        _ => return None,
    };
    let (doubled, wrapped) = (|word| t.extend(is_signed, word, 2 * t.width(a)), t.binary(operator, a, b));
    Some((wrapped, t.ne(doubled(wrapped), t.binary(operator, doubled(a), doubled(b)))))
}
