//! Cycle-by-cycle simulation. It shares only the evaluator with the proofs.

use super::{Circuit, Variable};
use crate::term::{Bits, Copier, Evaluator, Term, Value};

impl Circuit {
    /// The first `count` samples of each output, given those of each input. Ports have at most 64 bits.
    ///
    /// What the circuit leaves open is 0, and an undefined result is some fixed value.
    /// `progress` is told the number of cycles done, now and then.
    pub fn run(&self, inputs: &[Vec<u64>], count: usize, progress: impl Fn(usize)) -> Vec<Vec<u64>> {
        let live = self.live_variables();
        let mut plain = Copier::new(&self.terms, &self.terms);
        let guarded = live.iter().filter_map(|&variable| match self.variables[&variable] {
            Variable::Guarded { value, .. } => Some((variable, value)),
            _ => None,
        });
        let guarded: rustc_hash::FxHashMap<Term, Term> = guarded.collect();
        guarded.keys().for_each(|&variable| self.unguard(variable, &guarded, &mut plain));
        let mut evaluator = Evaluator::new(1);
        let mut registers = Vec::new();
        for &register in &live {
            if let Variable::Register { next, reset, .. } = &self.variables[&register] {
                registers.push((register, plain.copy(*next)));
                evaluator.include(&self.terms, [register, plain.copy(*next)]);
                reset.iter().for_each(|value| evaluator.set(register, 0, Value::Bits(value.clone())));
            }
        }
        let observed: Vec<Term> = self.outputs.iter().map(|port| plain.copy(port.value)).collect();
        evaluator.include(&self.terms, self.inputs.iter().map(|port| port.value).chain(observed.iter().copied()));

        let mut outputs = vec![Vec::with_capacity(count); self.outputs.len()];
        let last_cycle = self.outputs.iter().map(|port| port.cycle as usize).max().unwrap_or(0);
        for cycle in 0..count + last_cycle {
            for (port, samples) in self.inputs.iter().zip(inputs) {
                let sample = cycle.checked_sub(port.cycle as usize).and_then(|sample| samples.get(sample));
                evaluator.set(port.value, 0, Value::Bits(Bits::new(port.port_type.width(), *sample.unwrap_or(&0))));
            }
            evaluator.run();
            for ((port, &value), samples) in self.outputs.iter().zip(&observed).zip(&mut outputs) {
                if cycle >= port.cycle as usize && samples.len() < count {
                    samples.push(evaluator.words(value)[0]);
                }
            }
            let loaded: Vec<Value> = registers.iter().map(|&(_, next)| evaluator.get(next, 0)).collect();
            registers.iter().zip(loaded).for_each(|(&(register, _), value)| evaluator.set(register, 0, value));
            if cycle % 1024 == 0 {
                progress(cycle);
            }
        }
        outputs
    }

    /// Binds a guarded variable to its value, after those that the value is made of.
    fn unguard(&self, variable: Term, guarded: &rustc_hash::FxHashMap<Term, Term>, plain: &mut Copier) {
        if plain.copied(variable).is_none() {
            for inner in self.terms.cone_until([guarded[&variable]], |term| plain.copied(term).is_some()) {
                if guarded.contains_key(&inner) {
                    crate::term::recurse(|| self.unguard(inner, guarded, plain));
                }
            }
            let value = plain.copy(guarded[&variable]);
            plain.bind(variable, value);
        }
    }
}
