//! Puts words together again that hardware has taken apart, such as one that passes a multiplexer of single gates.

use rustc_hash::FxHashMap;

use super::{Op, Term, Terms, recurse, wiring};

/// Builds slices and concatenations so that the parts of one word, side by side, are that word.
pub struct Rejoiner<'a> {
    t: &'a Terms,
    /// Whether a term only chooses among constants, as a write mask does.
    is_mask: FxHashMap<Term, bool>,
    slices: FxHashMap<(Term, u32, u32), Term>,
    pairs: FxHashMap<(Term, Term), Term>,
}

impl<'a> Rejoiner<'a> {
    pub fn new(t: &'a Terms) -> Self {
        Self { t, is_mask: FxHashMap::default(), slices: FxHashMap::default(), pairs: FxHashMap::default() }
    }

    /// `op` of `operands`, as [`Terms::make`] gives it.
    pub fn make(&mut self, op: Op, width: u32, operands: &[Term]) -> Term {
        match (op, operands) {
            (Op::Concat, &[high, low]) => self.concat(high, low),
            (Op::Extract { low }, &[whole]) => self.slice(whole, low, width),
            _ => self.t.make(op, width, operands),
        }
    }

    /// There is at least one part.
    pub fn join(&mut self, lowest_first: &[Term]) -> Term {
        lowest_first[1..].iter().fold(lowest_first[0], |low, &high| self.concat(high, low))
    }

    fn is_mask(&mut self, term: Term) -> bool {
        if let Some(&known) = self.is_mask.get(&term) {
            return known;
        }
        let node = self.t.node(term);
        let words = match node.op {
            Op::Const(_) | Op::WideConst(_) => return true,
            Op::Ite => &node.operands()[1..],
            Op::Not | Op::And | Op::Or | Op::Concat | Op::Zext => node.operands(),
            _ => return false,
        };
        let is_mask = words.iter().all(|&word| recurse(|| self.is_mask(word)));
        self.is_mask.insert(term, is_mask);
        is_mask
    }

    /// The slices of a mask are taken inside it, so that bits which are always alike become one term.
    pub fn slice(&mut self, whole: Term, low: u32, width: u32) -> Term {
        let (t, node) = (self.t, self.t.node(whole));
        if width == node.width {
            return whole;
        } else if let Some(&known) = self.slices.get(&(whole, low, width)) {
            return known;
        }
        let border = node.operands().last().map_or(0, |&last| t.width(last));
        let slice = recurse(|| match (node.op, node.operands()) {
            (Op::Extract { low: lowest }, &[inner]) => self.slice(inner, lowest + low, width),
            (Op::Concat | Op::Zext | Op::Sext, &[.., last]) if low + width <= border => self.slice(last, low, width),
            (Op::Concat, &[high, _]) if low >= border => self.slice(high, low - border, width),
            (Op::Concat, &[high, last]) => {
                let parts = [self.slice(last, low, border - low), self.slice(high, 0, low + width - border)];
                self.join(&parts)
            }
            (Op::Ite, &[condition, then, otherwise]) if self.is_mask(whole) => {
                t.ite(condition, self.slice(then, low, width), self.slice(otherwise, low, width))
            }
            (Op::Not | Op::And | Op::Or, operands) if self.is_mask(whole) => {
                let slices: Vec<Term> = operands.iter().map(|&operand| self.slice(operand, low, width)).collect();
                t.make(node.op, width, &slices)
            }
            _ => wiring::part(t, whole, low, width),
        });
        self.slices.insert((whole, low, width), slice);
        slice
    }

