//! Whether a design still lines up once it has the registers of its route.
//!
//! AHA's flow schedules a design again after routing, so `design_top.json` may be right only with those registers.

mod netlist;
mod streams;

use cgra_tv_core::error::Result;
use cgra_tv_core::prover::Prover;
use cgra_tv_core::report::{Check, Verdict};

pub use netlist::PortNames;

use crate::{Reference, Routing, Top, check_design};

pub fn check_timing(top: &Top, routing: &Routing, prover: &Prover) -> Result<Check> {
    let prover = &prover.started();
    check_routed(routing, |routing| {
        let routed = check_design(Reference::Nothing, top, Some(routing), prover)?;
        if routed.verdict != Verdict::Proved || routing.added.is_empty() {
            return Ok(routed);
        }
        let unrouted = crate::proof::check_reading(Reference::Nothing, None, &top.design(None)?, prover)?;
        match unrouted.verdict {
            Verdict::Proved => check_design(Reference::Design(top), top, Some(routing), prover),
            Verdict::Refuted => {
                let note = "the schedules are right only with the route's registers, so there is no earlier design to compare \
                            with: branches are balanced, each word of a port is taken, and none is taken from an idle one";
                top.design(Some(routing))?.require_pinned().map(|()| routed.with_notes([note.into()]))
            }
            _ => Ok(unrouted),
        }
    })
}

/// An IO tile's own register and that on the flush cancel. Where no memory is behind the latter, a folder does not
/// tell whether its schedules allow for the former.
pub fn check_routed(routing: &Routing, check: impl Fn(&Routing) -> Result<Check>) -> Result<Check> {
    let verdict = check(routing)?;
    if verdict.verdict == Verdict::Refuted
        && routing.flush_delay == Some(0)
        && check(&Routing { input_delay: 1, ..routing.clone() }).is_ok_and(|late| late.verdict == Verdict::Proved)
    {
        return Ok(Check::unknown(
            "it lines up only if IO tiles delay the inputs by a cycle, which no file says".into(),
        ));
    }
    Ok(verdict)
}
