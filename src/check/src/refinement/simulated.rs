//! Puts a pair of functions to the checker of [`crate::simulation`].

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::Side::{self, Earlier, Later};
use cgra_tv_ir::program::automaton::Automaton;
use cgra_tv_ir::program::{Interface, UnrollLimits};
use cgra_tv_ir::term::Terms;
use cgra_tv_solve::Engine;

use super::runs::Runs;
use super::vacuity::{always_poison, never_returns};
use super::{NO_EFFECT, Pair};
use crate::Verdict;
use crate::simulation::{Product, Simulated};

/// Runs of so many ops are quicker to unroll.
const SHORT_STEPS: usize = 5000;

/// The callers that a proof is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Buffers {
    Apart,
    Anywhere,
}

impl Pair<'_> {
    pub(super) fn automaton(&self, side: Side, t: &Terms, interface: &Interface) -> Result<Automaton> {
        let automaton = self.functions.automaton(side, t, interface, self.query.prover.deadline())?;
        self.require_kept_promises(side, &automaton.finish).map(|()| automaton)
    }

    /// Whether a few steps cover every run.
    pub(super) fn is_short(&self) -> bool {
        let t = &Terms::default();
        let limits = UnrollLimits { bound: 0, max_steps: SHORT_STEPS, deadline: self.query.prover.deadline() };
        self.interface(t)
            .is_ok_and(|own| Runs::new(self, t, &own, limits).is_ok_and(|runs| runs.exceeds == t.truth(false)))
    }

    /// A proof for the first of `callers` that has one, or the *unknown* of one that would be vacuous. An error says why there is
    /// none. Each may take half of the time that is left.
    pub(super) fn by_simulation(&self, callers: &[Buffers]) -> Result<(Verdict, Buffers)> {
        let unproved = |reason: String| Error::unmodelled(&Place::default(), reason);
        let t = &Terms::default();
        let interface = &self.interface(t)?;
        let sides = [self.automaton(Earlier, t, interface)?, self.automaton(Later, t, interface)?];
        let (waived, mut reason) = (self.waived_arguments(t, interface), "they have no loops".to_string());
        let applies = self.query.prover.engine() == Engine::Auto && sides.iter().any(Automaton::has_loops);
        for &buffers in callers.iter().filter(|_| applies) {
            let prover = &self.clone().with_share_of_time(2).query.prover;
            let product = &Product::new(t, interface, &sides, waived.when, buffers == Buffers::Anywhere, prover)?;
            match self.query.witness.simulation(product, prover) {
                Ok(witness) => {
                    let mut verdict = self.concluded(&sides[Earlier], product.prove(&witness, &self.query.prover)?);
                    verdict.remarks_mut().waivers = waived.formulas;
                    return Ok((verdict, buffers));
                }
                Err(failure) => reason = failure,
            }
            if !product.has_interference() {
                break;
            }
        }
        Err(unproved(reason))
    }

    fn concluded(&self, earlier: &Automaton, simulated: Simulated) -> Verdict {
        if simulated.never_returns {
            return never_returns(&earlier.finish.place);
        } else if simulated.computes_nothing {
            return always_poison(&earlier.finish.place);
        }
        let is_idle = earlier.finish.words.is_empty() && earlier.written().next().is_none();
        self.unless_vacuous_when_short(Verdict::from(simulated.proved).with_notes(is_idle.then(|| NO_EFFECT.into())))
    }
}
