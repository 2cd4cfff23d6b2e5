//! Turns a failing assignment into a counterexample in the user's terms.

use cgra_tv_ir::circuit::unroll::{Unknown, Unroller};
use cgra_tv_ir::circuit::{Label, PortType};
use cgra_tv_ir::term::{Assignment, Bits, Evaluator, Term, Value, mask};
use cgra_tv_solve::Simulation;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Miter, Point};
use crate::Verdict;
use crate::evidence::{Counterexample, InputTrace, Observation, Parting};

pub fn refutation(miter: &Miter, point: Point, assignment: &Assignment) -> Verdict {
    let (terms, comparison) = (&miter.unknowns.terms, miter.comparison);
    let [before, after] = point.sides;
    let roots = [before.value, after.value, before.undefined, after.undefined];
    let evaluator = Evaluator::once(terms, roots, assignment);
    let unknowns = roots.iter().flat_map(|&root| miter.unknowns.under(root)).unique().collect_vec();
    let value_of = |variable: Term| evaluator.get(variable, 0);

    let samples = unknowns.iter().filter_map(|&(unknown, variable)| match unknown {
        Unknown::Sample { stream, sample } => Some(((stream, sample), variable)),
        _ => None,
    });
    let samples: std::collections::BTreeMap<(usize, i64), Term> = samples.collect();
    let all_samples = || samples.keys().map(|&(_, sample)| sample).chain([point.sample.into()]);
    let window = all_samples().min().unwrap_or(0)..=all_samples().max().unwrap_or(0);
    let stream_values = |stream: usize| {
        let zero = Bits::new(comparison.before.inputs[stream].port_type.width(), 0);
        let value = |sample| samples.get(&(stream, sample)).map_or(zero.clone(), |&term| value_of(term).bits().clone());
        window.clone().map(value).collect_vec()
    };
    let inputs = comparison.before.inputs.iter().enumerate().map(|(stream, port)| InputTrace {
        name: port.name.clone(),
        matters: samples.range((stream, i64::MIN)..(stream, i64::MAX)).next().is_some(),
        values: stream_values(stream).iter().map(|value| show(value, port.port_type)).collect(),
    });
    let position = (i64::from(point.sample) - window.start()) as usize;
    let is_runnable =
        comparison.after.inputs.iter().chain(&comparison.after.outputs).all(|port| port.port_type.width() <= 64);
    let is_replayable = is_runnable && evaluator.words(after.undefined) == [0] && {
        let fed = comparison.streams.iter().map(|&stream| stream_values(stream).iter().map(Bits::low_u64).collect());
        let results = comparison.after.run(&fed.collect_vec(), position + 1, |_| ());
        results[comparison.outputs[point.output]][position] == evaluator.words(after.value)[0]
    };
    let others = unknowns.iter().filter(|(unknown, _)| !matches!(unknown, Unknown::Sample { .. }));
    let state = others.map(|&(unknown, variable)| match value_of(variable) {
        Value::Bits(bits) => (miter.describe(unknown), bits.to_string()),
        Value::Array(cells) => {
            (miter.describe(unknown), cells.iter().map(|(index, bits)| format!("[{index}] {bits}")).join(" "))
        }
    });

    let port = &comparison.before.outputs[point.output];
    let result = |side: usize| match evaluator.words(point.sides[side].undefined) {
        [1] => "undefined".into(),
        _ => show(value_of(point.sides[side].value).bits(), port.port_type),
    };
    let parting = first_parting(miter, point, assignment);
    let places =
        parting.iter().flat_map(|parting| parting.before.iter().chain([&parting.after])).map(|signal| &signal.place);
    let place = places.chain([&port.place]).find(|place| place.line > 0).unwrap_or(&comparison.before.place).clone();
    Verdict::refuted(Counterexample {
        inputs: inputs.collect(),
        state: state.collect(),
        output: port.name.clone(),
        position,
        cycle: point.sample + comparison.after.outputs[comparison.outputs[point.output]].cycle,
        before: result(0),
        after: result(1),
        parting,
        replay: None,
        is_replayable,
        later_inputs: comparison.streams.clone(),
    })
    .at(place)
    .with_graphs(super::outline::graphs(miter, point, assignment))
}

fn show(value: &Bits, port_type: PortType) -> String {
    if value.width() > 64 { value.to_string() } else { port_type.show(value.low_u64()) }
}

