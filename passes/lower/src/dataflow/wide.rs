//! Integer types that are wider than a word. A value is kept as any number that has its bits, so only an operation that
//! reads it as signed or unsigned needs it cut to its type, and then only if its range does not fit.

use cgra_tv_dialects::design::Primitive::{self, *};
use cgra_tv_dialects::design::Value;
use cgra_tv_ir::affine::{Int, Span};
use cgra_tv_ir::term::to_signed;

use super::narrow::Narrow;
use super::numbers::Number;
use super::ranges::bits_for;
use crate::graph::Dataflow;

/// The width of MLIR's `index`.
pub const INDEX_BITS: u32 = 64;

#[derive(Clone)]
pub enum Lowered {
    Narrow(Narrow),
    Wide(Wide),
}

#[derive(Clone)]
pub struct Wide {
    /// Congruent to the value.
    number: Number,
    width: u32,
    /// If the number is the product of two words: whether they are signed, and the words. The PE has its middle bits too.
    product: Option<(bool, [Value; 2])>,
}

impl Wide {
    fn fits(&self, is_signed: bool) -> bool {
        let needed = |span: Span| bits_for(span) + u32::from(is_signed && span.low >= 0);
        self.number.span.is_some_and(|span| (is_signed || span.low >= 0) && needed(span) <= self.width)
    }
}

impl Lowered {
    pub fn width(&self) -> u32 {
        match self {
            Self::Narrow(narrow) => narrow.width,
            Self::Wide(wide) => wide.width,
        }
    }
}

impl Dataflow {
    /// The low `width` bits of `number`.
    pub fn of_number(&mut self, number: Number, width: u32) -> Lowered {
        if width <= self.word_bits {
            let word = self.without_upper_part(number.words[0], width);
            return Lowered::Narrow(self.truncated(word, width));
        }
        let count = self.words_for(width);
        let number = if number.words.len() > count { self.number(number.words[..count].into(), false) } else { number };
        Lowered::Wide(Wide { number, width, product: None })
    }

    /// A word with the low `width` bits of `word`. Where that joins two, the upper may not be needed.
    fn without_upper_part(&self, word: Value, width: u32) -> Value {
        let lower = self.operands_of(Add, word).filter(|&[lower, upper]| {
            let factor = self.operands_of(Mul, upper).and_then(|[_, factor]| self.as_constant(factor));
            self.operands_of(Lshr, lower).is_some() && factor.is_some_and(|factor| factor.trailing_zeros() >= width)
        });
        lower.map_or(word, |[lower, _]| lower)
    }

    /// From its words, the lowest first. Each has anything above the bits that belong to the value.
    pub fn joined(&mut self, words: Vec<Value>, width: u32) -> Lowered {
        let number = self.number(words, false);
        self.of_number(number, width)
    }

    /// From the words of a number in `span`, of which there are just enough.
    pub fn in_span(&mut self, words: Vec<Value>, span: Span, width: u32) -> Lowered {
        let number = self.sized(words, Some(span));
        self.of_number(number, width)
    }

    pub fn words_in(&self, span: Span) -> usize {
        self.words_for(bits_for(span))
    }

    /// The bits of a constant that is wider than 64 are those of an unsigned number.
    pub fn integer_constant(&mut self, width: u32, bits: u64) -> Lowered {
        if width <= self.word_bits {
            return Lowered::Narrow(self.narrow_constant(width, bits));
        }
        let number =
            self.constant_number(if width <= u64::BITS { to_signed(bits, width).into() } else { Int::from(bits) });
        self.of_number(number, width)
    }

    /// Its value as a signed or an unsigned number.
    pub fn read(&mut self, lowered: &Lowered, is_signed: bool) -> Number {
        let mut words = match lowered {
            Lowered::Wide(wide) if wide.fits(is_signed) => return wide.number.clone(),
            Lowered::Wide(wide) => self.low_words(&wide.number, self.words_for(wide.width)),
            Lowered::Narrow(narrow) => {
                let word = self.extended(is_signed, *narrow);
                return self.number(vec![word], is_signed);
            }
        };
        let top_bits = lowered.width() - (words.len() as u32 - 1) * self.word_bits;
        let top = words.pop().map(|top| self.truncated(top, top_bits)).expect("a word");
        words.push(self.extended(is_signed, top));
        self.number(words, is_signed)
    }

    /// The range of its value, read as signed unless it is known to be natural.
    pub fn span_of(&mut self, lowered: &Lowered) -> Option<Span> {
        self.read(lowered, !matches!(lowered, Lowered::Wide(wide) if wide.fits(false))).span
    }

    /// Its word at `position`, with zeros above the last bit of its type.
    pub fn word_of(&mut self, lowered: &Lowered, position: usize) -> Value {
        let number = self.read(lowered, false);
        self.word_at(&number, position)
    }

    /// Extended or truncated.
    pub fn resized(&mut self, lowered: &Lowered, is_signed: bool, width: u32) -> Lowered {
        match lowered {
            _ if width == lowered.width() => lowered.clone(),
            Lowered::Narrow(narrow) if width < narrow.width => Lowered::Narrow(self.truncated(narrow.value, width)),
            Lowered::Narrow(narrow) if width <= self.word_bits => {
                Lowered::Narrow(self.widened(is_signed, *narrow, width))
            }
            Lowered::Wide(wide) if width <= self.word_bits => self.of_number(wide.number.clone(), width),
            Lowered::Wide(wide) if width < wide.width || wide.fits(is_signed) => {
                let resized = self.of_number(wide.number.clone(), width);
                with_product(resized, wide.product)
            }
            _ => {
                let number = self.read(lowered, is_signed);
                self.of_number(number, width)
            }
        }
    }

