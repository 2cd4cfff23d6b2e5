//! One verdict for every result that the float ops may choose. `semantics::Choosing` has the argument.

use cgra_tv_check::{Status, Verdict};
use cgra_tv_dialects::semantics::Choosing;
use cgra_tv_ir::error::Result;

use super::Pair;
use super::grants::lacks_only_noalias;
use super::unroll::OUT_OF_TIME;

const ONLY_AS_USUAL: &str = "the later function may choose the sign of a zero or the payload of a NaN, and the earlier one \
    is not shown to allow each choice";

impl Pair<'_> {
    fn choosing(&self, choosing: [Choosing; 2]) -> Result<Verdict> {
        if self.prover.timeout().is_zero() {
            return Ok(Verdict::unknown(OUT_OF_TIME.into()));
        }
        Self { choosing, ..self.clone() }.for_any_overlap()
    }

    pub(super) fn for_every_choice(&self) -> Result<Verdict> {
        let open = self.choosing([Choosing::Open; 2])?;
        if open.is_proved() || !self.has_choices.get() {
            return Ok(open);
        }
        let usual = self.choosing([Choosing::Usual; 2])?;
        if usual.is_refuted() {
            return Ok(usual);
        } else if open.status() == Status::Bounded || lacks_only_noalias(&open) {
            return Ok(open);
        }
        for earlier in [Choosing::Usual, Choosing::Commuted, Choosing::Second, Choosing::First] {
            let fixed = self.only_to_prove().choosing([earlier, Choosing::Open])?;
            if fixed.is_proved() || lacks_only_noalias(&fixed) {
                return Ok(fixed);
            }
        }
        let holds_as_usual = usual.status() != Status::Unknown || lacks_only_noalias(&usual);
        Ok(if holds_as_usual { Verdict::unknown(ONLY_AS_USUAL.into()) } else { usual })
    }
}
