//! A configured PE as a cell.

use cgra_tv_ir::netlist::Function;
use cgra_tv_ir::term::Bits;

use crate::Network;
use crate::pe::{Operand, Pe, Pin};

impl Pe {
    /// Of the pins of [`Pin::ALL`], with the cycles that the PE's own register adds to each.
    pub fn function(self, instruction: &Bits, network: Network) -> (Function, [u32; 6]) {
        let operands = Pin::ALL.map(|pin| self.pins().any(|own| own == pin).then(|| self.operand(instruction, pin)));
        let function = Function::new(Pin::ALL.map(|pin| self.width(pin.network())), |terms, pins| {
            let operand = |at: usize| match operands[at] {
                Some(Operand::Port | Operand::Delayed) => pins[at],
                Some(Operand::Constant(value)) => terms.number_like(pins[at], value),
                Some(Operand::Held) | None => terms.number_like(pins[at], 0),
            };
            self.compute(terms, terms.constant(instruction), std::array::from_fn(operand))[network as usize]
        });
        (function, operands.map(|operand| (operand == Some(Operand::Delayed)).into()))
    }
}
