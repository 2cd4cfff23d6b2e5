//! A bare kernel needs no correspondence of registers: the loaded Verilog is compared with it as any circuit is.

use cgra_tv_check::Proved;
use cgra_tv_check::streams::choices::NoSearch;
use cgra_tv_check::streams::{Comparison, Witness};
use cgra_tv_ir::circuit::Circuit;
use cgra_tv_ir::error::Place;
use cgra_tv_ir::system::TransitionSystem;
use cgra_tv_ir::term::Copier;
use cgra_tv_solve::Prover;

use super::Unproved;
use crate::configured::with_open_upper_bits;
use crate::rtl::pad;
use crate::{Architecture, Interface, IoMode};

impl Unproved<'_> {
    /// `None` for an application, and for Verilog that writes to a memory.
    pub fn as_kernels(&self) -> Option<Comparison<'static>> {
        let (bitstream, architecture) = (self.bitstream, self.checker.architecture);
        bitstream.interface.arrays.is_empty().then_some(())?;
        let later = circuit(&bitstream.interface, &self.verilog, architecture)?;
        let earlier = bitstream.circuit(architecture).ok()?;
        let witness = Witness::in_order(&earlier);
        Comparison::new(earlier, later, witness).ok()
    }

    pub fn prove_as_kernel(&self, prover: &Prover) -> Option<Proved> {
        let proved = self.as_kernels()?.prove(&NoSearch, prover).result.ok()?;
        Some(self.checker.keep(self.comparison, self.bitstream, proved.and(self.lemmas.clone()), false))
    }
}

/// `None` if it writes to a memory.
fn circuit(interface: &Interface, system: &TransitionSystem, architecture: &Architecture) -> Option<Circuit> {
    let (mut circuit, from, place) =
        (Circuit::new(&interface.name, &Place::default()), &system.terms, &Place::default());
    let mut variables = Vec::new();
    for (name, &input) in &system.inputs {
        variables.push((input, circuit.open(&format!("the Verilog's {name}"), from.width(input))));
    }
    for port in &interface.inputs {
        let value = circuit.add_input(&port.name, port.port_type, port.cycle, place);
        if let Some(&input) = system.inputs.get(&pad(port.tile, port.network(), IoMode::Input)) {
            let wire = with_open_upper_bits(&mut circuit, &port.name, value, architecture.word_bits());
            variables.push((input, circuit.terms.zext(wire, architecture.word_bits())));
        }
    }
    let mut registers = Vec::new();
    for state in &system.states {
        let (node, name) = (from.node(state.variable), format!("the Verilog's {}", state.name));
        let variable = match node.index_width {
            0 => circuit.register(&name, node.width, state.initial.and_then(|initial| from.as_constant(initial))),
            bits => (state.next == Some(state.variable)).then(|| circuit.unknown_memory(&name, bits, node.width))?,
        };
        registers.extend((node.index_width == 0).then_some((variable, state.next?)));
        variables.push((state.variable, variable));
    }
    let mut copier = Copier::new(from, &circuit.terms);
    variables.into_iter().for_each(|(original, copy)| copier.bind(original, copy));
    registers.iter_mut().for_each(|(_, next)| *next = copier.copy(*next));
    let outputs: Vec<_> = system.outputs.values().map(|&output| copier.copy(output)).collect();
    registers.into_iter().for_each(|(register, next)| circuit.set_next(register, next));
    for (port, value) in interface.outputs.iter().zip(outputs) {
        (circuit.terms.width(value) == architecture.width(port.network()))
            .then(|| circuit.add_output(&port.name, port.port_type, port.cycle, place, value))?;
    }
    Some(circuit)
}
