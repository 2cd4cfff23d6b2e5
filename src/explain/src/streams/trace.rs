//! Turns a failing assignment into a counterexample in the user's terms.

use std::collections::BTreeMap;

use cgra_tv_check::Verdict;
use cgra_tv_check::evidence::{Counterexample, InputTrace};
use cgra_tv_check::streams::{Comparison, Miter, Point, Sample, Unknown};
use cgra_tv_ir::circuit::{Port, PortType};
use cgra_tv_ir::term::{Assignment, Bits, Evaluator, Term, Value};
use itertools::Itertools;

use super::{describe, divergence, outline};

/// The consecutive samples of the inputs that one wrong output depends on.
struct Window {
    /// For each input of the earlier kernel.
    streams: Vec<Vec<Bits>>,
    /// For each, whether the output depends on it.
    matters: Vec<bool>,
    /// That of the wrong output's own sample.
    position: usize,
}

pub fn refutation(miter: &Miter, point: Point, assignment: &Assignment) -> Verdict {
    let (comparison, [before, after]) = (miter.comparison, point.sides);
    let roots = [before.value, after.value, before.is_poison, after.is_poison];
    let values = Evaluator::once(miter.terms(), roots, assignment);
    let unknowns = roots.iter().flat_map(|&root| miter.unknowns_under([root])).unique().collect_vec();
    let window = Window::new(&comparison.before().inputs, &unknowns, point.sample.into(), &values);
    let is_replayable = values.words(after.is_poison) == [0]
        && window.replay(comparison, point.output).is_some_and(|result| values.words(after.value) == [result]);
    let others = unknowns.iter().filter(|(unknown, _)| !matches!(unknown, Unknown::Sample { .. }));
    let state = others.map(|&(unknown, variable)| (describe(miter, unknown), show_state(&values.get(variable, 0))));

    let [port, later_port] = comparison.outputs(point.output);
    let result = |Sample { value, is_poison }| match values.words(is_poison) {
        [1] => "undefined".into(),
        _ => show(values.get(value, 0).bits(), port.port_type),
    };
    let divergence = divergence::first(miter, point, assignment);
    let signals = divergence.iter().flat_map(|own| own.before.iter().chain([&own.after]));
    let place = signals.map(|signal| &signal.place).chain([&port.place]).find(|place| place.line > 0);
    let place = place.unwrap_or(&comparison.before().place).clone();
    Verdict::refuted(Counterexample {
        inputs: window.traces(&comparison.before().inputs),
        state: state.collect(),
        output: port.name.clone(),
        position: window.position,
        cycle: point.sample + later_port.cycle,
        before: result(before),
        after: result(after),
        divergence,
        replay: None,
        is_replayable,
        later_inputs: comparison.witness().inputs.clone(),
    })
    .at(place)
    .with_graphs(outline::graphs(miter, point, assignment))
}

impl Window {
    fn new(inputs: &[Port], unknowns: &[(Unknown, Term)], own_sample: i64, values: &Evaluator) -> Self {
        let mut used = vec![BTreeMap::new(); inputs.len()];
        for &(unknown, variable) in unknowns {
            if let Unknown::Sample { stream, sample } = unknown {
                used[stream].insert(sample, values.get(variable, 0).bits().clone());
            }
        }
        let samples = used.iter().flat_map(BTreeMap::keys).copied();
        let (first, last) = (samples.clone().fold(own_sample, i64::min), samples.fold(own_sample, i64::max));
        let stream = |(port, used): (&Port, &BTreeMap<i64, Bits>)| {
            let zero = Bits::new(port.port_type.width(), 0);
            (first..=last).map(|sample| used.get(&sample).unwrap_or(&zero).clone()).collect()
        };
        Self {
            streams: inputs.iter().zip(&used).map(stream).collect(),
            matters: used.iter().map(|used| !used.is_empty()).collect(),
            position: (own_sample - first) as usize,
        }
    }

    /// What the later kernel gives on these inputs alone, from reset. `None` if a port is too wide to run.
    fn replay(&self, comparison: &Comparison, output: usize) -> Option<u64> {
        let (after, witness) = (comparison.after(), comparison.witness());
        after.inputs.iter().chain(&after.outputs).all(|port| port.port_type.width() <= 64).then_some(())?;
        let fed = witness.inputs.iter().map(|&stream| self.streams[stream].iter().map(Bits::low_u64).collect());
        Some(after.run(&fed.collect_vec(), self.position + 1, |_| ())[witness.outputs[output]][self.position])
    }

    fn traces(&self, inputs: &[Port]) -> Vec<InputTrace> {
        let trace = |(stream, port): (usize, &Port)| InputTrace {
            name: port.name.clone(),
            matters: self.matters[stream],
            values: self.streams[stream].iter().map(|value| show(value, port.port_type)).collect(),
        };
        inputs.iter().enumerate().map(trace).collect()
    }
}

fn show(value: &Bits, port_type: PortType) -> String {
    if value.width() > 64 { value.to_string() } else { port_type.show(value.low_u64()) }
}

fn show_state(value: &Value) -> String {
    match value {
        Value::Bits(bits) => bits.to_string(),
        Value::Array(cells) => cells.iter().map(|(index, bits)| format!("[{index}] {bits}")).join(" "),
    }
}
