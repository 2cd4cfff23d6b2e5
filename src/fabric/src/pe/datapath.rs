//! What a PE computes from its six operands.

use cgra_tv_ir::float::Float;
use cgra_tv_ir::term::{BlackBox, Op, Term, Terms};

use super::encoding::{Helper, LUT, Operation};
use super::{Pe, float_helpers};

/// A word, and a bit for each flag.
pub const ARBITRARY_BITS: u32 = 21;

/// The word result, and the flags zero, negative, carry, overflow and the operation's own bit.
type Outcome = [Term; 6];

impl Pe {
    pub(super) fn selected_outcome(
        self,
        t: &Terms,
        instruction: Term,
        operands: [Term; 6],
        arbitrary: Term,
    ) -> Outcome {
        let controls = self.controls();
        t.switch(controls.opcode.of(t, instruction), |opcode| match self.operation(opcode) {
            Some(operation) => t.switch(controls.signed.of(t, instruction), |signed| {
                self.outcome(t, operation, signed == 1, operands, arbitrary)
            }),
            None => unassigned(t, arbitrary),
        })
    }

    pub(super) fn datapath(self, t: &Terms, instruction: Term, operands: [Term; 6], arbitrary: Term) -> [Term; 2] {
        let (controls, [word, z, n, c, v, p]) =
            (self.controls(), self.selected_outcome(t, instruction, operands, arbitrary));
        let [bit] = t.switch(controls.condition.of(t, instruction), |condition| {
            [match condition {
                0 => z,
                2 => c,
                4 => n,
                6 => v,
                1 | 3 | 5 | 7 => t.not([z, c, n, v][condition as usize / 2]),
                8 => t.and(c, t.not(z)),
                9 => t.or(t.not(c), z),
                10 => t.not(t.xor(n, v)),
                11 => t.xor(n, v),
                12 => t.and(t.not(z), t.not(t.xor(n, v))),
                13 => t.or(z, t.xor(n, v)),
                LUT => look_up(t, controls.lut.of(t, instruction), 0, &operands[3..]),
                15 => p,
                16 => t.or(t.not(n), z),
                17 => t.and(t.not(n), t.not(z)),
                18 => t.or(n, z),
                19 => t.and(n, t.not(z)),
                _ => t.bit(arbitrary, 16),
            }]
        });
        [word, bit]
    }

