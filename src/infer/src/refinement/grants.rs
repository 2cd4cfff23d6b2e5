//! Tells the user which `--assume` would give a proof.
//!
//! The checker names `noalias` itself, since it proves a step without overlap on its way. The others are simply tried.

use std::time::{Duration, Instant};

use cgra_tv_check::refinement::{Query, is_vacuous};
use cgra_tv_check::{Status, Verdict};
use cgra_tv_ir::assume::{Assumption, Assumptions};
use cgra_tv_ir::error::Result;

/// A try gets as long as the check took, and at least this.
const LEAST_TIME: Duration = Duration::from_secs(2);

/// The verdict of `check` under `assumptions`. If one more would give a proof, an undecided verdict names it in its reason, and
/// a refutation, which really happens, in a note.
pub fn with_suggestion(
    query: &Query,
    assumptions: &Assumptions,
    may_help: impl Fn(Assumption) -> bool,
    check: impl Fn(&Query, &Assumptions) -> Result<Verdict>,
) -> Result<Verdict> {
    let started = Instant::now();
    let verdict = check(query, assumptions)?;
    if verdict.is_proved() || verdict.needs(Assumption::NoAlias) || is_vacuous(&verdict) {
        return Ok(verdict);
    }
    let time = started.elapsed().max(LEAST_TIME);
    let is_worth_trying = |&assumption: &Assumption| {
        !assumptions.grants(assumption) && may_help(assumption) && !query.prover.timeout().is_zero()
    };
    for assumption in Assumption::ALL.into_iter().filter(is_worth_trying) {
        let brief = Query { prover: query.prover.unrecorded().within(time).started(), ..query.only_to_prove() };
        let also = match check(&brief, &assumptions.clone().with(assumption)) {
            Ok(other) if other.is_proved() => "",
            Ok(other) if other.needs(Assumption::NoAlias) => " and --assume noalias",
            _ => continue,
        };
        let suggestion = format!("it is proved with --assume {assumption}{also}");
        return Ok(match (verdict.status(), verdict.reason()) {
            (Status::Refuted, _) | (_, None) => verdict.with_notes([suggestion]),
            (_, Some(reason)) => Verdict::unknown(format!("{suggestion}; without, {reason}"))
                .at(verdict.place().cloned().unwrap_or_default()),
        });
    }
    Ok(verdict)
}
