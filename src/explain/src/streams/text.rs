//! A whole comparison as text that other tools can check.

use cgra_tv_check::streams::{Choices, Comparison, Miter, Mode, Start};
use cgra_tv_ir::term::smtlib;
use cgra_tv_solve::any_violation;

use super::{describe, product};
use crate::{btor2, report};

/// The formula is unsatisfiable exactly if the comparison holds; with feedback, up to the bound that it states.
/// With registers and no waivers there is also a system, whose bad state is unreachable exactly if the comparison holds.
pub fn whole_miter(comparison: &Comparison) -> report::Miter {
    let (before, after, last) = (comparison.before(), comparison.after(), comparison.last_sample());
    let mut miter = Miter::new(comparison, [Mode::new(Start::Reset, Choices::Poison); 2]);
    let points = miter.points(0..=last);
    let violation = any_violation(miter.terms(), &miter.claims(&points));
    let scope = match comparison.steady_sample() {
        Some(_) => "the last stands for all later ones",
        None => "this is a bounded check",
    };
    let mut comments = vec![format!("{}: unsat means that samples 0 to {last} agree; {scope}", before.name)];
    if before.leaves_choices {
        comments.push("nothing is asked of an output that an unspecified value reaches".into());
    }
    comments.extend(miter.waivers.iter().map(|formula| format!("nothing is asked where {formula}")));
    for (unknown, variable) in miter.unknowns_under([violation]) {
        comments.push(format!("{} is {}", smtlib::symbol(variable), describe(&miter, unknown)));
    }
    let has_state = before.depth() != Some(0) || after.depth() != Some(0);
    report::Miter {
        smtlib: smtlib::script(miter.terms(), violation, &comments),
        btor2: (has_state && miter.waivers.is_empty()).then(|| btor2::write(&product::of(comparison))),
    }
}
