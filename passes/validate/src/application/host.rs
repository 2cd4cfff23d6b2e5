//! A host with one buffer for each array gets the results that the other proofs speak of.
//!
//! Those take every input port to carry first contents, and of two output ports the one that is listed later to
//! decide an element. The host reads and stores each word in its cycle, in no stated order within a cycle. Both agree
//! if every element passes its ports in strictly rising cycles: the inputs first, and then the outputs as listed.
//! That is one question about indices for each pair of ports, whatever the size of the frame.

use cgra_tv_check::Verdict;
use cgra_tv_check::evidence::WrongElement;
use cgra_tv_fabric::frame::{Array, Flow, Machine, Meaning, Producer, Role};
use cgra_tv_ir::affine::{self, Expr, Int, Span, System};
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Place, Result};
use cgra_tv_solve::Prover;
use itertools::Itertools;

use super::Proof;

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

/// An element that passes the second of two ports no later than the first.
struct Hazard {
    element: String,
    cycles: [Int; 2],
}

/// What has no cycles yet passes.
pub fn check_order(meaning: &Meaning, prover: &Prover) -> Proof {
    let Ports { inputs, outputs } = match meaning {
        Meaning::Program(_) => return Ok(()),
        Meaning::Flow(flow) => of_flow(flow).unwrap_or_default(),
        Meaning::Machine(machine) => of_machine(machine),
    };
    for (input, output) in inputs.iter().cartesian_product(&outputs) {
        if let Some(Hazard { element, cycles: [read, written] }) = hazard(input, output, meaning.arrays(), prover)? {
            let rule = format!(
                "an element must be read before it is overwritten, \
                 but {element} enters in cycle {read} and leaves in cycle {written}"
            );
            let arrived = format!("the result from {}", output.port.text);
            return Err(refutation(rule, &input.port, element, read, [arrived, "the first contents".into()]).into());
        }
    }
    for [dead, live] in outputs.iter().array_combinations() {
        if let Some(Hazard { element, cycles: [late, early] }) = hazard(dead, live, meaning.arrays(), prover)? {
            let rule = format!(
                "a dead value must leave before the live one, \
                 but that of {element} leaves in cycle {late} and the live one in cycle {early}"
            );
            let values = ["a dead value".into(), format!("the value from {}, which is listed later", live.port.text)];
            return Err(refutation(rule, &dead.port, element, late, values).into());
        }
    }
    Ok(())
}

fn refutation(rule: String, port: &Label, pixel: String, cycle: Int, [arrived, expected]: [String; 2]) -> Verdict {
    let (cycle, tile, unit) = (Some(cycle), port.tile, Some(port.text.clone()));
    let incident = WrongElement { pixel, cycle, tile, unit, arrived, expected, ..WrongElement::default() };
    Verdict::wrong_element(rule, incident).at(port.place.clone())
}

/// The one with the lowest position.
fn hazard(first: &Traffic, second: &Traffic, arrays: &[Array], prover: &Prover) -> Result<Option<Hazard>> {
    if first.array != second.array {
        return Ok(None);
    }
    let spans = [&first.iterations[..], &second.iterations].concat();
    let own = &Expr::indices(spans.len())[first.iterations.len()..];
    let (position, cycle) = (second.position.of(own), second.cycle.of(own));
    let constraints = vec![&first.position - &position, &position - &first.position, &first.cycle - &cycle];
    let point = prover.least(&System { spans, constraints }, &first.position)?;
    Ok(point.map(|point| Hazard {
        element: arrays[first.array].show(position.at(&point)),
        cycles: [first.cycle.at(&point), cycle.at(&point)],
    }))
}

/// `None` before it is scheduled.
fn of_flow(flow: &Flow) -> Option<Ports> {
    let label =
        |name: &str, place: &Place| Label { text: format!("the port {name}"), place: place.clone(), tile: None };
    let mut ports = Ports::default();
    for (number, buffer) in flow.plan.buffers.iter().enumerate() {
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

fn of_machine(machine: &Machine) -> Ports {
    let mut ports = Ports::default();
    for cell in &machine.cells {
        let (list, transfer) = match &cell.role {
            Role::Input(port) => (&mut ports.inputs, port.timed()),
            Role::Output(port) => (&mut ports.outputs, port.timed()),
            _ => continue,
        };
        list.push(Traffic {
            port: cell.label.clone(),
            array: transfer.array,
            iterations: affine::spans(&transfer.sequence.extents),
            position: transfer.sequence.value.expr(),
            cycle: transfer.sequence.cycle.expr(),
        });
    }
    ports
}
