//! One verdict for every result that the float ops may choose. `semantics::Choosing` has the argument.

use cgra_tv_core::error::Result;
use cgra_tv_core::report::{Check, Verdict};
use cgra_tv_dialects::semantics::Choosing;

use super::Pair;
use super::grants::lacks_only_noalias;
use super::unroll::OUT_OF_TIME;

const ONLY_AS_USUAL: &str = "the later function may choose the sign of a zero or the payload of a NaN, and the earlier one \
    is not shown to allow each choice";

impl Pair<'_> {
    fn choosing(&self, choosing: [Choosing; 2]) -> Result<Check> {
        if self.prover.timeout().is_zero() {
            return Ok(Check::unknown(OUT_OF_TIME.into()));
        }
        Self { choosing, ..self.clone() }.for_any_overlap()
    }

    pub(super) fn for_every_choice(&self) -> Result<Check> {
        let open = self.choosing([Choosing::Open; 2])?;
        if open.verdict == Verdict::Proved || !self.has_choices.get() {
            return Ok(open);
        }
        let usual = self.choosing([Choosing::Usual; 2])?;
        if usual.verdict == Verdict::Refuted {
            return Ok(usual);
        } else if open.verdict == Verdict::Bounded || lacks_only_noalias(&open) {
            return Ok(open);
        }
        for earlier in [Choosing::Usual, Choosing::Commuted, Choosing::Second, Choosing::First] {
            let fixed = self.only_to_prove().choosing([earlier, Choosing::Open])?;
            if fixed.verdict == Verdict::Proved || lacks_only_noalias(&fixed) {
                return Ok(fixed);
            }
        }
        let holds_as_usual = usual.verdict != Verdict::Unknown || lacks_only_noalias(&usual);
        Ok(if holds_as_usual { Check::unknown(ONLY_AS_USUAL.into()) } else { usual })
    }
}
