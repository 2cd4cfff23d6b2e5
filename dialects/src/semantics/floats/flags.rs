//! What fast-math flags do to one op: `nnan` and `ninf` make poison, and `nsz` leaves the sign of a zero open.
//!
//! A run that is to give a counterexample has IEEE 754's results. It marks those that a flag leaves open, so that no
//! difference within that room counts.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::float::{FastMath, Fields, Format, Function};
use cgra_tv_ir::program::{Signal, Value};
use cgra_tv_ir::term::{BlackBox, Op as Word, Term, Terms, Uninterpreted};

use super::order::Floats;
use super::{Site, Step};
use crate::arith::{flags, unsupported_form};
use crate::ir::Op;
use crate::semantics::{Choosing, Executor};

pub fn fast_math_flags(op: &Op) -> impl Iterator<Item = &str> {
    flags(op, "fastmath").chain(flags(op, "fastmathFlags"))
}

/// A multiply-add may be taken apart if it is `fmuladd`, or has `reassoc`.
pub fn fast_math(op: &Op) -> FastMath {
    let written: FastMath = fast_math_flags(op).filter_map(FastMath::named).collect();
    let may_split = op.name.ends_with(".fmuladd") || written.has(FastMath::REASSOC) && op.name.ends_with(".fma");
    if may_split { written | FastMath::UNFUSED } else { written }
}

/// The flags that leave an operation room.
fn relevant(name: &str) -> FastMath {
    match name {
        "cmpf" | "isnan" | "isinf" | "isfinite" | "isnormal" | "is.fpclass" => FastMath::NONE,
        "neg" | "abs" | "copysign" | "maximum" | "minimum" | "maxnum" | "minnum" | "select" | "call" => FastMath::NSZ,
        "floor" | "ceil" | "trunc" | "round" | "roundeven" => FastMath::NSZ,
        "extf" | "truncf" => FastMath::NSZ | FastMath::CONTRACT,
        "fma" => FastMath::ROOM,
        _ => FastMath::ROOM - FastMath::UNFUSED,
    }
}

fn has_zero_magnitude(t: &Terms, value: Term) -> Term {
    t.equals(t.slice(value, 0, t.width(value) - 1), 0)
}

/// `value` as it was before the sign of its zero was left open.
pub(super) fn without_open_zero(t: &Terms, value: Term) -> Term {
    let usual_of_zero = |zero: Term| {
        let sign = t.node(*t.node(zero).operands().first().filter(|_| t.op(zero) == Word::Concat)?);
        (sign.op == Word::Apply(BlackBox::Uninterpreted(Uninterpreted::ZeroSign))).then(|| sign.operands()[0])
    };
    let node = t.node(value);
    let (zero, where_it_is) =
        if node.op == Word::Ite { (node.operands()[1], node.operands()[0]) } else { (value, t.truth(true)) };
    let is_meant = |&usual: &Term| {
        t.width(usual) == node.width
            && has_zero_magnitude(t, usual) == where_it_is
            && (node.op != Word::Ite || node.operands()[2] == usual)
    };
    usual_of_zero(zero).filter(is_meant).unwrap_or(value)
}

/// The bit that is 1 where `value` breaks one of `promises`.
fn breaks(t: &Terms, promises: FastMath, format: Format, value: Term) -> Term {
    let (f, value) = (Floats { t, format }, without_open_zero(t, value));
    match (promises.has(FastMath::NNAN), promises.has(FastMath::NINF), Fields::new(t, format)) {
        (true, true, Some(fields)) => fields.is_special(value),
        (true, true, None) => t.or(f.is_nan(value), f.is_infinite(value)),
        (true, false, _) => f.is_nan(value),
        (false, true, _) => f.is_infinite(value),
        (false, false, _) => t.truth(false),
    }
}

