//! A system of integer inequalities as bit vectors, so wide that nothing wraps, for solvers without integers.

use cgra_tv_ir::affine::{Atom, Expr, Int, System};
use cgra_tv_ir::term::{Assignment, Bits, Op, Term, Terms};
use itertools::Itertools;

pub struct Words<'a> {
    pub terms: Terms,
    /// It is 1 at the points of the system.
    pub formula: Term,
    system: &'a System,
    /// How far each index is above its lowest value.
    offsets: Vec<Term>,
}

impl<'a> Words<'a> {
    pub fn new(system: &'a System) -> Self {
        let terms = Terms::default();
        let offsets = system.spans.iter().map(|span| terms.variable(bits(span.high - span.low))).collect_vec();
        let mut words = Self { formula: terms.truth(true), terms, system, offsets };
        let t = &words.terms;
        let in_range = words.offsets.iter().zip(&system.spans).map(|(&offset, span)| {
            let last = words.number(t.width(offset), span.high - span.low);
            t.and(t.truth(span.low <= span.high), t.at_most(false, offset, last))
        });
        let holds = |constraint| t.not(t.sign(words.value(constraint, bits(words.magnitude(constraint)) + 1)));
        words.formula = t.all(in_range.chain(system.constraints.iter().map(holds)));
        words
    }

    pub fn point(&self, model: &Assignment) -> Vec<Int> {
        let offset = |word| model.get(word).and_then(|value| Int::try_from(value.bits().to_big()).ok()).unwrap_or(0);
        self.offsets.iter().zip(&self.system.spans).map(|(word, span)| span.low + offset(word)).collect()
    }

    fn magnitude(&self, expr: &Expr) -> Int {
        let of_atom = |atom: &Atom| match atom {
            Atom::Index(level) => self.system.spans[*level].low.abs().max(self.system.spans[*level].high.abs()),
            Atom::Quotient(dividend, divisor) => self.magnitude(dividend) / divisor + 1,
        };
        expr.terms().iter().map(|(atom, factor)| of_atom(atom) * factor.abs()).sum::<Int>() + expr.offset().abs()
    }

    /// Modulo 2^`width`.
    fn value(&self, expr: &Expr, width: u32) -> Term {
        let t = &self.terms;
        expr.terms().iter().fold(self.number(width, expr.offset()), |sum, (atom, factor)| {
            let (unsigned, lowest) = self.atom(atom);
            let resized = t.slice(t.zext(unsigned, width.max(t.width(unsigned))), 0, width);
            let product = t.mul(t.add(resized, self.number(width, lowest)), self.number(width, factor.abs()));
            if *factor < 0 { t.sub(sum, product) } else { t.add(sum, product) }
        })
    }

    /// As an unsigned word and a number to add to it.
    fn atom(&self, atom: &Atom) -> (Term, Int) {
        match atom {
            Atom::Index(level) => (self.offsets[*level], self.system.spans[*level].low),
            Atom::Quotient(dividend, divisor) => {
                let (t, lift) = (&self.terms, self.magnitude(dividend) / divisor + 1);
                let width = bits(2 * lift * divisor);
                let lifted = t.add(self.value(dividend, width), self.number(width, lift * divisor));
                (t.binary(Op::Udiv, lifted, self.number(width, *divisor)), -lift)
            }
        }
    }

    fn number(&self, width: u32, value: Int) -> Term {
        let magnitude = self.terms.constant(&Bits::from_big(width, value.unsigned_abs().into()));
        if value < 0 { self.terms.neg(magnitude) } else { magnitude }
    }
}

fn bits(largest: Int) -> u32 {
    largest.max(1).ilog2() + 1
}
