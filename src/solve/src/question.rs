//! Small questions that stand alone: each shape is decided once, by the cheapest complete method.

use std::time::Instant;

use cgra_tv_ir::term::{Evaluator, Op, Shape, Term, Terms, mask};

use super::solver::{Answer, Limit};
use super::{Claim, Prover, any_violation, ieee, sat, simulate};

/// What the solvers may spend on one question: about a second.
pub const EFFORT: u32 = 3_000_000;
/// Inputs times terms, up to which trying every input is quicker than a solver.
const ENUMERATION_BUDGET: u64 = 1 << 26;

/// A question, with what the prover knew of floats.
pub type Key = (Shape, Claim, [bool; 2]);

#[derive(Clone, Copy)]
pub enum Decision {
    Holds,
    /// Simulation found an input.
    Fails,
    /// It took a search to find one, or the search gave up.
    FailsRarely,
}

impl Prover {
    /// `claim` is all that `terms` holds.
    pub(super) fn decide(&self, terms: &Terms, claim: Claim, deadline: Instant) -> Decision {
        let key = (terms.shape(), claim, [self.defines_floats, self.defines_floats && self.has_one_nan]);
        if let Some(&known) = self.answers.lock().expect("no holder panics").get(&key) {
            return known;
        }
        let violation = claim.violation(terms);
        let ask = || self.solve_completely(terms, &[claim], ieee::LOCAL_STAGES, Limit { deadline, effort: EFFORT });
        let found = simulate::find_violation(terms, violation, 256, deadline);
        let decision = match found.or_else(|| simulate::find_float_violation(terms, violation, 256, deadline)) {
            Some(_) => Decision::Fails,
            None if matches!(ask(), Answer::Never) => Decision::Holds,
            None => Decision::FailsRarely,
        };
        if Instant::now() < deadline {
            self.answers.lock().expect("no holder panics").insert(key, decision);
        }
        decision
    }

    /// By trying every input, or else by the solvers. The stages count only in the second try at a claim.
    pub(super) fn solve_completely(
        &self,
        terms: &Terms,
        claims: &[Claim],
        stages: &[ieee::Stage],
        limit: Limit,
    ) -> Answer {
        let ask = |violation| enumerate(terms, violation).unwrap_or_else(|| sat::solve(terms, violation, limit));
        if self.defines_floats {
            ieee::solve(terms, claims, stages, self.has_one_nan, ask)
        } else {
            ask(any_violation(terms, claims))
        }
    }
}

/// Tries every input, if there are few and no black box hides a meaning.
pub fn enumerate(terms: &Terms, violation: Term) -> Option<Answer> {
    let cone = terms.cone([violation]);
    if cone.iter().any(|&term| !terms.node(term).is_narrow() || matches!(terms.op(term), Op::Apply(_))) {
        return None;
    }
    let variables = terms.variables([violation]);
    let bits: u32 = variables.iter().map(|&variable| terms.width(variable)).sum();
    if bits > 24 || (cone.len() as u64) << bits > ENUMERATION_BUDGET {
        return None;
    }
    let lanes = 1 << bits.min(8);
    let mut evaluator = Evaluator::new(lanes);
    evaluator.include(terms, [violation]);
    for first in (0..1u64 << bits).step_by(lanes) {
        let mut low = 0;
        for &variable in &variables {
            let width = terms.width(variable);
            let lanes = evaluator.words_mut(variable).iter_mut().zip(first..);
            lanes.for_each(|(word, input)| *word = input >> low & mask(width));
            low += width;
        }
        evaluator.run();
        if let Some(lane) = evaluator.words(violation).iter().position(|&bit| bit == 1) {
            return Some(Answer::Model(variables.iter().map(|&word| (word, evaluator.get(word, lane))).collect()));
        }
    }
    Some(Answer::Never)
}
