//! A whole design of AHA's toolchain, in each way that its file can be read, and its timing once it is routed.

use cgra_tv_check::elements::{self, Comparison, Refusal};
use cgra_tv_check::{Status, Verdict};
use cgra_tv_explain::application::whole_design;
use cgra_tv_import::aha::{self, Reading, Readings, Reference, Routing, Top};
use cgra_tv_infer::dependence::Fitter;
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::ScheduledNetlist;
use cgra_tv_solve::Prover;

const SKEWED: &str = "its memories lie on both sides of the register that Garnet puts on the flush by default; \
                      no metadata makes up for that, and the verdict depends on it";
const DELAYED: &str = "it lines up only if IO tiles delay the inputs by a cycle, which no file says";
const UNPACED: &str = "an input has no schedule, and the two sides differ if it gets one element in each cycle";
const RESCHEDULED: &str = "the schedules are right only with the route's registers, so there is no earlier design to \
                           compare with: branches are balanced, each word of a port is taken, and none is taken from an \
                           idle one";

/// A verdict, with what it comes from if it is a refutation.
pub struct Judged {
    pub verdict: Verdict,
    pub reading: Option<Reading>,
    /// The array and the position of a wrong element.
    pub element: Option<(usize, Int)>,
}

impl From<Verdict> for Judged {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, reading: None, element: None }
    }
}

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
        let unrouted = compare(elements::Reference::Nothing, &top.netlist(None)?, prover)?.verdict;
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

fn on_any_array(reference: Reference, top: &Top, routing: Option<&Routing>, prover: &Prover) -> Result<Verdict> {
    Ok(judge(reference, top, routing, prover)?.verdict)
}

/// The verdict must be the same on each array that the design may be meant for.
pub fn judge(reference: Reference, top: &Top, routing: Option<&Routing>, prover: &Prover) -> Result<Judged> {
    let prover = &prover.started();
    let aha::Candidates { earlier, usual, skewed } = top.candidates(reference, routing, prover)?;
    let reference = as_model(reference, earlier.as_ref());
    let judged = worst(reference, usual, prover)?;
    Ok(match skewed.map(|skewed| worst(reference, skewed, prover)).transpose()? {
        Some(other) if other.verdict.status() != judged.verdict.status() => Verdict::unknown(SKEWED.into()).into(),
        _ => judged,
    })
}

/// `earlier` is the netlist of a reference that is a design.
pub fn as_model<'a>(reference: Reference<'a>, earlier: Option<&'a ScheduledNetlist>) -> elements::Reference<'a> {
    match (reference, earlier) {
        (Reference::Source(program), _) => elements::Reference::Source(program),
        (_, Some(earlier)) => elements::Reference::Netlist(earlier),
        (_, None) => elements::Reference::Nothing,
    }
}

fn worst(reference: elements::Reference, readings: Readings, prover: &Prover) -> Result<Judged> {
    let mut worst = None::<Verdict>;
    for reading in readings {
        let reading = reading?;
        let Judged { mut verdict, element, .. } = compare(reference, &reading.netlist, prover)?;
        if verdict.is_refuted() && reading.rests_on_pace {
            verdict = Verdict::unknown(UNPACED.into()).with_notes(verdict.reason().map(String::from));
        }
        let notes = reading.notes_on(verdict.status());
        let verdict = verdict.with_notes(notes);
        if verdict.is_refuted() {
            return Ok(Judged { verdict, reading: Some(reading), element });
        }
        worst = worst.filter(|worst| worst.status() >= verdict.status()).or(Some(verdict));
    }
    Ok(worst.expect("there is a reading").into())
}

pub(crate) fn compare(reference: elements::Reference, netlist: &ScheduledNetlist, prover: &Prover) -> Result<Judged> {
    let comparison = Comparison::new(reference, netlist, prover)?;
    let refusal = match comparison.prove(&Fitter::new(prover)) {
        Ok(proved) => return Ok(Verdict::from(proved).into()),
        Err(refusal) => refusal,
    };
    let element = if let Refusal::Mismatch(own) = &refusal { Some((own.array, own.position)) } else { None };
    Ok(Judged { verdict: whole_design::verdict(&comparison, refusal, prover)?, reading: None, element })
}
