//! Both circuits of a comparison side by side in BTOR2, with their real registers and no unrolling.
//!
//! One stream feeds both sides, each through as many registers as its port's cycle asks for.

use cgra_tv_ir::circuit::{Circuit, Variable};
use cgra_tv_ir::system::btor2::{Id, Writer};
use cgra_tv_ir::term::{Bits, Op, Term, recurse};
use rustc_hash::FxHashMap;

use super::Comparison;

/// A signal, and the bit that says that it is undefined.
type Signal = (Id, Option<Id>);

pub fn miter(comparison: &Comparison) -> String {
    let Comparison { before, after, streams, outputs, .. } = comparison;
    let mut writer = Writer::default();
    let sources: Vec<Id> = before.inputs.iter().map(|port| writer.node("input", port.port_type.width(), &[])).collect();
    let mut side = |circuit: &Circuit, streams: &[usize]| {
        let feed = |(port, &stream): (&cgra_tv_ir::circuit::Port, &usize)| {
            writer.delay(sources[stream], port.port_type.width(), port.cycle, None)
        };
        let inputs = circuit.inputs.iter().zip(streams).map(feed).collect();
        Side { circuit, inputs, signals: FxHashMap::default(), registers: Vec::new() }.outputs(&mut writer)
    };
    let earlier = side(before, &(0..before.inputs.len()).collect::<Vec<_>>());
    let later = side(after, streams);
    let (never, always) = (writer.constant(&Bits::new(1, 0)), writer.constant(&Bits::new(1, 1)));
    let mut bad = never;
    for (output, &counterpart) in outputs.iter().enumerate() {
        let (old, new) = (&before.outputs[output], &after.outputs[counterpart]);
        let cycle = old.cycle.max(new.cycle);
        let mut align = |(value, undefined): Signal, port: &cgra_tv_ir::circuit::Port| {
            let wait = cycle - port.cycle;
            (
                writer.delay(value, port.port_type.width(), wait, None),
                writer.delay(undefined.unwrap_or(never), 1, wait, None),
            )
        };
        let (old, new) = (align(earlier[output], old), align(later[counterpart], new));
        let is_due = writer.delay(always, 1, cycle, Some(never));
        let differs = writer.node("neq", 1, &[old.0, new.0]);
        let is_wrong = writer.node("or", 1, &[differs, new.1]);
        let is_defined = writer.node("not", 1, &[old.1]);
        let counts = writer.node("and", 1, &[is_due, is_defined]);
        let fails = writer.node("and", 1, &[counts, is_wrong]);
        bad = writer.node("or", 1, &[bad, fails]);
    }
    writer.line(format!("bad {bad}"));
    writer.finish()
}

struct Side<'a> {
    circuit: &'a Circuit,
    inputs: Vec<Id>,
    signals: FxHashMap<Term, Signal>,
    /// Registers whose next value is still to be written.
    registers: Vec<(Signal, Term)>,
}

impl Side<'_> {
    fn outputs(mut self, writer: &mut Writer) -> Vec<Signal> {
        let circuit = self.circuit;
        let outputs = circuit.outputs.iter().map(|port| self.signal(writer, port.value)).collect();
        while let Some(((state, undefined), next)) = self.registers.pop() {
            let (value, next_undefined) = self.signal(writer, next);
            writer.node("next", circuit.terms.width(next), &[state, value]);
            if let Some(undefined) = undefined {
                let next_undefined = next_undefined.unwrap_or_else(|| writer.constant(&Bits::new(1, 0)));
                writer.node("next", 1, &[undefined, next_undefined]);
            }
        }
        outputs
    }

    fn signal(&mut self, writer: &mut Writer, term: Term) -> Signal {
        if let Some(&known) = self.signals.get(&term) {
            return known;
        }
        let node = self.circuit.terms.node(term);
        let signal = recurse(|| match self.circuit.variables.get(&term) {
            None => self.operator(writer, term),
            Some(&Variable::Input(position)) => (self.inputs[position], None),
            Some(Variable::Choice(_)) => (writer.constant(&Bits::new(node.width, 0)), None),
            Some(Variable::Open(_)) => (writer.node("input", node.width, &[]), None),
            Some(Variable::Fixed(_)) => (writer.frozen_array(node.width, node.index_width), None),
            Some(Variable::Register { next, reset, .. }) => {
                let initial = reset.as_ref().map(|value| writer.constant(value));
                let has_guards =
                    self.circuit.variables.values().any(|variable| matches!(variable, Variable::Guarded { .. }));
                let defined = has_guards.then(|| writer.constant(&Bits::new(1, 0)));
                let state = (writer.state(node.width, initial), defined.map(|defined| writer.state(1, Some(defined))));
                self.registers.push((state, *next));
                state
            }
            Some(&Variable::Guarded { value, undefined }) => {
                let (guarded, guard) = (self.signal(writer, value), self.signal(writer, undefined));
                (guarded.0, writer.any([guarded.1, Some(guard.0), guard.1]))
            }
        });
        self.signals.insert(term, signal);
        signal
    }

    fn operator(&mut self, writer: &mut Writer, term: Term) -> Signal {
        let terms = &self.circuit.terms;
        if let Some(value) = terms.as_constant(term) {
            return (writer.constant(&value), None);
        }
        let node = terms.node(term);
        let (ids, undefined): (Vec<Id>, Vec<Option<Id>>) =
            node.operands().iter().map(|&operand| self.signal(writer, operand)).unzip();
        let value = writer.operator(terms, term, &ids);
        if node.op != Op::Ite || undefined[1..] == [None, None] {
            return (value, writer.any(undefined));
        }
        let never = writer.constant(&Bits::new(1, 0));
        let chosen = writer.node("ite", 1, &[ids[0], undefined[1].unwrap_or(never), undefined[2].unwrap_or(never)]);
        (value, writer.any([undefined[0], Some(chosen)]))
    }
}
