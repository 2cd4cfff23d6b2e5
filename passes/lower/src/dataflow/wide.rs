//! Integers that are wider than a word. The fabric has none, so only what fits a word is ever computed:
//! low bits, and any word of a widening multiply.

use cgra_tv_dialects::design::Primitive::{self, *};
use cgra_tv_dialects::design::Value;
use cgra_tv_ir::term::{mask, to_signed};

use super::narrow::Narrow;
use crate::graph::Dataflow;

/// The width of MLIR's `index`.
pub const INDEX_BITS: u32 = 64;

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
    Constant {
        bits: u64,
        is_extension: [bool; 2],
    },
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
        Self { low_word, width: INDEX_BITS, rest: Rest::Extension(is_extension) }
    }

    pub fn is_extension(self, signed: bool) -> bool {
        match self.rest {
            Rest::Extension(is_extension) | Rest::Constant { is_extension, .. } => is_extension[usize::from(signed)],
            _ => false,
        }
    }

    /// At another width above that of a word.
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
        let bits = bits & mask(width);
        let is_extension = [bits <= mask(self.word_bits), to_signed(bits, width) == to_signed(bits, self.word_bits)];
        Wide { low_word: self.word(bits), width, rest: Rest::Constant { bits, is_extension } }
    }

    pub fn wide_extension(&mut self, signed: bool, narrow: Narrow, width: u32) -> Wide {
        Wide {
            low_word: self.extended(signed, narrow),
            width,
            rest: Rest::Extension([!signed, signed || narrow.width < self.word_bits]),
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
            (Shl, Rest::Constant { bits: distance, .. }) => {
                (self.with(Shl, left.low_word, distance.min(self.word_bits.into())), Rest::Nothing)
            }
            (Lshr | Ashr, Rest::Constant { bits: distance, .. }) if distance < width.into() => {
                (self.shifted_right(primitive == Ashr, left, distance)?, Rest::Nothing)
            }
            _ => return None,
        };
        Some(Wide { low_word, width, rest })
    }

    fn shifted_right(&mut self, is_arithmetic: bool, wide: Wide, distance: u64) -> Option<Value> {
        let (word_bits, product_top) = (self.word_bits, u64::from(2 * self.word_bits - 1));
        let bits = match wide.rest {
            Rest::Product { signed, factors } if distance <= product_top => {
                self.product_bits(signed, factors, distance)
            }
            Rest::Product { signed: true, factors } => self.product_bits(true, factors, product_top),
            Rest::Product { .. } => self.word(0),
            _ if wide.is_extension(false) => self.with(Lshr, wide.low_word, distance.min(word_bits.into())),
            _ if wide.is_extension(true) => self.with(Ashr, wide.low_word, distance.min(word_bits.into())),
            _ => return None,
        };
        // So far the type has had no top. The shift fills from there.
        let kept = (wide.width - distance as u32).min(word_bits);
        let is_filled =
            matches!(wide.rest, Rest::Product { signed, .. } if signed == is_arithmetic && wide.width >= 2 * word_bits);
        let kept = self.truncated(bits, if is_filled { word_bits } else { kept });
        Some(self.extended(is_arithmetic, kept))
    }
}