    /// `None` for a division that cannot be compiled.
    pub fn wide_integer(&mut self, primitive: Primitive, left: &Wide, right: &Wide) -> Option<Lowered> {
        let (a, b, width, limit) = (&left.number, &right.number, left.width, self.words_for(left.width));
        let is_signed = matches!(primitive, Ashr | Sdiv | Srem | Smin | Smax | Slt | Sle)
            || matches!(primitive, Eq | Ne) && !(left.fits(false) && right.fits(false));
        let mut read = || [left, right].map(|wide| self.read(&Lowered::Wide(wide.clone()), is_signed));
        let number = match primitive {
            Add | Sub => self.sum(primitive, a, b, limit),
            Mul => {
                let (product, is_signed) = (self.product(a, b, limit), self.common_sign(a, b));
                let factors = is_signed.map(|is_signed| (is_signed, [a.words[0], b.words[0]]));
                return Some(with_product(self.of_number(product, width), factors));
            }
            And | Or | Xor => self.bitwise(primitive, a, b),
            Shl | Lshr | Ashr => self.shifted(primitive, left, right),
            Umin | Umax | Smin | Smax => {
                let [a, b] = read();
                self.extremum(matches!(primitive, Umax | Smax), &a, &b)
            }
            Udiv | Urem | Sdiv | Srem => {
                let [a, b] = read();
                self.divided(&a, &b)?[usize::from(matches!(primitive, Urem | Srem))].clone()
            }
            _ => {
                let [a, b] = read();
                return Some(Lowered::Narrow(Narrow::bit(self.compared(primitive, &a, &b))));
            }
        };
        Some(self.of_number(number, width))
    }

    fn compared(&mut self, primitive: Primitive, a: &Number, b: &Number) -> Value {
        if let Some(is_signed) = self.common_sign(a, b) {
            let primitive = match primitive {
                Ult | Slt => [Ult, Slt][usize::from(is_signed)],
                Ule | Sle => [Ule, Sle][usize::from(is_signed)],
                _ => primitive,
            };
            return self.binary(primitive, a.words[0], b.words[0]);
        }
        let holds = match primitive {
            Eq | Ne => self.are_equal(a, b),
            Ult | Slt => self.is_less(a, b),
            _ => self.is_less(b, a),
        };
        if matches!(primitive, Ne | Ule | Sle) { self.not(holds) } else { holds }
    }

    pub fn wide_choice(&mut self, condition: Value, if_set: &Wide, if_clear: &Wide) -> Lowered {
        let chosen = self.either(condition, &if_set.number, &if_clear.number);
        self.of_number(chosen, if_set.width)
    }

    /// A distance of the width or more gives poison, and so anything.
    fn shifted(&mut self, primitive: Primitive, value: &Wide, distance: &Wide) -> Number {
        let (limit, distance) = (self.words_for(value.width), self.read(&Lowered::Wide(distance.clone()), false));
        let last = Int::from(value.width - 1);
        let constant = distance.as_constant().map(|constant| constant.min(last) as u32);
        if primitive == Shl {
            return match constant {
                Some(constant) => self.shifted_left(&value.number, constant, limit),
                None => self.shifted_by_bits(true, &value.number, &distance, last, limit),
            };
        }
        let exact = self.read(&Lowered::Wide(value.clone()), primitive == Ashr);
        let Some(constant) = constant else { return self.shifted_by_bits(false, &exact, &distance, last, limit) };
        let mut shifted = self.shifted_right(&exact, constant);
        // Below the top of the type, the number has the right bits as it is.
        if value.fits(primitive == Ashr) || constant + self.word_bits <= value.width {
            shifted.words[0] =
                match value.product.filter(|_| value.number.words.len() > 1 && constant < 2 * self.word_bits) {
                    Some((is_signed, factors)) => self.product_bits(is_signed, factors, constant.into()),
                    None => self.word_from(&value.number, constant),
                };
        }
        shifted
    }

    /// A barrel shifter, which is right for distances up to `last`.
    pub fn shifted_by_bits(
        &mut self,
        is_left: bool,
        value: &Number,
        distance: &Number,
        last: Int,
        limit: usize,
    ) -> Number {
        let greatest = distance.span.map_or(last, |span| span.high.min(last));
        if let (false, &[word], &[distance]) = (is_left, &value.words[..], &distance.words[..]) {
            let shifted = self.binary(if value.is_signed { Ashr } else { Lshr }, word, distance);
            return self.number(vec![shifted], value.is_signed);
        }
        (0..bits_for(Span { low: 0, high: greatest })).fold(value.clone(), |value, bit| {
            let word = self.word_at(distance, (bit / self.word_bits) as usize);
            let masked = self.with(And, word, 1 << (bit % self.word_bits));
            let shifted =
                if is_left { self.shifted_left(&value, 1 << bit, limit) } else { self.shifted_right(&value, 1 << bit) };
            let is_set = self.with(Ne, masked, 0);
            self.either(is_set, &shifted, &value)
        })
    }
}

/// `lowered` is congruent to that product.
fn with_product(lowered: Lowered, product: Option<(bool, [Value; 2])>) -> Lowered {
    match lowered {
        Lowered::Wide(wide) => Lowered::Wide(Wide { product, ..wide }),
        narrow => narrow,
    }
}
