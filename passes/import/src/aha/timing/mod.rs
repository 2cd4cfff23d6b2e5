//! Whether a design still lines up once it has the registers of its route.
//!
//! AHA's flow schedules a design again after routing, so `design_top.json` may be right only with those registers.

mod netlist;
mod streams;

use cgra_tv_check::{Status, Verdict};
use cgra_tv_ir::error::Result;
use cgra_tv_solve::Prover;

use crate::aha::{Reference, Routing, Top, check_design};

pub use netlist::PortNames;

pub fn check_timing(top: &Top, routing: &Routing, prover: &Prover) -> Result<Verdict> {
    let prover = &prover.started();
    check_routed(routing, |routing| {
        let routed = check_design(Reference::Nothing, top, Some(routing), prover)?;
        if !routed.is_proved() || routing.added.is_empty() {
            return Ok(routed);
        }
        let unrouted = crate::aha::proof::check_reading(Reference::Nothing, None, &top.design(None)?, prover)?;
        match unrouted.status() {
            Status::Proved => check_design(Reference::Design(top), top, Some(routing), prover),
            Status::Refuted => {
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
pub fn check_routed(routing: &Routing, check: impl Fn(&Routing) -> Result<Verdict>) -> Result<Verdict> {
    let verdict = check(routing)?;
    if verdict.is_refuted()
        && routing.flush_delay == Some(0)
        && check(&Routing { input_delay: 1, ..routing.clone() }).is_ok_and(|late| late.is_proved())
    {
        return Ok(Verdict::unknown(
            "it lines up only if IO tiles delay the inputs by a cycle, which no file says".into(),
        ));
    }
    Ok(verdict)
}
