//! Puts an obligation that fails into words, with the element and the cycle that it concerns.

use cgra_tv_check::Verdict;
use cgra_tv_check::application::cells::Pair;
use cgra_tv_check::application::{Hazard, Meaning, Network, OpenStep, Violation};
use cgra_tv_check::evidence::WrongElement;
use cgra_tv_ir::affine::{self, Expr, Int, System};
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::netlist::{CellId, Role, ScheduledNetlist, Sequence};
use cgra_tv_ir::program::flow::Flow;
use cgra_tv_ir::term::{mask, to_signed};
use itertools::Itertools;

use super::delivery::Route;
use super::iterations::WrongPort;
use super::{Context, Diagnosis, pixel};

pub fn diagnose(violation: Violation, context: Context) -> Result<Diagnosis> {
    let Context { earlier, later, network, .. } = context;
    let wrong = |verdict: Verdict| Diagnosis::Wrong(verdict.into());
    Ok(match (violation, earlier, later, network) {
        (Violation::EarlyRead { channel, iteration }, _, Meaning::Flow(flow), _) => {
            wrong(early_read(flow, channel, &iteration, context))
        }
        (Violation::OverwrittenInput(hazard), ..) => wrong(overwritten_input(hazard, later)),
        (Violation::LateDeadValue(hazard), ..) => wrong(late_dead_value(hazard, later)),
        (Violation::Undelivered { channel, tap, cell, part, iteration }, .., Some(network)) => {
            Route::new(network, channel, tap, context).diagnose(cell, &part, iteration)?
        }
        (Violation::WrongIndex { counter, tap, iteration }, .., Some(network)) => {
            wrong_index(network, counter, tap, iteration, context)
        }
        (Violation::CellsDiffer(pair), Meaning::Netlist(old), Meaning::Netlist(new), _) => {
            Diagnosis::Open(OpenStep::about(&new.cells[pair.new], &difference(old, new, pair)))
        }
        _ => unreachable!("each checker is given the sides that it speaks of"),
    })
}

fn early_read(flow: &Flow, channel: usize, iteration: &[Int], context: Context) -> Verdict {
    let (read, port, buffer) = flow.plan.channels().nth(channel).expect("a channel of the plan");
    let (age, taken) = flow.age(read, port, buffer).zip(flow.taken(read.statement, port)).expect("scheduled");
    let (cycle, wanted) = (taken.at(iteration), affine::all_at(&read.iteration, iteration));
    let written = flow.written(buffer).expect("scheduled");
    let writes = Sequence::new(&flow.plan.producer(buffer).extents, &written, &Expr::default());
    let show = |iteration: &[Int]| pixel(flow, flow.plan.buffers[buffer].statement, iteration);
    let element = WrongElement {
        pixel: pixel(flow, read.statement, iteration),
        cycle: Some(cycle),
        unit: Some(format!("the port {port}")),
        arrived: writes.latest(cycle).map_or("nothing yet".into(), |latest| format!("at best {}", show(&latest))),
        expected: format!("{}, which is written in cycle {}", show(&wanted), cycle - age.at(iteration)),
        ..WrongElement::default()
    };
    let fails = &|iteration: &[Int]| read.when.contains(iteration).then(|| age.at(iteration) < 0);
    let search = &|fails: bool, system: &System| {
        let parts = read.when.parts(&system.and([if fails { age.opposite() } else { age.clone() }]));
        parts.iter().map(|part| context.prover.point(part)).flatten_ok().next().transpose()
    };
    let wrong = WrongPort { flow, statement: read.statement, port, fails, search };
    Verdict::wrong_element("a read must come after its write".into(), element)
        .at(read.place.clone())
        .with_explanation(wrong.explain("is read too early", iteration, context.options))
}

fn overwritten_input(hazard: Hazard, later: &Meaning) -> Verdict {
    let Hazard { array, position, ports: [input, output], cycles: [read, written] } = hazard;
    let element = later.arrays()[array].show(position);
    let rule = format!(
        "an element must be read before it is overwritten, but {element} enters in cycle {read} and leaves in cycle {written}"
    );
    at_port(rule, input, element, read, [format!("the result from {}", output.text), "the first contents".into()])
}

