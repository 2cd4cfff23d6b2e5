//! Integers of more than 16 bits. The fabric has none, so only what fits a word is ever computed:
//! low bits, and any 16 bits of a widening multiply.

use cgra_tv_dialects::design::Primitive::{self, *};
use cgra_tv_dialects::design::Value;
use cgra_tv_ir::term::{mask, to_signed};

use super::narrow::Narrow;
use crate::graph::Dataflow;

#[derive(Clone, Copy)]
pub struct Wide {
    pub low_word: Value,
    pub width: u32,
    rest: Rest,
}

/// What is known of the bits above the low word.
#[derive(Clone, Copy)]
enum Rest {
    Nothing,
    Constant(u64),
    /// Whether the value is the zero extension of the low word, and whether its sign extension.
    Extension([bool; 2]),
    Product {
        signed: bool,
        factors: [Value; 2],
    },
}

impl Wide {
    /// A loop index, and whether it is the zero extension of `low_word` and whether the sign extension.
    pub fn index(low_word: Value, is_extension: [bool; 2]) -> Self {
        Self { low_word, width: 64, rest: Rest::Extension(is_extension) }
    }

    pub fn is_extension(self, signed: bool) -> bool {
        match self.rest {
            Rest::Extension(kinds) => kinds[usize::from(signed)],
            Rest::Constant(bits) if signed => to_signed(bits, self.width) == to_signed(bits, 16),
            Rest::Constant(bits) => bits <= mask(16),
            _ => false,
        }
    }

    /// At another width above 16 bits.
    pub fn resized(self, signed: bool, width: u32) -> Self {
        let rest = match self.rest {
            Rest::Extension([zero, sign]) if width > self.width => Rest::Extension([zero, sign && (signed || zero)]),
            Rest::Extension(_) | Rest::Product { .. } if width <= self.width => self.rest,
            _ => Rest::Nothing,
        };
        Self { width, rest, ..self }
    }
}

impl Dataflow {
    pub fn wide_constant(&mut self, width: u32, bits: u64) -> Wide {
        Wide { low_word: self.word(bits), width, rest: Rest::Constant(bits & mask(width)) }
    }

    pub fn wide_extension(&mut self, signed: bool, narrow: Narrow, width: u32) -> Wide {
        Wide {
            low_word: self.extended(signed, narrow),
            width,
            rest: Rest::Extension([!signed, signed || narrow.width < 16]),
        }
    }

    /// `None` if the low word of the result needs bits that are not to be had.
    pub fn wide_integer(&mut self, primitive: Primitive, left: Wide, right: Wide) -> Option<Wide> {
        let (factors, width) = ([left.low_word, right.low_word], left.width);
        let (low_word, rest) = match (primitive, right.rest) {
            (Mul, _) => {
                let signed =
                    [false, true].into_iter().find(|&signed| left.is_extension(signed) && right.is_extension(signed));
                (self.apply(Mul, &factors), signed.map_or(Rest::Nothing, |signed| Rest::Product { signed, factors }))
            }
            (Add | Sub | And | Or | Xor, _) => (self.apply(primitive, &factors), Rest::Nothing),
            (Shl, Rest::Constant(distance)) => (self.with(Shl, left.low_word, distance.min(16)), Rest::Nothing),
            (Lshr | Ashr, Rest::Constant(distance)) if distance < width.into() => {
                (self.shifted_right(primitive == Ashr, left, distance)?, Rest::Nothing)
            }
            _ => return None,
        };
        Some(Wide { low_word, width, rest })
    }

    fn shifted_right(&mut self, is_arithmetic: bool, wide: Wide, distance: u64) -> Option<Value> {
        let bits = match wide.rest {
            Rest::Product { signed, factors } if distance < 32 => self.product_bits(signed, factors, distance),
            Rest::Product { signed: true, factors } => self.product_bits(true, factors, 31),
            Rest::Product { .. } => self.word(0),
            _ if wide.is_extension(false) => self.with(Lshr, wide.low_word, distance.min(16)),
            _ if wide.is_extension(true) => self.with(Ashr, wide.low_word, distance.min(16)),
            _ => return None,
        };
        // So far the type has had no top. The shift fills from there.
        let kept = (wide.width - distance as u32).min(16);
        let is_filled =
            matches!(wide.rest, Rest::Product { signed, .. } if signed == is_arithmetic && wide.width >= 32);
        let kept = self.truncated(bits, if is_filled { 16 } else { kept });
        Some(self.extended(is_arithmetic, kept))
    }
}