    /// A concatenation leans to its low end, so the part that `high` may continue is found at once.
    pub fn concat(&mut self, high: Term, low: Term) -> Term {
        if let Some(&known) = self.pairs.get(&(high, low)) {
            return known;
        }
        let t = self.t;
        let halves = |word: Term| match *t.node(word).operands() {
            [upper, lower] if t.op(word) == Op::Concat => Some((upper, lower)),
            _ => None,
        };
        let whole = recurse(|| match (halves(high), halves(low)) {
            (Some((upper, lower)), _) => self.join(&[low, lower, upper]),
            (_, Some((top, rest))) if let Some(merged) = self.merged(high, top) => self.concat(merged, rest),
            _ => self.merged(high, low).unwrap_or_else(|| wiring::concat(t, high, low)),
        });
        self.pairs.insert((high, low), whole);
        whole
    }

    /// Both as one part, if they are neighbours in a word, constants, or choices on one condition.
    fn merged(&mut self, high: Term, low: Term) -> Option<Term> {
        let (t, upper, lower) = (self.t, self.t.node(high), self.t.node(low));
        let share_first = upper.operands().first() == lower.operands().first();
        match (upper.op, lower.op, upper.operands(), lower.operands()) {
            _ if t.is_constant(high) && t.is_constant(low) => Some(t.concat(high, low)),
            (Op::Extract { low: start }, Op::Extract { low: lowest }, &[whole], _)
                if share_first && start == lowest + lower.width =>
            {
                Some(t.slice(whole, lowest, upper.width + lower.width))
            }
            (Op::Ite, Op::Ite, &[condition, then, otherwise], &[_, low_then, low_otherwise]) if share_first => {
                Some(t.ite(condition, self.concat(then, low_then), self.concat(otherwise, low_otherwise)))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::term::{Assignment, Bits, Evaluator, Value};

    #[test]
    fn a_word_that_is_written_bit_by_bit_under_a_mask_is_one_choice() {
        let t = &Terms::default();
        let (mut rejoiner, [old, new], enable) = (Rejoiner::new(t), [t.variable(8), t.variable(8)], t.variable(1));
        let mask = t.ite(enable, t.ones(8), t.number(8, 0));
        let bits: Vec<Term> =
            (0..8).map(|at| t.ite(rejoiner.slice(mask, at, 1), t.bit(new, at), t.bit(old, at))).collect();
        let word = t.node(rejoiner.join(&bits));
        assert_eq!((word.op, &word.operands()[1..]), (Op::Ite, &[new, old][..]));
    }

    /// Every slice of every pair of some words, and every pair of those slices, keeps its value.
    #[test]
    fn values_are_kept() {
        let t = &Terms::default();
        let (mut rejoiner, [a, b], c) = (Rejoiner::new(t), [t.variable(3), t.variable(3)], t.variable(1));
        let mask = t.ite(c, t.number(3, 5), t.number(3, 3));
        let choices = [t.ite(c, a, b), t.ite(t.not(c), a, b), mask, t.not(mask), t.and(mask, t.number(3, 6))];
        let parts =
            [t.bit(a, 0), t.bit(a, 1), t.slice(a, 1, 2), t.bit(b, 2), t.sext(a, 5), t.zext(b, 4), t.number(2, 0)];
        let words: Vec<Term> = choices.into_iter().chain(parts).collect();
        let mut pairs = Vec::new();
        for (&high, &middle, &low) in itertools::iproduct!(&words, &words, &words) {
            let (plain, rejoined) = (t.concat(high, t.concat(middle, low)), rejoiner.join(&[low, middle, high]));
            let slices = (0..t.width(plain) - 1).map(|at| (t.slice(plain, at, 2), rejoiner.slice(rejoined, at, 2)));
            pairs.extend(slices.chain([(plain, rejoined)]));
        }
        for input in 0..1 << 7 {
            let values = [(a, input), (b, input >> 3), (c, input >> 6)];
            let assignment: Assignment =
                values.into_iter().map(|(term, value)| (term, Value::Bits(Bits::new(t.width(term), value)))).collect();
            let run = Evaluator::once(t, pairs.iter().flat_map(|&(plain, rejoined)| [plain, rejoined]), &assignment);
            assert!(pairs.iter().all(|&(plain, rejoined)| run.words(plain) == run.words(rejoined)));
        }
    }
}
