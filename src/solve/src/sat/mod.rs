//! What the other methods leave, decided at bit level by CaDiCaL, with Z3 as a second opinion.
//!
//! Most questions are easy, and end in a first try on a [relaxed](Blasted::relaxed) circuit. For the others the two solvers
//! take turns that grow, since Z3's rewriting of words settles some that no SAT solver can. A turn is counted in
//! effort, never in time, so the answer does not depend on the machine.

mod clauses;
mod merge;
mod selector;
#[cfg(test)]
mod tests;

use std::time::Instant;

use cgra_tv_ir::term::{Term, Terms};

use crate::aig::Aig;
use crate::blast::Blasted;
use crate::ieee;
use crate::solver::{self, Answer, Limit, OUT_OF_TIME};
use clauses::{Clauses, Reply};

/// Larger questions are left to Z3, which need not spell them out.
const MAX_GATES: usize = 1_000_000;
/// What the first try may spend: most questions need far less, and the rest far more.
const FIRST_TRY: u64 = 200_000;
/// How often the first try adds the lemmas that an example breaks.
const MAX_REFINEMENTS: usize = 64;
/// Z3's first turn, if the effort has no limit. Each later one is `GROWTH` times as long.
const FIRST_TURN: u32 = 3_000_000;
const GROWTH: u32 = 3;

/// Can the bit `formula` be 1?
pub fn solve(terms: &Terms, formula: Term, limit: Limit) -> Answer {
    if terms.as_number(formula) == Some(0) || selector::rules_out(terms, formula) {
        return Answer::Never;
    }
    let started = Instant::now();
    let effort = if limit.effort == 0 { FIRST_TRY } else { FIRST_TRY.min(limit.effort.into()) };
    let answer = first_try(terms, formula, effort, limit.deadline).unwrap_or_else(|| take_turns(terms, formula, limit));
    let result = match answer {
        Answer::Never => "Unsat",
        Answer::Model(_) => "Sat",
        Answer::Unknown(_) => "Unknown",
    };
    log::debug!("CaDiCaL: {result} on {} terms after {:?}", terms.cone([formula]).len(), started.elapsed());
    log::trace!("{}", cgra_tv_ir::term::smtlib::script(terms, formula, &[]));
    answer
}

/// The relaxed circuit can do all that the real one can, so *unsat* is a proof. An example counts once it breaks no lemma.
pub fn first_try(terms: &Terms, formula: Term, effort: u64, deadline: Instant) -> Option<Answer> {
    let mut blasted = Blasted::relaxed(terms, formula, MAX_GATES, deadline).ok()?;
    let mut clauses = Clauses::until(deadline);
    let mut facts = vec![blasted.word(formula)[0]];
    for _ in 0..MAX_REFINEMENTS {
        facts.iter().for_each(|&fact| clauses.assert(&blasted.aig, fact));
        let inputs = match clauses.solve(&blasted.aig, &[], effort.checked_sub(clauses.spent())?) {
            Reply::Never => return Some(Answer::Never),
            Reply::Inputs(inputs) => inputs,
            Reply::Open => break,
        };
        facts = blasted.broken_lemmas(&inputs);
        let assignment = blasted.assignment(&inputs);
        if facts.is_empty() || ieee::is_real(terms, formula, &assignment) {
            return Some(Answer::Model(assignment));
        }
    }
    None
}

/// Under a limit on the effort there is one round, in which Z3 has all of that effort, and CaDiCaL a third as much.
fn take_turns(terms: &Terms, formula: Term, limit: Limit) -> Answer {
    let (deadline, is_limited) = (limit.deadline, limit.effort != 0);
    let mut effort = if is_limited { limit.effort } else { FIRST_TURN };
    let mut circuit = None;
    loop {
        let reason = match solver::solve(terms, formula, Limit { deadline, effort }) {
            Answer::Unknown(reason) => reason,
            answer => return answer,
        };
        let turn = if is_limited { u64::from(effort) / 6 } else { u64::from(effort) * 2 };
        if circuit.is_none() {
            circuit = Circuit::new(terms, formula, turn, deadline);
        }
        let Some(Circuit { blasted, aig, clauses }) = &mut circuit else {
            return if is_limited { Answer::Unknown(reason) } else { solver::solve(terms, formula, limit) };
        };
        match clauses.solve(aig, &[], turn) {
            Reply::Never => return Answer::Never,
            Reply::Inputs(inputs) => return Answer::Model(blasted.assignment(&inputs)),
            Reply::Open if Instant::now() > deadline => return Answer::Unknown(OUT_OF_TIME.into()),
            Reply::Open if is_limited => return Answer::Unknown(reason),
            Reply::Open => effort = effort.saturating_mul(GROWTH),
        }
    }
}

/// The whole question, which CaDiCaL resumes in each of its turns.
struct Circuit<'a> {
    blasted: Blasted<'a>,
    /// That of `blasted`, with equal gates merged.
    aig: Aig,
    clauses: Clauses,
}

impl<'a> Circuit<'a> {
    /// `effort` is for merging. `None` if it is too large, or the time is up.
    fn new(terms: &'a Terms, formula: Term, effort: u64, deadline: Instant) -> Option<Self> {
        let blasted = Blasted::exact(terms, formula, MAX_GATES, deadline).ok()?;
        let (aig, root) = merge::merged(&blasted.aig, blasted.word(formula)[0], effort, deadline);
        let mut clauses = Clauses::until(deadline);
        clauses.assert(&aig, root);
        Some(Self { blasted, aig, clauses })
    }
}