    pub(super) fn outcome(
        self,
        t: &Terms,
        operation: Operation,
        signed: bool,
        operands: [Term; 6],
        arbitrary: Term,
    ) -> Outcome {
        use Operation::*;
        let unassigned = || unassigned(t, arbitrary);
        let [a, b, c, d, ..] = operands;
        let (no, yes) = (t.truth(false), t.truth(true));
        let with_bit = |word: Term, bit: Term| [word, t.equals(word, 0), t.sign(word), no, no, bit];
        let sum = |addend: Term, carry: Term| t.add(t.add(a, addend), t.zext(carry, 16));
        let top_bit = |signed, addend, carry| {
            t.sign(t.add(t.add(t.extend(signed, a, 17), t.extend(signed, addend, 17)), t.zext(carry, 17)))
        };
        let adder = |addend: Term, carry: Term| {
            let (word, carry_out) = (sum(addend, carry), top_bit(false, addend, carry));
            [
                word,
                t.equals(word, 0),
                t.sign(word),
                carry_out,
                t.xor(t.sign(word), top_bit(true, addend, carry)),
                carry_out,
            ]
        };
        let product = |low| t.slice(t.mul(t.extend(signed, a, 32), t.extend(signed, b, 32)), low, 16);
        let (shift_right, min, max) =
            if signed { (Op::Ashr, Op::Smin, Op::Smax) } else { (Op::Lshr, Op::Umin, Op::Umax) };
        // The integer adder keeps running beside the float units.
        let idle_carry = || if self == Self::Lassen84 { top_bit(false, b, d) } else { unassigned()[3] };
        let word = match operation {
            Add => return adder(b, no),
            Sub => return adder(t.not(b), yes),
            AddCarry => return adder(b, d),
            SubCarry => return adder(t.not(b), d),
            Abs if !signed => return with_bit(a, t.sign(a)),
            Abs | SignedAbs => return with_bit(t.abs(a), t.sign(a)),
            Max => return with_bit(t.binary(max, a, b), t.at_most(signed, b, a)),
            Min => return with_bit(t.binary(min, a, b), t.at_most(signed, a, b)),
            Select => t.ite(d, a, b),
            MulLow => t.mul(a, b),
            MulMiddle => product(8),
            MulHigh => product(16),
            ShiftRightByB => t.binary(shift_right, a, b),
            ShiftRightByC => t.binary(shift_right, a, c),
            ShiftLeft => t.shl(a, b),
            Or => t.or(a, b),
            And => t.and(a, b),
            Xor => t.xor(a, b),
            MulAdd => t.add(t.mul(a, b), c),
            MulSub => t.sub(t.mul(a, b), c),
            AddAdd => t.add(sum(b, d), c),
            AddSub => t.sub(sum(b, d), c),
            SubAdd => t.add(sum(t.not(b), d), c),
            SubSub => t.sub(sum(t.not(b), d), c),
            Clamp => t.binary(max, t.binary(min, a, b), c),
            MulShift => t.binary(shift_right, t.mul(a, b), c),
            FloatAdd | FloatSub | FloatCompare | FloatMul | FloatMax => {
                let [word, zero, negative] = float_unit(t, operation, a, b);
                return [word, zero, negative, idle_carry(), no, no];
            }
            Helper(helper) => {
                let [word, overflow, bit] = self.helper_unit(t, helper, signed, a, b);
                let [_, zero, negative, ..] = if self == Self::Lassen84 { [no; 6] } else { unassigned() };
                return [word, zero, negative, idle_carry(), overflow, bit];
            }
        };
        with_bit(word, no)
    }

    fn helper_unit(self, t: &Terms, helper: Helper, signed: bool, a: Term, b: Term) -> [Term; 3] {
        let [word, overflow, bit] = float_helpers::compute(t, helper, signed, a, b);
        let is_cut = helper == Helper::FractionalPart && self == Self::Lassen84;
        [if is_cut { t.zext(t.slice(word, 0, 8), 16) } else { word }, overflow, bit]
    }
}

fn unassigned(t: &Terms, arbitrary: Term) -> Outcome {
    std::array::from_fn(|at| if at == 0 { t.slice(arbitrary, 0, 16) } else { t.bit(arbitrary, 15 + at as u32) })
}

/// The result, and its zero and negative flags. Those of a difference are spelt out bit by bit,
/// so that a comparison does not depend on the black box.
fn float_unit(t: &Terms, operation: Operation, a: Term, b: Term) -> [Term; 3] {
    let float = Float(t);
    let flagged = |word| [word, float.is_zero(word), t.sign(word)];
    let difference = |also_zero| {
        [float.sub(a, b), t.or(float.difference_is_zero(a, b), also_zero), float.difference_is_negative(a, b)]
    };
    match operation {
        Operation::FloatAdd => flagged(t.apply(BlackBox::Add, &[a, b])),
        Operation::FloatMul => flagged(t.apply(BlackBox::Mul, &[a, b])),
        Operation::FloatSub => difference(t.truth(false)),
        Operation::FloatCompare => difference(t.and(float.is_infinite(a), t.eq(a, b))),
        _ => flagged(t.ite(float.difference_is_negative(a, b), b, a)),
    }
}

/// The entry of `table`, from `first` on, that `selectors` number, the least significant first.
fn look_up(t: &Terms, table: Term, first: u32, selectors: &[Term]) -> Term {
    let Some((&top, lower)) = selectors.split_last() else { return t.bit(table, first) };
    t.ite(top, look_up(t, table, first + (1 << lower.len()), lower), look_up(t, table, first, lower))
}
