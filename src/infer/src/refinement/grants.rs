//! Finds the `--assume` that would give a proof.
//!
//! The checker names `noalias` itself, since it proves a step without overlap on its way. The others are simply tried. A proof
//! under an assumption that the user has not granted must never become the verdict, so this search is told only that there is one.

use std::time::Duration;

use cgra_tv_check::refinement::Query;
use cgra_tv_ir::assume::{Assumption, Assumptions};

/// A trial gets as long as the check took, and at least this.
const LEAST_TIME: Duration = Duration::from_secs(2);

/// What a check under one more assumption comes to.
pub enum Trial {
    Proved,
    NeedsNoAlias,
    Failed,
}

/// The words that name an assumption with which `trial` gives a proof. The check without it took `time`.
pub fn suggestion(
    query: &Query,
    assumptions: &Assumptions,
    time: Duration,
    may_help: impl Fn(Assumption) -> bool,
    trial: impl Fn(&Query, &Assumptions) -> Trial,
) -> Option<String> {
    let is_worth_trying = |&assumption: &Assumption| {
        !assumptions.grants(assumption) && may_help(assumption) && !query.prover.timeout().is_zero()
    };
    Assumption::ALL.into_iter().filter(is_worth_trying).find_map(|assumption| {
        let prover = query.prover.unrecorded().within(time.max(LEAST_TIME)).started();
        match trial(&Query { prover, ..query.only_to_prove() }, &assumptions.clone().with(assumption)) {
            Trial::Proved => Some(format!("it is proved with --assume {assumption}")),
            Trial::NeedsNoAlias => Some(format!("it is proved with --assume {assumption} and --assume noalias")),
            Trial::Failed => None,
        }
    })
}
