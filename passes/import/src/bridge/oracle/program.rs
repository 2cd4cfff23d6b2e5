//! Every program of a given length: the opcodes and the register numbers are operands too.

use cgra_tv_check::waiver::Kind;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::term::{Term, Terms};
use itertools::Itertools;

use super::{Oracle, Outcome, read_operation};
use crate::bridge::locate::Setting;
use crate::bridge::operands::Operands;

const MAX_LENGTH: u32 = 64;
const MAX_CHOICES: usize = 256;
const MAX_REGISTERS: u32 = 32;

/// A variable that numbers `count` things, for each instruction.
fn field(operands: &Operands, oracle: &mut Oracle, name: &str, length: u32, count: u32) -> Result<Vec<Term>> {
    let (t, width) = (operands.t, count.next_power_of_two().ilog2().max(1));
    let fields = operands.vector(name, length, width, Kind::Unsigned)?;
    let bounds = fields.iter().map(|&field| t.ult(field, t.number(width, count.into())));
    oracle.domain.extend(bounds.filter(|_| count < 1 << width));
    Ok(fields)
}

fn select(t: &Terms, number: Term, values: &[Term]) -> Term {
    let others = values.iter().zip(0..).skip(1);
    others.fold(values[0], |rest, (&value, own)| t.ite(t.equals(number, own), value, rest))
}

pub fn oracle(operands: &Operands, folder: &Setting, names: &[Setting]) -> Result<Oracle> {
    let (t, side) = (operands.t, &operands.instruction.oracle);
    if !(1..=MAX_CHOICES).contains(&names.len()) {
        return Err(folder.error(format!("there must be from 1 to {MAX_CHOICES} choices")));
    }
    let operations: Vec<_> = names.iter().map(|name| read_operation(t, folder, name)).try_collect()?;
    let Ok(width) = operations.iter().map(|operation| operation.width()).all_equal_value() else {
        return Err(folder.error("the registers of these traces differ in width"));
    };
    let length = operands.count(&side.length, "length", 1..=MAX_LENGTH)?;
    let count = operands.count(&side.registers, "registers", 2..=MAX_REGISTERS)?;
    let mut oracle = Oracle { is_program: true, ..Oracle::default() };
    let opcodes = field(operands, &mut oracle, "op", length, names.len() as u32)?;
    let [targets, lefts, rights] = ["rd", "rs1", "rs2"].map(|name| field(operands, &mut oracle, name, length, count));
    let mut registers = vec![t.number(width, 0)];
    for number in 1..count {
        registers.push(operands.word(&format!("x{number}"), width, Kind::Signed)?);
    }
    for (position, (opcode, target, left, right)) in itertools::izip!(opcodes, targets?, lefts?, rights?).enumerate() {
        let sources = [left, right].map(|number| select(t, number, &registers));
        let results = operations.iter().map(|operation| operation.apply(sources, &mut oracle.coverage)).collect_vec();
        let result = select(t, opcode, &results);
        for (register, number) in registers.iter_mut().zip(0..).skip(1) {
            *register = t.ite(t.equals(target, number), result, *register);
        }
        let values = [("first", sources[0]), ("second", sources[1]), ("result", result)];
        oracle.values.extend(
            values.map(|(name, value)| (Label { text: format!("{name}[{position}]"), ..Label::default() }, value)),
        );
    }
    let results = registers.into_iter().enumerate().skip(1);
    oracle.results.extend(results.map(|(number, value)| (format!("x{number}"), Outcome::of(t, [value], true))));
    let choices = names.iter().map(|name| &name.text).join(", ");
    oracle.notes.push(format!("this is about the programs of length {length} over {choices} and x0 to x{}", count - 1));
    Ok(oracle)
}
