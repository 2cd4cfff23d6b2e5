//! Results that an op may choose: the sign that `maxnumf` gives to two zeros, the payload of a NaN, and what `freeze` makes
//! of poison.
//!
//! A proof must hold for every choice of the later program, and for one choice of the earlier. So the later one is run
//! with its choices left open, as uninterpreted functions of the operands. The earlier one is run with the same functions,
//! and if that fails, with each fixed strategy. A counterexample needs real values: both then choose as usual, and it
//! counts only where the earlier one is deterministic.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::float::Format;
use cgra_tv_ir::program::{Interface, Scalar, Signal, defined};
use cgra_tv_ir::term::{Term, Uninterpreted};

use super::floats::is_nan;
use super::{Executor, Library, interface};
use crate::arith::unsupported;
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

/// Whether `function` surely cannot tell one NaN from another. Through a pointer, it may read a float as anything.
pub(crate) fn hides_payloads(function: &Op, interface: &Interface, library: &Library) -> bool {
    let may_pun = |op: &Op| ["llvm.load", "llvm.store", "llvm.call", "memref.view"].contains(&&*op.name);
    !interface::may_pun_floats(interface)
        && !function.all_ops().any(|op| shows_bits(op) || may_pun(op) || library.knows(op))
}

impl Executor<'_> {
    /// Where `when` holds, the function may also do something else than this run says.
    pub(super) fn note_choice(&mut self, when: Term) {
        self.finish.nondeterministic = self.t.or(self.finish.nondeterministic, self.t.and(self.guard.holds, when));
    }

    /// `usual`, but where `when` holds, any word. The choice is the same for the same `key`.
    pub(super) fn any_word(&mut self, when: Term, usual: Term, key: [Term; 2]) -> Term {
        let t = self.t;
        if t.as_number(when) == Some(0) {
            return usual;
        }
        self.finish.has_choices = true;
        self.note_choice(when);
        let chosen = match self.choosing {
            Choosing::Open | Choosing::Commuted => t.uninterpreted(Uninterpreted::Arbitrary, t.width(usual), &key),
            Choosing::First => t.number_like(usual, 0),
            Choosing::Usual | Choosing::Second | Choosing::Fabric => usual,
        };
        t.ite(when, chosen, usual)
    }

    /// Where one iteration stands for all, a word of memory counts the times that a loop has frozen a word.
    pub(super) fn begin_freezing(&mut self, function: &Op) -> Result<()> {
        if !self.machine.unrolls() && self.library.with_meanings(function).any(|op| op.name == "llvm.freeze") {
            let count = self.draft(function, Scalar::Integer(64), &[])?;
            self.store_word(function, &count, defined(self.t, self.t.number(64, 0)))?;
            self.floats.frozen_in_loops = Some(count.into());
        }
        Ok(())
    }

    /// Each time that it runs, `freeze` chooses anew, so no two times have one key.
    pub(super) fn frozen(&mut self, op: &Op, signal: Signal) -> Result<Signal> {
        let t = self.t;
        if signal.poison == t.truth(false) {
            return Ok(signal);
        }
        let key = if self.machine.outermost_loop().is_some() {
            let count = self.floats.frozen_in_loops.clone().ok_or_else(|| unsupported(op))?;
            let so_far = self.load_word(op, &count)?.value;
            self.store_word(op, &count, defined(t, t.add(so_far, t.number(64, 1))))?;
            [t.number(48, 0), so_far]
        } else {
            self.floats.frozen += 1;
            [t.number(32, self.floats.frozen), t.truth(false)]
        };
        Ok(defined(t, self.any_word(signal.poison, signal.value, key)))
    }

    /// `usual`, but where `when` holds, either of `allowed`.
    pub(super) fn either_of(&mut self, when: Term, usual: Term, allowed: [Term; 2]) -> Term {
        let t = self.t;
        if t.as_number(when) == Some(0) {
            return usual;
        }
        self.finish.has_choices = true;
        self.note_choice(when);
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
        if !self.can_see_payloads || format.nan().is_none() {
            return value;
        }
        let is_nan = is_nan(t, format, value);
        self.finish.has_choices |= t.as_number(is_nan) != Some(0);
        self.note_choice(is_nan);
        if self.choosing == Choosing::Open { self.with_payload_of(format, value, value) } else { value }
    }

    /// `value`, but in place of a NaN one that depends on `source` in a way that is not known.
    pub(super) fn with_payload_of(&self, format: Format, value: Term, source: Term) -> Term {
        let t = self.t;
        let Some(nan) = format.nan() else { return value };
        let other = t.or(t.uninterpreted(Uninterpreted::Payload, format.width(), &[source]), t.number_like(value, nan));
        t.ite(is_nan(t, format, value), other, value)
    }

    /// The bits of `lanes` are about to be seen. Only an input's payload is certain, and the sign of its zero.
    pub(super) fn show_payloads(&mut self, format: Format, lanes: &[Signal]) {
        let (t, values) = (self.t, lanes.iter().map(|lane| lane.value).collect::<Vec<_>>());
        let computed = values.iter().filter(|&&value| !t.is_variable(value));
        self.note_choice(t.any(computed.map(|&value| is_nan(t, format, value))));
        self.show_zeros(format, &values);
    }
}
