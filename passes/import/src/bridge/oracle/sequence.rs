//! Straight-line assembly, composed from the traces by renaming their registers.

use cgra_tv_check::waiver::Kind;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::Result;
use cgra_tv_ir::term::{Term, Terms};
use indexmap::IndexMap;
use itertools::Itertools;

use super::{Oracle, Outcome, read_operation};
use crate::bridge::locate::Setting;
use crate::bridge::operands::Operands;

const MAX_LINES: usize = 4096;
/// By number.
const ABI_NAMES: &str =
    "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6";
const WITH_IMMEDIATE: [&str; 13] =
    ["addi", "slti", "sltiu", "xori", "ori", "andi", "slli", "srli", "srai", "addiw", "slliw", "srliw", "sraiw"];

struct Registers<'a> {
    operands: &'a Operands<'a>,
    /// By number: its spelling, and its value once it is written.
    known: IndexMap<usize, (&'a str, Option<Term>)>,
}

impl<'a> Registers<'a> {
    fn number(&mut self, name: &'a str, line: &Setting) -> Result<usize> {
        let number =
            ABI_NAMES.split(' ').enumerate().position(|(number, own)| own == name || name == format!("x{number}"));
        let number = number.ok_or_else(|| line.error(format!("{name} is no register")))?;
        match self.known.entry(number).or_insert((name, None)).0 {
            first if first == name || number == 0 => Ok(number),
            first => Err(line.error(format!("{first} and {name} are one register; spell it one way"))),
        }
    }

    fn read(&mut self, name: &'a str, width: u32, line: &Setting) -> Result<Term> {
        match self.number(name, line)? {
            0 => Ok(self.operands.t.number(width, 0)),
            number => self.known[&number].1.map_or_else(|| self.operands.word(name, width, Kind::Signed), Ok),
        }
    }
}

fn immediate(t: &Terms, mnemonic: &str, text: &str, width: u32, line: &Setting) -> Result<Term> {
    let range = match &mnemonic[..3] {
        "sll" | "srl" | "sra" => 0..=if mnemonic.ends_with('w') { 31 } else { i64::from(width) - 1 },
        _ => -2048..=2047,
    };
    let value = text.strip_prefix("0x").map_or(text.parse(), |digits| i64::from_str_radix(digits, 16)).ok();
    let value = value.filter(|value| range.contains(value));
    let value = value
        .ok_or_else(|| line.error(format!("{mnemonic} takes a number from {} to {}", range.start(), range.end())))?;
    Ok(t.sext(t.number(width.min(64), value as u64), width))
}

pub fn oracle(operands: &Operands, folder: &Setting, lines: &[Setting]) -> Result<Oracle> {
    if !(1..=MAX_LINES).contains(&lines.len()) {
        return Err(folder.error(format!("a sequence has from 1 to {MAX_LINES} instructions")));
    }
    let (t, mut oracle, mut last, mut first_width) = (operands.t, Oracle::default(), 0, None);
    let mut registers = Registers { operands, known: IndexMap::new() };
    for (line, position) in lines.iter().zip(1..) {
        let words = line.text.split(|letter: char| letter == ',' || letter.is_whitespace());
        let Some([mnemonic, target, left, right]) = words.filter(|word| !word.is_empty()).collect_array() else {
            return Err(line.error("`OP rd, rs1, rs2` or `OP rd, rs1, IMMEDIATE` is expected"));
        };
        let has_immediate = WITH_IMMEDIATE.contains(&mnemonic);
        let name =
            Setting { text: if has_immediate { mnemonic.replace('i', "") } else { mnemonic.into() }, ..line.clone() };
        let operation = read_operation(t, folder, &name)?;
        let width = operation.width();
        if *first_width.get_or_insert(width) != width {
            return Err(line.error("the registers of this trace have another width than those before"));
        }
        let left = registers.read(left, width, line)?;
        let right = if has_immediate {
            oracle.notes = vec!["an immediate stands for the second register of the register form's trace".into()];
            immediate(t, mnemonic, right, width, line)?
        } else {
            registers.read(right, width, line)?
        };
        let value = operation.apply([left, right], &mut oracle.coverage);
        let written = registers.number(target, line)?;
        registers.known[&written].1 = Some(value);
        last = if written == 0 { last } else { written };
        oracle
            .values
            .push((Label { text: format!("{target}.{position}"), place: line.place.clone(), tile: None }, value));
    }
    if last == 0 {
        return Err(lines[0].error("the sequence writes no register, so nothing would be checked"));
    }
    for (number, (name, value)) in registers.known.into_iter().filter(|&(number, _)| number != 0) {
        oracle.results.extend(value.map(|value| (name.into(), Outcome::of(t, [value], number == last))));
    }
    Ok(oracle)
}
