//! A host with one buffer for each array gets the results that the other proofs speak of.
//!
//! Those take every input port to carry first contents, and of two output ports the one that is listed later to
//! decide an element. The host reads and stores each word in its cycle, in no stated order within a cycle. Both agree
//! if every element passes its ports in strictly rising cycles: the inputs first, and then the outputs as listed.
//! That is one Presburger set for each pair of ports, whatever the size of the frame.

use cgra_tv_ir::affine::{self, Expr, Span, System};
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Place, Result};
use cgra_tv_ir::netlist::{CellId, ScheduledNetlist, Stream, Transfer};
use cgra_tv_ir::program::flow::Flow;
use cgra_tv_ir::program::plan::Producer;
use itertools::Itertools;

use super::{Failures, Hazard, Meaning, Step, Violation};
use crate::{Obligation, Proof};

/// The elements that pass one of the host's ports.
struct Traffic {
    port: Label,
    array: usize,
    iterations: Vec<Span>,
    /// In row-major order.
    position: Expr,
    cycle: Expr,
}

#[derive(Default)]
struct Ports {
    inputs: Vec<Traffic>,
    outputs: Vec<Traffic>,
}

/// What has no cycles yet passes.
pub fn prove(meaning: &Meaning, proof: &Proof, failures: &Failures) -> Step {
    let Ports { inputs, outputs } = match meaning {
        Meaning::Program(_) => return Ok(()),
        Meaning::Flow(flow) => of_flow(flow).unwrap_or_default(),
        Meaning::Netlist(netlist) => of_netlist(netlist),
    };
    for (input, output) in inputs.iter().cartesian_product(&outputs) {
        if let Some(hazard) = hazard("each element enters before it is overwritten", input, output, proof)? {
            failures.go_on(Err(Violation::OverwrittenInput(hazard).into()))?;
        }
    }
    for [dead, live] in outputs.iter().array_combinations() {
        if let Some(hazard) = hazard("each dead value leaves before the live one", dead, live, proof)? {
            failures.go_on(Err(Violation::LateDeadValue(hazard).into()))?;
        }
    }
    Ok(())
}

/// The one with the lowest position.
fn hazard(name: &'static str, first: &Traffic, second: &Traffic, proof: &Proof) -> Result<Option<Hazard>> {
    if first.array != second.array {
        return Ok(None);
    }
    let spans = [&first.iterations[..], &second.iterations].concat();
    let own = &Expr::indices(spans.len())[first.iterations.len()..];
    let (position, cycle) = (second.position.of(own), second.cycle.of(own));
    let constraints = vec![&first.position - &position, &position - &first.position, &first.cycle - &cycle];
    let hazards = System { spans, constraints };
    let Some(any) = proof.discharge(Obligation::empty(name, &hazards))? else { return Ok(None) };
    let point = proof.prover().unrecorded().least(&hazards, &first.position)?.unwrap_or(any);
    Ok(Some(Hazard {
        array: first.array,
        position: position.at(&point),
        ports: [first.port.clone(), second.port.clone()],
        cycles: [first.cycle.at(&point), cycle.at(&point)],
    }))
}

/// `None` before it is scheduled.
fn of_flow(flow: &Flow) -> Option<Ports> {
    let label =
        |name: &str, place: &Place| Label { text: format!("the port {name}"), place: place.clone(), tile: None };
    let mut ports = Ports::default();
    for (number, buffer) in flow.plan.buffers.iter_enumerated() {
        let Producer::Host { array } = buffer.producer else { continue };
        ports.inputs.push(Traffic {
            port: label(&buffer.name, &buffer.place),
            array,
            iterations: affine::spans(&flow.plan.producer(number).extents),
            position: Expr::rank(&flow.arrays[array].shape, &buffer.element),
            cycle: flow.written(number)?,
        });
    }
    for export in &flow.plan.exports {
        ports.outputs.push(Traffic {
            port: label(&export.name, &export.place),
            array: export.array,
            iterations: export.iterations.clone(),
            position: Expr::rank(&flow.arrays[export.array].shape, &export.element),
            cycle: flow.exported(export)?,
        });
    }
    Some(ports)
}

fn of_netlist(netlist: &ScheduledNetlist) -> Ports {
    let traffic = |(cell, port): (CellId, &Stream)| {
        let Transfer { array, sequence } = port.transfer();
        Traffic {
            port: netlist.cells[cell].label.clone(),
            array: *array,
            iterations: affine::spans(&sequence.extents),
            position: sequence.value.expr(),
            cycle: sequence.cycle.expr(),
        }
    };
    Ports { inputs: netlist.inputs().map(traffic).collect(), outputs: netlist.outputs().map(traffic).collect() }
}
