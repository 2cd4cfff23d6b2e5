//! The processing element: lassen, in three revisions, or a user's. Nothing else decodes an instruction.

mod custom;
mod datapath;
mod encoding;
mod float_helpers;
mod function;
mod module;
#[cfg(test)]
mod tests;

use cgra_tv_ir::circuit::Circuit;
use cgra_tv_ir::term::{Bits, Term, Terms};
use serde::{Deserialize, Serialize};

use super::Network;

pub use custom::{Custom, Datapath, PeReader, PeSource, Reading};
pub use encoding::Operand;

/// The only width that lassen has, and so the default for an array.
pub const LASSEN_WORD_BITS: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pe {
    Lassen84,
    Lassen67,
    Lassen63,
    /// It is read once, and lives as long as the program.
    #[serde(skip_deserializing)]
    Custom(&'static Custom),
}

/// One of the three word inputs or the three bit inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Pin(u8);

impl Pin {
    pub const ALL: [Self; 6] = [Self(0), Self(1), Self(2), Self(3), Self(4), Self(5)];

    pub fn new(network: Network, number: u8) -> Self {
        Self(3 * network as u8 + number)
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn network(self) -> Network {
        Network::ALL[self.index() / 3]
    }

    /// Among the pins of its network.
    pub fn number(self) -> u8 {
        self.0 % 3
    }

    pub fn name(self) -> &'static str {
        ["data0", "data1", "data2", "bit0", "bit1", "bit2"][self.index()]
    }
}

/// What a PE's inputs are connected to.
pub struct Wiring {
    pub instruction: Term,
    pub pins: [Term; 6],
    pub clock_enable: Term,
    /// Asynchronous.
    pub reset: Term,
    /// Whether registers that load are known to start at their reset value. Those that never load are.
    pub starts_from_reset: bool,
}

impl Wiring {
    /// In our fabric the clock always runs, also while it is being configured.
    pub fn of_fabric(terms: &Terms, instruction: Term, pins: [Term; 6]) -> Self {
        Self { instruction, pins, clock_enable: terms.truth(true), reset: terms.truth(false), starts_from_reset: false }
    }
}

pub struct Instance {
    /// By [`Network`].
    pub results: [Term; 2],
    pub registers: [Term; 6],
}

impl Pe {
    pub fn with_instruction_width(width: u32) -> Option<Self> {
        [Self::Lassen84, Self::Lassen67, Self::Lassen63].into_iter().find(|pe| pe.instruction_width() == width)
    }

    pub fn word_bits(self) -> u32 {
        if let Self::Custom(custom) = self { custom.word_bits } else { LASSEN_WORD_BITS }
    }

    /// Of its pins and its result on `network`.
    pub fn width(self, network: Network) -> u32 {
        network.bits(self.word_bits())
    }

    pub fn pins(self) -> impl Iterator<Item = Pin> {
        Pin::ALL.into_iter().filter(move |&pin| match self {
            Self::Custom(custom) => custom.pins.iter().any(|&(own, _)| own == pin),
            _ => self == Self::Lassen84 || pin != Pin(2),
        })
    }

    /// Adds a PE, with its registers, to `circuit`.
    pub fn instantiate(self, circuit: &mut Circuit, name: &str, wiring: Wiring) -> Instance {
        let (mut operands, mut registers) = (wiring.pins, wiring.pins);
        for pin in self.pins() {
            let (width, port) = (self.width(pin.network()), wiring.pins[pin.index()]);
            let [mode, constant] = self.operand_fields(pin).map(|field| field.of(&circuit.terms, wiring.instruction));
            let is_delayed = circuit.terms.equals(mode, encoding::DELAYED);
            let never_loads = circuit.terms.as_number(is_delayed) == Some(0);
            let reset = (wiring.starts_from_reset || never_loads).then(|| Bits::new(width, 0));
            let state = circuit.register(&format!("the {} register of {name}", pin.name()), width, reset);
            let terms = &circuit.terms;
            let unless_reset = |value| terms.ite(wiring.reset, terms.number(width, 0), value);
            let register = unless_reset(state);
            operands[pin.index()] = chosen_operand(terms, mode, [constant, port, register]);
            registers[pin.index()] = register;
            circuit.set_next(state, unless_reset(terms.ite(terms.and(is_delayed, wiring.clock_enable), port, state)));
        }
        if let Self::Custom(custom) = self {
            let open = |(number, width)| circuit.open(&format!("undefined value {number} of {name}"), width);
            let arbitrary: Vec<Term> = custom.arbitrary_widths().into_iter().enumerate().map(open).collect();
            return Instance {
                results: custom.datapath(&circuit.terms, wiring.instruction, operands, &arbitrary),
                registers,
            };
        }
        let arbitrary =
            circuit.open(&format!("the result of an unassigned opcode in {name}"), datapath::ARBITRARY_BITS);
        Instance { results: self.datapath(&circuit.terms, wiring.instruction, operands, arbitrary), registers }
    }

    /// The word and bit results of `instruction`, whatever its operand modes, for these operands.
    /// What the instruction leaves unassigned depends on new variables.
    pub fn compute(self, terms: &Terms, instruction: Term, operands: [Term; 6]) -> [Term; 2] {
        match self {
            Self::Custom(custom) => custom.datapath(terms, instruction, operands, &[]),
            _ => self.datapath(terms, instruction, operands, terms.variable(datapath::ARBITRARY_BITS)),
        }
    }
}

fn chosen_operand(terms: &Terms, mode: Term, [constant, port, register]: [Term; 3]) -> Term {
    terms.switch(mode, |mode| match mode {
        encoding::CONSTANT => [constant],
        encoding::PORT => [port],
        _ => [register],
    })[0]
}
