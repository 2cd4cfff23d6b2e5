//! What a PE, a table or a primitive computes of its pins, with no time taken.

use crate::term::{Op, Term, Terms};

/// Which of a power of two of entries `word` addresses: its low bits, with zeros above it if it has too few.
pub fn table_index(terms: &Terms, word: Term, entries: usize) -> Term {
    let bits = entries.ilog2();
    if bits <= terms.width(word) { terms.slice(word, 0, bits) } else { terms.zext(word, bits) }
}

#[derive(Clone)]
pub struct Function {
    pub terms: Terms,
    /// Any other variable may have any value, in each cycle anew.
    pub pins: Vec<Term>,
    pub result: Term,
}

impl Function {
    pub fn new(widths: impl IntoIterator<Item = u32>, body: impl FnOnce(&Terms, &[Term]) -> Term) -> Self {
        let terms = Terms::default();
        let pins: Vec<Term> = widths.into_iter().map(|width| terms.variable(width)).collect();
        let result = body(&terms, &pins);
        Self { terms, pins, result }
    }

    /// The entry at the low bits of a word. An entry that is `None` may be anything.
    pub fn of_rom(entries: &[Option<u64>], word_bits: u32) -> Self {
        Self::new([word_bits], |terms, pins| {
            let index = table_index(terms, pins[0], entries.len());
            let word = terms.lookup(entries.iter().map(|entry| entry.unwrap_or(0)).collect(), word_bits, index);
            if entries.iter().all(Option::is_some) {
                return word;
            }
            let is_known = terms.lookup(entries.iter().map(|entry| entry.is_some().into()).collect(), 1, index);
            terms.ite(is_known, word, terms.variable(word_bits))
        })
    }

    pub fn width(&self) -> u32 {
        self.terms.width(self.result)
    }

    /// Whether the result depends on each pin, as far as constant folding tells.
    pub fn live_pins(&self) -> Vec<bool> {
        let variables = self.terms.variables([self.result]);
        self.pins.iter().map(|pin| variables.contains(pin)).collect()
    }

    /// The result, in `terms`. `operand` is given the position of a pin, or `None` for an open value, and a width.
    pub fn apply<E>(
        &self,
        terms: &Terms,
        mut operand: impl FnMut(Option<usize>, u32) -> Result<Term, E>,
    ) -> Result<Term, E> {
        let position = |variable| self.pins.iter().position(|&pin| pin == variable);
        terms.substitute(&self.terms, self.result, |variable| operand(position(variable), self.terms.width(variable)))
    }

    /// The same, but a multiplexer whose select is constant does not ask for its other operand.
    pub fn apply_lazily<E>(
        &self,
        terms: &Terms,
        mut operand: impl FnMut(Option<usize>, u32) -> Result<Term, E>,
    ) -> Result<Term, E> {
        let position = |variable| self.pins.iter().position(|&pin| pin == variable);
        let mut leaf = |variable| operand(position(variable), self.terms.width(variable));
        let node = self.terms.node(self.result);
        let chosen = match (node.op, node.operands()) {
            (Op::Ite, &[select, then, otherwise]) if position(select).is_some() => {
                terms.as_number(leaf(select)?).map(|bit| if bit == 1 { then } else { otherwise })
            }
            _ => None,
        };
        terms.substitute(&self.terms, chosen.unwrap_or(self.result), leaf)
    }
}
