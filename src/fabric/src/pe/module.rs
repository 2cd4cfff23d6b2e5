//! The PE as a module of the array, with names for the signals that a reader looks for.

use cgra_tv_ir::term::Term;

use super::datapath::ARBITRARY_BITS;
use super::encoding::{DELAYED, Operation, in_words};
use super::{Pe, Pin, chosen_operand};
use crate::rtl::Module;

impl Pe {
    /// What an instruction leaves unassigned is 0 here.
    pub(crate) fn module(self) -> Module {
        let (mut m, ref t) =
            Module::new("pe", "The processing element: operand registers, the datapath, and its flags.");
        let (reset, instruction) = (m.input("reset", 1), m.input("instruction", self.instruction_width()));
        let mut operands = Pin::ALL.map(|pin| t.number(self.width(pin.network()), 0));
        for pin in self.pins() {
            let (name, width) = (pin.name(), self.width(pin.network()));
            m.section(&format!("{name}: a constant (mode 0), its register (1, and 3, which loads it) or the port (2)"));
            let [mode, constant] = self.operand_fields(pin).map(|field| field.of(t, instruction));
            let (mode, constant) =
                (m.wire(&format!("{name}_mode"), mode), m.wire(&format!("{name}_constant"), constant));
            let (port, register) = (m.input(name, width), m.register(&format!("{name}_register"), width));
            m.update(register, [(reset, t.number(width, 0)), (t.equals(mode, DELAYED), port)]);
            operands[pin.index()] = m
                .wire(["a", "b", "c", "d", "e", "f"][pin.index()], chosen_operand(t, mode, [constant, port, register]));
        }
        let [word, bit] = match self {
            Self::Custom(custom) => custom.add_to(&mut m, instruction, operands),
            _ => self.add_lassen_to(&mut m, instruction, operands),
        };
        m.output("word_out", word);
        m.output("bit_out", bit);
        m
    }

    fn add_lassen_to(self, m: &mut Module, instruction: Term, operands: [Term; 6]) -> [Term; 2] {
        let t = &*m.terms.clone();
        m.section("The fields of the instruction");
        let (controls, nothing) = (self.controls(), t.number(ARBITRARY_BITS, 0));
        let [opcode, is_signed, ..] = [
            ("opcode", controls.opcode),
            ("is_signed", controls.signed),
            ("lut", controls.lut),
            ("condition", controls.condition),
        ]
        .map(|(name, field)| m.wire(name, field.of(t, instruction)));
        m.section("The word that each operation gives");
        for operation in itertools::Itertools::unique((0..1 << t.width(opcode)).filter_map(|code| self.operation(code)))
        {
            let spelling = if let Operation::Helper(helper) = operation {
                format!("{helper:?}")
            } else {
                format!("{operation:?}")
            };
            let name = in_words(&spelling).replace(' ', "_");
            let words = [false, true].map(|signed| self.outcome(t, operation, signed, operands, nothing)[0]);
            if words[0] != words[1] {
                m.wire(&format!("{name}_unsigned"), words[0]);
                m.wire(&format!("{name}_signed"), words[1]);
            }
            m.wire(&format!("{name}_word"), t.switch(is_signed, |signed| [words[signed as usize]])[0]);
        }
        m.section("The chosen operation's word and flags");
        let names = ["result", "zero", "negative", "carry", "overflow", "own_bit"];
        names
            .into_iter()
            .zip(self.selected_outcome(t, instruction, operands, nothing))
            .for_each(|(name, term)| _ = m.wire(name, term));
        let [word, bit] = self.datapath(t, instruction, operands, nothing);
        [word, m.wire("flag", bit)]
    }
}
