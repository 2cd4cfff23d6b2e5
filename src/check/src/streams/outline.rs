//! The signals of both circuits that one wrong output depends on, cycle by cycle.

use cgra_tv_ir::circuit::unroll::Unroller;
use cgra_tv_ir::circuit::{Label, Port, PortType, Variable};
use cgra_tv_ir::term::{Assignment, Term, Terms};
use itertools::Itertools;

use super::{Miter, Point};
use crate::graph::{Graphs, Outline, Probe};
use crate::waiver::{Kind, Word};

pub fn graphs(miter: &Miter, point: Point, assignment: &Assignment) -> Option<Graphs> {
    let (terms, comparison) = (&miter.unknowns.terms, miter.comparison);
    let ports = [&comparison.before.outputs[point.output], &comparison.after.outputs[comparison.outputs[point.output]]];
    let outlines = [0, 1].map(|side| outline(terms, &miter.sides[side], ports[side], &ports[0].name, point.sample));
    Graphs::new(terms, outlines, assignment)
}

fn outline(terms: &Terms, side: &Unroller, output: &Port, name: &str, sample: u32) -> Outline {
    let circuit = side.circuit;
    let labels = circuit.signals.iter().map(|(term, label)| (*term, label)).into_group_map();
    let below = |(term, cycle): (Term, u32)| match circuit.variables.get(&term) {
        Some(&Variable::Register { next, .. }) if cycle > 0 && next != term => vec![(next, cycle - 1)],
        Some(&Variable::Guarded { value, .. }) => vec![(value, cycle)],
        _ => circuit.terms.node(term).operands().iter().map(|&operand| (operand, cycle)).collect(),
    };
    let has_floats = circuit.inputs.iter().any(|port| port.port_type == PortType::Bfloat);
    let inner = if has_floats { PortType::Bfloat.into() } else { Kind::Signed };
    let probe = |key: (Term, u32), label: Label, kind| {
        let word = Word { term: side.instances[&key].value, kind };
        Probe { name: label.text.clone(), label, word, cycle: Some(key.1.into()) }
    };
    let named = |text: &str| Label { text: text.into(), ..Label::default() };
    let of_port = |key, port: &Port, name: &str| {
        probe(key, Label { place: port.place.clone(), ..named(name) }, port.port_type.into())
    };
    let probes = |key: (Term, u32)| {
        let value = side.instances[&key].value;
        if circuit.terms.is_constant(key.0) || terms.node(value).index_width > 0 {
            return Vec::new();
        }
        let leaf = match circuit.variables.get(&key.0) {
            Some(&Variable::Input(at)) => Some(of_port(key, &circuit.inputs[at], &circuit.inputs[at].name)),
            Some(Variable::Register { name, .. } | Variable::Open(name)) if below(key).is_empty() => {
                Some(probe(key, named(name), inner))
            }
            _ => None,
        };
        let labelled = labels.get(&key.0).into_iter().flatten().map(|&label| probe(key, label.clone(), inner));
        leaf.into_iter().chain(labelled).collect()
    };
    let root = (output.value, sample + output.cycle);
    Outline::trace((root, of_port(root, output, name)), &below, &probes)
}
