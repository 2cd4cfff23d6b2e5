//! Assertions. One that fails stops the pipeline, so each must hold, or else be recorded.

use cgra_tv_ir::affine::Span;
use itertools::Itertools;

use super::{Binding, Translated, Translator};
use crate::halide::program::Role;
use crate::halide::syntax::{Expression, Form};

/// What Halide asks of the descriptor of a buffer. Ours are made to fit, and have no addresses that could be evaluated.
const OF_DESCRIPTORS: [&str; 6] = [
    "buffer_argument_is_null",
    "host_is_null",
    "unaligned_host_ptr",
    "bad_type",
    "bad_dimensions",
    "access_out_of_bounds",
];

impl<'a> Translator<'a> {
    pub(super) fn assertion(&mut self, condition: &'a Expression<'a>, error: &'a Expression<'a>) -> Translated<()> {
        let kind = error.token.trim_start_matches("halide_error_");
        let verdicts: Vec<Option<bool>> = match self.pure_binding(condition)? {
            Binding::Value(value) => value.lanes.into_iter().map(|lane| self.decide(lane)).try_collect()?,
            _ if OF_DESCRIPTORS.contains(&kind) => return Ok(()),
            _ => vec![None],
        };
        let subject = error.operands.first().filter(|own| own.form == Form::String).map_or("", |own| own.token);
        if verdicts.contains(&Some(false)) && self.guard.is_none() {
            return Err(self
                .invalid(condition.token, format!("the pipeline would stop with {}({subject})", error.token))
                .into());
        } else if verdicts.iter().all(|&holds| holds == Some(true)) {
            return Ok(());
        }
        match self.range(kind, condition, error).filter(|_| self.guard.is_none()) {
            Some((name, Span { low, high })) => {
                let accepted = self.accepted.entry(name).or_insert(Span { low, high });
                *accepted = Span { low: accepted.low.max(low), high: accepted.high.min(high) };
            }
            None => {
                self.may_be_undefined(condition.token, format!("the pipeline may stop with {}({subject})", error.token))
            }
        }
        Ok(())
    }

    /// A scalar parameter and a range, if `condition` holds exactly where the one lies in the other.
    fn range(
        &mut self,
        kind: &str,
        condition: &'a Expression<'a>,
        error: &'a Expression<'a>,
    ) -> Option<(&'a str, Span)> {
        let [subject, _, bound] = &error.operands[..] else { return None };
        let (name, bound) = (subject.token.trim_matches('"'), self.constant_value(bound)?);
        let all =
            self.memories.iter().find(|memory| memory.role == Role::Scalar && memory.name == name)?.element.span();
        let (inside, outside) = match kind.rsplit_once('_')?.0 {
            "param_too_small" => (Span { low: bound, ..all }, Span { high: bound - 1, ..all }),
            "param_too_large" => (Span { high: bound, ..all }, Span { low: bound + 1, ..all }),
            _ => return None,
        };
        let verdicts = [inside, outside].map(|values| {
            self.assumed_range = Some((name, values));
            (values.low <= values.high).then(|| self.constant_value(condition)).flatten()
        });
        self.assumed_range = None;
        (verdicts == [Some(1), Some(0)]).then_some((name, inside))
    }
}
