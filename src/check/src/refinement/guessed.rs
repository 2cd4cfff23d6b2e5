//! Refutes on a guessed input, without a solver. That is cheap enough to come before the slower attempts at a proof.
//!
//! It also finds what the prover does not, where integers in memory steer the way to floats, or where addresses are products. The
//! integers must then be small and the floats must not be. The prover's own simulation draws all words alike, and its solver does
//! not know what floats compute.

use cgra_tv_ir::program::{Choice, Side, UnrollLimits};
use cgra_tv_ir::term::{Assignment, Bits, Evaluator, Term, Terms, Value};
use cgra_tv_solve::{Claim, any_violation, beyond_rounding, is_library_result};
use itertools::Itertools;

use super::Pair;
use super::runs::Runs;
use crate::Verdict;

const BOUND: usize = 3;
const MAX_STEPS: usize = 20_000;
/// For a guess that delays a proof.
const FEW_STEPS: usize = 3000;

/// Room for every small subscript behind a pointer. The sizes of memrefs are guessed, since they bound loops.
fn roomy((position, choice): (u64, &Choice)) -> Option<u64> {
    match choice.name.split_once('(')?.0 {
        "before" | "offset" => Some(0),
        "after" | "extent" => Some(64),
        "address" => Some((position + 1) << 48),
        _ => None,
    }
}

impl Pair<'_> {
    /// A guess, if memory holds both integers and floats.
    pub(super) fn refuted_through_integers(&self) -> Option<Verdict> {
        let free = self.interface(&Terms::default()).ok()?;
        let are_floats = || free.memrefs().map(|(_, view)| view.buffer.element.format().is_some());
        (!are_floats().all_equal()).then(|| self.refuted_by_guess())?
    }

    pub(super) fn refuted_by_guess(&self) -> Option<Verdict> {
        self.guess(MAX_STEPS)
    }

    /// A guess that costs a proof little. It leaves out functions in which a race may excuse a difference.
    pub(super) fn refuted_at_a_glance(&self) -> Option<Verdict> {
        (!self.functions.has_parallel_loop(Side::Earlier)).then(|| self.guess(FEW_STEPS))?
    }

    fn guess(&self, max_steps: usize) -> Option<Verdict> {
        let t = &Terms::default();
        let free = self.can_refute().then(|| self.interface(t))?.ok().filter(|free| !free.has_effects())?;
        let (layout, prover) =
            ((0..).zip(&free.choices).map(roomy).collect_vec(), self.clone().with_share_of_time(8).query.prover);
        let interface = &self.functions.interface(t, self.query.caller, &|choice| *layout.get(choice)?).ok()?;
        let limits = UnrollLimits { bound: BOUND, max_steps, deadline: prover.deadline() };
        // The runs may be the first to meet an op that leaves its result open.
        let runs = Runs::new(self, t, interface, limits).ok().filter(|_| self.can_refute())?;
        let mut question = runs.question(self);
        question.waive();
        let buffers = interface.memrefs().map(|(_, view)| &view.buffer).filter(|own| own.element.format().is_some());
        let words = buffers.filter_map(|own| question.names.first.words(own)).flat_map(|words| words.values().copied());
        let choices = interface.choices.iter().filter(|choice| choice.element.format().is_some());
        // A word that may be at the address of an earlier one is a choice, whose last arm is its own variable.
        let own_variable =
            |word: Term| std::iter::successors(Some(word), |&own| t.node(own).operands().get(2).copied()).last();
        let floats = words.chain(choices.map(|choice| choice.value)).filter_map(own_variable).collect_vec();
        let claims = question.claims.iter().map(|compared| compared.claim).collect_vec();
        let claims = beyond_rounding(t, &claims, |term| is_library_result(t, term)).unwrap_or(claims);
        if !self.is_computed(t, &claims) {
            return None;
        }
        let counts = t.and(interface.is_replayable, t.not(question.finishes[Side::Earlier].nondeterministic));
        // Every claim implies that the earlier run is defined. Said apart, that guides the search.
        let wanted = t.all([any_violation(t, &claims), counts, t.not(runs.undefined)]);
        let input = self.query.witness.input(t, wanted, &floats)?;
        let word = |(variable, value)| (variable, Value::Bits(Bits::new(t.width(variable), value)));
        let (assignment, violations): (Assignment, Vec<Term>) =
            (input.into_iter().map(word).collect(), claims.iter().map(|own| t.and(own.violation(t), counts)).collect());
        let values = Evaluator::once(t, violations.iter().copied(), &assignment);
        let failed = &question.claims[violations.iter().position(|&violation| values.words(violation) == [1])?];
        let refuted = Verdict::from(self.query.explainer.refutation(&question, failed, &assignment));
        Some(refuted.with_problem(self.query.explainer.problem(&question, counts, assignment)))
    }

    /// Whether evaluation gives these claims their only meaning, with no room for rounding.
    pub(super) fn is_exact(&self, t: &Terms, claims: &[Claim]) -> bool {
        self.is_computed(t, claims) && beyond_rounding(t, claims, |term| is_library_result(t, term)).is_none()
    }

    fn is_computed(&self, t: &Terms, claims: &[Claim]) -> bool {
        !self.query.prover.regroups() && t.cone([any_violation(t, claims)]).iter().all(|&term| t.op(term).is_computed())
    }
}
