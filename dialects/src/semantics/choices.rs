//! Results that a float op may choose: the sign that `maxnumf` gives to two zeros, and the payload of a NaN.
//!
//! A proof must hold for every choice of the later program, and for one choice of the earlier. So the later one is run
//! with its choices left open, as uninterpreted functions of the operands. The earlier one is run with the same functions,
//! and if that fails, with each fixed strategy. A counterexample needs real values: both then choose as usual, and it
//! counts only where the earlier one is deterministic.

use cgra_tv_ir::float::Format;
use cgra_tv_ir::program::{Scalar, Signal};
use cgra_tv_ir::term::{Term, Uninterpreted};

use super::Executor;
use super::floats::is_nan;
use crate::ir::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choosing {
    Open,
    /// As `Open` does for the operands in the other order.
    Commuted,
    /// With -0 below +0, and NaNs handed on as they came.
    Usual,
    First,
    Second,
    /// As the fabric does: like `Usual`, but an extremum gives the canonical NaN, and arithmetic is that of its units.
    Fabric,
}

/// Whether `op` may choose the sign of a zero or the payload of a NaN, or casts one to bits. A circuit makes only one choice.
pub fn may_choose(op: &Op) -> bool {
    ["numf", "mumf", "bitcast"].iter().any(|ending| op.name.ends_with(ending))
}

/// Whether `op` may have other results than the one that a circuit gives it.
pub fn is_inexact(op: &Op) -> bool {
    may_choose(op) || op.name.starts_with("math.")
}

/// Whether `op` lets more of a NaN be seen than that it is one.
pub(super) fn shows_bits(op: &Op) -> bool {
    op.name.ends_with("bitcast") || op.name.ends_with("copysign")
}

impl Executor<'_> {
    /// `usual`, but where `when` holds, either of `allowed`.
    pub(super) fn either_of(&mut self, when: Term, usual: Term, allowed: [Term; 2]) -> Term {
        let t = self.t;
        if t.as_number(when) == Some(0) {
            return usual;
        }
        self.finish.has_choices = true;
        self.finish.nondeterministic = t.or(self.finish.nondeterministic, t.and(self.guard.holds, when));
        let open = |[first, second]: [Term; 2]| {
            t.ite(t.uninterpreted(Uninterpreted::Choice, 1, &[first, second, usual]), first, second)
        };
        // Upstream moves a constant to the right.
        let [first, second] = if t.is_constant(allowed[0]) { [allowed[1], allowed[0]] } else { allowed };
        let chosen = match self.choosing {
            Choosing::Open => open([first, second]),
            Choosing::Commuted => open([second, first]),
            Choosing::Usual | Choosing::Fabric => return usual,
            Choosing::First => allowed[0],
            Choosing::Second => allowed[1],
        };
        t.ite(when, chosen, usual)
    }

    /// For a result that is no uninterpreted function already: a folded constant, or an operand that was handed on.
    pub(super) fn with_any_payload(&mut self, format: Format, value: Term) -> Term {
        let t = self.t;
        if self.choosing == Choosing::Fabric {
            return Scalar::Float(format).with_one_nan(t, value);
        }
        let Some(nan) = format.nan().filter(|_| self.can_see_payloads) else { return value };
        let other = t.or(t.uninterpreted(Uninterpreted::Payload, format.width(), &[value]), t.number_like(value, nan));
        let is_nan = is_nan(t, format, value);
        self.finish.has_choices |= t.as_number(is_nan) != Some(0);
        self.finish.nondeterministic = t.or(self.finish.nondeterministic, t.and(self.guard.holds, is_nan));
        if self.choosing == Choosing::Open { t.ite(is_nan, other, value) } else { value }
    }

    /// The bits of `lanes` are about to be seen. Only an input's payload is certain.
    pub(super) fn show_payloads(&mut self, format: Format, lanes: &[Signal]) {
        let t = self.t;
        let computed = lanes.iter().filter(|lane| !t.is_variable(lane.value));
        let has_nan = t.any(computed.map(|lane| is_nan(t, format, lane.value)));
        self.finish.nondeterministic = t.or(self.finish.nondeterministic, t.and(self.guard.holds, has_nan));
    }
}
