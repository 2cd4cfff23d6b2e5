//! Terms for the words and the tests of index expressions, in one iteration of a statement.
//!
//! The source and the kernel may spell one expression in two ways. Expressions that are equal all over the statement get
//! one term, so that the prover need not reason about indices as bits. The terms allow more values than the iterations
//! have, which can cost a proof and cannot give one.

use cgra_tv_ir::affine::{Atom, Expr, Int, Region, System};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::term::{Op, Term, Terms};
use cgra_tv_solve::Prover;
use indexmap::IndexMap;
use itertools::Itertools;

/// No moderate expression overflows so many bits.
const EXACT_BITS: u32 = 64;
/// Nor does one reach this bit.
const SIGN_BIT: u32 = 50;
/// Each two of so many tests are compared.
const MAX_RELATED_TESTS: usize = 48;

pub struct IndexTerms<'a> {
    t: &'a Terms,
    prover: &'a Prover,
    domain: &'a System,
    word_bits: u32,
    /// The low words of the indices, and of the quotients that no division of words gives.
    atoms: IndexMap<Atom, Term>,
    /// The low words of the expressions that are not linear.
    words: Vec<(Expr, Term)>,
    /// The bits that say that expressions are at least 0.
    tests: Vec<(Expr, Term)>,
    /// Bits that are 1 in every iteration, and that the terms do not show by themselves.
    pub facts: Vec<Term>,
}

impl<'a> IndexTerms<'a> {
    pub fn new(t: &'a Terms, prover: &'a Prover, domain: &'a System, word_bits: u32) -> Self {
        let (atoms, words, tests, facts) = Default::default();
        Self { t, prover, domain, word_bits, atoms, words, tests, facts }
    }

    /// The low bits of `expr`.
    pub fn word(&mut self, expr: &Expr) -> Result<Term> {
        let own = self.computed(expr);
        if expr.is_linear() {
            return Ok(own);
        }
        for (known, word) in &self.words {
            if self.is_impossible([expr - known - 1])? && self.is_impossible([known - expr - 1])? {
                self.facts.extend((own != *word).then(|| self.t.eq(own, *word)));
                return Ok(*word);
            }
        }
        self.words.push((expr.clone(), own));
        Ok(own)
    }

    /// The bit that is 1 where `expr` is at least 0.
    pub fn test(&mut self, expr: &Expr) -> Result<Term> {
        let t = self.t;
        let is_computable = !expr.is_linear() && expr.span(&self.domain.spans).fits(true, self.word_bits);
        let own = if is_computable { t.not(is_negative(t, self.computed(expr))) } else { t.variable(1) };
        let always = (Expr::default(), t.truth(true));
        for (known, bit) in [&always].into_iter().chain(&self.tests) {
            for (known, bit) in [(known.clone(), *bit), (known.opposite(), t.not(*bit))] {
                if self.is_impossible([expr.clone(), known.opposite()])?
                    && self.is_impossible([expr.opposite(), known])?
                {
                    self.facts.extend((is_computable && own != bit).then(|| t.eq(own, bit)));
                    return Ok(bit);
                }
            }
        }
        self.tests.push((expr.clone(), own));
        Ok(own)
    }

    /// The bit that is 1 inside `region`.
    pub fn is_inside(&mut self, region: &Region) -> Result<Term> {
        let mut parts = Vec::new();
        for part in &region.0 {
            let tests: Vec<Term> = part.iter().map(|bound| self.test(bound)).try_collect()?;
            parts.push(self.t.all(tests));
        }
        Ok(self.t.any(parts))
    }

    /// Adds the fact that the sign of its word tests `expr`, if it does. An array without bit pins has no other test.
    pub fn relate_sign(&mut self, expr: &Expr) -> Result<()> {
        let (t, span) = (self.t, expr.span(&self.domain.spans));
        if span.low < 0 && span.fits(true, self.word_bits) {
            let (word, holds) = (self.word(expr)?, self.test(expr)?);
            self.facts.push(t.eq(is_negative(t, word), t.not(holds)));
        }
        Ok(())
    }

