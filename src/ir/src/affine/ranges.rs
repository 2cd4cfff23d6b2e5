//! What the ranges of the indices say of an expression.

use std::cmp::Reverse;

use itertools::Itertools;
use num_integer::Integer;

use super::{Atom, Expr, Int, MAX_MAGNITUDE};

/// Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub low: Int,
    pub high: Int,
}

/// The ranges of loops that count from 0.
pub fn spans(extents: &[Int]) -> Vec<Span> {
    extents.iter().map(|extent| Span { low: 0, high: extent - 1 }).collect()
}

impl Span {
    pub fn count(self) -> Int {
        self.high - self.low + 1
    }

    /// Whether each value is a number of `bits` bits.
    pub fn fits(self, signed: bool, bits: u32) -> bool {
        let low: Int = if signed { -(1 << (bits - 1)) } else { 0 };
        self.is_inside(low, low + (1 << bits) - 1)
    }

    pub fn is_inside(self, low: Int, high: Int) -> bool {
        low <= self.low && self.high <= high
    }

    pub(super) fn scaled(self, factor: Int) -> Self {
        let (a, b) = (self.low * factor, self.high * factor);
        Self { low: a.min(b), high: a.max(b) }
    }

    fn plus(self, other: Self) -> Self {
        Self { low: self.low + other.low, high: self.high + other.high }
    }

    /// The quotient that all its members have, if there is one.
    fn only_quotient(self, divisor: Int) -> Option<Int> {
        Some(self.low.div_euclid(divisor)).filter(|&quotient| quotient == self.high.div_euclid(divisor))
    }
}

impl Atom {
    fn span(&self, spans: &[Span]) -> Span {
        match self {
            Self::Index(level) => spans[*level],
            Self::Quotient(dividend, divisor) => {
                let Span { low, high } = dividend.span(spans);
                Span { low: low.div_euclid(*divisor), high: high.div_euclid(*divisor) }
            }
        }
    }
}

impl Expr {
    fn span_by_terms(&self, spans: &[Span]) -> Span {
        let constant = Span { low: self.constant, high: self.constant };
        self.terms.iter().fold(constant, |sum, (atom, factor)| sum.plus(atom.span(spans).scaled(*factor)))
    }

    /// Holds every value. For a linear expression, both ends are reached.
    pub fn span(&self, spans: &[Span]) -> Span {
        const MAX_STEPS: usize = 6;
        const MAX_SCALE: Int = 1 << 16;
        let mut best = self.span_by_terms(spans);
        if self.is_linear() {
            return best;
        }
        // `scale` x `self` = `relaxed` + `slack`. A quotient traded for its dividend may cancel against other terms.
        let (mut relaxed, mut scale, mut slack) = (self.clone(), 1, Span { low: 0, high: 0 });
        for _ in 0..MAX_STEPS {
            let Some((Atom::Quotient(dividend, divisor), factor)) = relaxed.terms.pop() else { break };
            let common = factor.gcd(&divisor);
            let (growth, factor) = (divisor / common, factor / common);
            scale *= growth;
            if scale > MAX_SCALE || factor.abs() > MAX_MAGNITUDE {
                break;
            }
            relaxed = relaxed * growth + &*dividend * factor;
            slack = slack.scaled(growth).plus(Span { low: 0, high: divisor - 1 }.scaled(-factor));
            let Span { low, high } = relaxed.span_by_terms(spans).plus(slack);
            best = Span { low: best.low.max(-(-low).div_euclid(scale)), high: best.high.min(high.div_euclid(scale)) };
        }
        best
    }

    /// Whether it uses only these indices, and it and all its parts stay within the limits.
    pub fn fits(&self, spans: &[Span]) -> bool {
        let fits = |(atom, factor): &(Atom, Int)| {
            let has_span = match atom {
                Atom::Index(level) => *level < spans.len(),
                Atom::Quotient(dividend, _) => dividend.fits(spans),
            };
            has_span && atom.span(spans).scaled(*factor).is_inside(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        };
        self.is_moderate() && self.terms.iter().all(fits)
    }

    /// For an unsigned division in `bits` bits: a dividend that fits them, and what its quotient falls short by.
    pub fn as_unsigned_dividend(&self, divisor: Int, spans: &[Span], bits: u32) -> Option<(Self, Int)> {
        let least = self.span(spans).low.div_euclid(divisor).min(0);
        Some((self - least * divisor, least))
            .filter(|(natural, _)| divisor < 1 << bits && natural.span(spans).fits(false, bits))
    }

    /// A simpler expression that is equal inside `spans`.
    pub fn within(&self, spans: &[Span]) -> Self {
        if self.terms.iter().all(|(atom, _)| matches!(*atom, Atom::Index(level) if spans[level].count() != 1)) {
            return self.clone();
        }
        self.map_atoms(|atom| match atom {
            Atom::Index(level) if spans[*level].count() == 1 => spans[*level].low.into(),
            Atom::Index(_) => atom.clone().into(),
            Atom::Quotient(dividend, divisor) => dividend.within(spans).divided_within(*divisor, spans),
        })
    }

    fn divided_within(&self, divisor: Int, spans: &[Span]) -> Self {
        let (whole, rest) = self.split(divisor);
        if let Some(quotient) = rest.span(spans).only_quotient(divisor) {
            return whole + quotient;
        }
        // Low digits that never carry do not reach the quotient.
        let factors = rest.terms.iter().map(|(_, factor)| factor.gcd(&divisor)).filter(|&common| common > 1);
        for common in factors.sorted_by_key(|&common| Reverse(common)) {
            let (high_digits, low_digits) = rest.split(common);
            if let Some(carry) = low_digits.span(spans).only_quotient(common) {
                return whole + (high_digits + carry).divided_within(divisor / common, spans);
            }
        }
        match rest.terms[..] {
            // Two points lie on a line.
            [(Atom::Index(level), factor)] if spans[level].count() == 2 => {
                let Span { low, high } = spans[level];
                let [first, second] = [low, high].map(|index| (factor * index + rest.constant).div_euclid(divisor));
                whole + (Self::index(level) - low) * (second - first) + first
            }
            _ => whole + rest.floor_div(divisor),
        }
    }
}
