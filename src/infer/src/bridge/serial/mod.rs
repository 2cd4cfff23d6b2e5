//! Finds the invariants of a serial multiplier or divider, by simulating it beside the textbook's algorithm.
//!
//! The operands are split into cases until the unit's counters and flags are constants. Then, cycle by cycle, each register
//! is compared on samples with the words that an [`Algorithm`] has in its next steps, and rewritten as the one that it holds.

mod division;
mod follower;
mod product;
mod samples;

use cgra_tv_check::bridge::Miter;
use cgra_tv_check::bridge::serial::{Division, Factor, Reasons, Session};
use cgra_tv_ir::term::{Op, Term, Terms};
use itertools::Itertools;

use follower::Follower;

/// The operands' widths. Below them a solver needs no help, and above them a sample's product fits no host integer.
const WIDTHS: std::ops::RangeInclusive<u32> = 6..=64;

/// One way to compute a product or a quotient in steps.
trait Algorithm {
    /// A word that a register may hold.
    type Form: Copy + std::fmt::Debug;
    /// Whether a register may differ from a form by a constant, as in Baugh and Wooley's multiplier.
    const HAS_BIAS: bool;
    /// The most steps that are taken in one cycle. More are taken for skipped.
    const MAX_STRIDE: u32;

    /// The two words that it works on.
    fn inputs(&self) -> [Term; 2];
    /// The terms that multiply or divide, which no question should look into.
    fn atoms(&self) -> Vec<Term>;
    /// What a register may hold once `done` steps are taken, the likeliest first.
    fn forms(&self, done: u32) -> Vec<Self::Form>;
    /// The bits of a register of `width` that may hold a form, as the lowest and their number.
    fn fields(&self, width: u32) -> Vec<(u32, u32)>;
    /// The step whose result `form` is made from, or 0.
    fn step_of(&self, form: Self::Form) -> u32;
    fn value(&self, form: Self::Form, inputs: [u64; 2]) -> u128;
    fn term(&self, form: Self::Form, width: u32) -> Term;
    /// The lemmas that lead from step `from` to step `to`. The steps up to `from` may have been skipped.
    fn steps(&self, from: u32, to: u32, has_skipped: bool) -> Reasons<'_>;
    /// The lemmas that lead to the oracle's result, for a unit that skipped some steps and stopped after `done`.
    fn ending(&self, skipped: u32, done: u32) -> Reasons<'_>;

    /// An input, and the word that it equals if the first `done` steps change nothing.
    fn idle(&self, _done: u32) -> Option<[Term; 2]> {
        None
    }

    /// Whether even a register that only shifts is worth rewriting as `form`.
    fn is_moving_operand(&self, _form: Self::Form) -> bool {
        false
    }

    /// Bits which say that `form` loses nothing of its word, and then that those after it lose nothing.
    fn guards(&self, _form: Self::Form) -> Vec<Term> {
        Vec::new()
    }

    /// The bit of the result that is decided in the step after `done`.
    fn digit(&self, _done: u32) -> Option<Term> {
        None
    }
}

/// See [`cgra_tv_check::bridge::Witness::follow`].
pub fn follow(miter: &Miter, session: &mut Session) -> Option<Term> {
    let t = &miter.terms;
    if miter.registers.is_empty() {
        return None;
    }
    let oracle = t.cone(miter.comparisons.iter().map(|comparison| comparison.expected));
    let is_suitable = |word: &Term| !t.is_constant(*word) && WIDTHS.contains(&t.width(*word));
    let mut divisions = oracle.iter().filter_map(|&term| Division::of(t, term));
    if let Some(division) = divisions.find(|division| division.operands().iter().all(is_suitable)) {
        let algorithms = [division::LongDivision { t, division }];
        return is_serial(miter, division.width())
            .then(|| Follower::new(miter, session, &algorithms, division.operands()).divide())?;
    }
    let mut products = oracle.iter().filter_map(|&term| Some((term, Factor::both_of(t, term)?.map(|own| own.word))));
    let (term, words) = products.find(|(_, words)| words.iter().all(is_suitable))?;
    let algorithms = product::ShiftAndAdd::all(t, term);
    let width = t.width(words[0]).min(t.width(words[1]));
    is_serial(miter, width).then(|| Follower::new(miter, session, &algorithms, words).multiply())?
}

/// A unit that has a divider, or multiplies by more than a digit at once, is better left to algebra.
fn is_serial(miter: &Miter, width: u32) -> bool {
    let t = &miter.terms;
    let is_wide = |factor: &Factor| !t.is_constant(factor.word) && 2 * t.width(factor.word) >= width;
    t.cone(miter.comparisons.iter().map(|comparison| comparison.actual)).into_iter().all(|term| {
        Division::of(t, term).is_none() && !Factor::both_of(t, term).is_some_and(|both| both.iter().all(is_wide))
    })
}

/// Whether `word` only moves the bits of variables, of constants and of the terms for which `is_leaf` holds.
fn is_wiring(t: &Terms, word: Term, is_leaf: impl Fn(Term) -> bool) -> bool {
    t.cone_until([word], is_leaf).into_iter().all(|term| match (t.op(term), t.node(term).operands()) {
        (_, []) | (Op::Concat | Op::Extract { .. } | Op::Zext | Op::Sext, _) => true,
        (Op::Shl | Op::Lshr | Op::Ashr, &[_, distance]) => t.is_constant(distance),
        _ => false,
    })
}

/// `word` with these bits below it.
fn append(t: &Terms, word: Term, below: Term, low: u32, count: u32) -> Term {
    if count == 0 { word } else { t.concat(word, t.slice(below, low, count)) }
}

fn low_bits(value: u128, count: u32) -> u128 {
    value & u128::MAX.checked_shr(u128::BITS - count).unwrap_or(0)
}

fn unextended(t: &Terms, word: Term) -> Term {
    if matches!(t.op(word), Op::Zext | Op::Sext) { unextended(t, t.node(word).operands()[0]) } else { word }
}

/// The registers of each cycle. Wiring may reach past an extension, so it is what they extend that is rewritten.
fn registers(miter: &Miter) -> Vec<Vec<Term>> {
    let t = &miter.terms;
    let inner = |&word: &Term| unextended(t, word);
    let is_word = |&word: &Term| t.node(word).index_width == 0 && !t.is_constant(word) && !t.is_variable(word);
    miter.registers.iter().map(|words| words.iter().map(inner).filter(is_word).unique().collect()).collect()
}