/// The labelled signals of one side, in each cycle in which `root` depends on them, inputs first.
fn signals<'a>(miter: &Miter, side: &Unroller<'a>, root: Term) -> Vec<(Term, u32, &'a Label)> {
    let terms = &miter.unknowns.terms;
    let cone: FxHashSet<Term> = terms.cone([root]).into_iter().collect();
    let labels =
        side.circuit.signals.iter().enumerate().map(|(order, (term, label))| (*term, (order, label))).into_group_map();
    let instances = side
        .instances
        .iter()
        .filter(|(_, instance)| cone.contains(&instance.value) && terms.node(instance.value).is_narrow());
    let labelled = instances.flat_map(|(&(term, cycle), instance)| {
        labels.get(&term).into_iter().flatten().map(move |&(order, label)| (instance.value, order, cycle, label))
    });
    labelled
        .sorted_by_key(|&(value, order, cycle, _)| (value, order, cycle))
        .map(|(value, _, cycle, label)| (value, cycle, label))
        .collect()
}

/// The earliest signal of the later side that is no signal of the earlier side, on a path of such to the output.
fn first_parting(miter: &Miter, point: Point, assignment: &Assignment) -> Option<Parting> {
    let terms = &miter.unknowns.terms;
    let roots = point.sides.map(|side| side.value);
    let [earlier, later] = [0, 1].map(|side| signals(miter, &miter.sides[side], roots[side]));
    let evaluator = Evaluator::once(terms, roots, assignment);
    let value = |term: Term| evaluator.words(term)[0];
    let mut simulation = Simulation::new(terms, &roots, 64);
    let mut behaviour = |term: Term| (simulation.signature(term), value(term));
    let known: FxHashSet<_> = earlier.iter().map(|&(term, ..)| behaviour(term)).collect();
    let agreed =
        later.iter().map(|&(term, ..)| term).filter(|&term| term != roots[1] && known.contains(&behaviour(term)));
    let agreed: FxHashSet<Term> = agreed.collect();
    let unexplained = terms.cone_until([roots[1]], |term| agreed.contains(&term));
    let strays = later.iter().filter(|(term, ..)| unexplained.binary_search(term).is_ok()).collect_vec();

    // Words are compared as far as the narrower goes: a narrow value has anything above it.
    let differ = |a: Term, b: Term| (value(a) ^ value(b)) & mask(terms.width(a).min(terms.width(b))) != 0;
    let counterpart = |&&(term, _, label): &&(Term, u32, &Label)| {
        let corresponds = |other: &Label| match (label.tile, other.tile) {
            (Some(tile), Some(other)) => tile == other,
            _ => label.place.line > 0 && label.place == other.place,
        };
        let is_alike = |other: Term| (terms.width(other) == 1) == (terms.width(term) == 1);
        let mut candidates = earlier.iter().filter(|&&(other, _, label)| is_alike(other) && corresponds(label));
        candidates.clone().next_back().filter(|_| candidates.all(|&(other, ..)| differ(term, other)))
    };
    let (stray, partner) = match strays.iter().find_map(|stray| Some((*stray, counterpart(stray)?))) {
        Some((stray, partner)) => (stray, Some(partner)),
        None => {
            let stray = *strays.iter().find(|(term, ..)| !terms.is_constant(*term)).or(strays.last())?;
            let lanes = simulation.words(stray.0).to_vec();
            let alike = earlier.iter().filter(|(other, ..)| terms.width(*other) == terms.width(stray.0));
            let agreement = |other: Term| simulation.words(other).iter().zip(&lanes).filter(|(a, b)| a == b).count();
            let scored = alike.map(|signal| (signal.0, signal)).collect_vec();
            let mut agreement = agreement;
            let closest =
                scored.into_iter().map(|(other, signal)| (agreement(other), signal)).max_by_key(|&(score, _)| score);
            (
                stray,
                closest
                    .filter(|&(score, signal)| score > lanes.len() / 2 && differ(stray.0, signal.0))
                    .map(|(_, signal)| signal),
            )
        }
    };
    let observe = |&(term, cycle, label): &(Term, u32, &Label)| Observation {
        signal: label.text.clone(),
        value: evaluator.get(term, 0).bits().to_string(),
        cycle,
        tile: label.tile,
        place: label.place.clone(),
    };
    Some(Parting { before: partner.map(observe), after: observe(stray) })
}
