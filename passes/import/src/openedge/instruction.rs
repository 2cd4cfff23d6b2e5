//! What one PE does in one step, and how that is spelt and encoded.

use std::fmt;

use cgra_tv_ir::error::Place;
use cgra_tv_ir::term::to_signed;

pub const IMMEDIATE_BITS: u32 = 13;
pub const REGISTERS: usize = 4;

/// In the order of their codes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Opcode {
    #[default]
    Nop,
    Sadd,
    Ssub,
    Smul,
    Fxpmul,
    /// A shift to the left.
    Slt,
    Srt,
    Sra,
    Land,
    Lor,
    Lxor,
    Lnand,
    Lnor,
    Lxnor,
    Bsfa,
    Bzfa,
    Beq,
    Bne,
    Blt,
    Bge,
    Jump,
    Lwd,
    Swd,
    Lwi,
    Swi,
    Exit,
    /// Any greater code. Its result is 0.
    Unused,
}

use Opcode::*;

const OPCODES: [Opcode; 26] = [
    Nop, Sadd, Ssub, Smul, Fxpmul, Slt, Srt, Sra, Land, Lor, Lxor, Lnand, Lnor, Lxnor, Bsfa, Bzfa, Beq, Bne, Blt, Bge,
    Jump, Lwd, Swd, Lwi, Swi, Exit,
];

/// A PE and its four neighbours on the torus, in the order of their codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Neighbour {
    Own,
    Left,
    Right,
    Top,
    Bottom,
}

const NEIGHBOURS: [(Neighbour, &str); 5] = [
    (Neighbour::Own, "ROUT"),
    (Neighbour::Left, "RCL"),
    (Neighbour::Right, "RCR"),
    (Neighbour::Top, "RCT"),
    (Neighbour::Bottom, "RCB"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Number(i32),
    /// The output register of that PE.
    Output(Neighbour),
    Register(usize),
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub opcode: Opcode,
    /// A and B. One that the opcode does not read is 0.
    pub operands: [Operand; 2],
    /// That is written beside the output register.
    pub register: Option<usize>,
    /// Whose flags a selection reads. Without one, they are clear.
    pub flags: Option<Neighbour>,
    /// A branch's target, or the step of a pointer. Otherwise it is 0.
    pub immediate: i32,
    pub place: Place,
}

impl Opcode {
    pub fn named(name: &str) -> Option<Self> {
        let short = [("ADD", Sadd), ("SUB", Ssub), ("MUL", Smul)].map(|(name, opcode)| (name.to_string(), opcode));
        let mut names = OPCODES.into_iter().map(|opcode| (format!("{opcode:?}"), opcode)).chain(short);
        names.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, opcode)| opcode)
    }

    pub fn is_branch(self) -> bool {
        matches!(self, Beq | Bne | Blt | Bge)
    }

    pub fn is_selection(self) -> bool {
        matches!(self, Bsfa | Bzfa)
    }

    pub fn is_store(self) -> bool {
        matches!(self, Swd | Swi)
    }

    /// Whether it goes through a pointer of its column.
    pub fn is_stream(self) -> bool {
        matches!(self, Lwd | Swd)
    }

    /// Whether it reads A, and B.
    pub fn reads(self) -> [bool; 2] {
        match self {
            Nop | Exit | Unused | Lwd => [false, false],
            Swd => [true, false],
            Lwi => [false, true],
            _ => [true, true],
        }
    }

    /// Whether its assembly names a destination.
    pub fn has_destination(self) -> bool {
        !self.is_branch() && !matches!(self, Nop | Exit | Unused | Jump | Swd | Swi)
    }
}

