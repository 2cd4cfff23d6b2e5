//! Conversions between floats, and from floats to integers.

use cgra_tv_ir::float::{Depth, Fields, Format, Function, Rounding};
use cgra_tv_ir::program::Side;
use cgra_tv_ir::term::{Term, Terms};

use super::{Folding, Step};
use crate::ir::Op;
use crate::semantics::{Choosing, Executor, choices};

/// `fptosi` or `fptoui` of `value`, and the bit that is 1 where the result does not hold it.
pub(super) fn to_integer(t: &Terms, step: Step, name: &str, value: Term) -> Option<(Term, Term)> {
    let fits =
        t.float_function(&name.replace("fpto", "fits"), step.formats, 1, &[value, t.number(32, step.width.into())])?;
    Some((t.float_function(name, step.formats, step.width, &[value])?, t.not(fits)))
}

/// A conversion between an integer and a bfloat16 as logic, since the fabric has no unit for it, and the bit that is 1
/// where the result does not hold the value.
pub(super) fn bit_by_bit(t: &Terms, step: Step, name: &str, value: Term) -> Option<(Term, Term)> {
    let spelt_out = |name: &str, width: u32, operands: &[Term]| {
        Function::named(t, name, step.formats, width, operands)?.definition(
            t,
            width,
            operands,
            Depth::Conversions,
            true,
        )
    };
    let converted = spelt_out(name, step.width, &[value]).filter(|_| step.formats[0].name() == "bf16")?;
    let Some(sign) = name.strip_prefix("fpto") else { return Some((converted, t.truth(false))) };
    let fits = spelt_out(&format!("fits{sign}"), 1, &[value, t.number(32, step.width.into())])?;
    Some((converted, t.not(fits)))
}

/// The formats of an op that makes one float of a float of another.
fn converts(op: &Op) -> Option<[Format; 2]> {
    let ([operand], [result]) = (&op.operands[..], &op.results[..]) else { return None };
    let [from, to] = [operand, result].map(|value| value.value_type.sort(op.place()).ok()?.element.format());
    Some([from?, to?]).filter(|_| from != to)
}

/// The bit that is 1 where `value` is no number within the range of `to`. `None` if a format is not known bit by bit.
fn is_out_of_range(t: &Terms, [from, to]: [Format; 2], value: Term) -> Option<Term> {
    let (fields, wide) =
        (Fields::new(t, Format::F64)?, t.float_function("convert", [from, Format::F64], 64, &[value])?);
    Some(t.ult(t.number(63, to.greatest()?.to_bits()), fields.magnitude(wide)))
}

impl Executor<'_> {
    pub(super) fn float_converted(&mut self, step: Step, operand: Term, rounding: Rounding) -> Option<Term> {
        let (t, [from, to]) = (self.t, step.formats);
        if let Some(source) = self.round_trip(step, operand).filter(|_| self.may_fold(Folding::Some)) {
            return Some(source);
        }
        let function = Function::named(t, "convert", step.formats, step.width, &[operand])?.with_rounding(rounding);
        let mut value = self.function_applied(step, function, &[operand], false)?;
        self.note_origin(step, value, [operand; 2]);
        // Without infinities, some targets saturate and others give a NaN.
        if to.infinity().is_none() && function.is_computed() {
            let key = [t.number(64, to.greatest()?.to_bits()), operand];
            value = self.any_word(is_out_of_range(t, [from, to], operand)?, value, key);
        } else if !t.is_constant(operand) && self.leaves_payload_open(step.formats) {
            self.finish.has_choices = true;
            value = self.with_payload_of(to, value, operand);
        }
        Some(value)
    }

    /// The float that `operand` was converted from, if `step` may give it back: it was widened, or both ops have `contract`.
    fn round_trip(&self, step: Step, operand: Term) -> Option<Term> {
        let ([from, to], inner) = (step.formats, self.t.function_of(operand)?);
        let was_widened = from == Format::F64 || from == Format::F32 && to.infinity().is_some() && to.width() < 32;
        let is_undone = inner.name() == "convert" && inner.formats() == [to, from] && to.infinity().is_some();
        let is_allowed = was_widened && step.name == "truncf" || self.contractible(step, "convert", operand).is_some();
        (is_undone && is_allowed && !step.flags.is_empty()).then(|| self.t.node(operand).operands()[0])
    }

    /// A conversion as a function gives one NaN. The later side must allow for any, where that can be seen. The earlier one
    /// follows suit only if the later has such a conversion, and not just its expansion into bits.
    fn leaves_payload_open(&self, formats: [Format; 2]) -> bool {
        let conversions = self.floats.later_conversions.get_or_init(|| {
            let ops = || self.pair[Side::Later].all_ops();
            let shows_bits = ops().any(choices::shows_bits);
            ops()
                .filter(|op| !choices::shows_bits(op))
                .filter_map(converts)
                .map(|formats| (formats, shows_bits))
                .collect()
        });
        match self.side() {
            _ if self.choosing != Choosing::Open => false,
            Side::Later => self.can_see_payloads,
            Side::Earlier => conversions.get(&formats).is_some_and(|&shows_bits| shows_bits || self.can_see_payloads),
        }
    }

    /// `lround` and `lrint`, whose result is unspecified where it does not fit.
    pub(super) fn rounded_to_integer(&mut self, step: Step, operand: Term) -> Option<Term> {
        let (t, name) = (self.t, if step.name.ends_with("round") { "round" } else { "roundeven" });
        let whole = t.float_function(name, step.formats, t.width(operand), &[operand])?;
        let (value, is_too_large) = to_integer(t, step, "fptosi", whole)?;
        Some(self.any_word(is_too_large, value, [t.number(2, step.name.len() as u64), operand]))
    }
}
