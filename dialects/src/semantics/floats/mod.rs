//! Ops on floats. Signs, comparisons and extrema are terms over the bits. Arithmetic and conversions are functions that the
//! prover spells out on demand, and those of a library stay black boxes.

mod arithmetic;
mod conversion;
mod flags;
mod latitude;
mod order;

use std::cell::OnceCell;
use std::rc::Rc;

use cgra_tv_ir::float::{FastMath, Fields, Format, Rounding};
use cgra_tv_ir::program::{Scalar, Signal, View};
use cgra_tv_ir::term::{Term, Terms};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Choosing, Executor, OpenPoint};
use crate::arith::Operation;
use crate::ir::{Attribute, Op};
use order::Floats;

pub(crate) use flags::fast_math;
pub use flags::fast_math_flags;
pub(crate) use latitude::{Folding, Fusing, Latitude, Reciprocals, Rewrites, Site};

#[derive(Default)]
pub(super) struct State {
    /// All the flags that the function has.
    flags: OnceCell<FastMath>,
    /// The conversions that the later function has, each with whether it may show the bits of a NaN.
    later_conversions: OnceCell<FxHashMap<[Format; 2], bool>>,
    may_gain_rsqrt: OnceCell<bool>,
    /// By the address of an op of TOSA, whether a proof must leave its error open.
    pub open_errors: FxHashMap<*const Op, bool>,
    /// For the value and the poison of a result: its op's promises, and the poison that it would have without them.
    promised: FxHashMap<[Term; 2], (FastMath, Term)>,
    /// For a product or a narrowed float: its operands, and the flags of all the ops that gave it.
    origins: FxHashMap<Term, ([Term; 2], FastMath)>,
    /// How many words were frozen that may be poison.
    pub frozen: u64,
    /// The word that counts those of loops, where one iteration stands for all.
    pub frozen_in_loops: Option<Rc<View>>,
}

/// One operation of an op.
#[derive(Clone, Copy)]
struct Step<'a> {
    op: &'a Op,
    /// Of a function of floats, or of an op that needs none.
    name: &'a str,
    /// Of the float operands, and of a float result.
    formats: [Format; 2],
    width: u32,
    /// As they are written.
    flags: FastMath,
    /// Those of them whose room this run uses.
    room: FastMath,
}

pub(super) fn is_nan(t: &Terms, format: Format, value: Term) -> Term {
    Floats { t, format }.is_nan(value)
}

fn rounding(op: &Op) -> Option<Rounding> {
    match op.attribute("roundingmode") {
        None => Some(Rounding::NearestEven),
        Some(&Attribute::Integer(code)) => Rounding::ALL.get(usize::try_from(code).ok()?).copied(),
        Some(_) => None,
    }
}

impl Executor<'_> {
    /// `None` for an op that has no meaning here.
    pub(super) fn float(
        &mut self,
        op: &Op,
        operation: &Operation,
        operands: &[Signal],
        elements: [Scalar; 2],
    ) -> Option<Vec<Signal>> {
        let mut run = |name, operands: &[Signal]| {
            self.float_operation(
                op,
                &Operation { name, predicate: operation.predicate, ..Operation::default() },
                operands,
                elements,
            )
        };
        match (operation.name, operands) {
            ("sincos", _) => Some(vec![run("sin", operands)?, run("cos", operands)?]),
            ("clampf", &[value, low, high]) => {
                let clamps = self.takes_alternative(OpenPoint::Clamp, self.t.truth(true), op);
                let [first, second] = if clamps { [high, low] } else { [low, high] };
                let named = |name| Operation { name, ..Operation::default() };
                let least = self.float_operation(op, &named("minimumf"), &[value, first], elements)?;
                Some(vec![self.float_operation(op, &named("maximumf"), &[least, second], elements)?])
            }
            (name, _) => Some(vec![run(name, operands)?]),
        }
    }

    fn float_operation(
        &mut self,
        op: &Op,
        operation: &Operation,
        operands: &[Signal],
        [source, result]: [Scalar; 2],
    ) -> Option<Signal> {
        let (t, formats) = (self.t, [source.format().or(result.format())?, result.format().or(source.format())?]);
        let mut words = operands.iter().map(|operand| operand.value).collect_vec();
        let name = match operation.name {
            "subf" if formats[0].infinity().is_some() && self.choosing != Choosing::Fabric => {
                words[1] = arithmetic::negated(t, *words.get(1)?);
                "add"
            }
            "fmuladd" => "fma",
            name @ ("erf" | "cmpf" | "isinf" | "extf" | "truncf") => name,
            name => name.strip_suffix('f').unwrap_or(name),
        };
        let step = self.float_step(op, name, formats, result.width(), self.flags_of(op));
        self.note_zeros_that_matter(step, &words);
        if step.flags.has(FastMath::NSZ) || name == "cmpf" {
            words.iter_mut().for_each(|word| *word = flags::without_open_zero(t, *word));
        }
        let (value, is_invalid) = match name {
            "sitofp" | "uitofp" | "fptosi" | "fptoui" if self.choosing == Choosing::Fabric => {
                conversion::bit_by_bit(t, step, name, words[0])?
            }
            "fptosi" | "fptoui" => conversion::to_integer(t, step, name, words[0])?,
            _ => (self.float_value(step, operation.predicate, &words)?, t.truth(false)),
        };
        let floats = if source.format().is_none() { 0 } else { operands.len() - usize::from(name == "fpowi") };
        let signal = self.under_promises(step, operands, floats, value, result.format());
        Some(Signal { poison: t.or(signal.poison, is_invalid), ..signal })
    }

    fn float_value(&mut self, step: Step, predicate: Option<i64>, operands: &[Term]) -> Option<Term> {
        let (t, a, b) = (self.t, operands[0], operands[operands.len() - 1]);
        let (f, sign) = (Floats { t, format: step.formats[0] }, t.signed_min(step.width));
        let exact = match step.name {
            "cmpf" => return Some(f.compared(predicate?, a, b)),
            "isnan" => return Some(f.is_nan(a)),
            "isinf" => return Some(f.is_infinite(a)),
            "isfinite" => return Some(t.not(t.or(f.is_nan(a), f.is_infinite(a)))),
            "isnormal" => return Some(Fields::new(t, f.format)?.is_normal(a)),
            "is.fpclass" => {
                let classes = step.op.attribute("bit")?.bits()?;
                self.show_zeros(f.format, operands);
                return f.is_in_classes(classes, a);
            }
            "neg" if f.is_known() => t.xor(a, sign),
            "abs" if f.is_known() => t.and(a, t.not(sign)),
            "copysign" if f.is_known() && step.room.is_empty() => t.concat(t.sign(b), f.magnitude(a)),
            "maximum" | "minimum" | "maxnum" | "minnum" if f.is_known() => {
                let prefers_numbers = step.name.ends_with("num");
                let usual = f.extremum(step.name.starts_with("max"), prefers_numbers, a, b);
                let may_choose = t.truth(prefers_numbers && !step.room.has(FastMath::NSZ));
                let chosen = self.either_of(t.all([may_choose, f.both_zero(a, b), t.ne(a, b)]), usual, [a, b]);
                self.with_any_payload(step.formats[1], chosen)
            }
            name if self.choosing == Choosing::Fabric => return f.on_fabric(name, a, b),
            "extf" | "truncf" => return self.float_converted(step, a, rounding(step.op)?),
            "lround" | "llround" | "lrint" | "llrint" => return self.rounded_to_integer(step, a),
            _ => return self.float_arithmetic(step, operands),
        };
        self.with_either_zero(step, exact, [a, b])
    }
}