impl Operand {
    pub const ZERO: Self = Self::Number(0);

    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_ascii_uppercase();
        let register = || name.strip_prefix('R')?.parse().ok().filter(|&number| number < REGISTERS);
        match &*name {
            "ZERO" => Some(Self::ZERO),
            "SELF" => Some(Self::Output(Neighbour::Own)),
            _ if let Some(&(neighbour, _)) = NEIGHBOURS.iter().find(|own| own.1 == name) => {
                Some(Self::Output(neighbour))
            }
            _ => register().map(Self::Register).or_else(|| name.parse().ok().map(Self::Number)),
        }
    }
}

impl Instruction {
    pub fn plain(opcode: Opcode, place: Place) -> Self {
        Self { opcode, operands: [Operand::ZERO; 2], register: None, flags: None, immediate: 0, place }
    }

    pub fn decode(word: u32, place: Place) -> Self {
        let field = |low: u32, bits: u32| (word >> low) as usize & ((1 << bits) - 1);
        let opcode = OPCODES.get(field(19, 5)).copied().unwrap_or(Unused);
        let immediate = to_signed(field(0, IMMEDIATE_BITS) as u64, IMMEDIATE_BITS) as i32;
        let operand = |position: usize| match field(28 - 4 * position as u32, 4) {
            _ if !opcode.reads()[position] => Operand::ZERO,
            code @ 1..=5 => Operand::Output(NEIGHBOURS[code - 1].0),
            code @ 6..=9 => Operand::Register(code - 6),
            10 => Operand::Number(immediate),
            _ => Operand::ZERO,
        };
        Self {
            opcode,
            operands: [0, 1].map(operand),
            // An access writes its register when its data arrive, and for a store none do.
            register: (field(16, 1) == 1 && !opcode.is_store()).then(|| field(17, 2)),
            flags: NEIGHBOURS.get(field(13, 3)).filter(|_| opcode.is_selection()).map(|own| own.0),
            immediate: if opcode.is_branch() || opcode.is_stream() { immediate } else { 0 },
            place,
        }
    }

    /// Why no word encodes it. `has_own_immediate` says whether the hardware reads a target or a step from the word.
    pub fn misfit(&self, has_own_immediate: bool) -> Option<String> {
        let numbers = self.operands.iter().filter_map(|own| if let Operand::Number(n) = own { Some(*n) } else { None });
        let mut needed: Vec<i32> = numbers.filter(|&number| number != 0).collect();
        needed.extend(has_own_immediate.then_some(self.immediate));
        needed.dedup();
        let limit = 1 << (IMMEDIATE_BITS - 1);
        match needed[..] {
            [first, second, ..] => {
                Some(format!("an instruction has one immediate, but {self} needs {first} and {second}"))
            }
            [only] if !(-limit..limit).contains(&only) => {
                Some(format!("an immediate is from {} to {}, but {self} needs {only}", -limit, limit - 1))
            }
            _ => None,
        }
    }

    /// Whether it only hands a word on.
    pub fn is_move(&self) -> bool {
        self.opcode == Sadd && self.operands.contains(&Operand::ZERO)
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::ZERO => out.write_str("ZERO"),
            Self::Number(number) => write!(out, "{number}"),
            Self::Output(neighbour) => out.write_str(NEIGHBOURS[neighbour as usize].1),
            Self::Register(number) => write!(out, "R{number}"),
        }
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let own = self.opcode.has_destination().then_some(Operand::Output(Neighbour::Own));
        let read = self.operands.iter().zip(self.opcode.reads()).filter(|&(_, is_read)| is_read).map(|(own, _)| *own);
        let flags = self.opcode.is_selection().then(|| self.flags.map_or(Operand::ZERO, Operand::Output));
        let names = self.register.map(Operand::Register).or(own).into_iter().chain(read).chain(flags);
        let has_immediate = self.opcode.is_branch() || self.opcode.is_stream() && ![0, 4].contains(&self.immediate);
        let parts: Vec<String> =
            names.map(|own| own.to_string()).chain(has_immediate.then(|| self.immediate.to_string())).collect();
        out.write_str(format!("{} {}", format!("{:?}", self.opcode).to_uppercase(), parts.join(", ")).trim_end())
    }
}
