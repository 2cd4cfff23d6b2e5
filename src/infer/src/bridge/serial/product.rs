//! The words that multipliers keep: from either end, recoded or not, with the sum or the multiplicand moving.

use cgra_tv_check::bridge::serial::{Factor, Order, Product, Reasons};
use cgra_tv_ir::term::{Term, Terms, wiring};
use itertools::{Itertools, iproduct};

use super::{Algorithm, append, low_bits};

pub struct ShiftAndAdd<'a> {
    t: &'a Terms,
    product: Product,
    /// The oracle's product.
    goal: Term,
}

/// A partial product.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    count: u32,
    layout: Layout,
}

#[derive(Clone, Copy, Debug)]
enum Layout {
    /// Without this many low bits.
    Shifted(u32),
    /// Above the bits of the multiplier that are left.
    OverMultiplier,
    /// Above as many zeros.
    OverZeros,
}

impl<'a> ShiftAndAdd<'a> {
    /// Every way that leads to the product `goal`.
    pub fn all(t: &'a Terms, goal: Term) -> Vec<Self> {
        let Some([a, b]) = Factor::both_of(t, goal) else { return Vec::new() };
        let readings = |Factor { word, .. }| {
            let signed = Factor { word, is_signed: true };
            [Factor { word, is_signed: false }, signed, signed.magnitude(t)]
        };
        let pairs = iproduct!(readings(a), readings(b)).flat_map(|(x, y)| [(x, y), (y, x)]).collect_vec();
        iproduct!([Order::LowFirst, Order::HighFirst], pairs)
            .map(|(order, (multiplicand, multiplier))| Product { multiplicand, multiplier, order })
            .filter(|product| product.result(t, goal).is_some())
            .map(|product| Self { t, product, goal })
            .collect()
    }

    fn length(&self) -> u32 {
        self.product.steps(self.t)
    }
}

/// The low `width` bits of `value` as an integer, modulo 2^128.
fn extended(value: u128, width: u32, is_signed: bool) -> u128 {
    let value = low_bits(value, width);
    if is_signed && width > 0 && value >> (width - 1) == 1 { value.wrapping_sub(1 << width) } else { value }
}

impl Algorithm for ShiftAndAdd<'_> {
    type Form = Form;
    const HAS_BIAS: bool = true;
    const MAX_STRIDE: u32 = 8;

    fn inputs(&self) -> [Term; 2] {
        [self.product.multiplicand.word, self.product.multiplier.word]
    }

    fn atoms(&self) -> Vec<Term> {
        (1..=self.length()).map(|count| self.product.partial(self.t, count).word).collect()
    }

    fn forms(&self, done: u32) -> Vec<Form> {
        let counts = done.max(1)..=(done + Self::MAX_STRIDE).min(self.length());
        let of_count = |count: u32| {
            let shifts = [0, count, count - 1, count.saturating_sub(2)].into_iter().unique().map(Layout::Shifted);
            shifts.chain([Layout::OverMultiplier, Layout::OverZeros]).map(move |layout| Form { count, layout })
        };
        counts.flat_map(of_count).collect()
    }

    /// Booth's multiplier keeps a bit below the product, and a sum may have bits on top that nothing reads.
    fn fields(&self, width: u32) -> Vec<(u32, u32)> {
        let own = self.t.width(self.product.multiplicand.word);
        let inner = [(1, width - 1), (0, own + self.length()), (0, own + 1), (0, own)].into_iter();
        [(0, width)].into_iter().chain(inner.filter(|&(_, bits)| (own..width).contains(&bits))).collect()
    }

    fn step_of(&self, form: Form) -> u32 {
        form.count
    }

    fn value(&self, Form { count, layout }: Form, inputs: [u64; 2]) -> u128 {
        let (Product { multiplicand, multiplier, order }, [x, y]) = (self.product, inputs.map(u128::from));
        let left = self.length() - count;
        let taken = extended(if order == Order::LowFirst { y } else { y >> left }, count, multiplier.is_signed);
        let partial = extended(x, self.t.width(multiplicand.word), multiplicand.is_signed).wrapping_mul(taken);
        match layout {
            Layout::Shifted(shift) if multiplicand.is_signed || multiplier.is_signed => {
                (partial.cast_signed() >> shift).cast_unsigned()
            }
            Layout::Shifted(shift) => partial >> shift,
            Layout::OverMultiplier => partial << left | y >> count,
            Layout::OverZeros => partial << left,
        }
    }

    fn term(&self, Form { count, layout }: Form, width: u32) -> Term {
        let (t, multiplier, left) = (self.t, self.product.multiplier.word, self.length() - count);
        let partial = self.product.partial(t, count);
        let word = match layout {
            Layout::Shifted(shift) => t.slice(partial.word, shift, t.width(partial.word) - shift),
            Layout::OverMultiplier => append(t, partial.word, multiplier, count, left),
            Layout::OverZeros => append(t, partial.word, t.number_like(multiplier, 0), 0, left),
        };
        if width < t.width(word) { wiring::part(t, word, 0, width) } else { t.extend(partial.is_signed, word, width) }
    }

    fn steps(&self, from: u32, to: u32, _: bool) -> Reasons<'_> {
        let definitions = (from..to).map(|count| self.product.step(self.t, count)).collect();
        Reasons { definitions, needs_algebra: true, ..Reasons::default() }
    }

    fn ending(&self, _: u32, done: u32) -> Reasons<'_> {
        // A last step may be taken on the way to the output.
        let last = (done + 2).min(self.length());
        let mut reasons = self.steps(done, last, false);
        reasons.needs_algebra = last == self.length();
        reasons.definitions.extend(self.product.result(self.t, self.goal));
        let early = (done..=last).filter(|_| last < self.length());
        reasons.facts.extend(early.map(|count| self.product.early_end(self.t, count)));
        reasons
    }
}
