//! The words that dividers keep: restoring or not, with the remainder or the divisor moving, and of either sign.

use cgra_tv_check::bridge::serial::{Division, Factor, Reasons};
use cgra_tv_ir::term::{Term, Terms};
use itertools::{Itertools, iproduct};

use super::{Algorithm, append, low_bits};

pub struct LongDivision<'a> {
    pub t: &'a Terms,
    pub division: Division<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Form {
    word: Word,
    is_negated: bool,
}

#[derive(Clone, Copy, Debug)]
enum Word {
    Dividend,
    /// Shifted up by this much.
    Divisor(u32),
    /// The remainder at `position`, and then the next `tail` bits of the dividend. One that is not restored has the divisor
    /// taken off even where that does not fit.
    Remainder {
        position: u32,
        tail: u32,
        is_restored: bool,
    },
}

impl Algorithm for LongDivision<'_> {
    type Form = Form;
    const HAS_BIAS: bool = false;
    const MAX_STRIDE: u32 = 4;

    fn inputs(&self) -> [Term; 2] {
        [self.division.dividend(), self.division.divisor()]
    }

    fn atoms(&self) -> Vec<Term> {
        self.division.atoms().collect()
    }

    fn forms(&self, done: u32) -> Vec<Form> {
        let width = self.division.width();
        let remainders = (0..(width + 1 - done).min(width)).rev().flat_map(|position| {
            let tails = [0, position.min(1), position].into_iter().dedup();
            iproduct!([true, false], tails).map(move |(is_restored, tail)| Word::Remainder {
                position,
                tail,
                is_restored,
            })
        });
        let first_trial = Word::Remainder { position: width, tail: 1, is_restored: true };
        let words = [Word::Dividend].into_iter().chain((0..=width).map(Word::Divisor)).chain([first_trial]);
        iproduct!(words.chain(remainders), [false, true]).map(|(word, is_negated)| Form { word, is_negated }).collect()
    }

    /// The remainder may share a register with the quotient.
    fn fields(&self, width: u32) -> Vec<(u32, u32)> {
        let own = self.division.width();
        let shared = [own, own - 1, own + 1].into_iter().filter(|&low| width + 1 >= low + own);
        let all = [0].into_iter().chain(shared).map(|low| (low, width - low));
        all.chain((width > own).then_some((0, own))).collect()
    }

    fn step_of(&self, form: Form) -> u32 {
        match form.word {
            Word::Remainder { position, is_restored, .. } => self.division.width() - position - u32::from(!is_restored),
            _ => 0,
        }
    }

    fn value(&self, form: Form, inputs: [u64; 2]) -> u128 {
        let [dividend, divisor] = inputs.map(u128::from);
        let remainder = |position: u32| (dividend >> position).checked_rem(divisor).unwrap_or(dividend >> position);
        let value = match form.word {
            Word::Dividend => dividend,
            Word::Divisor(shift) => divisor << shift,
            Word::Remainder { position, tail, is_restored } => {
                let trial = || remainder(position + 1) << 1 | dividend >> position & 1;
                let head = if is_restored { remainder(position) } else { trial().wrapping_sub(divisor) };
                head << tail | low_bits(dividend >> (position - tail), tail)
            }
        };
        if form.is_negated { value.wrapping_neg() } else { value }
    }

    fn term(&self, form: Form, width: u32) -> Term {
        let (t, division, [dividend, divisor]) = (self.t, &self.division, self.inputs());
        let (word, is_signed) = match form.word {
            Word::Dividend => (dividend, false),
            Word::Divisor(shift) => (append(t, divisor, t.number_like(divisor, 0), 0, shift), false),
            Word::Remainder { position, tail, is_restored } => {
                let wider = |word| t.zext(word, division.width() + 1);
                let unrestored = || t.sub(wider(division.trial(position)), wider(divisor));
                let head = if is_restored { division.remainder(position) } else { unrestored() };
                (append(t, head, dividend, position - tail, tail), !is_restored)
            }
        };
        let word = Factor { word, is_signed }.resized(t, width);
        if form.is_negated { t.neg(word) } else { word }
    }

    fn steps(&self, from: u32, to: u32, has_skipped: bool) -> Reasons<'_> {
        let (division, width) = (&self.division, self.division.width());
        let definitions = (from..to).flat_map(|done| division.step(width - 1 - done)).collect();
        let mut facts = vec![division.bound(width - from)];
        facts.extend((has_skipped && from > 0).then(|| division.skip(width - from)));
        Reasons { definitions, facts, ..Reasons::default() }
    }

    fn ending(&self, skipped: u32, done: u32) -> Reasons<'_> {
        let (division, width) = (&self.division, self.division.width());
        let mut reasons = self.steps(done, if width - done <= Self::MAX_STRIDE { width } else { done }, false);
        reasons.definitions.extend(division.results());
        reasons.facts.push(division.trivial_divisors());
        // A few skipped steps cannot be told from a long first stride.
        let skips = if skipped > 0 { skipped..=skipped } else { 1..=Self::MAX_STRIDE };
        reasons.facts.extend(skips.map(|count| division.skip(width - count)));
        reasons.facts.extend((done < width).then(|| division.skip(0)));
        reasons
    }

    fn idle(&self, done: u32) -> Option<[Term; 2]> {
        let (width, position) = (self.division.width(), self.division.width() - done);
        let word = Word::Remainder { position, tail: position, is_restored: true };
        Some([self.division.dividend(), self.term(Form { word, is_negated: false }, width)])
    }

    fn is_moving_operand(&self, form: Form) -> bool {
        matches!(form.word, Word::Divisor(_))
    }

    fn guards(&self, form: Form) -> Vec<Term> {
        let (t, divisor, Word::Divisor(shift)) = (self.t, self.division.divisor(), form.word) else {
            return Vec::new();
        };
        let fits = |shift: u32| {
            let limit = t.number_like(divisor, 1 << (self.division.width() - shift));
            if form.is_negated { t.at_most(false, divisor, limit) } else { t.ult(divisor, limit) }
        };
        // A divisor that is shifted out altogether is just 0.
        if shift < self.division.width() { (1..=shift).rev().map(fits).collect() } else { Vec::new() }
    }

    fn digit(&self, done: u32) -> Option<Term> {
        self.division.width().checked_sub(done + 1).map(|position| self.division.quotient_bit(position))
    }
}
