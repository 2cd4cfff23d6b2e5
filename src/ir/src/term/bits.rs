//! Concrete values: bit vectors of any width, and arrays of them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use num_bigint::BigUint;

/// Ones in the low `width` bits, for widths 1 to 64.
pub const fn mask(width: u32) -> u64 {
    u64::MAX >> (64 - width)
}

/// The low `width` bits of `value`, read as two's complement.
pub const fn to_signed(value: u64, width: u32) -> i64 {
    ((value << (64 - width)) as i64) >> (64 - width)
}

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Bits {
    width: u32,
    value: Magnitude,
}

/// `Narrow` exactly when the width is at most 64, so equal values compare equal.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Magnitude {
    Narrow(u64),
    Wide(Arc<BigUint>),
}

impl Bits {
    /// `value` modulo 2^`width`.
    pub fn new(width: u32, value: u64) -> Self {
        assert!(width > 0, "a bit vector has at least one bit");
        let value = match width {
            ..=64 => Magnitude::Narrow(value & mask(width)),
            _ => Magnitude::Wide(Arc::new(value.into())),
        };
        Self { width, value }
    }

    /// `value` modulo 2^`width`.
    pub fn from_big(width: u32, value: BigUint) -> Self {
        if width <= 64 {
            return Self::new(width, value.iter_u64_digits().next().unwrap_or(0));
        }
        let fits = value.bits() <= width.into();
        Self { width, value: Magnitude::Wide(Arc::new(if fits { value } else { value & big_mask(width) })) }
    }

    pub fn ones(width: u32) -> Self {
        match width {
            ..=64 => Self::new(width, u64::MAX),
            _ => Self::from_big(width, big_mask(width)),
        }
    }

    /// `None` if the digits are malformed or the number does not fit.
    pub fn parse(width: u32, digits: &str, radix: u32) -> Option<Self> {
        let value = BigUint::parse_bytes(digits.as_bytes(), radix)?;
        (value.bits() <= width.into()).then(|| Self::from_big(width, value))
    }

    pub fn width(&self) -> u32 {
        self.width
    }

    pub fn low_u64(&self) -> u64 {
        match &self.value {
            Magnitude::Narrow(value) => *value,
            Magnitude::Wide(value) => value.iter_u64_digits().next().unwrap_or(0),
        }
    }

    pub fn to_big(&self) -> BigUint {
        match &self.value {
            Magnitude::Narrow(value) => (*value).into(),
            Magnitude::Wide(value) => (**value).clone(),
        }
    }

    pub fn is_zero(&self) -> bool {
        match &self.value {
            Magnitude::Narrow(value) => *value == 0,
            Magnitude::Wide(value) => value.bits() == 0,
        }
    }

    /// The `width` bits (at most 64) from bit `low` up. Bits beyond the top are 0.
    pub fn field(&self, low: u32, width: u32) -> u64 {
        let digit = |index: u32| match &self.value {
            Magnitude::Narrow(value) => u128::from(*value) * u128::from(index == 0),
            Magnitude::Wide(value) => value.iter_u64_digits().nth(index as usize).unwrap_or(0).into(),
        };
        ((digit(low / 64 + 1) << 64 | digit(low / 64)) >> (low % 64)) as u64 & mask(width)
    }

    /// The lowest word first.
    pub fn from_words(width: u32, words: impl IntoIterator<Item = u64>) -> Self {
        let digits = words.into_iter().flat_map(|word| [word as u32, (word >> 32) as u32]);
        Self::from_big(width, BigUint::new(digits.collect()))
    }

    pub fn with_field(&self, low: u32, width: u32, value: u64) -> Self {
        let changed = BigUint::from((self.field(low, width) ^ value) & mask(width)) << low;
        Self::from_big(self.width, self.to_big() ^ changed)
    }
}

pub fn big_mask(width: u32) -> BigUint {
    (BigUint::from(1u8) << width) - 1u8
}

/// All the hexadecimal digits, without a prefix.
impl fmt::LowerHex for Bits {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:01$x}", self.to_big(), self.width.div_ceil(4) as usize)
    }
}

/// Signed decimal, as MLIR prints integers; a single bit is 0 or 1.
impl fmt::Display for Bits {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.width {
            1 => write!(out, "{}", self.low_u64()),
            ..=64 => write!(out, "{}", to_signed(self.low_u64(), self.width)),
            _ => write!(out, "0x{self:x}"),
        }
    }
}

impl fmt::Debug for Bits {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}'h{self:x}", self.width)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Bits(Bits),
    /// Cells that are not listed hold 0.
    Array(Arc<BTreeMap<u64, Bits>>),
}

impl Value {
    pub fn bits(&self) -> &Bits {
        match self {
            Self::Bits(bits) => bits,
            Self::Array(_) => panic!("an array is not a bit vector"),
        }
    }

    pub fn cells(&self) -> &BTreeMap<u64, Bits> {
        match self {
            Self::Array(cells) => cells,
            Self::Bits(_) => panic!("a bit vector is not an array"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_may_straddle_host_words() {
        let word = Bits::ones(84).with_field(59, 16, 0x1234);
        assert_eq!(word.field(59, 16), 0x1234);
        assert_eq!((word.field(58, 1), word.field(75, 16)), (1, 0x1ff));
        assert_eq!(Bits::parse(84, &format!("{word:x}"), 16), Some(word));
    }

    #[test]
    fn a_literal_must_fit_its_width() {
        assert_eq!(Bits::parse(8, "100", 16), None);
        assert_eq!(Bits::parse(8, "ff", 16).unwrap().to_string(), "-1");
    }
}