impl Executor<'_> {
    /// A circuit computes as IEEE 754 does, which every flag allows.
    pub(super) fn flags_of(&self, op: &Op) -> FastMath {
        if self.choosing == Choosing::Fabric { FastMath::NONE } else { fast_math(op) }
    }

    pub(super) fn flags_of_function(&self) -> FastMath {
        *self.floats.flags.get_or_init(|| self.pair[self.side()].all_ops().map(fast_math).collect())
    }

    /// Whether this run has real values.
    pub(super) fn is_usual(&self) -> bool {
        self.choosing == Choosing::Usual && self.reading.latitude().is_none()
    }

    pub(super) fn float_step<'a>(
        &mut self,
        op: &'a Op,
        name: &'a str,
        formats: [Format; 2],
        width: u32,
        flags: FastMath,
    ) -> Step<'a> {
        let (own, side, number) =
            (flags & relevant(name), self.side(), op.results.first().map_or(0, |result| result.number));
        self.reading.note_site(side, || Site { kind: name.into(), number, room: own });
        let room = self.reading.latitude().map_or(own, |latitude| latitude.room(side, name, number, own));
        self.finish.has_choices |= !(own | room).is_empty();
        Step { op, name, formats, width, flags, room }
    }

    /// `value` with its poison. The first `floats` operands are floats, and so is the result if it has a format.
    pub(super) fn under_promises(
        &mut self,
        step: Step,
        operands: &[Signal],
        floats: usize,
        value: Term,
        result: Option<Format>,
    ) -> Signal {
        let (t, promises) = (self.t, step.flags & FastMath::PROMISES);
        if promises.is_empty() {
            return Signal { value, poison: t.any(operands.iter().map(|operand| operand.poison)) };
        }
        // These hand on a NaN, and make an infinity or a NaN of an infinity. So the test of the result covers the operands'
        // own, and the poison of a sum does not depend on its grouping.
        let hands_on = promises.has(FastMath::NNAN)
            && ["add", "mul", "fma"].contains(&step.name)
            && step.formats[0].infinity().is_some();
        let of_operand =
            |(position, operand): (usize, &Signal)| match self.floats.promised.get(&[operand.value, operand.poison]) {
                Some(&(inner, rest)) if hands_on && promises.has(inner) => rest,
                _ if hands_on || position >= floats => operand.poison,
                _ => t.or(operand.poison, breaks(t, promises, step.formats[0], operand.value)),
            };
        let rest = t.any(operands.iter().enumerate().map(of_operand));
        let Some(format) = result else { return Signal { value, poison: rest } };
        let poison = t.or(rest, breaks(t, promises, format, value));
        self.floats.promised.insert([value, poison], (promises, rest));
        Signal { value, poison }
    }

    /// `value`, which IEEE 754 makes of `operands`, with the zero that `nsz` lets the op give in its place.
    pub(super) fn with_either_zero(&mut self, step: Step, value: Term, [a, b]: [Term; 2]) -> Option<Term> {
        let (t, format, is_open) = (self.t, step.formats[1], step.room.has(FastMath::NSZ));
        let is_open_already = |function: Function| function.room().has(FastMath::NSZ);
        if !is_open && !step.flags.has(FastMath::NSZ) || t.function_of(value).is_some_and(is_open_already) {
            return Some(value);
        }
        let same = Function::named(t, "same", [format; 2], step.width, &[value])?;
        if format.infinity().is_none() {
            return Some(if is_open { same.with_room(FastMath::NSZ).of(t, step.width, &[value]) } else { value });
        }
        let is_zero = has_zero_magnitude(t, value);
        let like = |operand: Term| match t.width(operand) == step.width {
            true => t.ite(t.and(is_zero, has_zero_magnitude(t, operand)), operand, value),
            false => value,
        };
        Some(match self.choosing {
            _ if is_zero == t.truth(false) => value,
            _ if self.is_usual() => t.unfolded(same.marked(FastMath::NSZ), step.width, &[value]),
            Choosing::First => like(a),
            Choosing::Second => like(b),
            Choosing::Open | Choosing::Commuted if is_open => {
                let [low, high] = if t.width(a) == t.width(b) && a != b {
                    [Word::Umin, Word::Umax].map(|op| t.binary(op, a, b))
                } else {
                    [a, b]
                };
                let sign = t.uninterpreted(Uninterpreted::ZeroSign, 1, &[value, low, high]);
                t.ite(is_zero, t.concat(sign, t.number(step.width - 1, 0)), value)
            }
            _ => value,
        })
    }

    /// Where an operation may make more of the sign of a zero than another zero.
    pub(super) fn note_zeros_that_matter(&mut self, step: Step, operands: &[Term]) {
        let matter = match step.name {
            "div" | "copysign" => &operands[1..],
            "pow" | "fpowi" | "rsqrt" => &operands[..1],
            "atan2" => operands,
            _ => return,
        };
        self.note_open_zeros(step.formats[0], matter, step.flags.has(FastMath::NSZ));
    }

    /// The signs of `values` are about to be seen, even of zeros.
    pub(in crate::semantics) fn show_zeros(&mut self, format: Format, values: &[Term]) {
        self.note_open_zeros(format, values, false);
    }

    /// Any zero may come from an op with `nsz`, unless it is an input.
    fn note_open_zeros(&mut self, format: Format, values: &[Term], even_of_inputs: bool) {
        let t = self.t;
        if self.is_usual() && self.flags_of_function().has(FastMath::NSZ) && format.infinity().is_some() {
            let is_given = |value: Term| t.is_constant(value) || t.is_variable(value) && self.machine.unrolls();
            let open = values.iter().filter(|&&value| even_of_inputs || !is_given(value));
            self.note_choice(t.any(open.map(|&value| has_zero_magnitude(t, value))));
        }
    }

    /// What a select or a call with flags makes of the float that it hands on.
    pub(in crate::semantics) fn passed_under_flags(
        &mut self,
        op: &Op,
        name: &str,
        format: Format,
        signal: Signal,
    ) -> Option<Signal> {
        let step = self.float_step(op, name, [format; 2], format.width(), self.flags_of(op));
        let usual = if step.flags.has(FastMath::NSZ) { without_open_zero(self.t, signal.value) } else { signal.value };
        let value = self.with_either_zero(step, usual, [usual; 2])?;
        Some(self.under_promises(step, &[signal], 0, value, Some(format)))
    }

    /// The flags of a call are about its float arguments and its float result, and not about the ops of the callee.
    pub(in crate::semantics) fn apply_flags_of_call(
        &mut self,
        op: &Op,
        operands: &[Value],
        results: &mut [Value],
    ) -> Result<()> {
        if op.name != "llvm.call" || self.flags_of(op).is_empty() {
            return Ok(());
        }
        let (t, promises) = (self.t, self.flags_of(op) & FastMath::PROMISES);
        let mut is_broken = t.truth(false);
        for (operand, value) in op.operands.iter().zip(operands).filter(|(_, value)| !value.lanes().is_empty()) {
            if let Some(format) = self.sort(operand, op)?.element.format() {
                is_broken =
                    t.or(is_broken, t.any(value.lanes().iter().map(|lane| breaks(t, promises, format, lane.value))));
            }
        }
        let refusal = || unsupported_form(op, "with fast-math flags, unless it returns a float");
        let [Value::Data(lanes)] = results else { return Err(refusal()) };
        let format = self.result_sort(op)?.element.format().ok_or_else(refusal)?;
        let flagged = |lane: &Signal| {
            self.passed_under_flags(op, "call", format, Signal { poison: t.or(lane.poison, is_broken), ..*lane })
        };
        let flagged: Option<_> = lanes.iter().map(flagged).collect();
        *lanes = flagged.ok_or_else(refusal)?;
        Ok(())
    }
}
