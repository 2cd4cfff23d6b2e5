//! Interval analysis of words, which tells how few of them a wide value needs.

use cgra_tv_dialects::design::Primitive::{self, *};
use cgra_tv_dialects::design::{Kind, Value};
use cgra_tv_ir::affine::{Int, Span};
use cgra_tv_ir::term::{recurse, to_signed};

use crate::graph::Dataflow;

/// Ranges are kept only below so many bits, so that sums of them fit the host's integers.
pub const MAX_SPAN_BITS: u32 = 120;

pub fn point(value: Int) -> Span {
    Span { low: value, high: value }
}

pub fn hull(a: Span, b: Span) -> Span {
    Span { low: a.low.min(b.low), high: a.high.max(b.high) }
}

/// All the numbers of `bits` bits.
pub fn whole_range(is_signed: bool, bits: u32) -> Span {
    let low = if is_signed { -(1 << (bits - 1)) } else { 0 };
    Span { low, high: low + (1 << bits) - 1 }
}

/// How many bits hold its numbers, with a sign if any is negative.
pub fn bits_for(span: Span) -> u32 {
    (Int::BITS - span.high.max(!span.low).leading_zeros() + u32::from(span.low < 0)).max(1)
}

/// For a function that is monotonic in each operand. `None` if the range is too large to keep.
pub fn by_corners(a: Span, b: Span, function: impl Fn(Int, Int) -> Option<Int>) -> Option<Span> {
    let corners = [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)].map(|(a, b)| function(a, b));
    let span = corners[1..].iter().try_fold(point(corners[0]?), |span, &corner| Some(hull(span, point(corner?))))?;
    Some(span).filter(|&span| bits_for(span) <= MAX_SPAN_BITS)
}

impl Dataflow {
    /// Notes that `word` has zeros above its low `bits`.
    pub fn assume_bits(&mut self, word: Value, bits: u32) {
        if bits < self.word_bits && self.as_constant(word).is_none() {
            self.spans.extend([false, true].map(|is_signed| ((word, is_signed), whole_range(false, bits))));
        }
    }

    /// Holds every value of `word`, read as a signed or an unsigned number.
    pub fn span(&mut self, word: Value, is_signed: bool) -> Span {
        if let Some(&known) = self.spans.get(&(word, is_signed)) {
            return known;
        }
        let (node, word_bits) = (&self.design.nodes[word.node], self.word_bits);
        let number = |bits: u64| point(if is_signed { to_signed(bits, word_bits).into() } else { bits.into() });
        let span = match node.kind {
            Kind::Constant(bits) => Some(number(bits)),
            Kind::Lookup(ref entries) => entries.iter().map(|&entry| number(entry)).reduce(hull),
            Kind::Primitive(primitive) => {
                let operands = node.operands.clone();
                let exact = [is_signed, !is_signed]
                    .map(|as_signed| recurse(|| self.exact_span(primitive, &operands, as_signed)));
                exact.into_iter().flatten().find(|span| span.fits(is_signed, word_bits))
            }
            _ => None,
        };
        *self.spans.entry((word, is_signed)).or_insert(span.unwrap_or(whole_range(is_signed, word_bits)))
    }

    /// Of a number that the result is congruent to. Where the operation has no sign of its own, it takes `is_signed`.
    fn exact_span(&mut self, primitive: Primitive, operands: &[Value], is_signed: bool) -> Option<Span> {
        let is_signed = match primitive {
            Add | Sub | Mul | Shl | Select => is_signed,
            _ => matches!(primitive, Ashr | Smin | Smax | Abs | SmulHigh),
        };
        let (first, last) = (operands[usize::from(primitive == Select)], operands[operands.len() - 1]);
        let (a, b) = (self.span(first, is_signed), self.span(last, is_signed && !matches!(primitive, Shl | Ashr)));
        let word_bits = self.word_bits;
        match primitive {
            Add => by_corners(a, b, Int::checked_add),
            Sub => by_corners(a, b, Int::checked_sub),
            Mul => by_corners(a, b, Int::checked_mul),
            UmulHigh | SmulHigh => by_corners(a, b, |a, b| Some(a.checked_mul(b)? >> word_bits)),
            Shl if b.high < word_bits.into() => by_corners(a, b, |a, b| a.checked_mul(1 << b)),
            Lshr | Ashr => by_corners(a, b, |a, b| Some(a >> b.min(word_bits.into()))),
            Udiv if b.low > 0 => by_corners(a, b, Int::checked_div),
            Urem if b.low > 0 => Some(Span { low: 0, high: a.high.min(b.high - 1) }),
            Umin | Smin => by_corners(a, b, |a, b| Some(a.min(b))),
            Umax | Smax => by_corners(a, b, |a, b| Some(a.max(b))),
            Abs => Some(Span { low: 0, high: a.high.max(-a.low) }),
            And => Some(Span { low: 0, high: a.high.min(b.high) }),
            Or | Xor => Some(whole_range(false, bits_for(hull(a, b)))),
            Select => Some(hull(a, b)),
            _ => None,
        }
    }
}
