//! The classes of triage: one for each faulty line, however many tiles and instances share it.

use cgra_tv_check::Verdict;
use cgra_tv_check::evidence::{Certainty, Explanation, WrongElement};
use cgra_tv_fabric::rtl::proof::Implementation;

use crate::condition::Class;

/// Adds the class of a refutation, unless it is there.
pub fn add_class(classes: &mut Vec<Class>, verdict: &Verdict) {
    let line = |class: &Class| class.place.as_ref().map(|place| (place.file.clone(), place.line));
    let element = verdict.element();
    let class = Class {
        before: None,
        after: element.and_then(|element| element.unit.clone()).or(verdict.reason().map(String::from)),
        place: verdict.place().cloned(),
        tile: element.and_then(|element| element.tile),
        explanation: verdict
            .refutation()
            .and_then(|own| own.explanation.clone())
            .unwrap_or_else(|| unexplained(element)),
        example: element.map(|element| element.inputs.clone()).unwrap_or_default(),
        cases: Vec::new(),
    };
    if classes.iter().all(|other| line(other) != line(&class)) {
        classes.push(class);
    }
}

/// Where no formula was found: the one output that was seen to be wrong, or else that a rule is broken.
fn unexplained(element: Option<&WrongElement>) -> Explanation {
    let (label, failure, formula) = match element.and_then(|element| Some((&element.pixel, element.cycle?))) {
        Some((pixel, cycle)) => (Certainty::Likely, format!("{pixel} is wrong"), format!("cycle == {cycle}")),
        None => (Certainty::Exact, "a rule is broken".into(), "true".into()),
    };
    let (necessary, failure) = (label == Certainty::Exact, Some(failure));
    Explanation { label, formula, smtlib: String::new(), necessary, failure, exact_for: None, start: None }
}

/// If `verdict` is that the body of a float unit is wrong: the Verilog in which that unit is taken to be right.
pub fn without_wrong_unit(verilog: &Implementation, verdict: &Verdict) -> Option<Implementation> {
    let mut mended = verilog.clone();
    mended.units.retain(|unit| Some(&unit.place) != verdict.place());
    (mended.units.len() < verilog.units.len()).then_some(mended)
}
