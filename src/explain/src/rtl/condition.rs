//! Why the loaded Verilog fails: in which cycles, if that is what it depends on, and else for which inputs.

use std::time::{Duration, Instant};

use cgra_tv_check::evidence::Explanation;
use cgra_tv_check::problem::{Goal, Origin, Problem, Signal};
use cgra_tv_check::waiver::Word;
use cgra_tv_infer::correspondence::falsify::{Failure, SAMPLES, Sides, Stimulus};
use cgra_tv_ir::affine::{self, Expr, Int};
use cgra_tv_ir::netlist::Sequence;
use cgra_tv_ir::term::{Bits, Terms, Value};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::application;
use crate::condition::{Iterations, Options};

/// How many cycles times registers are unrolled for a short explanation. A thorough one takes ten times as many.
const MAX_UNROLLED: Int = 100_000;

/// Also tells whether the formula sets the wrong outputs well apart from the others.
pub fn by_cycle(sides: &Sides, failure: &Failure, options: &Options) -> (Explanation, bool) {
    let port = &sides.interface.outputs[failure.port];
    let samples = || Sequence::new(&[SAMPLES], &Expr::index(0), &Expr::index(0));
    let sequence =
        port.transfer.as_ref().map_or_else(samples, |transfer| transfer.sequence.clone()).delayed(port.cycle.into());
    let deadline = Instant::now() + Duration::from_millis(if options.is_thorough { 10_000 } else { 300 });
    let (mut wrong, mut seen) = (FxHashSet::default(), 0);
    let observe = |cycle: Int, _: &_| {
        seen = cycle;
        cycle <= failure.cycle || Instant::now() < deadline
    };
    sides.run_while(&failure.stimulus, sequence.cycles().high + 1, observe, |port, cycle| {
        wrong.insert((port, cycle));
        true
    });
    let (name, mut signals) = match port.transfer.as_ref().and_then(|transfer| sides.array(transfer.array)) {
        Some(array) if sequence.value.expr() == Expr::rank(&array.shape, &Expr::indices(array.shape.len())) => {
            let axes = application::axes(array.shape.len());
            (format!("{}[{}]", array.name, axes.iter().map(|(name, _)| name).join(", ")), axes)
        }
        Some(array) => (array.name.clone(), Vec::new()),
        None => (port.name.clone(), vec![("sample".into(), Expr::index(0))]),
    };
    signals.push(("cycle".into(), sequence.cycle.expr()));
    let fails = |iteration: &[Int]| {
        Some(sequence.cycle.at(iteration))
            .filter(|&cycle| cycle <= seen)
            .map(|cycle| wrong.contains(&(failure.port, cycle)))
    };
    let iterations = Iterations {
        failure: format!("{name} is wrong"),
        extents: &sequence.extents,
        signals,
        fails: &fails,
        search: None,
        population: 256,
    };
    iterations.explain(&sequence.in_cycle(failure.cycle).unwrap_or(affine::unrank(&sequence.extents, 0)), options)
}

/// The one wrong output, over the sequence of inputs before it. `None` if that is too long.
pub fn problem(sides: &Sides, failure: &Failure, name: &str, options: &Options) -> Option<Problem> {
    if failure.cycle * sides.systems[1].states.len() as Int > MAX_UNROLLED * if options.is_thorough { 10 } else { 1 } {
        return None;
    }
    let (t, interface) = (Terms::default(), sides.interface);
    let noise = if let Stimulus::Random { noise, .. } = failure.stimulus { noise } else { 0 };
    let (claims, elements) = sides.unrolled(&t, noise, 1, |port, cycle| (port, cycle) == (failure.port, failure.cycle));
    let mut problem =
        Problem { goals: vec![Goal { name: name.into(), claims }], part: Some(name.into()), ..Problem::default() };
    for (element @ (stream, position), term) in elements.into_iter().sorted() {
        let name = match sides.array(stream) {
            Some(array) => array.show(position),
            None => format!("{}[{position}]", interface.inputs[stream].name),
        };
        let port_type = sides.driven_type(stream);
        problem
            .seed
            .insert(term, Value::Bits(Bits::new(port_type.width(), failure.stimulus.value(element, port_type))));
        problem.signals.push(Signal::new(name, Word { term, kind: port_type.into() }, Origin::Input));
    }
    Some(Problem { terms: t, ..problem })
}
