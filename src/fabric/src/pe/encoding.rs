//! Where the fields of an instruction lie, and what their values mean.

use cgra_tv_ir::term::{Bits, Term, Terms};
use itertools::Itertools;

use super::{Pe, Pin};
use crate::Network;

pub(super) const CONSTANT: u64 = 0;
const HELD: u64 = 1;
pub(super) const PORT: u64 = 2;
pub(super) const DELAYED: u64 = 3;

/// The condition that selects the look-up table.
pub(super) const LUT: u64 = 14;

pub(super) const CONDITIONS: [&str; 20] = [
    "zero",
    "not zero",
    "carry set",
    "carry clear",
    "negative",
    "not negative",
    "overflow",
    "no overflow",
    "unsigned greater",
    "unsigned at most",
    "signed at least",
    "signed less",
    "signed greater",
    "signed at most",
    "lut",
    "the operation's bit",
    "float at least",
    "float greater",
    "float at most",
    "float less",
];

/// Where an operand comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Constant(u64),
    /// A register that is never loaded.
    Held,
    Port,
    /// The port, one cycle earlier.
    Delayed,
}

impl Operand {
    pub fn reads_register(self) -> bool {
        matches!(self, Self::Held | Self::Delayed)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operation {
    Add,
    Sub,
    AddCarry,
    SubCarry,
    /// Whatever the signed bit says.
    SignedAbs,
    Abs,
    Max,
    Min,
    Select,
    MulLow,
    MulMiddle,
    MulHigh,
    ShiftRightByB,
    ShiftRightByC,
    ShiftLeft,
    Or,
    And,
    Xor,
    MulAdd,
    MulSub,
    AddAdd,
    AddSub,
    SubAdd,
    SubSub,
    Clamp,
    MulShift,
    FloatAdd,
    FloatSub,
    FloatCompare,
    FloatMul,
    FloatMax,
    Helper(Helper),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Helper {
    Mantissa,
    AddToExponent,
    SubExponents,
    ExponentToFloat,
    IntegerPart,
    FractionalPart,
    IntegerToFloat,
}

#[derive(Clone, Copy)]
pub(super) struct Field {
    low: u32,
    width: u32,
}

impl Field {
    pub fn of(self, terms: &Terms, instruction: Term) -> Term {
        terms.slice(instruction, self.low, self.width)
    }

    fn get(self, instruction: &Bits) -> u64 {
        instruction.field(self.low, self.width)
    }

    fn set(self, instruction: &Bits, value: u64) -> Bits {
        instruction.with_field(self.low, self.width, value)
    }

    fn then(self, width: u32) -> Self {
        Self { low: self.low + self.width, width }
    }
}

pub(super) struct Controls {
    /// With the unit, where there is one, in the low two bits.
    pub opcode: Field,
    pub signed: Field,
    pub lut: Field,
    pub condition: Field,
}

impl Pe {
    pub fn instruction_width(self) -> u32 {
        self.control_bits() + self.pins().map(|pin| 2 + self.width(pin.network())).sum::<u32>()
    }

    /// The bits of the instruction below the pins' fields.
    pub fn control_bits(self) -> u32 {
        if let Self::Custom(custom) = self {
            return custom.control_bits();
        }
        let Field { low, width } = self.controls().condition;
        low + width
    }

    /// Of lassen.
    pub(super) fn controls(self) -> Controls {
        let (opcode, condition) = match self {
            Self::Lassen84 => (7, 5),
            Self::Lassen67 => (8, 5),
            Self::Lassen63 => (5, 4),
            Self::Custom(_) => unreachable!("only its datapath decodes a user's instruction"),
        };
        let opcode = Field { low: 0, width: opcode };
        let lut = opcode.then(1).then(8);
        Controls { opcode, signed: opcode.then(1), lut, condition: lut.then(condition) }
    }

    /// The mode and the constant.
    pub(super) fn operand_fields(self, pin: Pin) -> [Field; 2] {
        let earlier = self.pins().take_while(|&earlier| earlier != pin);
        let controls = Field { low: 0, width: self.control_bits() };
        let mode = earlier.fold(controls, |last, earlier| last.then(2 + self.width(earlier.network()))).then(2);
        [mode, mode.then(self.width(pin.network()))]
    }

    pub fn operand(self, instruction: &Bits, pin: Pin) -> Operand {
        let [mode, constant] = self.operand_fields(pin);
        match mode.get(instruction) {
            CONSTANT => Operand::Constant(constant.get(instruction)),
            HELD => Operand::Held,
            PORT => Operand::Port,
            _ => Operand::Delayed,
        }
    }

    pub fn with_operand(self, instruction: &Bits, pin: Pin, operand: Operand) -> Bits {
        let values = match operand {
            Operand::Constant(value) => [CONSTANT, value],
            Operand::Held => [HELD, 0],
            Operand::Port => [PORT, 0],
            Operand::Delayed => [DELAYED, 0],
        };
        let [mode, constant] = self.operand_fields(pin);
        constant.set(&mode.set(instruction, values[0]), values[1])
    }

    /// Every setting of lassen's fields that the result on `network` depends on, with all operands the constant 0.
    pub fn instructions(self, network: Network) -> Vec<Bits> {
        let Controls { opcode, signed, lut, condition } = self.controls();
        let zero = Bits::new(self.instruction_width(), 0);
        let assigned = (0..1 << opcode.width).filter(|&code| self.operation(code).is_some());
        let codes = assigned.unique_by(|&code| self.operation(code));
        let operations =
            itertools::iproduct!(codes, 0..2).map(|(code, sign)| signed.set(&opcode.set(&zero, code), sign));
        if network == Network::Word {
            return operations.collect();
        }
        let flags = (0..(CONDITIONS.len() as u64).min(1 << condition.width)).filter(|&code| code != LUT);
        let tables = (0..256).map(|table| lut.set(&condition.set(&zero, LUT), table));
        tables
            .chain(itertools::iproduct!(operations, flags).map(|(operation, code)| condition.set(&operation, code)))
            .collect()
    }

    pub(super) fn operation(self, opcode: u64) -> Option<Operation> {
        use self::Helper::*;
        use Operation::*;
        let helper = |number: u64| {
            let all =
                [Mantissa, AddToExponent, SubExponents, ExponentToFloat, IntegerPart, FractionalPart, IntegerToFloat];
            all.get(number as usize).copied().map(Helper)
        };
        let float = |number: u64| [FloatAdd, FloatSub, FloatCompare, FloatMul, FloatMax].get(number as usize).copied();
        if self == Self::Lassen84 {
            let integer = [
                AddCarry,
                SubCarry,
                SignedAbs,
                Select,
                MulLow,
                MulMiddle,
                MulHigh,
                ShiftRightByC,
                ShiftLeft,
                Or,
                And,
                Xor,
                MulAdd,
                MulSub,
                AddAdd,
                AddSub,
                SubAdd,
                SubSub,
                Clamp,
                MulShift,
            ];
            return match opcode & 3 {
                0 => integer.get(opcode as usize >> 2).copied(),
                1 => helper(opcode >> 2 & 7),
                2 => float(opcode >> 2 & 7),
                _ => None,
            };
        }
        Some(match opcode {
            0..=6 => [Add, Sub, AddCarry, Abs, Max, Min, SubCarry][opcode as usize],
            8 => Select,
            11..=13 => [MulLow, MulMiddle, MulHigh][opcode as usize - 11],
            15 => ShiftRightByB,
            17..=20 => [ShiftLeft, Or, And, Xor][opcode as usize - 17],
            0x16..=0x19 if self == Self::Lassen67 => float(opcode - 0x16)?,
            _ => helper(opcode.checked_sub(0x92)?)?,
        })
    }

    /// What the result on `network` is, in a few words.
    pub fn describe(self, instruction: &Bits, network: Network) -> String {
        if let Self::Custom(custom) = self {
            return custom.describe(instruction, network);
        }
        let Controls { opcode, signed, lut, condition } = self.controls();
        let name = match self.operation(opcode.get(instruction)) {
            Some(Operation::AddCarry) => "add".into(),
            Some(Operation::SubCarry) => "sub".into(),
            Some(Operation::Helper(helper)) => in_words(&format!("{helper:?}")),
            Some(operation) => in_words(&format!("{operation:?}")),
            None => format!("unassigned opcode {}", opcode.get(instruction)),
        };
        let operation = if signed.get(instruction) == 1 { format!("{name}, signed") } else { name };
        match (network, condition.get(instruction)) {
            (Network::Word, _) => operation,
            (_, LUT) => format!("lut {:#04x}", lut.get(instruction)),
            (_, code) => format!("{operation}, cond = {}", CONDITIONS.get(code as usize).unwrap_or(&"unassigned")),
        }
    }
}

pub(super) fn in_words(camel_case: &str) -> String {
    let spaced =
        camel_case.chars().flat_map(|letter| [letter.is_uppercase().then_some(' '), Some(letter.to_ascii_lowercase())]);
    spaced.flatten().skip(1).collect()
}
