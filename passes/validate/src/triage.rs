//! Sorts the failures of a report into classes, and revises a verdict where that finds a counterexample.

use std::time::Instant;

use cgra_tv_check::Refutation;
use cgra_tv_check::bugs::{Bug, Bugs};
use cgra_tv_check::evidence::Evidence;
use cgra_tv_check::problem::Column;
use cgra_tv_explain::condition::{Class, Triage, Triaged};
use cgra_tv_explain::report::Check;
use cgra_tv_ir::error::Result;
use itertools::Itertools;

use crate::Validator;

#[derive(Default)]
pub struct Classification {
    pub classes: Vec<ClassOfCheck>,
    /// How often a design was asked for another failure.
    pub rounds: usize,
    /// Why it is not proved that every failure lies in a class.
    pub incomplete: Option<String>,
    /// The cases that fail the last check that is not proved, in order.
    pub failing_cases: Vec<usize>,
}

pub struct ClassOfCheck {
    pub name: String,
    pub stage: String,
    pub class: Class,
}

/// The checks must have kept their problems. `cases` gives the rows of inputs to sort, for the columns of a check.
pub fn classify(
    validator: Validator,
    checks: &mut [Check],
    deadline: Instant,
    cases: impl Fn(&[Column]) -> Result<Vec<Vec<u64>>>,
) -> Result<Classification> {
    let (mut all, prover) = (Classification::default(), &validator.prover.unrecorded());
    for check in checks.iter_mut().filter(|check| !check.verdict.is_proved()) {
        let cases = &cases(check.verdict.problem_mut().map_or(&[], |problem| &problem.columns))?;
        let found = classify_check(&Triage { options: validator.explaining, prover, deadline, cases }, check);
        let of_check = |class| ClassOfCheck { name: check.name.clone(), stage: check.stage.clone(), class };
        all.classes.extend(found.classes.into_iter().map(of_check));
        all.rounds += found.rounds;
        all.incomplete = all.incomplete.or(found.incomplete.map(|reason| format!("in @{}, {reason}", check.name)));
        all.failing_cases = found.failing;
    }
    Ok(all)
}

/// For the benchmark: how many bugs and inputs are met in the first failure, by blocking one input at a time.
pub fn count_by_blocking_inputs(validator: Validator, checks: &mut [Check], deadline: Instant) -> Option<[usize; 2]> {
    let problem = checks.iter_mut().find_map(|check| check.verdict.take_problem())?;
    let triage = Triage { options: validator.explaining, prover: &validator.prover.unrecorded(), deadline, cases: &[] };
    Some(triage.count_by_blocking_inputs(problem))
}

fn classify_check(triage: &Triage, check: &mut Check) -> Triaged {
    // A failure that the check could not set aside may still be sorted by its operations.
    let is_sorted = |bugs: &Bugs| bugs.incomplete.is_none() || bugs.found.len() > 1;
    let bugs = check.verdict.refutation_mut().and_then(|refutation| refutation.bugs.take());
    let problem = check.verdict.take_problem().filter(|_| !bugs.as_ref().is_some_and(is_sorted));
    let Some(problem) = problem else { return as_classes(bugs.unwrap_or_else(|| as_one_bug(check))) };
    let mut found = triage.run(problem);
    let failure = check.explanation().and_then(|explanation| explanation.failure.as_ref());
    found.classes.iter_mut().flat_map(|class| &mut class.explanation).for_each(|own| own.failure = failure.cloned());
    match found.classes.first() {
        Some(_) if check.verdict.is_refuted() => {}
        Some(class) => refute_by_example(check, class),
        None => _ = found.incomplete.get_or_insert(format!("the check is {}", check.verdict.status())),
    }
    found
}

/// For a check that was undecided. The example of a class has been replayed on both sides.
fn refute_by_example(check: &mut Check, class: &Class) {
    let input = class.example.iter().map(|(name, value)| format!("{name} = {value}")).join(", ");
    let rule = Evidence::BrokenRule(format!("the sides must agree, and do not for {input}"));
    let (place, remarks) = (check.verdict.place().cloned(), check.verdict.remarks().clone());
    check.verdict = Refutation { place, remarks, ..Refutation::new(rule) }.into();
}

/// Any other failure that is not about values is one class.
fn as_one_bug(check: &Check) -> Bugs {
    let (found, reason) = match check.verdict.is_refuted() {
        true => (vec![Bug::of(check.verdict.clone())], "the check ends at its first failure".into()),
        false => (Vec::new(), format!("the check is {}", check.verdict.status())),
    };
    Bugs { found, rounds: 1, incomplete: Some(reason) }
}

fn as_classes(Bugs { found, rounds, incomplete }: Bugs) -> Triaged {
    let class = |Bug { at, verdict, mend }: Bug| Class {
        after: Some(at.text).filter(|text| !text.is_empty()),
        place: Some(at.place).filter(|place| place.line > 0).or(verdict.place().cloned()),
        tile: at.tile,
        explanation: verdict.refutation().and_then(|refutation| refutation.explanation.clone()),
        rule: verdict.reason().map(String::from),
        pixel: verdict.element().map(|element| element.pixel.clone()),
        mend,
        example: verdict.element().map(|element| element.inputs.clone()).unwrap_or_default(),
        ..Class::default()
    };
    Triaged { classes: found.into_iter().map(class).collect(), rounds, incomplete, failing: Vec::new() }
}
