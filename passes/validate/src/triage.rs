//! Sorts the failures of a report into classes, and revises a verdict where that finds a counterexample.

use std::time::Instant;

use cgra_tv_check::Refutation;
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
    let Some(problem) = check.verdict.take_problem() else { return as_one_class(check) };
    let mut found = triage.run(problem);
    let failure = check.explanation().and_then(|explanation| explanation.failure.as_ref());
    found.classes.iter_mut().for_each(|class| class.explanation.failure = failure.cloned());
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

/// A failure that is not about values is one class, with the check's own explanation.
fn as_one_class(check: &Check) -> Triaged {
    let element = check.verdict.element();
    let class = check.explanation().cloned().map(|explanation| Class {
        before: None,
        after: element.and_then(|element| element.unit.clone()),
        place: check.verdict.place().cloned(),
        tile: element.and_then(|element| element.tile),
        explanation,
        example: Default::default(),
        cases: Vec::new(),
    });
    let reason = match check.verdict.is_refuted() {
        true => "the check ends at its first failure".into(),
        false => format!("the check is {}", check.verdict.status()),
    };
    Triaged { classes: class.into_iter().collect(), rounds: 1, incomplete: Some(reason), failing: Vec::new() }
}