    /// Adds the fact for each two tests that rule out one of their four outcomes, as x < 2 and x > 9 do.
    pub fn relate_tests_to_each_other(&mut self) -> Result<()> {
        let t = self.t;
        let outcomes = |(expr, bit): &(Expr, Term)| [(expr.clone(), *bit), (expr.opposite(), t.not(*bit))];
        for [first, second] in self.tests.iter().take(MAX_RELATED_TESTS).array_combinations() {
            for ((a, has_a), (b, has_b)) in outcomes(first).into_iter().cartesian_product(outcomes(second)) {
                if self.is_impossible([a, b])? {
                    self.facts.push(t.not(t.and(has_a, has_b)));
                }
            }
        }
        Ok(())
    }

    /// The bits of `expr` above its low word.
    pub fn high_bits(&mut self, expr: &Expr) -> Result<Term> {
        // Any greater divisor gives the same quotient, which is the sign.
        let divisor = |low: u32| 1 << low.min(SIGN_BIT);
        let lows = (self.word_bits..EXACT_BITS).step_by(self.word_bits as usize);
        let words: Vec<Term> =
            lows.map(|low| self.word(&expr.floor_div(divisor(low)).within(&self.domain.spans))).try_collect()?;
        let joined = words[1..].iter().fold(words[0], |low, &high| self.t.concat(high, low));
        let (t, bits, span) = (self.t, EXACT_BITS - self.word_bits, expr.span(&self.domain.spans));
        let high = t.slice(joined, 0, bits);
        if span.low < 0 && span.fits(true, self.word_bits) {
            let sign = is_negative(t, self.word(expr)?);
            self.facts.push(t.eq(high, t.extend(true, sign, bits)));
        }
        Ok(high)
    }

    /// Adds the fact that the word of each index is at most its last value.
    pub fn bound_indices(&mut self) {
        let (t, spans) = (self.t, &self.domain.spans);
        for (atom, &word) in &self.atoms {
            if let Atom::Index(level) = *atom
                && spans[level].fits(false, self.word_bits)
            {
                self.facts.push(t.at_most(false, word, t.number(self.word_bits, spans[level].high as u64)));
            }
        }
    }

    /// Adds facts that give each test its value from the words of its indices, for a kernel that compares words. Tests
    /// for which `is_given` holds are left out.
    pub fn relate_tests(&mut self, is_given: impl Fn(Term) -> bool) {
        let (t, spans) = (self.t, &self.domain.spans);
        let exact_word = |atom: &Atom| match *atom {
            Atom::Index(level) if spans[level].fits(false, self.word_bits) => {
                Some(t.zext(*self.atoms.get(atom)?, EXACT_BITS))
            }
            _ => None,
        };
        let number = |value: Int| t.number(EXACT_BITS, value as u64);
        for (expr, bit) in self.tests.iter().filter(|(expr, bit)| expr.fits(spans) && !is_given(*bit)) {
            let words: Option<Vec<_>> = expr.terms().iter().map(|(atom, _)| exact_word(atom)).collect();
            let Some(words) = words else { continue };
            let mut sum = number(expr.offset());
            for (word, (_, factor)) in words.into_iter().zip(expr.terms()) {
                sum = t.add(sum, t.mul(word, number(*factor)));
            }
            self.facts.push(t.eq(is_negative(t, sum), t.not(*bit)));
        }
    }

    /// Whether no iteration has all of `bounds` at least 0.
    fn is_impossible<const N: usize>(&self, bounds: [Expr; N]) -> Result<bool> {
        Ok(self.prover.point(&self.domain.and(bounds))?.is_none())
    }

    /// The low bits of `expr`, as arithmetic on words.
    fn computed(&mut self, expr: &Expr) -> Term {
        let (t, spans, word_bits) = (self.t, &self.domain.spans, self.word_bits);
        let expr = expr.within(spans);
        let number = |value: Int| t.number(word_bits, value as u64);
        let mut sum = number(expr.offset());
        for (atom, factor) in expr.terms() {
            let word = match atom {
                Atom::Quotient(dividend, divisor)
                    if let Some((natural, least)) = dividend.as_unsigned_dividend(*divisor, spans, word_bits) =>
                {
                    t.add(t.binary(Op::Udiv, self.computed(&natural), number(*divisor)), number(least))
                }
                _ => *self.atoms.entry(atom.clone()).or_insert_with(|| t.variable(word_bits)),
            };
            sum = t.add(sum, t.mul(word, number(*factor)));
        }
        sum
    }
}

fn is_negative(t: &Terms, word: Term) -> Term {
    t.slt(word, t.number_like(word, 0))
}
