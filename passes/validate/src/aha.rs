//! A whole design of AHA's toolchain, in each way that its file can be read, and its timing once it is routed.

use cgra_tv_check::elements::{self, Comparison};
use cgra_tv_check::{Status, Verdict};
use cgra_tv_explain::application::whole_design;
use cgra_tv_import::aha::{self, Readings, Reference, Routing, Top};
use cgra_tv_infer::dependence::Fitter;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::ScheduledNetlist;
use cgra_tv_solve::Prover;

const SKEWED: &str = "its memories lie on both sides of the register that Garnet puts on the flush by default; \
                      no metadata makes up for that, and the verdict depends on it";
const DELAYED: &str = "it lines up only if IO tiles delay the inputs by a cycle, which no file says";
const RESCHEDULED: &str = "the schedules are right only with the route's registers, so there is no earlier design to \
                           compare with: branches are balanced, each word of a port is taken, and none is taken from an \
                           idle one";

/// `top` against `reference`, with the registers of a route if there is one.
pub fn design(reference: Reference, top: &Top, routing: Option<&Routing>, prover: &Prover) -> Result<Verdict> {
    match routing {
        Some(routing) => with_route(routing, |routing| on_any_array(reference, top, Some(routing), prover)),
        None => on_any_array(reference, top, None, prover),
    }
}

/// Whether a design still lines up once it has the registers of its route. AHA's flow schedules a design again after
/// routing, so it may be right only with those.
pub fn timing(top: &Top, routing: &Routing, prover: &Prover) -> Result<Verdict> {
    let prover = &prover.started();
    with_route(routing, |routing| {
        let routed = match on_any_array(Reference::Nothing, top, Some(routing), prover)? {
            Verdict::Proved(routed) if routing.adds_registers() => routed,
            verdict => return Ok(verdict),
        };
        let unrouted = compare(elements::Reference::Nothing, &top.netlist(None)?, prover)?;
        match unrouted.status() {
            Status::Proved => on_any_array(Reference::Design(top), top, Some(routing), prover),
            Status::Refuted => {
                let pinned = aha::prove_pinned(&top.netlist(Some(routing))?, prover)?;
                Ok(Verdict::from(routed.and(pinned)).with_notes([RESCHEDULED.into()]))
            }
            _ => Ok(unrouted),
        }
    })
}

/// A refutation does not stand if the folder leaves the IO tiles' delay open, and the other delay is right.
fn with_route(routing: &Routing, check: impl Fn(&Routing) -> Result<Verdict>) -> Result<Verdict> {
    let verdict = check(routing)?;
    let is_right = |delayed: Routing| check(&delayed).is_ok_and(|verdict| verdict.is_proved());
    let is_open = verdict.is_refuted() && routing.with_delayed_inputs().is_some_and(is_right);
    Ok(if is_open { Verdict::unknown(DELAYED.into()) } else { verdict })
}

/// The verdict must be the same on each array that the design may be meant for.
fn on_any_array(reference: Reference, top: &Top, routing: Option<&Routing>, prover: &Prover) -> Result<Verdict> {
    let prover = &prover.started();
    let aha::Candidates { earlier, usual, skewed } = top.candidates(reference, routing, prover.deadline())?;
    let reference = match (reference, &earlier) {
        (Reference::Source(program), _) => elements::Reference::Source(program),
        (_, Some(earlier)) => elements::Reference::Netlist(earlier),
        (_, None) => elements::Reference::Nothing,
    };
    let verdict = worst(reference, usual, prover)?;
    Ok(match skewed.map(|skewed| worst(reference, skewed, prover)).transpose()? {
        Some(other) if other.status() != verdict.status() => Verdict::unknown(SKEWED.into()),
        _ => verdict,
    })
}

fn worst(reference: elements::Reference, readings: Readings, prover: &Prover) -> Result<Verdict> {
    let mut worst = None::<Verdict>;
    for reading in readings {
        let reading = reading?;
        let verdict = compare(reference, &reading.netlist, prover)?;
        let notes = reading.notes_on(verdict.status());
        let verdict = verdict.with_notes(notes);
        if verdict.is_refuted() {
            return Ok(verdict);
        }
        worst = worst.filter(|worst| worst.status() >= verdict.status()).or(Some(verdict));
    }
    Ok(worst.expect("there is a reading"))
}

fn compare(reference: elements::Reference, netlist: &ScheduledNetlist, prover: &Prover) -> Result<Verdict> {
    let comparison = Comparison::new(reference, netlist, prover)?;
    match comparison.prove(&Fitter::new(prover)) {
        Ok(proved) => Ok(proved.into()),
        Err(refusal) => whole_design::verdict(&comparison, refusal, prover),
    }
}
