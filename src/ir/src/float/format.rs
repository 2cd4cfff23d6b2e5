//! The types of floats: how their bits stand for numbers, and how a number is rounded to them.

use crate::term::mask;

/// Which bit patterns are no finite numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Specials {
    /// The greatest exponent is that of the infinities and the NaNs.
    Ieee,
    /// The greatest magnitude is a NaN.
    AllOnes,
    /// A NaN takes the place of -0.
    MinusZero,
    AllFinite,
    /// There is only an exponent, whose greatest value is a NaN.
    Scale,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Encoding {
    pub exponent: u32,
    pub mantissa: u32,
    pub bias: i32,
    pub specials: Specials,
}

const fn encoded(exponent: u32, mantissa: u32, bias: i32, specials: Specials) -> Option<Encoding> {
    Some(Encoding { exponent, mantissa, bias, specials })
}

/// Each with its width. Those without an encoding do not fit a host word, and are not known bit by bit.
const FORMATS: [(&str, u32, Option<Encoding>); 18] = [
    ("bf16", 16, encoded(8, 7, 127, Specials::Ieee)),
    ("f16", 16, encoded(5, 10, 15, Specials::Ieee)),
    ("f32", 32, encoded(8, 23, 127, Specials::Ieee)),
    ("f64", 64, encoded(11, 52, 1023, Specials::Ieee)),
    ("tf32", 19, encoded(8, 10, 127, Specials::Ieee)),
    ("f80", 80, None),
    ("f128", 128, None),
    ("f8E5M2", 8, encoded(5, 2, 15, Specials::Ieee)),
    ("f8E4M3", 8, encoded(4, 3, 7, Specials::Ieee)),
    ("f8E4M3FN", 8, encoded(4, 3, 7, Specials::AllOnes)),
    ("f8E5M2FNUZ", 8, encoded(5, 2, 16, Specials::MinusZero)),
    ("f8E4M3FNUZ", 8, encoded(4, 3, 8, Specials::MinusZero)),
    ("f8E4M3B11FNUZ", 8, encoded(4, 3, 11, Specials::MinusZero)),
    ("f8E3M4", 8, encoded(3, 4, 3, Specials::Ieee)),
    ("f8E8M0FNU", 8, encoded(8, 0, 127, Specials::Scale)),
    ("f6E2M3FN", 6, encoded(2, 3, 1, Specials::AllFinite)),
    ("f6E3M2FN", 6, encoded(3, 2, 3, Specials::AllFinite)),
    ("f4E2M1FN", 4, encoded(2, 1, 1, Specials::AllFinite)),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Format(u8);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Rounding {
    #[default]
    NearestEven,
    Downward,
    Upward,
    TowardZero,
    NearestAway,
}

impl Rounding {
    /// In the order of MLIR's `arith`.
    pub const ALL: [Self; 5] = [Self::NearestEven, Self::Downward, Self::Upward, Self::TowardZero, Self::NearestAway];

    /// Whether a magnitude grows, given its last digit, the next one, and whether any after that is set.
    fn grows(self, is_negative: bool, [is_odd, has_half, has_more]: [bool; 3]) -> bool {
        match self {
            Self::NearestEven => has_half && (has_more || is_odd),
            Self::NearestAway => has_half,
            Self::Downward => is_negative && (has_half || has_more),
            Self::Upward => !is_negative && (has_half || has_more),
            Self::TowardZero => false,
        }
    }
}

impl Encoding {
    /// The exponent of the subnormal numbers, and of the least normal one.
    pub fn least(self) -> i32 {
        1 - self.bias
    }

    /// The bits of the greatest finite number.
    pub fn greatest(self) -> u64 {
        let ones = mask(self.exponent + self.mantissa);
        match self.specials {
            Specials::Ieee => ones - (1 << self.mantissa),
            Specials::AllOnes | Specials::Scale => ones - 1,
            Specials::MinusZero | Specials::AllFinite => ones,
        }
    }

    /// What a NaN is converted to. Without NaNs, that is 0.
    pub fn nan(self) -> u64 {
        match self.specials {
            Specials::Ieee => (self.greatest() + 1) | 1 << (self.mantissa - 1),
            Specials::AllFinite => 0,
            _ => self.greatest() + 1,
        }
    }

    fn signed(self, is_negative: bool, magnitude: u64) -> u64 {
        let has_sign = is_negative && (magnitude != 0 || self.specials != Specials::MinusZero);
        u64::from(has_sign) << (self.exponent + self.mantissa) | magnitude
    }

    /// What an infinity is converted to: itself, or else a NaN, or else the greatest number.
    pub fn beyond(self, is_negative: bool) -> u64 {
        match self.specials {
            Specials::Ieee => self.signed(is_negative, self.greatest() + 1),
            Specials::AllFinite => self.signed(is_negative, self.greatest()),
            _ => self.nan(),
        }
    }

    /// `digits` times 2^`exponent`. The encoding has a sign.
    pub fn round(self, is_negative: bool, digits: u64, exponent: i32, rounding: Rounding) -> u64 {
        let Some(highest) = digits.checked_ilog2() else { return self.signed(is_negative, 0) };
        let top = (exponent + highest as i32).max(self.least());
        // Two places are added below, so that two are always dropped.
        let dropped = top - self.mantissa as i32 - exponent;
        let (digits, dropped) = (u128::from(digits) << (2 - dropped.min(0)), dropped.clamp(0, 66) + 2);
        let kept = digits >> dropped;
        let rest = [kept & 1, digits >> (dropped - 1) & 1, digits & ((1 << (dropped - 1)) - 1)].map(|bits| bits != 0);
        let grows = rounding.grows(is_negative, rest);
        let magnitude = (((top - self.least()) as u128) << self.mantissa) + kept + u128::from(grows);
        if magnitude <= self.greatest().into() {
            self.signed(is_negative, magnitude as u64)
        } else if rounding.grows(is_negative, [true; 3]) {
            self.beyond(is_negative)
        } else {
            self.signed(is_negative, self.greatest())
        }
    }

    fn decode(self, bits: u64) -> f64 {
        let width = self.exponent + self.mantissa;
        let (magnitude, is_negative) = (bits & mask(width), bits >> width & 1 == 1);
        let (field, fraction) = ((magnitude >> self.mantissa) as i32, magnitude & ((1 << self.mantissa) - 1));
        let scaled = |digits: u64, exponent: i32| digits as f64 * 2f64.powi(exponent - self.mantissa as i32);
        let size = match self.specials {
            Specials::Ieee if magnitude == self.greatest() + 1 => f64::INFINITY,
            _ if magnitude > self.greatest() => f64::NAN,
            Specials::MinusZero if is_negative && magnitude == 0 => f64::NAN,
            Specials::Scale => return scaled(1, field - self.bias),
            _ if field == 0 => scaled(fraction, self.least()),
            _ => scaled(fraction | 1 << self.mantissa, field - self.bias),
        };
        if is_negative { -size } else { size }
    }
}

impl Format {
    pub const F32: Self = Self(2);
    pub const F64: Self = Self(3);

    pub fn all() -> impl Iterator<Item = Self> {
        (0..FORMATS.len() as u8).map(Self)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|format| format.name() == name)
    }

    pub fn name(self) -> &'static str {
        FORMATS[usize::from(self.0)].0
    }

    pub fn width(self) -> u32 {
        FORMATS[usize::from(self.0)].1
    }

    pub(super) fn encoding(self) -> Option<Encoding> {
        FORMATS[usize::from(self.0)].2
    }

    /// Of a format that numbers can be rounded to.
    pub(super) fn target(self) -> Option<Encoding> {
        self.encoding().filter(|encoding| encoding.specials != Specials::Scale)
    }

    pub(super) fn ieee(self) -> Option<Encoding> {
        self.encoding().filter(|encoding| encoding.specials == Specials::Ieee)
    }

    /// `None` for a format that is not laid out as IEEE 754's are, or is wider than 64 bits.
    pub fn infinity(self) -> Option<u64> {
        Some(self.ieee()?.beyond(false))
    }

    /// The one NaN that arithmetic gives, in a format that has infinities.
    pub fn nan(self) -> Option<u64> {
        Some(self.ieee()?.nan())
    }

    pub fn greatest(self) -> Option<f64> {
        self.decode(self.encoding()?.greatest())
    }

    pub fn decode(self, bits: u64) -> Option<f64> {
        match self {
            Self::F32 => Some(f32::from_bits(bits as u32).into()),
            Self::F64 => Some(f64::from_bits(bits)),
            _ => Some(self.encoding()?.decode(bits)),
        }
    }

    /// Rounds to nearest, ties to even.
    pub fn encode(self, value: f64) -> Option<u64> {
        self.round(value, Rounding::NearestEven)
    }

    pub fn round(self, value: f64, rounding: Rounding) -> Option<u64> {
        let (encoding, bits) = (self.target()?, value.to_bits());
        let (field, fraction) = ((bits >> 52 & 0x7ff) as i32, bits & mask(52));
        Some(match self {
            _ if value.is_nan() => encoding.nan(),
            Self::F64 => bits,
            Self::F32 if rounding == Rounding::NearestEven => (value as f32).to_bits().into(),
            _ if value.is_infinite() => encoding.beyond(value < 0.0),
            _ => {
                let digits = fraction | u64::from(field > 0) << 52;
                encoding.round(value.is_sign_negative(), digits, field.max(1) - 1075, rounding)
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use half::{bf16, f16};

    use super::{Format, Rounding};

    #[test]
    fn a_double_is_rounded_once() {
        let [half, brain] = ["f16", "bf16"].map(|name| Format::named(name).unwrap());
        let tie = 1.0 + 2f64.powi(-11);
        assert_eq!(
            [tie, tie + 1e-15, 65520.0, -0.0, 2f64.powi(-24)].map(|value| half.encode(value).unwrap()),
            [0x3c00, 0x3c01, 0x7c00, 0x8000, 1]
        );
        assert_eq!(
            [1e300, f64::NEG_INFINITY, f64::NAN].map(|value| brain.encode(value).unwrap()),
            [0x7f80, 0xff80, 0x7fc0]
        );
    }

    #[test]
    fn each_mode_rounds_its_own_way() {
        let half = Format::named("f16").unwrap();
        let in_each_mode = |value: f64| Rounding::ALL.map(|rounding| half.round(value, rounding).unwrap());
        assert_eq!(in_each_mode(-1.0 - 2f64.powi(-11)), [0xbc00, 0xbc01, 0xbc00, 0xbc00, 0xbc01]);
        assert_eq!(in_each_mode(1e9), [0x7c00, 0x7bff, 0x7c00, 0x7bff, 0x7c00]);
        assert_eq!(in_each_mode(1e-300), [0, 0, 1, 0, 0]);
    }

    #[test]
    fn sixteen_bits_decode_as_another_library_has_them() {
        let [half, brain] = ["f16", "bf16"].map(|name| Format::named(name).unwrap());
        for bits in 0..=u16::MAX {
            for (format, value) in [(half, f16::from_bits(bits).to_f64()), (brain, bf16::from_bits(bits).to_f64())] {
                let decoded = format.decode(bits.into()).unwrap();
                assert!(decoded.to_bits() == value.to_bits() || decoded.is_nan() && value.is_nan(), "{bits:#x}");
                assert!(value.is_nan() || format.encode(value) == Some(bits.into()), "{bits:#x}");
            }
        }
    }
}
