//! Where a core first diverges from a program's oracle.
//!
//! Whether a wrong operand shows in the registers depends on all that follows it, which no short formula says. So such a
//! failure is explained at the operand. Every failure still breaks one of the goals that are given here.

use std::time::Duration;

use cgra_tv_check::Verdict;
use cgra_tv_check::bridge::cut_points::{CutPoint, difference, substitute};
use cgra_tv_check::evidence::{Divergence, Evidence, Observation};
use cgra_tv_check::problem::{Goal, Origin, Problem, Signal};
use cgra_tv_check::waiver::{Kind, Word};
use cgra_tv_infer::bridge::{SIGNAL_SAMPLES, Search, candidates};
use cgra_tv_ir::term::{Evaluator, Term, Terms};
use cgra_tv_solve::{Claim, Prover, Simulation, any_violation};
use itertools::Itertools;

/// What the formulas of such a problem are about.
const FAILURE: &str = "a value first goes wrong";
const TIME_FOR_EACH_VALUE: Duration = Duration::from_secs(5);

/// Whether the failure is seen to end somewhere, once the signal of `point` holds its value.
fn matters(problem: &Problem, fails: Term, point: CutPoint, simulation: &mut Simulation) -> bool {
    let t = &problem.terms;
    let is_ended = t.and(fails, t.not(substitute(t, &[point], fails)));
    simulation.words(is_ended).contains(&1) || problem.holds(is_ended, &problem.seed)
}

/// A goal that is one bit, named after `subject`, so that triage blames that signal and no part of its logic.
fn goal(t: &Terms, subject: &Signal, is_wrong: Term, when: Term) -> (Goal, Signal) {
    let claims = vec![Claim { before: t.truth(false), after: is_wrong, when }];
    let (name, word) = (subject.name.clone(), Word { term: is_wrong, ..subject.word });
    (Goal { name, claims }, Signal { word, origin: Origin::Later, ..subject.clone() })
}

/// Puts a goal for each faulty signal before the others, each for where those before it are met.
/// Gives the first that the counterexample breaks, and changes nothing if there is none.
pub fn restate(problem: &mut Problem) -> Option<Divergence> {
    let (t, prover, mut when) = (&problem.terms, Prover::default().within(TIME_FOR_EACH_VALUE), problem.domain());
    let fails = any_violation(t, &problem.claims());
    let mut simulation = Simulation::new(t, &[fails], SIGNAL_SAMPLES);
    let (mut points, mut goals, mut first) = (Vec::new(), Vec::new(), None);
    // Where `when` holds, the signal of each of `points` holds its value.
    for candidate in candidates(t, &problem.signals, when, &mut simulation) {
        let point = candidate.cut_point();
        let claim = Claim { before: point.value, after: substitute(t, &points, point.signal), when };
        if !prover.prove_control(t, &[claim]).is_proved() {
            if !matters(problem, fails, point, &mut simulation) {
                continue;
            }
            let (is_wrong, _) = difference(&prover, t, claim, &points, &Search::default());
            goals.push(goal(t, candidate.signal, is_wrong, when));
            when = t.and(when, t.not(is_wrong));
            let observed = [candidate.value, candidate.signal].map(|signal| observe(problem, signal));
            first = first.or(Some(observed).filter(|[before, after]| before.value != after.value));
        }
        points.push(point);
    }
    let [before, after] = first?;
    for Goal { name, claims } in &problem.goals {
        let claims =
            claims.iter().map(|&claim| Claim { after: substitute(t, &points, claim.after), ..claim }).collect_vec();
        if !prover.prove_control(t, &claims).is_proved() {
            let mut result = Signal::new(name.clone(), Word { term: when, kind: Kind::Unsigned }, Origin::Later);
            result.label.text = name.clone();
            goals.push(goal(t, &result, any_violation(t, &claims), when));
        }
    }
    replace_goals(problem, goals);
    Some(Divergence { before: Some(before), after })
}

fn replace_goals(problem: &mut Problem, goals: Vec<(Goal, Signal)>) {
    let (goals, subjects): (Vec<_>, Vec<_>) = goals.into_iter().unzip();
    problem.goals = goals;
    // The core's own words would only restate the failure. A hazard matters where two of the oracle's values differ.
    problem.signals.retain(|signal| signal.origin != Origin::Later);
    let values = problem.signals.iter_mut().filter(|signal| signal.origin == Origin::Earlier);
    values.for_each(|signal| signal.origin = Origin::Inside);
    problem.signals.extend(subjects);
    // A case that breaks a goal need not fail.
    problem.columns.clear();
}

/// Makes a refutation point at the divergence, and its formula speak of that.
pub fn attach(divergence: Divergence, verdict: &mut Verdict) {
    let Some(refutation) = verdict.refutation_mut() else { return };
    let Evidence::Trace(example) = &mut refutation.evidence else { return };
    if let Some(explanation) = &mut refutation.explanation {
        explanation.failure = Some(FAILURE.into());
    }
    if divergence.after.place.line > 0 {
        refutation.place = Some(divergence.after.place.clone());
    }
    example.divergence = Some(divergence);
}

fn observe(problem: &Problem, Signal { name, word, label, .. }: &Signal) -> Observation {
    let value = Evaluator::once(&problem.terms, [word.term], &problem.seed).get(word.term, 0).bits().to_string();
    Observation { signal: name.clone(), value, cycle: 0, tile: None, place: label.place.clone() }
}
