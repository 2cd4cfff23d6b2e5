//! Words of which only some bits are known.

use cgra_tv_ir::term::{Op, apply_narrow, mask};

/// Of a register up to this wide, the possible values are listed. That is exact where unknown bits are not.
pub(super) const MAX_LISTED_BITS: u32 = 3;

/// `value` is 0 where `known` is. A word of more than 64 bits is never known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Trits {
    value: u64,
    known: u64,
}

impl Trits {
    pub const UNKNOWN: Self = Self { value: 0, known: 0 };

    /// The low `width` bits of `value`.
    pub fn new(width: u32, value: u64) -> Self {
        if width > 64 { Self::UNKNOWN } else { Self { value: value & mask(width), known: mask(width) } }
    }

    pub fn number(self, width: u32) -> Option<u64> {
        (width <= 64 && self.known == mask(width)).then_some(self.value)
    }

    /// What holds of both.
    #[must_use]
    pub fn join(self, other: Self) -> Self {
        let known = self.known & other.known & !(self.value ^ other.value);
        Self { value: self.value & known, known }
    }

    /// The numbers that it may be, as a set: bit n stands for n. It has at most [`MAX_LISTED_BITS`].
    pub fn numbers(self, width: u32) -> u8 {
        (0..=mask(width)).filter(|number| number & self.known == self.value).map(|number| 1 << number).sum()
    }

    fn zeros(self) -> u64 {
        self.known & !self.value
    }

    /// `op` is a function of words of at most 64 bits, and no selection. `widths` are those of the operands.
    pub fn apply(op: Op, width: u32, widths: [u32; 2], [a, b]: [Self; 2]) -> Self {
        let of = |[a, b]: [u64; 2]| apply_narrow(op, width, widths[0], [a, b, 0]);
        let value = of([a.value, b.value]);
        let known = match op {
            Op::Not => a.known,
            Op::And => a.known & b.known | a.zeros() | b.zeros(),
            Op::Or => a.known & b.known | a.value | b.value,
            Op::Xor => a.known & b.known,
            Op::Concat | Op::Extract { .. } | Op::Sext => of([a.known, b.known]),
            Op::Zext => a.known | mask(width) & !mask(widths[0]),
            Op::Eq if (a.value ^ b.value) & a.known & b.known != 0 => return Self::new(1, 0),
            _ if a.number(widths[0]).and(b.number(widths[1])).is_some() => mask(width),
            _ => 0,
        };
        Self { value: value & known, known }
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;

    #[test]
    fn a_known_bit_is_right_for_all_values_of_the_others() {
        let words = || iproduct!(0..8, 0..8).map(|(value, known)| Trits { value: value & known, known });
        let is_among = |number: u64, trits: Trits| number & trits.known == trits.value;
        let of_words = [Op::Not, Op::And, Op::Or, Op::Xor, Op::Add, Op::Shl].map(|op| (op, 3));
        let others =
            [(Op::Concat, 6), (Op::Extract { low: 1 }, 2), (Op::Zext, 5), (Op::Sext, 5), (Op::Eq, 1), (Op::Ult, 1)];
        for ((op, width), a, b) in iproduct!(of_words.into_iter().chain(others), words(), words()) {
            let result = Trits::apply(op, width, [3, 3], [a, b]);
            for (x, y) in iproduct!(0..8, 0..8).filter(|&(x, y)| is_among(x, a) && is_among(y, b)) {
                assert!(is_among(apply_narrow(op, width, 3, [x, y, 0]), result), "{op:?} of {a:?} and {b:?}");
                assert!(is_among(x, a.join(b)) && is_among(y, a.join(b)));
            }
            assert!(a.known & b.known != 7 || result.number(width).is_some(), "{op:?} of numbers is a number");
        }
    }
}