fn late_dead_value(hazard: Hazard, later: &Meaning) -> Verdict {
    let Hazard { array, position, ports: [dead, live], cycles: [late, early] } = hazard;
    let element = later.arrays()[array].show(position);
    let rule = format!(
        "a dead value must leave before the live one, \
         but that of {element} leaves in cycle {late} and the live one in cycle {early}"
    );
    let values = ["a dead value".into(), format!("the value from {}, which is listed later", live.text)];
    at_port(rule, dead, element, late, values)
}

fn at_port(rule: String, port: Label, pixel: String, cycle: Int, [arrived, expected]: [String; 2]) -> Verdict {
    let (cycle, tile, unit) = (Some(cycle), port.tile, Some(port.text));
    let element = WrongElement { pixel, cycle, tile, unit, arrived, expected, ..WrongElement::default() };
    Verdict::wrong_element(rule, element).at(port.place)
}

fn wrong_index(network: &Network, counter: usize, tap: CellId, iteration: Vec<Int>, context: Context) -> Diagnosis {
    let (flow, link) = (network.flow, network.netlist.cells[tap].only_link());
    let (counter, cell) = (&flow.plan.counters[counter], &network.netlist.cells[link.cell]);
    let (Role::Generator(sequence), Some(bounds)) = (&cell.role, network.index_bounds(counter, tap)) else {
        unreachable!("the checker has found a generator");
    };
    let taken = flow.taken(counter.statement, &counter.port).expect("scheduled");
    let carried = |value: Int| match cell.width {
        1 => (value >= 0).into(),
        width => to_signed(value as u64 & mask(width), width),
    };
    let arrived = |at: &[Int]| carried(sequence.value.at(&sequence.pending(taken.at(at) - link.delay)));
    let expected = |at: &[Int]| carried(counter.value.at(at));
    if arrived(&iteration) == expected(&iteration) {
        let problem = format!("is not shown to give the index {}", counter.port);
        return Diagnosis::Open(OpenStep::about(cell, &problem).near([iteration]));
    }
    let element = WrongElement {
        pixel: pixel(flow, counter.statement, &iteration),
        cycle: Some(taken.at(&iteration)),
        unit: Some(format!("{}, for the port {}", cell.describe(), counter.port)),
        arrived: arrived(&iteration).to_string(),
        expected: expected(&iteration).to_string(),
        ..WrongElement::default()
    };
    let fails = &|at: &[Int]| Some(arrived(at) != expected(at));
    let search = &|fails: bool, system: &System| {
        if !fails {
            return context.prover.point(system);
        }
        bounds.iter().map(|bound| context.prover.point(&system.and([bound.opposite()]))).flatten_ok().next().transpose()
    };
    let wrong = WrongPort { flow, statement: counter.statement, port: &counter.port, fails, search };
    let verdict = Verdict::wrong_element("a generator must give its index in its cycle".into(), element)
        .with_explanation(wrong.explain("gets a wrong index", &iteration, context.options));
    Diagnosis::Wrong(verdict.at(cell.label.place.clone()).into())
}

/// The schedules of a cell, each with its name.
pub(super) fn sequences(netlist: &ScheduledNetlist, cell: CellId) -> Vec<(&'static str, &Sequence)> {
    match (&netlist.cells[cell].role, netlist.two_port(cell)) {
        (Role::Input(port) | Role::Output(port), _) => vec![("transfer", &port.transfer().sequence)],
        (Role::Generator(sequence), _) => vec![("controller", sequence)],
        (_, Some(memory)) => vec![("read port", memory.read), ("write port", memory.write)],
        _ => Vec::new(),
    }
}

fn fields(sequence: &Sequence) -> [String; 5] {
    let Sequence { extents, cycle, value } = sequence.normalised();
    [
        format!("the extents {extents:?}"),
        format!("the first cycle {}", cycle.first),
        format!("the cycle strides {:?}", cycle.strides),
        format!("the first value {}", value.first),
        format!("the value strides {:?}", value.strides),
    ]
}

/// In words, for cells that are not the same, their lag apart.
fn difference(old: &ScheduledNetlist, new: &ScheduledNetlist, pair: Pair) -> String {
    for ((part, before), (other, after)) in sequences(old, pair.old).into_iter().zip(sequences(new, pair.new)) {
        let mut fields = fields(&before.delayed(pair.lag)).into_iter().zip(fields(after));
        if let Some((wanted, given)) = fields.find(|(wanted, given)| part == other && wanted != given) {
            return format!("has in its {part} {given}, but its readers need {wanted}");
        }
    }
    format!("does not do what {} did", old.cells[pair.old].describe())
}
