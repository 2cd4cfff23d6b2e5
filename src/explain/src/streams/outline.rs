//! The signals of both kernels that one wrong output depends on, cycle by cycle.

use std::collections::HashMap;

use cgra_tv_check::graph::{Graphs, Probe};
use cgra_tv_check::streams::{Miter, Point, Side};
use cgra_tv_check::waiver::{Kind, Word};
use cgra_tv_ir::circuit::{Label, Port, PortType};
use cgra_tv_ir::system::Role;
use cgra_tv_ir::term::{Assignment, Term};
use itertools::Itertools;

use crate::graph::{self, Outline};

/// A term of a kernel, and a cycle.
type Key = (Term, u32);

pub fn graphs(miter: &Miter, point: Point, assignment: &Assignment) -> Option<Graphs> {
    let ports = miter.comparison.outputs(point.output);
    let outlines = [0, 1].map(|side| {
        let (prober, port) = (Prober::new(&miter.sides[side]), ports[side]);
        let root = (port.value, point.sample + port.cycle);
        let result = prober.of_port(root, port, &ports[0].name);
        Outline::trace((root, result), &|key| prober.operands(key), &|key| prober.probes(key))
    });
    graph::graphs(miter.terms(), outlines, assignment)
}

struct Prober<'a, 'b> {
    side: &'a Side<'b>,
    labels: HashMap<Term, Vec<&'b Label>>,
    /// How a value inside the kernel is shown.
    kind: Kind,
}

impl<'a, 'b> Prober<'a, 'b> {
    fn new(side: &'a Side<'b>) -> Self {
        let labels = side.circuit.labels.iter().map(|(term, label)| (*term, label)).into_group_map();
        let has_floats = side.circuit.inputs.iter().any(|port| port.port_type == PortType::Bfloat);
        Self { side, labels, kind: if has_floats { PortType::Bfloat.into() } else { Kind::Signed } }
    }

    /// Without an arm that a constant condition rules out.
    fn operands(&self, (term, cycle): Key) -> Vec<Key> {
        let mut operands = match self.side.unrolling.roles.get(term) {
            Some(Role::State(state)) => state.update().zip(cycle.checked_sub(1)).into_iter().collect(),
            Some(Role::Guarded(guard)) => vec![(guard.value, cycle)],
            _ => self.side.circuit.terms.node(term).operands().iter().map(|&operand| (operand, cycle)).collect(),
        };
        operands.retain(|&(term, cycle)| self.side.unrolling.built(term, cycle).is_some());
        operands
    }

    fn probes(&self, key @ (term, _): Key) -> Vec<Probe> {
        let circuit = self.side.circuit;
        if circuit.terms.is_constant(term) || circuit.terms.node(term).index_width > 0 {
            return Vec::new();
        }
        let leaf = match self.side.unrolling.roles.get(term) {
            Some(Role::Input(at)) => Some(self.of_port(key, &circuit.inputs[at], &circuit.inputs[at].name)),
            Some(Role::State(state)) if self.operands(key).is_empty() => {
                Some(self.probe(key, Label { text: state.name.clone(), ..Label::default() }, self.kind))
            }
            _ => None,
        };
        let labels = self.labels.get(&term).into_iter().flatten();
        leaf.into_iter().chain(labels.map(|&label| self.probe(key, label.clone(), self.kind))).collect()
    }

    fn of_port(&self, key: Key, port: &Port, name: &str) -> Probe {
        self.probe(key, Label { text: name.into(), place: port.place.clone(), tile: None }, port.port_type.into())
    }

    fn probe(&self, (term, cycle): Key, label: Label, kind: Kind) -> Probe {
        let term = self.side.unrolling.built(term, cycle).expect("only what was built is followed");
        Probe { name: label.text.clone(), label, word: Word { term, kind }, cycle: Some(cycle.into()) }
    }
}
