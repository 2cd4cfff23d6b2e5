//! Where a core first parts from a program's oracle.
//!
//! Whether a wrong operand shows in the registers depends on all that follows it, which no short formula says. So such a
//! failure is explained at the operand. Every failure still breaks one of the goals that are given here.

use std::time::Duration;

use cgra_tv_check::evidence::{Observation, Parting};
use cgra_tv_check::problem::{Goal, Origin, Problem, Signal};
use cgra_tv_check::waiver::{Kind, Word};
use cgra_tv_ir::term::{Evaluator, Term, Terms};
use cgra_tv_solve::{Claim, Prover, Simulation, any_violation};
use itertools::Itertools;

use crate::bridge::steps::{self, mended};
use crate::bridge::{asking, choices};

/// What the formulas of such a problem are about.
pub const FAILURE: &str = "a value first goes wrong";
const TIME_FOR_EACH_VALUE: Duration = Duration::from_secs(5);

/// A value of the oracle, and the signal that should hold it.
struct Pair {
    wanted: Signal,
    given: Signal,
    /// Whether mending the signal is seen to end some failure.
    matters: bool,
}

fn pairs(problem: &Problem, domain: Term, fails: Term) -> Vec<Pair> {
    let t = &problem.terms;
    let mut simulation = Simulation::new(t, &[fails], steps::SAMPLES);
    let holders = steps::holders(t, &problem.signals, domain, &mut simulation);
    let pair = |[wanted, given]: [&Signal; 2]| {
        let is_ended = t.and(fails, t.not(mended(t, &[[given.word.term, wanted.word.term]], fails)));
        let matters = simulation.words(is_ended).contains(&1)
            || Evaluator::once(t, [is_ended], &problem.seed).words(is_ended) == [1];
        Pair { wanted: wanted.clone(), given: given.clone(), matters }
    };
    holders.into_iter().map(pair).collect()
}

/// A goal that is one bit, named after `subject`, so that triage blames that signal and no part of its logic.
fn goal(t: &Terms, subject: &Signal, is_wrong: Term, when: Term) -> (Goal, Signal) {
    let claims = vec![Claim { before: t.truth(false), after: is_wrong, when }];
    let (name, word) = (subject.name.clone(), Word { term: is_wrong, ..subject.word });
    (Goal { name, claims }, Signal { word, origin: Origin::Later, ..subject.clone() })
}

/// Puts a goal for each faulty signal before the others, each for where those before it are met.
/// Gives the first that the counterexample breaks, and changes nothing if there is none.
pub fn restate(problem: &mut Problem) -> Option<Parting> {
    let (t, claims) = (&problem.terms, problem.goals.iter().flat_map(|goal| goal.claims.clone()).collect_vec());
    let (prover, mut when) = (Prover::default().within(TIME_FOR_EACH_VALUE), problem.domain.unwrap_or(t.truth(true)));
    let (mut replacements, mut goals, mut parting) = (Vec::new(), Vec::new(), None);
    // Where `when` holds, each signal that is replaced equals its replacement.
    for Pair { wanted, given, matters } in pairs(problem, when, any_violation(t, &claims)) {
        let (before, after) = (wanted.word.term, mended(t, &replacements, given.word.term));
        if !asking::prove(&prover, t, &[Claim { before, after, when }]).is_proved() {
            if !matters {
                continue;
            }
            let earlier = replacements.iter().map(|&[_, wanted]: &[Term; 2]| wanted).collect_vec();
            let is_wrong = choices::differ(&prover, t, Claim { before, after, when }, &earlier);
            goals.push(goal(t, &given, is_wrong, when));
            when = t.and(when, t.not(is_wrong));
            let observed = [&wanted, &given].map(|signal| observe(problem, signal));
            parting = parting.or(Some(observed).filter(|[before, after]| before.value != after.value));
        }
        replacements.push([given.word.term, before]);
    }
    let [before, after] = parting?;
    for Goal { name, claims } in &problem.goals {
        let mend = |claim: &Claim| Claim { after: mended(t, &replacements, claim.after), ..*claim };
        let claims = claims.iter().map(mend).collect_vec();
        if !asking::prove(&prover, t, &claims).is_proved() {
            let mut result = Signal::new(name.clone(), Word { term: when, kind: Kind::Unsigned }, Origin::Later);
            result.label.text = name.clone();
            goals.push(goal(t, &result, any_violation(t, &claims), when));
        }
    }
    let (goals, subjects): (Vec<_>, Vec<_>) = goals.into_iter().unzip();
    problem.goals = goals;
    // The core's own words would only restate the failure. A hazard matters where two of the oracle's values differ.
    problem.signals.retain(|signal| signal.origin != Origin::Later);
    let values = problem.signals.iter_mut().filter(|signal| signal.origin == Origin::Earlier);
    values.for_each(|signal| signal.origin = Origin::Inside);
    problem.signals.extend(subjects);
    // A case that breaks a goal need not fail.
    problem.columns.clear();
    Some(Parting { before: Some(before), after })
}

fn observe(problem: &Problem, Signal { name, word, label, .. }: &Signal) -> Observation {
    let value = Evaluator::once(&problem.terms, [word.term], &problem.seed).get(word.term, 0).bits().to_string();
    Observation { signal: name.clone(), value, cycle: 0, tile: None, place: label.place.clone() }
}
