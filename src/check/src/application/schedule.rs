//! A schedule gives each iteration a cycle of its own, and takes no word before it is written.
//!
//! Each word of a flow's buffers is written once, so of the dependence checker's obligations only the order is left.

use cgra_tv_ir::affine::Expr;
use cgra_tv_ir::error::Error;
use cgra_tv_ir::netlist::Sequence;
use cgra_tv_ir::program::flow::Flow;

use super::{Failures, Step, Violation, holds};
use crate::Proof;
use crate::dependence::{EARLIER, require};

/// A flow that is not scheduled yet passes.
pub fn prove(flow: &Flow, proof: &Proof, failures: &Failures) -> Step {
    let mut broken = Vec::new();
    for (id, statement) in flow.plan.statements.iter_enumerated() {
        let Some(schedule) = &statement.schedule else { return Ok(()) };
        let problem = fault(&Sequence::new(&statement.extents, schedule, &Expr::default()));
        holds(proof, "each iteration has a cycle of its own", problem.is_none());
        if let Some(problem) = problem {
            failures
                .go_on(Err(Error::broken_rule(&statement.place, format!("{} {problem}", statement.name)).into()))?;
            broken.push(id);
        }
    }
    for (channel, (read, port, buffer)) in flow.plan.channels().enumerate() {
        if broken.contains(&read.statement) || broken.contains(&flow.plan.buffers[buffer].statement) {
            continue;
        }
        let age = flow.age(read, port, buffer).expect("scheduled");
        for part in read.when.parts(&flow.plan.statements[read.statement].domain()) {
            if let Some(iteration) = require(proof, EARLIER, &part, [age.clone()])? {
                failures.go_on(Err(Violation::EarlyRead { channel, iteration }.into()))?;
            }
        }
    }
    Ok(())
}

fn fault(schedule: &Sequence) -> Option<String> {
    let Some([before, after]) = schedule.collision() else {
        return (schedule.cycle.first < 0).then(|| format!("begins in cycle {}", schedule.cycle.first));
    };
    let [earlier, later] = [&before, &after].map(|iteration| schedule.cycle.at(iteration));
    Some(format!(
        "needs a later cycle for each iteration, but has {before:?} in cycle {earlier} and {after:?} in cycle {later}"
    ))
}
