//! Constants of four-valued bits.

use std::ops::Range;

use num_bigint::{BigInt, BigUint};

/// Wider constants are not evaluated.
pub const MAX_WIDTH: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bit {
    Zero,
    One,
    X,
    Z,
}

/// A position is set in at most one of the three masks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Value {
    pub width: u64,
    pub ones: BigUint,
    pub x: BigUint,
    pub z: BigUint,
}

pub fn mask(width: u64) -> BigUint {
    (BigUint::from(1u8) << width) - 1u8
}

impl Value {
    /// `number` modulo 2 to the `width`.
    pub fn of(number: impl Into<BigInt>, width: u64) -> Self {
        let (_, ones) = (number.into() & BigInt::from(mask(width))).into_parts();
        Self { width, ones, ..Self::default() }
    }

    pub fn filled(bit: Bit, width: u64) -> Self {
        let plane = |of: Bit| if bit == of { mask(width) } else { BigUint::ZERO };
        Self { width, ones: plane(Bit::One), x: plane(Bit::X), z: plane(Bit::Z) }
    }

    pub fn is_two_valued(&self) -> bool {
        self.x == BigUint::ZERO && self.z == BigUint::ZERO
    }

    pub fn number(&self, is_signed: bool) -> Option<BigInt> {
        let unsigned = self.is_two_valued().then(|| BigInt::from(self.ones.clone()))?;
        Some(if is_signed && self.top() == Bit::One { unsigned - (BigInt::from(1) << self.width) } else { unsigned })
    }

    pub fn top(&self) -> Bit {
        let planes = [(&self.ones, Bit::One), (&self.x, Bit::X), (&self.z, Bit::Z)];
        let set = planes.into_iter().find(|(plane, _)| plane.bit(self.width.saturating_sub(1)));
        set.map_or(Bit::Zero, |(_, bit)| bit)
    }

    pub fn slice(&self, bits: Range<u64>) -> Self {
        let width = bits.end - bits.start;
        let kept = mask(width);
        let [ones, x, z] = [&self.ones, &self.x, &self.z].map(|plane| (plane >> bits.start) & &kept);
        Self { width, ones, x, z }
    }

    /// The concatenation `{self, low}`.
    pub fn above(&self, low: &Self) -> Self {
        let join = |high: &BigUint, low_plane: &BigUint| (high << low.width) | low_plane;
        Self {
            width: self.width + low.width,
            ones: join(&self.ones, &low.ones),
            x: join(&self.x, &low.x),
            z: join(&self.z, &low.z),
        }
    }

    pub fn repeated(&self, count: u64) -> Self {
        if count == 0 {
            return Self::default();
        }
        let half = self.repeated(count / 2);
        let doubled = half.above(&half);
        if count % 2 == 1 { doubled.above(self) } else { doubled }
    }

    /// Cut to `width`, or extended to it with `fill`.
    pub fn resized(&self, width: u64, fill: Bit) -> Self {
        if width <= self.width { self.slice(0..width) } else { Self::filled(fill, width - self.width).above(self) }
    }

    /// With `part` in place of the bits from `offset` up.
    pub fn spliced(&self, offset: u64, part: &Self) -> Self {
        self.slice(offset + part.width..self.width).above(part).above(&self.slice(0..offset))
    }
}
