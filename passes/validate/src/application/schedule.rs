//! A schedule gives each iteration a cycle of its own, and takes no word before it is written.

use cgra_tv_check::Verdict;
use cgra_tv_check::evidence::WrongElement;
use cgra_tv_fabric::Sequence;
use cgra_tv_fabric::frame::Flow;
use cgra_tv_ir::affine::{self, Expr, Int};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_solve::Prover;

use super::{Failure, Proof};
use crate::without_meaning;

/// The element that an iteration computes.
pub fn pixel(flow: &Flow, statement: usize, iteration: &[Int]) -> String {
    match flow.plan.buffers.iter().rfind(|buffer| buffer.statement == statement) {
        Some(buffer) if affine::all_at(&buffer.element, iteration) == iteration => buffer.show(iteration),
        Some(buffer) => format!("{}, in iteration {iteration:?}", buffer.show(iteration)),
        None => format!("iteration {iteration:?}"),
    }
}

/// A flow that is not scheduled yet passes.
pub fn check(flow: &Flow, prover: &Prover, explaining: Option<&cgra_tv_explain::condition::Options>) -> Proof {
    for statement in &flow.plan.statements {
        let Some(schedule) = &statement.schedule else { return Ok(()) };
        let broken =
            |problem: String| Err(Error::broken_rule(&statement.place, format!("{} {problem}", statement.name)).into());
        let sequence = Sequence::new(&statement.extents, schedule, &Expr::default());
        if let Some([before, after]) = sequence.collision() {
            let [earlier, later] = [&before, &after].map(|iteration| schedule.at(iteration));
            return broken(format!(
                "needs a later cycle for each iteration, but has {before:?} in cycle {earlier} and {after:?} in cycle {later}"
            ));
        } else if sequence.cycle.first < 0 {
            return broken(format!("begins in cycle {}", sequence.cycle.first));
        }
    }
    for (read, port, buffer) in flow.plan.channels() {
        let (age, taken) = flow.age(read, port, buffer).zip(flow.taken(read.statement, port)).expect("scheduled");
        for part in read.when.parts(&flow.plan.statements[read.statement].domain()) {
            let Some(point) = prover.point(&part.and([age.opposite()]))? else { continue };
            let (cycle, wanted) = (taken.at(&point), affine::all_at(&read.iteration, &point));
            let written = Sequence::new(
                &flow.plan.producer(buffer).extents,
                &flow.written(buffer).expect("scheduled"),
                &Expr::default(),
            );
            let show = |iteration: &[Int]| pixel(flow, flow.plan.buffers[buffer].statement, iteration);
            let incident = WrongElement {
                pixel: pixel(flow, read.statement, &point),
                cycle: Some(cycle),
                unit: Some(format!("the port {port}")),
                arrived: written
                    .latest(cycle)
                    .map_or("nothing yet".into(), |latest| format!("at best {}", show(&latest))),
                expected: format!("{}, which is written in cycle {}", show(&wanted), cycle - age.at(&point)),
                ..WrongElement::default()
            };
            let wrong = super::iterations::WrongPort {
                flow,
                statement: read.statement,
                port,
                fails: &|iteration| read.when.contains(iteration).then(|| age.at(iteration) < 0),
                search: &|fails, system| {
                    let parts = read.when.parts(&system.and([if fails { age.opposite() } else { age.clone() }]));
                    parts.iter().find_map(|part| prover.point(part).transpose()).transpose()
                },
            };
            let mut check =
                Verdict::wrong_element("a read must come after its write".into(), incident).at(read.place.clone());
            check = check
                .with_explanation(explaining.and_then(|options| wrong.explain("is read too early", &point, options)));
            return Err(check.into());
        }
    }
    Ok(())
}

/// For the earlier side, whose faults say nothing of the later.
pub fn require_sound(flow: &Flow, prover: &Prover) -> Result<()> {
    check(flow, prover, None).map_err(|failure| match failure {
        Failure::Error(error) => without_meaning(error),
        _ => Error::unmodelled(&flow.place, "in the earlier design, a read comes before its write"),
    })
}
