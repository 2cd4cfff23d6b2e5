//! The product machine of two kernels: both side by side, with their real registers and no unrolling.
//!
//! One stream feeds both sides, each through as many registers as its port's cycle asks for. Poison is a bit beside each
//! register. The one bad state is a difference in an output.

use cgra_tv_check::streams::{Comparison, Sample};
use cgra_tv_ir::circuit::{Circuit, Port};
use cgra_tv_ir::system::{Property, State, TransitionSystem, Unrolling};
use cgra_tv_ir::term::{Term, Terms};
use itertools::Itertools;

struct Product<'a> {
    t: &'a Terms,
    /// Without its terms.
    system: TransitionSystem,
}

pub fn of(comparison: &Comparison) -> TransitionSystem {
    let (terms, before) = (Terms::default(), comparison.before());
    let mut product = Product { t: &terms, system: TransitionSystem::default() };
    let streams = before.inputs.iter().map(|port| product.input(&port.name, port.port_type.width())).collect_vec();
    let later_streams = comparison.witness().inputs.iter().map(|&stream| streams[stream]).collect_vec();
    let earlier = product.add_side("before", before, &streams);
    let later = product.add_side("after", comparison.after(), &later_streams);
    let pairs = comparison.witness().outputs.iter().enumerate();
    let bad =
        terms.any(pairs.map(|(own, &other)| product.differs(comparison.outputs(own), [earlier[own], later[other]])));
    let system = product.system;
    TransitionSystem { terms, properties: vec![(Property::Bad, vec![bad])], ..system }
}

impl Product<'_> {
    /// A number keeps namesakes apart.
    fn unique(&self, name: &str) -> String {
        format!("{name}#{}", self.system.inputs.len() + self.system.states.len())
    }

    fn input(&mut self, name: &str, width: u32) -> Term {
        let variable = self.t.variable(width);
        self.system.inputs.insert(self.unique(name), variable);
        variable
    }

    fn add_state(&mut self, name: &str, variable: Term, initial: Option<Term>, next: Term) {
        self.system.states.push(State { name: self.unique(name), variable, initial, next: Some(next) });
    }

    fn delayed(&mut self, value: Term, cycles: u32, initial: Option<Term>) -> Term {
        (0..cycles).fold(value, |value, _| {
            let register = self.t.variable(self.t.width(value));
            self.add_state("delay", register, initial, value);
            register
        })
    }

    /// Gives its outputs.
    fn add_side(&mut self, side: &str, circuit: &Circuit, streams: &[Term]) -> Vec<Sample> {
        let (t, from) = (self.t, &circuit.terms);
        let mut logic = Unrolling::new(&circuit.system, t);
        for (port, &stream) in circuit.inputs.iter().zip(streams) {
            logic.set(port.value, self.delayed(stream, port.cycle, None));
        }
        for &choice in circuit.choices.keys() {
            logic.set(choice, t.number(from.width(choice), 0));
        }
        let may_hold_poison = |state: &State| !circuit.guards.is_empty() && state.update().is_some();
        for state in &circuit.states {
            if state.next.is_none() {
                logic.set(state.variable, self.input(&format!("{side}.{}", state.name), from.width(state.variable)));
            } else if may_hold_poison(state) {
                logic.set_poison(state.variable, 0, t.variable(1));
            }
        }
        let sample = |term: Term| Sample { value: logic.value(term), is_poison: logic.poison(term, 0) };
        for state in &circuit.states {
            let Some(next) = state.next.map(sample) else { continue };
            let (name, present) = (format!("{side}.{}", state.name), sample(state.variable));
            self.add_state(&name, present.value, state.initial.map(|initial| logic.value(initial)), next.value);
            if may_hold_poison(state) {
                self.add_state(&format!("{name}.poison"), present.is_poison, Some(t.truth(false)), next.is_poison);
            }
        }
        circuit.outputs.iter().map(|port| sample(port.value)).collect()
    }

    /// The bit that is 1 where the later of two outputs is wrong, once both have given a sample.
    fn differs(&mut self, ports: [&Port; 2], samples: [Sample; 2]) -> Term {
        let (t, cycle) = (self.t, ports[0].cycle.max(ports[1].cycle));
        let [old, new] = [0, 1].map(|side| {
            let (Sample { value, is_poison }, wait) = (samples[side], cycle - ports[side].cycle);
            Sample { value: self.delayed(value, wait, None), is_poison: self.delayed(is_poison, wait, None) }
        });
        let is_due = self.delayed(t.truth(true), cycle, Some(t.truth(false)));
        t.all([is_due, t.not(old.is_poison), t.or(t.ne(old.value, new.value), new.is_poison)])
    }
}
