//! A function of scalars without control flow, as a circuit that takes one sample in each cycle.

use cgra_tv_ir::circuit::{Circuit, Label, PortType};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Guard, Signal, Value, defined};
use cgra_tv_ir::term::{Copier, Term, Terms};
use itertools::Itertools;

use super::{body, place_of, require_arithmetic, run, scalar_type};
use crate::arith::unsupported;
use crate::ir::Op;
use crate::semantics::{Machine, interface_of};

/// An output is undefined where it is poison, and where the function's behaviour is undefined.
///
/// With `shows_behaviour`, one more output is undefined exactly where the behaviour is. With `word_bits`, an integer that is
/// wider has a port for each of its words, as in our designs.
pub fn kernel(name: &str, function: &Op, shows_behaviour: bool, word_bits: Option<u32>) -> Result<Circuit> {
    let body = body(function)?;
    let mut circuit = Circuit::new(name, function.place());
    let mut inputs = Vec::new();
    for (argument, origin) in &body.arguments {
        let (name, place) = (origin.name.as_deref().unwrap_or_default(), place_of(origin, function));
        let words = ports(name, scalar_type(argument, place)?, word_bits);
        let words = words.iter().map(|(name, port_type)| circuit.add_input(name, *port_type, 0, place)).collect_vec();
        inputs.push(words[1..].iter().fold(words[0], |low, &high| circuit.terms.concat(high, low)));
    }

    // A run begins by looking through every callee, so a call is refused before that.
    body.ops.iter().filter(|op| op.name != "func.return").try_for_each(require_arithmetic)?;
    let t = &circuit.terms;
    let mut interface = interface_of(t, function)?;
    for (argument, input) in interface.arguments.iter_mut().zip(inputs) {
        argument.value = defined(t, input).into();
    }
    let mut recorder = Recorder::new(t);
    let finish = run(t, &mut recorder, function, &interface)?;
    let Recorder { undefined, has_poison, labels, hazards, .. } = recorder;
    let never = t.truth(false);

    for (signal, label) in labels {
        circuit.label(signal, label);
    }
    for (hazard, label) in hazards {
        circuit.label_hazard(hazard, label);
    }
    let end = body.ops.last().ok_or_else(|| unsupported(function))?;
    for (word, operand) in finish.words.iter().zip_eq(&end.operands) {
        let mut low = 0;
        for (name, port_type) in ports(&word.name, scalar_type(operand, end.place())?, word_bits) {
            let bits = circuit.terms.slice(word.signal.value, low, port_type.width());
            let value = circuit.undefined_if(circuit.terms.or(word.signal.poison, undefined), bits);
            circuit.add_output(&name, port_type, 0, end.place(), value);
            low += port_type.width();
        }
    }
    if circuit.outputs.is_empty() {
        circuit.note("returns nothing, so there is nothing to compare");
    } else if undefined != never || has_poison {
        circuit.note("a result may be anything where the source has poison or undefined behaviour");
    }
    if shows_behaviour {
        let value = circuit.undefined_if(undefined, never);
        circuit.add_output("behaviour", PortType::Integer(1), 0, function.place(), value);
    }
    Ok(circuit)
}

/// The ports of one argument or result, the lowest first.
fn ports(name: &str, whole: PortType, word_bits: Option<u32>) -> Vec<(String, PortType)> {
    match (whole, word_bits) {
        (PortType::Integer(bits), Some(word_bits)) if bits > word_bits => {
            let port = |word| (format!("{name}.word{word}"), PortType::Integer(word_bits.min(bits - word * word_bits)));
            (0..bits.div_ceil(word_bits)).map(port).collect()
        }
        _ => vec![(name.into(), whole)],
    }
}

struct Recorder<'a> {
    t: &'a Terms,
    /// The bit that is 1 where the behaviour of some op is undefined.
    undefined: Term,
    /// The same for the op that is running.
    undefined_here: Term,
    has_poison: bool,
    labels: Vec<(Term, Label)>,
    /// For each op, the bit that is 1 where it adds poison or undefined behaviour of its own.
    hazards: Vec<(Term, Label)>,
}

impl<'a> Recorder<'a> {
    fn new(t: &'a Terms) -> Self {
        let never = t.truth(false);
        Self { t, undefined: never, undefined_here: never, has_poison: false, labels: Vec::new(), hazards: Vec::new() }
    }

    /// `bit` as it would be if no operand were poison.
    fn without_poison_of(&self, operands: &[Value], bit: Term) -> Term {
        let mut copier = Copier::new(self.t, self.t);
        for &Signal { value, poison } in operands.iter().flat_map(Value::lanes) {
            copier.bind(value, value);
            copier.bind(poison, self.t.truth(false));
        }
        copier.copy(bit)
    }
}

impl Machine for Recorder<'_> {
    fn step(&mut self, op: &Op) -> Result<()> {
        self.undefined_here = self.t.truth(false);
        if op.name == "func.return" { Ok(()) } else { require_arithmetic(op) }
    }

    /// Every guard holds, since there are no branches.
    fn undefined(&mut self, _: &Guard, condition: Term, _: Term, _: &Op) {
        self.undefined = self.t.or(self.undefined, condition);
        self.undefined_here = self.t.or(self.undefined_here, condition);
    }

    fn computed(&mut self, op: &Op, operands: &[Value], results: &mut [Value]) -> Result<()> {
        let t = self.t;
        let label = |text: String| Label { text, place: op.place().clone(), tile: None };
        let results = results.iter().flat_map(Value::lanes);
        let poison = t.any(results.clone().map(|result| result.poison).dedup());
        self.has_poison |= poison != t.truth(false);
        let hazard = self.without_poison_of(operands, t.or(poison, self.undefined_here));
        self.hazards.push((hazard, label(op.result_name.clone())));
        let labels = results.enumerate().map(|(position, result)| (result.value, label(op.name_of_result(position))));
        self.labels.extend(labels);
        Ok(())
    }
}
